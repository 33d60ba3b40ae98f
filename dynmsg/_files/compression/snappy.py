"""snappy as TensorFlow's record writer frames it: raw blocks, each after its length in four big-endian bytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import tee
from typing import Any

from dynmsg._errors import ParseError, missing_extra
from dynmsg._files.compression.method import PIECE, CompressionMethod, in_pieces

_LARGEST_BLOCK = 1 << 28  # Decompressed. A block is one piece, and TensorFlow makes a long record one block.


def _library() -> Any:
    try:
        import cramjam
    except ImportError:
        raise missing_extra("snappy", "compression") from None
    return cramjam


def decompressed_block(block: bytes | bytearray) -> bytes:
    cramjam = _library()
    try:
        size = cramjam.snappy.decompress_raw_len(block)
        if size > min(_LARGEST_BLOCK, 32 * len(block)):  # Three bytes of snappy stand for at most 64.
            raise ParseError(f"a snappy block of {size} bytes is damaged, or past the limit of 256 MiB")
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise ParseError(f"the snappy data is damaged: {str(error).removeprefix('snappy: ')}") from None


class _Reader:
    """The `Decompressor`. Each block is a member."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.damage: str | None = None
        self.is_truncated = False
        self.members = 0
        self._chunks, self._pending = chunks, bytearray()
        _library()  # So that a missing extra is reported at once.

    def __iter__(self) -> _Reader:
        return self

    def __next__(self) -> bytes:
        while not self.damage and self._has(1):
            size = int.from_bytes(self._pending[:4], "big") if self._has(4) else 0
            if size > 2 * _LARGEST_BLOCK:
                self.damage = f"the snappy data is damaged: a block cannot have {size} bytes"
            elif not self._has(4 + size):
                self.is_truncated, self.damage = True, "truncated: the snappy data ends early"
            else:
                block = self._pending[4 : 4 + size]
                del self._pending[: 4 + size]
                if data := self._decompressed(block):
                    return data
        raise StopIteration

    def _has(self, count: int) -> bool:
        while len(self._pending) < count and (chunk := next(self._chunks, None)) is not None:
            self._pending += chunk
        return len(self._pending) >= count

    def _decompressed(self, block: bytearray) -> bytes:
        try:
            data = decompressed_block(block)
        except ParseError as error:
            self.damage = error.reason
            return b""
        self.members += 1
        return data

    def ahead(self) -> Iterator[bytes | str]:
        other = copy(self)
        other._pending = self._pending.copy()
        self._chunks, other._chunks = tee(self._chunks)
        yield from other
        if other.damage:
            yield other.damage


def _compressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """TensorFlow's reader takes blocks of up to 256 KiB, both before and after decompression."""
    compress, waiting = _library().snappy.compress_raw, bytearray()

    def block() -> bytes:
        data = bytes(compress(waiting[: PIECE // 2]))
        del waiting[: PIECE // 2]
        return len(data).to_bytes(4, "big") + data

    for piece in in_pieces(pieces):
        waiting += piece
        while len(waiting) >= PIECE // 2:
            yield block()
    if waiting:
        yield block()


SNAPPY = CompressionMethod(_Reader, _compressed)
