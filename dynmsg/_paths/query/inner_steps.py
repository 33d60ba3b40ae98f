"""Binding the steps that go past the real fields: through a type's view, and into the message that some bytes hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from dynmsg._errors import EditError, InvalidProtocolBufferException, warn
from dynmsg._messages.interface import Field, MessageType, records_of, type_of, unknown_of
from dynmsg._messages.views.view import Computed, Route
from dynmsg._paths.inner_places import Packed, Viewed
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query.binder import DELETE, UPDATE, Binder
from dynmsg._paths.slots import CollectionSlot, MessageSlot, PlainSlot, RepeatedSlot, Slot, Stored, UnknownSlot, slot_of
from dynmsg._paths.stand_ins import stand_in_type
from dynmsg._paths.syntax_tree import AnyTest, ComputedTest, Logic, PathStep
from dynmsg._paths.unknown.readings import likely_records
from dynmsg._paths.walking import walks
from dynmsg._paths.walking.type_names import type_named
from dynmsg._paths.walking.walks import Drafts, Walk
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import spans
from dynmsg._wire.wire import LENGTH

_Next = Iterator[tuple[Place, Walk]]


def along(
    start: MessageType, route: Route, then: Callable[[Slot], Walk], *, may_create: bool, spelling: str = ""
) -> Walk:
    """Return the walk down a route. Its fields are left out of a match's path, which has `spelling` in their place."""
    field = start.by_key[route[0]]
    slot = slot_of(field)
    if isinstance(slot, RepeatedSlot) and field.holds_messages:
        slot.element = PlainSlot(field.value_type, field)
    if len(route) == 1:
        slot.spelling = spelling
        return walks.IntoField(field, slot, then(slot), even_unset=True, may_create=may_create)
    slot.spelling = ""
    rest = along(field.value_type, route[1:], then, may_create=may_create, spelling=spelling)
    return walks.IntoField(field, slot, rest, even_unset=False, may_create=may_create)


def _by_presence(field: Field, if_set: Walk, otherwise: Walk) -> Walk:
    """Return the walk that goes one of two ways from a message, by whether that has a field."""

    def choose(place: Place, drafts: Drafts) -> list[tuple[Place, Walk]]:
        is_set = place.value and field.has(place.value)
        return [(place, if_set if is_set else otherwise)]

    return walks.Onward(choose)


def extended(owner: MessageType, then: Callable[[Slot], Walk]) -> Walk:
    """Return the walk to what `+=` adds to in a message that stands for a list. A `Value` may also be text."""
    to_list = along(owner, owner.view.to_list, then, may_create=True)
    if owner.well_known != "Value":
        return to_list
    text = owner.by_key["string_value"]
    to_text = along(owner, (text.key,), then, may_create=False)

    def refuse_number(place: Place, drafts: Drafts) -> _Next:
        raise EditError("+= appends here, since this could be a list: to add, write |= @ + NUMBER", path=place.path())

    otherwise = _by_presence(owner.by_key["number_value"], walks.Onward(refuse_number), to_list)
    return _by_presence(text, to_text, otherwise)


def member(binder: Binder, index: int, name: str, owner: MessageType) -> Walk | None:
    """Bind a name that is no field of a type with a view. Return None if the view does not know the name either."""
    view = owner.view
    found = view.members.get(name)
    if isinstance(found, Computed):
        return _computed(binder, index, name, found)
    if found:
        return _one_of_several(binder, index, name, owner, found)
    if view.to_map:
        binder.keys[index] = name
        may_create = binder.may_create(index) and binder.path.steps[index].kind != "descent"
        return along(owner, view.to_map, partial(_entry, binder, index, may_create), may_create=may_create)
    return None


def _entry(binder: Binder, index: int, may_create: bool, slot: Slot) -> Walk:
    assert isinstance(slot, CollectionSlot)
    rest = binder.bind(index + 1, slot.element)
    return walks.IntoOneElement(index, slot, rest, may_create=may_create)


def _one_of_several(binder: Binder, index: int, name: str, owner: MessageType, routes: list[Route]) -> Walk:
    rest = partial(binder.bind, index + 1)
    bound = binder.fitting(
        partial(along, owner, route, rest, may_create=False, spelling=f".{name}") for route in routes
    )

    def refuse_unset(place: Place, drafts: Drafts) -> _Next:
        if place.value is None or not any(owner.by_key[route[0]].has(place.value) for route in routes):
            choices = " or ".join("." + ".".join(route) for route in routes)
            raise EditError(f"this has no {name} yet, so say which kind they are: {choices}", path=place.path())
        return iter(())

    if binder.must_match(index) and binder.purpose != UPDATE:  # With no values, there are none to change.
        return walks.Branches(bound, walks.Onward(refuse_unset))
    return walks.Branches(bound)


