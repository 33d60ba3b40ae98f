"""The types that a message holds in its Anys, which its own descriptor does not lead to."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from dynmsg._descriptors.engine import Descriptor, all_fields, field_for, reachable
from dynmsg._wire import wire

ANY = "google.protobuf.Any"


@lru_cache(maxsize=256)
def _ways_to_any(descriptor: Descriptor) -> frozenset[str]:
    """Return the names of those types in a type that are an Any or can contain one."""
    holders = defaultdict(set)
    for name, each in (types := reachable(descriptor)).items():
        for field in all_fields(each):
            if field.message_type:
                holders[field.message_type.full_name].add(name)
    found = {ANY} & types.keys()
    pending = list(found)
    while pending:
        fresh = holders[pending.pop()] - found
        found |= fresh
        pending += fresh
    return frozenset(found)


def packed_types(descriptor: Descriptor, data: bytes) -> list[Descriptor]:
    """Return the types that the Anys in a message's bytes name and its pool has. Anys inside Anys count too."""
    if not (ways := _ways_to_any(descriptor)):
        return []
    pool = descriptor.file.pool
    found: dict[bytes, Descriptor | None] = {}
    pending = [(descriptor, wire.split(data), ways, 0)]
    while pending:
        holder, records, ways, depth = pending.pop()
        if records is None or depth > wire.MAX_DEPTH:
            continue
        if holder.full_name == ANY:
            parts = {each.field_number: each.data for each in records if each.wire_type == wire.LENGTH}
            name = parts.get(1, b"").rpartition(b"/")[2]
            if name not in found:
                try:
                    found[name] = pool.FindMessageTypeByName(name.decode("ascii"))
                except (KeyError, ValueError):
                    found[name] = None
            if (content := found[name]) and (inner := _ways_to_any(content)):
                pending.append((content, wire.split(parts.get(2, b"")), inner, depth + 1))
            continue
        for record in records:
            field = field_for(holder, record.field_number, record.wire_type)
            if field and field.message_type and field.message_type.full_name in ways:
                inside = wire.split(record.data) if record.wire_type == wire.LENGTH else record.data
                pending.append((field.message_type, inside, ways, depth + 1))
    return [each for each in found.values() if each]
