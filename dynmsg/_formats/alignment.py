"""Matching the equal items of two sequences, in near-linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

Pairs = list[tuple[int, int]]
Run = tuple[int, int, int]  # An old index, a new index, and how many items match from there on.
# A way through both sequences, as in Myers's diff: the old index that it has reached, the length of its last run, the
# route before that run, and its diagonal (the old index minus the new one).
_Route = tuple[int, int, "_Route | None", int]

_LOOKAHEAD = 48  # How many insertions and deletions one round of the search looks ahead.
_PASSES = 3  # How often `align_similar` looks again between the pairs that it has found.
_LONG_RUN = 256  # So many matching items in a row show that two sequences are in step again.


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """Return index pairs of equal items, increasing on both sides.

    The match is a longest one when no item repeats or the edits are few, and a good one otherwise.
    Of two that are as long, one that leaves items at their indexes is preferred.
    """
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    old_middle, new_middle = range(head, len(old) - tail), range(head, len(new) - tail)

    shared = {old[i] for i in old_middle} & {new[j] for j in new_middle}
    codes = {item: code for code, item in enumerate(shared)}
    old_kept = [i for i in old_middle if old[i] in codes]
    new_kept = [j for j in new_middle if new[j] in codes]
    found = _match([codes[old[i]] for i in old_kept], [codes[new[j]] for j in new_kept])
    middle = [(old_kept[i], new_kept[j]) for i, j in found]
    if len(old) == len(new):
        middle = max([(i, i) for i in old_middle if old[i] == new[i]], middle, key=len)
    return [(i, i) for i in range(head)] + middle + [(len(old) - i, len(new) - i) for i in range(tail, 0, -1)]


def align_similar(old: Sequence[Sequence[Hashable]], new: Sequence[Sequence[Hashable]]) -> Pairs:
    """Pair items that have changed, given each one's features, the most telling first.

    Items are paired by the features that they alone share, and what is left between those by position.
    All stay at their indexes if they share as many features that way, as when a list is renumbered.
    """
    pairs: Pairs = []
    open_gaps = [(range(len(old)), range(len(new)))]
    for _ in range(_PASSES):  # A feature that is common overall may be unique between two pairs.
        for old_gap, new_gap in open_gaps:
            old_owners, new_owners = _sole_owners(old, old_gap), _sole_owners(new, new_gap)
            votes: Counter[tuple[int, int]] = Counter()
            for feature, i in old_owners.items():
                if feature in new_owners:
                    votes[i, new_owners[feature]] += 1
            chosen: dict[int, int] = {}
            taken = set()
            for (i, j), _ in votes.most_common():
                if i not in chosen and j not in taken:
                    chosen[i] = j
                    taken.add(j)
            pairs += increasing(chosen.items())
        pairs.sort()
        open_gaps = [gap for gap in gaps(pairs, len(old), len(new)) if all(gap)]
    pairs = sorted(pairs + [pair for gap in open_gaps for pair in zip(*gap, strict=False)])
    if len(old) != len(new) or all(i == j for i, j in pairs):
        return pairs
    in_place = [(i, i) for i in range(len(old))]
    return max(in_place, pairs, key=lambda match: sum(len(set(old[i]).intersection(new[j])) for i, j in match))


def follow(matching: Callable[[int, int, int], int], old: range, new: range, *, replacing: bool) -> list[Run]:
    """Return the matching runs of two sequences, up to where they differ too much. Items need not be hashable.

    `matching(i, j, most)` says how many items match from two indexes on. `replacing` counts a replaced item as one
    edit, and not as two. Like `_search` this goes in rounds, but it gives up after one that matches little.
    """
    runs: list[Run] = []
    least = _LOOKAHEAD * (6 if replacing else 1)  # More than a round matches by chance, even in random bits.
    i, j = old.start, new.start
    while i < old.stop and j < new.stop:
        if length := matching(i, j, min(old.stop - i, new.stop - j)):
            runs.append((i, j, length))
        step: _Route | None
        step = best = _round(matching, range(i + length, old.stop), range(j + length, new.stop), replacing)
        i, j, found = best[0], best[0] - best[3], []
        while step:
            x, length, step, diagonal = step
            found += [(x - length, x - length - diagonal, length)] * (length > 0)
        if (i, j) != (old.stop, new.stop) and best[1] < _LONG_RUN and sum(run[2] for run in found) < least:
            break
        runs += reversed(found)
    return runs


def _round(matching: Callable[[int, int, int], int], old: range, new: range, replacing: bool) -> _Route:
    """Return the route of fewest edits to the end or through a long run, or else the one that gets furthest."""
    moves = [(1, 1)] * replacing + [(1, 0), (0, 1)]
    routes: list[_Route] = [(old.start, 0, None, old.start - new.start)]
    for _ in range(_LOOKAHEAD):
        reached: list[_Route] = []
        extended: dict[int, _Route] = {}
        for x, _, before, diagonal in routes:
            length = matching(x, x - diagonal, min(_LONG_RUN, old.stop - x, new.stop - x + diagonal))
            x, y = x + length, x + length - diagonal
            reached.append(route := (x, length, before, diagonal))
            if length == _LONG_RUN or (x, y) == (old.stop, new.stop):
                return route
            for right, down in moves:
                turn = diagonal + right - down
                if extended.get(turn, (-1,))[0] < x + right <= old.stop and y + down <= new.stop:
                    extended[turn] = (x + right, 0, route, turn)
        routes = sorted(extended.values(), key=lambda route: abs(route[3] - old.stop + new.stop))
    return max(reached, key=lambda route: 2 * route[0] - route[3])


def increasing(pairs: Iterable[tuple[int, int]]) -> Pairs:
    """Return the most pairs that increase on both sides. No index may be used twice on the left."""
    ordered = sorted(pairs)
    tops: list[int] = []  # The least right index that ends a chain of each length.
    ranks = []
    for _, j in ordered:
        ranks.append(bisect_left(tops, j))
        tops[ranks[-1] : ranks[-1] + 1] = [j]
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
    """Run Myers's search in rounds of bounded depth, each from the furthest point of the last."""
    pairs: Pairs = []
    i, j, old_end, new_end = old_range.start, new_range.start, old_range.stop, new_range.stop
    while i < old_end and j < new_end:
        routes: dict[int, _Route] = {i - j: (i, 0, None, i - j)}  # The furthest one on each diagonal.
        for _ in range(_LOOKAHEAD):
            extended: dict[int, _Route] = {}
            for diagonal, route in routes.items():
                start = x = route[0]
                while x < old_end and x - diagonal < new_end and old[x] == new[x - diagonal]:
                    x += 1
                routes[diagonal] = route = (x, x - start, route[2], diagonal)
                if x < old_end:
                    extended[diagonal + 1] = (x + 1, 0, route, diagonal + 1)
                if x - diagonal < new_end and extended.get(diagonal - 1, (-1,))[0] < x:
                    extended[diagonal - 1] = (x, 0, route, diagonal - 1)
            best = max(routes.values(), key=lambda route: 2 * route[0] - route[3])
            i, j = best[0], best[0] - best[3]
            if (i, j) == (old_end, new_end):
                break
            routes = dict(sorted(extended.items()))
        step: _Route | None = best
        while step:
            x, run, step, diagonal = step
            pairs += [(index, index - diagonal) for index in range(x - run, x)]
    return sorted(pairs)
