"""Equality and hashing by content. As in Java, every NaN equals every other, and 0.0 differs from -0.0."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Mapping
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import PURE_PYTHON, Raw
from dynmsg._descriptors.sameness import extension_difference
from dynmsg._messages.content.fold import to_raw
from dynmsg._messages.content.unknown_fields import unknown_of
from dynmsg._messages.storage.base import SMALL
from dynmsg._messages.storage.core import UNKNOWN, Field, State, too_deep
from dynmsg._messages.storage.fields import MapField
from dynmsg._messages.storage.items import Items
from dynmsg._wire.wire import MAX_DEPTH

_END_OF_NAN = re.compile(rb"[\x80-\xff][\x7f\xff]").search  # The last two bytes of any NaN, of 32 or 64 bits.
_LONG = 4096  # To compare longer lists of scalars, the engine would make large Python lists of both.


def equal(left: State, right: State, depth: int = 0) -> bool:
    """Compare two messages of one type, which may be of two schemas."""
    object_primitives.check_interrupt()
    if left is right:
        return True
    # The C engine tells NaNs apart by their bits, so it is only trusted when it finds two messages equal.
    # The Python engine is never trusted, since it takes -0.0 for 0.0.
    unchanged = not (left._changes or right._changes)
    if unchanged and (left._base is right._base or (not PURE_PYTHON and left._base == right._base)):
        return True
    if unchanged and _engine_can_compare(left, right) and not _may_have_nan(left):
        return False
    if depth > MAX_DEPTH:
        raise too_deep(left)
    return _same_fields(left, right, depth)


def _same_fields(left: State, right: State, depth: int) -> bool:
    ours, theirs = left._type.present(left, True), right._type.present(right, True)
    if [field.number for field, _ in ours] != [field.number for field, _ in theirs]:
        return False
    for (field, one), (their_field, other) in zip(ours, theirs, strict=True):
        if field.is_extension and extension_difference(field.descriptor, their_field.descriptor) is not None:
            return False
        if not _same_field(field, one, other, depth + 1):
            return False
    return unknown_of(left) == unknown_of(right)


def stays_equal(old: State, new: State) -> bool:
    """Say whether an edit has left a message equal. A NaN with other bits may count as a change, which is quicker."""
    if not (old._changes or new._changes) and _engine_can_compare(old, new):
        return bool(old._base == new._base)
    return equal(old, new)


def _engine_can_compare(left: State, right: State) -> bool:
    """Say whether two bases are small, and the engine compares them rightly but for NaNs."""
    if PURE_PYTHON or left._facts.most > SMALL or left._facts.file or right._facts.file:
        return False
    if type(left._base) is not type(right._base):  # The engine never finds messages of two pools equal.
        return False
    return not left._type.can_hold_extensions


def _may_have_nan(message: State) -> bool:
    data = message._type.serialize(message._base, False)
    return bool((0x7F in data or 0xFF in data) and _END_OF_NAN(data))


def _same_field(field: Field, left: Any, right: Any, depth: int) -> bool:
    if not field.repeated:
        left, right = [left], [right]
    elif len(left) != len(right):
        return False
    elif isinstance(field, MapField):
        keys = left.keys()
        left, right = map(left.get, keys), map(right.get, keys)
    for one, other in zip(left, right, strict=True):
        object_primitives.check_interrupt()
        if other is None or not (equal(one, other, depth) if field.holds_messages else same_scalar(one, other)):
            return False
    return True


def same_scalar(left: object, right: object) -> bool:
    if not (isinstance(left, float) and isinstance(right, float)):
        return left == right
    if left == right:
        return left != 0 or math.copysign(1, left) == math.copysign(1, right)
    return math.isnan(left) and math.isnan(right)


def content_hash(message: State) -> int:
    """Hash the content. The bytes would not do: equal messages may differ in them."""
    raw = to_raw(message, [])  # An unknown field stays one, whether or not this schema has an extension for it.
    return hash((message._type.name, _hashed(raw), unknown_of(message)))


def _hashed(raw: Raw) -> int:
    object_primitives.check_interrupt()
    parts: list[object] = []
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


def _keys(entries: Raw) -> list[object]:
    return [key for key in entries if type(key) is not bytes]  # The engine cannot look up a key that is not UTF-8.


def _part(value: Raw) -> object:
    object_primitives.check_interrupt()
    if isinstance(value, (str, int, bytes, float)):
        return value if value == value else "nan"
    return _hashed(value)


def is_untouched(new: State, old: State) -> bool:
    """Say whether a message was built from another with nothing written in between. This looks at no values."""
    ours, theirs = new._changes, old._changes
    return new._base is old._base and ours.keys() == theirs.keys() and all(ours[key] is theirs[key] for key in ours)


def may_differ(old: State, new: State) -> bool:
    """Return False if two messages of one type are surely equal, and True if they need a closer look."""
    return old is not new and bool(old._changes or new._changes or PURE_PYTHON or old._base != new._base)


def equal_ends(old: Items, new: Items) -> tuple[int, int]:
    """Return how many messages at the start of two lists are surely equal, and how many of the others at the end."""
    is_parsed = old.is_as_parsed and new.is_as_parsed and not PURE_PYTHON
    olds, news = (old.source, new.source) if is_parsed else (old, new)
    differ = operator.ne if is_parsed else may_differ
    shorter = min(len(old), len(new))
    old_last, new_last = len(old) - 1, len(new) - 1
    head = tail = 0
    while head < shorter and not differ(olds[head], news[head]):
        object_primitives.check_interrupt()
        head += 1
    while head + tail < shorter and not differ(olds[old_last - tail], news[new_last - tail]):
        object_primitives.check_interrupt()
        tail += 1
    return head, tail


def fields_that_may_differ(old: State, new: State) -> list[Field]:
    """Return all fields but those that the engine finds equal, or that the two messages share."""
    message_type = old._type
    fields = {message_type.by_key[key] for key in (*old._changes, *new._changes) if key != UNKNOWN}
    if old._base is not new._base:
        ours = dict(type(old._base).ListFields(old._base))
        theirs = dict(type(new._base).ListFields(new._base))
        for descriptor in {*ours, *theirs}:
            field = message_type.by_descriptor[descriptor]
            if not _surely_equal(field, ours.get(descriptor), theirs.get(descriptor)):
                fields.add(field)
    return list(fields)


def _surely_equal(field: Field, left: Raw, right: Raw) -> bool:
    """Compare the engine's values. Floats are left open, since Python finds 0.0 and -0.0 equal."""
    if left is None or right is None or field.value_field.kind in ("float", "double"):
        return False
    if PURE_PYTHON and field.holds_messages:  # That engine does so inside messages too.
        return False
    if isinstance(field, MapField):
        return len(left) == len(right) and all(_has_entry(right, left, key) for key in left)
    # A list of messages is left to `equal_ends`, which would only compare the same elements again.
    is_long = field.repeated and (field.holds_messages or len(left) + len(right) > _LONG)
    return not is_long and bool(left == right)


def _has_entry(entries: Raw, other: Raw, key: object) -> bool:
    """Say whether one of the engine's maps surely has another's entry for a key."""
    object_primitives.check_interrupt()
    return type(key) is not bytes and bool(other[key] == entries.get(key))
