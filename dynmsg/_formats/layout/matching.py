"""Which of a field's values an edit has kept, changed, added or deleted. This is the same for every syntax."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import partial
from itertools import compress, count, repeat
from operator import ne
from typing import NamedTuple

from dynmsg._descriptors.engine import PURE_PYTHON, Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.alignment import Pairs, align, align_similar, gaps
from dynmsg._formats.layout.trails import Guide, Loose, Move, MoveSource, Trail, staying, step_of
from dynmsg._formats.text import text_out
from dynmsg._wire.scalar_types import utf8_of

# By name, each field that is set, with its values. A map's values are pairs.
Values = dict[str, tuple[FieldModel, list[RawValue]]]
Digests = list[list[Hashable]]  # For the old and for the new values of a field.
Differing = tuple[FieldModel, list[RawValue], list[RawValue], Digests]
Keyed = Iterable[tuple[Hashable, RawValue]]  # Values after their indexes or keys.
_ZEROS = {"string": "", "bytes": b"", "float": 0.0, "double": 0.0}


class Matched(NamedTuple):
    """What becomes of the items of a list or a map, by their indexes in the text.

    Attributes:
        kept: Those that stay.
        changed: Those among them that get another value, each with the old and the new one, and its guide.
        added: New values, by the item that they follow; -1 is the start. For a map they are pairs.
    """

    kept: set[int]
    changed: list[tuple[int, RawValue, RawValue, Guide]]
    added: dict[int, list[RawValue]]


def are_same(model: TypeModel, one: Raw, other: Raw) -> bool:
    """The pure Python engine's `==` fails on an Any, and takes -0.0 for 0.0."""
    return model.serialize(one) == model.serialize(other) if PURE_PYTHON else bool(one == other)


def reads_as(model: TypeModel, written: Raw, wanted: Raw) -> bool:
    """Say whether what an edited text parses to is what it was meant to hold."""
    # The bytes may differ in a NaN's bits or in the order inside an Any. No text fixes that, and printing hides it.
    printed = partial(text_out.render, unknown_fields=True, sort_all=True)
    return are_same(model, written, wanted) or printed(written) == printed(wanted)


def values_of(model: TypeModel, raw: Raw) -> Values:
    values: Values = {}
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        listed = field.entries(value, raw) if field.is_map else list(value) if field.repeated else [value]
        values[field.text_name] = field, listed
    return values


def differing(old: Values, new: Values, marked: Collection[Hashable]) -> list[Differing]:
    """Return each field that differs or is `marked` by its step, with its old and its new values, and their digests."""
    found = []
    for name, (field, _) in (new | old).items():
        before, after = (values[name][1] if name in values else [] for values in (old, new))
        digests = _digests(field, before, after)
        if digests[0] != digests[1] or (step_of(field) in marked and (field.is_message or field.repeated)):
            found.append((field, before, after, digests))
    return found


def zero_of(field: FieldModel) -> RawValue:
    return _ZEROS.get(field.kind, 0)


def of_list(
    field: FieldModel, old: list[RawValue], new: list[RawValue], digests: Digests, depth: int, guide: Guide
) -> Matched:
    """Match a list's elements as the guide says, or else by their content."""
    origins = guide.trail.origins
    if not guide.is_exact:
        pairs = _by_content(field, old, new, digests, depth, guide)
    elif origins is None:
        pairs = [(index, index) for index in range(min(len(old), len(new)))]
    else:
        pairs = [(i, j) for i, j in staying(origins) if i < len(old) and j < len(new)]
    changed, marked, (old_digests, new_digests) = [], guide.marked, digests
    for i, j in pairs:
        if old_digests[i] is not None and new_digests[j] is not None:
            differs = old_digests[i] != new_digests[j]
        else:
            is_at_equal_end = old_digests[i] is new_digests[j] and i == j and len(old) == len(new)
            differs = not (is_at_equal_end or are_same(field.message_type, old[i], new[j]))
        if differs or (i in marked and field.is_message):
            changed.append((i, old[i], new[j], guide.into(i, j)))
    added = {old_gap.start - 1: new[gap.start : gap.stop] for old_gap, gap in gaps(pairs, len(old), len(new))}
    return Matched({i for i, _ in pairs}, changed, added)


