"""Finding required fields that are not set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any

from dynmsg._descriptors.engine import PURE_PYTHON
from dynmsg._descriptors.locations import key_step
from dynmsg._errors import Error, InvalidProtocolBufferException
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import State, too_deep
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg._wire.scalar_types import text_of
from dynmsg._wire.wire import MAX_DEPTH

_LISTED = 10


def missing(state: State, prefix: str = "", depth: int = 0) -> Iterator[str]:
    """Yield paths in Java's order: a message's own fields as declared, then those of its children by number."""
    message_type = state._type
    if not message_type.can_lack_required:
        return
    message = state._frozen()
    if _is_surely_complete(message, depth):
        return
    yield from (prefix + field.key for field in message_type.required if not field.has(message))
    for field, stored in message_type.present(message):
        if field.holds_messages:
            for selector, child in _children(stored):
                yield from missing(child, f"{prefix}{field.key}{selector}.", depth + 1)


def _is_surely_complete(message: Any, depth: int) -> bool:
    """Check only what earlier versions have not passed. False means that all of the message must be searched."""
    message_type = message._type
    if not message_type.can_lack_required or hasattr(message, "_has_required"):
        return True
    if depth > MAX_DEPTH:
        raise too_deep(message)
    if not message._facts.is_complete and message._base is not message_type.empty:
        base = message._base
        engine = type(base)
        # The pure Python engine's quick check does not look into maps.
        if not engine.IsInitialized(base) or (PURE_PYTHON and engine.FindInitializationErrors(base)):
            return False
        message._facts = message._facts.completed()
    if not all(field.has(message) for field in message_type.required):
        return False
    for key, stored in message._changes.items():
        if isinstance(stored, State) and not _is_surely_complete(stored, depth + 1):
            return False
        if isinstance(stored, Container) and (field := message_type.by_key[key]).holds_messages:
            if stored.source and not (stored.facts.is_complete or stored.source is field.read(message._base)):
                return False
            if not stored.all_added(lambda child: _is_surely_complete(child, depth + 1)):
                return False
    message._has_required = True
    return True


def _children(stored: State | Items | Entries) -> Iterable[tuple[str, State]]:
    if isinstance(stored, State):
        return [("", stored)]
    pairs = stored.items() if isinstance(stored, Entries) else enumerate(stored)
    return ((key_step(text_of(key) if isinstance(key, bytes) else key), child) for key, child in pairs)


def require(message: Any, error: type[Error]) -> Any:
    """Return an immutable message if all its required fields are set."""
    paths = tuple(missing(message))
    if paths:
        listed = ", ".join(paths[:_LISTED])
        if len(paths) > _LISTED:
            listed += f" and {len(paths) - _LISTED} more"
        facts = {"_unfinished": partial(copy, message)} if error is InvalidProtocolBufferException else {}
        raise error(f"required fields are missing: {listed}", path=message._type.name, missing=paths, **facts)
    message._has_required = True
    return message
