"""A type's outline: a few bytes which tell whether a later version reads the type's data as this one does.

It does if it still has each field and enum value, at any depth, with the same number, name and type. It may have more.
So an outline lists the numbers that there were, or just those in the data, and has a digest of what they stood for:

    8 bytes   the start of the SHA-256 of the lines that `_digest` makes
    the rest  compressed by zlib: the numbers of each type as ranges, such as "1:4,7;0:2", in the order of `_digest`

Pickles store outlines, so neither this layout nor those lines may ever change.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Container, Iterable

from dynmsg._descriptors.engine import (
    Descriptor,
    FieldDescriptor,
    all_fields,
    field_for,
    is_map,
    is_message,
    is_repeated,
)
from dynmsg._wire import wire

Declared = dict[int, Descriptor]  # A message's fields or an enum's values, by number.

_DIGEST_SIZE = 8
_WIDE = 500  # Fields and enum values, in a type and all that it can contain.


def outline_of(descriptor: Descriptor, fields: Container[str] | None = None) -> bytes:
    """Return the outline of a whole type, or of only the fields with some full names."""
    listing = []

    def chosen_numbers(holder: Descriptor, declared: Declared) -> list[int]:
        if fields is None or not is_message(holder):
            numbers = sorted(declared)
        else:
            numbers = sorted(number for number, field in declared.items() if field.full_name in fields)
        listing.append(_as_ranges(numbers))
        return numbers

    digest = _digest(descriptor, chosen_numbers)
    return digest + zlib.compress(";".join(listing).encode())


def is_wide(root: Descriptor) -> bool:
    """Say whether a type can contain so much that its whole outline is slow to make. Finding out is not."""
    count = 0
    types = [root]
    seen = {root.full_name}
    for descriptor in types:
        count += len(descriptor.fields if is_message(descriptor) else descriptor.values)
        if count > _WIDE:
            return True
        if is_message(descriptor):
            for field in all_fields(descriptor):
                _add_type_of(field, types, seen)
    return False


def fields_in(descriptor: Descriptor, data: bytes) -> frozenset[str] | None:
    """Return the full names of the fields that a message's bytes have at any depth, or None if that is not plain."""
    found = set()
    pending = [(descriptor, wire.split(data))]
    for holder, records in pending:
        if records is None or holder.GetOptions().message_set_wire_format:
            return None
        for record in records:
            field = field_for(holder, record.field_number, record.wire_type)
            if field is None:
                continue
            found.add(field.full_name)
            if field.message_type is not None:
                inside = wire.split(record.data) if record.wire_type == wire.LENGTH else record.data
                pending.append((field.message_type, inside))
    return frozenset(found)


def fits(descriptor: Descriptor, outline: bytes) -> bool:
    """Say whether a type has all that the version with this outline had."""
    listing = iter(zlib.decompress(outline[_DIGEST_SIZE:]).decode().split(";"))

    def listed_numbers(holder: Descriptor, declared: Declared) -> list[int]:
        return sorted(declared.keys() & _from_ranges(next(listing, "")))

    return _digest(descriptor, listed_numbers) == outline[:_DIGEST_SIZE]


def _digest(root: Descriptor, choose: Callable[[Descriptor, Declared], list[int]]) -> bytes:
    """Go through a type and the types of its fields, breadth first. `choose` picks the numbers that count in each."""
    import hashlib  # Slow to import, and most programs pickle no message.

    lines = []
    types = [root]
    seen = {root.full_name}
    for descriptor in types:
        lines.append(descriptor.full_name)
        if not is_message(descriptor):
            values = {value.number: value for value in reversed(descriptor.values)}  # The first of aliases wins.
            lines += [f"{number} {values[number].name}" for number in choose(descriptor, values)]
            continue
        fields = {field.number: field for field in all_fields(descriptor)}
        first_in_oneof: dict[str, int] = {}
        for number in choose(descriptor, fields):
            field = fields[number]
            oneof = field.containing_oneof
            rival = first_in_oneof.setdefault(oneof.name, number) if oneof else number
            lines.append(f"{number} {rival} {_declaration(field)}")
            _add_type_of(field, types, seen)
    return hashlib.sha256("\n".join(lines).encode()).digest()[:_DIGEST_SIZE]


def _add_type_of(field: FieldDescriptor, types: list[Descriptor], seen: set[str]) -> None:
    inner = field.message_type or field.enum_type
    if inner is not None and inner.full_name not in seen:
        seen.add(inner.full_name)
        types.append(inner)


def _declaration(field: FieldDescriptor) -> str:
    shape = "single"
    if is_repeated(field):
        shape = "map" if is_map(field) else "list"
    inner = field.message_type or field.enum_type
    return f"{field.full_name} {shape} {field.type} {inner.full_name if inner else '-'}"


def _as_ranges(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(first) if first == last else f"{first}:{last}" for first, last in runs)


def _from_ranges(text: str) -> set[int]:
    numbers: set[int] = set()
    for run in filter(None, text.split(",")):
        first, _, last = run.partition(":")
        numbers.update(range(int(first), int(last or first) + 1))
    return numbers
