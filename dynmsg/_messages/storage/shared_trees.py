"""Immutable trees that let the versions of a long list or a large map share nearly all of their memory.

An update returns a new tree, and copies only the nodes on the way to what it changes. A *rope* holds a list, and a
*trie* holds the changed entries of a map.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import accumulate
from typing import Any

_BITS = 5
_WIDTH = 1 << _BITS  # The most children of a node.
_LEAF = 64  # The most values in a leaf.
_HASH_BITS = 64

Changes = dict[Any, object]  # By a map's key.
Edit = tuple[int, list[object]]  # An index, and the values that take the place of its element.


class _Run(list[object]):
    """A leaf of a rope. The other kind of leaf is a `range`: indexes of elements that the engine still holds."""

    __slots__ = ("has_passed",)
    has_passed: bool


class _Bucket(Changes):
    """A leaf of a trie."""

    __slots__ = ("has_passed",)
    has_passed: bool


class _Fork(list["Trie"]):
    """An inner node of a trie. A few bits of a key's hash choose the child."""

    __slots__ = ("has_passed",)
    has_passed: bool


Trie = _Bucket | _Fork
EMPTY_TRIE = _Bucket()


class Rope:
    """An inner node of a rope. `ends` has the index after each child's last element."""

    __slots__ = ("children", "ends", "has_passed")
    has_passed: bool

    def __init__(self, children: list[_Part]) -> None:
        self.children = children
        self.ends = list(accumulate(map(len, children)))

    def __len__(self) -> int:
        return self.ends[-1] if self.ends else 0

    def find(self, index: int) -> tuple[_Run | range, int]:
        """Return the leaf that has an element, and the element's index in it."""
        node: _Part = self
        while isinstance(node, Rope):
            child = bisect_right(node.ends, index)
            if child:
                index -= node.ends[child - 1]
            node = node.children[child]
        return node, index

    def leaves(self) -> Iterator[_Run | range]:
        for child in self.children:
            if isinstance(child, Rope):
                yield from child.leaves()
            else:
                yield child

    def edited(self, edits: list[Edit]) -> Rope:
        """Return a rope with some elements replaced. The edits are in order of index."""
        return rope_of(_edited(self, 0, edits))


_Part = Rope | _Run | range


def rope_of(parts: list[_Part]) -> Rope:
    while len(parts) != 1 or not isinstance(parts[0], Rope):
        parts = _grouped(parts) or [Rope([])]
    return parts[0]


def runs_of(values: list[object]) -> list[_Part]:
    return [_Run(values[part]) for part in _even_slices(len(values), _LEAF)]


def _grouped(parts: list[_Part]) -> list[_Part]:
    return [Rope(parts[part]) for part in _even_slices(len(parts), _WIDTH)]


def _even_slices(length: int, most: int) -> list[slice]:
    count = -(-length // most)
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]


def _edited(node: _Part, offset: int, edits: list[Edit]) -> list[_Part]:
    """Return the nodes, of the same height, that replace one whose first element has the index `offset`."""
    parts: list[_Part] = []
    done = 0
    if isinstance(node, Rope):
        start = 0
        while start < len(edits):
            child = bisect_right(node.ends, edits[start][0] - offset)
            stop = bisect_left(edits, (offset + node.ends[child],), start)
            parts += node.children[done:child]
            before = node.ends[child - 1] if child else 0
            parts += _edited(node.children[child], offset + before, edits[start:stop])
            done = child + 1
            start = stop
        return _grouped(parts + node.children[done:])
    run: list[object] = []
    for index, values in [*edits, (offset + len(node), [])]:
        if index - offset > done:
            kept = node[done : index - offset]
            if isinstance(kept, range):
                parts += *runs_of(run), kept
                run = []
            else:
                run += kept
        run += values
        done = index - offset + 1
    return parts + runs_of(run)


def bucket_of(trie: Trie, key: object) -> Changes:
    """Return the leaf in which a key is, if the trie has it."""
    code = hash(key)
    while isinstance(trie, _Fork):
        trie = trie[code % _WIDTH]
        code >>= _BITS
    return trie


def entries_of(trie: Trie) -> Changes:
    """Return all of a trie's entries in a new dict."""
    if isinstance(trie, _Bucket):
        return dict(trie)
    entries: Changes = {}
    for child in trie:
        entries |= entries_of(child)
    return entries


def updated(trie: Trie, changes: Changes, source: Container[object], shift: int = 0) -> Trie:
    """Return a trie with changed entries. A value of None removes a key, and is kept only to hide a key of `source`."""
    if isinstance(trie, _Bucket):
        changes = {key: value for key, value in (trie | changes).items() if value is not None or key in source}
        if len(changes) <= _LEAF or shift >= _HASH_BITS:
            return _Bucket(changes)
    fork = _Fork(trie if isinstance(trie, _Fork) else [EMPTY_TRIE] * _WIDTH)
    groups: dict[int, Changes] = defaultdict(dict)
    for key, value in changes.items():
        groups[(hash(key) >> shift) % _WIDTH][key] = value
    for child, group in groups.items():
        fork[child] = updated(fork[child], group, source, shift + _BITS)
    return fork


def all_pass(node: _Part | Trie, test: Callable[[Any], bool]) -> bool:
    """Say whether all values in a rope or a trie pass a test, which must always be the same one.

    A node remembers that it has passed, so a new version costs only its new nodes.
    """
    if isinstance(node, range) or hasattr(node, "has_passed"):
        return True
    if isinstance(node, (_Run, _Bucket)):
        values = node if isinstance(node, _Run) else node.values()
        passes = all(test(value) for value in values if value is not None)
    else:
        children = node.children if isinstance(node, Rope) else node
        passes = all(all_pass(child, test) for child in children)
    if passes:
        node.has_passed = True
    return passes
