"""The commands that only look at a model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import click

import dynmsg
from dynmsg import Document, Message, NoMatchError, read
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.options import FILE
from dynmsg._cli.tf.reporting import TO, number_text, print_report, shape_text
from dynmsg.display import Line, columns, counted, one_line

_Report = dict[str, Any]  # Plain values, as the functions of `dynmsg.tf` return them.

_OPS_PER_LINE = 4
_MOST_ROWS = 8  # Of a summary's inputs, and of its outputs.
_MOST_OPS = 15
_MOST_CHANGES = 40  # Of each part of a diff.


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
    print_report(to, facts, _summary_lines(facts))


def _summary_lines(facts: _Report) -> Iterator[Line]:
    others = [key for key in facts["signatures"] if key != facts["signature"]]
    outputs = _tensor_lines(facts["outputs"])
    if outputs and not facts["signature"]:
        outputs.append([("a guess, since there is no signature", "comment")])
    held = f"in {counted(facts['variables'], 'variable')}" if facts["variables"] else "in constants"
    sections = {
        "signature": _text_lines(facts["signature"], f"also {', '.join(others[:_MOST_ROWS])}" if others else ""),
        "inputs": _tensor_lines(facts["inputs"]),
        "outputs": outputs,
        "ops": _op_lines(facts["ops"]),
        "custom ops": _text_lines(", ".join(facts["custom_ops"])),
        "parameters": _text_lines(f"{facts['parameters']:,}", held),
        "largest": _tensor_lines(facts["largest"]),
    }
    for title, lines in sections.items():
        for index, line in enumerate(lines):
            yield [(f"{'' if index else title:<12}", "key"), *line]


def _text_lines(words: str | None, remark: str = "") -> list[Line]:
    """Return one line, or none if there are no words."""
    if not words:
        return []
    return [[(one_line(words), ""), (f"  ({one_line(remark)})" if remark else "", "comment")]]


def _tensor_lines(tensors: list[_Report]) -> list[Line]:
    rows = [(tensor["name"], tensor["dtype"] or "any dtype", shape_text(tensor["shape"])) for tensor in tensors]
    lines = list(columns(rows[:_MOST_ROWS], ("string", "name", "number")))
    if len(rows) > _MOST_ROWS:
        lines.append([(f"and {len(rows) - _MOST_ROWS:,} more", "comment")])
    return lines


def _op_lines(ops: dict[str, int]) -> list[Line]:
    counts = [f"{op} {count:,}" for op, count in islice(ops.items(), _MOST_OPS)]
    if len(ops) > _MOST_OPS:
        counts.append(f"and {len(ops) - _MOST_OPS} more")
    lines = []
    for start in range(0, len(counts), _OPS_PER_LINE):
        lines += _text_lines(", ".join(counts[start : start + _OPS_PER_LINE]))
    return lines


@click.command(short_help="Say whether two models are the same.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Floats may differ by X, or by that share.")
@TO
@message_options
def diff(old: str, new: str, tolerance: float, to: str, source: InputFlags) -> int:
    """Compare the signatures, the structure and the weights of two models, or two checkpoints. Exit 1 if they differ.

    The numbers and the order that TensorFlow gives to functions and objects do not count.

    \b
    Example:
      dynmsg tf diff model/ exported_again/ --tolerance 1e-6
    """
    with _model(source, old) as before, _model(source, new) as after:
        changes = dynmsg.tf.diff(before, after, tolerance=tolerance)
    print_report(to, changes, _diff_lines(changes))
    if changes:
        return 1
    terminal.note("the two are the same within the tolerance" if tolerance else "the two are the same")
    return 0


def _diff_lines(changes: list[_Report]) -> Iterator[Line]:
    for part, group in groupby(changes, lambda change: change["part"]):
        own = list(group)
        gaps = [change["largest"] for change in own if change.get("largest") is not None]
        largest = f"; the largest is {number_text(max(gaps))}" if len(gaps) == len(own) else ""
        yield [(f"{part}: {counted(len(own), 'difference')}{largest}", "title")]
        for change in own[:_MOST_CHANGES]:
            yield from dynmsg.tf.change_lines(change)
        if len(own) > _MOST_CHANGES:
            yield [(f"# and {len(own) - _MOST_CHANGES:,} more: --to json lists all", "comment")]


@click.command(short_help="Find what would stop a model from loading.")
@click.argument("model", type=FILE)
@click.option("--ops", metavar="OPLIST", type=FILE, help="Also find what the runtime with this OpList lacks.")
@TO
@message_options
def check(model: str, ops: str | None, to: str, source: InputFlags) -> int:
    """Find dangling inputs, repeated names, missing functions and variables, and damaged tensors. Exit 1 for any.

    \b
    Examples:
      dynmsg tf check model/
      dynmsg tf check frozen.pb --ops tensorflow-1.15/tensorflow/core/ops/ops.pbtxt
    """
    op_list = None if ops is None else read(ops, "tensorflow.OpList")
    with _model(source, model) as opened:
        findings = dynmsg.tf.check(opened, ops=op_list)
    lines = ([(f"{finding['kind']}: ", "removed"), (finding["message"], "")] for finding in findings)
    print_report(to, findings, lines)
    terminal.note(counted(len(findings), "finding") if findings else "no findings")
    return int(bool(findings))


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
