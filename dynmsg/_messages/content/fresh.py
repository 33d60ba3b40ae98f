"""Serializing a message that was built from nothing, straight from its changes.

Such a message has no base for the engine to copy, so handing it each value would only be a detour. Map entries come in
the order in which they were put, so this is only for output that promises no order.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._formats import encoding
from dynmsg._messages.storage import core
from dynmsg._messages.storage.core import UNKNOWN, Field, State
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg._wire.wire import MAX_DEPTH

_MOST = 1 << 25  # Past this many bytes, folding is better: it measures the message first, and copies less.
_ABSENT = object()
_FEW_UNSET = 64  # To pass over more fields that are not set takes longer than to sort those that are.


def fresh_bytes(message: State) -> bytes | None:
    """Return a message's bytes, or None if it has parsed parts or unknown fields, or is large or too deep."""
    out = bytearray()
    return bytes(out) if _message(out, message, 0) else None


def _message(out: bytearray, message: State, depth: int) -> bool:
    message_type = message._type
    if message._base is not message_type.empty or message_type.is_extendable or depth > MAX_DEPTH:
        return False
    changes = message._changes
    left = len(changes)
    fields = message_type.fields if len(message_type.fields) <= left + _FEW_UNSET else _changed_fields(message)
    for field in fields:
        if not left:
            return True
        stored = changes.get(field.key, _ABSENT)
        if stored is not _ABSENT:
            left -= 1
            if stored is not None and not _field(out, field, stored, depth):
                return False
    return not left


def _changed_fields(message: State) -> Sequence[Field]:
    fields = [message._type.by_key[key] for key in message._changes if key != UNKNOWN]
    return sorted(fields, key=attrgetter("number"))


def _field(out: bytearray, field: Field, stored: Any, depth: int) -> bool:
    if field.is_map:
        return _map(out, field, stored, depth)
    if field.repeated:
        return _list(out, field, stored, depth)
    if field.has_presence or core.is_set(stored):
        return _value(out, field, stored, depth)
    return True


def _list(out: bytearray, field: Field, items: Items, depth: int) -> bool:
    if len(items.source):
        return False
    values = items.to_list()
    if values and field.is_packed:
        start = encoding.begin_packed(out, field)
        for value in values:
            object_primitives.check_interrupt()
            encoding.append_bare_number(out, field, value)
        encoding.finish_length(out, start)
        return len(out) < _MOST
    for value in values:
        object_primitives.check_interrupt()
        if not _value(out, field, value, depth):
            return False
    return True


def _map(out: bytearray, field: Field, entries: Entries, depth: int) -> bool:
    if len(entries.source) or depth >= MAX_DEPTH:
        return False
    entry_type = field.inner()
    for key, value in entries.changes().items():
        if value is not None:
            start = encoding.begin(out, field)
            if not _value(out, entry_type.entry_key, key, depth):
                return False
            if not _value(out, entry_type.entry_value, value, depth + 1):
                return False
            encoding.finish(out, field, start)
    return True


def _value(out: bytearray, field: FieldModel, value: Any, depth: int) -> bool:
    if field.is_message:
        start = encoding.begin(out, field)
        if not _message(out, value, depth + 1):
            return False
        encoding.finish(out, field, start)
    elif not field.has_length:
        encoding.append_number(out, field, value)
    elif len(value) > _MOST:
        return False
    elif type(value) is str:
        encoding.append_text(out, field, value)
    else:
        encoding.append_bytes(out, field, value)
    return len(out) < _MOST
