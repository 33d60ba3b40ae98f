"""A type as text for people: its declaration as in a .proto file, with the accessors of each field below it."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from dynmsg._descriptors.declarations import declaration, real_oneofs
from dynmsg._descriptors.engine import Descriptor, all_fields, is_message
from dynmsg._schema.catalog import Catalog


def description(catalog: Catalog, descriptor: Descriptor) -> str:
    body = _fields(catalog, descriptor) if is_message(descriptor) else _values(catalog, descriptor)
    title = f"{_heading(descriptor)} {{  // {descriptor.file.name}"
    return "\n".join([*_comment(catalog, descriptor, ""), title, *body, "}"])


def _heading(descriptor: Descriptor) -> str:
    return f"{'message' if is_message(descriptor) else 'enum'} {descriptor.full_name}"


def _comment(catalog: Catalog, descriptor: Descriptor, indent: str) -> list[str]:
    return [f"{indent}// {line}".rstrip() for line in catalog.comment(descriptor).splitlines()]


def _values(catalog: Catalog, enum: Descriptor) -> Iterator[str]:
    for value in enum.values:
        yield from _comment(catalog, value, "  ")
        yield f"  {value.name} = {value.number};"


def _fields(catalog: Catalog, descriptor: Descriptor) -> Iterator[str]:
    oneofs, members = real_oneofs(descriptor), catalog.members(descriptor)
    accessors: dict[Descriptor, list[str]] = defaultdict(list)
    for name, method in members.methods.items():
        accessors[method.subject and method.subject.descriptor].append(name)

    def entry(subject: Descriptor, text: str, indent: str) -> Iterator[str]:
        yield from _comment(catalog, subject, indent)
        yield indent + text
        yield from (f"{indent}    {line}" for line in textwrap.wrap(" ".join(accessors[subject]), 92))

    for field in all_fields(descriptor):
        oneof = field.containing_oneof
        if field.is_extension:
            yield from entry(field, f"extension ({field.full_name}): {declaration(field, oneofs)}", "  ")
        elif oneof not in oneofs:
            yield from entry(field, declaration(field, oneofs), "  ")
        elif field is oneof.fields[0]:
            yield from entry(oneof, f"oneof {oneof.name} {{", "  ")
            for member in oneof.fields:
                yield from entry(member, declaration(member, oneofs), "    ")
            yield "  }"
    yield from (f"  {_heading(nested)}" for nested in members.nested.values() if nested not in oneofs)
