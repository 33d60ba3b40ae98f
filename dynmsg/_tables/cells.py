"""Cells: values without their schema, each with a *kind*. They pickle, and every output of a table is made of them.

| Kind | Value |
| --- | --- |
| `int32`, `int64`, `uint32`, `uint64`, `float`, `double`, `bool`, `string`, `bytes` | Python's own |
| `time`, `duration` | nanoseconds |
| `json` | JSON text, for what has no fixed shape |
| `("list", KIND)`, `("map", KIND, KIND)` | a list; a list of pairs |
| `("struct", ((NAME, KIND), ...))` | a dict |
| None | None, for no match |
"""

from __future__ import annotations

import json
import math
from base64 import b64encode
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

from dynmsg._errors import EncodeError
from dynmsg._formats.style import Style
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages.interface import Field, MessageType, to_bytes, to_raw, type_of
from dynmsg._paths.slots import RepeatedSlot, Slot, Stored, UnknownSlot
from dynmsg._wire.scalar_types import shortest_float32

Kind = Any
Convert = Callable[[Stored], Any]
Spell = Callable[[Kind, bytes], str]  # Gives the text for bytes, or for a string that is not UTF-8.

INTEGERS = "int32", "int64", "uint32", "uint64"
NUMBERS = *INTEGERS, "float", "double"
TIMES = "time", "duration"
OPEN = "open"  # Not a cell's kind: it says that only the data can tell.
_TIME_KINDS = {"Timestamp": "time", "Duration": "duration"}
_MOST_FIELDS = 500  # In one struct, at all depths. The types of a large schema can nest without end.


class Typed(NamedTuple):
    """How stored values become cells. `convert` is None if they are as they are. If `OPEN`, it gives kind and value."""

    kind: Kind
    convert: Convert | None = None

    def cell(self, stored: Stored) -> tuple[Kind, Any]:
        value = stored if self.convert is None else self.convert(stored)
        return value if self.kind is OPEN else (self.kind, value)


def typed(slot: Slot) -> Typed:
    if isinstance(slot, UnknownSlot):
        return Typed(OPEN, _of_unknown)
    view = slot.message_type and slot.message_type.view
    if slot.message_type and view and (view.members or (view.to_map and view.to_list)):
        return Typed(OPEN, _of_plain)
    if slot.message_type:
        return _Shapes().message(slot.message_type)
    assert slot.field is not None
    return (_Shapes().field if isinstance(slot, RepeatedSlot) else _Shapes().element)(slot.field)


def _of_unknown(unknown: Any) -> tuple[Kind, Any]:
    value = unknown[1]
    return (
        ("uint64", value) if type(value) is int else ("bytes", value if type(value) is bytes else value.toByteArray())
    )


def _of_plain(message: Any) -> tuple[Kind, Any]:
    """Return the cell of a `Value`, or of a tensor, which is nested lists."""
    message_type = type_of(message)
    plain = message_type.view.plain(message)
    if plain is None or isinstance(plain, (bool, int, float, str)):
        return {type(None): None, bool: "bool", str: "string"}.get(type(plain), "double"), plain
    if not hasattr(plain, "ndim") or plain.dtype.kind == "c":
        return "json", _json_text(message)
    kind = message_type.view.members["values"].kind(message)
    array = plain[plain.dtype.names[0]] if plain.dtype.names else plain
    for _ in range(array.ndim):
        kind = "list", kind
    return kind, array.tolist()


def _json_text(message: Any) -> str:
    from dynmsg._formats.json import json_out

    return str(json_out.printed(to_raw(message), style=Style(proto_names=True, compact=True))[0], "utf-8").rstrip("\n")


