"""The kinds of single values: what a field takes, what it stores, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from google.protobuf.descriptor import FieldDescriptor as Types
from google.protobuf.message import Message as PlainMessage

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, described
from dynmsg._first_use import lazy
from dynmsg._formats.descriptors import FieldDescriptor
from dynmsg._formats.wire import MAX_DEPTH
from dynmsg._messages.enums import enum_check
from dynmsg._messages.scalars import Check, scalar_check, text_of
from dynmsg._messages.state import State
from dynmsg._messages.views import Export

if TYPE_CHECKING:
    from dynmsg._messages.layout import MessageType, TypeSource


class Kind:
    """A scalar: the value of a singular field, an element of a list, or a key or value of a map.

    Attributes:
        check: Turns a caller's value into the one to store, or raises.
        export: Turns a stored value into the one that attributes and reflection give; None if it is the same.
        java: The same for Java-style getters.
    """

    is_message = False
    export: Export = None
    java: Export = None

    def __init__(self, descriptor: FieldDescriptor, path: str, types: TypeSource) -> None:
        self.descriptor = descriptor
        self.path = path
        self.types = types

    @lazy
    def check(self) -> Check:
        return scalar_check(self.descriptor, self.path)

    def public(self, stored: Any) -> Any:
        return stored if self.export is None else self.export(stored)


class StringKind(Kind):
    export = java = staticmethod(text_of)


class EnumKind(Kind):
    @lazy
    def cls(self) -> Any:
        return self.types.enum_class(self.descriptor.enum_type)

    @lazy
    def check(self) -> Check:
        return enum_check(self.cls, self.path)

    def export(self, number: int) -> Any:
        return self.cls._by_number.get(number, number)

    def java(self, number: int) -> Any:
        return self.cls._by_number.get(number, self.cls._unrecognized)


class MessageKind(Kind):
    is_message = True

    @lazy
    def type(self) -> MessageType:
        return self.types.message_type(self.descriptor.message_type)

    @lazy
    def cls(self) -> Any:
        return self.type.message_class

    @lazy
    def check(self) -> Check:
        return self._check

    def _check(self, value: Any) -> Any:
        if value.__class__ is self.cls:
            return value
        if isinstance(value, self.type.builder_class):
            return value.build()
        if isinstance(value, Mapping) and not isinstance(value, PlainMessage):  # A plain Struct is both.
            try:
                return self.type.filled(value).build()
            except RecursionError:
                raise ArgumentValueError(f"nesting is deeper than {MAX_DEPTH} levels", path=self.path) from None
        raise wrong_message(self.path, self.type.name, value)

    def export(self, stored: State) -> Any:
        return stored._frozen()

    java = export


def kind_of(descriptor: FieldDescriptor, path: str, types: TypeSource) -> Kind:
    if descriptor.message_type:
        return MessageKind(descriptor, path, types)
    if descriptor.enum_type:
        return EnumKind(descriptor, path, types)
    return (StringKind if descriptor.type == Types.TYPE_STRING else Kind)(descriptor, path, types)


def full_name_of(value: object) -> str | None:
    """Return the type name of any message or builder, ours or google.protobuf's."""
    if isinstance(value, State):
        return value._type.name
    return str(type(value).DESCRIPTOR.full_name) if isinstance(value, PlainMessage) else None


def wrong_message(path: str, expected: str, value: object) -> ArgumentTypeError:
    name = full_name_of(value)
    if name != expected:
        return ArgumentTypeError(f"expected a {expected}, got {name or described(value)}", path=path)
    origin = "from another schema" if isinstance(value, State) else "as a plain google.protobuf message"
    reason = f"expected this schema's {expected}, got one {origin}; convert it with newBuilder().mergeFrom(value)"
    return ArgumentTypeError(reason, path=path)
