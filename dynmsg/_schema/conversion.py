"""Between ordinary google.protobuf messages and ours: `to_protobuf`, and the schemas that `from_protobuf` needs."""

from __future__ import annotations

from typing import TypeVar, overload

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message as PlainMessage

from dynmsg._descriptors.engine import Descriptor, Raw, all_fields
from dynmsg._errors import ArgumentTypeError, described
from dynmsg._first_use import LOCK
from dynmsg._formats import binary
from dynmsg._messages.interface import Message, checked_message, type_of
from dynmsg._schema.catalog import needed_files
from dynmsg._schema.pickling import LIVE, PicklableState
from dynmsg._schema.schema import Schema
from dynmsg._schema.schema_files import File

_P = TypeVar("_P", bound=PlainMessage)

# For each pool that is not ours: the schema that its files are copied into on demand, and the types copied so far.
_MIRRORS: dict[object, tuple[PicklableState, set[str]]] = {}


def schema_with_pool(pool: object) -> Schema | None:
    """Return the schema that a pool belongs to, if it is one of ours."""
    with LOCK:
        for state in LIVE.values():
            if state.pool is pool:
                return state.schema
    return None


def mirror_of(descriptor: Descriptor, *others: Descriptor) -> Schema:
    """Return the schema that stands for a pool that is not ours, after copying these of its types into it."""
    pool = descriptor.file.pool
    with LOCK:
        if pool not in _MIRRORS:
            _MIRRORS[pool] = PicklableState([]), set()
        mirror, copied = _MIRRORS[pool]
        for wanted in (descriptor, *others):
            if wanted.full_name in copied:
                continue
            files = needed_files(wanted).values()
            if any(file.name not in mirror.files for file in files):
                protos = (FileDescriptorProto.FromString(file.serialized_pb) for file in files)
                mirror.grow(File(proto, "google.protobuf") for proto in protos)
            copied.add(wanted.full_name)
    return mirror.schema


@overload
def to_protobuf(message: Message, cls: type[_P]) -> _P: ...
@overload
def to_protobuf(message: Message, cls: None = None) -> Raw: ...
def to_protobuf(message: Message, cls: type[Raw] | None = None) -> Raw:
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


def class_beside(pool: DescriptorPool, runtime_class: type[Raw]) -> type[Message]:
    """Return the class for one of protobuf's own types as a pool has it, with the pool's extensions.

    If the pool lacks the type, the class is made from that of the runtime.
    """
    name = runtime_class.DESCRIPTOR.full_name
    try:
        descriptor = pool.FindMessageTypeByName(name)
    except KeyError:
        return mirror_of(runtime_class.DESCRIPTOR).find(name)
    schema = schema_with_pool(pool)
    if schema is None:
        extensions = [field for field in all_fields(descriptor) if field.is_extension]
        schema = mirror_of(descriptor, *extensions)
    return schema.find(name)
