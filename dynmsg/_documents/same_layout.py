"""The bytes of an edited file that differ from the old ones only where the edit is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dynmsg._descriptors.engine import Raw
from dynmsg._documents.edits import Edit
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.steps import Step
from dynmsg._errors import EncodeError, Error
from dynmsg._files.codec import text_of
from dynmsg._files.dropped_fields import places, refuse_dropping
from dynmsg._files.reading import Input
from dynmsg._files.tables import FORMATS, load
from dynmsg._messages.interface import Message, to_bytes, to_raw, type_of
from dynmsg._paths.edit.stages import stages


def can_keep(origin: Origin, opened: Input, steps: Sequence[Step]) -> bool:
    """Say whether there is a layout, and all of the file that it is the layout of will be written."""
    if not origin.is_stream:
        return opened.text is not None
    format = FORMATS[origin.format]
    is_whole = not (origin.skip_damaged or any(step.drops_records for step in steps))
    return is_whole and format.is_stream and format.framing.keeps_layout


def pieces(
    origin: Origin, opened: Input, rows: Iterator[Row], steps: Sequence[Step], *, in_place: bool = False
) -> Iterator[bytes]:
    """Yield the new file. The rows must come from `opened`. With `in_place`, it replaces the input."""
    if opened.text is not None:
        for row in list(rows):
            yield _rewritten(opened.text, row, origin, steps, in_place).encode()
        return
    frames, is_text = opened.keep_frames(), FORMATS[origin.format].is_text
    for row in rows:
        _, data, reframe = frames.popleft()
        assert isinstance(data, bytes)
        assert reframe is not None
        if row[1] is not row[2]:
            data = _rewritten(text_of(data), row, origin, steps, in_place).encode() if is_text else to_bytes(row[2])
        yield reframe(data)
    yield opened.tail


def _rewritten(text: str, row: Row, origin: Origin, steps: Sequence[Step], in_place: bool) -> str:
    """Carry each step's changes of one message into its text."""
    format = FORMATS[origin.format]
    rewrite = load(format.syntax.rewriter)
    number, old, _ = row
    parsed = to_raw(old)
    try:
        for step in steps:
            new = step.latest
            assert new is not None
            if new is old:
                continue
            program = step.program if isinstance(step, Edit) else None
            for message, keeps_zeros, trail in stages(program, old, new):
                options = {"keep_zeros": keeps_zeros, "ignore_unknown": origin.ignore_unknown, "in_place": in_place}
                raw = to_raw(message)
                try:
                    text = rewrite(text, raw, old=parsed, trail=trail, **options)
                except EncodeError:
                    if not places(raw):
                        raise
                    refuse_dropping(raw, format, origin.name)
                    text = rewrite(text, _without_unknown(message), old=parsed, trail=trail, **options)
                parsed = None
            old = new
    except Error as error:
        raise origin.placed(error, number) from None
    return text


def _without_unknown(message: Message) -> Raw:
    known = type_of(message).parse(to_bytes(message))
    type(known).DiscardUnknownFields(known)
    return known
