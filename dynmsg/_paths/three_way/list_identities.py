"""Which element of a list is which in three versions of it, and the order of the merged list.

An element of the base has its index there as its *identity*. New ones have the numbers after those, and one that both
sides have added has the same in both.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

from dynmsg._formats.alignment import Pairs, align, align_similar, gaps
from dynmsg._messages.interface import Field, Message, type_of
from dynmsg._paths.diff.identities import NAMING_FIELDS, fingerprint
from dynmsg._paths.diff.pairing import features_of
from dynmsg._paths.slots import Stored

_START = -1  # In the place of an identity: the start of the list.


class Version(NamedTuple):
    """One version's elements, each with a digest that is equal only for equal ones."""

    values: list[Stored]
    digests: list[Hashable]


class Identities(NamedTuple):
    """For each side, the identity of each element. The base has `base_size` elements."""

    base_size: int
    ours: list[int]
    theirs: list[int]


def by_key(key: Field, base: Version, ours: Version, theirs: Version) -> Identities | None:
    """Return None if two elements of one version have the same key, which then tells nothing."""
    numbers: dict[Hashable, int] = {}
    found = []
    for version in (base, ours, theirs):
        keys = [fingerprint(key.stored(element)) for element in version.values]
        if len(set(keys)) < len(keys):
            return None
        found.append([numbers.setdefault(own, len(numbers)) for own in keys])
    return Identities(len(base.values), found[1], found[2])


def by_content(base: Version, ours: Version, theirs: Version, are_numbers: bool) -> Identities:
    """Numbers, as in a shape, mean something by their position, so they go by that while the list keeps its length."""
    size = len(base.values)
    fresh = count(size)
    sides = []
    for version in (ours, theirs):
        is_by_position = are_numbers and len(version.values) == size
        origins = {index: index for index in range(size)} if is_by_position else _origins(base, version)
        sides.append([origins[index] if index in origins else next(fresh) for index in range(len(version.values))])
    identities = Identities(size, *sides)
    _join_new_elements(identities, ours, theirs)
    return identities


def _origins(base: Version, side: Version) -> dict[int, int]:
    """Return by a side's index that in the base: for elements that have stayed, moved, or surely been changed."""
    pairs = align(base.digests, side.digests)
    open_gaps = list(gaps(pairs, len(base.values), len(side.values)))
    gone = _sole({index: base.digests[index] for olds, _ in open_gaps for index in olds})
    come = _sole({index: side.digests[index] for _, news in open_gaps for index in news})
    origins = {j: i for i, j in pairs} | {come[digest]: i for digest, i in gone.items() if digest in come}
    moved = {i for digest, i in gone.items() if digest in come}
    for old_gap, new_gap in open_gaps:
        olds, news = [i for i in old_gap if i not in moved], [j for j in new_gap if j not in origins]
        changed = _changed([base.values[i] for i in olds], [side.values[j] for j in news])
        origins |= {news[j]: olds[i] for i, j in changed}
    return origins


def _sole(digests: dict[int, Hashable]) -> dict[Hashable, int]:
    counts = Counter(digests.values())
    return {digest: index for index, digest in digests.items() if counts[digest] == 1}


def _changed(olds: list[Stored], news: list[Stored]) -> Pairs:
    """Pair elements that share a value which no other has. Between those, positions count if there are as many."""
    pairs: Pairs = []
    if olds and news and len(olds) + len(news) > 2 and isinstance(olds[0], Message):
        features = [list(map(features_of, elements)) for elements in (olds, news)]
        old_counts, new_counts = (Counter(feature for own in side for feature in set(own)) for side in features)
        for i, j in align_similar(*features):
            shared = set(features[0][i]).intersection(features[1][j])
            if any(old_counts[feature] == new_counts[feature] == 1 for feature in shared):
                pairs.append((i, j))
    for old_gap, new_gap in list(gaps(pairs, len(olds), len(news))):
        if len(old_gap) == len(new_gap):
            pairs += zip(old_gap, new_gap, strict=True)
    return pairs


