"""Opening one input with its defaults, and with the packs' schemas and file names."""

from __future__ import annotations

import os
import re

from dynmsg._documents.opening.defaults import Defaults, defaults_of
from dynmsg._documents.pack import PackSchemas, conventions, first_found
from dynmsg._errors import ArgumentTypeError, Error, NotFoundError, collected_warnings, described, located
from dynmsg._files.detect.detection import DESCRIPTOR_SET
from dynmsg._files.detect.sample import Schemas
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.file_names import Hints
from dynmsg._files.file_paths import path_text
from dynmsg._files.read_options import NO_OPTIONS, ReadOptions
from dynmsg._files.reading import Input
from dynmsg._files.source import Stream
from dynmsg._messages.interface import Message
from dynmsg._schema.schema import Schema, schema_of

FilePath = str | os.PathLike[str]
_RAW = "raw"


def open_input(
    file: FilePath | Stream, type: type[Message] | str | None = None, options: ReadOptions = NO_OPTIONS
) -> Input:
    """Open an input with its defaults, and the packs' schemas and conventions."""
    options.check()
    schema = options.schema
    path = path_text(file) if isinstance(file, (str, os.PathLike)) else None
    if options.name is not None:
        path, named = options.name, hints_of(options.name).format
        if named and FORMATS[named].is_text:  # A binary suffix says too little, since it is used for text too.
            options = options._replace(format=options.format or named)
    # A class or `raw` needs no defaults, and nor does a name that comes with its schema.
    needs_defaults = type is None or (isinstance(type, str) and type != _RAW and schema is None)
    defaults = Defaults()
    if path is not None and needs_defaults:
        defaults = defaults_of(path, wants_schema=schema is None)
    cls = None
    if type is not None:
        cls = class_of(type, schema, defaults.schema)
    elif defaults.type:
        try:
            cls = class_of(defaults.type, schema, defaults.schema)
        except NotFoundError as error:
            if schema is None:  # Another schema than the project's need not have its types.
                raise located(error, file=defaults.project) from None
    if schema is None and cls is not None:
        schema = schema_of(cls)
    if schema is not None:
        schemas = Schemas([schema], schema)
    else:  # Beside a default schema the packs take part too, since a project's folder may hold a model.
        usual = hints_of(path).type if path else None
        schemas = Schemas(PackSchemas(usual, first=defaults.schema), defaults.schema)
    if options.schema is None and (type is None or isinstance(type, str)):
        schemas = schemas._replace(own_class=_class_with_own_options)
    return Input(file, cls, schemas, conventions(), options)


def _class_with_own_options(descriptor_set: bytes) -> type[Message] | None:
    """Custom options are extensions, which a set declares in its own files."""
    if not re.search(rb'(\x12.|extendee"?: *"?)\.?google\.protobuf\.\w+Options', descriptor_set):
        return None
    from dynmsg._documents.opening.schema_input import load

    try:
        with collected_warnings():
            return load(descriptor_set).find(DESCRIPTOR_SET)
    except Error:  # It lacks an import, or is to be repaired.
        return None


def hints_of(path: FilePath) -> Hints:
    """Return what a file's name says about its format and compression."""
    return Hints(path_text(path), conventions())


def class_of(wanted: type[Message] | str, schema: Schema | None, default: Schema | None = None) -> type[Message]:
    """Return the class that a caller means. Without a `schema`, a name is looked up in `default` and then the packs."""
    if wanted == _RAW and not (schema and _RAW in schema):
        from dynmsg._schema.schemaless import Raw

        return Raw
    if isinstance(wanted, str):
        schemas = PackSchemas(wanted, first=default) if schema is None else [schema]
        return first_found(schemas, lambda candidate: candidate.find(wanted))
    if isinstance(wanted, type) and issubclass(wanted, Message) and wanted is not Message:
        return wanted
    got = f"the class {wanted.__qualname__}" if isinstance(wanted, type) else described(wanted)
    raise ArgumentTypeError(f"type must be a message class of a dynmsg schema, or its name, got {got}")
