"""Importing a sub-module of `dynmsg.tf` while another thread is still importing `dynmsg.tf` itself.

Python then does not wait for the parent, whose import is what makes the sub-modules, and looks for a file in vain.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_PARENT = "dynmsg.tf"


class Importer:
    """The last finder that is asked, and the loader of every module that `Schema.install` makes."""

    def spec(self, name: str) -> ModuleSpec:
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]  # importlib.abc is slow to import.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PARENT + "."):
            return None
        under_way = getattr(sys.modules[_PARENT].__spec__, "_initializing", False)
        return self.spec(name) if under_way or name in sys.modules else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        if spec.name not in sys.modules:
            import_module(_PARENT)  # This waits. A finder must not, since it holds the global import lock.
        if spec.name not in sys.modules:
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return sys.modules[spec.name]

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing: the module has no code."""


IMPORTER = Importer()
sys.meta_path.append(IMPORTER)
