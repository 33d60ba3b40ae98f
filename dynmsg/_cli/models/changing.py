"""The frame of the commands that change a model. They take the options of `edit`, and write as it does."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import click

from dynmsg import Message
from dynmsg._cli.editing import Target, target_options
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.options import FILE


def run(source: InputFlags, file: str, target: Target, recipe: Callable[[Message], Message]) -> None:
    with source.open(file) as document:
        report = target.save(document.apply(recipe))
    target.summarize(document, report)


def names_in(lists: Sequence[str]) -> list[str]:
    """Split the values of an option such as `--outputs A,B` at the commas that are not in a shape's brackets."""
    return [name.strip() for names in lists for name in re.split(r",(?![^\[]*\])", names)]


def changing(name: str, short_help: str, *arguments: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return the decorator of a command that takes FILE, then these arguments, and the options of `edit`.

    An argument that ends in `?` may be left out.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        decorated = target_options(message_options(function))
        for argument in reversed(arguments):
            decorated = click.argument(argument.removesuffix("?"), required=not argument.endswith("?"))(decorated)
        settings = {"ignore_unknown_options": name == "set-shape"}  # So that a shape may start with -1.
        return click.command(name, short_help=short_help, context_settings=settings)(
            click.argument("file", type=FILE)(decorated)
        )

    return decorate
