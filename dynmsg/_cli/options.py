"""The options that commands share, and the input that they describe."""

from __future__ import annotations

import builtins
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import click

import dynmsg
from dynmsg import COMPRESSIONS, FORMATS, TEXT_FORMATS, Document, Error, Message, Schema, bundled, load, packs
from dynmsg._cli import terminal

Command = Callable[..., Any]

FILE = click.Path(allow_dash=True, readable=False)  # Reading reports its own errors; this type gives completion.


def schema_from(sources: Sequence[str], include: Sequence[str]) -> Schema:
    """Load what -s names. Without it, the schema is that of the project which the working folder is in."""
    if not sources:
        from pathlib import Path

        projects = (folder / "dynmsg.yaml" for folder in (Path.cwd(), *Path.cwd().parents))
        sources = [next((str(path) for path in projects if path.is_file()), next(iter(packs())))]
    if len(sources) == 1 and sources[0] in packs() and not os.path.exists(sources[0]):
        return bundled(sources[0])
    return load(*sources, include=include)


def complete_type(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    try:
        names = list(schema_from(context.params.get("schemas") or (), context.params.get("include") or ()))
    except Error:
        return []
    short = (name.rpartition(".")[2] for name in names if typed)
    return sorted({name for name in (*names, *short) if name.startswith(typed)})


def grouped(name: str, make: Command, *options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Return a decorator that adds options to a command, and passes them to it as one object."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**arguments: object) -> object:
            return command(**{name: make(**{key: arguments.pop(key) for key in keys})}, **arguments)

        known = len(getattr(gathering, "__click_params__", ()))
        for option in reversed(options):
            option(gathering)
        keys = [parameter.name for parameter in vars(gathering)["__click_params__"][known:]]
        return gathering

    return decorate


INCLUDE = click.option(
    "-I", "--include", multiple=True, metavar="DIR", type=FILE, help="An import root for .proto files (repeatable)."
)
SCHEMAS = click.option(
    "-s",
    "--schema",
    "schemas",
    multiple=True,
    metavar="SOURCE",
    type=FILE,
    help="A descriptor set, .proto file, folder, wheel, JAR, program, py:PACKAGE, grpc://HOST:PORT, or one of "
    f"{', '.join(packs())} (repeatable).",
)
TO = click.option("--to", type=click.Choice(FORMATS), metavar="FORMAT", help=f"Output: {', '.join(FORMATS)}.")
STYLE = (
    click.option("--proto-names", is_flag=True, help="JSON and YAML: spell names as the .proto file does."),
    click.option("--defaults", is_flag=True, help="JSON and YAML: also print fields that have their default value."),
    click.option("--enum-numbers", is_flag=True, help="JSON and YAML: print enums as numbers."),
    click.option("--compact", is_flag=True, help="JSON and YAML: print each message on one line."),
    click.option("--bytes", type=click.Choice(["base64"]), help="YAML: no !text values, which other tools misread."),
)

style_options = grouped("style", dict, *STYLE)
schema_options = grouped("schema", lambda schemas, include: schema_from(schemas, include), SCHEMAS, INCLUDE)


class Source:
    """How to read an input, and which of its records count."""

    def __init__(
        self,
        schemas: Sequence[str],
        include: Sequence[str],
        type: str | None,
        where: str | None = None,
        limit: int | None = None,
        from_compression: str | None = None,
        **options: Any,
    ) -> None:
        self.schema = schema_from(schemas, include) if schemas else None
        self.type, self.where, self.limit = type, where, limit
        self._options = {"compression": from_compression, **options}

    @contextmanager
    def open(
        self, file: str, cls: builtins.type[Message] | None = None, fallback: str | None = None
    ) -> Iterator[Document[Message]]:
        """Open a file, a folder or `-`, with all its records. Long work inside the block gets a progress bar."""
        document: Document[Message] | None = None

        def measure() -> tuple[int, int | None]:
            return document.progress if document and document.is_stream else (0, None)

        given = _input(file)
        try:
            with (
                terminal.progress("standard input" if file == "-" else os.path.normpath(file), measure),
                dynmsg.open(
                    given, cls or self.type, schema=self.schema, fallback=fallback, **self._options
                ) as document,
            ):
                yield document
        except Error as error:
            if error.remedy and "skip_damaged" in error.remedy.options and "skip_damaged" not in self._options:
                error.remedy = None  # This command has no such flag.
            raise

    def check(self, file: str) -> list[dynmsg.Finding]:
        return dynmsg.check(_input(file), type=self.type, schema=self.schema, **self._options)

    @contextmanager
    def chosen(self, file: str, fallback: str | None = None) -> Iterator[Document[Message]]:
        """Open a file with only the records that --where and --limit choose."""
        with self.open(file, fallback=fallback) as document:
            yield document.filter(self.where, self.limit)


def _input(file: str) -> str | BinaryIO:
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("'-' reads standard input, but nothing is piped into it.")
    return sys.stdin.buffer if file == "-" else file


def standard_output(format: str | None, compression: str | None = None) -> BinaryIO:
    """Return standard output, after checking that such data is fit for it."""
    if format not in (None, *TEXT_FORMATS) or compression not in (None, "none"):
        terminal.refuse_binary()
    return terminal.output()


_READING = (
    SCHEMAS,
    INCLUDE,
    click.option(
        "-t", "--type", metavar="NAME", shell_complete=complete_type, help="The message type, or raw for none."
    ),
    click.option(
        "--from", "format", type=click.Choice(FORMATS), metavar="FORMAT", help="The input's format, if detection fails."
    ),
    click.option("--from-compression", type=click.Choice(COMPRESSIONS), help="Its compression, likewise."),
    click.option("--encoding", type=click.Choice(["base64", "hex"]), help="The file is such a text; an edit keeps it."),
    click.option(
        "--prefix", type=click.IntRange(min=0), default=0, metavar="N", help="N bytes come before the message."
    ),
    click.option("--ignore-unknown", is_flag=True, help="Skip names in text, JSON or YAML that the schema lacks."),
)
_CHOOSING = (
    click.option("--where", metavar="CONDITION", help="Only the records for which this holds."),
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N of those."),
    click.option("--skip-damaged", is_flag=True, help="Pass over damaged records, and count them."),
)

message_options = grouped("source", Source, *_READING)  # For commands that take one message.
source_options = grouped("source", Source, *_READING, *_CHOOSING)
