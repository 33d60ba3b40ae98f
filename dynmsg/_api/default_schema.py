"""The schema for work that names neither a schema nor a file, such as describing a type."""

from __future__ import annotations

import os
from collections.abc import Iterable

from dynmsg._documents.opening.project_file import project_at
from dynmsg._documents.opening.schema_input import load
from dynmsg._documents.pack import PackSchemas, first_found, packs
from dynmsg._schema.schema import Schema


def default_schema(*, include: Iterable[str | os.PathLike[str]] = ()) -> Schema:
    """Return the schema of the `dynmsg.yaml` in the working folder or above it, or else that of the default pack.

    A project file that belongs to another user is passed over with a warning. `include` is as for `load`.
    """
    project = project_at(os.curdir)
    if project is None:
        return next(iter(packs().values())).schema
    return load(project.path, include=include)


def describe(name: str, *, format: str | None = None, include: Iterable[str | os.PathLike[str]] = ()) -> str:
    """Return what `Schema.describe` does, for a name in `default_schema` or else in a pack."""
    schemas = PackSchemas(first=default_schema(include=include))
    return first_found(schemas, lambda schema: schema.describe(name, format=format))
