"""`open` and `Document`: what is in a file, with all that is needed to write it back the same way.

A document is a thin face on its `Dataset`. The modules that edit, write and report are imported by the methods that
need them, so that a command starts quickly.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeVar, cast, overload

from dynmsg._displayed import Displayed
from dynmsg._documents.opening.inputs import FilePath
from dynmsg._documents.opening.sources import Sources
from dynmsg._documents.running.dataset import Dataset, open_dataset
from dynmsg._documents.running.passes import size_of
from dynmsg._documents.running.steps import Apply, Filter, RandomShare, Replace, Step
from dynmsg._documents.saving.report import Report as Report
from dynmsg._errors import ArgumentTypeError, ParseError, described
from dynmsg._files.file_paths import absolute
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Stream
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Message
from dynmsg._schema.schema import Schema
from dynmsg.display import Line, text_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

    from dynmsg._api.read_write import StyleOptions
    from dynmsg._files.read_options import OpenOptions
    from dynmsg._paths.edit.patch import Patch
    from dynmsg._reports.differences import Difference

Variables = Mapping[str, object] | None
_M = TypeVar("_M", bound=Message)


@overload
def open(source: Sources, type: type[_M], **options: Unpack[OpenOptions]) -> Document[_M]: ...
@overload
def open(source: Sources, type: str | None = ..., **options: Unpack[OpenOptions]) -> Document[Any]: ...
def open(
    source: Sources,
    type: type[Message] | str | None = None,
    *,
    schema: Schema | None = None,
    format: str | None = None,
    compression: str | None = None,
    encoding: str | None = None,
    prefix: int = 0,
    ignore_unknown: bool = False,
    skip_damaged: bool = False,
    fallback: str | None = None,
    name: str | None = None,
) -> Document[Any]:
    """Open a file, a model's folder, a URL or a binary stream as a `Document`, with the options of `read_records`.

    A pattern, a folder of shards, or a list of any of these opens as one stream of records, all of one type.

    Opening finds the compression, the format and the type. Parsing, with its errors and warnings, waits until a message
    is needed. With `fallback="raw"`, binary data that no type fits is opened as `Raw` with a warning, as `show` does.
    `name` is the real path of a temporary copy, by which its format, its type and its project are found.
    """
    options = ReadOptions(schema, format, compression, encoding, prefix, ignore_unknown, skip_damaged, fallback, name)
    return Document(open_dataset(source, type, options))


class Document(Displayed, Generic[_M]):
    """One message or a stream of records, and how they were stored. `open` makes one.

    `edit`, `replace`, `apply`, `filter` and `sample` return a new document, and work only when a result is needed.
    Records are read one at a time, and from the file again for each use: it is a `FileError` if that has changed by
    then. A pipe can be read only once.

    Several methods take `variables`, as `dynmsg.edit` does; a `pathlib.Path` among them stands for the file's content.
    An `executor` is any `concurrent.futures.Executor`, and gets one task for each file. Work on a pipe or an open
    stream, and work under a limit, stays in the calling thread.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    @property
    def type(self) -> builtins.type[_M] | None:
        """The message class; None only for a stream with no records, whose type was not given."""
        return cast("type[_M] | None", self._dataset.type)

    @property
    def format(self) -> str:
        """One of `FORMATS`, as given or detected."""
        return self._dataset.format

    @property
    def compression(self) -> str:
        """One of `COMPRESSIONS`, as given or detected."""
        return self._dataset.compression

    @property
    def encoding(self) -> str | None:
        """`base64` or `hex`, if it was opened with one of them."""
        return self._dataset.files.first.encoding

    @property
    def name(self) -> str:
        """What errors call the source."""
        return self._dataset.name

    @property
    def files(self) -> list[str]:
        """The files that `save()` replaces: for a folder the one inside it, and none for a pipe or an open stream."""
        return self._dataset.files.paths

    @property
    def current_file(self) -> str:
        """The name of the file that the latest record came from."""
        latest = self._dataset.log.latest
        return (latest.file if latest else self._dataset.files.first).name

    @property
    def is_stream(self) -> bool:
        """Whether it holds records, and not a single message."""
        return self._dataset.is_stream

    @property
    def skipped(self) -> int:
        """How many damaged records have been passed over, since the last reading began."""
        return self._dataset.log.tally.skipped

    @property
    def progress(self) -> tuple[int, int | None]:
        """How many bytes have been read, and of how many if that is known. Another thread may ask at any time."""
        latest = self._dataset.log.latest
        return latest.progress if latest else (0, size_of(self._dataset.files))

    @property
    def message(self) -> _M:
        """The one message. It is a `ParseError` if there are several records, or none."""
        messages = list(islice(self, 2))
        if len(messages) != 1:
            raise ParseError(f"there are {'several' if messages else 'no'} records: use records()", file=self.name)
        return messages[0]

    def records(self, where: str | None = None, limit: int | None = None) -> Iterator[_M]:
        """Iterate over the records for which a condition holds, up to a limit. A single message is one record."""
        return iter(self.filter(where, limit, allow_empty=True))

    def __iter__(self) -> Iterator[_M]:
        return cast(Iterator[_M], (record.after for record in self._dataset.start().records()))

    def filter(
        self,
        where: str | None = None,
        limit: int | None = None,
        *,
        allow_empty: bool = False,
        variables: Variables = None,
    ) -> Document[_M]:
        """Return a document of only these records. A condition that holds for none is a `NoMatchError`."""
        if where is None and limit is None:
            return self
        return self._then(
            Filter(self._dataset.subject, where, limit, allow_empty, _read(variables)), _files_among(variables)
        )

    def sample(self, share: float, seed: int = 0) -> Document[_M]:
        """Return a document that has each record with this probability. The same seed and files give the same ones."""
        return self._then(RandomShare(self._dataset.subject, share, seed))

    def edit(
        self,
        *statements: str | tuple[str, object] | tuple[str, str, object] | Patch | os.PathLike[str] | Stream,
        where: str | None = None,
        limit: int | None = None,
        allow_empty: bool = False,
        variables: Variables = None,
    ) -> Document[_M]:
        """Return a document with the statements applied to each record, as `dynmsg.edit` applies them to a message.

        A statement may also be a `Patch`, or a patch file as a `pathlib.Path` or a stream. Records that `where` and
        `limit` leave out are kept as they are. "Matches nothing" is judged over all records.
        """
        from dynmsg._documents.running.edits import Edit, named

        edits = list(map(named, statements))
        step = Edit(self._dataset.subject, edits, where, limit, allow_empty, _read(variables))
        return self._then(step, _files_among(variables, *statements))

    def overlay(
        self,
        *overlays: FilePath,
        keys: Mapping[str, str] | None = None,
        where: str | None = None,
        limit: int | None = None,
        variables: Variables = None,
    ) -> Document[_M]:
        """Return a document with the messages in some files merged into each record, as `*=` merges, zeros included.

        A list with a key, from `keys` or from the project, gets each element merged into the one with the same key.
        """
        from dynmsg._documents.running.edits import Edit, overlay_of

        list_keys = self._dataset.list_keys(keys)
        edits = [overlay_of(path, list_keys) for path in overlays]
        step = Edit(self._dataset.subject, edits, where, limit, False, _read(variables))
        return self._then(step, (*_files_among(variables), *map(absolute, overlays)))

    def merge(
        self, base: Document[_M] | None, theirs: Document[_M], *, keys: Mapping[str, str] | None = None
    ) -> tuple[Document[_M], list[str]]:
        """Merge in what another document has changed since a base, as `dynmsg merge` does. With no base, all is new.

        Return the document to save, and the paths of the conflicts. If there are any, its message is this one's, but
        saving a text writes the merge with git's markers. `keys` are as for `diff`.
        """
        from dynmsg._documents.running.three_way import merge_step

        for other in (theirs,) if base is None else (base, theirs):
            if not isinstance(other, Document):
                raise ArgumentTypeError(f"expected a Document, as open() returns, got {described(other)}")
        others = (None if base is None else base._dataset), theirs._dataset
        step, conflicts = merge_step(others[0], self._dataset, others[1], self._dataset.list_keys(keys))
        files = tuple(absolute(path) for other in others if other for path in other.files.paths)
        return self._then(step, files), conflicts

    def replace(self, message: _M) -> Document[_M]:
        """Return a document with another message of the same type in the place of the one."""
        return self._then(Replace(self._dataset.subject, message))

    def apply(self, function: Callable[[_M], _M]) -> Document[_M]:
        """Return a document with a function's result in the place of each record."""
        if not callable(function):
            raise ArgumentTypeError(f"expected a function from message to message, got {described(function)}")
        return self._then(Apply(self._dataset.subject, cast(Callable[[Message], Message], function)))

    def save(
        self,
        target: FilePath | BinaryIO | None = None,
        *,
        format: str | None = None,
        compression: str | None = None,
        encoding: str | None = None,
        executor: Executor | None = None,
        **style: Unpack[StyleOptions],
    ) -> Report:
        """Write the document atomically, as `dynmsg edit` does. A file keeps its layout, and a model its other files.

        Args:
            target: A file, a folder or a binary stream. In a folder, each file gets its own name. By default the
                document's own files: one that changed after it was opened is refused, and one that would be the same
                is left alone.
            format, compression: By default what the target's suffixes say, else the document's own.
            encoding: `base64` or `hex`, for a target in such text. Each record gets a line.
            style: The options of `encode` for JSON and YAML. With any of them, the layout is not kept.

        All files are written, or none.

        Raises:
            LossError: Something would be lost, leaked or wrong, and `allow` does not permit it.
        """
        from dynmsg._documents.saving.destination import Form
        from dynmsg._documents.saving.saves import save

        form = Form(format, compression, Style(**style), is_edit=True, encoding=encoding)
        report, is_replaced = save(self._dataset, target, form, executor)
        if is_replaced:  # The files now have what the steps made, so this document goes on from there.
            self._dataset = self._dataset.after_saving()
        return report

    def convert(
        self,
        target: FilePath | BinaryIO,
        *,
        format: str | None = None,
        compression: str | None = None,
        encoding: str | None = None,
        unknown_fields: bool = False,
        force: bool = False,
        shards: int | None = None,
        rest: FilePath | None = None,
        executor: Executor | None = None,
        **style: Unpack[StyleOptions],
    ) -> Report:
        """Write the messages afresh, as `dynmsg convert` does: no layout is kept, and several files are joined.

        The target's name or `format` must tell the format. Without `force`, a file that exists is refused if it is in
        this one's format, since it may be another input. With `shards`, the records are split into that many files,
        named `TARGET-00000-of-0000N`. After `sample`, the file `rest` gets the records that were not taken. `encoding`
        is as for `save`, and the other options are those of `encode`.
        """
        from dynmsg._documents.saving.destination import Form
        from dynmsg._documents.saving.saves import convert

        form = Form(format, compression, Style(unknown_fields, **style), is_edit=False, encoding=encoding)
        return convert(self._dataset, target, form, force, shards, rest, executor)

    def preview(self, look: Callable[[Difference], object] = print) -> Report:
        """Run the edits and write nothing. `look` is called for each record that they change."""
        from dynmsg._documents.saving.saves import preview
        from dynmsg._reports.differences import change_of

        return preview(self._dataset, lambda record: look(change_of(record)))

    def diff(
        self,
        new: Document[_M],
        *,
        keys: Mapping[str, str] | None = None,
        ignore: str | Iterable[str] = (),
        tolerance: float = 0.0,
    ) -> Iterator[Difference]:
        """Compare two documents record by record, with the options of `dynmsg.diff`. Equal pairs are yielded too.

        The project's `keys` count too. What a model keeps in other files, such as its variables, is compared as well.
        """
        from dynmsg._reports.differences import compared, differ_for

        if not isinstance(new, Document):
            raise ArgumentTypeError(f"expected a Document, as open() returns, got {described(new)}")
        differ = differ_for(self._dataset, new._dataset, keys, ignore, tolerance)
        return compared(differ, self._dataset, new._dataset) if differ else iter(())

    def info(self, *, executor: Executor | None = None) -> dict[str, Any]:
        """Read every record, and return what `dynmsg info --to json` prints: the facts, and where the bytes go."""
        from dynmsg._reports.sizes import info

        return info(self._dataset, executor)

    def show(self, path: str = ".", *, whole: bool = False, variables: Variables = None) -> str:
        """Return what `dynmsg show` prints: YAML for people to read, cut to about 500 lines unless `whole`."""
        return "".join(map(text_of, self.outline(path, whole=whole, variables=variables)))

    def outline(self, path: str = ".", *, whole: bool = False, variables: Variables = None) -> Iterator[Iterable[Line]]:
        """Yield the lines of `show`, ready to be coloured, in one group for each record as it is read."""
        from dynmsg._reports.showing import outlines

        return outlines(self._dataset, path, _read(variables), whole)

    def export(
        self,
        path: str,
        stream: BinaryIO | FilePath,
        *,
        format: str | None = None,
        count: bool = False,
        exact: bool = False,
        variables: Variables = None,
        executor: Executor | None = None,
        **style: Unpack[StyleOptions],
    ) -> None:
        """Write what a path matches to a binary stream, or atomically to a file, as `dynmsg get` does.

        In a folder, which must be new or empty, each value gets a numbered file.

        Args:
            format: One of `EXPORT_FORMATS`. By default what the file's name says.
            count: Write each distinct value once, after its count, the commonest first.
            exact: Put no `'` before a CSV cell that a spreadsheet would run as a formula.
        """
        from dynmsg._tables.exporting import Query, export

        query = Query(path, _read(variables), count, exact, Style(**style))
        dataset = self._dataset._replace(also_read=self._dataset.also_read + _files_among(variables))
        export(dataset, query, stream, format, executor)

    def table(self, path: str = ".", *, variables: Variables = None, executor: Executor | None = None) -> Any:
        """Return a `pyarrow.Table` with a row for each match. It needs the extra `arrow`.

        The columns are those of the path's row step. Without one, they are a message's fields, or the one value.
        """
        from dynmsg._tables.tabulating import Tabulation

        return Tabulation(self._dataset, path, _read(variables), executor).table()

    def batches(self, path: str = ".", *, variables: Variables = None, executor: Executor | None = None) -> Any:
        """Return the rows of `table` as a `pyarrow.RecordBatchReader`, which holds only a few at a time."""
        from dynmsg._tables.tabulating import Tabulation

        return Tabulation(self._dataset, path, _read(variables), executor).arrow().reader()

    def close(self) -> None:
        """Close the file, for all documents that were made of it. Using one of them opens it again."""
        self._dataset.close()

    def __enter__(self) -> Document[_M]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Document {self.name!r} ({self.format})>"

    def _then(self, step: Step, also_read: tuple[str, ...] = ()) -> Document[_M]:
        return Document(self._dataset.then(step, also_read))

    def _whole_message(self) -> tuple[Message, str | None, str | None]:
        """For a pack's functions: return the one message, its path, and why reading has left out a part, if it has."""
        from dynmsg._reports.passed_over import PassedOver

        watch = PassedOver(self._dataset)
        records = list(islice(watch.records(), 2))
        if len(records) != 1:
            raise ParseError(f"expected one model, but there are {'several' if records else 'no'} records")
        watch.check_latest()
        return records[0].after, records[0].file.path, watch.reason()


def _files_among(variables: Variables, *statements: object) -> tuple[str, ...]:
    values = variables.values() if isinstance(variables, Mapping) else ()
    return tuple(absolute(value) for value in (*values, *statements) if isinstance(value, os.PathLike))


def _read(variables: Variables) -> Variables:
    if not variables:
        return variables
    from dynmsg._documents.opening.file_values import with_files

    return with_files(variables)