def _by_content(
    field: FieldModel, old: list[RawValue], new: list[RawValue], digests: Digests, depth: int, guide: Guide
) -> Pairs:
    """Guess: pair the elements whose origins are known, then equal ones, and then similar ones that have not moved."""
    origins = guide.trail.origins if guide.fate == "unknown" else None
    known = {origin: index for index, origin in enumerate(origins or ()) if origin is not None}
    old_marks, new_marks = digests
    if known:
        old_marks, new_marks = ([digest(field, value) for value in values] for values in (old, new))
        for i, j in known.items():
            old_marks[i] = new_marks[j] = ("known", i)
    pairs = align(old_marks, new_marks)
    shifted = [(i, j) for i, j in pairs if i != j]
    if shifted and guide.leftovers and not known and _has_other_numbers(field, old, new, digests, depth):
        _note_rivals(field, guide, shifted)
        return [(index, index) for index in range(len(old))]
    open_gaps = list(gaps(pairs, len(old), len(new)))
    moved: set[Hashable] = set()
    if guide.leftovers:
        moved = {old_marks[i] for gap, _ in open_gaps for i in gap}
        moved &= {new_marks[j] for _, gap in open_gaps for j in gap}
    for old_gap, new_gap in open_gaps:
        olds = [i for i in old_gap if old_marks[i] not in moved]
        news = [j for j in new_gap if new_marks[j] not in moved]
        similar = [(index, index) for index in range(min(len(olds), len(news)))]
        if field.is_message and similar and len(olds) + len(news) > 2:
            old_lines = [lines_of(field, old[i], depth) for i in olds]
            similar = align_similar(old_lines, [lines_of(field, new[j], depth) for j in news])
        pairs += [(olds[i], news[j]) for i, j in similar]
    pairs.sort()
    _note_unpaired(field, old, new, dict(pairs), known, guide)
    return pairs


def _has_other_numbers(
    field: FieldModel, old: list[RawValue], new: list[RawValue], digests: Digests, depth: int
) -> bool:
    """Say whether a list has only got other numbers, and not just another order.

    Strings tell elements apart, but numbers do not: 64, 128 that become 128, 256 have most likely not moved.
    """
    if len(old) != len(new) or field.kind in ("string", "bytes") or Counter(digests[0]) == Counter(digests[1]):
        return False
    if not field.is_message:
        return True

    def strings(value: RawValue) -> list[str]:
        return [line for line in lines_of(field, value, depth) if '"' in line]

    return all(strings(old[i]) == strings(new[i]) for i in range(len(old)) if digests[0][i] != digests[1][i])


def _note_unpaired(
    field: FieldModel,
    old: list[RawValue],
    new: list[RawValue],
    pairs: dict[int, int],
    known: dict[int, int],
    guide: Guide,
) -> None:
    """Note the elements whose text cannot stay where it is. `pairs` and `known` lead from old indexes to new ones."""
    if guide.leftovers is None:
        return
    for i in known.keys() - pairs.keys():
        inner = guide.into(i, known[i])
        guide.leftovers.moves[inner.new] = Move(MoveSource(inner.old), inner.new, Trail("unknown", inner.trail.below))
    gone = [i for i in range(len(old)) if i not in pairs and i not in known]
    taken = {*pairs.values(), *known.values()}
    note_leftovers(field, guide, ((i, old[i]) for i in gone), (pair for pair in enumerate(new) if pair[0] not in taken))
    if field.is_message:
        neighbours = ((i, other) for i in gone for other in (i - 1, i + 1) if other in pairs and other not in known)
        _note_rivals(field, guide, [(i, k) for i, k in neighbours if are_same(field.message_type, old[i], old[k])])


