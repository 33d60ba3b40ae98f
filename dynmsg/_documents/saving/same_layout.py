"""The bytes of an edited file that differ from the old ones only where the edit is."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dynmsg._descriptors.engine import Raw
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Record
from dynmsg._errors import EncodeError, Error
from dynmsg._files.codec import text_of
from dynmsg._files.dropped_fields import places, refuse_dropping
from dynmsg._files.file_formats import FORMATS, load
from dynmsg._files.reading import Input
from dynmsg._messages.interface import Message, to_bytes, to_raw, type_of
from dynmsg._paths.current_file import CURRENT_FILE


def can_keep(dataset: Dataset) -> bool:
    """Say whether there is a layout, and all of the file that it is the layout of will be written."""
    format = FORMATS[dataset.format]
    if not dataset.is_stream:
        return format.is_text
    is_whole = not (dataset.skip_damaged or dataset.drops_records)
    return is_whole and format.is_stream and format.framing.keeps_layout


def pieces(opened: Input, records: Iterator[Record], *, ignore_unknown: bool, in_place: bool) -> Iterator[bytes]:
    """Yield the new file. The records must come from `opened`. With `in_place`, it replaces the input."""
    yield opened.mark
    if opened.text is not None:
        for record in records:
            yield _rewritten(opened.text, record, ignore_unknown, in_place).encode()
        return
    frames, is_text = opened.keep_frames(), FORMATS[opened.format].is_text
    for record in records:
        _, data, reframe = frames.popleft()
        assert isinstance(data, bytes)
        assert reframe is not None
        if record.changes and is_text:
            data = _rewritten(text_of(data), record, ignore_unknown, in_place).encode()
        elif record.changes:
            data = to_bytes(record.after)
        yield reframe(data)
    yield opened.tail


def _rewritten(text: str, record: Record, ignore_unknown: bool, in_place: bool) -> str:
    """Carry each step's changes of one message into its text."""
    from dynmsg._paths.edit.stages import stages

    format = FORMATS[record.file.format]
    rewrite = partial(load(format.syntax.rewriter), ignore_unknown=ignore_unknown, in_place=in_place)
    old, changes = record.before, record.changes
    if record.text is not None:
        text, old, changes = record.text, changes[0][1], changes[1:]
    parsed = to_raw(old)
    CURRENT_FILE.set(record.file.name)  # Finding the stages runs the statements again.
    try:
        for program, new in changes:
            for message, keep_zeros, trail in stages(program, old, new):
                raw = to_raw(message)
                try:
                    text = rewrite(text, raw, old=parsed, trail=trail, keep_zeros=keep_zeros)
                except EncodeError:
                    if not places(raw):
                        raise
                    refuse_dropping(raw, format, record.file.name)
                    text = rewrite(text, _without_unknown(message), old=parsed, trail=trail, keep_zeros=keep_zeros)
                parsed = None
            old = new
    except Error as error:
        raise record.placed(error) from None
    return text


def _without_unknown(message: Message) -> Raw:
    known = type_of(message).parse(to_bytes(message))
    type(known).DiscardUnknownFields(known)
    return known
