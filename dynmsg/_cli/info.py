"""The `info` command."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, dataset_options
from dynmsg._cli.options import FILE
from dynmsg.display import Line, columns, sized

_BAR = 24
_ROWS = 30
_ASCII = str.maketrans("├└│█▉▊▋▌", "+`|#####", "▍▎▏")
_LEAST_SHARES = (0, 0.002, 0.01, 0.02, 0.05, 0.1, 0.25)  # Tried in turn, until the rows fit.


@click.command(short_help="Say what a file is, and where its bytes go.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--to", type=click.Choice(["json", "yaml"]), help="Print the facts for a script.")
@dataset_options
def info(files: Sequence[str], to: str | None, source: InputFlags) -> None:
    """Check every record of FILE, and print its type, format and compression, and the fields that take up its bytes.

    Sizes of fields are those of the binary format, before compression. Several files are added up.

    \b
    Example:
      dynmsg info train.tfrecord.gz
    """
    with source.chosen(files) as document:
        facts = document.info(executor=source.executor)
    if to == "json":
        terminal.output().write(json.dumps(facts, indent=2).encode() + b"\n")
    elif to == "yaml":
        import yaml

        terminal.output().write(yaml.safe_dump(facts, sort_keys=False, allow_unicode=True, width=2**31 - 1).encode())
    else:
        terminal.emit(_report(facts))


def _report(facts: dict[str, Any]) -> Iterator[Line]:
    total, stored = facts["message_bytes"], facts["file_bytes"]
    size = sized(total if stored is None else stored)
    values: dict[str, str] = {
        "type": facts["type"] or "not known, since there are no records",
        "format": facts["format"],
        "compression": facts["compression"],
        **({"files": f"{facts['files']:,}"} if "files" in facts else {}),
        "records": f"{facts['records']:,}" + (f", and {facts['damaged']:,} damaged" if facts["damaged"] else ""),
        "size": size if size == sized(total) else f"{size}; as binary messages, {sized(total)}",
        **{name: f"{facts[name]:,}" for name in ("variables", "parameters") if name in facts},
    }
    yield from ([(f"{name:<13}", "key"), (value, "")] for name, value in values.items())
    largest = [(each["name"], each["dtype"], str(each["shape"])) for each in facts.get("largest", ())]
    for index, line in enumerate(columns(largest, ("string", "name", "number"))):
        yield [(f"{'' if index else 'largest':<13}", "key"), *line]
    trees = (list(_rows(facts["fields"], least * total, None)) for least in _LEAST_SHARES)
    rows = next((rows for rows in trees if len(rows) <= _ROWS), None) or list(_rows(facts["fields"], total / 2, None))
    if rows:
        yield []
    width = max((len(branches + name) for branches, name, _ in rows), default=0)
    for branches, name, size_of_row in rows:
        eighths = round(8 * _BAR * size_of_row / total)
        bar = "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()
        figures = f" {sized(size_of_row):>8} {size_of_row / total:>4.0%} "
        if not terminal.is_unicode():
            branches, bar = branches.translate(_ASCII), bar.translate(_ASCII)
        yield [(branches, "comment"), (name.ljust(width - len(branches)), "key"), (figures, ""), (bar, "number")]


def _rows(fields: list[dict[str, Any]], least: float, indent: str | None) -> Iterator[tuple[str, str, int]]:
    """Yield the branches, the name and the size of each row. A field with just one inside it shares its row."""
    shown = [field for field in fields if field["bytes"] >= least]
    rest = fields[len(shown) :]
    if len(rest) == 1 and shown:
        shown += [{**rest[0], "fields": []}]
    elif rest and (shown or indent is None):
        shown.append({"name": f"{len(rest)} others", "bytes": sum(field["bytes"] for field in rest), "fields": []})
    for field in shown:
        name, inner, is_last = field["name"], field["fields"], field is shown[-1]
        while len(inner) == 1 and len(name + inner[0]["name"]) < 36:
            name, inner = name + "." * (inner[0]["name"][0] != "[") + inner[0]["name"], inner[0]["fields"]
        yield "" if indent is None else indent + ("└ " if is_last else "├ "), name[:48], field["bytes"]
        yield from _rows(inner, least, "" if indent is None else indent + ("  " if is_last else "│ "))
