"""Where files are kept: on a disk or at a URL. These functions serve both, and a `Transaction` writes to both."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from dynmsg._errors import naming_file
from dynmsg._files.storage import disk, urls
from dynmsg._files.storage.open_descriptors import descriptor_of
from dynmsg._files.storage.url_forms import is_url, joined


class Storage(Protocol):
    """What the modules `disk` and `urls` both have."""

    def exists(self, path: str, /) -> bool: ...
    def is_file(self, path: str, /) -> bool: ...
    def is_folder(self, path: str, /) -> bool: ...
    def paths_in(self, folder: str, /) -> list[str]: ...
    def subfolders_of(self, folder: str, /) -> set[str]: ...
    def real_path(self, path: str, /) -> str: ...
    def open_to_read(self, path: str, /) -> io.RawIOBase: ...
    def keep_as(self, path: str, backup: str, /) -> None: ...
    def move(self, staged: str, target: str, /) -> None: ...
    def remove(self, path: str, /) -> None: ...


def storage_of(path: str) -> Storage:
    return urls if is_url(path) else disk


def exists(path: str) -> bool:
    """Say whether anything has this name, be it only a broken link."""
    return storage_of(path).exists(path)


def is_file(path: str) -> bool:
    return storage_of(path).is_file(path)


def is_stored_file(path: str) -> bool:
    """Say whether a path is a file in a folder, and not a pipe or an open descriptor, which may lead to one."""
    return is_file(path) and (is_url(path) or descriptor_of(path) is None)


def is_folder(path: str) -> bool:
    return storage_of(path).is_folder(path)


def paths_in(folder: str) -> list[str]:
    """Return the paths of all that a folder holds, sorted."""
    with naming_file(folder):
        return sorted(storage_of(folder).paths_in(folder))


def subfolders_of(folder: str) -> set[str]:
    """Return the names of the folders in a folder, without links. At a URL, asking about each name would be slow."""
    with naming_file(folder):
        return storage_of(folder).subfolders_of(folder)


def file_in(folder: str, name: str) -> str | None:
    """Return the path of a file that is looked for, if it is there and may be seen."""
    path = joined(folder, name) if is_url(folder) else os.path.join(folder, name)
    with suppress(PermissionError):  # Many users may read only a part of a bucket, or may not list it.
        if path and is_file(path):
            return path
    return None


def files_below(folder: str) -> Iterator[str]:
    """Yield the files in a folder and in its sub-folders, if it exists. Links to folders are not followed."""
    if is_folder(folder):
        for path in paths_in(folder):
            if is_file(path):
                yield path
            elif not os.path.islink(path):
                yield from files_below(path)


def real_path(path: str) -> str:
    """Return a path with its links followed."""
    return storage_of(path).real_path(path)


def open_to_read(path: str) -> io.RawIOBase:
    with naming_file(path):
        return storage_of(path).open_to_read(path)
