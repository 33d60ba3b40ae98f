"""To and from ordinary google.protobuf messages."""

from __future__ import annotations

from typing import Any, TypeVar, overload

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import Message as PlainMessage

from dynmsg._descriptors.engine import Descriptor
from dynmsg._errors import ArgumentTypeError, described, listed, warn
from dynmsg._first_use import LOCK
from dynmsg._formats import binary
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._messages.interface import Message, checked_message, type_of
from dynmsg._schema.bundled import bundled
from dynmsg._schema.catalog import needed_files
from dynmsg._schema.packed import packed_types
from dynmsg._schema.schema import LIVE, Schema, Types, types_of
from dynmsg._schema.schema_files import File

_P = TypeVar("_P", bound=PlainMessage)

# By pool: the schema that has a copy of each file that was needed from it so far, and the types that needed them.
_MIRRORS: dict[Any, tuple[Types, set[str]]] = {}


def from_protobuf(pb: PlainMessage, schema: Schema | None = None) -> Any:
    """Copy a google.protobuf message into the class of the same full name in a schema.

    Without a schema, one of TensorFlow's types becomes that of `dynmsg.tf`, and any other gets a class made from its
    own descriptor, in a schema that also has the types in its Anys. Fields that the schema lacks are kept as unknown
    fields.
    """
    if not isinstance(pb, PlainMessage):
        raise ArgumentTypeError(f"expected a google.protobuf message, got {described(pb)}")
    descriptor = type(pb).DESCRIPTOR
    data = serialized(pb)
    types = _types_for(descriptor, data) if schema is None else types_of(schema)
    return types.schema[descriptor.full_name].parser().parsePartialFrom(data)


def _types_for(descriptor: Descriptor, data: bytes) -> Types:
    pool = descriptor.file.pool
    with LOCK:
        own = next((types for types in LIVE.values() if types.pool is pool), None)
    if own is not None:
        return own
    packed = packed_types(descriptor, data)
    if descriptor.full_name.startswith("tensorflow.") and descriptor.full_name in (schema := bundled("tensorflow")):
        if lost := [each.full_name for each in packed if each.full_name not in schema]:
            remedy = "the content is kept, but to read it give from_protobuf a schema that has both"
            warn(None, f"an Any holds {listed(lost)}, which dynmsg.tf lacks: {remedy}")
        return types_of(schema)
    with LOCK:
        mirror, copied = _MIRRORS[pool] = _MIRRORS.get(pool) or (Types([]), set())
        for each in (descriptor, *packed):
            if each.full_name in copied:
                continue
            files = needed_files(each).values()
            if any(file.name not in mirror.files for file in files):
                protos = (FileDescriptorProto.FromString(file.serialized_pb) for file in files)
                mirror.extend(File(proto, "google.protobuf") for proto in protos)
                mirror.pickled = None
            copied.add(each.full_name)
    return mirror


@overload
def to_protobuf(message: Message, cls: type[_P]) -> _P: ...
@overload
def to_protobuf(message: Message, cls: None = None) -> Any: ...
def to_protobuf(message: Message, cls: Any = None) -> Any:
    """Copy a message into a google.protobuf class of the same full name.

    Without a class, the result is of the schema's own google.protobuf class; `text_format` and the like work on it,
    but generated code accepts only its own classes.
    """
    name = checked_message(message).getDescriptorForType().full_name
    if cls is None:
        cls = type_of(message).raw_class
    elif not (isinstance(cls, type) and issubclass(cls, PlainMessage) and cls.DESCRIPTOR):
        raise ArgumentTypeError(f"expected a google.protobuf message class, got {described(cls)}")
    elif cls.DESCRIPTOR.full_name != name:
        raise ArgumentTypeError(f"expected a class of {name}, got one of {cls.DESCRIPTOR.full_name}")
    return binary.parse(message.toByteArray(), cls)
