"""Matching the equal items of two sequences, in near-linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import itemgetter

Pairs = list[tuple[int, int]]
Run = tuple[int, int, int]  # An old index, a new index, and how many items match from there on.
Matching = Callable[[int, int, int], int]  # How many items match from an old and a new index on, up to some number.
# A way through both sequences, as in Myers's diff: the old index that it has reached, the length of its last run, the
# route before that run, and its diagonal (the old index minus the new one). It is a plain tuple for speed.
_Route = tuple[int, int, "_Route | None", int]

# An edit, as how far it moves on in the old and in the new sequence.
_DELETE, _INSERT, _REPLACE = (1, 0), (0, 1), (1, 1)

_DIAGONAL = itemgetter(3)  # Of a route.
_LOOKAHEAD = 48  # How many insertions and deletions one round of the search looks ahead.
_PASSES = 3  # How often `align_similar` looks again between the pairs that it has found.
_LONG_RUN = 256  # So many matching items in a row show that two sequences are in step again.


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """Return index pairs of equal items, increasing on both sides.

    The match is a longest one when no item repeats or the edits are few, and a good one otherwise.
    Of two that are as long, one that leaves items at their indexes is preferred.
    """
    shorter = min(len(old), len(new))
    head = tail = 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old_middle, new_middle = range(head, len(old) - tail), range(head, len(new) - tail)

    # Items that only one side has cannot match, and the others are compared as small numbers.
    shared = {old[i] for i in old_middle} & {new[j] for j in new_middle}
    codes = {item: code for code, item in enumerate(shared)}
    old_kept = [i for i in old_middle if old[i] in codes]
    new_kept = [j for j in new_middle if new[j] in codes]
    found = _match([codes[old[i]] for i in old_kept], [codes[new[j]] for j in new_kept])
    middle = [(old_kept[i], new_kept[j]) for i, j in found]
    if len(old) == len(new):
        middle = max([(i, i) for i in old_middle if old[i] == new[i]], middle, key=len)
    head_pairs = [(i, i) for i in range(head)]
    tail_pairs = [(len(old) - i, len(new) - i) for i in range(tail, 0, -1)]
    return head_pairs + middle + tail_pairs


def align_similar(old: Sequence[Sequence[Hashable]], new: Sequence[Sequence[Hashable]]) -> Pairs:
    """Pair items that have changed, given each one's features, the most telling first.

    Items are paired by the features that they alone share, and what is left between those by position.
    All stay at their indexes if they share as many features that way, as when a list is renumbered.
    """
    pairs: Pairs = []
    open_gaps = [(range(len(old)), range(len(new)))]
    for _ in range(_PASSES):  # A feature that is common overall may be unique between two pairs.
        for old_gap, new_gap in open_gaps:
            pairs += _by_unique_features(_sole_owners(old, old_gap), _sole_owners(new, new_gap))
        pairs.sort()
        open_gaps = [(olds, news) for olds, news in gaps(pairs, len(old), len(new)) if olds and news]
    for old_gap, new_gap in open_gaps:
        pairs += zip(old_gap, new_gap, strict=False)
    pairs.sort()
    if len(old) != len(new) or all(i == j for i, j in pairs):
        return pairs
    in_place = [(i, i) for i in range(len(old))]
    return max(in_place, pairs, key=lambda match: sum(len(set(old[i]).intersection(new[j])) for i, j in match))


def follow(matching: Matching, old: range, new: range, *, replacing: bool) -> list[Run]:
    """Return the matching runs of two sequences, up to where they differ too much. Items need not be hashable.

    `replacing` counts a replaced item as one edit, and not as two. Like `_search` this goes in rounds, but it gives up
    after one that matches little.
    """
    edits = (_REPLACE, _DELETE, _INSERT) if replacing else (_DELETE, _INSERT)
    least = _LOOKAHEAD * (6 if replacing else 1)  # More than a round matches by chance, even in random bits.

    def distance_from_end(route: _Route) -> int:
        return abs(route[3] - (old.stop - new.stop))

    runs: list[Run] = []
    i, j = old.start, new.start
    while i < old.stop and j < new.stop:
        if length := matching(i, j, min(old.stop - i, new.stop - j)):
            runs.append((i, j, length))
        old_rest, new_rest = range(i + length, old.stop), range(j + length, new.stop)
        route = _round(matching, old_rest, new_rest, edits, _LONG_RUN, distance_from_end)
        i, last_length, _, diagonal = route
        j = i - diagonal
        found = _runs_of(route)
        is_in_step = (i, j) == (old.stop, new.stop) or last_length >= _LONG_RUN
        if not is_in_step and sum(length for _, _, length in found) < least:
            break
        runs += found
    return runs


def increasing(pairs: Iterable[tuple[int, int]]) -> Pairs:
    """Return the most pairs that increase on both sides. No index may be used twice on the left."""
    ordered = sorted(pairs)
    tops: list[int] = []  # The least right index that ends a chain of each length.
    ranks = []  # For each pair, how many come before it in the longest chain that it ends.
    for _, j in ordered:
        rank = bisect_left(tops, j)
        ranks.append(rank)
        if rank == len(tops):
            tops.append(j)
        else:
            tops[rank] = j
    chain: Pairs = []
    for pair, rank in zip(reversed(ordered), reversed(ranks), strict=True):
        if rank == len(tops) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def gaps(pairs: Pairs, old_size: int, new_size: int) -> Iterator[tuple[range, range]]:
    """Yield the old and new indexes that lie between pairs, wherever there are any."""
    i = j = 0
    for next_i, next_j in [*pairs, (old_size, new_size)]:
        if i < next_i or j < next_j:
            yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def _sole_owners(items: Sequence[Sequence[Hashable]], indexes: range) -> dict[Hashable, int]:
    """Map each feature that only one of the items has to that item's index."""
    owners: dict[Hashable, int] = {}
    for index in indexes:
        for feature in items[index]:
            if owners.setdefault(feature, index) != index:
                owners[feature] = -1
    return {feature: index for feature, index in owners.items() if index >= 0}


