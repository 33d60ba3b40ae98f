"""The commands that change a model. They take the options of `edit`, and write as it does."""

from __future__ import annotations

from collections.abc import Sequence

import click

import dynmsg
from dynmsg._cli import terminal
from dynmsg._cli.editing import Target
from dynmsg._cli.inputs import InputFlags
from dynmsg._cli.models.changing import changing, names_in, run
from dynmsg._cli.models.looking import print_changes


@changing("rename", "Rename a value, wherever it is used.", "old", "new")
def rename(file: str, old: str, new: str, target: Target, source: InputFlags) -> None:
    """Rename the input, output, weight or inner value OLD to NEW, also inside loops and branches.

    \b
    Example:
      dynmsg onnx rename model.onnx input.1 image -i
    """
    run(source, file, target, lambda model: dynmsg.onnx.rename(model, old, new))


@changing("set-shape", "Give an input another shape, or a named size a value.", "input?", "shape?")
@click.option("--dim", "dims", metavar="NAME=SIZE", multiple=True, help="Put SIZE wherever a shape has NAME.")
def set_shape(
    file: str, input: str | None, shape: str | None, dims: Sequence[str], target: Target, source: InputFlags
) -> None:
    """Give INPUT the SHAPE, whose sizes are numbers, names, or ? for any. A Reshape that has the batch size follows.

    \b
    Examples:
      dynmsg onnx set-shape model.onnx image N,3,224,224 -o batched.onnx
      dynmsg onnx set-shape model.onnx --dim batch=1 --dim sequence=128 -o fixed.onnx
    """
    if (input is None) != (shape is None) or (input is None and not dims):
        raise click.UsageError("Give INPUT and SHAPE, or --dim NAME=SIZE.")
    sizes: dict[str, str] = {}
    for name, equals, size in (pair.rpartition("=") for pair in dims):
        if not equals or sizes.setdefault(name, size) != size:
            raise click.UsageError("--dim takes each name once, with '=' and its size, as in --dim batch=1.")
    run(source, file, target, lambda model: dynmsg.onnx.set_shape(model, input, shape, dims=sizes))


@changing("extract", "Cut out the part that some outputs need, or prune.")
@click.option("--outputs", metavar="A,B", multiple=True, help="The values that are wanted. Default: the model's own.")
@click.option("--inputs", metavar="C,D", multiple=True, help="The values that become inputs.")
def extract(file: str, outputs: Sequence[str], inputs: Sequence[str], target: Target, source: InputFlags) -> None:
    """Keep only the nodes, weights and functions that the outputs need, starting from the inputs.

    A name may bring its type, as in 'pooled:float[N,384]'. Otherwise that is the one that the model declares, or what
    follows from its ops.

    \b
    Examples:
      dynmsg onnx extract model.onnx -o pruned.onnx
      dynmsg onnx extract model.onnx --outputs 'pooled:float[N,384]' -o encoder.onnx
    """
    run(source, file, target, lambda model: dynmsg.onnx.extract(model, names_in(outputs), names_in(inputs)))


@changing("bypass", "Remove nodes, and join their neighbours.", "condition")
def bypass(file: str, condition: str, target: Target, source: InputFlags) -> None:
    """Remove the nodes for which CONDITION holds, also in loops, branches and functions. Outputs keep their names.

    \b
    Example:
      dynmsg onnx bypass model.onnx 'op_type in [Identity, Dropout]' -o lean.onnx
    """
    run(source, file, target, lambda model: dynmsg.onnx.bypass(model, condition))


@changing("set-weights", "Set weights from a .safetensors or .npz file.", "weights")
def set_weights(file: str, weights: str, target: Target, source: InputFlags) -> None:
    """Set each weight that the file WEIGHTS has, by its name. Each must have the weight's dtype and shape.

    Weights that were external go to a new data file, which is named after the output.

    \b
    Example:
      dynmsg onnx set-weights model.onnx tuned.safetensors -o tuned.onnx
    """
    if not target.dry_run:
        run(source, file, target, lambda model: dynmsg.onnx.set_weights(model, weights))
        return
    with source.open(file) as document:  # This compares a block at a time. A patch of the bytes would hold them all.
        changes = dynmsg.onnx.diff(document, dynmsg.onnx.set_weights(document, weights))
    print_changes("table", changes, 0.0, False, dynmsg.onnx.change_lines)


@changing("move-weights", "Move the weights into a data file, or back into the model.")
@click.option("--external", metavar="NAME", help="Into this new file beside the output. Small tensors stay inside.")
@click.option("--inline", is_flag=True, help="Into the model, which then must have less than 2 GiB.")
def move_weights(file: str, external: str | None, inline: bool, target: Target, source: InputFlags) -> None:
    """Move the weights into one data file, or all external data into the model. No data file is rewritten or removed.

    \b
    Examples:
      dynmsg onnx move-weights model.onnx --external split.onnx.data -o split.onnx
      dynmsg onnx move-weights model.onnx --inline -o whole.onnx
    """
    if (external is None) != inline:
        raise click.UsageError("Give either --external NAME or --inline.")
    if not target.dry_run:
        run(source, file, target, lambda model: dynmsg.onnx.move_weights(model, external=external, inline=inline))
        return
    with source.open(file) as document:
        dynmsg.onnx.move_weights(document, external=external, inline=inline)
    terminal.note(f"the weights would move into {external or 'the model'}, and no value would change")
