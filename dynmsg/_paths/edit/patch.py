"""Patches, and their YAML files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar, overload

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._displayed import Displayed
from dynmsg._errors import (
    ArgumentTypeError,
    EditError,
    Error,
    ParseError,
    PathError,
    brief,
    described,
    located,
    nearest,
)
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._messages.interface import Message, MessageType, checked_message, type_of
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.statements.comments import Comments
from dynmsg._paths.statements.reading import refuse_windows_paths, statement_of, yaml_tree
from dynmsg._paths.statements.statement import KINDS, LENGTHS, Expectation, Statement
from dynmsg._paths.statements.unquoted import refuse_variables
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.values import RecordedValue, YamlValue
from dynmsg._plain_text import without_mark

_M = TypeVar("_M", bound=Message)

VERSION_KEY = "dynmsg_patch"
VERSION = 1

# By operation: the keys that a change may have beside it, `optional` and `KINDS`.
# All but a delete must have a value.
_KEYS = {
    "set": ("old", "value"),
    "add": ("value",),
    "append": ("value",),
    "merge": ("value",),
    "delete": ("old",),
    "insert": ("length", "value"),
    "reorder": ("key", "old", "value"),
}


class Change:
    """One change of a patch. In a patch that was read, whose type is not known yet, scalars are still text."""

    __slots__ = ("_statement",)

    def __init__(self, statement: Statement) -> None:
        self._statement = statement

    @property
    def operation(self) -> str:
        """`set`, `add`, `append`, `merge`, `delete`, `insert`, `reorder`, `copy` or `move`."""
        return self._statement.operation

    @property
    def path(self) -> str:
        return self._statement.text

    @property
    def old(self) -> Any:
        """The value that is expected there, or None."""
        return None if self._statement.old is None else self._statement.old.python()

    @property
    def new(self) -> Any:
        """The value that is written, or None for a delete."""
        return None if self._statement.value is None else self._statement.value.python()

    def __repr__(self) -> str:
        if self._is_secret():
            return f"Change({self.operation!r}, {self._statement.secret_at!r}, old={REDACTED}, new={REDACTED})"
        return f"Change({self.operation!r}, {self.path!r}, old={self.old!r}, new={self.new!r})"

    def _is_secret(self) -> bool:
        return self._statement.secret_at is not None


class Patch(Displayed, Sequence[Change]):
    """An immutable list of changes, false when empty. Make one with `diff`, `from_yaml`, or from statements as text."""

    def __init__(self, *statements: str) -> None:
        for statement in statements:
            if not isinstance(statement, str):
                raise ArgumentTypeError(f"expected a statement as a str, got {described(statement)}")
        self._statements = [statement_of(statement) for statement in statements]
        self._type_name: str | None = None
        self._program: Program | None = None

    def apply(self, message: _M, *, allow_empty: bool = False) -> _M:
        """Return the message with all changes applied, or raise as `edit` does.

        Raises:
            EditError: The message is of another type, or does not have the old values that the patch records.
        """
        message = checked_message(message)
        message_type = type_of(message)
        program = self._program
        if program is None or program.message_type is not message_type:
            program = self._program = Program(statements_for(self, message_type), message_type)
        return program.run(message, allow_empty)

    def to_yaml(self) -> str:
        """Return the patch file's text. Unlike `str`, it has the values of fields that are marked `debug_redact`."""
        return self._yaml_of(_node_of)

    def _yaml_of(self, node_of: Callable[[Statement], Node]) -> str:
        from dynmsg._formats.faults import windows_paths
        from dynmsg._formats.yaml import yaml_out

        root: dict[str, Node] = {VERSION_KEY: VERSION}
        if self._type_name:
            root["type"] = self._type_name
        root["changes"] = list(map(node_of, self._statements))
        return windows_paths.unmistakable(yaml_out.dump(root))

    @staticmethod
    def from_yaml(text: str) -> Patch:
        """Read a patch file's text. Its paths and values are checked against a type when it is applied.

        Raises:
            ParseError: The text is not a patch, or is of a later version.
        """
        if not isinstance(text, str):
            raise ArgumentTypeError(f"expected a patch file's content as a str, got {described(text)}")
        root = yaml_tree(text := without_mark(text))
        if not isinstance(root, dict) or VERSION_KEY not in root:
            raise ParseError(f"this is not a patch: one starts with the line '{VERSION_KEY}: {VERSION}'")
        if root[VERSION_KEY] != str(VERSION):
            reason = f"this dynmsg reads patches of version {VERSION}, got {brief(root[VERSION_KEY])}: upgrade it"
            raise tree.at_node(ParseError(reason), root[VERSION_KEY])
        _check_keys(root, (VERSION_KEY, "type", "changes"), "a patch")
        changes = root.get("changes")
        if not isinstance(changes, list):
            raise tree.at_node(tree.unexpected("a list under 'changes'", changes), changes)
        comments = Comments(text, in_file=True)
        statements = [_statement_from(node, comments) for node in changes]
        type_name = _text(root["type"]) if "type" in root else None
        # A diff names its type and records every change. Nobody has typed its escapes, so they are all meant.
        is_from_diff = type_name is not None and all(statement.is_recorded for statement in statements)
        if not is_from_diff:
            refuse_windows_paths(text)
        return patch_of(statements, type_name)

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> Patch: ...
    def __getitem__(self, index: int | slice) -> Change | Patch:
        if isinstance(index, slice):
            return patch_of(self._statements[index], self._type_name)
        return Change(self._statements[index])

    def __iter__(self) -> Iterator[Change]:
        return map(Change, self._statements)

    def __len__(self) -> int:
        return len(self._statements)

    def __eq__(self, other: object) -> bool:
        return self.to_yaml() == other.to_yaml() if isinstance(other, Patch) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple((change.operation, change.path) for change in self))

    def __str__(self) -> str:
        return self._yaml_of(_redacted_node_of)

    def __repr__(self) -> str:
        return f"<Patch of {len(self)} {'change' if len(self) == 1 else 'changes'}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Patch.from_yaml, (self.to_yaml(),)


