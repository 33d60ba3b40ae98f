"""What the source of a document stands for: one file or stream, or several."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

from dynmsg._documents.origin import Origin, origin_of
from dynmsg._documents.pack import conventions
from dynmsg._documents.read_write import FilePath
from dynmsg._errors import ArgumentValueError, listed, warn
from dynmsg._files.file_names import path_text
from dynmsg._files.listing import files_at
from dynmsg._files.reading import Stream

Sources = FilePath | Stream | Iterable[FilePath | Stream]


def expanded(source: Any) -> list[str | Stream]:
    """Return the files and streams for a path, a pattern, a folder, a URL or a stream, or for a list of these."""
    if hasattr(source, "read") and not isinstance(source, os.PathLike):
        return [source]
    if isinstance(source, (str, bytes, bytearray, memoryview, os.PathLike)) or not isinstance(source, Iterable):
        return list(files_at(path_text(source), conventions()))
    return [found for each in source for found in expanded(each)]


def origin_for(source: Sources, type: Any, options: dict[str, Any]) -> Origin:
    found = expanded(source)
    if not found:
        raise ArgumentValueError("expected at least one file, got an empty list")
    if len(found) == 1:
        return _listed(origin_of(found[0], type, **options), source)
    from dynmsg._documents.many.shards import Shards

    paths = Counter(os.path.normpath(each) for each in found if isinstance(each, str))
    if repeated := [path for path, count in paths.items() if count > 1]:
        warn(None, f"given more than once, and so read more than once: {listed(repeated)}")
    name = path_text(source) if isinstance(source, (str, os.PathLike)) else None
    return _listed(Shards(name, found, type, options), source)


def _listed(origin: Origin, source: Sources) -> Origin:
    origin.gaps = ()
    origin.is_listed = isinstance(source, (str, os.PathLike)) and expanded(source) != [path_text(source)]
    return origin
