"""Outputs that cannot be staged and replaced: a caller's stream, an open descriptor, a device or a pipe."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from dynmsg._errors import naming_file
from dynmsg._files.storage.disk import NamedFile, buffered
from dynmsg._files.storage.open_descriptors import descriptor_of


def is_written_directly(path: str) -> bool:
    """Say whether a path names an open descriptor such as /dev/stdout, or something other than a regular file."""
    if descriptor_of(path) is not None:
        return True
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)  # One look, since another writer may remove the file meanwhile.
    except (OSError, ValueError):
        return False


@contextmanager
def opened_directly(path: str) -> Iterator[BinaryIO]:
    """Yield a stream for such a path. An open descriptor is written after its earlier output."""
    with naming_file(path):
        descriptor = descriptor_of(path)
        if os.path.isdir(path):  # Windows would call it forbidden.
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if descriptor is None:
            file = NamedFile(path, "w")
        else:
            _flush_standard_streams()  # To keep the order.
            is_ours = isinstance(descriptor, int)
            file = NamedFile(descriptor, "w", closefd=False) if is_ours else NamedFile(descriptor, "a")
    with buffered(file, path) as stream:
        yield stream


def _flush_standard_streams() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(OSError, ValueError):
            if stream:
                stream.flush()


def taking_all(stream: BinaryIO) -> BinaryIO:
    """Return a stream whose writes are whole or fail. An unbuffered file may take a part, and raise no error."""
    given: object = stream
    return _WholeWrites(given) if isinstance(given, io.RawIOBase) else stream  # type: ignore[return-value]


class _WholeWrites(io.BufferedIOBase):
    def __init__(self, file: io.RawIOBase) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        whole = rest = memoryview(data).cast("B")
        while rest:
            count = self._file.write(rest)
            if count is None:
                raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
            rest = rest[count:]
        return len(whole)
