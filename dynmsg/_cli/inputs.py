"""The options that say how to read FILE, and the opening of it."""

from __future__ import annotations

import builtins
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO

import click

import dynmsg
from dynmsg import COMPRESSIONS, FORMATS, Document, Error, Message
from dynmsg._cli import terminal
from dynmsg._cli.options import HEADERS, INCLUDE, SCHEMAS, FileName, complete_type, grouped, schema_from
from dynmsg.display import counted

if TYPE_CHECKING:
    from concurrent.futures import Executor

Files = str | Sequence[str]


class InputFlags:
    """How to read an input, and which of its records count.

    Attributes:
        variables: What --arg and --arg-file give, or None.
        executor: While an input is open, what --jobs or --scheduler asks for, or None.
    """

    def __init__(
        self,
        schemas: Sequence[str],
        include: Sequence[str],
        headers: Sequence[str],
        type: str | None,
        where: str | None = None,
        limit: int | None = None,
        from_compression: str | None = None,
        texts: Sequence[str] = (),
        contents: Sequence[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> None:
        if jobs and scheduler:
            raise click.UsageError("Give --jobs or --scheduler, not both.")
        self.schema = schema_from(schemas, include, headers) if schemas or headers else None
        self.type = type
        self.where = where
        self.limit = limit
        self.variables = _variables(texts, contents) if texts or contents else None
        self.executor: Executor | None = None
        self._jobs = jobs or 1
        self._scheduler = scheduler
        self._options = {"compression": from_compression, **options}

    def _workers(self) -> AbstractContextManager[Executor | None]:
        if self._jobs == 1 and not self._scheduler:
            return nullcontext()
        from dynmsg._cli import executors

        return executors.cluster(self._scheduler) if self._scheduler else executors.processes(self._jobs)

    def document(
        self,
        files: Files,
        cls: builtins.type[Message] | None = None,
        fallback: str | None = None,
        name: str | None = None,
    ) -> Document[Message]:
        return dynmsg.open(
            _inputs(files), cls or self.type, schema=self.schema, fallback=fallback, name=name, **self._options
        )

    @contextmanager
    def open(
        self, files: Files, cls: builtins.type[Message] | None = None, fallback: str | None = None
    ) -> Iterator[Document[Message]]:
        """Open files, folders or `-`, with all their records. Long work inside the block gets a progress bar."""
        document: Document[Message] | None = None

        def measure() -> tuple[int, int | None]:
            return document.progress if document and document.is_stream else (0, None)

        try:
            with (
                self._workers() as self.executor,
                terminal.progress(_title(files), measure),
                self.document(files, cls, fallback) as document,
            ):
                yield document
        except Error as error:
            if error.remedy and "skip_damaged" in error.remedy.options and "skip_damaged" not in self._options:
                error.remedy = None  # This command has no such flag.
            raise

    def check(self, files: Sequence[str]) -> Iterator[tuple[str, list[dynmsg.Finding]]]:
        done = 0

        def measure() -> tuple[int, int | None]:
            """One argument may stand for many files, and then the total is not known."""
            is_known = len(files) > 1 and done < len(files)
            return done, len(files) if is_known else None

        with self._workers() as executor, terminal.progress(_title(files), measure):
            inputs = map(_input, files)
            for checked in dynmsg.check_each(
                *inputs, type=self.type, schema=self.schema, executor=executor, **self._options
            ):
                done += 1
                yield checked

    @contextmanager
    def chosen(self, files: Files, fallback: str | None = None) -> Iterator[Document[Message]]:
        """Open files with only the records that --where and --limit choose."""
        with self.open(files, fallback=fallback) as document:
            yield document.filter(self.where, self.limit, variables=self.variables)


def names_files(argument: str) -> bool:
    """Say whether an argument that could also be a path or a statement is a URL, or names files that exist."""
    from glob import iglob

    if re.match(r"[A-Za-z][\w+.:-]+://", argument) or os.path.lexists(argument):
        return True
    return (" " not in argument or os.sep in argument) and any(iglob(argument))


def _title(files: Files) -> str:
    names = [files] if isinstance(files, str) else files
    if len(names) != 1:
        return counted(len(names), "file")
    return "standard input" if names[0] == "-" else os.path.normpath(names[0])


def _inputs(files: Files) -> str | BinaryIO | list[str | BinaryIO]:
    names = [files] if isinstance(files, str) else list(files)
    if names.count("-") > 1:
        raise click.UsageError("Only one FILE can be standard input.")
    return _input(names[0]) if len(names) == 1 else list(map(_input, names))


def _input(file: str) -> str | BinaryIO:
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("'-' reads standard input, but nothing is piped into it.")
    return sys.stdin.buffer if file == "-" else file


def _variables(texts: Sequence[str], contents: Sequence[str]) -> dict[str, object]:
    variables: dict[str, object] = {}
    context = click.get_current_context()
    others = repr([value for name, value in context.params.items() if name not in ("texts", "contents")])
    for flag, pairs, make in (("--arg", texts, dynmsg.Text), ("--arg-file", contents, FileName)):
        for name, equals, value in (pair.partition("=") for pair in pairs):
            if not (equals and name.isidentifier() and name.isascii()):
                raise click.UsageError(f"{flag} takes a name, '=' and the value, as in {flag} v=x, and not {name!r}.")
            if name in variables:
                raise click.UsageError(f"The variable {name} is given twice.")
            # `edit` leaves this to the library, which knows what its statements use.
            if context.command.name != "edit" and not re.search(rf"\${name}\b", others):
                remark = f"${name} is not used; in double quotes, the shell replaces it first"
                if context.command.name == "convert":  # Its condition would choose other records to write.
                    raise dynmsg.ArgumentValueError(remark)
                terminal.note(remark, "warning")
            variables[name] = make(value)
    return variables


_READING = (
    SCHEMAS,
    INCLUDE,
    HEADERS,
    click.option(
        "-t", "--type", metavar="NAME", shell_complete=complete_type, help="The message type, or raw for none."
    ),
    click.option(
        "--from", "format", type=click.Choice(FORMATS), metavar="FORMAT", help="The input's format, if detection fails."
    ),
    click.option("--from-compression", type=click.Choice(COMPRESSIONS), help="Its compression, likewise."),
    click.option("--encoding", type=click.Choice(["base64", "hex"]), help="The file, or each line, is such text."),
    click.option(
        "--prefix", type=click.IntRange(min=0), default=0, metavar="N", help="N bytes come before the message."
    ),
    click.option("--ignore-unknown", is_flag=True, help="Skip names in text, JSON or YAML that the schema lacks."),
)
_CHOOSING = (
    click.option("--where", metavar="CONDITION", help="Only the records for which this holds."),
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N of those."),
    click.option("--skip-damaged", is_flag=True, help="Pass over damaged records, and count them."),
    click.option("--arg", "texts", multiple=True, metavar="NAME=TEXT", help="$NAME is this text (repeatable)."),
    click.option(
        "--arg-file", "contents", multiple=True, metavar="NAME=FILE", help="$NAME is this file's content (repeatable)."
    ),
)
_SHARING = (
    click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Work on N files at once."),
    click.option("--scheduler", metavar="ADDRESS", help="Work on the files on this Dask cluster."),
)

# By what a command reads: one message, one file's records, several files' messages, or their records.
message_options = grouped("source", InputFlags, *_READING)
source_options = grouped("source", InputFlags, *_READING, *_CHOOSING)
files_options = grouped("source", InputFlags, *_READING, *_SHARING)
dataset_options = grouped("source", InputFlags, *_READING, *_CHOOSING, *_SHARING)
