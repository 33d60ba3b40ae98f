"""The kinds of source that `load` takes. A new kind is a function that reads it, and an entry in `SOURCE_KINDS`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from dynmsg._descriptors.engine import Raw
from dynmsg._errors import ArgumentTypeError, ParseError, SchemaError, brief, described, file_error
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._messages.interface import Message
from dynmsg._schema.schema_files import File

_PROTO_SOURCE = rb"(?m)^[ \t]*(syntax\s*=|edition\s*=|package [\w.]+;|message \w+\s*\{)"


class Uncompiled(NamedTuple):
    """A .proto file, with the import root to use if no `include` folder holds it. `load` compiles them together."""

    path: str
    default_root: str


class SourceKind(NamedTuple):
    """A source is of this kind if it is an instance of `types` and `accepts` it. A path arrives as a `str`."""

    types: type | tuple[type, ...]
    accepts: Callable[[Any], bool]
    read: Callable[[Any], Sequence[File | Uncompiled]]


def read_source(source: object) -> Sequence[File | Uncompiled]:
    """Return the files of a source, as the first kind that accepts it reads them."""
    if isinstance(source, os.PathLike):
        source = os.fsdecode(source)
    if isinstance(source, str) and "\0" in source:
        raise SchemaError(f"{brief(source)} is not a valid path")
    for kind in SOURCE_KINDS:
        if isinstance(source, kind.types) and kind.accepts(source):
            try:
                return kind.read(source)
            except OSError as error:
                raise file_error(error, error.filename or str(source)) from None
    raise ArgumentTypeError(f"expected a path, bytes, a FileDescriptorSet or a Schema, got {described(source)}")


def _is_set_message(source: object) -> bool:
    """Say whether an object is a `FileDescriptorSet`, of dynmsg or of google.protobuf."""
    descriptor = source.getDescriptor() if isinstance(source, Message) else getattr(type(source), "DESCRIPTOR", None)
    return getattr(descriptor, "full_name", None) == "google.protobuf.FileDescriptorSet"


def _read_set_message(source: Message | Raw) -> list[File]:
    origin = "the FileDescriptorSet given"
    try:
        data = source.toByteArray() if isinstance(source, Message) else serialized(source)
    except ParseError as error:
        raise SchemaError(error.reason, file=origin) from None
    return _read_set(bytes(data), origin)


def _read_set_file(path: str) -> list[File]:
    with open(path, "rb") as file:
        return _read_set(file.read(), path)


def _read_proto_file(path: str) -> list[Uncompiled]:
    os.stat(path)  # A missing file gets our error, not protoc's.
    return [Uncompiled(path, os.path.dirname(path) or os.curdir)]


def _read_generated(path: str, modules: list[str] | None = None) -> list[File]:
    """Read some `_pb2.py` files, or if none are listed, those in the archive at the path."""
    from dynmsg._schema.sources import generated_code

    files = generated_code.in_archive(path) if modules is None else generated_code.in_files(modules)
    if not files:
        raise SchemaError("there are no .proto files here, and no _pb2.py files with a descriptor", file=path)
    return files


def _read_folder(folder: str) -> Sequence[File | Uncompiled]:
    """Take the .proto files, which have comments, unless there is generated code without its .proto file."""
    protos, modules = _walk(folder)
    if protos and {name.removesuffix(".proto") + "_pb2.py" for name in protos}.issuperset(modules):
        return [Uncompiled(name, folder) for name in protos]
    return _read_generated(folder, modules)


def _walk(folder: str) -> tuple[list[str], list[str]]:
    """Return the .proto and the _pb2.py files in a folder. Linked folders come last, and no folder comes twice."""
    from pathlib import Path  # Slow to import, and a descriptor set does not need it.

    names, tops = [], [folder]
    seen = set(Path(folder).resolve().parents)  # A link to one of these leads out of what was asked for.
    for top in tops:
        for parent, folders, files in os.walk(top):
            if (real := Path(parent).resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            tops += filter(os.path.islink, (os.path.join(parent, name) for name in folders))
            names += [os.path.join(parent, name) for name in sorted(files) if not name.startswith(".")]
    return [name for name in names if name.endswith(".proto")], [name for name in names if name.endswith("_pb2.py")]


def _read_set(data: bytes, origin: str) -> list[File]:
    try:
        protos = list(FileDescriptorSet.FromString(data).file)
    except (DecodeError, UnicodeDecodeError):
        protos = []
    if protos and all(_has_names(proto) for proto in protos):
        return [File(proto, origin) for proto in protos]
    from dynmsg._formats.other_files import identify

    remedy = "protoc --include_imports --descriptor_set_out=FILE"
    if re.search(_PROTO_SOURCE, data[:65536]):
        reason = f"this is .proto source, not a descriptor set: give it a name that ends in .proto, or run {remedy}"
    elif not (reason := identify(data) or ""):
        reason = f"this is {'damaged, or not a descriptor set' if data else 'empty'}: a set is made by {remedy}"
    raise SchemaError(reason, file=origin)


def _has_names(proto: FileDescriptorProto) -> bool:
    """Say whether a file's names are text; in other data that happens to parse they are missing, or bytes."""
    return bool(proto.name) and all(type(name) is str for name in (proto.name, proto.package, *proto.dependency))


SOURCE_KINDS = (
    SourceKind(str, os.path.isdir, _read_folder),
    SourceKind(str, lambda path: path.lower().endswith(".proto"), _read_proto_file),
    SourceKind(str, lambda path: path.endswith("_pb2.py"), lambda path: _read_generated(path, [path])),
    SourceKind(str, lambda path: path.lower().endswith((".whl", ".zip")), _read_generated),
    SourceKind(str, lambda path: True, _read_set_file),
    SourceKind(
        (bytes, bytearray, memoryview), lambda data: True, lambda data: _read_set(bytes(data), "the bytes given")
    ),
    SourceKind(object, _is_set_message, _read_set_message),
)
