"""Reading and writing whole blocks of records that each follow their length."""

from __future__ import annotations

from dynmsg._compiled import byte_primitives
from dynmsg._files.source import Source
from dynmsg._wire.blocks import Block, BlockBuilder

VARINT, BIG_ENDIAN, LITTLE_ENDIAN = 0, 1, 2  # The ways to write a length.
_VARINT, _BIG_ENDIAN = VARINT, BIG_ENDIAN  # Compiled code needs constants of its own.


def fill(form: int, source: Source, block: BlockBuilder, first_number: int) -> None:
    """See `Framing.fill`. It takes lengths of up to four bytes."""
    data, begin = source.buffered()
    offset = source.offset - begin  # That of the buffer's start.
    position = begin
    while len(data) - position >= 4 and not block.is_full():
        length = byte_primitives.fixed_at(data, position, 4)
        start = position + 4
        if form == _BIG_ENDIAN:
            length = _swapped(length)
        elif form == _VARINT:
            if length >> 7 & 0x0101_0101 == 0x0101_0101:  # The varint goes on after four bytes.
                break
            start = position + 1
            length = data[position] & 0x7F
            while data[start - 1] >= 0x80:
                length |= (data[start] & 0x7F) << 7 * (start - position)
                start += 1
        if length > len(data) - start:
            break
        block.add(data, start, start + length, first_number + block.count, offset + position)
        position = start + length
    source.advance(position - begin)


def join_block(form: int, block: Block) -> bytes:
    out = bytearray()
    start = 0
    for at in range(block.count):
        stop = block.stop(at)
        if form == _VARINT:
            byte_primitives.append_varint(out, stop - start)
        else:
            byte_primitives.append_fixed(out, _swapped(stop - start) if form == _BIG_ENDIAN else stop - start, 4)
        byte_primitives.append_range(out, block.data, start, stop)
        start = stop
    return bytes(out)


def _swapped(number: int) -> int:
    """Reverse four bytes."""
    return (number & 0xFF) << 24 | (number & 0xFF00) << 8 | number >> 8 & 0xFF00 | number >> 24
