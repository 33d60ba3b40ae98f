"""The origin of a document of several files, which reads them one after another as one stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

from dynmsg._documents.defaults import defaults_of
from dynmsg._documents.origin import Bulk, Origin, Row, origin_of
from dynmsg._errors import Error, ParseError, Remedy, listed
from dynmsg._files.reading import Input, Stream
from dynmsg._files.stamps import Stamp
from dynmsg._first_use import lazy
from dynmsg._messages.interface import type_of
from dynmsg.display import counted


class Shards(Origin):
    """Files of one type. Each is opened when it is reached, and at most one is open at a time.

    The attributes of an origin, such as the format, are those of the first file that has records.
    """

    def __init__(self, name: str | None, sources: Sequence[str | Stream], type: Any, options: dict[str, Any]) -> None:
        self.sources, self._options, self._is_type_given = sources, options, type is not None
        self._parts: dict[int, Origin] = {}
        self.type = type
        for index in range(len(sources)):
            self.current = first = self.part(index)
            if first.type:
                break
            first.release()
        self._first = first
        vars(self).update(vars(first), path=None, file=None, stamp=None, is_stream=True, is_part=False)
        self.name = name or f"{self.part(0).name} and {counted(len(sources) - 1, 'other file')}"
        self._options = options | {"fallback": None}
        self._skipped = self.bytes_done = 0

    def part(self, index: int) -> Origin:
        """Return the origin of one file, after checking that it is not of another type."""
        if index not in self._parts:
            part = origin_of(self.sources[index], self.type, **self._options)
            part.index, part.is_part = index, True
            if self.type and not self._is_type_given and (others := self._other_types(part)):
                part.release()
                reason = f"this holds {listed(others, 3)}, but {self._first.name} holds {type_of(self.type).name}"
                remedy = Remedy("give files of one type, or if they are, that type with {type}")
                raise ParseError(reason, file=part.name, remedy=remedy)
            self._parts[index] = part
        part = self._parts[index]
        part.type = part.type or (self.type if not isinstance(self.type, str) else None)
        return part

    def _other_types(self, part: Origin) -> list[str]:
        """Return the types that a file's project or its content speak for, if they speak against the document's."""
        assert self.type is not None
        named = defaults_of(part.path, wants_schema=False).type if part.path else None
        if named and not f".{type_of(self.type).name}".endswith(f".{named}"):
            return [named]
        detection = part.input().detection
        may_differ = detection.format.is_text or detection.sample.misfit(self.type)
        return detection.sample.better_than(self.type) if may_differ else []

    def parts(self) -> Iterator[Origin]:
        """Yield each file's origin, and let go of what it has read afterwards."""
        for index in range(len(self.sources)):
            self.current = part = self.part(index)
            try:
                yield part
            finally:
                part.release()

    def input(self) -> Input:
        return self._first.input()

    def rows(self) -> Iterator[Row]:
        return self._of_each(Origin.rows)

    def rows_in_bulk(self) -> Iterator[Row | Bulk]:
        return self._of_each(Origin.rows_in_bulk)

    def _of_each(self, read: Any) -> Iterator[Any]:
        self._skipped = self.bytes_done = 0
        for part in self.parts():
            yield from read(part)
            self.count_as_read(part, part.skipped)

    def count_as_read(self, part: Origin, skipped: int) -> None:
        part.release()
        self._skipped += skipped
        self.bytes_done += part.stamp.size if part.stamp else 0

    @property
    def files(self) -> list[str]:
        known = (self._parts[index].file if index in self._parts else each for index, each in enumerate(self.sources))
        return [each for each in known if isinstance(each, str)]

    @property
    def skipped(self) -> int:
        return self._skipped + self.current.skipped

    @property
    def progress(self) -> tuple[int, int | None]:
        return self.bytes_done + self.current.progress[0], self._size

    @lazy
    def _size(self) -> int | None:
        return sum(stamp.size for stamp in map(Stamp.of, self.files) if stamp) or None

    def placed(self, error: Error, number: int) -> Error:
        return self.current.placed(error, number)

    def title(self, number: int) -> str:
        part = self.current
        return f"{part.name}, {part.title(number)}" if part.is_stream else part.name

    def after_saving(self) -> Origin:
        saved = copy(self)
        saved._parts = {}
        saved.current = saved._first = saved.part(self._first.index)
        return saved

    def close(self) -> None:
        self.current.release()
        self._first.release()
