"""`Raw`, the type for data whose schema is not at hand. It declares no fields, so each goes by its number."""

from __future__ import annotations

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema_files import File

_FILE = FileDescriptorProto(name="dynmsg/raw.proto", package="dynmsg", message_type=[{"name": "Raw"}])

Raw = PicklableState([File(_FILE, "dynmsg")]).schema["dynmsg.Raw"]
