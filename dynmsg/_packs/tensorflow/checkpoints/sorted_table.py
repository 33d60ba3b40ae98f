"""LevelDB's table format, in which a checkpoint's index is stored: sorted keys with their values, in blocks.

A file is its data blocks, an empty block, a block that lists the data blocks, and a footer that points to those two.
Within a block, each key is stored without the start that it shares with the one before.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator

from google_crc32c import value as crc32c

from dynmsg._errors import ParseError
from dynmsg._files.compression.snappy import decompressed_block
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._wire.wire import read_varint, varint

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER = 48
_TRAILER = struct.Struct("<BI")  # After each block: its compression, and a checksum of both.
_NONE, _SNAPPY = 0, 1
_BLOCK = 1 << 18
_RESTART = 16  # After so many keys one is stored whole, so that a reader can start there.
_MOST_GROWTH = 64  # So a block's keys are at most about 16 times its size. A hostile one could go far beyond that.

Pair = tuple[bytes, bytes]


def pairs_in(data: bytes) -> Iterator[Pair]:
    """Yield each key with its value, after checking its block's checksum. Raises ParseError at any damage."""
    if len(data) < _FOOTER or not data.endswith(MAGIC):
        raise ParseError("it does not end as an index does, so it is cut short or is another kind of file")
    footer = data[-_FOOTER:]
    _, _, position = _handle(footer, 0)
    start, size, _ = _handle(footer, position)
    end = 0
    previous = None
    for _, handle in _pairs_in_block(_block(data, start, size)):
        start, size, _ = _handle(handle, 0)
        if start < end:
            raise ParseError("two blocks overlap", offset=start)
        end = start + size + _TRAILER.size
        for key, value in _pairs_in_block(_block(data, start, size)):
            if previous is not None and key <= previous:
                raise ParseError("the names are not in order", offset=start)
            previous = key
            yield key, value


def _handle(data: bytes, position: int) -> tuple[int, int, int]:
    """Return a block's offset and size, and the position after them."""
    start, position = read_varint(data, position)
    return start, *read_varint(data, position)


def _block(data: bytes, start: int, size: int) -> bytes:
    if start + size + _TRAILER.size > len(data):
        raise ParseError("a block lies beyond the end of the file")
    compression, checksum = _TRAILER.unpack_from(data, start + size)
    if masked_crc(crc32c(data[start : start + size + 1])) != checksum:
        raise ParseError("the checksum of a block does not match", offset=start)
    if compression not in (_NONE, _SNAPPY):
        raise ParseError(f"a block has the unknown compression {compression}", offset=start)
    block = data[start : start + size]
    return decompressed_block(block) if compression == _SNAPPY else block


def _pairs_in_block(block: bytes) -> Iterator[Pair]:
    end = len(block) - 4 - 4 * int.from_bytes(block[-4:], "little")  # The positions of the whole keys come last.
    if end < 0:
        raise ParseError("a block is too short")
    position = 0
    key = b""
    allowance = _MOST_GROWTH * len(block)
    while position < end:
        shared, position = read_varint(block, position)
        own, position = read_varint(block, position)
        length, position = read_varint(block, position)
        allowance -= shared
        if shared > len(key) or position + own + length > end or allowance < 0:
            raise ParseError("an entry does not fit its block")
        key = key[:shared] + block[position : position + own]
        position += own + length
        yield key, block[position - length : position]


def table_of(pairs: Iterable[Pair]) -> bytes:
    """Return the file for some keys and values. The keys must be distinct."""
    out = bytearray()

    def add(content: list[Pair]) -> bytes:
        block = _block_of(content)
        handle = varint(len(out)) + varint(len(block))
        out.extend(block + _TRAILER.pack(_NONE, masked_crc(crc32c(block + bytes([_NONE])))))
        return handle

    handles = [(group[-1][0], add(group)) for group in _groups(sorted(pairs))]
    footer = add([]) + add(handles)
    return bytes(out) + footer.ljust(_FOOTER - len(MAGIC), b"\0") + MAGIC


def _groups(pairs: list[Pair]) -> Iterator[list[Pair]]:
    start = size = 0
    for end, (key, value) in enumerate(pairs, 1):
        size += len(key) + len(value)
        if size >= _BLOCK or end == len(pairs):
            yield pairs[start:end]
            start, size = end, 0


def _block_of(pairs: list[Pair]) -> bytes:
    block = bytearray()
    restarts = []
    previous = b""
    for index, (key, value) in enumerate(pairs):
        if index % _RESTART == 0:
            restarts.append(len(block))
            previous = b""
        shared = len(os.path.commonprefix([previous, key]))  # noqa: RUF071  # Byte by byte is what is meant.
        block += varint(shared) + varint(len(key) - shared) + varint(len(value)) + key[shared:] + value
        previous = key
    restarts = restarts or [0]
    return bytes(block) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