Patch.from_yaml.__module__ = "dynmsg"  # Pickles name it, and only the public name is sure to last.


def patch_of(statements: list[Statement], type_name: str | None) -> Patch:
    patch = Patch()
    patch._statements, patch._type_name = statements, type_name
    return patch


def statements_for(patch: Patch, message_type: MessageType) -> list[Statement]:
    if patch._type_name not in (None, message_type.name):
        raise EditError(f"the patch is for a {brief(patch._type_name, 100)}, and this is a {message_type.name}")
    return patch._statements


def refuse_variables_in(patch: Patch, names: Collection[str]) -> None:
    """Raise if a patch that was written by hand has a `$name` of the edit, since that would stay text."""
    for statement in patch._statements:
        if isinstance(statement.value, YamlValue) and not statement.is_recorded:
            try:
                refuse_variables(statement.value.node(), names)
            except ParseError as error:
                raise ParseError(error.reason, path=statement.text) from None


def _node_of(statement: Statement) -> Node:
    if statement.value_at is not None:
        return statement.path.source
    node: dict[str, Node] = {statement.operation: statement.text}
    if statement.optional:
        node["optional"] = True
    for expectation in sorted(statement.expectations, key=lambda one: KINDS.index(one.kind)):
        expected = expectation.value
        of_kind = node.setdefault(expectation.kind, {})
        of_kind[expectation.text] = expected if isinstance(expected, int) else expected.node()
    if statement.length is not None:
        node["length"] = statement.length
    if statement.key is not None:
        node["key"] = statement.key
    for key, value in (("old", statement.old), ("value", statement.value)):
        if value is not None:
            node[key] = value.node()
    return node


def _redacted_node_of(statement: Statement) -> Node:
    """Return a change without the redacted values that a diff has recorded."""
    if statement.secret_at is not None:
        return {statement.operation: statement.secret_at, "value": REDACTED}
    node = _node_of(statement)
    for key, value in (("old", statement.old), ("value", statement.value)):
        if isinstance(value, RecordedValue) and value.slot.message_type and value.slot.message_type.may_hold_secrets:
            shown = str(value.python())
            if REDACTED in shown:
                node[key] = shown
    return node


def _text(node: Node) -> str:
    if not isinstance(node, str):
        raise tree.at_node(tree.unexpected("text (in quotes, if it has a bracket or a colon)", node), node)
    return str(node)


def _check_keys(node: dict[Node, Node], allowed: Sequence[str], what: str) -> None:
    for key in node:
        if key not in allowed:
            reason = f"{what} has no key {brief(key)}, only {', '.join(allowed)}"
            raise tree.at_node(ParseError(reason, suggestion=nearest(key, allowed)), key)


def _statement_from(node: Node, comments: Comments) -> Statement:
    try:
        if isinstance(node, dict):
            statement = _described_by(node)
            statement.note_comments(comments)
        else:
            statement = statement_of(_text(node))
            if statement.value is not None and (comment := comments.after(node)):
                statement.note_comments(Comments(node[statement.value_at :] + comment, in_file=True))
        return statement
    except PathError as error:
        raise located(error, line=node.line) from None
    except Error as error:
        raise located(error, line=node.line, column=node.column) from None


def _described_by(node: dict[Node, Node]) -> Statement:
    operations = [str(key) for key in node if key in _KEYS]
    if not operations:
        reason = f"a change is a statement in quotes, or has one of the keys {', '.join(_KEYS)}"
        raise ParseError(reason, suggestion=nearest(next(iter(node), ""), _KEYS))
    operation = operations[0]
    _check_keys(node, (operation, *_KEYS[operation], *KINDS, "optional"), f"a change with '{operation}'")
    if operation != "delete" and "value" not in node:
        raise ParseError(f"a change with '{operation}' needs a 'value'")
    is_recorded = operation in ("add", "reorder") or "old" in node or "length" in node
    path = parse_path(_text(node[operation]), is_by_hand=not is_recorded)
    statement = Statement(operation, path)
    if "value" in node:
        statement.value = YamlValue(node["value"])
    if "old" in node:
        statement.old = YamlValue(node["old"])
    if "key" in node:
        statement.key = _text(node["key"])
    optional = node.get("optional", "false")
    if optional not in ("true", "false"):
        raise tree.at_node(tree.unexpected("true or false", optional), optional)
    statement.optional = optional == "true"
    if "length" in node:
        statement.length = _length(node["length"])
    statement.expectations = [expectation for kind in KINDS for expectation in _expectations(kind, node.get(kind, {}))]
    return statement


def _expectations(kind: str, node: Node) -> Iterator[Expectation]:
    if not isinstance(node, dict):
        raise tree.at_node(tree.unexpected(f"a mapping of paths under '{kind}'", node), node)
    for path, value in node.items():
        expectation = Expectation(kind, str(path), _length(value) if kind == LENGTHS else YamlValue(value))
        expectation.path = parse_path(expectation.text)
        yield expectation


def _length(node: Node) -> int:
    text = _text(node)
    if not (text.isascii() and text.isdigit() and len(text) < 11):
        raise tree.at_node(tree.unexpected("a number of elements", node), node)
    return int(text)
