"""The import machinery's side of `Schema.install`: a loader for its modules, and what Python knows of the others."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from dynmsg import _hooks


def _pack_module(name: str) -> str:
    """Return `dynmsg.x` for `dynmsg.x.y.z`."""
    return ".".join(name.split(".")[:2])


class Importer:
    """The last finder that is asked, and the loader of the modules that `Schema.install` makes, which have no files.

    A pack's public module makes its sub-modules while it is being imported. If a second thread imports one of those
    meanwhile, Python does not wait for the first, looks for a file and finds none. This finder makes it wait.
    """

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


def frames_in(module: ModuleType) -> Iterator[FrameType]:
    """Yield the frames of the callers whose code belongs to a module."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals is vars(module):
            yield frame
        frame = frame.f_back


def top_level_frame(module: ModuleType) -> FrameType | None:
    """Return the frame of a module's own statements, if those are among the callers, as while it is imported."""
    return next((frame for frame in frames_in(module) if frame.f_code.co_name == "<module>"), None)


def can_be_imported(name: str) -> bool:
    """Say whether a new process with this one's `sys.path` would find the module that has this name here."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if name == "__main__" or spec is None or spec.name != name:
        return False
    parent = name.rpartition(".")[0]
    if parent and not (can_be_imported(parent) and hasattr(sys.modules[parent], "__path__")):
        return False
    path = sys.modules[parent].__path__ if parent else None
    for finder in sys.meta_path:
        found = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if found is not None:
            return bool(found.origin == spec.origin)
    return False


def imported_among(names: Collection[str], module: ModuleType) -> list[str]:
    """Return those of some names that a module has by an import, or will have once its statements have all run."""
    space = vars(module)
    imported = {name for name, value in list(space.items()) if name in names and _is_foreign(value, module)}
    frame = top_level_frame(module)
    if frame is not None and any(name in names for name in frame.f_code.co_names):
        for name, has_run in _import_statements(frame):
            if name in names and (name in space or not has_run):
                imported.add(name)
    return sorted(imported)


def _is_foreign(value: object, module: ModuleType) -> bool:
    """Say whether a value is a module, or another module's class or function. `import *` leaves no other trace."""
    if isinstance(value, ModuleType):
        return True
    return callable(value) and getattr(value, "__module__", module.__name__) != module.__name__


def _import_statements(frame: FrameType) -> Iterator[tuple[str, bool]]:
    """Yield each name that a module's statements import from another module, and whether the frame is past it."""
    import dis  # Slow to import, and few modules mention the name of one of their types.

    own_name = f".{frame.f_globals['__name__']}"
    source = previous = ""
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.opname == "IMPORT_NAME":
            source = instruction.argval
        elif instruction.opname == "STORE_NAME" and previous in ("IMPORT_NAME", "IMPORT_FROM"):
            is_from_itself = previous == "IMPORT_FROM" and (not source or own_name.endswith(f".{source}"))
            if not is_from_itself:
                yield instruction.argval, instruction.offset < frame.f_lasti
        if instruction.opname != "EXTENDED_ARG":
            previous = instruction.opname
