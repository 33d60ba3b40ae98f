"""Descriptors as a .proto file declares them, for docstrings, stubs and `describe`."""

from __future__ import annotations

from collections.abc import Container

from google.protobuf.descriptor import Descriptor, FieldDescriptor, OneofDescriptor

from dynmsg._descriptors.engine import is_map, is_repeated, is_required, proto_of, type_name
from dynmsg._errors import brief


def real_oneofs(descriptor: Descriptor) -> list[OneofDescriptor]:
    """Return a type's oneofs, without those that only stand for a proto3 `optional`."""
    oneofs = list(descriptor.oneofs)
    if all(len(oneof.fields) > 1 for oneof in oneofs):
        return oneofs
    synthetic = {field.oneof_index for field in proto_of(descriptor).field if field.proto3_optional}
    return [oneof for index, oneof in enumerate(oneofs) if index not in synthetic]


def declaration(field: FieldDescriptor, oneofs: Container[OneofDescriptor]) -> str:
    """Return a line such as `repeated string input = 3;`. `oneofs` is the set of its type's real ones."""
    if is_repeated(field):
        label = "" if is_map(field) else "repeated "
    elif is_required(field):
        label = "required "
    elif field.has_presence and field.message_type is None and field.containing_oneof not in oneofs:
        label = "optional "
    else:
        label = ""
    default = f" [default = {_default(field)}]" if field.has_default_value else ""
    return f"{label}{type_name(field)} {field.name} = {field.number}{default};"


def _default(field: FieldDescriptor) -> str:
    value = field.default_value
    if field.enum_type:
        return str(field.enum_type.values_by_number[value].name)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.7g}" if field.type == field.TYPE_FLOAT else brief(value, 80)
