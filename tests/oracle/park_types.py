"""The types of park.proto as google.protobuf's own classes, which protoc compiles without dynmsg."""

import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message_factory import GetMessages


def _compiled():
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "park.binpb")
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-o{output}", "park.proto"]
        subprocess.run(command, cwd=Path(__file__).parent, check=True)
        return FileDescriptorSet.FromString(output.read_bytes())


FILES = _compiled()
_classes = GetMessages(FILES.file)
Pen, Reading = _classes["park.Pen"], _classes["park.Reading"]


def is_repeated(field):
    """protobuf 5 has only `label`, and protobuf 7 only `is_repeated`."""
    return field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED


def is_map(field):
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_list(field):
    return is_repeated(field) and not is_map(field)


def key_field(field):
    return field.message_type.fields_by_name["key"]


def value_field(field):
    """Return the field that describes one value: for a map that of its entries, and else the field itself."""
    return field.message_type.fields_by_name["value"] if is_map(field) else field
