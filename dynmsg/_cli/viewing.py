"""The commands that print what is in a file: `show` for people, and `get` for scripts."""

from __future__ import annotations

from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, TO, Source, source_options, standard_output, style_options


@click.command(short_help="Look at a file, or at a part of it.")
@click.argument("file", type=FILE)
@click.argument("path", default=".")
@click.option("--all", "whole", is_flag=True, help="Leave nothing out.")
@TO
@source_options
def show(file: str, path: str, whole: bool, to: str | None, source: Source) -> None:
    """Print FILE, or what PATH matches in it, as YAML for people to read.

    Long lists and values are cut, and a stream stops after 10 records; comments say what is left out. Other formats
    than YAML are printed in full, as by 'get'.

    \b
    Examples:
      dynmsg show model/ '..signature_def'
      dynmsg show train.tfrecord --limit 2
    """
    with source.chosen(file, fallback="raw") as document:
        if to in (None, "yaml"):
            for lines in document.outline(path, whole=whole):
                terminal.emit(lines)
        else:
            document.export(path, standard_output(to), format=to)


@click.command(short_help="Print exact values, for scripts.")
@click.argument("file", type=FILE)
@click.argument("path")
@TO
@style_options
@source_options
def get(file: str, path: str, to: str | None, style: dict[str, Any], source: Source) -> None:
    """Print what PATH matches in FILE: one scalar a line, and messages as YAML.

    Strings, bytes and times are raw, and enums are names. With --to json each value is a line of JSON; with
    --to binary, bytes have no line end after them.

    \b
    Examples:
      dynmsg get graph.pb 'node[op == "Placeholder"].name'
      dynmsg get train.tfrecord '..feature["image"]..value[0]' --limit 1 --to binary > first.png
    """
    with source.chosen(file) as document:
        document.export(path, standard_output(to), format=to, **style)
