"""Binding a path to a type: each step is checked against the schema, and becomes one of the walks of `walks.py`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from dynmsg._descriptors.engine import all_fields
from dynmsg._descriptors.locations import key_step, quoted
from dynmsg._descriptors.value_checks import as_int
from dynmsg._errors import Error, PathError, brief, located, nearest
from dynmsg._messages.interface import Field, Key, MessageType, State
from dynmsg._paths.places import Place, place_of
from dynmsg._paths.query import conditions, inner_steps
from dynmsg._paths.query.binder import COMPARE, COMPUTE, EXTEND, PRESENT, READ, UPDATE, WRITE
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
from dynmsg._paths.syntax_tree import Literal, Path, PathStep, most_telling, unescaped
from dynmsg._paths.values import Text
from dynmsg._paths.walking import walks
from dynmsg._paths.walking.descent import Descent
from dynmsg._paths.walking.misses import search_unlikely
from dynmsg._paths.walking.type_names import type_named
from dynmsg._paths.walking.walks import Found, Keys, Matches, Walk
from dynmsg._paths.workspace import Address, Draft
from dynmsg._schema.schema import Schema
from dynmsg._wire.scalar_types import FIELD_NUMBERS

_T = TypeVar("_T")

WIDE = ("descent", "fields", "all", "slice", "condition")  # The steps that can match several places.
_BOOLS = {"true": True, "false": False}


class Binding:
    """A path, bound to the slot that it starts from. `outer` is the binding in whose condition or row it stands.

    Attributes:
        slots: What its matches can hold. After a descent there may be several.
        fields: The fields that its steps name, each after its step's index.
        is_lazy: Whether a descent is bound only to the types that it meets, which leaves `slots` incomplete.
        is_concrete: Whether it names a single place.
        may_repeat: Whether it can match several times, which a condition on a single value cannot.
        root: The type that the outermost path starts from.
        schemas: Where else to look for the type of a message in bytes.
        first_walk, keys: What a run starts with.
        warned: The types of the Anys that its descents, also those in conditions, have warned of.
        passed: The fields that it has gone through so far, with those of the paths around it and inside it.
    """

    def __init__(
        self,
        path: Path,
        start: Slot,
        purpose: str,
        outer: Binding | None = None,
        schemas: Sequence[Schema] = (),
        *,
        is_lazy: bool = False,
    ) -> None:
        self.path = path
        self.steps = path.steps
        self.start = start
        self.purpose = purpose
        self.is_lazy = is_lazy
        self.writes = purpose in (UPDATE, WRITE, EXTEND)
        self.root: MessageType = outer.root if outer else cast(MessageType, start.message_type)
        self.schemas: Sequence[Schema] = outer.schemas if outer else schemas
        self.warned: set[str] = outer.warned if outer else set()
        self.passed: set[Field] = outer.passed if outer else set()
        kinds = [step.kind for step in self.steps]
        self.descents = kinds.count("descent")
        wide = [index for index, kind in enumerate(kinds) if kind in WIDE]
        self._first_wide = wide[0] if wide else len(kinds)
        self.is_concrete = not wide
        # Binding the steps fills these in.
        self.may_repeat = False
        self.slots: list[Slot] = []
        self.fields: list[tuple[int, Field]] = []
        self.keys: Keys = {}
        self._keyed_slots: dict[int, Slot] = {}
        # A descent binds the same steps to many slots, and again from each of them. Without these two memories, the
        # work would multiply with every descent and every nested condition.
        self._walks: dict[Hashable, Walk | PathError] = {}
        self._tests: dict[Hashable, Binding | PathError] = outer._tests if outer else {}
        try:
            self.first_walk = self.bind(0, start)
        except RecursionError:
            raise path.error(0, "the path is nested too deeply") from None

    @property
    def declared_slots(self) -> list[Slot]:
        """The slots without those in a `Struct`, which a descent can always reach, unless there are no others."""
        if not self.descents:
            return self.slots
        declared = [slot for slot in self.slots if not _is_in_struct(slot)]
        return declared or self.slots

    def keys_of(self, path: Path) -> Keys:
        """Check the keys of a concrete path that differs from this one in nothing else, so that `run` can take them."""
        own = {index: _key(path, path.steps[index].argument, slot) for index, slot in self._keyed_slots.items()}
        return self.keys | own

    def run(self, root: State, keys: Keys | None = None, drafts: Mapping[Address, Draft] | None = None) -> list[Place]:
        """Return the matches in a message or a builder. For writing, inner places come before those around them."""
        found = Matches()
        found.drafts = drafts
        self.walk(place_of(Place, None, self.start, None, root), found, keys)
        if self.writes and self.descents > 1:
            found.places.sort(key=_inner_first)
        return found.places

    def below(self, start: Place) -> list[Place]:
        """Return the matches of a path that starts at a place."""
        start.resume()
        found = Matches()
        self.walk(start, found)
        return found.places

    def walk(self, start: Place, found: Found, keys: Keys | None = None) -> None:
        """Give `found` each match below a place."""
        found.keys = self.keys if keys is None else keys
        try:
            walks.start(self.first_walk, start, found)
        except RecursionError:
            raise self.path.error(0, "the path and the message are nested too deeply together") from None

    def inner(self, steps: tuple[PathStep, ...], slot: Slot, purpose: str) -> Binding:
        """Bind a path that starts further down, such as that of a test or a column."""
        position = steps[0].at if steps else None
        key = (position, len(steps), slot, purpose)
        if isinstance(known := self._tests.get(key), Binding):
            return known
        return _remembered(self._tests, key, partial(Binding, self.path._replace(steps=steps), slot, purpose, self))

    def fitting(self, attempts: Iterable[Callable[[], _T]]) -> list[_T]:
        """Bind a step to each of several things that it may meet. It is an error only if it fits none."""
        bound, errors = [], []
        for attempt in attempts:
            try:
                bound.append(attempt())
            except PathError as error:
                errors.append(error)
        if errors and not bound:
            raise most_telling(errors)
        return bound

    def bind(self, index: int, slot: Slot) -> Walk:
        """Return the walk of the steps from an index on, over a place with this slot."""
        return _remembered(self._walks, (index, slot), partial(self._step, index, slot))

    def _step(self, index: int, slot: Slot) -> Walk:
        if slot.field is not None:
            self.passed.add(slot.field)
        if index >= len(self.steps):
            return self._end(index, slot)
        step = self.steps[index]
        if step.kind == "descent":
            return self._descent(index, step, slot)
        if step.kind in ("all", "key", "slice", "condition"):
            return self.selector(index, step, slot)
        if isinstance(slot, UnknownsSlot):
            return self._elements(slot, self.bind(index, slot.element))
        if step.kind == "row":
            return self._row(step, slot)
        return self._member(index, step, slot)

    def _end(self, index: int, slot: Slot) -> Walk:
        """Bind the end of the path. For some purposes, that goes on to what the last place has or stands for."""
        if self.purpose == COMPARE and isinstance(slot, CollectionSlot):
            return self._elements(slot, self.bind(index, slot.element))
        if self.purpose == READ and isinstance(slot, UnknownsSlot):
            return self._elements(slot, self.bind(index, slot.element))
        message_type = slot.message_type
        if self.purpose == EXTEND and message_type and message_type.well_known:
            view = message_type.view
            if view and view.to_list:
                return inner_steps.extended(message_type, partial(self.bind, index))
        self.slots.append(slot)
        return walks.Walk()

    def _elements(self, slot: CollectionSlot, rest: Walk, part: slice | None = None) -> Walk:
        self.may_repeat = True
        return walks.IntoElements(slot, rest, part)

    def _row(self, step: PathStep, slot: Slot) -> Walk:
        from dynmsg._paths.query import rows

        if self.purpose != READ:
            raise self.path.error(step.at, "a row can only be read")
        if isinstance(slot, RepeatedSlot):
            raise self.path.error(step.at, f"{slot.field.key} is {slot}: for a row of each element, write [*] first")
        row_slot, walk = rows.bind(self, step, slot)
        self.slots.append(row_slot)
        return walk

    def may_create(self, index: int) -> bool:
        return self.writes and (index < self._first_wide or index == len(self.steps) - 1)

    def must_match(self, index: int) -> bool:
        """Say whether a step writes to a single place, so that it is an error if that cannot be made."""
        return self.writes and index < self._first_wide

    def _descent(self, index: int, step: PathStep, slot: Slot) -> Walk:
        self.may_repeat = True
        if isinstance(slot, UnknownsSlot):
            return walks.IntoElements(slot, self.bind(index, slot.element))
        if isinstance(slot, UnknownSlot) or (slot.message_type and slot.message_type.is_schemaless):
            below = walks.BelowUnknown(index, self._member(index, step.argument, slot), inner_first=self.writes)
            if step.argument.kind not in ("number", "unknown"):
                return below
            return walks.Onward(partial(self._watched, step.argument.argument, below))
        start = slot.element if isinstance(slot, RepeatedSlot) else slot
        if start.message_type is None:
            raise self.path.error(step.at, f"there are no messages below what is {start}")
        member = partial(self._member, index, step.argument)
        rest = partial(self.bind, index + 1)
        return Descent(self.path, index, start.message_type, member, rest, self.writes, self.warned, self.is_lazy)

    def _watched(self, number: int, descent: Walk, place: Place, drafts: walks.Drafts) -> list[tuple[Place, Walk]]:
        search_unlikely(self.path, place, number)
        return [(place, descent)]

    def _member(self, index: int, step: PathStep, slot: Slot) -> Walk:
        message_type = slot.message_type
        if isinstance(slot, UnknownSlot) and step.kind == "number":
            return self._unknown(index, step)
        holds_bytes = isinstance(slot, ScalarSlot) and slot.field.value_field.kind == "bytes"
        if step.kind == "full_name" and (holds_bytes or isinstance(slot, UnknownSlot)):
            return inner_steps.packed(self, index, step, slot)
        if step.kind == "number" and holds_bytes:
            return inner_steps.by_number(self, index, step.argument)
        if step.kind == "fields" and (message_type or isinstance(slot, UnknownSlot)):
            return self._every_field(index, message_type)
        if message_type is None:
            raise self._no_members(step, slot)
        if step.kind == "full_name" and message_type.well_known == "Any":
            content = MessageSlot(type_named(self.path, step, message_type, self.schemas))
            rest = self.bind(index + 1, content)
            return walks.IntoContent(
                content, rest, may_create=self.may_create(index), must_match=self.must_match(index)
            )
        name = f"({step.argument})" if step.kind == "full_name" else step.argument
        field = None if step.kind == "unknown" else message_type.find(name)
        if field is not None and not (field.is_extension and step.kind == "name"):
            return self.field(index, field)
        if step.kind in ("number", "unknown"):
            return self._unknown(index, step)
        if step.kind == "name":
            if message_type.view and (walk := inner_steps.member(self, index, name, message_type)):
                return walk
            if name in message_type.by_json_key:
                return self.field(index, message_type.by_key[message_type.by_json_key[name].key])
        schema = None if message_type.is_schemaless else message_type.schema_name()
        raise located(self._no_such_member(step, message_type), schema=schema)

    def _every_field(self, index: int, message_type: MessageType | None) -> Walk:
        self.may_repeat = True
        if message_type is None or message_type.is_schemaless:
            return walks.IntoEachUnknown(self.bind(index + 1, UnknownsSlot()))
        fields = sorted(map(message_type.field, all_fields(message_type.descriptor)), key=lambda field: field.number)
        if not fields:
            raise self.path.error(self.steps[index].at, f"{message_type.name} has no fields")
        return walks.Branches(self.fitting(partial(self._if_set, index, field) for field in fields))

    def _if_set(self, index: int, field: Field) -> Walk:
        slot = slot_of(field)
        return walks.IntoField(field, slot, self.bind(index + 1, slot), even_unset=False, may_create=False)

    def field(self, index: int, field: Field) -> Walk:
        slot = slot_of(field)
        rest = self.bind(index + 1, slot)
        self.fields.append((index, field))
        is_last = index == len(self.steps) - 1 or self.steps[index + 1].kind == "row"  # A row only shows the matches.
        is_descent = self.steps[index].kind == "descent"
        if is_last and (self.purpose == PRESENT or (is_descent and self.purpose not in (WRITE, EXTEND))):
            return self._if_set(index, field)
        has_rivals = field.oneof is not None and len(field.oneof.members) > 1
        has_default = self.purpose in (COMPARE, COMPUTE) and isinstance(slot, ScalarSlot) and not has_rivals
        even_unset = has_default or not field.has_presence
        return walks.IntoField(field, slot, rest, even_unset=even_unset, may_create=self.may_create(index))

    def _unknown(self, index: int, step: PathStep) -> Walk:
        if not FIELD_NUMBERS.low <= step.argument <= FIELD_NUMBERS.high:
            raise self.path.error(step.at, f"a field's number is from {FIELD_NUMBERS.low} to {FIELD_NUMBERS.high}")
        slot = UnknownsSlot()
        may_create = self.may_create(index) and self.steps[index].kind != "descent"
        goes_on = any(later.kind in ("number", "full_name") for later in self.steps[index + 1 : index + 3])
        return walks.IntoUnknown(
            step.argument, slot, self.bind(index + 1, slot), may_create=may_create, goes_on=goes_on
        )

    def selector(self, index: int, step: PathStep, slot: Slot) -> Walk:
        if not isinstance(slot, CollectionSlot):
            if walk := inner_steps.selector(self, index, step, slot):
                return walk
            if step.kind != "condition":
                raise self.path.error(step.at, f"{_subject(slot)} is {slot}, not a list or a map")
            return self.only_if(index, step, slot)
        rest = self.bind(index + 1, slot.element)
        if step.kind == "key":
            self.keys[index] = _key(self.path, step.argument, slot)
            self._keyed_slots[index] = slot
            return walks.IntoOneElement(index, slot, rest, may_create=self.may_create(index))
        if step.kind == "condition":
            rest = walks.OnlyIf(conditions.bind(self, step.argument, slot.element, slot), rest)
        if step.kind == "slice" and isinstance(slot, MapSlot):
            raise self.path.error(step.at, f"{_subject(slot)} is a map, which has keys and no positions")
        return self._elements(slot, rest, step.argument if step.kind == "slice" else None)

    def only_if(self, index: int, step: PathStep, slot: Slot) -> Walk:
        """Bind a condition on a single value."""
        rest = self.bind(index + 1, slot)
        return walks.OnlyIf(conditions.bind(self, step.argument, slot, slot), rest)

    def _no_members(self, step: PathStep, slot: Slot) -> PathError:
        reason = f"{_subject(slot)} is {slot}"
        if not isinstance(slot, RepeatedSlot):
            ending = " with no schema" if isinstance(slot, UnknownSlot) else ", which has no fields"
            return self.path.error(step.at, reason + ending)
        if slot.field.is_map:
            reason += ": choose keys first"
            selector = key_step(step.argument)
        else:
            reason += ": choose elements first"
            selector = f"[*].{step.argument}"
        suggestion = slot.field.key + selector if step.kind == "name" else None
        return self.path.error(step.at, reason, suggestion)

    def _no_such_member(self, step: PathStep, message_type: MessageType) -> PathError:
        if message_type.is_schemaless:
            return self.path.error(step.at, "without a schema there are no names: give a field's number, as in .1.2")
        fields = all_fields(message_type.descriptor)
        names = {f"({field.full_name})" if field.is_extension else field.name: field for field in fields}
        if step.kind == "full_name":
            reason = f"{message_type.name} is not an Any, and has no extension {brief(step.argument, 100)}"
            return self.path.error(step.at, reason, nearest(f"({step.argument})", names))
        view_members = list(message_type.view.members) if message_type.view else []
        suggestion = nearest(step.argument, [*names, *view_members])
        reason = f"{message_type.name} has no field {brief(step.argument, 100)}"
        if step.argument in message_type.oneofs:
            members = ", ".join(message_type.oneofs[step.argument].members)
            reason = f"{step.argument} is a oneof; name one of its members: {members}"
            suggestion = None
        elif message_type.well_known == "Any" and not suggestion:
            reason += f"; for a field of its content, name the type first: .(Type).{step.argument}"
        elif names and not suggestion:
            reason += f"; it has {', '.join(list(names)[:12])}"
            if len(names) > 12:
                reason += ", ..."
        return self.path.error(step.at, reason, suggestion)


def _is_in_struct(slot: Slot) -> bool:
    return slot.field is not None and slot.field.owner.well_known in ("Struct", "ListValue", "Value")


def _inner_first(place: Place) -> list[object]:
    """Return a key that sorts places by their addresses, but each one after those inside it."""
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
        key = _BOOLS[key] if key in _BOOLS else int(key)
    if isinstance(key, Text):
        with suppress(Error, ValueError):  # The checks below word the error.
            key = key.stored(ScalarSlot(slot.field.key_field)) if isinstance(slot, MapSlot) else int(key)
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
