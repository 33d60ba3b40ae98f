"""Running a bound path. Each step is a *walk*: a function that takes a place, and calls the walk of the remaining
steps (`rest`) with each place that the step leads to. All that depends only on the schema was decided in `binding.py`.

`may_create` says that a place which is not there is a match too, since the statement will make it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from dynmsg._errors import EditError, InvalidProtocolBufferException, brief
from dynmsg._messages.interface import Field, UnknownFieldSet, records_of, type_of, unknown_of
from dynmsg._paths.anys import packed_name
from dynmsg._paths.places import ALL_UNKNOWN_RANK, Content, Element, Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.slots import CollectionSlot, MapSlot, MessageSlot, Slot, Stored, UnknownsSlot, UnknownValue
from dynmsg._paths.workspace import Address, Draft

Keys = dict[int, Stored]  # By a step's position in its path, the list index or map key that it names.


class Found(list[Place]):
    """The matches of one run, and what its walks need to know.

    Attributes:
        drafts: Those of the workspace, if the message is being edited. They are newer than what the message stores.
        seen: The places that a descent after another one has entered, with its position. It enters none twice.
    """

    __slots__ = ("drafts", "keys", "seen")

    keys: Keys
    drafts: Mapping[Address, Draft] | None
    seen: set[tuple[int, Address]]


Walk = Callable[[Place, Found], None]


def keep(place: Place, found: Found) -> None:
    """The end of every path."""
    found.append(place)


def into_field(field: Field, slot: Slot, rest: Walk, *, even_unset: bool, may_create: bool) -> Walk:
    has, stored, default = field.has, field.stored, field.owner.default

    def walk(place: Place, found: Found) -> None:
        owner = default if place.value is None else place.value
        if even_unset or has(owner):
            rest(Member(place, slot, field, stored(owner)), found)
        elif may_create:
            rest(Member(place, slot, field, None), found)

    return walk


def into_content(slot: MessageSlot, rest: Walk, *, may_create: bool, must_match: bool) -> Walk:
    """Enter an Any that holds the slot's type. With `must_match`, one that holds another type is an error."""
    name = slot.message_type.name

    def walk(place: Place, found: Found) -> None:
        held = "" if place.value is None else packed_name(place.value)
        if held == name:
            draft = found.drafts and found.drafts.get(Content(place, slot, None, None).address())
            rest(Content(place, slot, None, draft.value) if draft else place.content(slot), found)
        elif may_create and (place.value is None or not type_of(place.value).present(place.value)):
            rest(Content(place, slot, None, None), found)
        elif must_match:
            reason = f"this Any holds {brief(held, 100)}, not {name}; to replace that, delete it first"
            raise EditError(reason, path=place.path())

    return walk


def into_unknown(number: int, slot: UnknownsSlot, rest: Walk, *, may_create: bool) -> Walk:
    """Find an unknown number in a message, or inside another unknown value."""

    def walk(place: Place, found: Found) -> None:
        if found.drafts and (draft := found.drafts.get((*place.address(), ALL_UNKNOWN_RANK))):
            values = draft.value.get(number, ())
        elif place.value is None:
            values = ()
        else:
            fields = unknown_of(place.value) if place.slot.message_type else _fields_inside(place.value)
            values = tuple(record[1:] for record in records_of(fields) if record[0] == number)
        if values or may_create:
            rest(UnknownNumber(place, slot, number, values), found)

    return walk


def _fields_inside(unknown: UnknownValue) -> UnknownFieldSet:
    """Return the fields of an unknown group, or of unknown bytes if they read as a message."""
    value = unknown[1]
    if isinstance(value, UnknownFieldSet):
        return value
    try:
        return UnknownFieldSet.parseFrom(b"" if type(value) is int else value)
    except InvalidProtocolBufferException:
        return UnknownFieldSet.getDefaultInstance()


def into_elements(slot: CollectionSlot, rest: Walk, part: slice | None = None) -> Walk:
    """Go to all elements, or to a part of a list."""
    element, items, make = slot.element, slot.items, UnknownElement if isinstance(slot, UnknownsSlot) else Element

    def walk(place: Place, found: Found) -> None:
        values = place.value
        pairs = items(values) if part is None else ((index, values[index]) for index in range(len(values))[part])
        for key, value in pairs:
            rest(make(place, element, key, value), found)

    return walk


def into_one_element(position: int, slot: CollectionSlot, rest: Walk, *, may_create: bool) -> Walk:
    """Go to the index or key that the run has for the step at a position."""
    element, make = slot.element, UnknownElement if isinstance(slot, UnknownsSlot) else Element

    def by_key(place: Place, found: Found) -> None:
        key = found.keys[position]
        value = place.value.get(key)
        if value is not None or may_create:
            rest(Element(place, element, key, value), found)

    def by_index(place: Place, found: Found) -> None:
        key, size = found.keys[position], len(place.value)
        if -size <= key < size:
            rest(make(place, element, key % size, place.value[key % size]), found)

    return by_key if isinstance(slot, MapSlot) else by_index


def only_if(holds: Callable[[Place], bool], rest: Walk) -> Walk:
    def walk(place: Place, found: Found) -> None:
        if place.value is not None and holds(place):
            rest(place, found)

    return walk
