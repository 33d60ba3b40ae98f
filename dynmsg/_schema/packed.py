"""The types that a message holds in its Anys, which its own descriptor does not lead to."""

from __future__ import annotations

from dynmsg._descriptors.engine import Descriptor, field_for
from dynmsg._descriptors.pools import current_notes
from dynmsg._descriptors.well_known_types import packed_descriptor
from dynmsg._wire import wire

ANY = "google.protobuf.Any"


def _is_any(descriptor: Descriptor) -> bool:
    return bool(descriptor.full_name == ANY)


def packed_types(descriptor: Descriptor, data: bytes) -> list[Descriptor]:
    """Return the types that the Anys in a message's bytes name and its pool has. Anys inside Anys count too."""
    notes = current_notes(descriptor)
    if not notes.can_hold(descriptor, _is_any):
        return []
    found: dict[str, Descriptor | None] = {}
    pending = [(descriptor, wire.split(data), 0)]
    while pending:
        holder, records, depth = pending.pop()
        if records is None or depth > wire.MAX_DEPTH:
            continue
        if holder.full_name == ANY:
            parts = {part.field_number: part.data for part in records if part.wire_type == wire.LENGTH}
            url = str(parts.get(1, b""), "utf-8", "replace")
            if url not in found:
                found[url] = packed_descriptor(descriptor, url)
            if (content := found[url]) and current_notes(content).can_hold(content, _is_any):
                pending.append((content, wire.split(parts.get(2, b"")), depth + 1))
            continue
        for record in records:
            field = field_for(holder, record.field_number, record.wire_type)
            if field and field.message_type and notes.can_hold(field.message_type, _is_any):
                inside = wire.split(record.data) if record.wire_type == wire.LENGTH else record.data
                pending.append((field.message_type, inside, depth + 1))
    return list(dict.fromkeys(filter(None, found.values())))
