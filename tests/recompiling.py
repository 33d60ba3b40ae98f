"""Having protoc judge printed source: it must compile to the descriptors that it was printed from."""

import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


def protoc(folder, names, *flags):
    """Compile files of a folder, with source-only options and comments. Return the set, imports included."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "set.binpb")
        options = ["-I.", "--include_imports", "--include_source_info", "--retain_options", f"-o{out}", *flags]
        command = [sys.executable, "-m", "grpc_tools.protoc", *options, *names]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, "\n".join(line for line in result.stderr.split("\n") if "warning" not in line)
        return descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes())


def differing_files(original, again):
    """Return the names of the files that differ, in more than source_code_info and what protoc fills in."""
    pool = descriptor_pool.DescriptorPool()
    for file in again.file:
        pool.Add(file)
    try:  # Only the set's own descriptor.proto knows the custom options, whose bytes may be split up differently.
        file_class = message_factory.GetMessageClass(pool.FindMessageTypeByName("google.protobuf.FileDescriptorProto"))
    except KeyError:
        file_class = descriptor_pb2.FileDescriptorProto

    def content(file):
        return file_class.FromString(_completed(file).SerializeToString()).SerializeToString(deterministic=True)

    compiled = {file.name: file for file in again.file}
    return [file.name for file in original.file if content(file) != content(compiled[file.name])]


def _completed(original):
    file = descriptor_pb2.FileDescriptorProto()
    file.CopyFrom(original)
    file.ClearField("source_code_info")
    file.syntax = file.syntax or "proto2"
    fields, messages = list(file.extension), list(file.message_type)
    for message in messages:
        messages += message.nested_type
        fields += [*message.field, *message.extension]
    for field in fields:
        if not field.HasField("json_name"):
            first, *others = field.name.split("_")
            field.json_name = first + "".join(word[:1].upper() + word[1:] for word in others)
    return file


def comments(file):
    """Return a file's comments by their paths. A block comment comes back as line comments, which end a line."""
    found = set()
    for location in file.source_code_info.location:
        texts = [location.leading_comments, location.trailing_comments, *location.leading_detached_comments]
        for kind, text in enumerate(texts):
            if text:
                found.add((tuple(location.path), kind, text.replace("\r\n", "\n").removesuffix("\n")))
    return found
