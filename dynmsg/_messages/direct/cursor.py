"""Moving through a message without wrapping each part that is passed on the way."""

from __future__ import annotations

from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import RawValue
from dynmsg._messages.storage import core
from dynmsg._messages.storage.base import BaseFacts
from dynmsg._messages.storage.core import Field
from dynmsg._messages.storage.entries import Key


class Cursor:
    """One value in a message: a scalar, a message, a list or a map, or nothing if it is not there.

    Where the content is as it was parsed, a cursor holds the engine's own object, and makes the stored value only when
    `value` is asked for. A new cursor is blank, and one of the `point_at` methods fills it.

    Attributes:
        parent: The cursor of the message, list or map that has the value.
        field: The field that the value is, or is an element of, if there is one.
        key: What picks the value out of its parent: a field, an index or a map's key.
        is_element: Whether it is an element of a list, or a value of a map.
        is_writable: Whether `raw` is a part of a `Scratch`.
        raw: The engine's message, list or map, or None. `facts` are then those of the message that has the field, or
            of the message itself.
        stored: The value as a message stores it, or None.
        holder: If `raw` is a list or a map, the engine's message that has it. Else None.
    """

    __slots__ = (
        "facts",
        "field",
        "holder",
        "is_element",
        "is_released",
        "is_writable",
        "key",
        "parent",
        "raw",
        "stored",
    )

    parent: Any
    field: Any
    key: Any
    is_element: bool
    is_released: bool
    is_writable: bool
    raw: RawValue
    facts: BaseFacts
    stored: Any
    holder: RawValue

    def point_at(self, parent: Cursor | None, field: Field | None, key: object, stored: object) -> None:
        self.parent, self.field, self.key, self.stored = parent, field, key, stored
        self.raw = self.holder = None
        object_primitives.untrack(self)
        self.is_element = self.is_writable = self.is_released = False

    def point_at_field(self, parent: Cursor, field: Field) -> None:
        """Point at a field of a message. A child that is not set must be left to `point_at`."""
        self.parent, self.field, self.key = parent, field, field
        self.raw = self.holder = self.stored = None
        object_primitives.untrack(self)
        self.is_element = self.is_released = False
        self.is_writable = parent.is_writable
        if parent.raw is not None:
            base, facts = parent.raw, parent.facts
        else:
            owner = field.owner.default if parent.stored is None else parent.stored
            base, facts = owner._base, owner._facts
            if field.key in owner._changes or base is field.owner.empty:
                self.stored = field.stored(owner)
                return
        if field.repeated:
            self.raw = field.read_from(base, facts)
            self.facts = facts
            self.holder = base
        elif field.holds_messages:
            self.raw = field.read_from(base, facts)
            self.facts = facts.below
        else:
            self.stored = field.read_from(base, facts)

    def point_at_element(self, parent: Cursor, key: Key) -> None:
        """Point at an index that a list has, or at any key of a map."""
        field = parent.field
        self.parent, self.field, self.key = parent, field, key
        self.raw = self.holder = self.stored = None
        object_primitives.untrack(self)
        self.is_element = True
        self.is_released = False
        self.is_writable = parent.is_writable
        if parent.raw is None or type(key) is bytes:  # The engine cannot look up a key that is not UTF-8.
            self.is_writable = False
            values = parent.value
            self.stored = values.get(key) if field is not None and field.is_map else values[key]
        elif field.is_map and key not in parent.raw:
            return
        elif field.holds_messages:
            self.raw = parent.raw[key]
            self.facts = parent.facts.below.below if field.is_map else parent.facts.below
        else:
            self.stored = parent.raw[key]

    @property
    def value(self) -> Any:
        """The stored value, or None."""
        if self.stored is None and self.is_there():
            if self.raw is None:
                self.point_at_element(self.parent, self.key)
            if self.holder is None:
                self.stored = core.wrapped(self.field.value_class, self.raw, self.facts)
            else:
                self.stored = self.field.over(self.holder, self.facts)
        return self.stored

    def release(self) -> None:
        """Let go of the engine's object for an element, once a walk has left it. `value` finds it again.

        The engine keeps a table of all such objects that are alive, which gets slow when there are many.
        """
        if self.raw is not None and not self.is_writable:
            self.raw = None
            self.is_released = True

    def is_there(self) -> bool:
        return self.raw is not None or self.stored is not None or self.is_released

    def has(self, field: Field) -> bool:
        """Say whether the message here has a field set."""
        if self.raw is not None:
            return field.in_base(self.raw)
        return self.stored is not None and field.has(self.stored)

    def size(self) -> int:
        """Return the length of the list or map here."""
        return len(self.stored if self.raw is None else self.raw)

    def keys(self) -> list[Key]:
        """Return the keys of the map here, in ascending order."""
        if self.raw is not None:
            keys = list(self.raw)
            if bytes not in map(type, keys):
                keys.sort()
                return keys
        return list(self.value.keys())
