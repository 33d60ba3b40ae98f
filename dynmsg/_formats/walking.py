"""What the printers share: a walk over a message's wire bytes, with its schema.

Printing from bytes is many times faster than asking the engine for each value. The bytes are the engine's own output,
so a field's values are next to each other, no field is set twice, and unknown fields come last.
"""

from __future__ import annotations

import io
from operator import attrgetter
from typing import Any

from dynmsg._compiled import byte_primitives, float_primitives, object_primitives
from dynmsg._descriptors.engine import RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._wire import wire
from dynmsg._wire.reader import spans
from dynmsg._wire.scalar_types import utf8_of

# Repeated here, since compiled code needs them as its own constants.
VARINT, FIXED64, LENGTH, START_GROUP, FIXED32 = 0, 1, 2, 3, 5

NO_VALUE = bytes(8)  # The empty range at its start reads as a zero of any type.
_KEY = attrgetter("key")
_REMEMBERED_TAGS = 1 << 14
_SHORT_MAP = 8
_BLOCK = 1 << 16  # Output is gathered in blocks of about this size, which stay in the processor's cache.


class WireEntry:
    """Where the key and the value of a map's entry lie. A string key is held as bytes, which sort as its text does."""

    __slots__ = ("key", "key_start", "key_stop", "start", "stop")

    key: Any  # Bytes or an int, and the same in all entries of a map.
    key_start: int
    key_stop: int
    start: int
    stop: int


