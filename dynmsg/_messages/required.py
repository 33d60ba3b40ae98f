"""Finding required fields that are not set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any

from dynmsg._errors import Error, InvalidProtocolBufferException
from dynmsg._formats.wire import MAX_DEPTH
from dynmsg._messages.fields import Field
from dynmsg._messages.state import State, too_deep

_LISTED = 10


def missing(node: State, prefix: str = "", depth: int = 0) -> Iterator[str]:
    """Yield paths in Java's order: a message's own fields as declared, then those of its children by number."""
    layout = node._type
    if not layout.can_lack_required or getattr(node, "_is_whole", False):
        return
    base_is_whole = layout.raw_class.IsInitialized(node._base)
    if base_is_whole and not node._changes:
        return
    if depth > MAX_DEPTH:
        raise too_deep(node)
    yield from (prefix + field.key for field in layout.required if not field.has(node))
    for field, stored in layout.present(node):
        if field.kind.is_message and (field.key in node._changes or not base_is_whole):
            only_changes = base_is_whole and field.shape != "message" and stored.source is field.read(node._base)
            for selector, child in _children(field, stored, only_changes):
                yield from missing(child, f"{prefix}{field.key}{selector}.", depth + 1)


def _children(field: Field, stored: Any, only_changes: bool) -> Iterable[tuple[str, State]]:
    if field.shape == "message":
        return [("", stored)]
    if field.shape == "map":
        return ((f"[{_spelled(key)}]", child) for key, child in stored.items())
    pairs: Iterable[tuple[int, State]] = enumerate(stored)
    if only_changes:
        pairs = [*sorted(stored.patched(), key=lambda pair: pair[0]), *enumerate(stored.tail, len(stored.source))]
    return ((f"[{index}]", child) for index, child in pairs)


def _spelled(key: object) -> str:
    import json

    return json.dumps(key, ensure_ascii=False)


def require(message: Any, error: type[Error]) -> Any:
    """Return an immutable message if all its required fields are set."""
    paths = tuple(missing(message))
    if paths:
        listed = ", ".join(paths[:_LISTED]) + (f" and {len(paths) - _LISTED} more" if len(paths) > _LISTED else "")
        facts = {"_unfinished": partial(copy, message)} if error is InvalidProtocolBufferException else {}
        raise error(f"required fields are missing: {listed}", path=message._type.name, missing=paths, **facts)
    message._is_whole = True
    return message
