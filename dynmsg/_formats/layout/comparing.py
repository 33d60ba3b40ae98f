"""Which fields of two messages differ, and whether two values are the same."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from itertools import compress, count, repeat
from operator import ne
from typing import NamedTuple

from dynmsg._descriptors.engine import PURE_PYTHON, RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._formats.layout.trails import step_of
from dynmsg._formats.text import text_out

# By its name in the text format, each field that is set, with its values.
FieldValues = dict[str, tuple[FieldModel, list[RawValue]]]

_ZEROS = {"string": "", "bytes": b"", "float": 0.0, "double": 0.0}


class DifferingField(NamedTuple):
    """A field with its values in the old and in the new message.

    Attributes:
        old, new: A singular field has one value or none. A map's values are pairs of a key and a value.
        old_digests, new_digests: The `digest` of each value. To save time, it is None for the messages at the start
            and at the end of a list that are equal on both sides.
    """

    field: FieldModel
    old: list[RawValue]
    new: list[RawValue]
    old_digests: list[Hashable]
    new_digests: list[Hashable]


def values_of(model: TypeModel, raw: RawMessage) -> FieldValues:
    values: FieldValues = {}
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        if field.is_map:
            values[field.text_name] = field, field.entries(value, raw)
        elif field.repeated:
            values[field.text_name] = field, list(value)
        else:
            values[field.text_name] = field, [value]
    return values


def differing(old: FieldValues, new: FieldValues, marked: Collection[Hashable]) -> list[DifferingField]:
    """Return the fields that differ, and the messages, lists and maps whose steps are `marked`."""
    found = []
    for name, (field, _) in (new | old).items():
        before = old[name][1] if name in old else []
        after = new[name][1] if name in new else []
        old_digests, new_digests = _digests(field, before, after)
        has_parts = field.is_message or field.repeated
        if old_digests != new_digests or (has_parts and step_of(field) in marked):
            found.append(DifferingField(field, before, after, old_digests, new_digests))
    return found


def digest(field: FieldModel, value: RawValue) -> Hashable:
    """Return a hashable that is equal only for equal values. Floats compare by their bits."""
    if field.is_map:
        return value[0], digest(field.value_field, value[1])
    if field.kind == "message":
        return field.message_type.serialize(value)
    found: Hashable = field.encode(value) if field.kind in ("float", "double") else value
    return found


def _digests(field: FieldModel, old: list[RawValue], new: list[RawValue]) -> tuple[list[Hashable], list[Hashable]]:
    head = tail = 0
    if field.is_message and not field.is_map and not PURE_PYTHON:
        head = _equal_at_start(old, new)
        tail = _equal_at_start(old[head:][::-1], new[head:][::-1])
    old_middle = [digest(field, value) for value in old[head : len(old) - tail]]
    new_middle = [digest(field, value) for value in new[head : len(new) - tail]]
    return (
        [*repeat(None, head), *old_middle, *repeat(None, tail)],
        [*repeat(None, head), *new_middle, *repeat(None, tail)],
    )


def _equal_at_start(old: list[RawMessage], new: list[RawMessage]) -> int:
    """Count the messages before the first difference. The loop runs in C, since a list may have millions."""
    differing_indexes = compress(count(), map(ne, old, new))
    return next(differing_indexes, min(len(old), len(new)))


def are_same(model: TypeModel, one: RawMessage, other: RawMessage) -> bool:
    if PURE_PYTHON:  # That engine's `==` fails on an Any, and takes -0.0 for 0.0.
        return model.serialize(one) == model.serialize(other)
    return one == other


def reads_as(model: TypeModel, written: RawMessage, wanted: RawMessage) -> bool:
    """Say whether what an edited text parses to is what it was meant to hold."""
    if are_same(model, written, wanted):
        return True
    # The bytes may differ in a NaN's bits or in the order inside an Any. No text fixes that, and printing hides it.
    written_text = text_out.render(written, unknown_fields=True, sort_all=True)
    return written_text == text_out.render(wanted, unknown_fields=True, sort_all=True)


def zero_of(field: FieldModel) -> object:
    return _ZEROS.get(field.kind, 0)


def lines_of(field: FieldModel, value: RawValue, depth: int) -> list[str]:
    """Return the lines between the brackets of a message in text format, without their line ends."""
    return text_out.render_inside(field, value, depth).split("\n")[:-1]
