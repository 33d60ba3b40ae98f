"""The commands that only look at a model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import click

from dynmsg import Document, Message, NoMatchError, read
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.options import FILE
from dynmsg._packs.tensorflow.commands.reporting import TO, number_text, print_report, shape_text
from dynmsg._packs.tensorflow.graphs import signature_defs
from dynmsg._packs.tensorflow.models.model_source import names_checkpoint
from dynmsg.display import Line, columns, counted, one_line

_MOST_ROWS = 8  # Of a summary's inputs, and of its outputs.
_MOST_OPS = 15
_MOST_CHANGES = 40  # Of each part of a diff.


@contextmanager
def _model(source: InputFlags, file: str) -> Iterator[Document[Message] | str]:
    if names_checkpoint(file):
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
    from dynmsg._packs.tensorflow.models import overview

    with _model(source, model) as opened:
        facts = overview.summary(opened)
    print_report(to, facts, _summary_lines(facts))


def _summary_lines(facts: dict[str, Any]) -> Iterator[Line]:
    def tensors(described: list[dict[str, Any]]) -> list[Line]:
        rows = [(each["name"], each["dtype"] or "any dtype", shape_text(each["shape"])) for each in described]
        more = [[(f"and {len(rows) - _MOST_ROWS:,} more", "comment")]] * (len(rows) > _MOST_ROWS)
        return [*columns(rows[:_MOST_ROWS], ("string", "name", "number")), *more]

    def text(words: str, remark: str = "") -> list[Line]:
        return [[(one_line(words), ""), (remark and f"  ({one_line(remark)})", "comment")]] if words else []

    others = [key for key in facts["signatures"] if key != facts["signature"]]
    counts = [f"{op} {count:,}" for op, count in islice(facts["ops"].items(), _MOST_OPS)]
    counts += [f"and {len(facts['ops']) - _MOST_OPS} more"] * (len(facts["ops"]) > _MOST_OPS)
    guess = [[("a guess, since there is no signature", "comment")]]
    held = f"in {counted(facts['variables'], 'variable')}" if facts["variables"] else "in constants"
    sections = {
        "signature": text(facts["signature"] or "", f"also {', '.join(others[:_MOST_ROWS])}" if others else ""),
        "inputs": tensors(facts["inputs"]),
        "outputs": tensors(facts["outputs"]) + guess * bool(facts["outputs"] and not facts["signature"]),
        "ops": [line for start in range(0, len(counts), 4) for line in text(", ".join(counts[start : start + 4]))],
        "custom ops": text(", ".join(facts["custom_ops"])),
        "parameters": text(f"{facts['parameters']:,}", held),
        "largest": tensors(facts["largest"]),
    }
    for title, lines in sections.items():
        yield from ([(f"{'' if index else title:<12}", "key"), *line] for index, line in enumerate(lines))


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
    from dynmsg._packs.tensorflow.models import model_diff

    with _model(source, old) as before, _model(source, new) as after:
        changes = model_diff.diff(before, after, tolerance=tolerance)
    lines: list[Line] = []
    for part, group in groupby(changes, lambda change: change["part"]):
        own = list(group)
        gaps = [each["largest"] for each in own if each.get("largest") is not None]
        largest = f"; the largest is {number_text(max(gaps))}" if len(gaps) == len(own) else ""
        lines.append([(f"{part}: {counted(len(own), 'difference')}{largest}", "title")])
        lines += (line for change in own[:_MOST_CHANGES] for line in model_diff.lines_of(change))
        lines += [[(f"# and {len(own) - _MOST_CHANGES:,} more: --to json lists all", "comment")]] * (
            len(own) > _MOST_CHANGES
        )
    print_report(to, changes, lines)
    if not changes:
        terminal.note("the two are the same" + " within the tolerance" * bool(tolerance))
    return int(bool(changes))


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
    from dynmsg._packs.tensorflow.models import soundness

    op_list = None if ops is None else read(ops, "tensorflow.OpList")
    with _model(source, model) as opened:
        findings = soundness.check(opened, ops=op_list)
    print_report(to, findings, ([(f"{each['kind']}: ", "removed"), (each["message"], "")] for each in findings))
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
    meta_graphs: list[dict[str, Any]] = []

    def collect(model: Message) -> Message:
        meta_graphs.extend(signature_defs.signatures(model))
        return model

    with source.open(file) as document:
        document.apply(collect).preview()  # So that an error names the file and the record.
    if not meta_graphs:
        raise NoMatchError("only a SavedModel or a MetaGraphDef has signatures, not a bare graph", file=document.name)
    print_report(to, meta_graphs, _table(meta_graphs))


def _table(meta_graphs: list[dict[str, Any]]) -> Iterator[Line]:
    for index, meta_graph in enumerate(meta_graphs):
        yield from [[]] * bool(index)
        yield [("tags: ", "key"), (one_line(", ".join(meta_graph["tags"])) or "none", "")]
        if not meta_graph["signatures"]:
            yield [("no signatures", "comment")]
        for key, signature in meta_graph["signatures"].items():
            method = one_line(signature["method"])
            yield []
            yield [(one_line(key), "title"), (method and f"  ({method})", "comment")]
            yield from _tensor_rows(signature)


def _tensor_rows(signature: dict[str, Any]) -> Iterator[Line]:
    rows = [
        (f"  {side}", key, each["dtype"], shape_text(each["shape"]), ", ".join(each.get("components", [each["name"]])))
        for side in ("input", "output")
        for key, each in signature[f"{side}s"].items()
    ]
    return columns(rows, ("comment", "key", "name", "number", "string"))
