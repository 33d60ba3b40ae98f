"""The bytes of an edited file that differ from the old ones only where the edit is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dynmsg._descriptors.engine import Raw
from dynmsg._documents.edits import Edit
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.steps import Step
from dynmsg._errors import Error, listed, warn
from dynmsg._files.codec import text_of
from dynmsg._files.dropped_fields import places
from dynmsg._files.reading import Input
from dynmsg._files.tables import FORMATS, Format, load
from dynmsg._messages.interface import Message, to_bytes, to_raw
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
            yield _rewritten(opened.text, row, origin, steps).encode()
        return
    frames, is_text = opened.keep_frames(), FORMATS[origin.format].is_text
    for row in rows:
        _, data, reframe = frames.popleft()
        assert isinstance(data, bytes)
        assert reframe is not None
        if row[1] is not row[2]:
            data = _rewritten(text_of(data), row, origin, steps).encode() if is_text else to_bytes(row[2])
        yield reframe(data)
    yield opened.tail


def _rewritten(text: str, row: Row, origin: Origin, steps: Sequence[Step]) -> str:
    """Carry each step's changes of one message into its text."""
    format = FORMATS[origin.format]
    rewrite = load(format.syntax.rewriter)
    number, old, _ = row
    parsed = to_raw(old)
    try:
        for step in steps:
            new = step.latest
            assert new is not None
            for stage, keep_zeros in _stages(step, old, new) if new is not old else ():
                options = {"keep_zeros": keep_zeros, "ignore_unknown": origin.ignore_unknown}
                text = rewrite(text, _expressible(stage, format, origin.name), old=parsed, **options)
                parsed = None
            old = new
    except Error as error:
        raise origin.placed(error, number) from None
    return text


def _stages(step: Step, old: Message, new: Message) -> list[tuple[Message, bool]]:
    """Return the messages on the way to the new one, each with whether a text keeps the fields that became zero."""
    return stages(step.program, old, new) if isinstance(step, Edit) and step.program else [(new, False)]


def _expressible(message: Message, format: Format, name: str) -> Raw:
    """Return a message without the unknown fields that an edit has given it, if the syntax cannot write those."""
    raw = to_raw(message)
    if format.syntax.has_unknown_fields or not (dropped := places(raw, deep=False)):
        return raw
    warn(name, f"{format.syntax.name} output drops unknown fields: {listed(dropped)}")
    known = type(raw).FromString(to_bytes(message))
    type(raw).DiscardUnknownFields(known)
    return known
