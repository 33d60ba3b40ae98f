"""Printing the text format: fields by number, map entries by key, two spaces a level."""

from __future__ import annotations

from dynmsg._compiled import byte_primitives
from dynmsg._compiled.byte_primitives import escape_table
from dynmsg._descriptors.engine import UNMERGED_MARK, Raw, RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._descriptors.redaction import REDACTED, may_pack_secrets
from dynmsg._errors import EncodeError
from dynmsg._formats.any_content import content_bytes, unpack
from dynmsg._formats.text.text_literals import is_type_url
from dynmsg._formats.walking import Walker, WireEntry, payload_of
from dynmsg._wire import scalar_types, wire
from dynmsg._wire.scalar_types import utf8_of
from dynmsg._wire.unknown_sets import unknown_in
from dynmsg._wire.wire import FIXED32, MAX_DEPTH, TOO_DEEP

_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "'": r"\'", "\\": r"\\"}
_UNNAMED_ESCAPES = [chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in range(256)]
_BYTE_ESCAPES = [_NAMED_ESCAPES.get(chr(byte), text) for byte, text in enumerate(_UNNAMED_ESCAPES)]
_ESCAPES = escape_table(_BYTE_ESCAPES)
_INDENTS = [b"  " * level for level in range(MAX_DEPTH + 1)]
_GUESSED_LEVELS = 10  # How deep the bytes of an unknown field are tried as a message.


def printed(raw: RawMessage, *, unknown_fields: bool = False, sort_all: bool = False) -> tuple[bytes, bool]:
    """Print a message, and say whether it has unknown fields. Those are left out, or printed by number.

    With `sort_all`, even the maps and extensions inside an Any are sorted.

    Raises EncodeError only for a message that is nested too deeply to be parsed in any format.
    """
    model = model_of(type(raw))
    printer = TextPrinter(unknown_fields, sort_all, 0)
    data = model.serialize(raw, deterministic=False)
    printer.fields(model, data, 0, len(data), 0)
    return printer.output(), printer.has_unknown


def render(raw: RawMessage, *, unknown_fields: bool = False, sort_all: bool = False) -> str:
    """Return the text of `printed`."""
    return printed(raw, unknown_fields=unknown_fields, sort_all=sort_all)[0].decode()


def render_redacted(raw: RawMessage) -> str:
    """Print a message for a log: with its unknown fields, and without the values that are marked `debug_redact`."""
    model = model_of(type(raw))
    printer = TextPrinter(True, False, 0)
    printer.redacts = True
    data = model.serialize(raw, deterministic=False)
    printer.fields(model, data, 0, len(data), 0)
    return printer.output().decode()


def render_inside(field: FieldModel, value: RawValue, depth: int) -> str:
    """Print what stands between the brackets of one message, or of a map's pair. `depth` is that of its owner."""
    if depth >= MAX_DEPTH:
        raise EncodeError(TOO_DEEP)
    data = payload_of(field, value)
    printer = TextPrinter(False, False, depth)
    printer.fields(field.message_type, data, 0, len(data), depth + 1)
    return printer.output().decode()


def render_map(field: FieldModel, entries: RawValue) -> str:
    """Print the lines of a map field."""
    return "".join([f"{field.text_name} {{\n{render_inside(field, pair, 0)}}}\n" for pair in field.entries(entries)])


def render_unknown(data: bytes) -> str:
    """Print the fields in wire bytes by number."""
    fields = wire.split(data)
    if fields is None:
        raise EncodeError("the bytes are not a sequence of fields")
    printer = TextPrinter(True, False, 0)
    printer.unknown(fields, b"", _GUESSED_LEVELS)
    return printer.output().decode()


def spell(field: FieldModel, value: RawValue) -> str:
    """Print one scalar."""
    data = payload_of(field, value)
    printer = TextPrinter(False, False, 0)
    printer.scalar(field, data, 0, len(data))
    return printer.output().decode()


def expansion(model: TypeModel, raw: Raw, depth: int) -> tuple[FieldModel, Raw] | None:
    """Return the content of a message that is an Any, if the text format can show it as fields."""
    if model.well_known != "Any":
        return None
    found = unpack(model, raw, depth)
    if found is None or "/" not in raw.type_url or not is_type_url(raw.type_url):
        return None
    return found


