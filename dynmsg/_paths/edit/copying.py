"""`copy` and `move`: statements whose value is what another path matches."""

from __future__ import annotations

from typing import NamedTuple

from dynmsg._descriptors.redaction import REDACTED
from dynmsg._errors import ArgumentTypeError, EditError, Error
from dynmsg._messages.interface import Entries, Items, State, frozen
from dynmsg._paths.edit.applying import delete
from dynmsg._paths.edit.expectations import BindPath
from dynmsg._paths.places import Element, Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.query.binder import DELETE, WRITE
from dynmsg._paths.query.binding import WIDE
from dynmsg._paths.query.rows import plain_value
from dynmsg._paths.query.selection import bound
from dynmsg._paths.slots import ListSlot, RepeatedSlot, Slot, Stored, UnknownsSlot
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.syntax_tree import PathStep, without_positions
from dynmsg._paths.unknown.forms import Unfitted, fitted, refuse_one_for_several, refuse_other_kind, with_replaced
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._paths.workspace import Address, Workspace


class _Transfer(NamedTuple):
    """One source, its targets, and its value as each of them stores it."""

    source: Place
    targets: list[Place]
    values: list[Stored]


class BoundCopy:
    """A copy or a move that was checked against a type.

    Where both paths start with the same wide steps, as in `move node[*].a to node[*].b`, those steps choose the
    *anchors*, and the statement runs once in each. Otherwise the only anchor is the message.
    """

    def __init__(self, statement: Statement, bind: BindPath) -> None:
        assert statement.origin is not None
        self.statement = statement
        self.path = statement.path
        self._moves = statement.operation == "move"
        sources, targets = statement.origin.steps, self.path.steps
        count = _shared_steps(sources, targets)
        shared = bind(self.path, WRITE)[0]  # These two calls check the whole paths.
        bind(statement.origin, DELETE)
        self.binding = bound(self.path, shared.root, WRITE, shared.schemas)  # It remembers inner paths by position.
        self._anchors = bind(self.path._replace(steps=targets[:count]), DELETE)
        self._source_steps, self._target_steps = sources[count:], targets[count:]

    def run(self, workspace: Workspace) -> int:
        """Apply the statement, and return how many values it copied.

        All are read before any is written, except that a value which moves takes along the moves inside it.
        """
        workspace.put_back()
        binding, keys = self._anchors
        anchors = binding.run(workspace.root, keys)
        if not binding.descents:
            return self._write(workspace, self._jobs(anchors))
        by_depth: dict[int, list[Place]] = {}
        for anchor in anchors:
            by_depth.setdefault(len(anchor.lineage()), []).append(anchor)
        # Anchors may lie inside each other. Inner ones go first, since a write around them could replace them.
        levels = [by_depth[depth] for depth in sorted(by_depth, reverse=True)]
        if not self._moves:
            jobs_by_level = [self._jobs(level) for level in levels]
            return sum(self._write(workspace, jobs) for jobs in jobs_by_level)
        count = 0
        changed: set[Address] = set()  # The places around the moves so far.
        for level in levels:
            for anchor in level:
                if changed and anchor.slot.message_type and anchor.address() in changed:
                    _detach(anchor)
                    anchor.catch_up(workspace)
            jobs = self._jobs(level)
            count += self._write(workspace, jobs)
            for job in jobs:
                address = job.source.address()
                changed.update(address[:length] for length in range(len(address)))
        return count

    def _write(self, workspace: Workspace, jobs: list[_Transfer]) -> int:
        if self._anchors[0].descents:
            for job in jobs:
                _detach(job.source)
        leaving = []
        for source, targets, values in jobs:
            if self._moves and is_reordering(source, targets):
                order = list(range(len(source.parent.value)))
                order.insert(targets[0].key, order.pop(source.key))
                source.field.writable(source.owner(workspace)).rearrange(order)
                continue
            if self._moves and any(_are_rivals(source, target) for target in targets):
                delete(workspace, [source])
            elif self._moves and not any(_is_within(source, target) for target in targets):
                leaving.append(source)
            for target, value in zip(targets, values, strict=True):
                _put(workspace, target, value)
        workspace.put_back()
        for source in leaving:
            _detach(source)
        delete(workspace, leaving)
        workspace.put_back()
        return len(jobs)

    def jobs(self, workspace: Workspace) -> list[_Transfer]:
        """Return what the statement would copy or move, and where to. No draft may be out."""
        binding, keys = self._anchors
        return self._jobs(binding.run(workspace.root, keys))

    def _jobs(self, anchors: list[Place]) -> list[_Transfer]:
        return [job for job in map(self._job, anchors) if job is not None]

    def _job(self, anchor: Place) -> _Transfer | None:
        """Return what to do in an anchor, or None if it lacks the source or a target."""
        sources = self.binding.inner(self._source_steps, anchor.slot, DELETE).below(anchor)
        if len(sources) > 1:
            reason = f"expected one value to {self.statement.operation}, got {len(sources)}; to pair places up, "
            raise EditError(f"{reason}start both paths with the same steps", path=sources[1].path())
        if not sources:
            return None
        targets = self.binding.inner(self._target_steps, anchor.slot, WRITE).below(anchor)
        if not targets:
            return None
        (source,) = sources
        if self._moves and any(_is_within(to, source) and not _is_within(source, to) for to in targets):
            raise EditError("a value cannot be moved into itself", path=source.path())
        stored = frozen(source.value) if isinstance(source.value, (State, Items, Entries)) else source.value
        return _Transfer(source, targets, [_converted(source, stored, target) for target in targets])


