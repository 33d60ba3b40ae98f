"""The one model of a message type and its fields. It is worked out once from the descriptors, and every layer reads it.

`_messages` subclasses both classes, to add the operations on stored values.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args

from google.protobuf.message import DecodeError

from dynmsg import _hooks
from dynmsg._descriptors import dialects, engine
from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, FieldDescriptor, Raw, RawValue
from dynmsg._descriptors.enum_values import EnumValues
from dynmsg._descriptors.schema_memory import SchemaMemory
from dynmsg._descriptors.type_graph import Trait, reachable
from dynmsg._descriptors.well_known_types import packed_descriptor, well_known_name
from dynmsg._errors import ParseError, brief, nearest
from dynmsg._first_use import lazy
from dynmsg._wire import wire
from dynmsg._wire.reader import payloads
from dynmsg._wire.scalar_types import DECODINGS, ENCODINGS, RANGES, utf8_of

Kind = Literal["message", "string", "bytes", "enum", "bool", "float", "double", "integer"]

# By declared type. The rest are integers. The values are literals, which compiled code compares fastest.
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)} | {"group": "message"}

SCHEMALESS = "dynmsg.Raw"  # The type that declares no fields, for data whose schema is not at hand.
_MODEL = "dynmsg model"  # The attribute of an engine class that holds its model. No field can have this name.


class FieldModel:
    """One field or extension. A map is a repeated field of entries, as it is on the wire.

    Attributes:
        key: The field as a path spells it: its name, or `(full.name)` for an extension. `step` has a dot before that.
        name: The name in YAML; `json_name` and `text_name` are those in the other formats.
        exclusion: A key shared by fields of which only one can be set: the oneof's name, or else the field's number.
        value_descriptor: The descriptor of one value: the field's own, or for a map that of its entries' `value`.
        holds_messages: Whether such a value is a message.
        range: The numbers that an integer, an enum or a bool can hold.
        head: The bytes that start each value on the wire; `encode` makes the rest.
        has_length: Whether that rest is simply a length and the value's bytes.
        hex_size: For bytes that JSON has in hex and not in base64, how many they are; else 0.
        decode: Reads a number: a varint from its unsigned value, and any other as `Struct.unpack_from` does.
        text_label, json_label: What text and JSON print before a value. The latter is None until it is needed.
        packed_url: Set only on the stand-in field through which the formats see the content of an Any.
    """

    def __init__(self, descriptor: FieldDescriptor, owner: TypeModel) -> None:
        self.descriptor = descriptor
        self.owner = owner
        self.packed_url: str | None = None
        self.number: int = descriptor.number
        self.full_name: str = descriptor.full_name
        self.is_extension: bool = descriptor.is_extension
        self.has_presence: bool = descriptor.has_presence
        self.repeated = engine.is_repeated(descriptor)
        self.is_map = self.repeated and engine.is_map(descriptor)
        self.exclusion: str | int = descriptor.containing_oneof.name if descriptor.containing_oneof else self.number

        self.key = engine.field_step(descriptor)
        self.step = f".{self.key}"
        self.name: str = descriptor.name
        self.json_name: str = descriptor.json_name
        self.text_name: str = descriptor.message_type.name if engine.is_group_like(descriptor) else self.name
        if self.is_extension:
            self.name = self.json_name = self.text_name = f"[{self.full_name}]"

        declared = TYPE_NAMES[descriptor.type]
        self.kind = kind = _KINDS.get(declared, "integer")
        self.value_descriptor = descriptor.message_type.fields_by_name["value"] if self.is_map else descriptor
        self.holds_messages = self.value_descriptor.message_type is not None
        self.type_name = engine.type_name(descriptor)
        self.range = RANGES.get(declared, RANGES["bool"])
        self.is_string = kind == "string"
        self.is_message = kind == "message"
        self.is_bool = kind == "bool"
        self.is_enum = kind == "enum"
        self.is_real = kind in ("float", "double")
        self.is_packed: bool = self.repeated and kind not in ("message", "string", "bytes") and descriptor.is_packed
        self.is_closed_enum = kind == "enum" and descriptor.enum_type.is_closed
        self.is_zigzag = declared.startswith("sint")
        self.is_64_bits = declared.endswith("64")
        self.wire_type = engine.wire_type_of(descriptor)
        self.head, self.encode = _encoding(descriptor)
        self.has_length = self.encode is ENCODINGS["bytes"][1]
        self.hex_size = dialects.hex_size(descriptor) if kind == "bytes" else 0
        self.decode: Any = DECODINGS.get(declared)
        self.text_label = (self.text_name + (" {\n" if kind == "message" else ": ")).encode()
        self.json_label: bytes | None = None
        self._inner: TypeModel | None = None

    def inner(self) -> TypeModel:
        """Return `message_type`, which is quicker this way for compiled code."""
        if self._inner is None:
            self._inner = self.message_type
        return self._inner

    @lazy
    def message_type(self) -> TypeModel:
        """The field's message type; for a map, that of its entries."""
        return self.owner.related(self.descriptor.message_type)

    @lazy
    def named_numbers(self) -> dict[str, int]:
        """For an integer that a pack knows to stand for an enum, that enum's values by name. Else empty."""
        name = _hooks.pack_enum(self.full_name) if self.kind == "integer" else None
        try:
            values = self.descriptor.file.pool.FindEnumTypeByName(name).values if name else ()
        except KeyError:  # The schema only has a namesake of the pack's type.
            return {}
        return {value.name: value.number for value in values}

    def number_named(self, name: str) -> int:
        """Return one of `named_numbers`."""
        if name not in self.named_numbers:
            reason = f"expected an integer or the name of one, got {brief(name)}"
            raise ParseError(reason, suggestion=nearest(name, self.named_numbers))
        return self.named_numbers[name]

    @lazy
    def key_field(self) -> FieldModel:
        """For a map, its entries' `key`."""
        return self.message_type.fields[0]

    @lazy
    def value_field(self) -> FieldModel:
        """The field that describes one value: this one, or for a map its entries' `value`."""
        return self.message_type.fields[1] if self.is_map else self

    @lazy
    def is_redacted(self) -> bool:
        """Whether the field is marked `debug_redact`."""
        return bool(self.descriptor.GetOptions().debug_redact)

    @lazy
    def demands_utf8(self) -> bool:
        """Whether a string field refuses bytes that are not UTF-8. proto2 allows them."""
        return engine.demands_utf8(self.descriptor)

    @lazy
    def _enum(self) -> EnumValues:
        return self.owner.memory.kept(EnumValues, self.descriptor.enum_type)

    # The formats read these four for each value, so each is only one look-up away.

    @lazy
    def enum_numbers(self) -> dict[str, int]:
        return self._enum.numbers

    @lazy
    def enum_names(self) -> dict[int, str]:
        return self._enum.names

    @lazy
    def enum_json_numbers(self) -> dict[str, int]:
        return self._enum.json_numbers

    @lazy
    def enum_json_names(self) -> dict[int, str]:
        return self._enum.json_names

    def enum_number_in_any_case(self, name: str) -> int | None:
        """Return the number of the only enum value that has a name in some letter case. Try `enum_numbers` first."""
        fitting = self._enum.numbers_by_lower_name.get(name.lower(), ()) if name.isascii() else ()
        return next(iter(fitting)) if len(fitting) == 1 else None

    def check_integer(self, number: int) -> int:
        """Return a number from a text if this integer, bool or enum field can hold it, or raise."""
        _, low, high = self.range
        if not low <= number <= high:
            raise self.out_of_range(number)
        if self.is_closed_enum and number not in self.enum_names:
            raise ParseError(f"{self.type_name} has no value with the number {number}")
        return number

    def out_of_range(self, number: object) -> ParseError:
        return ParseError(self.range._replace(name=self.type_name).exceeded(number))

    def check_utf8(self, data: bytes | bytearray) -> None:
        """Raise unless this string field can hold some bytes from a text."""
        try:
            data.decode()
        except UnicodeDecodeError as error:
            if self.demands_utf8:
                raise ParseError(f"a string must be UTF-8, but has the byte {data[error.start]:#x}") from None

    def no_such_value(self, name: str) -> ParseError:
        return ParseError(f"{self.type_name} has no value {brief(name)}", suggestion=nearest(name, self.enum_numbers))

    def entries(self, mapping: RawValue, owner: Raw = None) -> list[tuple[RawValue, RawValue]]:
        """Return the items of this map field, sorted by key. `owner` is the message that has the map, if any."""
        try:
            return [(key, mapping[key]) for key in sorted(mapping)]
        except (TypeError, UnicodeDecodeError):  # A key is not UTF-8: the engine lists it as bytes and cannot find it.
            if owner is not None:
                entries = map(self.message_type.parse, payloads(self.owner.serialize(owner), self.number))
                mapping = {entry.key: entry.value for entry in entries}
            return sorted(mapping.items(), key=lambda item: utf8_of(item[0]))


