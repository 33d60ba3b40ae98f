"""One pass over a dataset's records. It owns the open file, the counts and the progress, so passes never meet."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast
from weakref import WeakSet

from dynmsg._documents.opening.input_files import InputFile, InputFiles
from dynmsg._errors import Error, ParseError, Remedy, located, warn
from dynmsg._files.reading import Input
from dynmsg._files.storage.stamps import Stamp
from dynmsg._first_use import lazy
from dynmsg._messages.interface import Message

if TYPE_CHECKING:
    from dynmsg._paths.edit.programs import Program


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


class Block(NamedTuple):
    """A run of records as bytes that are known to parse, and the number of the first."""

    file: InputFile
    first: int
    records: list[bytes]


class Tally(NamedTuple):
    """What a task's pass has counted: the damaged records, and for each step its matches."""

    skipped: int = 0
    counts: Sequence[Sequence[int]] = ()


Records = Generator[Record, None, None]
Guard = Callable[[InputFile, Input], AbstractContextManager[object]]  # Each file is read inside what it returns.


class RecordFilter(Protocol):
    """A step, as a pass sees it."""

    def new_counts(self) -> list[int]: ...
    def run(self, records: Records, pass_: Pass, counts: list[int], /) -> Records: ...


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
        records = cast(Records, self._read(in_blocks=False))
        for step, counts in zip(self._steps, self.counts, strict=True):
            records = step.run(records, self, counts)
        with closing(self):
            yield from records

    def blocks(self) -> Iterator[Record | Block]:
        """Do as `records` does, but give runs of records as blocks where no step needs to see them."""
        if self._steps:
            yield from self.records()
        else:
            with closing(self):
                yield from self._read(in_blocks=True)

    def _read(self, in_blocks: bool) -> Generator[Record | Block, None, None]:
        for file in self._files:
            if file is not self.file:
                self._finish_file(self._input.skipped if self._input else 0)
                self.file = file
            opened = self.input
            with self._guard(file, opened) if self._guard else nullcontext():
                if file.is_stream:
                    yield from _records_in(file, opened, in_blocks and file.path is not None)  # A pipe must not wait.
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


def size_of(files: InputFiles) -> int | None:
    """Return the bytes in all files, if that is known."""
    if len(files) == 1:
        return files.first.size
    return sum(stamp.size for stamp in map(Stamp.of, files.paths) if stamp) or None


def _records_in(file: InputFile, opened: Input, in_blocks: bool) -> Iterator[Record | Block]:
    count = 0
    try:
        for item in opened.read(in_bulk=in_blocks):
            if isinstance(item, list):
                yield Block(file, count + opened.skipped, item)
                count += len(item)
            else:
                yield Record(file, count + opened.skipped, item)
                count += 1
    except ParseError as error:
        if error.record and error.offset is not None:  # After a sound record, so the type and the format are right.
            error.remedy = error.remedy or Remedy("{skip_damaged} reads the sound records")
        raise
