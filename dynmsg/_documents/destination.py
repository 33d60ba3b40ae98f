"""Where a document is written: a file, a model's folder or an open stream, and in which format and compression."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import BinaryIO, TypeGuard

from dynmsg._documents import losses
from dynmsg._documents.origin import Origin, Row
from dynmsg._documents.pack import companions_of
from dynmsg._documents.read_write import FilePath, hints_of
from dynmsg._documents.steps import Filter, Step
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, EditError, Error, Remedy, located, warn
from dynmsg._files.atomic import atomic_write, descriptor_of
from dynmsg._files.file_names import are_siblings, path_text
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import COMPRESSIONS, FORMATS, choice, load
from dynmsg._files.writing import compressed, write_to
from dynmsg._formats.style import USUAL, Style
from dynmsg._messages.interface import Message, to_raw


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
        if name and source and companions and _same_file(name, os.path.dirname(source)):
            self.name = name = source
        replaced = name if name and descriptor_of(name) is None else None
        self.is_input = bool(replaced and source and _same_file(replaced, source))
        now = Stamp.of(replaced) if replaced else None
        is_redirected_input = now and origin.stamp and now.identity == origin.stamp.identity
        self._stamp = origin.stamp if self.is_input or is_redirected_input else None

        # A file that is edited in place stays as it is, whatever its name says.
        hints = hints_of(name) if name and (must_choose or not self.is_input) else None
        chosen = choice("format", format, FORMATS) if format is not None else hints.format if hints else None
        packed = hints.compression if hints else None
        if compression is not None:
            choice("compression", compression, COMPRESSIONS)
        elif name and hints and not os.path.isdir(name):
            packed = hints.compression_to_write()
        is_file = bool(chosen or packed or compression not in (None, "none"))
        self.is_folder = bool(name and companions and companions.wants_folder(name, is_file))
        if must_choose and not (chosen or packed or self.is_folder):
            reason = f"the output's name does not tell which of {', '.join(FORMATS)} to write"
            raise ArgumentValueError(reason, file=name, remedy=Remedy("give the format with {format}"))
        self.format = chosen or origin.format
        keeps_compression = name and (hints is None or not chosen)
        self.compression = compression or packed or (origin.compression if keeps_compression else "none")
        self.is_alike = (self.format, self.compression) == (origin.format, origin.compression)

        if name and not (hints or compression) and self.compression == "none" and (suffix := hints_of(name).packing):
            warn(name, f"the name says {suffix}, but the file is not compressed, and stays so")
        self._companions = companions if self.is_folder else companions_of(name) if name else None
        if name and self._companions and (self.is_folder or (self.is_input and not self.is_alike)):
            self._companions.check_target(name, self.is_folder, self.format, self.compression)
        if not chosen and self.format == "json" and "\n" not in (self._opened.text or "").strip():
            self.format = "jsonl"  # One line stays one line: it may be a stream of one record.

    def write_edited(self, rows: Iterator[Row], steps: Sequence[Step]) -> bool:
        """Write with the input's layout where it can be kept. Return False if the file is left as it is."""
        if self.is_input and self.is_alike and not any(isinstance(step, Filter) for step in steps):
            rows = self._unless_unchanged(rows)
        text = self._opened.text
        try:
            keeps_layout = self._origin.format == self.format and self._style == USUAL
            if text is not None and keeps_layout and (only := list(rows)):
                text = self._with_layout(text, only[0], steps)
                with self._output() as stream:
                    stream.writelines(compressed([text.encode()], self.compression))
            else:
                self.write_afresh(rows, expects_comments=self._origin.format == "yaml")
        except _Unchanged:
            return False
        return True

    def write_afresh(self, rows: Iterator[Row], expects_comments: bool) -> None:
        """Write without the input's layout. Warn of its comments if the user may expect to keep them."""
        with ExitStack() as watches:
            if expects_comments or self.is_input:
                watches.enter_context(losses.of_comments(self._opened))
            if self.is_input and self._origin.ignore_unknown and FORMATS[self._origin.format].is_text:
                watches.enter_context(losses.of_unknown_names(self._opened))
            messages: Iterable[Message] = (message for _, _, message in rows)
            if self._stream is not None:
                write_several(self._stream, messages, self.format, self.compression, self._style)
                return
            single = [] if self._origin.is_stream else list(messages)
            content = single[0] if single else messages
            with self._output() as stream:
                count = write_to(stream, content, self.format, self.compression, style=self._style, name=self.name)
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

    def _with_layout(self, text: str, row: Row, steps: Sequence[Step]) -> str:
        """Carry each step's changes of the one message into its text."""
        rewrite = load(FORMATS[self.format].syntax.rewriter)
        number, old, _ = row
        parsed = to_raw(old)
        try:
            for step in steps:
                ((_, _, new),) = step.run(iter([(number, old, old)]))  # It has kept its result.
                for stage, keep_zeros in step.stages(old, new) if new is not old else ():
                    options = {"keep_zeros": keep_zeros, "ignore_unknown": self._origin.ignore_unknown}
                    text = rewrite(text, to_raw(stage), old=parsed, **options)
                    parsed = None
                old = new
        except Error as error:
            raise located(error, file=self._origin.name) from None
        return text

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
    stream: BinaryIO, messages: Iterable[Message], format: str, compression: str = "none", style: Style = USUAL
) -> None:
    """Write messages to an open stream. Several as JSON are lines, and as text have blank lines between them."""
    for_several = "jsonl" if format == "json" else format
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    try:
        first += islice(remaining, 1)
    except Exception:
        write_to(stream, first, for_several, compression, style=style)  # What was sound goes out before the error.
        raise
    if len(first) == 1:
        write_to(stream, first[0], format, compression, style=style)
    elif format != "text" or compression != "none":
        write_to(stream, chain(first, remaining), for_several, compression, style=style)
    else:
        for index, message in enumerate(chain(first, remaining)):
            stream.write(b"\n" if index else b"")
            write_to(stream, message, format, style=style)


def refuse_second_input(source: str, target: FilePath | BinaryIO, format: str | None) -> None:
    """Refuse a target that looks like another input, as when a shell's pattern matches two files."""
    if is_stream(target) or not os.path.isfile(name := path_text(target)) or descriptor_of(name) is not None:
        return
    named = hints_of(name).format
    is_its_stream = named and FORMATS[named].stream_name == format and hints_of(source).format != named
    if are_siblings(source, name) and not _same_file(source, name):
        problem = f"is named like another shard of {source}"
    elif format and named not in (None, format) and not is_its_stream:
        problem = f"its name says {named}, not {format}"
    else:
        return
    remedy = Remedy("convert takes one input: to replace this file, use {force}")
    raise ArgumentValueError(f"this file exists and {problem}", file=name, remedy=remedy)


def _same_file(one: str, other: str) -> bool:
    try:  # The paths are compared first, since another process may replace the file between two looks at it.
        return os.path.realpath(one) == os.path.realpath(other) or os.path.samefile(one, other or os.curdir)
    except OSError:
        return False
