"""What the options `ignore` and `keys` of a diff stand for, in a type and in its messages."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from dynmsg._descriptors.engine import FieldDescriptor, all_fields, is_map, is_repeated
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described, nearest
from dynmsg._messages.interface import Field, MessageType, type_of
from dynmsg._paths.inner_places import Packed, Viewed
from dynmsg._paths.places import Content, Place
from dynmsg._paths.walking.descent import types_within
from dynmsg._paths.workspace import Address

# The ignored places below a place, as a tree by rank. A place that is ignored as a whole has the key None.
Ignored = dict[Hashable, "Ignored"]

NOTHING: Ignored = {}


def stored_as(place: Place) -> list[tuple[Address, Field | None]]:
    """Return the address and the field of each real place that a match of `ignore` stands for."""
    if isinstance(place.parent, Viewed):
        holder = place.parent.parent
        owner = type_of(holder.value)
        names = owner.view.members[place.parent.key].fields
        fields = [owner.by_key[name] for name in names if name in owner.by_key]
        return [((*holder.address(), (field.number, False)), field) for field in fields]
    if any(isinstance(outer, (Packed, Viewed)) for outer in place.lineage()):
        raise ArgumentValueError("bytes and a tensor's values can be ignored only as a whole", path=place.path())
    field = type_of(place.parent.value).by_key["value"] if isinstance(place, Content) else place.slot.field
    return [(place.address(), field)]


def ignored_indexes(ignored: Ignored) -> list[int]:
    return sorted(index for index, below in ignored.items() if isinstance(index, int) and None in below)


def compared_indexes(size: int, ignored: Ignored) -> Sequence[int]:
    """Return the indexes of a list's elements that are not ignored."""
    left_out = set(ignored_indexes(ignored))
    if not left_out:
        return range(size)
    return [index for index in range(size) if index not in left_out]


def key_fields(message_type: MessageType, keys: Mapping[str, str]) -> dict[str, str]:
    """Return, by the full name of each list that the option names, its key field's name."""
    if not isinstance(keys, Mapping) or not all(isinstance(name, str) for pair in keys.items() for name in pair):
        raise ArgumentTypeError(f"keys must map names of lists to names of fields, got {described(keys)}")
    if not keys:
        return {}
    lists = _lists_of_messages(message_type)
    found: dict[str, str] = {}
    for name, key in keys.items():
        named = [field for field in lists if name in (field.name, field.full_name)]
        if not named:
            reason = f"a {message_type.name} has no list of messages {brief(name)}"
            raise ArgumentValueError(reason, suggestion=nearest(name, {field.name for field in lists}))
        fitting = {field.full_name: key for field in named if key in _scalars_in(field)}
        if not fitting:
            reason = f"the elements of {name} have no scalar field {brief(key)}"
            raise ArgumentValueError(reason, suggestion=nearest(key, _scalars_in(named[0])))
        found |= fitting
    return found


def fitting_keys(message_type: MessageType, keys: Mapping[str, str]) -> dict[str, str]:
    """Do as `key_fields` does for a project's keys, of which some are for its other types."""
    lists = _lists_of_messages(message_type) if keys else []
    named = ((field, keys.get(field.full_name, keys.get(field.name))) for field in lists)
    return {field.full_name: key for field, key in named if key is not None and key in _scalars_in(field)}


def _lists_of_messages(message_type: MessageType) -> list[FieldDescriptor]:
    """Return those of a type, and of all types that it can hold."""
    *_, types = types_within(message_type)
    fields = (field for descriptor in types for field in all_fields(descriptor))
    return [field for field in fields if field.message_type and is_repeated(field) and not is_map(field)]


def _scalars_in(of_messages: FieldDescriptor) -> list[str]:
    """Return the names of the single scalars in the elements of a list."""
    return [field.name for field in of_messages.message_type.fields if not (field.message_type or is_repeated(field))]
