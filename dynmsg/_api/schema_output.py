"""Writing a schema to files: as one descriptor set, or as stubs for type checkers."""

from __future__ import annotations

import os

from dynmsg._documents.pack import conventions
from dynmsg._errors import ArgumentValueError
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

    Raises:
        SchemaError: The schema lacks the package, or the module's name is not valid.
    """
    from dynmsg._schema.stubs.stub_modules import stub_files

    files = {os.path.join(path_text(folder), name): text for name, text in stub_files(schema, module, package).items()}
    with Transaction() as transaction:
        for path, text in files.items():
            transaction.make_folder(os.path.dirname(path))
            with transaction.stage(path) as stream:
                stream.write(text.encode())
    return list(files)
