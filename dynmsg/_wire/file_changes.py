"""Noticing that an open file has been written to. Its name, its mode and its links may change freely."""

from __future__ import annotations

import os
import time
from typing import BinaryIO

from dynmsg._errors import FileError, file_error

_TICK = 0.02  # Seconds. File systems take their times from a clock that moves in steps of up to half as much.
_SAMPLES = 64
_SAMPLE_SIZE = 256


def changed_while_read(name: str) -> FileError:
    return file_error(OSError("the file changed while it was read: try again"), name)


class StreamWatch:
    """Watches a regular file that is read from start to end. It may grow meanwhile, as a log does."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream = stream
        self._name = name
        self._opened = self._latest = os.fstat(stream.fileno())
        self._ends: list[tuple[int, bytes]] = []  # The first chunk and the latest, each after its offset.

    def check(self, chunk: bytes) -> None:
        """Raise a `FileError` unless the chunk that was just read continues those before it."""
        old, new = self._latest, os.fstat(self._stream.fileno())
        position = self._stream.tell()
        if new.st_size < old.st_size:
            raise changed_while_read(self._name)
        if (new.st_size, new.st_mtime_ns, new.st_ctime_ns) != (old.st_size, old.st_mtime_ns, old.st_ctime_ns):
            for offset, data in self._ends:
                self._stream.seek(offset)
                if self._stream.read(len(data)) != data:
                    raise changed_while_read(self._name)
            self._stream.seek(position)
        # A writer that appends moves the time just before the size, so this is judged only at the end.
        if not chunk and self._is_overwritten(new):
            time.sleep(_TICK)
            if self._is_overwritten(os.fstat(self._stream.fileno())):
                raise changed_while_read(self._name)
        self._latest = new
        self._ends[1:] = [(position - len(chunk), chunk)]

    def _is_overwritten(self, status: os.stat_result) -> bool:
        return status.st_size == self._opened.st_size and status.st_mtime_ns != self._opened.st_mtime_ns


class ContentWatch:
    """Watches a file that is read at any offset and at any time, and so must stay just as it is."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self._name = name
        self._path = os.path.realpath(name)
        self._settle(os.fstat(descriptor))
        self.size = self._status.st_size
        self._samples = self._sampled()

    def check(self) -> None:
        """Raise a `FileError` if the file may have been written to since it was opened."""
        old, new = self._status, os.fstat(self._descriptor)
        is_same = (new.st_size, new.st_mtime_ns) == (old.st_size, old.st_mtime_ns)
        if is_same and new.st_ctime_ns == old.st_ctime_ns:
            return
        # A writer can set the modification time back, but not the change time. So that must have another reason.
        has_reason = _properties(new) != _properties(old) or not self._has_its_name(new)
        if not (is_same and has_reason and self._sampled() == self._samples):
            raise file_error(OSError("the file changed after it was opened: open it again"), self._name)
        self._settle(new)

    def _settle(self, status: os.stat_result) -> None:
        self._status = status
        # A write in the same step of the clock as the last change would leave the file's times as they are.
        time.sleep(min(max(status.st_ctime + _TICK - time.time(), 0), _TICK))

    def _has_its_name(self, status: os.stat_result) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), status)
        except OSError:
            return False

    def _sampled(self) -> list[bytes]:
        """Return short stretches from all over the file, which show a rewrite that a harmless change would hide."""
        last = max(self.size - _SAMPLE_SIZE, 0)
        return [os.pread(self._descriptor, _SAMPLE_SIZE, last * index // _SAMPLES) for index in range(_SAMPLES + 1)]


def _properties(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink
