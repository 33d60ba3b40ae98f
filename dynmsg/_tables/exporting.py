"""The output of `get`: choosing between values, a table and an array, and writing it to a stream or a file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeVar, cast

from dynmsg._documents.opening.inputs import FilePath, hints_of
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.matching import matches, places_in, refuse_empty
from dynmsg._documents.running.passes import Pass, Record
from dynmsg._errors import ArgumentValueError, Remedy
from dynmsg._files import storage
from dynmsg._files.file_formats import EXPORT_FORMATS, FORMATS, choice, message_formats
from dynmsg._files.file_names import EXPORT_SUFFIXES, refuse_contradicting_name
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage.streams import is_written_directly, taking_all
from dynmsg._formats.style import USUAL, Style
from dynmsg._messages.interface import Message, type_of
from dynmsg._paths.places import Place
from dynmsg._paths.query.selection import bound
from dynmsg._paths.scanner import Variables
from dynmsg._paths.slots import Slot, Stored
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.syntax_tree import Path
from dynmsg._tables import exact_values

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from dynmsg._messages.storage.arrays import Array
    from dynmsg._tables.tabulating import Rows
    from dynmsg._wire.blocks import Block

_T = TypeVar("_T")
Target = FilePath | BinaryIO
Stage = Callable[[str], AbstractContextManager[BinaryIO]]


class Query(NamedTuple):
    """The arguments of `Document.export` that say what to write."""

    path: str
    variables: Variables
    counts: bool
    exact: bool
    style: Style


class ExportTarget:
    """A caller's stream, or a file that is written atomically and compressed as its name says.

    Args:
        format: One of `EXPORT_FORMATS`, or None for what the file's name says.
        stage: Gives the stream for a file's name. It knows which files were read, and refuses to replace one.

    Attributes:
        file: The file's name, or None for a stream.
        format: The one that is given or that the name asks for, if any.
    """

    def __init__(self, target: Target, format: str | None, stage: Stage) -> None:
        self._target, self._stage = target, stage
        self.file = None if hasattr(target, "writelines") else path_text(target)
        self.format = None if format is None else choice("format", format, EXPORT_FORMATS)
        if self.file is not None and self.format is None:
            self.format = _format_named(self.file)
        elif self.file is not None and self.format != "binary":  # That may be a bytes value, which suits any name.
            refuse_contradicting_name(self.file, self.format)

    @classmethod
    def made_from(cls, files: Sequence[str], target: Target, format: str | None) -> ExportTarget:
        """Return the target for what is read from some files, and not from a document."""
        from dynmsg._documents.saving.exports import staged_extract

        return cls(target, format, partial(staged_extract, files))

    @property
    def is_screen(self) -> bool:
        return hasattr(self._target, "isatty") and self._target.isatty()

    @property
    def is_staged(self) -> bool:
        """Whether an exception takes back what was written."""
        return self.file is not None and not is_written_directly(self.file)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.file is None:
            yield taking_all(cast(BinaryIO, self._target))
            return
        from tempfile import TemporaryFile

        from dynmsg._files.wrapping import BARE
        from dynmsg._files.writing import packed

        compression = hints_of(self.file).compression_to_write()
        with self._stage(self.file) as stream:
            if compression is None:
                yield stream
                return
            with TemporaryFile() as plain:
                yield cast(BinaryIO, plain)
                plain.seek(0)
                stream.writelines(packed(iter(partial(plain.read, 1 << 16), b""), compression, BARE, self.file))


def export(
    dataset: Dataset,
    query: Query,
    target: Target,
    format: str | None,
    executor: Executor | None,
) -> None:
    """Write what a query matches."""
    path = parse_path(query.path, query.variables)
    name = None if hasattr(target, "writelines") else path_text(target)
    if name and (name.endswith(("/", os.sep)) or storage.is_folder(name)):
        _into_folder(dataset, query, path, name, format, executor)
        return
    output = ExportTarget(target, format, partial(_staged, dataset, None))
    if output.format == "npy":
        _array(dataset, query, output, executor)
    elif query.counts or output.format in ("table", "csv", "parquet") or path.ends_in_row:
        from dynmsg._tables.tabulating import Tabulation

        rows = Tabulation(dataset, query.path, query.variables, executor, count=query.counts, must_match=True)
        write_table(rows, output, query.exact, query.style)
    else:
        form = exact_values.OutputForm(output.format, query.style, output.file)
        items = _over_files(dataset, query, partial(_values, query, form), executor)
        if not dataset.is_stream and (_is_binary(form) or (output.file and not path.steps)):
            first = list(islice((item for item in items if item is not None), 2))
            items = chain(first, items)
            if len(first) == 1 and isinstance(first[0], Message):
                output = _with_sidecars(dataset, first[0], target, output)
        with output.opened() as stream:
            exact_values.write(items, stream, form)


def _into_folder(
    dataset: Dataset, query: Query, path: Path, folder: str, format: str | None, executor: Executor | None
) -> None:
    from dynmsg._tables.value_files import write_each

    if query.counts or path.ends_in_row:
        raise ArgumentValueError("a table is one file, so it needs a file's name", file=folder)
    if format not in (None, *message_formats()):
        raise ArgumentValueError(f"each file has one value, so use one of {', '.join(message_formats())}", file=folder)
    form = exact_values.OutputForm(format or "binary", query.style, folder)
    write_each(dataset, _over_files(dataset, query, partial(_values, query, form), executor), folder, form)


def _staged(dataset: Dataset, message: Message | None, name: str) -> AbstractContextManager[BinaryIO]:
    from dynmsg._documents.saving.exports import staged_export

    return staged_export(dataset, name, message)


def _is_binary(form: exact_values.OutputForm) -> bool:
    """Say whether messages are copied whole, with all that the schema does not name. That is more than a look."""
    return form.format is not None and not FORMATS[form.format].is_text


def _with_sidecars(dataset: Dataset, message: Message, target: Target, output: ExportTarget) -> ExportTarget:
    """Return the target for a copy of one message. It may be a model, which is of no use without its weights."""
    from dynmsg._documents.saving import sidecars

    if output.file is None:
        sidecars.refuse_without_linked_files(message, dataset.path)
    elif output.format is not None:
        sidecars.refuse_unloadable(output.file, output.format, hints_of(output.file).compression or "none")
    return ExportTarget(target, output.format, partial(_staged, dataset, message))


def _format_named(name: str) -> str | None:
    """Return the one of `EXPORT_FORMATS` that a file's name asks for."""
    hints = hints_of(name)
    uncompressed = os.path.splitext(name)[0] if hints.compression else name
    suffix = os.path.splitext(uncompressed)[1].lower().removeprefix(".")
    if suffix in EXPORT_SUFFIXES:
        return EXPORT_SUFFIXES[suffix]
    return None if suffix == "txt" else hints.format


