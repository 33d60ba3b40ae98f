"""Noticing that an open file has been written to. Its name, its mode and its links may change freely."""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import BinaryIO, NamedTuple

from dynmsg._errors import FileError, file_error

_TICK = 0.02  # Seconds. File systems take their times from a clock that moves in steps of up to half as much.
_WINDOWS_EPOCH = 116_444_736 * 10**9  # From 1601 to 1970, in units of 100 nanoseconds.
_SAMPLES = 64
_SAMPLE_SIZE = 256
_SEEKING = threading.Lock()


def read_at(descriptor: int, length: int, offset: int) -> bytes:
    """Read without moving the file's position, which others share."""
    if sys.platform != "win32":
        return os.pread(descriptor, length, offset)
    with _SEEKING:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, length)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)


class _Status(NamedTuple):
    """What is known of an open file. A writer can set back when it was `modified`, but not when it was `changed`."""

    size: int
    modified: int
    changed: int
    system: os.stat_result

    @classmethod
    def of(cls, descriptor: int) -> _Status:
        status = os.fstat(descriptor)
        changed = status.st_ctime_ns
        if sys.platform == "win32":  # There, Python gives the time of creation.
            import ctypes
            import msvcrt

            basic_info = (ctypes.c_int64 * 5)()  # Created, read, written, changed, and the attributes.
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
            if ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info)):
                changed = (basic_info[3] - _WINDOWS_EPOCH) * 100
        return cls(status.st_size, status.st_mtime_ns, changed, status)


def changed_while_read(name: str) -> FileError:
    return file_error(OSError("the file changed while it was read: try again"), name)


class StreamWatch:
    """Watches a regular file that is read from start to end. It may grow meanwhile, as a log does."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream = stream
        self._name = name
        self._opened = self._latest = _Status.of(stream.fileno())
        self._ends: list[tuple[int, bytes]] = []  # The first chunk and the latest, each after its offset.

    def check(self, chunk: bytes) -> None:
        """Raise a `FileError` unless the chunk that was just read continues those before it."""
        old, new = self._latest, _Status.of(self._stream.fileno())
        position = self._stream.tell()
        if new.size < old.size:
            raise changed_while_read(self._name)
        if (new.size, new.modified, new.changed) != (old.size, old.modified, old.changed):
            for offset, data in self._ends:
                self._stream.seek(offset)
                if self._stream.read(len(data)) != data:
                    raise changed_while_read(self._name)
            self._stream.seek(position)
        # A writer that appends moves the time just before the size, so this is judged only at the end.
        if not chunk and self._is_overwritten(new):
            time.sleep(_TICK)
            if self._is_overwritten(_Status.of(self._stream.fileno())):
                raise changed_while_read(self._name)
        self._latest = new
        self._ends[1:] = [(position - len(chunk), chunk)]

    def _is_overwritten(self, status: _Status) -> bool:
        return status.size == self._opened.size and status.modified != self._opened.modified


class ContentWatch:
    """Watches a file that is read at any offset and at any time, and so must stay just as it is."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self._name = name
        self._path = os.path.realpath(name)
        self._settle(_Status.of(descriptor))
        self.size = self._status.size
        self._samples = self._sampled()

    def check(self) -> None:
        """Raise a `FileError` if the file may have been written to since it was opened."""
        old, new = self._status, _Status.of(self._descriptor)
        is_same = (new.size, new.modified) == (old.size, old.modified)
        if is_same and new.changed == old.changed:
            return
        # The change must have another reason than a write.
        has_reason = _properties(new.system) != _properties(old.system) or not self._has_its_name(new)
        if not (is_same and has_reason and self._sampled() == self._samples):
            raise file_error(OSError("the file changed after it was opened: open it again"), self._name)
        self._settle(new)

    def _settle(self, status: _Status) -> None:
        self._status = status
        # A write in the same step of the clock as the last change would leave the file's times as they are.
        time.sleep(min(max(status.changed / 1e9 + _TICK - time.time(), 0), _TICK))

    def _has_its_name(self, status: _Status) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), status.system)
        except OSError:
            return False

    def _sampled(self) -> list[bytes]:
        """Return short stretches from all over the file, which show a rewrite that a harmless change would hide."""
        last = max(self.size - _SAMPLE_SIZE, 0)
        return [read_at(self._descriptor, _SAMPLE_SIZE, last * index // _SAMPLES) for index in range(_SAMPLES + 1)]


def _properties(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, getattr(status, "st_file_attributes", 0)
