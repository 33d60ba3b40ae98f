"""The commands that change a model. They take the options of `edit`, and write as it does."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

import click

import dynmsg
from dynmsg import ArgumentValueError, Message, read
from dynmsg._cli import terminal
from dynmsg._cli.editing import Target, target_options
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.options import FILE
from dynmsg.display import counted


def _run(source: InputFlags, file: str, target: Target, recipe: Callable[[Message], Message]) -> None:
    with source.open(file) as document:
        report = target.save(document.apply(recipe))
    target.summarize(document, report)


def _remove(source: InputFlags, file: str, target: Target, recipe: Callable[[Message], Message], kind: str) -> None:
    """Run a recipe that removes things of one kind, and say how many went."""
    count = 0

    def counting(old: Message) -> Message:
        nonlocal count
        new = recipe(old)
        count += dynmsg.tf.count_parts(old, kind) - dynmsg.tf.count_parts(new, kind)
        return new

    _run(source, file, target, counting)
    if count:
        terminal.note(f"{'would remove' if target.dry_run else 'removed'} {counted(count, kind)}")


def _is_same_file(one: str, other: str) -> bool:
    paths = [name.removeprefix("file://") for name in (one, other)]
    return paths[0] == paths[1] or (all(map(os.path.exists, paths)) and os.path.samefile(*paths))


def _names_in(lists: Sequence[str]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


def _writing(name: str, short_help: str, *arguments: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return the decorator of a command that takes FILE, then these arguments, and the options of `edit`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        decorated = target_options(message_options(function))
        for argument in reversed(arguments):
            decorated = click.argument(argument)(decorated)
        settings = {"ignore_unknown_options": "shape" in arguments}  # So that a shape may start with -1.
        return click.command(name, short_help=short_help, context_settings=settings)(
            click.argument("file", type=FILE)(decorated)
        )

    return decorate


@_writing("clear-devices", "Remove every device.")
def clear_devices(file: str, target: Target, source: InputFlags) -> None:
    """Clear the devices of the graph, the function bodies and the object graph's variables and resources.

    \b
    Example:
      dynmsg tf clear-devices model/ -o cpu_model/
    """
    _remove(source, file, target, dynmsg.tf.clear_devices, "device")


@_writing("rename-node", "Rename a node, and all that refers to it.", "old", "new")
def rename_node(file: str, old: str, new: str, target: Target, source: InputFlags) -> None:
    """Rename the node OLD to NEW. Inputs, colocations, signatures, savers and collections follow.

    \b
    Example:
      dynmsg tf rename-node frozen.pb input image -i
    """
    _run(source, file, target, lambda model: dynmsg.tf.rename_node(model, old, new))


@_writing("rename-signature", "Rename a signature, for every loader.", "old", "new")
def rename_signature(file: str, old: str, new: str, target: Target, source: InputFlags) -> None:
    """Rename the signature OLD to NEW, both in signature_def and in the object graph.

    \b
    Example:
      dynmsg tf rename-signature model/ serving_default predict -i
    """
    _run(source, file, target, lambda model: dynmsg.tf.rename_signature(model, old, new))


@_writing("strip-default-attrs", "Remove attributes that equal their defaults.")
@click.option(
    "--ops", metavar="FILE", type=FILE, help="The OpList with the defaults. Default: the model's, or else 2.22's."
)
def strip_default_attrs(file: str, ops: str | None, target: Target, source: InputFlags) -> None:
    """Remove the attributes that equal their op's default, so that an older TensorFlow can load the model.

    \b
    Examples:
      dynmsg tf strip-default-attrs model/ -i
      dynmsg tf strip-default-attrs frozen.pb --ops ops.pbtxt -o small.pb
    """
    if ops and target.output and _is_same_file(ops, target.output):
        raise ArgumentValueError("this is the list of ops, which an output does not replace", file=target.output)
    op_list = None if ops is None else read(ops, "tensorflow.OpList")
    recipe = partial(dynmsg.tf.strip_default_attrs, ops=op_list)
    _remove(source, file, target, recipe, "attribute")


@_writing("set-shape", "Give an input another shape, for every loader.", "input", "shape")
def set_shape(file: str, input: str, shape: str, target: Target, source: InputFlags) -> None:
    """Give INPUT, a signature's input or a placeholder, the SHAPE in every place that holds it. ? is any size.

    \b
    Example:
      dynmsg tf set-shape model/ image '?,224,224,3' -o batched/
    """
    _run(source, file, target, lambda model: dynmsg.tf.set_shape(model, input, shape))


@_writing("extract", "Cut out the part of a graph that some outputs need.")
@click.option("--outputs", metavar="A,B", multiple=True, required=True, help="The nodes whose values are wanted.")
@click.option("--inputs", metavar="C,D", multiple=True, help="The tensors that become placeholders.")
def extract(file: str, outputs: Sequence[str], inputs: Sequence[str], target: Target, source: InputFlags) -> None:
    """Keep only the nodes and functions of a GraphDef that the outputs need, starting from the inputs.

    \b
    Example:
      dynmsg tf extract frozen.pb --inputs pool --outputs logits -o head.pb
    """
    _run(source, file, target, lambda graph: dynmsg.tf.extract(graph, _names_in(outputs), _names_in(inputs)))


@_writing("bypass", "Remove nodes, and join their neighbours.", "condition")
def bypass(file: str, condition: str, target: Target, source: InputFlags) -> None:
    """Remove the nodes for which CONDITION holds, also in functions. What took a node's value takes its input.

    \b
    Example:
      dynmsg tf bypass frozen.pb 'op in [CheckNumerics, StopGradient]' -o lean.pb
    """
    _remove(source, file, target, lambda model: dynmsg.tf.bypass(model, condition), "node")
