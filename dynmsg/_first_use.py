"""Work that is done on first use, in a way that is safe under threads and forks.

A forked child has only the thread that forked. A lock that another thread held stays locked there for ever, and what
that thread was making stays half made. So a fork waits for such work to end.
"""

from __future__ import annotations

import os
import sys
import time
from _thread import RLock, get_ident  # `threading` is slower to import.
from collections.abc import Callable
from importlib import _bootstrap
from types import FrameType
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

LOCK = RLock()  # Held while classes and schemas are made or moved. One for all, so that no two can deadlock.

_FORK_TIMEOUT = 5  # Seconds that a fork waits for an import, which might itself be waiting for the thread that forks.
_IMPORT_LOCKS: dict[str, Any] = getattr(_bootstrap, "_module_locks", {})  # Weak references, by the module's name.


class lazy(Generic[_T]):
    """`functools.cached_property` without the lock that it takes before Python 3.12, which a fork can leave locked."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        value = self.compute(instance)
        setattr(instance, self.compute.__name__, value)
        return value


def _imports_under_way() -> list[str]:
    """Return the modules that other threads are importing from within dynmsg, or as a part of it."""
    owners = {name: getattr(lock(), "owner", None) for name, lock in _IMPORT_LOCKS.copy().items()}
    threads = {owner for name, owner in owners.items() if name.startswith("dynmsg.")}
    frames = sys._current_frames()
    for thread in frames.keys() & owners.values():
        frame: FrameType | None = frames[thread]
        while frame and not str(frame.f_globals.get("__name__")).startswith("dynmsg."):
            frame = frame.f_back
        if frame:
            threads.add(thread)
    return [name for name, owner in owners.items() if owner in threads - {None, get_ident()}]


def _before_fork() -> None:
    deadline = time.monotonic() + _FORK_TIMEOUT
    LOCK.acquire()
    while _imports_under_way() and time.monotonic() < deadline:
        LOCK.release()  # The import may need it.
        time.sleep(0.001)
        LOCK.acquire()


def _in_child() -> None:
    """Drop the imports that other threads had not finished, as Python drops a failed one, so they can run again."""
    LOCK.release()
    for name in _imports_under_way():
        _IMPORT_LOCKS.pop(name, None)
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            del sys.modules[name]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=LOCK.release, after_in_child=_in_child)
