"""Fields that a message's schema does not know, as protobuf-java's `UnknownFieldSet` presents them."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

from google.protobuf import empty_pb2

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.value_checks import bytes_check, integer_check, wrong_type
from dynmsg._errors import ArgumentValueError
from dynmsg._formats import binary
from dynmsg._messages.streams import binary_io
from dynmsg._messages.streams.coded_input import CodedInputStream
from dynmsg._wire import wire
from dynmsg._wire.reader import spans
from dynmsg._wire.scalar_types import BITS, FIELD_NUMBERS
from dynmsg._wire.unknown_sets import unknown_in
from dynmsg._wire.wire import END_GROUP, FIXED32, FIXED64, LENGTH, MAX_DEPTH, START_GROUP, VARINT

Value = tuple[int, Any]  # A wire type, and an int, bytes or (for a group) an UnknownFieldSet.
WireField = tuple[int, int, Any]  # A field number and such a value.

_PATH = "UnknownFieldSet"
_check_number = integer_check(_PATH, FIELD_NUMBERS)
_check_32 = integer_check(_PATH, BITS[32])
_check_64 = integer_check(_PATH, BITS[64])


class _FieldBuilder:
    """Collects the values of one unknown field. A negative number is stored as its two's complement."""

    def __init__(self) -> None:
        self._values: list[Value] = []

    def _add(self, wire_type: int, value: object) -> _FieldBuilder:
        self._values.append((wire_type, value))
        return self

    def addVarint(self, value: int) -> _FieldBuilder:
        return self._add(VARINT, _check_64(value) % 2**64)

    def addFixed32(self, value: int) -> _FieldBuilder:
        return self._add(FIXED32, _check_32(value) % 2**32)

    def addFixed64(self, value: int) -> _FieldBuilder:
        return self._add(FIXED64, _check_64(value) % 2**64)

    def addLengthDelimited(self, value: bytes) -> _FieldBuilder:
        return self._add(LENGTH, bytes_check(_PATH)(value))

    def addGroup(self, value: UnknownFieldSet) -> _FieldBuilder:
        if checked_set(value)._depth >= MAX_DEPTH:
            raise ArgumentValueError(f"groups are nested deeper than the limit of {MAX_DEPTH} levels", path=_PATH)
        return self._add(START_GROUP, value)

    def mergeFrom(self, other: _Field) -> _FieldBuilder:
        self._values += _checked_field(other)._values
        return self

    def clear(self) -> _FieldBuilder:
        self._values.clear()
        return self

    def build(self) -> _Field:
        return _Field(self._values)


class _Field:
    """All the values that came under one number, by wire type. Numbers are unsigned."""

    __slots__ = ("_values",)

    Builder: TypeAlias = _FieldBuilder

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self._values = tuple(sorted(values, key=lambda value: value[0]))

    @staticmethod
    def newBuilder(prototype: _Field | None = None) -> _FieldBuilder:
        return _FieldBuilder() if prototype is None else _FieldBuilder().mergeFrom(prototype)

    @staticmethod
    def getDefaultInstance() -> _Field:
        return _Field()

    def _of(self, wanted: int) -> tuple[Any, ...]:
        return tuple(value for wire_type, value in self._values if wire_type == wanted)

    def getVarintList(self) -> tuple[int, ...]:
        return self._of(VARINT)

    def getFixed32List(self) -> tuple[int, ...]:
        return self._of(FIXED32)

    def getFixed64List(self) -> tuple[int, ...]:
        return self._of(FIXED64)

    def getLengthDelimitedList(self) -> tuple[bytes, ...]:
        return self._of(LENGTH)

    def getGroupList(self) -> tuple[UnknownFieldSet, ...]:
        return self._of(START_GROUP)

    def toByteString(self, number: int) -> bytes:
        return _SetBuilder().addField(number, self).build().toByteArray()

    def writeTo(self, number: int, output: object) -> None:
        binary_io.write(output, [self.toByteString(number)])

    def getSerializedSize(self, number: int) -> int:
        return len(self.toByteString(number))

    def __eq__(self, other: object) -> bool:
        return self._values == other._values if isinstance(other, _Field) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values)

    def equals(self, other: object) -> bool:
        return self == other

    def __repr__(self) -> str:
        return f"UnknownFieldSet.Field({[value for _, value in self._values]})"


