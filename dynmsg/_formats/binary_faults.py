"""Finding where and why the engine refused binary data, which it does not say itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from google.protobuf.descriptor import FieldDescriptor as _Field
from google.protobuf.message import DecodeError

from dynmsg._descriptors.engine import (
    Descriptor,
    FieldDescriptor,
    Raw,
    engine_class,
    field_for,
    field_step,
    is_repeated,
    type_name,
)
from dynmsg._descriptors.locations import key_step, path_through
from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._wire.reader import fields
from dynmsg._wire.wire import END_GROUP, LENGTH, MAX_DEPTH, START_GROUP

Span = tuple[int, int, int, int, int]
_MOST_FIELDS = 1_000_000  # A few seconds of searching.

_Path = tuple[tuple[FieldDescriptor, int, int | None], ...]  # Each step's field if known, number and index.


class _GaveUp(Exception):
    pass


def locate(data: memoryview, descriptor: Descriptor, refusal: Exception) -> InvalidProtocolBufferException:
    """Return the error that explains a refusal, with the offset and the field path of the first fault."""
    search = _Search(data, descriptor.full_name)
    try:
        search.message(descriptor, 0, len(data), (), last=True)
        # Each part parses alone, so what remains is their depth together.
        search.enter_all = True
        search.message(descriptor, 0, len(data), (), last=True)
    except InvalidProtocolBufferException as fault:
        return fault
    except _GaveUp:
        pass
    if _out_of_memory(refusal):
        return InvalidProtocolBufferException(f"not enough memory to parse {len(data)} bytes as {descriptor.full_name}")
    return InvalidProtocolBufferException(f"not a valid {descriptor.full_name}")


class _Search:
    """A walk that raises at the first fault. The engine vouches for sound fields, so only faulty ones are entered."""

    def __init__(self, data: memoryview, name: str) -> None:
        self.data = data
        self.name = name
        self.budget = _MOST_FIELDS
        self.enter_all = False
        self.missing = 1  # Bytes that the outermost cut-off field lacks.

    def message(
        self, descriptor: Descriptor | None, position: int, limit: int, path: _Path, *, last: bool, group: int = 0
    ) -> int:
        """Check the fields up to `limit` or the end of `group`, and return the position after them.

        `last` says that `limit` is where the data stops, and not where a length says that the message ends.
        """
        if len(path) > MAX_DEPTH:
            raise _fault(f"nesting is deeper than the limit of {MAX_DEPTH} levels", position, path)
        counts: Counter[int] = Counter()
        remaining = fields(self.data[:limit], position)
        while found := self.next_field(remaining, path, last):
            number, wire_type, offset, start, end = found
            if wire_type == END_GROUP:
                if number != group:
                    raise self.invalid(f"group {number} ends but has not started", offset, path)
                return end
            field = descriptor and field_for(descriptor, number, wire_type)
            inner = (*path, (field, number, counts[number]))
            counts[number] += bool(field)
            nested = field and field.message_type
            if wire_type == START_GROUP:
                after = self.message(nested, end, limit, inner, last=last, group=number)
                remaining = fields(self.data[:limit], after)
            elif end > limit:
                self.missing = max(self.missing, end - limit)
                if nested and last:
                    self.message(nested, start, limit, inner, last=True)
                raise self.overrun(offset, inner, last)
            elif field and wire_type == LENGTH and self.suspect(field, offset, end, len(path)):
                if field.type == _Field.TYPE_STRING:
                    raise self.invalid("a string is not UTF-8", offset, inner)
                if not nested:
                    reason = f"{end - start} bytes are not packed {type_name(field)} values"
                    raise self.invalid(reason, offset, (*path, (field, number, None)))
                self.message(nested, start, end, inner, last=False)
            elif not (field or self.enter_all):  # protobuf 5.29 refuses this for a repeated group; later ones keep it.
                known = descriptor and descriptor.fields_by_number.get(number)
                if known and self.suspect(known, offset, end, len(path)):
                    raise self.invalid(f"{known.name} cannot have wire type {wire_type}", offset, path)
        if group:
            raise self.overrun(position, path, last)
        return limit

    def next_field(self, remaining: Iterator[Span], path: _Path, last: bool) -> Span | None:
        self.budget -= 1
        if self.budget < 0:
            raise _GaveUp
        try:
            return next(remaining, None)
        except InvalidProtocolBufferException as fault:
            if fault.reason.startswith("truncated"):
                raise self.overrun(fault.offset, path, last) from None
            raise self.invalid(fault.reason, fault.offset, path) from None

    def suspect(self, field: FieldDescriptor, offset: int, end: int, depth: int) -> bool:
        if self.enter_all:  # A level takes two bytes or more.
            return field.message_type is not None and end - offset >= 2 * (MAX_DEPTH - depth)
        try:
            raw_class: Raw = engine_class(field.containing_type)
            raw_class.FromString(self.data[offset:end])
        except (DecodeError, UnicodeDecodeError) as refusal:
            if _out_of_memory(refusal):
                raise _GaveUp from None
            return True
        return False

    def overrun(self, offset: int | None, path: _Path, last: bool) -> InvalidProtocolBufferException:
        if not last:
            return self.invalid("a field runs past the end of its message", offset, path)
        size = len(self.data)
        return _fault(f"truncated: {self.name} ends after {size} of at least {size + self.missing} bytes", offset, path)

    def invalid(self, reason: str, offset: int | None, path: _Path) -> InvalidProtocolBufferException:
        return _fault(f"not a valid {self.name}: {reason}", offset, path)


def _out_of_memory(refusal: Exception) -> bool:
    return str(refusal).endswith("alloc failed")


def _fault(reason: str, offset: int | None, path: _Path) -> InvalidProtocolBufferException:
    """Make an error. A map's entries are numbered like a list's, since a damaged entry may have no key."""
    steps = []
    for field, number, index in path:
        name = field_step(field) if field else str(number)
        steps.append(name + key_step(index) if field and is_repeated(field) and index is not None else name)
    return InvalidProtocolBufferException(reason, offset=offset, path=path_through(steps) or None)
