"""The output of `get`: choosing between values, a table and an array, and writing it to a stream or a file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

from dynmsg._documents.content import Content
from dynmsg._documents.read_write import EXPORT_FORMATS, FilePath, hints_of
from dynmsg._documents.reports import exact_values
from dynmsg._documents.reports.matching import matches, refuse_empty
from dynmsg._errors import ArgumentValueError, Remedy
from dynmsg._files.file_names import path_text
from dynmsg._files.tables import choice
from dynmsg._formats.style import USUAL, Style
from dynmsg._paths.syntax import Variables, parse_path

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from dynmsg._documents.tables.tabulating import Rows

Target = FilePath | BinaryIO
_BY_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet", ".npy": "npy"}


class Query(NamedTuple):
    """The arguments of `Document.export` that say what to write."""

    path: str
    variables: Variables
    counts: bool
    exact: bool
    style: Style


def export(content: Content, query: Query, target: Target, format: str | None, executor: Executor | None) -> None:
    path = parse_path(query.path, query.variables)
    format = format_for(content.origin.files, target, format)
    if format == "npy":
        _array(content, query, target, executor)
    elif query.counts or format in ("table", "csv", "parquet") or (path.steps and path.steps[-1].kind == "row"):
        from dynmsg._documents.tables.tabulating import Tabulation

        rows = Tabulation(content, query.path, query.variables, executor, count=query.counts, must_match=True)
        write_rows(rows, target, format, query.exact, query.style)
    else:
        with output(target) as stream:
            exact_values.write(
                _over_files(content, query, partial(_values, query, format), executor), stream, format, query.style
            )


def format_for(inputs: list[str], target: Target, format: str | None) -> str | None:
    """Return the format that is given or that a file's name asks for, and refuse a file that is one of the inputs."""
    format = None if format is None else choice("format", format, EXPORT_FORMATS)
    if hasattr(target, "writelines"):
        return format
    from dynmsg._documents.many.outputs import refuse_input

    refuse_input(inputs, path_text(target))
    return format or format_named(path_text(target))


def format_named(name: str) -> str | None:
    """Return the one of `EXPORT_FORMATS` that a file's name asks for."""
    hints = hints_of(name)
    suffix = os.path.splitext(os.path.splitext(name)[0] if hints.compression else name)[1].lower()
    if suffix in (".tsv", ".xlsx", ".xls", ".npz", ".arrow", ".feather"):
        raise ArgumentValueError(f"cannot write {suffix}", file=name, remedy=Remedy("choose a format with {format}"))
    return _BY_SUFFIX.get(suffix) or (None if suffix == ".txt" else hints.format)


@contextmanager
def output(target: Target) -> Iterator[BinaryIO]:
    """Yield a caller's stream, or one for a file, which is written atomically and compressed as its name says."""
    if hasattr(target, "writelines"):
        yield cast(BinaryIO, target)
        return
    from tempfile import TemporaryFile

    from dynmsg._files.atomic import atomic_write
    from dynmsg._files.wrapping import BARE
    from dynmsg._files.writing import packed

    name = path_text(target)
    compression = hints_of(name).compression_to_write()
    with atomic_write(name) as stream:
        if compression is None:
            yield stream
            return
        with TemporaryFile() as plain:
            yield cast(BinaryIO, plain)
            plain.seek(0)
            stream.writelines(packed(iter(partial(plain.read, 1 << 16), b""), compression, BARE, name))


def _over_files(content: Content, query: Query, work: Any, executor: Executor | None) -> Iterator[Any]:
    """Yield what some work gives for the document, which is at least one item for each match."""
    if executor is None or not content.origin.is_several:
        yield from work(content)
        return
    from dynmsg._documents.many import tasks

    is_found = False
    for item in tasks.gathered(content, work, executor) if tasks.can_share(content, executor) else work(content):
        is_found = True
        yield item
    if not is_found:
        refuse_empty(content, parse_path(query.path, query.variables))


def _values(query: Query, format: str | None, content: Content) -> Iterator[exact_values.Item]:
    return exact_values.items(matches(content, parse_path(query.path, query.variables)), format)


def _arrays(query: Query, content: Content) -> Iterator[Any]:
    from dynmsg._documents.tables import npy

    return npy.arrays(matches(content, parse_path(query.path, query.variables)))


def _array(content: Content, query: Query, target: Target, executor: Executor | None) -> None:
    from dynmsg._documents.tables import npy
    from dynmsg._documents.tables.tabulating import refuse_style

    refuse_style(query.style)
    if query.counts:
        raise ArgumentValueError("counts are a table, and not an array", remedy=Remedy("use {format:csv}"))
    found = list(_over_files(content, query, partial(_arrays, query), executor))
    with output(target) as stream:
        npy.write(
            content.origin.name, found, len(found) == 1 and (content.limit == 1 or not content.origin.is_stream), stream
        )


def write_rows(rows: Rows, target: Target, format: str | None, exact: bool, style: Style = USUAL) -> None:
    from dynmsg._documents.tables.tabulating import refuse_style

    if format != "parquet":
        pieces = rows.text(format, style, exact)
        with output(target) as stream:
            stream.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
        return
    refuse_style(style)
    arrow = rows.arrow()

    def write() -> None:
        with output(target) as stream:
            arrow.write_parquet(stream)

    arrow.until_settled(write, rows.can_repeat and not hasattr(target, "writelines"))
