"""The storage of repeated fields and maps: an engine container and the changes to it.

The latest changes are in a plain list or dict, which the next version copies. If they are more than a few, they move
into a tree first, which all later versions share.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._messages.storage import core
from dynmsg._messages.storage.base import BaseFacts
from dynmsg._messages.storage.core import State, Stored, Watch

FEW = 16  # Up to this many changes stay in the plain list or dict.
_NONE_ATTACHED: dict[Any, State] = {}


class Container(Stored):
    """What lists and maps have in common.

    Attributes:
        source: The engine's container. It never changes, and is never indexed by a key that it lacks.
        cls: The class of the values if they are messages, else None.
        facts: What is known about the messages in `source`.
        shared: Whether a built message holds this container.
        borrower: A weak reference to a read-only view of a builder's container. While that lives, edits go to a copy.
        attached: The child builders. Each hides the value in its place, which is what it last built.
        edited: The places of the child builders that were edited since then.
    """

    __slots__ = ("_has_passed", "_settled", "attached", "borrower", "cls", "edited", "facts", "shared", "source")

    edited: set[Hashable]

    def _start(self, source: Raw, cls: type[State] | None, facts: BaseFacts) -> None:
        """Do the shared part of `__init__`. Compiled code calls an ordinary method much faster than that one."""
        object_primitives.untrack(self)
        self.source = source
        self.cls = cls
        self.facts = facts
        self.shared = False
        self.attached = _NONE_ATTACHED
        self.borrower: Callable[[], object] | None = None
        self._settled: Container | None = None
        self._has_passed = False

    def __len__(self) -> int:
        raise NotImplementedError

    def all_added(self, test: Callable[[State], bool]) -> bool:
        """Say whether all messages that are not in `source` pass a test, which must always be the same one.

        A shared container remembers that it has passed, and so does each node of a tree.
        """
        if self._has_passed:
            return True
        passes = self._all_added(test)
        self._has_passed = passes and self.shared
        return passes

    def _all_added(self, test: Callable[[State], bool]) -> bool:
        raise NotImplementedError

    def _latest_count(self) -> int:
        """Return how many changes are outside the tree."""
        raise NotImplementedError

    def _copy(self) -> Container:
        """Return a copy that has no child builders."""
        raise NotImplementedError

    def _store_built(self, place: Any, message: State) -> None:
        raise NotImplementedError

    def _settle(self) -> None:
        """Move the latest changes into the tree."""
        raise NotImplementedError

    def writable(self) -> Container:
        """Return this container, or a copy if a message or a view can see it."""
        if self.shared:
            return self._with_few_changes()._copy()
        if self.borrower is None or self.borrower() is None:
            return self
        copy = self._copy()
        if self.attached:
            copy.attached = self.attached.copy()
            copy.edited = self.edited
        return copy

    def _with_few_changes(self) -> Container:
        """Return an equal container that is cheap to copy. A shared one cannot settle in place: threads may read it."""
        if self._latest_count() <= FEW:
            return self
        if self._settled is None:
            settled = self._copy()
            settled._settle()
            self._settled = settled
        return self._settled

    def _attach(self, place: Hashable, value: State, owner: State) -> State:
        if self.attached is _NONE_ATTACHED:
            self.attached = {}
            self.edited = set()
            object_primitives.untrack(self.edited)
        child: State = core.thawed(value)
        self.attached[place] = child
        object_primitives.untrack(self.attached)
        child._watch = Watch(self.edited, place, owner._watch)
        return child

    def _frozen(self, depth: int) -> Container:
        if not self.attached:
            self.shared = True
            return self
        # The builder keeps this container and its children, so the message needs a copy.
        if self._latest_count() > FEW + len(self.edited):
            self._settle()
        for place in self.edited:
            if place in self.attached:  # Otherwise the child has come loose.
                self._store_built(place, core.frozen(self.attached[place], depth))
        self.edited.clear()
        copy = self._copy()
        copy.shared = True
        return copy
