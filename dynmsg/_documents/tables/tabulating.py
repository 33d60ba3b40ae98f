"""A document's rows for a path, as each kind of table."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from dynmsg._documents.content import Content
from dynmsg._documents.many import tasks
from dynmsg._documents.reports.matching import refuse_empty
from dynmsg._documents.tables import table_text
from dynmsg._documents.tables.arrow import ArrowTable
from dynmsg._documents.tables.batches import Batch, Table, counts_of
from dynmsg._documents.tables.cells import base64_of
from dynmsg._errors import ArgumentValueError, Remedy
from dynmsg._formats.style import USUAL, Style
from dynmsg._paths.syntax import Variables, parse_path

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Tabulation:
    """The rows of one path.

    Args:
        count: Give each distinct row once, after its count.
        must_match: No rows are a `NoMatchError`.
    """

    def __init__(
        self,
        content: Content,
        path: str,
        variables: Variables,
        executor: Executor | None,
        *,
        count: bool = False,
        must_match: bool = False,
    ) -> None:
        self._content, self._path, self._count, self._must_match = (
            content,
            parse_path(path, variables),
            count,
            must_match,
        )
        self._work = partial(_batches, path, variables, count)
        self._executor = executor if content.origin.is_several and tasks.can_share(content, executor) else None
        self._table = table = Table(self._path, content.origin)
        counter = next(
            name for name in ("count", "count_", f"count of {' '.join(table.names)}") if name not in table.names
        )
        self.names = [counter, *table.names] if count else table.names
        self._declared = ["int64", *table.declared] if count else table.declared

    def batches(self) -> Iterator[Batch]:
        """Start a pass. If the path must match, the error comes now, before any output."""
        content = self._content
        if self._executor:
            batches = tasks.gathered(content, self._work, self._executor)
            batches = counts_of(batches, are_counted=True) if self._count else batches
        else:
            batches = self._table.batches(content.origin, content.rows(in_bulk=True))
            batches = counts_of(batches) if self._count else batches
        if not self._must_match:
            return batches
        first = next(batches, None)
        if first is None:
            refuse_empty(content, self._path)
        return chain([first] if first else [], batches)

    def arrow(self) -> ArrowTable:
        return ArrowTable(self._content.origin.name, self.names, self._declared, self.batches)

    def table(self) -> Any:
        arrow, origin = self.arrow(), self._content.origin
        return arrow.until_settled(arrow.table, origin.can_reopen or not origin.is_stream)

    def text(self, format: str | None, style: Style, exact: bool) -> Iterator[str]:
        """Return the rows in a format of text. With none, they are for people."""
        refuse_style(style._replace(bytes=None) if style.bytes == "base64" else style)
        spell = base64_of if style.bytes else table_text.text_or_base64
        if format not in (None, "table", "csv", "json", "jsonl", "yaml"):
            raise ArgumentValueError(f"rows cannot be written as {format}: use table, csv, jsonl, yaml or parquet")
        batches = self.batches()
        if format == "csv":
            return table_text.csv(self._content.origin.name, self.names, batches, spell, exact)
        if format in ("json", "jsonl"):
            return table_text.json_lines(self.names, batches)
        if format == "yaml":
            return table_text.yaml_list(self.names, batches, spell)
        if format is None and self._count and len(self.names) == 2 and not self._table.is_row:
            return table_text.count_lines(batches, spell)
        return table_text.aligned(self.names, batches, spell)


def refuse_style(style: Style) -> None:
    if style != USUAL:
        option = next(name for name in style._fields if getattr(style, name))
        raise ArgumentValueError(
            "an option for messages does not apply to rows", remedy=Remedy(f"leave out {{{option}}}")
        )


def _batches(path: str, variables: Variables, count: bool, part: Content) -> Iterator[Batch]:
    batches = Table(parse_path(path, variables), part.origin).batches(part.origin, part.rows(in_bulk=True))
    return counts_of(batches) if count else batches
