"""Writing a schema to files: as one descriptor set, or as stubs for type checkers."""

from __future__ import annotations

import os
from contextlib import suppress

from dynmsg._documents.pack import conventions
from dynmsg._errors import ArgumentValueError, naming_file
from dynmsg._files.file_names import Hints, suits_name
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage.transaction import Transaction
from dynmsg._schema.schema import Schema, checked_schema, source_files


def write_schema(path: str | os.PathLike[str], schema: Schema) -> None:
    """Write `schema.descriptor_set()` to a file, atomically. A name that implies another format is refused."""
    name = path_text(path)
    if Hints(name, conventions()).packing or not suits_name(name, "binary"):
        reason = "a descriptor set is binary and not compressed: give the file a suffix such as .binpb"
        raise ArgumentValueError(reason, file=name)
    with Transaction() as transaction:
        transaction.protect(source_files(checked_schema(schema)), "a source of the schema")
        with transaction.stage(name) as stream:
            stream.write(schema.descriptor_set().SerializeToString(deterministic=True))


def write_stubs(folder: str | os.PathLike[str], schema: Schema, module: str, package: str = "") -> list[str]:
    """Write the `.pyi` files that describe `schema.install(module, package)` under a folder, and return their paths.

    Those that an earlier call wrote for this module, and that the schema no longer needs, are removed.

    Raises:
        SchemaError: The schema lacks the package, or the module's name is not valid.
    """
    files, left_over = _planned_stubs(path_text(folder), schema, module, package)
    with Transaction() as transaction:
        for path, text in files.items():
            transaction.make_folder(os.path.dirname(path))
            with transaction.stage(path) as stream:
                stream.write(text.encode())
        for path in left_over:
            transaction.remove(path)
    for path in sorted(left_over, key=len, reverse=True):
        with suppress(OSError):  # It has other files. An empty folder would still pass for a package.
            os.rmdir(os.path.dirname(path))
    return list(files)


def stale_stubs(folder: str | os.PathLike[str], schema: Schema, module: str, package: str = "") -> list[str]:
    """Return the paths of the stubs that `write_stubs` would add, change or remove. Line endings do not count."""
    files, left_over = _planned_stubs(path_text(folder), schema, module, package)
    return sorted([*(path for path, text in files.items() if _text_in(path) != text), *left_over])


def _planned_stubs(folder: str, schema: Schema, module: str, package: str) -> tuple[dict[str, str], list[str]]:
    """Return the text of each stub by its path, and the paths of the module's other stubs in the folder."""
    from dynmsg._schema.stubs.stub_modules import first_line, stub_files

    files = {}
    for name, text in stub_files(schema, module, package).items():
        files[os.path.join(folder, *name.split("/"))] = text
    left_over = []
    for parent, _, names in os.walk(os.path.join(folder, *module.split("."))):
        path = os.path.join(parent, "__init__.pyi")
        if "__init__.pyi" in names and path not in files and _text_in(path).startswith(first_line(module)):
            left_over.append(path)
    return files, left_over


def _text_in(path: str) -> str:
    """Return a file's text, or "" if there is no such file."""
    with naming_file(path), suppress(FileNotFoundError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
