"""The order of map entries inside an Any.

An Any compares by its bytes, and writers put map entries in any order. So that its content comes back from text, JSON
or YAML as the same bytes, entries are printed in the order that they have there, and stored in the order that they are
read in. The engine keeps neither.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

from dynmsg._formats import wire
from dynmsg._formats.binary_fields import field_for, fields
from dynmsg._formats.descriptors import Raw

if TYPE_CHECKING:
    from dynmsg._formats.plans import Field, Plan


def _payloads(data: bytes) -> dict[int, list[bytes]]:
    payloads = defaultdict(list)
    for record in wire.split(data) or ():
        if record.wire_type == wire.LENGTH:
            payloads[record.field_number].append(record.data)
    return payloads


def _by_key(field: Field, entries: list[bytes]) -> dict[Any, bytes]:
    return {field.child.parse(entry).key: entry for entry in entries}


class MapOrder:
    """What a printer has learned about the maps of the Anys that it has entered."""

    def __init__(self) -> None:
        self._keys: dict[int, tuple[Any, list[Any]]] = {}  # By the id of the engine's map, which is held beside it.

    def entries(self, field: Field, mapping: Any, owner: Raw) -> list[tuple[Any, Any]]:
        """Return a map's items in the order that was learned, or else sorted by key."""
        if id(mapping) not in self._keys:
            return field.entries(mapping, owner)
        return [(key, mapping[key]) for key in self._keys.pop(id(mapping))[1]]

    def learn(self, plan: Plan, raw: Raw, data: bytes) -> None:
        """Note the order of the maps in a message that was parsed from these bytes."""
        listed = [(plan.by_descriptor[each], value) for each, value in plan.list_fields(raw) if each.message_type]
        payloads = _payloads(data) if listed else {}
        for field, value in listed:
            parts = payloads.get(field.number, [])
            if field.is_map:
                self._learn_map(field, value, _by_key(field, parts))
            else:
                for child, part in zip(value, parts, strict=False) if field.repeated else [(value, b"".join(parts))]:
                    self.learn(field.child, child, part)

    def _learn_map(self, field: Field, mapping: Any, entries: dict[Any, bytes]) -> None:
        if len(entries) != len(mapping) or any(type(key) is bytes or key not in mapping for key in entries):
            return
        self._keys[id(mapping)] = mapping, list(entries)
        value_field = field.child.fields[1]
        for key, entry in entries.items() if value_field.kind == "message" else ():
            self.learn(value_field.child, mapping[key], b"".join(_payloads(entry)[value_field.number]))


def in_order_of(plan: Plan, data: bytes, model: bytes) -> bytes:
    """Give the map entries in the engine's bytes of a message the order that they have in other bytes of it."""
    spans = [] if data == model else list(fields(data))
    if not spans or any(wire_type == wire.START_GROUP for _, wire_type, *_ in spans):
        return data
    models, pieces = _payloads(model), []
    for (number, wire_type), run in groupby(spans, lambda span: span[:2]):
        places = [span[2:] for span in run]
        descriptor = field_for(plan.descriptor, number, wire_type)
        if descriptor is None or descriptor.message_type is None:
            pieces.append(data[places[0][0] : places[-1][2]])
            continue
        field = plan.by_descriptor[descriptor]
        parts, others = [data[start:end] for _, start, end in places], models[number]
        if field.is_map:
            own, wanted = _by_key(field, parts), _by_key(field, others)
            parts, others = [own[key] for key in wanted], list(wanted.values())
        for part, other in zip(parts, others if field.repeated else [b"".join(others)], strict=True):
            pieces.append(wire.delimited(number, in_order_of(field.child, part, other)))
    return b"".join(pieces)
