"""A private copy of a message in the engine, which is changed in place and then becomes a new message's base.

Builders share what they do not change, but cost several objects for each message that they touch. Where an edit
touches a good part of a message, or the message is small, one copy is both quicker and smaller.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import EncodeError
from dynmsg._messages.content.fold import Fold, to_ranges
from dynmsg._messages.direct.cursor import Cursor
from dynmsg._messages.storage import base, core
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import UNKNOWN, State
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg._wire.wire import MAX_DEPTH

BYTES_A_MATCH = 4096  # An edit may copy this much for each place that it matches. What is larger stays shared.
_FEW_REMOVALS = 64  # Each removal shifts the rest of a list, so for more than these the list is built anew.
_UNKNOWN_SIZE = sys.maxsize // 4


class NeedsBuilders(Exception):
    """The edit has met something that a scratch copy does not handle. The copy is dropped, and builders do the edit."""


class Scratch:
    """The copy. Its methods take cursors that were reached from `root`, each with its key in its list or map.

    Attributes:
        is_changed: Whether anything has been written.
        added: How many bytes that was, roughly. The caller counts them.
    """

    __slots__ = ("_fold", "_message", "_raw", "_removals", "added", "is_changed")

    def __init__(self, message: State) -> None:
        self._message = message
        self._fold = Fold(message, None)
        try:
            self._raw = self._fold.folded(message, 0)
        except EncodeError:
            raise NeedsBuilders from None
        self._removals: dict[Cursor, list[int]] | None = None
        self.added = 0
        self.is_changed = False
        self._check_fold()

    def _check_fold(self) -> None:
        """A base must be within the limit of depth, and can have placeholders of only one file."""
        files = self._fold.files
        if self._fold.may_be_too_deep or (files and files != {self._message._facts.file}):
            raise NeedsBuilders

    def point(self, root: Cursor) -> None:
        """Make a blank cursor point at the copy."""
        root.point_at(None, None, None, None)
        root.raw = self._raw
        root.facts = self._message._facts
        root.is_writable = True
        root.stored = core.wrapped(type(self._message), self._raw, root.facts)

    def result(self) -> Any:
        """Return the copy as a message. Nothing may be written after this."""
        if self._removals is not None:
            for owner in sorted(self._removals, key=_depth_of, reverse=True):
                self._remove_indexes(owner, self._removals[owner])
        old = self._message
        size = (old._facts.size or base.SMALL // 2) if is_small(old) else weight(old, _UNKNOWN_SIZE)
        return core.wrapped(old._type.message_class, self._raw, base.of_copy(size + self.added, old._facts.file))

    def _target(self, cursor: Cursor) -> Raw:
        """Return the engine's message, list or map at a cursor. One that is not there yet is made."""
        # A repeated extension that is not set reads as a tuple.
        if cursor.raw is not None and cursor.is_writable and type(cursor.raw) is not tuple:
            return cursor.raw
        if cursor.raw is not None or cursor.field is None or type(cursor.key) is bytes or _depth_of(cursor) > MAX_DEPTH:
            raise NeedsBuilders
        if cursor.is_element:
            return self._target(cursor.parent)[cursor.key]
        return cursor.field.reach(self._owner_to_set(cursor))

    def _owner_to_set(self, cursor: Cursor) -> Raw:
        """Return the message that has a field. If a rival in its oneof is set, builders will say what that means."""
        owner = self._target(cursor.parent)
        field = cursor.field
        may_clash = field.oneof is not None and not cursor.is_there()
        if may_clash and field.owner.raw_class.WhichOneof(owner, field.oneof.name) is not None:
            raise NeedsBuilders
        return owner

    def put(self, cursor: Cursor, stored: object) -> None:
        """Store a checked value."""
        field = cursor.field
        if field is None or type(cursor.key) is bytes:
            raise NeedsBuilders
        self.is_changed = True
        if isinstance(stored, (State, Container)) or field.is_extension or type(stored) is bytes:
            self._put_by_fold(cursor, stored)
        elif cursor.is_element:
            if field.is_map and not cursor.is_there() and _depth_of(cursor) > MAX_DEPTH:
                raise NeedsBuilders
            self._target(cursor.parent)[cursor.key] = stored
        else:
            setattr(self._owner_to_set(cursor), field.key, stored)

    def _put_by_fold(self, cursor: Cursor, stored: Any) -> None:
        field = cursor.field
        depth = _depth_of(cursor.parent)
        try:
            if not cursor.is_element:
                owner = self._owner_to_set(cursor)
                self._fold.field(owner, field, None, None, depth)
                self._fold.field(owner, field, stored, field.owner.empty, depth)
            elif field.holds_messages:
                self._fold.message(self._target(cursor.parent)[cursor.key], stored, None, _depth_of(cursor))
            elif type(stored) is bytes and field.value_field.kind == "string":
                raise NeedsBuilders
            else:
                self._target(cursor.parent)[cursor.key] = stored
        except EncodeError:
            raise NeedsBuilders from None
        self._check_fold()

    def extend(self, cursor: Cursor, values: list[Any]) -> None:
        """Append checked values to a list."""
        field = cursor.field
        container = self._target(cursor)
        self.is_changed = True
        for value in values:
            if field.holds_messages:
                try:
                    self._fold.message(container.add(), value, None, _depth_of(cursor) + 1)
                except EncodeError:
                    raise NeedsBuilders from None
                self._check_fold()
            elif type(value) is bytes and field.kind == "string":
                raise NeedsBuilders
            else:
                container.append(value)

    def remove(self, cursor: Cursor) -> None:
        """Clear a field, or remove an element. Those of a list go only at the end, so that indexes hold until then."""
        field, parent = cursor.field, cursor.parent
        if field is None or parent.raw is None or not cursor.is_writable:
            raise NeedsBuilders
        self.is_changed = True
        if not cursor.is_element:
            self._fold.field(parent.raw, field, None, None, 0)
        elif field.is_map:
            del parent.raw[cursor.key]
        else:
            if self._removals is None:
                self._removals = {}
            self._removals.setdefault(parent, []).append(cursor.key)

    def _remove_indexes(self, cursor: Cursor, indexes: list[int]) -> None:
        container = cursor.raw
        gone = set(indexes)
        if len(gone) <= _FEW_REMOVALS:
            for index in sorted(gone, reverse=True):
                del container[index]
            return
        kept = [value for index, value in enumerate(container) if index not in gone]
        if cursor.field.kind == "string" and bytes in map(type, kept):
            raise NeedsBuilders
        del container[:]
        if cursor.field.holds_messages:
            for value in kept:
                type(value).CopyFrom(container.add(), value)
        else:
            container.extend(kept)


