"""The parts of a parsed path. Each keeps its position in the source, for errors."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from dynmsg._errors import PathError

QUOTING_ADVICE = "if it is meant as text, put it in quotes"


class Literal(NamedTuple):
    """A key or a value in a path or a statement. Here and below, `at` is a position in the source."""

    at: int
    value: Any  # The text, or a variable's object.
    form: str  # word, string, binary or variable; list for a variable after `in`; yaml for the value of a statement


class PathStep(NamedTuple):
    """One step of a path. Its `kind` says what `argument` is.

    name: a str. number, unknown: an int. full_name: a str. descent: the member's own step.
    all, fields: None. key: a Literal. slice: a slice. condition: an AnyTest. row: a tuple of Columns.
    """

    at: int
    kind: str
    argument: Any


class Reference(NamedTuple):
    """A path in an expression. Its steps start at `subject`: `@`, `^`, `^^` and so on, or `@field`.

    The subjects `@key`, `@index`, `@path` and `@file` have no steps.
    """

    at: int
    subject: str
    steps: tuple[PathStep, ...]


class Call(NamedTuple):
    """A function, or one of `+ - * /`, with what it works on."""

    at: int
    name: str
    arguments: tuple[Expression, ...]


Expression = Literal | Reference | Call


class ComputedTest(NamedTuple):
    """A test with an expression on either side.

    Attributes:
        as_text: The test to use if its right side, such as `.cache`, is a word and no path of the type.
    """

    at: int
    left: Expression
    operator: str | None
    rights: tuple[Expression, ...]
    as_text: Test | None = None


class Test(NamedTuple):
    """The simplest condition: a path that must match, or its comparison with a literal, or with `in`, several."""

    at: int
    subject: str  # What the steps start from: `@` for the place itself, a holder such as `^`, `@key` or `@field`.
    steps: tuple[PathStep, ...]
    operator: str | None
    literals: tuple[Literal, ...]


class Column(NamedTuple):
    at: int
    name: str
    expression: Expression


class Logic(NamedTuple):
    operator: str  # not, and, or
    parts: tuple[AnyTest, ...]


AnyTest = Test | ComputedTest | Logic


class Path(NamedTuple):
    source: str  # All the text that it came from, which may be a statement.
    text: str
    steps: tuple[PathStep, ...]

    @property
    def ends_in_row(self) -> bool:
        return bool(self.steps) and self.steps[-1].kind == "row"

    def error(self, at: int, reason: str, suggestion: str | None = None) -> PathError:
        return PathError(reason, source=self.source, column=at + 1, suggestion=suggestion)


def most_telling(errors: Iterable[PathError]) -> PathError:
    """Choose among the errors of a path that fits none of several types: the one that got furthest, with a hint."""
    return max(errors, key=lambda error: (error.column, error.suggestion is not None))


def without_positions(part: object) -> object:
    """Return steps in a form that is equal for equal steps, wherever in a source they stand."""
    if not isinstance(part, tuple):
        return part
    if isinstance(part, Literal) and part.form == "variable":
        return id(part.value)
    members = part[1:] if hasattr(part, "at") else part
    return tuple(map(without_positions, members))


def column_name(steps: tuple[PathStep, ...], subject: str = "@") -> str:
    """Return the last field or key in some steps."""
    for _, kind, argument in reversed(steps):
        if kind == "descent":
            _, kind, argument = argument
        if kind in ("name", "number", "unknown", "full_name"):
            return str(argument)
        if kind == "key" and argument.form != "word" and isinstance(argument.value, str):
            return str(argument.value)
    return subject.lstrip("@^") or "value"


def unescaped(key: object) -> object:
    """Return the bytes of a key that is not UTF-8, which a path spells with surrogates, or else the key."""
    if isinstance(key, str) and re.search("[\udc80-\udcff]", key):
        with suppress(UnicodeEncodeError):
            return key.encode(errors="surrogateescape")
    return key
