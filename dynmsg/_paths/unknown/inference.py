"""Drafting a schema from messages that have none.

The wire format settles a field's number and width, and the rest is a guess. A guess stands only if every value in every
sample fits it, so the samples parse under the draft with nothing unknown and nothing changed.
"""

from __future__ import annotations

import re
from collections import Counter

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from dynmsg._errors import SchemaError
from dynmsg._paths.unknown.readings import as_float, likely_records, packed_numbers
from dynmsg._plain_text import readable_text
from dynmsg._wire.faults import WireFault
from dynmsg._wire.reader import WIDTHS, packs, spans
from dynmsg._wire.wire import FIXED32, FIXED64, LENGTH, START_GROUP, VARINT
from dynmsg.display import counted

ROOT = "Root"

_DEEPEST = 30  # Levels of messages and groups. protoc nests no deeper, and groups must be nested.
_MOST_FIELDS = 4000  # In one message. The engine refuses a type whose messages would take over 64 KiB.
_RESERVED = range(19_000, 20_000)  # protoc keeps these numbers for itself.
_ODD_VARINT = re.compile(rb"[\x80-\xff]\0|[\x80-\xff]{9}[^\x01]")  # No writer makes these: too long, or past 64 bits.
_Field = FieldDescriptorProto
_INTEGERS = {VARINT: _Field.TYPE_INT64, FIXED32: _Field.TYPE_FIXED32, FIXED64: _Field.TYPE_FIXED64}
_FLOATS = {FIXED32: _Field.TYPE_FLOAT, FIXED64: _Field.TYPE_DOUBLE}
_PACKED = {"floats": _Field.TYPE_FLOAT, "doubles": _Field.TYPE_DOUBLE, "packed": _Field.TYPE_INT64}
_WIRE_NAMES = {VARINT: "a varint", FIXED32: "32 bits", FIXED64: "64 bits", LENGTH: "bytes", START_GROUP: "a group"}
_CAVEAT = """\
 This schema is a guess, made by dynmsg from {samples}.
 The names are made up, and fields that no sample has are missing. An int64 may be a bool, an enum or a
 narrower, unsigned or zigzag integer. A list may be a map, and a single value may be a list.
"""


class _Misfit(Exception):
    """No message type has all of these values."""


class MessageEvidence:
    """What the messages at one place have had so far. It keeps no values, so any number of samples can be added."""

    def __init__(self, depth: int = 0, *, is_guess: bool = False) -> None:
        self.depth = depth
        self.is_guess = is_guess  # Whether the bytes might as well be something else.
        self.count = 0
        self.fields: dict[int, _FieldEvidence] = {}

    def add_sample(self, data: bytes) -> None:
        try:
            self.add(data)
        except (_Misfit, WireFault) as misfit:
            raise SchemaError(f"no one message type fits the samples: {misfit}") from None

    def add(self, data: bytes) -> None:
        if self.depth > _DEEPEST:
            raise _Misfit(f"groups are nested more than {_DEEPEST} deep")
        self.count += 1
        counts: Counter[int] = Counter()
        for number, wire_type, offset, start, stop, _ in spans(data):
            if self.is_guess and _ODD_VARINT.search(data, offset, stop if wire_type == VARINT else start):
                raise _Misfit("a number would be written back otherwise")
            if number not in self.fields:
                if number in _RESERVED:
                    raise _Misfit(f"a .proto file cannot declare the field number {number}")
                if len(self.fields) >= _MOST_FIELDS:
                    raise _Misfit(f"they have over {_MOST_FIELDS} different fields")
                self.fields[number] = _FieldEvidence(number, self)
            self.fields[number].add(wire_type, data[start:stop])
            counts[number] += 1
        for number, count in counts.items():
            self.fields[number].holders += 1
            self.fields[number].repeats |= count > 1


