"""What the text, JSON and YAML code needs to know about a message type, worked out once.

Readers turn their input straight into wire bytes, which the engine parses in one call.
"""

from __future__ import annotations

import copy
import re
from collections import Counter
from collections.abc import Callable, Sequence
from sys import float_info
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from dynmsg._errors import ParseError, brief, nearest
from dynmsg._first_use import lazy
from dynmsg._formats import wire
from dynmsg._formats.any_order import in_order_of
from dynmsg._formats.binary_fields import field_step
from dynmsg._formats.descriptors import (
    INTEGER_RANGES,
    TYPE_NAMES,
    FieldDescriptor,
    Raw,
    custom_json_name,
    demands_utf8,
    engine_class,
    is_group_like,
    is_map,
    is_repeated,
    proto_of,
    type_name,
)
from dynmsg._formats.scalars import ENCODINGS, utf8_of

BATCH = 1000  # The most words to give `encode_numerals`: its pattern takes memory for each.

_NUMERALS = {
    "integer": r"(?:(?:0|-?[1-9][0-9]{0,19}),)+",
    **dict.fromkeys(("float", "double"), r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?,)+"),
}

# A type is well known only if it has these fields: a schema is free to use the name for something else.
_WELL_KNOWN = {
    "Any": "string type_url, bytes value",
    "Timestamp": "int64 seconds, int32 nanos",
    "Duration": "int64 seconds, int32 nanos",
    "FieldMask": "repeated string paths",
    "Struct": "repeated map<string, Value> fields",
    "ListValue": "repeated Value values",
    "Value": "NullValue null_value, double number_value, string string_value, bool bool_value, "
    "Struct struct_value, ListValue list_value",
    **{
        f"{name}Value": f"{name.lower()} value"
        for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
    },
}


class Field:
    """One field or extension.

    Attributes:
        kind: message, string, bytes, enum, bool, float, double or integer.
        name: The name in YAML; `json_name` and `text_name` are those in the other formats.
        step: The field as a step of a path.
        slot: The same for fields that exclude each other: the oneof's name, or else the field's number.
        head: The bytes that start each value on the wire; `encode` makes the rest.
        packed_url: Set on the stand-in for the content of an Any (see `Plan.content`).
    """

    def __init__(self, descriptor: FieldDescriptor) -> None:
        self.descriptor = descriptor
        self.number: int = descriptor.number
        self.repeated = is_repeated(descriptor)
        self.is_map = is_map(descriptor)
        self.packed_url: str | None = None
        self.slot: str | int = descriptor.containing_oneof.name if descriptor.containing_oneof else self.number
        self.name: str = descriptor.name
        self.json_name: str = descriptor.json_name
        self.text_name: str = descriptor.message_type.name if is_group_like(descriptor) else self.name
        self.step = f".{field_step(descriptor)}"
        if descriptor.is_extension:
            self.name = self.json_name = self.text_name = f"[{descriptor.full_name}]"

        declared = TYPE_NAMES[descriptor.type]
        self.kind = "message" if declared == "group" else "integer" if declared[-1].isdigit() else declared
        self.low, self.high = INTEGER_RANGES.get(descriptor.cpp_type, (0, 1))
        values = descriptor.enum_type.values if self.kind == "enum" else []
        self.numbers: dict[str, int] = {value.name: value.number for value in values}
        self.names: dict[int, str] = {number: name for name, number in reversed(self.numbers.items())}
        self.type_name = type_name(descriptor)
        self.head, self.encode = _encoding(descriptor)

    @lazy
    def child(self) -> Plan:
        """The plan of the field's message type, or of a map's entries."""
        return plan_of(engine_class(self.descriptor.message_type))

    @lazy
    def json_numbers(self) -> dict[str, int]:
        """An enum's numbers by the names that the option `pb.enumvalue.json` gives its values."""
        named = ((custom_json_name(value), value.number) for value in self.descriptor.enum_type.values)
        return {name: number for name, number in named if name is not None and name not in self.numbers}

    @lazy
    def json_names(self) -> dict[int, str]:
        """The names that JSON writes for an enum's numbers. Among aliases, the first custom name wins."""
        return self.names | {number: name for name, number in reversed(self.json_numbers.items())}

    def check_integer(self, number: int) -> int:
        """Return a number that this integer, bool or enum field can hold, or raise."""
        if not self.low <= number <= self.high:
            raise ParseError(f"{brief(number)} is out of range for {self.type_name}, {self.low} to {self.high}")
        if self.kind == "enum" and number not in self.names and self.descriptor.enum_type.is_closed:
            raise ParseError(f"{self.type_name} has no value with the number {number}")
        return number

    def encode_numerals(self, words: Sequence[str]) -> bytes | None:
        """Encode many numbers at once, with their tags, if all are in range and spelled as every format reads alike."""
        pattern = _NUMERALS.get(self.kind)
        if pattern is None or not re.fullmatch(pattern, ",".join(words) + ","):
            return None
        try:
            numbers: list[Any] = list(map(int if self.kind == "integer" else float, words))
            low, high = (self.low, self.high) if self.kind == "integer" else (-float_info.max, float_info.max)
            if low <= min(numbers) and max(numbers) <= high:
                return self.head + self.head.join(map(self.encode, numbers))
        except (ValueError, OverflowError):  # A word had a comma in it, or is too large for 32 bits.
            pass
        return None

    def check_utf8(self, data: bytes | bytearray) -> None:
        """Raise unless this string field can hold the bytes. Only some fields demand UTF-8."""
        try:
            data.decode()
        except UnicodeDecodeError as error:
            if demands_utf8(self.descriptor):
                raise ParseError(f"a string must be UTF-8, but has the byte {data[error.start]:#x}") from None

    def no_such_value(self, name: str) -> ParseError:
        return ParseError(f"{self.type_name} has no value {brief(name)}", suggestion=nearest(name, self.numbers))

    def entries(self, mapping: Any, owner: Raw = None) -> list[tuple[Any, Any]]:
        """Return the items of this map field, sorted by key. `owner` is the message that has the map, if any."""
        try:
            return [(key, mapping[key]) for key in sorted(mapping)]
        except (TypeError, UnicodeDecodeError):  # A key is not UTF-8: the engine lists it as bytes and cannot find it.
            if owner is not None:
                parts = wire.split(plan_of(type(owner)).serialize(owner))
                wanted = (part.data for part in parts if (part.field_number, part.wire_type) == (self.number, 2))
                mapping = {entry.key: entry.value for entry in map(self.child.parse, wanted)}
            return sorted(mapping.items(), key=lambda item: utf8_of(item[0]))


