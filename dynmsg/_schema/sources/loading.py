"""From any sources to a checked schema."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, SchemaError, described, without_secrets
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, source_files, state_of
from dynmsg._schema.schema_files import WELL_KNOWN, File
from dynmsg._schema.sources.found import (
    Archived,
    Found,
    Packaged,
    Resource,
    Salvaged,
    Served,
    Uncompiled,
    Undecoded,
    is_resource,
)
from dynmsg._schema.sources.source_kinds import files_in_set, not_a_set, read_source
from dynmsg._schema.validity import check_file, check_maps

Root = str | os.PathLike[str] | Resource
Roots = Root | Iterable[Root]


class Surroundings(Protocol):
    """What loading needs from the layers above this one."""

    def binary_set(self, data: bytes, origin: str) -> bytes | None:
        """Return a descriptor set in binary, if the data is one in any format and compression."""

    def bundled_file(self, name: str) -> File | None:
        """Return the file with this name, if a pack has one."""


def load(
    sources: Sequence[object], include: Roots, around: Surroundings, headers: Mapping[str, str] | None = None
) -> Schema:
    if not sources:
        raise ArgumentTypeError("expected at least one source of types")
    roots = listed_roots(include)
    # The files of a schema have been checked already.
    files = [file for source in sources if isinstance(source, Schema) for file in state_of(source).files.values()]
    found = [item for source in sources if not isinstance(source, Schema) for item in _read(source, around)]
    servers = [item.address for item in found if isinstance(item, Served)]
    if headers and not servers:
        raise ArgumentValueError("headers are for a gRPC server, and no source is one")
    for address in servers:
        from dynmsg._schema.sources import reflection

        found += reflection.read(address, headers or {})
    for item in found:
        if isinstance(item, File):
            check_file(item)
            files.append(item)
    if salvaged := [item.file for item in found if isinstance(item, Salvaged)]:
        from dynmsg._schema.sources.salvage import usable

        files += usable(salvaged, files + _from_packs([*files, *salvaged], (), around))
    if any(isinstance(item, (Uncompiled, Packaged, Archived)) for item in found):
        files += _compiled(found, roots, files, around)  # Last, so that they can import the rest.
    state = PicklableState(files + _from_packs(files, (), around))
    check_maps(state)
    state.source_files = _source_files(sources, files)
    return state.schema


def listed_roots(include: Roots) -> list[Root]:
    roots = list(include) if isinstance(include, Iterable) and not isinstance(include, (str, bytes)) else [include]
    for root in roots:
        if not (isinstance(root, (str, os.PathLike)) or is_resource(root)):
            raise ArgumentTypeError(f"include must list folders, got {described(root)}")
    return roots


def _source_files(sources: Sequence[object], files: list[File]) -> tuple[str, ...]:
    paths = [os.fsdecode(source) for source in sources if isinstance(source, (str, os.PathLike))]
    paths += [path for source in sources if isinstance(source, Schema) for path in source_files(source)]
    paths += [file.path for file in files if file.path]
    return tuple(dict.fromkeys(os.path.abspath(path) for path in paths if os.path.isfile(path)))


def _read(source: object, around: Surroundings) -> Sequence[Found]:
    found = read_source(source)
    if not (found and isinstance(found[0], Undecoded)):
        return found
    data, origin = found[0]
    files = files_in_set(data, origin) or files_in_set(around.binary_set(data, origin) or b"", origin)
    if not files:
        raise not_a_set(data, origin)
    return files


def _compiled(found: list[Found], include: list[Root], known: list[File], around: Surroundings) -> list[File]:
    from tempfile import TemporaryDirectory

    from dynmsg._schema.sources import archives, protoc, resources

    given = [item for item in found if isinstance(item, (Uncompiled, Packaged))]
    given.sort(key=_outer_resources_first)
    packed = [item for item in found if isinstance(item, Archived)]
    with TemporaryDirectory() as temporary:
        copies = resources.Copies(os.path.realpath(temporary))
        roots = [os.fsdecode(root) if isinstance(root, (str, os.PathLike)) else copies.root(root) for root in include]
        protos = [copies.file(proto) for proto in given]
        origins = dict(copies.origins)
        for number, archive in enumerate(packed):
            folder = os.path.join(os.path.realpath(temporary), f"archive{number}.d")
            origins[folder] = archive.origin
            more_protos, more_roots = archives.unpacked(archive, folder)
            protos += more_protos
            roots = roots + more_roots
        copies.fetch_imports(protos, roots)
        try:
            files = protoc.compiled(protos, roots, lambda absent: known + _from_packs(known, absent, around))
        except SchemaError as error:
            error.reason = without_secrets(_as_given(error.reason, origins))
            raise
    return [
        file._replace(origin=_as_given(file.origin, origins), path=file.path and _as_given(file.path, copies.origins))
        for file in files
    ]


def _as_given(text: str, origins: Mapping[str, str]) -> str:
    """Put back what each temporary folder stands for."""
    for folder, origin in origins.items():
        text = text.replace(folder, origin).replace(folder.replace(os.sep, "/"), origin)
    return text


def _outer_resources_first(proto: Uncompiled | Packaged) -> int:
    """As on disk, a file goes by its name under the outermost of the roots."""
    return len(str(proto.default_root)) if isinstance(proto, Packaged) else 0


def _from_packs(files: list[File], wanted: Iterable[str], around: Surroundings) -> list[File]:
    """Return the packs' files that are wanted or imported, and are not among some files."""
    seen = {file.proto.name for file in files}
    pending = [*wanted, *(name for file in files for name in file.proto.dependency)]
    supplied = []
    for name in pending:
        if name not in seen and not WELL_KNOWN.fullmatch(name) and (file := around.bundled_file(name)):
            supplied.append(file)
            pending += file.proto.dependency
        seen.add(name)
    return supplied
