"""The types that a message holds in its Anys, which its own descriptor does not lead to."""

from __future__ import annotations

from functools import lru_cache

from dynmsg._descriptors.engine import Descriptor, field_for, leading_to
from dynmsg._descriptors.well_known_types import packed_descriptor
from dynmsg._wire import wire

ANY = "google.protobuf.Any"


@lru_cache(maxsize=256)
def _ways_to_any(descriptor: Descriptor) -> frozenset[str]:
    """Return the names of the types within a type that are an Any or can contain one."""
    leads = leading_to(descriptor, lambda inner: inner.full_name == ANY)
    return frozenset(name for name in leads if leads[name])


def packed_types(descriptor: Descriptor, data: bytes) -> list[Descriptor]:
    """Return the types that the Anys in a message's bytes name and its pool has. Anys inside Anys count too."""
    if not (ways := _ways_to_any(descriptor)):
        return []
    found: dict[str, Descriptor | None] = {}
    pending = [(descriptor, wire.split(data), ways, 0)]
    while pending:
        holder, records, ways, depth = pending.pop()
        if records is None or depth > wire.MAX_DEPTH:
            continue
        if holder.full_name == ANY:
            parts = {part.field_number: part.data for part in records if part.wire_type == wire.LENGTH}
            url = str(parts.get(1, b""), "utf-8", "replace")
            if url not in found:
                found[url] = packed_descriptor(descriptor, url)
            if (content := found[url]) and (inner := _ways_to_any(content)):
                pending.append((content, wire.split(parts.get(2, b"")), inner, depth + 1))
            continue
        for record in records:
            field = field_for(holder, record.field_number, record.wire_type)
            if field and field.message_type and field.message_type.full_name in ways:
                inside = wire.split(record.data) if record.wire_type == wire.LENGTH else record.data
                pending.append((field.message_type, inside, ways, depth + 1))
    return list(dict.fromkeys(filter(None, found.values())))
