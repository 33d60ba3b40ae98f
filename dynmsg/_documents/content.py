"""What a document holds: an origin, and the steps that lead on from it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from dynmsg._documents.inspector import Inspector
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.pack import inspector_of
from dynmsg._documents.steps import Step
from dynmsg._errors import Error, NoMatchError, collected_warnings, warn
from dynmsg.display import counted

_MOST_WARNINGS = 5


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

    def watched_rows(self) -> Iterator[Row]:
        """Yield the rows, and warn of what a pack finds wrong in them that was not wrong before the steps."""
        inspector = inspector_of(self.origin.type) if self.steps else None
        return self._with_warnings(inspector) if inspector else self.rows()

    def _with_warnings(self, inspector: Inspector) -> Iterator[Row]:
        count = 0
        for number, old, new in self.rows():
            origin = self.origin.current
            if new is not old and (found := list(inspector.findings(new, origin.local_file, False))):
                known = set(inspector.findings(old, origin.local_file, False))
                for finding in (each for each in found if each not in known):
                    if (count := count + 1) <= _MOST_WARNINGS:
                        warn(origin.name, f"{f'record {number}: ' * origin.is_stream}after this edit, {finding}")
            yield number, old, new
        if count > _MOST_WARNINGS:
            warn(
                self.origin.name, f"the edit causes {counted(count - _MOST_WARNINGS, 'more finding')}; check lists all"
            )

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
                for _ in Content(self.origin, tuple(steps)).rows() if steps else ():
                    if all(step.has_matched for step in steps):
                        break
        except NoMatchError:
            raise
        except Error:  # It is about one file, whose task will report it.
            return
        finally:
            self.origin.close()
