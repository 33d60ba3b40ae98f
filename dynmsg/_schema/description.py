"""A type or a service as text for people: as in a .proto file, with the accessors of each field below it."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from google.protobuf.descriptor_pb2 import EnumDescriptorProto

from dynmsg._descriptors.declarations import declaration, real_oneofs
from dynmsg._descriptors.engine import Descriptor, Raw, all_fields, is_message, proto_of
from dynmsg._descriptors.locations import quoted
from dynmsg._errors import ParseError
from dynmsg._formats.text import text_out
from dynmsg._messages.interface import to_raw, type_of
from dynmsg._schema.by_descriptor import options
from dynmsg._schema.catalog import Catalog
from dynmsg._wire.wire import MAX_FIELD_NUMBER


def description(catalog: Catalog, descriptor: Descriptor) -> str:
    if hasattr(descriptor, "methods"):
        body = _methods(catalog, descriptor)
    else:
        body = _fields(catalog, descriptor) if is_message(descriptor) else _values(catalog, descriptor)
    title = f"{_heading(descriptor)} {{  // {descriptor.file.name}"
    declared = (f"  option {each};" for each in _options(descriptor))
    return "\n".join([*_comment(catalog, descriptor, ""), title, *declared, *body, "}"])


def _heading(descriptor: Descriptor) -> str:
    kind = "service" if hasattr(descriptor, "methods") else "message" if is_message(descriptor) else "enum"
    return f"{kind} {descriptor.full_name}"


def _options(descriptor: Descriptor) -> list[str]:
    """Return each option as `name = value`."""
    try:
        own = options(descriptor) if getattr(descriptor, "has_options", True) else None  # Old services lack it.
    except ParseError:
        own = None
    if own is None:
        return []
    model, found = type_of(own), []
    for each, value in model.list_fields(to_raw(own)):
        field = model.by_descriptor[each]
        for one in value if field.repeated else [value]:
            lines = text_out.render_inside(field, one, 0).split("\n")[:-1] if field.is_message else None
            text = text_out.spell(field, one) if lines is None else " ".join(["{", *map(str.strip, lines), "}"])
            found.append(f"{field.key} = {text}")
    return found


def _with_options(text: str, options: list[str]) -> str:
    """Add options to a declaration, which may have a default value in its brackets already."""
    if not options:
        return text
    start = text.removesuffix("];") + ", " if text.endswith("];") else text.removesuffix(";") + " ["
    return f"{start}{', '.join(options)}];"


def _reserved(proto: Raw, *, ends_are_inclusive: bool) -> Iterator[str]:
    ranges = ((each.start, each.end - (not ends_are_inclusive)) for each in proto.reserved_range)
    numbers = [
        f"{low} to {'max' if high >= MAX_FIELD_NUMBER else high}" if high > low else str(low) for low, high in ranges
    ]
    for items in (numbers, [quoted(name) for name in proto.reserved_name]):
        if items:
            yield f"  reserved {', '.join(items)};"


def _methods(catalog: Catalog, service: Descriptor) -> Iterator[str]:
    for method in service.methods:
        request = "stream " * method.client_streaming + method.input_type.full_name
        response = "stream " * method.server_streaming + method.output_type.full_name
        declared = [f"    option {each};" for each in _options(method)]
        yield from _comment(catalog, method, "  ")
        yield f"  rpc {method.name}({request}) returns ({response})" + (" {" if declared else ";")
        yield from [*declared, "  }"] if declared else ()


def _comment(catalog: Catalog, descriptor: Descriptor, indent: str) -> list[str]:
    return [f"{indent}// {line}".rstrip() for line in catalog.comment(descriptor).splitlines()]


def _values(catalog: Catalog, enum: Descriptor) -> Iterator[str]:
    for value in enum.values:
        yield from _comment(catalog, value, "  ")
        yield _with_options(f"  {value.name} = {value.number};", _options(value))
    enum.CopyToProto(proto := EnumDescriptorProto())
    yield from _reserved(proto, ends_are_inclusive=True)


def _fields(catalog: Catalog, descriptor: Descriptor) -> Iterator[str]:
    oneofs, members = real_oneofs(descriptor), catalog.members(descriptor)
    accessors: dict[Descriptor, list[str]] = defaultdict(list)
    for name, method in members.methods.items():
        accessors[method.subject and method.subject.descriptor].append(name)

    def entry(subject: Descriptor, text: str, indent: str) -> Iterator[str]:
        yield from _comment(catalog, subject, indent)
        yield indent + (_with_options(text, _options(subject)) if text.endswith(";") else text)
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
    yield from _reserved(proto_of(descriptor), ends_are_inclusive=False)
    yield from (f"  {_heading(nested)}" for nested in members.nested.values() if nested not in oneofs)
