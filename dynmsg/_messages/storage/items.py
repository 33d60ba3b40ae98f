"""The storage of a repeated field."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._messages.storage import core, shared_trees
from dynmsg._messages.storage.base import NO_BASE, BaseFacts
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import State
from dynmsg._messages.storage.shared_trees import Rope

_FAR = sys.maxsize // 4  # More than any index.
PORTION = 1 << 14  # So many values go to or from the engine between two looks for Ctrl-C.


class Items(Container):
    """A list. It consists of a *head*, of which `patches` replaces some elements, and the appended ones in `tail`.

    The head is the engine's list `source` at first, and the tree `rope` after an insert, a removal or many changes.

    Attributes:
        head_size: The length of the head.
        patches: By index into the head, the replacements.
        is_shifted: Whether elements of `source` have left their indexes.
        holder: An engine message that has `source` and nothing else, if there is one.
        first_attached: How many of the first elements are known to have child builders.
        gap, bias: A child builder's key in `attached` is its index, plus `bias` from the index `gap` on. An insert or
            a removal at the gap then moves all later children at once, by changing the bias.
    """

    __slots__ = ("bias", "first_attached", "gap", "head_size", "holder", "is_shifted", "patches", "rope", "tail")

    def __init__(
        self, source: Raw = (), cls: type[State] | None = None, facts: BaseFacts = NO_BASE, holder: Raw = None
    ) -> None:
        self._start(source, cls, facts)
        self.holder = holder
        self.rope: Rope | None = None
        self.head_size = len(source)
        self.patches: dict[int, object] = {}
        self.tail: list[object] = []
        object_primitives.untrack(self.tail)
        self.is_shifted = False
        self.first_attached = 0
        self.gap = self.bias = _FAR

    @property
    def is_as_parsed(self) -> bool:
        """Whether the list is exactly its `source`."""
        return self.rope is None and not (self.patches or self.tail or self.attached)

    def __len__(self) -> int:
        return self.head_size + len(self.tail)

    def __getitem__(self, index: int) -> Any:
        return self.at(index)

    def at(self, index: int) -> Any:
        """Return what is stored at an index, which must be in range and not negative."""
        object_primitives.check_interrupt()
        if self.attached and (place := self._place(index)) in self.attached:
            return self.attached[place]
        if index >= self.head_size:
            return self.tail[index - self.head_size]
        value = self.patches.get(index) if self.patches else None
        return self._in_head(index) if value is None else value

    def _in_head(self, index: int) -> object:
        if self.rope is not None:
            leaf, position = self.rope.find(index)
            if not isinstance(leaf, range):
                return leaf[position]
            index = leaf[position]
        return self.source[index] if self.cls is None else core.wrapped(self.cls, self.source[index], self.facts)

    def __iter__(self) -> Iterator[Any]:
        if self.attached:
            return map(self.at, range(len(self)))
        if self.rope is None:
            head = self._values_of(self.source)
        else:
            head = chain.from_iterable(map(self._values_in, self.rope.leaves()))
        if self.patches:
            head = map(self.patches.get, range(self.head_size), head)
        return chain(head, self.tail) if self.tail else head

    def _values_in(self, leaf: list[object] | range) -> Iterable[object]:
        return self._values_of(self.source[leaf.start : leaf.stop]) if isinstance(leaf, range) else leaf

    def _values_of(self, elements: Sequence[Raw]) -> Iterator[object]:
        if self.cls is not None:
            return self._wrappers(self.cls, elements)
        return iter(elements) if len(elements) <= PORTION else chain.from_iterable(portions_of(elements))

    def _wrappers(self, cls: type[State], bases: Iterable[Raw]) -> Iterator[object]:
        facts = self.facts
        for base in bases:
            object_primitives.check_interrupt()
            yield core.wrapped(cls, base, facts)

    def to_list(self) -> list[object]:
        """Return the elements in a list, which may be this container's own and so must not be changed."""
        return list(self) if self.head_size or self.attached else self.tail

    def slice(self, start: int, stop: int) -> list[Any]:
        """Return some elements, at the engine's speed where it holds them. The indexes are not negative."""
        stop = min(stop, len(self))
        if self.attached:
            return [self[index] for index in range(start, stop)]
        values: list[object] = []
        while (position := start + len(values)) < min(stop, self.head_size):
            leaf, first = (range(self.head_size), position) if self.rope is None else self.rope.find(position)
            values += self._values_in(leaf[first : first + stop - position])
        for index, value in self.patches.items():
            if start <= index < stop:
                values[index - start] = value
        return values + self.tail[max(start - self.head_size, 0) : max(stop - self.head_size, 0)]

    def added(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield the runs of elements that are not from `source`, each with its index. A later run overrides."""
        position = 0
        if self.rope is not None:
            for leaf in self.rope.leaves():
                if not isinstance(leaf, range):
                    yield position, leaf
                position += len(leaf)
        for index, value in self.patches.items():
            yield index, [value]
        if self.tail:
            yield self.head_size, self.tail

    def _latest_count(self) -> int:
        return len(self.patches) + len(self.tail)

    def _all_added(self, test: Callable[[Any], bool]) -> bool:
        latest = chain(self.patches.values(), self.tail)
        return all(map(test, latest)) and (self.rope is None or shared_trees.all_pass(self.rope, test))

    def replace(self, index: int, value: object) -> None:
        if self.attached:
            self.attached.pop(self._place(index), None)
            self.first_attached = min(self.first_attached, index)
        if index < self.head_size:
            self.patches[index] = value
        else:
            self.tail[index - self.head_size] = value

    def insert(self, index: int, value: object) -> None:
        if self.attached and index < len(self):
            self._shift_children(index, 1)
        self.first_attached = min(self.first_attached, index)
        if index >= self.head_size:
            self.tail.insert(index - self.head_size, value)
        else:
            displaced = self.patches.pop(index) if index in self.patches else self._in_head(index)
            self._edit_head([(index, [value, displaced])])

    def __delitem__(self, index: int) -> None:
        if self.attached:
            self.attached.pop(self._place(index), None)
            self._shift_children(index + 1, -1)
        if index < self.first_attached:
            self.first_attached -= 1
        if index >= self.head_size:
            del self.tail[index - self.head_size]
        else:
            self.patches.pop(index, None)
            self._edit_head([(index, [])])

    def rearrange(self, indexes: Iterable[int]) -> None:
        """Keep only the elements at these indexes, in this order. Their child builders follow them."""
        old = list(self)
        attached = self.attached
        values = [old[index] for index in indexes]
        Items.__init__(self)
        self.tail = values
        if attached:
            children = set(map(id, attached.values()))
            self.attached = {}
            for index, value in enumerate(values):
                if id(value) in children:
                    self._move(value, index)

    def child(self, index: int, owner: State) -> State:
        """Return the attached builder of an element. `owner` is the builder that has the list."""
        place = self._place(index)
        return self.attached[place] if place in self.attached else self._attach(place, self.at(index), owner)

    def _move(self, child: State, place: int) -> None:
        """Attach a child builder under a new key. It counts as edited there, since its report was for the old one."""
        assert child._watch is not None
        self.attached[place] = child
        child._watch.place = place
        self.edited.add(place)

    def _place(self, index: int) -> int:
        return index if index < self.gap else index + self.bias

    def _index(self, place: int) -> int:
        return place if place < _FAR // 2 else place - self.bias

    def _shift_children(self, start: int, step: int) -> None:
        """Move the child builders from an index on. Only those between it and the last such index get new keys."""
        between = range(min(start, self.gap), max(start, self.gap))
        places = map(self._place, between) if len(between) < len(self.attached) else list(self.attached)
        moving = [(self._index(place), place) for place in places if place in self.attached]
        self.gap = start
        for index, place in moving:
            self._move(self.attached.pop(place), self._place(index))
        self.gap += step
        self.bias -= step

    def _store_built(self, place: int, message: State) -> None:
        index = self._index(place)
        if index < self.head_size:
            self.patches[index] = message
        else:
            self.tail[index - self.head_size] = message

    def _edit_head(self, edits: list[shared_trees.Edit], shifts: bool = True) -> None:
        """Move the patches into the rope, together with edits of other indexes."""
        edits += [(index, [value]) for index, value in self.patches.items()]
        edits.sort(key=itemgetter(0))
        head = Rope([range(self.head_size)]) if self.rope is None else self.rope
        self.rope = head.edited(edits)
        self.head_size = len(self.rope)
        self.patches = {}
        self.is_shifted |= shifts

    def _settle(self) -> None:
        last = self.head_size - 1
        if last < 0:
            self.rope = shared_trees.rope_of(shared_trees.runs_of(self.tail))
            self.head_size = len(self.tail)
        elif self.tail:
            value = self.patches.get(last) if last in self.patches else self._in_head(last)
            self.patches = {index: patch for index, patch in self.patches.items() if index != last}
            self._edit_head([(last, [value, *self.tail])], shifts=False)
        else:
            self._edit_head([], shifts=False)
        self.tail = []

    def _copy(self) -> Items:
        copy = Items(self.source, self.cls, self.facts, self.holder)
        copy.rope = self.rope
        copy.head_size = self.head_size
        copy.is_shifted = self.is_shifted
        copy.patches = self.patches.copy()
        copy.gap = self.gap
        copy.bias = self.bias
        copy.tail += self.tail
        return copy


def portions_of(values: Sequence[object]) -> Iterator[Sequence[object]]:
    """Yield a long list in slices, and let Ctrl-C through between them. A loop in C would not."""
    for start in range(0, len(values), PORTION):
        object_primitives.check_interrupt()
        yield values[start : start + PORTION]


def items_of(values: list[object]) -> Items:
    """Return a list of checked values. It takes the Python list over."""
    items = Items()
    items.tail = values
    return items
