"""The way from a message to its edited form, in the steps that an edit of its text follows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from dynmsg._errors import collected_warnings
from dynmsg._formats.layout.trails import CONTENT, MoveSource, Route, Trail
from dynmsg._messages.interface import Message, State, edited_fields, origins_of
from dynmsg._paths.edit.applying import BoundStatement
from dynmsg._paths.edit.copying import BoundCopy, is_in_list, is_reordering
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.places import Content, Element, Member, Place
from dynmsg._paths.slots import ListSlot, MapSlot, ScalarSlot
from dynmsg._paths.walking.misses import quietly
from dynmsg._paths.workspace import Workspace

_MOST_RUNS = 4

_Bound = BoundStatement | BoundCopy


class Stage(NamedTuple):
    """A message on the way, whether its text keeps the fields that became zero, and what led to it."""

    message: Message
    keeps_zeros: bool
    trail: Trail


def stages(program: Program | None, old: Message, new: Message) -> list[Stage]:
    """Return the stages that lead to `new`, which a program has made, or else a caller's own code."""
    if program is None:
        return [Stage(new, False, _trail_in_storage(old, new))]
    statements = program.statements
    if not any(map(leaves_trail, statements)):
        return [Stage(new, True, Trail())]
    if any(bound.statement.function for bound in statements[:-1]):
        # Finding the stages runs the statements again, and a function may answer otherwise.
        return [Stage(new, True, _trail_in_storage(old, new))]
    workspace = Workspace(old)
    found = []
    runs = _runs(statements)
    with quietly(), collected_warnings():  # The first run of the statements has judged them.
        for run in runs:
            trail = Trail()
            only_deletes = all(map(_deletes, run))
            for bound in run:
                if leaves_trail(bound) and not (only_deletes and _deletes_by_name(bound)):
                    _note(trail, bound, workspace)
                if bound is not statements[-1]:
                    bound.run(workspace)
            message = new if run is runs[-1] else workspace.result()
            found.append(Stage(message, not only_deletes, trail))
    return found


def _runs(statements: list[_Bound]) -> list[list[_Bound]]:
    """Split statements into runs of deletes and runs of others, with each copy and move by itself.

    A deleted field is taken out of the text, while one that is set to zero stays. Each run costs a pass over the
    text, so those after the first few are joined.
    """
    runs: list[list[_Bound]] = []
    for bound in statements:
        last = runs[-1][-1] if runs else None
        is_plain = isinstance(bound, BoundStatement) and isinstance(last, BoundStatement)
        if last and is_plain and (_deletes(bound) == _deletes(last) or len(runs) > _MOST_RUNS):
            runs[-1].append(bound)
        else:
            runs.append([bound])
    return runs


def _deletes(bound: _Bound) -> bool:
    return bound.statement.operation in ("delete", "move")


def _deletes_by_name(bound: _Bound) -> bool:
    """Say whether a statement deletes only whole fields and keys. What those were shows in the message."""
    if not isinstance(bound, BoundStatement) or bound.binding.descents or bound.statement.has_sign("("):
        return False
    return all(slot.field and (slot.field.is_map or not slot.field.repeated) for slot in bound.binding.slots)


def leaves_trail(bound: _Bound) -> bool:
    """Say whether a statement can do more than to write scalars or to lengthen lists, which shows in the message."""
    operation = bound.statement.operation
    if operation in ("set", "add", "append", "merge"):
        shown = (ScalarSlot, ListSlot) if operation == "append" else ScalarSlot
        return not all(isinstance(slot, shown) for slot in bound.binding.slots)
    return True


def _note(trail: Trail, bound: _Bound, workspace: Workspace) -> None:
    """Add to a trail what a statement is about to do."""
    workspace.put_back()
    if isinstance(bound, BoundCopy):
        _note_copies(trail, bound, workspace)
        return
    operation = bound.statement.operation
    # All are looked up before any list changes, since the routes are those of the message as it is now.
    found = []
    deleted = []
    for place in bound.places(workspace):
        if operation in ("set", "add") and not place.is_there():  # It is new, and so has no text.
            continue
        route, is_whole = _route_of(place)
        if not is_whole:
            trail.follow(route).fate = "unknown"
        elif operation == "delete" and is_in_list(place):
            deleted.append((trail.follow(route[:-1]), place))
        elif not isinstance(place.slot, ScalarSlot):
            found.append((trail.follow(route), place))
    _note_deleted(deleted)
    for inner, place in found:
        if operation == "insert" and isinstance(place.slot, ListSlot):
            inner.elements(len(place.value)).insert(bound.insert_index, None)
        elif operation == "reorder":
            origins = inner.elements(len(place.value))
            origins[:] = [origins[index] for index in bound.value_for(place.slot)]
        elif operation in ("append", "merge"):
            inner.fate = inner.fate or "merged"
        else:
            inner.fate = "unknown" if bound.statement.is_computed else "replaced"
            inner.below = {}
            inner.origins = None


