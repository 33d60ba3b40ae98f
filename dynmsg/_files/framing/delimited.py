"""Records that each follow their length as a varint, as Java's `writeDelimitedTo` writes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame, Framing, cut_off, oversized
from dynmsg._files.source import CHUNK, Source
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.wire import MAX_SIZE, read_varint, varint


def _split(source: Source) -> Iterator[Frame]:
    """Yield each record at its offset. Nothing marks a record's start, so a bad length ends it all."""
    while prefix := source.take(1):
        offset = source.offset - 1
        while prefix[-1] >= 0x80 and len(prefix) < 10 and (more := source.take(1)):
            prefix += more
        try:
            length = read_varint(prefix, 0)[0]
        except WireFault as fault:
            is_cut = isinstance(fault, Truncated)
            yield offset, cut_off(source, "inside a record's length") if is_cut else ParseError(fault.reason)
            return
        if length > MAX_SIZE:
            yield offset, oversized(length)
            return
        is_false = length > CHUNK and source.should_preview(length) and sum(map(len, source.preview(length))) < length
        data = b"" if is_false else source.take(length)
        if len(data) < length:
            yield offset, cut_off(source, f"inside a record of {length} bytes")
            return
        yield offset, data
    if source.damage:
        yield source.offset, ParseError(source.damage)


def _join(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield varint(sum(map(len, pieces)))
        yield from pieces


def _records_in(head: bytes) -> list[tuple[bytes, bool]]:
    records: list[tuple[bytes, bool]] = []
    end = 0
    while end < len(head) and len(records) < 64:
        try:
            length, start = read_varint(head, end)
        except WireFault:
            return [*records, (head[end:], False)]
        end = start + length
        if length:
            records.append((head[start:end], end <= len(head)))
    return records


FRAMING = Framing(_split, _join, records_in=_records_in)
