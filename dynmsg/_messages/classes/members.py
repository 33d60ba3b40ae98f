"""The Python name of everything on a type's classes. Classes, stubs and `describe` all read them here.

One rule settles every collision: the inherited API keeps its names, and then accessors, nested types, constants and
attributes take theirs in this order. A keyword or a name that is taken gets `_` added until it is free.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from dynmsg._descriptors.declarations import real_oneofs
from dynmsg._descriptors.engine import Descriptor
from dynmsg._messages.classes import accessors
from dynmsg._messages.classes.accessors import Accessor
from dynmsg._messages.classes.builder import Builder
from dynmsg._messages.classes.message import Message
from dynmsg._messages.classes.python_names import assign_names, camel, stems
from dynmsg._messages.storage.core import Field, MessageType, Oneof

_T = TypeVar("_T")

INHERITED = frozenset({*dir(Message), *dir(Builder), "_type", "_reduction", "_parser", "mro", "Builder", "OrBuilder"})


class Method(NamedTuple):
    """An accessor of one field or oneof (the subject), or of an extendable type (with none)."""

    subject: Field | Oneof | None
    accessor: Accessor
    java_name: str


class Members:
    """Each attribute is a dict by Python name.

    Attributes:
        methods: The accessors.
        nested: The descriptors of nested messages and enums, and of oneofs, for the enums of their cases.
        or_builders: The descriptors of nested messages, under the name of their `XOrBuilder`.
        constants: The `X_FIELD_NUMBER`s.
        extensions: The descriptors of the extensions that are declared inside the type.
        attributes: The fields.
    """

    def __init__(self, message_type: MessageType) -> None:
        descriptor = message_type.descriptor
        self._taken = set(INHERITED)
        oneofs = real_oneofs(descriptor)
        messages = [nested for nested in descriptor.nested_types if not nested.GetOptions().map_entry]
        self.methods = self._named((method.java_name, method) for method in _methods(message_type, oneofs))
        self.nested = self._named((nested.name, nested) for nested in (*messages, *descriptor.enum_types))
        self.nested |= self._named((camel(oneof.name) + "Case", oneof) for oneof in oneofs)
        self.or_builders = self._named((nested.name + "OrBuilder", nested) for nested in messages)
        numbered = (*descriptor.fields, *descriptor.extensions)
        self.constants = self._named((f"{field.name.upper()}_FIELD_NUMBER", field.number) for field in numbered)
        self.attributes = self._named((field.key, field) for field in declared_fields(message_type))
        self.extensions = self._named((extension.name, extension) for extension in descriptor.extensions)

    def _named(self, wanted: Iterable[tuple[str, _T]]) -> dict[str, _T]:
        return assign_names(wanted, self._taken)


def declared_fields(message_type: MessageType) -> list[Field]:
    """Return the fields in the order of the .proto file."""
    return [message_type.by_descriptor[field] for field in message_type.descriptor.fields]


def _methods(message_type: MessageType, oneofs: list[Descriptor]) -> Iterator[Method]:
    if message_type.descriptor.extension_ranges:
        yield from (Method(None, accessor, accessor.name) for accessor in accessors.OF_EXTENDABLE)
    stem_of = stems(message_type.descriptor)
    for field in declared_fields(message_type):
        for accessor in accessors.of_field(field):
            yield Method(field, accessor, accessor.name.format(stem_of[field.key]))
    for descriptor in oneofs:
        oneof = message_type.oneofs[descriptor.name]
        for accessor in accessors.of_oneof(oneof, partial(message_type.types.class_of, descriptor)):
            yield Method(oneof, accessor, accessor.name.format(camel(oneof.name)))
