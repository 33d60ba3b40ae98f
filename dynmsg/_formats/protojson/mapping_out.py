"""The writing half of the ProtoJSON mapping, from wire bytes. Subclasses turn it into JSON text, or into a tree."""

from __future__ import annotations

import math
from binascii import b2a_base64

from dynmsg._descriptors.engine import Raw, RawMessage
from dynmsg._descriptors.locations import brief_key_step, prepend
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import EncodeError
from dynmsg._formats.any_content import content_bytes, unpack
from dynmsg._formats.protojson import tree
from dynmsg._formats.protojson.tree import Node
from dynmsg._formats.style import Style
from dynmsg._formats.walking import NO_VALUE, Walker, WireEntry
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._wire.scalar_types import shortest_float32, utf8_of
from dynmsg._wire.wire import MAX_DEPTH, MAX_FIELD_NUMBER, TOO_DEEP


class MappingWalker(Walker):
    """Walks a message as JSON and YAML see it, without its unknown fields.

    A `depth` is that of the message being walked, or of the one that has the field.

    Attributes:
        json: Keep to ProtoJSON. Otherwise write for YAML: .proto names, plain numbers, and tags where they help.
        proto_names: Spell keys as the .proto file does.
        writes_hex: Write in hex the bytes that a dialect wants so.
    """

    def __init__(self, json: bool, style: Style) -> None:
        Walker.__init__(self)
        self.json = json
        self.proto_names = style.proto_names or not json
        self._defaults = style.defaults
        self._enum_numbers = style.enum_numbers
        self.writes_hex = style.bytes != "base64"

    # What a subclass does with the parts. Each value in a mapping follows a key, and each in a list an `item()`.

    def open(self, is_mapping: bool) -> None:
        raise NotImplementedError

    def close(self, is_mapping: bool) -> None:
        raise NotImplementedError

    def item(self) -> None:
        raise NotImplementedError

    def field_key(self, field: FieldModel) -> None:
        raise NotImplementedError

    def key(self, key: bytes | int) -> None:
        """Take any other key. A string comes as its bytes."""
        raise NotImplementedError

    def string(self, data: bytes, start: int, stop: int) -> None:
        raise NotImplementedError

    def binary(self, data: bytes, start: int, stop: int) -> None:
        raise NotImplementedError

    def scalar(self, node: object) -> None:
        raise NotImplementedError

    # The walk.

    def message(self, model: TypeModel, data: bytes, start: int, stop: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise EncodeError(TOO_DEEP)
        if not (model.well_known and self._well_known(model, data, start, stop, depth)):
            self.open(True)
            self._fields(model, data, start, stop, depth)
            self.close(True)

    def _fields(self, model: TypeModel, data: bytes, position: int, stop: int, depth: int) -> None:
        if model.is_extendable and (ordered := self.in_order(model, data, position, stop)) is not None:
            data, position, stop = ordered, 0, len(ordered)
        done = 0  # The number of the last field.
        while position < stop:
            field = self.read(model, data, position)
            if field is None:
                break
            if self._defaults:
                self._default_fields(model, done, field.number, depth)
                field = self.read(model, data, position)  # Printing has moved the walker's place.
                assert field is not None
            try:
                if field.is_map:
                    entries = self.entries(field, data, position, stop)
                    if not entries:
                        break
                    position = self.end
                    self.field_key(field)
                    self._map(field, entries, data, depth)
                elif field.repeated:
                    self.field_key(field)
                    position = self._list(field, data, stop, depth)
                else:
                    position = self.end
                    self.field_key(field)
                    self.value(field, data, self.start, self.stop, depth)
            except EncodeError as error:
                prepend(error, field.step)
                raise
            done = field.number
        if self._defaults:
            self._default_fields(model, done, MAX_FIELD_NUMBER + 1, depth)
        if position < stop:
            self.has_unknown = True

    def _default_fields(self, model: TypeModel, after: int, before: int, depth: int) -> None:
        """Walk the fields without presence whose numbers lie between two, with their default values."""
        for field in model.fields:
            if after < field.number < before and not field.has_presence:
                self.field_key(field)
                if field.repeated:
                    self.open(field.is_map)
                    self.close(field.is_map)
                else:
                    self.value(field, NO_VALUE, 0, 0, depth)

    def _list(self, field: FieldModel, data: bytes, stop: int, depth: int) -> int:
        """Walk a list from the element that was just read, and return the position after it."""
        self.open(False)
        index = 0
        try:
            while True:
                start, position, is_packed = self.start, self.end, self.is_packed
                while True:
                    end = self.value_end(field.wire_type, data, start) if is_packed else self.stop
                    self.item()
                    self.value(field, data, start, end, depth)
                    self.pause()
                    start = end
                    index += 1
                    if not is_packed or start >= position:
                        break
                if position >= stop or self.read(field.owner, data, position) is not field:
                    break
        except EncodeError as error:
            prepend(error, brief_key_step(index))
            raise
        self.close(False)
        return position

    def _map(self, field: FieldModel, entries: list[WireEntry], data: bytes, depth: int) -> None:
        if depth >= MAX_DEPTH and entries:
            raise EncodeError(TOO_DEEP)
        value_field = field.inner().entry_value
        has_bool_keys = field.inner().entry_key.is_bool
        self.open(True)
        for entry in entries:
            key = bool(entry.key) if has_bool_keys else entry.key
            self.key(key)
            try:
                self.value(value_field, data, entry.start, entry.stop, depth + 1)
            except EncodeError as error:
                prepend(error, brief_key_step(key))
                raise
            self.pause()
        self.close(True)

    def whole_map(self, field: FieldModel, data: bytes) -> None:
        """Walk bytes that are the entries of one map."""
        is_filled = len(data) > 0 and self.read(field.owner, data, 0) is not None
        self._map(field, self.entries(field, data, 0, len(data)) if is_filled else [], data, 0)

    def value(self, field: FieldModel, data: bytes, start: int, stop: int, depth: int) -> None:
        """Walk one value of a field that is not a map."""
        if field.is_string:
            self.string(data, start, stop)
        elif field.is_message:
            self.message(field.inner(), data, start, stop, depth + 1)
        elif field.hex_size and self.writes_hex and (self.json or stop - start == field.hex_size):
            self.scalar(data[start:stop].hex())
        elif field.has_length:
            self.binary(data, start, stop)
        else:
            self.numeric(field, data, start)

    def numeric(self, field: FieldModel, data: bytes, start: int) -> None:
        """Walk a number, a bool or an enum's value."""
        self.scalar(self._node_of(field, self.number(field, data, start)))

    def _node_of(self, field: FieldModel, number: Node) -> object:
        if field.is_enum:
            if number == 0 and field.type_name == "google.protobuf.NullValue":
                return None
            names = field.enum_json_names if self.json else field.enum_names
            return number if self._enum_numbers else names.get(number, number)
        if field.is_bool:
            return bool(number)
        if not field.is_real:
            return str(number) if self.json and field.is_64_bits else number
        if not math.isfinite(number):
            if math.isnan(number):
                return "NaN"
            return "Infinity" if number > 0 else "-Infinity"
        return shortest_float32(number) if field.kind == "float" else number

    def _well_known(self, model: TypeModel, data: bytes, start: int, stop: int, depth: int) -> bool:
        """Walk a well-known type in its own form, and say whether that can express it."""
        if model.well_known == "Any" or model.well_known in STRING_FORMS:
            raw = model.parse(data[start:stop])
            while start < stop and self.read(model, data, start) is not None:
                start = self.end
            self.has_unknown |= start < stop
            return self._any(model, raw, depth) if model.well_known == "Any" else self._string_form(model, raw)
        field = self.read(model, data, start) if start < stop else None
        if field is None:
            self._unset(model, depth)
        elif field.is_map:
            entries = self.entries(field, data, start, stop)
            start = self.end
            self._map(field, entries, data, depth)
        elif field.repeated:
            start = self._list(field, data, stop, depth)
        else:
            start = self.end
            self._only_value(field, data, depth)
        self.has_unknown |= start < stop
        return True

    def _string_form(self, model: TypeModel, raw: RawMessage) -> bool:
        form = STRING_FORMS[model.well_known]
        text = form.write(raw)
        if text is not None:
            self.scalar(text)
        elif self.json:
            raise EncodeError(f"JSON cannot express this {model.name}: it has only {form.description}")
        return text is not None

    def _unset(self, model: TypeModel, depth: int) -> None:
        """Walk a Value, a Struct, a ListValue or a wrapper that has no field set."""
        field = model.fields[0]
        if model.well_known == "Value":
            if self.json:
                raise EncodeError(f"JSON cannot express a {model.name} that has no kind set")
            self.scalar(tree.scalar("", tag=tree.UNSET_TAG))
        elif field.repeated:
            self.open(field.is_map)
            self.close(field.is_map)
        else:
            self.value(field, NO_VALUE, 0, 0, depth)

    def _only_value(self, field: FieldModel, data: bytes, depth: int) -> None:
        """Walk the field of a Value or a wrapper, which was just read."""
        if field.name == "null_value":
            self.scalar(None)
        elif field.name == "number_value":
            number = self.number(field, data, self.start)
            if self.json and not math.isfinite(number):
                raise EncodeError(f"JSON cannot express a {field.owner.name} that is {number}")
            is_whole = abs(number) < 2**53 and repr(number) != "-0.0" and number.is_integer()
            self.scalar(int(number) if is_whole else number)
        else:
            self.value(field, data, self.start, self.stop, depth)

    def _any(self, model: TypeModel, raw: Raw, depth: int) -> bool:
        self.open(True)
        if model.list_fields(raw):
            url = utf8_of(raw.type_url)
            self.key(b"@type")
            self.string(url, 0, len(url))
            if found := unpack(model, raw, depth):
                field, content = found
                self._content(field, content_bytes(field.message_type, content, raw.value), depth)
            else:
                self.key(tree.RAW_CONTENT_KEY.encode())
                self.scalar(b2a_base64(raw.value, newline=False).decode())
        self.close(True)
        return True

    def _content(self, field: FieldModel, data: bytes, depth: int) -> None:
        """Walk the content of an Any, beside its `@type`."""
        sorts = self.sorts
        self.sorts = False
        try:
            if field.inner().well_known:
                self.key(b"value")
                self.message(field.inner(), data, 0, len(data), depth + 1)
            else:
                self._fields(field.inner(), data, 0, len(data), depth + 1)
        except EncodeError as error:
            prepend(error, field.step)
            raise
        self.sorts = sorts
