"""`from_protobuf` and `type_of`, which need the packs: a type that one of them has becomes the pack's class."""

from __future__ import annotations

from typing import Any

from google.protobuf.message import Message as PlainMessage

from dynmsg._descriptors.engine import Descriptor, is_message
from dynmsg._documents.pack import pack_of_type
from dynmsg._errors import ArgumentTypeError, described, listed, warn
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._schema.conversion import mirror_of, schema_with_pool
from dynmsg._schema.packed import packed_types
from dynmsg._schema.schema import Schema, checked_schema


def from_protobuf(pb: PlainMessage, schema: Schema | None = None) -> Any:
    """Copy a google.protobuf message into the class of the same full name in a schema.

    Without a schema, a type of one of the `packs()` becomes that pack's class, and any other gets a class made from its
    own descriptor, in a schema that also has the types in its Anys. Fields that the schema lacks are kept as unknown
    fields.
    """
    if not isinstance(pb, PlainMessage):
        raise ArgumentTypeError(f"expected a google.protobuf message, got {described(pb)}")
    descriptor = type(pb).DESCRIPTOR
    data = serialized(pb)
    schema = _schema_for(descriptor, data) if schema is None else checked_schema(schema)
    return schema[descriptor.full_name].parser().parsePartialFrom(data)


def type_of(descriptor: Descriptor) -> Any:
    """Return the class for a message's descriptor, be it of a dynmsg schema or of google.protobuf's generated code.

    For the latter it is the class that `from_protobuf` gives.
    """
    if not (is_message(descriptor) and hasattr(descriptor, "file")):
        raise ArgumentTypeError(f"expected a message's descriptor, got {described(descriptor)}")
    return _schema_for(descriptor, b"")[descriptor.full_name]


def _schema_for(descriptor: Descriptor, data: bytes) -> Schema:
    if (own := schema_with_pool(descriptor.file.pool)) is not None:
        return own
    packed = packed_types(descriptor, data)
    pack = pack_of_type(descriptor.full_name)
    if pack is None or descriptor.full_name not in pack.schema:
        return mirror_of(descriptor, *packed)
    if lost := [inner.full_name for inner in packed if inner.full_name not in pack.schema]:
        remedy = "the content is kept, but to read it give from_protobuf a schema that has both"
        warn(None, f"an Any holds {listed(lost)}, which {pack.module or pack.name} lacks: {remedy}")
    return pack.schema
