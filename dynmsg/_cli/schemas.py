"""The commands about schemas themselves: `describe`, `schema` and `stubs`."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from typing import Any

import click

import dynmsg
from dynmsg import COMPRESSIONS, FORMATS, Schema
from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, HEADERS, INCLUDE, SCHEMAS, complete_type, schema_from, schema_options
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
@click.option(
    "--to",
    type=click.Choice(["proto", "yaml", "jsonschema"]),
    help="Print the type's source, a config to start from, or a JSON Schema for editors.",
)
@SCHEMAS
@INCLUDE
@HEADERS
def describe(
    name: str | None,
    option: str | None,
    to: str | None,
    schemas: Sequence[str],
    include: Sequence[str],
    headers: Sequence[str],
) -> None:
    """List the schema's types and services, or show one with its comments, options and accessors.

    \b
    Examples:
      dynmsg describe NodeDef
      dynmsg describe -s shop.proto
      dynmsg describe Order -s shop.proto --to jsonschema > order.schema.json
    """
    name = name or option
    if name is None:
        if to:
            raise click.UsageError("--to needs a TYPE. For all the source, use: dynmsg schema SOURCE -o DIR --to proto")
        schema = schema_from(schemas, include, headers)
        terminal.emit([(full_name, "")] for full_name in (*schema, *schema.services()))
        return
    if schemas or headers:
        text = schema_from(schemas, include, headers).describe(name, format=to)
    else:
        text = dynmsg.describe(name, format=to, include=include)
    if to:
        terminal.output().write(f"{text}\n".encode())
    else:
        terminal.emit(map(_highlighted, text.split("\n")))


def _highlighted(line: str) -> Line:
    for pattern, roles in _SYNTAX:
        if match := re.fullmatch(pattern, line):
            return list(zip(match.groups(), roles, strict=True))
    return [(line, "")]


@click.command(short_help="Write a descriptor set or .proto files, or guess a schema.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=FILE)
@click.option("-o", "--output", metavar="OUT", required=True, type=FILE, help="The file or folder to write, or '-'.")
@click.option("--to", type=click.Choice(["binary", "proto"]), help="proto: write .proto files into the folder OUT.")
@SCHEMAS
@INCLUDE
@HEADERS
@click.option("--infer", is_flag=True, help="The sources are binary messages: guess a .proto file for them.")
@click.option("--from", "format", type=click.Choice(FORMATS), metavar="FORMAT", help="With --infer: their format.")
@click.option("--from-compression", "compression", type=click.Choice(COMPRESSIONS), help="Their compression.")
@click.option("--encoding", type=click.Choice(["base64", "hex"]), help="They are such a text.")
@click.option("--prefix", type=click.IntRange(min=0), default=0, metavar="N", help="N bytes come before the message.")
def schema(
    sources: Sequence[str],
    output: str,
    to: str | None,
    schemas: Sequence[str],
    include: Sequence[str],
    headers: Sequence[str],
    infer: bool,
    **reading: Any,
) -> None:
    """Write one descriptor set with all the files of the sources, their imports and their comments.

    A source is anything that -s takes. The result loads faster than its sources, and needs no compiler or server.

    \b
    Examples:
      dynmsg schema protos/ -I third_party/ -o shop.binpb
      dynmsg schema shop.binpb -o src/ --to proto
      dynmsg schema --infer a.binpb b.binpb -o draft.proto
    """
    if not (sources or schemas):
        raise click.UsageError("Give at least one SOURCE.")
    if infer:
        if schemas or include or headers or to == "binary":
            raise click.UsageError("--infer writes a .proto file from samples alone: drop -s, -I and --to.")
        _infer(sources, output, reading)
        return
    if any(reading.values()):
        raise click.UsageError("--from, --from-compression, --encoding and --prefix go with --infer.")
    if to == "proto" and output == "-":
        raise click.UsageError("--to proto writes a folder. To print one type, use: dynmsg describe TYPE --to proto")
    loaded = schema_from([*sources, *schemas], include, headers)
    files = loaded.descriptor_set()
    if output == "-":
        terminal.refuse_binary()
        terminal.output().write(files.SerializeToString(deterministic=True))
    else:
        dynmsg.write_schema(output, loaded, format=to or "binary")
    terminal.note(f"wrote {counted(len(loaded), 'type')} in {counted(len(files.file), 'file')}")


def _infer(files: Sequence[str], output: str, reading: dict[str, Any]) -> None:
    if files.count("-") > 1:
        raise click.UsageError("Only one SOURCE can be standard input.")
    if "-" in files and sys.stdin.isatty():
        raise click.UsageError("'-' reads standard input, but nothing is piped into it.")
    samples = [sys.stdin.buffer if file == "-" else file for file in files]
    draft = dynmsg.infer_schema(*samples, output=None if output == "-" else output, **reading)
    if output == "-":
        terminal.output().write(f"{draft.describe('Root', format='proto')}\n".encode())
    terminal.note(f"wrote a guess with {counted(len(draft), 'type')}; the samples are of the type Root")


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