def _detach(place: Place) -> None:
    """Forget the builders on the way to a place. They may be those of a draft that has been put back."""
    for outer in place.lineage():
        outer.attached = None


def _shared_steps(one: tuple[PathStep, ...], other: tuple[PathStep, ...]) -> int:
    """Count the steps up to the last wide one with which both paths start."""
    count = 0
    for index, (left, right) in enumerate(zip(one, other, strict=False)):
        if without_positions(left) != without_positions(right):
            break
        if left.kind in WIDE:
            count = index + 1
    return count


def _is_within(inner: Place, outer: Place) -> bool:
    return inner.address()[: len(outer.lineage())] == outer.address()


def is_in_list(place: Place) -> bool:
    return type(place) is Element and isinstance(place.parent.slot, ListSlot)


def is_reordering(source: Place, targets: list[Place]) -> bool:
    """Say whether a move takes an element to another index of its own list."""
    are_elements = len(targets) == 1 and is_in_list(source) and is_in_list(targets[0])
    return are_elements and source.parent.address() == targets[0].parent.address()


def _are_rivals(source: Place, target: Place) -> bool:
    """Say whether the way to the target leads through another member of the oneof that the source is in."""
    if type(source) is not Member or source.key.oneof is None:
        return False
    for place in target.lineage():
        is_other_member = type(place) is Member and place.key.oneof is source.key.oneof and place.key is not source.key
        if is_other_member and place.parent.address() == source.parent.address():
            return True
    return False


def _converted(source: Place, stored: Stored, target: Place) -> Stored:
    """Return a value as the target stores it. Between two types, it goes as a caller's object or as its plain value."""
    old, new = source.slot, target.slot
    if _shape(old) == _shape(new):
        return stored
    if isinstance(old, UnknownsSlot) and len(stored) == 1 and not isinstance(new, RepeatedSlot):
        old, stored = old.element, stored[0]
    try:
        try:
            return _unrounded(old, stored, new, new.from_object(old.public(stored)))
        except ArgumentTypeError:
            if not (old.message_type and old.message_type.view):
                raise
            return new.from_object(plain_value(old, stored))
    except Error as error:
        reason = f"{REDACTED} does not fit what is {new}" if source.is_secret() else error.reason
        raise EditError(f"cannot take the value of {source.path()}: {reason}", path=target.path()) from None


def _unrounded(old: Slot, before: Stored, new: Slot, after: Stored) -> Stored:
    """Return a converted value, unless it is of floats that cannot hold the integers that it was made of."""
    if not (old.field and new.field and old.field.kind == "integer" and new.field.kind in ("float", "double")):
        return after
    pairs = zip(before, after, strict=True) if isinstance(new, ListSlot) else [(before, after)]
    for integer, number in pairs:
        if integer != number:
            raise EditError(f"{integer} would be rounded")
    return after


def _shape(slot: Slot) -> object:
    """Return what is equal for two slots that store their values alike."""
    if slot.message_type:
        return slot.message_type
    if slot.field is None:
        return type(slot)
    field = slot.field if isinstance(slot, RepeatedSlot) else slot.field.value_field
    is_strict = field.value_field.kind == "string" and field.value_field.demands_utf8
    schema = field.owner.types if field.holds_messages else None
    return type(slot), field.type_name, is_strict, schema


def _in_place_of(new: UnknownValue, old: UnknownValue | None, target: Place) -> UnknownValue:
    """Give a declared field's value the wire type of an unknown one. Another unknown value must have that already."""
    if old is not None and not isinstance(new, Unfitted):
        refuse_other_kind(new, old, target.path)
    return fitted(new, old, target.path, as_shown=True)


def _put(workspace: Workspace, target: Place, value: Stored) -> None:
    if workspace.drafts:
        workspace.put_back(keeping=target.draft_address())
    if isinstance(target, UnknownElement):
        values = list(target.parent.current(workspace))
        values[target.key] = _in_place_of(value, target.value, target)
        target.parent.put(workspace, values)
    elif isinstance(target, UnknownNumber):
        refuse_one_for_several(value, target.value, target.path)
        target.put(workspace, [_in_place_of(new, old, target) for new, old in with_replaced(value, target.value)])
    else:
        target.put(workspace, value)
