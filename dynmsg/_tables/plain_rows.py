"""A table whose rows a pack makes itself, and that no path gives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

from dynmsg._documents.opening.inputs import FilePath
from dynmsg._errors import NoMatchError
from dynmsg._files.listing import is_stored
from dynmsg._tables import exporting
from dynmsg._tables.batches import Batch
from dynmsg._tables.tabulating import Rows

_BATCH = 4096


class PlainRows(Iterable[dict[str, Any]]):
    """Rows as dicts, as an Arrow table or in a file. A subclass says what they are, and yields them from `_tuples`.

    Args:
        name: What warnings call them.
        columns: By each column's name, a scalar type of protobuf.
        inputs: What they are read from. An export replaces none of these files.
        if_empty: What to say if an export has no rows.
    """

    def __init__(self, name: str, columns: Mapping[str, str], inputs: Sequence[object], if_empty: str) -> None:
        self._name = name
        self._columns = columns
        self._inputs = inputs
        self._if_empty = if_empty

    def _tuples(self) -> Iterator[tuple[object, ...]]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self._columns, row, strict=True)) for row in self._tuples())

    def table(self) -> Any:
        """Return the rows as a `pyarrow.Table`."""
        return self._rows(must_match=False).arrow().table()

    def export(self, target: BinaryIO | FilePath, *, format: str | None = None, exact: bool = False) -> None:
        """Write the rows as `Document.export` does. It is a `NoMatchError` if there are none."""
        files = [file for file in self._inputs if isinstance(file, str) and is_stored(file)]
        output = exporting.ExportTarget.made_from(files, target, format)
        exporting.write_table(self._rows(must_match=True), output, exact)

    def _rows(self, must_match: bool) -> Rows:
        refuse_empty = self._refuse_empty if must_match else None
        return Rows(self._name, list(self._columns), list(self._columns.values()), self._batches, refuse_empty)

    def _batches(self) -> Iterator[Batch]:
        tuples = self._tuples()
        while rows := list(islice(tuples, _BATCH)):
            columns = [list(column) for column in zip(*rows, strict=True)]
            yield Batch([[kind] * len(rows) for kind in self._columns.values()], columns)

    def _refuse_empty(self) -> None:
        raise NoMatchError(self._if_empty)
