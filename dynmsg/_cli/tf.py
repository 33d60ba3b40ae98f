"""The `tf` commands: recipes for TensorFlow's models."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click

from dynmsg import Message, NoMatchError, read, select
from dynmsg import tf as recipes
from dynmsg._cli import terminal
from dynmsg._cli.editing import Target, target_options
from dynmsg._cli.options import FILE, Source, message_options
from dynmsg._packs.tensorflow.arguments import as_bundled
from dynmsg._paths.query.descent import quietly
from dynmsg.display import Line, counted


@click.group(short_help="Recipes for TensorFlow's graphs and SavedModels.")
def tf() -> None:
    """Recipes for a GraphDef, a MetaGraphDef or a SavedModel. Those that change it write as `edit` does.

    \b
    Examples:
      dynmsg tf signatures model/
      dynmsg tf clear-devices model/ -o cpu_model/
    """


@tf.command(short_help="List tags, signatures, inputs and outputs.")
@click.argument("file", type=FILE)
@click.option("--to", type=click.Choice(["table", "json"]), default="table", help="A table for eyes, or JSON.")
@message_options
def signatures(file: str, to: str, source: Source) -> None:
    """List the tags and signatures of FILE, with the dtype, shape and tensor of each input and output.

    \b
    Example:
      dynmsg tf signatures model/ --to json
    """
    meta_graphs: list[dict[str, Any]] = []

    def collect(model: Message) -> Message:
        meta_graphs.extend(recipes.signatures(model))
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


def _run(source: Source, file: str, target: Target, recipe: Callable[[Message], Message]) -> None:
    with source.open(file) as document:
        report = target.save(document.apply(recipe))
    target.summarize(document, report)


def _remove(
    source: Source, file: str, target: Target, recipe: Callable[[Message], Message], noun: str, path: str
) -> None:
    """Run a recipe that removes things. `path` matches all such things, to count those that went."""
    count = 0

    def counting(old: Message) -> Message:
        nonlocal count
        new = recipe(old)
        with quietly():
            count += len(select(as_bundled(old), path)) - len(select(as_bundled(new), path))
        return new

    _run(source, file, target, counting)
    if count:
        terminal.note(f"{'would remove' if target.dry_run else 'removed'} {counted(count, noun)}")


def _writing(name: str, short_help: str, *arguments: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return the decorator of a command that takes FILE, then these arguments, and the options of `edit`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        function = target_options(message_options(function))
        for argument in reversed(arguments):
            function = click.argument(argument)(function)
        return tf.command(name, short_help=short_help)(click.argument("file", type=FILE)(function))

    return decorate


@_writing("clear-devices", "Remove every device.")
def clear_devices(file: str, target: Target, source: Source) -> None:
    """Clear the devices of the graph, the function bodies and the object graph's variables and resources.

    \b
    Example:
      dynmsg tf clear-devices model/ -o cpu_model/
    """
    _remove(source, file, target, recipes.clear_devices, "device", '..device[@ != ""]')


@_writing("rename-node", "Rename a node, and all that refers to it.", "old", "new")
def rename_node(file: str, old: str, new: str, target: Target, source: Source) -> None:
    """Rename the node OLD to NEW. Inputs, colocations, signatures, savers and collections follow.

    \b
    Example:
      dynmsg tf rename-node frozen.pb input image -i
    """
    _run(source, file, target, lambda model: recipes.rename_node(model, old, new))


@_writing("rename-signature", "Rename a signature, for every loader.", "old", "new")
def rename_signature(file: str, old: str, new: str, target: Target, source: Source) -> None:
    """Rename the signature OLD to NEW, both in signature_def and in the object graph.

    \b
    Example:
      dynmsg tf rename-signature model/ serving_default predict -i
    """
    _run(source, file, target, lambda model: recipes.rename_signature(model, old, new))


@_writing("strip-default-attrs", "Remove attributes that equal their defaults.")
@click.option("--ops", metavar="FILE", type=FILE, help="The OpList with the defaults. Default: the model's own.")
def strip_default_attrs(file: str, ops: str | None, target: Target, source: Source) -> None:
    """Remove the attributes that equal their op's default, so that an older TensorFlow can load the model.

    \b
    Examples:
      dynmsg tf strip-default-attrs model/ -i
      dynmsg tf strip-default-attrs frozen.pb --ops ops.pbtxt -o small.pb
    """
    op_list = None if ops is None else read(ops, "tensorflow.OpList")
    recipe = partial(recipes.strip_default_attrs, ops=op_list)
    _remove(source, file, target, recipe, "attribute", "..(tensorflow.NodeDef).attr[*]")
