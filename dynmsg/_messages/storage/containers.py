"""The storage of repeated fields and maps: an engine container and the changes to it.

The latest changes are in a plain list or dict. `build()` moves them into a shared tree once they are more than a few,
so the copy that the next version makes is always small.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from dynmsg._descriptors.engine import Raw
from dynmsg._messages.storage.base import BaseFacts
from dynmsg._messages.storage.core import State, Watch

_C = TypeVar("_C", bound="Container")

FEW = 16  # Up to this many changes stay in the plain list or dict.
_NONE_ATTACHED: dict[Any, State] = {}


class Container:
    """What lists and maps have in common.

    Attributes:
        source: The engine's container. It never changes, and is never indexed by a key that it lacks.
        cls: The class of the values if they are messages, else None.
        facts: What is known about the messages in `source`.
        shared: Whether a built message holds this container.
        borrower: A weak reference to a read-only view of a builder's container. While that lives, edits go to a copy.
        attached: The child builders. Each hides the value in its place, which is what it last built.
        edited: The watches of the child builders that were edited since then.
    """

    __slots__ = ("attached", "borrower", "cls", "edited", "facts", "shared", "source")

    edited: set[Watch]

    def __init__(self, source: Raw, cls: type[State] | None, facts: BaseFacts) -> None:
        self.source = source
        self.cls = cls
        self.facts = facts
        self.shared = False
        self.attached = _NONE_ATTACHED
        self.borrower: Callable[[], object] | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    def all_added(self, test: Callable[[State], bool]) -> bool:
        """Say whether all values that are not in `source` pass a test (see `shared_trees.all_pass`)."""
        raise NotImplementedError

    def _copy(self: _C) -> _C:
        """Return a copy that has no child builders."""
        raise NotImplementedError

    def _store_built(self, place: Any, message: State) -> None:
        raise NotImplementedError

    def _settle(self) -> None:
        """Move the latest changes into the tree, if they are more than a few."""
        raise NotImplementedError

    def writable(self: _C) -> _C:
        """Return this container, or a copy if a message or a view can see it."""
        if not self.shared and (self.borrower is None or self.borrower() is None):
            return self
        copy = self._copy()
        if self.attached:
            copy.attached, copy.edited = self.attached.copy(), self.edited
        return copy

    def _attach(self, place: object, value: State, owner: State) -> State:
        if self.attached is _NONE_ATTACHED:
            self.attached, self.edited = {}, set()
        child = value._thawed()
        self.attached[place] = child
        child._watch = Watch(self.edited, place, owner._watch)
        return child

    def _frozen(self: _C, depth: int) -> _C:
        if self.shared:
            return self
        if self.attached:
            for watch in self.edited:
                if watch.place in self.attached:  # Otherwise the child has come loose.
                    self._store_built(watch.place, self.attached[watch.place]._frozen(depth))
            self.edited.clear()
        self._settle()
        frozen = self._copy() if self.attached else self
        frozen.shared = True
        return frozen
