"""Limiting the extensions that parsing knows."""

from __future__ import annotations

from typing import Any

from dynmsg._errors import ArgumentValueError
from dynmsg._formats.descriptors import Descriptor, FieldDescriptor
from dynmsg._messages.scalars import wrong_type
from dynmsg._messages.unknown import UnknownFieldSet, add_unknown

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
        view._by_name, view._is_open = self._by_name, False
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
        matches = (each for each in self._by_name.values() if each.containing_type is containing_type)
        return next((each for each in matches if each.number == number), None)

    findImmutableExtensionByName = findExtensionByName
    findImmutableExtensionByNumber = findExtensionByNumber


def restricted(message: Any, registry: ExtensionRegistry) -> Any:
    """Turn the extensions that a registry lacks back into unknown fields; the engine has parsed them all."""
    layout = message._type
    if not layout.can_hold_extensions:
        return message
    builder, alone = message.toBuilder(), layout.builder_class()
    for field, stored in layout.present(message):
        if field.is_extension and field.path not in registry._by_name:
            field.put(alone, stored)
            field.clear(builder)
        elif field.shape == "message":
            field.put(builder, restricted(stored, registry))
        elif field.kind.is_message and field.kind.type.can_hold_extensions:
            if field.shape == "map":
                field.set(builder, {key: restricted(child, registry) for key, child in stored.items()})
            else:
                field.set(builder, [restricted(child, registry) for child in stored])
    add_unknown(builder, UnknownFieldSet.parseFrom(alone.buildPartial().toByteArray()))
    return builder.buildPartial()
