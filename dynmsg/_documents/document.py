"""`open` and `Document`: what is in a file, with all that is needed to write it back the same way.

A document is an origin (`origin.py`) and the steps that lead on from it (`steps.py`). The modules that edit, write and
report are imported by the methods that need them, so that a command starts quickly.
"""

from __future__ import annotations

import builtins
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NamedTuple, TypeVar, cast, overload

from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.read_write import FilePath, open_input
from dynmsg._documents.steps import Apply, Filter, Replace, Step
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, ParseError, described
from dynmsg._files.reading import Stream
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Message
from dynmsg._schema.schema import Schema
from dynmsg.display import Line, text_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

    from dynmsg._documents.read_write import OpenOptions, StyleOptions
    from dynmsg._documents.reports.differences import Difference
    from dynmsg._paths.edit.patch import Patch

_M = TypeVar("_M", bound=Message)


@overload
def open(source: FilePath | Stream, type: type[_M], **options: Unpack[OpenOptions]) -> Document[_M]: ...
@overload
def open(source: FilePath | Stream, type: str | None = ..., **options: Unpack[OpenOptions]) -> Document[Any]: ...
def open(
    source: FilePath | Stream,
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
) -> Document[Any]:
    """Open a file, a model's folder or a binary stream as a `Document`. The arguments are those of `read_records`.

    Opening finds the compression, the format and the type. Parsing, with its errors and warnings, waits until a message
    is needed. With `fallback="raw"`, binary data that no type fits is opened as `Raw` with a warning, as `show` does.
    """
    opened = open_input(
        source,
        type,
        schema=schema,
        format=format,
        compression=compression,
        encoding=encoding,
        prefix=prefix,
        ignore_unknown=ignore_unknown,
        skip_damaged=skip_damaged,
        fallback=fallback,
        may_keep_file=True,
    )
    return Document(Origin(opened, schema, ignore_unknown, skip_damaged))


class Report(NamedTuple):
    """What a save did, or would do.

    Attributes:
        records: How many records the result has; 1 for a single message.
        changed: How many of them the edits changed.
        matches: For each statement or patch, its path or its file's name, and how many places each change matched.
        is_written: False after a preview, and if a file was left alone because it would have been the same.
    """

    records: int
    changed: int
    matches: list[tuple[str, list[int]]]
    is_written: bool


