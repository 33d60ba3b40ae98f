"""The storage of repeated fields and maps: an engine container and the changes to it.

The latest changes are in a plain list or dict. `build()` moves them into a shared tree once they are more than a few,
so the copy that the next version makes is always small.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from dynmsg._formats.scalars import utf8_of
from dynmsg._messages import trees
from dynmsg._messages.state import NO_BASE, UNCHANGED, BaseFacts, State, Watch, new, wrapped
from dynmsg._messages.trees import Rope, Trie

_C = TypeVar("_C", bound="Container")

_FEW = 16  # So many changes stay outside the tree.
_FAR = 1 << 40  # More than any index.
_NONE_ATTACHED: dict[Any, State] = {}


class Container:
    """What lists and maps have in common.

    Attributes:
        source: The engine's container. It never changes, and is never indexed by a key that it lacks.
        cls: The class of the values if they are messages, else None.
        facts: What is known about the messages in `source`.
        shared: Whether a built message holds this container.
        borrower: A weak reference to the latest view of a builder's container.
        attached: The child builders. Each hides the value in its place, which is what it last built.
        edited: The watches of the child builders that were edited since then.
    """

    __slots__ = ("attached", "borrower", "cls", "edited", "facts", "shared", "source")

    edited: set[Watch]

    def __init__(self, source: Any, cls: Any, facts: BaseFacts) -> None:
        self.source = source
        self.cls = cls
        self.facts = facts
        self.shared = False
        self.attached = _NONE_ATTACHED
        self.borrower: Callable[[], Any] | None = None

    def __len__(self) -> int:
        raise NotImplementedError

    def all_added(self, test: Callable[[Any], bool]) -> bool:
        """Say whether all values that are not in `source` pass a test (see `trees.all_pass`)."""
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

    def _attach(self, place: Any, value: State, owner: Any) -> State:
        if self.attached is _NONE_ATTACHED:
            self.attached, self.edited = {}, set()
        child = self.attached[place] = value._thawed()
        child._watch = Watch(self.edited, place, owner._watch)
        return child  # type: ignore[no-any-return]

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


class Items(Container):
    """A list: a head with some elements replaced, then `tail`. The head is `rope`, or without one `source`.

    Attributes:
        head_size: The length of the head.
        patches: By index into the head, the replacements.
        is_shifted: Whether elements of `source` have left their indexes.
        overlay: Scalar changes that each message of `source` has, unless it is replaced.
        holder: An engine message that has `source` and nothing else, if there is one.
        first_attached: How many of the first elements are known to have child builders.
        gap, bias: A child builder's key in `attached` is its index, plus `bias` from the index `gap` on. An insert or
            a removal at the gap then moves all later children at once, by changing the bias.
    """

    __slots__ = (
        *("bias", "first_attached", "gap", "head_size", "holder", "is_shifted", "overlay", "patches", "rope", "tail"),
    )

    def __init__(self, source: Any = (), cls: Any = None, facts: BaseFacts = NO_BASE, holder: Any = None) -> None:
        Container.__init__(self, source, cls, facts)
        self.holder = holder
        self.overlay = UNCHANGED
        self.rope: Rope | None = None
        self.head_size = len(source)
        self.patches: dict[int, Any] = {}
        self.tail: list[Any] = []
        self.is_shifted = False
        self.first_attached = 0
        self.gap = self.bias = _FAR

    @property
    def pristine(self) -> bool:
        """Whether the list is exactly its `source`."""
        return self.rope is None and not (self.patches or self.tail or self.attached or self.overlay)

    def __len__(self) -> int:
        return self.head_size + len(self.tail)

    def __getitem__(self, index: int) -> Any:
        if self.attached and (place := index if index < self.gap else index + self.bias) in self.attached:
            return self.attached[place]
        if index >= self.head_size:
            return self.tail[index - self.head_size]
        if index in self.patches:
            return self.patches[index]
        return self._in_head(index)

    def _in_head(self, index: int) -> Any:
        if self.rope is not None:
            leaf, position = self.rope.find(index)
            if not isinstance(leaf, range):
                return leaf[position]
            index = leaf[position]
        return (
            self.source[index] if self.cls is None else wrapped(self.cls, self.source[index], self.facts, self.overlay)
        )

    def __iter__(self) -> Iterator[Any]:
        if self.attached:
            return map(self.__getitem__, range(len(self)))
        if self.rope is None:
            head = self._values_of(self.source)
        else:
            head = chain.from_iterable(map(self._values_in, self.rope.leaves()))
        if self.patches:
            head = map(self.patches.get, range(self.head_size), head)
        return chain(head, self.tail) if self.tail else head

    def _values_in(self, leaf: list[Any] | range) -> Iterable[Any]:
        return self._values_of(self.source[leaf.start : leaf.stop]) if isinstance(leaf, range) else leaf

    def _values_of(self, elements: Iterable[Any]) -> Iterator[Any]:
        return iter(elements) if self.cls is None else self._wrappers(elements)

    def _wrappers(self, bases: Iterable[Any]) -> Iterator[Any]:
        cls, facts, overlay = self.cls, self.facts, self.overlay
        for base in bases:  # This is `wrapped`, without the cost of a call in the hottest loop there is.
            message = new(cls)
            message._base = base
            message._changes = overlay
            message._facts = facts
            yield message

    def slice(self, start: int, stop: int) -> list[Any]:
        """Return some elements, at the engine's speed where it holds them. The indexes are not negative."""
        stop = min(stop, len(self))
        if self.attached:
            return [self[index] for index in range(start, stop)]
        values: list[Any] = []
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
        for leaf in () if self.rope is None else self.rope.leaves():
            if not isinstance(leaf, range):
                yield position, leaf
            position += len(leaf)
        for index, value in self.patches.items():
            yield index, [value]
        if self.tail:
            yield self.head_size, self.tail

    def all_added(self, test: Callable[[Any], bool]) -> bool:
        latest = chain(self.patches.values(), self.tail)
        return all(map(test, latest)) and (self.rope is None or trees.all_pass(self.rope, test))

    def __setitem__(self, index: int, value: Any) -> None:
        if self.attached:
            self.attached.pop(self._place(index), None)
            self.first_attached = min(self.first_attached, index)
        if index < self.head_size:
            self.patches[index] = value
        else:
            self.tail[index - self.head_size] = value

    def insert(self, index: int, value: Any) -> None:
        if self.attached and index < len(self):
            self._shift_children(index, 1)
        self.first_attached = min(self.first_attached, index)
        if index >= self.head_size:
            self.tail.insert(index - self.head_size, value)
        else:
            self._edit_head(
                [(index, [value, self.patches.pop(index) if index in self.patches else self._in_head(index)])]
            )

    def __delitem__(self, index: int) -> None:
        if self.attached:
            self.attached.pop(self._place(index), None)
            self._shift_children(index + 1, -1)
        self.first_attached -= index < self.first_attached
        if index >= self.head_size:
            del self.tail[index - self.head_size]
        else:
            self.patches.pop(index, None)
            self._edit_head([(index, [])])

    def rearrange(self, indexes: Iterable[int]) -> None:
        """Keep only the elements at these indexes, in this order. Their child builders follow them."""
        old, attached = list(self), self.attached
        values = [old[index] for index in indexes]
        Items.__init__(self)
        self.tail = values
        if attached:
            children = set(map(id, attached.values()))
            self.attached = {index: value for index, value in enumerate(values) if id(value) in children}
            for index, child in self.attached.items():
                child._watch.place = index
                self.edited.add(child._watch)  # So that a message takes the builder's place in the list.

    def child(self, index: int, owner: State) -> Any:
        """Return the attached builder of an element. `owner` is the builder that has the list."""
        place = self._place(index)
        return self.attached[place] if place in self.attached else self._attach(place, self[index], owner)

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
            child = self.attached[self._place(index)] = self.attached.pop(place)
            child._watch.place = self._place(index)
        self.gap += step
        self.bias -= step

    def _store_built(self, place: int, message: State) -> None:
        index = self._index(place)
        if index < self.head_size:
            self.patches[index] = message
        else:
            self.tail[index - self.head_size] = message

    def _edit_head(self, edits: list[trees.Edit], shifts: bool = True) -> None:
        """Move the patches into the rope, together with edits of other indexes."""
        edits += [(index, [value]) for index, value in self.patches.items()]
        edits.sort(key=lambda edit: edit[0])
        self.rope = (Rope([range(self.head_size)]) if self.rope is None else self.rope).edited(edits)
        self.patches, self.head_size = {}, len(self.rope)
        self.is_shifted |= shifts

    def _settle(self) -> None:
        if len(self.patches) + len(self.tail) <= _FEW:
            return
        last = self.head_size - 1
        if last < 0:
            self.rope, self.head_size = trees.rope_of(trees.runs_of(self.tail)), len(self.tail)
        elif self.tail:
            value = self.patches.get(last) if last in self.patches else self._in_head(last)
            self.patches = {index: each for index, each in self.patches.items() if index != last}
            self._edit_head([(last, [value, *self.tail])], shifts=False)
        else:
            self._edit_head([], shifts=False)
        self.tail = []

    def _copy(self) -> Items:
        copy = Items(self.source, self.cls, self.facts, self.holder)
        copy.overlay, copy.rope, copy.head_size, copy.is_shifted = (
            self.overlay,
            self.rope,
            self.head_size,
            self.is_shifted,
        )
        copy.patches, copy.tail, copy.gap, copy.bias = self.patches.copy(), self.tail.copy(), self.gap, self.bias
        return copy


