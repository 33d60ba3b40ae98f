"""Finding the values that would change if a message's bytes were read as another version of its type.

The bytes are as the engine writes them for the `source` type, and the `target` type is to read them. A value may keep
its name, or become an unknown field. Anything else is a change. What is found is an `Error` with a path, and quotes no
value.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from dynmsg._descriptors import engine
from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, FieldDescriptor, field_for, field_step, is_repeated
from dynmsg._descriptors.locations import prepend
from dynmsg._descriptors.model import TypeModel
from dynmsg._descriptors.pools import Pair, nearest_finding
from dynmsg._descriptors.well_known_types import packed_descriptor, well_known_name
from dynmsg._errors import Error
from dynmsg._formats.faults.altered_values import first_alteration
from dynmsg._wire import wire
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import WIDTHS, payloads, spans
from dynmsg._wire.scalar_types import DECODINGS, RANGES

_ANY = "google.protobuf.Any"
# Types that write a value as another type does, if both can hold it.
_ENCODED_AS = {
    **dict.fromkeys(("int32", "uint32", "uint64", "bool", "enum"), "int64"),
    "sint32": "sint64",
    "sfixed32": "fixed32",
    "sfixed64": "fixed64",
    "string": "bytes",
}

_Record = tuple[int, bytes]  # A wire type, and the bytes of the value or of the packed values.


def may_change(source: Descriptor, target: Descriptor) -> bool:
    """Say whether `first_change` could find something in any message. It cannot where fields only came and went."""
    return nearest_finding(_own_risk, source, target) is not None


def _own_risk(source: Descriptor, target: Descriptor) -> tuple[str | None, list[Pair]]:
    """Name the first part of a type that needs a look. Only the data says which extensions and packed types matter."""
    if source.extension_ranges or target.extension_ranges or source.full_name == _ANY:
        return source.full_name, []
    children = []
    for field in source.fields:
        crossing = _Crossing(field, target)
        if crossing.is_risky:
            return field.full_name, []
        if crossing.children is not None:
            children.append(crossing.children)
    return None, children


class _Crossing:
    """What becomes of one field of the source in the target.

    Attributes:
        theirs, ours: The source's field, and the target's field that has its number, if there is one.
        conflict: Why no value of it can cross, if none can.
        children: The two message types, if it has messages in both.
        is_risky: Whether some value of its own may change.
    """

    def __init__(self, theirs: FieldDescriptor, target: Descriptor) -> None:
        self.theirs = theirs
        self.ours: FieldDescriptor = _numbered(target, theirs.number)
        self.conflict = self._misnaming(target)
        self.children: Pair | None = None
        self.is_risky = self.conflict is not None
        if self.ours is None or self.is_risky:
            return
        self._their_type, self._our_type = TYPE_NAMES[theirs.type], TYPE_NAMES[self.ours.type]
        self.conflict = self._misreading()
        if self.conflict is not None:
            self.is_risky = True
            return
        if theirs.message_type is not None:
            self.children = theirs.message_type, self.ours.message_type
        self._becomes_singular = is_repeated(theirs) and not is_repeated(self.ours)
        self._renamings = self._enum_renamings()
        self._needs_each_value = self._may_change_a_scalar()
        self.is_risky = self._becomes_singular or self._needs_each_value or self._gains_a_rival()

    def _misnaming(self, target: Descriptor) -> str | None:
        theirs, ours = self.theirs, self.ours
        namesake = _named_alike(target, theirs)
        if namesake is not None and namesake.number != theirs.number:
            return f"this field has the number {theirs.number} in one version and {namesake.number} in the other"
        if ours is not None and field_step(ours) != field_step(theirs):
            return f"the value would become that of {field_step(ours)}, which has its number in the other version"
        return None

    def _misreading(self) -> str | None:
        theirs, ours = self.theirs, self.ours
        their_name, our_name = engine.type_name(theirs), engine.type_name(ours)
        if _ENCODED_AS.get(self._their_type, self._their_type) != _ENCODED_AS.get(self._our_type, self._our_type):
            if their_name == our_name:
                their_name, our_name = f"a {self._their_type}", f"a {self._our_type}"
            return f"the value is encoded as {their_name}, and would be read as {our_name}"
        if engine.is_map(ours) and not engine.is_map(theirs):
            return f"the value would become a {our_name}, which keeps neither order nor repeated keys"
        if ours.message_type is not None:
            names = {well_known_name(theirs.message_type), well_known_name(ours.message_type)}
            if names == {"Timestamp", "Duration"}:  # The same fields, with another meaning.
                return f"the value is a {their_name}, and would be read as a {our_name}"
        return None

    def _enum_renamings(self) -> dict[int, str]:
        """Say by number what is wrong with each enum value that would not keep its name."""
        theirs, ours = self.theirs.enum_type, self.ours.enum_type
        if theirs is None or ours is None:
            return {}
        our_numbers = {value.name: value.number for value in ours.values}
        our_names = {number: name for name, number in our_numbers.items()}
        kept = {value.number for value in theirs.values if our_numbers.get(value.name) == value.number}
        reasons = {}
        for value in theirs.values:
            if value.number in kept:  # Under this name or an alias.
                continue
            if value.name in our_numbers:
                reasons[value.number] = f"the name of the value has another number in the other {ours.full_name}"
            elif value.number in our_names:
                reasons[value.number] = f"the number of the value has another name in the other {ours.full_name}"
        return reasons

    def _may_change_a_scalar(self) -> bool:
        if self._their_type == "bytes":
            return self._our_type == "string"
        if self._their_type not in RANGES:
            return self._loses_presence()
        theirs, ours = RANGES[self._their_type], RANGES[self._our_type]
        is_narrower = ours.low > theirs.low or ours.high < theirs.high
        return is_narrower or bool(self._renamings) or self._may_reorder() or self._loses_presence()

    def _loses_presence(self) -> bool:
        """Say whether a zero would be dropped, though it differs from the default that then stands for it."""
        has_zeros = self.ours.has_presence or is_repeated(self.ours)
        return not has_zeros and bool(self.theirs.has_presence and self.theirs.default_value)

    def _may_reorder(self) -> bool:
        """Say whether a list may have values that a closed enum lacks. Those move behind the others."""
        theirs, ours = self.theirs.enum_type, self.ours.enum_type
        if ours is None or not (ours.is_closed and is_repeated(self.ours)):
            return False
        if theirs is None or not theirs.is_closed:
            return True
        return any(value.number not in ours.values_by_number for value in theirs.values)

    def _gains_a_rival(self) -> bool:
        """Say whether the field joins a oneof with another one that the source can set beside it."""
        oneof = self.ours.containing_oneof
        if oneof is None:
            return False
        shared = self.theirs.containing_oneof
        known = self.theirs.containing_type.fields_by_number
        rivals = [known[field.number] for field in oneof.fields if field is not self.ours and field.number in known]
        return any(shared is None or rival.containing_oneof is not shared for rival in rivals)

    def change_in(self, records: list[_Record]) -> str | None:
        """Say why a field's own values would change. What is inside its messages is not looked at."""
        if self.conflict is not None or not self.is_risky:
            return self.conflict
        if self._becomes_singular and engine.wire_type_of(self.ours) != records[0][0]:
            return "the value is a packed list, and the other version has a single value"
        if self._becomes_singular and len(records) > 1:
            return "there are several values where the other version has one, and not all would be kept"
        if not self._needs_each_value:
            return None
        wire_type, first = records[0]
        is_zero = not first if wire_type == wire.LENGTH else not any(first)
        if is_zero and self._loses_presence():
            return "the value would be dropped, since it is zero or empty and the other version has no presence"
        if self._their_type in RANGES:
            return self._change_in_numbers(records)
        if self._their_type == "bytes" and not all(_is_utf8(data) for _, data in records):
            return "the bytes are not UTF-8, and the other version has a string"
        return None

    def _change_in_numbers(self, records: list[_Record]) -> str | None:
        _, low, high = RANGES[self._our_type]
        our_enum = self.ours.enum_type
        may_reorder = self._may_reorder()
        has_lacked = False
        for number in _numbers(self.theirs, records):
            if not low <= number <= high:
                return f"a number does not fit in {engine.type_name(self.ours)}, and would change"
            if number in self._renamings:
                return self._renamings[number]
            if may_reorder and number not in our_enum.values_by_number:
                has_lacked = True
            elif has_lacked:
                return f"a value that the other {our_enum.full_name} lacks would move to the end of the list"
        return None


