"""The packs. Each is a sub-folder whose `__init__.py` has a `Pack` named `PACK`, and needs no entry anywhere else."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from dynmsg._documents.pack import Pack


@cache
def names() -> list[str]:
    found = ((root, name) for root in __path__ for name in os.listdir(root))
    return sorted(name for root, name in found if os.path.isfile(os.path.join(root, name, "__init__.py")))


def named(name: str) -> Pack:
    pack: Pack = import_module(f"{__name__}.{name}").PACK
    return pack


def module_hooks(pack: Pack) -> tuple[Any, Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for a pack's module. Each of its `functions` is imported on first use."""
    space = vars(sys.modules[str(pack.module)])

    def function(name: str) -> object:
        if name not in pack.functions:
            raise AttributeError(f"module {pack.module!r} has no attribute {name!r}")
        space[name] = getattr(import_module(pack.functions[name]), name)
        return space[name]

    return function, lambda: [*space, *pack.functions]
