"""Floats as C has them. As in `byte_primitives`, compiled code inlines the bodies in the `.pxd` file."""

from __future__ import annotations

import math
from struct import Struct

_FLOAT, _DOUBLE = Struct("<f"), Struct("<d")


def narrowed(number: float) -> float:
    """Round to the nearest 32-bit float, which is infinite past the largest one."""
    try:
        rounded: float = _FLOAT.unpack(_FLOAT.pack(number))[0]
    except OverflowError:
        return math.copysign(math.inf, number)
    return rounded


def nearest_whole(number: float) -> float:
    """Round to a whole number; a half to the even one."""
    return float(round(number))


def append_real(out: bytearray, number: float, is_double: bool) -> None:
    """Append a number as the binary format has it. It must fit."""
    out += (_DOUBLE if is_double else _FLOAT).pack(number)


def real_at(data: bytes, start: int, is_double: bool) -> float:
    number: float = (_DOUBLE if is_double else _FLOAT).unpack_from(data, start)[0]
    return number
