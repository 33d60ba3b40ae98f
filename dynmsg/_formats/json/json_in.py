"""Reading ProtoJSON. What `JsonScanner` does not take goes through the json module's tree, which tells its faults."""

from __future__ import annotations

import json
import re
from collections import Counter
from itertools import count

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import line_and_column
from dynmsg._descriptors.model import TypeModel, model_of
from dynmsg._errors import ParseError, Remedy, brief, located
from dynmsg._formats.faults.other_files import json_mistake
from dynmsg._formats.json.json_scanner import LEAST, JsonScanner
from dynmsg._formats.protojson.tree import Invalid, Node, Number
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._wire.wire import TOO_DEEP

_TOKEN = re.compile(r"[^\s,:]")


def parse(source: str, raw_class: type[Raw], *, ignore_unknown: bool = False) -> Raw:
    """Parse a message, without checking required fields. `ignore_unknown` skips names that the schema lacks."""
    model = model_of(raw_class)
    raw = scanned(source, model, ignore_unknown) if len(source) >= LEAST and not model.well_known else None
    return through_tree(source, raw_class, ignore_unknown) if raw is None else raw


def scanned(source: str, model: TypeModel, ignore_unknown: bool) -> Raw | None:
    return JsonScanner(source, _DECODER.raw_decode, ignore_unknown).document(model)


def through_tree(source: str, raw_class: type[Raw], ignore_unknown: bool) -> Raw:
    try:
        root = _DECODER.decode(source)
    except json.JSONDecodeError as error:
        reason = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        if 0 < len(source.rstrip()) <= error.pos:
            reason += " where the text ends, so it may be truncated"
        if not source.strip():
            reason = "the text is empty, and a message with no fields is {}"
        raise _syntax_error(source, error.pos, reason) from None
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    reader = Reader(json=True, ignore_unknown=ignore_unknown)
    try:
        return reader.message(root, raw_class)
    except ParseError as error:
        raise located(error, **line_and_column(source, _find(source, reader.trail[::-1]))) from None


def value_at(source: str, position: int) -> tuple[Node, int]:
    """Return the value that starts at a position of valid JSON, and the position after it."""
    return _DECODER.raw_decode(source, position)


def _syntax_error(source: str, position: int, reason: str) -> ParseError:
    """Make the error for a text that the json module refuses, in the terms of what people meant to write."""
    before = len(source[:position].rstrip()) - 1
    if source[before : before + 1] == "," and source[position : position + 1] in ("]", "}"):
        position = before
    error = ParseError(f"not valid JSON: {json_mistake(source[position : position + 1000]) or reason}")
    if reason == "extra data" and source.startswith("{", position):
        error.remedy = Remedy("for several objects, use {from_format:json-objects}")
    return located(error, **line_and_column(source, position))


def _object(pairs: list[tuple[str, Node]]) -> Node:
    node = dict(pairs)
    if len(node) == len(pairs):
        object_primitives.untrack(node)
        return node
    ((key, _),) = Counter([key for key, _ in pairs]).most_common(1)
    return Invalid(f"the key {brief(key)} is there twice")


def _find(source: str, trail: list[str | int]) -> int:
    """Return the position of the member or element that keys and indexes lead to, in valid JSON."""

    def token(position: int) -> int:
        match = _TOKEN.search(source, position)
        return match.start() if match else position

    found = value = token(0)
    try:
        for step in trail:
            found = token(value + 1)
            for index in count():
                key, end = (index, found) if isinstance(step, int) else value_at(source, found)
                value = token(end)
                if key == step:
                    break
                _, end = value_at(source, value)
                found = token(end)
    except RecursionError:  # A neighbour is nested to the very limit of the json module.
        pass
    return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=Number,
    parse_float=Number,
    parse_constant=lambda name: Invalid(f'{name} is not JSON; write "{name}" in quotes'),
)
