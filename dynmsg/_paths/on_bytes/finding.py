"""Finding a path's matches in bytes that are known to parse. Subclasses say what is done with a match."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error
from dynmsg._formats.walking import Walker
from dynmsg._messages.storage.core import Field
from dynmsg._paths.slots import Slot, Stored
from dynmsg._wire.blocks import Block, BlockBuilder

# Repeated here, since compiled code needs them as its own constants.
VARINT, FIXED64, LENGTH = 0, 1, 2
# What a hop takes of its field: the single value, a map's value, a run of elements, or the whole list or map.
ONE, KEY, RANGE, WHOLE = _ONE, _KEY, _RANGE, _WHOLE = 0, 1, 2, 3  # The second names are for compiled code.
FARTHEST = 1 << 40  # No list has this index, and compiled code can still hold it.


class Irregular(Exception):
    """A path or a record needs the ordinary way, as when a parser would merge, overwrite or set aside a value."""


HANDED_OVER = Irregular, UnicodeDecodeError, Error  # What ends the work on one record's bytes.


class Hop:
    """One field on a path, and what follows from the values that the path takes of it. `planning.py` makes them.

    The hop that `is_first` has no field, and stands for the value that the path starts at.

    Attributes:
        slot: That of what the hop takes, and `value_field` describes one such value.
        mode: What it takes. For `KEY` that is at `key`, with text as bytes. For `RANGE` it is `[low:high]`.
        rivals: The numbers of the other members of the field's oneof, if any.
        even_unset, may_create: As in `IntoField`.
        minds_zero: Whether it matters that the field, which has no presence, counts as not set when it is zero.
        default: The value of a single scalar that matches even if it is not set.
        parse: Makes the value of its bytes, if it is a message.
        test: What a value must pass.
        inner: The hops that go on inside the value, or None at the path's end.
        must_match: Whether it is irregular if none of those leads to a match.
        action: What the kind of `Finder` needs to know here.
    """

    field: Field
    value_field: FieldModel
    key_field: FieldModel

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.is_first = True
        self.mode = _ONE
        self.key: Stored = None
        self.low, self.high = 0, FARTHEST
        self.rivals: set[int] | None = None
        self.even_unset = self.may_create = self.minds_zero = self.must_match = False
        self.default: Stored = None
        self.parse: Callable[[bytes], Stored] | None = None
        self.test: WireTest | None = None
        self.inner: list[Hop] | None = None
        self.action: Any = None


class WireTest:
    """A condition: a `path` that must match, or a test of a map's key, or else `parts` as in `LogicCondition`."""

    def __init__(self) -> None:
        self.path: Hop | None = None
        self.of_key: Callable[[Stored], bool] | None = None
        self.parts: list[WireTest] = []
        self.decisive = self.is_negated = False


