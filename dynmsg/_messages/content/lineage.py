"""What the storage of an edited message tells about where its parts came from."""

from __future__ import annotations

from dynmsg._messages.storage.core import UNKNOWN, Field, State
from dynmsg._messages.storage.items import Items


def edited_fields(old: State, new: State) -> list[Field]:
    """Return the fields that builders have written on the way from one message to another, if it was made that way."""
    if new._base is not old._base:
        return []
    changes = new._changes.items()
    return [new._type.by_key[key] for key, stored in changes if key != UNKNOWN and stored is not old._changes.get(key)]


def origins_of(old: Items, new: Items, holds_messages: bool) -> list[int | None]:
    """Return the old index of each element of an edited list, or None where that is not known."""
    origins: list[int | None] = [None] * len(new)
    if holds_messages:
        elements = list(old)  # The engine gives the same object for an element only while that is held.
        indexes = {_identity(element): index for index, element in enumerate(elements)}
        origins = [indexes.pop(_identity(element), None) for element in new]
    if len(old.source) and new.source is old.source and not (old.is_shifted or new.is_shifted):
        taken = set(origins)  # Nothing was inserted or removed, so any other element was set at its index.
        for index in range(min(len(old.source), len(new))):
            if origins[index] is None and index not in taken:
                origins[index] = index
    return origins


def _identity(message: State) -> int:
    return id(message if message._base is message._type.empty else message._base)
