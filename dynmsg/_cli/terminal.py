"""Standard output and standard error. Data is only ever text here: rich gets it in spans, never as markup."""

from __future__ import annotations

import errno
import io
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, TYPE_CHECKING, BinaryIO, cast

import click

from dynmsg import Error
from dynmsg.display import Line, escaped

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STYLES = {
    "key": "blue",
    "string": "green",
    "number": "cyan",
    "name": "magenta",
    "comment": "dim",
    "title": "bold",
    "added": "green",
    "removed": "red",
    "changed": "yellow",
    "error": "bold red",
    "warning": "bold yellow",
}
_PATIENCE = 0.5  # Seconds of work before a progress bar appears.


def prepare() -> None:
    """Make the standard streams fit for use, whatever the locale, and even if the process started without them."""
    # A closed input or output gets a stand-in that is open the wrong way, so that only using it is an error.
    for name, flags, mode in (("stdin", os.O_WRONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
        stream = getattr(sys, name)
        stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    if isinstance(sys.stdout.buffer, io.RawIOBase):  # As under PYTHONUNBUFFERED.
        whole = _FlushingWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(whole, sys.stdout.encoding, "backslashreplace", write_through=True)


class _FlushingWriter(io.BufferedWriter):
    """Holds nothing back, like an unbuffered file. But that may take a part of a write, and raise no error."""

    def write(self, data: ReadableBuffer, /) -> int:
        count = super().write(data)
        self.flush()
        return count


def is_closed_pipe(error: OSError) -> bool:
    """Say whether the reader of standard output has gone. Windows calls that an invalid argument."""
    is_invalid = sys.platform == "win32" and error.errno == errno.EINVAL and not isinstance(error, Error)
    return isinstance(error, BrokenPipeError) or is_invalid


def abandon(stream: IO[str]) -> None:
    """Drop all further output to a stream that failed, and with it the failure when Python flushes it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_unicode() -> bool:
    """Say whether standard output takes any character. What is not a terminal always gets UTF-8."""
    return not sys.stdout.isatty() or sys.stdout.encoding.lower().startswith("utf")


def safe(text: str) -> str:
    """Escape all that a terminal would act on or hide, but for line ends and tabs."""
    return escaped(text, keep="\n\t")


def _print(lines: Iterable[Line], stream: IO[str]) -> None:
    """Print in colour; only a terminal pays for importing rich."""
    from rich.console import Console
    from rich.text import Text

    console, remaining = Console(file=stream, soft_wrap=True, highlight=False), iter(lines)
    while batch := list(islice(remaining, 500)):
        pieces = [(safe(text), _STYLES.get(role, "")) for line in batch for text, role in (*line, ("\n", ""))]
        console.print(Text.assemble(*pieces), end="")


def _has_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def emit(lines: Iterable[Line]) -> None:
    """Print lines that are meant for people, in colour on a terminal."""
    if _has_colour(sys.stdout):
        _bar.stop()
        _print(lines, sys.stdout)
    else:
        output().writelines(safe("".join(text for text, _ in line) + "\n").encode() for line in lines)


def print_json(value: object) -> None:
    import json

    output().write(json.dumps(value, indent=2).encode() + b"\n")


def note(text: str, label: str = "") -> None:
    """Tell the user something on standard error. If nobody listens, the work goes on."""
    line = [(f"{label}: " if label else "", label), (text, "")]
    try:
        with _bar.paused():
            if label and _has_colour(sys.stderr):
                _print([line], sys.stderr)
            else:
                print(safe(line[0][0] + text), file=sys.stderr)
    except OSError:
        abandon(sys.stderr)


class _Screen:
    """Standard output on a terminal. Each write must end at a character's end."""

    def write(self, data: bytes) -> None:
        _bar.stop()
        sys.stdout.write(safe(data.decode(errors="backslashreplace").replace("\r\n", "\n")))
        sys.stdout.flush()

    def writelines(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self.write(piece)


def output() -> BinaryIO:
    """Return standard output for exact bytes. Only on a terminal are control characters escaped."""
    return cast(BinaryIO, _Screen()) if sys.stdout.isatty() else sys.stdout.buffer


def refuse_binary() -> None:
    if sys.stdout.isatty():
        raise click.UsageError("Binary output would garble the terminal: write to a file, or add --to yaml.")


class _Bar:
    """A progress bar on a thread of its own, which asks how far the work is, so the work itself pays nothing."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, name: str, measure: Callable[[], tuple[int, int | None]]) -> None:
        self._work = name, measure
        self._stopped.clear()
        self._thread = threading.Thread(target=self._run, args=(name, measure), daemon=True)
        self._thread.start()

    def _run(self, name: str, measure: Callable[[], tuple[int, int | None]]) -> None:
        if self._stopped.wait(_PATIENCE):
            return
        from rich import progress
        from rich.console import Console

        label = progress.TextColumn("{task.description}", markup=False)
        columns = label, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
        with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(safe(os.path.basename(name)), total=None)
            while not self._stopped.wait(0.1):
                done, total = measure()
                bar.update(task, completed=done, total=total)

    def stop(self) -> None:
        if self._thread is not None:
            self._stopped.set()
            self._thread.join()
            self._thread = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Take the bar off the screen, so that a line can be printed in its place."""
        was_running = self._thread is not None
        self.stop()
        yield
        if was_running:
            self.start(*self._work)


_bar = _Bar()


@contextmanager
def progress(name: str, measure: Callable[[], tuple[int, int | None]]) -> Iterator[None]:
    """Show a bar during long work, until it ends or prints. `measure` gives what is done and the total, if known."""
    _bar.stop()
    if sys.stderr.isatty():
        _bar.start(name, measure)
    try:
        yield
    finally:
        _bar.stop()