class Finder(Walker):
    """Each method that goes along a path returns how many matches it has found.

    An `offset` is where a value's field begins, or for a map's value its entry. A number in a packed list has none, and
    gives its own start.

    Attributes:
        data: The bytes that are being read.
        gap: After `field` has looked through a message: where the field, or more of it, would be put.
    """

    def __init__(self) -> None:
        Walker.__init__(self)
        self.data = b""
        self.gap = 0
        self._tester: Tester | None = None

    def take(self, hop: Hop, offset: int, start: int, stop: int, key: Stored) -> int:
        """Go on from one value, if it passes the hop's test. `key` is its key in a map, or None."""
        if hop.test is not None:
            if self._tester is None:
                self._tester = Tester()
            self._tester.data = self.data
            if not self._tester.holds(hop.test, start, stop, key):
                return 0
        return self.at_value(hop, offset, start, stop)

    def at_value(self, hop: Hop, offset: int, start: int, stop: int) -> int:
        if hop.inner is None:
            return self.found(hop, self.stored(hop, start, stop))
        return self.inside(hop, start, stop)

    def at_whole(self, hop: Hop, first: int, last: int) -> int:
        """Take a list or a map that lies between two positions."""
        return self.found(hop, self.stored_list(hop, first, last))

    def at_missing(self, hop: Hop) -> int:
        """Take a single field that is not set, or a key that a map lacks."""
        return 0 if hop.default is None else self.found(hop, hop.default)

    def found(self, hop: Hop, stored: Stored) -> int:
        """Take a match's value."""
        raise NotImplementedError

    def inside(self, hop: Hop, start: int, stop: int) -> int:
        assert hop.inner is not None
        count = only = 0
        if len(hop.inner) > 1 and start < stop:  # Mostly the members of a oneof, of which one is all of the message.
            only = self.next_field(self.data, start) >> 3
            only = only if self.end == stop else 0
        for inner in hop.inner:
            if not only or inner.field.number == only or inner.even_unset or inner.may_create or inner.mode != _ONE:
                count += self.field(inner, start, stop)
        if hop.must_match and not count:
            raise Irregular
        return count

    def field(self, hop: Hop, position: int, stop: int) -> int:
        """Look through a message for a hop's field, and go on from what the hop takes of it."""
        data, field = self.data, hop.field
        count = first = last = found_start = found_stop = 0
        gap = -1
        has_rival = is_scattered = False
        while position < stop:
            tag = self.next_field(data, position)
            if not tag:
                raise Irregular
            end = self.end
            if tag >> 3 == field.number:
                gap = end
                if tag & 7 != field.wire_type and not (field.repeated and tag & 7 == LENGTH and self.start < end):
                    raise Irregular
                if not field.is_map or self._is_wanted_entry(hop):
                    if not count:
                        first = position
                    elif position != last:
                        is_scattered = True
                    count += 1
                    last, found_start, found_stop = end, self.start, self.stop
            else:
                if gap < 0 and tag >> 3 > field.number:
                    gap = position
                if hop.rivals is not None and tag >> 3 in hop.rivals:
                    has_rival = True
            position = end
        self.gap = gap = stop if gap < 0 else gap

        if hop.mode == _RANGE:
            return self._entries(hop, first, last) if field.is_map else self._elements(hop, first, last)
        if hop.mode == _WHOLE:
            if is_scattered:
                raise Irregular
            if count:
                return self.at_whole(hop, first, last)
            return self.at_whole(hop, gap, gap) if hop.even_unset else 0
        if count > 1 or (has_rival and (count or hop.may_create)):
            raise Irregular
        if not count:
            if hop.test is not None and hop.default is not None:
                raise Irregular
            return self.at_missing(hop) if hop.test is None else 0
        if hop.minds_zero and self._is_zero(field, found_start, found_stop):
            raise Irregular
        if field.is_closed_enum and self._number(field, found_start) not in field.enum_names:
            raise Irregular
        return self.take(hop, first, found_start, found_stop, hop.key)

    def _is_wanted_entry(self, hop: Hop) -> bool:
        """Say whether a hop takes the map entry just read. Afterwards, `start` and `stop` are those of its value."""
        stop = self.stop
        if self.start == stop or self.next_field(self.data, self.start) != 8 + hop.key_field.wire_type:
            raise Irregular
        key_start, key_stop = self.start, self.stop
        if (
            key_stop == stop
            or self.next_field(self.data, key_stop) != 16 + hop.value_field.wire_type
            or self.end != stop
        ):
            raise Irregular
        if hop.mode != _KEY:
            return True
        if hop.key_field.wire_type != LENGTH:
            return bool(self._number(hop.key_field, key_start) == hop.key)
        wanted = hop.key
        return byte_primitives.same_ranges(self.data, key_start, key_stop, wanted, 0, len(wanted))

    def _entries(self, hop: Hop, position: int, stop: int) -> int:
        offsets = {}
        while position < stop:
            offset = position
            tag = self.next_field(self.data, position)
            position = self.end
            if tag >> 3 == hop.field.number:
                self.next_field(self.data, self.start)
                key = self._scalar(hop.key_field, self.start, self.stop)
                if key in offsets:
                    raise Irregular
                offsets[key] = offset
        count = 0
        for key in self.in_turn(offsets):
            offset = offsets[key]
            self.next_field(self.data, self.value_offset(offset))
            count += self.take(hop, offset, self.start, self.stop, key)
        return count

    def in_turn(self, keys: dict[Stored, int]) -> list[Stored]:
        """Return a map's keys, which come as they lie in the bytes, in the order in which to visit them."""
        return list(keys)

    def value_offset(self, offset: int) -> int:
        """Return where the value's field begins in a map's entry."""
        self.next_field(self.data, offset)
        self.next_field(self.data, self.start)
        return self.end

    def _elements(self, hop: Hop, position: int, stop: int) -> int:
        field, low, high = hop.field, hop.low, hop.high
        if low < 0 or high < 0:
            size = self._size(field, position, stop)
            low = low + size if low < 0 else low
            high = high + size if high < 0 else high
        count = index = 0
        while position < stop and index < high:
            offset = position
            tag = self.next_field(self.data, position)
            start, end, position = self.start, self.stop, self.end
            if tag >> 3 != field.number:
                continue
            if tag & 7 == field.wire_type:
                if index >= low:
                    count += self.take(hop, offset, start, end, None)
                index += 1
            else:
                count += self.in_packed(hop, offset, start, end, low - index, high - index)
                if position < stop:
                    index += self._size(field, offset, end)
        return count

    def in_packed(self, hop: Hop, offset: int, position: int, stop: int, low: int, high: int) -> int:
        """Take the numbers of a packed list from one index up to another."""
        count = index = 0
        while position < stop and index < high:
            start = position
            position = self.value_end(hop.field.wire_type, self.data, position)
            if index >= low:
                count += self.take(hop, start, start, position, None)
            index += 1
        return count

    def _size(self, field: FieldModel, position: int, stop: int) -> int:
        """Count the elements of a list."""
        size = 0
        while position < stop:
            tag = self.next_field(self.data, position)
            start, position = self.start, self.end
            if tag >> 3 != field.number:
                continue
            if tag & 7 == field.wire_type:
                size += 1
            elif field.wire_type != VARINT:
                size += (position - start) // (8 if field.wire_type == FIXED64 else 4)
            else:
                while start < position:
                    start = self.value_end(VARINT, self.data, start)
                    size += 1
        return size

    def stored(self, hop: Hop, start: int, stop: int) -> Stored:
        """Return one value as a message stores it."""
        if hop.parse is None:
            return self._scalar(hop.value_field, start, stop)
        return hop.parse(byte_primitives.part(self.data, start, stop))

    def stored_list(self, hop: Hop, position: int, stop: int) -> list[Stored]:
        field = hop.value_field
        values: list[Stored] = []
        while position < stop:
            tag = self.next_field(self.data, position)
            start, position = self.start, self.end
            if tag & 7 == field.wire_type:
                values.append(self.stored(hop, start, position))
            elif field.is_real:
                count = (position - start) // (4 if field.kind == "float" else 8)
                values.extend(struct.unpack_from(f"<{count}{field.kind[0]}", self.data, start))
            else:
                while start < position:
                    values.append(self._number(field, start))
                    start = self.value_end(field.wire_type, self.data, start)
        return values

    def _scalar(self, field: FieldModel, start: int, stop: int) -> Stored:
        if field.wire_type != LENGTH:
            return self._number(field, start)
        content = byte_primitives.part(self.data, start, stop)
        return content.decode() if field.is_string else content

    def _number(self, field: FieldModel, start: int) -> Stored:
        """Read a number as a parser does, which drops the bits of a varint that its field has no room for."""
        if field.wire_type != VARINT or field.is_64_bits:
            return self.number(field, self.data, start)
        bits = self.varint(self.data, start)
        if field.is_bool:
            return bits != 0
        return field.decode(bits & 0xFFFF_FFFF) if bits >> 31 or field.is_zigzag else bits

    def _is_zero(self, field: FieldModel, start: int, stop: int) -> bool:
        if field.wire_type == LENGTH:
            return start == stop
        if field.wire_type == VARINT:
            return not self._number(field, start)
        return byte_primitives.fixed_at(self.data, start, stop - start) == 0


