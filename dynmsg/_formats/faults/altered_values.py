"""Finding the values that parsing drops or changes in silence, where binary data was written with another schema.

The engine keeps what it does not know. But of a field that it takes for singular it keeps only the last value, and of
a number only the bits that fit. Only the original bytes show that: the size of the result may well be the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from zlib import adler32

from dynmsg._compiled import object_primitives
from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, RawMessage, all_fields, wire_type_of
from dynmsg._descriptors.locations import prepend
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import Error, ParseError
from dynmsg._formats.walking import Walker
from dynmsg._wire.kept_file import KeptFile
from dynmsg._wire.reader import payloads
from dynmsg._wire.wire import MAX_DEPTH, VARINT

_SMALL = 1 << 12  # Up to this size, serializing a message takes less time than a search.
_ALL_32_BITS = 0xFFFF_FFFF
_HIGHEST_INT32 = 0x7FFF_FFFF
_LOWEST_INT32 = 0xFFFF_FFFF_8000_0000
# Some writers give a negative int32 only five bytes, which look like a wider number between 2**31 and 2**32.
# From here on, at -65,536, the negative number is by far the likelier one.
_SHORT_NEGATIVE = 0xFFFF_0000


class AlterationSearch(Walker):
    """Looks through bytes that have parsed as a type. What it finds is an `Error` with a path, and quotes no value.

    Messages that follow one another are by definition one message, in which later values replace earlier ones. That is
    taken to be meant where a field at the top comes again after another, since writers keep a list's values together.
    If the type `is_certain`, a message that comes twice in a row at the top is meant to merge too.
    """

    def __init__(self, model: TypeModel, is_certain: bool, serialize: Callable[[Any], bytes]) -> None:
        super().__init__()
        self._model = model
        self._is_certain = is_certain
        self._serialize = serialize
        self._serialize_raw = model.raw_class.SerializePartialToString
        self._can_only_drop: bool | None = None
        self._file: KeptFile | None = None
        self._output: object = None
        self._output_bytes: bytes | None = None
        self._may_merge = self.has_spared_an_any = False
        self._can_alter: dict[TypeModel, bool] = {}

    def is_plainly_intact(self, data: bytes, parsed: RawMessage) -> bool:
        """Say quickly that a small record needs no search, in a type whose values can be dropped but not changed.

        The engine then writes the same bytes again, though a map's entries in another order. A dropped value makes
        them fewer. Other packing could make up for that by chance, so their sum, which Adler-32 has, must agree too.
        """
        if self._can_only_drop is None:
            self._can_only_drop = not self._model.can_hold(_can_change_a_value)
        if not self._can_only_drop or len(data) > _SMALL:
            return False
        again = self._serialize_raw(parsed)
        return len(again) == len(data) and (adler32(again) ^ adler32(data)) & 0xFFFF == 0

    def first(self, data: bytes, file: KeptFile | None, output: object) -> Error | None:
        """Return the first alteration. `file` has the values that the data has placeholders for.

        `output` is what is written in the data's place, for `serialize`, or None if that is not in binary. An Any that
        it still has loses nothing.
        """
        self._file = file
        self._output = output
        self._output_bytes = None
        self._may_merge = self.has_unknown = self.has_spared_an_any = False
        found = self._in_message(self._model, data, 0, len(data), 0)
        if found is not None and self._is_certain:
            self._may_merge = True
            if self._in_message(self._model, data, 0, len(data), 0) is None and not self.has_unknown:
                found = None
        self._file = self._output = self._output_bytes = None
        return found

    def _in_message(self, model: TypeModel, data: bytes, position: int, stop: int, depth: int) -> Error | None:
        object_primitives.check_interrupt()
        begin = position
        # Most messages have rising numbers, at most one member of a oneof and one map entry, and nothing unknown.
        highest = 0
        has_member = may_collide = False
        while position < stop:
            field = self.read(model, data, position)
            start, end, position = self.start, self.stop, self.end
            if field is None:
                self.has_unknown = may_collide = True
                continue
            if field.is_map or not field.repeated:
                is_member = type(field.exclusion) is str
                if field.number <= highest or (is_member and has_member):
                    may_collide = True
                highest = field.number
                has_member = has_member or is_member
            if field.is_message:
                inner = field.inner()
                can_alter = self._can_alter.get(inner)
                if can_alter is None:
                    can_alter = self._can_alter[inner] = _can_alter(inner)
                if not (can_alter or self._may_merge):
                    continue
                found = self._in_message(inner, data, start, end, depth + 1)
                if found is not None:
                    prepend(found, field.step + ("[*]" if field.repeated else ""))
                    return found
            elif field.wire_type == VARINT and not field.is_64_bits:
                if not self._numbers_fit(field, data, start, end):
                    return Error(f"a number does not fit in {field.type_name}, and would change", path=field.key)
                if field.is_closed_enum and field.repeated:
                    may_collide = True
        if may_collide and (found := self._collision(model, data, begin, stop, depth)) is not None:
            return found
        return self._in_any(model, data[begin:stop], depth) if model.well_known == "Any" else None

    def _collision(self, model: TypeModel, data: bytes, position: int, stop: int, depth: int) -> Error | None:
        """Find a value among a message's own that takes the place of another."""
        seen: dict[object, FieldModel] = {}  # By a field's `exclusion`, and by a map's number and key.
        lacking: list[FieldModel] = []  # Closed enums that have had a value which they lack.
        previous = None
        while position < stop:
            offset = position
            field = self.read(model, data, position)
            start, end, position = self.start, self.stop, self.end
            if field is None:
                if data[offset] & 7 == VARINT:
                    enum = model.field_for(self.varint(data, offset) >> 3, VARINT)
                    if enum is not None and enum not in lacking:
                        lacking.append(enum)
            elif field.is_closed_enum and self._is_reordered(field, data, start, end, field in lacking):
                return Error(f"a value that {field.type_name} lacks would move to the end", path=field.key)
            elif field.is_map or not field.repeated:
                may_start_anew = field is not previous or (self._may_merge and field.is_message and not field.is_map)
                if depth == 0 and may_start_anew and seen.get(field.exclusion) is field:
                    seen.clear()
                key = (field.number, self._key_of(field, data, start, end)) if field.is_map else field.exclusion
                if key in seen:
                    return _repetition(field, seen[key])
                seen[key] = seen[field.exclusion] = field
            previous = field
        return None

    def _key_of(self, field: FieldModel, data: bytes, position: int, stop: int) -> object:
        """Return the key of a map's entry."""
        entry = field.inner()
        key_field = entry.entry_key
        while position < stop:
            part = self.read(entry, data, position)
            if part is not None and part is key_field:
                return data[self.start : self.stop] if key_field.is_string else self.number(key_field, data, self.start)
            position = self.end
        return b"" if key_field.is_string else 0

    def _numbers_fit(self, field: FieldModel, data: bytes, position: int, stop: int) -> bool:
        """Say whether a bool or a field of 32 bits holds each of some varints."""
        is_bool = field.kind == "bool"
        while position < stop:
            bits = self.varint(data, position)
            position = self.end
            if bits > (1 if is_bool else _HIGHEST_INT32):
                if is_bool:
                    return False
                if field.is_zigzag or field.range.low == 0:
                    if bits > _ALL_32_BITS:
                        return False
                elif not (bits >= _LOWEST_INT32 or _SHORT_NEGATIVE <= bits <= _ALL_32_BITS):
                    return False
        return True

    def _is_reordered(self, field: FieldModel, data: bytes, position: int, stop: int, has_lacked: bool) -> bool:
        """Say whether a closed enum has a value after one that it lacks. That one becomes an unknown field."""
        while position < stop:
            if self.number(field, data, position) not in field.enum_names:
                has_lacked = True
            elif has_lacked:
                return True
            position = self.end
        return False

    def _in_any(self, model: TypeModel, data: bytes, depth: int) -> Error | None:
        urls, values = payloads(data, 1), payloads(data, 2)
        packed = model.packed_type(urls[-1].decode(errors="replace")) if urls and values else None
        if packed is None or depth >= MAX_DEPTH:
            return None
        content = values[-1] if self._file is None else self._file.filled(values[-1])
        try:
            packed.parse(content)
        except ParseError:  # Then nothing enters it.
            return None
        found = self._in_message(packed, content, 0, len(content), depth + 1)
        if found is None:
            return None
        if self._is_copied(content):
            self.has_spared_an_any = True
            return None
        prepend(found, f".({packed.name})")
        return found

    def _is_copied(self, content: bytes) -> bool:
        if self._output is not None and self._output_bytes is None:
            self._output_bytes = self._serialize(self._output)
        return self._output_bytes is not None and content in self._output_bytes