class _FieldEvidence:
    """The readings of one field that no value has ruled out."""

    def __init__(self, number: int, owner: MessageEvidence) -> None:
        self.number = number
        self.holders = 0  # How many messages have the field.
        self.repeats = False
        self.wire_types: set[int] = set()
        self.all_floats = self.all_text = True
        self.likely_messages = self.unlikely_messages = 0
        self.packable = {VARINT, FIXED32, FIXED64}
        self.packed_readings: set[str | None] = set()
        self.group = MessageEvidence(owner.depth + 1, is_guess=owner.is_guess)
        self.message: MessageEvidence | None = MessageEvidence(owner.depth + 1, is_guess=True)

    def add(self, wire_type: int, content: bytes) -> None:
        self.wire_types.add(wire_type)
        if wire_type == LENGTH:
            self._add_bytes(content)
        elif wire_type == START_GROUP:
            self.group.add(content)
        elif wire_type in WIDTHS and any(content) and as_float((wire_type, int.from_bytes(content, "little"))) is None:
            self.all_floats = False
        # A list of numbers may come both packed and not. No other field has two wire types.
        others = self.wire_types - {LENGTH}
        if len(others) > 1 or (LENGTH in self.wire_types and not others <= self.packable):
            kinds = " and as ".join(_WIRE_NAMES[kind] for kind in sorted(self.wire_types))
            raise _Misfit(f"field {self.number} comes as {kinds}")

    def _add_bytes(self, content: bytes) -> None:
        self.all_text = self.all_text and readable_text(content) is not None
        self.packable = {wire_type for wire_type in self.packable if packs(content, wire_type)}
        if VARINT in self.packable and _ODD_VARINT.search(content):
            self.packable.remove(VARINT)
        if None not in self.packed_readings:
            reading = packed_numbers(content, 1)
            self.packed_readings.add(reading[0] if reading else None)
        if self.message is None:
            return
        try:
            self.message.add(content)
        except (_Misfit, WireFault):
            self.message = None
            return
        if likely_records((LENGTH, content)) is not None:
            self.likely_messages += 1
        elif content:
            self.unlikely_messages += 1

    def likely_message(self) -> MessageEvidence | None:
        """Return the evidence on the field's bytes as messages, unless they are more likely text or other data."""
        is_likely = self.likely_messages > (self.unlikely_messages if self.all_text else 0)
        return self.message if is_likely else None

    def likely_packed_type(self) -> _Field.Type.ValueType | None:
        """Several values in one message are not taken for lists, since those would join into one."""
        if self.all_text or self.repeats or len(self.packed_readings) != 1:
            return None
        (reading,) = self.packed_readings
        if reading is None or (reading == "packed" and VARINT not in self.packable):
            return None
        return _PACKED[reading]


def drafted_file(root: MessageEvidence) -> FileDescriptorProto:
    """Return a file with the message `Root`. It is proto2, which has groups and keeps a zero that was written."""
    file = FileDescriptorProto(name="draft.proto")
    caveat = _CAVEAT.format(samples=counted(root.count, "sample"))
    file.source_code_info.location.add(path=[FileDescriptorProto.SYNTAX_FIELD_NUMBER], leading_comments=caveat)
    _add_message(file, ROOT, root, ())
    return file


def _add_message(file: FileDescriptorProto, name: str, evidence: MessageEvidence, numbers: tuple[int, ...]) -> None:
    path = [FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, len(file.message_type)]
    _add_fields(file, file.message_type.add(name=name), f".{name}", path, evidence, numbers)


def _add_fields(
    file: FileDescriptorProto,
    message: DescriptorProto,
    full_name: str,
    path: list[int],
    evidence: MessageEvidence,
    above: tuple[int, ...],
) -> None:
    """Declare a message's fields. `path` leads to it in the file, and the numbers `above` in the samples."""
    for number, seen in sorted(evidence.fields.items()):
        comment = f" In {seen.holders} of {evidence.count}.\n"
        place = [*path, DescriptorProto.FIELD_FIELD_NUMBER, len(message.field)]
        file.source_code_info.location.add(path=place, trailing_comments=comment)
        field = message.field.add(name=f"field_{number}", number=number)
        field.label = _Field.LABEL_REPEATED if seen.repeats else _Field.LABEL_OPTIONAL
        numbers = (*above, number)
        wire_type = min(seen.wire_types - {LENGTH}, default=LENGTH)
        if wire_type == START_GROUP:
            group_path = [*path, DescriptorProto.NESTED_TYPE_FIELD_NUMBER, len(message.nested_type)]
            group = message.nested_type.add(name=f"Field_{number}")
            field.type, field.type_name = _Field.TYPE_GROUP, f"{full_name}.{group.name}"
            _add_fields(file, group, field.type_name, group_path, seen.group, numbers)
        elif wire_type != LENGTH:
            field.type = _FLOATS[wire_type] if wire_type in _FLOATS and seen.all_floats else _INTEGERS[wire_type]
            if LENGTH in seen.wire_types:
                field.type = _INTEGERS[wire_type] if None in seen.packed_readings else field.type
                field.label, field.options.packed = _Field.LABEL_REPEATED, True
        elif inner := seen.likely_message():
            name = "Message" + "_".join(map(str, numbers))
            field.type, field.type_name = _Field.TYPE_MESSAGE, f".{name}"
            _add_message(file, name, inner, numbers)
        elif packed_type := seen.likely_packed_type():
            field.type, field.label, field.options.packed = packed_type, _Field.LABEL_REPEATED, True
        else:
            field.type = _Field.TYPE_STRING if seen.all_text else _Field.TYPE_BYTES
