"""Refusing a message that is past 2 GiB before it is written out.

Versions share their parts, so a message that takes little memory can be huge once each part is copied to every place
that holds it.
"""

from __future__ import annotations

from typing import Any

from dynmsg._descriptors.engine import TYPE_NAMES
from dynmsg._errors import EncodeError
from dynmsg._messages.content.unknown_fields import unknown_of
from dynmsg._messages.storage.core import Field, State, too_deep
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg._wire.wire import MAX_DEPTH, MAX_SIZE

_FIXED_SIZES = {"float": 4, "fixed32": 4, "sfixed32": 4, "double": 8, "fixed64": 8, "sfixed64": 8}


def too_large(message: State) -> EncodeError:
    return EncodeError("the message is past the limit of 2 GiB, so it could not be read back", path=message._type.name)


class Measurer:
    """Works out sizes without writing the message out. It remembers the size of each part that it has seen."""

    def __init__(self) -> None:
        self._sizes: dict[int, tuple[object, int]] = {}  # By id; holding an object keeps its id from being used again.

    def check(self, message: State) -> None:
        """Raise if a message is surely past the limit."""
        if self._least_size(message, 0) > MAX_SIZE:
            raise too_large(message)

    def size_of_base(self, message: State) -> int:
        base = message._base
        if id(base) not in self._sizes:
            self._sizes[id(base)] = base, len(message._type.serialize(base, deterministic=False))
        return self._sizes[id(base)][1]

    def _least_size(self, message: State, depth: int) -> int:
        """Return a lower bound of the serialized size. A shared part is visited once."""
        if not message._changes:
            return self.size_of_base(message)
        if depth > MAX_DEPTH:
            raise too_deep(message)
        if id(message) not in self._sizes:
            sizes = (self._size_of_field(*pair, depth) for pair in message._type.present(message, lazily=True))
            self._sizes[id(message)] = message, sum(sizes) + unknown_of(message).getSerializedSize()
        return self._sizes[id(message)][1]

    def _size_of_field(self, field: Field, stored: object, depth: int) -> int:
        if isinstance(stored, State):
            return 2 + self._least_size(stored, depth + 1)
        if not isinstance(stored, (Items, Entries)):
            return _size_of_scalars(field, [stored])
        if id(stored) not in self._sizes:
            keys = stored.keys() if isinstance(stored, Entries) else []
            values = list(field.values(stored)) if isinstance(stored, Entries) else stored
            if field.holds_messages:
                size = sum(2 + self._least_size(child, depth + 1) for child in values)
            else:
                size = _size_of_scalars(field, values)
            self._sizes[id(stored)] = stored, size + sum(len(key) for key in keys if type(key) is str)
        return self._sizes[id(stored)][1]


def _size_of_scalars(field: Field, values: Any) -> int:
    name = TYPE_NAMES[field.value_descriptor.type]
    if name in ("string", "bytes"):
        return sum(map(len, values)) + len(values)
    return _FIXED_SIZES.get(name, 1) * len(values)
