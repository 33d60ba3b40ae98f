"""How well binary data fits each type.

A sample is scanned once into an outline: the tags that occur at each place, with some of their values. Every type is
then compared with the outline, which is far quicker than parsing the sample as each type.
"""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from google.protobuf.descriptor import FieldDescriptor as _Field

from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, FieldDescriptor, is_repeated, wire_type_of
from dynmsg._files.detect.sniff import is_text
from dynmsg._files.detect.type_index import TypeIndex
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import WIDTHS, packs, spans
from dynmsg._wire.scalar_types import RANGES
from dynmsg._wire.wire import END_GROUP, LENGTH, START_GROUP, VARINT, read_varint, signed

Part = tuple[memoryview, bool]  # A message or a value, and whether it is whole.
_Tag = tuple[int, int]  # A field number and a wire type.

_FAULT = 2.0  # What a contradiction costs. A field that is fully explained earns 1.
_IMPOSSIBLE = 4 * _FAULT  # A newer schema explains an unknown field, but not a value that a known one cannot have.
_MOST_VALUES = 48  # Kept of each field.
_MOST_FIELDS = 2_000  # Scanned for one outline.
_MOST_IN_ALL = 40_000  # Scanned for all the outlines of a sample.
_MOST_LEVELS = 10
_LOOKED_AT = 256  # Bytes of one value.
_WORD = re.compile(rb"[\x04-\x40][A-Za-z][a-z]{3}")  # A short length and the start of a word, as a string field has.


class _Shared:
    """What the outlines of one sample have in common."""

    def __init__(self) -> None:
        self.fields = _MOST_IN_ALL  # How many may still be scanned.
        self.index = TypeIndex(_tags_of)


class _TagColumn:
    """The values of one tag in all the messages of an outline."""

    def __init__(self) -> None:
        self.values: list[Part] = []
        self.repeats = False
        self.inner: TagOutline | None = None
        self.credits: dict[tuple[int, bool, object], float | None] = {}


class TagOutline:
    """The fields of some messages that are at the same place in the data, and so of one type."""

    def __init__(self, parts: Iterable[Part], shared: _Shared | None = None, level: int = 0) -> None:
        self._shared = shared or _Shared()
        self._level = level
        self.columns: dict[_Tag, _TagColumn] = defaultdict(_TagColumn)
        self._layouts: set[frozenset[int]] = set()  # The field numbers of each message that was seen to its end.
        self._fits: dict[str, tuple[float, float]] = {}
        self._left = min(_MOST_FIELDS, self._shared.fields)
        scanned = [self._scan(data, whole) for data, whole in parts if data]
        self._broken = scanned.count(False) / len(scanned) if scanned else 0

    def __bool__(self) -> bool:
        return bool(self.columns or self._broken)

    def levels(self) -> int:
        """Return how many levels of messages the types that were tried have found below this one."""
        inners = (column.inner for column in self.columns.values())
        return max((1 + inner.levels() for inner in inners if inner and not inner._broken), default=0)

    def _scan(self, data: memoryview, whole: bool) -> bool:
        """Add a message's fields, and say whether it can be a message."""
        seen: set[_Tag] = set()
        groups: list[int] = []  # Where each open group's content starts. Its fields count against the limits too.
        try:
            for number, wire_type, offset, start, stop, _ in spans(data, enter_groups=True):
                if self._left <= 0:
                    return True
                self._left -= 1
                self._shared.fields -= 1
                if wire_type == START_GROUP:
                    groups.append(stop)
                elif wire_type == END_GROUP:
                    wire_type = START_GROUP
                    start, stop = groups.pop(), offset
                if not groups:
                    self._add((number, wire_type), (data[start:stop], True), seen)
        except Truncated as cut:
            if not (whole or groups) and self._left > 0 and cut.field and cut.field[1] == LENGTH:
                self._add(cut.field[:2], (data[cut.field[3] :], False), seen)  # The start of a value is evidence too.
            return not whole
        except WireFault:
            return False
        if whole or not self._level:
            self._layouts.add(frozenset(number for number, _ in seen))
        return True

    def _add(self, tag: _Tag, value: Part, seen: set[_Tag]) -> None:
        column = self.columns[tag]
        column.repeats |= tag in seen
        seen.add(tag)
        if len(column.values) < _MOST_VALUES:
            column.values.append(value)

    def fit(self, descriptor: Descriptor) -> tuple[float, float]:
        """Return how much structure a type explains, and the cost of what contradicts it."""
        if descriptor.full_name not in self._fits:
            self._fits[descriptor.full_name] = self._fit(descriptor)
        return self._fits[descriptor.full_name]

    def _fit(self, descriptor: Descriptor) -> tuple[float, float]:
        known = self._shared.index.fields_among(descriptor, self.columns)
        explained = 0.0
        cost = _FAULT * (len(self.columns) - len(known))
        if self._broken:
            cost += _FAULT
        for (number, wire_type), field in known:
            column = self.columns[number, wire_type]
            if column.repeats and not is_repeated(field):
                cost += _FAULT
            if field.message_type:
                earned, lost = self._fit_messages(column, field)
                explained += earned
                cost += lost
                continue
            kind = field.type, field.has_presence or is_repeated(field), field.enum_type
            if kind not in column.credits:
                column.credits[kind] = _credit(column.values, wire_type, field)
            credit = column.credits[kind]
            if credit is None:
                cost += _IMPOSSIBLE
            else:
                explained += credit
        if explained:
            choices = {field.number: field.containing_oneof for _, field in known if field.containing_oneof}
            chosen = ([choices[number] for number in choices if number in layout] for layout in self._layouts)
            required = self._shared.index.required(descriptor)
            if any(len(set(oneofs)) < len(oneofs) for oneofs in chosen):  # Two members of one oneof are set.
                cost += _FAULT
            if not all(required <= layout for layout in self._layouts):
                cost += _FAULT / 4
        return explained, cost

    def _fit_messages(self, column: _TagColumn, field: FieldDescriptor) -> tuple[float, float]:
        if self._level >= _MOST_LEVELS or not any(value for value, _ in column.values):
            return 0.5, 0.0
        if column.inner is None:
            column.inner = TagOutline(column.values, self._shared, self._level + 1)
        if column.inner._broken > 0.5:
            return 0.0, _FAULT
        explained, cost = column.inner.fit(field.message_type)
        if all(bytes(value[:_LOOKED_AT]).decode("latin-1").isprintable() for value, _ in column.values):
            return 0.75, cost  # Short words often parse as messages.
        return 1 + explained, cost


