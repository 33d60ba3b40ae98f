"""Installed Python packages, which are found by name and read as files. Nothing of them is imported."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterator

from dynmsg._errors import SchemaError, brief
from dynmsg._schema.schema_files import WELL_KNOWN, File
from dynmsg._schema.sources import generated_code


def paths_of(name: str) -> list[str]:
    """Return the folders or files of a package or a module, or else the generated code of a distribution."""
    top, *parts = name.split(".")
    found: list[str] = []
    if all(map(str.isidentifier, (top, *parts))) and (spec := _spec_of(top)):
        roots = spec.submodule_search_locations or [(spec.origin or "").removesuffix(".py")]
        stems = [os.path.join(root, *parts) for root in roots]
        found = [*filter(os.path.isdir, stems), *filter(os.path.isfile, (f"{stem}.py" for stem in stems))]
    if not found:
        try:
            files = importlib.metadata.files(name) or []
        except (importlib.metadata.PackageNotFoundError, ValueError):
            raise SchemaError(f"no package {brief(name, 100)} is installed for {sys.executable}") from None
        found = [str(file.locate()) for file in files if file.name.endswith("_pb2.py")]
    return found


def _spec_of(top: str) -> importlib.machinery.ModuleSpec | None:
    try:
        return importlib.util.find_spec(top)  # Only for a name with a dot would this import anything.
    except ValueError:
        return None


def imported_by(files: list[File]) -> Iterator[File]:
    """Yield the files that these import from other installed packages, where Python would find their code."""
    seen = {file.proto.name for file in files}
    pending = list(files)
    while pending:
        for name in sorted(set(pending.pop().proto.dependency) - seen):
            seen.add(name)
            if isinstance(name, str) and not (WELL_KNOWN.fullmatch(name) or ".." in name or os.path.isabs(name)):
                module = name.removesuffix(".proto").replace("-", "_") + "_pb2.py"
                paths = [path for root in sys.path if os.path.isfile(path := os.path.join(root, module))]
                found = generated_code.in_files(paths[:1])
                pending += found
                yield from found
