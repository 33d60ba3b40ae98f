"""The commands on checkpoints."""

from __future__ import annotations

from collections.abc import Callable

import click

import dynmsg
from dynmsg._cli import terminal
from dynmsg._cli.models.arrays import file_for, print_array, print_listing, weight_options
from dynmsg._cli.options import FILE, FileName
from dynmsg.display import counted


@click.command(short_help="List a checkpoint's variables, give one, or write all to a file.")
@weight_options
@click.option("--own-names", is_flag=True, help="Also list what the program called each; with -o, write under that.")
def variables(model: str, name: str | None, to: str | None, output: str | None, own_names: bool) -> None:
    """List the variables of MODEL, or print the one with this key or own NAME. -o writes their values.

    MODEL is a model's folder, or a checkpoint's prefix, its folder or any of its files. Strings and the object graph
    are left out of a file of all variables.

    \b
    Examples:
      dynmsg tf variables model/ --own-names
      dynmsg tf variables model/ -o weights.safetensors
      dynmsg tf variables training/ dense/kernel -o kernel.npy
    """
    file = file_for(to, output)
    if name is None and file is None:
        print_listing(to, dynmsg.tf.variables(model, own_names=own_names))
    elif name is None:
        written = dynmsg.tf.export_variables(model, file, format=to, own_names=own_names)
        terminal.note(f"wrote {counted(len(written), 'variable')}")
    else:
        checkpoint = dynmsg.tf.Checkpoint(model)
        key = checkpoint.key_for(name)
        if file is None:
            print_array(to, checkpoint.describe(key), checkpoint[key])
        else:
            checkpoint.export(key, file, format=to)


def _writing(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--dry-run", is_flag=True, help="Check the arguments, and write nothing."),
        click.option("-i", "--in-place", is_flag=True, help="Replace the files, so that they are never half new."),
        click.option(
            "-o", "--output", metavar="OUT", type=FILE, help="A new model's folder, or a checkpoint's prefix."
        ),
    )
    for option in options:
        command = option(command)
    return command


def _check_target(output: str | None, in_place: bool, dry_run: bool) -> None:
    if (in_place and output) or output == "-" or not (in_place or output or dry_run):
        raise click.UsageError("A checkpoint is several files: give either -i, or -o with a folder or a prefix.")


@click.command("rename-variable", short_help="Give a variable another key.")
@click.argument("model", type=FILE)
@click.argument("old")
@click.argument("new")
@click.option("--regex", is_flag=True, help="OLD is a regular expression, and NEW replaces it in every key.")
@_writing
def rename_variable(
    model: str, old: str, new: str, regex: bool, output: str | None, in_place: bool, dry_run: bool
) -> None:
    """Rename the variable OLD to NEW in a checkpoint. In a SavedModel, its saver follows.

    With --regex, \\1 in NEW stands for the first group, and a whole scope is renamed in one pass.

    \b
    Examples:
      dynmsg tf rename-variable model.ckpt-200 encoder/w bert/encoder/w -o renamed.ckpt
      dynmsg tf rename-variable model.ckpt-200 --regex '^encoder/' bert/encoder/ -i
    """
    _check_target(output, in_place, dry_run)
    if regex:
        keys = dynmsg.tf.rename_variable(model, old, new, output, regex=True, dry_run=dry_run)
    else:
        keys = dict([dynmsg.tf.rename_variable(model, old, new, output, dry_run=dry_run)])
    if dry_run or len(keys) == 1:
        for key, new_key in keys.items():
            terminal.note(f"{'would rename' if dry_run else 'renamed'} {key} to {new_key}")
    else:
        terminal.note(f"renamed {counted(len(keys), 'variable')}")
    if any("/.ATTRIBUTES/" in key for key in keys):
        terminal.note("only the key changes: TensorFlow 2 still restores it into the same attribute")


@click.command("set-variable", short_help="Give a variable other values.")
@click.argument("model", type=FILE)
@click.argument("name")
@click.argument("file", metavar="FILE.npy", type=FILE)
@_writing
def set_variable(model: str, name: str, file: str, output: str | None, in_place: bool, dry_run: bool) -> None:
    """Set the variable NAME to the array in a .npy file, which must have its dtype and shape.

    \b
    Example:
      dynmsg tf set-variable model/ dense/bias bias.npy -o tuned/
    """
    _check_target(output, in_place, dry_run)
    key = dynmsg.tf.set_variable(model, name, FileName(file), output, dry_run=dry_run)
    terminal.note(f"{'would set' if dry_run else 'set'} {key}")


@click.command("set-weights", short_help="Set variables from a .safetensors or .npz file.")
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@_writing
def set_weights(model: str, file: str, output: str | None, in_place: bool, dry_run: bool) -> None:
    """Set each variable that FILE has, by its key or own name. Each must have the variable's dtype and shape.

    \b
    Example:
      dynmsg tf set-weights model/ tuned.safetensors -o tuned/
    """
    _check_target(output, in_place, dry_run)
    keys = dynmsg.tf.set_weights(model, file, output, dry_run=dry_run)
    terminal.note(f"{'would set' if dry_run else 'set'} {counted(len(keys), 'variable')}")


@click.command("drop-variables", short_help="Remove variables, such as an optimizer's.")
@click.argument("checkpoint", type=FILE)
@click.argument("pattern")
@_writing
def drop_variables(checkpoint: str, pattern: str, output: str | None, in_place: bool, dry_run: bool) -> None:
    """Remove the variables in whose key the regular expression PATTERN is found.

    \b
    Example:
      dynmsg tf drop-variables model.ckpt-200 '/Adam(_1)?$' -o small.ckpt
    """
    _check_target(output, in_place, dry_run)
    keys = dynmsg.tf.drop_variables(checkpoint, pattern, output, dry_run=dry_run)
    if dry_run:
        for key in keys:
            terminal.note(f"would drop {key}")
    else:
        terminal.note(f"dropped {counted(len(keys), 'variable')}")