def _note_deleted(elements: list[tuple[Trail, Place]]) -> None:
    """Take elements out of their lists. Each comes after its list's trail."""
    indexes: dict[Trail, set[int]] = defaultdict(set)
    for trail, place in elements:
        trail.elements(len(place.parent.value))
        indexes[trail].add(place.key)
    for trail, gone in indexes.items():
        trail.origins = [origin for index, origin in enumerate(trail.origins or ()) if index not in gone]


def _note_copies(trail: Trail, bound: BoundCopy, workspace: Workspace) -> None:
    """The statement is a stage by itself, so its routes are those of the old message."""
    is_copy = bound.statement.operation == "copy"
    deleted, transfers = [], []
    for source, targets, _ in bound.jobs(workspace):
        route, is_whole = _route_of(source)
        if is_whole and not is_copy and is_reordering(source, targets):
            origins = trail.at(route[:-1]).elements(len(source.parent.value))
            origins.insert(targets[0].key, origins.pop(source.key))
            continue
        target_routes = [_route_of(target)[0] for target in targets]
        stays = is_copy or any(route[: len(other)] == other for other in target_routes)
        if is_whole and not stays and is_in_list(source):
            deleted.append((trail.at(route[:-1]), source))
        transfers += [(source, target, is_copy or target is not targets[0]) for target in targets]
    _note_deleted(deleted)
    for source, target, is_copied in sorted(transfers, key=lambda transfer: -len(transfer[0].lineage())):
        _note_transfer(trail, source, target, is_copied)


def _note_transfer(trail: Trail, source: Place, target: Place, is_copy: bool) -> None:
    origin, has_origin = _route_of(source)
    route, is_whole = _route_of(target)
    if not (is_whole and has_origin and origin and route):
        trail.at(route).fate = "replaced" if is_whole and not origin else "unknown"
        return
    if origin == route:
        return
    # A value that moves takes along the moves inside it.
    moved = Trail() if is_copy else trail.at(origin[:-1]).below.pop(origin[-1], Trail())
    is_same_type = source.field.value_field.type_name == target.field.value_field.type_name
    moved.source = MoveSource(origin, is_copy, is_same_type and type(source.slot) is type(target.slot))
    keys: list[Hashable] = []
    if isinstance(source.slot, MapSlot):
        keys += source.value.keys()
    elif isinstance(source.slot, ListSlot):
        keys += range(len(source.value))
    moved.parts = {key: Trail(source=moved.source._replace(route=(*origin, key))) for key in keys}
    trail.at(route[:-1]).below[route[-1]] = moved


def _route_of(place: Place) -> tuple[Route, bool]:
    """Return the route to a place, and True. If a text does not spell it out, return the way so far, and False."""
    steps: list[Hashable] = []
    for outer in place.lineage():
        if type(outer) is Member:
            steps.append(outer.key.number)
        elif type(outer) is Element:
            steps.append(outer.key)
        elif type(outer) is Content:
            steps.append(CONTENT)
        else:
            return tuple(steps), False
    return tuple(steps), True


def _trail_in_storage(old: State, new: State) -> Trail:
    """Return what is known of an edit that no statements describe: the elements that builders have kept."""
    trail = Trail("unknown")
    for field in edited_fields(old, new):
        if not (field.has(old) and field.has(new)):
            continue
        before, after = field.stored(old), field.stored(new)
        if not field.repeated:
            if field.holds_messages:
                trail.below[field.number] = _trail_in_storage(before, after)
            continue
        inner = trail.below[field.number] = Trail("unknown")
        if field.is_map:
            pairs = [(key, before.get(key), value) for key, value in after.items()]
        else:
            inner.origins = origins_of(before, after, field.holds_messages)
            kept = zip(inner.origins, after, strict=True)
            pairs = [(origin, before[origin], value) for origin, value in kept if origin is not None]
        for step, old_value, new_value in pairs:
            if field.holds_messages and old_value is not None and edited_fields(old_value, new_value):
                inner.below[step] = _trail_in_storage(old_value, new_value)
    return trail
