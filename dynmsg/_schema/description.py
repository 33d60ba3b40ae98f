"""A type or a service as text for people: as in a .proto file, with the accessors of each field below it."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from google.protobuf.descriptor_pb2 import EnumDescriptorProto

from dynmsg._descriptors.declarations import declaration, real_oneofs
from dynmsg._descriptors.engine import Descriptor, Raw, RawValue, all_fields, engine_class, is_message, proto_of
from dynmsg._descriptors.locations import quoted
from dynmsg._descriptors.model import FieldModel, model_of
from dynmsg._errors import ParseError
from dynmsg._formats.text import text_out
from dynmsg._schema.catalog import Catalog
from dynmsg._wire.wire import MAX_FIELD_NUMBER


def description(catalog: Catalog, descriptor: Descriptor) -> str:
    if _is_service(descriptor):
        body = _methods(catalog, descriptor)
    elif is_message(descriptor):
        body = _fields(catalog, descriptor)
    else:
        body = _values(catalog, descriptor)
    title = f"{_heading(descriptor)} {{  // {descriptor.file.name}"
    options = (f"  option {option};" for option in _options(catalog, descriptor))
    return "\n".join([*_comment(catalog, descriptor, ""), title, *options, *body, "}"])


def _is_service(descriptor: Descriptor) -> bool:
    return hasattr(descriptor, "methods")


def _heading(descriptor: Descriptor) -> str:
    if _is_service(descriptor):
        return f"service {descriptor.full_name}"
    return f"{'message' if is_message(descriptor) else 'enum'} {descriptor.full_name}"


def _options(catalog: Catalog, descriptor: Descriptor) -> list[str]:
    """Return each option as `name = value`."""
    if not getattr(descriptor, "has_options", True):  # The services of older engines lack the attribute.
        return []
    declared = descriptor.GetOptions()
    # Only the schema's own copy of the options' type knows the custom options.
    own = catalog.descriptor(declared.DESCRIPTOR.full_name)
    model = model_of(engine_class(own if is_message(own) else declared.DESCRIPTOR))
    try:
        options = model.parse(declared.SerializePartialToString())
    except ParseError:
        return []
    found = []
    for option, stored in model.list_fields(options):
        field = model.by_descriptor[option]
        values = stored if field.repeated else [stored]
        found += [f"{field.key} = {_on_one_line(field, value)}" for value in values]
    return found


def _on_one_line(field: FieldModel, value: RawValue) -> str:
    if not field.is_message:
        return text_out.spell(field, value)
    lines = text_out.render_inside(field, value, 0).split("\n")[:-1]
    return " ".join(["{", *map(str.strip, lines), "}"])


def _with_options(text: str, options: list[str]) -> str:
    """Add options to a declaration, which may have a default value in its brackets already."""
    if not options:
        return text
    start = text.removesuffix("];") + ", " if text.endswith("];") else text.removesuffix(";") + " ["
    return f"{start}{', '.join(options)}];"


def _reserved(proto: Raw, *, ends_are_inclusive: bool) -> Iterator[str]:
    numbers = []
    for reserved in proto.reserved_range:
        last = reserved.end if ends_are_inclusive else reserved.end - 1
        if last > reserved.start:
            numbers.append(f"{reserved.start} to {'max' if last >= MAX_FIELD_NUMBER else last}")
        else:
            numbers.append(str(reserved.start))
    for items in (numbers, [quoted(name) for name in proto.reserved_name]):
        if items:
            yield f"  reserved {', '.join(items)};"


def _methods(catalog: Catalog, service: Descriptor) -> Iterator[str]:
    for method in service.methods:
        request = _rpc_argument(method.input_type, method.client_streaming)
        response = _rpc_argument(method.output_type, method.server_streaming)
        signature = f"  rpc {method.name}({request}) returns ({response})"
        yield from _comment(catalog, method, "  ")
        if options := _options(catalog, method):
            yield signature + " {"
            yield from (f"    option {option};" for option in options)
            yield "  }"
        else:
            yield signature + ";"


def _rpc_argument(message: Descriptor, is_stream: bool) -> str:
    name: str = message.full_name
    return f"stream {name}" if is_stream else name


def _comment(catalog: Catalog, descriptor: Descriptor, indent: str) -> list[str]:
    return [f"{indent}// {line}".rstrip() for line in catalog.comment(descriptor).splitlines()]


def _values(catalog: Catalog, enum: Descriptor) -> Iterator[str]:
    for value in enum.values:
        yield from _comment(catalog, value, "  ")
        yield _with_options(f"  {value.name} = {value.number};", _options(catalog, value))
    proto = EnumDescriptorProto()
    enum.CopyToProto(proto)
    yield from _reserved(proto, ends_are_inclusive=True)


def _fields(catalog: Catalog, descriptor: Descriptor) -> Iterator[str]:
    oneofs = set(real_oneofs(descriptor))
    members = catalog.members(descriptor)
    accessors: dict[Descriptor, list[str]] = defaultdict(list)
    for name, method in members.methods.items():
        if method.subject is not None:
            accessors[method.subject.descriptor].append(name)

    def entry(subject: Descriptor, text: str, indent: str) -> Iterator[str]:
        yield from _comment(catalog, subject, indent)
        yield indent + (_with_options(text, _options(catalog, subject)) if text.endswith(";") else text)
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
