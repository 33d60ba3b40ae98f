"""The merge of `*=`. Unlike `mergeFrom`, it applies zeros that the user wrote, and keeps values such as times whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._errors import EditError, Error, brief, located
from dynmsg._formats.protojson import tree
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages import interface as messages
from dynmsg._messages.interface import Builder, Field, Items, ListField, Message, MessageField, MessageType, ScalarField
from dynmsg._paths.anys import packed_name, packed_type
from dynmsg._paths.diff.identities import fingerprint
from dynmsg._paths.edit import unnamed_values
from dynmsg._paths.places import Content, Place, element_to_edit, place_of, unset_member
from dynmsg._paths.slots import MessageSlot, slot_of
from dynmsg._paths.workspace import Workspace
from dynmsg._wire.wire import MAX_DEPTH


def merge(
    workspace: Workspace, place: Place, source: Message, spelling: object, keys: Mapping[str, str], depth: int = 0
) -> None:
    """Merge a message into a place.

    Args:
        spelling: The YAML or the dict that it was made of, which shows its zeros.
        keys: By a list's full name, the field by which its elements are merged. Other lists are extended.
    """
    if depth > MAX_DEPTH:
        raise messages.too_deep(source)
    builder = place.builder(workspace)
    message_type = messages.type_of(source)
    well_known = message_type.well_known
    if _replaces(well_known, builder, source, names_parts=depth == 0 and isinstance(spelling, dict)):
        builder.clear().mergeFrom(source)
        return
    if not well_known and message_type.view and message_type.view.is_one_value and hasattr(spelling, "__array__"):
        replaced = message_type.view.replacing(builder.buildPartial(), source)  # Merging would join two shapes.
        builder.clear().mergeFrom(replaced)
        return
    if well_known == "Any" and packed_name(source):
        _merge_content(workspace, place, source, spelling, keys, depth)
        return
    spelled = _spelled_fields(message_type, spelling)
    for field, stored in message_type.present(source):
        member = unset_member(place, slot_of(field), field)
        member.owner_to_set(workspace)  # Raises if this would discard another member of a oneof.
        if unnamed_values.may_have_unnamed_values(field):
            unnamed_values.settle(workspace, place, field, replaces=not field.repeated)
        if isinstance(field, MessageField) and field.has(builder):
            merge(workspace, member, stored, spelled.get(field), keys, depth + 1)
        elif isinstance(field, ListField) and field.full_name in keys:
            _merge_by_key(workspace, member, stored, spelled.get(field), keys, depth + 1)
        else:
            field.merge(builder, stored)
    for field in spelled:
        if isinstance(field, ScalarField):
            field.put(builder, field.stored(source))
    messages.add_unknown(builder, messages.unknown_of(source))


def _merge_by_key(
    workspace: Workspace, place: Place, source: Items, spelling: object, keys: Mapping[str, str], depth: int
) -> None:
    """Merge each element into the one that has its key, or else append it."""
    field, owner = place.key, place.owner(workspace)
    key = field.value_type.by_key[keys[field.full_name]]
    indexes = defaultdict(list)
    for index, old in enumerate(field.stored(owner)):
        indexes[fingerprint(key.stored(old))].append(index)
    spellings = spelling if isinstance(spelling, list) and len(spelling) == len(source) else [None] * len(source)
    seen = set()
    for element, written in zip(source, spellings, strict=True):
        value = fingerprint(key.stored(element))
        if not (key.has(element) or key in _spelled_fields(field.value_type, written)):
            raise EditError(f"an element of the overlay has no {key.key}, by which this list merges", path=place.path())
        if value in seen or len(indexes[value]) > 1:
            whose = "the overlay has" if value in seen else "there are"
            shown = REDACTED if key.is_redacted else brief(key.get(element))
            raise EditError(f"{whose} several elements with the {key.key} {shown}", path=place.path())
        seen.add(value)
        if indexes[value]:
            target = element_to_edit(place, MessageSlot(field.value_type, field), indexes[value][0])
            merge(workspace, target, element, written, keys, depth)
        else:
            field.merge(owner, messages.items_of([element]))


def _replaces(well_known: str, target: Builder, source: Message, names_parts: bool) -> bool:
    """Say whether a message is one value, like a time, so that it replaces the old one and is not mixed with it.

    `names_parts` says that the statement spells out its fields, as in `time *= {nanos: 0}`.
    """
    if well_known == "Any":
        return packed_name(source) not in ("", packed_name(target))
    if well_known == "Value":
        return not (target.hasField("struct_value") and source.hasField("struct_value"))
    if well_known in STRING_FORMS:
        return not names_parts
    return well_known not in ("", "Struct")


def _merge_content(
    workspace: Workspace, place: Place, source: Message, spelling: object, keys: Mapping[str, str], depth: int
) -> None:
    holder = place.builder(workspace)
    message_type = packed_type(source)
    holder.setField("type_url", source.getField("type_url"))
    if message_type is None:  # Joining two messages' bytes merges them, whatever their type.
        holder.setField("value", holder.getField("value") + source.getField("value"))
        return
    if not isinstance(spelling, tree.Mapping):
        spelling = None
    elif message_type.well_known:
        spelling = spelling.get("value")
    inside = place_of(Content, place, MessageSlot(message_type), None, None)
    try:
        merge(
            workspace, inside, messages.parse_partial(message_type, source.getField("value")), spelling, keys, depth + 1
        )
    except Error as error:
        raise located(error, path=place.path()) from None


def _spelled_fields(message_type: MessageType, spelling: object) -> dict[Field, object]:
    """Return the fields to which a YAML mapping or a dict gives a value, each with that value."""
    fields: dict[Field, object] = {}
    if isinstance(spelling, tree.Mapping):
        if message_type.well_known in ("Struct", "Value"):
            return {}
        for key, node in spelling.items():
            named = message_type.field_for_key(key, False)
            if named and not tree.is_null(node, textual=named.kind in ("string", "bytes", "enum")):
                fields[message_type.field(named.number)] = node
    elif isinstance(spelling, dict):
        if message_type.well_known and message_type.view.takes(message_type, spelling):
            return {}
        for name, value in spelling.items():
            field = message_type.attributes.get(name) or message_type.find(name)
            if field and value is not None:
                fields[field] = value
    return fields
