"""Two encodings inside a checkpoint: the bytes of a string tensor, and the key of a slice of a variable."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from google_crc32c import extend
from google_crc32c import value as crc32c

from dynmsg._errors import ParseError
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._packs.tensorflow.arguments import TfMessage
from dynmsg._packs.tensorflow.tensors.tensor_storage import lengths_in
from dynmsg._wire.wire import varint

_ESCAPED = {0: b"\0\xff", 255: b"\xff\0"}


def crc_of_lengths(lengths: Sequence[int]) -> int:
    """Checksums take the lengths as numbers of fixed width, and not as they are stored."""
    return int(crc32c(b"".join(length.to_bytes(4 if length < 2**32 else 8, "little") for length in lengths)))


def strings_in(data: bytes, count: int) -> list[bytes]:
    lengths, position = lengths_in(data, count)
    ends = list(accumulate(lengths, initial=position + 4))
    is_sound = data[position : position + 4] == masked_crc(crc_of_lengths(lengths)).to_bytes(4, "little")
    if (count or data) and not (is_sound and ends[-1] == len(data)):
        raise ParseError("the lengths of its strings do not match their checksum or their bytes")
    return [data[start:end] for start, end in pairwise(ends)]


def encoded_strings_with_crc(strings: Sequence[bytes]) -> tuple[bytes, int]:
    lengths = list(map(len, strings))
    crc = crc_of_lengths(lengths)
    rest = b"".join([masked_crc(crc).to_bytes(4, "little"), *strings])
    return b"".join(map(varint, lengths)) + rest, extend(crc, rest)


def slice_key(key: bytes, part: TfMessage) -> bytes:
    """Return the key of one `TensorSliceProto` of a partitioned variable, in TensorFlow's order-preserving code."""
    name, rank = b"".join(_ESCAPED.get(byte, bytes([byte])) for byte in key), len(part.extent)
    bounds = (each for extent in part.extent for each in (extent.start, _length_of(extent)))
    return b"\0" + name + b"\0\1" + (bytes([1, rank % 256]) if rank else b"\0") + b"".join(map(_signed, bounds))


def region_of(part: TfMessage, shape: Sequence[int]) -> tuple[slice, ...]:
    """Return the index of a slice in its variable's array."""
    if len(part.extent) != len(shape):
        raise ParseError("a slice has another rank than the variable")
    region = tuple(
        slice(0, size) if _length_of(extent) < 0 else slice(extent.start, extent.start + extent.length)
        for extent, size in zip(part.extent, shape, strict=True)
    )
    if not all(0 <= each.start <= each.stop <= size for each, size in zip(region, shape, strict=True)):
        raise ParseError("a slice lies outside the variable")
    return region


def _length_of(extent: TfMessage) -> int:
    return int(extent.length) if extent.hasLength() else -1  # The whole dimension.


def _signed(number: int) -> bytes:
    """A number takes n bytes if it fits 7n bits with its sign. The first n bits are inverted, and so tell n."""
    size = max(number, ~number).bit_length() // 7 + 1
    return (number % (1 << 8 * size) ^ (1 << size) - 1 << 7 * size).to_bytes(size, "big")
