"""From protobuf values to a tree, for YAML files and for the values in patches."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import RawMessage, RawValue
from dynmsg._descriptors.model import FieldModel, model_of
from dynmsg._errors import EncodeError
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.mapping_out import MappingWalker
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.style import USUAL, Style
from dynmsg._formats.walking import encoded, payload_of
from dynmsg._plain_text import readable_text


class Writer(MappingWalker):
    """Converts values into nodes. It takes what `tree_in.Reader` gives.

    Attributes:
        tag_binary: Tag base64 as `!!binary`, for a reader that takes untagged bytes as text.
        tag_text: Write readable bytes as text with the tag `!text`, and not in base64.
    """

    def __init__(self, *, json: bool = False, tag_binary: bool = False, style: Style = USUAL) -> None:
        MappingWalker.__init__(self, json, style)
        self.tag_binary = tag_binary
        self.tag_text = not json and (tag_binary or style.bytes == "text")
        self.writes_hex = self.writes_hex and not tag_binary
        self._open: list[Node] = [[]]  # The collections that are being filled. The first receives the results.
        self._key: str | int | None = None

    def of_message(self, raw: RawMessage) -> Node:
        model = model_of(type(raw))
        data = model.serialize(raw, deterministic=False)
        self.message(model, data, 0, len(data), 0)
        return self._open[0].pop()

    def of_map(self, entries: Mapping[RawValue, RawValue], field: FieldModel) -> Node:
        self.whole_map(field, b"".join([encoded(field, pair) for pair in entries.items()]))
        return self._open[0].pop()

    def of_element(self, value: RawValue, field: FieldModel) -> Node:
        """Convert one value of a field: its only one, an element of a list, or a value of a map."""
        data = payload_of(field.value_field, value)
        self.value(field.value_field, data, 0, len(data), -1)
        return self._open[0].pop()

    def open(self, is_mapping: bool) -> None:
        object_primitives.check_interrupt()
        node: Node = {} if is_mapping else []
        self.scalar(node)
        self._open.append(node)

    def close(self, is_mapping: bool) -> None:
        self._open.pop()

    def item(self) -> None:
        object_primitives.check_interrupt()

    def field_key(self, field: FieldModel) -> None:
        self._key = field.name if self.proto_names else field.json_name

    def key(self, key: bytes | int) -> None:
        self._key = self._text(key) if isinstance(key, bytes) else key
        if self._key in self._open[-1]:
            raise EncodeError("a key that is not UTF-8 has another key as its base64")

    def string(self, data: bytes, start: int, stop: int) -> None:
        self.scalar(self._text(data[start:stop]))

    def binary(self, data: bytes, start: int, stop: int) -> None:
        data = data[start:stop]
        text = _readable(data) if self.tag_text else None
        if text:
            self.scalar(tree.scalar(text, tag=tree.TEXT_TAG))
        else:
            text = b64encode(data).decode()
            self.scalar(tree.scalar(text, tag=tree.BINARY_TAG) if text and self.tag_binary else text)

    def scalar(self, node: object) -> None:
        parent = self._open[-1]
        if type(parent) is dict:
            parent[self._key] = node
        else:
            parent.append(node)

    def _text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:  # proto2 allows any bytes.
            if self.json:
                return data.decode(errors="surrogateescape")
            return tree.scalar(b64encode(data).decode(), tag=tree.BINARY_TAG)


def _readable(data: bytes) -> str | None:
    """Return bytes as text if they are UTF-8, printable apart from tabs and line ends, and not only space."""
    text = readable_text(data)
    return None if text is None or text.isspace() else text
