"""The origin of a document of several files, which reads them one after another as one stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from typing import Any

from dynmsg._documents.defaults import defaults_of
from dynmsg._documents.origin import Origin, origin_of
from dynmsg._errors import Error, ParseError, Remedy, listed
from dynmsg._files.file_names import PortablePath
from dynmsg._files.listing import is_stored
from dynmsg._files.reading import Input, Stream
from dynmsg._files.stamps import Stamp
from dynmsg._first_use import lazy
from dynmsg._messages.interface import type_of
from dynmsg.display import counted


class Shards(Origin):
    """Files of one type. Each is opened when it is reached, and is closed before the next.

    The format and the compression are those of the first file that has records.
    """

    is_several = is_stream = True
    path = _file = stamp = latest = None

    def __init__(self, name: str | None, sources: Sequence[str | Stream], type: Any, options: dict[str, Any]) -> None:
        self._sources = [PortablePath(source) if isinstance(source, str) else source for source in sources]
        self._options, self._given_type = options, type
        self._watch: Callable[[Origin], AbstractContextManager[object]] = nullcontext
        self._parts: dict[int, Origin] = {}
        self.type = None
        for index in range(len(sources)):
            self._current = self._first = first = self._part(index)
            if first.type:
                break
            first.release()
        self.type, self.format, self.compression = first.type, first.format, first.compression
        self.encoding, self.ignore_unknown, self.skip_damaged = first.encoding, first.ignore_unknown, first.skip_damaged
        self.name = name or f"{self._parts[0].name} and {counted(len(sources) - 1, 'other file')}"
        self.guess = first.guess
        self.schema, self._options = options["schema"], options | {"fallback": None}
        self.start_pass()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_parts": dict(self._parts), "_watch": nullcontext}

    def _part(self, index: int) -> Origin:
        """Return the origin of one file, after checking that it is not of another type."""
        if index not in self._parts:
            # An empty file is a shard with no records, unless the others hold one message each.
            is_stream = not self.type or self._first.is_stream
            given = self._sources[index]
            source = str(given.here()) if isinstance(given, PortablePath) else given
            part = origin_of(source, self.type or self._given_type, prefer_records=is_stream, **self._options)
            part.index, part.is_part = index, True
            if self.type and self._given_type is None and (others := self._other_types(part)):
                part.release()
                reason = f"this holds {listed(others, 3)}, but {self._first.name} holds {type_of(self.type).name}"
                remedy = Remedy("give files of one type, or if they are, that type with {type}")
                raise ParseError(reason, file=part.name, remedy=remedy)
            self._parts[index] = part
        part = self._parts[index]
        part.type = part.type or self.type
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
        for index in range(len(self._sources)):
            self._current = part = self._part(index)
            try:
                yield part
            finally:
                part.release()

    def input(self) -> Input:
        return self._first.input()

    def rows(self, in_bulk: bool = False) -> Iterator[Any]:
        self.start_pass()
        for part in self.parts():
            with self._watch(part):
                yield from part.rows(in_bulk)
            self.count_as_read(part, part.skipped)

    @contextmanager
    def watching(self, watch: Callable[[Origin], AbstractContextManager[None]]) -> Iterator[None]:
        self._watch = watch
        try:
            yield
        finally:
            self._watch = nullcontext

    def start_pass(self) -> None:
        self._skipped = self._bytes_done = 0

    def turn_to(self, part: Origin) -> None:
        self._current = part

    def count_as_read(self, part: Origin, skipped: int) -> None:
        part.release()
        self._skipped += skipped
        self._bytes_done += part.size or 0

    @property
    def current(self) -> Origin:
        return self._current

    @property
    def files(self) -> list[str]:
        known = (self._parts[index].file if index in self._parts else each for index, each in enumerate(self._sources))
        return [str(PortablePath(file).here()) for file in known if isinstance(file, str)]

    @property
    def can_reopen(self) -> bool:
        return all(isinstance(each, str) and is_stored(each) for each in self._sources)

    @property
    def skipped(self) -> int:
        return self._skipped + self._current.skipped

    @lazy
    def size(self) -> int | None:
        return sum(stamp.size for stamp in map(Stamp.of, self.files) if stamp) or None

    @property
    def progress(self) -> tuple[int, int | None]:
        return self._bytes_done + self._current.progress[0], self.size

    def placed(self, error: Error, number: int) -> Error:
        return self._current.placed(error, number)

    def title(self, number: int) -> str:
        part = self._current
        return f"{part.name}, {part.title(number)}" if part.is_stream else part.name

    def after_saving(self) -> Origin:
        saved = copy(self)
        saved._parts = {index: part.after_saving() for index, part in self._parts.items()}
        saved._current = saved._first = saved._parts[self._first.index]
        vars(saved).pop("size", None)
        return saved

    def close(self) -> None:
        self._current.release()
        self._first.release()
