"""The commands on checkpoints."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import click

import dynmsg
from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, standard_output
from dynmsg._cli.tf.reporting import print_report
from dynmsg.display import Line, columns


@click.command(short_help="List a checkpoint's variables, or give one.")
@click.argument("model", type=FILE)
@click.argument("name", required=False)
@click.option("--to", type=click.Choice(["table", "json", "npy"]), help="A report to read, JSON, or for NAME an array.")
@click.option("-o", "--output", metavar="OUT.npy", type=FILE, help="Write NAME's array to this file.")
@click.option("--own-names", is_flag=True, help="Also list what the program called each variable.")
def variables(model: str, name: str | None, to: str | None, output: str | None, own_names: bool) -> None:
    """List the variables of MODEL, or print the one with this key or own NAME.

    MODEL is a model's folder, or a checkpoint's prefix, its folder or any of its files.

    \b
    Examples:
      dynmsg tf variables model/ --own-names
      dynmsg tf variables training/ dense/kernel -o kernel.npy
    """
    is_array = to == "npy" or output is not None
    if is_array and (name is None or to not in (None, "npy")):
        raise click.UsageError("--to npy and -o write one variable as an array: give its NAME, and no other format.")
    if name is None:
        listing = dynmsg.tf.variables(model, own_names=own_names)
        print_report(to or "table", listing, _rows(listing))
        return
    checkpoint = dynmsg.tf.Checkpoint(model)
    key = checkpoint.key_for(name)
    if is_array:
        checkpoint.export(key, standard_output("npy") if output in (None, "-") else output)
    else:
        _print_variable(checkpoint, key, to)


def _rows(listing: Iterable[Mapping[str, object]]) -> Iterator[Line]:
    rows = [[str(value) for value in variable.values()] for variable in listing]
    return columns(rows, ("key", "name", "number", "string"))


def _print_variable(checkpoint: dynmsg.tf.Checkpoint, key: str, to: str | None) -> None:
    facts = checkpoint.describe(key)
    array = checkpoint[key]
    if array.dtype.names:  # A quantized type, whose one field has the numbers.
        array = array[array.dtype.names[0]]
    if to == "json":
        print_report(to, facts | {"values": _plain(array.tolist())}, ())
        return
    import numpy

    text = numpy.array2string(array, separator=", ", max_line_width=100)
    terminal.emit([*_rows([facts]), *([(line, "")] for line in text.splitlines())])


def _plain(value: object) -> object:
    """Return values as JSON can hold them: bytes in base64, and a complex number as its two parts."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value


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
@_writing
def rename_variable(model: str, old: str, new: str, output: str | None, in_place: bool, dry_run: bool) -> None:
    """Rename the variable OLD to NEW in a checkpoint. In a SavedModel, its saver follows.

    \b
    Example:
      dynmsg tf rename-variable model.ckpt-200 encoder/w bert/encoder/w -o renamed.ckpt
    """
    _check_target(output, in_place, dry_run)
    keys = dynmsg.tf.rename_variable(model, old, new, output, dry_run=dry_run)
    terminal.note(f"{'would rename' if dry_run else 'renamed'} {keys[0]} to {keys[1]}")
    if "/.ATTRIBUTES/" in keys[0]:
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
    key = dynmsg.tf.set_variable(model, name, Path(file), output, dry_run=dry_run)
    terminal.note(f"{'would set' if dry_run else 'set'} {key}")
