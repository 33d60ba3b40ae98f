"""A file or a folder at a URL, in the form in which `load` takes a package's resources."""

from __future__ import annotations

import os
from collections.abc import Iterator

from dynmsg._files import storage
from dynmsg._files.storage.url_forms import base_name, folder_name


class UrlResource:
    def __init__(self, url: str, is_folder: bool | None = None) -> None:
        self._url = url.rstrip("/")
        self._is_folder = is_folder  # If a listing has told it.
        self.name = base_name(self._url)

    def __str__(self) -> str:
        return self._url

    @property
    def parent(self) -> UrlResource:
        """The folder in which a .proto file's imports are looked for."""
        return UrlResource(folder_name(self._url))

    def file_named(self, name: str) -> UrlResource | None:
        url = storage.file_in(self._url, name)
        return UrlResource(url) if url else None

    def is_dir(self) -> bool:
        return storage.is_folder(self._url) if self._is_folder is None else self._is_folder

    def is_file(self) -> bool:
        return storage.is_file(self._url)

    def iterdir(self) -> Iterator[UrlResource]:
        subfolders = storage.subfolders_of(self._url)
        for url in storage.paths_in(self._url):
            yield UrlResource(url, os.path.basename(url) in subfolders)

    def read_bytes(self) -> bytes:
        with storage.open_to_read(self._url) as file:
            return file.read()
