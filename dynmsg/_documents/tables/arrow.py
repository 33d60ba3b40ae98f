"""Tables as pyarrow's objects, and as Parquet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from typing import Any, BinaryIO, TypeVar

from dynmsg._documents.tables.batches import Batch, kind_in
from dynmsg._documents.tables.cells import OPEN, Kind, common_kind, widened
from dynmsg._errors import EncodeError, brief, missing_extra, warn

_T = TypeVar("_T")
_LOOK_AHEAD = 16  # How many batches may be held while a column has had no value yet.
_GROUP_ROWS, _GROUP_BYTES = 1 << 16, 1 << 25  # The most in one row group of a Parquet file.
_NAMES = {"float": "float32", "double": "float64", "bool": "bool_", "bytes": "binary", "json": "string", None: "null"}


def pyarrow(module: str = "pyarrow") -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra("an Arrow table or a Parquet file", "arrow") from None


def arrow_type(kind: Kind) -> Any:
    pa = pyarrow()
    if isinstance(kind, tuple):
        if kind[0] == "struct":
            return pa.struct([(name, arrow_type(part)) for name, part in kind[1]])
        return (pa.list_ if kind[0] == "list" else pa.map_)(*map(arrow_type, kind[1:]))
    if kind in ("time", "duration"):  # Nanoseconds would not reach the years 1 and 9999, which often stand for "never".
        return pa.timestamp("us", "UTC") if kind == "time" else pa.duration("us")
    return getattr(pa, str(_NAMES.get(kind, kind)))()


class _Widens(EncodeError):
    """A batch has a kind that the schema, which is already given out, cannot hold."""


class ArrowTable:
    """Gives batches one schema. A column that protobuf's schema leaves open gets the kind of its first values.

    Args:
        batches: Starts a pass over the rows.
    """

    def __init__(self, name: str, names: list[str], declared: list[Kind], batches: Callable[[], Iterator[Batch]]):
        self._pa = pyarrow()
        self._name, self._names, self._batches = name, names, batches
        self._open = [index for index, kind in enumerate(declared) if kind == OPEN]
        self._kinds = [None if kind == OPEN else kind for kind in declared]
        self._warned: set[str] = set()

    def reader(self) -> Any:
        schema, batches = self._pass()
        return self._pa.RecordBatchReader.from_batches(schema, batches)

    def table(self) -> Any:
        schema, batches = self._pass()
        return self._pa.Table.from_batches(list(batches), schema)

    def write_parquet(self, stream: BinaryIO, compression: str = "snappy") -> None:
        schema, batches = self._pass()
        with pyarrow("pyarrow.parquet").ParquetWriter(stream, schema, compression=compression) as writer:
            group: list[Any] = []
            for batch in chain(batches, [None]):
                rows, size = sum(map(len, group)), sum(each.nbytes for each in group)
                if group and (batch is None or rows >= _GROUP_ROWS or size >= _GROUP_BYTES):
                    writer.write_table(self._pa.Table.from_batches(group))
                    group = []
                group.append(batch)

    def until_settled(self, work: Callable[[], _T], can_repeat: bool) -> _T:
        """Do some work with the rows. If a column turns out to need a wider type, start again with that."""
        while True:
            try:
                return work()
            except _Widens as error:
                if not can_repeat:
                    raise EncodeError(error.reason, file=error.file) from None

    def _pass(self) -> tuple[Any, Iterator[Any]]:
        batches, held = self._batches(), []
        for batch in batches if self._open else ():
            held.append(batch)
            self._widen(batch)
            if len(held) == _LOOK_AHEAD or not any(_is_unknown(self._kinds[index]) for index in self._open):
                break
        schema = self._pa.schema(zip(self._names, map(arrow_type, self._kinds), strict=True))
        return schema, (self._converted(batch, schema) for batch in chain(_emptied(held), batches))

    def _widen(self, batch: Batch) -> str | None:
        """Make the open columns' kinds hold a batch. Return the name of one that had to change, if any."""
        changed = None
        for index in self._open:
            old, found = self._kinds[index], kind_in(batch.kinds[index])
            self._kinds[index] = common_kind([old, found])
            changed = self._names[index] if self._kinds[index] != old else changed
        return changed

    def _converted(self, batch: Batch, schema: Any) -> Any:
        if changed := self._widen(batch):
            reason = f"the column {brief(changed)} has values of another type than in its first rows"
            raise _Widens(f"{reason}: let its path name a field of one type", file=self._name)
        arrays = []
        for index, (name, kind, values) in enumerate(zip(self._names, self._kinds, batch.values, strict=True)):
            if index in self._open and "json" in repr(kind):
                if any(each not in (None, kind) for each in batch.kinds[index]):
                    self._warn(f"the column {brief(name)} has values of several types, so it holds JSON text")
                values = [widened(own, value, kind) for own, value in zip(batch.kinds[index], values, strict=True)]
            if "'time'" in repr(kind) or "'duration'" in repr(kind):
                values = [self._in_microseconds(name, kind, value) for value in values]
            try:
                arrays.append(self._pa.array(values, schema.field(index).type))
            except (self._pa.ArrowException, OverflowError) as error:
                raise EncodeError(f"the column {brief(name)} does not fit Arrow: {error}", file=self._name) from None
        return self._pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _in_microseconds(self, name: str, kind: Kind, value: Any) -> Any:
        if value is None or not (isinstance(kind, tuple) or kind in ("time", "duration")):
            return value
        if kind[0] == "list":
            return [self._in_microseconds(name, kind[1], each) for each in value]
        if kind[0] == "map":
            return [(key, self._in_microseconds(name, kind[2], each)) for key, each in value]
        if kind[0] == "struct":
            return {key: self._in_microseconds(name, part, value.get(key)) for key, part in kind[1]}
        if value % 1000:
            self._warn(f"the column {brief(name)} drops what is below a microsecond; a column of its .nanos keeps that")
        return value // 1000

    def _warn(self, reason: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            warn(self._name, reason)


def _is_unknown(kind: Kind) -> bool:
    return kind is None or (kind[0] == "list" and _is_unknown(kind[1]))


def _emptied(held: list[Batch]) -> Iterator[Batch]:
    while held:
        yield held.pop(0)
