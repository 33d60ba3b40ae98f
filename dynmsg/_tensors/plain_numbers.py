"""A tensor's elements as Python numbers, and back. It needs no NumPy.

A *part* is one number as a tensor stores it: a narrow float's bit pattern, or half of a complex number.

Narrow floats are decoded and encoded here, although ml_dtypes does that for arrays: showing, comparing and editing a
tensor work without the extra `numpy`, and a value that does not fit must be refused, not turned into NaN or infinity.
"""

from __future__ import annotations

import math
import struct
import sys
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from dynmsg._errors import brief
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg._wire.wire import signed


class _Narrow(NamedTuple):
    """A float that is stored as a bit pattern. `special` says where NaN and infinity are."""

    exponent_bits: int
    fraction_bits: int
    bias: int
    special: str

    @property
    def sign_bit(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def infinity(self) -> int:
        return self.sign_bit - (1 << self.fraction_bits)

    def number(self, pattern: int) -> float:
        sign = -1.0 if pattern & self.sign_bit else 1.0
        magnitude = pattern % self.sign_bit
        exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
        if self.special == "ieee" and magnitude >= self.infinity:
            return math.nan if fraction else sign * math.inf
        if self.special == "all ones" and magnitude == self.sign_bit - 1:
            return math.nan
        if self.special == "negative zero" and pattern == self.sign_bit:
            return math.nan
        leading = 1 << self.fraction_bits if exponent else 0
        return sign * math.ldexp(leading + fraction, max(exponent, 1) - self.bias - self.fraction_bits)

    def pattern(self, number: float) -> int:
        """Return the nearest pattern, or of two the even one. Raise `OverflowError` if there is none."""
        sign = self.sign_bit if math.copysign(1, number) < 0 else 0
        if math.isnan(number) and self.special != "none":
            quiet = self.infinity | 1 << self.fraction_bits - 1
            return {"ieee": quiet, "all ones": self.sign_bit - 1, "negative zero": self.sign_bit}[self.special]
        if not math.isfinite(number):
            if self.special != "ieee":
                raise OverflowError
            return sign | self.infinity
        exponent = max(math.frexp(number)[1] - 1 + self.bias, 1) if number else 1
        steps = round(math.ldexp(abs(number), self.bias + self.fraction_bits - exponent))
        magnitude = (exponent - 1 << self.fraction_bits) + steps
        if magnitude >= self.sign_bit or not math.isfinite(self.number(magnitude)):
            raise OverflowError
        if magnitude == 0 and self.special == "negative zero":  # That pattern is NaN.
            return 0
        return sign | magnitude


class _PowerOfTwo:
    """The scale of the microscaling formats: an exponent alone, with no sign and no zero."""

    def number(self, pattern: int) -> float:
        return math.nan if pattern == 255 else math.ldexp(1, pattern - 127)

    def pattern(self, number: float) -> int:
        if math.isnan(number):
            return 255
        fraction, exponent = math.frexp(number)
        pattern = exponent + 126 + (fraction >= 0.75)
        if not (0 < number < math.inf and 0 <= pattern < 255):
            raise OverflowError
        return pattern


_NARROW: dict[str, _Narrow | _PowerOfTwo] = {
    "float16": _Narrow(5, 10, 15, "ieee"),
    "bfloat16": _Narrow(8, 7, 127, "ieee"),
    "float8_e5m2": _Narrow(5, 2, 15, "ieee"),
    "float8_e4m3fn": _Narrow(4, 3, 7, "all ones"),
    "float8_e4m3fnuz": _Narrow(4, 3, 8, "negative zero"),
    "float8_e4m3b11fnuz": _Narrow(4, 3, 11, "negative zero"),
    "float8_e5m2fnuz": _Narrow(5, 2, 16, "negative zero"),
    "float8_e8m0fnu": _PowerOfTwo(),
    "float6_e2m3fn": _Narrow(2, 3, 1, "none"),
    "float6_e3m2fn": _Narrow(3, 2, 3, "none"),
    "float4_e2m1fn": _Narrow(2, 1, 1, "none"),
}
_KINDS = {"": "bytes", "?": "bool", "f": "float", "d": "double", "q": "int64", "I": "uint32", "Q": "uint64"}


def kind_of(dtype: Dtype) -> str:
    """Name the scalar type of protobuf that holds every element of a dtype, or `complex`."""
    if dtype.parts == 2:
        return "complex"
    if dtype.numpy in _NARROW:
        return "float"
    return _KINDS.get(dtype.code, "int32")


def as_printed(number: float, kind: str) -> float:
    """Return a number as people expect to read it. A `float` gets the fewest digits that identify it."""
    return shortest_float32(number) if kind == "float" else number


def elements_of(stored: StoredTensor, most: int | None = None) -> Sequence[Any]:
    """Return the elements that are written out, or the first `most` of them. If none is, that stands for a zero."""
    dtype = stored.dtype
    parts = stored.values
    if not parts:
        parts = bytes(dtype.size) if dtype.code else [b""]
    if isinstance(parts, bytes):
        parts = array(dtype.code.replace("?", "B"), parts if most is None else parts[: most * dtype.size])
        if sys.byteorder == "big":
            parts.byteswap()
    else:
        parts = list(parts if most is None else parts[: most * dtype.parts])
        if dtype.limits:
            dtype.check_limits(min(parts), max(parts))
    if dtype.parts == 2:
        return list(map(complex, parts[::2], parts[1::2]))
    if dtype.numpy in _NARROW or dtype.bits or dtype.code == "?":
        decoded = {part: _decoded(dtype, part) for part in set(parts)}
        return list(map(decoded.__getitem__, parts))
    return parts


def _decoded(dtype: Dtype, part: int) -> object:
    if dtype.numpy in _NARROW:
        return _NARROW[dtype.numpy].number(part)
    if dtype.bits:
        return part % (1 << dtype.bits) if dtype.code == "B" else signed(part, dtype.bits)
    return bool(part)


def parts_of(dtype: Dtype, elements: Sequence[Any], first_index: int = 0) -> list[Any]:
    """Return the parts of some elements, or raise at the first that the dtype cannot hold."""
    parts: list[object] = []
    narrow = _NARROW.get(dtype.numpy)
    limits = dtype.limits
    packer = struct.Struct(f"<{dtype.code}")
    for index, element in enumerate(elements, first_index):
        try:
            if not dtype.code:
                parts.append(element.encode() if isinstance(element, str) else bytes(memoryview(element)))
                continue
            if dtype.parts == 2:
                number = complex(element)
                own = [number.real, number.imag]
            else:
                own = [narrow.pattern(element) if narrow else element]
            for part in own:
                packer.pack(part)
                if (limits and part not in limits) or (dtype.code == "?" and part not in (False, True)):
                    raise OverflowError
            parts += [bool(element)] if dtype.code == "?" else own
        except (OverflowError, TypeError, ValueError, struct.error):
            raise dtype.fault("values", f"{dtype.name} cannot hold {brief(element)}, at index {index}") from None
    return parts


def content_of(dtype: Dtype, parts: Sequence[int]) -> bytes:
    """Return parts as little-endian bytes, with a byte or more for each."""
    if dtype.bits:
        return bytes(part % (1 << dtype.bits) for part in parts)
    return struct.pack(f"<{len(parts)}{dtype.code}", *parts)
