"""Reading a table's cells straight from the bytes of records, which is many times quicker than through messages.

It takes paths made of fields, keys and indexes, with `[*]` before the row. A record in which a parser would merge or
overwrite something is *irregular*, and is left to the ordinary way, against which tests hold this one.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._errors import Error
from dynmsg._formats.walking import Walker
from dynmsg._messages.interface import parse_partial
from dynmsg._paths.query.binder import Binder
from dynmsg._paths.query.rows import RowSlot
from dynmsg._paths.slots import Slot
from dynmsg._paths.walking import walks
from dynmsg._tables.cells import OPEN, Typed

# Repeated here, since compiled code needs them as its own constants.
VARINT, LENGTH = 0, 2
# What a node takes of its field: the single value, a map's value, a list's element, each element, or the whole list.
ONE, KEY, INDEX, EACH, WHOLE = 0, 1, 2, 3, 4


class _Irregular(Exception):
    """The path, or one record, needs the ordinary way."""


class _Node:
    """One field on a path, and what follows from the values that the path takes of it.

    Attributes:
        value_field: The field that describes one such value.
        rivals: The numbers of the other members of its oneof.
        inner: The nodes for the fields inside the value, of which the first that matches counts. Or else:
        columns: The nodes of each column, if the value is a row's message. Or else:
        typed: How the value becomes a cell.
    """

    def __init__(self, walk: Any, binding: Binder, typed: Callable[[Slot], Typed]) -> None:
        if type(walk) is not walks.IntoField:
            raise _Irregular
        field: Any = walk.field
        rest: Any = walk.rest
        slot = walk.slot
        self.field, self.value_field, self.number = field, field.value_field, field.number
        members = field.oneof.members.values() if field.oneof else ()
        self.rivals = {member.number for member in members if member.number != field.number}
        self.default = field.default if walk.even_unset and not field.repeated else None
        self.mode, self.index = WHOLE if field.repeated else ONE, 0
        self.key: Any = None
        if type(rest) is walks.IntoOneElement:
            key = binding.keys[rest.position]
            self.key = key.encode() if isinstance(key, str) else key
            self.mode, self.index = (KEY, 0) if field.is_map else (INDEX, max(min(key, 1 << 40), -1 << 40))
            slot, rest = rest.element, rest.rest
        elif type(rest) is walks.IntoElements and rest.part == slice(None):
            self.mode, slot, rest = EACH, rest.element, rest.rest
        is_message = self.value_field.is_message
        if (
            self.value_field.is_closed_enum
            or field.owner.is_message_set
            or (is_message and (self.value_field.wire_type != LENGTH or self.mode == WHOLE or self.index < 0))
            or (field.is_map and self.mode != KEY)
            or (self.mode == EACH and not is_message)
        ):
            raise _Irregular
        self.parse: Any = partial(parse_partial, field.value_type) if is_message else None
        self.inner = self.columns = self.kind = self.convert = None
        if type(rest) is walks.Walk:
            self.kind, self.convert = typed(slot)
        elif type(rest) is walks.Onward and is_message:
            self.columns = _columns_of(rest, binding, typed)
        else:
            self.inner = _nodes_of(rest, binding, typed)


def _nodes_of(walk: Any, binding: Binder, typed: Callable[[Slot], Typed]) -> list[_Node]:
    is_choice = type(walk) is walks.Branches
    if is_choice and any(step.kind in ("fields", "all") for step in binding.path.steps):
        raise _Irregular
    return [_Node(branch, binding, typed) for branch in (walk.branches if is_choice else [walk])]


def _columns_of(walk: Any, binding: Binder, typed: Callable[[Slot], Typed]) -> list[list[_Node]]:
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
            return Scanner(None, _columns_of(binding.first_walk, binding, typed))
        return Scanner(_nodes_of(binding.first_walk, binding, typed), None)
    except _Irregular:
        return None


class Scanner(Walker):
    """Scans records that are known to parse. A record is a row with `columns`, or else `nodes` lead to its rows."""

    def __init__(self, nodes: list[_Node] | None, columns: list[list[_Node]] | None) -> None:
        Walker.__init__(self)
        self.nodes, self.columns = nodes, columns
        self.data, self.column = b"", 0
        self.kinds: list[list[Any]] = []
        self.values: list[list[Any]] = []

    def scan(self, records: list[bytes], first: int, kinds: list[list[Any]], values: list[list[Any]]) -> int:
        """Append the rows of the records from an index on. Return the index of the first irregular one, or the end."""
        self.kinds, self.values = kinds, values
        object_primitives.check_interrupt()
        for index in range(first, len(records)):
            self.data, rows = records[index], len(values[0])
            try:
                self._message(self.nodes, self.columns, 0, len(self.data))
            except (_Irregular, UnicodeDecodeError, Error):
                for cells in kinds + values:
                    del cells[rows:]
                return index
        return len(records)

    def _message(self, nodes: Any, columns: Any, start: int, stop: int) -> bool:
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

    def _append(self, kind: Any, value: Any) -> None:
        kinds, values = self.kinds[self.column], self.values[self.column]
        kinds.append(kind)
        values.append(value)

    def _field(self, node: _Node, position: int, stop: int) -> bool:
        field, count, has_rival = node.value_field, 0, False
        found_start = found_stop = 0
        scalars: Any = [] if node.mode >= INDEX and not field.is_message else None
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
        key_field, stop = node.field.inner().entry_key, self.stop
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
        return key_stop - key_start == len(node.key) and self.data.startswith(node.key, key_start)

    def _unpack(self, node: _Node, scalars: list[Any]) -> None:
        """Add the numbers of the packed list just read, as far as the node needs them."""
        field, position, stop = node.value_field, self.start, self.stop
        if node.mode == WHOLE and field.kind in ("float", "double"):
            count = (stop - position) // (4 if field.kind == "float" else 8)
            scalars.extend(struct.unpack_from(f"<{count}{field.kind[0]}", self.data, position))
            position = stop
        while position < stop and (node.mode == WHOLE or node.index < 0 or len(scalars) <= node.index):
            scalars.append(self._scalar(node, position, stop))
            position = self.value_end(field.wire_type, self.data, position)

    def _scalar(self, node: _Node, start: int, stop: int) -> Any:
        field = node.value_field
        if field.wire_type == LENGTH:
            return self.data[start:stop].decode() if field.is_string else self.data[start:stop]
        return self._number(field, start)

    def _number(self, field: FieldModel, start: int) -> Any:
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
        is_scalar = node.parse is None
        return self._cell(node, self._scalar(node, start, stop) if is_scalar else node.parse(self.data[start:stop]))

    def _cell(self, node: _Node, stored: Any) -> bool:
        value = stored if node.convert is None or node.convert is list else node.convert(stored)
        if node.kind is OPEN:
            self._append(value[0], value[1])
        else:
            self._append(node.kind, value)
        return True
