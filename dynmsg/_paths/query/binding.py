"""Binding a path to a type: every step is checked against the schema, and becomes a function that walks data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from dynmsg._descriptors.engine import all_fields
from dynmsg._descriptors.locations import key_step, quoted
from dynmsg._descriptors.value_checks import as_int
from dynmsg._errors import EditError, Error, InvalidProtocolBufferException, PathError, brief, nearest
from dynmsg._messages.interface import MessageType, UnknownFieldSet, type_of, unknown_of
from dynmsg._paths.places import (
    DRAFT_RANK,
    Address,
    Content,
    Element,
    Member,
    Place,
    Slot,
    Unknown,
    Unknowns,
    is_any,
    packed_name,
    slot_of,
    unknown_values,
    unpacked,
)
from dynmsg._paths.query import conditions, descent
from dynmsg._paths.syntax import Literal, Path, Step, unescaped
from dynmsg._wire import wire

_T = TypeVar("_T")
Walk = Callable[[Place, "Found"], None]

# What a path is bound for. They differ in whether a place that is not set is a match.
READ = "read"  # Fields without presence are.
PRESENT = "present"  # None is.
COMPARE = "compare"  # Scalars outside oneofs are, with their defaults.
DELETE = "delete"  # As for READ.
UPDATE = "update"  # The last step's place is, unless that step is a descent; so are parents of a single place.
WRITE = "write"  # The same, after a descent too.

WIDE = ("descent", "all", "slice", "condition")  # The steps that can match several places.

_ALL = Step(0, "all", None)


class Found(list[Place]):
    """The matches of one run, and what its walks need to know.

    Attributes:
        keys: By a step's index, the list index or map key that it names.
        opened: What is open in a `Workspace`.
        seen: The places that a second descent has entered, since it enters none twice.
    """

    __slots__ = ("keys", "opened", "seen")

    keys: dict[int, Any]
    opened: Mapping[Address, tuple[Any, Any]] | None
    seen: set[Any]


def _keep(place: Place, found: Found) -> None:
    found.append(place)


class Binding:
    """A path, bound to what it starts from.

    Attributes:
        slots: What its matches can hold. After a descent there may be several.
        is_concrete: Whether it names a single place.
        warned: The types of the Anys that its descents, also those in conditions, have warned of.
    """

    def __init__(self, path: Path, start: Slot, purpose: str, outer: Binding | None = None) -> None:
        self.path = path
        self.steps = path.steps
        # Shared at all levels, or nested tests would multiply.
        self._tests: dict[Any, Binding | PathError] = outer._tests if outer else {}
        self.warned: set[str] = outer.warned if outer else set()
        self.start = start
        self.purpose = purpose
        self.writes = purpose in (UPDATE, WRITE)
        self.slots: list[Slot] = []
        self.descents = [index for index, step in enumerate(self.steps) if step.kind == "descent"]
        wide = (index for index, step in enumerate(self.steps) if step.kind in WIDE)
        self._first_wide = next(wide, len(self.steps))
        self.is_concrete = self._first_wide == len(self.steps)
        self._keys: dict[int, Any] = {}
        self._keyed_slots: dict[int, Slot] = {}
        self._bound: dict[tuple[int, Slot], Walk | PathError] = {}
        try:
            self._walk = self.bind(0, start)
        except RecursionError:
            raise path.error(0, "the path is nested too deeply") from None

    def keys_of(self, path: Path) -> dict[int, Any]:
        """Check the keys of a concrete path that differs from this one in nothing else, so that `run` can take them."""
        return {index: _key(path, path.steps[index].argument, slot) for index, slot in self._keyed_slots.items()}

    def places(self, start: Place, keys: dict[int, Any] | None = None, opened: Any = None) -> Found:
        found = Found()
        found.keys, found.opened = keys or self._keys, opened
        if len(self.descents) > 1:
            found.seen = set()
        self._walk(start, found)
        return found

    def run(self, root: Any, keys: dict[int, Any] | None = None, opened: Any = None) -> Found:
        """Return the matches in a message or a builder. For writing, inner places come before those around them."""
        try:
            found = self.places(Place(None, self.start, None, root), keys, opened)
        except RecursionError:
            raise self.path.error(0, "the path and the message are nested too deeply together") from None
        if self.writes and len(self.descents) > 1:
            found.sort(key=lambda place: [*((0, rank) for rank in place.address()), (1, 0)])
        return found

    def bind(self, index: int, slot: Slot) -> Walk:
        """Return the walk of the steps from an index on, over a place with this slot."""
        if (index, slot) not in self._bound:
            try:
                self._bound[index, slot] = self._step(index, slot)
            except PathError as error:
                self._bound[index, slot] = error
        return _outcome(self._bound[index, slot])

    def _step(self, index: int, slot: Slot) -> Walk:
        step = self.steps[index] if index < len(self.steps) else None
        if step is None:
            each = self.purpose == COMPARE and slot.shape in ("list", "map")
            if each or (slot.shape == "unknowns" and self.purpose in (READ, COMPARE)):
                return self._elements(_ALL, slot, self.bind(index, slot.element))
            self.slots.append(slot)
            return _keep
        if step.kind == "descent":
            return descent.bind(self, index, slot)
        if step.kind in ("all", "key", "slice", "condition"):
            return self._selector(index, step, slot)
        if slot.shape == "unknowns":
            return self._elements(_ALL, slot, self.bind(index, slot.element))
        return self.member(index, step, slot)

    def _may_create(self, index: int) -> bool:
        return self.writes and (index < self._first_wide or index == len(self.steps) - 1)

    def member(self, index: int, step: Step, slot: Slot) -> Walk:
        message_type = slot.message_type
        if slot.shape == "unknown" and step.kind == "number" and self.purpose in (READ, PRESENT, COMPARE):
            return self._unknown(index, step, _fields_inside)
        if message_type is None:
            raise self._no_members(step, slot)
        if step.kind == "full_name" and is_any(message_type.descriptor):
            return self._content(index, step, message_type)
        name = f"({step.argument})" if step.kind == "full_name" else step.argument
        field = None if step.kind == "unknown" else message_type.find(name)
        if field is not None and not (field.is_extension and step.kind == "name"):
            return self._field(index, field, descending=step is not self.steps[index])
        if step.kind in ("number", "unknown"):
            return self._unknown(index, step, unknown_of)
        raise self._no_such_member(step, message_type)

    def _field(self, index: int, field: Any, descending: bool) -> Walk:
        slot = slot_of(field)
        rest, has, stored, blank = self.bind(index + 1, slot), field.has, field.stored, field.owner.default
        is_last = index == len(self.steps) - 1
        only_set = is_last and (self.purpose == PRESENT or (descending and self.purpose != WRITE))
        has_default = self.purpose == COMPARE and field.shape == "scalar" and not _has_rivals(field)
        always = not only_set and (has_default or not field.descriptor.has_presence)
        may_create = not only_set and self._may_create(index)

        def walk(place: Place, found: Found) -> None:
            owner = blank if place.value is None else place.value
            if always or has(owner):
                rest(Member(place, slot, None, stored(owner)), found)
            elif may_create:
                rest(Member(place, slot, None, None), found)

        return walk

    def _content(self, index: int, step: Step, message_type: MessageType) -> Walk:
        content = message_type.types.message_type(descent.message_named(self.path, step, message_type))
        slot = Slot("message", None, content)
        rest, may_create = self.bind(index + 1, slot), self._may_create(index)
        is_single = index < self._first_wide

        def walk(place: Place, found: Found) -> None:
            held = "" if place.value is None else packed_name(place.value)
            if held == content.name:
                inside = Content(place, slot, None, None)
                opened = found.opened and found.opened.get(inside.address())
                inside.value = opened[1] if opened else unpacked(place, content)
                rest(inside, found)
            elif may_create and (place.value is None or not type_of(place.value).present(place.value)):
                rest(Content(place, slot, None, None), found)
            elif may_create and is_single:
                reason = f"this Any holds {brief(held, 100)}, not {content.name}; to replace that, delete it first"
                raise EditError(reason, path=place.path())

        return walk

    def _unknown(self, index: int, step: Step, fields_of: Callable[[Any], UnknownFieldSet]) -> Walk:
        number, slot = step.argument, Slot("unknowns")
        if not 0 < number <= wire.MAX_FIELD_NUMBER:
            raise self.path.error(step.at, f"a field's number is from 1 to {wire.MAX_FIELD_NUMBER}")
        rest = self.bind(index + 1, slot)
        may_create = self._may_create(index) and step is self.steps[index]

        def walk(place: Place, found: Found) -> None:
            if found.opened and (opened := found.opened.get((*place.address(), DRAFT_RANK))):
                values = opened[1].get(number, ())
            else:
                values = () if place.value is None else unknown_values(fields_of(place.value), number)
            if values or may_create:
                rest(Unknowns(place, slot, number, values), found)

        return walk

    def _selector(self, index: int, step: Step, slot: Slot) -> Walk:
        is_collection = slot.shape in ("list", "map", "unknowns")
        if not is_collection and step.kind != "condition":
            raise self.path.error(step.at, f"{_subject(slot)} is {slot}, not a list or a map")
        element = slot.element if is_collection else slot
        rest = self.bind(index + 1, element)
        if step.kind == "key":
            return self._keyed(index, step.argument, slot, rest)
        if step.kind == "condition":
            holds, then = conditions.bind(self, step.argument, element, slot), rest

            def rest(place: Place, found: Found) -> None:
                if place.value is not None and holds(place):
                    then(place, found)

        return self._elements(step, slot, rest) if is_collection else rest

    def _elements(self, step: Step, slot: Slot, rest: Walk) -> Walk:
        if step.kind == "slice" and slot.shape == "map":
            raise self.path.error(step.at, f"{_subject(slot)} is a map, which has keys and no positions")
        element, make = slot.element, Unknown if slot.shape == "unknowns" else Element

        def walk(place: Place, found: Found) -> None:
            values = place.value
            if step.kind == "slice":
                pairs: Any = ((key, values[key]) for key in range(len(values))[step.argument])
            else:
                pairs = values.items() if slot.shape == "map" else enumerate(values)
            for key, value in pairs:
                rest(make(place, element, key, value), found)

        return walk

    def _keyed(self, index: int, literal: Literal, slot: Slot, rest: Walk) -> Walk:
        element, make = slot.element, Unknown if slot.shape == "unknowns" else Element
        self._keys[index], self._keyed_slots[index] = _key(self.path, literal, slot), slot
        may_create = self._may_create(index)

        def by_key(place: Place, found: Found) -> None:
            key = found.keys[index]
            value = place.value.get(key)
            if value is not None or may_create:
                rest(Element(place, element, key, value), found)

        def by_index(place: Place, found: Found) -> None:
            key, size = found.keys[index], len(place.value)
            if -size <= key < size:
                rest(make(place, element, key % size, place.value[key % size]), found)

        return by_key if slot.shape == "map" else by_index

    def inner(self, steps: tuple[Step, ...], slot: Slot, compares: bool) -> Binding:
        """Bind the path of a test."""
        key = id(steps), slot, compares
        if key not in self._tests:
            try:
                path = self.path._replace(steps=steps)
                self._tests[key] = Binding(path, slot, COMPARE if compares else PRESENT, self)
            except PathError as error:
                self._tests[key] = error
        return _outcome(self._tests[key])

    def _no_members(self, step: Step, slot: Slot) -> PathError:
        suggestion = None
        if slot.shape in ("list", "map") and step.kind == "name":
            selector = key_step(step.argument) if slot.shape == "map" else f"[*].{step.argument}"
            suggestion = f"{slot.field.key}{selector}"
        advice = {"list": ": choose elements first", "map": ": choose keys first", "unknown": " with no schema"}
        reason = f"{_subject(slot)} is {slot}{advice.get(slot.shape, ', which has no fields')}"
        return self.path.error(step.at, reason, suggestion)

    def _no_such_member(self, step: Step, message_type: MessageType) -> PathError:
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


def _outcome(remembered: _T | PathError) -> _T:
    if isinstance(remembered, PathError):
        raise remembered.with_traceback(None)
    return remembered


def _key(path: Path, literal: Literal, slot: Slot) -> Any:
    key = literal.value
    if literal.form == "word":
        key = key == "true" if key in ("true", "false") else int(key)
    if slot.shape != "map":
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
    return "this" if slot.field is None else str(slot.field.key)


def _has_rivals(field: Any) -> bool:
    return field.oneof is not None and len(field.oneof.members) > 1


def _fields_inside(unknown: tuple[int, Any]) -> UnknownFieldSet:
    """Return the fields of an unknown group, or of unknown bytes if they read as a message."""
    value = unknown[1]
    if isinstance(value, UnknownFieldSet):
        return value
    try:
        return UnknownFieldSet.parseFrom(b"" if type(value) is int else value)
    except InvalidProtocolBufferException:
        return UnknownFieldSet.getDefaultInstance()
