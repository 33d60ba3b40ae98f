"""The steps between a dataset's files and its records. A step never changes: what it counts belongs to the pass."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, cast

from dynmsg._documents.pack import PackSchemas, has_links, linked_files
from dynmsg._documents.running.passes import Items, Pass, Record, Records
from dynmsg._errors import ArgumentValueError, EditError, Error, NoMatchError, described
from dynmsg._files.feeding import is_feeding_output
from dynmsg._files.file_formats import FORMATS
from dynmsg._first_use import lazy
from dynmsg._messages.interface import Message, checked_message, message_of_type, stays_equal, type_of
from dynmsg._paths.current_file import CURRENT_FILE
from dynmsg._paths.query.selection import bound
from dynmsg._paths.scanner import Variables
from dynmsg._paths.syntax import parse_condition
from dynmsg._paths.walking.misses import MissWatch, StoredRecord
from dynmsg._schema.schema import Schema

if TYPE_CHECKING:
    from dynmsg._paths.on_bytes.finding import Hop
    from dynmsg._wire.blocks import Block


class Subject(NamedTuple):
    """The dataset that a step is for, as far as it needs to know."""

    name: str
    type: builtins.type[Message] | None
    schema: Schema | None
    ignore_unknown: bool
    is_stream: bool

    def stored(self, record: Record, pass_: Pass) -> StoredRecord:
        """Return how the record that was read last is stored, so that a descent can tell what it may have missed."""
        syntax = FORMATS[record.file.format].syntax.name
        return StoredRecord(type_of(record.after), pass_.input.latest_text, syntax, self.ignore_unknown)


class Step:
    """Something that is done to each record. It pickles as its arguments, for work in another process.

    Attributes:
        limit: The most records that it acts on.
        drops_records: Whether fewer records may come out than go in.
        is_for_each_record: Whether it needs no count of all records.
    """

    limit: int | None = None
    drops_records = False
    is_for_each_record = True

    def __init__(self, subject: Subject, *arguments: object) -> None:
        self.subject = subject
        self._arguments = subject, *arguments
        self._has_links = subject.type is not None and has_links(subject.type)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._arguments

    def new_counts(self) -> list[int]:
        """Return what a pass holds for this step at its start."""
        return []

    @property
    def takes_blocks(self) -> bool:
        """Whether it can work on records as bytes. If not, it gets no blocks."""
        return False

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Items:
        """Yield the records after this step."""
        raise NotImplementedError

    def writes_only(self, full_names: Collection[str]) -> bool:
        """Say whether it surely changes no other fields than some."""
        return self.drops_records

    def has_matched(self, counts: list[int]) -> bool:
        """Say whether the records so far are enough for the pass to end without a `NoMatchError`."""
        return True

    def matches(self, counts: list[int]) -> list[tuple[str, list[int]]]:
        """After a pass, return this step's part of `Report.matches`."""
        return []

    def _is_same(self, old: Message, new: Message) -> bool:
        """Equal tensors from two models name other files, and so have other values."""
        if new is old:
            return True
        return stays_equal(old, new) and not (self._has_links and linked_files(new) != linked_files(old))


class Choice:
    """The records that `where` and `limit` choose."""

    def __init__(self, subject: Subject, where: str | None, limit: int | None, variables: Variables) -> None:
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ArgumentValueError(f"limit must be a whole number from 0 up, got {described(limit)}")
        self._subject, self._limit = subject, limit
        self._where = None if where is None else parse_condition(where, variables)
        self.has_no_condition = where is None
        self._test = None
        if self._where and subject.type:
            self._test = bound(self._where, type_of(subject.type), schemas=PackSchemas(first=subject.schema))
        self._may_descend = where is not None and ".." in where

    @lazy
    def hop(self) -> Hop | None:
        """The condition as it runs on bytes, if there is one and it can."""
        from dynmsg._paths.on_bytes.planning import where_hop

        return where_hop(self._test) if self._test else None

    @property
    def runs_on_bytes(self) -> bool:
        return self.has_no_condition or self.hop is not None

    def holds_for(self, record: Record, pass_: Pass, is_written: bool) -> bool:
        """Test a record. If the outcome decides what `is_written`, refuse one that a missed match could change."""
        if self._test is None:
            return True
        CURRENT_FILE.set(record.file.name)
        try:
            if not (is_written and self._may_descend):
                return bool(self._test.run(record.after))
            watch = MissWatch(self._test.path, self._subject.stored(record, pass_))
            holds = bool(watch.over(self._test.run, record.after))
            watch.refuse_miss()
            return holds
        except Error as error:
            raise record.placed(error) from None

    def refuse_empty(self) -> None:
        """When no record was chosen: raise if that is due to the condition."""
        if self._where and self._limit != 0:
            raise NoMatchError(f"no record matches the condition {self._where.text}", file=self._subject.name)


