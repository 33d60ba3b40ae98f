"""`Raw`, the type for data whose schema is not at hand. It declares no fields, so each goes by its number."""

from __future__ import annotations

from typing import TYPE_CHECKING

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._descriptors.model import SCHEMALESS
from dynmsg._messages.interface import Message
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, schema_of
from dynmsg._schema.schema_files import File


def raw_schema() -> Schema:
    """Pickles name this function, so it must stay."""
    return schema_of(Raw)


if TYPE_CHECKING:

    class Raw(Message):
        """A message of any type. Paths reach its fields by number, and `getUnknownFields()` has them all."""

else:
    _FILE = FileDescriptorProto(name="dynmsg/raw.proto", package="dynmsg", message_type=[{"name": "Raw"}])
    _STATE = PicklableState([File(_FILE, "dynmsg")])
    _STATE.found_by = raw_schema, ()
    Raw = _STATE.schema[SCHEMALESS]
