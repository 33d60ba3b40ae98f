"""Equality and hashing by content. As in Java, every NaN equals every other, and 0.0 differs from -0.0."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from dynmsg._formats.descriptors import Raw
from dynmsg._formats.wire import MAX_DEPTH
from dynmsg._messages.fields import Field
from dynmsg._messages.fold import to_raw
from dynmsg._messages.state import PURE_PYTHON, State, too_deep
from dynmsg._messages.unknown import unknown_of


def equal(left: State, right: State, depth: int = 0) -> bool:
    """Compare two messages of one class."""
    if left is right:
        return True
    # The C engine compares floats by their bits, so only its yes is final. The Python one takes -0.0 for 0.0.
    unchanged = not (left._changes or right._changes)
    if unchanged and (left._base is right._base or (not PURE_PYTHON and left._base == right._base)):
        return True
    if depth > MAX_DEPTH:
        raise too_deep(left)
    ours, theirs = left._type.present(left), left._type.present(right)
    if [field for field, _ in ours] != [field for field, _ in theirs]:
        return False
    for (field, one), (_, other) in zip(ours, theirs, strict=True):
        if not _same_field(field, one, other, depth + 1):
            return False
    return unknown_of(left) == unknown_of(right)


def _same_field(field: Field, left: Any, right: Any, depth: int) -> bool:
    if field.shape in ("scalar", "message"):
        left, right = [left], [right]
    elif len(left) != len(right):
        return False
    elif field.shape == "map":
        keys = left.keys()
        left, right = map(left.get, keys), map(right.get, keys)
    for one, other in zip(left, right, strict=True):
        if other is None or not (equal(one, other, depth) if field.kind.is_message else same_scalar(one, other)):
            return False
    return True


def same_scalar(left: Any, right: Any) -> bool:
    if type(left) is not float:
        return bool(left == right)
    if left == right:
        return left != 0 or math.copysign(1, left) == math.copysign(1, right)
    return bool(left != left and right != right)


def content_hash(message: State) -> int:
    """Hash the content. The bytes would not do: equal messages may differ in them."""
    raw = to_raw(message)
    return hash((message._type.name, _hashed(raw), unknown_of(message)))


def _hashed(raw: Raw) -> int:
    parts: list[Any] = []
    for field, value in type(raw).ListFields(raw):
        if isinstance(value, (str, int, bytes)):
            parts += field.number, value
        elif isinstance(value, float) or hasattr(type(value), "ListFields"):
            parts += field.number, _part(value)
        elif isinstance(value, Mapping):
            parts += field.number, frozenset((key, _part(value[key])) for key in _keys(value))
        elif len(value):
            parts += field.number, tuple(map(_part, value))
    return hash(tuple(parts))


def _keys(entries: Any) -> list[Any]:
    return [key for key in entries if type(key) is not bytes]  # The engine cannot look up a key that is not UTF-8.


def _part(value: Any) -> Any:
    if isinstance(value, (str, int, bytes, float)):
        return value if value == value else "nan"
    return _hashed(value)
