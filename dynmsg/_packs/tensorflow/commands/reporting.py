"""What the commands that print a report share."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import click

from dynmsg._cli import terminal
from dynmsg.display import Line

TO = click.option("--to", type=click.Choice(["table", "json"]), default="table", help="A report to read, or JSON.")
_LEVELS = "▁▂▃▄▅▆▇█"


def print_report(to: str, report: object, lines: Iterable[Line]) -> None:
    if to == "json":
        terminal.output().write(json.dumps(_finite(report), indent=2).encode() + b"\n")
    else:
        terminal.emit(lines)


def _finite(value: Any) -> object:
    """JSON has no numbers for NaN and infinity, so they become the strings that protobuf's JSON has for them."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def shape_text(shape: list[int] | None) -> str:
    return "any shape" if shape is None else str(shape)


def number_text(number: float | None) -> str:
    return "" if number is None else f"{number:.5g}" if isinstance(number, float) else str(number)


def bars(numbers: Sequence[float], low: float, high: float) -> str:
    """Draw a character for each number, as high as it lies between two bounds. One that is not finite is a `!`."""
    levels = _LEVELS if terminal.is_unicode() else "_.-~=+*#"
    shares = ((number - low) / (high - low) if high > low else number * 0 for number in numbers)
    return "".join(levels[min(int(share * 8), 7)] if math.isfinite(share) else "!" for share in shares)