class TextPrinter(Walker):
    """A `depth` is that of the message whose fields are printed. At `margin`, they are not indented."""

    def __init__(self, unknown_fields: bool, sort_all: bool, margin: int) -> None:
        Walker.__init__(self)
        self.unknown_fields = unknown_fields
        self.sort_all = sort_all
        self.margin = margin
        self.redacts = False

    def fields(self, model: TypeModel, data: bytes, position: int, stop: int, depth: int) -> None:
        if model.is_any and self._content(model, data[position:stop], depth):
            return
        if model.is_extendable and (ordered := self.in_order(model, data, position, stop)) is not None:
            data, position, stop = ordered, 0, len(ordered)
        while position < stop:
            field = self.read(model, data, position)
            if field is None:
                break
            if field.is_map:
                entries = self.entries(field, data, position, stop)
                if not entries:
                    break
                position = self.end
                if self.redacts and field.is_redacted:
                    self._redacted(field, depth)
                else:
                    self._map(field, entries, data, depth)
            elif self.redacts and field.is_redacted:
                position = self.end
                self._redacted(field, depth)
            elif self.is_packed:
                position = self.end
                self._packed(field, data, self.start, position, depth)
            else:
                position = self.end
                self._field(field, data, self.start, self.stop, depth)
        if position < stop:
            self._rest(model, data[position:stop], depth)

    def _field(self, field: FieldModel, data: bytes, start: int, stop: int, depth: int) -> None:
        indent = _INDENTS[depth - self.margin]
        byte_primitives.append(self.out, indent)
        byte_primitives.append(self.out, field.text_label)
        if not field.holds_messages:
            self.scalar(field, data, start, stop)
            byte_primitives.append(self.out, b"\n")
            return
        if depth >= MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        self.fields(field.inner(), data, start, stop, depth + 1)
        byte_primitives.append(self.out, indent)
        byte_primitives.append(self.out, b"}\n")
        self.pause()

    def _redacted(self, field: FieldModel, depth: int) -> None:
        self.out += _INDENTS[depth - self.margin] + f"{field.text_name}: {REDACTED}\n".encode()

    def _packed(self, field: FieldModel, data: bytes, start: int, stop: int, depth: int) -> None:
        while start < stop:
            end = self.value_end(field.wire_type, data, start)
            self._field(field, data, start, end, depth)
            start = end
            self.pause()

    def _map(self, field: FieldModel, entries: list[WireEntry], data: bytes, depth: int) -> None:
        if depth >= MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        indent = _INDENTS[depth - self.margin]
        key_field, value_field = field.inner().entry_key, field.inner().entry_value
        for entry in entries:
            byte_primitives.append(self.out, indent)
            byte_primitives.append(self.out, field.text_label)
            self._field(key_field, data, entry.key_start, entry.key_stop, depth + 1)
            self._field(value_field, data, entry.start, entry.stop, depth + 1)
            byte_primitives.append(self.out, indent)
            byte_primitives.append(self.out, b"}\n")

    def scalar(self, field: FieldModel, data: bytes, start: int, stop: int) -> None:
        out = self.out
        if field.has_length:
            mark = len(out)
            if not byte_primitives.append_quoted(out, data, start, stop, _ESCAPES) and field.is_string:
                self._respell(data[start:stop], mark)
            return
        number = self.number(field, data, start)
        if field.is_enum:
            text = field.enum_names.get(number) or str(number)
        elif field.is_bool:
            text = "true" if number else "false"
        elif field.is_real and field.wire_type == FIXED32:
            scalar_types.append_float32(out, number)
            return
        elif not field.is_real and number >= 0:
            byte_primitives.append_decimal(out, number)
            return
        else:
            text = repr(number)
        byte_primitives.append(out, text.encode())

    def _respell(self, data: bytes, mark: int) -> None:
        """Print a string again from a position of the output, with its printable characters in place of escapes."""
        try:
            self.out[mark:] = f'"{data.decode().translate(_CharacterEscapes())}"'.encode()
        except UnicodeDecodeError:  # proto2 allows any bytes, and those stay escaped.
            return

    def _content(self, model: TypeModel, data: bytes, depth: int) -> bool:
        """Print an Any as the message that it holds, or with its bytes redacted. Say whether it is printed."""
        raw = model.parse(data)
        found = expansion(model, raw, depth)
        if found is None:
            if not (self.redacts and raw.value and may_pack_secrets(model, raw.type_url)):
                return False
            url = utf8_of(raw.type_url)
            self._field(model.fields[0], url, 0, len(url), depth)
            self._redacted(model.fields[1], depth)
            return True
        field, message = found
        content = content_bytes(field.message_type, message, raw.value)
        sorts = self.sorts
        self.sorts = self.sort_all
        self._field(field, content, 0, len(content), depth)
        self.sorts = sorts
        position = 0
        while position < len(data) and self.read(model, data, position) is not None:
            position = self.end
        if position < len(data):
            self._rest(model, data, depth)
        return True

    def _rest(self, model: TypeModel, data: bytes, depth: int) -> None:
        """Deal with the unknown fields in some bytes of a message."""
        self.has_unknown = True
        if self.unknown_fields:
            _, is_unmerged, unmerged = data.partition(UNMERGED_MARK)
            fields = wire.split(unmerged) if is_unmerged else unknown_in(model.parse(data))
            self.unknown(fields, _INDENTS[depth - self.margin], _GUESSED_LEVELS)

    def unknown(self, fields: Raw, indent: bytes, guesses: int) -> None:
        """Print unknown fields by number. Bytes that parse as a message are shown as one, `guesses` levels deep."""
        for field in fields:
            data = field.data
            nested = data if field.wire_type == wire.START_GROUP else None
            if field.wire_type == wire.LENGTH and data and guesses > 0:
                nested = wire.split(data)
            self.out += b"%b%d%b" % (indent, field.field_number, b": " if nested is None else b" {\n")
            if nested is not None:
                self.unknown(nested, indent + b"  ", guesses - 1)
                self.out += indent + b"}"
            elif isinstance(data, bytes):
                byte_primitives.append_quoted(self.out, data, 0, len(data), _ESCAPES)
            else:
                form = {wire.FIXED32: "#010x", wire.FIXED64: "#018x"}.get(field.wire_type, "d")
                self.out += format(data, form).encode()
            self.out += b"\n"
            self.pause()


class _CharacterEscapes(dict[int, str]):
    """A translation table that keeps printable characters. It is made for one string, and filled as it is used."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        escaped = "".join([_BYTE_ESCAPES[byte] for byte in character.encode()])
        return self.setdefault(code, character if code > 127 and character.isprintable() else escaped)
