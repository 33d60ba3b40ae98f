"""Finding which of a sample's tags or names a type knows, in time that grows with the smaller of the two."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Generic, TypeVar

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, is_required

_K = TypeVar("_K")


class TypeIndex(Generic[_K]):
    """Each type's fields by key. `keys_of` gives a field's keys: its tags in binary data, or its names in a text."""

    def __init__(self, keys_of: Callable[[FieldDescriptor], Iterable[_K]]) -> None:
        self._keys = keys_of
        self._fields: dict[str, dict[_K, FieldDescriptor]] = {}
        self._required: dict[str, set[int]] = {}

    def fields_among(self, descriptor: Descriptor, keys: Collection[_K]) -> list[tuple[_K, FieldDescriptor]]:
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
