"""Where a document's messages come from. The documents that edits make of it all share one origin."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

from dynmsg._documents.read_write import open_input
from dynmsg._errors import ArgumentValueError, Error, ParseError, Remedy, file_error, located, warn
from dynmsg._files.atomic import descriptor_of
from dynmsg._files.reading import Input
from dynmsg._files.stamps import Stamp
from dynmsg._messages.interface import Message
from dynmsg._schema.schema import Schema
from dynmsg.display import counted

# A record's number in the file, the record as it was read, and as it is after the edits so far. Until an edit changes
# something, the last two are one object. A file of one message has one row.
Row = tuple[int, Message, Message]


class Origin:
    """One file or stream. A single message is read once and kept; records are read from the file again on each pass.

    Attributes:
        type: The message class, or None if there are no records to tell it from.
        file: The path, if the input is a regular file, which can be read again and replaced.
        latest: The input that was opened last. A copy in another process has none until it reads.
    """

    def __init__(self, opened: Input, schema: Schema | None, ignore_unknown: bool, skip_damaged: bool) -> None:
        self.name, self.path, self.stamp = opened.name, opened.path, opened.stamp
        self.format, self.compression, self.is_stream = opened.format, opened.compression, opened.is_stream
        self.type = None if opened.is_typeless else opened.message_class
        self.file = self.path if self.path and os.path.isfile(self.path) and descriptor_of(self.path) is None else None
        self.encoding, self.ignore_unknown, self.skip_damaged = opened.encoding, ignore_unknown, skip_damaged
        self.latest: Input | None = opened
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

    def __getstate__(self) -> dict[str, object]:
        """Leave out all that was read, so that a copy reads the file itself."""
        return vars(self) | {"latest": None, "_message": None}

    def input(self) -> Input:
        """Return the input that the next pass reads."""
        if self.latest is None or self._is_spent:
            if self.file is None:
                raise ArgumentValueError("a pipe or an open stream can be read only once", file=self.name)
            self.check_unchanged()
            self.latest = self._open(
                self.file, self.type, format=self.format, compression=self.compression, prefer_records=self.is_stream
            )
            self._is_spent = False
        return self.latest

    def check_unchanged(self) -> None:
        if self.file and Stamp.of(self.file) != self.stamp:
            raise file_error(OSError("the file changed after it was opened: open it again"), self.name)

    def rows(self) -> Iterator[Row]:
        """Make one pass over the messages."""
        if self._message is None:
            opened = self.input()
            self._is_spent = True
            if self.is_stream:
                return _rows_of(opened)
            (self._message,) = opened
            self._is_spent = False
        return iter([(0, self._message, self._message)])

    @property
    def skipped(self) -> int:
        """How many damaged records the latest pass has left out so far."""
        return self.latest.skipped if self.latest else 0

    def stop_early(self) -> None:
        """Warn of the damage that a pass has met. A pass that reaches the end does so itself."""
        if self.skipped:
            warn(self.name, f"skipped {counted(self.skipped, 'damaged record')} in the part that was read")

    def placed(self, error: Error, number: int) -> Error:
        """Give an error the file's name and the number of the record that it is about."""
        return located(error, file=self.name, record=number if self.is_stream else None)

    def after_saving(self) -> Origin:
        """Return the origin for the file that has just replaced this one's."""
        saved = copy(self)  # Without what was read: see `__getstate__`.
        saved.stamp = Stamp.of(self.name)
        return saved

    def close(self) -> None:
        if self.latest and self.is_stream:
            self.latest.close()
            self._is_spent = True


def _rows_of(opened: Input) -> Iterator[Row]:
    try:
        for number, message in enumerate(opened):
            yield number + opened.skipped, message, message
    except ParseError as error:
        if error.record and error.offset is not None:  # After a sound record, so the type and the format are right.
            error.remedy = error.remedy or Remedy("{skip_damaged} reads the sound records")
        raise
