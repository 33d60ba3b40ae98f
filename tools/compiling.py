"""The build step that compiles the hot modules with Cython. `setup.py` runs it, and `dynmsg._compiled` loads them.

A module is compiled if a `.pxd` file lies beside it. That file gives Cython the C types; the module itself stays plain
Python. Binaries are kept in `build/compiled` under a digest of all that went into them, so only what changed is
rebuilt.
"""

import ast
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

from dynmsg._compiled import MANIFEST, manifest_line

CACHE = Path("build/compiled")

# The compiled code reads untrusted bytes, so it keeps every check that Python makes.
DIRECTIVES = {
    "boundscheck": True,
    "wraparound": True,
    "overflowcheck": True,
    "nonecheck": True,
    "cdivision": False,
    "annotation_typing": False,  # Annotations are for mypy. Cython would refuse a subclass of `str` for a `str`.
    "auto_pickle": False,
}
# GCC 14 refuses mismatched pointers, so older compilers are told to as well.
FLAGS = [] if sys.platform == "win32" else ["-g0", "-Wno-array-bounds", "-Werror=incompatible-pointer-types"]
# Cython's `float("nan")` is this macro, whose sign bit is set in Python 3.10. It would show in serialized bytes.
FLAGS.append("-DPy_NAN=NAN")
# -O2 takes twice as long as -O1, and pays only in modules with loops over single bytes. The others mostly call Python.
_HAS_BYTE_LOOPS = re.compile(rb"\b(byte|text|float|checksum)_primitives")

# Before each call of a `cpdef` method, Cython looks for a function of that name in the object's own `__dict__`. There
# never is one, and the look takes longer than most methods of a field. A subclass in Python can still override one.
_ANY_OVERRIDE = re.compile(rb"(?<=/\* Check if overridden in Python \*/)\s*else \{")
_SUBCLASS_OVERRIDE = b" else if (PyType_HasFeature(Py_TYPE((PyObject *)__pyx_v_self), Py_TPFLAGS_HEAPTYPE)) {"
_CIMPORT = re.compile(r"^from (dynmsg\S*) cimport (.+)", re.MULTILINE)


def modules() -> list[Path]:
    """Return the sources to compile, the largest first, which keeps all cores busy to the end."""
    sources = (path.with_suffix(".py") for path in Path("dynmsg").rglob("*.pxd") if path.parent.name != "_compiled")
    return sorted(sources, key=lambda path: (-path.stat().st_size, path))


def extensions() -> list[Extension]:
    if os.environ.get("DYNMSG_PLAIN"):
        return []
    return [Extension(f"dynmsg._compiled.{path.stem}", [path.as_posix()], optional=True) for path in modules()]


