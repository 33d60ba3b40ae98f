"""Telling a reader that its records feed a file which is being written.

`write_records` takes any iterable, so it cannot see where the records come from. But they are read while it runs, and
so the reader can refuse what a save would refuse.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dynmsg._files.file_paths import same_file

_OUTPUT: ContextVar[str | None] = ContextVar("the file that records are read for", default=None)


@contextmanager
def feeding(output: str) -> Iterator[None]:
    token = _OUTPUT.set(output)
    try:
        yield
    finally:
        _OUTPUT.reset(token)


def is_feeding_output() -> bool:
    return _OUTPUT.get() is not None


def is_being_replaced(file: str | None) -> bool:
    output = _OUTPUT.get()
    return output is not None and file is not None and same_file(file, output)
