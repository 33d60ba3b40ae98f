"""Records that each follow their length as a varint, as Java's `writeDelimitedTo` writes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame, Framing, cut_off, first_records, record_of
from dynmsg._files.source import Source
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.wire import read_varint, varint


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
            error = cut_off(source, "inside a record's length") if is_cut else ParseError(fault.reason)
            yield offset, error, None
            return
        data = record_of(source, prefix, length)
        yield offset, data, None
        if isinstance(data, ParseError):
            return
    if source.damage:
        yield source.offset, ParseError(source.damage), None


def _join(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield varint(sum(map(len, pieces)))
        yield from pieces


FRAMING = Framing(_split, _join, records_in=partial(first_records, read_varint))
