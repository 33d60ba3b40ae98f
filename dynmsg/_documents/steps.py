"""The steps between a document's origin and its content. Each is a generator over rows, so it runs only when needed."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby

from dynmsg._documents.origin import Origin, Row
from dynmsg._errors import ArgumentValueError, EditError, Error, NoMatchError, described
from dynmsg._files.tables import FORMATS
from dynmsg._messages.interface import Message, checked_message, type_of, wrong_message
from dynmsg._paths.query.misses import MissWatch, StoredRecord
from dynmsg._paths.query.selection import bound
from dynmsg._paths.syntax import Variables, parse_condition

_IS_WRITING = ContextVar("whether the rows are to be written", default=False)


@contextmanager
def writing(is_on: bool = True) -> Iterator[None]:
    """Mark the passes in a `with` block as ones whose messages are written, and not only looked at."""
    token = _IS_WRITING.set(is_on)
    try:
        yield
    finally:
        _IS_WRITING.reset(token)


def is_writing() -> bool:
    """Return what to hand to `writing` in a worker."""
    return _IS_WRITING.get()


def stored_record(origin: Origin, message: Message) -> StoredRecord:
    """Return how the record that was read last is stored, so that a descent can tell what it may have missed."""
    part = origin.current
    text = part.latest.latest_text if part.latest else None
    return StoredRecord(type_of(message), text, FORMATS[part.format].syntax.name, part.ignore_unknown)


class Step:
    """Something that is done to each record. It pickles as its arguments, for work in another process.

    Attributes:
        matches: After a pass, this step's part of `Report.matches`.
        latest: The message that it gave out last. Steps take one row at a time, so all have that of the same record.
        drops_records: Whether fewer records may come out than go in.
        is_for_each_record: Whether it needs no count of all records.
    """

    drops_records = False
    is_for_each_record = True

    def __init__(self, origin: Origin, *arguments: object) -> None:
        self.origin = origin
        self.matches: list[tuple[str, list[int]]] = []
        self.latest: Message | None = None
        self._arguments = origin, *arguments
        self._result: list[Row] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments

    def on(self, origin: Origin) -> Step:
        """Return the same step for another origin."""
        return type(self)(origin, *self._arguments[1:])

    @property
    def limit(self) -> int | None:
        """The most records that it acts on."""
        return None

    @property
    def has_matched(self) -> bool:
        """Whether the records so far are enough for the pass to end without a `NoMatchError`."""
        return True

    def run(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Return the rows after this step. A single message goes through it only once, and the result is kept."""
        if self.origin.is_stream:
            return self._noted(rows)
        if self._result is None:
            self._result = list(self._noted(rows))
        return iter(self._result)

    def _noted(self, rows: Iterator[Row]) -> Iterator[Row]:
        try:
            for row in self._run(rows):
                self.latest = row[2]
                yield row
        finally:
            # An error's traceback would keep the pass alive, and its late end would close the files of the next one.
            if isinstance(rows, Generator):
                rows.close()

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        raise NotImplementedError


class Choice:
    """The records that `where` and `limit` choose."""

    def __init__(self, origin: Origin, where: str | None, limit: int | None, variables: Variables) -> None:
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ArgumentValueError(f"limit must be a whole number from 0 up, got {described(limit)}")
        self.limit = limit
        self._origin = origin
        self._where = None if where is None else parse_condition(where, variables)
        self._test = None
        if self._where and origin.type:
            self._test = bound(self._where, type_of(origin.type), schemas=origin.schemas)
        self.may_descend = where is not None and ".." in where

    def holds_for(self, number: int, message: Message, is_written: bool) -> bool:
        """Test a record. If the outcome decides what `is_written`, refuse one that a missed match could change."""
        if self._test is None:
            return True
        try:
            if not (is_written and self.may_descend):
                return bool(self._test.run(message))
            watch = MissWatch(self._test.path, stored_record(self._origin, message))
            holds = bool(watch.over(self._test.run, message))
            watch.refuse_miss()
            return holds
        except Error as error:
            raise self._origin.placed(error, number) from None

    def refuse_empty(self) -> None:
        """When no record was chosen: raise if that is due to the condition."""
        if self._where and self.limit != 0:
            raise NoMatchError(f"no record matches the condition {self._where.text}", file=self._origin.name)


class Filter(Step):
    """Keeps the chosen records, and stops reading at the limit."""

    drops_records = True

    def __init__(
        self, origin: Origin, where: str | None, limit: int | None, allow_empty: bool, variables: Variables
    ) -> None:
        super().__init__(origin, where, limit, allow_empty, variables)
        self.choice = Choice(origin, where, limit, variables)
        self._allow_empty = allow_empty or origin.is_part or where is None

    @property
    def limit(self) -> int | None:
        return self.choice.limit

    @property
    def has_matched(self) -> bool:
        return self._allow_empty or self.latest is not None

    def run(self, rows: Iterator[Row]) -> Iterator[Row]:
        if self.choice.may_descend and is_writing():
            self._result = None  # One that was kept from a look has not been watched for misses.
        return super().run(rows)

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        if self.choice.limit == 0:
            return
        chosen, is_written = 0, is_writing()
        for row in rows:
            if self.choice.holds_for(row[0], row[2], is_written):
                yield row
                chosen += 1
                if chosen == self.choice.limit:
                    self.origin.stop_early()
                    return
        if not (chosen or self._allow_empty):
            self.choice.refuse_empty()


class Sample(Step):
    """Keeps each record with some probability. Each file has its own random numbers, so that tasks choose alike."""

    drops_records = True

    def __init__(self, origin: Origin, share: float, seed: int) -> None:
        super().__init__(origin, share, seed)
        if isinstance(share, bool) or not isinstance(share, (int, float)) or not 0 < share <= 1:
            raise ArgumentValueError(f"the share must be above 0 and at most 1, got {described(share)}")
        if type(seed) is not int:
            raise ArgumentValueError(f"the seed must be a whole number, got {described(seed)}")
        self._share, self._seed = share, seed

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        from random import Random

        for index, of_file in groupby(rows, lambda _: self.origin.current.index):
            draw = Random(f"{self._seed} {index}").random
            yield from (row for row in of_file if draw() < self._share)


class Apply(Step):
    """Puts the result of a function in the place of each record."""

    def __init__(self, origin: Origin, function: Callable[[Message], Message]) -> None:
        super().__init__(origin, function)
        self._function = function

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        for number, original, old in rows:
            try:
                new = _of_same_type(self._function(old), old)
            except Error as error:
                raise self.origin.placed(error, number) from None
            yield number, original, old if new == old else new


class Replace(Step):
    """Puts another message in the place of the only one."""

    is_for_each_record = False

    def __init__(self, origin: Origin, message: Message) -> None:
        super().__init__(origin, message)
        self._message = checked_message(message)

    def _run(self, rows: Iterator[Row]) -> Iterator[Row]:
        first = next(rows, None)
        if first is None or next(rows, None):
            reason = f"replace() is for one message, and there are {'several' if first else 'no'} records: use apply()"
            raise EditError(reason, file=self.origin.name)
        number, original, old = first
        yield number, original, old if _of_same_type(self._message, old) == old else self._message


def _of_same_type(new: Message, old: Message) -> Message:
    if type(new) is not type(old):
        raise wrong_message(type_of(old).name, type_of(old).name, checked_message(new))
    return new
