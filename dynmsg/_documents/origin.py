"""Where a document's messages come from. The documents that edits make of it all share one origin."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from dynmsg._documents.pack import PackSchemas
from dynmsg._documents.read_write import open_input
from dynmsg._errors import ArgumentValueError, Error, ParseError, Remedy, file_error, located, warn
from dynmsg._files import urls
from dynmsg._files.atomic import descriptor_of
from dynmsg._files.file_names import PortablePath
from dynmsg._files.reading import Input, Stream
from dynmsg._files.stamps import Stamp
from dynmsg._messages.interface import Message
from dynmsg._schema.schema import Schema
from dynmsg.display import counted

# A record's number in the file, the record as it was read, and as it is after the edits so far. Until an edit changes
# something, the last two are one object. A file of one message has one row.
Row = tuple[int, Message, Message]


class Bulk(NamedTuple):
    """A run of records as bytes that are known to parse, and the number of the first."""

    first: int
    records: list[bytes]


class Origin:
    """One file or stream. A single message is read once and kept; records are read from the file again on each pass.

    Attributes:
        type: The message class, or None if there are no records to tell it from.
        latest: The input that was opened last. A copy in another process has none until it reads.
        is_several: Whether it stands for several files: see `Shards`.
        is_part: Whether it is one of a document's several files, and `index` which. Then "matches nothing" is not
            judged over this file.
        is_listed: Whether a folder or a pattern chose the files, and `gaps` the reasons why some may be missing.
        guess: Why the type or the framing is a guess, if it is.
    """

    is_several = is_part = is_listed = False
    gaps: tuple[str, ...] = ()
    index = 0

    def __init__(self, opened: Input, schema: Schema | None, ignore_unknown: bool, skip_damaged: bool) -> None:
        self.name, self.path, self.stamp = opened.name, opened.path, opened.stamp
        self.format, self.compression, self.is_stream = opened.format, opened.compression, opened.is_stream
        self.type = None if opened.is_typeless else opened.message_class
        is_file = self.path and urls.is_file(self.path) and descriptor_of(self.path) is None
        self._file = PortablePath(self.path) if self.path and is_file else None
        self.guess = opened.guess
        self.encoding, self.ignore_unknown, self.skip_damaged = opened.encoding, ignore_unknown, skip_damaged
        self.size = opened.stamp.size if self.file and opened.stamp else opened.size
        self.latest: Input | None = opened
        self.schema = schema
        options: dict[str, Any] = {
            "ignore_unknown": ignore_unknown,
            "skip_damaged": skip_damaged,
            "may_keep_file": True,
        }
        self._open: Callable[..., Input] = partial(
            open_input, schema=schema, encoding=opened.encoding, prefix=len(opened.prefix), **options
        )
        self._is_spent = False  # Whether `latest` cannot give the messages again.
        self._message: Message | None = None
        self._skipped_elsewhere = 0

    def __getstate__(self) -> dict[str, object]:
        """Leave out all that was read, so that a copy reads the file itself."""
        return vars(self) | {"latest": None, "_message": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        """On another machine, the same file has another device number."""
        vars(self).update(state)
        now = Stamp.of(self.file) if self.file else None
        if now and self.stamp and now == self.stamp._replace(identity=now.identity):
            self.stamp = now

    @property
    def schemas(self) -> Sequence[Schema]:
        """Where a path looks for a type that the message's own schema lacks."""
        return PackSchemas(first=self.schema)

    @property
    def file(self) -> str | None:
        """The path, if the input is a regular file, which can be read again and replaced."""
        return None if self._file is None else str(self._file.here())

    @property
    def files(self) -> list[str]:
        return [self.file] if self.file else []

    @property
    def local_file(self) -> str | None:
        """The file, if it is in a folder of this machine, where other files may lie beside it."""
        return None if self.file is None or urls.is_url(self.file) else self.file

    @property
    def current(self) -> Origin:
        """The origin of the file that is being read."""
        return self

    def parts(self) -> Iterator[Origin]:
        """Yield the origin of each file."""
        yield self

    @property
    def progress(self) -> tuple[int, int | None]:
        latest = self.latest
        return (latest.consumed if latest else 0), self.size

    @property
    def can_reopen(self) -> bool:
        """Whether it can be read again, and so also by another process."""
        return self.file is not None

    @contextmanager
    def watching(self, watch: Callable[[Origin], AbstractContextManager[None]]) -> Iterator[None]:
        """Have each file that a pass reads in this block be read inside `watch`."""
        with watch(self):
            yield

    def start_pass(self) -> None:
        """Note that tasks begin to read the `parts`."""

    def turn_to(self, part: Origin) -> None:
        """Make one of the `parts` the `current` one."""

    def count_as_read(self, part: Origin, skipped: int) -> None:
        """Note that a task has read one of `parts`, and how many damaged records it has left out."""
        self._skipped_elsewhere = skipped

    def title(self, number: int) -> str:
        """Return what to call a record of the file that is being read."""
        return f"record {number}"

    def input(self) -> Input:
        """Return the input that the next pass reads."""
        if self.latest is None or self._is_spent:
            if self.file is None:
                raise ArgumentValueError("a pipe or an open stream can be read only once", file=self.name)
            self.check_unchanged()
            self.latest = self._open(
                self.file, self.type, format=self.format, compression=self.compression, prefer_records=self.is_stream
            )
            self._is_spent, self._skipped_elsewhere = False, 0
        return self.latest

    def check_unchanged(self) -> None:
        if self.file and Stamp.of(self.file) != self.stamp:
            raise file_error(OSError("the file changed after it was opened: open it again"), self.name)

    def rows(self, in_bulk: bool = False) -> Iterator[Any]:
        """Make one pass over the messages, and yield each `Row`. With `in_bulk`, some may come as a `Bulk`."""
        if self._message is None:
            opened = self.input()
            self._is_spent = True
            if self.is_stream:
                return _rows_of(opened, in_bulk and self.file is not None)  # A pipe's rows must not wait for more.
            (self._message,) = opened
            self._is_spent = False
        return iter([(0, self._message, self._message)])

    @property
    def skipped(self) -> int:
        """How many damaged records the latest pass has left out so far."""
        return self._skipped_elsewhere or (self.latest.skipped if self.latest else 0)

    def stop_early(self) -> None:
        """Warn of the damage that a pass has met. A pass that reaches the end does so itself."""
        if self.skipped:
            latest = self.current.latest
            amount = (
                latest.skipped_amount if latest and not self.is_several else counted(self.skipped, "damaged record")
            )
            warn(self.name, f"skipped {amount} in the part that was read")

    def placed(self, error: Error, number: int) -> Error:
        """Give an error the file's name and the number of the record that it is about."""
        return located(error, file=self.name, record=number if self.is_stream else None)

    def after_saving(self) -> Origin:
        """Return the origin for the file that has just replaced this one's."""
        saved = copy(self)  # Without what was read: see `__getstate__`.
        saved.stamp = Stamp.of(self.file or self.name)
        saved.size = saved.stamp and saved.stamp.size
        return saved

    def close(self) -> None:
        if self.latest and self.is_stream:
            self.latest.close()
            self._is_spent = True

    def release(self) -> None:
        """Close the file, and let go of all that was read."""
        self.close()
        self.latest = self._message = None


def origin_of(source: str | Stream, type: type[Message] | str | None, **options: Any) -> Origin:
    """Open one file or stream, with the options of `open`."""
    opened = open_input(source, type, may_keep_file=True, **options)
    return Origin(opened, options["schema"], options["ignore_unknown"], options["skip_damaged"])


def _rows_of(opened: Input, in_bulk: bool) -> Iterator[Row | Bulk]:
    number = 0
    try:
        for each in opened.read(in_bulk=in_bulk):
            if type(each) is list:
                yield Bulk(number + opened.skipped, each)
                number += len(each)
            else:
                yield number + opened.skipped, each, each
                number += 1
    except ParseError as error:
        if error.record and error.offset is not None:  # After a sound record, so the type and the format are right.
            error.remedy = error.remedy or Remedy("{skip_damaged} reads the sound records")
        raise
