"""Folding: applying a message's changes to a copy of its base, which gives an engine message or bytes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import repeat
from typing import Any

from google.protobuf import message as engine

from dynmsg._descriptors.engine import Raw, UnmergedFields
from dynmsg._messages.content.size_limit import MESSAGE_COST, SizeGuard, too_large
from dynmsg._messages.content.unknown_fields import in_base
from dynmsg._messages.storage.core import UNKNOWN, Field, State, extensions_of, too_deep
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.fields import ListField, MapField, MessageField, ScalarField
from dynmsg._messages.storage.items import Items
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import utf8_of
from dynmsg._wire.wire import MAX_DEPTH, MAX_SIZE

_PIECE = 8192  # From this average size in bytes, writing children one by one beats copying them all first.
_PLAIN = frozenset({str, int, float, bool})


class _Fold:
    """One walk over a message's changes.

    Attributes:
        may_be_too_deep: Whether parsed content was moved down so far that it may now end past the nesting limit.
        unmerged: Where to note changed unknown fields, if they are not to be merged.
    """

    def __init__(self, root: State, unmerged: UnmergedFields | None = None) -> None:
        self.guard = SizeGuard(root)
        self.may_be_too_deep = False
        self.unmerged = unmerged

    def message(self, target: Raw, state: State, held: Raw, depth: int) -> None:
        """Make `target`, which is now a copy of `held` (or None, if it is new), equal to `state`."""
        message_type, base = state._type, state._base
        if depth > MAX_DEPTH:
            raise too_deep(state)
        if base is message_type.empty:
            message_type.raw_class.Clear(target)  # This also marks a new child as present.
        elif base is not held:
            self.guard.add_base(state)
            message_type.raw_class.CopyFrom(target, base)
            self.note_depth(state, depth)
        unknown = None
        guard = self.guard
        guard.add(MESSAGE_COST)
        for key, value in state._changes.items():
            if type(value) in _PLAIN and key in message_type.scalar_keys:  # What `field` would do, without two calls.
                if type(value) is str and len(value) > MESSAGE_COST:
                    guard.add(len(value))
                setattr(target, key, value)
            elif key == UNKNOWN:
                guard.add(len(unknown := value.toByteArray()))
            else:
                self.field(target, message_type.by_key[key], value, base, depth)
        if unknown:  # Last, as on the wire: the engine parses any extensions among them.
            self.may_be_too_deep |= depth > 0 and depth + len(unknown) // 2 > MAX_DEPTH
            if self.unmerged is not None and message_type.descriptor.extension_ranges:
                self.unmerged[id(target)] = target, unknown
            else:
                message_type.raw_class.MergeFromString(target, unknown)

    def note_depth(self, state: State, depth: int) -> None:
        if depth and depth + state._facts.depth > MAX_DEPTH:
            self.may_be_too_deep = True

    def field(self, target: Raw, field: Field, value: Any, base: Raw, depth: int) -> None:
        """Write one field into `target`, where it now is as in `base`."""
        if value is None:
            _erase(target, field)
        elif isinstance(field, ScalarField):
            self.guard.add_scalars(field, [value])
            if type(value) is bytes and field.value_field.kind == "string":
                _merge_wire(target, field, value)
            elif field.is_extension:
                extensions_of(target)[field.descriptor] = value
            else:
                setattr(target, field.key, value)
        elif isinstance(field, MessageField):
            self.message(field.reach(target), value, field.read(base), depth + 1)
        else:
            in_place = len(value.source) > 0 and value.source is field.read(base)
            in_place = in_place and not (isinstance(field, ListField) and value.is_shifted)
            if not in_place:
                _erase(target, field)
            if isinstance(field, MapField):
                self.entries(target, field, value, in_place, depth + 1)
            elif field.holds_messages:
                self.messages(field.reach(target), value, in_place, depth + 1)
            else:
                self.scalars(target, field, value, in_place)

    def messages(self, container: Raw, items: Items, in_place: bool, depth: int) -> None:
        if not in_place:
            for value in items:
                self.message(container.add(), value, None, depth)
            return
        source, parsed = items.source, 0 if items.overlay else len(items.source)
        for key, value in items.overlay.items():
            deque(map(setattr, container, repeat(key), repeat(value)), maxlen=0)
        for start, values in items.added():
            for index, value in enumerate(values, start):
                element = container[index] if index < len(container) else container.add()
                # An element that the rope has already replaced is no longer a copy of the parsed one.
                is_as_parsed = index < parsed and (items.rope is None or items.patches.get(index) is not value)
                self.message(element, value, source[index] if is_as_parsed else None, depth)

    def scalars(self, target: Raw, field: Field, items: Items, in_place: bool) -> None:
        if items.holder is not None and not items.is_shifted:
            self.guard.add(len(items.source))
            field.owner.raw_class.MergeFrom(target, items.holder)
            in_place = True
        container = field.reach(target)
        for start, values in items.added() if in_place else [(0, list(items))]:
            self.guard.add_scalars(field, values)
            if field.descriptor.type == field.descriptor.TYPE_STRING and bytes in map(type, values):
                _erase(target, field)
                for value in items:
                    _merge_wire(target, field, utf8_of(value))
                return
            replaced = len(container) - start
            for index, value in enumerate(values[:replaced], start):
                container[index] = value
            container.extend(values[replaced:] if replaced else values)

    def entries(self, target: Raw, field: MapField, entries: Entries, in_place: bool, depth: int) -> None:
        if depth > MAX_DEPTH and entries:
            raise too_deep(field.owner.default)
        container = field.reach(target)
        for key, value in entries.changes().items() if in_place else entries.items():
            self.guard.add(len(key) if type(key) is str else 1)
            if value is None:
                if key in container:
                    del container[key]
            elif type(key) is bytes or (type(value) is bytes and field.value_field.kind == "string"):
                entry_type = field.message_type
                entry = entry_type.raw_class()
                for name, part in (("key", key), ("value", value)):
                    self.field(entry, entry_type.by_key[name], part, entry_type.empty, depth)
                _merge_wire(target, field, entry_type.serialize(entry))
            elif field.holds_messages:
                self.message(container[key], value, entries.source.get(key) if in_place else None, depth + 1)
            else:
                self.guard.add_scalars(field, [value])
                container[key] = value

    def pieces(self, state: State, depth: int, size: int, deterministic: bool) -> list[bytes]:
        """Serialize a message of about `size` bytes, child by child while its children are large."""
        message_type = state._type
        if not state._changes and not (depth == 0 and size > _PIECE and _has_long_list(state)):
            self.note_depth(state, depth)
            self.guard.add_base(state)
            return [message_type.serialize(state._base, deterministic=deterministic)]
        present = message_type.present(state) if size > _PIECE and depth < MAX_DEPTH else []
        counts = {
            field: 1 if isinstance(field, MessageField) else len(value) for field, value in present if _splits(field)
        }
        # The elements of other lists and maps count too, since they would go through Python one by one.
        parts = sum(len(value) if field.repeated else field in counts for field, value in present)
        share = size // max(parts, 1)
        if not counts or share < _PIECE or _has_suffix(state):
            if not state._changes:
                return [message_type.serialize(state._base, deterministic=deterministic)]
            raw = message_type.raw_class()
            self.message(raw, state, None, depth)
            return [message_type.serialize(raw, deterministic=deterministic)]
        pieces = []
        for field, value in present:
            if field in counts:
                for child in (value,) if isinstance(field, MessageField) else value:
                    body = self.pieces(child, depth + 1, share, deterministic)
                    pieces += [wire.tag(field.number, wire.LENGTH) + wire.varint(sum(map(len, body))), *body]
            elif type(value) is bytes:  # As it is: the engine would copy it twice more.
                pieces += [wire.tag(field.number, wire.LENGTH) + wire.varint(len(value)), value]
            else:
                raw = message_type.raw_class()
                self.field(raw, field, value, message_type.empty, depth)
                pieces.append(message_type.serialize(raw, deterministic=deterministic))
        return pieces

    def check_depth(self, message: State, data: bytes) -> None:
        """Raise if a serialized message is past the nesting limit. Only the engine's parser can tell for sure."""
        try:
            message._type.raw_class.FromString(data)
        except engine.DecodeError:
            raise too_deep(message) from None


