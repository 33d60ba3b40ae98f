"""The `info` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import click

from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, dataset_options
from dynmsg._cli.options import FILE
from dynmsg.display import Line, columns, sized

_BAR = 24
_ROWS = 30
_ASCII = str.maketrans("├└│█▉▊▋▌", "+`|#####", "▍▎▏")
_LEAST_SHARES = (0, 0.002, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5)  # Tried in turn, until the rows fit.


class _FieldSize(TypedDict):
    name: str
    bytes: int
    fields: list[_FieldSize]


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
        terminal.print_json(facts)
    elif to == "yaml":
        import yaml

        terminal.output().write(yaml.safe_dump(facts, sort_keys=False, allow_unicode=True, width=2**31 - 1).encode())
    else:
        terminal.emit(_report(facts))


def _report(facts: dict[str, Any]) -> Iterator[Line]:
    for name, value in _headings(facts).items():
        yield [(f"{name:<13}", "key"), (value, "")]
    largest = [(tensor["name"], tensor["dtype"], str(tensor["shape"])) for tensor in facts.get("largest", ())]
    for index, line in enumerate(columns(largest, ("string", "name", "number"))):
        yield [(f"{'' if index else 'largest':<13}", "key"), *line]
    yield from _tree(facts["fields"], facts["message_bytes"])


def _headings(facts: dict[str, Any]) -> dict[str, str]:
    headings = {
        "type": facts["type"] or "not known, since there are no records",
        "format": facts["format"],
        "compression": facts["compression"],
    }
    if "files" in facts:
        headings["files"] = f"{facts['files']:,}"
    headings["records"] = f"{facts['records']:,}"
    if facts["damaged"]:
        headings["records"] += f", and {facts['damaged']:,} damaged"
    as_messages = sized(facts["message_bytes"])
    stored = as_messages if facts["file_bytes"] is None else sized(facts["file_bytes"])
    headings["size"] = stored if stored == as_messages else f"{stored}; as binary messages, {as_messages}"
    for name in ("variables", "parameters"):
        if name in facts:
            headings[name] = f"{facts[name]:,}"
    return headings


def _tree(fields: list[_FieldSize], total: int) -> Iterator[Line]:
    """Yield a row with a bar for each of the larger fields."""
    for least_share in _LEAST_SHARES:
        rows = list(_rows(fields, least_share * total, None))
        if len(rows) <= _ROWS:
            break
    if rows:
        yield []
    width = max((len(branches + name) for branches, name, _ in rows), default=0)
    for branches, name, size in rows:
        eighths = round(8 * _BAR * size / total)
        bar = "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()
        figures = f" {sized(size):>8} {size / total:>4.0%} "
        if not terminal.is_unicode():
            branches, bar = branches.translate(_ASCII), bar.translate(_ASCII)
        yield [(branches, "comment"), (name.ljust(width - len(branches)), "key"), (figures, ""), (bar, "number")]


def _rows(fields: list[_FieldSize], least: float, indent: str | None) -> Iterator[tuple[str, str, int]]:
    """Yield the branches, the name and the size of each row. A field with just one inside it shares its row."""
    shown = [field for field in fields if field["bytes"] >= least]
    rest = fields[len(shown) :]
    if len(rest) == 1 and shown:
        shown += [{**rest[0], "fields": []}]
    elif rest and (shown or indent is None):
        shown.append({"name": f"{len(rest)} others", "bytes": sum(field["bytes"] for field in rest), "fields": []})
    for field in shown:
        name, inner = field["name"], field["fields"]
        while len(inner) == 1 and len(name + inner[0]["name"]) < 36:
            step = inner[0]["name"]
            name += step if step.startswith("[") else f".{step}"
            inner = inner[0]["fields"]
        if indent is None:  # The top level has no branches.
            branches, below = "", ""
        elif field is shown[-1]:
            branches, below = f"{indent}└ ", f"{indent}  "
        else:
            branches, below = f"{indent}├ ", f"{indent}│ "
        yield branches, name[:48], field["bytes"]
        yield from _rows(inner, least, below)
