"""Replacing a file in one step, so that it is always the old one or the new one."""

from __future__ import annotations

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, BinaryIO

from dynmsg._errors import naming_file
from dynmsg._files import urls
from dynmsg._files.file_names import path_text
from dynmsg._files.stamps import Stamp

_DESCRIPTOR = r"(?:/dev|(/proc/[0-9]+)(?:/task/[0-9]+)?)/fd/([0-9]{1,9})"
_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_MOST_LINKS = 40


@contextmanager
def atomic_write(path: str | os.PathLike[str], stamp: Stamp | None = None) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces the file when the block ends. Any exception leaves the file as it was.

    The file keeps its mode, a symbolic link is followed, and a read-only file is refused. A device, a pipe or an open
    descriptor such as /dev/stdout cannot be replaced, so it is written directly.

    `stamp` is the file's from when it was read. If it has changed since, replacing it is refused with a `FileError`.
    """
    name = path_text(path)
    if urls.is_url(name):
        with urls.staged_write(name, temporary_name(os.path.basename(name)), stamp.check if stamp else None) as staged:
            yield staged
        return
    with naming_file(name):
        descriptor = descriptor_of(name)
        old = _status(name) if descriptor is None else None
    target = os.path.realpath(name)
    folder, base = os.path.split(target)
    temporary = os.path.join(folder, temporary_name(base))
    direct = descriptor is not None or (old is not None and not stat.S_ISREG(old.st_mode))
    file = None
    try:
        with naming_file(name):
            if descriptor is not None:
                file = _continued(descriptor)
            else:
                file = _File(name, "w") if direct else _File(temporary, "x", opener=_private if old else None)
            file.name = name
        stream = io.BufferedWriter(file, 1 << 16)
        yield stream
        with naming_file(name):
            stream.flush()
            if direct:
                file.close()
                return
            if old:
                _inherit(temporary, old)
            os.fsync(file.fileno())
            file.close()
            with locked(target) if old or stamp else nullcontext():
                if stamp:
                    stamp.check(name)
                os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            if file:
                file.close()  # Not the stream, which would first write what is in its buffer.
        with suppress(OSError):
            os.unlink(temporary)
        raise
    _sync(folder)


def temporary_name(name: str) -> str:
    """Return a hidden, unique name for what will replace a file or a folder of this name."""
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


def is_local_file(path: str) -> bool:
    """Say whether a path is a file in a folder of this machine, and not a URL, a pipe or an open descriptor."""
    return os.path.isfile(path) and descriptor_of(path) is None


def descriptor_of(path: str) -> int | str | None:
    """Return the open descriptor that a path or a link names: its number, or its path if another process has it.

    Links are followed one at a time, because the last leads on to the file that the descriptor is redirected to.
    """
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        path = os.path.join(folder, os.path.basename(path))
        if found := path.startswith(("/dev/", "/proc/")) and re.fullmatch(_DESCRIPTOR, path):
            return int(found[2]) if found[1] in (None, os.path.realpath("/proc/self")) else path
        if path in _STANDARD_STREAMS or not os.path.islink(path):
            return _STANDARD_STREAMS.get(path)
        path = os.path.join(folder, os.readlink(path))
    return None


def _continued(descriptor: int | str) -> _File:
    """Open a descriptor to write after its earlier output. Python's streams are flushed first, to keep the order."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(OSError, ValueError):
            if stream:
                stream.flush()
    return _File(descriptor, "w", closefd=False) if isinstance(descriptor, int) else _File(descriptor, "a")


@contextmanager
def locked(target: str) -> Iterator[None]:
    """Keep other writers of a target out of the block by a lock file. Without locks, it runs all the same.

    Locking the target itself would wait for ever under `flock FILE dynmsg edit FILE -i`.
    """
    folder, base = os.path.split(target)
    path, held = os.path.join(folder, f".{base[:40]}.lock.tmp"), None
    try:
        with suppress(ImportError, OSError):
            import fcntl

            while True:
                held = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
                fcntl.flock(held, fcntl.LOCK_EX)
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(held), os.stat(path)):
                        break
                stale, held = held, None  # The writer before us has removed this lock file.
                os.close(stale)
        yield
    finally:
        if held is not None:
            with suppress(OSError):
                os.unlink(path)
            os.close(held)


class _File(io.FileIO):
    """A file whose write errors name the target, and so differ from errors of the code that produces the content."""

    def write(self, data: Any, /) -> int:
        with naming_file(str(self.name)):
            return super().write(data)


def _status(name: str) -> os.stat_result | None:
    """Return the status of a target that exists, after checking that it may be replaced."""
    if not os.path.basename(name):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    try:
        status = os.stat(name)
    except FileNotFoundError:
        return None
    # A rename asks only for the folder's permission, and `access` lets the superuser write anything.
    if not status.st_mode & 0o222 or not os.access(name, os.W_OK):
        raise PermissionError(errno.EACCES, "the file is read-only")
    return status


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _inherit(path: str, old: os.stat_result) -> None:
    """Give a file the mode of the one that it replaces, and its group and owner as far as that is allowed."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    with suppress(OSError):  # File systems without modes refuse, each with an error of its own.
        os.chmod(path, stat.S_IMODE(old.st_mode))


def _sync(folder: str) -> None:
    """Make the rename last through a power cut, on systems that can sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