def _has_long_list(state: State) -> bool:
    return any(
        isinstance(field, ListField) and _splits(field) and field.count(state) > 1 for field in state._type.fields
    )


def _splits(field: Field) -> bool:
    return not isinstance(field, MapField) and field.descriptor.type == field.descriptor.TYPE_MESSAGE


def _has_suffix(state: State) -> bool:
    """Say whether extensions or unknown fields may follow the fields; the engine decides on their order."""
    return bool(state._type.descriptor.extension_ranges or UNKNOWN in state._changes or len(in_base(state._base)))


def _erase(target: Raw, field: Field) -> None:
    if field.is_extension:
        field.owner.raw_class.ClearExtension(target, field.descriptor)
    else:
        field.owner.raw_class.ClearField(target, field.key)


def _merge_wire(target: Raw, field: Field, payload: bytes) -> None:
    """Store a string that is not UTF-8, which the engine parses but does not let anyone set."""
    field.owner.raw_class.MergeFromString(target, wire.delimited(field.number, payload))


def to_raw(message: State, unmerged: UnmergedFields | None = None) -> Raw:
    """Return an engine message with the same content, to be read and never changed.

    The engine takes an unknown field that has an extension's number for the extension. With `unmerged`, the changed
    unknown fields of an extendable message, the only ones that can be such, go there instead.
    """
    if not message._changes:
        return message._base
    fold, raw = _Fold(message, unmerged), message._type.raw_class()
    fold.message(raw, message, None, 0)
    if fold.may_be_too_deep:
        whole = to_raw(message) if unmerged else raw
        fold.check_depth(message, _guarded(message, lambda: [message._type.serialize(whole, deterministic=False)])[0])
    return raw


def to_pieces(message: State, deterministic: bool = True) -> list[bytes]:
    """Serialize, in pieces whose concatenation is the message. Raises EncodeError past a limit."""
    fold = _Fold(message)
    pieces = _guarded(message, lambda: fold.pieces(message, 0, message._facts.size, deterministic))
    if fold.may_be_too_deep:
        pieces = [b"".join(pieces)]
        fold.check_depth(message, pieces[0])
    return pieces


def to_bytes(message: State) -> bytes:
    """Serialize to the same bytes on every run."""
    return b"".join(to_pieces(message))


def _guarded(message: State, serialize: Callable[[], list[bytes]]) -> list[bytes]:
    try:
        pieces = serialize()
        if sum(map(len, pieces)) <= MAX_SIZE:
            return pieces
    except engine.EncodeError:
        pass
    raise too_large(message)
