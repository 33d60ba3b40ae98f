"""Working out, for a diff, which element of an old list became which element of the new one."""

from __future__ import annotations

import marshal
import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress, count, starmap
from operator import lt, ne, not_
from typing import NamedTuple

from dynmsg._formats.alignment import Pairs, align, align_similar, follow, gaps
from dynmsg._messages.interface import Items, Message, same_scalar, to_bytes, type_of, with_placeholders
from dynmsg._paths.diff.identities import fingerprint
from dynmsg._paths.diff.in_step import features_in, have_stayed
from dynmsg._paths.slots import Stored

LARGEST_AS_BYTES = 1 << 18  # A larger message is compared through the engine, which copies nothing.
_LARGEST_FROM_FILE = 1 << 10  # Values that were left in a file must not gather in memory.
_MOST_AT_ONCE = 1 << 26  # Bytes of a list whose elements are all serialized before the large ones are dropped.
CHUNK = 2048  # Long lists of scalars are read in chunks of this size, to bound memory.
_WINDOWS = 2**10, 2**14, 2**18  # How far to look, in turn, for the end of a block of changed scalars.
_ANCHOR = 32  # So many equal scalars in a row end such a block.


class Pairing(NamedTuple):
    """The indexes, ascending, of the elements that may have changed, that were deleted and that were inserted."""

    pairs: Pairs
    deleted: list[int]
    inserted: list[int]

    def shifted(self, by: int) -> Pairing:
        if not by:
            return self
        pairs = [(i + by, j + by) for i, j in self.pairs]
        return Pairing(pairs, [i + by for i in self.deleted], [j + by for j in self.inserted])


class Likeness(NamedTuple):
    """How the messages of two lists compare, by their indexes, in a diff with `ignore` or `tolerance`.

    A hash cannot stand in for that comparison: a may be close to b and b to c, while a is far from c. So `holds` really
    compares two messages. A *sketch* is a hash of only what must be exactly equal, so different sketches rule a pair
    out quickly. `features` gives the sketches of a message's fields.
    """

    holds: Callable[[int, int], bool]
    old_sketch: Callable[[int], Hashable]
    new_sketch: Callable[[int], Hashable]
    features: Callable[[Message], list[Hashable]]

    def pairs(self, old: Sequence[int], new: Sequence[int]) -> Pairs:
        """Pair the messages at these indexes that are alike. Where too many differ for that, pair equal sketches."""

        def matching(i: int, j: int, most: int) -> int:
            if not most or self.old_sketch(old[i]) != self.new_sketch(new[j]):
                return 0
            return alike(i, j, most)

        def alike(i: int, j: int, most: int, direction: int = 1) -> int:
            """Count the messages in a row that are alike, from two positions on, forward or backward."""
            for k in range(most):
                if not self.holds(old[i + direction * k], new[j + direction * k]):
                    return k
            return most

        shorter = min(len(old), len(new))
        head = alike(0, 0, shorter)
        tail = alike(-1, -1, shorter - head, direction=-1)
        old_end, new_end = len(old) - tail, len(new) - tail
        runs = [(0, 0, head), *follow(matching, range(head, old_end), range(head, new_end), replacing=False)]
        pairs = [(old[i + k], new[j + k]) for i, j, length in runs for k in range(length)]
        i, j, length = runs[-1]
        olds, news = old[i + length : old_end], new[j + length : new_end]
        if olds and news:
            sketched = align(list(map(self.old_sketch, olds)), list(map(self.new_sketch, news)))
            pairs += [(olds[i], news[j]) for i, j in sketched]
        pairs += zip(old[old_end:], new[new_end:], strict=True)
        if len(old) == len(new):  # Prefer the pairing that moves nothing, if it is as good.
            in_place = list(zip(old, new, strict=True))
            if sum(starmap(self.holds, in_place)) >= sum(starmap(self.holds, pairs)):
                return [pair for pair in in_place if self.holds(*pair)] or pairs
        return pairs


def is_close(old: Stored, new: Stored, tolerance: float) -> bool:
    return tolerance > 0 and type(old) is float and math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)


def _completed(pairs: Pairs, old_size: int, new_size: int) -> Pairing:
    """Count each element that has no partner as deleted or inserted."""
    deleted = sorted(set(range(old_size)).difference(i for i, _ in pairs))
    inserted = sorted(set(range(new_size)).difference(j for _, j in pairs))
    return Pairing(sorted(pairs), deleted, inserted)


def by_position(old_size: int, new_size: int) -> Pairing:
    shared = min(old_size, new_size)
    pairs = [(index, index) for index in range(shared)]
    return Pairing(pairs, list(range(shared, old_size)), list(range(shared, new_size)))


