"""Reading and replacing the unknown fields of a message."""

from __future__ import annotations

from dynmsg._messages.storage.base import SMALL
from dynmsg._messages.storage.core import UNKNOWN, State, changing
from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet, from_engine
from dynmsg._wire.unknown_sets import has_unknown_near_top, unknown_in

# The bound on a small base's depth is half its size. Below this one, a copy takes less time than to guard the engine's
# list against signals.
_TINY = 80


def unknown_of(state: State) -> UnknownFieldSet:
    changed: UnknownFieldSet | None = state._changes.get(UNKNOWN)
    if changed is not None:
        return changed
    is_tiny = state._facts.most <= SMALL and state._facts.depth < _TINY
    is_surely_none = is_tiny and not has_unknown_near_top(state._base)
    return from_engine(() if is_surely_none else unknown_in(state._base))


def put_unknown(builder: State, fields: UnknownFieldSet) -> None:
    """Replace a builder's unknown fields. The engine cannot drop a base's own, so such a base is taken apart."""
    message_type = builder._type
    if len(unknown_in(builder._base)):
        builder._changes = {field.key: stored for field, stored in message_type.present(builder)}
        builder._base = message_type.empty
    changing(builder)[UNKNOWN] = fields


def add_unknown(builder: State, fields: UnknownFieldSet) -> None:
    if fields._records:
        before = unknown_of(builder)
        joined = UnknownFieldSet()
        joined._records = before._records + fields._records
        joined._depth = max(before._depth, fields._depth)
        put_unknown(builder, joined)
