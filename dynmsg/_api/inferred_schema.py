"""`infer_schema`: a draft of a schema from captured messages."""

from __future__ import annotations

import os

from dynmsg._api import document
from dynmsg._documents.opening.schema_input import load
from dynmsg._documents.opening.sources import Sources
from dynmsg._errors import ArgumentValueError, SchemaError
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage.transaction import Transaction
from dynmsg._paths.unknown.inference import ROOT, MessageEvidence, drafted_file
from dynmsg._schema.schema import Schema
from dynmsg._schema.schemaless import Raw


def infer_schema(
    *samples: Sources,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    compression: str | None = None,
    encoding: str | None = None,
    prefix: int = 0,
) -> Schema:
    """Guess a schema with a message `Root`, under which the samples parse with no unknown fields and no changed values.

    Args:
        samples: What `open` takes, with binary messages of one type. Every record is read. The options are `open`'s.
        output: A `.proto` file to write the draft to, atomically. It is `schema.describe("Root", format="proto")`.

    Raises:
        SchemaError: There are no records, or no one type fits them all.
    """
    name = None if output is None else path_text(output)
    if name is not None and not name.endswith(".proto"):
        raise ArgumentValueError("a draft is source: give the file the suffix .proto", file=name)
    evidence = MessageEvidence()
    inputs = []
    for sample in samples:
        opened = document.open(sample, Raw, format=format, compression=compression, encoding=encoding, prefix=prefix)
        with opened:
            inputs += opened.files
            for record in opened:
                try:
                    evidence.add_sample(record.toByteArray())
                except SchemaError as error:
                    raise SchemaError(error.reason, file=opened.current_file) from None
    if not evidence.count:
        raise SchemaError("there are no messages to infer a schema from")
    schema = load(drafted_file(evidence))
    if name is not None:
        with Transaction() as transaction:
            transaction.protect(inputs, "a sample")
            with transaction.stage(name) as stream:
                stream.write(f"{schema.describe(ROOT, format='proto')}\n".encode())
    return schema
