"""The import machinery's side of the modules that `Schema.install` makes, which have no files.

A pack's public module makes its sub-modules while it is being imported. If a second thread imports one of those
meanwhile, Python does not wait for the first, looks for a file and finds none. This finder makes it wait.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from dynmsg import _hooks


def _pack_module(name: str) -> str:
    """Return `dynmsg.x` for `dynmsg.x.y.z`."""
    return ".".join(name.split(".")[:2])


class Importer:
    """The last finder that is asked, and the loader of every module that `Schema.install` makes."""

    def spec(self, name: str) -> ModuleSpec:
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]  # importlib.abc is slow to import.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("dynmsg.") or name.startswith("dynmsg._") or name == _pack_module(name):
            return None
        under_way = getattr(sys.modules[_pack_module(name)].__spec__, "_initializing", False)
        return self.spec(name) if under_way or name in sys.modules else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        if spec.name not in sys.modules:
            _hooks.import_pack_module(_pack_module(spec.name))  # It waits, as `find_spec` cannot under the import lock.
        if spec.name not in sys.modules:
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return sys.modules[spec.name]

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing: the module has no code."""


IMPORTER = Importer()
sys.meta_path.append(IMPORTER)
