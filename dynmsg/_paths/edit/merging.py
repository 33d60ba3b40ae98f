"""`*=`: unlike `mergeFrom`, it applies zeros that are written out, and knows the well-known types."""

from __future__ import annotations

from typing import Any

from dynmsg._descriptors.model import model_of
from dynmsg._errors import Error, located
from dynmsg._formats.protojson import tree
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages.interface import add_unknown, parse_partial, too_deep, type_of, unknown_of
from dynmsg._paths.places import Content, Member, Place, Slot, Workspace, packed_name, packed_type, slot_of
from dynmsg._wire.wire import MAX_DEPTH


def merge(workspace: Workspace, place: Place, source: Any, spelling: Any, depth: int = 0) -> None:
    """Merge a message into a place. `spelling` is the YAML or the dict that it was made of, which shows its zeros."""
    if depth > MAX_DEPTH:
        raise too_deep(source)
    builder, message_type = place.builder(workspace), type_of(source)
    known = model_of(message_type.raw_class).well_known
    if _replaces(known, builder, source, names_parts=depth == 0 and isinstance(spelling, dict)):
        builder.clear().mergeFrom(source)
        return
    if known == "Any" and packed_name(source):
        _merge_content(workspace, place, source, spelling, depth)
        return
    spelled = _spelled_fields(message_type, spelling)
    for field, stored in message_type.present(source):
        member = Member(place, slot_of(field), None, None)
        member.check_oneof(builder)
        if field.shape == "message" and field.has(builder):
            merge(workspace, member, stored, spelled.get(field), depth + 1)
        else:
            field.merge(builder, stored)
    for field in spelled:
        if field.shape == "scalar":
            field.put(builder, field.stored(source))
    add_unknown(builder, unknown_of(source))


def _replaces(known: str, target: Any, source: Any, names_parts: bool) -> bool:
    """Say whether a message is one value, whose old and new parts must not mix."""
    if known == "Any":
        return packed_name(source) not in ("", packed_name(target))
    if known == "Value":
        return not (target.hasField("struct_value") and source.hasField("struct_value"))
    return not names_parts if known in STRING_FORMS else known not in ("", "Struct")


def _merge_content(workspace: Workspace, place: Place, source: Any, spelling: Any, depth: int) -> None:
    holder, descriptor = place.builder(workspace), packed_type(source)
    holder.setField("type_url", source.type_url)
    if descriptor is None:  # Joining two messages' bytes merges them, whatever their type.
        holder.setField("value", holder.getField("value") + source.value)
        return
    message_type = type_of(source).types.message_type(descriptor)
    if not isinstance(spelling, tree.Mapping):
        spelling = None
    elif model_of(message_type.raw_class).well_known:
        spelling = spelling.get("value")
    inside = Content(place, Slot("message", None, message_type), None, None)
    try:
        merge(workspace, inside, parse_partial(message_type, source.value), spelling, depth + 1)
    except Error as error:
        raise located(error, path=place.path()) from None


def _spelled_fields(message_type: Any, spelling: Any) -> dict[Any, Any]:
    """Return the fields to which a YAML mapping or a dict gives a value, each with that value."""
    if not isinstance(spelling, dict):
        return {}
    if not isinstance(spelling, tree.Mapping):
        named = spelling.items()
        return {
            message_type.attributes.get(name) or message_type.find(name): value
            for name, value in named
            if value is not None
        }
    plan, fields = model_of(message_type.raw_class), {}
    for key, node in spelling.items() if plan.well_known not in ("Struct", "Value") else ():
        field = plan.by_yaml_key.get(key) or plan.extension(key[1:-1] if key.startswith("[") else "?")
        if field and not tree.is_null(node, textual=field.kind in ("string", "bytes", "enum")):
            fields[message_type.find(field.number)] = node
    return fields
