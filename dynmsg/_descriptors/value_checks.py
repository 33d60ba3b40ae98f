"""Validation of scalar values. The engine accepts too much, and its errors do not name the field."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from dynmsg._descriptors.engine import TYPE_NAMES
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described
from dynmsg._wire.scalar_types import RANGES, Range, to_float32

Check = Callable[[object], Any]


def wrong_type(path: str, expected: str, value: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"expected {expected}, got {described(value)}", path=path)


def as_int(value: Any, path: str, expected: str = "an int") -> int:
    """Convert anything that is an integer, such as NumPy's, but not a bool."""
    if not _is_bool(value):
        try:
            return int(operator.index(value))
        except TypeError:
            pass
    raise wrong_type(path, expected, value)


def _is_bool(value: object) -> bool:
    return isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", 1) == 0)


def integer_check(path: str, allowed: Range) -> Check:
    name, low, high = allowed

    def check(value: object) -> int:
        if type(value) is not int:
            value = as_int(value, path, f"an int ({name})")
        if low <= value <= high:
            return value
        raise ArgumentValueError(allowed.expected(value), path=path)

    return check


def float_check(path: str, name: str) -> Check:
    single = name == "float"

    def check(value: object) -> float:
        if type(value) is not float and type(value) is not int:
            import numbers

            if _is_bool(value) or not isinstance(value, numbers.Real):
                raise wrong_type(path, f"a number ({name})", value)
        try:
            number = float(value)
            rounded = to_float32(number) if single else number
            if math.isinf(rounded) and rounded != value:
                raise OverflowError
            return rounded
        except OverflowError:
            raise ArgumentValueError(f"{brief(value)} is out of range for a {name}", path=path) from None

    return check


def bool_check(path: str) -> Check:
    def check(value: object) -> bool:
        if _is_bool(value):
            return bool(value)
        raise wrong_type(path, "a bool", value)

    return check


def string_check(path: str) -> Check:
    def check(value: object) -> str:
        if type(value) is not str:
            if not isinstance(value, str):
                raise wrong_type(path, "a str (string)", value)
            value = str.__str__(value)
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as error:
                reason = f"expected valid Unicode, got a lone surrogate at index {error.start} of {brief(value)}"
                raise ArgumentValueError(reason, path=path) from None
        return value

    return check


def bytes_check(path: str) -> Check:
    def check(value: object) -> bytes:
        if type(value) is bytes:
            return value
        if isinstance(value, (bytes, bytearray, memoryview)):
            return bytes(memoryview(value))
        raise wrong_type(path, "bytes", value)

    return check


def scalar_check(field: FieldDescriptor, path: str) -> Check:
    """Return the function that turns a caller's value into the one to store, or raises."""
    name = TYPE_NAMES[field.type]
    if name in ("float", "double"):
        return float_check(path, name)
    if name == "bool":
        return bool_check(path)
    if name == "string":
        return string_check(path)
    if name == "bytes":
        return bytes_check(path)
    return integer_check(path, RANGES[name])
