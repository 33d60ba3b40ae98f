"""What a descriptor declares, as messages in which the schema's custom options are known fields."""

from __future__ import annotations

from typing import Any, TypeVar

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from dynmsg._descriptors.engine import Descriptor, FieldDescriptor, proto_of
from dynmsg._errors import ArgumentTypeError, described
from dynmsg._messages.interface import Message
from dynmsg._schema.catalog import file_of
from dynmsg._schema.conversion import class_beside

_M = TypeVar("_M", bound=Message)


def options(descriptor: Descriptor) -> Any:
    """Return the options of a file, a message, a field, a oneof, an enum, one of its values, a service or a method.

    Custom options are extensions of the result: `options(field).getExtension("shop.pii")`. In the descriptor's own
    `GetOptions()` they are unknown fields, and so look absent.
    """
    if not hasattr(descriptor, "GetOptions"):
        raise ArgumentTypeError(f"expected a descriptor, such as getDescriptor() returns, got {described(descriptor)}")
    declared = descriptor.GetOptions()
    file = descriptor if hasattr(descriptor, "dependencies") else file_of(descriptor)
    return class_beside(file.pool, type(declared)).parser().parsePartialFrom(declared.SerializePartialToString())


def declaration_of(field: FieldDescriptor, cls: type[_M]) -> _M:
    """Return the `FieldDescriptorProto` of a field or an extension, as a message of a class for that type."""
    if not field.is_extension:
        siblings = proto_of(field.containing_type).field
    elif field.extension_scope:
        siblings = proto_of(field.extension_scope).extension
    else:
        siblings = FileDescriptorProto.FromString(field.file.serialized_pb).extension
    proto = FieldDescriptorProto(json_name=field.json_name)  # Not every descriptor set has it filled in.
    proto.MergeFrom(next(sibling for sibling in siblings if sibling.name == field.name))
    return cls.parser().parsePartialFrom(proto.SerializePartialToString())
