"""Where a descent may have missed a match: in an Any that it cannot enter, in unknown fields, or in skipped text.

A path that only looks gets a warning for such an Any. A statement, or a condition that chooses what is written, runs
under a `MissWatch`, which notes the first miss so that it can be refused.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from dynmsg._descriptors.locations import joined
from dynmsg._errors import brief, warn
from dynmsg._first_use import lazy
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import MessageType, State, records_of, type_of, unknown_of
from dynmsg._paths.anys import packed_name
from dynmsg._paths.places import Content, Member, Place
from dynmsg._paths.syntax_tree import Path
from dynmsg._paths.unknown.readings import UnknownValue, likely_records
from dynmsg._wire.wire import LENGTH, MAX_DEPTH

_T = TypeVar("_T")
_R = TypeVar("_R")

_IS_QUIET = ContextVar("whether the paths are a recipe's own", default=False)
_WATCH: ContextVar[MissWatch | None] = ContextVar("the watch for misses", default=None)


@contextmanager
def quietly() -> Iterator[None]:
    """Mark the paths in a block as a recipe's own, and not the user's.

    A recipe knows where its matches are, so what its descents cannot enter is no miss. Its statements may also share
    variables that not all of them use.
    """
    token = _IS_QUIET.set(True)
    try:
        yield
    finally:
        _IS_QUIET.reset(token)


def is_quiet() -> bool:
    return _IS_QUIET.get()


class Sought(NamedTuple):
    """What a descent looks for, as far as data without a schema could show it.

    Attributes:
        names: The spellings of the field in a text. There are none for `..*`, or for a type without a field.
        number: The field's number, if that is the same wherever it is found.
        is_message: Whether only a message can match, or a field inside one.
    """

    names: frozenset[str] = frozenset()
    number: int | None = None
    is_message: bool = False


def spellings(name: str) -> frozenset[str]:
    """Return a field's name as JSON and as a .proto file would usually have it."""
    camel_case = re.sub(r"_(.)", lambda match: match[1].upper(), name)
    snake_case = re.sub(r"(?<=[a-z0-9])[A-Z]", lambda match: f"_{match[0].lower()}", name)
    return frozenset([name, camel_case, snake_case])


class StoredRecord:
    """How a document's record was stored. `text` is None for a binary format."""

    def __init__(self, message_type: MessageType, text: str | bytes | None, syntax: str, ignore_unknown: bool) -> None:
        self.message_type = message_type
        self.text = text
        self.syntax = syntax
        self.ignore_unknown = ignore_unknown

    @lazy
    def _source(self) -> str:
        if isinstance(self.text, bytes):
            return self.text.decode()
        return self.text or ""

    @lazy
    def _may_have_skipped(self) -> bool:
        """Whether unknown names were ignored, or the text has a reserved name, which its format always skips."""
        if self.ignore_unknown:
            return True
        if self.syntax != "text":
            return False
        names = self.message_type.reserved_names_within()
        return any(re.search(rf"{re.escape(name)}\s*[:{{<]", self._source) for name in names)

    def skipped_with(self, sought: Sought) -> Iterator[tuple[tuple[int, ...], str]]:
        """Yield the route and the name of each skipped part that holds what is sought."""
        if not self.text or not self._may_have_skipped:
            return
        has_escapes = self.syntax != "text" and "\\" in self._source
        if sought.names and not has_escapes and not any(name in self._source for name in sought.names):
            return
        from dynmsg._paths.unknown.skipped import ANY_NAME, skipped_parts

        for part in skipped_parts(self._source, self.syntax, self.message_type):
            names = part.inner_names if sought.is_message else part.inner_names | {part.name}
            if not names:
                continue
            if not sought.names or ANY_NAME in names or not sought.names.isdisjoint(names):
                yield part.route, part.name


class Miss(NamedTuple):
    """`instead` is the advice of a `Remedy`. A miss `is_in_condition` if a test's outcome may be wrong for it."""

    reason: str
    instead: str
    is_in_condition: bool = False