class Filter(Step):
    """Keeps the chosen records, which it counts, and stops reading at the limit."""

    drops_records = True

    def __init__(
        self, subject: Subject, where: str | None, limit: int | None, allow_empty: bool, variables: Variables
    ) -> None:
        super().__init__(subject, where, limit, allow_empty, variables)
        self._choice = Choice(subject, where, limit, variables)
        self._allow_empty = allow_empty or where is None
        self.limit = limit

    def new_counts(self) -> list[int]:
        return [0]

    def has_matched(self, counts: list[int]) -> bool:
        return self._allow_empty or counts[0] > 0

    @property
    def takes_blocks(self) -> bool:
        return self._choice.runs_on_bytes

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Items:
        if self.limit == 0:
            return
        for item in self._chosen(items, pass_):
            if isinstance(item, Record):
                counts[0] += 1
                yield item
            elif item.count:
                block = item if self.limit is None else item.part(0, min(item.count, self.limit - counts[0]))
                counts[0] += block.count
                yield block
            if counts[0] == self.limit:
                pass_.stop_early()
                return
        if not (self.has_matched(counts) or pass_.is_part):
            self._choice.refuse_empty()

    def _chosen(self, items: Items, pass_: Pass) -> Items:
        is_written = pass_.is_writing or is_feeding_output()
        for item in items:
            for part in [item] if isinstance(item, Record) else self._sifted(item, pass_):
                if not isinstance(part, Record) or self._choice.holds_for(part, pass_, is_written):
                    yield part

    def _sifted(self, block: Block, pass_: Pass) -> Iterable[Block | Record]:
        from dynmsg._paths.on_bytes.finding import Tester

        hop = self._choice.hop
        return [block] if hop is None else pass_.through(block, partial(Tester().sift, hop))


class RandomShare(Step):
    """Keeps each record with some probability. Each file has its own random numbers, so that tasks choose alike."""

    drops_records = True

    def __init__(self, subject: Subject, share: float, seed: int) -> None:
        super().__init__(subject, share, seed)
        if isinstance(share, bool) or not isinstance(share, (int, float)) or not 0 < share <= 1:
            raise ArgumentValueError(f"the share must be above 0 and at most 1, got {described(share)}")
        if type(seed) is not int:
            raise ArgumentValueError(f"the seed must be a whole number, got {described(seed)}")
        self._share, self._seed = share, seed

    @property
    def takes_blocks(self) -> bool:
        return True

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Items:
        for item, draws in self._with_draws(items, pass_):
            if (taken := _some_of(item, draws)) is not None:
                yield taken

    def split(self, items: Items, pass_: Pass) -> Iterator[tuple[Record | Block | None, ...]]:
        """Yield what `run` would take of each item, and what it would leave."""
        for item, draws in self._with_draws(items, pass_):
            yield _some_of(item, draws), _some_of(item, [not is_taken for is_taken in draws])

    def _with_draws(self, items: Items, pass_: Pass) -> Iterator[tuple[Record | Block, list[bool]]]:
        """Yield each item, and for each of its records whether it is taken."""
        from random import Random

        for index, of_file in groupby(items, lambda item: pass_.file.index):
            draw = Random(f"{self._seed} {index}").random
            for item in of_file:
                yield item, [draw() < self._share for _ in range(1 if isinstance(item, Record) else item.count)]


def _some_of(item: Record | Block, chosen: list[bool]) -> Record | Block | None:
    if isinstance(item, Record):
        return item if chosen[0] else None
    return item.some(iter(chosen).__next__)


class Apply(Step):
    """Puts the result of a function in the place of each record. For a single message it is called only once."""

    def __init__(self, subject: Subject, function: Callable[[Message], Message]) -> None:
        super().__init__(subject, function)
        self._function = function
        self._result: Message | None = None

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Records:
        for record in cast(Records, items):
            new = self._applied(record) if self._result is None else self._result
            if not self.subject.is_stream:
                self._result = new
            if not self._is_same(record.after, new):
                record.change(new)
            yield record

    def _applied(self, record: Record) -> Message:
        try:
            return _of_same_type(self._function(record.after), record.after)
        except Error as error:
            raise record.placed(error) from None


class Replace(Step):
    """Puts another message in the place of the only one. As the first step, it may also bring that one's text."""

    is_for_each_record = False

    def __init__(self, subject: Subject, message: Message, text: str | None = None) -> None:
        super().__init__(subject, message, text)
        self._message, self._text = checked_message(message), text

    def run(self, items: Items, pass_: Pass, counts: list[int]) -> Records:
        records = cast(Records, items)
        first = next(records, None)
        if first is None or next(records, None):
            reason = f"replace() is for one message, and there are {'several' if first else 'no'} records: use apply()"
            raise EditError(reason, file=self.subject.name)
        new = _of_same_type(self._message, first.after)
        if self._text not in (None, pass_.input.text) or not self._is_same(first.after, new):
            first.change(new)
            first.text = self._text
        yield first


def _of_same_type(new: Message, old: Message) -> Message:
    return new if type(new) is type(old) else message_of_type(new, type_of(old))
