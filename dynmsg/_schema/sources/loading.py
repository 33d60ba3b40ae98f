"""`load`: from any sources to a checked schema."""

from __future__ import annotations

import os
from collections.abc import Iterable

from dynmsg._errors import ArgumentTypeError, described
from dynmsg._schema.pickling import PicklableState
from dynmsg._schema.schema import Schema, state_of
from dynmsg._schema.schema_files import File
from dynmsg._schema.sources.source_kinds import Uncompiled, read_source
from dynmsg._schema.validity import check_file, check_maps

_Path = str | os.PathLike[str]


def load(*sources: object, include: _Path | Iterable[_Path] = ()) -> Schema:
    """Load types from any number of sources into a pool of their own.

    Args:
        sources: Descriptor sets (a path, bytes or a `FileDescriptorSet`), `.proto` files or folders of them, wheels or
            folders with `_pb2.py` files (which are read, never run), and other schemas. Files may come in any order
            or twice, and well-known types may be left out.
        include: Import roots for `.proto` files. A file under none of them is compiled from its own folder.

    Raises:
        SchemaError: A source is damaged, an import is missing, or two sources conflict.
        FileError: A source cannot be read.
    """
    if not sources:
        raise ArgumentTypeError("expected at least one source of types")
    roots = list(include) if isinstance(include, Iterable) and not isinstance(include, (str, bytes)) else [include]
    for root in roots:
        if not isinstance(root, (str, os.PathLike)):
            raise ArgumentTypeError(f"include must list folders, got {described(root)}")
    # The files of a schema have been checked already.
    files = [file for source in sources if isinstance(source, Schema) for file in state_of(source).files.values()]
    found = [each for source in sources if not isinstance(source, Schema) for each in read_source(source)]
    for each in found:
        if isinstance(each, File):
            check_file(each)
            files.append(each)
    if uncompiled := [each for each in found if isinstance(each, Uncompiled)]:  # Last, so they can import the rest.
        from dynmsg._schema.sources.protoc import compiled

        files += compiled(uncompiled, [os.fsdecode(root) for root in roots], files)
    state = PicklableState(files)
    check_maps(state)
    return state.schema
