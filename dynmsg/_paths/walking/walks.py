"""Running a bound path. Each step is a *walk*: it takes a place, and runs the walk of the remaining steps (`rest`) on
each place that the step leads to. All that depends only on the schema was decided in `binding.py`.

`may_create` says that a place which is not there is a match too, since the statement will make it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from dynmsg._compiled import object_primitives
from dynmsg._errors import EditError, brief
from dynmsg._messages.interface import WireField, records_of, type_of, unknown_of
from dynmsg._messages.storage.core import Field
from dynmsg._paths import places
from dynmsg._paths.anys import packed_name
from dynmsg._paths.places import Content, Place, UnknownNumber
from dynmsg._paths.slots import CollectionSlot, MapSlot, MessageSlot, Slot, Stored, UnknownsSlot
from dynmsg._paths.unknown.drafts import NO_FIELDS
from dynmsg._paths.unknown.readings import by_number, likely_records, records_in
from dynmsg._paths.workspace import Address, Draft
from dynmsg._wire.wire import MAX_DEPTH

Keys = dict[int, Stored]  # By a step's position in its path, the list index or map key that it names.
Drafts = Mapping[Address, Draft] | None


class Found:
    """What one run does with its matches, and what its walks need to know.

    Attributes:
        drafts: Those of the workspace, if the message is being edited. They are newer than what the message stores.
        seen: The places that a descent after another one has entered, with its position. It enters none twice.
    """

    __slots__ = ("drafts", "keys", "seen")

    keys: Keys

    def __init__(self) -> None:
        self.drafts: Drafts = None
        self.seen: set[tuple[int, Address]] | None = None

    def add(self, place: Place) -> None:
        raise NotImplementedError

    def hold(self, change: int) -> None:
        """Hear that a descent enters (1) or leaves (-1) a message that may both match and contain matches."""


class Matches(Found):
    """Collects the matches."""

    __slots__ = ("places",)

    def __init__(self) -> None:
        Found.__init__(self)
        self.places: list[Place] = []

    def add(self, place: Place) -> None:
        self.places.append(place)


class Condition:
    """What stands between brackets to choose places. `conditions.py` has its kinds."""

    def holds(self, place: Place) -> bool:
        raise NotImplementedError


class Walk:
    """The end of every path, and the base of its steps."""

    def run(self, place: Place, found: Found) -> None:
        found.add(place)


def start(walk: Walk, place: Place, found: Found) -> None:
    """Run a walk. Compiled, its method can be called only by other compiled code."""
    walk.run(place, found)


class IntoField(Walk):
    def __init__(self, field: Field, slot: Slot, rest: Walk, *, even_unset: bool, may_create: bool) -> None:
        self.field, self.slot, self.rest = field, slot, rest
        self.even_unset, self.may_create = even_unset, may_create

    def run(self, place: Place, found: Found) -> None:
        if self.even_unset or place.has(self.field):
            self.rest.run(places.member(place, self.slot, self.field), found)
        elif self.may_create:
            self.rest.run(places.unset_member(place, self.slot, self.field), found)


class IntoContent(Walk):
    """Enters an Any that holds the slot's type. With `must_match`, one that holds another type is an error."""

    def __init__(self, slot: MessageSlot, rest: Walk, *, may_create: bool, must_match: bool) -> None:
        self.slot, self.rest = slot, rest
        self.may_create, self.must_match = may_create, must_match

    def run(self, place: Place, found: Found) -> None:
        name = self.slot.message_type.name
        holder = place.value
        held = "" if holder is None else packed_name(holder)
        content = places.place_of(Content, place, self.slot, None, None)
        if held == name:
            draft = found.drafts.get(content.address()) if found.drafts else None
            if draft:
                content = places.place_of(Content, place, self.slot, None, draft.value)
            else:
                content = place.content(self.slot)
            self.rest.run(content, found)
        elif self.may_create and (holder is None or not type_of(holder).present(holder)):
            self.rest.run(content, found)
        elif self.must_match:
            reason = f"this Any holds {brief(held, 100)}, not {name}; to replace that, delete it first"
            raise EditError(reason, path=place.path())


class IntoUnknown(Walk):
    """Finds an unknown number in a message, or inside another unknown value. `goes_on` to numbers inside that one."""

    def __init__(self, number: int, slot: UnknownsSlot, rest: Walk, *, may_create: bool, goes_on: bool) -> None:
        self.number, self.slot, self.rest = number, slot, rest
        self.may_create, self.goes_on = may_create, goes_on

    def run(self, place: Place, found: Found) -> None:
        if found.drafts and (fields := places.opened_fields(place, found.drafts)):
            values = fields.values(self.number, with_inner_edits=not self.goes_on)
        elif place.value is None:
            values = ()
        else:
            records = records_of(unknown_of(place.value)) if place.slot.message_type else records_in(place.value)
            values = tuple([record[1:] for record in records or () if record[0] == self.number])
        if values or self.may_create:
            if not values and self.goes_on:
                values = (NO_FIELDS,)
            self.rest.run(places.place_of(UnknownNumber, place, self.slot, self.number, values), found)


