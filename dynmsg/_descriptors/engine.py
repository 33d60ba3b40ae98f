"""Facts about descriptors, the same on every supported google.protobuf."""

from __future__ import annotations

import os
from typing import Any

from google.protobuf.descriptor import Descriptor as _Type
from google.protobuf.descriptor import EnumValueDescriptor
from google.protobuf.descriptor import Error as DescriptorError
from google.protobuf.descriptor import FieldDescriptor as _Field
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.internal import api_implementation
from google.protobuf.message import DecodeError, Message

from dynmsg._wire import wire
from dynmsg._wire.reader import payloads
from dynmsg._wire.scalar_types import ENCODINGS
from dynmsg._wire.wire import LENGTH, START_GROUP

RawMessage = Message  # A message of the engine, where only its methods are used.

# The engine's descriptors and messages get their attributes at run time. Where the stubs of google.protobuf say
# enough, use its own classes. They do not know, say, that a message field has a `message_type`.
Descriptor = Any
FieldDescriptor = Any
Raw = Any  # A message of the engine whose fields are read by their names.
RawValue = Any  # What the engine holds in a field: a scalar, a message, or its list or map of them.

# Unknown fields that the engine would mistake for extensions are hidden from it inside one field, after this mark.
UNMERGED_MARK = os.urandom(16)

PURE_PYTHON = api_implementation.Type() == "python"  # Chosen by PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION.
_MAKES_CLASSES = api_implementation.Type() == "upb"  # Whether the engine makes the class of a child when it needs it.
_JSON_OPTION = 998  # The field number of `pb.enumvalue.json` among an enum value's options.

TYPE_NAMES: dict[int, str] = {
    number: name[5:].lower() for name, number in vars(_Field).items() if name.startswith("TYPE_")
}


def engine_class(descriptor: Descriptor) -> Raw:
    """Return a type's engine class. The engine's own `GetMessageClass` recurses, and fails on a long chain of types."""
    found = getattr(descriptor, "_concrete_class", None)
    if found is not None:
        return found
    metaclass: type[type] = type(DescriptorProto)
    needed = [descriptor] if _MAKES_CLASSES else _without_classes(descriptor)
    for message_type in reversed(needed):
        found = metaclass(message_type.name, (Message,), {"DESCRIPTOR": message_type, "__module__": None})
    return found


def _without_classes(descriptor: _Type) -> list[_Type]:
    """Return a type, and after it the types below it that have no class yet."""
    found = {descriptor: None}
    pending = [descriptor]
    while pending:
        holder = pending.pop()
        for field in (*holder.fields, *holder.extensions):
            child = field.message_type
            if child and child not in found and not hasattr(child, "_concrete_class"):
                found[child] = None
                pending.append(child)
    return list(found)


def is_out_of_memory(refusal: Exception) -> bool:
    """Say whether the engine refused to parse for lack of memory. Only its words tell that from damaged data."""
    return str(refusal).endswith("alloc failed")


def is_repeated(field: FieldDescriptor) -> bool:
    """Say whether a field is a list or a map. (5.29 has only `label`, and 7 only `is_repeated`.)"""
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == _Field.LABEL_REPEATED)


def is_required(field: FieldDescriptor) -> bool:
    return bool(field.is_required if hasattr(field, "is_required") else field.label == _Field.LABEL_REQUIRED)


def is_map(field: _Field) -> bool:
    return field.message_type is not None and bool(field.message_type.GetOptions().map_entry) and is_repeated(field)


def is_group_like(field: FieldDescriptor) -> bool:
    """Say whether a field is shaped like a proto2 group, which text format and Java name after its type."""
    if field.type != _Field.TYPE_GROUP:
        return False
    group = field.message_type
    scope = field.extension_scope if field.is_extension else field.containing_type
    return bool(group.name.lower() == field.name and group.file is field.file and group.containing_type is scope)


def demands_utf8(field: _Field) -> bool:
    """Say whether a string field refuses other bytes. No descriptor attribute tells, so the engine is asked."""
    try:
        engine_class(field.containing_type).FromString(wire.delimited(field.number, b"\xff"))
    except (DecodeError, UnicodeDecodeError):
        return True
    return False


def proto_of(descriptor: Descriptor) -> Raw:
    """Return the `DescriptorProto` of a message type."""
    try:
        descriptor.CopyToProto(proto := DescriptorProto())
    except DescriptorError:  # The pure Python engine copies only the descriptors of generated code.
        if outer := descriptor.containing_type:
            siblings = proto_of(outer).nested_type
        else:
            siblings = FileDescriptorProto.FromString(descriptor.file.serialized_pb).message_type
        return next(sibling for sibling in siblings if sibling.name == descriptor.name)
    return proto


def custom_json_name(value: EnumValueDescriptor) -> str | None:
    """Return an enum value's `(pb.enumvalue.json).string`. It is read from the wire, since older engines lack it."""
    options = value.GetOptions().SerializeToString() if value.has_options else b""
    fields = wire.split(b"".join(payloads(options, _JSON_OPTION))) or ()
    names = [field.data for field in fields if (field.field_number, field.wire_type) == (1, LENGTH)]
    return str(names[-1], "utf-8", "replace") if names else None


def type_name(field: _Field) -> str:
    """Return a field's type as a .proto file writes it, without `repeated`."""
    if field.message_type and is_map(field):
        return "map<{}, {}>".format(*map(type_name, field.message_type.fields))
    named = field.message_type or field.enum_type
    return named.full_name if named else TYPE_NAMES[field.type]


_WIRE_TYPES = {type: START_GROUP if name == "group" else ENCODINGS[name][0] for type, name in TYPE_NAMES.items()}


def wire_type_of(field: _Field) -> int:
    """Return the wire type of one value of a field."""
    return _WIRE_TYPES[field.type]


def extension_with_number(descriptor: Descriptor, number: int) -> FieldDescriptor | None:
    if not any(start <= number < end for start, end in descriptor.extension_ranges):  # The engine would cut it.
        return None
    try:
        return descriptor.file.pool.FindExtensionByNumber(descriptor, number)
    except KeyError:
        return None


def field_for(descriptor: Descriptor, number: int, wire_type: int) -> FieldDescriptor | None:
    """Return the field or extension that a parser gives this tag to, or None if it becomes an unknown field."""
    field = descriptor.fields_by_number.get(number)
    if field is None and descriptor.extension_ranges:
        field = extension_with_number(descriptor, number)
    if field is None:
        return None
    own = wire_type_of(field)
    if wire_type == own:
        return field
    is_packed = wire_type == LENGTH and own != START_GROUP and is_repeated(field)
    return field if is_packed else None


def field_step(field: _Field) -> str:
    """Return a field as a path names it."""
    return f"({field.full_name})" if field.is_extension else field.name


def all_fields(descriptor: _Type) -> list[FieldDescriptor]:
    """Return the descriptors of a type's fields and of the extensions that its schema has for it."""
    if not descriptor.extension_ranges:
        return list(descriptor.fields)
    extensions = descriptor.file.pool.FindAllExtensions(descriptor)
    return [*descriptor.fields, *sorted(extensions, key=lambda extension: extension.number)]


def is_message(descriptor: object) -> bool:
    return hasattr(descriptor, "fields_by_name")