def _numbered(message_type: Descriptor, number: int) -> FieldDescriptor | None:
    """Return the field or extension that has a number."""
    field = message_type.fields_by_number.get(number)
    if field is None and message_type.extension_ranges:
        with suppress(KeyError):
            return message_type.file.pool.FindExtensionByNumber(message_type, number)
    return field


def _named_alike(message_type: Descriptor, field: FieldDescriptor) -> FieldDescriptor | None:
    """Return the field or extension that has the name of another type's."""
    if not field.is_extension:
        return message_type.fields_by_name.get(field.name)
    try:
        found = message_type.file.pool.FindExtensionByName(field.full_name)
    except KeyError:
        return None
    return found if found.containing_type is message_type else None


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _numbers(field: FieldDescriptor, records: list[_Record]) -> Iterator[int]:
    """Yield the values of an integer, bool or enum field, packed or not."""
    declared = TYPE_NAMES[field.type]
    width = WIDTHS.get(engine.wire_type_of(field))
    decode = DECODINGS[declared]
    for _, data in records:
        position = 0
        while position < len(data):
            if width is None:
                bits, position = wire.read_varint(data, position)
                number = decode(bits)
            else:
                number = int.from_bytes(data[position : position + width], "little", signed=RANGES[declared].low < 0)
                position += width
            assert isinstance(number, int)
            yield number


