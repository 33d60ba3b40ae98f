"""Guessing by their content which elements are which, where no trail tells, and noting what stays in doubt.

Throughout, `i` is an index in the old list and `j` one in the new list.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable

from dynmsg._descriptors.engine import RawValue
from dynmsg._descriptors.model import FieldModel
from dynmsg._formats.alignment import Pairs, align, align_similar, gaps
from dynmsg._formats.layout.comparing import DifferingField, are_same, digest, lines_of
from dynmsg._formats.layout.guide import Guide, Leftovers, Loose
from dynmsg._formats.layout.trails import Move, MoveSource, Route, Trail

_Keyed = Iterable[tuple[Hashable, RawValue]]  # Values, each after its index or key.


def pairs_by_content(change: DifferingField, depth: int, guide: Guide) -> Pairs:
    """Pair the elements whose origins are known, then equal ones, and then similar ones that have not moved."""
    known = _known_indexes(guide)
    old_marks, new_marks = _marks(change, known)
    pairs = align(old_marks, new_marks)

    shifted = [(i, j) for i, j in pairs if i != j]
    if shifted and guide.leftovers and not known and _has_only_other_numbers(change, depth):
        _note_rivals(change.field, guide, shifted)
        return [(index, index) for index in range(len(change.old))]

    open_gaps = list(gaps(pairs, len(change.old), len(change.new)))
    moved: set[Hashable] = set()
    if guide.leftovers:  # An element that is unpaired on both sides has moved, and its text will follow it.
        moved = {old_marks[i] for old_gap, _ in open_gaps for i in old_gap}
        moved &= {new_marks[j] for _, new_gap in open_gaps for j in new_gap}
    for old_gap, new_gap in open_gaps:
        old_indexes = [i for i in old_gap if old_marks[i] not in moved]
        new_indexes = [j for j in new_gap if new_marks[j] not in moved]
        pairs += _similar_pairs(change, old_indexes, new_indexes, depth)
    pairs.sort()

    if guide.leftovers:
        _note_unpaired(change, dict(pairs), known, guide, guide.leftovers)
    return pairs


def _known_indexes(guide: Guide) -> dict[int, int]:
    """Return the new index of each old element that the trail knows all the same."""
    if guide.fate != "unknown" or guide.trail.origins is None:
        return {}
    return {i: j for j, i in enumerate(guide.trail.origins) if i is not None}


def _marks(change: DifferingField, known: dict[int, int]) -> tuple[list[Hashable], list[Hashable]]:
    """Return a mark for each old and each new element. Two have the same mark if they may be the same element."""
    if not known:
        return change.old_digests, change.new_digests
    old_marks = [digest(change.field, value) for value in change.old]
    new_marks = [digest(change.field, value) for value in change.new]
    for i, j in known.items():
        old_marks[i] = new_marks[j] = ("known", i)
    return old_marks, new_marks


def _similar_pairs(change: DifferingField, old_indexes: list[int], new_indexes: list[int], depth: int) -> Pairs:
    """Pair elements that have changed: messages by the lines that they share, and scalars by position."""
    has_choice = old_indexes and new_indexes and len(old_indexes) + len(new_indexes) > 2
    if not (change.field.is_message and has_choice):
        return list(zip(old_indexes, new_indexes, strict=False))
    old_lines = [lines_of(change.field, change.old[i], depth) for i in old_indexes]
    new_lines = [lines_of(change.field, change.new[j], depth) for j in new_indexes]
    return [(old_indexes[old], new_indexes[new]) for old, new in align_similar(old_lines, new_lines)]


def _has_only_other_numbers(change: DifferingField, depth: int) -> bool:
    """Say whether a list has kept its length and its strings, and has not just got another order.

    Strings tell elements apart, but numbers do not: 64, 128 that become 128, 256 have most likely not moved.
    """
    field, old, new, old_digests, new_digests = change
    if len(old) != len(new) or field.kind in ("string", "bytes") or Counter(old_digests) == Counter(new_digests):
        return False
    if not field.is_message:
        return True

    def strings(value: RawValue) -> list[str]:
        return [line for line in lines_of(field, value, depth) if '"' in line]

    changed = (index for index in range(len(old)) if old_digests[index] != new_digests[index])
    return all(strings(old[index]) == strings(new[index]) for index in changed)


def _note_unpaired(
    change: DifferingField, pairs: dict[int, int], known: dict[int, int], guide: Guide, leftovers: Leftovers
) -> None:
    """Note the elements whose text cannot stay where it is. `pairs` and `known` lead from old indexes to new ones."""
    field, old, new = change.field, change.old, change.new
    for i in known.keys() - pairs.keys():
        inner = guide.into(i, known[i])
        leftovers.moves[inner.new] = Move(MoveSource(inner.old), inner.new, Trail("unknown", inner.trail.below))

    taken = {*pairs.values(), *known.values()}
    gone = [(i, value) for i, value in enumerate(old) if i not in pairs and i not in known]
    come = [(j, value) for j, value in enumerate(new) if j not in taken]
    note_leftovers(field, guide, gone, come)

    if field.is_message:  # Of two equal neighbours, either may be the one that was deleted.
        rivals = []
        for i, value in gone:
            for neighbour in (i - 1, i + 1):
                is_guessed = neighbour in pairs and neighbour not in known
                if is_guessed and are_same(field.message_type, value, old[neighbour]):
                    rivals.append((i, neighbour))
        _note_rivals(field, guide, rivals)


def _note_rivals(field: FieldModel, guide: Guide, rivals: Pairs) -> None:
    """Note pairs of old elements that may have been taken for each other."""
    if guide.leftovers and guide.fate == "unknown" and field.is_message:
        for one, other in rivals:
            guide.leftovers.rivals[(*guide.old, one)] = (*guide.old, other)


def note_leftovers(field: FieldModel, guide: Guide, gone: _Keyed, come: _Keyed) -> None:
    """Note the values of a field that have no counterpart there, since they may have moved. `guide` is the field's."""
    if guide.leftovers is None or guide.is_exact:
        return
    only_old = _loose_values(field, guide, guide.old, gone)
    guide.leftovers.gone.update(only_old)
    guide.leftovers.come.update(_loose_values(field, guide, guide.new, come))
    if guide.fate == "unknown" and field.value_field.is_message:
        guide.leftovers.unexplained.update(only_old)


def note_whole(field: FieldModel, guide: Guide, old: list[RawValue], new: list[RawValue]) -> None:
    """Do `note_leftovers` for a field that only one of the two messages has."""
    if field.is_map:
        note_leftovers(field, guide, old, new)
    elif field.is_message:
        note_leftovers(field, guide, enumerate(old), enumerate(new))


def _loose_values(field: FieldModel, guide: Guide, route: Route, values: _Keyed) -> dict[Route, Loose]:
    """Return some values of the field at a route, by their own routes."""
    value_field = field.value_field
    found = {}
    for key, value in values:
        content = digest(value_field, value)
        # A scalar or an empty message says too little to be known again in another field.
        scope = value_field.type_name if value_field.is_message and content else guide.old
        found[(*route, key) if field.repeated else route] = Loose(field, (scope, content))
    return found
