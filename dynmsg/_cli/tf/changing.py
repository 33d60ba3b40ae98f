"""The commands that change a model. They take the options of `edit`, and write as it does."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

import click

import dynmsg
from dynmsg import ArgumentValueError, Message, read
from dynmsg._cli import terminal
from dynmsg._cli.editing import Target
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.models.changing import changing, names_in, run
from dynmsg._cli.options import FILE, standard_output
from dynmsg.display import counted


def _remove(source: InputFlags, file: str, target: Target, recipe: Callable[[Message], Message], kind: str) -> None:
    """Run a recipe that removes things of one kind, and say how many went."""
    count = 0

    def counting(old: Message) -> Message:
        nonlocal count
        new = recipe(old)
        count += dynmsg.tf.count_parts(old, kind) - dynmsg.tf.count_parts(new, kind)
        return new

    run(source, file, target, counting)
    if count:
        terminal.note(f"{'would remove' if target.dry_run else 'removed'} {counted(count, kind)}")


def _is_same_file(one: str, other: str) -> bool:
    paths = [name.removeprefix("file://") for name in (one, other)]
    return paths[0] == paths[1] or (all(map(os.path.exists, paths)) and os.path.samefile(*paths))


@changing("clear-devices", "Remove every device.")
def clear_devices(file: str, target: Target, source: InputFlags) -> None:
    """Clear the devices of the graph, the function bodies and the object graph's variables and resources.

    \b
    Example:
      dynmsg tf clear-devices model/ -o cpu_model/
    """
    _remove(source, file, target, dynmsg.tf.clear_devices, "device")


@changing("rename-node", "Rename a node, and all that refers to it.", "old", "new")
def rename_node(file: str, old: str, new: str, target: Target, source: InputFlags) -> None:
    """Rename the node OLD to NEW. Inputs, colocations, signatures, savers and collections follow.

    \b
    Example:
      dynmsg tf rename-node frozen.pb input image -i
    """
    run(source, file, target, lambda model: dynmsg.tf.rename_node(model, old, new))


@changing("rename-signature", "Rename a signature, for every loader.", "old", "new")
def rename_signature(file: str, old: str, new: str, target: Target, source: InputFlags) -> None:
    """Rename the signature OLD to NEW, both in signature_def and in the object graph.

    \b
    Example:
      dynmsg tf rename-signature model/ serving_default predict -i
    """
    run(source, file, target, lambda model: dynmsg.tf.rename_signature(model, old, new))


_SIGNATURE = click.option("--signature", metavar="KEY", help="Only this signature. Default: each that has OLD.")


@changing("rename-input", "Give a signature's input another key, for every loader.", "old", "new")
@_SIGNATURE
def rename_input(file: str, old: str, new: str, signature: str | None, target: Target, source: InputFlags) -> None:
    """Rename the input OLD to NEW, both in signature_def and in the object graph.

    \b
    Example:
      dynmsg tf rename-input model/ keras_tensor image -o renamed/
    """
    run(source, file, target, lambda model: dynmsg.tf.rename_input(model, old, new, signature=signature))


@changing("rename-output", "Give a signature's output another key, for every loader.", "old", "new")
@_SIGNATURE
def rename_output(file: str, old: str, new: str, signature: str | None, target: Target, source: InputFlags) -> None:
    """Rename the output OLD to NEW, both in signature_def and in the object graph. Each key keeps its values.

    \b
    Example:
      dynmsg tf rename-output model/ output_0 scores -o renamed/
    """
    run(source, file, target, lambda model: dynmsg.tf.rename_output(model, old, new, signature=signature))


@click.command(short_help="Make one graph of a signature, with constants for variables.")
@click.argument("model", type=FILE)
@click.option("-o", "--output", metavar="GRAPH", type=FILE, required=True, help="The file for the GraphDef.")
@click.option("--signature", metavar="KEY", help="Default: serving_default, or the only one.")
@click.option("--outputs", metavar="A,B", multiple=True, help="Without signatures: the nodes whose values are wanted.")
@message_options
def freeze(model: str, output: str, signature: str | None, outputs: Sequence[str], source: InputFlags) -> None:
    """Write a signature of MODEL as a GraphDef, whose inputs and outputs are named as the signature's keys.

    MODEL is a SavedModel, or a .meta file beside its checkpoint. One that assigns variables or needs tables is refused.

    \b
    Examples:
      dynmsg tf freeze model/ -o frozen.pb
      dynmsg tf freeze model.ckpt-200.meta --outputs logits -o frozen.pb
    """
    stream = standard_output("binary") if output == "-" else None
    with source.open(model) as document:
        graph = dynmsg.tf.freeze(document, None if stream else output, signature=signature, outputs=names_in(outputs))
    if stream:
        graph.writeTo(stream)


@changing("strip-default-attrs", "Remove attributes that equal their defaults.")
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


@changing("set-shape", "Give an input another shape, for every loader.", "input", "shape")
def set_shape(file: str, input: str, shape: str, target: Target, source: InputFlags) -> None:
    """Give INPUT, a signature's input or a placeholder, the SHAPE in every place that holds it. ? is any size.

    \b
    Example:
      dynmsg tf set-shape model/ image '?,224,224,3' -o batched/
    """
    run(source, file, target, lambda model: dynmsg.tf.set_shape(model, input, shape))


@changing("extract", "Cut out the part of a graph that some outputs need.")
@click.option("--outputs", metavar="A,B", multiple=True, required=True, help="The nodes whose values are wanted.")
@click.option("--inputs", metavar="C,D", multiple=True, help="The tensors that become placeholders.")
def extract(file: str, outputs: Sequence[str], inputs: Sequence[str], target: Target, source: InputFlags) -> None:
    """Keep only the nodes and functions of a GraphDef that the outputs need, starting from the inputs.

    \b
    Example:
      dynmsg tf extract frozen.pb --inputs pool --outputs logits -o head.pb
    """
    run(source, file, target, lambda graph: dynmsg.tf.extract(graph, names_in(outputs), names_in(inputs)))


@changing("bypass", "Remove nodes, and join their neighbours.", "condition")
def bypass(file: str, condition: str, target: Target, source: InputFlags) -> None:
    """Remove the nodes for which CONDITION holds, also in functions. What took a node's value takes its input.

    \b
    Example:
      dynmsg tf bypass frozen.pb 'op in [CheckNumerics, StopGradient]' -o lean.pb
    """
    _remove(source, file, target, lambda model: dynmsg.tf.bypass(model, condition), "node")
