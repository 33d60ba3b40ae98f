"""One statement of an edit or a patch, and how it is read. It knows no type yet."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any

from dynmsg._errors import ArgumentTypeError, Error, ParseError, PathError, described, located, warn
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._paths.edit.cut_text import Comments
from dynmsg._paths.syntax import Literal, Path, Variables, parse_path, parse_statement
from dynmsg._paths.values import Value, YamlValue, value_of

OPERATIONS = {"=": "set", "+=": "append", "*=": "merge", "del": "delete", "insert": "insert"}
_MOST_READINGS = 16  # The limit of `Statement.readings`. Checking one costs a conversion of the whole value.


class Statement:
    """An operation on a path.

    Attributes:
        operation: set, append, merge, delete, insert, copy or move; in patches also reorder, and add, which is a set
            where nothing is.
        origin: For a copy or a move, the path that the value comes from.
        value: What it writes. A delete has none, nor has a statement with a function.
        function: Makes each place's new value of its old one.
        old: What each place must hold, if that is recorded.
        length: How many elements the list of an insert must have, if that is recorded.
        key: For a reorder, the field of the elements whose values `old` lists.
        optional: Whether it may match nothing.
        value_at: Where the value starts in the path's source, if it stands there.
        label: What tells a reader which element of a list it is about, such as `name: conv1`.
        whole: In a diff, the change of the time or the tensor that this one is a part of (see `by_value.py`).
        readings: What else its value may mean, if a ` #` was meant as text (see `Comments.readings`).
    """

    function: Callable[[object], object] | None = None
    origin: Path | None = None
    old: Value | None = None
    length: int | None = None
    key: str | None = None
    optional = False
    value_at: int | None = None
    label = ""
    whole: Any = None
    readings: Sequence[tuple[str, tree.Node]] = ()

    def __init__(self, operation: str, path: Path | str, value: Value | None = None) -> None:
        """A diff gives the path as text. That is known to be valid, so it is parsed only if the statement runs."""
        self.operation = operation
        self.value = value
        self.text = path if isinstance(path, str) else path.text
        if not isinstance(path, str):
            self.path = path

    @lazy
    def path(self) -> Path:
        return parse_path(self.text)

    def note_comments(self, comments: Comments) -> None:
        if self.value is not None:
            self.readings = list(islice(comments.readings(self.value.node()), _MOST_READINGS))

    def from_inside(self, prefix: str) -> Statement:
        """Return this change of a diff with its path made relative to the message at `prefix`."""
        inner = copy(self)
        inner.text = self.text.removeprefix(prefix)
        return inner

    @lazy
    def may_descend(self) -> bool:
        """Whether one of its paths may have a `..`, also inside a condition."""
        return ".." in self.text or (self.origin is not None and ".." in self.origin.text)

    @property
    def is_recorded(self) -> bool:
        """Whether it states what it expects to find, as the changes of a diff do."""
        return self.old is not None or self.length is not None or self.operation in ("add", "reorder")


def statement_of(given: object, variables: Variables = None) -> Statement:
    """Make a statement of its text, of `(path, value)` or of `(path, operator, value)`."""
    if isinstance(given, str):
        path, operator, value = parse_statement(given, variables)
        if isinstance(value, Literal) and value.form == "variable":
            return _with_object(path, operator, value.value)
        statement = Statement(OPERATIONS.get(operator, operator), path)
        statement.value_at = value.at if isinstance(value, Literal) else len(given)
        if isinstance(value, Literal):
            node = _yaml_node(path, value.at)
            statement.value = YamlValue(_with_variables(node, variables, path) if variables else node)
            statement.note_comments(Comments(given[value.at :], in_file=False))
        else:
            statement.origin = value
        return statement
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        reason = f"expected a statement, (path, value) or (path, operator, value), got {described(given)}"
        raise ArgumentTypeError(reason)
    return _with_object(parse_path(given[0], variables), given[1] if len(given) == 3 else "=", given[-1])


def _with_object(path: Path, operator: object, value: object) -> Statement:
    if not isinstance(operator, str) or operator not in (("=",) if callable(value) else ("=", "+=", "*=", "insert")):
        expected = "'=' before a function" if callable(value) else "the operator '=', '+=' or '*='"
        raise ArgumentTypeError(f"expected {expected}, got {described(operator)}")
    statement = Statement(OPERATIONS[operator], path, None if callable(value) else value_of(value))
    statement.function = value if callable(value) else None
    return statement


def _with_variables(node: tree.Node, variables: Mapping[str, object], path: Path) -> tree.Node:
    """Put text and files in the place of each bare `$name` inside a YAML value."""
    if isinstance(node, (dict, list)):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            node[key] = _with_variables(node[key], variables, path)
    elif tree.is_bare(node) and node.startswith("$") and node[1:] in variables:
        if isinstance(given := variables[node[1:]], Value):
            return given.node()
        warn(
            path.text, f"{node} stays text, since an object can only be a whole value; a dynmsg.Text can go inside one"
        )
    return node


def _yaml_node(path: Path, at: int) -> tree.Node:
    from dynmsg._formats import windows_paths
    from dynmsg._formats.yaml import yaml_in

    try:
        node = yaml_in.load(path.source[at:])
    except ParseError as error:
        raise in_source(error, path, at) from None
    if node is None and path.source.startswith("#", at):
        raise path.error(at, "expected a value, got a comment; if this is text, put it in quotes")
    if node is None:
        raise path.error(at, 'expected a value; an empty string is "" (whose quotes a shell may have removed)')
    windows_paths.check(path.source[at:], "yaml")
    return node


def in_source(error: Error, path: Path, at: int) -> PathError:
    """Restate an error in a statement's value as one with a caret in the statement."""
    before = path.source[at:].splitlines(keepends=True)[: (error.line or 1) - 1]
    position = min(at + sum(map(len, before)) + (error.column or 1) - 1, len(path.source))
    reason = f"{error.path}: {error.reason}" if error.path else error.reason
    return located(path.error(position, reason, error.suggestion), schema=error.schema)