def by_key(old: list[Hashable], new: list[Hashable], likeness: Likeness | None) -> Pairing:
    """Pair messages, given their keys. A key that is ignored is None."""
    if likeness and len(old) == len(new) and all(likeness.holds(i, i) for i in range(len(old))):
        return Pairing([], [], [])
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for j, key in enumerate(new):
        waiting[fingerprint(key)].append(j)
    pairs = []
    for i, key in enumerate(old):
        if key is not None and (queue := waiting[fingerprint(key)]):
            pairs.append((i, queue.popleft()))
    if likeness:  # Keys that differ may still be ignored, or close.
        _, deleted, inserted = _completed(pairs, len(old), len(new))
        pairs += [pair for pair in likeness.pairs(deleted, inserted) if likeness.holds(*pair)]
    return _completed(pairs, len(old), len(new))


class Serialized(NamedTuple):
    """Messages as deterministic bytes. Those of a large one are not kept: it has None, and only its hash.

    Attributes:
        has_files: Whether any of them has a file, for large values or for the files beside it.
    """

    data: list[bytes | None]
    hashes: list[int]
    has_files: bool


def serialized(messages: Iterable[Message]) -> Serialized:
    kept, hashes, has_files = [], [], False
    for message in messages:
        raw, files = with_placeholders(message)
        data = to_bytes(message) if files else type_of(message).serialize(raw)
        kept.append(data if len(data) <= (_LARGEST_FROM_FILE if files else LARGEST_AS_BYTES) else None)
        hashes.append(hash(data))
        has_files = has_files or bool(files)
    return Serialized(kept, hashes, has_files)


def elements_serialized(items: Items, indexes: range) -> Serialized:
    if not items.is_as_parsed or items.facts.file is not None or items.facts.most > _MOST_AT_ONCE:
        return serialized(items.slice(indexes.start, indexes.stop))
    raws = items.source[indexes.start : indexes.stop]
    serialize = type(items.source[0]).SerializePartialToString if raws else None
    data = [serialize(raw, deterministic=True) for raw in raws]  # type: ignore[misc]
    return Serialized([one if len(one) <= LARGEST_AS_BYTES else None for one in data], list(map(hash, data)), False)


def in_place(old: Serialized, new: Serialized) -> Pairing | None:
    """Pair messages by their indexes, unless there is a sign that any has moved."""
    if None in old.data or None in new.data or not have_stayed(old.data, new.data):  # type: ignore[arg-type]
        return None
    return by_position(len(old.data), len(new.data))


def by_content(old: list[Message], new: list[Message], sides: Likeness | tuple[Serialized, Serialized]) -> Pairing:
    """Pair the messages that count as equal, and then the most similar of those between them."""
    if len(old) == len(new) == 1:
        return by_position(1, 1)
    likeness = None
    if isinstance(sides, Likeness):
        likeness = sides
        pairs = likeness.pairs(range(len(old)), range(len(new)))
    else:
        pairs = align(sides[0].hashes, sides[1].hashes)
    for old_gap, new_gap in list(gaps(pairs, len(old), len(new))):
        if old_gap and new_gap and len(old_gap) + len(new_gap) > 2:
            features = likeness.features if likeness else features_of
            similar = align_similar([features(old[i]) for i in old_gap], [features(new[j]) for j in new_gap])
            pairs += [(old_gap[i], new_gap[j]) for i, j in similar]
        else:
            pairs += zip(old_gap, new_gap, strict=False)
    found = _completed(pairs, len(old), len(new))
    if likeness is None:
        return found
    return found._replace(pairs=[pair for pair in found.pairs if not likeness.holds(*pair)])


def features_of(message: Message) -> list[Hashable]:
    return features_in(to_bytes(message))


def of_scalars(old: Items, new: Items, tolerance: float | None, most: int) -> Pairing | None:
    """Pair the scalars that changed, or return None if there are more changes than `most`.

    `tolerance` is None unless they are floats. Unchanged stretches are compared a chunk at a time.
    """
    lists = _Scalars(old, new, tolerance)
    found = Pairing([], [], [])
    if not most:
        return found if len(old) == len(new) == lists.matching(0, 0, len(old)) else None
    for old_gap, new_gap in lists.gaps():
        shared = min(len(old_gap), len(new_gap))
        most -= len(old_gap) + len(new_gap) - 2 * shared
        for start in range(0, shared, CHUNK):
            i, j = old_gap.start + start, new_gap.start + start
            changed = list(lists.differing(i, j, min(CHUNK, shared - start)))
            found.pairs.extend((i + k, j + k) for k in changed)
            most -= len(changed)
            if most < 0:
                break
        if most < 0:
            return None
        found.deleted.extend(old_gap[shared:])
        found.inserted.extend(new_gap[shared:])
    return found


