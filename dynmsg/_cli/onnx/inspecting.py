"""The commands that only look at a model."""

from __future__ import annotations

import click

import dynmsg
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.models.arrays import file_for, print_array, print_listing, weight_options
from dynmsg._cli.models.looking import diff_options, print_changes, print_findings, print_summary
from dynmsg._cli.models.reporting import TO
from dynmsg._cli.options import FILE
from dynmsg.display import counted


@click.command(short_help="Say what a model is, on one screen.")
@click.argument("model", type=FILE)
@TO
@message_options
def summary(model: str, to: str, source: InputFlags) -> None:
    """Print the inputs and outputs of MODEL, its ops and opsets, its parameters and its largest tensors.

    \b
    Example:
      dynmsg onnx summary model.onnx
    """
    with source.open(model) as document:
        facts = dynmsg.onnx.summary(document)
    print_summary(to, facts, declares_all=True)


@click.command(short_help="Find what onnx.checker or a runtime would refuse.")
@click.argument("model", type=FILE)
@TO
@message_options
def check(model: str, to: str, source: InputFlags) -> int:
    """Check the names, ops, attributes, types and tensors of MODEL, short of inferring shapes. Exit 1 for any finding.

    \b
    Example:
      dynmsg onnx check model.onnx
    """
    with source.open(model) as document:
        findings = dynmsg.onnx.check(document)
    return print_findings(to, findings)


@click.command(short_help="Say whether two models are the same.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@diff_options
@message_options
def diff(old: str, new: str, tolerance: float, shows_all: bool, to: str, source: InputFlags) -> int:
    """Compare the interface, the ops, the weights and the nodes of two models. Exit 1 if they differ.

    The order of nodes and weights, value_info, and how a tensor is stored do not count.

    \b
    Example:
      dynmsg onnx diff model.onnx exported_again.onnx --tolerance 1e-6
    """
    with source.open(old) as before, source.open(new) as after:
        changes = dynmsg.onnx.diff(before, after, tolerance=tolerance)
    return print_changes(to, changes, tolerance, shows_all, dynmsg.onnx.change_lines)


@click.command(short_help="List a model's weights, give one, or write all to a file.")
@weight_options
@message_options
def weights(model: str, name: str | None, to: str | None, output: str | None, source: InputFlags) -> None:
    """List the initializers and constants of MODEL, or print the one with this NAME. -o writes their values.

    \b
    Examples:
      dynmsg onnx weights model.onnx
      dynmsg onnx weights model.onnx -o weights.safetensors
      dynmsg onnx weights model.onnx fc.weight -o weight.npy
    """
    file = file_for(to, output)
    with source.open(model) as document:
        if file is not None:
            written = dynmsg.onnx.export_weights(document, file, name, format=to)
            if name is None:
                terminal.note(f"wrote {counted(len(written), 'weight')}")
        elif name is None:
            print_listing(to, dynmsg.onnx.weights(document))
        else:
            opened = document.message
            array = dynmsg.onnx.weights(opened, name)
            print_array(to, next(facts for facts in dynmsg.onnx.weights(opened) if facts["name"] == name), array)
