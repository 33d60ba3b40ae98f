"""snappy as one plain block, and as TensorFlow frames it: blocks, each after its length in four big-endian bytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import ModuleType

from dynmsg._errors import EncodeError, ParseError, import_extra
from dynmsg._files.compression.members import CompressionMethod, Decompressor, compressed

_LARGEST_BLOCK = 1 << 28  # Decompressed. A block is one piece, and TensorFlow makes a long record one block.
_WRITTEN_BLOCK = 1 << 17  # TensorFlow's reader takes blocks of up to 256 KiB, both before and after decompression.


def _cramjam() -> ModuleType:
    return import_extra("cramjam", "snappy", "compression")


def decompressed_block(block: bytes | bytearray) -> bytes:
    cramjam = _cramjam()
    try:
        size = cramjam.snappy.decompress_raw_len(block)
        if size > min(_LARGEST_BLOCK, 32 * len(block)):  # Three bytes of snappy stand for at most 64.
            raise ParseError(f"a snappy block of {size} bytes is damaged, or past the limit of 256 MiB")
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise ParseError(f"the snappy data is damaged: {str(error).removeprefix('snappy: ')}") from None


class _BlockReader:
    """One block as a `MemberDecompressor`. It can only be decompressed whole."""

    needs_input = True

    def __init__(self, held: bytes | bytearray = b"") -> None:
        self.eof = False
        self.unused_data = b""
        self._held = bytearray(held)

    def __copy__(self) -> _BlockReader:
        return _BlockReader(self._held)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        self._held += data
        if len(self._held) < 4:
            return b""
        size = int.from_bytes(self._held[:4], "big")
        if size > 2 * _LARGEST_BLOCK:
            raise ParseError(f"the snappy data is damaged: a block cannot have {size} bytes")
        end = 4 + size
        if len(self._held) < end:
            return b""
        self.eof = True
        self.unused_data = bytes(self._held[end:])
        return decompressed_block(self._held[4:end])


class _BlockWriter:
    """A `Compressor` that fills one block after another."""

    def __init__(self) -> None:
        self._compress_raw = _cramjam().snappy.compress_raw
        self._waiting = bytearray()

    def compress(self, data: memoryview) -> bytes:
        self._waiting += data
        blocks = b""
        while len(self._waiting) >= _WRITTEN_BLOCK:
            blocks += self._next_block()
        return blocks

    def flush(self) -> bytes:
        return self._next_block() if self._waiting else b""

    def _next_block(self) -> bytes:
        block = bytes(self._compress_raw(self._waiting[:_WRITTEN_BLOCK]))
        del self._waiting[:_WRITTEN_BLOCK]
        return len(block).to_bytes(4, "big") + block


def _decompress(chunks: Iterator[bytes]) -> Decompressor:
    _cramjam()  # So that a missing extra is reported at once.
    return Decompressor(chunks, "snappy", _BlockReader, has_padding=False)


def _compress(pieces: Iterable[bytes]) -> Iterator[bytes]:
    return compressed(pieces, _BlockWriter())


def _decompress_one(chunks: Iterator[bytes]) -> Decompressor:
    """Nothing but the end of the data ends the block, so it is gathered, and given the length that it lacks."""
    block = bytearray()
    for chunk in chunks:
        block += chunk
        if len(block) > 2 * _LARGEST_BLOCK:
            break
    return _decompress(iter([len(block).to_bytes(4, "big") + block] if block else []))


def _compress_one(pieces: Iterable[bytes]) -> Iterator[bytes]:
    whole = bytearray()
    for piece in pieces:
        whole += piece
        if len(whole) > _LARGEST_BLOCK:
            raise EncodeError("the content is past the limit of 256 MiB for one snappy block")
    yield bytes(_cramjam().snappy.compress_raw(whole))


SNAPPY = CompressionMethod(_decompress, _compress)
BLOCK = CompressionMethod(_decompress_one, _compress_one)