def _reader_of(message_type: Descriptor, number: int, wire_type: int, value: bytes) -> FieldDescriptor | None:
    """Return the field that a type gives a value to, or None if that is an unknown field to it."""
    field = field_for(message_type, number, wire_type)
    enum = None if field is None else field.enum_type
    if enum is None or not enum.is_closed or wire_type != wire.VARINT:
        return field
    return field if wire.signed(wire.read_varint(value, 0)[0], 32) in enum.values_by_number else None


def _fields_in(data: bytes, message_type: Descriptor) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Yield each field's number, wire type and value, and all its bytes. A MessageSet's item is its extension."""
    has_items = bool(message_type.extension_ranges) and message_type.GetOptions().message_set_wire_format
    for number, wire_type, offset, start, stop, end in spans(data):
        value = data[start:stop]
        if has_items and (number, wire_type) == (1, wire.START_GROUP):
            ids = [wire.read_varint(value, span[3])[0] for span in spans(value) if span[:2] == (2, wire.VARINT)]
            if ids and 0 < ids[-1] <= wire.MAX_FIELD_NUMBER:
                number, wire_type, value = ids[-1], wire.LENGTH, b"".join(payloads(value, 3))
        yield number, wire_type, value, data[offset:end]


def _inside(field: FieldDescriptor, index: int, error: Error) -> Error:
    """Make the path of an error in one of a field's messages start at the field."""
    step = field_step(field)
    if engine.is_map(field):
        error.path = (error.path or "").removeprefix("value").removeprefix("key").removeprefix(".")
        step += "[*]"
    elif is_repeated(field):
        step += f"[{index}]"
    prepend(error, step)
    return error


def first_change(data: bytes, source: Descriptor, target: Descriptor) -> Error | None:
    """Find a value that is set in the source and would change."""
    return _ChangeSearch().in_whole(data, source, target, 0)