def _likely_fields(place: Place) -> tuple[WireField, ...] | None:
    """Return the unknown fields of a message, or the fields in an unknown value that looks like one."""
    if place.slot.message_type:
        return records_of(unknown_of(place.value))
    return likely_records(place.value)


class BelowUnknown(Walk):
    """A descent where there is no schema. It enters each value that looks like a message."""

    def __init__(self, position: int, match: Walk, *, inner_first: bool) -> None:
        self.position, self.match, self.inner_first = position, match, inner_first

    def run(self, place: Place, found: Found) -> None:
        if place.is_there():
            self._visit(place, _likely_fields(place), found, 0)

    def _visit(self, place: Place, records: tuple[WireField, ...] | None, found: Found, depth: int) -> None:
        if records is None or depth > MAX_DEPTH:
            return
        found.seen = found.seen or set()
        key = (self.position, place.address())
        if key in found.seen:
            return
        found.seen.add(key)
        if not self.inner_first:
            self.match.run(place, found)
        for number, values in by_number(records).items():
            holder = places.place_of(UnknownNumber, place, UnknownsSlot(), number, values)
            for index, value in enumerate(values):
                object_primitives.check_interrupt()
                element = places.element(holder, UnknownsSlot.element, index)
                self._visit(element, likely_records(value), found, depth + 1)
        if self.inner_first:
            self.match.run(place, found)


class IntoElements(Walk):
    """Goes to all elements, or to a part of a list."""

    def __init__(self, slot: CollectionSlot, rest: Walk, part: slice | None = None) -> None:
        self.element = slot.element
        self.is_map = isinstance(slot, MapSlot)
        self.rest = rest
        self.part = slice(None) if part is None else part

    def run(self, place: Place, found: Found) -> None:
        keys = place.keys() if self.is_map else range(place.size())[self.part]
        for key in keys:
            object_primitives.check_interrupt()
            element = places.element(place, self.element, key)
            self.rest.run(element, found)
            element.release()


class IntoOneElement(Walk):
    """Goes to the index or key that the run has for the step at a position."""

    def __init__(self, position: int, slot: CollectionSlot, rest: Walk, *, may_create: bool) -> None:
        self.position, self.rest, self.may_create = position, rest, may_create
        self.element = slot.element
        self.is_map = isinstance(slot, MapSlot)

    def run(self, place: Place, found: Found) -> None:
        key = found.keys[self.position]
        if self.is_map:
            element = places.element(place, self.element, key)
            if self.may_create or element.is_there():
                self.rest.run(element, found)
        else:
            size = place.size()
            if -size <= key < size:
                self.rest.run(places.element(place, self.element, key % size), found)


class Branches(Walk):
    """Runs several walks from one place. `if_none` leads nowhere, but may raise where none of them can go on."""

    def __init__(self, branches: list[Walk], if_none: Walk | None = None) -> None:
        self.branches, self.if_none = branches, if_none

    def run(self, place: Place, found: Found) -> None:
        for branch in self.branches:
            start(branch, place, found)
        if self.if_none is not None:
            self.if_none.run(place, found)


class Onward(Walk):
    """A step that is not worth compiling. Its function gives each place that it leads to, with the walk from there."""

    def __init__(self, step: Callable[[Place, Drafts], Iterable[tuple[Place, Walk]]]) -> None:
        self.step = step

    def run(self, place: Place, found: Found) -> None:
        for reached, rest in self.step(place, found.drafts):
            start(rest, reached, found)


class IntoEachUnknown(Walk):
    """`.*` where there is no schema. Goes to each number that has values."""

    def __init__(self, rest: Walk) -> None:
        self.rest = rest

    def run(self, place: Place, found: Found) -> None:
        if place.is_there():
            for number, values in by_number(_likely_fields(place) or ()).items():
                self.rest.run(places.place_of(UnknownNumber, place, UnknownsSlot(), number, values), found)


class OnlyIf(Walk):
    def __init__(self, condition: Condition, rest: Walk) -> None:
        self.condition, self.rest = condition, rest

    def run(self, place: Place, found: Found) -> None:
        if place.is_there() and self.condition.holds(place):
            self.rest.run(place, found)
