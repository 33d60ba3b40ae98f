"""ONNX's element types, and how those of fewer than eight bits are packed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, partial

from dynmsg._tensors.elements import Dtype
from dynmsg._tensors.tensor_data import Joined, LazyBytes

TENSOR = "onnx.TensorProto"
_dtype = partial(Dtype, owner=TENSOR)

# By their numbers in `TensorProto.DataType`.
DATA_TYPES = {
    1: _dtype("FLOAT", "float32", "float_data", "f"),
    2: _dtype("UINT8", "uint8", "int32_data", "B"),
    3: _dtype("INT8", "int8", "int32_data", "b"),
    4: _dtype("UINT16", "uint16", "int32_data", "H"),
    5: _dtype("INT16", "int16", "int32_data", "h"),
    6: _dtype("INT32", "int32", "int32_data", "i"),
    7: _dtype("INT64", "int64", "int64_data", "q"),
    8: _dtype("STRING", "object", "string_data", ""),
    9: _dtype("BOOL", "bool", "int32_data", "?"),
    10: _dtype("FLOAT16", "float16", "int32_data", "H"),
    11: _dtype("DOUBLE", "float64", "double_data", "d"),
    12: _dtype("UINT32", "uint32", "uint64_data", "I"),
    13: _dtype("UINT64", "uint64", "uint64_data", "Q"),
    14: _dtype("COMPLEX64", "complex64", "float_data", "f"),
    15: _dtype("COMPLEX128", "complex128", "double_data", "d"),
    16: _dtype("BFLOAT16", "bfloat16", "int32_data", "H"),
    17: _dtype("FLOAT8E4M3FN", "float8_e4m3fn", "int32_data", "B"),
    18: _dtype("FLOAT8E4M3FNUZ", "float8_e4m3fnuz", "int32_data", "B"),
    19: _dtype("FLOAT8E5M2", "float8_e5m2", "int32_data", "B"),
    20: _dtype("FLOAT8E5M2FNUZ", "float8_e5m2fnuz", "int32_data", "B"),
    21: _dtype("UINT4", "uint4", "int32_data", "B", 4),
    22: _dtype("INT4", "int4", "int32_data", "b", 4),
    23: _dtype("FLOAT4E2M1", "float4_e2m1fn", "int32_data", "B", 4),
    24: _dtype("FLOAT8E8M0", "float8_e8m0fnu", "int32_data", "B"),
    25: _dtype("UINT2", "uint2", "int32_data", "B", 2),
    26: _dtype("INT2", "int2", "int32_data", "b", 2),
    27: _dtype("FLOAT6E2M3", "float6_e2m3fn", "int32_data", "B", 6),
    28: _dtype("FLOAT6E3M2", "float6_e3m2fn", "int32_data", "B", 6),
}
INT64 = 7  # The data type of shapes and indexes.


def type_name(number: int) -> str:
    return DATA_TYPES[number].name if number in DATA_TYPES else str(number)


def raw_length(dtype: Dtype, elements: int) -> int:
    """Return how many bytes so many elements take in `raw_data`."""
    return (elements * dtype.bits + 7) // 8 if dtype.bits else elements * dtype.size


def is_listed_packed(dtype: Dtype) -> bool:
    """Say whether a listed number holds a whole byte of packed elements. One of six bits is listed by itself."""
    return dtype.bits in (2, 4)


def unpacked(dtype: Dtype, data: bytes, elements: int) -> bytes:
    """Return `raw_data` with a byte or more for each element."""
    return _regrouped(data, 8, dtype.bits)[:elements] if dtype.bits else data


def packed(dtype: Dtype, data: bytes) -> bytes:
    """Undo `unpacked`."""
    return _regrouped(data, dtype.bits, 8)[: raw_length(dtype, len(data))] if dtype.bits else data


def unpacked_lazily(dtype: Dtype, data: LazyBytes, elements: int) -> LazyBytes:
    return _Regrouped(data, 8, dtype.bits, elements) if dtype.bits else data


def packed_lazily(dtype: Dtype, data: LazyBytes) -> LazyBytes:
    return _Regrouped(data, dtype.bits, 8, raw_length(dtype, len(data))) if dtype.bits else data


class _Regrouped(LazyBytes):
    """What `_regrouped` gives for lazy bytes."""

    def __init__(self, source: LazyBytes, old_bits: int, new_bits: int, length: int) -> None:
        super().__init__(length)
        self._source = source
        self._bits = old_bits, new_bits

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        old_count, new_count = (math.lcm(*self._bits) // bits for bits in self._bits)
        first_group, end_group = start // new_count, (stop + new_count - 1) // new_count
        source = Joined(self._source.pieces(first_group * old_count, min(end_group * old_count, len(self._source))))
        position = first_group * new_count
        unread, pending = len(source), b""
        for block in source.blocks():
            unread -= len(block)
            pending += block
            usable = len(pending) - (len(pending) % old_count if unread else 0)
            chunk, pending = _regrouped(pending[:usable], *self._bits), pending[usable:]
            yield chunk[max(start - position, 0) : stop - position]
            position += len(chunk)


def _regrouped(data: bytes, old_bits: int, new_bits: int) -> bytes:
    """Take the low `old_bits` of each byte as one stream, lowest bit first, and return it in bytes of `new_bits`.

    The pattern repeats after a few bytes, so each position in it is handled for all of the data at once.
    """
    period = math.lcm(old_bits, new_bits)
    old_count, new_count = period // old_bits, period // new_bits
    data += bytes(-len(data) % old_count)
    groups = len(data) // old_count
    out = bytearray(groups * new_count)
    for new in range(new_count):
        merged = 0
        for old in range(old_count):
            table = _shifting(old * old_bits - new * new_bits, old_bits, new_bits)
            merged |= int.from_bytes(data[old::old_count].translate(table), "little")
        out[new::new_count] = merged.to_bytes(groups, "little")
    return bytes(out)


@cache
def _shifting(left: int, old_bits: int, new_bits: int) -> bytes:
    """Return the table that moves a byte's bits to the left, or for a negative distance to the right."""
    kept = (byte % (1 << old_bits) for byte in range(256))
    return bytes((bits << left if left >= 0 else bits >> -left) % (1 << new_bits) for bits in kept)
