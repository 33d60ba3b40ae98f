"""Remembering things about any pool, also a user's, for no longer than it is in use.

The engine's pools and descriptors take neither attributes nor weak references, but its classes do, and a class keeps
its pool alive. So the notes on a pool hang on those of its classes that have been met.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary, WeakValueDictionary

from google.protobuf.descriptor_pool import DescriptorPool

from dynmsg._descriptors.engine import Descriptor, engine_class
from dynmsg._descriptors.type_graph import Trait, gathered
from dynmsg._first_use import LOCK

Pair = tuple[Descriptor, Descriptor]  # Two message types, each of its own pool.
Examine = Callable[[Descriptor, Descriptor], tuple[str | None, Iterable[Pair]]]
_Names = tuple[str, str]
_Findings = dict[_Names, str | None]

_NOTES = "dynmsg notes"  # The attribute of an engine class that holds them. No field can have this name.


class PoolNotes:
    """What is remembered about one pool.

    Attributes:
        pool: The pool, which is held so that no other gets its id.
        schema: The state of the schema that has the pool's types, once that is known.
        findings: By the notes on a second pool, and then by the question, what `nearest_finding` has answered.
        facts: By a question, its answers by a type's full name. `current_notes` drops them when they may be stale.
    """

    def __init__(self, pool: DescriptorPool) -> None:
        self.pool = pool
        self.schema: object = None
        self.findings: WeakKeyDictionary[PoolNotes, dict[Examine, _Findings]] = WeakKeyDictionary()
        self.facts: defaultdict[object, dict[str, int]] = defaultdict(dict)
        self._extension_counts: dict[str, int] = {}

    def can_hold(self, message_type: Descriptor, trait: Trait) -> bool:
        """Say whether a type has a trait, or can contain a type that has."""
        return bool(gathered(message_type, trait, self.facts[trait]))

    def _refresh(self, message_type: Descriptor) -> None:
        """Drop the facts if a type can hold extensions, and the pool has gained some."""
        if not self._watch(message_type):
            return
        with LOCK:
            counts = self._extension_counts.items()
            if any(count != self._count(self.pool.FindMessageTypeByName(name)) for name, count in counts):
                self.facts = defaultdict(dict)
                self._extension_counts = {}
                self._watch(message_type)

    def _watch(self, message_type: Descriptor) -> bool:
        """Count the extensions of the types within one, unless that is done. Say whether any can have some."""
        return bool(gathered(message_type, self._start_counting, self.facts[PoolNotes._watch]))

    def _start_counting(self, message_type: Descriptor) -> bool:
        if not message_type.extension_ranges:
            return False
        with LOCK:
            self._extension_counts.setdefault(message_type.full_name, self._count(message_type))
        return True

    def _count(self, message_type: Descriptor) -> int:
        return len(self.pool.FindAllExtensions(message_type))


_BY_POOL_ID: WeakValueDictionary[int, PoolNotes] = WeakValueDictionary()


def notes_on_pool(pool: DescriptorPool) -> PoolNotes:
    """Return the notes on a pool. They last only while the caller or one of the pool's classes holds them."""
    with LOCK:
        return _BY_POOL_ID.get(id(pool)) or _BY_POOL_ID.setdefault(id(pool), PoolNotes(pool))


def notes_on(message_type: Descriptor) -> PoolNotes:
    """Return the notes on a type's pool, and have the type's class hold them."""
    cls = engine_class(message_type)
    notes: PoolNotes | None = getattr(cls, _NOTES, None)
    if notes is None:
        notes = notes_on_pool(message_type.file.pool)
        setattr(cls, _NOTES, notes)
    return notes


def current_notes(message_type: Descriptor) -> PoolNotes:
    """Do the same, for facts about what the type can contain. An extension that is imported late adds to that."""
    notes = notes_on(message_type)
    notes._refresh(message_type)
    return notes


def nearest_finding(examine: Examine, left: Descriptor, right: Descriptor) -> str | None:
    """Return what `examine` finds in two types, or else in the nearest pair of types that those lead to.

    `examine` looks at one pair, and returns its finding or None, and the pairs that it leads to. It is asked only once
    about each pair, also where types contain each other.
    """
    by_pool = notes_on(left).findings
    other = notes_on(right)
    try:
        return by_pool[other][examine][left.full_name, right.full_name]
    except KeyError:
        known = by_pool.setdefault(other, {}).setdefault(examine, {})
    known.update(_worked_out(examine, (left, right), known))
    return known[left.full_name, right.full_name]


def _worked_out(examine: Examine, root: Pair, known: _Findings) -> _Findings:
    """Examine the pairs that one leads to, and then hand each finding up to the pairs that lead to it."""
    findings: _Findings = {}
    holders: defaultdict[_Names, list[_Names]] = defaultdict(list)
    pending = deque([root])
    while pending:
        left, right = pending.popleft()
        names = left.full_name, right.full_name
        if names in findings:
            continue
        if names in known:
            findings[names] = known[names]
            continue
        findings[names], children = examine(left, right)
        for child in children:
            holders[child[0].full_name, child[1].full_name].append(names)
            pending.append(child)
    found = deque(names for names, finding in findings.items() if finding is not None)
    while found:
        names = found.popleft()
        for holder in holders[names]:
            if findings[holder] is None:
                findings[holder] = findings[names]
                found.append(holder)
    return findings
