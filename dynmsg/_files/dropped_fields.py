"""Finding unknown fields, at the engine's speed when there are none."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from google.protobuf.unknown_fields import UnknownFieldSet

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import brief_key_step, shortened
from dynmsg._descriptors.model import TypeModel, model_of

_MOST_PLACES = 6


def at_top(raw: Raw) -> list[str]:
    """Return the numbers of a message's own first unknown fields."""
    unknown: Raw = UnknownFieldSet(raw)
    return list(dict.fromkeys(str(field.field_number) for field in islice(unknown, 1000)))


def places(raw: Raw, *, deep: bool = True) -> list[str]:
    """Return the paths of the first few unknown fields. Those inside an Any's bytes do not count.

    With `deep=False`, the caller knows that the message has at most 63 levels. The engine can then say quickly that
    there are no unknown fields, which saves a walk in Python.
    """
    if not deep:
        raw_class = type(raw)
        known = raw_class()
        raw_class.CopyFrom(known, raw)
        raw_class.DiscardUnknownFields(known)
        # Not ==, which in the pure Python engine fails on an Any.
        if len(raw_class.SerializePartialToString(known)) == len(raw_class.SerializePartialToString(raw)):
            return []
    paths = islice(_walk(raw, model_of(type(raw))), _MOST_PLACES)
    return [shortened(path[1:], 159, head=79, tail=80) for path in paths]


def _walk(raw: Raw, model: TypeModel) -> Iterator[str]:
    yield from (f".{number}" for number in at_top(raw))
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        if field.holds_messages:
            children = field.entries(value, raw) if field.is_map else enumerate(value if field.repeated else [value])
            for key, child in children:
                for path in _walk(child, field.value_field.message_type):
                    yield field.step + (brief_key_step(key) if field.repeated else "") + path