class CompileHotModules(build_ext):
    """Builds all binaries and then their manifest. If one fails there is none, and dynmsg runs as plain Python."""

    def run(self) -> None:
        # The sources are read once, so that an edit during the build cannot get into the manifest alone.
        self.texts: dict[Path, bytes] = {}
        for declarations in sorted(Path("dynmsg").rglob("*.pxd")):
            for path in (declarations, declarations.with_suffix(".py")):
                self.texts[path] = path.read_bytes()
        self.parallel = self.parallel or os.cpu_count() or 1
        self.failure: Exception | None = None
        self.manifest().unlink(missing_ok=True)
        try:
            super().run()
        except (BaseError, CCompilerError) as error:
            self.failure = error
        if self.failure:
            self.warn(f"dynmsg will run as plain Python, which is slower, since compiling failed: {self.failure}")
        else:
            lines = (manifest_line(path.as_posix(), text) + "\n" for path, text in self.texts.items())
            self.manifest().write_text("".join(lines))

    def manifest(self) -> Path:
        return Path(self.get_ext_fullpath(self.extensions[0].name)).with_name(MANIFEST)

    def get_outputs(self) -> list[str]:
        """A strict editable install links these."""
        return [] if self.failure else [*super().get_outputs(), *self._manifest_mapping()]

    def get_output_mapping(self) -> dict[str, str]:
        return {} if self.failure or not self.inplace else super().get_output_mapping() | self._manifest_mapping()

    def _manifest_mapping(self) -> dict[str, str]:
        return {str(Path(self.build_lib, "dynmsg", "_compiled", MANIFEST)): str(self.manifest())}

    def build_extensions(self) -> None:
        """Take each binary from the cache, or else translate its source to C and compile that."""
        self.inputs = {extension.name: self._inputs_of(extension) for extension in self.extensions}
        self.stale = [extension for extension in self.extensions if not self._cached(extension).exists()]
        self.finished = 0
        with tempfile.TemporaryDirectory() as self.folder:
            if self.stale:
                self._require_compiler()
                print(f"Compiling {len(self.stale)} of dynmsg's {len(self.extensions)} hot modules", flush=True)
                self._translate()
            super().build_extensions()

    def _inputs_of(self, extension: Extension) -> dict[Path, bytes]:
        source = Path(extension.sources[0])
        inputs = {path: self.texts[path] for path in sorted(self._needed_by(source.with_suffix(".pxd"), set()))}
        inputs[source] = _without_bare_annotations(self.texts[source], inputs[source.with_suffix(".pxd")])
        return inputs

    def _flags_for(self, extension: Extension) -> list[str]:
        if sys.platform == "win32":
            return FLAGS
        has_loops = _HAS_BYTE_LOOPS.search(self.texts[Path(extension.sources[0]).with_suffix(".pxd")])
        return ["-O2" if has_loops else "-O1", *FLAGS]

    def _cached(self, extension: Extension) -> Path:
        settings = [os.environ.get(name) for name in ("CC", "CFLAGS", "LDFLAGS", "LDSHARED")]
        tools = version("Cython"), sys.version, sysconfig.get_platform(), settings
        recipe = self.inputs[extension.name], DIRECTIVES, self._flags_for(extension), _SUBCLASS_OVERRIDE, tools
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
        return CACHE / f"{digest}-{Path(self.get_ext_fullpath(extension.name)).name}"

    def _require_compiler(self) -> None:
        """Fail at once, and not after all the translating."""
        trial = Path(self.folder, "trial.c")
        trial.write_text("#include <Python.h>\n")
        self.compiler.compile([str(trial)], output_dir=self.folder)

    def _translate(self) -> None:
        """Run Cython once on each core, since its start takes longer than most modules do."""
        for extension in self.stale:
            for path, text in self.inputs[extension.name].items():
                Path(self.folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(self.folder, path).write_bytes(text)
                for package in path.parents[:-1]:
                    Path(self.folder, package, "__init__.py").touch()
        directives = ",".join(f"{key}={value}" for key, value in DIRECTIVES.items())
        sources = [extension.sources[0] for extension in self.stale]
        count = min(int(self.parallel), len(sources))
        command = [sys.executable, "-m", "cython", "-3", "--directive", directives]
        runs = [subprocess.Popen([*command, *sources[first::count]], cwd=self.folder) for first in range(count)]
        statuses = [run.wait() for run in runs]
        if any(statuses):
            raise CCompilerError("Cython has reported an error")

    def build_extension(self, extension: Extension) -> None:
        if self.failure:
            return
        target, cached = Path(self.get_ext_fullpath(extension.name)), self._cached(extension)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        if extension not in self.stale:
            shutil.copy(cached, target)
            return
        code = Path(self.folder, extension.sources[0]).with_suffix(".c")
        code.write_bytes(_ANY_OVERRIDE.sub(_SUBCLASS_OVERRIDE, code.read_bytes()))
        generated = Extension(extension.name, [str(code)], extra_compile_args=self._flags_for(extension))
        generated._needs_stub = False
        try:
            super().build_extension(generated)
        except (BaseError, CCompilerError) as error:
            self.failure = error
            return
        CACHE.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(target, f"{cached}.{os.getpid()}")).replace(cached)
        self.finished += 1
        print(f"  {self.finished} of {len(self.stale)}: {extension.sources[0]}", flush=True)

    def _needed_by(self, declarations: Path, found: set[Path]) -> set[Path]:
        """Add a .pxd file to `found`, with all that it cimports."""
        if declarations in self.texts and declarations not in found:
            found.add(declarations)
            for module, names in _CIMPORT.findall(self.texts[declarations].decode()):
                for name in (module, *(f"{module}.{member.split()[0]}" for member in names.split(","))):
                    self._needed_by(Path(*name.split(".")).with_suffix(".pxd"), found)
        return found


def _without_bare_annotations(source: bytes, declarations: bytes) -> bytes:
    """Blank out lines such as `name: Type` in the extension types. Cython would take each for a new C attribute."""
    lines = source.splitlines(keepends=True)
    extension_types = re.findall(r"^cdef class (\w+)", declarations.decode(), re.MULTILINE)
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef) and node.name in extension_types:
            for statement in node.body:
                if isinstance(statement, ast.AnnAssign) and statement.value is None:
                    lines[statement.lineno - 1] = b" " * statement.col_offset + b"pass\n"
    return b"".join(lines)
