"""From protobuf values to a JSON or YAML tree: the writing half of the ProtoJSON mapping."""

from __future__ import annotations

import math
from base64 import b64encode
from dataclasses import dataclass

from dynmsg._descriptors.engine import Raw, RawValue
from dynmsg._descriptors.locations import brief_key_step, prepend
from dynmsg._descriptors.model import FieldModel, TypeModel, model_of
from dynmsg._errors import EncodeError
from dynmsg._formats.any_content import unpack
from dynmsg._formats.any_order import AnyOrder
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._wire.scalar_types import shortest_float32
from dynmsg._wire.wire import MAX_DEPTH, TOO_DEEP

_SPACES = str.maketrans("\t\n\r", "   ")


@dataclass
class Writer:
    """Converts values into nodes, leaving out unknown fields. It takes what `tree_in.Reader` gives.

    Attributes:
        json: Write ProtoJSON. Otherwise write for YAML: .proto names, plain numbers, and tags where they help.
        tag_binary: Tag base64 as `!!binary`, for a reader that takes untagged bytes as text.
    """

    json: bool = False
    tag_binary: bool = False

    def __post_init__(self) -> None:
        self._order = AnyOrder()

    def message(self, raw: Raw) -> Node:
        return self._message(raw, model_of(type(raw)), 0)

    def field(self, value: RawValue, field: FieldModel) -> Node:
        """Convert a whole field: a scalar or a message, or a sequence or a mapping of them."""
        return self._collection(value, field, None, 0) if field.repeated else self.element(value, field)

    def element(self, value: RawValue, field: FieldModel) -> Node:
        """Convert one value of a field: its only one, an element of a list, or a value of a map."""
        return self._one(value, field.value_field, -1)

    # A `depth` is that of the message being converted, or of the one that has the field.

    def _message(self, raw: Raw, model: TypeModel, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        if form := STRING_FORMS.get(model.well_known):
            if (text := form.write(raw)) is not None:
                return text
            if self.json:
                raise EncodeError(f"JSON cannot express this {model.name}: it has only {form.description}")
        elif model.well_known:
            return self._well_known(raw, model, depth)
        node = {}
        try:
            learned = self._order.fields
            for descriptor, value in learned[id(raw)][1] if learned and id(raw) in learned else model.list_fields(raw):
                field = model.by_descriptor[descriptor]
                node[field.json_name if self.json else field.name] = (
                    self._collection(value, field, raw, depth) if field.repeated else self._one(value, field, depth)
                )
        except EncodeError as error:
            prepend(error, field.step)
            raise
        return node

    def _collection(self, values: RawValue, field: FieldModel, owner: Raw, depth: int) -> Node:
        if field.kind != "message":
            return [self._one(value, field, depth) for value in values]
        if field.is_map and values and depth >= MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        nodes = {}
        try:
            if field.is_map:
                value_field = field.value_field
                for key, value in self._order.entries(field, values, owner):
                    name = self._invalid_utf8(key) if isinstance(key, bytes) else key
                    nodes[name] = self._one(value, value_field, depth + 1)
            else:
                for key, value in enumerate(values):
                    nodes[key] = self._message(value, field.message_type, depth + 1)
        except EncodeError as error:
            prepend(error, brief_key_step(key))
            raise
        if field.is_map and len(nodes) < len(values):
            raise EncodeError("a key that is not UTF-8 has another key as its base64")
        return nodes if field.is_map else list(nodes.values())

    def _one(self, value: RawValue, field: FieldModel, depth: int) -> Node:
        kind = field.kind
        if kind == "string":
            return value if isinstance(value, str) else self._invalid_utf8(value)
        if kind == "message":
            return self._message(value, field.message_type, depth + 1)
        if kind == "enum":
            if field.type_name == "google.protobuf.NullValue" and value == 0:
                return None
            return (field.enum_json_names if self.json else field.enum_names).get(value, int(value))
        if kind == "integer":
            return str(value) if self.json and field.range.high >= 2**32 else value
        if kind == "bytes":
            text = None if self.json else _readable(value)
            if text:
                return tree.scalar(text, tag=tree.TEXT_TAG)
            text = b64encode(value).decode()
            return tree.scalar(text, tag=tree.BINARY_TAG) if text and self.tag_binary else text
        if kind == "bool":
            return value
        if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        return shortest_float32(value) if kind == "float" else value

    def _invalid_utf8(self, data: bytes) -> Node:
        """Convert a string that is not UTF-8, which proto2 allows."""
        if self.json:
            return data.decode(errors="surrogateescape")
        return tree.scalar(b64encode(data).decode(), tag=tree.BINARY_TAG)

    def _well_known(self, raw: Raw, model: TypeModel, depth: int) -> Node:
        if model.well_known == "Any":
            return self._any(raw, model, depth)
        name = raw.WhichOneof("kind") if model.well_known == "Value" else model.fields[0].name
        if name is None:
            if self.json:
                raise EncodeError(f"JSON cannot express a {model.name} that has no kind set")
            return tree.scalar("", tag=tree.UNSET_TAG)
        field, value = model.by_text_name[name], getattr(raw, name)
        if name == "number_value":
            if self.json and not math.isfinite(value):
                raise EncodeError(f"JSON cannot express a {model.name} that is {value}")
            return int(value) if abs(value) < 2**53 and repr(value) != "-0.0" and value.is_integer() else value
        if name == "null_value":
            return None
        return self._collection(value, field, raw, depth) if field.repeated else self._one(value, field, depth)

    def _any(self, raw: Raw, model: TypeModel, depth: int) -> Node:
        if not model.list_fields(raw):
            return {}
        node = {"@type": self._one(raw.type_url, model.fields[0], depth)}
        if not (found := unpack(model, raw, depth)):
            return node | {tree.RAW_CONTENT_KEY: b64encode(raw.value).decode()}
        field, message = found
        self._order.learn(field.message_type, message, raw.value)
        try:
            content = self._one(message, field, depth)
        except EncodeError as error:
            prepend(error, field.step)
            raise
        return node | ({"value": content} if field.message_type.well_known else content)


def _readable(data: bytes) -> str | None:
    """Return bytes as text if they are UTF-8, printable apart from tabs and line ends, and not only space."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return text if not text.isspace() and (text.isprintable() or text.translate(_SPACES).isprintable()) else None
