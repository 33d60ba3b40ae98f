"""A walk's place on a trail, and what it notes on the way about values that may have moved."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from dynmsg._descriptors.model import FieldModel
from dynmsg._formats.layout.trails import Fate, Move, Route, Trail

_NO_TRAIL = Trail()


class Loose(NamedTuple):
    """A value that has no counterpart at its place in the other message. Equal values have the same `identity`."""

    field: FieldModel
    identity: Hashable


@dataclass
class Leftovers:
    """What matching by content could not settle, by route.

    Attributes:
        gone: The values that only the old message has there.
        come: The values that only the new message has there.
        moves: The elements that are known to have changed places, by their targets.
        rivals: Pairs of old elements that may have been taken for each other.
        unexplained: Those of `gone` that no statement has deleted.
    """

    gone: dict[Route, Loose] = field(default_factory=dict)
    come: dict[Route, Loose] = field(default_factory=dict)
    moves: dict[Route, Move] = field(default_factory=dict)
    rivals: dict[Route, Route] = field(default_factory=dict)
    unexplained: set[Route] = field(default_factory=set)


class Guide(NamedTuple):
    """Where a walk over the old and the new message has arrived.

    Attributes:
        trail: What the edit did here.
        fate: The trail's fate, or else the one that it has from the values around it.
        leftovers: Shared by the whole walk. It is None where a move would take nothing along.
        old, new: The routes to here in the two messages.
    """

    trail: Trail
    fate: Fate
    leftovers: Leftovers | None
    old: Route = ()
    new: Route = ()

    @property
    def is_exact(self) -> bool:
        """Whether the trail tells which element is which, so that nothing has to be guessed."""
        return self.fate in ("edited", "merged")

    @property
    def marked(self) -> Collection[Hashable]:
        """The parts in which something may have happened, even if they are equal."""
        return self.trail.below if self.is_exact else ()

    def into(self, step: Hashable, new_step: Hashable = None, *, is_entry: bool = False) -> Guide:
        """Go to a part. `new_step` is an element's new index, and `is_entry` says that the part is a map's value."""
        trail = self.trail.below.get(step, _NO_TRAIL)
        old = (*self.old, step)
        new = (*self.new, step if new_step is None else new_step)
        if trail.source:  # The source's text will take the place of what is written here.
            return Guide(_NO_TRAIL, "replaced", None, old, new)
        fate = trail.fate or self.fate
        if self.fate == "merged" and is_entry and fate != "replaced":
            fate = "unknown"  # A merge puts a whole new value under a key.
        if fate == "unknown" and trail.fate is None:
            trail = _NO_TRAIL  # It is about a value that may no longer be the one here.
        return Guide(trail, fate, self.leftovers, old, new)
