"""The row step, `.{a, name: b.c}`, which gathers what several paths match below one place."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from dynmsg._messages.interface import Field
from dynmsg._messages.views.plain_values import ToPlain
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query.binder import READ, Binder
from dynmsg._paths.query.declared import declaration_place, declaration_slot
from dynmsg._paths.slots import RepeatedSlot, ScalarSlot, Slot, Stored, UnknownSlot
from dynmsg._paths.stand_ins import stand_in_type
from dynmsg._paths.syntax_tree import Column, PathStep
from dynmsg._paths.walking import walks


class BoundColumn(NamedTuple):
    """`find` gives the matches below a row's place. `binding` is there if the column's path starts at that place."""

    name: str
    slots: list[Slot]
    is_list: bool  # Whether its path can match several times.
    find: Callable[[Place], list[Place]]
    binding: Binder | None = None


class RowSlot(Slot):
    """A row, stored as the list of each column's matches. `walk` is the one that makes it."""

    walk: walks.Walk

    def __init__(self, columns: list[BoundColumn], spelling: str) -> None:
        self.columns, self.spelling = columns, spelling

    def __str__(self) -> str:
        return "a row"

    def public(self, stored: list[list[Place]]) -> dict[str, object]:
        row: dict[str, object] = {}
        for column, places in zip(self.columns, stored, strict=True):
            values = [plain_value(place.slot, place.value) for place in places]
            if column.is_list:
                row[column.name] = values
            else:
                row[column.name] = values[0] if values else None
        return row


def plain_value(slot: Slot, stored: Stored) -> object:
    """Return a value as `to_dict` has it."""
    if slot.message_type:
        return ToPlain().message(stored)
    if slot.field is None:
        return slot.public(stored) if isinstance(slot, UnknownSlot) else stored
    if isinstance(slot, RepeatedSlot):
        return ToPlain().field(slot.field, stored)
    return ToPlain().element(slot.field, stored)


def whole_member(slots: list[Slot]) -> str:
    """Return the member that is all of the plain value of a path's matches, such as a tensor's `values`, or ""."""
    message_type = slots[0].message_type
    if len(slots) == 1 and message_type and message_type.view:
        return str(message_type.view.whole)
    return ""


class Row(Place):
    __slots__ = ()

    def step(self) -> str:
        return self.slot.spelling or ""


def bind(binder: Binder, step: PathStep, slot: Slot) -> tuple[RowSlot, walks.Walk]:
    columns = [_column(binder, column, slot) for column in step.argument]
    row_slot = RowSlot(columns, "." + binder.path.source[step.at :].rstrip())
    end = walks.Walk()

    def row_at(place: Place, drafts: walks.Drafts) -> list[tuple[Place, walks.Walk]]:
        return [(place_of(Row, place, row_slot, None, [column.find(place) for column in columns]), end)]

    row_slot.walk = walks.Onward(row_at)
    return row_slot, row_slot.walk


def _column(binder: Binder, column: Column, slot: Slot) -> BoundColumn:
    if column.subject == "@key":
        return _key_column(binder, column, slot)
    if column.subject == "@field":
        return _declaration_column(binder, column)
    inner = binder.inner(column.steps, slot, READ)
    if member := whole_member(inner.slots):
        inner = binder.inner((*column.steps, PathStep(column.at, "name", member)), slot, READ)
    return BoundColumn(column.name, inner.slots, inner.may_repeat, inner.below, inner)


def _key_column(binder: Binder, column: Column, slot: Slot) -> BoundColumn:
    if slot.field is None or not slot.field.repeated:
        raise binder.path.error(column.at, "@key is for the values of a map, and the elements of a list")
    key_field = slot.field.key_field if slot.field.is_map else stand_in_type("index", "int64").fields[0]
    key_slot = ScalarSlot(key_field)

    def find(place: Place) -> list[Place]:
        return [place_of(Place, place, key_slot, None, place.key)]

    return BoundColumn(column.name, [key_slot], is_list=False, find=find)


def _declaration_column(binder: Binder, column: Column) -> BoundColumn:
    declared = declaration_slot(binder.root)
    inner = binder.inner(column.steps, declared, READ)

    @cache
    def of_field(field: Field | None) -> list[Place]:
        start = declaration_place(field, declared)
        return [] if start is None else inner.below(start)

    return BoundColumn(column.name, inner.slots, inner.may_repeat, lambda place: of_field(place.field))
