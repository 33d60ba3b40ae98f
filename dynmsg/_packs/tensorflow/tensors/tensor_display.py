"""The short form in which a tensor is shown. It needs no NumPy."""

from __future__ import annotations

import math
import struct
from typing import Any

from dynmsg._errors import Error
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.tensors.dtypes import Dtype
from dynmsg._packs.tensorflow.tensors.tensor_storage import Stored, check_limits, stored_in
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg._wire.wire import signed

_SHOWN = 8

# Floats stored as bit patterns: the widths of exponent and fraction, the bias, and where NaN and infinity are.
_FLOATS = {
    "float16": (5, 10, 15, "ieee"),
    "bfloat16": (8, 7, 127, "ieee"),
    "float8_e5m2": (5, 2, 15, "ieee"),
    "float8_e4m3fn": (4, 3, 7, "all ones"),
    "float8_e4m3fnuz": (4, 3, 8, "negative zero"),
    "float8_e4m3b11fnuz": (4, 3, 11, "negative zero"),
    "float8_e5m2fnuz": (5, 2, 16, "negative zero"),
    "float4_e2m1fn": (2, 1, 1, "none"),
}


def tensor_summary(tensor: Message) -> dict[str, object] | None:
    """Return dtype, shape and the first values in row-major order, or None if the tensor makes no array."""
    try:
        stored = stored_in(tensor)
        values = _first_values(stored)
    except (Error, AttributeError):  # The latter from a schema that gives the name to some other type.
        return None
    more = [...] if stored.elements > _SHOWN else []
    return {"dtype": stored.dtype.name, "shape": stored.shape, "values": [*values, *more]}


def _first_values(stored: Stored) -> list[object]:
    dtype, count = stored.dtype, min(stored.elements, _SHOWN)
    if isinstance(stored.values, bytes):
        parts = [part for (part,) in struct.iter_unpack(f"<{dtype.code}", stored.values[: count * dtype.size])]
    else:
        parts = list(stored.values[: count * dtype.parts])
        check_limits(dtype, *parts)
    zero = struct.unpack(f"<{dtype.code * dtype.parts}", bytes(dtype.size)) if dtype.code else [b""]
    values = [_decoded(dtype, part) for part in parts or zero]
    if dtype.parts == 2:
        values = [repr(complex(*pair)).strip("()") for pair in zip(values[::2], values[1::2], strict=True)]
    return (values + values[-1:] * count)[:count]


def _decoded(dtype: Dtype, part: Any) -> Any:
    if dtype.numpy in _FLOATS:
        return shortest_float32(_float_of(part, *_FLOATS[dtype.numpy]))
    if dtype.bits:
        return part % (1 << dtype.bits) if dtype.code == "B" else signed(part, dtype.bits)
    return shortest_float32(part) if dtype.code == "f" else part


def _float_of(pattern: int, exponent_bits: int, fraction_bits: int, bias: int, special: str) -> float:
    sign_bit = 1 << exponent_bits + fraction_bits
    sign, magnitude = -1.0 if pattern & sign_bit else 1.0, pattern % sign_bit
    exponent, fraction = divmod(magnitude, 1 << fraction_bits)
    if special == "ieee" and exponent == (1 << exponent_bits) - 1:
        return math.nan if fraction else sign * math.inf
    if (special == "all ones" and magnitude == sign_bit - 1) or (special == "negative zero" and pattern == sign_bit):
        return math.nan
    leading = 1 << fraction_bits if exponent else 0
    return sign * math.ldexp(leading + fraction, max(exponent, 1) - bias - fraction_bits)
