"""The row step, `.{a, name: b.c}`, which gathers what several paths match below one place."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dynmsg._errors import Error
from dynmsg._messages.views.plain_values import ToPlain
from dynmsg._paths.expressions.references import bound_path
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query.binder import READ, Binder
from dynmsg._paths.slots import MessageSlot, RepeatedSlot, ScalarSlot, Slot, Stored, UnknownSlot
from dynmsg._paths.syntax_tree import Column, PathStep, Reference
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
    reference = column.expression
    if not isinstance(reference, Reference) or reference.subject in ("@index", "@path", "@file"):
        return _computed_column(binder, column, slot)
    if reference.subject == "@key":
        if slot.field is None or not slot.field.is_map or isinstance(slot, RepeatedSlot):
            return _computed_column(binder, column, slot)
        key_slot = ScalarSlot(slot.field.key_field)
        return BoundColumn(column.name, [key_slot], False, lambda at: [place_of(Place, at, key_slot, None, at.key)])
    path = bound_path(binder, reference, slot, READ)
    if member := whole_member(path.slots):
        steps = (*reference.steps, PathStep(column.at, "name", member))
        path = bound_path(binder, reference._replace(steps=steps), slot, READ)
    binding = path.bindings[0] if reference.subject == "@" else None
    return BoundColumn(column.name, path.slots, path.may_repeat, path.find, binding)


class _Cell(Place):
    """A computed value. Its `key` has the fields that the path goes through."""

    __slots__ = ()

    def is_secret(self) -> bool:
        return any(field.is_redacted for field in self.key)


def _computed_column(binder: Binder, column: Column, slot: Slot) -> BoundColumn:
    """An enum's value is text in it, and so is a time of a type that the path does not meet."""
    from dynmsg._paths.expressions import kinds
    from dynmsg._paths.expressions.checking import ExpressionChecker

    checked = ExpressionChecker(binder, slot, READ).check(column.expression)
    if checked.kinds == {kinds.WHOLE}:
        raise binder.path.error(column.at, f"a computed column cannot hold {kinds.WHOLE}: use a path")
    names = {kinds.INTEGER: "int64", kinds.REAL: "double", kinds.BYTES: "bytes", kinds.BOOL: "bool"}
    if kinds.REAL in checked.kinds:
        names[kinds.INTEGER] = "double"
    slots: dict[str, Slot] = {kind: kinds.scalar_slot(names.get(kind, "string")) for kind in (*names, *checked.kinds)}
    for field in binder.passed:
        if field.holds_messages:
            slots |= dict.fromkeys(kinds.kinds_in(own := MessageSlot(field.value_type)) & kinds.TIMES, own)
    declared = [slots[kind] for kind in sorted(checked.kinds)]
    unsigned = kinds.scalar_slot("uint64")
    if checked.kinds == {kinds.INTEGER} and any(field.value_field.range.high >= 2**63 for field in binder.passed):
        declared.append(unsigned)

    def find(place: Place) -> list[Place]:
        try:
            if (value := checked.term.value(place)) is None:
                return []
            if isinstance(value, kinds.WholeOperand):
                return [place_of(_Cell, place, value.slot, binder.passed, value.stored)]
            kind = kinds.kind_of(value)
            own = unsigned if unsigned in declared and value >= 2**63 else slots[kind]
            stored = kinds.stored_for(own, value if kind in names or own.message_type else kinds.text_for(value))
        except Error as error:
            error.path = place.path()
            raise
        return [place_of(_Cell, place, own, binder.passed, stored)]

    return BoundColumn(column.name, declared, False, find)
