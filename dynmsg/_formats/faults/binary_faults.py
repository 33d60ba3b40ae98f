"""Finding where and why the engine refused binary data, which it does not say itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError

from dynmsg._descriptors import engine
from dynmsg._descriptors.locations import key_step, path_through
from dynmsg._errors import InvalidProtocolBufferException, located
from dynmsg._wire.faults import Span, Truncated, WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import END_GROUP, LENGTH, MAX_DEPTH, START_GROUP

_MOST_FIELDS = 1_000_000  # The search gives up after this many, which take a few seconds.

_Path = tuple[tuple[FieldDescriptor | None, int, int | None], ...]  # Each step's field if known, number and index.


class _GaveUp(Exception):
    """The search ran out of time or memory."""


def locate(data: memoryview, descriptor: Descriptor, refusal: Exception) -> InvalidProtocolBufferException:
    """Return the error that explains a refusal, with the offset and the field path of the first fault."""
    search = _FaultSearch(data, descriptor.full_name)
    try:
        search.message(descriptor, 0, len(data), (), is_open=True)
        # Every field parses on its own, so the only fault left is that they nest too deeply together.
        search.checks_depth = True
        search.message(descriptor, 0, len(data), (), is_open=True)
    except InvalidProtocolBufferException as fault:
        return fault
    except _GaveUp:
        pass
    if engine.is_out_of_memory(refusal):
        return InvalidProtocolBufferException(f"not enough memory to parse {len(data)} bytes as {descriptor.full_name}")
    return InvalidProtocolBufferException(f"not a valid {descriptor.full_name}")


class _FaultSearch:
    """A walk that raises at the first fault. The engine tries each field, and only those that it refuses are entered.

    A message `is_open` if it ends where the data does, so that a field which runs past its end means truncation.
    """

    def __init__(self, data: memoryview, name: str) -> None:
        self.data = data
        self.name = name
        self.budget = _MOST_FIELDS
        self.checks_depth = False
        self.missing = 1  # Bytes that the outermost cut-off field lacks.

    def message(self, descriptor: Descriptor | None, start: int, stop: int, path: _Path, *, is_open: bool) -> None:
        self.fields(descriptor, spans(self.data[:stop], start, enter_groups=True), start, stop, path, is_open)

    def fields(
        self, descriptor: Descriptor | None, reader: Iterator[Span], first: int, limit: int, path: _Path, is_open: bool
    ) -> None:
        """Check the fields of a message or a group, which start at `first`. The reader's data stops at `limit`."""
        if len(path) > MAX_DEPTH:
            raise _fault(f"nesting is deeper than the limit of {MAX_DEPTH} levels", first, path)
        counts: Counter[int] = Counter()
        while (span := self.next_field(reader, first, limit, path, is_open)) and span[1] != END_GROUP:
            number, wire_type, offset, start, end, _ = span
            field = engine.field_for(descriptor, number, wire_type) if descriptor else None
            inner = (*path, (field, number, counts[number]))
            if field:
                counts[number] += 1
            nested = field.message_type if field else None
            if wire_type == START_GROUP:
                self.fields(nested, reader, start, limit, inner, is_open)
            elif end > limit:
                self.missing = max(self.missing, end - limit)
                if nested and is_open:
                    self.message(nested, start, limit, inner, is_open=True)
                raise self.overrun(offset, inner, is_open)
            elif field and wire_type == LENGTH and self.is_suspect(field, offset, end, len(path)):
                if field.type == field.TYPE_STRING:
                    raise located(self.invalid("a string is not UTF-8", offset, inner), _is_bad_string=True)
                if not nested:
                    reason = f"{end - start} bytes are not packed {engine.type_name(field)} values"
                    raise self.invalid(reason, offset, (*path, (field, number, None)))
                self.message(nested, start, end, inner, is_open=False)
            elif not (field or self.checks_depth):  # protobuf 5.29 refuses a repeated group with another wire type.
                known = descriptor.fields_by_number.get(number) if descriptor else None
                if known and self.is_suspect(known, offset, end, len(path)):
                    raise self.invalid(f"{known.name} cannot have wire type {wire_type}", offset, path)

    def next_field(self, reader: Iterator[Span], first: int, limit: int, path: _Path, is_open: bool) -> Span | None:
        """Return the next field, even if its value is cut off, so that the search can go on inside it."""
        self.budget -= 1
        if self.budget < 0:
            raise _GaveUp
        try:
            return next(reader, None)
        except Truncated as fault:
            if fault.field:
                return fault.field
            is_unclosed_group = fault.offset == limit
            raise self.overrun(first if is_unclosed_group else fault.offset, path, is_open) from None
        except WireFault as fault:
            raise self.invalid(fault.reason, fault.offset, path) from None

    def is_suspect(self, field: FieldDescriptor, offset: int, end: int, depth: int) -> bool:
        """Say whether the fault may lie in a field."""
        if self.checks_depth:  # Each level takes two bytes or more, so a short field cannot pass the limit.
            return field.message_type is not None and end - offset >= 2 * (MAX_DEPTH - depth)
        try:
            engine.engine_class(field.containing_type).FromString(self.data[offset:end])
        except (DecodeError, UnicodeDecodeError) as refusal:
            if engine.is_out_of_memory(refusal):
                raise _GaveUp from None
            return True
        return False

    def overrun(self, offset: int | None, path: _Path, is_open: bool) -> InvalidProtocolBufferException:
        if not is_open:
            return self.invalid("a field runs past the end of its message", offset, path)
        size = len(self.data)
        return _fault(f"truncated: {self.name} ends after {size} of at least {size + self.missing} bytes", offset, path)

    def invalid(self, reason: str, offset: int | None, path: _Path) -> InvalidProtocolBufferException:
        return _fault(f"not a valid {self.name}: {reason}", offset, path)


def _fault(reason: str, offset: int | None, path: _Path) -> InvalidProtocolBufferException:
    """Make an error. A map's entries are numbered like a list's, since a damaged entry may have no key."""
    steps = []
    for field, number, index in path:
        if field is None:
            steps.append(str(number))
        elif index is not None and engine.is_repeated(field):
            steps.append(engine.field_step(field) + key_step(index))
        else:
            steps.append(engine.field_step(field))
    return InvalidProtocolBufferException(reason, offset=offset, path=path_through(steps) or None)
