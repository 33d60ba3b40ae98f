"""Records that each follow a header with their length: a varint, as `writeDelimitedTo` writes it, or four bytes.

Nothing marks a record's start, so a bad length ends it all. gRPC's frames are such records too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from struct import Struct
from typing import Literal, NamedTuple

from dynmsg._errors import ParseError
from dynmsg._files.framing import prefixed_blocks
from dynmsg._files.framing.frames import Frame, Framing, cut_off, oversized
from dynmsg._files.source import CHUNK, Source
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.wire import MAX_SIZE, read_varint, varint

_FIRST_RECORDS = 64  # Not counting empty ones.
_FIRST_FRAMES = 64 * _FIRST_RECORDS
_LONGEST_VARINT = 10
_LONGEST_DETECTED = 1 << 26  # Any four bytes are a length, and most are one far above that of a first record.


class LengthHeader(NamedTuple):
    """One kind of header.

    Attributes:
        size: How many bytes it has; None for a varint.
        read: Takes data and a header's offset, and returns the record's length and offset. It may raise `WireFault`.
        write: Returns the header for a length.
        name: What errors call it.
    """

    size: int | None
    read: Callable[[bytes, int], tuple[int, int]]
    write: Callable[[int], bytes]
    name: str = "a record's length"


def records(kind: LengthHeader, source: Source) -> Iterator[tuple[int, bytes, bytes | ParseError]]:
    """Yield each record's offset, header and data. The last may have an error in place of its data."""
    take, read = source.take, kind.read
    is_varint = kind.size is None
    size = kind.size or 1
    while header := take(size):
        offset = source.offset - len(header)
        while is_varint and header[-1] >= 0x80 and len(header) < _LONGEST_VARINT and (more := take(1)):
            header += more
        try:
            if len(header) < size:
                raise Truncated("truncated inside a header")
            length = read(header, 0)[0]
        except Truncated:
            yield offset, header, cut_off(source, f"inside {kind.name}", header)
            return
        except WireFault as fault:
            yield offset, header, ParseError(fault.reason)
            return
        if length > MAX_SIZE:
            yield offset, header, oversized(length)
            return
        data = b"" if length > CHUNK and _is_false_length(source, length) else take(length)
        if len(data) < length:
            yield offset, header, cut_off(source, f"inside a record of {length} bytes", header + data[:2])
            return
        yield offset, header, data
    if source.damage:
        yield source.offset, b"", ParseError(source.damage)


def _is_false_length(source: Source, length: int) -> bool:
    """Say whether a long record turns out to be cut off, when its bytes are counted without being kept."""
    return source.should_preview(length) and sum(map(len, source.preview(length))) < length


def first_records(kind: LengthHeader, head: bytes) -> list[tuple[bytes, bool]]:
    """Return the first records in the start of a file, and whether each is whole."""
    found: list[tuple[bytes, bool]] = []
    end = with_content = 0
    while end < len(head) and with_content < _FIRST_RECORDS and len(found) < _FIRST_FRAMES:
        try:
            length, start = kind.read(head, end)
        except WireFault:
            return [*found, (head[end:], False)]
        end = start + length
        if length:
            with_content += 1
        found.append((head[start:end], end <= len(head)))
    return found


def join(kind: LengthHeader, messages: Iterable[list[bytes]]) -> Iterator[bytes]:
    write = kind.write
    for pieces in messages:
        yield write(sum(map(len, pieces)))
        yield from pieces


def _split(kind: LengthHeader, source: Source) -> Iterator[Frame]:
    for offset, _, data in records(kind, source):
        yield offset, data, None


def _framing(kind: LengthHeader, form: int, records_in: Callable[[bytes], list[tuple[bytes, bool]]]) -> Framing:
    fill, join_block = partial(prefixed_blocks.fill, form), partial(prefixed_blocks.join_block, form)
    return Framing(partial(_split, kind), partial(join, kind), records_in=records_in, fill=fill, join_block=join_block)


def _with_four_bytes(order: Literal["big", "little"]) -> Framing:
    def read(data: bytes, offset: int) -> tuple[int, int]:
        return int.from_bytes(data[offset : offset + 4], order), offset + 4

    def records_in(head: bytes) -> list[tuple[bytes, bool]]:
        return first_records(kind, head) if read(head, 0)[0] < _LONGEST_DETECTED else []

    kind = LengthHeader(4, read, Struct(">I" if order == "big" else "<I").pack)
    return _framing(kind, prefixed_blocks.BIG_ENDIAN if order == "big" else prefixed_blocks.LITTLE_ENDIAN, records_in)


_VARINT = LengthHeader(None, read_varint, varint)

DELIMITED = _framing(_VARINT, prefixed_blocks.VARINT, partial(first_records, _VARINT))
BIG_ENDIAN = _with_four_bytes("big")
LITTLE_ENDIAN = _with_four_bytes("little")
