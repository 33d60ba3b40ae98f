"""Walking the fields of binary data without parsing their values, for data that may be damaged or of any type."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._errors import InvalidProtocolBufferException
from dynmsg._formats.descriptors import TYPE_NAMES, Descriptor, FieldDescriptor, is_repeated
from dynmsg._formats.scalars import ENCODINGS
from dynmsg._formats.wire import (
    END_GROUP,
    FIXED32,
    FIXED64,
    LENGTH,
    MAX_FIELD_NUMBER,
    START_GROUP,
    read_varint,
)

Span = tuple[int, int, int, int, int]

WIDTHS = {FIXED32: 4, FIXED64: 8}

_WIRE_TYPES = {type: START_GROUP if name == "group" else ENCODINGS[name][0] for type, name in TYPE_NAMES.items()}


def wire_type_of(field: FieldDescriptor) -> int:
    """Return the wire type of one value of a field."""
    return _WIRE_TYPES[field.type]


def field_for(descriptor: Descriptor, number: int, wire_type: int) -> FieldDescriptor | None:
    """Return the field or extension that a parser gives this tag to, or None if it becomes an unknown field."""
    field = descriptor.fields_by_number.get(number)
    if field is None and descriptor.extension_ranges:
        try:
            field = descriptor.file.pool.FindExtensionByNumber(descriptor, number)
        except KeyError:
            return None
    if field is None:
        return None
    own = wire_type_of(field)
    return field if wire_type == own or (wire_type == LENGTH and own != START_GROUP and is_repeated(field)) else None


def field_step(field: FieldDescriptor) -> str:
    """Return a field as a path names it."""
    return f"({field.full_name})" if field.is_extension else str(field.name)


def fields(data: bytes | memoryview, position: int = 0) -> Iterator[Span]:
    """Yield each field's number, wire type, the offset of its tag, and the start and end of its value.

    The start and the end of a group are fields with no value. If the data is cut off, the last value ends past it.
    Raises InvalidProtocolBufferException, with an offset, at a tag that no writer produces.
    """
    size = len(data)
    while position < size:
        offset = position
        key, start = read_varint(data, position)
        number, wire_type = key >> 3, key & 7
        if wire_type > FIXED32:
            raise InvalidProtocolBufferException(f"there is no wire type {wire_type}", offset=offset)
        if not 0 < number <= MAX_FIELD_NUMBER or start - offset > 5:
            raise InvalidProtocolBufferException(f"{number} is not a valid field number", offset=offset)
        if wire_type in (START_GROUP, END_GROUP):
            position = start
        elif wire_type in WIDTHS:
            position = start + WIDTHS[wire_type]
        else:
            try:
                value, position = read_varint(data, start)
            except InvalidProtocolBufferException:
                if start + 10 <= size:
                    raise
                start, position = size, size + 1
            else:
                if wire_type == LENGTH:
                    start, position = position, position + value
        yield number, wire_type, offset, start, position


def packs(data: bytes | memoryview, wire_type: int) -> bool:
    """Say whether data has the length, or the last byte, of a whole number of packed values."""
    return len(data) % WIDTHS[wire_type] == 0 if wire_type in WIDTHS else not data or data[-1] < 0x80