def first_alteration(model: TypeModel, data: bytes) -> Error | None:
    """Return what parsing has dropped or changed in some bytes, which must have parsed as this type."""
    return AlterationSearch(model, False, bytes).first(data, None, None)


def _can_change_a_value(descriptor: Descriptor) -> bool:
    """Say whether a type has a field that cuts numbers, or is an Any, whose content is parsed only later."""
    return descriptor.full_name == "google.protobuf.Any" or any(
        wire_type_of(field) == VARINT and not TYPE_NAMES[field.type].endswith("64") for field in all_fields(descriptor)
    )


def _can_alter(model: TypeModel) -> bool:
    """Say whether a type needs a look. One that has only lists of strings and full-width numbers keeps all."""
    return model.is_extendable or any(
        not field.repeated or field.is_message or (field.wire_type == VARINT and not field.is_64_bits)
        for field in model.fields
    )


def _repetition(field: FieldModel, earlier: FieldModel) -> Error:
    if earlier is not field:
        reason = f"{earlier.key} of the same oneof is set too, and would be dropped"
    elif field.is_map:
        reason = "a key is there several times, and only its last value would be kept"
    elif field.is_message:
        reason = "there are several messages where the schema has one, and they would be merged"
    else:
        reason = "there are several values where the schema has one, and only the last would be kept"
    return Error(reason, path=field.key)
