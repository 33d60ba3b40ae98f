"""TFRecord framing: a length of eight bytes, its checksum, the data, and the data's checksum."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from struct import Struct

from google_crc32c import extend, value

from dynmsg._compiled import byte_primitives, checksum_primitives
from dynmsg._errors import ParseError
from dynmsg._files.framing.frames import Frame, Framing, cut_off, oversized
from dynmsg._files.source import CHUNK, Source
from dynmsg._wire.blocks import Block, BlockBuilder
from dynmsg._wire.wire import MAX_SIZE

_HEADER = Struct("<8sI")
_FOOTER = Struct("<I")
_LONG = 512  # From so many bytes on, the library's checksum is the quicker one, since it has the processor's help.
_MASK_OFFSET, _32_BITS = 0xA282EAD8, 0xFFFFFFFF
_REREADINGS = 4  # How many times over the bytes may be searched again after damage.
# Where a header could start: the length fits in 31 bits, and the checksum is not a run of zeros.
_CANDIDATE = re.compile(rb"(?=...[\0-\x7f]\0\0\0\0(?!\0\0\0\0)....)", re.DOTALL)


def _masked(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + _MASK_OFFSET) & _32_BITS


def masked_crc(crc: int) -> int:
    """Return a CRC-32C as TensorFlow's files store it. Data that itself holds checksums would weaken a plain one."""
    return _masked(crc)


def _checksum(data: bytes, start: int, stop: int) -> int:
    if stop - start < _LONG:
        return _masked(checksum_primitives.crc32c(data, start, stop))
    return _masked(value(byte_primitives.part(data, start, stop)))


def _length_in(header: bytes) -> int | None:
    """Return the length that a record's first twelve bytes give, or None if they are not a sound header."""
    if len(header) < _HEADER.size:
        return None
    length, checksum = _HEADER.unpack_from(header)
    return int.from_bytes(length, "little") if _masked(value(length)) == checksum else None


def _find_header(data: bytes) -> int | None:
    """Return the position of the first sound header."""
    end = len(data.rstrip(b"\0")) + 3  # A checksum is not all zeros, and long runs of them are slow to search.
    for candidate in _CANDIDATE.finditer(data, 0, end):
        start = candidate.start()
        if _length_in(data[start : start + _HEADER.size]) is not None:
            return start
    return None


def _split(source: Source) -> Iterator[Frame]:
    """Yield each record at its offset. After damage, go on at the next sound header."""
    take = source.take
    lengths: dict[bytes, int | None] = {}  # Headers repeat, and a look-up is quicker than a checksum.
    reread = 0
    while header := take(12):
        offset = source.offset - len(header)
        length = lengths.get(header)
        if length is None:
            if len(lengths) > 4096:
                lengths.clear()
            length = lengths[header] = _length_in(header)
        if length is None:
            if len(header) < 12:
                yield offset, cut_off(source, "inside a record's header", header), None
                return
            yield offset, ParseError("the checksum of the record's length does not match"), None
            source.give_back(header[1:])
        elif length > MAX_SIZE:
            yield offset, oversized(length), None
        else:
            after = _after_damaged(source, length) if length > CHUNK and source.should_preview(length) else None
            if after is not None:
                data = footer = b""  # It is damaged, and was only previewed.
            else:
                data = take(length)
                footer = take(4)
                if len(footer) == 4 and _masked(value(data)) == _FOOTER.unpack(footer)[0]:
                    yield offset, data, None
                    continue
                after = footer + source.peek(12)
            untaken = length + 4 - len(data) - len(footer)
            if len(after) < 4:
                yield offset, cut_off(source, f"inside a record of {length} bytes"), None
            else:
                yield offset, ParseError("the checksum of the record's data does not match"), None
                if len(after) == 4 or _length_in(after[4:]) is not None:
                    source.skip(untaken)
                    continue
            # A writer may have stopped inside this record and started again. The bound keeps the time linear when
            # many headers claim the same bytes.
            previewed = untaken if len(after) >= 4 else 0
            if reread <= _REREADINGS * (source.offset + previewed):
                reread += len(data) + previewed
                source.give_back(data + footer)
            else:
                source.skip(previewed)
        if not _skip_to_header(source):
            return
    if source.damage:
        yield source.offset, ParseError(source.damage), None


def _fill(source: Source, block: BlockBuilder, first_number: int) -> None:
    data, begin = source.buffered()
    offset = source.offset - begin  # That of the buffer's start.
    position = begin
    while len(data) - position >= 16 and not block.is_full():
        start = position + 12
        length = byte_primitives.fixed_at(data, position, 8)
        if length >> 31:
            break
        stop = start + length
        if (
            stop + 4 > len(data)
            or _checksum(data, position, position + 8) != byte_primitives.fixed_at(data, position + 8, 4)
            or _checksum(data, start, stop) != byte_primitives.fixed_at(data, stop, 4)
        ):
            break
        block.add(data, start, stop, first_number + block.count, offset + position)
        position = stop + 4
    source.advance(position - begin)


def _after_damaged(source: Source, length: int) -> bytes | None:
    """Check a record without taking it. Return None if sound, else the bytes of its footer and the next header."""
    if source.end is not None and source.end < source.offset + length + _FOOTER.size:
        return b""
    crc = 0
    left = length
    after = b""
    for data in source.preview(length + _FOOTER.size + _HEADER.size):
        crc = extend(crc, data[:left])
        after += data[left:]
        left = max(left - len(data), 0)
    return None if after.startswith(_FOOTER.pack(_masked(crc))) else after


def _skip_to_header(source: Source) -> bool:
    window = b""
    while data := source.take_some():
        window = window[1 - _HEADER.size :] + data
        start = _find_header(window)
        if start is not None:
            source.give_back(window[start:])
            return True
    return False


@lru_cache(maxsize=4096)  # Lengths repeat.
def _header_for(size: int) -> bytes:
    length = size.to_bytes(8, "little")
    return _HEADER.pack(length, _masked(value(length)))


def _join(records: Iterable[list[bytes]]) -> Iterator[bytes]:
    for pieces in records:
        if len(pieces) == 1 and len(data := pieces[0]) < CHUNK:  # Copying it costs less than writing three times.
            yield b"".join((_header_for(len(data)), data, _FOOTER.pack(_masked(value(data)))))
            continue
        yield _header_for(sum(map(len, pieces)))
        yield from pieces
        yield _FOOTER.pack(_masked(reduce(extend, pieces, 0)))


def _join_block(block: Block) -> bytes:
    out = bytearray()
    start = 0
    for at in range(block.count):
        stop = block.stop(at)
        byte_primitives.append(out, _header_for(stop - start))
        byte_primitives.append_range(out, block.data, start, stop)
        byte_primitives.append_fixed(out, _checksum(block.data, start, stop), 4)
        start = stop
    return bytes(out)


def _recognises(source: Source, is_named: bool | None) -> bool:
    header = source.peek(_HEADER.size)
    return header[5:8] == b"\0\0\0" and _length_in(header) is not None


FRAMING = Framing(
    _split, _join, _recognises, lambda head: _find_header(head) is not None, fill=_fill, join_block=_join_block
)
