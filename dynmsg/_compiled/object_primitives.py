"""Operations on objects that compiled code does through Python's C interface.

Like every module in this folder, it is never compiled itself. Compiled modules inline the bodies in its `.pxd` file,
provided that they call the functions through the module's name.
"""

from __future__ import annotations

from typing import TypeVar

_T = TypeVar("_T")


def allocate(base: type[object], cls: type[_T]) -> _T:
    """Make a blank instance of a class with the `__new__` of one of its bases."""
    return base.__new__(cls)


def check_interrupt() -> None:
    """Let Ctrl-C end a long loop. The interpreter does so by itself, but compiled code has to ask."""
