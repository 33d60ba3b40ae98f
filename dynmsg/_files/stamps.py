"""Telling whether a file is still the one that was read."""

from __future__ import annotations

import os
from typing import NamedTuple

from dynmsg._errors import file_error


class Stamp(NamedTuple):
    """What differs after a file has been written to or replaced."""

    identity: tuple[int, int]
    size: int
    times: tuple[int, int]

    @classmethod
    def of(cls, file: str | int) -> Stamp | None:
        """Return the stamp of a path or a descriptor, or None if there is no such file."""
        try:
            status = os.stat(file)
        except OSError:
            return None
        # A writer can set the modification time back, but not the change time. Windows does not report that one.
        changed = status.st_ctime_ns if os.name == "posix" else 0
        return cls((status.st_dev, status.st_ino), status.st_size, (status.st_mtime_ns, changed))

    def check(self, path: str) -> None:
        """Raise a `FileError` unless the file at a path still has this stamp."""
        if Stamp.of(path) != self:
            raise file_error(OSError("the file changed after it was read, so it is left as it is: try again"), path)