def _computed(binder: Binder, index: int, name: str, computed: Computed) -> Walk:
    def bound_for(kind: str) -> tuple[str, tuple[MessageSlot, Walk]]:
        list_type = stand_in_type(name, kind)
        return kind, (MessageSlot(list_type), binder.field(index, list_type.fields[0]))

    by_kind = dict(binder.fitting(partial(bound_for, kind) for kind in computed.kinds))

    def inside(place: Place, drafts: Drafts) -> _Next:
        kind = None if place.value is None else computed.kind(place.value)
        if kind in by_kind:
            slot, rest = by_kind[kind]
            blank = place_of(Viewed, place, slot, name, None)
            assert isinstance(blank, Viewed)
            draft = drafts.get(blank.address()) if drafts else None
            values = draft.value if draft else blank.read(place.value)
            yield place_of(Viewed, place, slot, name, values), rest
        elif kind is None and binder.must_match(index):
            raise EditError(f"this has no {name} to change: set all of it", path=place.path())

    return walks.Onward(inside)


def selector(binder: Binder, index: int, step: PathStep, slot: Slot) -> Walk | None:
    """Bind a step in brackets to the map or the list that a message stands for. Return None if it stands for none."""
    owner = slot.message_type
    if not (owner and owner.well_known and (owner.view.to_map or owner.view.to_list)):
        return None
    to_map, to_list = owner.view.to_map, owner.view.to_list
    select = partial(binder.selector, index, step)
    if step.kind == "condition":
        if not to_list or _names_a_field(step.argument, owner):
            return None
        by_element = along(owner, to_list, select, may_create=False)
        first = owner.by_key[to_list[0]]
        if first.repeated:
            return by_element
        whole = binder.only_if(index, step, slot)  # For a message that is something other than a list.
        return _by_presence(first, by_element, whole)
    if step.kind == "all":
        return walks.Branches([along(owner, route, select, may_create=False) for route in (to_map, to_list) if route])
    is_text = step.kind == "key" and step.argument.form != "word" and isinstance(step.argument.value, str)
    preferred, other = (to_map, to_list) if is_text else (to_list, to_map)
    route = preferred or other
    return along(owner, route, select, may_create=route is to_map and binder.may_create(index))


def _names_a_field(condition: AnyTest, owner: MessageType) -> bool:
    """Say whether a condition is about a message's own fields, and not about the elements that it stands for."""
    if isinstance(condition, Logic):
        return any(_names_a_field(part, owner) for part in condition.parts)
    if isinstance(condition, ComputedTest):
        return False
    if condition.subject != "@":
        return True
    if not condition.steps:
        return condition.operator is None
    _, kind, argument = condition.steps[0]
    if kind == "condition":
        return _names_a_field(argument, owner)
    if kind == "name":
        return owner.find(argument) is not None
    return kind not in ("key", "all", "slice")


def packed(binder: Binder, index: int, step: PathStep, slot: Slot) -> Walk:
    """Bind `.(Type)` after bytes or an unknown value."""
    content = MessageSlot(type_named(binder.path, step, binder.root, binder.schemas))
    rest = binder.bind(index + 1, content)
    name = content.message_type.name

    def inside(place: Place, drafts: Drafts) -> _Next:
        data = place.value
        if isinstance(slot, UnknownSlot):
            data = data[1] if data[0] == LENGTH else None
        if data is None and (isinstance(slot, UnknownSlot) or not binder.may_create(index)):
            return
        message = _content_at(place, content, data, drafts)
        if message is not None and name not in binder.warned and records_of(unknown_of(message)):
            binder.warned.add(name)
            warn(place.path(), f"these bytes have fields that {name} lacks, so they may be of another type")
        yield place_of(Packed, place, content, None, message), rest

    return walks.Onward(inside)


def by_number(binder: Binder, index: int, number: int) -> Walk:
    """Bind a field's number after bytes. They are read as a message without a schema, if they can be."""
    from dynmsg._schema.schemaless import Raw

    content = MessageSlot(type_of(Raw))
    rest = binder.bind(index, content)

    def inside(place: Place, drafts: Drafts) -> _Next:
        if place.value is None and not binder.may_create(index):
            return
        try:
            message = _content_at(place, content, place.value, drafts)
        except InvalidProtocolBufferException:
            is_change = binder.writes or binder.purpose == DELETE
            if binder.must_match(index) or (is_change and _starts_with_field(place.value, number)):
                raise
            return
        is_new_field = binder.may_create(index) and place.value and not message.getUnknownFields().hasField(number)
        if is_new_field and likely_records((LENGTH, place.value)) is None:
            raise EditError("these bytes do not look like a message, so no field is added to them", path=place.path())
        yield place_of(Packed, place, content, None, message), rest

    return walks.Onward(inside)


def _starts_with_field(data: bytes, number: int) -> bool:
    """Say whether damaged bytes have a field before the damage, which a statement would miss."""
    with suppress(WireFault):
        return any(span[0] == number for span in spans(data))
    return False


def _content_at(place: Place, content: MessageSlot, data: bytes | None, drafts: Drafts) -> Stored:
    """Return the message in some bytes, as an edit has left it so far."""
    blank = place_of(Packed, place, content, None, None)
    assert isinstance(blank, Packed)
    draft = drafts.get(blank.address()) if drafts else None
    if draft:
        return draft.value
    return None if data is None else blank.parsed(data)
