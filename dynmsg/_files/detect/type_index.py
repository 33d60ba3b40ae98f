"""Finding which of a sample's tags or names a type knows, in time that grows with the smaller of the two."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, is_repeated, is_required, wire_type_of
from dynmsg._wire.wire import LENGTH, START_GROUP


class TypeIndex:
    """Each type's fields by key: a number with a wire type in binary data, and a name in the other formats."""

    def __init__(self, format: str) -> None:
        self._format = format
        self._fields: dict[str, dict[Any, FieldDescriptor]] = {}
        self._required: dict[str, set[int]] = {}

    def fields_among(self, descriptor: Descriptor, keys: Collection[Any]) -> list[tuple[Any, FieldDescriptor]]:
        """Return the keys that stand for a field or an extension of a type, each with its field."""
        known = self._fields.get(descriptor.full_name)
        if known is None:
            extensions = descriptor.file.pool.FindAllExtensions(descriptor) if descriptor.extension_ranges else ()
            fields = reversed([*descriptor.fields, *extensions])  # Of two with one key, the first wins.
            known = self._fields[descriptor.full_name] = {key: field for field in fields for key in self._keys(field)}
        fewer, more = (known, keys) if len(known) < len(keys) else (keys, known)
        return [(key, known[key]) for key in fewer if key in more]

    def required(self, descriptor: Descriptor) -> set[int]:
        """Return the numbers of a type's required fields."""
        if descriptor.full_name not in self._required:
            self._required[descriptor.full_name] = {field.number for field in descriptor.fields if is_required(field)}
        return self._required[descriptor.full_name]

    def _keys(self, field: FieldDescriptor) -> Iterator[Any]:
        if self._format == "binary":
            wire_type = wire_type_of(field)
            yield field.number, wire_type
            if wire_type != START_GROUP and is_repeated(field):
                yield field.number, LENGTH
        elif field.is_extension:
            yield f"[{field.full_name}]"
            if field.message_type and field.containing_type.GetOptions().message_set_wire_format:
                yield f"[{field.message_type.full_name}]"
        else:
            yield field.name
            if self._format != "text":
                yield field.json_name
            if field.type == field.TYPE_GROUP:
                yield field.message_type.name