def _note_rivals(field: FieldModel, guide: Guide, rivals: Pairs) -> None:
    """Note pairs of old elements that may have been taken for each other."""
    if guide.leftovers and guide.fate == "unknown" and field.is_message:
        guide.leftovers.rivals.update(((*guide.old, one), (*guide.old, other)) for one, other in rivals)


def note_leftovers(field: FieldModel, guide: Guide, gone: Keyed, come: Keyed) -> None:
    """Note the values of a field that have no counterpart there, since they may have moved. `guide` is the field's."""
    leftovers = guide.leftovers
    if leftovers is None or guide.is_exact:
        return
    value_field = field.value_field
    for side, route, values in ((leftovers.gone, guide.old, gone), (leftovers.come, guide.new, come)):
        for key, value in values:
            content = digest(value_field, value)
            # A scalar or an empty message says too little to be known again in another field.
            scope = value_field.type_name if value_field.is_message and content else guide.old
            place = (*route, key) if field.repeated else route
            side[place] = Loose(field, (scope, content))
            if side is leftovers.gone and guide.fate == "unknown" and value_field.is_message:
                leftovers.unexplained.add(place)


def of_map(field: FieldModel, keys: list[RawValue], old: list[RawValue], new: list[RawValue], guide: Guide) -> Matched:
    """Match a map's entries, given their keys in the order of the text. New ones keep a sorted map sorted."""
    before, after, changed = dict(old), dict(new), []
    for key, index in {key: index for index, key in enumerate(keys)}.items():  # Of a repeated key, the last counts.
        if key not in after:
            continue
        differs = digest(field.value_field, before[key]) != digest(field.value_field, after[key])
        if differs or (key in guide.marked and field.holds_messages):
            changed.append((index, before[key], after[key], guide.into(key, is_entry=True)))
    kept = [index for index, key in enumerate(keys) if key in after]
    order = [utf8_of(keys[index]) for index in kept]
    is_sorted, added = order == sorted(order), defaultdict(list)
    for key, value in new:
        if key not in before:
            before_it = bisect_left(order, utf8_of(key)) if is_sorted else len(kept)
            added[kept[before_it - 1] if before_it else -1].append((key, value))
    gone, come = (pair for pair in old if pair[0] not in after), (pair for pair in new if pair[0] not in before)
    note_leftovers(field, guide, gone, come)
    return Matched(set(kept), changed, added)


def note_whole(field: FieldModel, guide: Guide, old: list[RawValue], new: list[RawValue]) -> None:
    """Do `note_leftovers` for a field that only one of the two messages has."""
    if field.is_map:
        note_leftovers(field, guide, old, new)
    elif field.is_message:
        note_leftovers(field, guide, enumerate(old), enumerate(new))


def lines_of(field: FieldModel, value: RawValue, depth: int) -> list[str]:
    """Return the lines between the brackets of a message in text format."""
    return [line + "\n" for line in text_out.render_inside(field, value, depth).split("\n")[:-1]]


def digest(field: FieldModel, value: RawValue) -> Hashable:
    """Return a hashable that is equal only for equal values. Floats compare by their bits."""
    if field.is_map:
        return value[0], digest(field.value_field, value[1])
    if field.kind == "message":
        return field.message_type.serialize(value)
    found: Hashable = field.encode(value) if field.kind in ("float", "double") else value
    return found


def _digests(field: FieldModel, old: list[RawValue], new: list[RawValue]) -> Digests:
    """Return the digests of two lists. Messages at their ends that the engine finds equal just get None, for speed."""
    head = tail = 0
    if field.is_message and not (field.is_map or PURE_PYTHON):
        head = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        ends = old[head:][::-1], new[head:][::-1]
        tail = next(compress(count(), map(ne, *ends)), min(map(len, ends)))
    middles = ([digest(field, value) for value in values[head : len(values) - tail]] for values in (old, new))
    return [[*repeat(None, head), *middle, *repeat(None, tail)] for middle in middles]