class Tester(Finder):
    """Runs conditions. At a path's end, a hop's action is the comparison, or None if to be there is enough."""

    def holds(self, test: WireTest, start: int, stop: int, key: Stored) -> bool:
        if test.path is not None:
            return self.take(test.path, start, start, stop, key) > 0
        if test.of_key is not None:
            return bool(test.of_key(key))
        for part in test.parts:
            if self.holds(part, start, stop, key) == test.decisive:
                return test.decisive != test.is_negated
        return test.decisive == test.is_negated

    def at_value(self, hop: Hop, offset: int, start: int, stop: int) -> int:
        if hop.inner is None and hop.action is None:
            return 1
        return Finder.at_value(self, hop, offset, start, stop)

    def at_whole(self, hop: Hop, first: int, last: int) -> int:
        return 1  # A comparison would go on to the elements.

    def found(self, hop: Hop, stored: Stored) -> int:
        return 1 if hop.action is None or hop.action(stored) else 0

    def sift(self, where: Hop, block: Block, first: int) -> tuple[int, Block]:
        """Return the index of the next irregular record, or the end, and the records before it that a path matches."""
        object_primitives.check_interrupt()
        self.data = block.data
        kept = BlockBuilder()
        at = first
        try:
            while at < block.count:
                if self.take(where, 0, block.start(at), block.stop(at), None):
                    kept.copy(block, at)
                at += 1
        except HANDED_OVER:
            pass
        return at, kept.built()
