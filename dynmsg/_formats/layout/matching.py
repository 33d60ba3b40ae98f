"""Which of a field's values an edit has kept, changed, added or deleted. This is the same for every syntax."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from dynmsg._descriptors.engine import RawValue
from dynmsg._formats.alignment import Pairs, gaps
from dynmsg._formats.layout.comparing import DifferingField, are_same, digest
from dynmsg._formats.layout.guessing import note_leftovers, pairs_by_content
from dynmsg._formats.layout.guide import Guide
from dynmsg._formats.layout.trails import staying
from dynmsg._wire.scalar_types import utf8_of

AT_START = -1  # In place of an item's index: what follows it comes before all items.


class Matched(NamedTuple):
    """What becomes of the items of a list or a map, by their indexes in the text.

    Attributes:
        kept: Those that stay.
        changed: Those among them that get another value: the index, the old value, the new one, and its guide.
        added: New values, by the item that they follow, or `AT_START`. For a map they are pairs.
    """

    kept: set[int]
    changed: list[tuple[int, RawValue, RawValue, Guide]]
    added: dict[int, list[RawValue]]


def of_list(change: DifferingField, depth: int, guide: Guide) -> Matched:
    """Match a list's elements as the guide says, or else by their content."""
    field, old, new, old_digests, new_digests = change
    if guide.is_exact:
        pairs = _pairs_on_trail(guide.trail.origins, len(old), len(new))
    else:
        pairs = pairs_by_content(change, depth, guide)

    changed = []
    marked = guide.marked if field.is_message else ()
    for i, j in pairs:
        if old_digests[i] is not None and new_digests[j] is not None:
            differs = old_digests[i] != new_digests[j]
        elif old_digests[i] is None and i == j and len(old) == len(new):
            differs = False  # These two were compared, and have no digests because they are equal.
        else:
            differs = not are_same(field.message_type, old[i], new[j])
        if differs or i in marked:
            changed.append((i, old[i], new[j], guide.into(i, j)))

    added = {}
    for old_gap, new_gap in gaps(pairs, len(old), len(new)):
        added[old_gap.start - 1] = new[new_gap.start : new_gap.stop]
    return Matched({i for i, _ in pairs}, changed, added)


def _pairs_on_trail(origins: list[int | None] | None, old_size: int, new_size: int) -> Pairs:
    if origins is None:
        return [(index, index) for index in range(min(old_size, new_size))]
    return [(i, j) for i, j in staying(origins) if i < old_size and j < new_size]


def of_map(change: DifferingField, keys: list[RawValue], guide: Guide) -> Matched:
    """Match a map's entries, given their keys in the order of the text. New ones keep a sorted map sorted."""
    field = change.field
    before, after = dict(change.old), dict(change.new)

    changed = []
    marked = guide.marked if field.holds_messages else ()
    indexes = {key: index for index, key in enumerate(keys)}  # Of a repeated key, the last counts.
    for key, index in indexes.items():
        if key not in after:
            continue
        differs = digest(field.value_field, before[key]) != digest(field.value_field, after[key])
        if differs or key in marked:
            changed.append((index, before[key], after[key], guide.into(key, is_entry=True)))

    kept = [index for index, key in enumerate(keys) if key in after]
    kept_keys = [utf8_of(keys[index]) for index in kept]
    is_sorted = kept_keys == sorted(kept_keys)
    come = [(key, value) for key, value in change.new if key not in before]
    added = defaultdict(list)
    for key, value in come:
        count_before = bisect_left(kept_keys, utf8_of(key)) if is_sorted else len(kept)
        added[kept[count_before - 1] if count_before else AT_START].append((key, value))

    gone = ((key, value) for key, value in change.old if key not in after)
    note_leftovers(field, guide, gone, come)
    return Matched(set(kept), changed, added)
