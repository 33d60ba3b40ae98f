"""The differences between two sets of unknown fields, down to the values inside those that look like messages."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import NamedTuple

from dynmsg._descriptors.locations import key_step
from dynmsg._formats.alignment import align, gaps
from dynmsg._messages.interface import UnknownFieldSet, WireField
from dynmsg._paths.slots import Slot, Stored, UnknownsSlot
from dynmsg._paths.unknown.readings import UnknownValue, by_number, likely_records
from dynmsg._wire.wire import LENGTH, MAX_DEPTH

_Step = tuple[str, Hashable, Hashable]  # A part of a path, and its rank in the old and in the new message.
_Values = tuple[UnknownValue, ...]
_ALL = UnknownsSlot()


class UnknownChange(NamedTuple):
    """One change, at some steps below a field number. `length` is that of the list which an insert goes into."""

    operation: str
    steps: tuple[_Step, ...]
    slot: Slot
    old: Stored
    new: Stored
    length: int | None = None


def changes(
    old: _Values | None, new: _Values | None, steps: tuple[_Step, ...] = (), *, in_step: bool = False
) -> Iterator[UnknownChange]:
    """Compare the values under one number. With `in_step`, each old one is paired with the new one at its index."""
    if old is None or new is None:
        yield UnknownChange("add" if old is None else "delete", steps, _ALL, old, new)
        return
    if old == new or (not steps and _ALL.same(old, new)):
        return
    if len(old) == len(new) == 1 or not any(wire_type == LENGTH for wire_type, _ in (*old, *new)):
        inner = _inside(old[0], new[0], (*steps, ("", 0, 0)))
        yield from inner or [UnknownChange("set", steps, _ALL, old, new)]
        return
    equal_pairs = [] if in_step else align(old, new)
    differing = list(gaps(equal_pairs, len(old), len(new)))
    for old_gap, new_gap in differing:
        for i, j in zip(old_gap, new_gap, strict=False):
            if old[i] != new[j]:
                at = (*steps, (key_step(i), i, j))
                inner = _inside(old[i], new[j], at)
                yield from inner or [UnknownChange("set", at, _ALL.element, old[i], new[j])]
    deleted = [i for old_gap, new_gap in differing for i in old_gap[len(new_gap) :]]
    for i in reversed(deleted):
        yield UnknownChange("delete", (*steps, (key_step(i), i, -1)), _ALL.element, old[i], None)
    inserted = (j for old_gap, new_gap in differing for j in new_gap[len(old_gap) :])
    for length, j in enumerate(inserted, len(old) - len(deleted)):
        yield UnknownChange("insert", (*steps, (key_step(j), -1, j)), _ALL.element, None, new[j], length)


def _inside(old: UnknownValue, new: UnknownValue, steps: tuple[_Step, ...]) -> list[UnknownChange] | None:
    """Return the changes inside two values, if they are messages and applying those gives the new one's very bytes."""
    if old[0] != LENGTH or new[0] != LENGTH or len(steps) > MAX_DEPTH // 2:
        return None
    ours, theirs = likely_records(old), likely_records(new)
    if not (ours and theirs) or (_bytes_of(ours), _bytes_of(theirs)) != (old[1], new[1]):
        return None
    is_sorted = all(one[0] <= other[0] for records in (ours, theirs) for one, other in pairwise(records))
    if not is_sorted and [record[0] for record in ours] != [record[0] for record in theirs]:
        return None
    before, after = by_number(ours), by_number(theirs)
    found: list[UnknownChange] = []
    for number in sorted(before | after):
        at = (*steps, (f".{number}", (number, True), (number, True)))
        found += changes(before.get(number), after.get(number), at, in_step=not is_sorted)
    return found


def _bytes_of(records: tuple[WireField, ...]) -> bytes:
    return UnknownFieldSet(records).toByteArray()
