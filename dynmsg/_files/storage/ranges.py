"""Reading parts of a file on a disk or at a URL, as a model's weights are read."""

from __future__ import annotations

import errno
import io
import os

from dynmsg._errors import file_error, naming_file
from dynmsg._files import storage
from dynmsg._files.storage import urls
from dynmsg._files.storage.stamps import Stamp

_BLOCK = 1 << 20


class RangeReader:
    """Use it in a `with` block. A local file stays open, while at a URL each `read` fetches just its own bytes."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file: io.BufferedReader | None = None

    def __enter__(self) -> RangeReader:
        if not urls.is_url(self.path):
            with naming_file(self.path):
                self._file = open(self.path, "rb")
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file:
            self._file.close()

    def stamp(self) -> Stamp:
        """Return the file's size and version."""
        stamp = Stamp.of(self._file.fileno() if self._file else self.path)
        if stamp is None:
            raise file_error(FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)), self.path)
        return stamp

    def read(self, start: int, length: int) -> bytes:
        """Return so many bytes, or fewer if the file ends before."""
        if self._file is None:
            return urls.read_range(self.path, start, length) if length else b""
        with naming_file(self.path):
            self._file.seek(start)
            return self._file.read(length)


def size_of_file(path: str) -> int:
    with RangeReader(path) as file:
        return file.stamp().size


def have_same_content(one: str, other: str) -> bool:
    with storage.open_to_read(one) as first, storage.open_to_read(other) as second, naming_file(one):
        while block := first.read(_BLOCK):
            if block != second.read(len(block)):
                return False
        return not second.read(1)
