"""The compiled forms of the hot modules, and the import hook that uses them in place of their Python source.

The build (`tools/compiling.py`) puts a binary here for each module that has a `.pxd` file, and a manifest with the
checksums of the sources. The binaries call each other directly, so either all of them are used or none: none if a
source has changed since the build, or if the environment variable DYNMSG_PLAIN is set.
"""

from __future__ import annotations

import os
import sys
from binascii import crc32
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from types import ModuleType

MANIFEST = f"sources{EXTENSION_SUFFIXES[0]}.txt"  # Each version of Python has binaries of its own.

_FOLDER = os.path.dirname(__file__)
_ROOT = os.path.dirname(os.path.dirname(_FOLDER))


def manifest_line(path: str, content: bytes) -> str:
    """Describe one source file. `path` is relative to the folder that has the package, with forward slashes."""
    return f"{path} {len(content)} {crc32(content):08x}"


def _usable_modules() -> tuple[frozenset[str], str]:
    """Return the names of the modules to take from binaries, and a description of that choice."""
    if os.environ.get("DYNMSG_PLAIN"):
        return frozenset(), "plain Python, since DYNMSG_PLAIN is set"
    try:
        lines = _read(f"dynmsg/_compiled/{MANIFEST}").decode().splitlines()
        paths = [line.partition(" ")[0] for line in lines]
        for path, line in zip(paths, lines, strict=True):
            if manifest_line(path, _read(path)) != line:
                return frozenset(), f"plain Python, since {path} has changed after the build"
    except OSError:
        return frozenset(), "plain Python, since the hot modules were not compiled"
    sources = (path for path in paths if path.endswith(".py") and not path.startswith("dynmsg/_compiled/"))
    return frozenset(path.removesuffix(".py").replace("/", ".") for path in sources), "compiled"


def _read(path: str) -> bytes:
    with open(os.path.join(_ROOT, path), "rb", buffering=0) as file:
        return file.read()


class _Loader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = os.path.join(_ROOT, *self.name.split(".")) + ".py"  # So that `inspect` finds the source.
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        binary = os.path.join(_FOLDER, name.rpartition(".")[2] + EXTENSION_SUFFIXES[0])
        return ModuleSpec(name, _Loader(name, binary), origin=binary)


def implementation() -> str:
    """Say how the hot modules run: "compiled", or "plain Python" followed by the reason."""
    return _DESCRIPTION


_MODULES, _DESCRIPTION = _usable_modules()
IS_COMPILED = bool(_MODULES)  # A loop over single bytes beats a call into a C library only if it is compiled.
if IS_COMPILED:
    sys.meta_path.insert(0, _Finder())
