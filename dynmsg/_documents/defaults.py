"""The schema and the type that a file's header or its project gives, where the caller gives none."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import NamedTuple

from dynmsg._documents.project_file import Project, folders_above, project_of
from dynmsg._errors import MissingExtraError, Remedy, SchemaError, warn
from dynmsg._files.detect import sniff
from dynmsg._files.stamps import Stamp
from dynmsg._files.urls import is_url
from dynmsg._schema.schema import Schema


class Defaults(NamedTuple):
    """`project` is the file that gave the type."""

    schema: Schema | None = None
    type: str | None = None
    project: str | None = None


def defaults_of(file: str, *, wants_schema: bool) -> Defaults:
    """Return the defaults for a path. A type that the header names is left for detection to find there."""
    if is_url(file):
        return Defaults()
    project, comments = project_of(file), _comments_of(file)
    schema = _from_header(file, comments, project) if wants_schema else None
    if project is None:
        return Defaults(schema)
    if wants_schema and schema is None and project.schema:
        schema = _loaded((project.path,), (), _stamps(project.path, *project.schema))
    return Defaults(schema, None if sniff.declared_type(comments) else project.type_of(file), project.path)


def _comments_of(file: str) -> bytes:
    """Return the comments that a file starts with. A pipe is not looked at, since that would take from it."""
    try:
        if not os.path.isfile(file) or file.startswith("/dev/"):
            return b""
        with open(file, "rb", buffering=0) as stream:
            head = stream.read(sniff.HEAD)
    except OSError:  # Reading it will say so.
        return b""
    return head[: len(head) - len(sniff.content_of(head))] if b"proto-" in head else b""


def _from_header(file: str, comments: bytes, project: Project | None) -> Schema | None:
    """Compile what `# proto-file:` and `# proto-import:` name. Many files name one that is not at hand."""
    names = re.findall(
        r"#[ \t]*proto-(?:file|import):[ \t]*/*([^\s:\0\\]+\.proto)\b", comments.decode(errors="replace")
    )
    include = project.include if project else ()
    paths, roots = [], []
    for name in names:
        root = next(
            (each for each in (*folders_above(file), *include) if os.path.isfile(os.path.join(each, name))), None
        )
        if root:
            paths.append(os.path.normpath(os.path.join(root, name)))
            roots.append(root)
    if not paths:
        return None
    try:
        return _loaded(tuple(paths), tuple(dict.fromkeys((*include, *roots))), _stamps(*paths))
    except (SchemaError, MissingExtraError) as error:
        if not (project and project.schema):  # The project's schema may well have what the header alone lacks.
            warn(file, f"cannot use the proto-file header: {error.reason}", Remedy("give the schema with {schema}"))
        return None


def _stamps(*paths: str) -> tuple[Stamp | None, ...]:
    return tuple(map(Stamp.of, paths))


@lru_cache(maxsize=32)
def _loaded(sources: tuple[str, ...], include: tuple[str, ...], stamps: object) -> Schema:
    """Files with the same sources share one schema, and so their classes, until one of those sources changes."""
    from dynmsg._documents.schema_input import load

    return load(*sources, include=include)
