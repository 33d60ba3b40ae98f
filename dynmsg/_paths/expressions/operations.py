"""Arithmetic, comparing and the functions. One table says which kinds go together, before a run and during it."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Hashable
from fractions import Fraction
from itertools import product

from dynmsg._errors import ArgumentValueError, brief
from dynmsg._paths.expressions.kinds import (
    BYTES,
    DURATION,
    ENUM,
    INTEGER,
    NUMBERS,
    REAL,
    TEXT,
    TEXTS,
    TIMESTAMP,
    EnumOperand,
    Operand,
    TimeOperand,
    WholeOperand,
    kind_of,
)
from dynmsg._paths.slots import RepeatedSlot

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LONGEST_TEXT = 1 << 30

# By a sign and the kinds on its two sides, the kind of the result.
RESULTS = {
    **{(sign, *pair): REAL for sign in "+-*/" for pair in product(NUMBERS, NUMBERS)},
    **{(sign, INTEGER, INTEGER): INTEGER for sign in "+-*"},
    **{("+", *pair): BYTES for pair in product(TEXTS, TEXTS)},
    ("+", TEXT, TEXT): TEXT,
    **{(sign, time, DURATION): time for sign in "+-" for time in (DURATION, TIMESTAMP)},
    **{(sign, DURATION, number): DURATION for sign in "*/" for number in NUMBERS},
    **{("*", number, DURATION): DURATION for number in NUMBERS},
    ("+", DURATION, TIMESTAMP): TIMESTAMP,
    ("-", TIMESTAMP, TIMESTAMP): DURATION,
    ("/", DURATION, DURATION): REAL,
}
_SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def misfit(sign: str, left: str, right: str) -> str:
    """Say why two kinds do not go together."""
    advice = "; text(...) makes text of a value" if sign == "+" and TEXTS & {left, right} else ""
    return f"{sign} does not work on {left} and {right}{advice}"


def calculated(sign: str, left: Operand, right: Operand) -> Operand:
    kind = RESULTS.get((sign, kind_of(left), kind_of(right)))
    if kind is None:
        raise ArgumentValueError(misfit(sign, kind_of(left), kind_of(right)))
    if kind in TEXTS:
        return left + right if kind == TEXT else _as_bytes(left) + _as_bytes(right)
    one, other = (value.nanos if isinstance(value, TimeOperand) else value for value in (left, right))
    if sign == "/" and isinstance(one, int):
        one = Fraction(one)
    try:
        result = _SIGNS[sign](one, other)
        if isinstance(result, float) and math.isinf(result) and math.isfinite(one) and math.isfinite(other):
            raise OverflowError
    except ZeroDivisionError:
        raise ArgumentValueError("this divides by zero") from None
    except OverflowError:
        raise ArgumentValueError("the result is out of range for a double") from None
    return result if kind in NUMBERS else TimeOperand(kind, result)


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def family_of(kind: str) -> str:
    """Return one kind for all that compare with each other."""
    return REAL if kind in NUMBERS else TEXT if kind in (BYTES, ENUM) else kind


def comparable(value: Operand) -> tuple[str, Hashable]:
    """Return a value's family and what is compared of it. An enum's value goes by its name, and NaN equals NaN."""
    family = family_of(kind_of(value))
    if isinstance(value, EnumOperand):
        value = value.field.enum_names.get(value.number, str(value.number))
    if isinstance(value, TimeOperand):
        return family, value.nanos
    if isinstance(value, WholeOperand):
        return family, id(value)  # An object in a `Struct` is no scalar, and so differs from all.
    return family, _as_bytes(value) if family == TEXT else value if value == value else math.nan


def length_of(value: Operand) -> int:
    """Count the characters, bytes, elements or keys. What is not there has none."""
    if value is None or isinstance(value, (str, bytes)):
        return len(value or "")
    if isinstance(value, WholeOperand):
        if isinstance(value.slot, RepeatedSlot):
            return len(value.stored)
        message_type = value.slot.message_type
        if message_type and message_type.well_known in ("Struct", "ListValue", "Value"):
            return len(message_type.view.plain(value.stored))
    raise ArgumentValueError(f"{kind_of(value)} has no length")


def on_text(name: str, change: Callable[..., str]) -> Callable[..., str | bytes]:
    """Return a function for text that also takes bytes, in which it leaves alone what is not UTF-8."""

    def changed(text: Operand, *others: Operand) -> str | bytes:
        if type(text) is str:
            return change(text, *others)
        if not isinstance(text, bytes):
            raise ArgumentValueError(f"{name}(...) takes text, got {kind_of(text)}")
        return change(text.decode(errors="surrogateescape"), *others).encode(errors="surrogateescape")

    return changed


def pattern_in(text: object) -> re.Pattern[str]:
    try:
        if not isinstance(text, str):
            raise TypeError("it is no text")
        return re.compile(text)
    except (re.error, TypeError, ValueError, OverflowError, RecursionError, Warning) as error:
        raise ArgumentValueError(f"{brief(text)} is not a regular expression: {error}") from None


def substitution(pattern: re.Pattern[str], has_groups: bool) -> Callable[[str, Operand], str]:
    r"""Return what replaces every match in a text. Only with `has_groups` does `\1` in the replacement count."""

    def substituted(text: str, replacement: Operand) -> str:
        if isinstance(replacement, bytes):
            replacement = replacement.decode(errors="surrogateescape")
        if not isinstance(replacement, str):
            raise ArgumentValueError(f"sub(...) puts in text, got {kind_of(replacement)}")
        may_be_long = (len(text) + 1) * len(replacement) > LONGEST_TEXT
        if may_be_long and pattern.subn("", text)[1] * len(replacement) > LONGEST_TEXT:
            raise ArgumentValueError("the result of sub(...) is past the limit of 1 GiB")
        return pattern.sub(replacement if has_groups else replacement.replace("\\", "\\\\"), text)

    return substituted
