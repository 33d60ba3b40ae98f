"""Which of a field's values an edit has kept, changed, added or deleted. This is the same for every syntax."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from functools import partial
from itertools import compress, count, repeat
from operator import ne
from typing import NamedTuple

from dynmsg._descriptors.engine import PURE_PYTHON, Raw, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.alignment import align, align_similar, gaps
from dynmsg._formats.text import text_out
from dynmsg._wire.scalar_types import utf8_of

# By name, each field that is set, with its values. A map's values are pairs.
Values = dict[str, tuple[FieldModel, list[RawValue]]]
Digests = list[list[Hashable]]  # For the old and for the new values of a field.
_ZEROS = {"string": "", "bytes": b"", "float": 0.0, "double": 0.0}


class Matched(NamedTuple):
    """What becomes of the items of a list or a map, by their indexes in the text.

    Attributes:
        kept: Those that stay.
        changed: Those among them that get another value, each with the old and the new one.
        added: New values, by the item that they follow; -1 is the start. For a map they are pairs.
    """

    kept: set[int]
    changed: list[tuple[int, RawValue, RawValue]]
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


def differing(old: Values, new: Values) -> list[tuple[FieldModel, list[RawValue], list[RawValue], Digests]]:
    """Return each field that differs, with its old and its new values, and what `of_list` needs to know of them."""
    found = []
    for name, (field, _) in (new | old).items():
        before, after = (values[name][1] if name in values else [] for values in (old, new))
        digests = _digests(field, before, after)
        if digests[0] != digests[1]:
            found.append((field, before, after, digests))
    return found


def zero_of(field: FieldModel) -> RawValue:
    return _ZEROS.get(field.kind, 0)


def of_list(field: FieldModel, old: list[RawValue], new: list[RawValue], digests: Digests, depth: int) -> Matched:
    """Match a list's elements. Equal ones stay, and similar ones are changed in place."""
    pairs, changed = align(*digests), []
    for old_gap, new_gap in list(gaps(pairs, len(old), len(new))):
        similar = [(index, index) for index in range(min(len(old_gap), len(new_gap)))]
        if field.kind == "message" and similar and len(old_gap) + len(new_gap) > 2:
            olds, news = (
                [lines_of(field, values[i], depth) for i in gap] for values, gap in ((old, old_gap), (new, new_gap))
            )
            similar = align_similar(olds, news)
        changed += [(old_gap[i], old[old_gap[i]], new[new_gap[j]]) for i, j in similar]
        pairs += [(old_gap[i], new_gap[j]) for i, j in similar]
    left = gaps(sorted(pairs), len(old), len(new))
    return Matched(
        {i for i, _ in pairs}, changed, {old_gap.start - 1: new[gap.start : gap.stop] for old_gap, gap in left}
    )


def of_map(field: FieldModel, keys: list[RawValue], old: list[RawValue], new: list[RawValue]) -> Matched:
    """Match a map's entries, given their keys in the order of the text. New ones keep a sorted map sorted."""
    before, after = dict(old), dict(new)
    changed = [
        (index, before[key], after[key])
        for key, index in {key: index for index, key in enumerate(keys)}.items()  # Of a repeated key, the last counts.
        if key in after and digest(field.value_field, before[key]) != digest(field.value_field, after[key])
    ]
    kept = [index for index, key in enumerate(keys) if key in after]
    order = [utf8_of(keys[index]) for index in kept]
    is_sorted, added = order == sorted(order), defaultdict(list)
    for key, value in new:
        if key not in before:
            before_it = bisect_left(order, utf8_of(key)) if is_sorted else len(kept)
            added[kept[before_it - 1] if before_it else -1].append((key, value))
    return Matched(set(kept), changed, added)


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
