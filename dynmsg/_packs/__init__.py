"""The packs. Each is a sub-folder whose `__init__.py` has a `Pack` named `PACK`, and needs no entry anywhere else."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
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


def part(name: str) -> Callable[..., Any]:
    """Return a stand-in for a pack's function or class, such as `onnx.onnx_view.OnnxTensorView`.

    Its module is imported only when it is called, so that declaring a pack costs next to nothing.
    """
    module, _, member = name.rpartition(".")

    def call(*arguments: object) -> object:
        return getattr(import_module(f"{__name__}.{module}"), member)(*arguments)

    return call


def exports(pack: str, names_by_module: Mapping[str, str]) -> dict[str, str]:
    """Return `Pack.functions`, given each of a pack's modules with the public names that it defines."""
    modules = {}
    for module, public_names in names_by_module.items():
        for name in public_names.split():
            modules[name] = f"{__name__}.{pack}.{module}"
    return modules


def module_hooks(pack: Pack) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return `__getattr__` and `__dir__` for a pack's module. Each of its `functions` is imported on first use."""
    space = vars(sys.modules[str(pack.module)])

    def function(name: str) -> object:
        if name not in pack.functions:
            raise AttributeError(f"module {pack.module!r} has no attribute {name!r}")
        space[name] = getattr(import_module(pack.functions[name]), name)
        return space[name]

    return function, lambda: [*space, *pack.functions]
