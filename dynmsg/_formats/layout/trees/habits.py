"""New keys and values for a JSON or YAML text, in the spelling that the text has chosen where there are several."""

from __future__ import annotations

import re

from dynmsg._descriptors.engine import RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel
from dynmsg._formats.layout.trees.tree_editor import Entry, New, Part
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node, Number
from dynmsg._formats.protojson.tree_out import Writer
from dynmsg._formats.protojson.tree_scalars import is_enum_name
from dynmsg._formats.style import Style

_SAMPLE = 1 << 16
_SNAKE_KEY = re.compile(r"""\b[a-z0-9]+_\w*["']? *:""")
_CAMEL_KEY = re.compile(r"""\b[a-z0-9]+[A-Z]\w*["']? *:""")
_BOOLS = (("true", "false"), ("yes", "no"), ("on", "off"))


class Habits:
    """Starts from a rough look at the text, and learns from the fields on the way to each change."""

    def __init__(self, source: str, *, is_json: bool) -> None:
        self._is_json = is_json
        snake = len(_SNAKE_KEY.findall(source, 0, _SAMPLE))
        camel = len(_CAMEL_KEY.findall(source, 0, _SAMPLE))
        self._proto_names = snake > camel if is_json else snake >= camel
        self._enum_numbers = False
        self._bare_integers = not is_json  # Whether those of 64 bits go without quotes.
        self._has_text_tags = tree.TEXT_TAG in source

    def learn(self, field: FieldModel, entry: Entry) -> None:
        if entry.key and field.name != field.json_name:
            self._proto_names = entry.key.node == field.name
        if entry.value.kind == "scalar" and not tree.is_null(node := entry.value.node):
            if field.kind == "enum":
                self._enum_numbers = not is_enum_name(node)
            elif field.kind == "integer" and field.is_64_bits and self._is_json:
                self._bare_integers = type(node) is Number

    def key(self, field: FieldModel) -> str:
        return field.name if self._proto_names else field.json_name

    def message(self, raw: RawMessage) -> Node:
        return self._usual_writer().of_message(raw)

    def collection(self, field: FieldModel, values: list[RawValue]) -> Node:
        items = [self.item(field, value, None) for value in values]
        return dict(items) if field.is_map else [item.value for item in items]

    def item(self, field: FieldModel, value: RawValue, like: Part | None) -> New:
        """Return an element of a list, or for a key and a value the entry of a map."""
        if not field.is_map:
            return New(None, self.value(field, value, like))
        key = Writer(json=self._is_json).of_element(value[0], field.key_field)
        return New(key, self.value(field.value_field, value[1], like))

    def value(self, field: FieldModel, value: RawValue, like: Part | None = None) -> Node:
        """Return one value, spelled like the one that it replaces or stands beside."""
        if like is None or like.kind != "scalar" or tree.is_null(like.node):
            node = self._usual_writer().of_element(value, field)
            if field.kind == "integer" and self._is_json:
                return int(node) if self._bare_integers or not field.is_64_bits else str(node)
            return node

        old = like.node
        writer = self._writer_like(old, field) if field.kind in ("enum", "bytes") else self._usual_writer()
        node = writer.of_element(value, field)
        if field.kind == "integer" and self._is_json:
            return int(node) if type(old) is Number else str(node)
        if field.kind == "enum" and isinstance(node, str) and old.islower() and old not in field.enum_numbers:
            return node.lower() if field.enum_number_in_any_case(node.lower()) is not None else node
        if field.kind in ("integer", "float", "double") and like.style in ("'", '"'):
            return str(node)
        if self._is_json:
            return node
        if field.kind == "integer" and old.startswith("0x") and node >= 0:
            return tree.scalar(f"0x{node:x}" if old.islower() else f"0x{node:X}", plain=True)
        if field.kind == "bool":
            return tree.scalar(_bool_like(old, node), plain=True)
        return node

    def _usual_writer(self) -> Writer:
        return self._writer(Style(enum_numbers=self._enum_numbers), tag_text=self._has_text_tags)

    def _writer_like(self, old: str, field: FieldModel) -> Writer:
        """Return a writer that spells an enum or bytes as another scalar of the field is spelled."""
        tag = getattr(old, "tag", None)
        avoids_hex = field.hex_size and len(old) != 2 * field.hex_size
        style = Style(enum_numbers=not is_enum_name(old), bytes="base64" if avoids_hex else None)
        return self._writer(style, tag_text=tag == tree.TEXT_TAG, tag_binary=tag == tree.BINARY_TAG)

    def _writer(self, style: Style, *, tag_text: bool, tag_binary: bool = False) -> Writer:
        writer = Writer(json=self._is_json, tag_binary=tag_binary, style=style)
        writer.proto_names = self._proto_names
        writer.tag_text = tag_text and not self._is_json
        return writer


def _bool_like(old: str, value: bool) -> str:
    """Spell a bool with the same pair of words as another in YAML, and in the same letter case."""
    true, false = next(pair for pair in _BOOLS if old.lower() in pair)
    word = true if value else false
    if old.isupper():
        return word.upper()
    return word.title() if old.istitle() else word
