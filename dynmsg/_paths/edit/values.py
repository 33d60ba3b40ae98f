"""The values of statements and patches: YAML or Python objects, turned into what a slot stores, and back."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

from dynmsg._descriptors.value_checks import bytes_check, integer_check, wrong_type
from dynmsg._errors import Error, ParseError, brief
from dynmsg._formats import binary
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.protojson.tree_out import Writer
from dynmsg._formats.protojson.tree_scalars import read_base64, read_bytes
from dynmsg._messages.interface import (
    Entries,
    MessageType,
    UnknownFieldSet,
    equal,
    frozen,
    items_of,
    same_scalar,
    to_bytes,
    to_raw,
    values_of,
    wrap,
    wrong_message,
)
from dynmsg._messages.storage.base import facts_of
from dynmsg._messages.storage.core import wrapped
from dynmsg._paths.places import Slot, public
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import BITS

WIRE_TAG = "!wire"  # A message as its binary form in base64, for what YAML cannot hold, such as unknown fields.

_UNKNOWN_FORMS = {"fixed32": wire.FIXED32, "fixed64": wire.FIXED64, "group": wire.START_GROUP}
_UNKNOWN = "an unknown field"


class Value:
    """A value that is not typed yet."""

    def stored(self, slot: Slot) -> Any:
        """Return what a place with this slot would store, or None for "not set"."""
        raise NotImplementedError

    def is_list(self) -> bool:
        """Say whether this is several elements, and not one."""
        raise NotImplementedError

    def to_merge(self, slot: Slot) -> tuple[Any, Any]:
        """Return the message to merge into another, and how it was spelled."""
        raise NotImplementedError

    def node(self) -> Node:
        raise NotImplementedError

    def python(self) -> Any:
        raise NotImplementedError


class Given(Value):
    """A caller's object, checked as a builder's setter checks it."""

    def __init__(self, value: Any) -> None:
        self.value: Any = list(value) if hasattr(value, "__next__") else value

    def stored(self, slot: Slot) -> Any:
        value = self.value
        if slot.shape in ("list", "map"):
            return frozen(slot.field.checked(value))
        if slot.shape == "unknowns":
            if isinstance(value, UnknownFieldSet.Field):
                return values_of(value)
            return tuple(map(_unknown, value if self.is_list() else [value]))
        if slot.shape == "unknown":
            return _unknown(value)
        if slot.field is not None:
            return slot.field.check(value)
        message_type = slot.message_type
        if isinstance(value, Mapping):
            return message_type.filled(value).build()
        if getattr(value, "_type", None) is not message_type:
            raise wrong_message(message_type.name, message_type.name, value)
        return frozen(value)

    def is_list(self) -> bool:
        single = (str, bytes, bytearray, memoryview, Mapping)
        return isinstance(self.value, Iterable) and not isinstance(self.value, single)

    def to_merge(self, slot: Slot) -> tuple[Any, Any]:
        value = self.value
        return _partial(slot.message_type, value, 0) if isinstance(value, dict) else self.stored(slot), value


def _partial(message_type: MessageType, values: dict[Any, Any], depth: int) -> Any:
    """Make a message of a dict that is to be merged, and so may leave required fields out."""
    values = dict(values)
    for name, value in values.items():
        field = message_type.attributes.get(name) or message_type.find(name)
        if field and field.shape == "message" and isinstance(value, dict) and depth < wire.MAX_DEPTH:
            values[name] = _partial(field.value_type, value, depth + 1)
    return message_type.filled(values).buildPartial()


def _unknown(value: Any) -> tuple[int, Any]:
    if isinstance(value, UnknownFieldSet):
        return wire.START_GROUP, value
    if isinstance(value, int):
        return wire.VARINT, integer_check(_UNKNOWN, BITS[64])(value) % 2**64
    if isinstance(value, (bytes, bytearray, memoryview)):
        return wire.LENGTH, bytes_check(_UNKNOWN)(value)
    raise wrong_type(_UNKNOWN, "an int, bytes or an UnknownFieldSet", value)


class Written(Value):
    """A YAML tree. The slot's type decides what its scalars mean; bytes are text unless they are tagged `!!binary`."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def node(self) -> Node:
        return self._node

    def python(self) -> Any:
        return _plain(self._node)

    def stored(self, slot: Slot) -> Any:
        return _read(self._node, slot)

    def is_list(self) -> bool:
        return isinstance(self._node, list)

    def to_merge(self, slot: Slot) -> tuple[Any, Any]:
        return self.stored(slot), self._node


def _plain(node: Node) -> Any:
    if isinstance(node, dict):
        return {str(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_plain, node))
    return str(node) if isinstance(node, str) else node


def _is_wire(node: Node) -> bool:
    return getattr(node, "tag", None) == WIRE_TAG