def _tags_of(field: FieldDescriptor) -> Iterator[_Tag]:
    wire_type = wire_type_of(field)
    yield field.number, wire_type
    if wire_type != START_GROUP and is_repeated(field):  # Packed.
        yield field.number, LENGTH


def _credit(values: list[Part], wire_type: int, field: FieldDescriptor) -> float | None:
    """Return how well a scalar field explains values, from 0 to 1, or None if no writer would produce them."""
    if wire_type == VARINT:
        return _integer_credit([read_varint(value, 0)[0] for value, _ in values], field)
    if wire_type != LENGTH:
        return _fixed_credit([value for value, _ in values], field)
    if not any(value for value, _ in values):
        return 0.5
    starts = [bytes(value[:_LOOKED_AT]) for value, _ in values]
    are_utf8 = all(map(_is_utf8, starts))
    are_texts = are_utf8 and is_text(b"".join(starts))
    if field.type == _Field.TYPE_STRING:
        if not are_utf8:
            return None
        return 1 if are_texts else 0.25
    if field.type == _Field.TYPE_BYTES:
        return 0.75 if are_texts else 0.5
    element = wire_type_of(field)
    if not all(packs(value, element) for value, whole in values if whole):
        return None
    if all(_is_worded_message(*part) for part in values):
        return None
    if are_texts or (field.type == _Field.TYPE_BOOL and max(b"".join(starts)) > 1):
        return 0.25
    if element in WIDTHS:
        return 0.75 * _fixed_credit([value[: WIDTHS[element]] for value, _ in values], field)
    return 0.5


def _is_worded_message(value: memoryview, whole: bool) -> bool:
    """Say whether a value has words and is framed as a message. Packed numbers may do either, but hardly both."""
    if not _WORD.search(value[:_LOOKED_AT]):
        return False
    try:
        list(islice(spans(value, enter_groups=True), _MOST_VALUES))
    except WireFault as fault:
        return isinstance(fault, Truncated) and bool(fault.field) and not whole and value[0] & 7 == LENGTH
    return True


def _is_utf8(start: bytes) -> bool:
    try:
        start.decode()
    except UnicodeDecodeError as error:
        return error.start > _LOOKED_AT - 4  # The last character may have been cut.
    return True


def _integer_credit(numbers: list[int], field: FieldDescriptor) -> float | None:
    _, low, high = RANGES[TYPE_NAMES[field.type]]
    if field.type in (_Field.TYPE_SINT32, _Field.TYPE_SINT64):
        low, high = 0, high - low
    elif low:
        numbers = [signed(number, 64) for number in numbers]
    if not low <= min(numbers) <= max(numbers) <= high:
        return None
    if field.enum_type and not all(number in field.enum_type.values_by_number for number in numbers):
        return 0
    writes_zeros = field.has_presence or is_repeated(field)
    return 0.25 if 0 in numbers and not writes_zeros else 1


def _fixed_credit(values: list[memoryview], field: FieldDescriptor) -> float:
    """Tell floats from fixed-width integers: the bits of an integer seldom make a float of ordinary size."""
    numbers = [struct.unpack("<f" if len(value) == 4 else "<d", value)[0] for value in values if len(value) in (4, 8)]
    ordinary = [number for number in numbers if number == 0 or 1e-20 < abs(number) < 1e20]
    look_like_floats = 2 * len(ordinary) >= len(numbers)
    if field.type in (_Field.TYPE_FLOAT, _Field.TYPE_DOUBLE):
        return 1 if look_like_floats else 0.5
    return 0.75 if look_like_floats else 1
