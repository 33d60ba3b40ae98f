"""Tables as pyarrow's objects, and as Parquet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice
from types import ModuleType
from typing import BinaryIO, Protocol

from dynmsg._errors import EncodeError, brief, import_extra, warn
from dynmsg._losses import is_allowed, refuse_unless_allowed
from dynmsg._tables.batches import Batch, kind_in
from dynmsg._tables.cells import OPEN, TIMES, Kind, common_kind, widened
from dynmsg._tables.time_units import Route, TimeUnits, time_routes

_LOOK_AHEAD = 16  # How many batches may be held while a column's type is in doubt.
_GROUP_ROWS, _GROUP_BYTES = 1 << 16, 1 << 25  # The most in one row group of a Parquet file.
_NAMES = {"float": "float32", "double": "float64", "bool": "bool_", "bytes": "binary", "json": "string", None: "null"}


def pyarrow(module: str = "pyarrow") -> ModuleType:
    return import_extra(module, "an Arrow table or a Parquet file", "arrow")


# pyarrow has no annotations, so these say what is used of its objects. Those that are only passed on are `object`.
class _ArrowSchema(Protocol):
    @property
    def types(self) -> list[object]: ...


class _ArrowBatch(Protocol):
    @property
    def num_rows(self) -> int: ...
    @property
    def nbytes(self) -> int: ...


_ArrowPass = tuple[_ArrowSchema, Iterator[_ArrowBatch]]


class _Unsettled(Exception):
    """A batch needs another type than the schema has, so the pass must start again."""


class ArrowTable:
    """Gives batches one schema.

    The data settles two things: the kind of a column that protobuf's schema leaves open, and the unit of times.

    Args:
        batches: Starts a pass over the rows.
        can_repeat: Whether there can be more than one pass.
    """

    def __init__(
        self,
        name: str,
        names: list[str],
        declared: list[Kind],
        batches: Callable[[], Iterator[Batch]],
        can_repeat: bool,
    ) -> None:
        self._pa = pyarrow()
        self._name = name
        self._names = names
        self._batches = batches
        self._can_repeat = can_repeat
        self._open = [index for index, kind in enumerate(declared) if kind == OPEN]
        self._kinds = [None if kind == OPEN else kind for kind in declared]
        self._units = TimeUnits()
        self._mixed: set[str] = set()  # The columns that a warning has called JSON.

    def reader(self) -> object:
        """Return a `pyarrow.RecordBatchReader`."""
        return self._pa.RecordBatchReader.from_batches(*self._only_pass())

    def table(self) -> object:
        """Return a `pyarrow.Table`."""
        if not self._can_repeat:
            batches = list(self._batches())
            for batch in batches:
                self._learn(batch)
            schema = self._schema()
            return self._pa.Table.from_batches([self._converted(batch, schema) for batch in _emptied(batches)], schema)
        while True:
            with suppress(_Unsettled):
                schema, converted = self._trial_pass()
                return self._pa.Table.from_batches(list(converted), schema)

    def write_parquet(self, output: Callable[[], AbstractContextManager[BinaryIO]], is_atomic: bool) -> None:
        """Write to the stream that `output` opens. `is_atomic` says that an exception takes back what was written."""
        while True:
            with suppress(_Unsettled):
                schema, batches = self._trial_pass() if is_atomic and self._can_repeat else self._only_pass()
                with output() as stream, pyarrow("pyarrow.parquet").ParquetWriter(stream, schema) as writer:
                    for group in _row_groups(batches):
                        writer.write_table(self._pa.Table.from_batches(group))
                return

    def _trial_pass(self) -> _ArrowPass:
        """Start a pass with the types of its first rows. It raises `_Unsettled` where it meets others."""
        held, rest = self._first_batches()

        def start_again(route: Route) -> None:
            raise _Unsettled

        schema = self._schema()
        return schema, self._all_converted(held, rest, schema, start_again)

    def _only_pass(self) -> _ArrowPass:
        """Start a pass whose rows cannot be taken back. If it has times, as many as possible are looked at first."""
        held, rest = self._first_batches()
        if routes := self._time_routes():
            for batch in islice(rest, _LOOK_AHEAD - len(held)):
                held.append(batch)
                self._learn(batch)
            if len(held) == _LOOK_AHEAD and self._can_repeat:
                for batch in rest:
                    self._learn(batch)
                held, rest = [], self._batches()
            elif len(held) == _LOOK_AHEAD and is_allowed("precision"):
                self._units.far.update(routes)  # Only microseconds are sure to reach all that may come.
        schema = self._schema()
        return schema, self._all_converted(held, rest, schema, self._refuse_change)

    def _first_batches(self) -> tuple[list[Batch], Iterator[Batch]]:
        """Start a pass, and read on until each open column has had a value. Return what was read, and the rest."""
        batches = self._batches()
        held = []
        if self._open:
            for batch in islice(batches, _LOOK_AHEAD):
                held.append(batch)
                self._learn(batch)
                if not any(_is_unknown(self._kinds[index]) for index in self._open):
                    break
        return held, batches

    def _all_converted(
        self, held: list[Batch], rest: Iterator[Batch], schema: _ArrowSchema, on_change: Callable[[Route], None]
    ) -> Iterator[_ArrowBatch]:
        for batch in _emptied(held):
            yield self._converted(batch, schema)
        for batch in rest:
            if changed := self._learn(batch):
                on_change(changed)
            yield self._converted(batch, schema)

    def _refuse_change(self, route: Route) -> None:
        column = f"the column {brief('.'.join(route))}"
        if route in self._units.far and not is_allowed("precision"):
            reason = f"{column} was begun in nanoseconds, which do not reach a later value, and microseconds may round"
            refuse_unless_allowed("precision", reason, file=self._name, instead="read a file, and not a pipe")
        reason = f"{column} has values of another type than in its first rows: let its path name a field of one type"
        raise EncodeError(reason, file=self._name)

    def _time_routes(self) -> list[Route]:
        columns = zip(self._names, self._kinds, strict=True)
        return [route for name, kind in columns for route in time_routes((name,), kind)]

    def _learn(self, batch: Batch) -> Route | None:
        """Make the kinds and the units hold a batch. Return the route of one that had to change, if any."""
        far_before = set(self._units.far)
        changed: list[Route] = []
        for index, name in enumerate(self._names):
            found = self._kinds[index]
            if index in self._open:
                found = kind_in(batch.kinds[index])
                wider = common_kind([self._kinds[index], found])
                if wider != self._kinds[index]:
                    changed.append((name,))
                self._kinds[index] = wider
            if time_routes((name,), found):
                self._units.learn((name,), found, batch.values[index])
        return min([*changed, *(self._units.far - far_before)], default=None)

    def _schema(self) -> _ArrowSchema:
        columns = zip(self._names, self._kinds, strict=True)
        schema: _ArrowSchema = self._pa.schema([(name, self._arrow_type((name,), kind)) for name, kind in columns])
        return schema

    def _arrow_type(self, route: Route, kind: Kind) -> object:
        pa = self._pa
        if kind in TIMES:
            unit = self._units.unit(route)
            return pa.timestamp(unit, "UTC") if kind == "time" else pa.duration(unit)
        if not isinstance(kind, tuple):
            return getattr(pa, str(_NAMES.get(kind, kind)))()
        if kind[0] == "struct":
            return pa.struct([(name, self._arrow_type((*route, name), part)) for name, part in kind[1]])
        if kind[0] == "list":
            return pa.list_(self._arrow_type(route, kind[1]))
        return pa.map_(self._arrow_type(route, kind[1]), self._arrow_type(route, kind[2]))

    def _converted(self, batch: Batch, schema: _ArrowSchema) -> _ArrowBatch:
        arrow_types = schema.types
        arrays = []
        for index, (name, kind, values) in enumerate(zip(self._names, self._kinds, batch.values, strict=True)):
            if index in self._open and "json" in repr(kind):
                values = self._as_json(name, kind, batch.kinds[index], values)
            if far := self._units.far.intersection(time_routes((name,), kind)):
                self._refuse_rounding(far)
                values = [self._units.converted((name,), kind, value) for value in values]
            try:
                arrays.append(self._pa.array(values, arrow_types[index]))
            except (self._pa.ArrowException, OverflowError, UnicodeError) as error:
                raise EncodeError(f"the column {brief(name)} does not fit Arrow: {error}", file=self._name) from None
        converted: _ArrowBatch = self._pa.RecordBatch.from_arrays(arrays, schema=schema)
        return converted

    def _as_json(self, name: str, kind: Kind, kinds: list[Kind], values: list[object]) -> list[object]:
        if name not in self._mixed and any(own not in (None, kind) for own in kinds):
            self._mixed.add(name)
            warn(self._name, f"the column {brief(name)} has values of several types, so it holds JSON text")
        return [widened(own, value, kind) for own, value in zip(kinds, values, strict=True)]

    def _refuse_rounding(self, far: set[Route]) -> None:
        for route in sorted(far & self._units.fine):
            reason = (
                f"the column {brief('.'.join(route))} is rounded to microseconds, "
                "since Arrow's nanoseconds reach only 292 years from 1970 or from zero"
            )
            instead = "make columns of its .seconds and its .nanos"
            refuse_unless_allowed("precision", reason, file=self._name, instead=instead)


def _row_groups(batches: Iterator[_ArrowBatch]) -> Iterator[list[_ArrowBatch]]:
    group = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows += batch.num_rows
        size += batch.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield group
            group = []
            rows = size = 0
    if group:
        yield group


def _is_unknown(kind: Kind) -> bool:
    """Say whether a column has had no value yet, or only empty lists."""
    if isinstance(kind, tuple) and kind[0] == "list":
        return _is_unknown(kind[1])
    return kind is None


def _emptied(held: list[Batch]) -> Iterator[Batch]:
    """Take the batches out of a list one by one, so that each can be freed once it is converted."""
    while held:
        yield held.pop(0)
