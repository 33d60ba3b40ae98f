"""`..member`: a walk over every message below a place, which leaves out branches that cannot hold a match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.engine import Descriptor, all_fields, is_message, leading_to
from dynmsg._errors import PathError, brief, nearest, warn
from dynmsg._messages.interface import MessageType, too_deep
from dynmsg._paths.places import (
    Content,
    Element,
    Member,
    Place,
    Slot,
    is_any,
    packed_name,
    packed_type,
    slot_of,
    unpacked,
)
from dynmsg._paths.syntax import Path, Step
from dynmsg._wire.wire import MAX_DEPTH

if TYPE_CHECKING:
    from dynmsg._paths.query.binding import Binding, Found, Walk

_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Let descents pass Anys of unknown types without a warning. This is for paths that are not the user's."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def message_named(path: Path, step: Step, message_type: MessageType) -> Descriptor:
    """Return the message type that a step names, in the schema of another."""
    catalog: Any = message_type.types
    descriptor = catalog.descriptor(step.argument)
    if descriptor is not None and is_message(descriptor):
        return descriptor
    names = [name for name, each in catalog.listed().items() if is_message(each)]
    by_ending = sorted((name for name in names if name.endswith(f".{step.argument}")), key=len)
    suggestion = by_ending[0] if by_ending else nearest(step.argument, names)
    raise path.error(step.at, f"the schema has no message type {brief(step.argument, 100)}", suggestion)


def types_within(message_type: MessageType) -> Iterator[list[Descriptor]]:
    """Yield the types that a type's fields lead to and then, if an Any is among them, all types of the schema."""
    catalog: Any = message_type.types
    types = list(message_type.reachable.values())
    yield types
    if any(map(is_any, types)):
        yield [*types, *filter(is_message, catalog.listed().values())]


def bind(binding: Binding, index: int, slot: Slot) -> Walk:
    start = slot.element if slot.shape in ("list", "map") else slot
    if start.message_type is None:
        raise binding.path.error(binding.steps[index].at, f"there are no messages below what is {start}")
    descent = _Descent(binding, index, start.message_type)
    descent.check()
    return lambda place, found: descent.visit_all(place, found, 0)


class _Descent:
    def __init__(self, binding: Binding, index: int, start: MessageType) -> None:
        self.binding, self.index, self.start = binding, index, start
        self.step: Step = binding.steps[index].argument
        self.catalog: Any = start.types
        self.repeats = index > binding.descents[0]
        self.extension = self.type = None
        if self.step.kind == "full_name":
            try:
                self.extension = start.descriptor.file.pool.FindExtensionByName(self.step.argument)
            except KeyError:
                self.type = message_named(binding.path, self.step, start)
        self.worthwhile: dict[str, bool] = {}  # By type: whether it can hold a match, or is one.
        self.plans: dict[Slot, tuple[Walk | None, list[Slot], bool]] = {}

    def is_target(self, descriptor: Descriptor) -> bool:
        if descriptor.GetOptions().map_entry:
            return False
        if self.step.kind == "full_name":
            return descriptor is (self.extension.containing_type if self.extension else self.type)
        return self.step.kind != "name" or self.step.argument in descriptor.fields_by_name

    def check(self) -> None:
        """Raise unless the rest of the path fits at least one type that can be met on the way."""
        errors: list[PathError] = []
        for types in types_within(self.start):
            outcomes = [self.matcher(self.slot_for(each)) for each in types if self.is_target(each)]
            if not all(isinstance(outcome, PathError) for outcome in outcomes):
                return
            errors = errors or [outcome for outcome in outcomes if isinstance(outcome, PathError)]
        if errors:
            raise max(errors, key=lambda error: (error.column, error.suggestion is not None))
        if self.step.kind == "full_name":
            raise self.binding.path.error(self.step.at, f"a {self.start.name} cannot hold {self.step.argument}")
        suggestion = nearest(self.step.argument, {field.name for each in types for field in each.fields})
        reason = f"nothing in a {self.start.name} has a field {brief(self.step.argument, 100)}"
        raise self.binding.path.error(self.step.at, reason, suggestion)

    def slot_for(self, descriptor: Descriptor) -> Slot:
        return Slot("message", None, self.catalog.message_type(descriptor))

    def matcher(self, slot: Slot) -> Walk | PathError:
        try:
            if self.type is not None:
                return self.binding.bind(self.index + 1, slot)
            return self.binding.member(self.index, self.step, slot)
        except PathError as error:
            return error

    def is_worthwhile(self, descriptor: Descriptor) -> bool:
        if descriptor.full_name not in self.worthwhile:
            self.worthwhile |= leading_to(descriptor, lambda each: self.is_target(each) or is_any(each))
        return self.worthwhile[descriptor.full_name]

    def plan(self, slot: Slot) -> tuple[Walk | None, list[Slot], bool]:
        """Return the walk for a message that matches, the fields to go into, and whether it is an Any."""
        descriptor = slot.message_type.descriptor
        matcher = self.matcher(slot) if self.is_target(descriptor) else None
        fields = [
            each for each in all_fields(descriptor) if each.message_type and self.is_worthwhile(each.message_type)
        ]
        slots = [slot_of(slot.message_type.field(each)) for each in sorted(fields, key=lambda each: each.number)]
        return None if isinstance(matcher, PathError) else matcher, slots, is_any(descriptor)

    def visit_all(self, place: Place, found: Found, depth: int) -> None:
        """Visit the message at a place, or each one in a list or a map."""
        slot, value = place.slot, place.value
        if value is None:
            return
        if slot.shape == "message":
            self.visit(place, found, depth)
            return
        element = slot.element
        pairs: Iterable[tuple[Any, Any]] = value.items() if slot.shape == "map" else enumerate(value)
        for key, child in pairs:
            self.visit(Element(place, element, key, child), found, depth)

    def warn_of(self, place: Place) -> None:
        """Say, once for each type, that the content of the Any at a place is passed over."""
        name, warned = packed_name(place.value), self.binding.warned
        if name not in warned and not _is_quiet.get() and place.value.getField("value"):
            lack = f"the schema has no type {brief(name, 100)}" if name else "it names no type"
            warn(self.binding.path.text, f"cannot look inside the Any at {place.path()}, or others like it: {lack}")
            warned.add(name)

    def visit(self, place: Place, found: Found, depth: int) -> None:
        slot, message = place.slot, place.value
        if depth > MAX_DEPTH:
            raise too_deep(message)
        if self.repeats:
            key = self.index, place.address()
            if key in found.seen:
                return
            found.seen.add(key)
        matcher, children, holds_content = self.plans.get(slot) or self.plans.setdefault(slot, self.plan(slot))
        if matcher is not None and not self.binding.writes:
            matcher(place, found)
        for child in children:
            if child.field.has(message):
                self.visit_all(Member(place, child, None, child.field.stored(message)), found, depth + 1)
        if holds_content:
            descriptor = packed_type(message)
            if descriptor is None:
                self.warn_of(place)
            elif self.is_worthwhile(descriptor):
                content = self.slot_for(descriptor)
                self.visit(Content(place, content, None, unpacked(place, content.message_type)), found, depth + 1)
        if matcher is not None and self.binding.writes:
            matcher(place, found)
