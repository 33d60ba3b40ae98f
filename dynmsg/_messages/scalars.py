"""Validation of scalar values. The engine accepts too much, and its errors do not name the field."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Types

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described
from dynmsg._formats.descriptors import INTEGER_RANGES, TYPE_NAMES, FieldDescriptor

Check = Callable[[Any], Any]

_FLOAT32 = struct.Struct("<f")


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


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", 1) == 0)


def integer_check(path: str, name: str, low: int, high: int) -> Check:
    def check(value: Any) -> Any:
        if type(value) is not int:
            value = as_int(value, path, f"an int ({name})")
        if low <= value <= high:
            return value
        raise ArgumentValueError(f"expected {name} from {low} to {high}, got {brief(value)}", path=path)

    return check


def float_check(path: str, name: str) -> Check:
    single = name == "float"

    def check(value: Any) -> Any:
        if type(value) is not float and type(value) is not int:
            import numbers

            if _is_bool(value) or not isinstance(value, numbers.Real):
                raise wrong_type(path, f"a number ({name})", value)
        try:
            number = float(value)
            if number in (float("inf"), float("-inf")) and number != value:
                raise OverflowError
            return _FLOAT32.unpack(_FLOAT32.pack(number))[0] if single else number
        except OverflowError:
            raise ArgumentValueError(f"{brief(value)} is out of range for a {name}", path=path) from None

    return check


def bool_check(path: str) -> Check:
    def check(value: Any) -> Any:
        if _is_bool(value):
            return bool(value)
        raise wrong_type(path, "a bool", value)

    return check


def string_check(path: str) -> Check:
    def check(value: Any) -> Any:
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
    def check(value: Any) -> Any:
        if type(value) is bytes:
            return value
        if isinstance(value, (bytes, bytearray, memoryview)):
            return bytes(memoryview(value))
        raise wrong_type(path, "bytes", value)

    return check


def scalar_check(field: FieldDescriptor, path: str) -> Check:
    """Return the function that turns a caller's value into the one to store, or raises."""
    name = TYPE_NAMES[field.type]
    if field.cpp_type in INTEGER_RANGES:
        return integer_check(path, name, *INTEGER_RANGES[field.cpp_type])
    if field.type in (Types.TYPE_FLOAT, Types.TYPE_DOUBLE):
        return float_check(path, name)
    return {"bool": bool_check, "string": string_check, "bytes": bytes_check}[name](path)


def text_of(stored: str | bytes) -> str:
    """Read a string field. Where the schema lets it hold invalid UTF-8 it is stored as bytes, and reads as in Java."""
    return stored if isinstance(stored, str) else stored.decode(errors="replace")
