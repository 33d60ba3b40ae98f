"""Slots: what a place in a message holds, as far as the schema tells before any message is at hand.

Each kind of slot converts its own values, between the stored form and a caller's objects or YAML. Paths, statements
and diffs only call these methods, so a new kind of value is a new class here. `places.py` says where a value lies.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any, TypeGuard, cast

from dynmsg._errors import Error, ParseError
from dynmsg._formats import binary
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.protojson.tree_in import Reader
from dynmsg._formats.protojson.tree_out import Writer
from dynmsg._formats.protojson.tree_scalars import read_base64
from dynmsg._messages import interface as messages
from dynmsg._messages.interface import Entries, Field, Items, Key, ListField, MapField, State, UnknownFieldSet
from dynmsg._messages.views.view import Computed
from dynmsg._paths.unknown import forms
from dynmsg._paths.unknown.readings import UnknownValue
from dynmsg._wire import wire

Stored = Any  # A user's value in the form that a message keeps it in. Only its slot knows its class.

WIRE_TAG = "!wire"  # A message as its binary form in base64, for what YAML cannot hold, such as unknown fields.


class Slot:
    """The base of all slots. Two that are of the same kind, field and type are equal. `str()` describes one in errors.

    Attributes:
        field: The field that the place is, or is an element of. The root, an Any's content and unknown data have none.
        message_type: The type, if the place holds one message.
        spelling: What a match's path has for the step to the place, if that is not the field's name.
    """

    spelling: str | None = None
    field: Field | None = None
    message_type: messages.MessageType | None = None

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.field or self.message_type)

    def public(self, stored: Stored) -> object:
        """Return a stored value as attributes give it."""
        raise NotImplementedError

    def same(self, left: Stored, right: Stored) -> bool:
        """Compare two stored values. NaN equals NaN here."""
        return messages.same_scalar(left, right)

    def from_object(self, value: object) -> Stored:
        """Check a caller's object as a builder's setter does, and return what to store."""
        raise NotImplementedError

    def from_node(self, node: Node) -> Stored:
        """Return what to store for a YAML tree. Bytes are text unless they are tagged `!!binary`."""
        try:
            return self._read(node)
        except ParseError as error:
            raise tree.at_node(error, node) from None

    def _read(self, node: Node) -> Stored:
        raise NotImplementedError

    def to_node(self, stored: Stored) -> Node:
        """Return a tree that `from_node` turns into an equal value."""
        raise NotImplementedError


class ScalarSlot(Slot):
    """One number, bool, enum, string or bytes."""

    field: Field

    def __init__(self, field: Field) -> None:
        self.field = field

    def __str__(self) -> str:
        return f"of type {self.field.value_field.type_name}"

    def public(self, stored: Stored) -> object:
        return self.field.exported(stored)

    def from_object(self, value: object) -> Stored:
        return self.field.check(value)

    def _read(self, node: Node) -> Stored:
        return Reader(bytes_as_text=True).element(node, self.field)

    def to_node(self, stored: Stored) -> Node:
        return Writer(tag_binary=True).of_element(stored, self.field)


class MessageSlot(Slot):
    """One message, stored as a message or a builder."""

    message_type: messages.MessageType

    def __init__(self, message_type: messages.MessageType, field: Field | None = None) -> None:
        self.message_type = message_type
        self.field = field

    def __str__(self) -> str:
        return f"of type {self.message_type.name}"

    def public(self, stored: State) -> object:
        return messages.frozen(stored)

    def same(self, left: State, right: State) -> bool:
        return messages.equal(messages.frozen(left), messages.frozen(right))

    def from_object(self, value: object) -> Stored:
        if self.field is not None:
            return self.field.check(value)
        if isinstance(value, State) and messages.type_of(value) is self.message_type:
            return messages.frozen(value)
        return self.message_type.converted(value, self.message_type.name, 0)

    def _read(self, node: Node) -> Stored:
        message_class, raw_class = self.message_type.message_class, self.message_type.raw_class
        if getattr(node, "tag", None) == WIRE_TAG:
            data = read_base64(str(node))
            return messages.wrap(message_class, binary.parse(data, raw_class), len(data))
        has_other_keys = isinstance(node, dict) and not node.keys() <= self.message_type.by_yaml_key.keys()
        if has_other_keys and self.message_type.view:
            members = {key: node[key] for key in self.message_type.view.members if key in node}
            if members:
                fields = {key: node[key] for key in node if key not in members}
                return self._with_members(self._read(fields), members)
        # `wrap` takes two bytes for each level that a message may have, and one level of YAML is at most three of a
        # message. With this bound, a large message need not be parsed again to check its depth when it is written.
        size = min(6 * _height(node) + 2, 2 * wire.MAX_DEPTH)
        return messages.wrap(message_class, Reader(bytes_as_text=True).message(node, raw_class), size)

    def _with_members(self, message: State, nodes: dict[str, Node]) -> Stored:
        """Add the computed lists that a mapping has beside the real fields, as `show` prints them."""
        from dynmsg._paths.stand_ins import stand_in_type

        lists = {}
        for name, node in nodes.items():
            member = self.message_type.view.members[name]
            if not isinstance(member, Computed) or (kind := member.kind(message)) is None:
                raise tree.at_node(ParseError(f"the other fields do not tell which kind of {name} these are"), node)
            lists[name] = list(slot_of(stand_in_type(name, kind).fields[0]).from_node(node))
        builder = messages.frozen(message).toBuilder()
        try:
            self.message_type.fill_members(builder, lists)
        except Error as error:
            raise ParseError(error.reason) from None
        return builder.buildPartial()

    def to_node(self, stored: State) -> Node:
        try:
            node = Writer(tag_binary=True).of_message(messages.to_raw(stored))
            if messages.equal(self.from_node(node), stored):
                return node
        except Error:
            pass
        return tree.scalar(b64encode(messages.to_bytes(stored)).decode(), tag=WIRE_TAG)


class PlainSlot(MessageSlot):
    """A message that a path has reached through a view, as in `meta.a`. Callers give and get its plain value."""

    def public(self, stored: State) -> object:
        return self.message_type.view.plain(stored)

    def from_object(self, value: object) -> Stored:
        return self.message_type.view.message(self.message_type, value, self.message_type.name, 0)


class UnknownSlot(Slot):
    """One value under a field number that the schema does not know."""

    def __str__(self) -> str:
        return forms.UNKNOWN

    def public(self, stored: UnknownValue) -> object:
        return stored[1]

    def from_object(self, value: object) -> UnknownValue:
        return forms.from_object(value)

    def _read(self, node: Node) -> UnknownValue:
        return forms.from_node(node)

    def to_node(self, stored: UnknownValue) -> Node:
        return forms.to_node(stored)


class CollectionSlot(Slot):
    """Several values, each of which has the slot `element`."""

    element: Slot

    def items(self, stored: Stored) -> Iterable[tuple[Key, Stored]]:
        """Return each element after its index or key."""
        return enumerate(stored)

    def to_node(self, stored: Stored) -> Node:
        return list(map(self.element.to_node, stored))


class UnknownsSlot(CollectionSlot):
    """All the values under one unknown number, stored as a tuple."""

    element = UnknownSlot()

    def __str__(self) -> str:
        return forms.UNKNOWN

    def public(self, stored: Iterable[UnknownValue]) -> object:
        return tuple(value for _, value in stored)

    def same(self, left: Iterable[UnknownValue], right: Iterable[UnknownValue]) -> bool:
        return sorted(left, key=itemgetter(0)) == sorted(right, key=itemgetter(0))  # Order counts within a wire type.

    def from_object(self, value: object) -> Stored:
        if isinstance(value, UnknownFieldSet.Field):
            return messages.values_of(value)
        return tuple(map(self.element.from_object, value if is_several(value) else [value]))

    def _read(self, node: Node) -> Stored:
        return tuple(map(self.element.from_node, node if isinstance(node, list) else [node]))


class RepeatedSlot(CollectionSlot):
    """A whole list or map. Its elements are written through a builder of the message that has the field."""

    field: ListField | MapField

    def __init__(self, field: ListField | MapField, element: Slot | None = None) -> None:
        self.field = field
        self.element = element or _one_of(field)

    def public(self, stored: Stored) -> object:
        holder = self.field.put(self.field.owner.builder_class(), messages.frozen(stored))
        return self.field.get(holder)  # The getter wraps it as a read-only list or map.

    def from_object(self, value: object) -> Stored:
        checked: Stored = self.field.checked(value, 0)
        return messages.frozen(checked)

    def put_element(self, owner: State, key: Stored, stored: Stored) -> None:
        raise NotImplementedError

    def remove_elements(self, owner: State, keys: list[Key]) -> None:
        for key in keys:
            self.field.remove(owner, key)


class ListSlot(RepeatedSlot):
    field: ListField

    def __str__(self) -> str:
        return "a list"

    def same(self, left: Items, right: Items) -> bool:
        return len(left) == len(right) and all(map(self.element.same, left, right))

    def _read(self, node: Node) -> Items:
        if not isinstance(node, list):
            raise tree.unexpected("a list, such as [a, b]", node)
        return messages.frozen(messages.items_of(list(map(self.element.from_node, node))))

    def put_element(self, owner: State, key: int, stored: Stored) -> None:
        self.field.writable(owner).replace(key, stored)

    def remove_elements(self, owner: State, keys: list[Key]) -> None:
        if len(keys) == 1:
            self.field.remove(owner, keys[0])
        else:  # One pass, since each single removal would shift the elements after it.
            items = self.field.writable(owner)
            gone = set(keys)
            items.rearrange(index for index in range(len(items)) if index not in gone)


class MapSlot(RepeatedSlot):
    field: MapField

    def __str__(self) -> str:
        return "a map"

    def items(self, stored: Entries) -> Iterable[tuple[Key, Stored]]:
        return stored.items()

    def same(self, left: Entries, right: Entries) -> bool:
        values = self.field.values
        return left.keys() == right.keys() and all(map(self.element.same, values(left), values(right)))

    def _read(self, node: Node) -> Entries:
        if not isinstance(node, dict):
            raise tree.unexpected("a mapping", node)
        reader = Reader(bytes_as_text=True)
        entries = Entries()
        for key, value in node.items():
            entries.put(reader.key(key, self.field), self.element.from_node(value))
        if len(entries) < len(node):
            raise ParseError("a key is there twice")
        return messages.frozen(entries)

    def to_node(self, stored: Entries) -> Node:
        return {key: self.element.to_node(value) for key, value in stored.items()}

    def put_element(self, owner: State, key: Key, stored: Stored) -> None:
        self.field.writable(owner).put(key, stored)


def slot_of(field: Field) -> Slot:
    """Return the slot of a whole field."""
    if not field.repeated:
        return _one_of(field)
    return MapSlot(field) if isinstance(field, MapField) else ListSlot(cast(ListField, field))


def _one_of(field: Field) -> Slot:
    """Return the slot of one value of a field: its only one, or an element."""
    return MessageSlot(field.value_type, field) if field.holds_messages else ScalarSlot(field)


def is_several(value: object) -> TypeGuard[Iterable[object]]:
    """Say whether a caller's object is several elements, and not one."""
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, bytearray, memoryview, Mapping))


def _height(node: Node) -> int:
    if not isinstance(node, (dict, list)):
        return 0
    children = node.values() if isinstance(node, dict) else node
    return 1 + max(map(_height, children), default=0)
