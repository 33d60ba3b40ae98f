"""Printing a model's summary, its findings, and how two models differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg._cli.models.reporting import TO, number_text, print_report, shape_text
from dynmsg._cli.options import Command
from dynmsg.display import Line, columns, counted, one_line

_Report = dict[str, Any]  # Plain values, as the packs' functions return them.

_OPS_PER_LINE = 4
_MOST_ROWS = 8  # Of a summary's inputs, and of its outputs.
_MOST_OPS = 15
_MOST_LINES = 40  # Of a diff's changes. The parts share them.


def print_summary(to: str, facts: _Report, *, declares_all: bool = False) -> None:
    """With `declares_all`, the outputs are no guess even without a signature, and all weights are of one kind."""
    print_report(to, facts, _summary_lines(facts, declares_all))


def _summary_lines(facts: _Report, declares_all: bool) -> Iterator[Line]:
    others = [key for key in facts["signatures"] if key != facts["signature"]]
    outputs = _tensor_lines(facts["outputs"])
    if outputs and not (facts["signature"] or declares_all):
        outputs.append([("a guess, since there is no signature", "comment")])
    held = f"in {counted(facts['variables'], 'variable')}" if facts["variables"] else "in constants"
    sections = {
        "signature": _text_lines(facts["signature"], f"also {', '.join(others[:_MOST_ROWS])}" if others else ""),
        "inputs": _tensor_lines(facts["inputs"]),
        "outputs": outputs,
        "ops": _op_lines(facts["ops"]),
        "custom ops": _text_lines(", ".join(facts["custom_ops"])),
        "opsets": _text_lines(", ".join(f"{domain} {version}" for domain, version in facts["opsets"].items())),
        "parameters": _text_lines(f"{facts['parameters']:,}", "" if declares_all else held),
        "largest": _tensor_lines(facts["largest"]),
    }
    for title, lines in sections.items():
        for index, line in enumerate(lines):
            yield [(f"{'' if index else title:<12}", "key"), *line]


def _text_lines(words: str | None, remark: str = "") -> list[Line]:
    """Return one line, or none if there are no words."""
    if not words:
        return []
    return [[(one_line(words), ""), (f"  ({one_line(remark)})" if remark else "", "comment")]]


def _tensor_lines(tensors: list[_Report]) -> list[Line]:
    rows = [(tensor["name"], tensor["dtype"] or "any dtype", shape_text(tensor["shape"])) for tensor in tensors]
    lines = list(columns(rows[:_MOST_ROWS], ("string", "name", "number")))
    if len(rows) > _MOST_ROWS:
        lines.append([(f"and {len(rows) - _MOST_ROWS:,} more", "comment")])
    return lines


def _op_lines(ops: dict[str, int]) -> list[Line]:
    counts = [f"{op} {count:,}" for op, count in islice(ops.items(), _MOST_OPS)]
    if len(ops) > _MOST_OPS:
        counts.append(f"and {len(ops) - _MOST_OPS} more")
    lines = []
    for start in range(0, len(counts), _OPS_PER_LINE):
        lines += _text_lines(", ".join(counts[start : start + _OPS_PER_LINE]))
    return lines


def print_findings(to: str, findings: list[_Report]) -> int:
    """Return the exit status."""
    lines = ([(f"{finding['kind']}: ", "removed"), (finding["message"], "")] for finding in findings)
    print_report(to, findings, lines)
    terminal.note(counted(len(findings), "finding") if findings else "no findings")
    return int(bool(findings))


def diff_options(command: Command) -> Command:
    tolerance = click.option(
        "--tolerance", type=float, default=0.0, metavar="X", help="Floats may differ by X, or by that share."
    )
    shows_all = click.option(
        "--all", "shows_all", is_flag=True, help="List every change, and not just a screen of them."
    )
    return tolerance(shows_all(TO(command)))


def print_changes(
    to: str, changes: list[_Report], tolerance: float, shows_all: bool, lines_of: Callable[[_Report], Iterable[Line]]
) -> int:
    """Return the exit status."""
    print_report(to, changes, _diff_lines(changes, shows_all, lines_of))
    if not changes:
        terminal.note("the two are the same within the tolerance" if tolerance else "the two are the same")
    return int(bool(changes))


def _diff_lines(
    changes: list[_Report], shows_all: bool, lines_of: Callable[[_Report], Iterable[Line]]
) -> Iterator[Line]:
    parts = {part: list(group) for part, group in groupby(changes, lambda change: change["part"])}
    for part, own in parts.items():
        gaps = [change["largest"] for change in own if change.get("largest") is not None]
        largest = f"; the largest is {number_text(max(gaps))}" if len(gaps) == len(own) else ""
        yield [(f"{part}: {counted(len(own), 'difference')}{largest}", "title")]
        room = _MOST_LINES // len(parts)
        for shown, change in enumerate(own):
            if room <= 0 and not shows_all:
                yield [(f"# and {len(own) - shown:,} more: --all lists them", "comment")]
                break
            lines = list(lines_of(change))
            if len(lines) > room + 1 and not shows_all:
                lines[room:] = [[(f"    # and {counted(len(lines) - room, 'line')} more: --all lists them", "comment")]]
            room -= len(lines)
            yield from lines
