"""The `diff` command, and changes as lines for eyes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import click

from dynmsg._cli import outline, terminal
from dynmsg._cli.options import FILE, Source, class_of, source_options
from dynmsg._cli.terminal import Line
from dynmsg._documents.pack import companions_of
from dynmsg._messages.interface import Message, type_of
from dynmsg._paths.diff.differ import Differ
from dynmsg._paths.edit.patch import Patch, statements_for
from dynmsg._paths.edit.statements import Statement

_MOST_LINES = 12  # Of one value.


def print_changes(patch: Patch, old: Message, record: int | None = None) -> None:
    if record is not None:
        terminal.emit([[(f"record {record}", "title")]])
    terminal.emit(line for statement in statements_for(patch, type_of(old)) for line in _lines(statement))


def _lines(statement: Statement) -> Iterator[Line]:
    path = statement.text
    label = [(f"  # {statement.label}", "comment")] if statement.label else []
    if statement.operation == "reorder":
        yield [(f"~ {path}", "changed"), (": the order differs", ""), *label]
        return
    sides = [side for side in (("-", "removed", statement.old), ("+", "added", statement.value)) if side[2]]
    shown = [_shown(value) for _, _, value in sides]
    if len(shown) == 2 and shown[0] == shown[1]:
        label.append(("  # they differ in the part that is left out", "comment"))
    if len(shown) == 2 and all(len(lines) == 1 and len(lines[0]) <= 2 for lines in shown):
        yield [(f"~ {path}", "changed"), (": ", ""), *shown[0][0], (" -> ", ""), *shown[1][0], *label]
        return
    for (sign, role, _), lines in zip(sides, shown, strict=True):
        if len(lines) == 1:
            yield [(f"{sign} {path}", role), (": ", ""), *lines[0], *label]
        else:
            yield [(f"{sign} {path}", role), (":", ""), *label]
            yield from ([(f"{sign}   ", role), *line] for line in lines)


def _shown(value: Any) -> list[Line]:
    nodes: list[Any] = []

    def build(outliner: outline.Outliner) -> Any:
        nodes.append(outliner.value(value.slot, value.value))
        return nodes[-1]

    lines, _ = outline.fitted(build, _MOST_LINES)
    inline = None if nodes[-1].note else outline.flow(nodes[-1])
    return [inline] if inline else lines


@click.command(short_help="Compare two files by meaning, or make a patch.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--patch", "as_patch", is_flag=True, help="Print a patch that 'edit --patch' applies.")
@click.option(
    "--key", "keys", multiple=True, metavar="LIST=FIELD", help="Match a list's elements by a field (repeatable)."
)
@click.option("--ignore", multiple=True, metavar="PATH", help="Do not compare what this matches (repeatable).")
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Floats may differ by X, or by that share.")
@source_options
def diff(
    old: str, new: str, as_patch: bool, keys: Sequence[str], ignore: Sequence[str], tolerance: float, source: Source
) -> int:
    """Print how NEW differs from OLD, whatever their formats. The exit status is 1 if it does.

    Streams are compared record by record.

    \b
    Examples:
      dynmsg diff old.pb new.pbtxt --key node=name --ignore '..device'
      dynmsg diff old.pb new.pb --patch > change.yaml
    """
    if not all("=" in key for key in keys):
        raise click.UsageError("--key takes a list and a field of its elements, as in --key node=name.")
    if old == new == "-":
        raise click.UsageError("Only one of OLD and NEW can be standard input.")
    with source.open(old) as before, source.open(new, class_of(before)) as after:
        cls = class_of(before) or class_of(after)
        if cls is None:
            return 0
        differ = Differ(type_of(cls), dict(key.split("=", 1) for key in keys), ignore, tolerance)
        olds, news = (
            ((number, record) for number, record, chosen in source.marked(each) if chosen) for each in (before, after)
        )
        pairs: Iterator[Any] = zip_longest(olds, news)
        if not (first := list(islice(pairs, 1))):
            source.refuse_empty_choice(before)
        pairs = chain(first, pairs)
        if before.path and after.path and (own := companions_of(before.path)) and own is companions_of(after.path):
            own.warn_if_different(before.path, after.path)
        return _print_patch(differ, pairs) if as_patch else _compare(differ, pairs, before.is_stream or after.is_stream)


def _print_patch(differ: Differ, pairs: Iterator[Any]) -> int:
    pair: Any = next(pairs, (None, None))
    if None in pair or next(pairs, None):
        raise click.UsageError("A patch is for one message: choose one record of each file with --where or --limit.")
    patch = differ.patch(pair[0][1], pair[1][1])
    terminal.output().write(patch.to_yaml().encode())
    return int(bool(patch))


def _compare(differ: Differ, pairs: Iterator[Any], is_stream: bool) -> int:
    status = 0
    for pair in pairs:
        old, new = pair
        if None in pair:
            sign, role, which = ("+", "added", "NEW") if old is None else ("-", "removed", "OLD")
            first = (old or new)[0]
            count = terminal.counted(1 + sum(1 for _ in pairs), "more record")
            terminal.emit([[(f"{sign} {which} has {count}, from record {first} on", role)]])
            return 1
        if patch := differ.patch(old[1], new[1]):
            print_changes(patch, old[1], old[0] if is_stream else None)
            status = 1
    return status