class _ByDescriptor(dict[FieldDescriptor, FieldModel]):
    """A type's fields, each made at its first look-up, since extensions are not known in advance."""

    def __init__(self, make: Callable[[FieldDescriptor], FieldModel]) -> None:
        self._make = make

    def __missing__(self, descriptor: FieldDescriptor) -> FieldModel:
        return self.setdefault(descriptor, self._make(descriptor))


class TypeModel:
    """One message type. The engine's methods are called through its class, since a field can hide them on an instance.

    Attributes:
        raw_class: The engine's class for the type, and `empty` a message of it that nobody may change.
        fields: The declared fields, in the order of their numbers.
        by_descriptor: The declared fields and the extensions, by their descriptors.
        well_known: The short name of a well-known type that has a form of its own, or else "".
        keeps_all_values: Whether parsing can drop or change nothing: it has only lists of text and full-width numbers.
        by_tag, content_fields: What `_formats` remembers: fields by their tags, and an Any's stand-in fields by URL.
    """

    def __init__(self, descriptor: Descriptor) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.full_name
        self.raw_class: type[Raw] = engine.engine_class(descriptor)
        self.empty: Raw = self.raw_class()
        self.is_entry: bool = descriptor.GetOptions().map_entry
        self.is_message_set: bool = descriptor.GetOptions().message_set_wire_format
        self.is_schemaless = self.name == SCHEMALESS
        self.is_extendable = bool(descriptor.extension_ranges)
        self.by_tag: list[FieldModel | None] = []
        self.content_fields: dict[str, FieldModel] = {}
        self.well_known = well_known_name(descriptor)
        self.is_any = self.well_known == "Any"
        self.list_fields: Callable[[Raw], list[tuple[FieldDescriptor, RawValue]]] = self.raw_class.ListFields
        self.has_field: Callable[[Raw, str], bool] = self.raw_class.HasField
        self.by_descriptor: Mapping[FieldDescriptor, FieldModel] = _ByDescriptor(self._make_field)
        declared = (self.by_descriptor[field] for field in descriptor.fields)
        self.fields: Sequence[FieldModel] = sorted(declared, key=lambda field: field.number)
        self.keeps_all_values = not self.is_extendable and all(map(_keeps_all_values, self.fields))
        # Only a map's entry has these two. Compiled code reaches them faster than through `fields`.
        if self.is_entry:
            self.entry_key, self.entry_value = self.fields[:2]
        uses = Counter(field.json_name for field in self.fields)
        for field in self.fields:
            if uses[field.json_name] > 1:  # proto2 allows foo_bar beside fooBar.
                field.json_name = field.name
        self._json_fields: dict[str, FieldModel] | None = None
        self._related: dict[str, TypeModel] = {}

    def _make_field(self, descriptor: FieldDescriptor) -> FieldModel:
        return FieldModel(descriptor, self)

    def related(self, descriptor: Descriptor) -> TypeModel:
        """Return the model of another type of the same pool. It is held, or the engine would drop its class."""
        return self._related.setdefault(descriptor.full_name, model_of(engine.engine_class(descriptor)))

    @property
    def memory(self) -> SchemaMemory:
        """Where to remember what concerns more than this type. A model without a schema has one of its own."""
        return self._own_memory

    @lazy
    def _own_memory(self) -> SchemaMemory:
        return SchemaMemory()

    def can_hold(self, trait: Trait) -> bool:
        """Say whether this type, or one that it can contain, has a trait. Pass the same function each time."""
        return bool(self.memory.gathered(self.descriptor, trait))

    def register(self) -> None:
        """Make this the model that `model_of` finds. It is kept on the engine's class, and so dies with that."""
        setattr(self.raw_class, _MODEL, self)

    @lazy
    def by_text_name(self) -> dict[str, FieldModel]:
        return {field.name: field for field in self.fields} | {field.text_name: field for field in self.fields}

    @lazy
    def by_json_key(self) -> dict[str, FieldModel]:
        """The fields by both of their names. Where one field's name is another's JSON name, the latter wins."""
        return {field.name: field for field in self.fields} | {field.json_name: field for field in self.fields}

    def json_fields(self) -> dict[str, FieldModel]:
        """Return `by_json_key`, which is quicker this way for compiled code."""
        if self._json_fields is None:
            self._json_fields = self.by_json_key
        return self._json_fields

    @lazy
    def by_yaml_key(self) -> dict[str, FieldModel]:
        """The fields by both of their names. Where those clash, the .proto name wins."""
        return self.by_json_key | {field.name: field for field in self.fields}

    @property
    def may_hold_secrets(self) -> bool:
        """Whether the type can have a field marked `debug_redact` at some depth, which it can inside any Any."""
        return self.can_hold(_has_secrets)

    @lazy
    def reserved_names(self) -> frozenset[str]:
        """The names of removed fields, which the text format skips."""
        return _reserved_names(self.descriptor)

    def reserved_names_within(self) -> set[str]:
        """Return the reserved names of this type and of all that it can contain."""
        if not self.can_hold(_reserves_names):
            return set()
        types = reachable(self.descriptor).values()
        return {name for descriptor in types for name in self.memory.kept(_reserved_names, descriptor)}

    def field_for(self, number: int, wire_type: int) -> FieldModel | None:
        """Return the field or extension that a parser gives this tag to, or None if it becomes an unknown field."""
        descriptor = engine.field_for(self.descriptor, number, wire_type)
        return None if descriptor is None else self.by_descriptor[descriptor]

    def field_for_key(self, key: str, is_json: bool) -> FieldModel | None:
        """Return the field or extension that a key of JSON or of YAML names."""
        by_key = self.by_json_key if is_json else self.by_yaml_key
        if key in by_key:
            return by_key[key]
        return self.extension(key[1:-1]) if key.startswith("[") else None

    def extension(self, name: str) -> FieldModel | None:
        """Find an extension of this type by its full name."""
        if not (name.isascii() and name.isprintable()):
            return None
        try:
            found = self.descriptor.file.pool.FindExtensionByName(name)
        except KeyError:
            return None
        return self.by_descriptor[found] if found.containing_type is self.descriptor else None

    def packed_type(self, type_url: str | bytes) -> TypeModel | None:
        """For an Any: return the type that a URL names, if the schema has it."""
        descriptor = packed_descriptor(self.descriptor, type_url)
        return None if descriptor is None else self.related(descriptor)

    def parse(self, data: bytes | bytearray) -> Raw:
        """Parse wire bytes that dynmsg itself put together. `_formats.binary` parses a user's, with better errors."""
        if len(data) > wire.MAX_SIZE:
            raise ParseError(f"the message would take {len(data)} bytes, past the limit of 2 GiB")
        try:
            return self.raw_class.FromString(memoryview(data))
        except (DecodeError, UnicodeDecodeError) as error:  # The second comes from the pure Python engine.
            raise ParseError(f"not a valid {self.name}") from error

    def serialize(self, raw: Raw, deterministic: bool = True) -> bytes:
        """Return a message's bytes. With `deterministic`, which takes longer, map entries come in a fixed order."""
        serialize = self.raw_class.SerializePartialToString
        data: bytes = serialize(raw, deterministic=True) if deterministic else serialize(raw)
        return data

    def schema_name(self) -> str | None:
        """Return what errors call the schema, if it has a name."""
        return None

    def no_such_field(self, name: str) -> ParseError:
        extensions = self.descriptor.file.pool.FindAllExtensions(self.descriptor)
        names = [field.text_name for field in self.fields] + sorted(f"[{found.full_name}]" for found in extensions)
        reason = f"{self.name} has no field {brief(name, 100)}"
        return ParseError(reason, suggestion=nearest(name, names), schema=self.schema_name())


