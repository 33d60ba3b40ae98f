"""The kinds of source that `load` takes. A new kind is a function that reads it, and an entry in `SOURCE_KINDS`."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from dynmsg._descriptors.engine import Descriptor, Raw
from dynmsg._errors import ArgumentTypeError, ParseError, SchemaError, brief, described, file_error
from dynmsg._messages.content.engine_messages import serialized
from dynmsg._messages.interface import Builder, Message
from dynmsg._messages.storage.core import full_name_of
from dynmsg._schema.catalog import with_imports
from dynmsg._schema.schema_files import File
from dynmsg._schema.sources.found import (
    ARCHIVE_SUFFIXES,
    Found,
    Served,
    Uncompiled,
    Undecoded,
    has_all_protos,
    is_resource,
    no_files,
)
from dynmsg._wire.wire import MAX_SIZE, delimited

# ELF, Mach-O of 32 bits, of 64 and for several processors, Windows, a static library, and WebAssembly.
_PROGRAM_STARTS = (
    b"\x7fELF",
    b"\xce\xfa\xed\xfe",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"MZ",
    b"!<arch>",
    b"\0asm",
)
_PROTO_SOURCE = rb"(?m)^[ \t]*(syntax\s*=|edition\s*=|package [\w.]+;|message \w+\s*\{)"


class _PathText(str):
    """The text of a path object."""


class SourceKind(NamedTuple):
    """A source is of this kind if it is an instance of `types` and `accepts` it. A path arrives as a `str`."""

    types: type | tuple[type, ...]
    accepts: Callable[[Any], bool]
    read: Callable[[Any], Sequence[Found]]


def read_source(source: object) -> Sequence[Found]:
    """Return the files of a source, as the first kind that accepts it reads them."""
    if isinstance(source, os.PathLike):
        source = _PathText(os.fsdecode(source))
    if isinstance(source, str) and "\0" in source:
        raise SchemaError(f"{brief(source)} is not a valid path")
    for kind in SOURCE_KINDS:
        if isinstance(source, kind.types) and kind.accepts(source):
            try:
                return kind.read(str.__str__(source) if isinstance(source, str) else source)
            except OSError as error:
                raise file_error(error, error.filename or str(source)) from None
    expected = "a path, bytes, a FileDescriptorSet or a Schema, a FileDescriptorProto, a resource or generated code"
    raise ArgumentTypeError(f"expected {expected}, got {described(source)}")


def _is_set_message(source: object) -> bool:
    """Say whether an object is a `FileDescriptorSet`, of dynmsg or of google.protobuf."""
    return full_name_of(source) == "google.protobuf.FileDescriptorSet" and not isinstance(source, Builder)


def _is_file_message(source: object) -> bool:
    return full_name_of(source) == "google.protobuf.FileDescriptorProto" and not isinstance(source, Builder)


def _are_file_messages(source: Sequence[object]) -> bool:
    return bool(source) and all(map(_is_file_message, source))


def _read_set_message(source: Message | Raw) -> Sequence[Found]:
    origin = "the FileDescriptorSet given"
    return _read_set(_bytes_of(source, origin), origin)


def _read_file_messages(sources: Sequence[Message | Raw]) -> list[File]:
    origin = "the FileDescriptorProto given"
    files = files_in_set(b"".join(delimited(1, _bytes_of(source, origin)) for source in sources), origin)
    if not files:
        raise SchemaError("it has no name, has a name that is not text, or is nested too deeply", file=origin)
    return files


def _bytes_of(message: Message | Raw, origin: str) -> bytes:
    try:
        return bytes(message.toByteArray() if isinstance(message, Message) else serialized(message))
    except ParseError as error:
        raise SchemaError(error.reason, file=origin) from None


def _read_set_file(path: str) -> Sequence[Found]:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_SIZE:
            raise SchemaError("it is past the limit of 2 GiB for a source", file=path)
        return _read_set(file.read(), path)


def _read_proto_file(path: str) -> list[Uncompiled]:
    os.stat(path)  # A missing file gets our error, not protoc's.
    return [Uncompiled(path, os.path.dirname(path) or os.curdir)]


def _read_generated(path: str, modules: list[str]) -> list[File]:
    from dynmsg._schema.sources import generated_code

    files = generated_code.in_files(modules)
    if not files:
        raise no_files(path)
    return files


def _read_folder(folder: str) -> Sequence[Found]:
    protos, modules = _walk(folder)
    if has_all_protos(protos, modules):
        return [Uncompiled(name, folder) for name in protos]
    return _read_generated(folder, modules)


def _read_package(source: str) -> Sequence[Found]:
    """Take an installed package's generated code, which needs no compiler, or else its .proto files."""
    from dynmsg._schema.sources import installed

    name = source.removeprefix("py:")
    paths = installed.paths_of(name)
    walked = [_walk(path) if os.path.isdir(path) else ([], [path]) for path in paths]
    modules = [module for _, modules in walked for module in modules]
    if not modules and any(protos for protos, _ in walked):
        roots = (os.path.join(path, *[os.pardir] * len(name.split("."))) for path in paths)
        return [Uncompiled(proto, root) for root, (protos, _) in zip(roots, walked, strict=True) for proto in protos]
    files = _read_generated(source, modules)
    return [*files, *installed.imported_by(files)]