class Document(Generic[_M]):
    """One message or a stream of records, and how they were stored. `open` makes one.

    `edit`, `replace`, `apply` and `filter` return a new document, and do their work only when a result is needed.
    Records are read one at a time, and from the file again for each use: it is a `FileError` if that has changed by
    then. A pipe can be read only once.
    """

    def __init__(self, origin: Origin, steps: tuple[Step, ...] = ()) -> None:
        self._origin = origin
        self._steps = steps

    @property
    def type(self) -> builtins.type[_M] | None:
        """The message class; None only for a stream with no records, whose type was not given."""
        return cast("type[_M] | None", self._origin.type)

    @property
    def format(self) -> str:
        """One of `FORMATS`, as given or detected."""
        return self._origin.format

    @property
    def compression(self) -> str:
        """One of `COMPRESSIONS`, as given or detected."""
        return self._origin.compression

    @property
    def encoding(self) -> str | None:
        """`base64` or `hex`, if it was opened with one of them."""
        return self._origin.encoding

    @property
    def name(self) -> str:
        """What errors call the source."""
        return self._origin.name

    @property
    def files(self) -> list[str]:
        """The files that `save()` replaces: for a folder the one inside it, and none for a pipe or an open stream."""
        return [self._origin.file] if self._origin.file else []

    @property
    def is_stream(self) -> bool:
        """Whether it holds records, and not a single message."""
        return self._origin.is_stream

    @property
    def skipped(self) -> int:
        """How many damaged records have been passed over, since the last reading began."""
        return self._origin.skipped

    @property
    def progress(self) -> tuple[int, int | None]:
        """How many bytes have been read, and of how many if that is known. Another thread may ask at any time."""
        opened = self._origin.latest
        return (opened.consumed, opened.size) if opened else (0, None)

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
        return cast(Iterator[_M], (message for _, _, message in self._rows()))

    def filter(self, where: str | None = None, limit: int | None = None, *, allow_empty: bool = False) -> Document[_M]:
        """Return a document of only these records. A condition that holds for none is a `NoMatchError`."""
        return self if where is None and limit is None else self._then(Filter(self._origin, where, limit, allow_empty))

    def edit(
        self,
        *statements: str | tuple[str, object] | tuple[str, str, object] | Patch | os.PathLike[str] | Stream,
        where: str | None = None,
        limit: int | None = None,
        allow_empty: bool = False,
        variables: Mapping[str, object] | None = None,
    ) -> Document[_M]:
        """Return a document with the statements applied to each record, as `dynmsg.edit` applies them to a message.

        A statement may also be a `Patch`, or a patch file as a `pathlib.Path` or a stream. Records that `where` and
        `limit` leave out are kept as they are. "Matches nothing" is judged over all records.
        """
        from dynmsg._documents.edits import Edit, named

        return self._then(Edit(self._origin, list(map(named, statements)), where, limit, allow_empty, variables))

    def replace(self, message: _M) -> Document[_M]:
        """Return a document with another message of the same type in the place of the one."""
        return self._then(Replace(self._origin, message))

    def apply(self, function: Callable[[_M], _M]) -> Document[_M]:
        """Return a document with a function's result in the place of each record."""
        if not callable(function):
            raise ArgumentTypeError(f"expected a function from message to message, got {described(function)}")
        return self._then(Apply(self._origin, cast(Callable[[Message], Message], function)))

    def save(
        self,
        target: FilePath | BinaryIO | None = None,
        *,
        format: str | None = None,
        compression: str | None = None,
        executor: Executor | None = None,
        **style: Unpack[StyleOptions],
    ) -> Report:
        """Write the document atomically, as `dynmsg edit` does. A file keeps its layout, and a model its other files.

        Args:
            target: A file, a folder for a model, or a binary stream. By default the document's own file, which is
                refused if it changed after it was opened, and is left alone if it would be the same.
            format, compression: By default what the target's suffixes say, else the document's own.
            executor: Gets one task for each file. Work on a pipe or an open stream stays in this thread.
            style: The options of `encode` for JSON and YAML. With any of them, the layout is not kept.
        """
        from dynmsg._documents.destination import is_stream

        if target is None:
            target = self._origin.file
            if target is None:
                raise ArgumentValueError("a pipe or an open stream cannot be replaced: give a target", file=self.name)
            if format not in (None, self.format):
                raise ArgumentValueError(f"saving in place keeps the format, {self.format}: give a target", file=target)
        if executor is None or is_stream(target) or not self.files:
            report, is_replaced = self._save(target, format, compression, Style(**style))
        else:
            task = executor.submit(_saved_elsewhere, os.getpid(), self, target, format, compression, Style(**style))
            (report, is_replaced), caught = task.result()
            for warning in caught:
                warnings.warn(warning, stacklevel=2)
        if is_replaced:  # The file now has what the steps made, so this document goes on from there.
            self._origin, self._steps = self._origin.after_saving(), ()
        return report

    def _save(
        self, target: FilePath | BinaryIO, format: str | None, compression: str | None, style: Style
    ) -> tuple[Report, bool]:
        """Return the report, and whether the origin's file was replaced by one of the same format."""
        from dynmsg._documents.destination import Destination

        destination = Destination(self._origin, target, format, compression, style=style)
        count = _Count()
        is_written = destination.write_edited(count.of(self._rows()), self._steps)
        if count.changed:
            destination.warn_of_stale_files()
        return self._report(count, is_written), is_written and destination.is_input and destination.is_alike

    def convert(
        self,
        target: FilePath | BinaryIO,
        *,
        format: str | None = None,
        compression: str | None = None,
        unknown_fields: bool = False,
        force: bool = False,
        **style: Unpack[StyleOptions],
    ) -> Report:
        """Write the messages afresh, as `dynmsg convert` does: like `save`, but no layout is kept.

        The target's name or `format` must tell the format. Without `force`, a file that exists is refused if it is
        named like another shard of this one, or its name contradicts `format`. The other options are those of `encode`.
        """
        from dynmsg._documents.destination import Destination, refuse_second_input

        if not force:
            refuse_second_input(self.name, target, format)
        destination = Destination(
            self._origin, target, format, compression, style=Style(unknown_fields, **style), must_choose=True
        )
        count = _Count()
        destination.write_afresh(count.of(self._rows()), destination.format == self.format)
        if count.changed:
            destination.warn_of_stale_files()
        return self._report(count, True)

    def preview(self, look: Callable[[Difference], object] = print) -> Report:
        """Run the edits and write nothing. `look` is called for each record that they change."""
        from dynmsg._documents.reports.differences import changes

        count = _Count()
        for difference in changes(count.of(self._rows())):
            look(difference)
        return self._report(count, False)

    def diff(
        self,
        new: Document[_M],
        *,
        keys: Mapping[str, str] | None = None,
        ignore: str | Iterable[str] = (),
        tolerance: float = 0.0,
    ) -> Iterator[Difference]:
        """Compare two documents record by record, with the options of `dynmsg.diff`. Equal pairs are yielded too."""
        from dynmsg._documents.reports.differences import compared, differ_for

        if not isinstance(new, Document):
            raise ArgumentTypeError(f"expected a Document, as open() returns, got {described(new)}")
        differ = differ_for(self._origin, new._origin, keys, ignore, tolerance)
        return compared(differ, self._rows(), new._rows()) if differ else iter(())

    def info(self) -> dict[str, Any]:
        """Read every record, and return what `dynmsg info --to json` prints: the facts, and where the bytes go."""
        from dynmsg._documents.reports.sizes import info

        return info(self._origin, self._rows())

    def show(self, path: str = ".", *, whole: bool = False) -> str:
        """Return what `dynmsg show` prints: YAML for people to read, cut to about 500 lines unless `whole`."""
        return "".join(map(text_of, self.outline(path, whole=whole)))

    def outline(self, path: str = ".", *, whole: bool = False) -> Iterator[Iterable[Line]]:
        """Yield the lines of `show`, ready to be coloured, in one group for each record as it is read."""
        from dynmsg._documents.reports.showing import outlines

        return outlines(self._origin, self._rows(), path, self._limit(), whole)

    def export(self, path: str, stream: BinaryIO, *, format: str | None = None, **style: Unpack[StyleOptions]) -> None:
        """Write the exact values that a path matches to a binary stream, as `dynmsg get` does."""
        from dynmsg._documents.reports.exporting import export
        from dynmsg._documents.reports.matching import matches

        export(matches(self._origin, self._rows(), path, self._limit()), stream, format, Style(**style))

    def close(self) -> None:
        """Close the file, for all documents that were made of it. Using one of them opens it again."""
        self._origin.close()

    def __enter__(self) -> Document[_M]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Document {self.name!r} ({self.format})>"

    def _then(self, step: Step) -> Document[_M]:
        return Document(self._origin, (*self._steps, step))

    def _rows(self) -> Iterator[Row]:
        """Yield the rows after all steps. Nothing is read until the first is asked for."""
        rows = self._origin.rows()
        for step in self._steps:
            rows = step.run(rows)
        yield from rows

    def _limit(self) -> int | None:
        """Return the most records that the filters let through."""
        limits = (step.choice.limit for step in self._steps if isinstance(step, Filter))
        return min((limit for limit in limits if limit is not None), default=None)

    def _report(self, count: _Count, is_written: bool) -> Report:
        return Report(count.records, count.changed, [each for step in self._steps for each in step.matches], is_written)


class _Count:
    """Counts rows as they go by."""

    records = changed = 0

    def of(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self.records += 1
            self.changed += row[1] is not row[2]
            yield row


def _saved_elsewhere(
    caller: int,
    document: Document[_M],
    target: FilePath | BinaryIO,
    format: str | None,
    compression: str | None,
    style: Style,
) -> tuple[tuple[Report, bool], list[Warning | str]]:
    """Save as an executor's task. Warnings in another process would not reach the caller, so they are returned."""
    if os.getpid() == caller:
        return document._save(target, format, compression, style), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return document._save(target, format, compression, style), [each.message for each in caught]
