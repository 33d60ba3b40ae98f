"""What the parsers share: writing wire bytes into one growing buffer, which the engine then parses."""

from __future__ import annotations

from dynmsg._compiled import byte_primitives, object_primitives
from dynmsg._descriptors.model import FieldModel
from dynmsg._wire import wire


def append_bytes(out: bytearray, field: FieldModel, data: bytes) -> None:
    """Append a whole string or bytes field."""
    byte_primitives.append(out, field.head)
    if len(data) < 0x80:
        byte_primitives.append_byte(out, len(data))
    else:
        byte_primitives.append(out, wire.varint(len(data)))
    byte_primitives.append(out, data)


def append_number(out: bytearray, field: FieldModel, number: float) -> None:
    """Append a whole field whose value has been checked."""
    byte_primitives.append(out, field.head)
    byte_primitives.append(out, field.encode(number))


def begin(out: bytearray, field: FieldModel) -> int:
    """Start a message or a string whose length is not known yet. Return where its content starts, for `finish`."""
    object_primitives.check_interrupt()
    byte_primitives.append(out, field.head)
    byte_primitives.append_byte(out, 0)  # Room for a length below 128, which most are.
    return len(out)


def finish(out: bytearray, field: FieldModel, start: int) -> None:
    size = len(out) - start
    if not field.has_length:  # A group, an item of a MessageSet, or the content of an Any.
        out[start - 1 :] = field.encode(out[start:])
    elif size < 0x80:
        out[start - 1] = size
    else:
        out[start - 1 : start] = wire.varint(size)
