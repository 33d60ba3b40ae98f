"""Records that each follow their length in four bytes, in either byte order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame, Framing, cut_off, first_records, record_of
from dynmsg._files.source import Source

_Order = Literal["big", "little"]
_LONGEST_DETECTED = 1 << 26  # Any four bytes are a length, and most are one far above that of a first record.


def _split(order: _Order, source: Source) -> Iterator[Frame]:
    """Yield each record at its offset. Nothing marks a record's start, so a bad length ends it all."""
    while header := source.take(4):
        offset = source.offset - len(header)
        length = int.from_bytes(header, order)
        data = record_of(source, header, length) if len(header) == 4 else cut_off(source, "inside a length", header)
        yield offset, data, None
        if isinstance(data, ParseError):
            return
    if source.damage:
        yield source.offset, ParseError(source.damage), None


def _join(order: _Order, records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        yield sum(map(len, pieces)).to_bytes(4, order)
        yield from pieces


def _framing(order: _Order) -> Framing:
    def header_at(head: bytes, offset: int) -> tuple[int, int]:
        return int.from_bytes(head[offset : offset + 4], order), offset + 4

    def records_in(head: bytes) -> list[tuple[bytes, bool]]:
        return first_records(header_at, head) if header_at(head, 0)[0] < _LONGEST_DETECTED else []

    return Framing(partial(_split, order), partial(_join, order), records_in=records_in)


BIG_ENDIAN, LITTLE_ENDIAN = _framing("big"), _framing("little")
