"""What an edit did to each value, as far as two messages do not show it: which element is which, and what has moved.

With that, a comment or a skipped name stays with its element. Where it is not known, values are matched by content.

A trail is a tree with the shape of the old message. If `layers` is field 3 and has three elements, deleting
`layers[0]` and then replacing the last one leaves

    Trail(below={3: Trail(origins=[1, 2], below={2: Trail("replaced")})})
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dynmsg._descriptors.model import FieldModel
from dynmsg._formats.alignment import increasing

# The way to a value: in a message a field's number or `CONTENT`, in a list an index, and in a map a key.
Route = tuple[Hashable, ...]
CONTENT = 0  # The step from an Any to its content. No field has this number.

# What may have become of a value:
# edited: elements keep their indexes, unless `origins` says otherwise.
# merged: the same, but a map's values may be other ones.
# replaced: a statement has put another value here, so what was skipped in the old one goes.
# unknown: anything may have happened. `origins` has the elements that are known all the same.
Fate = Literal["edited", "merged", "replaced", "unknown"]


class MoveSource(NamedTuple):
    """Where a value was before a move or a copy. Only one of the same type can have the same text."""

    route: Route
    is_copy: bool = False
    is_same_type: bool = True


@dataclass(eq=False)
class Trail:
    """What became of one value.

    Attributes:
        fate: None if it is that of the value around it.
        below: The trails of its parts. A list's elements are under their old indexes.
        origins: For a list, each element's old index, or None for a new one. Elements past its end are new too.
        source: Where the value came from, if it is another one than was here. The rest is then about that value.
        parts: For a whole list or map with a source, its elements, each with its own.
    """

    fate: Fate | None = None
    below: dict[Hashable, Trail] = field(default_factory=dict)
    origins: list[int | None] | None = None
    source: MoveSource | None = None
    parts: dict[Hashable, Trail] = field(default_factory=dict)

    def at(self, route: Route) -> Trail:
        """Return the trail at a route in the old message, and make it if need be."""
        trail = self
        for step in route:
            trail = trail.below.setdefault(step, Trail())
        return trail

    def follow(self, route: Route) -> Trail:
        """The same for a route in the message as it is now. What is noted about a new element has no effect."""
        trail = self
        for step in route:
            if trail.origins is not None:
                assert isinstance(step, int)
                if step >= len(trail.origins) or trail.origins[step] is None:
                    return Trail()
                step = trail.origins[step]
            trail = trail.below.setdefault(step, Trail())
        return trail

    def elements(self, size: int) -> list[int | None]:
        """Return `origins`, to be changed, for a list that now has this size."""
        if self.origins is None:
            self.origins = list(range(size))
        self.origins += [None] * (size - len(self.origins))
        return self.origins

    def pruned(self) -> Trail:
        """Drop the trails below that say nothing, and return this one."""
        for step, trail in list(self.below.items()):
            trail.pruned()
            if not (trail.below or trail.fate or trail.source) and trail.origins is None:
                del self.below[step]
        return self

    def rebase(self, old: Route, new: Route) -> None:
        """Note that the sources below this value, which lay under one route, now lie under another."""
        for trail in self.below.values():
            if trail.source and trail.source.route[: len(old)] == old:
                trail.source = trail.source._replace(route=new + trail.source.route[len(old) :])
            trail.rebase(old, new)


class Move(NamedTuple):
    """A value whose text goes to `target`, a route in the new message. `trail` is what else became of it."""

    source: MoveSource
    target: Route
    trail: Trail


def step_of(field: FieldModel) -> int:
    """Return a field as a step of a route."""
    return CONTENT if field.packed_url else field.number


def staying(origins: list[int | None]) -> list[tuple[int, int]]:
    """Return the old and new indexes of the most elements whose text can stay where it is."""
    pairs = [(origin, index) for index, origin in enumerate(origins) if origin is not None]
    if pairs == sorted(pairs):
        return pairs
    # If the first is first no more, it is the one to move: the comments above it might be taken for a heading.
    return increasing((origin, index) for origin, index in pairs if origin > 0 or (origin, index) == pairs[0])


def moves_on(trail: Trail, old: Route = (), new: Route = ()) -> Iterator[Move]:
    """Yield the outermost moves and copies that statements have made."""
    if trail.source:
        yield Move(trail.source, new, trail)
    elif trail.fate in ("replaced", "unknown"):
        return
    elif trail.origins is None:
        for step, inner in trail.below.items():
            yield from moves_on(inner, (*old, step), (*new, step))
    else:
        stays = dict(staying(trail.origins))
        for index, origin in enumerate(trail.origins):
            if origin is None:
                continue
            inner = trail.below.get(origin) or Trail()
            if origin in stays or inner.source:
                yield from moves_on(inner, (*old, origin), (*new, index))
            else:
                yield Move(MoveSource((*old, origin)), (*new, index), inner)
