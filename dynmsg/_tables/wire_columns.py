"""Reading a table's cells straight from the bytes of records, which is many times quicker than through messages.

It takes paths made of fields, keys and indexes, with `[*]` before the row. A record in which a parser would merge or
overwrite something is *irregular*, and is left to the ordinary way, against which tests hold this one.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error
from dynmsg._formats.walking import Walker
from dynmsg._messages.interface import ScalarField, parse_partial
from dynmsg._paths.query.binder import Binder
from dynmsg._paths.query.rows import RowSlot
from dynmsg._paths.slots import Slot
from dynmsg._paths.walking import walks
from dynmsg._tables.cells import OPEN, Convert, Kind, Typed

# Repeated here, since compiled code needs them as its own constants.
VARINT, LENGTH = 0, 2
# What a node takes of its field: the single value, a map's value, a list's element, each element, or the whole list.
ONE, KEY, INDEX, EACH, WHOLE = 0, 1, 2, 3, 4
_FARTHEST = 1 << 40  # No list has this index, and compiled code can still hold it.


class _Irregular(Exception):
    """The path, or one record, needs the ordinary way."""


class _Node:
    """One field on a path, and what follows from the values that the path takes of it.

    Attributes:
        value_field: The field that describes one such value.
        rivals: The numbers of the other members of its oneof.
        mode: What it takes of its field. For `INDEX` that is at `index`, and for `KEY` at `key` or `text_key`.
        default: The value of a single scalar that matches even if it is not set.
        parse: Makes the value of its bytes, if it is a message.
        inner: The nodes for the fields inside the value, of which the first that matches counts. Or else:
        columns: The nodes of each column, if the value is a row's message. Or else:
        kind, convert: How the value becomes a cell, as in `Typed`.
    """

    def __init__(self, walk: walks.Walk, binding: Binder, typed: Callable[[Slot], Typed]) -> None:
        if not isinstance(walk, walks.IntoField):
            raise _Irregular
        field = walk.field
        self.field = field
        self.value_field = field.value_field
        self.number = field.number
        members = field.oneof.members.values() if field.oneof else ()
        self.rivals = {member.number for member in members if member.number != field.number}
        self.default = field.default if walk.even_unset and isinstance(field, ScalarField) else None
        slot, rest = self._take_selector(walk, binding)
        if not self._can_be_scanned():
            raise _Irregular
        self.parse = partial(parse_partial, field.value_type) if self.value_field.is_message else None
        self.inner: list[_Node] = []
        self.columns: list[list[_Node]] | None = None
        self.kind: Kind = None
        self.convert: Convert | None = None
        if type(rest) is walks.Walk:
            self.kind, self.convert = typed(slot)
        elif type(rest) is walks.Onward and self.value_field.is_message:
            self.columns = _columns_of(rest, binding, typed)
        else:
            self.inner = _nodes_of(rest, binding, typed)

    def _take_selector(self, walk: walks.IntoField, binding: Binder) -> tuple[Slot, walks.Walk]:
        """Set the mode by the step after the field. Return the slot of what the node takes, and the walk from there."""
        self.index = 0
        self.key: object = None
        self.text_key = b""
        rest = walk.rest
        if isinstance(rest, walks.IntoOneElement):
            key = binding.keys[rest.position]
            if not self.field.is_map:
                self.mode = INDEX
                self.index = max(min(key, _FARTHEST), -_FARTHEST)
            elif isinstance(key, (str, bytes)):
                self.mode = KEY
                self.text_key = key.encode() if isinstance(key, str) else key
            else:
                self.mode = KEY
                self.key = key
            return rest.element, rest.rest
        if isinstance(rest, walks.IntoElements) and rest.part == slice(None):
            self.mode = EACH
            return rest.element, rest.rest
        self.mode = WHOLE if self.field.repeated else ONE
        return walk.slot, rest

    def _can_be_scanned(self) -> bool:
        if self.value_field.is_closed_enum or self.field.owner.is_message_set:
            return False
        if self.field.is_map and self.mode != KEY:
            return False
        if self.value_field.is_message:
            return self.value_field.wire_type == LENGTH and self.mode != WHOLE and self.index >= 0
        return self.mode != EACH


def _nodes_of(walk: walks.Walk, binding: Binder, typed: Callable[[Slot], Typed]) -> list[_Node]:
    if not isinstance(walk, walks.Branches):
        return [_Node(walk, binding, typed)]
    if any(step.kind in ("fields", "all") for step in binding.path.steps):  # Then several branches may match.
        raise _Irregular
    return [_Node(branch, binding, typed) for branch in walk.branches]


def _columns_of(walk: walks.Walk, binding: Binder, typed: Callable[[Slot], Typed]) -> list[list[_Node]]:
    row = binding.slots[0]
    if not (isinstance(row, RowSlot) and len(binding.slots) == 1 and walk is row.walk):
        raise _Irregular
    nodes = []
    for column in row.columns:
        if column.binding is None or column.is_list:
            raise _Irregular
        nodes.append(_nodes_of(column.binding.first_walk, column.binding, typed))
    return nodes


def scanner_for(binding: Binder, typed: Callable[[Slot], Typed]) -> Scanner | None:
    """Return the scanner for a path that ends in a row, or None if the path has other steps than it takes."""
    try:
        if type(binding.first_walk) is walks.Onward:
            return Scanner([], _columns_of(binding.first_walk, binding, typed))
        return Scanner(_nodes_of(binding.first_walk, binding, typed), None)
    except _Irregular:
        return None


class Scanner(Walker):
    """Scans records that are known to parse. A record is a row with `columns`, or else `nodes` lead to its rows."""

    def __init__(self, nodes: list[_Node], columns: list[list[_Node]] | None) -> None:
        Walker.__init__(self)
        self.nodes, self.columns = nodes, columns
        self.data = b""
        self.column = 0
        self.kinds: list[list[Kind]] = []
        self.values: list[list[object]] = []

    def scan(self, records: list[bytes], first: int, kinds: list[list[Kind]], values: list[list[object]]) -> int:
        """Append the rows of the records from an index on. Return the index of the first irregular one, or the end."""
        self.kinds, self.values = kinds, values
        object_primitives.check_interrupt()
        for index in range(first, len(records)):
            self.data = records[index]
            rows = len(values[0])
            try:
                self._message(self.nodes, self.columns, 0, len(self.data))
            except (_Irregular, UnicodeDecodeError, Error):
                for column in range(len(values)):
                    del kinds[column][rows:]
                    del values[column][rows:]
                return index
        return len(records)

    def _message(self, nodes: list[_Node], columns: list[list[_Node]] | None, start: int, stop: int) -> bool:
        """Go on inside a message, and say whether that has led to a match."""
        if columns is None:
            for node in nodes:  # noqa: SIM110
                if self._field(node, start, stop):
                    return True
            return False
        for index in range(len(columns)):
            self.column = index
            if not self._message(columns[index], None, start, stop):
                self._append(None, None)
        return True

    def _append(self, kind: Kind, value: object) -> None:
        kinds, values = self.kinds[self.column], self.values[self.column]
        kinds.append(kind)
        values.append(value)

    def _field(self, node: _Node, position: int, stop: int) -> bool:
        field = node.value_field
        count = 0
        has_rival = False
        found_start = found_stop = 0
        scalars: list[object] | None = [] if node.mode >= INDEX and not field.is_message else None
        while position < stop:
            tag = self.next_field(self.data, position)
            if not tag:
                raise _Irregular
            position = self.end
            if tag >> 3 != node.number:
                has_rival = has_rival or (len(node.rivals) > 0 and tag >> 3 in node.rivals)
            elif scalars is not None and tag & 7 == LENGTH and field.wire_type != LENGTH:
                self._unpack(node, scalars)
            elif tag & 7 != node.field.wire_type:
                raise _Irregular
            elif scalars is not None:
                scalars.append(self._scalar(node, self.start, self.stop))
            elif node.mode == EACH:
                self._value(node, self.start, self.stop)
            elif node.mode != KEY or self._is_wanted_entry(node):
                if node.mode != INDEX or count == node.index:
                    found_start, found_stop = self.start, self.stop
                count += 1
        if scalars is not None:
            is_there = node.mode == WHOLE or -len(scalars) <= node.index < len(scalars)
            return is_there and self._cell(node, scalars if node.mode == WHOLE else scalars[node.index])
        if count <= node.index:
            return node.default is not None and self._cell(node, node.default)
        if has_rival or (count > 1 and node.mode == ONE):
            raise _Irregular
        return self._value(node, found_start, found_stop)

    def _is_wanted_entry(self, node: _Node) -> bool:
        """Say whether the map entry just read has the node's key. If so, `start` and `stop` are those of its value."""
        key_field = node.field.inner().entry_key
        stop = self.stop
        if self.start == stop or self.next_field(self.data, self.start) != 8 + key_field.wire_type:
            raise _Irregular
        key_start, key_stop = self.start, self.stop
        if (
            key_stop == stop
            or self.next_field(self.data, key_stop) != 16 + node.value_field.wire_type
            or self.end != stop
        ):
            raise _Irregular
        if key_field.wire_type != LENGTH:
            return bool(self._number(key_field, key_start) == node.key)
        return key_stop - key_start == len(node.text_key) and self.data.startswith(node.text_key, key_start)

    def _unpack(self, node: _Node, scalars: list[object]) -> None:
        """Add the numbers of the packed list just read, as far as the node needs them."""
        field = node.value_field
        position, stop = self.start, self.stop
        if node.mode == WHOLE and field.kind in ("float", "double"):
            count = (stop - position) // (4 if field.kind == "float" else 8)
            scalars.extend(struct.unpack_from(f"<{count}{field.kind[0]}", self.data, position))
            position = stop
        while position < stop and (node.mode == WHOLE or node.index < 0 or len(scalars) <= node.index):
            scalars.append(self._scalar(node, position, stop))
            position = self.value_end(field.wire_type, self.data, position)

    def _scalar(self, node: _Node, start: int, stop: int) -> object:
        field = node.value_field
        if field.wire_type == LENGTH:
            return self.data[start:stop].decode() if field.is_string else self.data[start:stop]
        return self._number(field, start)

    def _number(self, field: FieldModel, start: int) -> object:
        """Read a number as a parser does, which drops the bits of a varint that its field has no room for."""
        if field.wire_type != VARINT or field.is_64_bits:
            return self.number(field, self.data, start)
        bits = self.varint(self.data, start)
        if field.kind == "bool":
            return bits != 0
        return field.decode(bits & 0xFFFF_FFFF) if bits >> 31 or field.is_zigzag else bits

    def _value(self, node: _Node, start: int, stop: int) -> bool:
        if node.kind is None:
            return self._message(node.inner, node.columns, start, stop)
        if node.parse is None:
            return self._cell(node, self._scalar(node, start, stop))
        return self._cell(node, node.parse(self.data[start:stop]))

    def _cell(self, node: _Node, stored: object) -> bool:
        value = stored if node.convert is None or node.convert is list else node.convert(stored)
        if node.kind is OPEN:
            assert isinstance(value, tuple)
            self._append(value[0], value[1])
        else:
            self._append(node.kind, value)
        return True
