"""Unquoted text in a statement's value that reads as something else, and so is refused and not stored."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

from dynmsg._errors import ParseError, PathError
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._messages.interface import MessageType
from dynmsg._paths.query.selection import bound
from dynmsg._paths.slots import Slot
from dynmsg._paths.syntax import FUNCTIONS, parse_statement, path_at_start
from dynmsg._paths.syntax_tree import QUOTING_ADVICE, Path

_VARIABLE = re.compile(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)")
_CALL = re.compile(r"(?:^|\s[-+*/|]\s+)[A-Za-z_][\w.]*\(.*\)(?:$|\s*[+*|]|\s+[-/]\s)")
# A path that is the first operand or follows an operator. A dot before a digit starts a number.
_OPERAND = re.compile(r"(?:^|\s[-+*/|]\s+|(?<=\w)[+*])\(*(\^*)(?=\.\.?[A-Za-z_(\[])")
# After `.cache`, "/models" and "-old" go on with a name.
_AFTER_OPERAND = re.compile(r"\)*(?:$|\s|[+*|]|[-/](?:[\s.$(]|[0-9.]+$))")
_FROM_ROOT = re.compile(r"(?<![\w.^@\])\"'])(?=\.[A-Za-z_])")
_NEXT_STATEMENT = re.compile(r"(?:[;,|\s]|&&)(?=(?:del|insert|copy|move)\s|[.A-Za-z_][\w.()]*(?:\[|\s*[+*|]?=))")


def unquoted_in(node: Node) -> Iterator[tree.Scalar]:
    """Yield the keys and the values in a tree that have neither quotes nor a tag."""
    if isinstance(node, (dict, list)):
        children = chain(node, node.values()) if isinstance(node, dict) else node
        for child in children:
            yield from unquoted_in(child)
    elif type(node) is tree.Scalar and node.plain and node.tag is None:
        yield node


def refuse_variables(node: Node, names: Collection[str]) -> None:
    """Raise a `ParseError` for a `$name` that was given, in text where it would not be replaced."""
    for text in unquoted_in(node):
        for name in _VARIABLE.findall(text):
            if name in names:
                reason = f"${name} can only be a whole value in a statement of the edit; to add it to text, use "
                advice = f'+= ${name} or |= "text" + ${name}'
                raise tree.at_node(ParseError(f"{reason}{advice}; {QUOTING_ADVICE}"), text)


def refuse_expressions(node: Node, target: Path, root: MessageType) -> None:
    """Raise a `ParseError` for a call, a path that fits the type, or a second statement whose field exists."""
    for text in unquoted_in(node):
        if text.isalnum():
            continue
        if _CALL.search(text):
            reason: str | None = f"this reads as a call; {_how_to_compute(text, target)}"
        else:
            reason = _as_path(text, target, root, is_whole=text is node) or _as_statements(text, target, root)
        if reason:
            raise tree.at_node(ParseError(f"{reason}; {QUOTING_ADVICE}"), text)


def _as_path(text: str, target: Path, root: MessageType, *, is_whole: bool) -> str | None:
    for match in _OPERAND.finditer(text):
        with suppress(PathError):
            path = path_at_start(text[match.end() :])
            if not _AFTER_OPERAND.match(text, match.end() + len(path.text)):
                continue
            start = _start_of(path, target, root, prefers_inner=bool(match[1]))
            if start is None:
                continue
            if is_whole and match[1] + path.text == text:
                return f"this reads as a path; for its value, write: copy {start}{path.text} to {target.text}"
            return f"{path.text} reads as a path; {_how_to_compute(text, target)}"
    return None


def _how_to_compute(text: str, target: Path) -> str:
    """Spell a value as an expression. Its paths were most likely meant to start at the root."""
    holders = "^" * (1 + sum(step.kind == "name" for step in target.steps[:-1]))
    expression = _FROM_ROOT.sub(holders, re.sub(rf"(?<![\w.^@])\.{re.escape(target.text.lstrip('.'))}\b", "@", text))
    call = re.match(r"\w+(?=\()", text)
    if call and call[0] not in FUNCTIONS:
        return f"only |= computes, with {', '.join(FUNCTIONS)}, and a value from outside is a variable, as in $name"
    return f"only |= computes, as in: {target.text} |= {expression}"


def _as_statements(text: str, target: Path, root: MessageType) -> str | None:
    for match in _NEXT_STATEMENT.finditer(text):
        with suppress(PathError):
            path = parse_statement(text[match.end() :])[0]
            if _start_of(path, target, root, prefers_inner=False) is not None:
                return f"this reads as a second statement, on {path.text}; give each statement on its own"
    return None


def _start_of(path: Path, target: Path, root: MessageType, *, prefers_inner: bool) -> str | None:
    """Return the steps to the first message in which a path fits: the root, or one on the way to the target."""
    if not path.steps or path.steps[0].kind in ("number", "unknown"):  # Any message can have any number.
        return None
    starts = [("", root), *_messages_around(target, root)]
    if prefers_inner:
        starts.reverse()
    for steps, message_type in starts:
        if _slots_of(path, message_type):
            return steps
    return None


def _slots_of(path: Path, start: MessageType) -> list[Slot]:
    """Return what a path can match in a type, which is nothing if it does not fit."""
    try:
        return bound(path, start).declared_slots
    except PathError:
        return []


def _messages_around(target: Path, root: MessageType) -> Iterator[tuple[str, MessageType]]:
    """Yield the types below the root that a path goes through. A `Struct` is left out, since any name fits it."""
    first = target.source.index(target.text)
    for count in range(1, len(target.steps) + 1):
        end = target.steps[count].at if count < len(target.steps) else first + len(target.text)
        for slot in _slots_of(target._replace(steps=target.steps[:count]), root):
            if slot.message_type and not slot.message_type.well_known:
                yield target.source[first:end].rstrip(".(["), slot.message_type
