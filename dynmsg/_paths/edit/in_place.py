"""Running a statement on a scratch copy of the message, where each match is written as soon as it is found.

This gives the same message as builders do (`applying.py`), and is chosen where a copy costs less: if the message is
small, or the statement matches often for its size. Whatever is unusual here, errors included, is left to builders.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dynmsg._messages.direct import scratch
from dynmsg._messages.direct.scratch import BYTES_A_MATCH, NeedsBuilders, Scratch
from dynmsg._messages.interface import same_scalar
from dynmsg._paths import places
from dynmsg._paths.places import Place
from dynmsg._paths.query.binding import Binding
from dynmsg._paths.slots import ListSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.walking.walks import Found, Keys, Matches
from dynmsg._paths.workspace import Workspace

if TYPE_CHECKING:
    from dynmsg._paths.expressions.terms import RightSide

_FEW = 64  # So few matches are not worth weighing the message for.


class InPlace:
    """A set, an append or a delete, bound to a type.

    Args:
        value_for: Returns the statement's value, converted for a slot.
        compute: For a statement with a function: returns what to store, given a place and its old value.
        assignment_for: For one with an expression: returns that, checked for a slot.
        waits: Whether it looks beyond each match, so that nothing may be written until all are found.

    Attributes:
        results: What the function has returned in a run that builders had to take over, so that it is called only once.
    """

    def __init__(
        self,
        binding: Binding,
        keys: Keys | None,
        operation: str,
        value_for: Callable[[Slot], Stored],
        compute: Callable[[Place, Stored], Stored] | None,
        assignment_for: Callable[[Slot], RightSide] | None,
        waits: bool,
    ) -> None:
        self.assignment_for, self.waits = assignment_for, waits
        self._latest: tuple[Slot | None, Any] = None, None  # The last place's slot, and its `RightSide`.
        self.binding = binding
        self.start = binding.start
        self.keys = keys
        self.deletes = operation == "delete"
        self.appends = operation == "append"
        self.value_for = value_for
        self.compute = compute
        self.results: deque[Stored] = deque()
        self._values: dict[Slot, _Value] = {}
        self._last: _Value | None = None

    def run(self, workspace: Workspace) -> int | None:
        """Apply the statement and return how many places it matched, or change nothing and return None."""
        self.results.clear()
        try:
            writer = _Writer(self, Scratch(workspace.result()))
            root = places.place_of(Place, None, self.start, None, None)
            writer.copy.point(root)
            self.binding.walk(root, writer, self.keys)
            if self.waits:
                writer.hold(-1)
            if writer.copy.is_changed:
                workspace.replace(writer.copy.result())
        except NeedsBuilders:
            return None
        self.results.clear()
        return writer.count

    def computed(self, place: Place) -> Stored:
        slot, assignment = self._latest
        if slot is not place.slot:
            if type(place.slot) is not ScalarSlot or self.assignment_for is None:
                raise NeedsBuilders
            assignment = self.assignment_for(place.slot)
            self._latest = place.slot, assignment
        return assignment.stored(place)

    def value(self, slot: Slot) -> _Value:
        if self._last is None or self._last.slot is not slot:
            if slot not in self._values:
                self._values[slot] = _Value(self, slot)
            self._last = self._values[slot]
            self._last.slot = slot  # An equal one may have made it.
        return self._last


class _Value:
    """The statement's value for one slot. `elements` are those to append to a list, or else None."""

    def __init__(self, statement: InPlace, slot: Slot) -> None:
        self.slot = slot
        self.stored = statement.value_for(slot)
        self.is_scalar = isinstance(slot, ScalarSlot)
        self.elements = list(self.stored) if statement.appends and isinstance(slot, ListSlot) else None
        size = None if slot.field is None else scratch.size_if_small(self.stored)
        if self.elements == []:  # Appending nothing still makes the missing parents.
            raise NeedsBuilders
        if size is None or (statement.appends and self.elements is None and not self.is_scalar):
            raise NeedsBuilders
        self.size = size


class _Writer(Found):
    """Writes each match. Inside a message that a descent has yet to test, the writes wait, so that it sees none."""

    def __init__(self, statement: InPlace, copy: Scratch) -> None:
        self.drafts = self.seen = None
        self.statement, self.copy = statement, copy
        self.count = 0
        self._holds = 1 if statement.waits else 0
        self._waiting: list[tuple[Place, Stored]] | None = None

    def add(self, place: Place) -> None:
        self.count += 1
        computed = None if self.statement.assignment_for is None else self.statement.computed(place)
        if not self._holds:
            self._write(place, computed)
        elif self._waiting is None:
            self._waiting = [(place, computed)]
        else:
            self._waiting.append((place, computed))

    def hold(self, change: int) -> None:
        self._holds += change
        if not self._holds and self._waiting is not None:
            waiting, self._waiting = self._waiting, None
            for place, computed in waiting:
                self._write(place, computed)

    def _write(self, place: Place, computed: Stored) -> None:
        statement = self.statement
        if computed is not None:
            self._set_scalar(place, computed, scratch.weight(computed, 0))
        elif statement.deletes:
            self.copy.remove(place)
        elif statement.compute is not None:
            if type(place.slot) is not ScalarSlot:  # The function could keep a part of the copy, which then changes.
                raise NeedsBuilders
            new = statement.compute(place, place.stored)
            statement.results.append(new)
            self._set_scalar(place, new, scratch.weight(new, 0))
        else:
            self._write_value(place, statement.value(place.slot))

    def _write_value(self, place: Place, value: _Value) -> None:
        if value.elements is not None:
            self.copy.extend(place, value.elements)
            self.copy.added += value.size
        elif not value.is_scalar:
            self.copy.put(place, value.stored)
            self.copy.added += value.size
        elif not self.statement.appends or place.stored is None:
            self._set_scalar(place, value.stored, value.size)
        elif type(place.stored) is type(value.stored):
            self._set_scalar(place, place.stored + value.stored, value.size)
        else:
            raise NeedsBuilders

    def _set_scalar(self, place: Place, new: Stored, size: int) -> None:
        old = place.stored
        is_same = old is not None and (same_scalar(old, new) if type(old) is float else old == new)
        if not (is_same and place.parent.is_there()):
            self.copy.put(place, new)
            self.copy.added += size


class _TooMany(Exception):
    """Ends the search of `few_matches`."""


class _FewMatches(Matches):
    def __init__(self, workspace: Workspace) -> None:
        Matches.__init__(self)
        self.workspace = workspace
        self.most = _FEW

    def add(self, place: Place) -> None:
        self.places.append(place)
        if len(self.places) == _FEW:
            self.most = scratch.weight(self.workspace.result(), 1 << 32) // BYTES_A_MATCH
        if len(self.places) >= self.most:
            raise _TooMany


def few_matches(binding: Binding, workspace: Workspace, keys: Keys | None) -> list[Place] | None:
    """Return a path's matches, or None as soon as they are so many that a copy of the message costs less."""
    found = _FewMatches(workspace)
    try:
        binding.walk(places.place_of(Place, None, binding.start, None, workspace.root), found, keys)
    except _TooMany:
        return None
    return found.places
