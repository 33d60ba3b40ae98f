"""The commands that print what is in a file: `show` for people, and `get` for scripts."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import click

from dynmsg import EXPORT_FORMATS, PathError
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, dataset_options, names_files
from dynmsg._cli.options import FILE, TO, StyleFlags, standard_output, style_options


@click.command(short_help="Look at a file, or at a part of it.")
@click.argument("arguments", metavar="FILE... [PATH]", nargs=-1, required=True, type=FILE)
@click.option("--all", "whole", is_flag=True, help="Leave nothing out.")
@TO
@dataset_options
def show(arguments: Sequence[str], whole: bool, to: str | None, source: InputFlags) -> None:
    """Print FILE, or what PATH matches in it, as YAML for people to read.

    Long lists and values are cut, and a stream stops after 10 records; comments say what is left out. Other formats
    than YAML are printed in full, as by 'get'.

    \b
    Examples:
      dynmsg show model/ '..signature_def'
      dynmsg show train.tfrecord --limit 2
    """
    files, path = (arguments[:-1], arguments[-1]) if _ends_with_path(arguments, source) else (arguments, ".")
    with source.chosen(files, fallback="raw") as document:
        if to in (None, "yaml"):
            for lines in document.outline(path, whole=whole, variables=source.variables):
                terminal.emit(lines)
        else:
            document.export(path, standard_output(to), format=to, variables=source.variables, executor=source.executor)


def _ends_with_path(arguments: Sequence[str], source: InputFlags) -> bool:
    """The last argument is one more FILE only if it names files, and is no path in the first one's type."""
    *files, last = arguments
    if not files or last == "-":
        return False
    if not names_files(last) or last.strip(".") == "" or files[0] == "-" or files[0].startswith("/dev/"):
        return True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with source.document(files[0], fallback="raw") as first:
            try:
                first.filter(limit=0).show(last, variables=source.variables)
            except PathError:
                return False
            return first.type is not None


@click.command(short_help="Print exact values or a table, for scripts.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.argument("path")
@click.option("-o", "--output", metavar="OUT", type=FILE, help="A file, in its suffix's format; or a FOLDER/.")
@click.option("--to", type=click.Choice(EXPORT_FORMATS), metavar="FORMAT", help=f"Output: {', '.join(EXPORT_FORMATS)}.")
@click.option("--count", is_flag=True, help="Print each distinct value after its count, the commonest first.")
@click.option("--exact", is_flag=True, help="CSV: put no ' before a cell that a spreadsheet would run as a formula.")
@style_options
@dataset_options
def get(
    files: Sequence[str],
    path: str,
    output: str | None,
    to: str | None,
    count: bool,
    exact: bool,
    style: StyleFlags,
    source: InputFlags,
) -> None:
    """Print what PATH matches in FILE: one scalar a line, messages as YAML, and rows as a table.

    Strings, bytes and times are raw, and enums are names. With --to json each value is a line of JSON; with
    --to binary, bytes have no line end after them. In a FOLDER/, each value gets a numbered file.

    \b
    Examples:
      dynmsg get graph.pb 'node[op == "Placeholder"].name'
      dynmsg get graph.pb 'node[*].op' --count
      dynmsg get 'train-*' '.{label: features.feature["label"].values[0]}' -o labels.parquet
      dynmsg get train.tfrecord '..feature["image"].values[0]' -o images/
    """
    with source.chosen(files) as document:
        target = standard_output(to) if output in (None, "-") else output
        document.export(
            path,
            target,
            format=to,
            count=count,
            exact=exact,
            variables=source.variables,
            executor=source.executor,
            **style,
        )
