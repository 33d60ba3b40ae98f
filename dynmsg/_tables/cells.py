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
from functools import partial
from types import SimpleNamespace
from typing import Literal, NamedTuple, Protocol, TypeAlias

from dynmsg._errors import EncodeError
from dynmsg._formats.style import Style
from dynmsg._formats.well_known import STRING_FORMS, StringForm
from dynmsg._messages.interface import Field, MessageType, State, UnknownFieldSet, to_bytes, to_raw, type_of
from dynmsg._paths.slots import RepeatedSlot, Slot, Stored, UnknownSlot
from dynmsg._wire.scalar_types import shortest_float32

ListKind: TypeAlias = tuple[Literal["list"], "Kind"]
MapKind: TypeAlias = tuple[Literal["map"], "Kind", "Kind"]
StructKind: TypeAlias = tuple[Literal["struct"], tuple[tuple[str, "Kind"], ...]]
Kind: TypeAlias = str | ListKind | MapKind | StructKind | None
Cell = tuple[Kind, object]
Convert = Callable[[Stored], object]
Spell = Callable[[Kind, bytes], str]  # Gives the text for bytes, or for a string that is not UTF-8.

INTEGERS = "int32", "int64", "uint32", "uint64"
NUMBERS = *INTEGERS, "float", "double"
TIMES = "time", "duration"
OPEN = "open"  # Not a cell's kind: it says that only the data can tell.
_TIME_KINDS = {"Timestamp": "time", "Duration": "duration"}
_PLAIN_KINDS: dict[type, Kind] = {type(None): None, bool: "bool", str: "string"}
_MOST_FIELDS = 500  # In one struct, at all depths. The types of a large schema can nest without end.


class Typed(NamedTuple):
    """How stored values become cells. `convert` is None if they are as they are. If `OPEN`, it gives kind and value."""

    kind: Kind
    convert: Convert | None = None

    def cell(self, stored: Stored) -> Cell:
        value = stored if self.convert is None else self.convert(stored)
        if self.kind is OPEN:
            assert isinstance(value, tuple)
            return value
        return self.kind, value


def typed(slot: Slot) -> Typed:
    if isinstance(slot, UnknownSlot):
        return Typed(OPEN, _of_unknown)
    if slot.message_type:
        view = slot.message_type.view
        if view and (view.members or (view.to_map and view.to_list)):
            return Typed(OPEN, _of_plain)
        return _Shapes().message(slot.message_type)
    assert slot.field is not None
    if isinstance(slot, RepeatedSlot):
        return _Shapes().field(slot.field)
    return _Shapes().element(slot.field)


def _of_unknown(unknown: tuple[int, int | bytes | UnknownFieldSet]) -> Cell:
    _, value = unknown
    if isinstance(value, int):
        return "uint64", value
    if isinstance(value, bytes):
        return "bytes", value
    return "bytes", value.toByteArray()


def _of_plain(message: State) -> Cell:
    """Return the cell of a `Value`, or of a tensor, which is nested lists."""
    message_type = type_of(message)
    plain = message_type.view.plain(message)
    if plain is None or isinstance(plain, (bool, int, float, str)):
        return _PLAIN_KINDS.get(type(plain), "double"), plain
    if not hasattr(plain, "ndim") or plain.dtype.kind == "c":
        return "json", _json_text(message)
    kind = message_type.view.members["values"].kind(message)
    array = plain[plain.dtype.names[0]] if plain.dtype.names else plain
    for _ in range(array.ndim):
        kind = "list", kind
    return kind, array.tolist()


def _json_text(message: State) -> str:
    from dynmsg._formats.json import json_out

    data = json_out.printed(to_raw(message), style=Style(proto_names=True, compact=True))[0]
    return str(data, "utf-8").rstrip("\n")


