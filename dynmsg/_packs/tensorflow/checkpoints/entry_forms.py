"""Two encodings inside a checkpoint: the bytes of a string tensor, and the key of a slice of a variable."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from google_crc32c import extend
from google_crc32c import value as crc32c

from dynmsg._errors import ParseError
from dynmsg._files.framing.tfrecord import masked_crc
from dynmsg._packs.tensorflow.tensors.tensor_storage import lengths_in
from dynmsg._wire.wire import varint

if TYPE_CHECKING:
    from dynmsg import tf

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


def slice_key(key: bytes, part: tf.TensorSliceProto) -> bytes:
    """Return the key of one slice of a partitioned variable, in TensorFlow's order-preserving code."""
    name = b"".join(_ESCAPED.get(byte, bytes([byte])) for byte in key)
    rank = bytes([1, len(part.extent) % 256]) if part.extent else b"\0"
    bounds = b"".join(_signed(extent.start) + _signed(_length_of(extent)) for extent in part.extent)
    return b"\0" + name + b"\0\1" + rank + bounds


def region_of(part: tf.TensorSliceProto, shape: Sequence[int]) -> tuple[slice, ...]:
    """Return the index of a slice in its variable's array."""
    if len(part.extent) != len(shape):
        raise ParseError("a slice has another rank than the variable")
    region = tuple(
        slice(0, size) if _length_of(extent) < 0 else slice(extent.start, extent.start + extent.length)
        for extent, size in zip(part.extent, shape, strict=True)
    )
    if not all(0 <= span.start <= span.stop <= size for span, size in zip(region, shape, strict=True)):
        raise ParseError("a slice lies outside the variable")
    return region


def rows_of(parts: Sequence[tf.TensorSliceProto], shape: Sequence[int]) -> list[range] | None:
    """Return the rows of each slice, if the slices are whole rows that make up the variable, as is usual. Else None.

    A variable without slices counts as one.
    """
    if not parts:
        return [range(shape[0] if shape else 1)]
    regions = [region_of(part, shape) for part in parts]
    if not shape or any(region[1:] != tuple(slice(0, size) for size in shape[1:]) for region in regions):
        return None
    rows = [range(region[0].start, region[0].stop) for region in regions]
    ordered = sorted(rows, key=lambda span: span.start)
    is_whole = [0, *(span.stop for span in ordered)] == [*(span.start for span in ordered), shape[0]]
    return rows if is_whole else None


def _length_of(extent: tf.TensorSliceProto.Extent) -> int:
    return int(extent.length) if extent.hasLength() else -1  # The whole dimension.


def _signed(number: int) -> bytes:
    """A number takes n bytes if it fits 7n bits with its sign. The first n bits are inverted, and so tell n."""
    size = max(number, ~number).bit_length() // 7 + 1
    twos_complement = number % (1 << (8 * size))
    first_bits = ((1 << size) - 1) << (7 * size)
    return (twos_complement ^ first_bits).to_bytes(size, "big")
