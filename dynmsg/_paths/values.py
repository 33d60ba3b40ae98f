"""The values of statements and patches. A value gets its type from the slot of each place that it is written to."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from typing import TypeGuard

from dynmsg._errors import ParseError, described
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._messages.interface import Builder, Message, MessageField, MessageType, frozen
from dynmsg._paths.slots import ListSlot, MessageSlot, PlainSlot, RepeatedSlot, Slot, Stored, is_several
from dynmsg._paths.stand_ins import is_stand_in
from dynmsg._wire.wire import MAX_DEPTH


class Value:
    """The base of the sources of a value: a caller's object, text, YAML, a diff, and in a document, a file."""

    __slots__ = ()
    is_array = False

    def stored(self, slot: Slot) -> Stored:
        """Return what a place with this slot would store."""
        return slot.from_node(self.node())

    def is_list(self) -> bool:
        """Say whether this is several elements, and not one."""
        return isinstance(self.node(), list)

    def choices(self) -> list[object]:
        """Return the values that this has as the list after `in`."""
        raise ParseError("after 'in', a variable must be a list, or a file with a value on each line")

    def shape(self) -> tuple[int, ...]:
        """Return the shape of the array that this is, if `is_array`."""
        raise NotImplementedError

    def to_merge(self, slot: MessageSlot) -> tuple[Message, object]:
        """Return the message to merge into another, and the YAML or the object that it was made of."""
        return self.stored(slot), self.node()

    def node(self) -> Node:
        """Return the value as a patch file has it."""
        raise NotImplementedError

    def python(self) -> object:
        """Return the value as `Change` shows it."""
        return _plain(self.node())


class PythonValue(Value):
    """A caller's object. It is never part of a patch."""

    def __init__(self, value: object) -> None:
        self.value = list(value) if isinstance(value, Iterator) else value  # It may be needed more than once.
        self.is_array = hasattr(value, "__array__")

    def stored(self, slot: Slot) -> Stored:
        value = self.value
        is_tensor_values = isinstance(slot, ListSlot) and is_stand_in(slot.field)
        if is_tensor_values and getattr(value, "ndim", 1) != 1 and hasattr(value, "reshape"):
            value = value.reshape(-1)  # `in_place_of` checks its shape against each tensor's.
        return slot.from_object(value)

    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self.value, "shape", ()))

    def is_list(self) -> bool:
        return is_several(self.value)

    def choices(self) -> list[object]:
        return list(self.value) if is_several(self.value) else super().choices()

    def node(self) -> Node:
        """Return a scalar that stands inside a YAML value."""
        value = self.value
        if isinstance(value, str):
            return tree.scalar(str.__str__(value), tag=tree.TEXT_TAG)
        if isinstance(value, bytes):
            return tree.scalar(b64encode(value).decode(), tag=tree.BINARY_TAG)
        if isinstance(value, bool):
            return tree.scalar(str(value).lower(), plain=True)
        if isinstance(value, int):
            return tree.scalar(str(int(value)), plain=True)
        if isinstance(value, float):
            return tree.scalar(repr(float(value)).replace("inf", ".inf").replace("nan", ".nan"), plain=True)
        raise ParseError(f"inside a value, a variable must be text, bytes, a number or a bool, got {described(value)}")

    def to_merge(self, slot: MessageSlot) -> tuple[Message, object]:
        value = self.value
        if isinstance(slot, PlainSlot) or not _is_fields(value, slot.message_type):
            return self.stored(slot), value if self.is_array else None
        return _partial(slot.message_type, value, 0), value


class Text(str, Value):
    """A variable's value that is text from outside, as `--arg` gives it.

    The field that it meets types it, so `Text("3")` fits an integer, an enum or a string. It is never parsed as YAML.
    """

    __slots__ = ()

    def node(self) -> Node:
        return tree.scalar(str.__str__(self), tag=tree.ARGUMENT_TAG)


def value_of(given: object) -> Value:
    """Return the value for a variable, or for the object in a statement that is a tuple."""
    return given if isinstance(given, Value) else PythonValue(given)


class YamlValue(Value):
    """A YAML tree from a statement or a patch file. Its scalars are still text."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def node(self) -> Node:
        return self._node


class RecordedValue(Value):
    """What a place held when a diff was made."""

    def __init__(self, slot: Slot, stored: Stored) -> None:
        self.slot = slot
        self.value = frozen(stored) if isinstance(slot, RepeatedSlot) else stored

    def stored(self, slot: Slot) -> Stored:
        """In a message of another schema than the diff's, the value is converted through YAML."""
        is_same_type = slot.message_type is not None and slot.message_type is self.slot.message_type
        if is_same_type or slot == self.slot:
            return self.value
        return super().stored(slot)

    def node(self) -> Node:
        return self.slot.to_node(self.value)

    def python(self) -> object:
        return self.slot.public(self.value)


def _is_fields(value: object, message_type: MessageType) -> TypeGuard[dict[str, object]]:
    """Say whether a caller's object is a dict of a type's fields, and not a plain value such as a `Struct` has."""
    is_plain = message_type.well_known and message_type.view.takes(message_type, value)
    return isinstance(value, dict) and not is_plain


def _partial(message_type: MessageType, values: dict[str, object], depth: int) -> Message:
    """Make a message of a dict that is to be merged, and so may leave required fields out."""
    values = dict(values)
    for name, value in values.items():
        field = message_type.attributes.get(name) or message_type.find(name)
        if isinstance(field, MessageField) and _is_fields(value, field.value_type) and depth < MAX_DEPTH:
            values[name] = _partial(field.value_type, value, depth + 1)
    builder: Builder = message_type.filled(values)
    return builder.buildPartial()


def _plain(node: Node) -> object:
    if isinstance(node, dict):
        return {str(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_plain, node))
    return str(node) if isinstance(node, str) else node
