"""Messages for people to read: YAML that is cut down to a size that fits, and says what is left out.

Unlike a YAML file, an outline is not meant to be read back. It has unknown fields and the packs' short forms,
and it is made from stored values, so that only the part which is shown is ever touched. Its lines are put
together here because they have comments and colours, which PyYAML's emitter cannot write.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages.content.printing import REDACTED, is_secret
from dynmsg._messages.interface import Field, Message, WireField, records_of, to_bytes, to_raw, type_of, unknown_of
from dynmsg._paths.anys import content_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.rows import BoundColumn, RowSlot
from dynmsg._paths.slots import CollectionSlot, MapSlot, MessageSlot, ScalarSlot, Slot, UnknownsSlot, slot_of
from dynmsg._paths.unknown import readings
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._reports import leaves
from dynmsg._reports.leaves import WIDTH
from dynmsg._wire import wire
from dynmsg.display import Line, counted

_ALL = 2**62
_LARGE = 1 << 16
_Scanned = dict[bytes, tuple[dict[int, readings.FirstValues], int] | None]

# From generous to strict: the elements of a list or a map, and the levels, that are shown.
_CUTS = (*((elements, 100) for elements in (1000, 100, 40, 20, 10, 5, 3)), (3, 8), (2, 6), (2, 4), (1, 2), (1, 1))


_O = TypeVar("_O", bound="Outliner")


class Leaf(NamedTuple):
    text: str
    role: str
    note: str = ""


class Branch(NamedTuple):
    """A mapping, or with None for every key, a list."""

    items: list[tuple[str | None, Leaf | Branch]]
    is_list: bool
    note: str = ""


class _TooLong(Exception):
    """Gives up on a cut early, when the tree has more nodes than could fit."""


class Outliner:
    """Turns stored values into leaves and branches.

    Attributes:
        elided: Whether anything has been left out.
        notes_readings: Whether an unknown number has its other readings as a note.
        text_tag: What stands before the value of a bytes field that is shown as text.
        scanned: What has been found in large messages without a schema. The tries of `fitted` share it.
    """

    text_tag = ""

    def __init__(self, elements: int = _ALL, levels: int = _ALL, budget: int = _ALL) -> None:
        self.elements, self.levels, self.budget = elements, levels, budget
        self.is_whole = elements == _ALL
        self.elided = False
        self.notes_readings = True
        self.scanned: _Scanned = {}

    def spend(self) -> None:
        """Count a node against the budget."""
        self.budget -= 1
        if self.budget < 0:
            raise _TooLong

    def field(self, field: Field, owner: Message, stored: object, depth: int) -> Leaf | Branch:
        return self.value(slot_of(field), stored, depth)

    def value(self, slot: Slot, stored: Any, depth: int = 0) -> Leaf | Branch:
        if not isinstance(slot, ScalarSlot):
            self.spend()
        if isinstance(slot, MessageSlot):
            return self._message(stored, depth)
        if isinstance(slot, ScalarSlot):
            return self._scalar(slot.field.value_field, stored)
        if isinstance(slot, RowSlot):
            return Branch([self._cell(*pair, depth) for pair in zip(slot.columns, stored, strict=True)], False)
        if not isinstance(slot, CollectionSlot):
            return self._unknown(stored, depth)
        element = slot.element
        if isinstance(slot, MapSlot):
            return self.branch(
                ((self.plain(key).text, element, value) for key, value in stored.items()), len(stored), depth
            )
        if isinstance(slot, UnknownsSlot) and len(stored) == 1:
            return self._unknown(stored[0], depth)
        is_bulky = element.message_type or (isinstance(slot, UnknownsSlot) and stored and stored[0][0] == wire.LENGTH)
        shown = self.elements if is_bulky or self.is_whole else min(max(self.elements, 10), 40)
        count = stored.total if isinstance(stored, readings.FirstValues) else len(stored)
        return self.branch(((None, element, value) for value in stored), count, depth, shown)._replace(is_list=True)

    def _cell(self, column: BoundColumn, places: list[Place], depth: int) -> tuple[str, Leaf | Branch]:
        matches = self.branch(((None, place.slot, place.value) for place in places), len(places), depth)
        only = matches.items[0][1] if places else Leaf("null", "name")
        return self.plain(column.name).text, matches._replace(is_list=True) if column.is_list else only

    def branch(
        self, entries: Iterable[tuple[str | None, Slot, object]], count: int, depth: int, shown: int = 0
    ) -> Branch:
        shown = shown or (self.elements if self.is_whole else max(self.elements, min(4 * self.elements, 20)))
        items = [(key, self.value(slot, value, depth)) for key, slot, value in islice(entries, shown)]
        return Branch(items, False, self._left_out(f"{count - shown:,} more of {count:,}") if count > shown else "")

    def _left_out(self, what: str) -> str:
        self.elided = True
        return f"... {what}"

    def _message(self, message: Message, depth: int) -> Leaf | Branch:
        message_type = type_of(message)
        if message_type.is_schemaless and (start := self._start_of_large(to_bytes(message), depth)):
            return start
        unknown = records_of(unknown_of(message))
        special = None if unknown else self._special(message, depth)
        if special is not None:
            return special
        present = message_type.present(message)
        if present and depth >= min(self.levels, 2 * wire.MAX_DEPTH):
            return Branch([], False, self._left_out(counted(len(present), "field")))
        items: list[tuple[str | None, Leaf | Branch]] = [
            (
                f'"[{field.full_name}]"' if field.is_extension else field.key,
                self.field(field, message, stored, depth + 1),
            )
            for field, stored in present
        ]
        if not unknown:
            return Branch(items, False)
        numbered = self._numbered(unknown, depth)
        if message_type.is_schemaless:
            return numbered
        for key, value in numbered.items:
            is_cut = value.note.startswith("...")
            note = f"unknown field{'' if is_cut else ';'} {value.note}" if value.note else "unknown field"
            items.append((key, value._replace(note=note)))
        return Branch(items, False, numbered.note)

    def _numbered(self, records: tuple[WireField, ...], depth: int) -> Branch:
        fields = readings.by_number(records)
        entries = ((str(number), UnknownsSlot(), values) for number, values in fields.items())
        return self.branch(entries, len(fields), depth + 1)

    def _start_of_large(self, data: bytes, depth: int) -> Branch | None:
        """Do as `_numbered` does for a large message, without making an object of each field that is not shown."""
        if self.is_whole or len(data) < _LARGE:
            return None
        if data not in self.scanned:
            self.scanned[data] = readings.first_values(data, _CUTS[0][0])
        scanned = self.scanned[data]
        if scanned is None:
            return None
        fields, count = scanned
        if depth >= min(self.levels, wire.MAX_DEPTH):
            return Branch([], False, self._left_out(counted(count, "field")))
        entries = ((str(number), UnknownsSlot(), values) for number, values in fields.items())
        return self.branch(entries, count, depth + 1)

    def _special(self, message: Message, depth: int) -> Leaf | Branch | None:
        """Return the short form of a well-known type or a tensor, if there is one."""
        message_type = type_of(message)
        name = message_type.well_known
        if name in STRING_FORMS:
            text = STRING_FORMS[name].write(to_raw(message))
            return None if text is None else self.plain(text)
        if name == "Any":
            return self._any(message, depth)
        if name:
            fields = [field for field, _ in message_type.present(message)] if name == "Value" else message_type.fields
            if fields and fields[0].key == "null_value":
                return Leaf("null", "name")
            return self.value(slot_of(fields[0]), fields[0].stored(message), depth + 1) if fields else None
        summary = message_type.view.summary(message) if message_type.view and not self.is_whole else None
        return None if summary is None else self._plain_tree(summary)

    def _any(self, message: Message, depth: int) -> Branch | None:
        if depth >= min(self.levels, wire.MAX_DEPTH):
            return None
        try:
            if (packed := content_of(message)) is None:
                return None
            content = self.value(MessageSlot(type_of(packed)), packed, depth + 1)
        except Error:
            return None
        if not isinstance(content, Branch) or type_of(packed).well_known:
            content = Branch([("value", content)], False)
        return content._replace(items=[('"@type"', self.plain(message.getField("type_url"))), *content.items])

    def _plain_tree(self, value: object) -> Leaf | Branch:
        if isinstance(value, dict):
            return Branch([(key, self._plain_tree(inner)) for key, inner in value.items()], False)
        if isinstance(value, (list, tuple)):
            self.elided |= ... in value
            return Branch([(None, self._plain_tree(element)) for element in value], True)
        return Leaf("...", "comment") if value is ... else self.plain(value)

    def _scalar(self, kind: FieldModel, stored: Any) -> Leaf:
        if kind.kind != "bytes" or len(stored) == kind.hex_size:
            return self._leaf(*leaves.shown_field(kind, stored, self.is_whole))
        leaf = self.plain(stored)
        is_text = stored and not leaf.text.startswith("!!binary ")
        return leaf._replace(text=self.text_tag + leaf.text) if is_text and self.text_tag else leaf

    def _unknown(self, unknown: UnknownValue, depth: int) -> Leaf | Branch:
        """Show the likeliest reading of a value, and the others of a number as a note."""
        wire_type, value = unknown
        if wire_type == wire.VARINT:
            note = f"signed {wire.signed(value, 64)}" if value >> 63 else f"sint {wire.unzigzag(value)}"
            return Leaf(str(value), "number", note if value and self.notes_readings else "")
        if width := {wire.FIXED32: 32, wire.FIXED64: 64}.get(wire_type):
            number = readings.as_float(unknown)
            if not self.notes_readings:
                return Leaf(f"{{fixed{width}: {value}}}" if number is None else repr(number), "number")
            as_integer = f"fixed{width} {value}"
            if wire.signed(value, width) < 0:
                as_integer += f", signed {wire.signed(value, width)}"
            note = as_integer if number is None else f"{'float' if width == 32 else 'double'} {number}, {as_integer}"
            return Leaf(f"0x{value:0{width // 4}x}", "number", note)
        may_be_large = wire_type == wire.LENGTH and len(value) >= _LARGE and readings.starts_as_message(value)
        if may_be_large and (start := self._start_of_large(value, depth)):
            return start
        records = readings.likely_records(unknown)
        if records and depth >= min(self.levels, wire.MAX_DEPTH):
            return Branch([], False, self._left_out(counted(len(records), "field")))
        if records is not None:
            return self._numbered(records, depth)
        if readings.is_text(value):
            return self.plain(value.decode(errors="replace"), is_quoted=True)
        if packed := readings.packed_numbers(value, _ALL if self.is_whole else min(max(self.elements, 10), 40)):
            form, numbers, count = packed
            note = self._left_out(f"{count - len(numbers):,} more of {count:,}") if count > len(numbers) else ""
            return Branch([(form, Branch([(None, self.plain(number)) for number in numbers], True, note))], False)
        return self.plain(value)

    def plain(self, value: object, *, is_quoted: bool = False) -> Leaf:
        return self._leaf(*leaves.shown(value, self.is_whole, is_quoted))

    def _leaf(self, text: str, role: str, whole_size: str) -> Leaf:
        return Leaf(text, role, self._left_out(f"{whole_size} in all") if whole_size else "")


class Redacting(Outliner):
    """Like a `repr`, it hides what is marked `debug_redact`."""

    def field(self, field: Field, owner: Message, stored: object, depth: int) -> Leaf | Branch:
        return Leaf(REDACTED, "comment") if is_secret(field, owner) else super().field(field, owner, stored, depth)


def fitted(
    build: Callable[[_O], Leaf | Branch], most_lines: int | None, cls: type[_O]
) -> tuple[Leaf | Branch, Iterable[Line], bool]:
    """Return the fullest tree of `build` that fits, its lines, and whether anything is left out."""
    if most_lines is None:
        tree = build(cls())
        return tree, lines(tree), False
    scanned: _Scanned = {}
    for elements, levels in _CUTS:
        is_last = (elements, levels) == _CUTS[-1]
        outliner = cls(elements, levels, _ALL if is_last else 6 * most_lines)
        outliner.scanned = scanned
        try:
            result = list(lines(tree := build(outliner)))
        except _TooLong:
            continue
        if len(result) <= most_lines:
            break
    return tree, result, outliner.elided


def inline(build: Callable[[_O], Leaf | Branch], most_lines: int, cls: type[_O]) -> Line | None:
    """Return the tree of `build` on one line, if it is so small that `fitted` would have to cut nothing."""
    try:
        tree = build(cls(*_CUTS[0], most_lines))
    except _TooLong:
        return None
    return None if tree.note else flow(tree)


def flow(node: Leaf | Branch, room: float = WIDTH) -> Line | None:
    """Return a node on one line, without its own note. Return None if that is too long or would lose a note."""
    if isinstance(node, Leaf):
        return [(node.text, node.role)] if len(node.text) <= room else None
    line: Line = [("[" if node.is_list else "{", "")]
    for index, (key, value) in enumerate(node.items):
        separator = ", " if index else ""
        room -= len(separator) if key is None else len(separator) + len(key) + 2
        inner = None if value.note or room < 0 else flow(value, room)
        if inner is None:
            return None
        for text, _ in inner:
            room -= len(text)
        line += [(separator, ""), *inner] if key is None else [(separator, ""), (key, "key"), (": ", ""), *inner]
    return [*line, ("]" if node.is_list else "}", "")]


def lines(node: Leaf | Branch, lead: Line | None = None, indent: str = "") -> Iterator[Line]:
    """Yield a node's lines. `lead` is what stands before it: a key, or a list's dash."""
    comment = [(f"  # {node.note}", "comment")] if node.note else []
    if isinstance(node, Leaf) or not node.items:
        inline = flow(node, _ALL)
    else:
        numbers = node.is_list and all(isinstance(item, Leaf) and item.role != "string" for _, item in node.items)
        inline = flow(node, _ALL if numbers else WIDTH) if lead or numbers else None
    if inline is not None or isinstance(node, Leaf):
        yield [*(lead or ()), (" " if lead else "", ""), *(inline or ()), *comment]
        return
    is_cut = node.note.startswith("...")
    joins_dash = bool(lead and lead[-1][0].endswith("-") and not node.is_list)
    if lead and not joins_dash:
        yield [*lead, *([] if is_cut else comment)]
    if node.is_list and lead and not lead[-1][0].endswith("-"):
        indent = indent[2:]
    for index, (key, value) in enumerate(node.items):
        start = [*(lead or ()), (" ", "")] if joins_dash and index == 0 else [(indent, "")]
        yield from lines(
            value, [*start, ("-", "")] if key is None else [*start, (key, "key"), (":", "")], indent + "  "
        )
    if is_cut:
        yield [(indent, ""), (f"# {node.note}", "comment")]
