"""What .proto source implies of a field: its label, its default, and the types and oneofs that protoc makes for it."""

from __future__ import annotations

import re

from google.protobuf import text_encoding
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto

from dynmsg._errors import brief
from dynmsg._schema.printing.spelling import Unprintable, string_literal
from dynmsg._schema.schema_files import default_json_name

_PLAIN_DEFAULT = re.compile(r"-?(?:\w+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)


def is_in_oneof(field: FieldDescriptorProto) -> bool:
    return field.HasField("oneof_index") and not field.proto3_optional


def label_of(field: FieldDescriptorProto, syntax: str) -> str:
    """Return the label with a space after it, or "" where the syntax has none."""
    if field.label == field.LABEL_REPEATED:
        return "repeated "
    if field.label == field.LABEL_REQUIRED:
        if syntax != "proto2":
            raise Unprintable(f"{field.name} has the label required, which only proto2 has")
        return "required "
    if field.proto3_optional and syntax != "proto3":
        raise Unprintable(f"{field.name} is marked proto3_optional outside proto3")
    return "optional " if field.proto3_optional or (syntax == "proto2" and not is_in_oneof(field)) else ""


def pseudo_options(field: FieldDescriptorProto) -> list[str]:
    """Return `default` and `json_name`, which source has among the options and a descriptor in the field."""
    found = []
    if field.HasField("default_value"):
        found.append(f"default = {_default(field)}")
    if field.HasField("json_name") and field.json_name != default_json_name(field.name):
        if field.extendee:
            raise Unprintable(f"the extension {field.name} has a json_name")
        found.append(f"json_name = {string_literal(field.json_name)}")
    return found


def _default(field: FieldDescriptorProto) -> str:
    text = field.default_value
    if field.type == field.TYPE_STRING:
        return string_literal(text)
    try:
        if field.type == field.TYPE_BYTES:
            return string_literal(text_encoding.CUnescape(text))
        if _PLAIN_DEFAULT.fullmatch(text):
            return text
    except (TypeError, ValueError):  # It is not UTF-8, or has a wrong escape.
        pass
    raise Unprintable(f"{field.name} has the default {brief(text)}")


def check_map(field: FieldDescriptorProto, entry: DescriptorProto) -> None:
    """Refuse an entry type that `map<K, V>` would not make."""
    name = default_json_name(f"_{field.name}") + "Entry"
    members = [(member.name, member.number, pseudo_options(member)) for member in entry.field]
    is_plain = {part.name for part, _ in entry.ListFields()} == {"name", "field", "options"}
    if entry.name != name or members != [("key", 1, []), ("value", 2, [])] or not is_plain:
        raise Unprintable(f"the entries of the map {field.name} are not a type {name} with just a key and a value")
    for member in entry.field:  # protoc copies the map's features to both.
        others = [option for option, _ in member.options.ListFields() if option.name != "features"]
        if others or len(entry.options.ListFields()) > 1:
            raise Unprintable(f"the entries of the map {field.name} have options")


def check_oneofs(message: DescriptorProto) -> None:
    """Refuse oneofs that source cannot have in this order, or under these names."""
    real: list[int] = []
    previous = None
    for field in message.field:
        current = field.oneof_index if is_in_oneof(field) else None
        if current is not None and current != previous:
            real.append(current)
        previous = current
    optional = [field for field in message.field if field.proto3_optional]
    if real + [field.oneof_index for field in optional] != list(range(len(message.oneof_decl))):
        raise Unprintable(f"the fields of {message.name} are not in the order of its oneofs, each oneof's together")
    taken = {field.name for field in message.field} | {oneof.name for oneof in message.oneof_decl[: len(real)]}
    for field, oneof in zip(optional, message.oneof_decl[len(real) :], strict=True):
        name = field.name if field.name.startswith("_") else f"_{field.name}"
        while name in taken:
            name = f"X{name}"
        taken.add(name)
        if oneof.name != name or oneof.options.ByteSize():
            raise Unprintable(f"the oneof of the optional field {field.name} is not a plain one named {name}")
