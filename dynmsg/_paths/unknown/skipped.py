"""The parts of a text that its parser has skipped, since the schema lacks their names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from dynmsg._descriptors.model import TypeModel
from dynmsg._formats.json import json_in
from dynmsg._formats.protojson import tree
from dynmsg._formats.text.text_in import TextParser
from dynmsg._formats.text.text_literals import STRING_OR_COMMENT, without_multiline

Numbers = tuple[int, ...]

ANY_NAME = "*"  # Stands for names that cannot be told.

_TEXT_NAME = re.compile(rf"{STRING_OR_COMMENT}|(\[[\w./]+\]|\w+)(?=(?:\s|#[^\r\n]*[\r\n])*[:{{<\[])|\w+")


class SkippedPart(NamedTuple):
    """A name that was skipped, with its value.

    Attributes:
        route: The numbers of the fields that lead to the message that has it, as far as the first Any.
        inner_names: The names inside its value, at any depth.
    """

    route: Numbers
    name: str
    inner_names: frozenset[str]


def skipped_parts(text: str, syntax: str, model: TypeModel) -> Iterator[SkippedPart]:
    """Yield what was skipped in a text, JSON or YAML that has parsed as a type."""
    if syntax == "text":
        return _in_text(TextParser(text, ignore_unknown=True), model, 0, 0, _Route())
    if syntax == "json":
        return _in_tree(json_in.value_at(text, len(text) - len(text.lstrip()))[0], model, True, _Route())
    from dynmsg._formats.yaml import yaml_in

    return _in_tree(yaml_in.load(text), model, False, _Route())


class _Route(NamedTuple):
    numbers: Numbers = ()
    is_in_any: bool = False

    def below(self, owner: TypeModel, number: int) -> _Route:
        if self.is_in_any or owner.well_known == "Any":
            return _Route(self.numbers, True)
        return self if owner.is_entry else _Route((*self.numbers, number))


def _in_text(parser: TextParser, model: TypeModel, start: int, depth: int, route: _Route) -> Iterator[SkippedPart]:
    for statement in parser.statements_at(model, start, depth):
        field = statement.field
        if field is None:
            name = parser.source[statement.start : statement.value_start].partition("#")[0].strip().rstrip(":").rstrip()
            value = without_multiline(parser.source[statement.value_start : statement.value_end])
            yield SkippedPart(route.numbers, name, frozenset(filter(None, _TEXT_NAME.findall(value))))
        elif field.is_message:
            for item in statement.items:
                yield from _in_text(parser, field.message_type, item.start, depth + 1, route.below(model, field.number))


def _in_tree(node: tree.Node, model: TypeModel, is_json: bool, route: _Route) -> Iterator[SkippedPart]:
    if not isinstance(node, dict):
        return
    if model.well_known == "Any":
        yield from _in_any(node, model, is_json, route)
        return
    if model.well_known:
        return
    for key, value in node.items():
        field = model.field_for_key(key, is_json)
        if field is None:
            yield SkippedPart(route.numbers, str(key), frozenset(_keys_in(value)))
        elif field.holds_messages and isinstance(value, (dict, list)):
            children = [value]
            if field.repeated:
                children = list(value.values()) if isinstance(value, dict) else value
            for child in children:
                yield from _in_tree(child, field.value_field.message_type, is_json, route.below(model, field.number))


def _in_any(node: dict[str, tree.Node], model: TypeModel, is_json: bool, route: _Route) -> Iterator[SkippedPart]:
    rest = {key: value for key, value in node.items() if key != "@type"}
    if not rest or list(rest) == [tree.RAW_CONTENT_KEY]:
        return
    content = model.packed_type(str(node["@type"]))
    if content is None:
        yield SkippedPart(route.numbers, f"[{node['@type']}]", frozenset(_keys_in(rest)))
    else:
        yield from _in_tree(rest.get("value") if content.well_known else rest, content, is_json, route.below(model, 0))


def _keys_in(node: tree.Node) -> Iterator[str]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield from map(str, node)
            pending += node.values()
        elif isinstance(node, list):
            pending += node
        elif isinstance(node, tree.Invalid):  # An object with a key twice, which the reader has not kept.
            yield ANY_NAME
