"""The commands on what training reads and writes: Examples and events."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

import dynmsg
from dynmsg import NoMatchError
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, source_options
from dynmsg._cli.models.reporting import TO, bars, number_text, print_report
from dynmsg._cli.options import FILE, standard_output
from dynmsg.display import Line, columns

_POINTS = 16  # A sparkline has from so many characters to twice as many.


@click.command(short_help="Describe each feature of a dataset of Examples.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@TO
@source_options
def features(files: Sequence[str], to: str, source: InputFlags) -> None:
    """Print each feature's kind, how many records have it, its lengths and its range; on a terminal, a histogram too.

    \b
    Example:
      dynmsg tf features 'train-*' --limit 10000
    """
    with source.chosen(files) as document:
        described = dynmsg.tf.features(document)
    if not described:
        raise NoMatchError("there are no features", file=document.name)
    header = ["name", "kind", "records", "lengths", "min", "max", "mean", "", ""]
    roles = "key", "name", "number", "number", "number", "number", "number", "string", "warning"
    print_report(to, described, _with_header(header, map(_feature_row, described), roles))


def _feature_row(feature: dict[str, Any]) -> list[str]:
    kind = feature["kind"] or "none"
    has_histogram = feature["histogram"] and sys.stdout.isatty()
    return [
        feature["name"],
        f"{kind} sequence" if feature["is_sequence"] else kind,
        f"{feature['records']:,}",
        "-".join(map(str, dict.fromkeys(feature["lengths"]))),
        *(number_text(feature[name]) for name in ("min", "max", "mean")),
        _histogram(feature["histogram"]["counts"]) if has_histogram else "",
        f"{feature['not_finite']:,} not finite" if feature["not_finite"] else "",
    ]


def _histogram(counts: list[int]) -> str:
    """Draw a bar for each bin, and leave a gap for an empty one."""
    drawn = bars(counts, 0, max(counts, default=0))
    return "".join(bar if count else " " for bar, count in zip(drawn, counts, strict=True))


def _with_header(header: list[str], rows: Iterable[list[str]], roles: Sequence[str]) -> Iterator[Line]:
    lines = columns([header, *rows], roles)
    yield [(text, "title") for text, _ in next(lines)]
    yield from lines


@click.command(short_help="Give the scalars of TensorBoard's event files.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option("--to", type=click.Choice(["table", "csv", "json", "jsonl", "yaml", "parquet"]), help="As for 'get'.")
@click.option("-o", "--output", metavar="OUT", type=FILE, help="Write to this file, in the format of its suffix.")
@click.option("--exact", is_flag=True, help="CSV: put no ' before a cell that a spreadsheet would run as a formula.")
@click.option("--skip-damaged", is_flag=True, help="Pass over damaged records, such as one that is being written.")
def scalars(files: Sequence[str], to: str | None, output: str | None, exact: bool, skip_damaged: bool) -> None:
    """Print rows of run, tag, step, wall_time and value. A folder is searched at every depth.

    On a terminal, and without --to, each tag gets one line with a sparkline.

    \b
    Examples:
      dynmsg tf scalars logs/
      dynmsg tf scalars logs/ -o curves.parquet
    """
    sources = [sys.stdin.buffer if file == "-" else file for file in files]
    rows = dynmsg.tf.scalars(sources, skip_damaged=skip_damaged)
    if to or output or not sys.stdout.isatty():
        rows.export(standard_output(to) if output in (None, "-") else output, format=to, exact=exact)
        return
    curves: dict[tuple[str, str], _Curve] = {}
    for row in rows:
        curves.setdefault((row["run"], row["tag"]), _Curve()).add(row["step"], row["value"])
    if not curves:
        raise NoMatchError("there are no scalars in these events")
    lines = ([*key, *curves[key].cells()] for key in sorted(curves))
    roles = "name", "key", "number", "string", "number", "number", "number"
    terminal.emit(_with_header(["run", "tag", "steps", "", "last", "min", "max"], lines, roles))


class _Curve:
    """A tag's values in constant memory: the means of runs of one length, which doubles when there are too many."""

    def __init__(self) -> None:
        self._sums: list[float] = []
        self._count = 0
        self._stride = 1  # How many values each sum has.
        self._low, self._high = math.inf, -math.inf

    def add(self, step: int, value: float) -> None:
        if self._count == 0:
            self._first_step = step
        if self._count == 2 * _POINTS * self._stride:
            self._sums = list(map(sum, zip(self._sums[::2], self._sums[1::2], strict=True)))
            self._stride *= 2
        if self._count % self._stride == 0:
            self._sums.append(0.0)
        self._sums[-1] += value
        self._count += 1
        self._last_step = step
        self._last = value
        self._low, self._high = min(self._low, value), max(self._high, value)

    def cells(self) -> list[str]:
        means = [total / min(self._stride, self._count - i * self._stride) for i, total in enumerate(self._sums)]
        finite = list(filter(math.isfinite, means))
        line = bars(means, min(finite, default=0), max(finite, default=0))
        return [f"{self._first_step}-{self._last_step}", line, *map(number_text, (self._last, self._low, self._high))]
