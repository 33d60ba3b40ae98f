"""Reading a table's cells, or the values for `get`, straight from a block of records."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._paths.on_bytes.finding import HANDED_OVER, WHOLE, Finder, Hop, Irregular
from dynmsg._paths.on_bytes.planning import first_hop
from dynmsg._paths.query.binder import Binder
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.rows import RowSlot
from dynmsg._paths.slots import Slot, Stored
from dynmsg._paths.walking import walks
from dynmsg._tables.cells import OPEN, Convert, list_cell
from dynmsg._wire.blocks import Block

Columns = list[list[Any]]
Label = Callable[[Slot], tuple[object, Convert | None]]  # Gives a slot's kind and its conversion, as in `Typed`.


class _Labelled:
    def __init__(self, kind: object, convert: Convert | None) -> None:
        self.kind = kind
        self.convert = None if convert is list else convert  # The values of a list come as one already.


class _ColumnPath:
    def __init__(self, hop: Hop, is_list: bool) -> None:
        self.hop, self.is_list = hop, is_list


def scanner_for(binding: Binding, label: Label) -> Scanner | None:
    """Return the scanner for a path, or None if that has a step which cannot run on bytes."""
    rows = {slot.walk: slot for slot in binding.slots if isinstance(slot, RowSlot)}

    def ending(hop: Hop, rest: walks.Walk) -> object:
        if rest in rows:
            return [column_path(column.binding, hop.slot, column.is_list) for column in rows[rest].columns]
        if type(rest) is not walks.Walk or (hop.mode == WHOLE and hop.field.is_map):
            raise Irregular
        return _Labelled(*label(hop.slot))

    def column_path(own: Binder | None, slot: Slot, is_list: bool) -> _ColumnPath:
        if own is None:
            raise Irregular
        return _ColumnPath(first_hop(own.first_walk, slot, own.keys, ending), is_list)

    try:
        return Scanner(first_hop(binding.first_walk, binding.start, binding.keys, ending))
    except Irregular:
        return None


class Scanner(Finder):
    """At a path's end, a hop's action is `_Labelled`, or for a row a list of `_ColumnPath`."""

    def __init__(self, hop: Hop) -> None:
        Finder.__init__(self)
        self.hop = hop
        self.all_kinds: Columns = []
        self.all_values: Columns = []
        self.kinds: list[Any] = []  # These two are those of the column that is being filled.
        self.values: list[Any] = []

    def scan(self, block: Block, first: int, kinds: Columns, values: Columns) -> int:
        """Append the rows of the records from an index on. Return the index of the first irregular one, or the end.

        A path that does not end in a row fills one column.
        """
        object_primitives.check_interrupt()
        self.data = block.data
        self.all_kinds, self.all_values = kinds, values
        self.kinds, self.values = kinds[0], values[0]
        for at in range(first, block.count):
            rows = len(self.values)
            try:
                self.take(self.hop, 0, block.start(at), block.stop(at), None)
            except HANDED_OVER:
                for column in (*kinds, *values):
                    del column[rows:]
                return at
        return block.count

    def at_value(self, hop: Hop, offset: int, start: int, stop: int) -> int:
        if type(hop.action) is not list:
            return Finder.at_value(self, hop, offset, start, stop)
        index = 0
        for column in hop.action:
            self.kinds, self.values = self.all_kinds[index], self.all_values[index]
            index += 1  # noqa: SIM113  # Compiled, this is quicker than `enumerate`.
            row = len(self.values)
            if self.take(column.hop, offset, start, stop, None) != 1 or column.is_list:
                self._make_one_cell(row, column.is_list)
        return 1

    def _make_one_cell(self, row: int, is_list: bool) -> None:
        """Put one cell in the place of the column's last ones, which are those of one row's matches."""
        cells = list(zip(self.kinds[row:], self.values[row:], strict=True))
        kind, value = list_cell(cells) if is_list else cells[0] if cells else (None, None)
        self.kinds[row:], self.values[row:] = [kind], [value]

    def in_turn(self, keys: dict[Stored, int]) -> list[Stored]:
        return sorted(keys)

    def found(self, hop: Hop, stored: Stored) -> int:
        if type(hop.action) is list:  # A row of a scalar that is not set.
            raise Irregular
        labelled = hop.action
        kind = labelled.kind
        value = stored if labelled.convert is None else labelled.convert(stored)
        if kind is OPEN:
            kind, value = value
        self.kinds.append(kind)
        self.values.append(value)
        return 1