class _Scalars:
    """Two lists of scalars, which may be too long to become Python lists."""

    def __init__(self, old: Items, new: Items, tolerance: float | None) -> None:
        self.old, self.new, self.tolerance = old, new, tolerance

    def differing(self, i: int, j: int, size: int) -> Iterator[int]:
        """Compare `size` elements from old index `i` and new index `j` on, and yield the offsets of differences."""
        olds, news = self.old.slice(i, i + size), self.new.slice(j, j + size)
        tolerance = self.tolerance
        if tolerance is None:
            return iter(()) if olds == news else compress(count(), map(ne, olds, news))
        if not tolerance:  # `==` takes 0.0 for -0.0; marshal is the quickest way to the floats' bits.
            is_same = marshal.dumps(olds, 2) == marshal.dumps(news, 2)
            return iter(()) if is_same else compress(count(), map(not_, map(same_scalar, olds, news)))
        if olds == news or math.dist(olds, news) <= tolerance:
            return iter(())
        # Only what fails this quick test needs the exact one, which also knows infinities and NaN.
        doubtful = [
            k for k, a, b in zip(count(), olds, news) if not abs(a - b) < tolerance * (abs(a) if a > 1 or a < -1 else 1)
        ]
        return (k for k in doubtful if not (same_scalar(olds[k], news[k]) or is_close(olds[k], news[k], tolerance)))

    def matching(self, i: int, j: int, most: int) -> int:
        """Return how many elements match from two indexes on."""
        done = 0
        while size := min(most - done, 4 * done + 1, CHUNK):
            if (offset := next(self.differing(i + done, j + done, size), None)) is not None:
                return done + offset
            done += size
        return done

    def matching_before(self, i: int, j: int, most: int) -> int:
        done = 0
        while size := min(most - done, 4 * done + 1, CHUNK):
            done += size
            if offsets := list(self.differing(i - done, j - done, size)):
                return done - offsets[-1] - 1
        return done

    def gaps(self) -> Iterator[tuple[range, range]]:
        """Yield the old and new indexes between the stretches that match."""
        shorter = min(len(self.old), len(self.new))
        i = j = self.matching(0, 0, shorter)
        tail = self.matching_before(len(self.old), len(self.new), shorter - i)
        old_end, new_end = len(self.old) - tail, len(self.new) - tail
        while i < old_end or j < new_end:
            if self.tolerance or old_end - i + new_end - j > CHUNK:
                for x, y, length in follow(self.matching, range(i, old_end), range(j, new_end), replacing=True):
                    yield range(i, x), range(j, y)
                    i, j = x + length, y + length
            x, y = self._end_of_block(range(i, old_end), range(j, new_end))
            back = self.matching_before(x, y, min(x - i, y - j))
            yield from self._within_block(range(i, x - back), range(j, y - back))
            length = self.matching(x, y, min(old_end - x, new_end - y))
            i, j = x + length, y + length

    def _end_of_block(self, old: range, new: range) -> tuple[int, int]:
        """Return the indexes where the lists match again, after a block of edits that is too long for `follow`."""
        shorter = min(len(old), len(new))
        if not self.tolerance and shorter <= CHUNK:
            return old.stop, new.stop
        for size in _WINDOWS:
            olds = self.old.slice(old.start, min(old.start + size, old.stop))
            news = self.new.slice(new.start, min(new.start + size, new.stop))
            if self.tolerance:  # Floats that are only close still rise and fall together.
                olds = list(map(lt, olds, olds[1:]))
                news = list(map(lt, news, news[1:]))
            starts = reversed(range(0, len(olds) - _ANCHOR, _ANCHOR))
            anchors = {tuple(olds[x : x + _ANCHOR]): x for x in starts}
            for y in range(len(news) - _ANCHOR):
                unmoved = y if y % _ANCHOR == 0 else None
                for x in (unmoved, anchors.get(tuple(news[y : y + _ANCHOR]))):
                    if x is not None and x + _ANCHOR <= len(olds) and self.matching(old[x], new[y], _ANCHOR) == _ANCHOR:
                        return old[x], new[y]
        size = _WINDOWS[-1]
        return (old[size], new[size]) if shorter > size else (old.stop, new.stop)

    def _within_block(self, old: range, new: range) -> Iterator[tuple[range, range]]:
        pairs: Pairs = []
        is_index_by_index = len(old) == len(new) and (self.tolerance or len(old) == _WINDOWS[-1])
        if old and new and not is_index_by_index:
            olds, news = self.old.slice(old.start, old.stop), self.new.slice(new.start, new.stop)
            pairs = align(list(map(fingerprint, olds)), list(map(fingerprint, news)))
        for left, right in gaps(pairs, len(old), len(new)):
            yield old[left.start : left.stop], new[right.start : right.stop]
