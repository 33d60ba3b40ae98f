"""What a document holds: an origin, and the steps that lead on from it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from dynmsg._documents.inspector import Inspector
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.pack import inspector_of
from dynmsg._documents.steps import Step
from dynmsg._errors import Error, NoMatchError, collected_warnings


class Content(NamedTuple):
    """It pickles without anything that was read, so a task can take it to another process."""

    origin: Origin
    steps: tuple[Step, ...] = ()

    def rows(self, in_bulk: bool = False) -> Iterator[Any]:
        """Yield the rows after all steps, as `Origin.rows` does. Nothing is read until the first is asked for."""
        rows = self.origin.rows(in_bulk and not self.steps)
        for step in self.steps:
            rows = step.run(rows)
        yield from rows

    def watched_rows(self, is_preview: bool = False) -> Iterator[Row]:
        """Yield the rows to save, and refuse one in which a pack finds more wrong than before the steps.

        A row is judged before it is given out, since standard output cannot be taken back. In a preview it is judged
        afterwards, so that its changes are shown.
        """
        inspector = inspector_of(self.origin.type) if self.steps else None
        return self._judged_rows(inspector, is_preview) if inspector else self.rows()

    def _judged_rows(self, inspector: Inspector, is_preview: bool) -> Iterator[Row]:
        from dynmsg._documents.reports.new_flaws import refuse_new_flaws

        for row in self.rows():
            if is_preview:
                yield row
            if row[2] is not row[1]:
                refuse_new_flaws(inspector, self.origin.current, row)
            if not is_preview:
                yield row

    @property
    def limit(self) -> int | None:
        """The most records that the filters let through."""
        return min((step.limit for step in self.steps if step.drops_records and step.limit is not None), default=None)

    @property
    def is_divisible(self) -> bool:
        """Whether each file's result is independent of the files before it."""
        return all(step.limit is None and step.is_for_each_record for step in self.steps)

    def on(self, origin: Origin) -> Content:
        """Return the same steps, not yet run, on another origin."""
        return Content(origin, tuple(step.on(origin) for step in self.steps))

    def require_matches(self) -> None:
        """Raise a `NoMatchError` now, if a pass over all files would end in one. Mostly the first record settles it."""
        steps = list(self.on(self.origin).steps)
        while steps and steps[-1].has_matched:
            steps.pop()
        try:
            with collected_warnings():  # The pass that follows gives them.
                if steps:
                    for _ in Content(self.origin, tuple(steps)).rows():
                        if all(step.has_matched for step in steps):
                            break
        except NoMatchError:
            raise
        except Error:  # It is about one file, whose task will report it.
            return
        finally:
            self.origin.close()