class _ChangeSearch:
    """One search, which works out each field's crossing only once."""

    def __init__(self) -> None:
        self._crossings: dict[tuple[FieldDescriptor, Descriptor], _Crossing] = {}

    def in_whole(self, data: bytes, source: Descriptor, target: Descriptor, depth: int) -> Error | None:
        """Search bytes that may be damaged, as an Any's content may. Whoever parses them reports that."""
        try:
            return self.in_message(data, source, target, depth) if may_change(source, target) else None
        except WireFault:
            return None

    def in_message(self, data: bytes, source: Descriptor, target: Descriptor, depth: int) -> Error | None:
        if depth > wire.MAX_DEPTH:  # Then the target cannot read it.
            return None
        by_field: defaultdict[FieldDescriptor, list[_Record]] = defaultdict(list)
        for number, wire_type, value, _ in _fields_in(data, source):
            field = _reader_of(source, number, wire_type, value)
            if field is not None:
                by_field[field].append((wire_type, value))
        members: dict[str, str] = {}  # By the target's oneof, the field that is set.
        for field, records in by_field.items():
            crossing = self._crossings.get((field, target))
            if crossing is None:
                crossing = self._crossings[field, target] = _Crossing(field, target)
            if (reason := crossing.change_in(records)) is not None:
                return Error(reason, path=field_step(field))
            oneof = crossing.ours and crossing.ours.containing_oneof
            if oneof and (rival := members.setdefault(oneof.name, field.name)) != field.name:
                return _loser(rival, field.name)
            if crossing.children is not None and may_change(*crossing.children):
                for index, (_, value) in enumerate(records):
                    if (found := self.in_message(value, *crossing.children, depth + 1)) is not None:
                        return _inside(field, index, found)
        if source.full_name == target.full_name == _ANY and well_known_name(source):
            return self._in_any(data, source, target, depth)
        return None

    def _in_any(self, data: bytes, source: Descriptor, target: Descriptor, depth: int) -> Error | None:
        """The content keeps its bytes, but each schema reads those as its own version of the packed type."""
        url = b"".join(payloads(data, 1)).decode(errors="replace")
        theirs, ours = packed_descriptor(source, url), packed_descriptor(target, url)
        if theirs is None or ours is None:
            return None
        found = self.in_whole(b"".join(payloads(data, 2)), theirs, ours, depth + 1)
        if found is not None:
            prepend(found, f"({theirs.full_name})")
        return found


def _loser(loser: str, winner: str) -> Error:
    return Error(f"the value would be dropped, since {winner} is in one oneof with it in the other version", path=loser)


def first_clash(data: bytes, source: Descriptor, target: TypeModel) -> Error | None:
    """Find an unknown field of the source that the target cuts short, or that takes the place of another value.

    The data must have parsed as the target. A field that comes several times is merged, as it would have been in a
    version that knew it.
    """
    # That quick search passes over a repetition at the top, where it may be meant.
    levels = 0 if first_alteration(target, data) is None else wire.MAX_DEPTH
    return _clash_in(data, source, target, levels)


def _clash_in(data: bytes, source: Descriptor, target: TypeModel, levels: int) -> Error | None:
    holders: dict[str | int, tuple[str, bool]] = {}  # By exclusion: the field that is set, and if the source knows it.
    counts: defaultdict[int, int] = defaultdict(int)
    for number, wire_type, value, whole in _fields_in(data, source):
        read_as = _reader_of(target.descriptor, number, wire_type, value)
        if read_as is None:
            continue
        ours, theirs = target.by_descriptor[read_as], _reader_of(source, number, wire_type, value)
        if not ours.repeated:
            holder = ours.key, theirs is not None
            earlier = holders.setdefault(ours.exclusion, holder)
            if earlier[0] != ours.key:
                return _loser(earlier[0], ours.key)
            if earlier != holder:
                return Error("the value would be replaced by an unknown field with its number", path=ours.key)
        if theirs is None:
            found = first_alteration(target, whole)
        elif levels and ours.is_message and theirs.message_type is not None:
            found = _clash_in(value, theirs.message_type, ours.message_type, levels - 1)
            found = found and _inside(theirs, counts[number], found)
            counts[number] += 1
        else:
            found = None
        if found is not None:
            return found
    return None
