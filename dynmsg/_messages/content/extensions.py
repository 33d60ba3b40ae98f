"""Limiting the extensions that parsing knows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, field_for, is_message
from dynmsg._descriptors.sameness import difference, extension_difference
from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError
from dynmsg._messages.content.fold import UnmergedFields, to_raw
from dynmsg._messages.content.unknown_fields import add_unknown
from dynmsg._messages.storage.core import Field, State, thawed
from dynmsg._messages.storage.fields import MapField, MessageField
from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet
from dynmsg._wire import wire

_M = TypeVar("_M", bound=State)
_PATH = "ExtensionRegistry"


class ExtensionRegistry:
    """The extensions that a parse knows; the others stay unknown fields. Without one, all of the schema's are known."""

    def __init__(self) -> None:
        self._by_name: dict[str, FieldDescriptor] = {}
        self._is_open = True

    @classmethod
    def newInstance(cls) -> ExtensionRegistry:
        return cls()

    @classmethod
    def getEmptyRegistry(cls) -> ExtensionRegistry:
        return cls().getUnmodifiable()

    def getUnmodifiable(self) -> ExtensionRegistry:
        """Return a view of this registry that refuses `add`."""
        view = ExtensionRegistry()
        view._by_name = self._by_name
        view._is_open = False
        return view

    def add(self, extension: FieldDescriptor) -> None:
        """Add an extension, given by its descriptor."""
        if not getattr(extension, "is_extension", False):
            raise wrong_type(_PATH, "the descriptor of an extension", extension)
        if not self._is_open:
            raise ArgumentValueError("this registry is unmodifiable: start from newInstance()", path=_PATH)
        self._by_name[extension.full_name] = extension

    def findExtensionByName(self, full_name: str) -> FieldDescriptor | None:
        return self._by_name.get(full_name)

    def findExtensionByNumber(self, containing_type: Descriptor, number: int) -> FieldDescriptor | None:
        for extension in self._by_name.values():
            if extension.number == number and _extends(extension, containing_type):
                return extension
        return None

    findImmutableExtensionByName = findExtensionByName
    findImmutableExtensionByNumber = findExtensionByNumber

    def _hides(self, field: Field) -> bool:
        """Say whether an extension that was parsed is to be an unknown field. It may be listed by another schema."""
        listed = self._by_name.get(field.full_name)
        if listed is not None and (found := extension_difference(field.descriptor, listed)) is not None:
            raise ArgumentValueError(f"the registry's extension has another definition: {found}", path=field.full_name)
        return listed is None


def _extends(extension: FieldDescriptor, message_type: object) -> bool:
    return is_message(message_type) and difference(extension.containing_type, message_type) is None


def restricted(message: _M, is_hidden: Callable[[Field], bool]) -> _M:
    """Turn some extensions back into unknown fields; the engine has parsed them all."""
    message_type = message._type
    if not message_type.can_hold_extensions:
        return message
    builder = thawed(message)
    hidden = message_type.builder_class()
    for field, stored in message_type.present(message):
        if field.is_extension and is_hidden(field):
            field.put(hidden, stored)
            field.clear(builder)
        elif isinstance(field, MessageField):
            field.put(builder, restricted(stored, is_hidden))
        elif field.holds_messages and field.value_type.can_hold_extensions:
            if isinstance(field, MapField):
                field.set(builder, {key: restricted(child, is_hidden) for key, child in stored.items()})
            else:
                field.set(builder, [restricted(child, is_hidden) for child in stored])
    add_unknown(builder, UnknownFieldSet.parseFrom(hidden.buildPartial().toByteArray()))
    return cast(_M, builder._frozen())


def hidden_in(message: State) -> list[str]:
    """Return the full names of the extensions that a message holds as unknown fields, at any depth."""
    unmerged: UnmergedFields = []
    if message._changes and message._type.can_hold_extensions:
        to_raw(message, unmerged)
    fields = (
        field_for(descriptor, record.field_number, record.wire_type)
        for descriptor, data in unmerged
        for record in wire.split(data)
    )
    return sorted({field.full_name for field in fields if field and field.is_extension})
