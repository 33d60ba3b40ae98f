"""The `diff` command."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import click

from dynmsg import Difference, Document, Message, NoMatchError
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, source_options
from dynmsg._cli.options import FILE, KEYS
from dynmsg.display import counted


def print_changes(difference: Difference, document: Document[Message], is_stream: bool) -> None:
    if is_stream:
        file = f"{document.current_file}, " if len(document.files) > 1 else ""
        terminal.emit([[(f"{file}record {difference.record}", "title")]])
    terminal.emit(difference.lines())


@click.command(short_help="Compare two files by meaning, or make a patch.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--patch", "as_patch", is_flag=True, help="Print a patch that 'edit --patch' applies.")
@click.option("--to", type=click.Choice(["json"]), help="Print the changes as a list, for a script.")
@KEYS
@click.option("--ignore", multiple=True, metavar="PATH", help="Do not compare what this matches (repeatable).")
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Floats may differ by X, or by that share.")
@source_options
def diff(
    old: str,
    new: str,
    as_patch: bool,
    to: str | None,
    keys: dict[str, str],
    ignore: Sequence[str],
    tolerance: float,
    source: InputFlags,
) -> int:
    """Print how NEW differs from OLD, whatever their formats. The exit status is 1 if it does.

    Streams are compared record by record, and a model's variables and assets by value. If no difference is found
    but a part could not be read, the exit status is 2.

    \b
    Examples:
      dynmsg diff old.pb new.pbtxt --key node=name --ignore '..device'
      dynmsg diff old.pb new.pb --patch > change.yaml
    """
    if as_patch and to:
        raise click.UsageError("Give --patch or --to, not both.")
    if old == new == "-":
        raise click.UsageError("Only one of OLD and NEW can be standard input.")
    with source.open(old) as before, source.open(new, before.type) as after:
        if not (before.type or after.type):
            return _print_json(iter(()), False) if to else 0
        olds, news = (
            document.filter(source.where, source.limit, allow_empty=True, variables=source.variables)
            for document in (before, after)
        )
        pairs = olds.diff(news, keys=keys, ignore=ignore, tolerance=tolerance)
        first = list(islice(pairs, 1))
        if not first and source.where and source.limit != 0:
            raise NoMatchError(f"no record matches the condition {source.where}", file=before.name)
        pairs = chain(first, pairs)
        is_stream = before.is_stream or after.is_stream
        if to:
            return _print_json(pairs, is_stream)
        return _print_patch(pairs) if as_patch else _compare(pairs, before, is_stream)


def _print_json(pairs: Iterator[Difference], is_stream: bool) -> int:
    """Print each change as it is found, since streams may have any number."""
    stream, count = terminal.output(), 0
    for pair in pairs:
        for change in pair.to_json():
            facts = {"record": pair.record, **change} if is_stream else change
            stream.write((b",\n" if count else b"[\n") + json.dumps(facts).encode())
            count += 1
    stream.write(b"\n]\n" if count else b"[]\n")
    return int(count > 0)


def _print_patch(pairs: Iterator[Difference]) -> int:
    pair = next(pairs, None)
    is_only_pair = next(pairs, None) is None
    patch = pair.whole_patch() if pair and is_only_pair else None
    if pair is None or patch is None:
        raise click.UsageError("A patch is for one message: choose one record of each file with --where or --limit.")
    terminal.output().write(patch.to_yaml().encode())
    return int(bool(patch or pair.outside))


def _compare(pairs: Iterator[Difference], old: Document[Message], is_stream: bool) -> int:
    status = 0
    for pair in pairs:
        if pair.patch is None:
            sign, role, which = ("+", "added", "NEW") if pair.old is None else ("-", "removed", "OLD")
            count = counted(1 + sum(1 for _ in pairs), "more record")
            terminal.emit([[(f"{sign} {which} has {count}, from record {pair.record} on", role)]])
            return 1
        if pair.differs:
            print_changes(pair, old, is_stream)
            status = 1
    return status
