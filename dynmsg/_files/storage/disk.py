"""Files on a local disk. A staged one gets the right mode and owner."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._errors import naming_file

if sys.platform == "win32":
    from dynmsg._files.storage import windows
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_ACCESS_LIST = "system.posix_acl_access"
LOCK = ".dynmsg.lock.tmp"


class NamedFile(io.FileIO):
    """A file whose write errors name the target, and so differ from errors of the code that produces the content."""

    def write(self, data: ReadableBuffer, /) -> int:
        with naming_file(str(self.name)):
            return super().write(data)


@contextmanager
def buffered(file: NamedFile, name: str) -> Iterator[BinaryIO]:
    """Yield a buffered stream for a file that errors call `name`, and close the file afterwards."""
    file.name = name
    stream = io.BufferedWriter(file, 1 << 16)
    try:
        yield stream
        with naming_file(name):
            stream.close()
    finally:
        with suppress(OSError):
            file.close()  # Not the stream, which after an error would still write what is in its buffer.


@contextmanager
def new_file(path: str, name: str, mode: int, replaced: str, must_keep_owner: bool) -> Iterator[BinaryIO]:
    """Yield a stream for a new file, which is synced when the block ends. Errors call it `name`.

    If the file `replaced` exists, the new one gets its mode, owner and access lists, and until then is private.
    Otherwise it gets `mode`, less the umask.
    """
    with naming_file(name):
        old = _status_if_replaceable(replaced)
        file = NamedFile(path, "x", opener=lambda path, flags: os.open(path, flags, 0o600 if old else mode))
    with buffered(file, name) as stream:
        if old:
            with naming_file(name):
                _take_owner(path, old, must_keep_owner)
            if sys.platform == "win32":
                windows.copy_access_list(replaced, path)
        yield stream
        with naming_file(name):
            stream.flush()
            if old:
                _take_permissions(path, replaced, old)
            os.fsync(file.fileno())


def _status_if_replaceable(path: str) -> os.stat_result | None:
    """Return the status of a file that exists, after checking that it may be replaced."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    # A rename asks only for the folder's permission, and `access` lets the superuser write anything.
    # On Windows, `access` knows no more than the mode.
    is_denied = sys.platform != "win32" and not os.access(path, os.W_OK) and os.path.exists(path)
    if is_denied or not status.st_mode & 0o222:
        raise PermissionError(errno.EACCES, "the file is read-only")
    return status


def _take_owner(path: str, old: os.stat_result, is_required: bool) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # Some file systems have no owners, and then both files have the same.
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    new = os.stat(path)
    if is_required and (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        reason = "replacing the file would change its owner or group: edit it as its owner, or write to another file"
        raise PermissionError(errno.EPERM, reason)


def _take_permissions(path: str, replaced: str, old: os.stat_result) -> None:
    """Copy a file's mode, and its extended attributes, among which Linux keeps the access list."""
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            os.removexattr(path, _ACCESS_LIST)  # The folder's default list may be wider than the old file's.
        with suppress(OSError):
            for attribute in os.listxattr(replaced):
                with suppress(OSError):  # Some are for the system alone to set.
                    os.setxattr(path, attribute, os.getxattr(replaced, attribute))
    mode = stat.S_IMODE(old.st_mode)
    if os.stat(path).st_gid != old.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # The new group gets no more than everyone had.
    with suppress(OSError):  # File systems without modes refuse, each with an error of its own.
        os.chmod(path, mode)


exists, is_file, is_folder = os.path.lexists, os.path.isfile, os.path.isdir


def real_path(path: str) -> str:
    if sys.platform == "win32":
        return windows.real_path(path)
    return os.path.realpath(path)


def paths_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder or os.curdir)]


def subfolders_of(folder: str) -> set[str]:
    with os.scandir(folder or os.curdir) as entries:
        return {entry.name for entry in entries if entry.is_dir(follow_symlinks=False)}


def open_to_read(path: str) -> io.RawIOBase:
    if sys.platform == "win32":
        return windows.open_to_read(path)
    return io.FileIO(path)


def keep_as(path: str, backup: str) -> None:
    """Give a file a second name, from which it can be restored."""
    try:
        os.link(path, backup, follow_symlinks=False)
    except OSError:  # Without hard links the file is away until its successor comes, which is the next step.
        os.replace(path, backup)


def move(staged: str, target: str) -> None:
    if sys.platform == "win32":
        windows.replace(staged, target)
    else:
        os.replace(staged, target)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    else:
        os.unlink(path)


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Keep other writers to a folder out of the block by a lock file. Without locks, it runs all the same.

    Locking a target itself would wait for ever under `flock FILE dynmsg edit FILE -i`.
    """
    path, held = os.path.join(folder, LOCK), None
    if sys.platform == "win32":
        with windows.locked(path):
            yield
        return
    try:
        with suppress(OSError):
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


def sync(folder: str) -> None:
    """Make the renames in a folder last through a power cut, on systems that can sync one."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
