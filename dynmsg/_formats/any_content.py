"""The content of an Any, which text, JSON and YAML write as a message although the wire format holds it as bytes."""

from __future__ import annotations

import copy

from google.protobuf.unknown_fields import UnknownFieldSet

from dynmsg._descriptors.engine import Raw
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import ParseError
from dynmsg._formats.any_order import in_order_of
from dynmsg._wire import wire


def content_field(holder: TypeModel, url: str) -> FieldModel | None:
    """Return a stand-in field that holds a message of the URL's type, if the schema has it. `holder` is Any itself."""
    content = holder.packed_type(url)
    if content is None:
        return None
    url_field, value_field = holder.fields
    field = copy.copy(value_field)
    field.kind, field.packed_url, field.type_name, field.message_type = "message", url, content.name, content
    field.text_name, field.step, field.value_field = f"[{url}]", f".({content.name})", field
    field.head = url_field.head + url_field.encode(url.encode()) + value_field.head
    # An Any compares by its bytes, so these must not depend on the order in which fields were written.
    field.encode = lambda data: value_field.encode(
        in_order_of(content, content.serialize(content.parse(data)), bytes(data))
    )
    return field


def unpack(holder: TypeModel, raw: Raw, depth: int) -> tuple[FieldModel, Raw] | None:
    """Return an Any's stand-in field and its content, or None if only its bytes can be written without loss."""
    field = content_field(holder, raw.type_url)
    if field is None:
        return None
    try:
        message = field.message_type.parse(raw.value)
    except ParseError:
        return None
    return (field, message) if _is_writable(field.message_type, message, depth + 1) else None


def _is_writable(model: TypeModel, raw: Raw, depth: int) -> bool:
    """Say whether a message at a depth stays within the limit and has no unknown fields."""
    if depth > wire.MAX_DEPTH or len(UnknownFieldSet(raw)):
        return False
    for descriptor, value in model.list_fields(raw):
        field, below = model.by_descriptor[descriptor], depth + 1
        children = value if field.repeated else [value]
        if field.is_map:
            if below > wire.MAX_DEPTH:
                return False
            children = [child for _, child in field.entries(value, raw)]
            field, below = field.value_field, below + 1
        if field.kind == "message" and not all(_is_writable(field.message_type, child, below) for child in children):
            return False
    return True
