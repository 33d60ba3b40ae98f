"""Printing the text format: fields by number, map entries by key, two spaces a level."""

from __future__ import annotations

from collections.abc import Callable

from google.protobuf.unknown_fields import UnknownFieldSet

from dynmsg._descriptors.engine import Raw, RawValue, UnmergedFields
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import EncodeError
from dynmsg._formats.any_content import unpack
from dynmsg._formats.any_order import AnyOrder
from dynmsg._formats.text.text_literals import is_type_url
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg._wire.wire import TOO_DEEP

_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "'": r"\'", "\\": r"\\"}
_BYTE_ESCAPES = [_NAMED_ESCAPES.get(chr(n), chr(n) if 32 <= n < 127 else f"\\{n:03o}") for n in range(256)]
_ESCAPE_COLUMNS = [bytes(ord(escape.ljust(4, "\0")[column]) for escape in _BYTE_ESCAPES) for column in range(4)]
_GUESSED_LEVELS = 10  # How deep the bytes of an unknown field are tried as a message.


def render(
    raw: Raw, *, unknown_fields: bool = False, sort_all: bool = False, unmerged: UnmergedFields | None = None
) -> str:
    """Print a message. Unknown fields are left out, or printed by number, which does not parse back.

    With `sort_all`, even the maps and extensions inside an Any are sorted.

    Raises EncodeError only for a message that is nested too deeply to be parsed in any format.
    """
    printer = Printer(unknown_fields, sort_all, unmerged)
    printer.message(model_of(type(raw)), raw, "", 0)
    return printer.text()


def render_field(field: FieldModel, value: RawValue, indent: str = "", *, unknown_fields: bool = False) -> str:
    """Print the lines of one field. The value is a scalar or a message, or a sequence or a mapping of them."""
    printer = Printer(unknown_fields)
    printer.field(field, field.entries(value) if field.is_map else value if field.repeated else [value], indent, 0)
    return printer.text()


def render_unknown(data: bytes) -> str:
    """Print the fields in wire bytes by number."""
    fields = wire.split(data)
    if fields is None:
        raise EncodeError("the bytes are not a sequence of fields")
    printer = Printer(True)
    printer.unknown(fields, "", _GUESSED_LEVELS)
    return printer.text()


def spell(field: FieldModel, value: RawValue) -> str:
    return _SPELLINGS[field.kind](field, value)


def expansion(model: TypeModel, raw: Raw, depth: int) -> tuple[FieldModel, Raw] | None:
    """Return the content of a message that is an Any, if the text format can show it as fields."""
    found = unpack(model, raw, depth) if model.well_known == "Any" else None
    return found if found and "/" in raw.type_url and is_type_url(raw.type_url) else None


class Printer:
    """Collects lines. A `depth` is that of the message whose fields are printed."""

    def __init__(
        self, unknown_fields: bool = False, sort_all: bool = False, unmerged: UnmergedFields | None = None
    ) -> None:
        self.unmerged = unmerged or {}
        self.sort_all = sort_all
        self.order = AnyOrder()
        self.unknown_fields = unknown_fields
        self.lines: list[str] = []

    def text(self) -> str:
        return "".join(self.lines)

    def message(self, model: TypeModel, raw: Raw, indent: str, depth: int) -> None:
        if model.well_known and (content := expansion(model, raw, depth)):
            if not self.sort_all:
                self.order.learn(content[0].message_type, content[1], raw.value)
            self.field(content[0], [content[1]], indent, depth)
        else:
            learned = self.order.fields
            for descriptor, value in learned[id(raw)][1] if learned and id(raw) in learned else model.list_fields(raw):
                field = model.by_descriptor[descriptor]
                if field.repeated:
                    self.field(field, self.order.entries(field, value, raw) if field.is_map else value, indent, depth)
                elif field.kind == "message":
                    self.field(field, (value,), indent, depth)
                else:
                    self.lines.append(f"{indent}{field.text_name}: {_SPELLINGS[field.kind](field, value)}\n")
        if self.unknown_fields:
            fields = wire.split(self.unmerged[id(raw)][1]) if id(raw) in self.unmerged else UnknownFieldSet(raw)
            self.unknown(fields, indent, _GUESSED_LEVELS)

    def field(self, field: FieldModel, values: RawValue, indent: str, depth: int) -> None:
        """Print a field once for each of the values, which for a map are pairs."""
        lines = self.lines
        if field.kind != "message":
            start, spelling = f"{indent}{field.text_name}: ", _SPELLINGS[field.kind]
            lines += [f"{start}{spelling(field, value)}\n" for value in values]
            return
        if depth >= wire.MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        opening, closing = f"{indent}{field.text_name} {{\n", indent + "}\n"
        inner, child = indent + "  ", field.message_type
        for value in values:
            lines.append(opening)
            if field.is_map:
                key_field, value_field = child.fields
                lines.append(f"{inner}key: {_SPELLINGS[key_field.kind](key_field, value[0])}\n")
                self.field(value_field, value[1:], inner, depth + 1)
            else:
                self.message(child, value, inner, depth + 1)
            lines.append(closing)

    def unknown(self, fields: Raw, indent: str, guesses: int) -> None:
        """Print unknown fields by number. Bytes that parse as a message are shown as one, `guesses` levels deep."""
        for field in fields:
            number, data = field.field_number, field.data
            nested = data if field.wire_type == wire.START_GROUP else None
            if field.wire_type == wire.LENGTH and data and guesses > 0:
                nested = wire.split(data)
            if nested is not None:
                self.lines.append(f"{indent}{number} {{\n")
                self.unknown(nested, indent + "  ", guesses - 1)
                self.lines.append(indent + "}\n")
            else:
                form = {wire.FIXED32: "#010x", wire.FIXED64: "#018x"}.get(field.wire_type, "d")
                text = _quote(data) if isinstance(data, bytes) else format(data, form)
                self.lines.append(f"{indent}{number}: {text}\n")


class _CharacterEscapes(dict[int, str]):
    """A translation table that keeps printable characters. It is made for one string, and filled as it is used."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        escaped = "".join(_BYTE_ESCAPES[byte] for byte in character.encode())
        return self.setdefault(code, character if code > 127 and character.isprintable() else escaped)


def _escaped(data: bytes) -> str:
    """Escape bytes without a Python loop: each escape is padded to four characters, and the padding then dropped."""
    padded = bytearray(4 * len(data))
    for column, table in enumerate(_ESCAPE_COLUMNS):
        padded[column::4] = data.translate(table)
    return padded.translate(None, b"\0").decode()


def _quote(value: str | bytes) -> str:
    if isinstance(value, bytes):
        return f'"{_escaped(value)}"'
    if value.isprintable() and '"' not in value and "'" not in value and "\\" not in value:
        return f'"{value}"'
    return f'"{value.translate(_BYTE_ESCAPES if value.isascii() else _CharacterEscapes())}"'


_SPELLINGS: dict[str, Callable[[FieldModel, RawValue], str]] = {
    "string": lambda _, value: _quote(value),
    "bytes": lambda _, value: _quote(value),
    "enum": lambda field, value: field.enum_names.get(value) or f"{value:d}",
    "bool": lambda _, value: "true" if value else "false",
    "integer": lambda _, value: str(value),
    "double": lambda _, value: repr(value),
    "float": lambda _, value: repr(shortest_float32(value)),
}