def _by_unique_features(old_owners: dict[Hashable, int], new_owners: dict[Hashable, int]) -> Pairs:
    """Pair each item with the one that has the most of its own features, as far as the pairs are in order."""
    votes = Counter((i, new_owners[feature]) for feature, i in old_owners.items() if feature in new_owners)
    chosen: dict[int, int] = {}
    taken = set()
    for (i, j), _ in votes.most_common():
        if i not in chosen and j not in taken:
            chosen[i] = j
            taken.add(j)
    return increasing(chosen.items())


def _match(old: list[int], new: list[int]) -> Pairs:
    """Return the better of two matches: a direct search, and one that first pairs the items that occur only once.

    The direct search loses its way in a long insertion or deletion, which the unique items bridge.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    once = {item: j for j, item in enumerate(new) if old_counts[item] == 1 == new_counts[item]}
    anchors = increasing((i, once[item]) for i, item in enumerate(old) if item in once)
    if len(once) == len(old_counts):
        return anchors
    direct = _search(old, new, range(len(old)), range(len(new)))
    if not anchors:
        return direct
    between = [pair for gap in gaps(anchors, len(old), len(new)) for pair in _search(old, new, *gap)]
    return max(sorted(anchors + between), direct, key=len)


def _search(old: list[int], new: list[int], old_range: range, new_range: range) -> Pairs:
    """Match two ranges to their ends, in rounds that each start from the furthest point of the last."""

    def matching(i: int, j: int, most: int) -> int:
        length = 0
        while length < most and old[i + length] == new[j + length]:
            length += 1
        return length

    pairs: Pairs = []
    while old_range and new_range:
        # No run is long enough to end a round, since a longest match is wanted. Insertions go before deletions.
        route = _round(matching, old_range, new_range, (_DELETE, _INSERT), len(old) + 1, _DIAGONAL)
        for i, j, length in _runs_of(route):
            pairs += zip(range(i, i + length), range(j, j + length), strict=True)
        i, _, _, diagonal = route
        old_range, new_range = range(i, old_range.stop), range(i - diagonal, new_range.stop)
    return pairs


def _round(
    matching: Matching,
    old: range,
    new: range,
    edits: tuple[tuple[int, int], ...],
    long_run: int,
    order: Callable[[_Route], int],
) -> _Route:
    """Run Myers's search for a bounded number of edits.

    Return the route of fewest edits to the end or through a `long_run`, or else the one that gets furthest. Of routes
    that are as good, the first in `order` wins.
    """
    old_stop, new_stop = old.stop, new.stop
    routes: list[_Route] = [(old.start, 0, None, old.start - new.start)]
    for _ in range(_LOOKAHEAD):
        reached: list[_Route] = []
        extended: dict[int, _Route] = {}  # With one more edit: the furthest route on each diagonal.
        for i, _, before, diagonal in routes:
            old_left, new_left = old_stop - i, new_stop - i + diagonal
            most = old_left if old_left < new_left else new_left
            length = matching(i, i - diagonal, most if most < long_run else long_run)
            route = (i + length, length, before, diagonal)
            if length == long_run or length == old_left == new_left:
                return route
            reached.append(route)
            for old_step, new_step in edits:
                if length + old_step <= old_left and length + new_step <= new_left:
                    next_i, next_diagonal = i + length + old_step, diagonal + old_step - new_step
                    if next_diagonal not in extended or extended[next_diagonal][0] < next_i:
                        extended[next_diagonal] = (next_i, 0, route, next_diagonal)
        routes = sorted(extended.values(), key=order)
    return max(reached, key=_progress)


def _progress(route: _Route) -> int:
    """Return how many items of both sequences lie behind the end of a route."""
    i, _, _, diagonal = route
    return i + (i - diagonal)


def _runs_of(route: _Route | None) -> list[Run]:
    runs = []
    while route:
        end, length, route, diagonal = route
        if length:
            runs.append((end - length, end - length - diagonal, length))
    return runs[::-1]