class _Records:
    """What a set and its builder can both be asked."""

    __slots__ = ("_records",)

    _records: Sequence[WireField]

    def asMap(self) -> Mapping[int, _Field]:
        """Return the fields in ascending order of number."""
        values: dict[int, list[Value]] = {}
        for number, wire_type, value in self._records:
            values.setdefault(number, []).append((wire_type, value))
        return MappingProxyType({number: _Field(values[number]) for number in sorted(values)})

    def hasField(self, number: int) -> bool:
        return any(record[0] == number for record in self._records)

    def isInitialized(self) -> bool:
        return True


class _SetBuilder(_Records):
    """Builds an `UnknownFieldSet`."""

    __slots__ = ()

    _records: list[WireField]

    def __init__(self) -> None:
        self._records = []

    def mergeField(self, number: int, field: _Field) -> _SetBuilder:
        """Add a field's values to those that the number has."""
        number = _check_number(number)
        self._records += [(number, *value) for value in _checked_field(field)._values]
        return self

    def addField(self, number: int, field: _Field) -> _SetBuilder:
        """Replace the values that the number has."""
        _checked_field(field)
        return self.clearField(number).mergeField(number, field)

    def mergeVarintField(self, number: int, value: int) -> _SetBuilder:
        return self.mergeField(number, _FieldBuilder().addVarint(value).build())

    def mergeLengthDelimitedField(self, number: int, value: bytes) -> _SetBuilder:
        return self.mergeField(number, _FieldBuilder().addLengthDelimited(value).build())

    def mergeFrom(self, source: object) -> _SetBuilder:
        """Add the fields of a set, or of what `UnknownFieldSet.parseFrom` takes."""
        fields = source if isinstance(source, UnknownFieldSet) else UnknownFieldSet.parseFrom(source)
        self._records += fields._records
        return self

    def mergeFieldFrom(self, tag: int, stream: CodedInputStream) -> bool:
        """Add the field whose tag was just read from a stream. Return False if the tag ends a group."""
        if not isinstance(stream, CodedInputStream):
            raise wrong_type(_PATH, "a CodedInputStream", stream)
        copied = io.BytesIO()
        is_field = stream.skipField(tag, copied)
        self.mergeFrom(copied.getvalue())
        return is_field

    def mergeDelimitedFrom(self, source: object) -> bool:
        """Read a length and that many bytes from a binary file, and add their fields. Return False at a clean end."""
        data = binary_io.next_delimited(source)
        if data is not None:
            self.mergeFrom(data)
        return data is not None

    def clearField(self, number: int) -> _SetBuilder:
        number = _check_number(number)
        self._records = [record for record in self._records if record[0] != number]
        return self

    def clear(self) -> _SetBuilder:
        self._records = []
        return self

    def clone(self) -> _SetBuilder:
        return self.build().toBuilder()

    def build(self) -> UnknownFieldSet:
        return UnknownFieldSet(self._records)

    buildPartial = build