class _Fields(dict[FieldDescriptor, Field]):
    def __missing__(self, descriptor: FieldDescriptor) -> Field:
        return self.setdefault(descriptor, Field(descriptor))


class Plan:
    """One message type. Its methods reach the engine through the class, since a field can hide a method.

    Attributes:
        fields: The declared fields, in the order of their numbers.
        by_descriptor: Those, and any extension on demand.
        well_known: The short name of a well-known type that has a form of its own, or else "".
    """

    def __init__(self, raw_class: type[Raw]) -> None:
        self.raw_class = raw_class
        self.descriptor = descriptor = raw_class.DESCRIPTOR
        self.name: str = descriptor.full_name
        self.is_entry: bool = descriptor.GetOptions().map_entry
        self.list_fields: Callable[[Raw], list[tuple[FieldDescriptor, Any]]] = raw_class.ListFields
        self.by_descriptor = _Fields()
        self.fields = sorted((self.by_descriptor[field] for field in descriptor.fields), key=lambda field: field.number)

        uses = Counter(field.json_name for field in self.fields)
        for field in self.fields:
            if uses[field.json_name] > 1:  # proto2 allows foo_bar beside fooBar.
                field.json_name = field.name
        by_name = {field.name: field for field in self.fields}
        by_json_name = {field.json_name: field for field in self.fields}
        self.by_text_name = by_name | {field.text_name: field for field in self.fields}
        self.by_json_key = by_name | by_json_name
        self.by_yaml_key = by_json_name | by_name

        short = self.name.removeprefix("google.protobuf.")
        shape = ", ".join("repeated " * field.repeated + f"{field.type_name} {field.name}" for field in self.fields)
        known = short != self.name and _WELL_KNOWN.get(short) == shape.replace("google.protobuf.", "")
        self.well_known = short if known else ""

    def parse(self, data: bytes | bytearray) -> Raw:
        """Parse the bytes that a reader made."""
        if len(data) > wire.MAX_SIZE:
            raise ParseError(f"the message would take {len(data)} bytes, past the limit of 2 GiB")
        try:
            return self.raw_class.FromString(memoryview(data))
        except (DecodeError, UnicodeDecodeError) as error:  # The second comes from the pure Python engine.
            raise ParseError(f"not a valid {self.name}") from error

    def serialize(self, raw: Raw) -> bytes:
        """Return bytes that are the same for equal messages."""
        data: bytes = self.raw_class.SerializePartialToString(raw, deterministic=True)
        return data

    def extension(self, name: str) -> Field | None:
        """Find an extension of this type by its full name."""
        try:
            found = self.descriptor.file.pool.FindExtensionByName(name) if _is_name(name) else None
        except KeyError:
            return None
        return self.by_descriptor[found] if found and found.containing_type is self.descriptor else None

    def no_such_field(self, name: str) -> ParseError:
        extensions = self.descriptor.file.pool.FindAllExtensions(self.descriptor)
        names = [field.text_name for field in self.fields] + sorted(f"[{found.full_name}]" for found in extensions)
        return ParseError(f"{self.name} has no field {brief(name, 100)}", suggestion=nearest(name, names))

    def content(self, url: str) -> Field | None:
        """For an Any: return a stand-in field that holds a message of the URL's type, if the schema has it."""
        _, slash, name = url.rpartition("/")
        try:
            found = self.descriptor.file.pool.FindMessageTypeByName(name) if slash and _is_name(name) else None
        except KeyError:
            return None
        if found is None:
            return None
        url_field, value_field = self.fields
        field = copy.copy(value_field)
        child = field.child = self._contents.setdefault(name, plan_of(engine_class(found)))
        field.kind, field.packed_url, field.type_name = "message", url, name
        field.text_name, field.step = f"[{url}]", f".({name})"
        field.head = url_field.head + url_field.encode(url.encode()) + value_field.head
        # An Any compares by its bytes, so these must not depend on the order in which fields were written.
        field.encode = lambda data: value_field.encode(
            in_order_of(child, child.serialize(child.parse(data)), bytes(data))
        )
        return field

    def unpack(self, raw: Raw, depth: int) -> tuple[Field, Raw] | None:
        """For an Any at a depth: return its `content` field and message, if writing those loses nothing."""
        field = self.content(raw.type_url) if isinstance(raw.type_url, str) else None
        if field is None:
            return None
        try:
            message = field.child.parse(raw.value)
        except ParseError:
            return None
        return (field, message) if field.child._is_writable(message, depth + 1) else None

    @lazy
    def reserved_names(self) -> frozenset[str]:
        """The names of removed fields, which the text format skips."""
        return frozenset(proto_of(self.descriptor).reserved_name)

    @lazy
    def _contents(self) -> dict[str, Plan]:
        """The plans of the types seen in this Any, held so that their classes are not made again and again."""
        return {}

    def _is_writable(self, raw: Raw, depth: int) -> bool:
        """Say whether a message at a depth stays within the limit and has no unknown fields."""
        if depth > wire.MAX_DEPTH or len(UnknownFieldSet(raw)):
            return False
        for descriptor, value in self.list_fields(raw):
            field, below = self.by_descriptor[descriptor], depth + 1
            children = value if field.repeated else [value]
            if field.is_map:
                if below > wire.MAX_DEPTH:
                    return False
                children = [child for _, child in field.entries(value, raw)]
                field, below = field.child.fields[1], below + 1
            if field.kind == "message" and not all(field.child._is_writable(child, below) for child in children):
                return False
        return True


