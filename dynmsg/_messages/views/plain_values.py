"""`to_dict` and `from_dict`: messages as plain Python values, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.message import Message as EngineMessage

from dynmsg._descriptors.locations import brief_key_step, prepend
from dynmsg._descriptors.redaction import without_value
from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error
from dynmsg._formats.protojson.tree import RAW_CONTENT_KEY
from dynmsg._messages import interface as messages
from dynmsg._messages.interface import Entries, Field, Items, MapField, Message, MessageType, State
from dynmsg._messages.storage.read_only import RepeatedView
from dynmsg._messages.views.holders import any_parts
from dynmsg._wire.wire import MAX_DEPTH

_M = TypeVar("_M", bound=Message)


def to_dict(message: Message, *, defaults: bool = False) -> Any:
    """Return the fields that are set, as plain Python values under their `.proto` names.

    An enum is its name, an extension's key is `[its.full.name]`, and a type with a view is its plain value, such as a
    `datetime`. An `Any` is a dict with the key `@type`. Unknown fields are left out.

    Args:
        defaults: Whether to add the zeros and the empty lists and maps. A field with presence, such as a message or a
            member of a oneof, is still left out unless it is set, so the dict stands for the same message.
    """
    return ToPlain(defaults).message(messages.checked_message(message))


class ToPlain:
    """Converts stored values."""

    def __init__(self, defaults: bool = False) -> None:
        self._defaults = defaults

    def message(self, message: State, depth: int = 0) -> object:
        if depth > MAX_DEPTH:
            raise messages.too_deep(message)
        message_type = messages.type_of(message)
        if message_type.well_known == "Any":
            return self._any(message, depth)
        if message_type.view and (plain := message_type.view.plain(message)) is not NotImplemented:
            return plain
        fields = message_type.present(message)
        if self._defaults:
            unset = [field for field in message_type.fields if not (field.has_presence or field.has(message))]
            fields += [(field, field.stored(message)) for field in unset]
            fields.sort(key=lambda pair: pair[0].number)
        return {field.name: self.field(field, stored, depth + 1) for field, stored in fields}

    def field(self, field: Field, stored: object, depth: int = 0) -> object:
        if isinstance(stored, Entries):
            return {key: self.element(field, value, depth) for key, value in stored.items()}
        if not isinstance(stored, Items):
            return self.element(field, stored, depth)
        if field.holds_messages or field.kind == "enum":
            return [self.element(field, value, depth) for value in stored]
        return list(stored)

    def element(self, field: Field, stored: object, depth: int = 0) -> object:
        """Convert one value of a field. A string that is not UTF-8 is bytes, and an enum's unknown number an int."""
        if isinstance(stored, State):
            return self.message(stored, depth)
        return field.value_field.enum_names.get(stored, stored) if isinstance(stored, int) else stored

    def _any(self, holder: State, depth: int) -> dict[str, object]:
        url, data = any_parts(holder)
        content_type = messages.type_of(holder).packed_type(url)
        try:
            content = messages.parse_partial(content_type, data) if content_type else None
        except Error:
            content = None
        if content is None or messages.records_of(messages.unknown_of(content)):
            return {"@type": url, RAW_CONTENT_KEY: data} if url or data else {}
        plain = self.message(content, depth + 1)
        if isinstance(plain, dict) and not messages.type_of(content).view:
            return {"@type": url, **plain}
        return {"@type": url, "value": plain}


def from_dict(cls: type[_M], value: object) -> _M:
    """Return the message for what `to_dict` gives. A field may also have its JSON name, and None leaves it unset.

    For a `Value`, None is null. The dict may be of another version of the type: fields and enum values go by their
    names, and one that `cls` lacks or cannot hold is an error.
    """
    message_type = messages.type_of(messages.checked_class(cls))
    message: _M = from_plain(message_type, value, 0)
    return message


def from_plain(message_type: MessageType, value: object, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ArgumentValueError(f"nesting is deeper than {MAX_DEPTH} levels")
    is_plain = message_type.well_known and message_type.view.takes(message_type, value)
    if is_plain or isinstance(value, EngineMessage) or not isinstance(value, Mapping):  # Its Struct is a mapping too.
        return message_type.converted(value, "", depth)
    builder = message_type.new_builder()
    members = {}
    seen: dict[str | int, str] = {}
    for name, given in value.items():
        field = _field_named(message_type, name)
        if field is None:
            members[name] = given
        elif given is not None or (field.type_name == "google.protobuf.Value" and not field.repeated):
            if (other := seen.setdefault(field.exclusion, name)) != name:
                raise ArgumentValueError(f"{other} and {name} are both given, but only one of the two can be set")
            try:
                field.put(builder, _field_from(field, given, depth))
            except Error as error:
                if field.is_redacted:
                    without_value(error, field)
                prepend(error, field.step)
                raise
    if members:
        message_type.fill_members(builder, members)
    return message_type.built(builder)


def _field_named(message_type: MessageType, name: object) -> Field | None:
    if not isinstance(name, str):
        raise wrong_type("", "a field's name as a key", name)
    found = message_type.extension(name[1:-1]) if name.startswith("[") else message_type.by_yaml_key.get(name)
    return message_type.find(found.number) if found else None


def _field_from(field: Field, value: object, depth: int) -> object:
    """Return what a field is to store."""
    if isinstance(field, MapField) and isinstance(value, Mapping):
        entries = Entries()
        for key, element in value.items():
            entries.put(field.check_key(key), _element_from(field, key, element, depth + 2))
        return entries
    if field.kind in ("message", "string") and field.repeated and isinstance(value, (list, tuple, RepeatedView)):
        return messages.items_of([_element_from(field, index, item, depth + 1) for index, item in enumerate(value)])
    return _element_from(field, None, value, depth + 1)


def _element_from(field: Field, key: str | int | None, value: object, depth: int) -> object:
    """Convert the element with a key, or with None, a field's whole value. An error's path starts at the field."""
    is_one = key is not None or not field.repeated
    try:
        if field.holds_messages and is_one:
            return from_plain(field.value_type, value, depth)
        if type(value) is bytes and field.value_field.kind == "string" and is_one:
            return field.value_field.from_utf8(value)
        return field.check(value) if is_one else field.checked(value, depth)
    except Error as error:
        if error.path == field.full_name:
            error.path = None
        if key is not None:
            prepend(error, brief_key_step(key))
        raise
