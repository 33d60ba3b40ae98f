"""The scalar types: their ranges, their bytes, and the precision of a 32-bit float."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from dynmsg._compiled import IS_COMPILED, byte_primitives, float_primitives
from dynmsg._errors import brief
from dynmsg._wire.wire import FIXED32, FIXED64, LENGTH, MAX_FIELD_NUMBER, VARINT, signed, unzigzag, varint, zigzag

_IS_COMPILED = IS_COMPILED
_POWERS = [10.0**places for places in range(13)]
_SMALLEST_NORMAL = 2.0**-126
_PRECISIONS = [f"%.{digits}g" for digits in range(1, 10)]


class Range(NamedTuple):
    """The integers that something can hold. Every check of an integer, from a caller or from a file, uses one."""

    name: str
    low: int
    high: int

    def expected(self, got: object) -> str:
        """Say why a caller's number is refused."""
        return f"expected {self.name} from {self.low} to {self.high}, got {brief(got)}"

    def exceeded(self, got: object) -> str:
        """Say why a number in a text is refused."""
        return f"{brief(got)} is out of range for {self.name}, {self.low} to {self.high}"


def _unsigned(kind: str, bits: int) -> Range:
    return Range(f"{kind}{bits}", 0, 2**bits - 1)


def _signed(kind: str, bits: int) -> Range:
    return Range(f"{kind}{bits}", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


_INTEGERS = [_unsigned(kind, bits) for kind in ("uint", "fixed") for bits in (32, 64)]
_INTEGERS += [_signed(kind, bits) for kind in ("int", "sint", "sfixed") for bits in (32, 64)]
# By the name of the type in a .proto file.
RANGES = {
    **{integer.name: integer for integer in _INTEGERS},
    "enum": Range("an enum number", -(2**31), 2**31 - 1),
    "bool": Range("bool", 0, 1),
}
# Where no type is known, a number may be given as signed or as unsigned.
BITS = {bits: Range(f"{bits} bits", -(2 ** (bits - 1)), 2**bits - 1) for bits in (32, 64)}
FIELD_NUMBERS = Range("a field number", 1, MAX_FIELD_NUMBER)


def to_float32(number: float) -> float:
    """Round to the nearest 32-bit float, which is infinite past the largest one."""
    return float_primitives.narrowed(number)


def shortest_float32(number: float) -> float:
    """Return the number with the fewest digits that rounds to this 32-bit float."""
    places = _places_needed(abs(number))
    if places >= 0:
        power = _POWERS[places]
        return float_primitives.nearest_whole(number * power) / power
    # A normal float is exact to six digits, so the search can start there: %g drops trailing zeros by itself.
    forms = _PRECISIONS if abs(number) < _SMALLEST_NORMAL else _PRECISIONS[5:]
    for form in forms:
        short = float(form % number)
        if to_float32(short) == number:
            return short
    return number


def append_float32(out: bytearray, number: float) -> None:
    """Append the `repr` of `shortest_float32`."""
    places = _places_needed(abs(number))
    if places < 0:
        byte_primitives.append(out, repr(shortest_float32(number)).encode())
        return
    power = _POWERS[places]
    digits = int(float_primitives.nearest_whole(abs(number) * power))
    unit = int(power)
    if number < 0:
        byte_primitives.append(out, b"-")
    while unit > 1 and digits % 10 == 0:
        digits //= 10
        unit //= 10
    if digits * 10_000 < unit:  # Python writes this one with an exponent.
        byte_primitives.append(out, repr(digits / unit).encode())
        return
    byte_primitives.append_decimal(out, digits // unit)
    point = len(out)
    byte_primitives.append_decimal(out, digits % unit + (unit if unit > 1 else 10))  # Its leading 1 becomes the point.
    out[point] = 46


def _places_needed(size: float) -> int:
    """Return how many decimal places a 32-bit float needs, with at least six digits. For an unusual size, return -1.

    Within these sizes, a double holds each product exactly. Compiled, that is much quicker than printing and parsing.
    """
    if not (_IS_COMPILED and 1e-7 <= size < 1e6):
        return -1
    power = 1.0
    for places in range(len(_POWERS)):
        scaled = size * power
        if scaled >= 1e5 and float_primitives.narrowed(float_primitives.nearest_whole(scaled) / power) == size:
            return places
        power *= 10
    return -1


def _sized(data: bytes) -> bytes:
    return varint(len(data)) + data


_FIXED_CODES = {"fixed32": "I", "sfixed32": "i", "float": "f", "fixed64": "Q", "sfixed64": "q", "double": "d"}
_FIXED = {name: struct.Struct(f"<{code}") for name, code in _FIXED_CODES.items()}

# By type name: the wire type, and the function from a value to what follows the tag. A string is given as bytes.
ENCODINGS: dict[str, tuple[int, Callable[[Any], bytes]]] = {
    **dict.fromkeys(("int32", "int64", "uint32", "uint64", "bool", "enum"), (VARINT, varint)),
    **dict.fromkeys(("sint32", "sint64"), (VARINT, lambda number: varint(zigzag(number)))),
    **dict.fromkeys(("string", "bytes", "message"), (LENGTH, _sized)),
    **{name: (FIXED32 if form.size == 4 else FIXED64, form.pack) for name, form in _FIXED.items()},
}
# The way back for numbers, as the engine has written them: see `FieldModel.decode`.
DECODINGS: dict[str, Callable[..., object]] = {
    **dict.fromkeys(("uint32", "uint64", "bool"), int),
    **dict.fromkeys(("int32", "enum"), lambda bits: signed(bits, 32)),
    "int64": lambda bits: signed(bits, 64),
    **dict.fromkeys(("sint32", "sint64"), unzigzag),
    **{name: form.unpack_from for name, form in _FIXED.items()},
}


def utf8_of(value: str | bytes) -> bytes:
    """Return the bytes of a string field's value, which the engine gives as bytes when it is not UTF-8."""
    return value.encode() if isinstance(value, str) else value


def text_of(stored: str | bytes) -> str:
    """Read a string field. Where the schema lets it hold invalid UTF-8 it is stored as bytes, and reads as in Java."""
    return stored if isinstance(stored, str) else stored.decode(errors="replace")
