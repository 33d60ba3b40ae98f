"""Real lists that stand in for the computed lists of views, so that every step and statement works on those too."""

from __future__ import annotations

from functools import cache

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._errors import ArgumentValueError
from dynmsg._messages.interface import Field, Items, Message, MessageType, type_of, wrap
from dynmsg._messages.views.view import Computed
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema_files import File

MOST_REPEATS = 2**27  # A few bytes can claim a list of any size, in which one value repeats.
_NAME = "dynmsg.StandIn"


@cache
def stand_in_type(name: str, kind: str) -> MessageType:
    """Return a type whose one field is a list with this name. Protobuf has no complex numbers, so they are text."""
    declared = "TYPE_STRING" if kind == "complex" else f"TYPE_{kind.upper()}"
    file = FileDescriptorProto(name=f"dynmsg/{name}_{kind}.proto", package="dynmsg")
    file.message_type.add(name="StandIn").field.add(name=name, number=1, label="LABEL_REPEATED", type=declared)
    return type_of(PicklableState([File(file, "dynmsg")]).schema[_NAME])


def is_stand_in(field: Field) -> bool:
    return field.owner.name == _NAME


def stand_in(name: str, kind: str, member: Computed, holder: object) -> Message:
    """Return a message of that type with the list that a message has."""
    values, size, is_lazy = member.read(holder)
    list_type = stand_in_type(name, kind)
    if is_lazy:
        lazy: Message = list_type.fields[0].put(list_type.builder_class(), Items(values)).buildPartial()
        return lazy
    if size - len(values) > MOST_REPEATS:
        raise ArgumentValueError(f"one value repeats to fill {size:,} {name}, past the limit of {MOST_REPEATS:,}")
    every: list[object] = list(values)
    every += every[-1:] * (size - len(values))
    if kind == "complex":
        every = [repr(value).strip("()") for value in every]
    message: Message = wrap(list_type.message_class, list_type.raw_class(**{name: every}), 8 * size + 2)
    return message
