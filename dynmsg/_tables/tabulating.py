"""Rows as each kind of table, and a document's rows for a path."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from dynmsg._documents.running import tasks
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.matching import refuse_empty
from dynmsg._errors import ArgumentValueError, Remedy
from dynmsg._formats.style import BYTES_STYLES, USUAL, Style
from dynmsg._paths.scanner import Variables
from dynmsg._paths.syntax import parse_path
from dynmsg._tables import table_text
from dynmsg._tables.arrow import ArrowTable
from dynmsg._tables.batches import Batch, Table, counts_of
from dynmsg._tables.cells import Kind, spelled_for_json

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Rows:
    """Named columns, and a way to go through their rows.

    Args:
        name: What warnings call the source.
        declared: Each column's kind, or `OPEN`.
        source: Starts a pass.
        refuse_empty: If there must be rows, raises the error for none.
    """

    is_count_of_values = False  # Whether it is counts with one value each, which are printed as `uniq -c` does.
    can_repeat = True

    def __init__(
        self,
        name: str,
        names: list[str],
        declared: list[Kind],
        source: Callable[[], Iterator[Batch]],
        refuse_empty: Callable[[], object] | None,
    ) -> None:
        self.name = name
        self.names = names
        self._declared = declared
        self._source = source
        self._refuse_empty = refuse_empty

    def batches(self) -> Iterator[Batch]:
        """Start a pass. If there must be rows, the error comes now, before any output."""
        batches = self._source()
        if self._refuse_empty is None:
            return batches
        first = next(batches, None)
        if first is None:
            self._refuse_empty()
            return batches
        return chain([first], batches)

    def arrow(self) -> ArrowTable:
        return ArrowTable(self.name, self.names, self._declared, self.batches, self.can_repeat)

    def table(self) -> object:
        return self.arrow().table()

    def text(self, format: str | None, style: Style, exact: bool, is_for_screen: bool) -> Iterator[str]:
        """Return the rows in a format of text. With none, they are for people. Only a screen gets long values cut."""
        refuse_style(style._replace(bytes=None) if style.bytes in BYTES_STYLES else style)
        spell = spelled_for_json if style.bytes == "base64" else table_text.text_or_base64
        if style.bytes == "text" and format in ("json", "jsonl"):
            raise ArgumentValueError("JSON has bytes only in base64", remedy=Remedy("leave out {bytes}"))
        if format not in (None, "table", "csv", "json", "jsonl", "yaml"):
            raise ArgumentValueError(f"rows cannot be written as {format}: use table, csv, jsonl, yaml or parquet")
        batches = self.batches()
        if format == "csv":
            return table_text.csv(self.name, self.names, batches, spell, exact)
        if format in ("json", "jsonl"):
            return table_text.json_lines(self.names, batches)
        if format == "yaml":
            return table_text.yaml_list(self.names, batches, tags_text=style.bytes == "text")
        if format is None and self.is_count_of_values:
            return table_text.count_lines(batches, spell)
        return table_text.aligned(self.names, batches, spell, cuts=is_for_screen)


class Tabulation(Rows):
    """The rows of one path.

    Args:
        count: Give each distinct row once, after its count.
        must_match: No rows are a `NoMatchError`.
    """

    def __init__(
        self,
        dataset: Dataset,
        path: str,
        variables: Variables,
        executor: Executor | None,
        *,
        count: bool = False,
        must_match: bool = False,
    ) -> None:
        parsed = parse_path(path, variables)
        table = Table(parsed, dataset)
        shared = executor if dataset.is_several and tasks.can_share(dataset, executor) else None

        def source() -> Iterator[Batch]:
            if shared:
                batches = tasks.gathered(dataset, partial(_batches, path, variables, count), shared)
            else:
                batches = table.batches(dataset.start())
            return counts_of(batches, are_counted=bool(shared)) if count else batches

        names, declared = table.names, table.declared
        if count:
            names = [_name_of_counts(names), *names]
            declared = ["int64", *declared]
        refuse = partial(refuse_empty, dataset, parsed) if must_match else None
        super().__init__(dataset.name, names, declared, source, refuse)
        self.is_count_of_values = count and len(names) == 2 and not table.is_row
        self.can_repeat = dataset.files.can_reopen or not dataset.is_stream


def _name_of_counts(names: list[str]) -> str:
    """Return a name for the column of counts that none of the others has."""
    for name in ("count", "count_"):
        if name not in names:
            return name
    return f"count of {' '.join(names)}"


def refuse_style(style: Style) -> None:
    for option in style._fields:
        if getattr(style, option) != getattr(USUAL, option):
            remedy = Remedy(f"leave out {{{option}}}")
            raise ArgumentValueError("an option for messages does not apply to rows", remedy=remedy)


def _batches(path: str, variables: Variables, count: bool, part: Dataset) -> Iterator[Batch]:
    batches = Table(parse_path(path, variables), part).batches(part.start())
    return counts_of(batches) if count else batches
