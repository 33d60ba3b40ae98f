"""Where output goes: a file, a SavedModel folder or standard output, in which format and compression."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import BinaryIO

import click

from dynmsg._api import hints_of
from dynmsg._cli import terminal
from dynmsg._documents.pack import Companions, companions_of
from dynmsg._errors import ArgumentValueError, EditError, warn
from dynmsg._files.atomic import atomic_write, descriptor_of
from dynmsg._files.file_names import are_siblings
from dynmsg._files.reading import Input
from dynmsg._files.stamps import Stamp
from dynmsg._files.tables import FORMATS
from dynmsg._files.writing import compressed, write_to
from dynmsg._messages.interface import Message


def refuse_terminal(format: str, compression: str = "none") -> None:
    if sys.stdout.isatty() and (not FORMATS[format].is_text or compression != "none"):
        raise click.UsageError("Binary output would garble the terminal: write to a file, or add --to yaml.")


def refuse_second_input(file: str, output: str, to: str | None) -> None:
    """Refuse a positional OUT that looks like another input, as when a shell's pattern matches two files."""
    if output == "-" or not os.path.isfile(output) or descriptor_of(output) is not None:
        return
    named = hints_of(output).format
    is_its_stream = named and FORMATS[named].stream_name == to and hints_of(file).format != named
    if are_siblings(file, output) and not _same_file(file, output):
        problem = f"is named like another shard of {file}"
    elif to and named not in (None, to) and not is_its_stream:
        problem = f"its name says {named}, not {to}"
    else:
        return
    reason = f"this file exists and {problem}; convert takes one IN: to replace this file, give it as -o OUT"
    raise ArgumentValueError(reason, file=output)


def print_messages(messages: Iterable[Message], format: str, compression: str = "none", unknown: bool = False) -> int:
    """Write to standard output, where several messages as JSON are lines, and as text have blank lines between."""
    remaining = iter(messages)
    first = list(islice(remaining, 1))
    try:
        first += islice(remaining, 1)
    except Exception:
        write_to(terminal.output(), first, _several(format), compression)  # What was sound goes out before the error.
        raise
    if len(first) == 1:
        return write_to(terminal.output(), first[0], format, compression, unknown_fields=unknown)
    if format != "text" or compression != "none":
        return write_to(terminal.output(), chain(first, remaining), _several(format), compression)
    count = 0
    for count, message in enumerate(chain(first, remaining), 1):
        terminal.output().write(b"\n" if count > 1 else b"")
        write_to(terminal.output(), message, format, unknown_fields=unknown)
    return count


def _several(format: str) -> str:
    return "jsonl" if format == "json" else format


class Destination:
    """An output. What the options and its name leave open is as in the input.

    Attributes:
        name: The file or folder, or None for standard output.
        is_input: Whether it replaces the input.
        is_alike: Whether it has the input's format and compression.
    """

    def __init__(
        self, opened: Input, name: str | None, to: str | None, compression: str | None, *, must_choose: bool = False
    ) -> None:
        self.opened = opened
        self.name = name = None if name in ("-", "/dev/stdout") else name
        self.companions = companions = companions_of(opened.path) if opened.path else None
        if name and opened.path and companions and _same_file(name, os.path.dirname(opened.path)):
            self.name = name = opened.path
        replaced = name if name and descriptor_of(name) is None else None
        self.is_input = bool(replaced and opened.path and _same_file(replaced, opened.path))
        now = Stamp.of(replaced) if replaced else None
        is_redirected_input = now and opened.stamp and now.identity == opened.stamp.identity
        self._stamp = opened.stamp if self.is_input or is_redirected_input else None
        hints = hints_of(name) if name and (must_choose or not self.is_input) else None
        named, packed = (hints.format, hints.compression) if hints else (None, None)
        if name and hints and not (compression or os.path.isdir(name)):
            packed = hints.compression_to_write()
        is_file = bool(to or named or packed or compression not in (None, "none"))
        self.is_folder = bool(name and companions and companions.wants_folder(name, is_file))
        if must_choose and not (to or named or packed or self.is_folder):
            raise click.UsageError(f"The output's name does not tell its format: add --to {'|'.join(FORMATS)}.")
        self.format = to or named or opened.format
        is_like_input = name and (hints is None or not (to or named))
        self.compression = compression or packed or (opened.compression if is_like_input else "none")
        self.is_alike = (self.format, self.compression) == (opened.format, opened.compression)
        if name and not (hints or compression) and self.compression == "none" and (suffix := hints_of(name).packing):
            warn(name, f"the name says {suffix}, but the file is not compressed, and stays so")
        if name is None:
            refuse_terminal(self.format, self.compression)
        elif (self.is_folder or (self.is_input and not self.is_alike)) and (own := self._own_companions()):
            own.check_target(name, self.is_folder, self.format, self.compression)
        if not (to or named) and self.format == "json" and "\n" not in (opened.text or "").strip():
            self.format = "jsonl"  # One line stays one line: it may be a stream of one record.

    def _own_companions(self) -> Companions | None:
        return self.companions if self.is_folder else companions_of(self.name or "")

    @contextmanager
    def stream(self) -> Iterator[BinaryIO]:
        """Yield the stream to write to. Any exception leaves a file or a folder as it was."""
        if self.name is None:
            yield terminal.output()
        elif self.is_folder:
            assert self.opened.path is not None
            assert self.companions is not None
            with self.companions.copied(self.opened.path, self.name, self.format) as file, atomic_write(file) as stream:
                yield stream
        else:
            with atomic_write(self.name, self._stamp) as stream:
                yield stream

    def write(self, messages: Iterable[Message], unknown_fields: bool = False) -> int:
        """Write a stream's records, or another input's one message, and return their number."""
        if self.name is None:
            return print_messages(messages, self.format, self.compression, unknown_fields)
        with self.stream() as stream:
            single = [] if self.opened.is_stream else list(messages)
            content = single[0] if single else messages
            count = write_to(
                stream, content, self.format, self.compression, unknown_fields=unknown_fields, name=self.name
            )
            if self.is_input and self.opened.skipped > count:  # As when the type is wrong.
                reason = "most records would be dropped as damaged: check the type, or write to another file"
                raise EditError(reason, file=self.name)
        return count

    def write_text(self, text: str) -> None:
        with self.stream() as stream:
            stream.writelines(compressed([text.encode()], self.compression))

    def warn_of_stale_files(self) -> None:
        """After an edit: say which files beside the output describe the old content."""
        if self.name and (own := self._own_companions()):
            own.warn_if_stale(self.name if self.is_folder else os.path.dirname(self.name))


def _same_file(one: str, other: str) -> bool:
    try:  # The paths are compared first, since another process may replace the file between two looks at it.
        return os.path.realpath(one) == os.path.realpath(other) or os.path.samefile(one, other or os.curdir)
    except OSError:
        return False
