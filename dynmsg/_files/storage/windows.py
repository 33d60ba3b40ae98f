"""What a disk needs on Windows, where an open file cannot be replaced, and access lists take the place of modes."""

from __future__ import annotations

import ctypes
import errno
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes

assert sys.platform == "win32"  # Elsewhere, type checkers skip the rest.

import msvcrt  # noqa: E402

_READ, _OPEN_EXISTING = 0x8000_0000, 3
_SHARE_ALL = 7  # Others may read, write, and rename or delete.
_ACCESS_LIST = 4
_EXCLUSIVE_OR_FAIL = 3
_LOCKED_BY_ANOTHER = 33

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_NO_HANDLE = wintypes.HANDLE(-1).value


def open_to_read(path: str) -> io.FileIO:
    """Python's own `open` would keep the file from being renamed or deleted."""
    if not os.path.isfile(path):
        if os.path.isdir(path):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        return io.FileIO(path)
    handle = _kernel.CreateFileW(path, wintypes.DWORD(_READ), _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
    if handle == _NO_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    file = io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))
    file.name = path
    return file


def real_path(path: str) -> str:
    """Take only its spelling from a file itself.

    `os.path.realpath` opens a file and asks for its name. While another writer replaces the file, that gives the name
    to which it was moved aside, or another spelling of its folder.
    """
    if os.path.islink(path) or os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.abspath(path))
    stored_name = os.path.basename(os.path.realpath(path))
    if stored_name.lower() == name.lower() or "~" in name:  # The second is a short name, such as SAVED_~1.PB.
        name = stored_name
    return os.path.join(os.path.realpath(folder), name)


def copy_access_list(original: str, path: str) -> None:
    """Do nothing on a file system that has none."""
    security = ctypes.WinDLL("advapi32", use_last_error=True)
    size = wintypes.DWORD()
    security.GetFileSecurityW(original, _ACCESS_LIST, None, 0, ctypes.byref(size))
    descriptor = ctypes.create_string_buffer(size.value)
    if size.value and security.GetFileSecurityW(original, _ACCESS_LIST, descriptor, size, ctypes.byref(size)):
        security.SetFileSecurityW(path, _ACCESS_LIST, descriptor)


def replace(staged: str, target: str) -> None:
    """A target that is open, as it is for a message's large values, must first step aside."""
    try:
        os.replace(staged, target)
        return
    except PermissionError:
        if not os.path.isfile(target):
            raise
    aside = os.path.join(os.path.dirname(target), f".{os.path.basename(target)[:40]}.{os.urandom(8).hex()}.old")
    try:
        os.rename(target, aside)
        os.rename(staged, target)
    finally:
        if os.path.lexists(target):
            with suppress(OSError):
                os.unlink(aside)
        else:
            os.rename(aside, target)


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold a lock file. While another writer waits for it, it cannot be deleted, so the last one does that."""
    held = _opened_lock(path)
    try:
        if held is not None:
            _wait_for_turn(held)
        yield
    finally:
        if held is not None:
            os.close(held)
            with suppress(OSError):
                os.unlink(path)


def _wait_for_turn(lock_file: int) -> None:
    """Ask again and again, since Ctrl-C cannot end a wait inside Windows."""
    handle, overlapped = wintypes.HANDLE(msvcrt.get_osfhandle(lock_file)), ctypes.create_string_buffer(32)
    while not _kernel.LockFileEx(handle, _EXCLUSIVE_OR_FAIL, 0, 1, 0, overlapped):
        if ctypes.get_last_error() != _LOCKED_BY_ANOTHER:  # This file system has no locks.
            return
        time.sleep(0.01)


def _opened_lock(path: str) -> int | None:
    """For a moment while it is deleted, a file can be neither opened nor made again."""
    for _ in range(100):
        with suppress(OSError):
            return os.open(path, os.O_RDWR | os.O_CREAT)
        time.sleep(0.01)
    return None