class Entries(Container):
    """A map: `source`, then the changes in `trie`, then those in `patches`. A removed key has the value None.

    proto2 lets a string key have bytes that are not UTF-8. Such a key is `bytes` here. The engine lists it but cannot
    look it up, so `read_all` gets all entries out of the serialized message instead.
    """

    __slots__ = ("_keys", "_odd", "patches", "read_all", "size", "trie")

    def __init__(
        self,
        source: Any = UNCHANGED,
        cls: Any = None,
        facts: BaseFacts = NO_BASE,
        read_all: Callable[[], dict[Any, Any]] = dict,
    ) -> None:
        Container.__init__(self, source, cls, facts)
        self.read_all = read_all
        self.trie: Trie = trees.EMPTY_TRIE
        self.patches: dict[Any, Any] = {}
        self.size = len(source)
        self._keys: list[Any] | None = None
        self._odd: dict[Any, Any] | None = None

    def __len__(self) -> int:
        return self.size

    def get(self, key: Any) -> Any:
        """Return the value of a checked key, or None."""
        if key in self.attached:
            return self.attached[key]
        if key in self.patches:
            return self.patches[key]
        if self.trie and key in (bucket := trees.bucket_of(self.trie, key)):
            return bucket[key]
        source = self._with_odd_keys() if type(key) is bytes else self.source
        if key not in source:
            return None
        return source[key] if self.cls is None else wrapped(self.cls, source[key], self.facts)

    def _with_odd_keys(self) -> dict[Any, Any]:
        if self._odd is None:
            self._odd = self.read_all()
        return self._odd

    def put(self, key: Any, value: Any) -> None:
        """Set the value of a key, or remove the key if the value is None."""
        if type(key) is bytes:
            self.source = self._with_odd_keys()
        had = self.get(key) is not None
        if self.attached:
            self.attached.pop(key, None)
        if value is None and key not in self.source and key not in trees.bucket_of(self.trie, key):
            self.patches.pop(key, None)
        else:
            self.patches[key] = value
        if had != (value is not None):
            self.size += -1 if had else 1
            self._keys = None

    def child(self, key: Any, owner: State) -> Any:
        """Return the attached builder of a key that is there. `owner` is the builder that has the map."""
        return self.attached[key] if key in self.attached else self._attach(key, self.get(key), owner)

    def changes(self) -> dict[Any, Any]:
        """Return how the map differs from `source`."""
        return trees.entries_of(self.trie) | self.patches if self.trie else self.patches

    def keys(self) -> list[Any]:
        """Return the keys in ascending order; the engine's own order varies between processes."""
        if self._keys is None:
            changes = self.changes()
            keys = [key for key in self.source if key not in changes]
            keys += [key for key, value in changes.items() if value is not None]
            self._keys = sorted(keys, key=utf8_of if bytes in map(type, keys) else None)
        return self._keys

    def items(self) -> Iterator[tuple[Any, Any]]:
        return ((key, self.get(key)) for key in self.keys())

    def all_added(self, test: Callable[[Any], bool]) -> bool:
        latest = (value for value in self.patches.values() if value is not None)
        return all(map(test, latest)) and trees.all_pass(self.trie, test)

    def _store_built(self, place: Any, message: State) -> None:
        if type(place) is bytes:
            self.source = self._with_odd_keys()
        self.patches[place] = message

    def _settle(self) -> None:
        if len(self.patches) > _FEW:
            self.trie, self.patches = trees.updated(self.trie, self.patches, self.source), {}

    def _copy(self) -> Entries:
        copy = Entries(self.source, self.cls, self.facts, self.read_all)
        copy.trie, copy.patches, copy.size, copy._odd = self.trie, self.patches.copy(), self.size, self._odd
        return copy
