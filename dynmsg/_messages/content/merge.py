"""Merging a message, or the bytes of one, into a builder. Attached child builders see what is merged into them."""

from __future__ import annotations

from contextlib import suppress

from dynmsg._descriptors.engine import field_for
from dynmsg._messages.content.unknown_fields import add_unknown, unknown_of
from dynmsg._messages.storage.core import State, changing, too_deep
from dynmsg._messages.storage.fields import MessageField, ScalarField
from dynmsg._wire import wire
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import MAX_DEPTH


def merge(builder: State, message: State, data: bytes | memoryview | None = None) -> None:
    """Merge all of a message or, if it raises, nothing. `data` is what the message was parsed from, if it was."""
    if not _is_blank(builder):
        _check_depth(builder, message, 0)
        if data is not None:
            with suppress(WireFault):  # The pure Python engine parses tags that no writer produces.
                _overwrite(builder, memoryview(data))
    _merge(builder, message)


def _is_blank(builder: State) -> bool:
    return builder._base is builder._type.empty and not builder._changes


def _check_depth(state: State, message: State, depth: int) -> None:
    """Raise if the merge would go too deep, so that it does not fail halfway."""
    if depth > MAX_DEPTH:
        raise too_deep(message)
    for field, stored in message._type.present(message):
        if isinstance(field, MessageField) and field.has(state):
            _check_depth(field.stored(state), stored, depth + 1)


def _merge(builder: State, message: State) -> None:
    if _is_blank(builder):
        changing(builder).update(message._changes)
        builder._base, builder._facts = message._base, message._facts
        return
    for field, stored in message._type.present(message):
        if isinstance(field, MessageField) and field.has(builder):
            _merge(field.child(builder), stored)
        else:
            field.merge(builder, stored)
    add_unknown(builder, unknown_of(message))


def _overwrite(builder: State, data: memoryview) -> None:
    """Apply the effects of wire bytes that parsing them alone loses.

    An explicit zero overwrites a field without presence, and a oneof's member clears the others even if a later one
    replaces it.
    """
    message_type = builder._type
    for number, wire_type, _, start, stop, _ in spans(data):
        descriptor = field_for(message_type.descriptor, number, wire_type)
        if descriptor is None:
            continue
        field = message_type.field(descriptor)
        enum = descriptor.enum_type if isinstance(field, ScalarField) else None
        if enum and enum.is_closed and wire.signed(wire.read_varint(data, start)[0], 32) not in enum.values_by_number:
            continue
        if field.oneof is not None:
            field.oneof.switch(builder, field)
        if isinstance(field, ScalarField) and not field.has_presence:
            field.clear(builder)
        elif isinstance(field, MessageField) and field.has(builder):
            _overwrite(field.child(builder), data[start:stop])
