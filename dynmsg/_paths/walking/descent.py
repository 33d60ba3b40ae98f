"""`..member`: a walk over every message below a place, which leaves out branches that cannot hold a match."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from operator import attrgetter

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Descriptor, all_fields, is_message
from dynmsg._descriptors.model import FieldModel
from dynmsg._descriptors.type_graph import each_reachable, gathered
from dynmsg._descriptors.well_known_types import is_any, well_known_name
from dynmsg._errors import InvalidProtocolBufferException, PathError, brief, located, nearest
from dynmsg._messages.interface import MessageType, too_deep
from dynmsg._messages.storage.core import Field
from dynmsg._paths import places
from dynmsg._paths.anys import packed_type
from dynmsg._paths.places import Place
from dynmsg._paths.slots import MessageSlot, RepeatedSlot, Slot, slot_of
from dynmsg._paths.syntax_tree import Path, PathStep, most_telling
from dynmsg._paths.walking.misses import Sought, pass_over_any, spellings, watch_of
from dynmsg._paths.walking.type_names import type_named
from dynmsg._paths.walking.walks import Found, Walk
from dynmsg._wire.wire import MAX_DEPTH

Bind = Callable[[Slot], Walk]


def types_within(message_type: MessageType) -> Iterator[list[Descriptor]]:
    """Yield the types that a type's fields lead to and then, if an Any is among them, all types of the schema."""
    types = list(message_type.reachable.values())
    yield types
    if message_type.can_hold(is_any):
        yield [*types, *filter(is_message, message_type.types.listed().values())]


def _new_tables() -> Callable[[Hashable], dict[str, int]]:
    """Return a function that gives the table for a target. The descents of one schema share the latest ones."""

    @lru_cache(maxsize=32)
    def table_for(target: Hashable) -> dict[str, int]:
        return {}

    return table_for


class _Plan:
    """What a descent does at each message with one slot.

    Attributes:
        match: The rest of the path, if it fits there.
        fields: The fields that can lead to a match, each with its slot.
        is_any: Whether it is an Any, whose content may do so too.
    """

    def __init__(self, match: Walk | None, fields: list[tuple[Field, Slot]], is_any: bool) -> None:
        self.match, self.fields, self.is_any = match, fields, is_any


