"""Reading parts of a file on a disk or at a URL, as a model's weights are read."""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Iterator
from typing import BinaryIO

from dynmsg._errors import file_error, naming_file
from dynmsg._files import storage
from dynmsg._files.storage import disk, urls
from dynmsg._files.storage.stamps import Stamp
from dynmsg._files.storage.url_forms import is_url
from dynmsg._wire.lazy_bytes import BLOCK, LazyBytes, copy_directly

_REQUEST = 1 << 24  # The most bytes that are fetched from a URL at once.


class RangeReader:
    """Use it in a `with` block. A local file stays open, while at a URL each `read` fetches just its own bytes.

    If the server sends only whole files, the bytes come from a temporary copy.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._file: io.BufferedReader | None = None

    def __enter__(self) -> RangeReader:
        self._copy = urls.copy_for_ranges(self.path) if is_url(self.path) else None
        if self._copy or not is_url(self.path):
            with naming_file(self.path):
                self._file = io.BufferedReader(disk.open_to_read(self._copy.path if self._copy else self.path))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file:
            self._file.close()

    def stamp(self) -> Stamp:
        """Return the file's size and version."""
        stamp = Stamp.of(self._file.fileno() if self._file and not self._copy else self.path)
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

    def copy(self, start: int, length: int, stream: BinaryIO) -> int:
        """Have the system copy some bytes to a stream if it can, and return how many it has."""
        return 0 if self._file is None else copy_directly(self._file.fileno(), start, length, stream)


class FileRange(LazyBytes):
    """Some bytes of a file, which is opened for each reading. It is a `FileError` if it no longer has its stamp."""

    def __init__(self, path: str, stamp: Stamp, offset: int, length: int) -> None:
        super().__init__(length)
        self.path, self.stamp, self.offset = path, stamp, offset

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, FileRange) and vars(other) == vars(self)) or super().__eq__(other)

    def chunks(self, start: int, stop: int) -> Iterator[bytes]:
        step = _REQUEST if is_url(self.path) else BLOCK
        with RangeReader(self.path) as file:
            for position in range(start, stop, step):
                length = min(step, stop - position)
                chunk = file.read(self.offset + position, length)
                is_last = position + length == stop
                if len(chunk) < length or is_last or not is_url(self.path):  # There, a stamp takes a request.
                    self._require_unchanged(file, is_complete=len(chunk) == length)
                yield chunk

    def write(self, stream: BinaryIO, start: int, stop: int) -> None:
        with RangeReader(self.path) as file:
            done = file.copy(self.offset + start, stop - start, stream)
            if done:
                self._require_unchanged(file, is_complete=True)
        if start + done < stop:
            super().write(stream, start + done, stop)

    def _require_unchanged(self, file: RangeReader, is_complete: bool) -> None:
        if not is_complete or file.stamp() != self.stamp:
            raise file_error(OSError("the file changed while it was in use"), self.path)


def stamp_of_file(path: str) -> Stamp:
    with RangeReader(path) as file:
        return file.stamp()


def whole_file(path: str) -> FileRange:
    stamp = stamp_of_file(path)
    return FileRange(path, stamp, 0, stamp.size)


def have_same_content(one: str, other: str) -> bool:
    with storage.open_to_read(one) as first, storage.open_to_read(other) as second, naming_file(one):
        while block := first.read(BLOCK):
            if block != second.read(len(block)):
                return False
        return not second.read(1)