def plan_of(raw_class: type[Raw]) -> Plan:
    """Return a class's plan. It is kept on the class, under a name that no field can have, and so dies with it."""
    plan: Plan | None = vars(raw_class).get("dynmsg plan")
    if plan is None:
        setattr(raw_class, "dynmsg plan", plan := Plan(raw_class))
    return plan


def field_of(descriptor: FieldDescriptor) -> Field:
    return plan_of(engine_class(descriptor.containing_type)).by_descriptor[descriptor]


def _is_name(name: str) -> bool:
    return name.isascii() and name.isprintable()


def _encoding(descriptor: FieldDescriptor) -> tuple[bytes, Callable[[Any], bytes]]:
    number, declared = descriptor.number, TYPE_NAMES[descriptor.type]
    if declared == "group":
        end = wire.tag(number, wire.END_GROUP)
        return wire.tag(number, wire.START_GROUP), lambda data: bytes(data) + end
    wire_type, encode = ENCODINGS[declared]
    if descriptor.is_extension and descriptor.containing_type.GetOptions().message_set_wire_format:
        item = wire.tag(1, wire.START_GROUP) + wire.tag(2, wire.VARINT) + wire.varint(number) + wire.tag(3, wire_type)
        return item, lambda data: encode(data) + wire.tag(1, wire.END_GROUP)
    return wire.tag(number, wire_type), encode
