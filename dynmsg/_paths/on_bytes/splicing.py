"""Running statements on a block. A record is copied with its changes spliced in, and the lengths around mended."""

from __future__ import annotations

from collections.abc import Callable

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._paths.on_bytes.finding import HANDED_OVER, Finder, Hop, Irregular, Tester
from dynmsg._paths.slots import Stored
from dynmsg._wire import wire
from dynmsg._wire.blocks import Block, BlockBuilder

LENGTH = 2  # Repeated here, since compiled code needs it as its own constant.
_LARGEST = 1 << 26  # A record that grows past this goes the ordinary way, which knows the limit of a message.


class Writing:
    """What a statement writes at one hop, as bytes. `statements.py` works it out.

    Attributes:
        is_irregular: Whether a match here needs the ordinary way, which may have an error for it.
        fresh: All that is written if the field or the key is missing, or None if that is irregular.
        fresh_matches: How many matches that counts for.
        tagged: The new value as a whole field, which is nothing for a zero that has no presence.
        payload: The same without tag and length, for a number in a packed list or for what is appended in one field.
        stored, parse: The new value, and how to read the old one for a comparison if it is no scalar or list of them.
    """

    def __init__(self, operation: str) -> None:
        self.deletes = operation == "delete"
        self.appends = operation == "append"
        self.is_irregular = False
        self.fresh: bytes | None = b""
        self.fresh_matches = 0
        self.tagged = b""
        self.payload: bytes | None = None
        self.stored: Stored = None
        self.parse: Callable[[bytes], object] | None = None


class WireStatement:
    """A statement's first hop, and its matches in the latest record and in all of a run."""

    def __init__(self, hop: Hop) -> None:
        self.hop = hop
        self.latest = self.matches = 0


