"""The content of an Any, which text, JSON and YAML write as a message although the wire format holds it as bytes."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby, zip_longest

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import ParseError
from dynmsg._wire import wire
from dynmsg._wire.reader import spans
from dynmsg._wire.unknown_sets import has_unknown_near_top, unknown_in

_NEAR_TOP = 60  # The levels that `has_unknown_near_top` surely sees.
_MOST_URLS = 1000  # How many stand-in fields a schema remembers. A file may have any number of prefixes.


def content_field(holder: TypeModel, url: str) -> FieldModel | None:
    """Return a stand-in field that holds a message of the URL's type, if the schema has it. `holder` is Any itself."""
    if url in holder.content_fields:
        return holder.content_fields[url]
    content = holder.packed_type(url)
    if content is None:
        return None
    url_field, value_field = holder.fields
    field = FieldModel(value_field.descriptor, holder)
    field.kind = "message"
    field.is_message = field.holds_messages = True
    field.message_type = content
    field.type_name = content.name
    field.step = f".({content.name})"
    field.packed_url = url
    field.text_name = f"[{url}]"
    field.text_label = f"[{url}] {{\n".encode()
    # On the wire it is both fields of the Any.
    field.head = url_field.head + url_field.encode(url.encode()) + value_field.head
    field.has_length = False
    field.encode = lambda data: value_field.encode(content_bytes(content, content.parse(data), bytes(data)))
    if len(holder.content_fields) < _MOST_URLS:
        holder.content_fields[url] = field
    return field


def content_bytes(model: TypeModel, content: RawMessage, original: bytes) -> bytes:
    """Return the content of an Any as the engine writes it, but with map entries and extensions in their old order.

    An Any compares by its bytes, and writers differ in where they put those two. They are printed in the order that
    they have, and stored in the order that they are read in, so that an Any comes back from a text as it was.
    """
    return _in_order_of(model, model.serialize(content), original)


def _in_order_of(model: TypeModel, data: bytes, original: bytes) -> bytes:
    if data == original:
        return data
    ranks: dict[int, int] = {}  # The order of the numbers in the original.
    original_parts = defaultdict(list)
    for number, _, _, start, stop, _ in spans(original):
        ranks.setdefault(number, len(ranks))
        original_parts[number].append(original[start:stop])
    fields = list(spans(data))
    if any(number not in model.descriptor.fields_by_number for number, *_ in fields):  # It has extensions.
        fields.sort(key=lambda span: ranks.get(span[0], 0))
    pieces = []
    for (number, wire_type), run in groupby(fields, lambda span: span[:2]):
        field = model.field_for(number, wire_type)
        if field is None or field.kind != "message":
            pieces += [data[offset:end] for _, _, offset, _, _, end in run]
            continue
        parts = [data[start:stop] for _, _, _, start, stop, _ in run]
        for part, counterpart in _with_counterparts(field, parts, original_parts[number]):
            pieces.append(field.head + field.encode(_in_order_of(field.message_type, part, counterpart or part)))
    return b"".join(pieces)


def _with_counterparts(field: FieldModel, parts: list[bytes], originals: list[bytes]) -> list[tuple[bytes, bytes]]:
    """Pair the messages of a field with their original bytes. A map's entries come in their original order."""
    if field.is_map:
        own = {field.message_type.parse(entry).key: entry for entry in parts}
        wanted = {field.message_type.parse(entry).key: entry for entry in originals}
        pairs = [(own[key], entry) for key, entry in wanted.items() if key in own]
        return pairs + [(entry, entry) for key, entry in own.items() if key not in wanted]
    if not field.repeated:  # A message that is there several times is merged.
        return list(zip_longest(parts, [b"".join(originals)], fillvalue=b""))
    # The original has more elements if a oneof's other member has replaced some.
    return list(zip_longest(parts, originals[-len(parts) :], fillvalue=b""))


def unpack(holder: TypeModel, raw: Raw, depth: int) -> tuple[FieldModel, Raw] | None:
    """Return an Any's stand-in field and its content, or None if only its bytes can be written without loss."""
    field = content_field(holder, raw.type_url)
    if field is None:
        return None
    try:
        message = field.message_type.parse(raw.value)
    except ParseError:
        return None
    is_writable = not has_unknown_near_top(message) and _is_writable(field.message_type, message, depth + 1)
    return (field, message) if is_writable else None


def _is_writable(model: TypeModel, raw: RawMessage, depth: int) -> bool:
    """Say whether a message at a depth stays within the limit and has no unknown fields far down."""
    if depth > wire.MAX_DEPTH or (depth > _NEAR_TOP and len(unknown_in(raw))):
        return False
    for descriptor, value in model.list_fields(raw):
        field = model.by_descriptor[descriptor]
        below = depth + 1
        children = value if field.repeated else [value]
        if field.is_map:
            if below > wire.MAX_DEPTH:
                return False
            children = [child for _, child in field.entries(value, raw)]
            field = field.value_field
            below += 1
        if field.kind == "message" and not all(_is_writable(field.message_type, child, below) for child in children):
            return False
    return True
