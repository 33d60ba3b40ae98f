"""The storage of a map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import Raw
from dynmsg._messages.storage import core, shared_trees
from dynmsg._messages.storage.base import NO_BASE, BaseFacts
from dynmsg._messages.storage.containers import Container
from dynmsg._messages.storage.core import UNCHANGED, State
from dynmsg._messages.storage.shared_trees import EMPTY_TRIE, Trie

Key = str | int | bytes


class Entries(Container):
    """A map: `source`, then the changes in `trie`, then those in `patches`. A removed key has the value None.

    proto2 lets a string key have bytes that are not UTF-8. Such a key is `bytes` here. The engine lists it but cannot
    look it up, so `read_all` gets all entries out of the serialized message instead.
    """

    __slots__ = ("_copy_of_source", "_keys", "patches", "read_all", "size", "trie")

    def __init__(
        self,
        source: Raw = UNCHANGED,
        cls: type[State] | None = None,
        facts: BaseFacts = NO_BASE,
        read_all: Callable[[], dict[Key, Raw]] = dict,
    ) -> None:
        self._start(source, cls, facts)
        self.read_all = read_all
        self.trie: Trie = EMPTY_TRIE
        self.patches: dict[Key, object] = {}
        self.size = len(source)
        self._keys: list[Key] | None = None
        self._copy_of_source: dict[Key, Raw] | None = None

    def __len__(self) -> int:
        return self.size

    def get(self, key: Key) -> Any:
        """Return the value of a checked key, or None."""
        object_primitives.check_interrupt()  # Every loop over a map comes by here.
        if key in self.attached:
            return self.attached[key]
        if key in self.patches:
            return self.patches[key]
        if self.trie and key in (bucket := shared_trees.bucket_of(self.trie, key)):
            return bucket[key]
        source = self._source_as_dict() if type(key) is bytes else self.source
        if key not in source:
            return None
        return source[key] if self.cls is None else core.wrapped(self.cls, source[key], self.facts)

    def _source_as_dict(self) -> dict[Key, Raw]:
        if self._copy_of_source is None:
            self._copy_of_source = self.read_all()
        return self._copy_of_source

    def put(self, key: Key, value: object) -> None:
        """Set the value of a key, or remove the key if the value is None."""
        if type(key) is bytes:
            self.source = self._source_as_dict()
        had = self.get(key) is not None
        if self.attached:
            self.attached.pop(key, None)
        if value is None and key not in self.source and key not in shared_trees.bucket_of(self.trie, key):
            self.patches.pop(key, None)
        else:
            self.patches[key] = value
            object_primitives.untrack(self.patches)
        if had != (value is not None):
            self.size += -1 if had else 1
            self._keys = None

    def replace(self, index: int, key: Key, value: object) -> bool:
        """Put another entry in the place of one. Return False, and change nothing, if its key belongs elsewhere."""
        keys = self.keys()
        if key != keys[index]:
            around = [*keys[max(index - 1, 0) : index], key, *keys[index + 1 : index + 2]]
            if around != _in_order(list(set(around))):
                return False
            self.put(keys[index], None)
            keys[index] = key
        self.put(key, value)
        self._keys = keys  # Or a loop over the indexes would sort them each time.
        return True

    def child(self, key: Key, owner: State) -> State:
        """Return the attached builder of a key that is there. `owner` is the builder that has the map."""
        return self.attached[key] if key in self.attached else self._attach(key, self.get(key), owner)

    def changes(self) -> dict[Key, Raw]:
        """Return how the map differs from `source`."""
        return shared_trees.entries_of(self.trie) | self.patches if self.trie else self.patches

    def keys(self) -> list[Key]:
        """Return the keys in ascending order; the engine's own order varies between processes."""
        if self._keys is None:
            changes = self.changes()
            keys = [key for key, value in changes.items() if value is not None]
            for key in self.source:
                object_primitives.check_interrupt()
                if key not in changes:
                    keys.append(key)
            self._keys = _in_order(keys)
        return self._keys

    def items(self) -> Iterator[tuple[Key, Any]]:
        for key in self.keys():
            yield key, self.get(key)

    def _latest_count(self) -> int:
        return len(self.patches)

    def _all_added(self, test: Callable[[Any], bool]) -> bool:
        latest = [value for value in self.patches.values() if value is not None]
        return all(map(test, latest)) and shared_trees.all_pass(self.trie, test)

    def _store_built(self, place: Key, message: State) -> None:
        if type(place) is bytes:
            self.source = self._source_as_dict()
        self.patches[place] = message
        object_primitives.untrack(self.patches)

    def _settle(self) -> None:
        self.trie = shared_trees.updated(self.trie, self.patches, self.source)
        self.patches = {}

    def _copy(self) -> Entries:
        copy = Entries(self.source, self.cls, self.facts, self.read_all)
        copy.trie = self.trie
        copy.patches = self.patches.copy()
        copy.size = self.size
        copy._copy_of_source = self._copy_of_source
        object_primitives.untrack(copy.patches)
        return copy


def _in_order(keys: list[Key]) -> list[Key]:
    return sorted(keys, key=_as_bytes) if bytes in map(type, keys) else sorted(keys)


def _as_bytes(key: Key) -> bytes:
    return key if isinstance(key, bytes) else str(key).encode()
