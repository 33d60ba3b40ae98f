"""From the files of several sources to one pool: each file once, after its imports."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto

from dynmsg._descriptors.engine import PURE_PYTHON, Raw
from dynmsg._errors import SchemaError, brief

WELL_KNOWN = re.compile(
    r"google/protobuf/(any|api|compiler/plugin|descriptor|duration|empty|field_mask|source_context|struct|timestamp"
    r"|type|wrappers)\.proto"
)


class File(NamedTuple):
    proto: FileDescriptorProto
    origin: str  # The source that it came from, for errors.
    path: str | None = None  # Its .proto file or generated code, where that is a file of its own on this machine.


def ordered(files: Iterable[File]) -> list[File]:
    """Drop repeats, supply missing well-known types, and put each file after its imports."""
    by_name = distinct(files)
    done: dict[str, File] = {}
    for first in list(by_name):
        chain = {first: iter(by_name[first].proto.dependency)}
        while chain:
            name = next(reversed(chain))
            wanted = next((each for each in chain[name] if each not in done), None)
            if wanted is None:
                done[name] = by_name[name]
                del chain[name]
            elif wanted in chain:
                raise SchemaError(
                    f"files import each other: {' -> '.join([*chain, wanted])}", file=by_name[name].origin
                )
            else:
                if wanted not in by_name:
                    by_name[wanted] = _supplied(wanted, by_name[name])
                chain[wanted] = iter(by_name[wanted].proto.dependency)
    return list(done.values())


def distinct(files: Iterable[File]) -> dict[str, File]:
    by_name: dict[str, File] = {}
    for file in files:
        known = by_name.setdefault(file.proto.name, file)
        if known is not file:
            by_name[file.proto.name] = _one_of(known, file)
    return by_name


def _one_of(known: File, other: File) -> File:
    """Choose between two files of one name: the one with comments, or the newer of a well-known one."""
    name = known.proto.name
    if same_meaning(known.proto, other.proto):
        return known if known.proto.HasField("source_code_info") else other
    if WELL_KNOWN.fullmatch(name):  # Their newer versions only add to them, so the larger is the newer.
        return max(known, other, key=lambda file: _normalized(file.proto).ByteSize())
    where = f"twice in {known.origin}" if known.origin == other.origin else f"in {known.origin} and in {other.origin}"
    ours, theirs = (dict(symbols(_normalized(file.proto))) for file in (known, other))
    first = next((symbol for symbol in {**ours, **theirs} if ours.get(symbol) != theirs.get(symbol)), None)
    differing = f" ({first} differs)" if first else ""
    raise SchemaError(f"{name} is {where}, with different content{differing}: load each version as a schema of its own")


def same_meaning(one: FileDescriptorProto, other: FileDescriptorProto) -> bool:
    return _normalized(one) == _normalized(other)


def _normalized(proto: FileDescriptorProto) -> FileDescriptorProto:
    """Copy a file without what depends on the compiler and its flags."""
    # This leaves out the file's own unknown fields, where buf notes how it was built.
    parts = {field.name: value for field, value in proto.ListFields() if not field.is_extension}
    copy = FileDescriptorProto(**{**parts, "source_code_info": None})
    if not copy.options.HasField("features"):
        copy.ClearField("options")
    if copy.syntax == "proto2":
        copy.ClearField("syntax")
    for field in (
        *copy.extension,
        *(each for message in messages_of(copy) for each in (*message.field, *message.extension)),
    ):
        if field.json_name == _default_json_name(field.name):
            field.ClearField("json_name")
        if field.default_value and field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
            with suppress(ValueError):  # Compilers spell numbers differently: 1e+09 and 1000000000.
                kind = "f" if field.type == field.TYPE_FLOAT else "d"
                field.default_value = repr(array(kind, [float(field.default_value)])[0])
    return copy


def _default_json_name(name: str) -> str:
    return re.sub(r"_+(.?)", lambda match: match[1].upper(), name)


def messages_of(proto: FileDescriptorProto) -> Iterator[DescriptorProto]:
    pending = list(proto.message_type)
    while pending:
        message = pending.pop()
        pending += message.nested_type
        yield message


def symbols(proto: FileDescriptorProto) -> Iterator[tuple[str, object]]:
    """Yield the full name and the definition of all that a file declares at its top level."""
    prefix = f"{proto.package}." if proto.package else ""
    values = (value for enum in proto.enum_type for value in enum.value)
    for each in (*proto.message_type, *proto.enum_type, *proto.extension, *proto.service, *values):
        yield prefix + each.name, each  # type: ignore[attr-defined]


def _supplied(name: str, importer: File) -> File:
    if not WELL_KNOWN.fullmatch(name):
        reason = (
            f"{importer.proto.name} imports {name}, which no source has: "
            "compile with protoc --include_imports, or give the source that has it too"
        )
        raise SchemaError(reason, file=importer.origin)
    return well_known_file(name)


def well_known_file(name: str) -> File:
    module = import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
    return File(FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb), "google.protobuf")


def add(pool: Raw, file: File, earlier: Iterable[File]) -> None:
    """Add a file to a pool, or say why the engine refuses it."""
    proto = file.proto
    try:
        try:
            pool.AddSerializedFile(proto.SerializeToString())
        except TypeError:
            if PURE_PYTHON or not any(map(_has_json_clash, messages_of(proto))):  # Only upb minds a clash.
                raise
            pool.AddSerializedFile(_with_json_clashes_allowed(proto).SerializeToString())
    except (TypeError, ValueError, LookupError) as error:
        own = dict(symbols(proto))
        for other in earlier:
            for symbol in (symbol for symbol, _ in symbols(other.proto) if symbol in own):
                reason = (
                    f"{symbol} is defined in both {other.proto.name} and {proto.name}: if they are one file, "
                    "compile it under one import root; if not, load each as a schema of its own"
                )
                raise SchemaError(reason, file=file.origin) from None
        cause = str(error).rpartition("descriptor pool: ")[2].strip()
        raise invalid(file, brief(cause, 300)) from None


def invalid(file: File, fault: str) -> SchemaError:
    return SchemaError(f"{brief(file.proto.name, 200)} is not a valid file: {fault}", file=file.origin)


def _has_json_clash(message: DescriptorProto) -> bool:
    """Say whether two fields answer to the same key in JSON, where each has its own name and its JSON name."""
    keys = [key for field in message.field for key in {field.name, field.json_name or _default_json_name(field.name)}]
    return len(set(keys)) < len(keys)


def _with_json_clashes_allowed(proto: FileDescriptorProto) -> FileDescriptorProto:
    """protoc lets a proto2 message have both `foo_bar` and `fooBar`; the pool needs an option to agree."""
    copy = FileDescriptorProto()
    copy.CopyFrom(proto)
    for message in messages_of(copy):
        message.options.deprecated_legacy_json_field_conflicts = True
    return copy
