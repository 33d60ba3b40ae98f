"""Every error and warning that dynmsg raises, and the helpers that word them.

A reason is lowercase, has no final stop, and says what was expected and what came.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any, NamedTuple, TypeVar

_E = TypeVar("_E", bound="Error")
_COLLECTED: ContextVar[list[DataWarning] | None] = ContextVar("collected warnings", default=None)


def _keyword(option: str) -> str:
    """Spell an option as Python does. Reading takes `format=` and `compression=`, which are `--from...` as flags."""
    if option == "allow":
        return "dynmsg.allow("
    if option == "with_schema":
        return ""
    return option.removeprefix("from_") + "="


def without_secrets(text: str) -> str:
    """Return a text that names files without what is secret in a URL: a password, and the query of a web address."""
    if "://" not in text:
        return text
    import re

    text = re.sub(r"(://[^/:@]*):[^/\n]*@", r"\1:...@", text)
    return re.sub(r"(https?://[^?\n]*)\?(?:(?!!/)\S)+", r"\1?...", text)  # After `!/` comes a name in an archive.


def _shown(file: str | None) -> str | None:
    return file and without_secrets(str(file))


class Remedy(NamedTuple):
    """Advice on which options would help, such as `Remedy("give the type with {type}")`.

    The library writes an option as its keyword, `type=`, and the command writes it as its flag, `-t`. A value may
    follow a colon: `{type:raw}` is `type="raw"` or `-t raw`. `{with_schema}` is " with -s" for the command and nothing
    for the library, where a function that is given a message or a class has no such option. The advice is dynmsg's own:
    a user's text belongs in the reason.
    """

    advice: str

    @property
    def options(self) -> tuple[str, ...]:
        """The keywords of the options that the advice names."""
        from string import Formatter

        return tuple(option.removeprefix("with_") for _, option, _, _ in Formatter().parse(self.advice) if option)

    def after(self, text: str, spell: Callable[[str], str] = _keyword) -> str:
        """Return a text followed by the advice, with each option as `spell` writes it."""
        from string import Formatter

        text += "\n" if "\n" in text else "; "
        for words, option, value, _ in Formatter().parse(self.advice):
            text += words + (spell(option) if option else "")
            if value and text.endswith("="):
                text += value if value.isdigit() else f'"{value}"'
            elif value and text.endswith("("):
                text += f'"{value}")'
            elif value:
                text += f" {value}"
        return text


class Error(Exception):
    """Base of all dynmsg's errors. Each attribute but `reason` is None where it does not apply.

    Attributes:
        reason: What is wrong, without the place.
        file: The file's name.
        record: The record's number in a stream, from 0.
        line: The line in a text, from 1.
        column: The column in that line, in characters from 1.
        offset: The position in binary data, in bytes from 0.
        path: The field, as a path or a full name.
        suggestion: The nearest valid name.
        remedy: The options that would help.
        schema: Where the schema came from, if the error is about something that it lacks.
        written, not_written: After a save of several files, none and all of them. Only if a save failed half way and
            could not be undone, those that are new and those that are old.
    """

    file: str | None = None
    record: int | None = None
    line: int | None = None
    column: int | None = None
    offset: int | None = None
    path: str | None = None
    suggestion: str | None = None
    remedy: Remedy | None = None
    schema: str | None = None
    written: tuple[str, ...] | None = None
    not_written: tuple[str, ...] | None = None

    def __init__(self, reason: str, **facts: object) -> None:
        super().__init__(reason)
        self.reason = reason
        vars(self).update(facts)

    def __str__(self) -> str:
        numbers = ((name, getattr(self, name)) for name in ("record", "line", "column", "offset"))
        position = ", ".join(f"{name} {number}" for name, number in numbers if number is not None)
        text = ": ".join(part for part in (_shown(self.file), position, self.path, self.reason) if part)
        if self.remedy:
            text = self.remedy.after(text)
        if self.suggestion:
            text += f"; did you mean {self.suggestion}?"
        if self.schema:
            text += f" (schema: {_shown(self.schema)})"
        if self.written:
            return f"{text}\n  written ({len(self.written)}): {listed(self.written, 10)}"
        return f"{text}\n  nothing was written" if self.not_written else text


class SchemaError(Error, ValueError):
    """A schema cannot be loaded or installed."""


class ArgumentTypeError(Error, TypeError):
    """A call got a value of the wrong type."""


class ArgumentValueError(Error, ValueError):
    """A call got a value of the right type that it cannot take."""


class OutOfRangeError(Error, IndexError):
    """A repeated field has no element at an index."""


class NotFoundError(Error, KeyError):
    """A schema has no such type, or a map no such key. `candidates` has the types that share a short name."""

    candidates: tuple[str, ...] = ()


class MissingExtraError(Error, ImportError):
    """A feature needs an optional dependency that is not installed."""


class ParseError(Error, ValueError):
    """Input cannot be read as the message that was asked for.

    Attributes:
        candidates: If the type could not be detected, the names of those that fit equally well.
        missing: If required fields are not set, their paths.
    """

    candidates: tuple[str, ...] | None = None
    missing: tuple[str, ...] = ()
    _is_bad_string: bool | None = None  # Whether the fault is only that a string is not UTF-8.


class InvalidProtocolBufferException(ParseError):
    """Binary input is damaged, of another type, past a limit, or lacks required fields."""

    _unfinished: Callable[[], Any] | None = None

    def getUnfinishedMessage(self) -> Any:
        """Return the message that lacks required fields, or a parser's fields before the damage, or else None."""
        return self._unfinished() if self._unfinished else None