class _Shapes:
    """Works out the kinds of the fields in one column. A type inside itself, or past the limit, is JSON."""

    def __init__(self) -> None:
        self._around: list[MessageType] = []
        self._room = _MOST_FIELDS

    def field(self, field: Field) -> Typed:
        kind, convert = one = self.element(field)
        if field.is_map:
            both = "map", self.element(field.key_field).kind, kind
            return Typed(both, lambda entries: [(key, one.cell(value)[1]) for key, value in entries.items()])
        if field.repeated:
            return Typed(("list", kind), list if convert is None else lambda items: list(map(convert, items)))
        return one

    def element(self, field: Field) -> Typed:
        if field.holds_messages:
            return self.message(field.value_type)
        field = field.value_field
        if field.kind == "enum":
            names = field.enum_names
            return Typed("string", lambda number: names.get(number) or str(number))
        if field.hex_size:
            return Typed("string", bytes.hex)
        if field.kind != "integer":
            return Typed(field.kind)
        return Typed(f"{'' if field.range.low else 'u'}int{64 if field.is_64_bits else 32}")

    def message(self, message_type: MessageType) -> Typed:
        name, view = message_type.well_known, message_type.view
        if name in _TIME_KINDS:
            return Typed(_TIME_KINDS[name], _nanoseconds)
        if name == "FieldMask" or (view and view.wraps):
            kind, convert = self.field(only := message_type.fields[0])
            return Typed(kind, only.stored if convert is None else lambda message: convert(only.stored(message)))
        if message_type.is_schemaless:
            return Typed("bytes", to_bytes)
        if name or message_type in self._around or not 0 < len(message_type.fields) <= self._room:
            return Typed("json", _json_text)
        self._room -= len(message_type.fields)
        self._around.append(message_type)
        parts = [(field, self.field(field)) for field in message_type.fields]
        self._around.pop()

        def as_struct(message: Any) -> dict[str, object]:
            present = ((field, part) for field, part in parts if not field.has_presence or field.has(message))
            return {field.key: part.cell(field.stored(message))[1] for field, part in present}

        return Typed(("struct", tuple((field.key, part.kind) for field, part in parts)), as_struct)


def _nanoseconds(message: Any) -> int:
    form = STRING_FORMS[type_of(message).well_known]
    if form.write(message) is None:
        raise EncodeError(f"expected {form.description}, got {message.seconds} seconds and {message.nanos} nanos")
    return int(message.seconds * 10**9 + message.nanos)


def common_kind(kinds: Iterable[Kind]) -> Kind:
    """Return the kind that holds the values of several: a wider number, or else JSON."""
    distinct = {kind for kind in kinds if kind is not None}
    if len(distinct) <= 1:
        return next(iter(distinct), None)
    if all(kind[0] == "list" for kind in distinct):
        return "list", common_kind(kind[1] for kind in distinct)
    if distinct <= set(INTEGERS):
        return "uint64" if distinct == {"uint32", "uint64"} else "int64"
    return "double" if distinct <= set(NUMBERS) else "json"


def widened(kind: Kind, value: Any, wider: Kind) -> Any:
    """Return a cell's value as one of a kind that `common_kind` gave."""
    if value is None or kind == wider or wider in NUMBERS:
        return value
    if wider == "json":
        return json.dumps(jsonable(kind, value), ensure_ascii=False)
    return [widened(kind[1], element, wider[1]) for element in value]


def list_cell(cells: list[tuple[Kind, Any]]) -> tuple[Kind, Any]:
    """Return the cell of a column whose path can match several times."""
    common = common_kind(kind for kind, _ in cells)
    return ("list", common), [widened(kind, value, common) for kind, value in cells]


def base64_of(data: bytes) -> str:
    return b64encode(data).decode()


def spelled_for_json(kind: Kind, data: bytes) -> str:
    """Spell bytes in base64, and a string's stray bytes as lone surrogates, as a message in JSON has them."""
    return data.decode(errors="surrogateescape") if kind == "string" else base64_of(data)


def jsonable(kind: Kind, value: Any, spell_bytes: Spell = spelled_for_json) -> Any:
    """Return a cell as protobuf's JSON has it, but with every integer as a number, as tools for tables need."""
    if value is None:
        return None
    if isinstance(kind, tuple):
        if kind[0] == "list":
            return [jsonable(kind[1], element, spell_bytes) for element in value]
        if kind[0] == "map":
            return {jsonable(kind[1], key, spell_bytes): jsonable(kind[2], item, spell_bytes) for key, item in value}
        return {name: jsonable(part, value[name], spell_bytes) for name, part in kind[1] if name in value}
    if type(value) is bytes:  # Also a string that is not UTF-8.
        return spell_bytes(kind, value)
    if type(value) is float:
        if not math.isfinite(value):
            return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
        return shortest_float32(value) if kind == "float" else value
    if kind in TIMES:
        sign = -1 if kind == "duration" and value < 0 else 1
        seconds, nanos = divmod(sign * value, 10**9)
        form = STRING_FORMS["Timestamp" if kind == "time" else "Duration"]
        return form.write(SimpleNamespace(seconds=sign * seconds, nanos=sign * nanos))
    return json.loads(value) if kind == "json" else value
