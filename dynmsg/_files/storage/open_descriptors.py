"""Telling a file in a folder from an open descriptor, such as /dev/stdout, which may lead to one."""

from __future__ import annotations

import os
import re

_DESCRIPTOR = r"(?:/dev|(/proc/[0-9]+)(?:/task/[0-9]+)?)/fd/([0-9]{1,9})"
_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_MOST_LINKS = 40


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
