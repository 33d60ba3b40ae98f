"""What a save did, and the counting for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Pass, Record

if TYPE_CHECKING:
    from dynmsg._wire.blocks import Block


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
    """How many records have been written so far, and how many of them were changed."""

    records = changed = 0

    def note(self, item: Record | Block) -> None:
        if isinstance(item, Record):
            self.records += 1
            self.changed += bool(item.changes)
        else:
            self.records += item.count
            self.changed += item.changed

    def add(self, report: Report) -> None:
        self.records += report.records
        self.changed += report.changed

    def report(self, dataset: Dataset, pass_: Pass, is_written: bool) -> Report:
        steps = zip(dataset.steps, pass_.counts, strict=True)
        matches = [match for step, counts in steps for match in step.matches(counts)]
        return Report(self.records, self.changed, matches, is_written)
