"""Running a path over records, and gathering its rows into batches of cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Pass, Record
from dynmsg._errors import Error
from dynmsg._messages.direct import scratch
from dynmsg._messages.interface import type_of
from dynmsg._paths.current_file import CURRENT_FILE
from dynmsg._paths.places import Place
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.query.rows import RowSlot, whole_member
from dynmsg._paths.query.selection import bound
from dynmsg._paths.slots import ListSlot, Slot
from dynmsg._paths.syntax_tree import Column, Path, PathStep, Reference, column_name
from dynmsg._tables.cells import OPEN, TIMES, Cell, Kind, Typed, common_kind, list_cell, typed
from dynmsg._tables.wire_columns import scanner_for
from dynmsg._wire.blocks import Block

_T = TypeVar("_T")

_MOST_ROWS = 4096
_MOST_BYTES = 1 << 23


class Batch(NamedTuple):
    """Some rows, by column: each cell's kind and its value."""

    kinds: list[list[Kind]]
    values: list[list[object]]

    @property
    def size(self) -> int:
        return len(self.values[0])

    def rows(self) -> Iterator[tuple[tuple[Kind, ...], tuple[object, ...]]]:
        return zip(zip(*self.kinds, strict=True), zip(*self.values, strict=True), strict=True)


class Table:
    """A path as a table. If it does not end in a row, a message's fields are the columns, and any other value is one.

    Attributes:
        names: The columns' names.
        declared: Each column's kind as the schema tells it, or `OPEN`.
    """

    def __init__(self, path: Path, dataset: Dataset) -> None:
        self.is_row = path.ends_in_row
        self._binding = _with_row(path, dataset) if dataset.type else None
        self._typed: dict[int, Typed] = {}  # By the identity of a slot. The binding keeps the slots alive.
        rows = [slot for slot in self._binding.slots if isinstance(slot, RowSlot)] if self._binding else []
        if rows:
            self.names = [column.name for column in rows[0].columns]
        elif self.is_row:
            self.names = [column.name for column in path.steps[-1].argument]
        else:
            self.names = ["value"]
        self.declared = [self._declared(rows, index) for index in range(len(self.names))]

    def _declared(self, rows: list[RowSlot], index: int) -> Kind:
        columns = [row.columns[index] for row in rows]
        kinds = {(column.is_list, self.typed(slot).kind) for column in columns for slot in column.slots}
        if len(kinds) != 1:
            return OPEN
        is_list, kind = kinds.pop()
        return ("list", kind) if is_list and kind != OPEN else kind

    def typed(self, slot: Slot) -> Typed:
        if id(slot) not in self._typed:
            self._typed[id(slot)] = typed(slot)
        return self._typed[id(slot)]

    def batches(self, pass_: Pass) -> Iterator[Batch]:
        """Yield the rows of all records. Those before a damaged record come before its error."""
        if self._binding is None:
            return
        scanner = scanner_for(self._binding, self.typed)
        batch = self._empty()
        weight = 0

        def scan(block: Block, first: int) -> tuple[int, None]:
            assert scanner is not None
            return scanner.scan(block, first, batch.kinds, batch.values), None

        try:
            for item in pass_.blocks() if scanner else pass_.records():
                if isinstance(item, Record):
                    self._add(batch, item)
                    weight += scratch.weight(item.after, _MOST_BYTES)
                else:
                    for left in filter(None, pass_.through(item, scan)):
                        self._add(batch, left)
                    weight += len(item.data)
                if weight >= _MOST_BYTES or batch.size >= _MOST_ROWS:
                    full, batch = batch, self._empty()
                    weight = 0
                    if full.size:
                        yield full
        except Error:
            if batch.size:
                yield batch
            raise
        if batch.size:
            yield batch

    def _empty(self) -> Batch:
        return Batch([[] for _ in self.names], [[] for _ in self.names])

    def _add(self, batch: Batch, record: Record) -> None:
        assert self._binding is not None
        CURRENT_FILE.set(record.file.name)
        try:
            for row in self._binding.run(record.after):
                assert isinstance(row.slot, RowSlot)
                cells = [
                    self._cell(column.is_list, places)
                    for column, places in zip(row.slot.columns, row.value, strict=True)
                ]
                for kinds, values, (kind, value) in zip(batch.kinds, batch.values, cells, strict=True):
                    kinds.append(kind)
                    values.append(value)
        except Error as error:
            raise record.placed(error) from None

    def _cell(self, is_list: bool, places: list[Place]) -> Cell:
        if is_list:
            return list_cell([self.typed(place.slot).cell(place.value) for place in places])
        return self.typed(places[0].slot).cell(places[0].value) if places else (None, None)


