"""Finding the files that a pattern or a folder of shards stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from dynmsg._errors import file_error
from dynmsg._files import storage
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_names import Conventions, Hints
from dynmsg._files.storage import urls
from dynmsg._files.storage.open_descriptors import descriptor_of
from dynmsg._files.storage.url_forms import is_on_the_web, is_url

SHARD = re.compile(r"[-_]([0-9]{1,6})[-_]of[-_]([0-9]{1,6})(?![0-9])")


class Listing(NamedTuple):
    """What one path or URL stands for.

    Attributes:
        files: Sorted by name.
        others: The files and folders that were in the folder or matched the pattern too, and are not read.
    """

    name: str
    files: Sequence[str]
    others: Sequence[str] = ()
    is_folder: bool = False
    is_pattern: bool = False


def shard_name(name: str, index: int, count: int) -> str:
    return f"{name}-{index:05}-of-{count:05}"


def is_stored(path: str) -> bool:
    """Say whether a path can be read again, and by another process, as a pipe or an open descriptor cannot."""
    if is_url(path):
        return True
    return descriptor_of(path) is None and (os.path.isfile(path) or os.path.isdir(path))


def listing_of(name: str, conventions: Conventions) -> Listing:
    """List a path or a URL. A file that exists is never a pattern, and a model is one file."""
    if storage.is_folder(name):
        return Listing(name, [name]) if is_model(name, conventions) else _of_folder(name, conventions)
    if not re.search(r"[*?[]", name.partition("?")[0] if is_on_the_web(name) else name) or storage.exists(name):
        return Listing(name, [name])
    from glob import glob

    files, folders = [], []
    matches = urls.listing(name, is_pattern=True) if is_url(name) else glob(name, recursive=True)
    for match in sorted(matches):
        if is_url(name) and os.path.basename(match).startswith("."):
            continue
        if storage.is_folder(match) and not is_model(match, conventions):
            folders.append(match)
        else:
            files.append(match)
    if not files:
        raise file_error(FileNotFoundError(2, "No file matches this pattern"), name)
    return Listing(name, files, folders, is_pattern=True)


def is_model(folder: str, conventions: Conventions) -> bool:
    return any(storage.is_file(f"{folder.rstrip('/')}/{name}") for name in conventions.folder_files)


def _is_named_as_stream(path: str, conventions: Conventions) -> bool:
    format = Hints(path, conventions).format
    if format:
        return not FORMATS[format].is_single
    return bool(SHARD.search(os.path.basename(path)))


def is_aside(path: str) -> bool:
    """Say whether a name is one that writers of datasets give to what is not data, such as _SUCCESS or _temporary."""
    return bool(re.match(r"[._]|dynmsg\.yaml$", os.path.basename(path)))


def paths_in(folder: str) -> list[str]:
    """Return what a folder holds, sorted, without the hidden files."""
    return [path for path in storage.paths_in(folder) if not os.path.basename(path).startswith(".")]


def _of_folder(folder: str, conventions: Conventions) -> Listing:
    """List a folder's shards. If nothing is named like a stream of records, they are the files of any known format."""
    paths = paths_in(folder)
    files = [path for path in paths if not is_aside(path) and not storage.is_folder(path)]
    chosen = [path for path in files if _is_named_as_stream(path, conventions)]
    if not chosen:
        chosen = [path for path in files if Hints(path, conventions).format] or files
    if chosen:
        return Listing(folder, chosen, sorted(set(paths) - set(chosen)), is_folder=True)
    reason = f"this is a folder, and it has no shards and no {' or '.join(conventions.folder_files)}"
    raise file_error(IsADirectoryError(reason), folder)
