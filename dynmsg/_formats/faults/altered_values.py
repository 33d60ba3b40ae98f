"""Finding the values that parsing drops or changes in silence, where binary data was written with another schema.

The engine keeps what it does not know. But of a field that it takes for singular it keeps only the last value, and of
a number only the bits that fit. Only the original bytes show that: the size of the result may well be the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from zlib import adler32

from dynmsg._compiled import IS_COMPILED, byte_primitives, object_primitives
from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, all_fields, wire_type_of
from dynmsg._descriptors.locations import prepend
from dynmsg._descriptors.model import FieldModel, TypeModel
from dynmsg._errors import Error, ParseError
from dynmsg._formats.walking import Walker
from dynmsg._wire.blocks import Block
from dynmsg._wire.kept_file import KeptFile
from dynmsg._wire.reader import payloads
from dynmsg._wire.wire import LENGTH, MAX_DEPTH, VARINT

_SMALL = 1 << 12  # Up to this size, parsing and serializing take less time than a search in plain Python.
_KEY_TAG = 1 << 3 | LENGTH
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
        self._file: KeptFile | None = None
        self._output: object = None
        self._output_bytes: bytes | None = None
        self._may_merge = self.has_spared_an_any = False
        self._can_only_drop = not (IS_COMPILED or model.can_hold(_can_change_a_value))
        self._round = 255  # It counts the maps. By its digest, `_rounds` has the last one that had a key.
        self._rounds = bytearray()

    def is_plainly_intact(self, data: bytes, start: int, stop: int) -> bool:
        """In plain Python, say that a small record needs no search, if its values can be dropped but not changed.

        The engine then writes the same bytes again, though a map's entries in another order. A dropped value makes
        them fewer. Other packing could make up for that by chance, so their sum, which Adler-32 has, must agree too.
        """
        if not self._can_only_drop or stop - start > _SMALL:
            return False
        record = data[start:stop]
        again = self._model.serialize(self._model.parse(record), False)
        return len(again) == len(record) and (adler32(again) ^ adler32(record)) & 0xFFFF == 0

    def first_altered(self, block: Block, first: int, last: int) -> int:
        """Return the index of the first record from one index up to another that may be altered, or else the latter."""
        self._may_merge = False
        for at in range(first, last):
            start, stop = block.start(at), block.stop(at)
            if self.is_plainly_intact(block.data, start, stop):
                continue
            if self._in_message(self._model, block.data, start, stop, 0) is not None:
                return at
        return last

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
        # Most messages have rising numbers, at most one member of a oneof, distinct keys, and nothing unknown.
        highest = 0
        has_member = may_collide = False
        while position < stop:
            field = self.read(model, data, position)
            offset, start, end, position = position, self.start, self.stop, self.end
            if field is None:
                self.has_unknown = may_collide = True
                continue
            if (field.is_map and field.number != highest) or not field.repeated:
                is_member = type(field.exclusion) is str
                if field.number <= highest or (is_member and has_member):
                    may_collide = True
                highest = field.number
                has_member = has_member or is_member
                if field.is_map and position < stop and not may_collide:
                    may_collide = self._has_key_twice(field, data, offset, stop)
            if field.is_message:
                inner = field.inner()
                if inner.keeps_all_values and not self._may_merge:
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
        return self._in_any(model, data[begin:stop], depth) if model.is_any else None

    def _has_key_twice(self, field: FieldModel, data: bytes, first: int, stop: int) -> bool:
        """Say whether a map may have a key twice. Mostly the keys' digests rule that out, without any objects."""
        self._round += 1
        if self._round > 255:
            self._round, self._rounds = 1, bytearray(1 << 16)
        is_text = field.inner().entry_key.is_string
        position = first
        while position < stop:
            tag = self.next_field(data, position)
            position = self.end
            if tag >> 3 != field.number:
                continue
            if (
                not is_text
                or tag & 7 != LENGTH
                or self.start == position
                or self.next_field(data, self.start) != _KEY_TAG
            ):
                return self._has_equal_keys(field, data, first, stop)
            digest = byte_primitives.digest(data, self.start, self.stop)
            if self._rounds[digest] == self._round:
                return self._has_equal_keys(field, data, first, stop)
            self._rounds[digest] = self._round
        return False

    def _has_equal_keys(self, field: FieldModel, data: bytes, position: int, stop: int) -> bool:
        keys = set()
        count = 0
        while position < stop:
            is_entry = self.read(field.owner, data, position) is field
            position = self.end
            if is_entry:
                keys.add(self._key_of(field, data, self.start, position))
                count += 1
        return len(keys) < count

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
        is_bool = field.is_bool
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
