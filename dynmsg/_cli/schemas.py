"""The commands about schemas themselves: `describe`, `schema` and `stubs`."""

from __future__ import annotations

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dynmsg._api import hints_of
from dynmsg._cli import terminal
from dynmsg._cli.destination import refuse_terminal
from dynmsg._cli.options import FILE, INCLUDE, SCHEMAS, complete_type, schema_from, schema_options
from dynmsg._cli.terminal import Line
from dynmsg._descriptors.declarations import declaration, real_oneofs
from dynmsg._descriptors.engine import Descriptor, all_fields, is_message
from dynmsg._errors import file_error
from dynmsg._files.atomic import atomic_write
from dynmsg._schema.catalog import Catalog
from dynmsg._schema.schema import Schema, descriptor_set, find_descriptor, types_of


@click.command(short_help="List a schema's types, or show one.")
@click.argument("name", metavar="[TYPE]", required=False, shell_complete=complete_type)
@click.option("-t", "--type", "option", metavar="NAME", hidden=True)
@schema_options
def describe(name: str | None, option: str | None, schema: Schema) -> None:
    """List the schema's types, or show TYPE with its fields, their comments and their accessors.

    \b
    Examples:
      dynmsg describe NodeDef
      dynmsg describe -s shop.proto
    """
    catalog, name = types_of(schema), name or option
    if name is None:
        terminal.emit([(full_name, "")] for full_name in schema)
        return
    descriptor = find_descriptor(schema, name, enums=True)
    body = _fields(catalog, descriptor) if is_message(descriptor) else _values(catalog, descriptor)
    kind = "message" if is_message(descriptor) else "enum"
    title = [
        (f"{kind} ", "name"),
        (descriptor.full_name, "title"),
        (" {", ""),
        (f"  // {descriptor.file.name}", "comment"),
    ]
    terminal.emit([*_comment(catalog, descriptor, ""), title, *body, [("}", "")]])


def _comment(catalog: Catalog, descriptor: Any, indent: str) -> Iterator[Line]:
    return ([(f"{indent}// {line}".rstrip(), "comment")] for line in catalog.comment(descriptor).splitlines())


def _values(catalog: Catalog, enum: Descriptor) -> Iterator[Line]:
    for value in enum.values:
        yield from _comment(catalog, value, "  ")
        yield [(f"  {value.name}", "key"), (f" = {value.number};", "")]


def _fields(catalog: Catalog, descriptor: Descriptor) -> Iterator[Line]:
    oneofs, members = real_oneofs(descriptor), catalog.members(descriptor)
    accessors: dict[Any, list[str]] = defaultdict(list)
    for name, method in members.methods.items():
        accessors[method.subject and method.subject.descriptor].append(name)

    def entry(subject: Any, text: str, indent: str) -> Iterator[Line]:
        yield from _comment(catalog, subject, indent)
        yield [(indent + text, "key")]
        yield from ([(f"{indent}    {line}", "")] for line in textwrap.wrap(" ".join(accessors[subject]), 92))

    for field in all_fields(descriptor):
        oneof = field.containing_oneof
        if field.is_extension:
            yield from entry(field, f"extension ({field.full_name}): {declaration(field, oneofs)}", "  ")
        elif oneof not in oneofs:
            yield from entry(field, declaration(field, oneofs), "  ")
        elif field is oneof.fields[0]:
            yield from entry(oneof, f"oneof {oneof.name} {{", "  ")
            for member in oneof.fields:
                yield from entry(member, declaration(member, oneofs), "    ")
            yield [("  }", "key")]
    for nested in members.nested.values():
        if nested not in oneofs:
            yield [(f"  {'message' if is_message(nested) else 'enum'} ", "name"), (nested.full_name, "")]


@click.command(short_help="Write one descriptor set from any sources.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=FILE)
@click.option("-o", "--output", metavar="OUT", required=True, type=FILE, help="The file to write, or '-'.")
@SCHEMAS
@INCLUDE
def schema(sources: Sequence[str], output: str, schemas: Sequence[str], include: Sequence[str]) -> None:
    """Write one descriptor set with all the files of the sources, their imports and their comments.

    A source is a descriptor set, a .proto file, a folder, a wheel, or the word 'tensorflow'. The result loads faster
    than its sources, and needs no compiler.

    \b
    Example:
      dynmsg schema protos/ -I third_party/ -o shop.binpb
    """
    if not (sources or schemas):
        raise click.UsageError("Give at least one SOURCE.")
    hints = hints_of(output)
    if hints.format not in (None, "binary") or hints.packing:
        raise click.UsageError("A descriptor set is binary and not compressed: give OUT a suffix such as .binpb.")
    loaded = schema_from([*sources, *schemas], include)
    files = descriptor_set(loaded)
    if output == "-":
        refuse_terminal("binary")
        terminal.output().write(files.SerializeToString(deterministic=True))
    else:
        with atomic_write(output) as stream:
            stream.write(files.SerializeToString(deterministic=True))
    terminal.note(f"wrote {terminal.counted(len(loaded), 'type')} in {terminal.counted(len(files.file), 'file')}")


@click.command(short_help="Write .pyi files for a schema.")
@click.argument("module")
@click.option("-o", "--output", metavar="DIR", required=True, type=FILE, help="The folder to write into.")
@click.option("--package", default="", metavar="NAME", help="The protobuf package, as given to install().")
@schema_options
def stubs(module: str, output: str, package: str, schema: Schema) -> None:
    """Write type stubs for a schema that a program installs as MODULE.

    \b
    Example:
      dynmsg stubs shop -s shop.binpb --package acme.shop -o .
    """
    from dynmsg._schema.stubs.stub_modules import stub_files

    files = stub_files(schema, module, package)
    for name, text in files.items():
        path = os.path.join(output, name)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        except OSError as error:
            raise file_error(error, os.path.dirname(path)) from None
        with atomic_write(path) as stream:
            stream.write(text.encode())
    terminal.note(f"wrote {terminal.counted(len(files), 'file')} under {output}")