def model_of(raw_class: type[Raw]) -> TypeModel:
    """Return the model of an engine class."""
    if _MODEL not in vars(raw_class):
        TypeModel(raw_class.DESCRIPTOR).register()
    model: TypeModel = vars(raw_class)[_MODEL]
    return model


def _keeps_all_values(field: FieldModel) -> bool:
    return field.repeated and not field.is_message and (field.wire_type != wire.VARINT or field.is_64_bits)


def _has_secrets(descriptor: Descriptor) -> bool:
    if descriptor.full_name == "google.protobuf.Any":
        return True
    return any(field.has_options and field.GetOptions().debug_redact for field in engine.all_fields(descriptor))


def _reserved_names(descriptor: Descriptor) -> frozenset[str]:
    return frozenset(engine.proto_of(descriptor).reserved_name)


def _reserves_names(descriptor: Descriptor) -> bool:
    return bool(_reserved_names(descriptor))


def _encoding(descriptor: FieldDescriptor) -> tuple[bytes, Callable[[Any], bytes]]:
    """Return the bytes that start each value of a field, and the function that encodes the rest."""
    number, declared = descriptor.number, TYPE_NAMES[descriptor.type]
    if declared == "group":
        end = wire.tag(number, wire.END_GROUP)
        return wire.tag(number, wire.START_GROUP), lambda data: bytes(data) + end
    wire_type, encode = ENCODINGS[declared]
    if descriptor.is_extension and descriptor.containing_type.GetOptions().message_set_wire_format:
        item = wire.tag(1, wire.START_GROUP) + wire.tag(2, wire.VARINT) + wire.varint(number) + wire.tag(3, wire_type)
        return item, lambda data: encode(data) + wire.tag(1, wire.END_GROUP)
    return wire.tag(number, wire_type), encode