def _join_new_elements(identities: Identities, ours: Version, theirs: Version) -> None:
    """Give one identity to what both have added: under one name anywhere, or as equal values at one place."""
    size = identities.base_size
    our_names, their_names = (
        _sole({index: name for index, own in enumerate(side) if own >= size and (name := _name(version.values[index]))})
        for side, version in ((identities.ours, ours), (identities.theirs, theirs))
    )
    named = our_names.keys() & their_names.keys()
    for name in named:
        identities.theirs[their_names[name]] = identities.ours[our_names[name]]
    joined = {identities.ours[our_names[name]] for name in named}
    anchors = {own for own in set(identities.ours).intersection(identities.theirs) if own < size}
    our_groups, their_groups = (
        _new_after(side, anchors, size, joined) for side in (identities.ours, identities.theirs)
    )
    for anchor, olds in our_groups.items():
        news = their_groups.get(anchor, [])
        pairs = align([ours.digests[i] for i in olds], [theirs.digests[j] for j in news])
        # Scalars, such as a command's arguments, belong together. So one run must be the start of the other.
        if isinstance(ours.values[olds[0]], Message) or pairs == [(k, k) for k in range(min(len(olds), len(news)))]:
            for i, j in pairs:
                identities.theirs[news[j]] = identities.ours[olds[i]]


def _name(element: Stored) -> Hashable:
    if isinstance(element, Message):
        for field in filter(None, map(type_of(element).by_key.get, NAMING_FIELDS)):
            if not (field.repeated or field.holds_messages) and field.has(element):
                return field.key, field.stored(element)
    return None


def _new_after(side: list[int], anchors: set[int], size: int, left_out: set[int]) -> dict[int, list[int]]:
    """Return the indexes of a side's new elements, by the last of the anchors before them."""
    groups = defaultdict(list)
    anchor = _START
    for index, own in enumerate(side):
        if own in anchors:
            anchor = own
        elif own >= size and own not in left_out:
            groups[anchor].append(index)
    return groups


def rivals(identities: Identities, are_numbers: bool) -> tuple[set[int], set[int]]:
    """Return each side's new elements that cannot stand beside the other's.

    That is so where both have replaced the same elements, and in a list of numbers wherever both have added some.
    """
    size, ours, theirs = identities
    both = set(ours).intersection(theirs)
    anchors = {own for own in both if own < size}
    either = {*ours, *theirs}
    replaced = {_START}.union(anchors) if are_numbers else set()
    anchor = _START
    for own in range(size):
        if own in anchors:
            anchor = own
        elif own not in either:
            replaced.add(anchor)
    our_groups, their_groups = (_new_after(side, anchors, size, both) for side in (ours, theirs))
    places = replaced & our_groups.keys() & their_groups.keys()
    return (
        {ours[index] for place in places for index in our_groups[place]},
        {theirs[index] for place in places for index in their_groups[place]},
    )


def merged_order(identities: Identities, takes_theirs: bool) -> tuple[list[int], bool]:
    """Return the identities that either side has, in order, and whether the two have rearranged them differently.

    What only one has comes after the element that it follows there, and ours before theirs.
    """
    size, ours, theirs = identities
    shared = {own for own in set(ours).intersection(theirs) if own < size}
    our_order, their_order = ([own for own in side if own in shared] for side in (ours, theirs))
    old_order = sorted(shared)
    is_conflict = old_order not in (our_order, their_order) and our_order != their_order
    order = their_order if our_order == old_order or (is_conflict and takes_theirs) else our_order
    our_groups, their_groups = _after(ours, shared), _after(theirs, shared)
    merged: dict[int, None] = {}  # A set that keeps its order.
    for anchor in (_START, *order):
        merged[anchor] = None
        if anchor in our_groups or anchor in their_groups:
            merged |= dict.fromkeys(_interleaved(our_groups.get(anchor, []), their_groups.get(anchor, [])))
    return list(merged)[1:], is_conflict


def _after(side: list[int], anchors: set[int]) -> dict[int, list[int]]:
    groups = defaultdict(list)
    anchor = _START
    for own in side:
        if own in anchors:
            anchor = own
        else:
            groups[anchor].append(own)
    return groups


def _interleaved(ours: Sequence[int], theirs: Sequence[int]) -> list[int]:
    """Join two runs so that each keeps its order around what both have."""
    merged: list[int] = []
    i = j = 0
    for next_i, next_j in align(ours, theirs):
        merged += [*ours[i:next_i], *theirs[j:next_j], ours[next_i]]
        i, j = next_i + 1, next_j + 1
    return [*merged, *ours[i:], *theirs[j:]]
