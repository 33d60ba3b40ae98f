"""The commands about schemas themselves: `describe`, `schema` and `stubs`."""

from __future__ import annotations

import re
from collections.abc import Sequence

import click

import dynmsg
from dynmsg import Schema
from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, INCLUDE, SCHEMAS, complete_type, schema_from, schema_options
from dynmsg.display import Line, counted

# The kinds of line in a type's description: a pattern, and for each of its groups the role that gives its colour.
_SYNTAX = (
    (r"( *//.*)", ("comment",)),
    (r"(\w+ )(\S+)( \{)(.*)", ("name", "title", "", "comment")),  # The title.
    (r"(  message |  enum )(\S+)", ("name", "")),  # A nested type.
    (r"(  \w+)( = \S+)", ("key", "")),  # An enum's value.
    (r"(  .*[;{}])", ("key",)),  # A field or a oneof.
)


@click.command(short_help="List a schema's types, or show one.")
@click.argument("name", metavar="[TYPE]", required=False, shell_complete=complete_type)
@click.option("-t", "--type", "option", metavar="NAME", hidden=True)
@SCHEMAS
@INCLUDE
def describe(name: str | None, option: str | None, schemas: Sequence[str], include: Sequence[str]) -> None:
    """List the schema's types and services, or show one with its comments, options and accessors.

    \b
    Examples:
      dynmsg describe NodeDef
      dynmsg describe -s shop.proto
    """
    name = name or option
    if name is None:
        schema = schema_from(schemas, include)
        terminal.emit([(full_name, "")] for full_name in (*schema, *schema.services()))
        return
    text = schema_from(schemas, include).describe(name) if schemas else dynmsg.describe(name, include=include)
    terminal.emit(map(_highlighted, text.split("\n")))


def _highlighted(line: str) -> Line:
    for pattern, roles in _SYNTAX:
        if match := re.fullmatch(pattern, line):
            return list(zip(match.groups(), roles, strict=True))
    return [(line, "")]


@click.command(short_help="Write one descriptor set from any sources.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=FILE)
@click.option("-o", "--output", metavar="OUT", required=True, type=FILE, help="The file to write, or '-'.")
@SCHEMAS
@INCLUDE
def schema(sources: Sequence[str], output: str, schemas: Sequence[str], include: Sequence[str]) -> None:
    """Write one descriptor set with all the files of the sources, their imports and their comments.

    A source is anything that -s takes. The result loads faster than its sources, and needs no compiler or server.

    \b
    Example:
      dynmsg schema protos/ -I third_party/ -o shop.binpb
    """
    if not (sources or schemas):
        raise click.UsageError("Give at least one SOURCE.")
    loaded = schema_from([*sources, *schemas], include)
    files = loaded.descriptor_set()
    if output == "-":
        terminal.refuse_binary()
        terminal.output().write(files.SerializeToString(deterministic=True))
    else:
        dynmsg.write_schema(output, loaded)
    terminal.note(f"wrote {counted(len(loaded), 'type')} in {counted(len(files.file), 'file')}")


@click.command(short_help="Write .pyi files for a schema.")
@click.argument("module")
@click.option("-o", "--output", metavar="DIR", required=True, type=FILE, help="The folder to write into.")
@click.option("--package", default="", metavar="NAME", help="The protobuf package, as given to install().")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the stubs in DIR are stale.")
@schema_options
def stubs(module: str, output: str, package: str, check: bool, schema: Schema) -> int:
    """Write type stubs for a schema that a program installs as MODULE.

    \b
    Examples:
      dynmsg stubs shop -s shop.binpb --package acme.shop -o .
      dynmsg stubs shop -s shop.binpb --package acme.shop -o . --check
    """
    if check:
        stale = dynmsg.stale_stubs(output, schema, module, package)
        terminal.emit([(path, "")] for path in stale)
        if stale:
            terminal.note(f"{counted(len(stale), 'stale file')} under {output}: run this again without --check")
            return 1
        terminal.note(f"the stubs under {output} are up to date")
        return 0
    files = dynmsg.write_stubs(output, schema, module, package)
    terminal.note(f"wrote {counted(len(files), 'file')} under {output}")
    return 0
