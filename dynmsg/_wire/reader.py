"""Walking the fields of binary data without parsing their values, for data that may be damaged or of any type."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._compiled import object_primitives
from dynmsg._wire import wire
from dynmsg._wire.faults import Span, Truncated, WireFault
from dynmsg._wire.wire import END_GROUP, FIXED32, FIXED64, LENGTH, MAX_FIELD_NUMBER, START_GROUP, VARINT

WIDTHS = {FIXED32: 4, FIXED64: 8}


def spans(data: bytes | memoryview, position: int = 0, *, enter_groups: bool = False) -> Iterator[Span]:
    """Yield each field from a position on. A group is one field, with all that is inside it.

    With `enter_groups`, a group comes as its start tag, its fields and its end tag. The two tags have no value.

    Raises:
        WireFault: At the first thing that no writer produces; `Truncated` if that is only the end of the data.
    """
    size = len(data)
    groups: list[int] = []  # The numbers of the open groups.
    outermost: Span | None = None  # The open group that will be yielded whole.
    try:
        while position < size:
            object_primitives.check_interrupt()
            offset = position
            key, start = wire.read_varint(data, position)
            number, wire_type = key >> 3, key & 7
            if wire_type > FIXED32:
                raise WireFault(f"there is no wire type {wire_type}", offset=offset)
            if not 0 < number <= MAX_FIELD_NUMBER or start - offset > 5:
                raise WireFault(f"{number} is not a valid field number", offset=offset)
            start, position = _value(data, start, wire_type)
            if position > size:
                field = number, wire_type, offset, start, position, position
                raise Truncated("truncated inside a field", offset=offset, field=field)
            if wire_type == START_GROUP:
                if not groups and not enter_groups:
                    outermost = number, wire_type, offset, start, size, size
                groups.append(number)
            elif wire_type == END_GROUP and (not groups or groups.pop() != number):
                raise WireFault(f"group {number} ends but has not started", offset=offset)
            if outermost is None:
                yield number, wire_type, offset, start, position, position
            elif not groups:
                whole = (*outermost[:4], offset, position)
                outermost = None
                yield whole
        if groups:
            raise Truncated("truncated inside a group", offset=size)
    except WireFault as fault:
        fault.field = outermost or fault.field
        raise


def payloads(data: bytes, number: int) -> list[bytes]:
    """Return the content of each length-delimited field that has a number, in order."""
    return [data[start:stop] for found, kind, _, start, stop, _ in spans(data) if found == number and kind == LENGTH]


def _value(data: bytes | memoryview, position: int, wire_type: int) -> tuple[int, int]:
    """Return the start and the stop of the value after a tag. If the data is cut off, the stop lies past its end."""
    if wire_type not in (VARINT, LENGTH):
        return position, position + WIDTHS.get(wire_type, 0)
    try:
        number, after = wire.read_varint(data, position)
    except Truncated:
        return len(data), len(data) + 1
    return (after, after + number) if wire_type == LENGTH else (position, after)


def packs(data: bytes | memoryview, wire_type: int) -> bool:
    """Say whether data could be a packed list: it does not end in the middle of a value."""
    if wire_type in WIDTHS:
        return len(data) % WIDTHS[wire_type] == 0
    return not data or data[-1] < 0x80
