"""`from_protobuf`, `type_of` and `schema_of`, which need the packs: a pack's class stands in for a type that it has."""

from __future__ import annotations

from typing import Any, TypeVar, overload

from google.protobuf.message import Message as PlainMessage

from dynmsg._descriptors.engine import Descriptor, is_message
from dynmsg._descriptors.pools import notes_on, notes_on_pool
from dynmsg._descriptors.sameness import shortfall
from dynmsg._documents.pack import Pack, pack_of_type
from dynmsg._errors import ArgumentTypeError, described, listed, warn
from dynmsg._messages import interface as messages
from dynmsg._messages.interface import Message
from dynmsg._schema.catalog import file_of
from dynmsg._schema.mirrors import is_foreign, original_of, schema_with_file, schema_with_types
from dynmsg._schema.packed import packed_types
from dynmsg._schema.schema import Schema, checked_schema, state_of

_M = TypeVar("_M", bound=Message)


@overload
def from_protobuf(pb: PlainMessage, schema: type[_M]) -> _M: ...
@overload
def from_protobuf(pb: PlainMessage, *, cls: type[_M]) -> _M: ...
@overload
def from_protobuf(pb: PlainMessage, schema: Schema | None = None) -> Any: ...
def from_protobuf(
    pb: PlainMessage, schema: Schema | type[Message] | None = None, *, cls: type[Message] | None = None
) -> Any:
    """Copy a google.protobuf message into a class, or into a schema's class of the same full name.

    Either may come second. It may be of another version, as for `Builder.mergeFrom`: fields that it lacks are kept as
    unknown fields. With neither, the class is that of `type_of`, in a schema that also has the types in the Anys.

    Raises:
        LossError: A value would change in the other version.
    """
    if not isinstance(pb, PlainMessage):
        raise ArgumentTypeError(f"expected a google.protobuf message, got {described(pb)}")
    if schema is not None and cls is not None:
        raise ArgumentTypeError("expected a schema or a class, got both")
    descriptor = type(pb).DESCRIPTOR
    data = messages.bytes_of(pb)
    if isinstance(schema, type):
        cls = schema
    elif cls is None:
        found = _schema_for(descriptor, data) if schema is None else checked_schema(schema)
        cls = found[descriptor.full_name]
    message_type = messages.type_of(messages.checked_class(cls))
    if message_type.name != descriptor.full_name:
        raise messages.wrong_message("", message_type.name, pb)
    return messages.crossed(message_type, data, descriptor)


def type_of(descriptor: Descriptor) -> Any:
    """Return the class for a message's descriptor, be it of a dynmsg schema or of google.protobuf.

    For the latter it is the class of one of the `packs()` if that has each of the fields alike, at any depth.
    Otherwise it is made from the descriptor.
    """
    if not (is_message(descriptor) and hasattr(descriptor, "file")):
        raise ArgumentTypeError(f"expected a message's descriptor, got {described(descriptor)}")
    return _schema_for(descriptor, b"")[descriptor.full_name]


def schema_of(thing: object) -> Schema:
    """Return the schema of a class, a message, a builder, an enum, its member, or a descriptor of any kind.

    For those of google.protobuf it is the schema of the class that `type_of` gives.
    """
    descriptor = _descriptor_of(thing)
    if hasattr(descriptor, "dependencies"):
        return schema_with_file(descriptor)
    if hasattr(descriptor, "number") and not hasattr(descriptor, "is_extension"):  # An enum's value.
        descriptor = descriptor.type
    holder = descriptor if is_message(descriptor) else getattr(descriptor, "containing_type", None)
    if holder is not None:
        return _schema_for(holder, b"")
    file = file_of(descriptor)
    if hasattr(descriptor, "values") and is_foreign(notes_on_pool(file.pool)):
        pack = _pack_standing_in(descriptor)
        if pack is not None:
            return pack.schema
    return schema_with_file(file)


def _descriptor_of(thing: object) -> Descriptor:
    cls: Any = thing if isinstance(thing, type) else type(thing)
    if issubclass(cls, messages.State) and hasattr(cls, "_type"):
        return messages.type_of(cls).descriptor
    if issubclass(cls, int) and hasattr(cls, "_descriptor"):  # One of our enums.
        return cls._descriptor
    if issubclass(cls, PlainMessage) and is_message(cls.DESCRIPTOR):
        return cls.DESCRIPTOR
    if hasattr(thing, "GetOptions") and thing is not cls:
        return thing
    got = f"the class {thing.__qualname__}" if isinstance(thing, type) else described(thing)
    raise ArgumentTypeError(f"expected a class, a message, a builder or a descriptor, got {got}")


def is_stand_in(one: Descriptor, other: Descriptor) -> bool:
    """Say whether either type is a pack's, which `type_of` gives for the other or for what that mirrors."""
    for candidate, replaced in ((one, other), (other, one)):
        original = original_of(replaced)
        pack = None if original is None else _pack_standing_in(original)
        if pack is not None and state_of(pack.schema).descriptor(replaced.full_name) is candidate:
            return True
    return False


def _pack_standing_in(descriptor: Descriptor) -> Pack | None:
    """Return the pack that has a message type or an enum of a pool that is not ours, with all its parts alike."""
    pack = pack_of_type(descriptor.full_name)
    own = None if pack is None else state_of(pack.schema).descriptor(descriptor.full_name)
    if own is None or is_message(own) != is_message(descriptor):
        return None
    return pack if shortfall(own, descriptor) is None else None


def _schema_for(descriptor: Descriptor, data: bytes) -> Schema:
    if not is_foreign(notes_on(descriptor)):
        return schema_with_types(descriptor)
    packed = packed_types(descriptor, data)
    pack = _pack_standing_in(descriptor)
    if pack is None:
        return schema_with_types(descriptor, *packed)
    if lost := [inner.full_name for inner in packed if inner.full_name not in pack.schema]:
        remedy = "the content is kept, but to read it give from_protobuf a schema that has both"
        warn(None, f"an Any holds {listed(lost)}, which {pack.module or pack.name} lacks: {remedy}")
    return pack.schema