def _read(node: Node, slot: Slot) -> Any:
    reader, field = Reader(bytes_as_text=True), slot.field
    try:
        if slot.shape == "message":
            return _read_message(node, slot, reader)
        if slot.shape == "scalar":
            return reader.element(node, field)
        if slot.shape == "unknown":
            return _read_unknown(node)
        if slot.shape == "map":
            if not isinstance(node, dict):
                raise tree.unexpected("a mapping", node)
            entries = Entries()
            for key, value in node.items():
                entries.put(reader.key(key, field), _read(value, slot.element))
            if len(entries) < len(node):
                raise ParseError("a key is there twice")
            return frozen(entries)
        if slot.shape == "list" and not isinstance(node, list):
            raise tree.unexpected("a list, such as [a, b]", node)
        element = slot.element
        values = [_read(each, element) for each in (node if isinstance(node, list) else [node])]
        return tuple(values) if slot.shape == "unknowns" else frozen(items_of(values))
    except ParseError as error:
        raise tree.at_node(error, node) from None


def _read_message(node: Node, slot: Slot, reader: Reader) -> Any:
    message_type = slot.message_type
    if _is_wire(node):
        data = read_base64(str(node))
        return wrap(message_type.message_class, binary.parse(data, message_type.raw_class), len(data))
    # A level of YAML is at most three of a message. Knowing so spares reading a large message back to check its depth.
    return wrapped(
        message_type.message_class,
        reader.message(node, message_type.raw_class),
        facts_of(min(6 * _height(node) + 2, 2 * wire.MAX_DEPTH)),
    )


def _height(node: Node) -> int:
    if not isinstance(node, (dict, list)):
        return 0
    return 1 + max(map(_height, node.values() if isinstance(node, dict) else node), default=0)


def _read_unknown(node: Node) -> tuple[int, Any]:
    wire_type = wire.VARINT
    if isinstance(node, dict) and len(node) == 1 and next(iter(node)) in _UNKNOWN_FORMS:
        ((form, node),) = node.items()
        wire_type = _UNKNOWN_FORMS[form]
        if wire_type == wire.START_GROUP:
            return wire_type, UnknownFieldSet.parseFrom(read_base64(node))
    digits = node.removeprefix("-") if tree.is_bare(node) else ""
    if digits.isascii() and digits.isdigit():
        bits = 32 if wire_type == wire.FIXED32 else 64
        if len(digits) > 20 or not -(2 ** (bits - 1)) <= int(node) < 2**bits:
            raise ParseError(f"{brief(node)} does not fit into {bits} bits")
        return wire_type, int(node) % 2**bits
    if wire_type != wire.VARINT or not isinstance(node, str) or tree.is_bare(node):
        raise tree.unexpected("an integer, text in quotes, !!binary, {fixed32: N} or {fixed64: N}", node)
    return wire.LENGTH, read_bytes(node, as_text=True)


class Recorded(Value):
    """What a place held when a diff was made."""

    def __init__(self, slot: Slot, stored: Any) -> None:
        self.slot = slot
        self.value = frozen(stored) if slot.shape in ("list", "map") else stored

    def stored(self, slot: Slot) -> Any:
        is_same = slot.message_type is self.slot.message_type if slot.shape == "message" else slot == self.slot
        return self.value if is_same else _read(self.node(), slot)

    def python(self) -> Any:
        return public(self.slot, self.value)

    def node(self) -> Node:
        return _node(self.slot, self.value)


def _node(slot: Slot, stored: Any) -> Node:
    """Return a tree that `_read` turns into an equal value."""
    if slot.shape in ("list", "unknowns"):
        element = slot.element
        return [_node(element, each) for each in stored]
    if slot.shape == "map":
        return {key: _node(slot.element, each) for key, each in stored.items()}
    if slot.shape == "unknown":
        return unknown_node(stored)
    writer = Writer(tag_binary=True)
    if slot.shape == "scalar":
        return writer.element(stored, slot.field)
    try:
        node = writer.message(to_raw(stored))
        if equal(_read(node, slot), stored):
            return node
    except Error:
        pass
    return tree.scalar(b64encode(to_bytes(stored)).decode(), tag=WIRE_TAG)


def unknown_node(unknown: tuple[int, Any]) -> Node:
    wire_type, value = unknown
    if wire_type == wire.START_GROUP:
        value = value.toByteArray()
    if isinstance(value, bytes):
        is_text = wire_type == wire.LENGTH and value.isascii() and value.decode().isprintable()
        value = (
            tree.scalar(value.decode(), tag=tree.TEXT_TAG)
            if is_text
            else tree.scalar(b64encode(value).decode(), tag=tree.BINARY_TAG)
        )
    return next(({form: value} for form, each in _UNKNOWN_FORMS.items() if each == wire_type), value)


def same(slot: Slot, left: Any, right: Any) -> bool:
    """Compare two stored values of a slot, either of which may be None."""
    if left is None or right is None:
        return left is right
    if slot.shape == "message":
        return equal(frozen(left), frozen(right))
    if slot.shape in ("scalar", "unknown"):
        return same_scalar(left, right)
    if len(left) != len(right):
        return False
    if slot.shape == "unknowns":  # Their order counts only within a wire type.
        return sorted(left, key=lambda value: value[0]) == sorted(right, key=lambda value: value[0])
    element = slot.element
    if slot.shape == "map":
        return all(same(element, value, right.get(key)) for key, value in left.items())
    return all(same(element, *pair) for pair in zip(left, right, strict=True))
