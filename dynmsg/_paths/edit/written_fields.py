"""Which fields an overlay's file writes out. Its message cannot tell, since it has no zeros.

Each format's answer is a mapping as YAML would give it, of which `merge` reads only the keys. Maps are not entered,
since their values are replaced whole.
"""

from __future__ import annotations

import json

from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.protojson import tree
from dynmsg._formats.text.text_in import TextParser
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import MAX_DEPTH


def written_in(source: str | bytes, syntax: str, model: TypeModel) -> tree.Node:
    """Return the mapping for a text, or for a binary message, that has parsed as a type."""
    if isinstance(source, bytes):
        return _in_binary(source, model, 0)
    if syntax == "json":
        return json.loads(source, object_pairs_hook=tree.Mapping, parse_int=tree.Number)
    if syntax == "text":
        return _in_text(TextParser(source), model, 0, 0)
    from dynmsg._formats.yaml import yaml_in

    return yaml_in.load(source)


def _is_entered(field: FieldModel) -> bool:
    return field.is_message and not field.repeated


def _has_elements(field: FieldModel) -> bool:
    return field.is_message and field.repeated and not field.is_map


def _as_content(model: TypeModel, written: tree.Node) -> tree.Node:
    """Put the content of an Any as YAML has it."""
    return tree.Mapping(value=written) if model.well_known else written


def _in_text(parser: TextParser, model: TypeModel, start: int, depth: int) -> tree.Node:
    if model.well_known not in ("", "Any"):
        return None
    written = tree.Mapping()
    for statement in parser.statements_at(model, start, depth):
        field = statement.field
        if field is None:
            continue
        if _has_elements(field):
            elements = (_in_text(parser, field.message_type, item.start, depth + 1) for item in statement.items)
            written.setdefault(field.name, []).extend(elements)
            continue
        below = _in_text(parser, field.message_type, statement.value_start, depth + 1) if _is_entered(field) else True
        if field.packed_url:
            return _as_content(field.message_type, below)
        written[field.name] = below
    if model.well_known == "Any":  # It is written as a type's URL and bytes.
        return _in_binary(model.serialize(parser.message_at(model, start, depth)), model, depth)
    return written


def _in_binary(data: bytes, model: TypeModel, depth: int) -> tree.Node:
    if model.well_known not in ("", "Any") or depth > MAX_DEPTH:
        return None
    if model.well_known == "Any":
        holder = model.parse(data)
        content = model.packed_type(holder.type_url)
        try:
            if content is None:
                return None
            return _as_content(content, _in_binary(holder.value, content, depth + 1))
        except WireFault:
            return None  # The merge reports damaged content, with its place.
    parts: dict[FieldModel, list[bytes]] = {}
    for number, wire_type, _, start, stop, _ in spans(data):
        if field := model.field_for(number, wire_type):
            parts.setdefault(field, []).append(data[start:stop])
    written = tree.Mapping()
    for field, values in parts.items():
        if _is_entered(field):
            written[field.name] = _in_binary(b"".join(values), field.message_type, depth + 1)
        elif _has_elements(field):
            written[field.name] = [_in_binary(value, field.message_type, depth + 1) for value in values]
        elif not field.has_presence:  # With presence, the message tells.
            written[field.name] = True
    return written
