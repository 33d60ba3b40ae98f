"""Writing a schema to files: as one descriptor set, as .proto source, or as stubs for type checkers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from dynmsg._documents.pack import conventions
from dynmsg._errors import ArgumentValueError, SchemaError, brief, naming_file
from dynmsg._files.file_formats import choice
from dynmsg._files.file_names import Hints, suits_name
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage import real_path
from dynmsg._files.storage.containment import is_inside
from dynmsg._files.storage.transaction import Transaction
from dynmsg._schema.schema import Schema, checked_schema, source_files, state_of


def write_schema(path: str | os.PathLike[str], schema: Schema, *, format: str = "binary") -> None:
    """Write `schema.descriptor_set()` to a file, atomically. A name that implies another format is refused.

    With `format="proto"`, the path is a folder. It gets the source of every file, imports included, or none of them.

    Raises:
        SchemaError: No source compiles to one of the descriptors, or a file's name leads out of the folder.
    """
    name = path_text(path)
    if choice("format", format, ("binary", "proto")) == "proto":
        _write_sources(name, schema)
        return
    if Hints(name, conventions()).packing or not suits_name(name, "binary"):
        reason = "a descriptor set is binary and not compressed: give the file a suffix such as .binpb"
        raise ArgumentValueError(reason, file=name)
    with Transaction() as transaction:
        transaction.protect(source_files(checked_schema(schema)), "a source of the schema")
        with transaction.stage(name) as stream:
            stream.write(schema.descriptor_set().SerializeToString(deterministic=True))


def _write_sources(folder: str, schema: Schema) -> None:
    from dynmsg._schema.printing.source import source_texts

    if folder.endswith(".proto") and not os.path.isdir(folder):
        raise ArgumentValueError("a schema's source is a file for each of its files: give a folder", file=folder)
    paths = _source_paths(folder, state_of(schema).files)
    texts = source_texts(state_of(schema))
    with Transaction() as transaction:
        transaction.protect(source_files(schema), "a source of the schema")
        for name, path in paths.items():
            transaction.make_folder(os.path.dirname(path))
            with transaction.stage(path) as stream:
                stream.write(texts[name].encode())


def _source_paths(folder: str, names: Iterable[str]) -> dict[str, str]:
    """Return where each file goes. A descriptor may be a stranger's, so it can name only .proto files in the folder."""
    paths: dict[str, str] = {}
    for name in names:
        parts = str(name).split("/")
        is_plain = str(name).isprintable() and not {"", ".", ".."} & set(parts) and not {"\\", ":"} & set(name)
        if not (is_plain and parts[-1].endswith(".proto") and is_inside(name, folder)):
            reason = f"the schema has a file named {brief(name, 200)}, which is not a .proto file inside this folder"
            raise SchemaError(reason, file=folder)
        paths[name] = os.path.join(folder, *parts)
    for name in paths:
        if clash := next((str(parent) for parent in PurePosixPath(name).parents if str(parent) in paths), None):
            raise SchemaError(f"the schema has {brief(clash, 200)} both as a file and as a folder", file=folder)
    if len({os.path.normcase(real_path(path)) for path in paths.values()}) < len(paths):
        raise SchemaError("two of the schema's files would be one file in this folder", file=folder)
    return paths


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
