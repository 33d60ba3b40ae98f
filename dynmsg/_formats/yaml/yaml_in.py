"""Loading YAML into an untyped tree, from the events of PyYAML's parser.

PyYAML's own loaders would guess types, take duplicate keys, and follow aliases and nesting without bound.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from dynmsg._descriptors.locations import line_and_column
from dynmsg._errors import ParseError, brief
from dynmsg._formats.protojson.tree import CORE_TAGS, Mapping, Node, Scalar, Sequence, at_node, is_merge_key, unexpected
from dynmsg._wire.wire import MAX_DEPTH, TOO_DEEP

MAX_NESTING = 2 * MAX_DEPTH + 20  # A level of a message is up to two of YAML, and a patch wraps a few around them.

LOADER: type[yaml.BaseLoader] = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml.

# A few aliases can expand to gigabytes, so a document is weighed: each node counts as its characters plus a little.
# Aliases may add the allowance, and this many times the weight of the rest.
ALIAS_ALLOWANCE = 2**24
ALIAS_FACTOR = 10
_NODE_WEIGHT = 16


def load(source: str) -> Node:
    """Return the tree of a text's only document, or None if it has none."""
    documents = _documents(source)
    root = next(documents, None)
    for second in documents:
        raise at_node(ParseError("expected one YAML document, got a second one"), second)
    return root


def _documents(source: str) -> Iterator[Node]:
    """Yield the tree of each document that is not blank."""
    with _parser(source) as parser:
        next_event: Callable[[], yaml.Event | None] = parser.get_event
        while event := next_event():
            if type(event) is yaml.DocumentStartEvent:
                root = _document(next_event)
                if not (root == "" and root.plain and root.tag is None):
                    yield root


def has_comments(source: str) -> bool:
    """Say whether valid YAML has a comment: a `#` that is in none of its scalars."""
    count = source.count("#")
    with _parser(source.replace("23", "24")) as parser:  # An escape such as \x23 must not add to the scalars' count.
        while count and (token := parser.get_token()):
            if type(token) is yaml.ScalarToken:
                count -= token.value.count("#")
    return count > 0


def double_quotes(source: str) -> Iterator[int]:
    """Yield the position of each scalar in double quotes, the only kind that has escapes."""
    with _parser(source) as parser:
        while token := parser.get_token():
            if type(token) is yaml.ScalarToken and token.style == '"':
                assert token.start_mark is not None
                yield token.start_mark.index


@contextmanager
def _parser(source: str) -> Iterator[yaml.BaseLoader]:
    try:
        yield LOADER(str(source))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = {"line": mark.line + 1, "column": mark.column + 1} if mark else {}
        problem = f"{error.problem} {error.context or ''}".rstrip()
        if mark and source.startswith("\t", mark.index):
            problem = "a tab, where YAML takes only spaces"
        raise ParseError(f"not valid YAML: {problem}", **place) from None
    except yaml.reader.ReaderError as error:
        at = error.position  # libyaml counts bytes, and PyYAML's own reader characters.
        if LOADER is not yaml.BaseLoader:
            at = len(source.encode()[:at].decode(errors="ignore"))
        place = line_and_column(source, at)
        raise ParseError(f"not valid YAML: {error.reason}, and {error.character:#x} is one", **place) from None
    except UnicodeEncodeError:
        raise ParseError("the text has a lone surrogate, which is not a Unicode character") from None
    except ParseError:
        raise
    except (ValueError, OverflowError):  # From PyYAML's own scanner, on an escape such as \UFFFFFFFF.
        raise ParseError("not valid YAML: an escape or a number is out of range") from None


def _document(next_event: Callable[[], Any]) -> Node:
    """Build a document's tree. An alias shares its anchor's node, but counts as a copy."""
    # For each open collection: the items before it, its first event, and the weight and the depth outside it.
    stack: list[tuple[list[Node], yaml.CollectionStartEvent, int, int]] = []
    items: list[Node] = []
    anchors: dict[str, tuple[Node, int, int]] = {}  # Each node with its weight and its height.
    node: Node
    weight = aliased = deepest = 0
    while True:
        event = next_event()
        kind = type(event)
        if kind is yaml.ScalarEvent:
            node = Scalar(event.value)
            mark = event.start_mark
            node.plain = not event.style
            node.tag = event.tag
            node.line, node.column = mark.line + 1, mark.column + 1
            weight += _NODE_WEIGHT + len(node)
            if event.anchor:
                anchors[event.anchor] = node, _NODE_WEIGHT + len(node), 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if event.tag not in (None, "!", CORE_TAGS + "map", CORE_TAGS + "seq"):
                raise _error(f"the tag {brief(event.tag)} has no meaning here", event)
            stack.append((items, event, weight, deepest))
            items = []
            weight += _NODE_WEIGHT
            deepest = len(stack)
            if deepest > MAX_NESTING:
                raise _error(TOO_DEEP, event)
            continue
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _error(f"no anchor {brief(event.anchor)} ends before this alias", event)
            node, added, height = anchors[event.anchor]
            weight += added
            aliased += added
            deepest = max(deepest, len(stack) + height)
            if deepest > MAX_NESTING:
                raise _error(TOO_DEEP, event)
            if aliased > ALIAS_ALLOWANCE + ALIAS_FACTOR * (weight - aliased):
                raise _error(f"aliases expand past the limit of 16 MiB plus {ALIAS_FACTOR} times the document", event)
        else:
            node = mapping_of(items) if kind is yaml.MappingEndEvent else Sequence(items)
            items, start, weight_before, deepest_before = stack.pop()
            assert start.start_mark is not None
            node.line, node.column = start.start_mark.line + 1, start.start_mark.column + 1
            if start.anchor:
                anchors[start.anchor] = node, weight - weight_before, deepest - len(stack)
            deepest = max(deepest, deepest_before)
        if not stack:
            return node
        items.append(node)


def mapping_of(items: list[Node]) -> Mapping:
    """Pair keys with values, and fill in from a merge key what they leave out."""
    node = Mapping()
    merged = None
    for key, value in zip(items[::2], items[1::2], strict=True):
        if type(key) is not Scalar:
            raise at_node(unexpected("a scalar as a key", key), key)
        merges = is_merge_key(key)
        is_repeated = merged is not None if merges else key in node
        if is_repeated:
            raise at_node(ParseError(f"the key {brief(key)} is there twice"), key)
        if merges:
            merged = value if isinstance(value, list) else [value]
        else:
            node[key] = value
    for other in merged or ():
        if not isinstance(other, dict):
            raise at_node(unexpected("a mapping to merge", other), other)
        node.update({key: value for key, value in other.items() if key not in node})
    return node


def _error(reason: str, event: yaml.Event) -> ParseError:
    assert event.start_mark is not None
    return ParseError(reason, line=event.start_mark.line + 1, column=event.start_mark.column + 1)
