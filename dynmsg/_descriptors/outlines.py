"""A type's outline: a few bytes which tell whether a later version reads the type's data as this one does.

It does if it still has each field and enum value, at any depth, with the same number, name and type. It may have more.
So an outline lists the numbers that there were, and has a digest of what they stood for:

    8 bytes   the start of the SHA-256 of the lines that `_digest` makes
    the rest  compressed by zlib: the numbers of each type as ranges, such as "1:4,7;0:2", in the order of `_digest`

Pickles store outlines, so neither this layout nor those lines may ever change.
"""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable, Iterable

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, all_fields, is_map, is_message, is_repeated

_DIGEST_SIZE = 8


def outline_of(descriptor: Descriptor) -> bytes:
    listing = []

    def all_numbers(declared: list[int]) -> list[int]:
        listing.append(_as_ranges(declared))
        return declared

    digest = _digest(descriptor, all_numbers)
    return digest + zlib.compress(";".join(listing).encode())


def fits(descriptor: Descriptor, outline: bytes) -> bool:
    """Say whether a type has all that the version with this outline had."""
    listing = iter(zlib.decompress(outline[_DIGEST_SIZE:]).decode().split(";"))

    def listed_numbers(declared: list[int]) -> list[int]:
        listed = _from_ranges(next(listing, ""))
        return [number for number in declared if number in listed]

    return _digest(descriptor, listed_numbers) == outline[:_DIGEST_SIZE]


def _digest(root: Descriptor, choose: Callable[[list[int]], list[int]]) -> bytes:
    """Go through a type and the types of its fields, breadth first. `choose` picks the numbers that count in each."""
    lines = []
    types = [root]
    seen = {root.full_name}
    for descriptor in types:
        lines.append(descriptor.full_name)
        if not is_message(descriptor):
            names = {value.number: value.name for value in reversed(descriptor.values)}  # The first of aliases wins.
            lines += [f"{number} {names[number]}" for number in choose(sorted(names))]
            continue
        fields = {field.number: field for field in all_fields(descriptor)}
        first_in_oneof: dict[str, int] = {}
        for number in choose(sorted(fields)):
            field = fields[number]
            oneof = field.containing_oneof
            rival = first_in_oneof.setdefault(oneof.name, number) if oneof else number
            lines.append(f"{number} {rival} {_declaration(field)}")
            inner = field.message_type or field.enum_type
            if inner is not None and inner.full_name not in seen:
                seen.add(inner.full_name)
                types.append(inner)
    return hashlib.sha256("\n".join(lines).encode()).digest()[:_DIGEST_SIZE]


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