class _Shapes:
    """Works out the kinds of the fields in one column. A type inside itself, or past the limit, is JSON."""

    def __init__(self) -> None:
        self._around: list[MessageType] = []
        self._room = _MOST_FIELDS

    def field(self, field: Field) -> Typed:
        one = self.element(field)
        kind, convert = one
        if field.is_map:
            both: MapKind = ("map", self.element(field.key_field).kind, kind)
            return Typed(both, lambda entries: [(key, one.cell(value)[1]) for key, value in entries.items()])
        if not field.repeated:
            return one
        if convert is None:
            return Typed(("list", kind), list)
        return Typed(("list", kind), lambda items: list(map(convert, items)))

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
        bits = 64 if field.is_64_bits else 32
        return Typed(f"int{bits}" if field.range.low < 0 else f"uint{bits}")

    def message(self, message_type: MessageType) -> Typed:
        name, view = message_type.well_known, message_type.view
        if name in _TIME_KINDS:
            return Typed(_TIME_KINDS[name], partial(_nanoseconds, STRING_FORMS[name]))
        if name == "FieldMask" or (view and view.wraps):
            only = message_type.fields[0]
            kind, convert = self.field(only)
            if convert is None:
                return Typed(kind, only.stored)
            return Typed(kind, lambda message: convert(only.stored(message)))
        if message_type.is_schemaless:
            return Typed("bytes", to_bytes)
        if name or message_type in self._around or not 0 < len(message_type.fields) <= self._room:
            return Typed("json", _json_text)
        self._room -= len(message_type.fields)
        self._around.append(message_type)
        parts = [(field, self.field(field)) for field in message_type.fields]
        self._around.pop()

        def as_struct(message: State) -> dict[str, object]:
            present = ((field, part) for field, part in parts if not field.has_presence or field.has(message))
            return {field.key: part.cell(field.stored(message))[1] for field, part in present}

        return Typed(("struct", tuple((field.key, part.kind) for field, part in parts)), as_struct)


class _TimeMessage(Protocol):
    """A `Timestamp` or a `Duration`."""

    seconds: int
    nanos: int


def _nanoseconds(form: StringForm, message: _TimeMessage) -> int:
    if form.write(message) is None:
        raise EncodeError(f"expected {form.description}, got {message.seconds} seconds and {message.nanos} nanos")
    return message.seconds * 10**9 + message.nanos


def common_kind(kinds: Iterable[Kind]) -> Kind:
    """Return the kind that holds the values of several: a wider number, or else JSON."""
    distinct = {kind for kind in kinds if kind is not None}
    if len(distinct) <= 1:
        return next(iter(distinct), None)
    of_elements = [kind[1] for kind in distinct if isinstance(kind, tuple) and kind[0] == "list"]
    if len(of_elements) == len(distinct):
        return "list", common_kind(of_elements)
    if distinct <= set(INTEGERS):
        return "uint64" if distinct == {"uint32", "uint64"} else "int64"
    return "double" if distinct <= set(NUMBERS) else "json"


def widened(kind: Kind, value: object, wider: Kind) -> object:
    """Return a cell's value as one of a kind that `common_kind` gave."""
    if value is None or kind == wider or wider in NUMBERS:
        return value
    if wider == "json":
        return json.dumps(jsonable(kind, value), ensure_ascii=False)
    assert isinstance(value, list)
    own, common = element_kind(kind), element_kind(wider)
    return [widened(own, element, common) for element in value]


def element_kind(kind: Kind) -> Kind:
    """Return the kind of a list's elements, or of a map's values."""
    assert isinstance(kind, tuple)
    assert kind[0] != "struct"
    return kind[-1]


def list_cell(cells: list[Cell]) -> Cell:
    """Return the cell of a column whose path can match several times."""
    common = common_kind(kind for kind, _ in cells)
    return ("list", common), [widened(kind, value, common) for kind, value in cells]


def base64_of(data: bytes) -> str:
    return b64encode(data).decode()


def spelled_for_json(kind: Kind, data: bytes) -> str:
    """Spell bytes in base64, and a string's stray bytes as lone surrogates, as a message in JSON has them."""
    return data.decode(errors="surrogateescape") if kind == "string" else base64_of(data)


def jsonable(kind: Kind, value: object, spell_bytes: Spell = spelled_for_json) -> object:
    """Return a cell as protobuf's JSON has it, but with every integer as a number, as tools for tables need."""
    if value is None:
        return None
    if isinstance(kind, tuple):
        if kind[0] == "struct":
            assert isinstance(value, dict)
            return {name: jsonable(part, value[name], spell_bytes) for name, part in kind[1] if name in value}
        assert isinstance(value, list)
        if kind[0] == "list":
            return [jsonable(kind[1], element, spell_bytes) for element in value]
        return {jsonable(kind[1], key, spell_bytes): jsonable(kind[2], item, spell_bytes) for key, item in value}
    if type(value) is bytes:  # Also a string that is not UTF-8.
        return spell_bytes(kind, value)
    if type(value) is float:
        if math.isfinite(value):
            return shortest_float32(value) if kind == "float" else value
        return json.dumps(value)  # NaN, Infinity or -Infinity, which protobuf's JSON has as strings.
    if kind in TIMES:
        assert isinstance(value, int)
        sign = -1 if kind == "duration" and value < 0 else 1
        seconds, nanos = divmod(sign * value, 10**9)
        form = STRING_FORMS["Timestamp" if kind == "time" else "Duration"]
        return form.write(SimpleNamespace(seconds=sign * seconds, nanos=sign * nanos))
    if kind == "json":
        assert isinstance(value, str)
        return json.loads(value)
    return value
