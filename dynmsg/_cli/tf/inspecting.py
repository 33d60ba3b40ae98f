"""The commands that only look at a model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import dynmsg
from dynmsg import Document, Message, NoMatchError, read
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.models.looking import diff_options, print_changes, print_findings, print_summary
from dynmsg._cli.models.reporting import TO, print_report, shape_text
from dynmsg._cli.options import FILE
from dynmsg.display import Line, columns, one_line

_Report = dict[str, Any]  # Plain values, as the functions of `dynmsg.tf` return them.


@contextmanager
def _model(source: InputFlags, file: str) -> Iterator[Document[Message] | str]:
    if dynmsg.tf.names_checkpoint(file):
        yield file
    else:
        with source.open(file) as document:
            yield document


@click.command(short_help="Say what a model is, on one screen.")
@click.argument("model", type=FILE)
@TO
@message_options
def summary(model: str, to: str, source: InputFlags) -> None:
    """Print the inputs and outputs of MODEL, the ops that inference needs, its parameters and its largest tensors.

    \b
    Example:
      dynmsg tf summary model/
    """
    with _model(source, model) as opened:
        facts = dynmsg.tf.summary(opened)
    print_summary(to, facts)


@click.command(short_help="Say whether two models are the same.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@diff_options
@message_options
def diff(old: str, new: str, tolerance: float, shows_all: bool, to: str, source: InputFlags) -> int:
    """Compare the signatures, the structure and the weights of two models, or two checkpoints. Exit 1 if they differ.

    The numbers and the order that TensorFlow gives to functions and objects do not count.

    \b
    Example:
      dynmsg tf diff model/ exported_again/ --tolerance 1e-6
    """
    with _model(source, old) as before, _model(source, new) as after:
        changes = dynmsg.tf.diff(before, after, tolerance=tolerance)
    return print_changes(to, changes, tolerance, shows_all, dynmsg.tf.change_lines)


@click.command(short_help="Find what would stop a model from loading.")
@click.argument("model", type=FILE)
@click.option("--ops", metavar="OPLIST", type=FILE, help="Also find what the runtime with this OpList lacks.")
@TO
@message_options
def check(model: str, ops: str | None, to: str, source: InputFlags) -> int:
    """Find dangling inputs, repeated names, cycles, missing functions and variables, and bad tensors. Exit 1 for any.

    \b
    Examples:
      dynmsg tf check model/
      dynmsg tf check frozen.pb --ops tensorflow-1.15/tensorflow/core/ops/ops.pbtxt
    """
    op_list = None if ops is None else read(ops, "tensorflow.OpList")
    with _model(source, model) as opened:
        findings = dynmsg.tf.check(opened, ops=op_list)
    return print_findings(to, findings)


@click.command(short_help="List tags, signatures, inputs and outputs.")
@click.argument("file", type=FILE)
@TO
@message_options
def signatures(file: str, to: str, source: InputFlags) -> None:
    """List the tags and signatures of FILE, with the dtype, shape and tensor of each input and output.

    \b
    Example:
      dynmsg tf signatures model/ --to json
    """
    meta_graphs: list[_Report] = []

    def collect(model: Message) -> Message:
        meta_graphs.extend(dynmsg.tf.signatures(model))
        return model

    with source.open(file) as document:
        document.apply(collect).preview()  # So that an error names the file and the record.
    if not meta_graphs:
        raise NoMatchError("only a SavedModel or a MetaGraphDef has signatures, not a bare graph", file=document.name)
    print_report(to, meta_graphs, _table(meta_graphs))


def _table(meta_graphs: list[_Report]) -> Iterator[Line]:
    for index, meta_graph in enumerate(meta_graphs):
        if index:
            yield []
        yield [("tags: ", "key"), (one_line(", ".join(meta_graph["tags"])) or "none", "")]
        if not meta_graph["signatures"]:
            yield [("no signatures", "comment")]
        for key, signature in meta_graph["signatures"].items():
            method = one_line(signature["method"])
            yield []
            yield [(one_line(key), "title"), (f"  ({method})" if method else "", "comment")]
            yield from _tensor_rows(signature)


def _tensor_rows(signature: _Report) -> Iterator[Line]:
    rows = []
    for side in ("input", "output"):
        for key, tensor in signature[f"{side}s"].items():
            names = ", ".join(tensor.get("components", [tensor["name"]]))
            rows.append((f"  {side}", key, tensor["dtype"], shape_text(tensor["shape"]), names))
    return columns(rows, ("comment", "key", "name", "number", "string"))