def _descriptor_in(source: object) -> Descriptor | None:
    """Return the descriptor of a generated module, a message class or a descriptor of any kind."""
    if isinstance(source, type) and issubclass(source, Message) and source is not Message:
        return source.getDescriptor()
    found = getattr(source, "DESCRIPTOR", None) if isinstance(source, (type, ModuleType)) else source
    return found if hasattr(getattr(found, "file", found), "serialized_pb") else None


def _read_descriptor(source: object) -> list[File]:
    descriptor = _descriptor_in(source)
    files = with_imports([getattr(descriptor, "file", descriptor)])
    return [File(FileDescriptorProto.FromString(file.serialized_pb), "google.protobuf") for file in files.values()]


def _in_module(name: str) -> Callable[..., Sequence[Found]]:
    """Return the function `read` of a module of this package, which is imported only when such a source comes."""

    def read(*arguments: object) -> Sequence[Found]:
        found: Sequence[Found] = import_module(f"dynmsg._schema.sources.{name}").read(*arguments)
        return found

    return read


def _walk(folder: str) -> tuple[list[str], list[str]]:
    """Return the .proto and the _pb2.py files in a folder. Linked folders come last, and no folder comes twice."""
    from pathlib import Path  # Slow to import, and a descriptor set does not need it.

    names = []
    tops = [folder]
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


def _read_set(data: bytes, origin: str) -> Sequence[Found]:
    if data.startswith(_PROGRAM_STARTS):
        return _in_module("programs")(data, origin)
    return files_in_set(data, origin) or [Undecoded(data, origin)]


def files_in_set(data: bytes, origin: str) -> list[File]:
    """Return the files of a descriptor set in binary, or none if the data is something else."""
    try:
        protos = list(FileDescriptorSet.FromString(data).file)
    except (DecodeError, UnicodeDecodeError):
        return []
    return [File(proto, origin) for proto in protos] if all(map(_has_names, protos)) else []


def not_a_set(data: bytes, origin: str) -> SchemaError:
    from dynmsg._formats.faults.other_files import identify

    remedy = "protoc --include_imports --descriptor_set_out=FILE"
    if re.search(_PROTO_SOURCE, data[:65536]):
        reason = f"this is .proto source, not a descriptor set: give it a name that ends in .proto, or run {remedy}"
    elif other_format := identify(data):
        reason = other_format
    else:
        reason = f"this is {'damaged, or not a descriptor set' if data else 'empty'}: a set is made by {remedy}"
    return SchemaError(reason, file=origin)


def _has_names(proto: FileDescriptorProto) -> bool:
    """Say whether a file's names are text; in other data that happens to parse they are missing, or bytes."""
    return bool(proto.name) and all(type(name) is str for name in (proto.name, proto.package, *proto.dependency))


def _is_named(start: str) -> Callable[[str], bool]:
    """Return the test for a source that is a name and not a path. A `pathlib.Path` never is."""
    return lambda text: not isinstance(text, _PathText) and text.startswith(start) and not os.path.exists(text)


SOURCE_KINDS = (
    SourceKind(str, _is_named("py:"), _read_package),
    *(SourceKind(str, _is_named(start), lambda address: [Served(address)]) for start in ("grpc://", "grpcs://")),
    SourceKind(str, os.path.isdir, _read_folder),
    SourceKind(str, lambda path: path.lower().endswith(".proto"), _read_proto_file),
    SourceKind(str, lambda path: path.endswith("_pb2.py"), lambda path: _read_generated(path, [path])),
    SourceKind(str, lambda path: path.lower().endswith(ARCHIVE_SUFFIXES), _in_module("archives")),
    SourceKind(str, lambda path: True, _read_set_file),
    SourceKind(
        (bytes, bytearray, memoryview), lambda data: True, lambda data: _read_set(bytes(data), "the bytes given")
    ),
    SourceKind(object, _is_set_message, _read_set_message),
    SourceKind(object, _is_file_message, lambda message: _read_file_messages([message])),
    SourceKind(Sequence, _are_file_messages, _read_file_messages),
    SourceKind(io.BufferedIOBase, lambda file: not file.closed, lambda file: _read_set(file.read(), "the file given")),
    SourceKind(object, is_resource, _in_module("resources")),
    SourceKind(object, lambda source: _descriptor_in(source) is not None, _read_descriptor),
)
