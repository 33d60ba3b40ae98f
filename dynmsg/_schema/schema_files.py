"""From the files of several sources to one pool: each file once, after its imports."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from importlib import import_module
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from dynmsg._descriptors.engine import PURE_PYTHON, Raw
from dynmsg._errors import SchemaError, brief

WELL_KNOWN = re.compile(
    r"google/protobuf/(any|api|compiler/plugin|descriptor|duration|empty|field_mask|source_context|struct|timestamp"
    r"|type|wrappers)\.proto"
)


class File(NamedTuple):
    proto: FileDescriptorProto
    origin: str  # The source that it came from, for errors.
    path: str | None = None  # Its .proto file or generated code, where that is a file of its own, here or at a URL.


def ordered(files: Iterable[File]) -> list[File]:
    """Drop repeats, supply missing well-known types, and put each file after its imports, in protoc's order."""
    by_name = _in_order_of_mention(distinct(files))
    sorter = TopologicalSorter({name: file.proto.dependency for name, file in by_name.items()})
    try:
        sorter.prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        raise SchemaError(f"files import each other: {' -> '.join(circle)}", file=by_name[circle[-2]].origin) from None
    ranks = {name: rank for rank, name in enumerate(by_name)}
    ready: list[tuple[int, str]] = []
    result = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heappush(ready, (ranks[name], name))
        _, first = heappop(ready)
        result.append(by_name[first])
        sorter.done(first)
    return result


def _in_order_of_mention(given: dict[str, File]) -> dict[str, File]:
    """Return the files as a reader meets them who follows each import at once, with the well-known ones supplied."""
    met: dict[str, File] = {}
    pending = list(reversed(given.values()))
    while pending:
        file = pending.pop()
        if file.proto.name not in met:
            met[file.proto.name] = file
            imports = [given.get(name) or _supplied(name, file) for name in file.proto.dependency if name not in met]
            pending += reversed(imports)
    return met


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
    changed = [symbol for symbol in ours | theirs if ours.get(symbol) != theirs.get(symbol)]
    differing = f" ({changed[0]} differs)" if changed else ""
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
    for field in fields_of(copy):
        if field.json_name == default_json_name(field.name):
            field.ClearField("json_name")
        if field.default_value and field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
            with suppress(ValueError):  # Compilers spell numbers differently: 1e+09 and 1000000000.
                kind = "f" if field.type == field.TYPE_FLOAT else "d"
                field.default_value = repr(array(kind, [float(field.default_value)])[0])
    return copy


def default_json_name(name: str) -> str:
    return re.sub(r"_+(.?)", lambda match: match[1].upper(), name)


def messages_of(proto: FileDescriptorProto) -> Iterator[DescriptorProto]:
    pending = list(proto.message_type)
    while pending:
        message = pending.pop()
        pending += message.nested_type
        yield message


def fields_of(proto: FileDescriptorProto) -> Iterator[FieldDescriptorProto]:
    """Yield all fields and extensions that a file declares, at any depth."""
    yield from proto.extension
    for message in messages_of(proto):
        yield from message.field
        yield from message.extension


def has_extensions(proto: FileDescriptorProto) -> bool:
    return bool(proto.extension) or any(message.extension for message in messages_of(proto))


def symbols(proto: FileDescriptorProto) -> Iterator[tuple[str, object]]:
    """Yield the full name and the definition of all that a file declares at its top level."""
    prefix = f"{proto.package}." if proto.package else ""
    values = [value for enum in proto.enum_type for value in enum.value]
    for declarations in (proto.message_type, proto.enum_type, proto.extension, proto.service, values):
        for declaration in declarations:
            yield prefix + declaration.name, declaration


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
            shared = [symbol for symbol, _ in symbols(other.proto) if symbol in own]
            if shared:
                reason = (
                    f"{shared[0]} is defined in both {other.proto.name} and {proto.name}: if they are one file, "
                    "compile it under one import root; if not, load each as a schema of its own"
                )
                raise SchemaError(reason, file=file.origin) from None
        cause = str(error).rpartition("descriptor pool: ")[2].strip()
        raise invalid(file, brief(cause, 300)) from None


def invalid(file: File, fault: str) -> SchemaError:
    return SchemaError(f"{brief(file.proto.name, 200)} is not a valid file: {fault}", file=file.origin)


def _has_json_clash(message: DescriptorProto) -> bool:
    """Say whether two fields answer to the same key in JSON, where each has its own name and its JSON name."""
    keys = [key for field in message.field for key in {field.name, field.json_name or default_json_name(field.name)}]
    return len(set(keys)) < len(keys)


def _with_json_clashes_allowed(proto: FileDescriptorProto) -> FileDescriptorProto:
    """protoc lets a proto2 message have both `foo_bar` and `fooBar`; the pool needs an option to agree."""
    copy = FileDescriptorProto()
    copy.CopyFrom(proto)
    for message in messages_of(copy):
        message.options.deprecated_legacy_json_field_conflicts = True
    return copy
