"""Printing ProtoJSON, laid out as the standard json module does it."""

from __future__ import annotations

import json

from dynmsg._compiled import byte_primitives, float_primitives
from dynmsg._compiled.byte_primitives import escape_table
from dynmsg._descriptors.engine import RawMessage
from dynmsg._descriptors.model import FieldModel, model_of
from dynmsg._formats.protojson.mapping_out import MappingWalker
from dynmsg._formats.style import USUAL, Style
from dynmsg._wire import scalar_types
from dynmsg._wire.wire import FIXED32, MAX_DEPTH, VARINT

_ESCAPES = escape_table([json.dumps(chr(byte), ensure_ascii=False)[1:-1] for byte in range(256)])
_BASE64_BLOCK = 3 << 14  # Long bytes are encoded in blocks of this size, which need no padding.
# By level of brackets: what comes before the first item and before the closing bracket, and what between two items.
_BREAKS = [b"\n" + b"  " * level for level in range(2 * MAX_DEPTH + 4)]
_SEPARATORS = [b"," + line_break for line_break in _BREAKS]


def printed(raw: RawMessage, *, style: Style = USUAL) -> tuple[bytes, bool]:
    """Print a message, and say whether unknown fields were left out."""
    model = model_of(type(raw))
    printer = _JsonPrinter(style)
    data = model.serialize(raw, deterministic=False)
    printer.message(model, data, 0, len(data), 0)
    printer.out += b"\n"
    return printer.output(), printer.has_unknown


class _JsonPrinter(MappingWalker):
    def __init__(self, style: Style) -> None:
        MappingWalker.__init__(self, True, style)
        self._compact = style.compact
        self._colon = b":" if style.compact else b": "
        self._level = 0
        self._is_first = False  # Whether the innermost bracket has no item yet.

    def open(self, is_mapping: bool) -> None:
        byte_primitives.append(self.out, b"{" if is_mapping else b"[")
        self._level += 1
        self._is_first = True

    def close(self, is_mapping: bool) -> None:
        self._level -= 1
        if not (self._is_first or self._compact):
            byte_primitives.append(self.out, _BREAKS[self._level])
        byte_primitives.append(self.out, b"}" if is_mapping else b"]")
        self._is_first = False

    def item(self) -> None:
        if not self._compact:
            byte_primitives.append(self.out, (_BREAKS if self._is_first else _SEPARATORS)[self._level])
        elif not self._is_first:
            byte_primitives.append(self.out, b",")
        self._is_first = False

    def field_key(self, field: FieldModel) -> None:
        if self.proto_names:
            self.key(field.name.encode())
            return
        if field.json_label is None:
            field.json_label = json.dumps(field.json_name, ensure_ascii=False).encode() + b": "
        self.item()
        if self._compact:  # Without the space after the colon.
            byte_primitives.append_range(self.out, field.json_label, 0, len(field.json_label) - 1)
        else:
            byte_primitives.append(self.out, field.json_label)

    def key(self, key: bytes | int) -> None:
        text = key if isinstance(key, bytes) else str(key).lower().encode()
        self.item()
        self.string(text, 0, len(text))
        byte_primitives.append(self.out, self._colon)

    def string(self, data: bytes, start: int, stop: int) -> None:
        mark = len(self.out)
        if not byte_primitives.append_quoted(self.out, data, start, stop, _ESCAPES):
            # proto2 allows bytes that are not UTF-8. Each becomes the escape of a surrogate, U+DC80 to U+DCFF.
            self.out[mark:] = self.out[mark:].decode(errors="surrogateescape").encode(errors="backslashreplace")

    def binary(self, data: bytes, start: int, stop: int) -> None:
        byte_primitives.append(self.out, b'"')
        while start < stop:
            end = min(start + _BASE64_BLOCK, stop)
            byte_primitives.append_base64(self.out, data, start, end)
            start = end
            self.pause()
        byte_primitives.append(self.out, b'"')

    def numeric(self, field: FieldModel, data: bytes, start: int) -> None:
        is_integer = field.wire_type == VARINT and not (field.is_enum or field.is_bool or field.is_zigzag)
        if (
            field.is_real
            and field.wire_type == FIXED32
            and abs(real := float_primitives.real_at(data, start, False)) < 1e39
        ):
            scalar_types.append_float32(self.out, real)
        elif not is_integer or (bits := self.varint(data, start)) >> (63 if field.is_64_bits else 31):
            MappingWalker.numeric(self, field, data, start)
        elif field.is_64_bits:
            byte_primitives.append(self.out, b'"')
            byte_primitives.append_decimal(self.out, bits)
            byte_primitives.append(self.out, b'"')
        else:
            byte_primitives.append_decimal(self.out, bits)

    def scalar(self, node: object) -> None:
        if isinstance(node, str):
            data = str.encode(node)
            byte_primitives.append_quoted(self.out, data, 0, len(data), _ESCAPES)
        elif node is None:
            byte_primitives.append(self.out, b"null")
        elif node is True or node is False:
            byte_primitives.append(self.out, b"true" if node else b"false")
        else:
            byte_primitives.append(self.out, repr(node).encode())
