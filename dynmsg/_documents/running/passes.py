"""One pass over a dataset's records. It owns the open file, the counts and the progress, so passes never meet."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import dropwhile
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, cast
from weakref import WeakSet

from dynmsg._documents.opening.input_files import InputFile, InputFiles
from dynmsg._errors import Error, ParseError, Remedy, located, warn
from dynmsg._files.file_formats import FORMATS
from dynmsg._files.reading import Input
from dynmsg._files.storage.stamps import Stamp
from dynmsg._first_use import lazy
from dynmsg._messages.interface import Message, parse_partial, type_of

if TYPE_CHECKING:
    from dynmsg._paths.edit.programs import Program
    from dynmsg._wire.blocks import Block

_T = TypeVar("_T")


class Record:
    """A message on its way through the steps. A file of one message has one record.

    Attributes:
        number: Its position in its file, from 0.
        before: The message as it was read.
        after: The message as the steps so far have left it. It is `before` itself until one changes something.
        changes: The result of each step that did, after its statements if it has any. An edit of a text follows them.
        text: What is to be written in the place of its own text, if the first change has come with one.
    """

    __slots__ = ("after", "before", "changes", "file", "number", "text")

    def __init__(self, file: InputFile, number: int, message: Message) -> None:
        self.file = file
        self.number = number
        self.before = self.after = message
        self.changes: tuple[tuple[Program | None, Message], ...] = ()
        self.text: str | None = None

    def change(self, message: Message, program: Program | None = None) -> None:
        self.after = message
        self.changes += ((program, message),)

    def placed(self, error: Error) -> Error:
        """Give an error the file's name and this record's number."""
        return located(error, file=self.file.name, record=self.number if self.file.is_stream else None)


class Tally(NamedTuple):
    """What a task's pass has counted: the damaged records, and for each step its matches."""

    skipped: int = 0
    counts: Sequence[Sequence[int]] = ()


Records = Generator[Record, None, None]
Items = Generator["Record | Block", None, None]
Guard = Callable[[InputFile, Input], AbstractContextManager[object]]  # Each file is read inside what it returns.


class RecordFilter(Protocol):
    """A step, as a pass sees it."""

    limit: int | None
    drops_records: bool

    @property
    def takes_blocks(self) -> bool: ...
    def new_counts(self) -> list[int]: ...
    def run(self, items: Items, pass_: Pass, counts: list[int], /) -> Items: ...


