"""Listing a model's weights, and printing one."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import click

from dynmsg._cli import terminal
from dynmsg._cli.models.reporting import print_report
from dynmsg._cli.options import FILE, Command, standard_output
from dynmsg.display import Line, columns

_FILE_FORMATS = "safetensors", "npz", "npy"


def weight_options(command: Command) -> Command:
    """Add the arguments MODEL and NAME, and the options that say what becomes of the weights."""
    for decorate in (
        click.option(
            "-o", "--output", metavar="OUT", type=FILE, help="Write a .safetensors or .npz, or for NAME a .npy."
        ),
        click.option(
            "--to", type=click.Choice(["table", "json", *_FILE_FORMATS]), help="A report, or a file's format."
        ),
        click.argument("name", required=False),
        click.argument("model", type=FILE),
    ):
        command = decorate(command)
    return command


def file_for(to: str | None, output: str | None) -> str | BinaryIO | None:
    """Return where the values go, or None if they are only to be looked at."""
    if output is not None and to not in (None, *_FILE_FORMATS):
        raise click.UsageError(f"-o writes the values, as {', '.join(_FILE_FORMATS)}; --to {to} only prints.")
    if output is None and to not in _FILE_FORMATS:
        return None
    return standard_output("binary") if output is None or output == "-" else output


def print_listing(to: str | None, listing: list[dict[str, Any]]) -> None:
    print_report(to or "table", listing, _rows(listing))


def _rows(listing: Iterable[Mapping[str, object]]) -> Iterator[Line]:
    rows = [[str(value) for value in variable.values()] for variable in listing]
    return columns(rows, ("key", "name", "number", "string"))


def print_array(to: str | None, facts: dict[str, object], array: Any) -> None:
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