class UnknownFieldSet(_Records):
    """An immutable set of unknown fields. Their order is kept in output, but counts only within a number for `==`."""

    __slots__ = ("_depth",)

    _records: tuple[WireField, ...]

    Builder: TypeAlias = _SetBuilder
    Field: TypeAlias = _Field

    def __init__(self, _records: Iterable[WireField] = (), /) -> None:
        self._records = tuple(_records)
        self._depth: int = max((value._depth + 1 for _, kind, value in self._records if kind == START_GROUP), default=0)

    @staticmethod
    def getDefaultInstance() -> UnknownFieldSet:
        return _EMPTY

    @staticmethod
    def newBuilder(prototype: UnknownFieldSet | None = None) -> _SetBuilder:
        return _SetBuilder() if prototype is None else checked_set(prototype).toBuilder()

    @staticmethod
    def parseFrom(source: object) -> UnknownFieldSet:
        """Read any message as unknown fields, from bytes, a binary file or a `CodedInputStream`."""
        return from_engine(unknown_in(binary.parse(binary_io.remainder(source), empty_pb2.Empty)))

    def toBuilder(self) -> _SetBuilder:
        return _SetBuilder().mergeFrom(self)

    def isEmpty(self) -> bool:
        return not self._records

    def getField(self, number: int) -> _Field:
        """Return a number's values; there are none if the set lacks it."""
        return _Field(record[1:] for record in self._records if record[0] == number)

    def toByteArray(self) -> bytes:
        return b"".join(record.data if type(record) is _AsWritten else _encoded(*record) for record in self._records)

    toByteString = toByteArray

    def getSerializedSize(self) -> int:
        return len(self.toByteArray())

    def writeTo(self, output: object) -> None:
        binary_io.write(output, [self.toByteArray()])

    def writeDelimitedTo(self, output: object) -> None:
        binary_io.write(output, binary_io.with_length([self.toByteArray()]))

    def __str__(self) -> str:
        from dynmsg._formats.text.text_out import render_unknown

        return render_unknown(self.toByteArray())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, UnknownFieldSet):
            return NotImplemented
        return self._in_order() == other._in_order()

    def __hash__(self) -> int:
        return hash(self._in_order())

    def _in_order(self) -> tuple[WireField, ...]:
        return tuple(sorted(self._records, key=lambda record: record[:2]))

    def __repr__(self) -> str:
        return f"UnknownFieldSet.parseFrom({self.toByteArray()!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return UnknownFieldSet.parseFrom, (self.toByteArray(),)

    def equals(self, other: object) -> bool:
        return self == other

    def hashCode(self) -> int:
        return hash(self) % (1 << 32) - (1 << 31)

    toString = __str__


_SetBuilder.__qualname__ = "UnknownFieldSet.Builder"
_Field.__qualname__ = "UnknownFieldSet.Field"
_FieldBuilder.__qualname__ = "UnknownFieldSet.Field.Builder"
UnknownFieldSet.parseFrom.__module__ = "dynmsg"  # Pickles name it, and only the public name is sure to last.
_EMPTY = UnknownFieldSet()


def _encoded(number: int, wire_type: int, value: int | bytes | UnknownFieldSet) -> bytes:
    if isinstance(value, UnknownFieldSet):
        body = value.toByteArray() + wire.tag(number, END_GROUP)
    elif not isinstance(value, int):
        return wire.delimited(number, value)
    elif wire_type == VARINT:
        body = wire.varint(value)
    else:
        body = value.to_bytes(4 if wire_type == FIXED32 else 8, "little")
    return wire.tag(number, wire_type) + body


class _AsWritten(tuple[int, int, object]):
    """A record whose writer spent more bytes on a number than it needs. `data` is what that wrote."""

    data: bytes


def records_as_written(data: bytes) -> tuple[WireField, ...]:
    """Return the fields of a message as records that `toByteArray` turns into the very same bytes."""
    records = list(UnknownFieldSet.parseFrom(data)._records)
    for index, (_, _, offset, _, _, end) in enumerate(spans(data)):
        if _encoded(*records[index]) != data[offset:end]:
            records[index] = record = _AsWritten(records[index])
            record.data = data[offset:end]
    return tuple(records)


def from_engine(fields: Raw) -> UnknownFieldSet:
    if not len(fields):
        return _EMPTY
    return UnknownFieldSet(
        (field.field_number, field.wire_type, from_engine(field.data) if field.wire_type == START_GROUP else field.data)
        for field in fields
    )


def _checked_field(value: object) -> _Field:
    if isinstance(value, _Field):
        return value
    raise wrong_type(_PATH, "an UnknownFieldSet.Field", value)


def checked_set(value: object, path: str = _PATH) -> UnknownFieldSet:
    if isinstance(value, UnknownFieldSet):
        return value
    raise wrong_type(path, "an UnknownFieldSet", value)