def _over_files(
    dataset: Dataset, query: Query, work: Callable[[Dataset], Iterator[_T]], executor: Executor | None
) -> Iterator[_T]:
    """Yield what some work gives for the document, which is at least one item for each match."""
    if executor is None or not dataset.is_several:
        yield from work(dataset)
        return
    from dynmsg._documents.running import tasks

    items = tasks.gathered(dataset, work, executor) if tasks.can_share(dataset, executor) else work(dataset)
    is_found = False
    for item in items:
        is_found = True
        yield item
    if not is_found:
        refuse_empty(dataset, parse_path(query.path, query.variables))


def _values(query: Query, form: exact_values.OutputForm, dataset: Dataset) -> Iterator[exact_values.Item]:
    path = parse_path(query.path, query.variables)
    pass_ = dataset.start(is_writing=_is_binary(form))
    if pass_.is_writing and not path.steps:
        return exact_values.items(_runs_of(_unaltered(matches(dataset, path, pass_), pass_)), form)
    if dataset.type and dataset.is_stream:
        return exact_values.items(_runs_in_records(dataset, path, pass_), form)
    return exact_values.items(_runs_of(matches(dataset, path, pass_)), form)


def _runs_of(found: Iterable[tuple[Record, list[Place]]]) -> Iterator[exact_values.Run]:
    for _, places in found:
        for slot, same in groupby(places, attrgetter("slot")):
            yield slot, map(attrgetter("value"), same)


def _runs_in_records(dataset: Dataset, path: Path, pass_: Pass) -> Iterator[exact_values.Run]:
    """Yield the matches in a stream. Where it can, it takes them straight from the bytes."""
    from dynmsg._tables.wire_columns import scanner_for

    assert dataset.type is not None
    binding = bound(path, type_of(dataset.type), schemas=dataset.schemas)
    scanner = scanner_for(binding, lambda slot: (slot, None))
    is_found = False

    def scan(block: Block, first: int) -> tuple[int, Iterator[exact_values.Run]]:
        assert scanner is not None
        slots: list[Slot] = []
        values: list[Stored] = []
        stop = scanner.scan(block, first, [slots], [values])
        remaining = iter(values)
        return stop, ((slot, list(islice(remaining, len(list(same))))) for slot, same in groupby(slots))

    for item in pass_.blocks() if scanner else pass_.records():
        for part in [item] if isinstance(item, Record) else pass_.through(item, scan):
            for run in _runs_of([(part, places_in(part, binding))]) if isinstance(part, Record) else part:
                is_found = True
                yield run
    if not is_found:
        refuse_empty(dataset, path)


def _unaltered(found: Iterator[tuple[Record, _T]], pass_: Pass) -> Iterator[tuple[Record, _T]]:
    for record, places in found:
        pass_.input.refuse_if_altered(record.after)
        yield record, places


def _arrays(query: Query, dataset: Dataset) -> Iterator[Array]:
    from dynmsg._tables import npy

    return npy.arrays(matches(dataset, parse_path(query.path, query.variables)))


def _array(dataset: Dataset, query: Query, output: ExportTarget, executor: Executor | None) -> None:
    from dynmsg._tables import npy
    from dynmsg._tables.tabulating import refuse_style

    refuse_style(query.style)
    if query.counts:
        raise ArgumentValueError("counts are a table, and not an array", remedy=Remedy("use {format:csv}"))
    found = list(_over_files(dataset, query, partial(_arrays, query), executor))
    is_one = len(found) == 1 and (dataset.limit == 1 or not dataset.is_stream)
    with output.opened() as stream:
        npy.write(dataset.name, found, is_one, stream)


def write_table(rows: Rows, output: ExportTarget, exact: bool, style: Style = USUAL) -> None:
    from dynmsg._tables.tabulating import refuse_style

    if output.format == "parquet":
        refuse_style(style)
        rows.arrow().write_parquet(output.opened, is_atomic=output.is_staged)
        return
    if output.file is not None and output.format is None:
        refuse_contradicting_name(output.file, "aligned columns")
    with output.opened() as stream:
        pieces = rows.text(output.format, style, exact, output.is_screen)
        stream.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
