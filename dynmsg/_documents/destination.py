"""Where a document is written: a file, a model's folder or an open stream, and in which format and compression."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, islice
from typing import Any, BinaryIO, TypeGuard

from dynmsg._documents import losses, same_layout
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.pack import companions_of, has_links
from dynmsg._documents.read_write import FilePath, hints_of
from dynmsg._documents.steps import Step
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EditError, Remedy, warn
from dynmsg._files import urls
from dynmsg._files.atomic import atomic_write, descriptor_of
from dynmsg._files.file_names import are_siblings, path_text
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import COMPRESSIONS, FORMATS, choice
from dynmsg._files.wrapping import BARE
from dynmsg._files.writing import packed, write_to
from dynmsg._formats.style import USUAL, Style
from dynmsg._messages.interface import Message


class _Unchanged(Exception):
    """Abandons the rewriting of a file that would be the same."""


class Destination:
    """An output. What the options and its name leave open is as in the input.

    Attributes:
        name: The file or folder, or None for an open stream.
        is_folder: Whether it is a new folder, which gets copies of the input's companion files.
        is_input: Whether it replaces the input.
        is_alike: Whether it has the input's format and compression.
    """

    def __init__(
        self,
        origin: Origin,
        target: FilePath | BinaryIO,
        format: str | None,
        compression: str | None,
        *,
        style: Style = USUAL,
        must_choose: bool = False,
    ) -> None:
        """With `must_choose`, the options or the name must say something about the format or the compression."""
        self._origin, self._opened = origin, origin.input()
        self._style = style
        self._stream = target if is_stream(target) else None
        self.name = name = None if self._stream is not None else path_text(target)
        source = origin.path
        companions = companions_of(source) if source else None
        if name and source and companions and same_file(name, os.path.dirname(source)):
            self.name = name = source
        replaced = name if name and descriptor_of(name) is None else None
        self.is_input = bool(replaced and source and same_file(replaced, source))
        now = Stamp.of(replaced) if replaced else None
        is_redirected_input = now and origin.stamp and now.identity == origin.stamp.identity
        self._stamp = origin.stamp if self.is_input or is_redirected_input else None

        # A file that is edited in place stays as it is, whatever its name says.
        hints = hints_of(name) if name and (must_choose or not self.is_input) else None
        chosen = choice("format", format, FORMATS) if format is not None else hints.format if hints else None
        packing = hints.compression if hints else None
        if compression is not None:
            choice("compression", compression, COMPRESSIONS)
        elif name and hints and not os.path.isdir(name):
            packing = hints.compression_to_write()
        is_file = bool(chosen or packing or compression not in (None, "none"))
        self.is_folder = bool(name and companions and companions.wants_folder(name, is_file))
        if self.is_folder and any(map(urls.is_url, (name or "", source or ""))):
            reason = (
                "a model's other files are copied only between local folders: name a file, or copy the folder first"
            )
            raise ArgumentValueError(reason, file=name)
        if must_choose and not (chosen or packing or self.is_folder):
            reason = f"the output's name does not tell which of {', '.join(FORMATS)} to write"
            raise ArgumentValueError(reason, file=name, remedy=Remedy("give the format with {format}"))
        # To an edit, a name such as .bin or .json says only the syntax, and the framing stays.
        keeps_framing = format is None and not must_choose and chosen == FORMATS[origin.format].syntax.name
        self.format = origin.format if keeps_framing or not chosen else chosen
        keeps_compression = name and (hints is None or not chosen)
        self.compression = compression or packing or (origin.compression if keeps_compression else "none")
        self.is_alike = (self.format, self.compression) == (origin.format, origin.compression)

        if name and not (hints or compression) and self.compression == "none" and (suffix := hints_of(name).packing):
            warn(name, f"the name says {suffix}, but the file is not compressed, and stays so")
        self._companions = companions if self.is_folder else companions_of(name) if name else None
        if name and self._companions and (self.is_folder or (self.is_input and not self.is_alike)):
            self._companions.check_target(name, self.is_folder, self.format, self.compression)
        self._wrapping = BARE
        if self.format == origin.format and not must_choose:
            wrapping = self._opened.wrapping
            self._wrapping = wrapping._replace(spelling=None) if packing and not self.is_alike else wrapping

    def write_edited(self, rows: Iterator[Row], steps: Sequence[Step]) -> bool:
        """Write with the input's layout where it can be kept. Return False if the file is left as it is."""
        with self._linked_files(rows) as rows:
            return self._write_edited(rows, steps)

    def write_afresh(self, rows: Iterator[Row], expects_comments: bool) -> None:
        """Write without the input's layout. Warn of its comments if the user may expect to keep them."""
        with self._linked_files(rows) as rows:
            self._write_afresh(rows, expects_comments)

    @contextmanager
    def _linked_files(self, rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
        """Yield the rows again, with the files that a single message names copied beside the output."""
        origin = self._origin
        if origin.is_stream or not (origin.local_file and origin.type and has_links(origin.type)):
            yield rows
            return
        from dynmsg._documents.linked_files import going_along

        single, folder = list(rows), os.path.dirname(os.path.abspath(origin.local_file))
        with going_along(single[0][2], folder, self.name, self.format) if single else nullcontext():
            yield iter(single)

    def _write_edited(self, rows: Iterator[Row], steps: Sequence[Step]) -> bool:
        if self.is_input and self.is_alike and not any(step.drops_records for step in steps):
            rows = self._unless_unchanged(rows)
        origin, opened = self._origin, self._opened
        try:
            if origin.format == self.format and self._style == USUAL and same_layout.can_keep(origin, opened, steps):
                pieces = same_layout.pieces(origin, opened, rows, steps)
                first = list(islice(pieces, 1))  # A single message fails before any output is touched.
                with self._output() as stream:
                    stream.writelines(packed(chain(first, pieces), self.compression, self._wrapping, self.name))
            else:
                self._write_afresh(rows, expects_comments=origin.format == "yaml" or origin.format == self.format)
        except _Unchanged:
            return False
        return True

    def _write_afresh(self, rows: Iterator[Row], expects_comments: bool) -> None:
        with ExitStack() as watches:
            if expects_comments or self.is_input:
                watches.enter_context(losses.of_comments(self._opened))
            if self.is_input and self._origin.ignore_unknown and FORMATS[self._origin.format].is_text:
                watches.enter_context(losses.of_unknown_names(self._opened))
            messages: Iterable[Message] = (message for _, _, message in rows)
            options: dict[str, Any] = {"style": self._style, "wrapping": self._wrapping}
            if self._stream is not None:
                write_several(self._stream, messages, self.format, self.compression, **options)
                return
            single = [] if self._origin.is_stream else list(messages)
            content = single[0] if single else messages
            with self._output() as stream:
                count = write_to(stream, content, self.format, self.compression, name=self.name, **options)
                if self.is_input and self._origin.skipped > count:  # As when the type is wrong.
                    reason = "most records would be dropped as damaged: check the type, or write to another file"
                    raise EditError(reason, file=self.name)

    def warn_of_stale_files(self) -> None:
        """After an edit, say which files beside the output describe the old content."""
        if self.name and self._companions:
            self._companions.warn_if_stale(self.name if self.is_folder else os.path.dirname(self.name))

    def _unless_unchanged(self, rows: Iterator[Row]) -> Iterator[Row]:
        is_changed = False
        for row in rows:
            is_changed = is_changed or row[1] is not row[2]
            yield row
        if not (is_changed or self._origin.skipped):
            self._origin.check_unchanged()
            raise _Unchanged

    @contextmanager
    def _output(self) -> Iterator[BinaryIO]:
        """Yield the stream to write to. Any exception leaves a file or a folder as it was."""
        if self.name is None:
            assert self._stream is not None
            yield self._stream
        elif self.is_folder:
            assert self._companions is not None
            self._origin.check_unchanged()  # Otherwise the companions may be those of another message.
            with self._companions.copied(self._origin.name, self.name, self.format) as file, atomic_write(file) as out:
                yield out
        else:
            with atomic_write(self.name, self._stamp) as out:
                yield out


def is_stream(target: FilePath | BinaryIO) -> TypeGuard[BinaryIO]:
    if isinstance(target, io.TextIOBase):
        raise ArgumentTypeError("expected a binary stream, got a text stream")
    return hasattr(target, "writelines")


def write_several(
    stream: BinaryIO, messages: Iterable[Message], format: str, compression: str = "none", **options: Any
) -> None:
    """Write messages as `write_to` does. But several as JSON are lines, and as text have blank lines between them."""
    for_several = "jsonl" if format == "json" else format
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    try:
        first += islice(remaining, 1)
    except Exception:
        write_to(stream, first, for_several, compression, **options)  # What was sound goes out before the error.
        raise
    if len(first) == 1:
        write_to(stream, first[0], format, compression, **options)
    elif format != "text" or compression != "none":
        write_to(stream, chain(first, remaining), for_several, compression, **options)
    else:
        for index, message in enumerate(chain(first, remaining)):
            stream.write(b"\n" if index else b"")
            write_to(stream, message, format, **options)


def refuse_second_input(source: str, target: FilePath | BinaryIO, format: str | None) -> None:
    """Refuse a target that looks like another input, as when a shell's pattern matches two files."""
    if is_stream(target) or not urls.is_file(name := path_text(target)) or descriptor_of(name) is not None:
        return
    named = hints_of(name).format
    is_its_stream = named and FORMATS[named].stream_name == format and hints_of(source).format != named
    if are_siblings(source, name) and not same_file(source, name):
        problem = f"is named like another shard of {source}"
    elif format and named not in (None, format) and not is_its_stream:
        problem = f"its name says {named}, not {format}"
    else:
        return
    remedy = Remedy("to replace this file, use {force}")
    raise ArgumentValueError(f"this file exists and {problem}", file=name, remedy=remedy)


def same_file(one: str, other: str) -> bool:
    try:  # The paths are compared first, since another process may replace the file between two looks at it.
        return os.path.realpath(one) == os.path.realpath(other) or os.path.samefile(one, other or os.curdir)
    except OSError:
        return False
