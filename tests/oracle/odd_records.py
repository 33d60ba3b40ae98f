"""Random records that every parser takes, but that few writers write.

They have varints that are too wide or padded, fields that occur several times or with another wire type, several
members of a oneof, lists that are partly packed, odd map entries, and numbers that a closed enum lacks.
"""

import re
import struct

from google.protobuf import empty_pb2
from google.protobuf.unknown_fields import UnknownFieldSet
from park_types import Reading, is_list, is_map, is_repeated

VARINT, FIXED64, LENGTH, GROUP, END_GROUP, FIXED32 = 0, 1, 2, 3, 4, 5
_USUAL = [0, 1, 2, 3, 300, 2**31 - 1]
_WIDE = [2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**32 + 2, 2**33 + 3, 2**63, 2**64 - 2, 2**64 - 1]


def varint(number, width=1):
    data = bytearray()
    while number > 127 or len(data) < width - 1:
        data.append(number & 127 | 128)
        number >>= 7
    return bytes([*data, number])


def sized(data):
    return varint(len(data)) + data


def random_record(rng, fields, oddness, depth=0):
    """Return a record that mostly has these fields. `oddness` is the chance of each oddity."""
    parts = []
    for field in [*fields, *rng.sample(list(Reading.DESCRIPTOR.fields), 2)]:
        if rng.random() < 0.25 or (field.message_type and depth >= 2):
            continue
        count = rng.randint(1, 3) if is_repeated(field) or rng.random() < oddness else 1
        parts += [_occurrence(rng, field, fields, oddness, depth) for _ in range(count)]
    rng.shuffle(parts)
    return b"".join(parts)


def _tagged(field, wire_type, data):
    return varint(field.number << 3 | wire_type) + data


def _occurrence(rng, field, fields, oddness, depth):
    if rng.random() < oddness / 4:
        return _tagged(field, FIXED32, struct.pack("<f", 1.5))
    if is_map(field):
        parts = [_occurrence(rng, part, fields, oddness, depth) for part in field.message_type.fields]
        if rng.random() < oddness:
            parts = rng.choice([parts[::-1], parts[:1], parts[1:], [], [*parts, b"\x18\x01"], [*parts, parts[0]]])
        return _tagged(field, LENGTH, sized(b"".join(parts)))
    if field.message_type:
        return _tagged(field, LENGTH, sized(random_record(rng, fields, oddness, depth + 1)))
    if is_list(field) and field.type != field.TYPE_STRING and rng.random() < 0.6:
        packed = b"".join(_scalar(rng, field, oddness)[1] for _ in range(rng.randrange(4)))
        return _tagged(field, LENGTH, sized(packed))
    return _tagged(field, *_scalar(rng, field, oddness))


def _scalar(rng, field, oddness):
    if field.type in (field.TYPE_STRING, field.TYPE_BYTES):
        return LENGTH, sized(rng.choice(["", "a", "b", "é"]).encode())
    if field.type in (field.TYPE_FLOAT, field.TYPE_FIXED32):
        return FIXED32, struct.pack("<f", rng.choice([0.0, -0.0, 0.1, -3e38]))
    if field.type in (field.TYPE_DOUBLE, field.TYPE_SFIXED64):
        return FIXED64, struct.pack("<d", rng.choice([0.0, -0.0, 0.1, -1e300]))
    number = rng.choice(_WIDE if rng.random() < 2 * oddness else _USUAL)
    return VARINT, varint(number, rng.choice([5, 10]) if rng.random() < oddness else 1)


def respelled(rng, descriptor, data, oddness):
    """Return other bytes for the same message, but for some unknown fields that it gains.

    Fields change places, lists are unpacked or split, and tags, lengths and numbers are padded.
    """
    return _respelled(rng, descriptor, UnknownFieldSet(empty_pb2.Empty.FromString(data)), oddness)


def _respelled(rng, descriptor, parts, oddness):
    def padded(number):
        return varint(number, 3 if rng.random() < oddness else 1)

    queues = {}
    for part in parts:
        field, kind, value = descriptor.fields_by_number[part.field_number], part.wire_type, part.data
        tag = padded(field.number << 3 | kind)
        if kind == GROUP:
            pieces = [tag + _respelled(rng, field.message_type, value, oddness) + varint(field.number << 3 | END_GROUP)]
        elif kind == VARINT:
            pieces = [tag + padded(value)]
        elif kind != LENGTH:
            pieces = [tag + value.to_bytes(4 if kind == FIXED32 else 8, "little")]
        elif field.type == field.TYPE_INT32 and rng.random() < 2 * oddness:
            numbers = re.findall(rb"[\x80-\xff]*[\0-\x7f]", value)
            pieces = [rng.choice([_tagged(field, VARINT, number), tag + sized(number)]) for number in numbers]
        else:
            content = respelled(rng, field.message_type, value, oddness) if field.message_type else value
            pieces = [tag + padded(len(content)) + content]
        queues.setdefault(field.number, []).extend(pieces)
    if rng.random() < oddness and not descriptor.GetOptions().map_entry:
        queues[99] = [varint(99 << 3 | LENGTH) + sized(b"new")]
    turns = [number for number, pieces in queues.items() for _ in pieces]
    if rng.random() < oddness:
        rng.shuffle(turns)
    return b"".join(queues[number].pop(0) for number in turns)
