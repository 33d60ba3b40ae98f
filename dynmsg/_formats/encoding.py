"""What the parsers share: writing wire bytes into one growing buffer, which the engine then parses."""

from __future__ import annotations

from typing import Any

from dynmsg._compiled import byte_primitives, float_primitives, object_primitives, text_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._wire import wire

_VARINT, _FIXED64, _LENGTH = wire.VARINT, wire.FIXED64, wire.LENGTH  # Compiled code needs constants of its own.


def append_bytes(out: bytearray, field: FieldModel, data: bytes) -> None:
    """Append a whole string or bytes field."""
    byte_primitives.append(out, field.head)
    byte_primitives.append_varint(out, len(data))
    byte_primitives.append(out, data)


def append_text(out: bytearray, field: FieldModel, text: str) -> None:
    if object_primitives.is_ascii(text):
        byte_primitives.append(out, field.head)
        byte_primitives.append_varint(out, len(text))
        text_primitives.append_utf8(out, text, 0, len(text))
    else:
        append_bytes(out, field, text.encode())


def append_number(out: bytearray, field: FieldModel, number: Any) -> None:
    """Append a whole field whose value has been checked."""
    byte_primitives.append(out, field.head)
    append_bare_number(out, field, number)


def append_bare_number(out: bytearray, field: FieldModel, number: Any) -> None:
    if field.wire_type == _VARINT and not field.is_zigzag and number >= 0:
        byte_primitives.append_varint(out, number)
    elif field.is_real and -1e38 < number < 1e38:
        float_primitives.append_real(out, number, field.wire_type == _FIXED64)
    else:
        byte_primitives.append(out, field.encode(number))


def begin(out: bytearray, field: FieldModel) -> int:
    """Start a message or a string whose length is not known yet. Return where its content starts, for `finish`."""
    object_primitives.check_interrupt()
    byte_primitives.append(out, field.head)
    byte_primitives.append_byte(out, 0)  # Room for a length below 128, which most are.
    return len(out)


def begin_packed(out: bytearray, field: FieldModel) -> int:
    """Start a packed list, for `finish_length`."""
    number = field.number
    byte_primitives.append_varint(out, number << 3 | _LENGTH)
    byte_primitives.append_byte(out, 0)
    return len(out)


def finish(out: bytearray, field: FieldModel, start: int) -> None:
    if field.has_length:
        finish_length(out, start)
    else:  # A group, an item of a MessageSet, or the content of an Any.
        out[start - 1 :] = field.encode(out[start:])


def finish_length(out: bytearray, start: int) -> None:
    size = len(out) - start
    if size < 0x80:
        out[start - 1] = size
    else:
        out[start - 1 : start] = wire.varint(size)
