"""Random messages of any type, with the values that formats get wrong."""

import math
import random
import struct
from functools import cache
from pathlib import Path

from google.protobuf.message_factory import GetMessageClass

import dynmsg
from dynmsg._descriptors.model import model_of
from dynmsg._wire import wire
from dynmsg._wire.scalar_types import to_float32

STRINGS = [
    *("", "a", "b", "no", "null", "~", "true", "010", "1e-8", "12:30", "0x1F", ".inf", "<<", "=", "- x", "a: b", "# c"),
    *(" lead", "trail ", "two\nlines\n", "\n", " a\n\n b\n\n", "\r\n", "\t", "\0", "\x7f\x85\u2028\ufeff", "'\"\\"),
    *("é", "日本語", "🦒", "@type", "[x]", "{}", "!text", "*a", "---", "long " * 40),
]
FLOATS = [0.0, -0.0, 1.0, 0.1, -2.5, 1e-8, 1e22, 5e-324, 1e-45, 3.4028234663852886e38, math.inf, -math.inf, math.nan]
ZOO_TYPES = ["zoo3.Pen", "zoo3.Scalars", "zoo3.Known", "zoo3.Clashes", "zoo2.Ticket", "zoo2023.Visit"]


@cache
def zoo_schema():
    return dynmsg.load(Path(__file__).with_name("protos"))


@cache
def zoo_class(name):
    """Return the plain google.protobuf class of a type in tests/protos."""
    return type(dynmsg.to_protobuf(zoo_schema()[name].getDefaultInstance()))


def random_message(rng: random.Random, raw_class, *, unknown_fields=False):
    """Return a plain google.protobuf message with its required fields set.

    Without `unknown_fields`, every format can hold it.
    """
    return raw_class.FromString(_message(rng, model_of(raw_class), 0, unknown_fields))


def _message(rng, plan, depth, unknown):
    if plan.well_known in _WELL_KNOWN:
        return _WELL_KNOWN[plan.well_known](rng, plan, depth, unknown)
    extensions = sorted(plan.descriptor.file.pool.FindAllExtensions(plan.descriptor), key=lambda field: field.number)
    fields = plan.fields + [plan.by_descriptor[extension] for extension in extensions]
    required = plan.raw_class.FindInitializationErrors(plan.raw_class())
    chance = min(0.6, 8 / (len(fields) + 1)) / (1 + depth)
    data = b""
    for field in fields:
        if field.name in required or (rng.random() < chance and (depth < 5 or field.kind != "message")):
            for _ in range(rng.randint(1, 4) if field.repeated else 1):
                data += _field(rng, field, depth, unknown)
    if unknown and rng.random() < 0.3:
        data += b"".join(_unknown(rng) for _ in range(rng.randint(1, 3)))
    return data


def _field(rng, field, depth, unknown):
    if field.is_map:
        value = b"".join(_field(rng, part, depth, unknown) for part in field.message_type.fields)
    elif field.kind == "message":
        value = _message(rng, field.message_type, depth + 1, unknown)
    else:
        value = random_scalar(rng, field)
    return field.head + field.encode(value)


def random_scalar(rng, field):
    """Return a value for a field of a plan. A string is given as bytes."""
    if field.kind == "enum":
        is_open = not field.descriptor.enum_type.is_closed and field.type_name != "google.protobuf.NullValue"
        return 77 if is_open and rng.random() < 0.1 else rng.choice(list(field.enum_names))
    if field.kind in ("float", "double"):
        code = "<" + field.kind[0]
        (number,) = struct.unpack(code, rng.randbytes(struct.calcsize(code)))
        number = rng.choice(FLOATS) if math.isnan(number) or rng.random() < 0.6 else number
        return to_float32(number) if field.kind == "float" else number
    if field.kind == "bytes" and rng.random() < 0.5:
        return rng.randbytes(rng.randrange(12))
    if field.kind in ("string", "bytes"):
        return "".join(rng.choices(STRINGS, k=rng.choice([1, 1, 2]))).encode()
    return rng.choice(
        [
            0,
            1,
            field.range.low,
            field.range.high,
            rng.randint(field.range.low, field.range.high),
            min(field.range.high, 300),
        ]
    )


def _unknown(rng):
    number = rng.randint(19000, 19003)  # No schema may use these.
    return rng.choice(
        [
            wire.tag(number, wire.VARINT) + wire.varint(rng.getrandbits(rng.choice([3, 64]))),
            wire.tag(number, wire.FIXED32) + rng.randbytes(4),
            wire.tag(number, wire.FIXED64) + rng.randbytes(8),
            wire.delimited(number, rng.randbytes(rng.randrange(6))),
            wire.tag(number, wire.START_GROUP) + b"\x08\x01" + wire.tag(number, wire.END_GROUP),
        ]
    )


def _time(rng, plan, depth, unknown):
    nanos = rng.choice([0, 5 * 10**8, 1000, rng.randrange(10**9)])
    if plan.well_known == "Timestamp":
        return plan.serialize(plan.raw_class(seconds=rng.randint(-62135596800, 253402300799), nanos=nanos))
    sign = rng.choice([1, -1])
    return plan.serialize(plan.raw_class(seconds=sign * rng.choice([0, 90, 315576000000]), nanos=sign * nanos))


def _mask(rng, plan, depth, unknown):
    return plan.serialize(plan.raw_class(paths=rng.sample(["a", "a.b_c", "long_name"], rng.randrange(3))))


def _value(rng, plan, depth, unknown):
    field = rng.choice(plan.fields if depth < 5 else plan.fields[:4])
    if field.kind == "double":
        return field.head + field.encode(rng.choice([number for number in FLOATS if math.isfinite(number)]))
    return _field(rng, field, depth, unknown)


def _any(rng, plan, depth, unknown):
    pool = plan.descriptor.file.pool
    if depth > 3 or rng.random() < 0.3:
        return plan.serialize(plan.raw_class(type_url="example.com/no.Such", value=rng.randbytes(rng.randrange(5))))
    try:
        name = pool.FindMessageTypeByName(rng.choice(["zoo3.Pen", "zoo3.Known", "google.protobuf.Duration"])).full_name
    except KeyError:
        name = plan.name
    child = model_of(GetMessageClass(pool.FindMessageTypeByName(name)))
    value = child.serialize(child.parse(_message(rng, child, depth + 1, unknown)))
    return plan.serialize(plan.raw_class(type_url=f"type.googleapis.com/{name}", value=value))


def _plain(rng, plan, depth, unknown):
    (field,) = plan.fields
    return b"".join(_field(rng, field, depth, unknown) for _ in range(rng.randrange(4 if field.repeated else 2)))


_WELL_KNOWN = {"Timestamp": _time, "Duration": _time, "FieldMask": _mask, "Value": _value, "Any": _any}
_WELL_KNOWN |= {"Struct": _plain, "ListValue": _plain}
