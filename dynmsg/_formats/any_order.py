"""The order of map entries and extensions inside an Any.

An Any compares by its bytes, and writers differ in where they put these. So that its content comes back from text, JSON
or YAML as the same bytes, they are printed in the order that they have there, and stored in the order that they are
read in. The engine keeps neither.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from dynmsg._descriptors.engine import FieldDescriptor, Raw, field_for
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._wire import wire
from dynmsg._wire.reader import fields


def _outermost(data: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Yield each field of a sound message: number, wire type, all its bytes, and its value or a group's content."""
    groups = opening = inside = 0
    for number, wire_type, offset, start, end in fields(data):
        if not groups:
            opening, inside = offset, start
        groups += (wire_type == wire.START_GROUP) - (wire_type == wire.END_GROUP)
        if not groups and wire_type == wire.END_GROUP:
            yield number, wire.START_GROUP, data[opening:end], data[inside:offset]
        elif not groups:
            yield number, wire_type, data[opening:end], data[inside:end]


def _payloads(data: bytes) -> dict[int, list[bytes]]:
    payloads = defaultdict(list)
    for number, wire_type, _, value in _outermost(data):
        if wire_type in (wire.LENGTH, wire.START_GROUP):
            payloads[number].append(value)
    return payloads


def _ranks(data: bytes) -> dict[int, int]:
    """Return, by field number, the order in which fields first come."""
    return {number: rank for rank, number in enumerate(dict.fromkeys(number for number, *_ in _outermost(data)))}


def _by_key(field: FieldModel, entries: list[bytes]) -> dict[Any, bytes]:
    return {field.message_type.parse(entry).key: entry for entry in entries}


class AnyOrder:
    """What a printer has learned about the Anys that it has entered."""

    def __init__(self) -> None:
        self._keys: dict[int, tuple[Any, list[Any]]] = {}  # By the id of the engine's map, which is held beside it.
        self.fields: dict[int, tuple[Raw, list[tuple[FieldDescriptor, Any]]]] = {}  # The same for extended messages.

    def entries(self, field: FieldModel, mapping: Any, owner: Raw) -> list[tuple[Any, Any]]:
        """Return a map's items in the order that was learned, or else sorted by key."""
        if id(mapping) not in self._keys:
            return field.entries(mapping, owner)
        return [(key, mapping[key]) for key in self._keys.pop(id(mapping))[1]]

    def learn(self, plan: TypeModel, raw: Raw, data: bytes) -> None:
        """Note the order of the maps and extensions in a message that was parsed from these bytes."""
        present = plan.list_fields(raw)
        if any(each.is_extension for each, _ in present):
            rank = _ranks(data)
            self.fields[id(raw)] = raw, sorted(present, key=lambda pair: rank.get(pair[0].number, 0))
        listed = [(plan.by_descriptor[each], value) for each, value in present if each.message_type]
        payloads = _payloads(data) if listed else {}
        for field, value in listed:
            parts = payloads.get(field.number, [])
            if field.is_map:
                self._learn_map(field, value, _by_key(field, parts))
            else:
                for child, part in zip(value, parts, strict=False) if field.repeated else [(value, b"".join(parts))]:
                    self.learn(field.message_type, child, part)

    def _learn_map(self, field: FieldModel, mapping: Any, entries: dict[Any, bytes]) -> None:
        if len(entries) != len(mapping) or any(type(key) is bytes or key not in mapping for key in entries):
            return
        self._keys[id(mapping)] = mapping, list(entries)
        value_field = field.value_field
        for key, entry in entries.items() if value_field.kind == "message" else ():
            self.learn(value_field.message_type, mapping[key], b"".join(_payloads(entry)[value_field.number]))


def in_order_of(plan: TypeModel, data: bytes, model: bytes) -> bytes:
    """Give the map entries and extensions in the engine's bytes of a message the order of other bytes of it."""
    if data == model:
        return data
    records, models, pieces = list(_outermost(data)), _payloads(model), []
    if any(number not in plan.descriptor.fields_by_number for number, *_ in records):
        rank = _ranks(model)
        records.sort(key=lambda record: rank.get(record[0], 0))
    for (number, wire_type), run in groupby(records, lambda record: record[:2]):
        descriptor = field_for(plan.descriptor, number, wire_type)
        if descriptor is None or descriptor.message_type is None:
            pieces += [whole for _, _, whole, _ in run]
            continue
        field = plan.by_descriptor[descriptor]
        parts, others = [value for *_, value in run], models[number]
        if field.is_map:
            own, wanted = _by_key(field, parts), _by_key(field, others)
            parts, others = [own[key] for key in wanted], list(wanted.values())
        for part, other in zip(parts, others if field.repeated else [b"".join(others)], strict=True):
            pieces.append(field.head + field.encode(in_order_of(field.message_type, part, other)))
    return b"".join(pieces)
