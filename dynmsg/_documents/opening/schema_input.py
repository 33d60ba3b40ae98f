"""`load`, which knows the packs, the formats and project files as well as the sources that `_schema` reads."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from dynmsg._documents.opening.project_file import FILE_NAME, read_project
from dynmsg._documents.opening.url_resources import UrlResource
from dynmsg._documents.pack import bundled, packs
from dynmsg._errors import ParseError, SchemaError, listed
from dynmsg._files.file_paths import full_path
from dynmsg._files.storage.url_forms import base_name, is_url, usual_form, with_slashes
from dynmsg._schema.schema import Schema, state_of
from dynmsg._schema.schema_files import File
from dynmsg._schema.sources import loading

_T = TypeVar("_T")


def load(*sources: object, include: loading.Roots = (), headers: Mapping[str, str] | None = None) -> Schema:
    """Load types from any number of sources into a pool of their own. Nothing in a source is run.

    Args:
        sources: Descriptor sets in any format (a path, bytes or a `FileDescriptorSet`); `.proto` files, or folders,
            zips and JARs of them; wheels or folders with `_pb2.py` files; native programs; `"py:PACKAGE"`;
            `"grpc://HOST:PORT"`; a pack's name; a `dynmsg.yaml`; `_pb2` modules, descriptors and message classes;
            `FileDescriptorProto`s; files and folders from `importlib.resources`; and other schemas. Files may come in
            any order or twice. Those that a pack has may be left out. A path may be a pattern or a URL.
        include: Import roots for `.proto` files. A file under none of them is compiled from its own folder.
        headers: What to send to gRPC servers with each request, such as `{"authorization": "Bearer ..."}`.

    Raises:
        SchemaError: A source is damaged, an import is missing, or two sources conflict.
        FileError: A source cannot be read.
    """
    resolved: list[object] = []
    projects = []
    include = [_resource_or(root) for root in loading.listed_roots(include)]
    for source in map(_resource_or, _with_patterns_expanded(sources)):
        path = str(source) if isinstance(source, UrlResource) else source
        if isinstance(path, (str, os.PathLike)) and base_name(os.fsdecode(path)) == FILE_NAME:
            project = read_project(os.fsdecode(path))
            include = [*include, *map(_resource_or, project.include)]
            projects.append(full_path(project.path))
            first_pack = next(iter(packs()))
            resolved += map(_resource_or, project.schema or [first_pack])
        else:
            resolved.append(source)
    schema = loading.load([_pack_or(source) for source in resolved], include, _Surroundings(), headers)
    urls = [str(source) for source in resolved if isinstance(source, UrlResource)]
    urls += [with_slashes(file.path) for file in state_of(schema).files.values() if file.path and is_url(file.path)]
    state_of(schema).source_files += (*projects, *dict.fromkeys(urls))
    names = [_short(os.fsdecode(source)) for source in sources if isinstance(source, (str, os.PathLike))]
    state_of(schema).name = listed(names, 3) if len(names) == len(sources) else ""
    return schema


def _with_patterns_expanded(sources: Iterable[object]) -> Iterator[object]:
    """The shells of Windows leave that to the program. A pattern that matches nothing stays, for its error."""
    for source in sources:
        if isinstance(source, str) and re.search(r"[*?[]", source) and not os.path.lexists(source):
            from glob import glob

            yield from sorted(glob(source, recursive=True)) or [source]
        else:
            yield source


def _resource_or(source: _T) -> _T | str | UrlResource:
    """Return what a source stands for if it is a URL, and else the source."""
    if not isinstance(source, str) or not is_url(source) or source.startswith(("grpc://", "grpcs://")):
        return source
    path = usual_form(source)
    return UrlResource(path) if is_url(path) else path


def _short(source: str) -> str:
    """Return what errors call a source: a path below the working folder loses its start."""
    return source.removeprefix(os.path.join(os.path.abspath(os.curdir), "")) if os.path.isabs(source) else source


def _pack_or(source: object) -> object:
    """Return the schema of the pack that a source names, or else the source. A file of that name comes first."""
    if isinstance(source, str) and source in packs() and not os.path.exists(source):
        return bundled(source)
    return source


class _Surroundings:
    def bundled_file(self, name: str) -> File | None:
        for pack in packs().values():
            files = state_of(pack.schema).files
            if name in files:
                return files[name]
        return None

    def binary_set(self, data: bytes, origin: str) -> bytes | None:
        from dynmsg._files import codec
        from dynmsg._files.detect import sniff
        from dynmsg._files.detect.detection import DESCRIPTOR_SET
        from dynmsg._files.source import Source

        source = Source(io.BytesIO(data))
        sniff.decompress(source)
        formats = [format.single_form for format in sniff.formats_of(source, None) if format.is_text]
        try:
            data = source.take_all()
        except ParseError as error:
            raise SchemaError(error.reason, file=origin) from None
        if not (formats and b"file" in data[: sniff.OPENING]):
            return data
        errors = []
        for format in formats:
            # Names are skipped since buf adds its own. Custom options are known only once the set has been read.
            try:
                found = codec.parser(bundled("descriptor")[DESCRIPTOR_SET], format, ignore_unknown=True)(
                    data
                ).toByteArray()
            except ParseError as error:
                errors.append(error)
                continue
            with suppress(SchemaError, ParseError):
                if found:
                    own = loading.load([found], (), self)
                    if DESCRIPTOR_SET in own:
                        found = codec.parser(own[DESCRIPTOR_SET], format, ignore_unknown=True)(data).toByteArray()
            return found
        raise SchemaError(f"this is not a sound descriptor set: {errors[0]}", file=origin)
