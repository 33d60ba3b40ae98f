"""The options that commands share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import BinaryIO, TypedDict

import click

import dynmsg
from dynmsg import FORMATS, TEXT_FORMATS, Error, Schema, bundled, load, packs
from dynmsg._cli import terminal

Command = Callable[..., object]

FILE = click.Path(allow_dash=True, readable=False)  # Reading reports its own errors; this type gives completion.


class FileName(os.PathLike[str]):
    """Tells the library that text names a file. A `pathlib.Path` would too, but it drops a slash from a URL."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __fspath__(self) -> str:
        return self._name


def schema_from(sources: Sequence[str], include: Sequence[str], headers: Sequence[str] = ()) -> Schema:
    """Load what -s names, if anything."""
    if headers and not sources:
        raise click.UsageError("--header is for -s grpc://HOST:PORT.")
    if not sources:
        return dynmsg.default_schema(include=include)
    if len(sources) == 1 and sources[0] in packs() and not (headers or os.path.exists(sources[0])):
        return bundled(sources[0])
    return load(*sources, include=include, headers=_by_name(headers))


def _by_name(headers: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for header in headers:
        name, colon, value = (part.strip() for part in header.partition(":"))
        if not colon:  # It is not quoted, since it may be a secret.
            raise click.UsageError("--header takes a name, ':' and the value, in one pair of quotes.")
        found[name] = f"{found[name]},{value}" if name in found else value
    return found


def complete_type(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    try:
        names = list(schema_from(context.params.get("schemas") or (), context.params.get("include") or ()))
    except Error:
        return []
    if typed:
        names += [name.rpartition(".")[2] for name in names]
    return sorted({name for name in names if name.startswith(typed)})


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
HEADERS = click.option(
    "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="Send this to a gRPC server (repeatable)."
)
TO = click.option("--to", type=click.Choice(FORMATS), metavar="FORMAT", help=f"Output: {', '.join(FORMATS)}.")
STYLE = (
    click.option("--proto-names", is_flag=True, help="JSON and YAML: spell names as the .proto file does."),
    click.option("--defaults", is_flag=True, help="JSON and YAML: also print fields that have their default value."),
    click.option("--enum-numbers", is_flag=True, help="JSON and YAML: print enums as numbers."),
    click.option("--compact", is_flag=True, help="JSON and YAML: print each message on one line."),
    click.option(
        "--bytes",
        type=click.Choice(["base64", "text"]),
        help="text: YAML has readable bytes as !text, which only dynmsg reads. base64: also the ids that would be hex.",
    ),
)


class StyleFlags(TypedDict):
    """What the options in `STYLE` give."""

    proto_names: bool
    defaults: bool
    enum_numbers: bool
    compact: bool
    bytes: str | None


style_options = grouped("style", dict, *STYLE)
schema_options = grouped(
    "schema", lambda schemas, include, headers: schema_from(schemas, include, headers), SCHEMAS, INCLUDE, HEADERS
)


def standard_output(format: str | None, compression: str | None = None) -> BinaryIO:
    """Return standard output, after checking that such data is fit for it."""
    if format not in (None, "table", "csv", *TEXT_FORMATS) or compression not in (None, "none"):
        terminal.refuse_binary()
    return terminal.output()


def _keys(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    if not all("=" in key for key in given):
        raise click.UsageError("--key takes a list and a field of its elements, as in --key node=name.")
    return dict(key.split("=", 1) for key in given)


KEYS = click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="LIST=FIELD",
    callback=_keys,
    help="Match a list's elements by a field (repeatable).",
)
