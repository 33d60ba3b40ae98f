"""Work that is done on first use, in a way that is safe under threads and forks.

A forked child has only the thread that forked. A lock that another thread held stays locked there for ever, and what
that thread was making stays half made. So a fork waits for such work to end.

For classes and schemas that takes one lock. But a first use also imports modules, and Python does not free the lock of
a module that another thread was importing, so a child that needs the module hangs. Nothing public says which imports
are under way. So a fork looks for them on the other threads' stacks, and holds the import lock so that none gets going.
"""

from __future__ import annotations

import _imp
import os
import sys
import time
from _thread import RLock, get_ident  # `threading` is slower to import.
from collections.abc import Callable
from types import FrameType
from typing import Generic, TypeVar

_Owner = TypeVar("_Owner")
_T = TypeVar("_T")

LOCK = RLock()  # Held while classes and schemas are made or moved. One for all, so that no two can deadlock.

_FORK_TIMEOUT = 60  # Seconds that a fork waits for an import, which might itself be waiting for the thread that forks.


class lazy(Generic[_Owner, _T]):
    """`functools.cached_property` without the lock that it takes before Python 3.12, which a fork can leave locked."""

    def __init__(self, compute: Callable[[_Owner], _T]) -> None:
        self.compute = compute

    def __get__(self, instance: _Owner, owner: type | None = None) -> _T:
        value = self.compute(instance)
        setattr(instance, self.compute.__name__, value)
        return value


def _is_in_our_import(frame: FrameType | None) -> bool:
    """Say whether the thread at this frame is importing a part of dynmsg, or a module that dynmsg asked for."""
    is_importing = False
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module == "importlib._bootstrap":
            is_importing = True
            module = str(frame.f_locals.get("name"))  # The one that it is asked for.
        if is_importing and module.partition(".")[0] == "dynmsg":
            return True
        frame = frame.f_back
    return False


def _is_another_thread_importing() -> bool:
    return any(_is_in_our_import(frame) for thread, frame in sys._current_frames().items() if thread != get_ident())


def _hold_first_uses() -> None:
    """Keep other threads from making a class or starting an import. `os.fork` takes the same import lock itself."""
    LOCK.acquire()
    _imp.acquire_lock()


def _release_first_uses() -> None:
    _imp.release_lock()
    LOCK.release()


def _before_fork() -> None:
    deadline = time.monotonic() + _FORK_TIMEOUT
    _hold_first_uses()
    while _is_another_thread_importing() and time.monotonic() < deadline:
        _release_first_uses()  # The import needs the locks to go on.
        time.sleep(0.001)
        _hold_first_uses()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_release_first_uses, after_in_child=_release_first_uses)