def _with_row(path: Path, dataset: Dataset) -> Binding:
    """Bind a path, with a row as its last step if it has none."""
    assert dataset.type is not None
    binding = bound(path, type_of(dataset.type), schemas=dataset.schemas)
    if path.ends_in_row:
        return binding
    end = len(path.source)  # The position of the steps that are added.
    slots = binding.declared_slots
    steps = list(path.steps)
    if member := whole_member(slots):
        return _with_row(path._replace(steps=(*steps, PathStep(end, "name", member))), dataset)
    if all(isinstance(slot, ListSlot) for slot in slots):
        steps.append(PathStep(end, "all", None))
        slots = [slot.element for slot in slots if isinstance(slot, ListSlot)]
    message_types = {slot.message_type for slot in slots}
    only = message_types.pop() if len(message_types) == 1 else None
    columns = []
    if only and only.fields and not only.view:
        for field in only.fields:
            step = PathStep(end + field.number, "name", field.key)  # A binding tells inner paths by their position.
            columns.append(Column(end, field.key, Reference(end, "@", (step,))))
    else:
        columns.append(Column(end, column_name(path.steps), Reference(end, "@", ())))
    steps.append(PathStep(end, "row", tuple(columns)))
    return bound(path._replace(steps=tuple(steps)), type_of(dataset.type), schemas=dataset.schemas)


def kind_in(kinds: Sequence[Kind]) -> Kind:
    """Return the kind that holds a column's cells. Most are one object, and a struct's kind is slow to hash."""
    if kinds and kinds.count(kinds[0]) == len(kinds):
        return kinds[0]
    by_identity = {id(kind): kind for kind in kinds}
    return common_kind(by_identity.values())


def counts_of(batches: Iterable[Batch], are_counted: bool = False) -> Iterator[Batch]:
    """Return each distinct row after its count, the commonest first. With `are_counted`, add up such results."""
    counts: dict[str, int] = {}
    rows: dict[str, tuple[tuple[Kind, ...], tuple[object, ...]]] = {}
    for batch in batches:
        has_times = any(kind in column for column in batch.kinds for kind in TIMES)
        for kinds, values in batch.rows():
            more = 1
            if are_counted:
                assert isinstance(values[0], int)
                more = values[0]
                kinds, values = kinds[1:], values[1:]
            key = repr(values)
            if has_times:  # Their values are nanoseconds, which could pass for each other or for numbers.
                key += "".join(f"{index}{kind}" for index, kind in enumerate(kinds) if kind in TIMES)
            if key in counts:
                counts[key] += more
            else:
                counts[key] = more
                rows[key] = (kinds, values)
    keys = sorted(counts, key=lambda key: (-counts[key], [_rank(value) for value in rows[key][1]]))
    for start in range(0, len(keys), _MOST_ROWS):
        part = keys[start : start + _MOST_ROWS]
        kinds_by_row = [("int64", *rows[key][0]) for key in part]
        values_by_row = [(counts[key], *rows[key][1]) for key in part]
        yield Batch(_by_column(kinds_by_row), _by_column(values_by_row))


def _by_column(rows: Sequence[Sequence[_T]]) -> list[list[_T]]:
    return [list(column) for column in zip(*rows, strict=True)]


def _rank(value: object) -> tuple[int, float | str]:
    """Return a key by which values of any types sort: numbers, then strings, then NaN and all others."""
    if isinstance(value, (int, float)) and value == value:
        return 0, value
    if isinstance(value, str):
        return 1, value
    return 2, repr(value)
