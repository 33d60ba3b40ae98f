"""The matches of a path as exact values, for scripts."""

from __future__ import annotations

import json
import math
from base64 import b64encode
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any, BinaryIO

from dynmsg._errors import ArgumentValueError
from dynmsg._files.tables import FORMATS
from dynmsg._formats.style import Style
from dynmsg._messages.interface import Message, to_raw, type_of
from dynmsg._paths.places import Place
from dynmsg._paths.slots import ListSlot, MapSlot, MessageSlot, Slot, UnknownSlot
from dynmsg._wire.scalar_types import shortest_float32, utf8_of

Item = bytes | Message  # A scalar as it is printed, or a message.


def items(matches: Iterator[tuple[int, list[Place]]], format: str | None) -> Iterator[Item]:
    """Yield the values of each match. A list with no elements gives empty bytes, which show that there was one."""
    for place in (place for _, places in matches for place in places):
        if isinstance(place.slot, ListSlot) and not len(place.value):
            yield b""
        for value in _values(place):
            slot, stored = _as_scalar(*value) if format is None else value
            yield stored if isinstance(slot, MessageSlot) else _spelled(slot, stored, format)


def write(found: Iterator[Item], stream: BinaryIO, format: str | None, style: Style) -> None:
    """Write one scalar a line, and each run of messages as a stream, which is YAML if no format is given."""
    for are_scalars, run in groupby((each for each in found if each != b""), lambda item: type(item) is bytes):
        _write_run(run, are_scalars, stream, format, style)


def _write_run(run: Iterator[Any], are_scalars: bool, stream: BinaryIO, format: str | None, style: Style) -> None:
    if are_scalars:
        stream.writelines(run)
        return
    from dynmsg._documents.destination import write_several

    first = next(run)
    usual = "text" if type_of(first).is_schemaless else "yaml"
    write_several(stream, chain([first], run), format or usual, style=style)


def _values(place: Place) -> Iterator[tuple[Slot, Any]]:
    if isinstance(place.slot, ListSlot):
        element = place.slot.element
        yield from ((element, value) for value in place.value)
    else:
        yield place.slot, place.value


def _as_scalar(slot: Slot, stored: Any) -> tuple[Slot, Any]:
    """Return a well-known message whose form is a scalar as that scalar, and any other value as it is."""
    if not isinstance(slot, MessageSlot) or type_of(stored).well_known in ("", "Any", "Struct", "ListValue"):
        return slot, stored
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.well_known import STRING_FORMS

    raw, kind = to_raw(stored), type_of(stored).well_known
    value: Any
    if kind in STRING_FORMS:
        value = STRING_FORMS[kind].write(raw)  # None if it is out of range.
    elif kind != "Value":
        value = shortest_float32(raw.value) if kind == "FloatValue" else raw.value
    elif (held := raw.WhichOneof("kind")) == "number_value" and math.isfinite(raw.number_value):
        value = Writer().of_message(raw)  # A whole number has no ".0".
    elif held in (None, "struct_value", "list_value"):
        value = None
    else:
        value = "null" if held == "null_value" else getattr(raw, held)
    return (slot, stored) if value is None else (Slot(), value)


def _spelled(slot: Slot, stored: Any, to: str | None) -> bytes:
    if isinstance(slot, UnknownSlot):
        stored = stored[1].toByteArray() if hasattr(stored[1], "toByteArray") else stored[1]
        if to == "json" and isinstance(stored, bytes):
            return b'"%s"\n' % b64encode(stored)
    if to and not FORMATS[to].is_text:
        if to != "binary" or not isinstance(stored, (str, bytes)):
            raise ArgumentValueError(f"this value cannot be written as {to}: it is {slot}")
        return utf8_of(stored)
    if isinstance(slot, MapSlot) or (to and slot.field):
        return _formatted(slot, stored, to or "yaml").rstrip("\n").encode(errors="backslashreplace") + b"\n"
    descriptor = slot.field and slot.field.value_descriptor
    if descriptor and descriptor.enum_type and (value := descriptor.enum_type.values_by_number.get(stored)):
        stored = value.name
    elif descriptor and descriptor.type == descriptor.TYPE_FLOAT:
        stored = shortest_float32(stored)
    return utf8_of(stored if isinstance(stored, (str, bytes)) else repr(stored).lower()) + b"\n"


def _formatted(slot: Slot, stored: Any, to: str) -> str:
    from dynmsg._formats.protojson.tree_out import Writer
    from dynmsg._formats.text import text_out
    from dynmsg._formats.yaml import yaml_out

    field, writer = slot.field, Writer(json=to != "yaml")
    assert field is not None
    if isinstance(slot, MapSlot):
        entries = {key: to_raw(value) if field.holds_messages else value for key, value in stored.items()}
        if to == "text":
            return text_out.render_map(field, entries)
        node = writer.of_map(entries, field)
    elif to == "text":
        return text_out.spell(field.value_field, stored)
    else:
        node = writer.of_element(stored, field)
    return (
        yaml_out.dump(node, flow=not isinstance(slot, MapSlot))
        if to == "yaml"
        else json.dumps(node, ensure_ascii=False)
    )
