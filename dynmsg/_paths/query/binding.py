"""Binding a path to a type: each step is checked against the schema, and becomes one of the walks of `walks.py`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TypeVar

from dynmsg._descriptors.engine import all_fields
from dynmsg._descriptors.locations import key_step, quoted
from dynmsg._descriptors.value_checks import as_int
from dynmsg._errors import Error, PathError, brief, located, nearest
from dynmsg._messages.interface import Field, Key, MessageType, State
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query import conditions, walks
from dynmsg._paths.query.descent import Descent, message_named
from dynmsg._paths.query.walks import Found, Keys, Matches, Walk
from dynmsg._paths.slots import (
    CollectionSlot,
    MapSlot,
    MessageSlot,
    RepeatedSlot,
    ScalarSlot,
    Slot,
    UnknownSlot,
    UnknownsSlot,
    slot_of,
)
from dynmsg._paths.syntax import Literal, Path, Step, unescaped
from dynmsg._paths.workspace import Address, Draft
from dynmsg._wire.scalar_types import FIELD_NUMBERS

_T = TypeVar("_T")

# What a path is bound for. The purposes differ in whether a place that is not set counts as a match.
READ = "read"  # It counts if its field has no presence.
PRESENT = "present"  # It never counts.
COMPARE = "compare"  # A scalar outside a oneof counts, with its default.
DELETE = "delete"  # As for READ.
UPDATE = "update"  # It counts in the last step, unless that is a descent, and in all steps before the first wide one.
WRITE = "write"  # As for UPDATE, and in a last step that is a descent too.

WIDE = ("descent", "all", "slice", "condition")  # The steps that can match several places.


class Binding:
    """A path, bound to the slot that it starts from. `outer` is the binding in one of whose conditions it stands.

    Attributes:
        slots: What its matches can hold. After a descent there may be several.
        is_concrete: Whether it names a single place.
        first_walk, keys: What a run starts with.
        warned: The types of the Anys that its descents, also those in conditions, have warned of.
    """

    def __init__(self, path: Path, start: Slot, purpose: str, outer: Binding | None = None) -> None:
        self.path = path
        self.steps = path.steps
        self.warned: set[str] = outer.warned if outer else set()
        self.start = start
        self.purpose = purpose
        self.writes = purpose in (UPDATE, WRITE)
        self.slots: list[Slot] = []
        self.descents = sum(step.kind == "descent" for step in self.steps)
        wide = (index for index, step in enumerate(self.steps) if step.kind in WIDE)
        self._first_wide = next(wide, len(self.steps))
        self.is_concrete = self._first_wide == len(self.steps)
        self.keys: Keys = {}
        self._keyed_slots: dict[int, Slot] = {}
        # A descent binds the same steps to many slots, and again from each of them. Without these two memories, the
        # work would multiply with every descent and every nested condition.
        self._walks: dict[Hashable, Walk | PathError] = {}
        self._tests: dict[Hashable, Binding | PathError] = outer._tests if outer else {}
        try:
            self.first_walk = self._bind(0, start)
        except RecursionError:
            raise path.error(0, "the path is nested too deeply") from None

    def keys_of(self, path: Path) -> Keys:
        """Check the keys of a concrete path that differs from this one in nothing else, so that `run` can take them."""
        return {index: _key(path, path.steps[index].argument, slot) for index, slot in self._keyed_slots.items()}

    def run(self, root: State, keys: Keys | None = None, drafts: Mapping[Address, Draft] | None = None) -> list[Place]:
        """Return the matches in a message or a builder. For writing, inner places come before those around them."""
        found = Matches()
        found.drafts = drafts
        self.walk(place_of(Place, None, self.start, None, root), found, keys)
        if self.writes and self.descents > 1:
            found.places.sort(key=_inner_first)
        return found.places

    def walk(self, start: Place, found: Found, keys: Keys | None = None) -> None:
        """Give `found` each match below a place."""
        found.keys = self.keys if keys is None else keys
        try:
            walks.start(self.first_walk, start, found)
        except RecursionError:
            raise self.path.error(0, "the path and the message are nested too deeply together") from None

    def inner(self, steps: tuple[Step, ...], slot: Slot, compares: bool) -> Binding:
        """Bind the path of a test in a condition."""
        path, purpose = self.path._replace(steps=steps), COMPARE if compares else PRESENT
        return _remembered(self._tests, (id(steps), slot, compares), partial(Binding, path, slot, purpose, self))

    def _bind(self, index: int, slot: Slot) -> Walk:
        """Return the walk of the steps from an index on, over a place with this slot."""
        return _remembered(self._walks, (index, slot), partial(self._step, index, slot))

    def _step(self, index: int, slot: Slot) -> Walk:
        step = self.steps[index] if index < len(self.steps) else None
        if step is None:
            element_wise = (READ, COMPARE) if isinstance(slot, UnknownsSlot) else (COMPARE,)
            if isinstance(slot, CollectionSlot) and self.purpose in element_wise:
                return walks.IntoElements(slot, self._bind(index, slot.element))
            self.slots.append(slot)
            return walks.Walk()
        if step.kind == "descent":
            return self._descent(index, step, slot)
        if step.kind in ("all", "key", "slice", "condition"):
            return self._selector(index, step, slot)
        if isinstance(slot, UnknownsSlot):
            return walks.IntoElements(slot, self._bind(index, slot.element))
        return self._member(index, step, slot)

    def _may_create(self, index: int) -> bool:
        return self.writes and (index < self._first_wide or index == len(self.steps) - 1)

    def _descent(self, index: int, step: Step, slot: Slot) -> Walk:
        if isinstance(slot, UnknownsSlot):
            return walks.IntoElements(slot, self._bind(index, slot.element))
        if isinstance(slot, UnknownSlot) or (slot.message_type and slot.message_type.is_schemaless):
            return walks.BelowUnknown(index, self._member(index, step.argument, slot), inner_first=self.writes)
        start = slot.element if isinstance(slot, RepeatedSlot) else slot
        if start.message_type is None:
            raise self.path.error(step.at, f"there are no messages below what is {start}")
        member, rest = partial(self._member, index, step.argument), partial(self._bind, index + 1)
        return Descent(self.path, index, start.message_type, member, rest, self.writes, self.warned)

    def _member(self, index: int, step: Step, slot: Slot) -> Walk:
        message_type = slot.message_type
        if isinstance(slot, UnknownSlot) and step.kind == "number":
            return self._unknown(index, step)
        if message_type is None:
            raise self._no_members(step, slot)
        if step.kind == "full_name" and message_type.well_known == "Any":
            content = MessageSlot(message_type.related(message_named(self.path, step, message_type)))
            rest, must_match = self._bind(index + 1, content), self.writes and index < self._first_wide
            return walks.IntoContent(content, rest, may_create=self._may_create(index), must_match=must_match)
        name = f"({step.argument})" if step.kind == "full_name" else step.argument
        field = None if step.kind == "unknown" else message_type.find(name)
        if field is not None and not (field.is_extension and step.kind == "name"):
            return self._field(index, field)
        if step.kind in ("number", "unknown"):
            return self._unknown(index, step)
        schema = None if message_type.is_schemaless else message_type.schema_name()
        raise located(self._no_such_member(step, message_type), schema=schema)

    def _field(self, index: int, field: Field) -> Walk:
        slot = slot_of(field)
        rest = self._bind(index + 1, slot)
        is_last, is_descent = index == len(self.steps) - 1, self.steps[index].kind == "descent"
        if is_last and (self.purpose == PRESENT or (is_descent and self.purpose != WRITE)):
            return walks.IntoField(field, slot, rest, even_unset=False, may_create=False)
        has_rivals = field.oneof is not None and len(field.oneof.members) > 1
        has_default = self.purpose == COMPARE and isinstance(slot, ScalarSlot) and not has_rivals
        even_unset = has_default or not field.has_presence
        return walks.IntoField(field, slot, rest, even_unset=even_unset, may_create=self._may_create(index))

    def _unknown(self, index: int, step: Step) -> Walk:
        if not FIELD_NUMBERS.low <= step.argument <= FIELD_NUMBERS.high:
            raise self.path.error(step.at, f"a field's number is from {FIELD_NUMBERS.low} to {FIELD_NUMBERS.high}")
        slot, may_create = UnknownsSlot(), self._may_create(index) and self.steps[index].kind != "descent"
        goes_on = any(later.kind == "number" for later in self.steps[index + 1 : index + 3])
        return walks.IntoUnknown(
            step.argument, slot, self._bind(index + 1, slot), may_create=may_create, goes_on=goes_on
        )

    def _selector(self, index: int, step: Step, slot: Slot) -> Walk:
        if not isinstance(slot, CollectionSlot):
            if step.kind != "condition":
                raise self.path.error(step.at, f"{_subject(slot)} is {slot}, not a list or a map")
            rest = self._bind(index + 1, slot)
            return walks.OnlyIf(conditions.bind(self, step.argument, slot, slot), rest)
        rest = self._bind(index + 1, slot.element)
        if step.kind == "key":
            self.keys[index], self._keyed_slots[index] = _key(self.path, step.argument, slot), slot
            return walks.IntoOneElement(index, slot, rest, may_create=self._may_create(index))
        if step.kind == "condition":
            rest = walks.OnlyIf(conditions.bind(self, step.argument, slot.element, slot), rest)
        if step.kind == "slice" and isinstance(slot, MapSlot):
            raise self.path.error(step.at, f"{_subject(slot)} is a map, which has keys and no positions")
        return walks.IntoElements(slot, rest, step.argument if step.kind == "slice" else None)

    def _no_members(self, step: Step, slot: Slot) -> PathError:
        reason = f"{_subject(slot)} is {slot}"
        if not isinstance(slot, RepeatedSlot):
            ending = " with no schema" if isinstance(slot, UnknownSlot) else ", which has no fields"
            return self.path.error(step.at, reason + ending)
        selector = key_step(step.argument) if slot.field.is_map else f"[*].{step.argument}"
        reason += f": choose {'keys' if slot.field.is_map else 'elements'} first"
        return self.path.error(step.at, reason, slot.field.key + selector if step.kind == "name" else None)

    def _no_such_member(self, step: Step, message_type: MessageType) -> PathError:
        if message_type.is_schemaless:
            return self.path.error(step.at, "without a schema there are no names: give a field's number, as in .1.2")
        fields = all_fields(message_type.descriptor)
        names = {f"({field.full_name})" if field.is_extension else field.name: field for field in fields}
        if step.kind == "full_name":
            reason = f"{message_type.name} is not an Any, and has no extension {brief(step.argument, 100)}"
            return self.path.error(step.at, reason, nearest(f"({step.argument})", names))
        suggestion = next((name for name, field in names.items() if field.camelcase_name == step.argument), None)
        suggestion = suggestion or nearest(step.argument, names)
        reason = f"{message_type.name} has no field {brief(step.argument, 100)}"
        if step.argument in message_type.oneofs:
            members = ", ".join(message_type.oneofs[step.argument].members)
            reason, suggestion = f"{step.argument} is a oneof; name one of its members: {members}", None
        elif names and not suggestion:
            reason += f"; it has {', '.join(list(names)[:12])}{', ...' * (len(names) > 12)}"
        return self.path.error(step.at, reason, suggestion)


def _inner_first(place: Place) -> list[object]:
    return [*((0, rank) for rank in place.address()), (1, 0)]


def _remembered(memory: dict[Hashable, _T | PathError], key: Hashable, make: Callable[[], _T]) -> _T:
    """Call `make` only once for a key. If it raised a `PathError`, raise that again."""
    if (outcome := memory.get(key)) is None:
        try:
            outcome = memory[key] = make()
        except PathError as error:
            outcome = memory[key] = error
    if isinstance(outcome, PathError):
        raise outcome.with_traceback(None)
    return outcome


def _key(path: Path, literal: Literal, slot: Slot) -> Key:
    """Return the index or the map key that a literal stands for."""
    key = literal.value
    if literal.form == "word":
        key = key == "true" if key in ("true", "false") else int(key)
    if not isinstance(slot, MapSlot):
        try:
            return as_int(key, "")
        except Error:
            reason = f"{_subject(slot)} is a list, so expected an index, got {brief(key)}"
            raise path.error(literal.at, reason) from None
    try:
        return slot.field.check_key(unescaped(key))
    except Error as error:
        suggestion = quoted(literal.value) if literal.form == "word" and isinstance(error, TypeError) else None
        raise path.error(literal.at, f"the key of {_subject(slot)}: {error.reason}", suggestion) from None


def _subject(slot: Slot) -> str:
    return "this" if slot.field is None else slot.field.key