class Descent(Walk):
    """The descent at an index of a path, checked against the type that it starts from.

    Args:
        bind_member: Binds the member that the descent names, and the steps after it, to a message that has it.
        bind_rest: Binds only the steps after it. That is for `..(a.Type)`, which matches the message itself.
        inner_first: Whether the matches inside a message come before its own, as writing needs.
        warned: The names of the unknown types in Anys of which the user has been told.
        is_lazy: Whether to bind the path to a type only when one is met, once it is known to fit some type.
    """

    def __init__(
        self,
        path: Path,
        index: int,
        start: MessageType,
        bind_member: Bind,
        bind_rest: Bind,
        inner_first: bool,
        warned: set[str],
        is_lazy: bool,
    ) -> None:
        self.path = path
        self.index = index
        self.start = start
        self.inner_first = inner_first
        self.warned = warned
        self.step: PathStep = path.steps[index].argument
        self.follows_another = any(step.kind == "descent" for step in path.steps[:index])
        self.bind = bind_member
        if self.step.kind == "full_name":
            try:
                self.only_target = start.descriptor.file.pool.FindExtensionByName(self.step.argument).containing_type
            except KeyError:
                self.only_target = type_named(path, self.step, start).descriptor
                self.bind = bind_rest
        # A name means only the real fields that have it, as long as there are any.
        self.takes_other_names = self.step.kind == "name" and not self._names_real_field()
        target = self.only_target if self.step.kind == "full_name" else self.step.argument
        table_for = start.memory.kept(_new_tables)
        # By type: whether it can hold a match, or is one.
        self.worthwhile = table_for((self.step.kind, target, self.takes_other_names))
        self.plans: dict[Slot, _Plan] = {}
        if not (is_lazy and self._fits_some_type()):
            self._check()
        self.sought = self._sought()

    def _names_real_field(self) -> bool:
        name = self.step.argument
        if any(name in descriptor.fields_by_name for descriptor in each_reachable(self.start.descriptor)):
            return True
        *_, types = types_within(self.start)
        return any(name in descriptor.fields_by_name for descriptor in types)

    def _is_target(self, descriptor: Descriptor) -> bool:
        """Say whether a type has the member that is looked for, or is the type that is looked for."""
        if descriptor.GetOptions().map_entry:
            return False
        if self.step.kind == "full_name":
            return descriptor is self.only_target
        if self.step.kind != "name" or self.step.argument in descriptor.fields_by_name:
            return True
        if well_known_name(descriptor) == "Struct":  # It may have any name as a key.
            return True
        return self.takes_other_names and self._has_other_name(self.start.related(descriptor))

    def _has_other_name(self, message_type: MessageType) -> bool:
        """Look for a JSON name or a view's member."""
        name, view = self.step.argument, message_type.view
        return name in message_type.by_json_key or bool(view and name in view.members)

    def _fits_some_type(self) -> bool:
        """Say whether the rest of the path fits a type that fields lead to. A `Struct` is left to `_check`."""
        for descriptor in each_reachable(self.start.descriptor):
            is_candidate = self._is_target(descriptor) and well_known_name(descriptor) != "Struct"
            if is_candidate and not self._misfits([descriptor]):
                return True
        return False

    def _check(self) -> None:
        """Raise unless the rest of the path fits at least one type that can be met on the way.

        A `Struct` fits anything. So that typos are still found, it counts only where no type has such a field.
        """
        structs = []
        if self.step.kind == "name" and (struct := self.start.reachable.get("google.protobuf.Struct")):
            structs.append(struct)
        errors: list[PathError] = []
        for types in types_within(self.start):
            targets = [descriptor for descriptor in types if self._is_target(descriptor)]
            if self.step.kind == "name":
                targets = [descriptor for descriptor in targets if well_known_name(descriptor) != "Struct"]
            misfits = self._misfits(targets)
            if len(misfits) < len(targets):
                self._misfits(structs)  # Binding it makes its values one of the path's slots.
                return
            errors = errors or misfits
        if len(self._misfits(structs)) < len(structs) and (not errors or self.start.well_known):
            return
        if errors:
            raise most_telling(errors)
        if self.step.kind == "full_name":
            raise self.path.error(self.step.at, f"a {self.start.name} cannot hold {self.step.argument}")
        suggestion = nearest(self.step.argument, {field.name for descriptor in types for field in descriptor.fields})
        reason = f"nothing in a {self.start.name} has a field {brief(self.step.argument, 100)}"
        raise located(self.path.error(self.step.at, reason, suggestion), schema=self.start.schema_name())

    def _misfits(self, targets: list[Descriptor]) -> list[PathError]:
        """Bind the path to some types, and return the errors."""
        outcomes = [self._match(MessageSlot(self.start.related(descriptor))) for descriptor in targets]
        return [outcome for outcome in outcomes if isinstance(outcome, PathError)]

    def _sought(self) -> Sought:
        kind, argument = self.step.kind, self.step.argument
        if kind == "name":
            return Sought(spellings(argument))
        if kind != "full_name":
            return Sought(number=argument)
        target = self.start.related(self.only_target)
        if extension := target.extension(argument):
            return Sought(frozenset([extension.name]), extension.number)
        later = [step for step in self.path.steps[self.index + 1 :] if step.kind != "condition"]
        field: FieldModel | None = None
        if later and later[0].kind in ("name", "number"):
            field = target.find(later[0].argument) or target.by_json_key.get(later[0].argument)
        if field is None:
            return Sought(is_message=True)
        return Sought(frozenset([field.name, field.json_name, field.text_name]), field.number, is_message=True)

    def _match(self, slot: Slot) -> Walk | PathError:
        try:
            return self.bind(slot)
        except PathError as error:
            return error

    def _is_worthwhile(self, descriptor: Descriptor) -> bool:
        return bool(gathered(descriptor, self._may_be_or_pack_match, self.worthwhile))

    def _may_be_or_pack_match(self, descriptor: Descriptor) -> bool:
        return self._is_target(descriptor) or is_any(descriptor)

    def _plan(self, slot: Slot) -> _Plan:
        message_type = slot.message_type
        assert message_type is not None
        match = self._match(slot) if self._is_target(message_type.descriptor) else None
        fields = []
        for descriptor in sorted(all_fields(message_type.descriptor), key=attrgetter("number")):
            if descriptor.message_type and self._is_worthwhile(descriptor.message_type):
                field = message_type.field(descriptor)
                fields.append((field, slot_of(field)))
        plan = _Plan(match if isinstance(match, Walk) else None, fields, message_type.well_known == "Any")
        self.plans[slot] = plan
        return plan

    def run(self, place: Place, found: Found) -> None:
        self._walk(place, found, 0)

    def _walk(self, place: Place, found: Found, depth: int) -> None:
        """Visit the message at a place, or each one in a list or a map."""
        if not place.is_there():
            return
        is_collection = place.field is not None and place.field.repeated and not place.is_element
        if is_collection and not place.size():
            return
        slot = place.slot
        if is_collection and isinstance(slot, RepeatedSlot):
            slot = slot.element
        plan = self.plans.get(slot) or self._plan(slot)
        if not is_collection:
            self._visit(place, plan, found, depth)
            return
        keys = place.keys() if place.field.is_map else range(place.size())
        for key in keys:
            object_primitives.check_interrupt()
            element = places.element(place, slot, key)
            self._visit(element, plan, found, depth)
            element.release()

    def _visit(self, place: Place, plan: _Plan, found: Found, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(place.value)
        if depth == 0 and (watch := watch_of(self.path)):
            watch.search(place, self.sought, is_start=True)
        if self.follows_another:
            found.seen = found.seen or set()
            if (key := (self.index, place.address())) in found.seen:
                return
            found.seen.add(key)
        may_nest = plan.match is not None and (plan.is_any or len(plan.fields) > 0)
        if may_nest:
            found.hold(1)
        if plan.match is not None and not self.inner_first:
            plan.match.run(place, found)
        for field, slot in plan.fields:
            if field.repeated or place.has(field):
                self._walk(places.member(place, slot, field), found, depth + 1)
        if plan.is_any:
            self._enter_any(place, found, depth)
        if plan.match is not None and self.inner_first:
            plan.match.run(place, found)
        if may_nest:
            found.hold(-1)

    def _enter_any(self, place: Place, found: Found, depth: int) -> None:
        content_type = packed_type(place.value)
        if content_type is None:
            pass_over_any(self.path, place, self.sought, self.warned)
            return
        watch = watch_of(self.path)
        is_searched = watch is not None and watch.record is not None
        is_worthwhile = self._is_worthwhile(content_type.descriptor)
        if not (is_worthwhile or is_searched):
            return
        try:
            content = place.content(MessageSlot(content_type))
        except InvalidProtocolBufferException:
            if is_worthwhile:
                raise
            return  # It is of a type that cannot hold a match, so its damage is none of this path's concern.
        if watch is not None:
            watch.search(content, self.sought, is_start=False)
        if is_worthwhile:
            self._walk(content, found, depth + 1)
