"""`pack` and `unpack`: into and out of a `google.protobuf.Any`."""

from __future__ import annotations

from typing import Any, TypeVar, overload

from google.protobuf import any_pb2

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, NotFoundError, brief
from dynmsg._messages.interface import Message, checked_class, checked_message, refuse_changes, type_of, wrong_message
from dynmsg._messages.views.holders import any_parts, packed
from dynmsg._schema.conversion import class_beside
from dynmsg._schema.schema import schema_of

_M = TypeVar("_M", bound=Message)
_ANY = "google.protobuf.Any"


@overload
def pack(message: Message, cls: type[_M]) -> _M: ...
@overload
def pack(message: Message, cls: None = None) -> Any: ...
def pack(message: Message, cls: type[Message] | None = None) -> Message:
    """Return an `Any` that holds a message. `cls` is the class for `Any`, by default that of the message's schema."""
    message = checked_message(message)
    pool = type_of(message).descriptor.file.pool
    any_type = type_of(class_beside(pool, any_pb2.Any) if cls is None else checked_class(cls))
    if any_type.well_known != "Any":
        raise ArgumentTypeError(f"expected the class of {_ANY}, got that of {any_type.name}")
    return packed(any_type, message)


@overload
def unpack(any: Message, type: type[_M]) -> _M: ...
@overload
def unpack(any: Message, type: str | None = None) -> Any: ...
def unpack(any: Message, type: type[Message] | str | None = None) -> Message:
    """Return the message in an `Any`. `type` is the class or the name that it must have, by default whichever it has.

    Raises:
        NotFoundError: No class is given, and the schema of the `Any` lacks the type.
        ArgumentValueError: It holds another type, or nothing.
        InvalidProtocolBufferException: Its content is damaged.
        LossError: The schema of the `Any` has another version of the class, and a value differs between the two.
    """
    holder = checked_message(any)
    any_type = type_of(holder)
    if any_type.well_known != "Any":
        raise wrong_message("", _ANY, holder)
    url, data = any_parts(holder)
    held = url.rpartition("/")[2]
    if not held:
        raise ArgumentValueError("this Any names no type")
    if type is None:
        if (content_type := any_type.packed_type(url)) is None:
            reason = f"the schema has no type {brief(held, 100)}: give its class"
            raise NotFoundError(reason, schema=any_type.schema_name())
        type = content_type.message_class
    cls = schema_of(holder.__class__).find(type) if isinstance(type, str) else checked_class(type)
    if type_of(cls).name != held:
        raise ArgumentValueError(f"this Any holds {brief(held, 100)}, not {type_of(cls).name}")
    if (known := any_type.packed_type(url)) is not None:
        refuse_changes(data, known.descriptor, type_of(cls).descriptor)
    return cls.parseFrom(data)
