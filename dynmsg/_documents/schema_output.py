"""Writing a schema to files: as one descriptor set, or as stubs for type checkers."""

from __future__ import annotations

import os

from dynmsg._documents.pack import conventions
from dynmsg._errors import ArgumentValueError, file_error
from dynmsg._files.atomic import atomic_write
from dynmsg._files.file_names import Hints, path_text
from dynmsg._schema.schema import Schema, checked_schema


def write_schema(path: str | os.PathLike[str], schema: Schema) -> None:
    """Write `schema.descriptor_set()` to a file, atomically. A name that implies another format is refused."""
    name = path_text(path)
    hints = Hints(name, conventions())
    if hints.format not in (None, "binary") or hints.packing:
        reason = "a descriptor set is binary and not compressed: give the file a suffix such as .binpb"
        raise ArgumentValueError(reason, file=name)
    with atomic_write(name) as stream:
        stream.write(checked_schema(schema).descriptor_set().SerializeToString(deterministic=True))


def write_stubs(folder: str | os.PathLike[str], schema: Schema, module: str, package: str = "") -> list[str]:
    """Write the `.pyi` files that describe `schema.install(module, package)` under a folder, and return their paths.

    Raises:
        SchemaError: The schema lacks the package, or the module's name is not valid.
    """
    from dynmsg._schema.stubs.stub_modules import stub_files

    files = {os.path.join(path_text(folder), name): text for name, text in stub_files(schema, module, package).items()}
    for path, text in files.items():
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        except OSError as error:
            raise file_error(error, os.path.dirname(path)) from None
        with atomic_write(path) as stream:
            stream.write(text.encode())
    return list(files)
