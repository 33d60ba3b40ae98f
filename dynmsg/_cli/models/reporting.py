"""What the commands that print a report share."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence

import click

from dynmsg._cli import terminal
from dynmsg.display import Line

TO = click.option("--to", type=click.Choice(["table", "json"]), default="table", help="A report to read, or JSON.")
_LEVELS = "▁▂▃▄▅▆▇█"


def print_report(to: str, report: object, lines: Iterable[Line]) -> None:
    if to == "json":
        terminal.print_json(_finite(report))
    else:
        terminal.emit(lines)


def _finite(value: object) -> object:
    """JSON has no numbers for NaN and infinity, so they become the strings that protobuf's JSON has for them."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def shape_text(shape: Sequence[int | str] | None) -> str:
    return "any shape" if shape is None else f"[{', '.join(map(str, shape))}]"


def number_text(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:.5g}" if isinstance(number, float) else str(number)


def bars(numbers: Sequence[float], low: float, high: float) -> str:
    """Draw a character for each number, as high as it lies between two bounds. One that is not finite is a `!`."""
    levels = _LEVELS if terminal.is_unicode() else "_.-~=+*#"
    drawn = []
    for number in numbers:
        share = (number - low) / (high - low) if high > low else 0.0
        if math.isfinite(number) and math.isfinite(share):
            drawn.append(levels[min(int(share * len(levels)), len(levels) - 1)])
        else:
            drawn.append("!")
    return "".join(drawn)
