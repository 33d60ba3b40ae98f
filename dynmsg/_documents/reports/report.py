"""What a save did, and the counting for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dynmsg._documents.origin import Row
from dynmsg._documents.steps import Step


class Report(NamedTuple):
    """What a save did, or would do.

    Attributes:
        records: How many records the result has; 1 for a single message.
        changed: How many of them the edits changed.
        matches: For each statement or patch, its path or its file's name, and how many places each change matched.
        is_written: False after a preview, and if every file was left alone because it would have been the same.
    """

    records: int
    changed: int
    matches: list[tuple[str, list[int]]]
    is_written: bool


class Count:
    """Counts rows as they go by."""

    records = changed = 0

    def of(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self.records += 1
            self.changed += row[1] is not row[2]
            yield row

    def report(self, steps: Sequence[Step], is_written: bool) -> Report:
        return Report(self.records, self.changed, [each for step in steps for each in step.matches], is_written)


def total_of(reports: Sequence[Report]) -> Report:
    """Add up the reports of several files."""
    records, changed, matches, are_written = zip(*reports, strict=True)
    return Report(sum(records), sum(changed), summed(matches), any(are_written))


def summed(matches: Sequence[list[tuple[str, list[int]]]]) -> list[tuple[str, list[int]]]:
    """Add up the matches of several files. One with no records has none."""
    by_statement = zip(*filter(None, matches), strict=True)
    return [(each[0][0], list(map(sum, zip(*(counts for _, counts in each), strict=True)))) for each in by_statement]
