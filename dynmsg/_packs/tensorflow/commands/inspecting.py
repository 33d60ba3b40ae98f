"""The commands that only look at a model."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import click

from dynmsg import Message, NoMatchError
from dynmsg._cli import terminal
from dynmsg._cli.inputs import Source, message_options
from dynmsg._cli.options import FILE
from dynmsg._packs.tensorflow.graphs import signature_defs
from dynmsg.display import Line


@click.command(short_help="List tags, signatures, inputs and outputs.")
@click.argument("file", type=FILE)
@click.option("--to", type=click.Choice(["table", "json"]), default="table", help="A table to read, or JSON.")
@message_options
def signatures(file: str, to: str, source: Source) -> None:
    """List the tags and signatures of FILE, with the dtype, shape and tensor of each input and output.

    \b
    Example:
      dynmsg tf signatures model/ --to json
    """
    meta_graphs: list[dict[str, Any]] = []

    def collect(model: Message) -> Message:
        meta_graphs.extend(signature_defs.signatures(model))
        return model

    with source.open(file) as document:
        document.apply(collect).preview()  # So that an error names the file and the record.
    if not meta_graphs:
        raise NoMatchError("only a SavedModel or a MetaGraphDef has signatures, not a bare graph", file=document.name)
    if to == "table":
        terminal.emit(_table(meta_graphs))
    else:
        terminal.output().write(json.dumps(meta_graphs, indent=2).encode() + b"\n")


def _table(meta_graphs: list[dict[str, Any]]) -> Iterator[Line]:
    for index, meta_graph in enumerate(meta_graphs):
        yield from [[]] * bool(index)
        yield [("tags: ", "key"), (_one_line(", ".join(meta_graph["tags"])) or "none", "")]
        if not meta_graph["signatures"]:
            yield [("no signatures", "comment")]
        for key, signature in meta_graph["signatures"].items():
            method = _one_line(signature["method"])
            yield []
            yield [(_one_line(key), "title"), (method and f"  ({method})", "comment")]
            yield from _tensor_rows(signature)


def _tensor_rows(signature: dict[str, Any]) -> Iterator[Line]:
    rows = [
        (
            side,
            _one_line(key),
            tensor["dtype"],
            "any shape" if tensor["shape"] is None else str(tensor["shape"]),
            _one_line(", ".join(tensor.get("components", [tensor["name"]]))),
        )
        for side in ("input", "output")
        for key, tensor in signature[f"{side}s"].items()
    ]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)][:-1]
    for row in rows:
        cells = zip(row, [*widths, 0], ("comment", "key", "name", "number", "string"), strict=True)
        yield [(f"  {text:{width}}", role) for text, width, role in cells]


def _one_line(text: str) -> str:
    return text if text.isprintable() else ascii(text)