def _depth_of(cursor: Cursor) -> int:
    """Return how many levels below the root a value is. A map's entry is a level, and a scalar is none."""
    depth = 0
    while cursor.parent is not None:
        field = cursor.field
        if field is not None and (cursor.is_element or not field.repeated):
            if field.is_map:
                depth += 1
            if field.holds_messages:
                depth += 1
        cursor = cursor.parent
    return depth


def is_small(message: State) -> bool:
    """Say whether a message is as it was parsed, and so small that a copy costs less than a few builders."""
    return not message._changes and message._facts.most <= base.SMALL


def weight(stored: object, most: int, held: Raw = None, depth: int = 0) -> int:
    """Return roughly how many bytes a copy of a stored value has at most. Counting may stop past `most`.

    `held` is what the base of the value's owner has in its place, which has been counted with that base.
    """
    if not isinstance(stored, (State, Container)):
        return len(stored) if isinstance(stored, (str, bytes)) else 8
    if isinstance(stored, State):
        if UNKNOWN in stored._changes or depth > MAX_DEPTH:  # A copy could take unknown fields for extensions.
            return _UNKNOWN_SIZE
        is_counted = stored._base is held or stored._base is stored._type.empty
        total = 2 if is_counted else (stored._facts.size or stored._facts.most)
        depth += 1
    else:
        is_counted = stored.source is held or not len(stored.source)
        total = 0 if is_counted else max(stored.facts.most, 8 * len(stored.source))
    for part, replaced in _changed_parts(stored):
        if total > most:
            break
        total += weight(part, most - total, replaced, depth)
    return min(total, _UNKNOWN_SIZE)


def _changed_parts(stored: State | Container) -> Iterator[tuple[object, Raw]]:
    """Yield each value that differs from a message's base or a container's source, with the one that it replaces."""
    if isinstance(stored, State):
        for key, value in stored._changes.items():
            is_nested = isinstance(value, (State, Container))
            yield value, stored._type.by_key[key].read(stored._base) if is_nested else None
    elif isinstance(stored, Entries):
        for map_key, value in stored.changes().items():
            yield value, stored.source.get(map_key)
    elif isinstance(stored, Items):
        for start, values in stored.added():
            for index, value in enumerate(values, start):
                yield value, stored.source[index] if index < len(stored.source) and not stored.is_shifted else None


def size_if_small(stored: object) -> int | None:
    """Return the size of a stored value, or None if it is so large that it should be shared and not copied."""
    size = weight(stored, 64 * base.SMALL)
    if isinstance(stored, (State, Container)) and size <= 64 * base.SMALL:
        try:
            size = _size_of(stored)
        except EncodeError:
            return None
    return size if size <= BYTES_A_MATCH else None


def _size_of(stored: object) -> int:
    if isinstance(stored, Entries):
        return sum(_size_of(key) + _size_of(value) for key, value in stored.items())
    if isinstance(stored, Items):
        return sum(map(_size_of, stored))
    return 2 + (sum(map(len, to_ranges(stored))) if isinstance(stored, State) else weight(stored, 0))
