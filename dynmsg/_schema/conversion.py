"""`to_protobuf`, and our classes for google.protobuf's own types."""

from __future__ import annotations

from typing import TypeVar, overload

from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message as PlainMessage

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import ArgumentTypeError, described
from dynmsg._formats import binary
from dynmsg._messages.interface import Message, checked_message, parsed_across, type_of
from dynmsg._schema.mirrors import schema_with_types

_P = TypeVar("_P", bound=PlainMessage)


@overload
def to_protobuf(message: Message, cls: type[_P]) -> _P: ...
@overload
def to_protobuf(message: Message, cls: None = None) -> Raw: ...
def to_protobuf(message: Message, cls: type[Raw] | None = None) -> Raw:
    """Copy a message into a google.protobuf class of the same full name.

    Without a class, the result is of the schema's own google.protobuf class; `text_format` and the like work on it,
    but generated code accepts only its own classes.

    Raises:
        LossError: The class is of another version, in which a value would change. See `Builder.mergeFrom`.
    """
    message = checked_message(message)
    message_type = type_of(message)
    name = message_type.name
    if cls is None:
        return binary.parse(message.toByteArray(), message_type.raw_class)
    if not (isinstance(cls, type) and issubclass(cls, PlainMessage) and cls.DESCRIPTOR):
        raise ArgumentTypeError(f"expected a google.protobuf message class, got {described(cls)}")
    if cls.DESCRIPTOR.full_name != name:
        raise ArgumentTypeError(f"expected a class of {name}, got one of {cls.DESCRIPTOR.full_name}")
    return parsed_across(cls, message.toByteArray(), message_type.descriptor, cls.DESCRIPTOR)


def class_beside(pool: DescriptorPool, runtime_class: type[Raw]) -> type[Message]:
    """Return the class for one of protobuf's own types as a pool has it, with the pool's extensions.

    If the pool lacks the type, the class is made from that of the runtime.
    """
    name = runtime_class.DESCRIPTOR.full_name
    try:
        descriptor = pool.FindMessageTypeByName(name)
    except KeyError:
        descriptor = runtime_class.DESCRIPTOR
    return schema_with_types(descriptor).find(name)
