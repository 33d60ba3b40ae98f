"""The commands on checkpoints."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, standard_output
from dynmsg._documents.opening.file_values import FileValue
from dynmsg._packs.tensorflow.checkpoints import checkpoint, prefixes, variable_edits
from dynmsg._packs.tensorflow.commands.reporting import print_report
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._tables import exporting, npy
from dynmsg._tables.cells import base64_of
from dynmsg._tensors.numpy_arrays import array_module, dtype_number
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
        listing = checkpoint.variables(model, own_names=own_names)
        rows = [[str(value) for value in each.values()] for each in listing]
        print_report(to or "table", listing, columns(rows, ("key", "name", "number", "string")))
        return
    opened = checkpoint.Checkpoint(model)
    array = opened[key := opened.key_for(name)]
    if is_array:
        target = standard_output("npy") if output in (None, "-") else output
        files = [prefixes.index_of(opened.prefix), *prefixes.data_files_at(opened.prefix)]
        with exporting.ExportTarget.made_from(files, target, "npy").opened() as stream:
            npy.write(key, [array], True, stream)
        return
    facts = {"name": key, "dtype": DTYPES[dtype_number(array, DTYPES, "TensorFlow")].name, "shape": list(array.shape)}
    plain = array[array.dtype.names[0]] if array.dtype.names else array
    values = _plain(plain.tolist()) if to == "json" else None
    text = array_module().array2string(plain, separator=", ", max_line_width=100)
    lines: list[Line] = [*columns([[str(each) for each in facts.values()]], ("key", "name", "number"))]
    print_report(to or "table", facts | {"values": values}, [*lines, *([(line, "")] for line in text.splitlines())])


def _plain(value: Any) -> object:
    """Return values as JSON can hold them: bytes in base64, and a complex number as its two parts."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return (
        base64_of(value) if isinstance(value, bytes) else [value.real, value.imag] if type(value) is complex else value
    )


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
    keys = variable_edits.rename_variable(model, old, new, output, dry_run=dry_run)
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
    key = variable_edits.set_variable(model, name, FileValue(Path(file)).array(), output, dry_run=dry_run)
    terminal.note(f"{'would set' if dry_run else 'set'} {key}")
