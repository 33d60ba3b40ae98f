"""The options that commands share, and the input that they describe."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from dynmsg import load
from dynmsg._api import open_input
from dynmsg._cli import terminal
from dynmsg._documents.pack import bundled, default_schema, packs
from dynmsg._errors import Error, NoMatchError, located, warn
from dynmsg._files.reading import Input
from dynmsg._files.tables import COMPRESSIONS, FORMATS
from dynmsg._messages.interface import Message, type_of
from dynmsg._paths.query.selection import bound
from dynmsg._paths.syntax import parse_condition
from dynmsg._schema.schema import Schema

Command = Callable[..., Any]

FILE = click.Path(allow_dash=True, readable=False)  # Reading reports its own errors; this type gives completion.


def schema_from(sources: Sequence[str], include: Sequence[str]) -> Schema:
    """Load what -s names. A pack's name is its bundled schema, unless there is such a file."""
    loaded = [bundled(each) if each in packs() and not os.path.exists(each) else each for each in sources]
    if len(loaded) == 1 and isinstance(loaded[0], Schema):
        return loaded[0]
    return load(*loaded, include=include) if loaded else default_schema()


def complete_type(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    try:
        names = list(schema_from(context.params.get("schemas") or (), context.params.get("include") or ()))
    except Error:
        return []
    short = (name.rpartition(".")[2] for name in names if typed)
    return sorted({name for name in (*names, *short) if name.startswith(typed)})


def grouped(
    name: str, make: Callable[..., Any], *options: Callable[[Command], Command]
) -> Callable[[Command], Command]:
    """Return a decorator that adds options to a command, and passes them to it as one object."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**arguments: Any) -> Any:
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
    help="A descriptor set, .proto file, folder or wheel (repeatable). Default: tensorflow.",
)
TO = click.option("--to", type=click.Choice(FORMATS), metavar="FORMAT", help=f"Output: {', '.join(FORMATS)}.")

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
        self.where = None if where is None else parse_condition(where)
        self.schema = schema_from(schemas, include)
        self.type = type
        self.limit = limit
        self.options = {"compression": from_compression, **options}
        self._finished: list[Input] = []  # These have warned of their damage themselves.

    @contextmanager
    def open(self, file: str, cls: type[Message] | None = None) -> Iterator[Input]:
        """Open a file, a folder or `-`. Long work inside the block gets a progress bar."""
        if file == "-" and sys.stdin.isatty():
            raise click.UsageError("'-' reads standard input, but nothing is piped into it.")
        inputs: list[Input] = []

        def measure() -> tuple[int, int | None]:
            return (inputs[0].consumed, inputs[0].size) if inputs and inputs[0].is_stream else (0, None)

        given = sys.stdin.buffer if file == "-" else file
        with (
            terminal.progress("standard input" if file == "-" else os.path.normpath(file), measure),
            open_input(given, cls or self.type, schema=self.schema, **self.options) as opened,
        ):
            inputs.append(opened)
            yield opened
        if opened.skipped and opened not in self._finished:
            warn(opened.name, f"skipped {terminal.counted(opened.skipped, 'damaged record')} in the part that was read")

    def marked(self, opened: Input, *, keep_all: bool = False) -> Iterator[tuple[int, Message, bool]]:
        """Yield each record's number, the record, and whether it is chosen. Stop at the limit, unless `keep_all`."""
        cls = class_of(opened)
        condition = bound(self.where, type_of(cls)) if self.where and cls else None
        left = -1 if self.limit is None else self.limit
        for number, message in enumerate(opened if left or keep_all else ()):
            number += opened.skipped
            try:
                is_chosen = left != 0 and (condition is None or bool(condition.run(message)))
            except Error as error:
                raise placed(error, opened, number) from None
            left -= is_chosen
            yield number, message, is_chosen
            if not (left or keep_all):
                return
        self._finished.append(opened)

    def records(self, opened: Input) -> Iterator[tuple[int, Message]]:
        """Yield the chosen records with their numbers. It is an error if a condition chooses none."""
        is_empty = True
        for number, message, is_chosen in self.marked(opened):
            if is_chosen:
                is_empty = False
                yield number, message
        if is_empty:
            self.refuse_empty_choice(opened)

    def refuse_empty_choice(self, opened: Input) -> None:
        """When no record was chosen: raise if that is due to a condition."""
        if self.where and self.limit != 0:
            raise NoMatchError(f"no record matches --where {self.where.text}", file=opened.name)


def class_of(opened: Input) -> type[Message] | None:
    """Return an input's type, or None if it has no records to tell that from."""
    return None if opened.is_typeless else opened.message_class


def placed(error: Error, opened: Input, number: int) -> Error:
    return located(error, file=opened.name, record=number if opened.is_stream else None)


_READING = (
    SCHEMAS,
    INCLUDE,
    click.option(
        "-t", "--type", metavar="NAME", shell_complete=complete_type, help="The message type, if detection fails."
    ),
    click.option(
        "--from", "format", type=click.Choice(FORMATS), metavar="FORMAT", help="The input's format, likewise."
    ),
    click.option("--from-compression", type=click.Choice(COMPRESSIONS), help="Its compression, likewise."),
    click.option("--ignore-unknown", is_flag=True, help="Skip names in text, JSON or YAML that the schema lacks."),
)
_CHOOSING = (
    click.option("--where", metavar="CONDITION", help="Only the records for which this holds."),
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N of those."),
    click.option("--skip-damaged", is_flag=True, help="Pass over damaged records, and count them."),
)

message_options = grouped("source", Source, *_READING)  # For commands that take one message.
source_options = grouped("source", Source, *_READING, *_CHOOSING)