class Pass:
    """Iterate once over its `records` or `blocks`. Nothing is read until the first is asked for.

    Attributes:
        is_writing: Whether the records are to be written, and not only looked at.
        is_part: Whether other passes have the dataset's other files. Then "matches nothing" is not judged here.
        file: The file that the latest record came from.
        counts: For each step, how much it has matched so far.
    """

    def __init__(
        self, files: InputFiles, steps: Sequence[RecordFilter], is_writing: bool, is_part: bool, guard: Guard | None
    ) -> None:
        self.is_writing, self.is_part = is_writing, is_part
        self.file = files[0]
        self.counts = [step.new_counts() for step in steps]
        self._files, self._steps, self._guard = files, steps, guard
        self._input: Input | None = None
        self._delegate: PassLog | None = None
        self._skipped_before = self._bytes_before = 0  # In the files that are done.

    @property
    def input(self) -> Input:
        """The input of `file`, which is opened now if it is not yet."""
        if self._input is None:
            self._input = self.file.open()
        return self._input

    def records(self) -> Records:
        """Yield the records after all steps."""
        return cast(Records, self._run(in_blocks=False))

    def blocks(self) -> Items:
        """Do as `records` does, but give runs of binary records as blocks, if all steps can work on those."""
        is_binary_stream = self.file.is_stream and not FORMATS[self.file.format].is_text
        return self._run(in_blocks=is_binary_stream and _take_blocks(self._steps))

    def through(self, block: Block, work: Callable[[Block, int], tuple[int, _T]]) -> Iterator[_T | Record]:
        """Yield what some work makes of a block, and in their turn the records that it leaves to the ordinary way.

        The work begins at an index. It returns the index of a record that it leaves, or the end, and its result.
        """
        assert self.file.type is not None
        at = 0
        while at < block.count:
            stop, result = work(block, at)
            if stop > at:
                yield result
            if stop < block.count:
                record = Record(
                    self.file, block.number(stop), parse_partial(type_of(self.file.type), block.record(stop))
                )
                if block.is_changed(stop):
                    record.change(record.after)
                yield record
            at = stop + 1

    def _run(self, in_blocks: bool) -> Items:
        items = self._read(in_blocks)
        for step, counts in zip(self._steps, self.counts, strict=True):
            items = step.run(items, self, counts)
        with closing(self):
            yield from items

    def _read(self, in_blocks: bool) -> Items:
        for file in self._files:
            if file is not self.file:
                self._finish_file(self._input.skipped if self._input else 0)
                self.file = file
            opened = self.input
            with self._guard(file, opened) if self._guard else nullcontext():
                if file.is_stream:
                    yield from _records_in(file, opened, in_blocks, self.is_writing)
                else:
                    yield Record(file, 0, file.message_in(opened))

    def _finish_file(self, skipped: int) -> None:
        self.close()
        self._skipped_before += skipped
        self._bytes_before += self.file.size or 0
        self._input = self._delegate = None

    def delegate(self, file: InputFile, log: PassLog) -> None:
        """Note that a task has the next file. Its progress shows in `log`, if it runs in this process."""
        self.file, self._delegate = file, log

    def add(self, tally: Tally) -> None:
        """Take over the counts of that task."""
        self._finish_file(tally.skipped)
        for ours, theirs in zip(self.counts, tally.counts, strict=False):
            ours[:] = map(sum, zip(ours, theirs, strict=True))

    @property
    def skipped(self) -> int:
        """How many damaged records have been passed over so far."""
        opened = self._input
        return self._skipped_before + (opened.skipped if opened else 0)

    @property
    def progress(self) -> tuple[int, int | None]:
        """How many bytes have been read, and of how many if that is known. Another thread may ask at any time."""
        opened, delegate = self._input, self._delegate
        if delegate and delegate.latest:
            return self._bytes_before + delegate.latest.progress[0], self._size
        return self._bytes_before + (opened.consumed if opened else 0), self._size

    @lazy
    def _size(self) -> int | None:
        return size_of(self._files)

    def stop_early(self) -> None:
        """Warn of the damage that has been met in this file. A pass that reaches its end does so itself."""
        if self._input and self._input.skipped:
            warn(self.file.name, f"skipped {self._input.skipped_amount} in the part that was read")

    def close(self) -> None:
        """Close the file. Of several, none stays in memory."""
        if self._input:
            self._input.close()
        if len(self._files) > 1 or self.is_part:
            self.file.release()


class PassLog:
    """The passes over one `open` and all documents that are made of it, for `Document.progress` and `close`."""

    def __init__(self) -> None:
        self.latest: Pass | None = None
        self._alive: WeakSet[Pass] = WeakSet()

    def __reduce__(self) -> tuple[object, ...]:
        return PassLog, ()

    def add(self, pass_: Pass) -> None:
        self.latest = pass_
        self._alive.add(pass_)

    @property
    def tally(self) -> Tally:
        return Tally(self.latest.skipped, self.latest.counts) if self.latest else Tally()

    def close_all(self) -> None:
        for pass_ in list(self._alive):
            pass_.close()


def _take_blocks(steps: Sequence[RecordFilter]) -> bool:
    """An edit before a filter's limit must not count its matches in the rest of a block, which is then dropped."""
    after_edit = dropwhile(attrgetter("drops_records"), steps)
    is_cut = any(step.drops_records and step.limit is not None for step in after_edit)
    return not is_cut and all(step.takes_blocks for step in steps)


def size_of(files: InputFiles) -> int | None:
    """Return the bytes in all files, if that is known."""
    if len(files) == 1:
        return files.first.size
    return sum(stamp.size for stamp in map(Stamp.of, files.paths) if stamp) or None


def _records_in(file: InputFile, opened: Input, in_blocks: bool, are_written: bool) -> Iterator[Record | Block]:
    count = 0
    try:
        for item in opened.blocks(are_written=are_written) if in_blocks else opened:
            if isinstance(item, Message):
                yield Record(file, count + opened.skipped, item)
                count += 1
            else:
                yield item
                count += item.count
    except ParseError as error:
        if error.record and error.offset is not None:  # After a sound record, so the type and the format are right.
            error.remedy = error.remedy or Remedy("{skip_damaged} reads the sound records")
        raise
