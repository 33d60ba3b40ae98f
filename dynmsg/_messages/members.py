"""The Python name of everything on a type's classes. Classes, stubs and `describe` all read them here.

One rule settles every collision: the inherited API keeps its names, and then accessors, nested types, constants and
attributes take theirs in this order. A keyword or a name that is taken gets `_` added until it is free.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from dynmsg._messages import accessors
from dynmsg._messages.accessors import Accessor
from dynmsg._messages.builder import Builder
from dynmsg._messages.declarations import real_oneofs
from dynmsg._messages.layout import MessageType
from dynmsg._messages.message import Message
from dynmsg._messages.names import assign_names, camel, stems

_T = TypeVar("_T")

INHERITED = frozenset({*dir(Message), *dir(Builder), "_type", "_reduction", "mro", "Builder", "OrBuilder"})


class Method(NamedTuple):
    """An accessor of one field or oneof (the subject), or of an extendable type (with none)."""

    subject: Any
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

    def __init__(self, layout: MessageType) -> None:
        descriptor = layout.descriptor
        self._taken = set(INHERITED)
        oneofs = real_oneofs(descriptor)
        messages = [each for each in descriptor.nested_types if not each.GetOptions().map_entry]
        self.methods = self._named((method.java_name, method) for method in _methods(layout, oneofs))
        self.nested = self._named((each.name, each) for each in (*messages, *descriptor.enum_types))
        self.nested |= self._named((camel(oneof.name) + "Case", oneof) for oneof in oneofs)
        self.or_builders = self._named((each.name + "OrBuilder", each) for each in messages)
        numbered = (*descriptor.fields, *descriptor.extensions)
        self.constants = self._named((f"{field.name.upper()}_FIELD_NUMBER", field.number) for field in numbered)
        self.attributes = self._named((field.key, field) for field in layout.fields)
        self.extensions = self._named((extension.name, extension) for extension in descriptor.extensions)

    def _named(self, wanted: Iterable[tuple[str, _T]]) -> dict[str, _T]:
        return assign_names(wanted, self._taken)


def _methods(layout: MessageType, oneofs: list[Any]) -> Iterator[Method]:
    if layout.descriptor.extension_ranges:
        yield from (Method(None, accessor, accessor.name) for accessor in accessors.OF_EXTENDABLE)
    stem_of = stems(layout.descriptor)
    for field in layout.fields:
        for accessor in accessors.of_field(field):
            yield Method(field, accessor, accessor.name.format(stem_of[field.key]))
    for descriptor in oneofs:
        oneof = layout.oneofs[descriptor.name]
        for accessor in accessors.of_oneof(oneof, partial(layout.types.enum_class, descriptor)):
            yield Method(oneof, accessor, accessor.name.format(camel(oneof.name)))