class Walker:
    """The base of the printers.

    Attributes:
        start, stop: Where the value of the field that was read last lies, and `end` where the next field begins.
        is_packed: Whether that value is a packed list.
        sorts: Whether to sort map entries and extensions. Inside an Any, they keep the order that they have.
        has_unknown: Whether unknown fields were met.
        out: The end of the output. `pause` moves it to the rest.
    """

    def __init__(self) -> None:
        self.start = self.stop = self.end = 0
        self.is_packed = self.has_unknown = False
        self.sorts = True
        self.out = bytearray()
        self._written: io.BytesIO | None = None

    def pause(self) -> None:
        """Call this between values. Once the output has a full block, it is put away, and Ctrl-C can get through."""
        if len(self.out) > _BLOCK:
            object_primitives.check_interrupt()
            if self._written is None:
                self._written = io.BytesIO()
            self._written.write(self.out)
            self.out = bytearray()

    def output(self) -> bytes:
        if self._written is None:
            return bytes(self.out)
        self._written.write(self.out)
        return self._written.getvalue()

    def take_output(self) -> bytes:
        """Return the output, and begin a new one."""
        output = self.output()
        self.out, self._written = bytearray(), None
        return output

    def read(self, model: TypeModel, data: bytes, position: int) -> FieldModel | None:
        """Read the field at a position. Return None if it is an unknown one."""
        tag = data[position]
        if tag < 0x80:
            start = position + 1
        else:
            tag = self.varint(data, position)
            start = self.end
        self.is_packed = False
        if tag & 7 == LENGTH:
            size = data[start]
            if size < 0x80:
                start += 1
            else:
                size = self.varint(data, start)
                start = self.end
            self.start = start
            self.stop = self.end = start + size
        elif tag & 7 == START_GROUP:
            _, _, _, self.start, self.stop, self.end = next(spans(data, position))
        else:
            self.start = start
            self.stop = self.end = self.value_end(tag & 7, data, start)
        field = model.by_tag[tag] if tag < len(model.by_tag) else None
        if field is None:
            return self._rare_field(model, tag, data)
        self.is_packed = tag & 7 != field.wire_type
        return field

    def next_field(self, data: bytes, position: int) -> int:
        """Read a field of bytes that need not be the engine's. Return its tag. A fault raises, or gives 0."""
        tag = data[position]
        if tag & 0x87 == LENGTH and data[position + 1] < 0x80:  # Most fields have a short tag and a short length.
            self.start = position + 2
            self.stop = self.end = position + 2 + data[position + 1]
            return tag
        tag = self.varint(data, position)
        if tag & 7 == LENGTH:
            size = self.varint(data, self.end)
            if size >> 31:
                return 0
            self.start = self.end
            self.stop = self.end = self.start + size
        elif tag & 7 in (VARINT, FIXED64, FIXED32):
            self.start = self.end
            self.stop = self.end = self.value_end(tag & 7, data, self.start)
        elif tag & 7 == START_GROUP:
            _, _, _, self.start, self.stop, self.end = next(spans(data, position))
        else:
            return 0
        return 0 if tag >> 32 else tag

    def _rare_field(self, model: TypeModel, tag: int, data: bytes) -> FieldModel | None:
        """Look a tag up. It is remembered unless its meaning depends on the value."""
        number, wire_type = tag >> 3, tag & 7
        if model.is_message_set and (number, wire_type) == (1, START_GROUP):  # An item: a number and a message.
            parts = {part[:2]: part[3:5] for part in spans(memoryview(data)[: self.stop], self.start)}
            if (2, VARINT) not in parts or (3, LENGTH) not in parts:
                return None
            number, wire_type = wire.read_varint(data, parts[2, VARINT][0])[0], LENGTH
            self.start, self.stop = parts[3, LENGTH]
        field = model.field_for(number, wire_type)
        if field is None:
            return None
        self.is_packed = wire_type != field.wire_type
        if field.is_closed_enum and not self.is_packed:
            end = self.end
            value = self.number(field, data, self.start)
            self.end = end
            return field if value in field.enum_names else None
        if not model.is_message_set and tag < _REMEMBERED_TAGS:
            model.by_tag.extend([None] * (tag + 1 - len(model.by_tag)))
            model.by_tag[tag] = field
        return field

    def varint(self, data: bytes, position: int) -> int:
        """Read an unsigned number, and set `end`."""
        byte = data[position]
        number, shift = byte & 0x7F, 7
        while byte >= 0x80 and shift < 70:
            position += 1
            byte = data[position]
            number |= (byte & 0x7F if shift < 63 else byte & 1) << shift
            shift += 7
        self.end = position + 1
        return number

    def value_end(self, wire_type: int, data: bytes, position: int) -> int:
        """Return the position after a number."""
        if wire_type != VARINT:
            return position + (8 if wire_type == FIXED64 else 4)
        while data[position] >= 0x80:
            position += 1
        return position + 1

    def number(self, field: FieldModel, data: bytes, start: int) -> Any:
        """Read an integer, an enum's number, a bool or a float."""
        if field.is_real:
            return float_primitives.real_at(data, start, field.wire_type == FIXED64)
        if field.wire_type != VARINT:
            return field.decode(data, start)[0]
        bits = self.varint(data, start)
        return field.decode(bits) if bits >> 31 or field.is_zigzag else bits

    def entries(self, field: FieldModel, data: bytes, position: int, stop: int) -> list[WireEntry]:
        """Read a map's entries from the one just read, at `position`. Set `end` to the position after them.

        The engine keeps an entry that has unknown parts as an unknown field, so the result may be empty.
        """
        entries: list[WireEntry] = []
        entry_type = field.inner()
        key_field = entry_type.entry_key
        while True:
            entry = WireEntry.__new__(WireEntry)
            inner, end = self.start, self.end
            entry.key_start = entry.key_stop = entry.start = entry.stop = -1
            part: FieldModel | None = key_field
            while inner < end and part is not None:
                part = self.read(entry_type, data, inner)
                inner = self.end
                if part is key_field:
                    entry.key_start, entry.key_stop = self.start, self.stop
                else:
                    entry.start, entry.stop = self.start, self.stop
            if part is None or entry.key_start < 0 or entry.start < 0:
                break
            if key_field.wire_type == LENGTH:
                entry.key = byte_primitives.part(data, entry.key_start, entry.key_stop)
            else:
                entry.key = self.number(key_field, data, entry.key_start)
            index = len(entries)  # A short map is sorted as it is read.
            while self.sorts and index > 0 and len(entries) < _SHORT_MAP and entry.key < _key_at(entries, index - 1):
                index -= 1
            entries.insert(index, entry)
            position = end
            if position >= stop or self.read(field.owner, data, position) is not field:
                break
        if self.sorts and len(entries) > _SHORT_MAP:
            entries.sort(key=_KEY)
        self.end = position
        return entries

    def in_order(self, model: TypeModel, data: bytes, position: int, stop: int) -> bytes | None:
        """Return a message's bytes with its extensions among its fields by number, or None if they already are."""
        pieces = []
        while position < stop and (field := self.read(model, data, position)) is not None:
            if field.is_map and not self.entries(field, data, position, stop):
                break
            pieces.append((field.number, position, self.end))
            position = self.end
        if not self.sorts or pieces == sorted(pieces):
            return None
        return b"".join([data[start:end] for _, start, end in sorted(pieces)]) + data[position:stop]


def _key_at(entries: list[WireEntry], index: int) -> object:
    """The typed variable lets compiled code read the key directly."""
    entry = entries[index]
    return entry.key


def payload_of(field: FieldModel, value: RawValue) -> bytes:
    """Return the bytes of one value as the engine gives it, without tag and length. For a map, the value is a pair."""
    if field.is_map:
        return encoded(field.key_field, value[0]) + encoded(field.value_field, value[1])
    if field.kind == "message":
        return field.message_type.serialize(value, deterministic=False)
    return utf8_of(value) if field.wire_type == LENGTH else field.encode(value)


def encoded(field: FieldModel, value: RawValue) -> bytes:
    """Return the same as a whole field."""
    payload = payload_of(field, value)
    if field.wire_type in (LENGTH, START_GROUP):
        payload = field.encode(payload)
    return field.head + payload