class PathError(Error, ValueError):
    """A path or a statement is not well formed, or does not fit the type. `column` counts in `source`, its text."""

    source: str | None = None

    def __str__(self) -> str:
        if self.source is None or self.column is None:
            return super().__str__()
        facts = {name: value for name, value in vars(self).items() if name != "column"}
        start = max(self.column - 61, 0)
        shown = "".join(char if char.isprintable() else " " for char in self.source[start : start + 100])
        return f"{Error(**facts)}\n  {shown}\n  {'^':>{self.column - start}}"


class NoMatchError(Error, LookupError):
    """A path that has to match something matches nothing."""


class EditError(Error, ValueError):
    """An edit would discard data that it does not name, or a patch does not fit the message."""


class ConflictError(Error, ValueError):
    """Two versions of a message have changed something in different ways. `paths` has the places in ours."""

    paths: tuple[str, ...] = ()


class LossError(Error, ValueError):
    """Going ahead would lose or leak something, or might give a wrong result. Nothing has been written.

    Attributes:
        kind: The one of `LOSS_KINDS` with which `allow` lets it go ahead.
    """

    kind: str


class EncodeError(Error, ValueError):
    """A message is past a limit, or holds something that the output format cannot express."""


class UninitializedMessageException(Error, ValueError):
    """Required fields are not set. `missing` lists their paths."""

    missing: tuple[str, ...] = ()

    def getMissingFields(self) -> tuple[str, ...]:
        """Return the paths of the required fields that are not set."""
        return self.missing


class FileError(Error, OSError):
    """The operating system refused to read or write a file."""

    def __reduce__(self) -> tuple[object, ...]:
        facts = {name: getattr(self, name) for name in ("errno", "strerror", "filename")}
        return type(self), (self.reason,), vars(self) | facts


class _MissingFileError(FileError, FileNotFoundError):
    pass


class _ForbiddenFileError(FileError, PermissionError):
    pass


class _FolderError(FileError, IsADirectoryError):
    pass


class _NoFolderError(FileError, NotADirectoryError):
    pass


class _ExistingFileError(FileError, FileExistsError):
    pass


class DataWarning(UserWarning):
    """The call went ahead, but the data looks wrong, or a loss has happened that `allow` permits.

    Attributes:
        reason: The file, if there is one, and what is wrong.
        remedy: The options that would help, or None.
        kind: The kind of the loss, or None if nothing is lost.
    """

    def __init__(self, reason: str = "", remedy: Remedy | None = None, kind: str | None = None) -> None:
        super().__init__(remedy.after(reason) if remedy else reason)
        self.reason = reason
        self.remedy = remedy
        self.kind = kind

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.reason, self.remedy, self.kind)


def file_error(error: OSError, file: str | os.PathLike[str]) -> FileError:
    """Restate an operating system's error as ours, still of the built-in class that callers catch."""
    kinds = (_MissingFileError, _ForbiddenFileError, _FolderError, _NoFolderError, _ExistingFileError)
    kind = next((kind for kind in kinds if isinstance(error, kind.__bases__[1])), FileError)
    reason = error.strerror or str(error)
    restated = kind(reason[:1].lower() + reason[1:], file=os.fspath(file))
    restated.errno, restated.strerror, restated.filename = error.errno, error.strerror, restated.file
    return restated


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Restate the operating system's errors in a block as a `FileError` about a path."""
    try:
        yield
    except OSError as error:
        raise (error if isinstance(error, Error) else file_error(error, path)) from None


def missing_extra(job: str, extra: str) -> MissingExtraError:
    """Make the error for a job whose optional dependencies are not installed."""
    return MissingExtraError(f"{job} needs the extra '{extra}': in dynmsg's folder, run pip install '.[{extra}]'")


def import_extra(module: str, job: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra a job needs."""
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(job, extra) from None


def located(error: _E, **facts: object) -> _E:
    """Give an error those facts that it does not have yet, and return it."""
    for name, value in facts.items():
        if getattr(error, name, None) is None:
            setattr(error, name, value)
    return error


def warn(file: str | None, reason: str, remedy: Remedy | None = None) -> None:
    """Remark on something that loses nothing. For a loss, call `refuse_unless_allowed`."""
    give_warning(DataWarning(f"{_shown(file)}: {reason}" if file else reason, remedy))


def give_warning(warning: DataWarning) -> bool:
    """Give a warning that points at the line of the user's code that called dynmsg. Return False if it is collected."""
    if (collected := _COLLECTED.get()) is not None:
        if warning.kind is None or all(other.kind != warning.kind for other in collected):
            collected.append(warning)
        return False
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("dynmsg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
    return True


@contextmanager
def collected_warnings() -> Iterator[list[DataWarning]]:
    """Put this thread's warnings into a list and do not give them. `warnings.catch_warnings` acts on all threads."""
    collected: list[DataWarning] = []
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names, and say if there are more."""
    text = ", ".join(names[:most])
    return f"{text} and more" if len(names) > most else text


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `name` is most likely a misspelling of, if any is close."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(name[:200].lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None


def brief(value: object, limit: int = 40) -> str:
    """Quote a little of a value, with control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"<{value.bit_length()} bits>"
    if isinstance(value, (str, bytes)):
        return repr(value[:limit]) + ("..." if len(value) > limit else "")
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "..."


def described(value: object) -> str:
    """Say what came: the value's type, and a little of it where it is a plain one."""
    if value is None:
        return "None"
    name = type(value).__qualname__
    return f"{name} {brief(value)}" if isinstance(value, (int, float, str, bytes)) else name