class RecordSplicer(Finder):
    """Applies statements to records. A hop's action is a `Writing`.

    Args:
        where: The condition that chooses the records, if any.
        parse: If a statement may undo what another has done: reads a record, to compare it with the old one.

    Attributes:
        copied: How much of `data` is accounted for in `out`. The rest is copied only once it is needed.
        chosen: How many records the latest run has chosen.
    """

    def __init__(
        self, statements: list[WireStatement], where: Hop | None, parse: Callable[[bytes], object] | None
    ) -> None:
        Finder.__init__(self)
        self.statements = statements
        self._where, self._parse = where, parse
        self._chooser = Tester()
        self.copied = self.chosen = 0
        self._has_spliced = False

    def edit(self, block: Block, first: int, most: int) -> tuple[int, Block]:
        """Edit records from an index on, of which at `most` so many are chosen. Return where it stopped, and them.

        It stops early at an irregular record, and when the result has grown large.
        """
        object_primitives.check_interrupt()
        edited = BlockBuilder()
        self.out = edited.data
        self._chooser.data = block.data
        self.chosen = 0
        for statement in self.statements:
            statement.matches = 0
        at = first
        try:
            while at < block.count and len(self.out) < _LARGEST >> 4:
                start, stop = block.start(at), block.stop(at)
                if self.chosen < most and (
                    self._where is None or self._chooser.take(self._where, 0, start, stop, None)
                ):
                    is_changed = self._record(block.data, start, stop)
                    edited.close(block.number(at), block.offset(at), is_changed or block.is_changed(at))
                else:
                    edited.copy(block, at)
                at += 1
        except HANDED_OVER:
            edited.drop_unclosed()
        return at, edited.built()

    def _record(self, old: bytes, old_start: int, old_stop: int) -> bool:
        """Append a record as all statements leave it, and say whether that is a change."""
        begin = len(self.out)
        self.data, start, stop = old, old_start, old_stop
        self._has_spliced = False
        changes = 0
        for statement in self.statements:
            if self._has_spliced:  # This statement reads what the last one has written.
                self.data = bytes(self.out[begin:])
                start, stop = 0, len(self.data)
                del self.out[begin:]
                self._has_spliced = False
            self.copied = start
            statement.latest = self.take(statement.hop, start, start, stop, None)
            if self._has_spliced:
                byte_primitives.append_range(self.out, self.data, self.copied, stop)
                changes += 1
        if not self._has_spliced:
            byte_primitives.append_range(self.out, self.data, start, stop)
        may_be_undone = changes > 1 and self._parse is not None
        if may_be_undone and self._parse(bytes(self.out[begin:])) == self._parse(old[old_start:old_stop]):  # type: ignore[misc]
            raise Irregular
        self.chosen += 1
        for statement in self.statements:
            statement.matches += statement.latest
        return changes > 0

    def content_for(self, hop: Hop) -> tuple[bytes, int]:
        """Return what the hops inside a value make of an empty message, and their matches."""
        self.data, self.out, self.copied = b"", bytearray(), 0
        count = self.inside(hop, 0, 0)
        return bytes(self.out), count

    def at_value(self, hop: Hop, offset: int, start: int, stop: int) -> int:
        if hop.is_first:
            return self.inside(hop, start, stop)
        writing = hop.action
        if writing.is_irregular:
            raise Irregular
        if writing.deletes and hop.inner is None:
            self._splice(offset, stop, b"")
            return 1
        if not hop.field.is_map:
            return self._in_field(hop, writing, offset, start, stop)
        shift = self._shift()
        count = self._in_field(hop, writing, self.value_offset(offset), start, stop)
        self._mend_length(offset, shift, False)
        return count

    def _in_field(self, hop: Hop, writing: Writing, offset: int, start: int, stop: int) -> int:
        shift = self._shift()
        count = 1
        if hop.inner is not None:
            count = self.inside(hop, start, stop)
            self._mend_length(offset, shift, False)
        elif writing.appends:
            assert writing.payload is not None
            if hop.value_field.is_string:
                self.stored(hop, start, stop)  # It raises for a string that is not UTF-8.
            self._splice(stop, stop, writing.payload)
            self._mend_length(offset, shift, False)
        else:
            new = writing.payload if offset == start else writing.tagged
            assert new is not None
            if not byte_primitives.same_ranges(self.data, offset, stop, new, 0, len(new)):
                old = self._old_value(hop, writing, start, stop)
                if old == writing.stored:  # Such as a zero of the other sign, or a map in another order.
                    raise Irregular
                self._splice(offset, stop, new)
        return count

    def _old_value(self, hop: Hop, writing: Writing, start: int, stop: int) -> object:
        return self.stored(hop, start, stop) if writing.parse is None else writing.parse(self.data[start:stop])

    def at_whole(self, hop: Hop, first: int, last: int) -> int:
        writing = hop.action
        if writing.is_irregular:
            raise Irregular
        if writing.appends:
            self._extend(hop, writing, first, last)
        elif not byte_primitives.same_ranges(self.data, first, last, writing.tagged, 0, len(writing.tagged)):
            if first < last and writing.tagged:
                old = (
                    self.stored_list(hop, first, last)
                    if writing.parse is None
                    else writing.parse(self.data[first:last])
                )
                if old == writing.stored:
                    raise Irregular
            self._splice(first, last, writing.tagged)
        return 1

    def _extend(self, hop: Hop, writing: Writing, first: int, last: int) -> None:
        """Append to a list. One that is a single packed run stays so."""
        is_one_run = first < last and self.next_field(self.data, first) & 7 == LENGTH and self.end == last
        if is_one_run and writing.payload is not None:
            shift = self._shift()
            self._splice(last, last, writing.payload)
            self._mend_length(first, shift, False)
        else:
            self._splice(last, last, writing.tagged)

    def at_missing(self, hop: Hop) -> int:
        writing = hop.action
        if writing.fresh is None:
            raise Irregular
        self._splice(self.gap, self.gap, writing.fresh)
        return writing.fresh_matches  # type: ignore[no-any-return]

    def in_packed(self, hop: Hop, offset: int, position: int, stop: int, low: int, high: int) -> int:
        shift = self._shift()
        count = Finder.in_packed(self, hop, offset, position, stop, low, high)
        self._mend_length(offset, shift, True)
        return count

    def _splice(self, start: int, stop: int, new: bytes) -> None:
        """Put some bytes in the place of a range. Ranges must come in the order in which they lie."""
        if start == stop and not new:
            return
        if start < self.copied or len(self.out) > _LARGEST:
            raise Irregular
        byte_primitives.append_range(self.out, self.data, self.copied, start)
        byte_primitives.append(self.out, new)
        self.copied = stop
        self._has_spliced = True

    def _shift(self) -> int:
        """Return how much later than in `data` a byte that is yet to be copied will lie in `out`."""
        return len(self.out) - self.copied

    def _mend_length(self, offset: int, shift: int, goes_if_empty: bool) -> None:
        """After the splices inside a field, write its new length. `shift` is from before them."""
        growth = self._shift() - shift
        if not growth:
            return
        self.varint(self.data, offset)
        length_start = self.end
        size = self.varint(self.data, length_start)
        size += growth
        if size == 0 and goes_if_empty:
            del self.out[offset + shift :]
        elif size < 0x80 and self.end == length_start + 1:
            self.out[length_start + shift] = size
        else:
            self.out[length_start + shift : self.end + shift] = wire.varint(size)
