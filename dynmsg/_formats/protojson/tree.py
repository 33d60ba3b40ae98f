"""The untyped tree that JSON and YAML are read into and written from.

A node is a dict, a list, a str, an int, a float, a bool, None, or one of the classes here.
"""

from __future__ import annotations

import re
from typing import Any

from dynmsg._errors import ParseError, brief, located

Node = Any

TEXT_TAG = "!text"  # Bytes, written as the UTF-8 text that they are.
ARGUMENT_TAG = "!argument"  # Text from outside, as `--arg` gives it. It is as `!text`, but an id in hex is read as one.
UNSET_TAG = "!unset"  # A google.protobuf.Value that has no kind.
CORE_TAGS = "tag:yaml.org,2002:"
BINARY_TAG = CORE_TAGS + "binary"
NULLS = ("", "~", "null")

# An Any whose content cannot be written as fields has its bytes under this key, in base64.
RAW_CONTENT_KEY = "@bytes"

# The comment that ends an outline in which `show` has cut values short. Such a text is not read as a message.
CUT_REMARK = "some values are left out: a PATH narrows the view, and --all shows everything"

JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


class Scalar(str):
    """A YAML scalar, untyped. `plain` says that it had no quotes; `tag` is None if it had none."""

    __slots__ = ("column", "line", "plain", "tag")
    plain: bool
    tag: str | None
    line: int | None
    column: int | None


class Mapping(dict[Node, Node]):
    """A YAML mapping that knows where it starts."""

    __slots__ = ("column", "line")
    line: int
    column: int


class Sequence(list[Node]):
    """A YAML sequence that knows where it starts."""

    __slots__ = ("column", "line")
    line: int
    column: int


class Number(str):
    """A JSON number as it was spelled, so that no digit is lost before the field's type is known."""

    __slots__ = ()


class Invalid:
    """A JSON value that is not allowed. Its error is raised later, by the reader, which knows the line and the path."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


def scalar(text: str, *, plain: bool = False, tag: str | None = None) -> Scalar:
    """Make a scalar that comes from no file."""
    node = Scalar(text)
    node.plain = plain
    node.tag = tag
    node.line = node.column = None
    return node


def is_bare(node: object) -> bool:
    """Say whether a node is a YAML scalar that may mean something other than a string."""
    if type(node) is not Scalar:
        return False
    return node.plain if node.tag is None else node.tag.removeprefix(CORE_TAGS) in ("int", "float", "bool", "null")


def is_merge_key(node: object) -> bool:
    return type(node) is Scalar and node == "<<" and node.plain and node.tag is None


def is_null(node: object, *, textual: bool = False) -> bool:
    """Say whether a node is null. Where text is expected, `Null` and `NULL` are text."""
    if type(node) is not Scalar:
        return node is None
    is_spelled_so = node in NULLS or (not textual and node in ("Null", "NULL"))
    return is_spelled_so and is_bare(node)


def at_node(error: ParseError, node: object) -> ParseError:
    """Give an error the line and column of a YAML node, unless it has its own."""
    return located(error, line=getattr(node, "line", None), column=getattr(node, "column", None))


def unexpected(expected: str, node: object) -> ParseError:
    """Make the error for a node of the wrong kind."""
    if isinstance(node, Invalid):
        return ParseError(node.reason)
    return ParseError(f"expected {expected}, got {_described(node)}")


def _described(node: object) -> str:
    if isinstance(node, dict):
        return "a mapping"
    if isinstance(node, list):
        return "a list"
    if is_null(node):
        return "null"
    if isinstance(node, bool):
        return str(node).lower()
    if type(node) is Scalar and node.tag is not None and node.tag != ARGUMENT_TAG:
        return f"{brief(node)} with the tag {brief(node.tag.replace(CORE_TAGS, '!!'))}"
    if type(node) is Number:
        return f"the number {brief(node)}"
    if isinstance(node, str) and not is_bare(node):
        return f"the string {brief(node)}"
    return brief(node)
