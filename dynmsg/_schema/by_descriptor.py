"""What a descriptor declares, as messages in which the schema's custom options are known fields."""

from __future__ import annotations

from typing import Any, TypeVar

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from dynmsg._descriptors.engine import Descriptor, is_message, proto_of
from dynmsg._errors import ArgumentTypeError, described
from dynmsg._messages.interface import Field, Message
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


def declaration_of(field: Field, cls: type[_M]) -> _M:
    """Return the `FieldDescriptorProto` of a field or an extension, as a message of a class for that type."""
    descriptor = field.descriptor
    scope = (descriptor.extension_scope or descriptor.file) if field.is_extension else descriptor.containing_type
    proto = FieldDescriptorProto(json_name=descriptor.json_name)  # Not every descriptor set has it filled in.
    proto.MergeFrom(field.owner.memory.kept(_declared_in, scope)[descriptor.name])
    return cls.parser().parsePartialFrom(proto.SerializePartialToString())


def _declared_in(scope: Descriptor) -> dict[str, FieldDescriptorProto]:
    """Return by name the fields and the extensions that a message type or a file declares."""
    if is_message(scope):
        proto = proto_of(scope)
        declared = [*proto.field, *proto.extension]
    else:
        declared = list(FileDescriptorProto.FromString(scope.serialized_pb).extension)
    return {field.name: field for field in declared}
