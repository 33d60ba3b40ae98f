"""The order of map entries and extensions inside an Any.

An Any compares by its bytes, and writers differ in where they put these. So that its content comes back from text, JSON
or YAML as the same bytes, they are printed in the order that they have there, and stored in the order that they are
read in. The engine keeps neither.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import Any

from dynmsg._descriptors.engine import FieldDescriptor, Raw, RawValue, field_for
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._wire import wire
from dynmsg._wire.reader import payloads, spans


def _payloads_by_number(data: bytes) -> dict[int, list[bytes]]:
    found = defaultdict(list)
    for number, wire_type, _, start, stop, _ in spans(data):
        if wire_type in (wire.LENGTH, wire.START_GROUP):
            found[number].append(data[start:stop])
    return found


def _ranks(data: bytes) -> dict[int, int]:
    """Return, by field number, the order in which fields first come."""
    return {number: rank for rank, number in enumerate(dict.fromkeys(span[0] for span in spans(data)))}


def _by_key(field: FieldModel, entries: list[bytes]) -> dict[Any, bytes]:
    return {field.message_type.parse(entry).key: entry for entry in entries}


class AnyOrder:
    """The order of the maps and extensions in the Anys that a printer has entered.

    It is noted by the id of the engine's map or message. That object is held too, so that its id stays its own.
    """

    def __init__(self) -> None:
        self._keys: dict[int, tuple[RawValue, list[Any]]] = {}
        self.fields: dict[int, tuple[Raw, list[tuple[FieldDescriptor, RawValue]]]] = {}

    def entries(self, field: FieldModel, mapping: RawValue, owner: Raw) -> list[tuple[Any, RawValue]]:
        """Return a map's items in the order that was learned, or else sorted by key."""
        if id(mapping) not in self._keys:
            return field.entries(mapping, owner)
        return [(key, mapping[key]) for key in self._keys.pop(id(mapping))[1]]

    def learn(self, model: TypeModel, raw: Raw, data: bytes) -> None:
        """Note the order of the maps and extensions in a message that was parsed from these bytes."""
        present = model.list_fields(raw)
        if any(each.is_extension for each, _ in present):
            rank = _ranks(data)
            self.fields[id(raw)] = raw, sorted(present, key=lambda pair: rank.get(pair[0].number, 0))
        listed = [(model.by_descriptor[each], value) for each, value in present if each.message_type]
        by_number = _payloads_by_number(data) if listed else {}
        for field, value in listed:
            parts = by_number.get(field.number, [])
            if field.is_map:
                self._learn_map(field, value, _by_key(field, parts))
            else:
                for child, part in zip(value, parts, strict=False) if field.repeated else [(value, b"".join(parts))]:
                    self.learn(field.message_type, child, part)

    def _learn_map(self, field: FieldModel, mapping: RawValue, entries: dict[Any, bytes]) -> None:
        if len(entries) != len(mapping) or any(type(key) is bytes or key not in mapping for key in entries):
            return
        self._keys[id(mapping)] = mapping, list(entries)
        value_field = field.value_field
        for key, entry in entries.items() if value_field.kind == "message" else ():
            self.learn(value_field.message_type, mapping[key], b"".join(payloads(entry, value_field.number)))


def in_order_of(model: TypeModel, data: bytes, original: bytes) -> bytes:
    """Reorder the map entries and extensions in `data`, which the engine wrote, to follow the `original` bytes."""
    if data == original:
        return data
    fields, original_parts, pieces = list(spans(data)), _payloads_by_number(original), []
    if any(number not in model.descriptor.fields_by_number for number, *_ in fields):
        rank = _ranks(original)
        fields.sort(key=lambda span: rank.get(span[0], 0))
    for (number, wire_type), run in groupby(fields, lambda span: span[:2]):
        descriptor = field_for(model.descriptor, number, wire_type)
        if descriptor is None or descriptor.message_type is None:
            pieces += [data[offset:end] for _, _, offset, _, _, end in run]
            continue
        field = model.by_descriptor[descriptor]
        parts, others = [data[start:stop] for _, _, _, start, stop, _ in run], original_parts[number]
        if field.is_map:
            own, wanted = _by_key(field, parts), _by_key(field, others)
            parts, others = [own[key] for key in wanted], list(wanted.values())
        for part, other in zip(parts, others if field.repeated else [b"".join(others)], strict=True):
            pieces.append(field.head + field.encode(in_order_of(field.message_type, part, other)))
    return b"".join(pieces)
