"""Telling whether a file is still the one that was read."""

from __future__ import annotations

import os
from typing import NamedTuple

from dynmsg._errors import FileError
from dynmsg._files.storage import urls
from dynmsg._files.storage.url_forms import is_url


class Stamp(NamedTuple):
    """What differs after a file has been written to or replaced."""

    identity: object
    size: int
    version: object

    @classmethod
    def of(cls, file: str | int) -> Stamp | None:
        """Return the stamp of a path, a URL or a descriptor, or None if there is no such file."""
        if isinstance(file, str) and is_url(file):
            known = urls.facts(file)
            return cls(file, known.get("size") or 0, known["version"]) if known else None
        try:
            status = os.stat(file)
        except OSError:
            return None
        # A writer can set the modification time back, but not the change time. Windows does not report that one.
        changed = status.st_ctime_ns if os.name == "posix" else 0
        return cls((status.st_dev, status.st_ino), status.st_size, (status.st_mtime_ns, changed))

    def check(self, path: str, name: str | None = None) -> None:
        """Raise a `FileError`, which calls the file `name`, unless the file at a path still has this stamp."""
        if Stamp.of(path) != self:
            raise ChangedMeanwhile(name or path)


class ChangedMeanwhile(FileError):
    """Another program has written to a file that was about to be replaced."""

    def __init__(self, file: str) -> None:
        super().__init__("the file changed after it was read, so it is left as it is: try again", file=file)
        self.filename = file

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.filename,), vars(self)
