"""Reading the files out of what `load` is given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError

from dynmsg._errors import ArgumentTypeError, ParseError, SchemaError, brief, described, file_error
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._schema.schema_files import File
from dynmsg._schema.validity import check_file

_PROTO_SOURCE = rb"(?m)^[ \t]*(syntax\s*=|edition\s*=|package [\w.]+;|message \w+\s*\{)"


def files_of(sources: Iterable[Any], include: list[str], known: list[File]) -> list[File]:
    """Return the known files and those of the sources. .proto files are compiled last, so they can import the rest."""
    files = list(known)
    protos: list[tuple[str, str]] = []
    for source in sources:
        if isinstance(source, (bytes, bytearray, memoryview)):
            files += descriptor_set(bytes(source), "the bytes given")
        elif (data := _serialized_set(source)) is not None:
            files += descriptor_set(data, "the FileDescriptorSet given")
        elif isinstance(source, (str, os.PathLike)):
            path = os.fsdecode(source)
            if "\0" in path:
                raise SchemaError(f"{brief(path)} is not a valid path")
            try:
                files += _read_path(path, protos)
            except OSError as error:
                raise file_error(error, error.filename or path) from None
        else:
            raise ArgumentTypeError(f"expected a path, bytes, a FileDescriptorSet or a Schema, got {described(source)}")
    for file in files[len(known) :]:
        check_file(file)
    if protos:
        from dynmsg._schema.sources.protoc import compiled

        files += compiled(protos, include, files)
    return files


def _serialized_set(source: Any) -> bytes | None:
    is_ours = hasattr(source, "toByteArray") and hasattr(source, "getDescriptor")
    descriptor = source.getDescriptor() if is_ours else getattr(source, "DESCRIPTOR", None)
    if getattr(descriptor, "full_name", None) != FileDescriptorSet.DESCRIPTOR.full_name or isinstance(source, type):
        return None
    try:
        return bytes(source.toByteArray() if is_ours else serialized(source))
    except ParseError as error:
        raise SchemaError(error.reason, file="the FileDescriptorSet given") from None


def _read_path(path: str, protos: list[tuple[str, str]]) -> list[File]:
    """Return a path's files; those that need compiling go to `protos` instead, each with its default import root."""
    if os.path.isdir(path):
        sources, generated = _walk(path)
        beside = {name.removesuffix(".proto") + "_pb2.py" for name in sources}
        if sources and beside.issuperset(generated):
            protos += [(name, path) for name in sources]
            return []
    elif path.lower().endswith(".proto"):
        os.stat(path)
        protos.append((path, os.path.dirname(path) or os.curdir))
        return []
    elif path.endswith("_pb2.py"):
        generated = [path]
    elif path.lower().endswith((".whl", ".zip")):
        generated = None
    else:
        with open(path, "rb") as file:
            return descriptor_set(file.read(), path)
    from dynmsg._schema.sources import generated_code

    files = generated_code.in_archive(path) if generated is None else generated_code.in_files(generated)
    if not files:
        raise SchemaError("there are no .proto files here, and no _pb2.py files with a descriptor", file=path)
    return files


def _walk(folder: str) -> tuple[list[str], Any]:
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


def descriptor_set(data: bytes, origin: str) -> list[File]:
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


def _has_names(proto: Any) -> bool:
    """Say whether a file's names are text; in other data that happens to parse they are missing, or bytes."""
    return bool(proto.name) and all(type(name) is str for name in (proto.name, proto.package, *proto.dependency))