class MissWatch:
    """Watches the descents of one statement or condition, over one message.

    Attributes:
        record: How the message was stored, if it is a document's. Only then do unknown fields and skipped text count.
        miss: The first one.
    """

    def __init__(self, path: Path, record: StoredRecord | None) -> None:
        self.path, self.record = path, record
        self.miss: Miss | None = None
        self._absent: set[Sought] = set()  # What the whole message cannot hide. A statement may walk it twice.

    def over(self, work: Callable[[_T], _R], subject: _T) -> _R:
        """Return the result of some work that runs the path."""
        token = _WATCH.set(self)
        try:
            return work(subject)
        finally:
            _WATCH.reset(token)

    def judge(self, test: Callable[[Place], bool], place: Place) -> bool:
        """Run a test whose path has a descent. If it holds anyway, a further match would have changed nothing."""
        before = self.miss
        if before is not None and before.is_in_condition:
            return test(place)
        self.miss = None
        holds = test(place)
        self.miss = _after_test(before, self.miss, holds)
        return holds

    def refuse_miss(self) -> None:
        if self.miss is not None:
            reason = f"'..' may have missed a match in {self.miss.reason}"
            refuse_unless_allowed("unknown", reason, path=self.path.text, instead=self.miss.instead)

    def search(self, place: Place, sought: Sought, *, is_start: bool) -> None:
        """Look at a message in which a descent starts, or that it has found in an Any."""
        is_root = place.parent is None
        if self.record is None or self.miss is not None or (is_root and sought in self._absent):
            return
        from dynmsg._paths.unknown.opaque import unknown_holder

        if steps := unknown_holder(place.value, sought.number):
            path = re.sub(r"^\.(?=[A-Za-z_])", "", steps) if is_root else place.path() + steps
            reason = f"the unknown field {path}, which could hold a message"
            self.miss = Miss(reason, "delete it first, or give a newer schema{with_schema}")
        elif is_start:
            self._search_skipped(place, sought, self.record)
        if is_root and self.miss is None:
            self._absent.add(sought)

    def _search_skipped(self, place: Place, sought: Sought, record: StoredRecord) -> None:
        start, is_in_any = _route_to(place)
        for route, name in record.skipped_with(sought):
            if route[: len(start)] == start and (is_in_any or _leads_on(place.value, route[len(start) :])):
                reason = f"the text that was skipped under the unknown name {brief(name, 100)}"
                self.miss = Miss(reason, "give a newer schema{with_schema}")
                return


def _after_test(before: Miss | None, during: Miss | None, holds: bool) -> Miss | None:
    if during is None or (holds and not during.is_in_condition):
        return before
    return during._replace(is_in_condition=True)


def watch_of(path: Path) -> MissWatch | None:
    """Return the watch that a path runs under. A statement's function may run other paths, which only look."""
    watch = _WATCH.get()
    if watch is None or watch.path.source is not path.source or _IS_QUIET.get():
        return None
    return watch


def pass_over_any(path: Path, place: Place, sought: Sought, warned: set[str]) -> None:
    """Note that a descent cannot enter the Any at a place. Without a watch, warn once for each type."""
    name = packed_name(place.value)
    watch = watch_of(path)
    is_settled = name in warned if watch is None else watch.miss is not None
    if is_settled or _IS_QUIET.get():
        return
    data = place.value.getField("value")
    if not data:
        return
    from dynmsg._paths.unknown.opaque import could_hold

    if sought.number is not None and not could_hold(data, sought.number):
        return
    lack = f"the schema has no type {brief(name, 100)}" if name else "it names no type"
    if watch is None:
        warn(path.text, f"cannot look inside the Any at {place.path()}, or others like it: {lack}")
        warned.add(name)
    else:
        instead = "delete it first, or load a schema that has the type{with_schema}"
        watch.miss = Miss(f"the Any at {place.path()}: {lack}", instead)


def search_unlikely(path: Path, place: Place, number: int) -> None:
    """Where there is no schema, note a value that has a number although it looks like something else than a message."""
    watch = watch_of(path)
    if watch is None or watch.miss is not None or not place.is_there():
        return
    start = "" if place.parent is None else place.path()
    if place.slot.message_type:
        values = [(f"{start}.{record[0]}", record[1:]) for record in records_of(unknown_of(place.value))]
    else:
        values = [(start, place.value)]
    if found := _unlikely_holder(values, number, 0):
        reason = f"{found}, which looks like text or bytes, but also parses as a message with a field {number}"
        watch.miss = Miss(reason, "name the places without '..'")


def _unlikely_holder(values: Iterable[tuple[str, UnknownValue]], number: int, depth: int) -> str | None:
    from dynmsg._paths.unknown.opaque import could_hold

    for path, value in values:
        records = likely_records(value) if depth < MAX_DEPTH else None
        if records is not None:
            inner = ((joined(path, f".{record[0]}"), record[1:]) for record in records)
            if found := _unlikely_holder(inner, number, depth + 1):
                return found
        elif value[0] == LENGTH and could_hold(value[1], number):
            return path
    return None


def _route_to(place: Place) -> tuple[tuple[int, ...], bool]:
    """Return the numbers of the fields that lead to a place, as far as the first Any, and whether there is one."""
    numbers: list[int] = []
    for outer in place.lineage():
        if isinstance(outer, Content):
            return tuple(numbers), True
        if isinstance(outer, Member):
            numbers.append(outer.key.number)
    return tuple(numbers), False


def _leads_on(message: State, route: tuple[int, ...]) -> bool:
    """Say whether a route still leads to a message. An earlier statement may have deleted it, with what was skipped."""
    if not route:
        return True
    field = type_of(message).field(route[0])
    if not field.has(message):
        return False
    stored = field.stored(message)
    if field.is_map:
        children = [child for _, child in stored.items()]
    elif field.repeated:
        children = stored
    else:
        children = [stored]
    return any(_leads_on(child, route[1:]) for child in children)
