"""The unknown fields that a format with names drops: finding them, and refusing that."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.locations import brief_key_step, shortened
from dynmsg._descriptors.model import TypeModel, model_of
from dynmsg._errors import listed
from dynmsg._files.file_formats import Format
from dynmsg._losses import refuse_unless_allowed
from dynmsg._wire.unknown_sets import has_unknown_near_top, unknown_in

_MOST_PLACES = 6


def at_top(raw: Raw) -> list[str]:
    """Return the numbers of a message's own first unknown fields."""
    return list(dict.fromkeys(str(field.field_number) for field in islice(unknown_in(raw), 1000)))


def places(raw: Raw, *, deep: bool = True) -> list[str]:
    """Return the paths of the first few unknown fields. Those inside an Any's bytes do not count.

    With `deep=False`, the caller knows that the message has at most 63 levels. The engine can then say quickly that
    there are no unknown fields, which saves a walk in Python.
    """
    if not deep and not has_unknown_near_top(raw):
        return []
    paths = islice(_walk(raw, model_of(type(raw))), _MOST_PLACES)
    return [shortened(path[1:], 159, head=79, tail=80) for path in paths]


def refuse_dropping(raw: Raw, format: Format, file: str | None) -> None:
    """Refuse, unless that is allowed, to write a message in a format that leaves out its unknown fields."""
    reason = f"{format.title} drops unknown fields: {listed(places(raw))}"
    instead = "give a schema that has them{with_schema}, or write a binary format"
    refuse_unless_allowed("unknown", reason, file=file, instead=instead)


def _walk(raw: Raw, model: TypeModel) -> Iterator[str]:
    yield from (f".{number}" for number in at_top(raw))
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        if not field.holds_messages:
            continue
        inner = field.value_field.message_type
        if not field.repeated:
            for path in _walk(value, inner):
                yield field.step + path
            continue
        children = field.entries(value, raw) if field.is_map else enumerate(value)
        for key, child in children:
            for path in _walk(child, inner):
                yield field.step + brief_key_step(key) + path
