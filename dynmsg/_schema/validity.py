"""Checks of descriptors that protoc would refuse. The engines accept some of those, and later misbehave or crash."""

from __future__ import annotations

from collections.abc import Iterator

from google.protobuf.descriptor import FieldDescriptor as _Field
from google.protobuf.descriptor_pb2 import DescriptorProto

from dynmsg._descriptors.engine import Raw, is_repeated
from dynmsg._errors import SchemaError, brief
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.schema_files import File, fields_of, invalid, messages_of
from dynmsg._wire.wire import MAX_FIELD_NUMBER

_NAMED_TYPES = (_Field.TYPE_MESSAGE, _Field.TYPE_GROUP, _Field.TYPE_ENUM)
_NOT_KEYS = (*_NAMED_TYPES, _Field.TYPE_FLOAT, _Field.TYPE_DOUBLE, _Field.TYPE_BYTES)


def check_file(file: File) -> None:
    """Refuse a file before it reaches a pool. Names that pass are identifiers, so they are safe in code."""
    for name in (file.proto.name, *file.proto.dependency):
        if not (isinstance(name, str) and name.isprintable() and name):
            raise SchemaError(f"{brief(name)} is not a valid name for a file", file=file.origin)
    if fault := next(_faults(file.proto), None):
        raise invalid(file, fault)


def _faults(proto: Raw) -> Iterator[str]:
    messages = list(messages_of(proto))
    enums = [enum for scope in (proto, *messages) for enum in scope.enum_type]
    fields = list(fields_of(proto))
    oneofs = (oneof for message in messages for oneof in message.oneof_decl)
    values = (value for enum in enums for value in enum.value)
    names = [declared.name for declared in (*messages, *enums, *fields, *oneofs, *values, *proto.service)]
    if proto.package:
        names += proto.package.split(".") if isinstance(proto.package, str) else [proto.package]
    for name in names:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            yield f"the name {brief(name)} is not an identifier"
    for field in fields:
        if bytes in map(type, (field.json_name, field.type_name, field.extendee)):
            yield f"the field {field.name} has a name that is not UTF-8"
        if field.HasField("type") and bool(field.type_name) != (field.type in _NAMED_TYPES):
            yield f"the type and the type name of the field {field.name} disagree"
        if field.HasField("default_value") and field.label == _Field.LABEL_REPEATED:
            yield f"the repeated field {field.name} has a default"
        # An extension of a message set may have a larger number.
        if field.number < 1 or (field.number > MAX_FIELD_NUMBER and not field.extendee):
            yield f"{field.number} is not a valid number for the field {field.name}"
    for enum in enums:
        if not enum.value:
            yield f"the enum {enum.name} has no values"
    for message in messages:
        if len({field.number for field in message.field}) < len(message.field):
            yield f"two fields of {message.name} have the same number"
        if message.options.map_entry and not _is_entry(message):
            yield f"{message.name} is marked as a map's entry, but is not just a key and a value"


def _is_entry(message: DescriptorProto) -> bool:
    fields = [(field.name, field.number, field.label) for field in message.field]
    return (
        fields == [("key", 1, _Field.LABEL_OPTIONAL), ("value", 2, _Field.LABEL_OPTIONAL)]
        and not (message.field[0].type_name or message.field[0].type in _NOT_KEYS)
        and not (message.oneof_decl or message.extension_range or message.nested_type or message.enum_type)
    )


def check_maps(catalog: Catalog) -> None:
    """Refuse an entry type that is used other than as a map, which shows only once type names are resolved."""
    for name, file in catalog.files.items():
        descriptor = catalog.pool.FindFileByName(name)
        fields = list(descriptor.extensions_by_name.values())
        pending = list(descriptor.message_types_by_name.values())
        while pending:
            message = pending.pop()
            pending += message.nested_types
            fields += (*message.fields, *message.extensions)
        for field in fields:
            is_entry = field.message_type is not None and field.message_type.GetOptions().map_entry
            if is_entry and (field.is_extension or field.type != _Field.TYPE_MESSAGE or not is_repeated(field)):
                raise invalid(file, f"{field.full_name} has the type of a map's entry, but is not a map")
