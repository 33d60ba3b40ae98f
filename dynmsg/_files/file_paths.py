"""Paths as callers give them: checking one, comparing two, and taking one to another process."""

from __future__ import annotations

import os

from dynmsg._errors import ArgumentTypeError, ArgumentValueError, described
from dynmsg._files.storage.url_forms import is_url, member_at, usual_form, with_slashes


def path_text(path: object) -> str:
    """Return a path as a string, after checking that it is one."""
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentTypeError(f"expected a file's path, got {described(path)}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ArgumentValueError(f"expected a file's path, got {described(text)}")
    return usual_form(text)


def absolute(path: object) -> str:
    """Return a path or a URL in a form that does not depend on the working folder."""
    return _anchored(path_text(path))


def full_path(path: str) -> str:
    """Do as `os.path.abspath` does, also for the archive that a URL leads into."""
    return _anchored(path) if is_url(path) else os.path.abspath(path)


def relative(path: str, start: str = os.curdir) -> str:
    """Do as `os.path.relpath` does, but leave whole a URL, and the path of what is on another of Windows' drives."""
    if is_url(path):
        return path
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def same_file(one: str, other: str) -> bool:
    """Say whether two paths or URLs name one file or folder."""
    if is_url(one) or is_url(other):
        return with_slashes(one).rstrip("/") == with_slashes(other).rstrip("/")
    try:  # The paths are compared first, since another process may replace the file between two looks at it.
        return os.path.realpath(one) == os.path.realpath(other) or os.path.samefile(one, other or os.curdir)
    except OSError:
        return False


class PortablePath(str):
    """A path that remembers what it meant when it was made, also in a worker with another working folder."""

    absolute: str

    def __new__(cls, path: str, absolute: str | None = None) -> PortablePath:
        if isinstance(path, PortablePath):
            return path
        portable = super().__new__(cls, path)
        portable.absolute = absolute or _anchored(path)
        return portable

    def here(self) -> PortablePath:
        """Return the path as it was given if that still means the same, and else the absolute one."""
        return self if _anchored(self) == self.absolute else PortablePath(self.absolute)

    def __reduce__(self) -> tuple[object, ...]:
        return _as_seen_here, (str(self), self.absolute)


def _anchored(path: str) -> str:
    """Return an absolute path. Unlike `abspath` it keeps a final slash, and `..` after a link."""
    if member := member_at(path):
        return member._replace(archive=_anchored(member.archive)).url()
    return str(path) if is_url(path) or os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _as_seen_here(path: str, absolute: str) -> PortablePath:
    return PortablePath(path, absolute).here()
