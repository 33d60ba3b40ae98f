"""Replacing a file in one step, so that it is always the old one or the new one."""

from __future__ import annotations

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from dynmsg._errors import file_error
from dynmsg._files.names import path_text


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces the file when the block ends. Any exception leaves the file as it was.

    The file keeps its mode, a symbolic link is followed, and a read-only file is refused. A device or a pipe cannot
    be replaced, so it is written directly.
    """
    name = path_text(path)
    with _naming(name):
        old = _status(name)
    target = os.path.realpath(name)
    folder, base = os.path.split(target)
    temporary = os.path.join(folder, temporary_name(base))
    direct = old is not None and not stat.S_ISREG(old.st_mode)
    file = None
    try:
        with _naming(name):
            file = _File(name, "w") if direct else _File(temporary, "x", opener=_private if old else None)
            file.name = name
        stream = io.BufferedWriter(file, 1 << 16)
        yield stream
        with _naming(name):
            stream.flush()
            if direct:
                file.close()
                return
            if old:
                _inherit(temporary, old)
            os.fsync(file.fileno())
            file.close()
            os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            if file:
                file.close()  # Below the buffer, whose content is abandoned.
        with suppress(OSError):
            os.unlink(temporary)
        raise
    _sync(folder)


def temporary_name(name: str) -> str:
    """Return a hidden, unique name for what will replace a file or a folder of this name."""
    return f".{name[:40]}.{os.urandom(6).hex()}.tmp"


class _File(io.FileIO):
    """A file whose write errors name the target, and so differ from errors of the code that produces the content."""

    def write(self, data: Any, /) -> int:
        with _naming(str(self.name)):
            return super().write(data)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise file_error(error, name) from None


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
    with suppress(PermissionError):  # File systems without modes refuse.
        os.chmod(path, stat.S_IMODE(old.st_mode))


def _sync(folder: str) -> None:
    """Make the rename last through a power cut, on systems that can sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
