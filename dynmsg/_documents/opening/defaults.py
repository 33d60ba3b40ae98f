"""The schema and the type that a file's header or its project gives, where the caller gives none."""

from __future__ import annotations

import os
import weakref
from functools import lru_cache
from typing import NamedTuple

from dynmsg._documents.opening.project_file import Project, folders_above, is_trusted, project_of
from dynmsg._documents.pack import packs
from dynmsg._errors import MissingExtraError, Remedy, SchemaError, listed, warn
from dynmsg._files import storage
from dynmsg._files.detect import sniff
from dynmsg._files.storage import urls
from dynmsg._files.storage.stamps import Stamp
from dynmsg._files.storage.url_forms import is_on_the_web, is_url
from dynmsg._first_use import LOCK
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, source_files, state_of


class Defaults(NamedTuple):
    """`project` is the file that gave the type."""

    schema: Schema | None = None
    type: str | None = None
    project: str | None = None


def defaults_of(file: str, *, wants_schema: bool) -> Defaults:
    """Return the defaults for a path. A type that the header names is left for detection to find there."""
    if is_on_the_web(file) or (is_url(file) and not storage.exists(file)):
        return Defaults()
    project = project_of(file)
    comments = _comments_of(file)
    schema = _from_header(file, comments, project) if wants_schema else None
    if project is None:
        return Defaults(schema)
    if wants_schema and schema is None and project.schema:
        schema = _loaded((project.path,), ())
    return Defaults(schema, None if sniff.declared_type(comments) else project.type_of(file), project.path)


def type_in_project(file: str, project: Project | None) -> str | None:
    """Return the type that `defaults_of` would, for a file whose project is known."""
    name = project.type_of(file) if project else None
    return None if name is None or sniff.declared_type(_comments_of(file)) else name


def _comments_of(file: str) -> bytes:
    """Return the comments that a file starts with. A pipe is not looked at, since that would take from it."""
    try:
        if not storage.is_file(file) or file.startswith("/dev/"):
            return b""
        if is_url(file):
            head = urls.read_range(file, 0, sniff.HEAD)
        else:
            with open(file, "rb", buffering=0) as stream:
                head = stream.read(sniff.HEAD)
    except OSError:  # Reading it will say so.
        return b""
    return sniff.comments_of(head) if b"proto-" in head else b""


def _from_header(file: str, comments: bytes, project: Project | None) -> Schema | None:
    """Compile what `# proto-file:` and `# proto-import:` name. Many files name one that is not at hand."""
    found = {name: place for name in sniff.declared_files(comments) if (place := _place_of(name, file, project))}
    if not found:
        return None
    roots, paths = zip(*found.values(), strict=True)
    include = project.include if project else ()
    try:
        return _loaded(paths, tuple(dict.fromkeys((*include, *roots))))
    except (SchemaError, MissingExtraError) as error:
        if all(_is_known(name, path, project) for name, path in zip(found, paths, strict=True)):
            return None
        reason = f"cannot use the header's {listed(list(found))}: {error.reason}"
        raise type(error)(reason, file=file, remedy=Remedy("give the schema with {schema}")) from None


def _place_of(name: str, file: str, project: Project | None) -> tuple[str, str] | None:
    """Return the import root and the path of a header's .proto file. A project vouches for all in its own folders."""
    include = project.include if project else ()
    own = [os.path.dirname(project.path), *include] if project else []
    for folder in (*folders_above(file), *include):
        if path := storage.file_in(folder, name):
            is_in_project = any(os.path.join(folder, "").startswith(os.path.join(top, "")) for top in own)
            if is_in_project or is_trusted(path, file):
                return folder, path if is_url(path) else os.path.normpath(path)
            remedy = Remedy("to use it, give it as {schema}")
            warn(file, f"{path}, which the header names, belongs to another user, and is not used", remedy)
    return None


def _is_known(name: str, path: str, project: Project | None) -> bool:
    """Say whether a header's file is part of the project's schema or of a pack, which also have its imports."""
    schemas = [pack.schema for pack in packs().values()]
    if project and project.schema:
        schemas.append(_loaded((project.path,), ()))
    return any(name in state_of(schema).files or path in source_files(schema) for schema in schemas)


class _Loaded:
    """What was loaded from some sources. It keeps the compiled files, but lets the schema go when nothing uses it."""

    def __init__(self, schema: Schema) -> None:
        state = state_of(schema)
        self._files = state.files
        self._name = state.name
        self._source_files = state.source_files
        self._stamps = self._stamps_now()
        self._schema = weakref.ref(schema)

    def _stamps_now(self) -> list[Stamp | None]:
        return [Stamp.of(path) for path in self._source_files]

    def is_current(self) -> bool:
        return self._stamps == self._stamps_now()

    def schema(self) -> Schema:
        with LOCK:
            schema = self._schema()
            if schema is None:
                state = PicklableState(self._files.values())
                state.name = self._name
                state.source_files = self._source_files
                schema = state.schema
                self._schema = weakref.ref(schema)
            return schema


def _loaded(sources: tuple[str, ...], include: tuple[str, ...]) -> Schema:
    """Files with the same sources share one schema, and so their classes, until a file that it came from changes."""
    from dynmsg._documents.opening.schema_input import load

    latest = _latest_load(sources, include)
    if latest and latest[0].is_current():
        return latest[0].schema()
    schema = load(*sources, include=include)
    latest[:] = [_Loaded(schema)]
    return schema


@lru_cache(maxsize=32)
def _latest_load(sources: tuple[str, ...], include: tuple[str, ...]) -> list[_Loaded]:
    """Return the place for what was loaded last from some sources."""
    return []
