"""Schemas drafted from samples. protoc and google.protobuf are the judges."""

import io
import random
import struct
from pathlib import Path

import pytest
from google.protobuf import descriptor_pool, empty_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet
from random_messages import ZOO_TYPES, random_message, zoo_class
from recompiling import protoc
from running import run, snapshot

import dynmsg
from dynmsg._wire.wire import delimited, tag, varint


def draft_of(*samples, output=None):
    return dynmsg.infer_schema(*map(io.BytesIO, samples), format="binary", output=output)


def values_in(data):
    """Return a message's values by number, without a schema."""
    found = {}
    for field in UnknownFieldSet(empty_pb2.Empty.FromString(data)) if isinstance(data, bytes) else data:
        found.setdefault(field.field_number, []).append((field.wire_type, field.data))
    return found


def content(data, descriptor):
    """Return a message's values, whatever the order of its fields and the packing of its lists."""
    found = {}
    for number, values in values_in(data).items():
        field = descriptor.fields_by_number[number]
        if field.message_type:
            found[number] = [content(value, field.message_type) for _, value in values]
        elif field.is_packed:
            encode = {0: varint, 1: struct.Struct("<Q").pack, 2: bytes, 5: struct.Struct("<I").pack}
            found[number] = b"".join(encode[wire_type](value) for wire_type, value in values)
        else:
            found[number] = values
    return {number: values for number, values in found.items() if values}


def assert_fits(samples):
    draft_of(*samples, output="draft.proto")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(protoc(".", ["draft.proto"]).file[0])
    root = pool.FindMessageTypeByName("Root")
    for sample in samples:
        parsed = message_factory.GetMessageClass(root).FromString(sample)
        parsed.DiscardUnknownFields()
        assert content(parsed.SerializeToString(), root) == content(sample, root)


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_messages_fit_their_draft(folder, name):
    rng = random.Random(name)
    for count in (1, 3, 30):
        assert_fits([random_message(rng, zoo_class(name)).SerializeToString() for _ in range(count)])


def random_fields(rng, depth):
    """Return fields of any wire type under a few numbers, so that readings contradict each other."""
    data = b""
    for _ in range(rng.randrange(3)):
        number = rng.choice([1, 2, 3, 4, 5, 6, 19_500])
        inner = random_fields(rng, depth - 1) if depth else b""
        data += rng.choice(
            [
                tag(number, 0) + varint(rng.choice([0, 1, -1, 2**40])),
                tag(number, 5) + rng.choice([struct.pack("<f", 1.5), rng.randbytes(4)]),
                tag(number, 3) + inner + tag(number, 4),
                delimited(number, rng.choice([b"", b"word", b"\x08\x80\x00", rng.randbytes(rng.randrange(9))])),
                *[delimited(number, inner)] * 3,
            ]
        )
    return data


@pytest.mark.parametrize("seed", range(5))
def test_contradictory_values_fit_their_draft(folder, seed):
    rng = random.Random(seed)
    assert_fits([b"".join(delimited(number, random_fields(rng, 3)) for number in range(1, 200)) for _ in range(3)])


def test_deep_nesting_ends_in_bytes(folder):
    data = b"\x08\x01"
    for _ in range(500):
        data = delimited(1, data)
    assert_fits([data])


@pytest.mark.parametrize(
    ("samples", "declaration"),
    [
        ([b"\x08\x01"], "optional int64 field_1 = 1;"),
        ([b"\x08\x01", b"\x08\x01\x08\x02"], "repeated int64 field_1 = 1;"),
        ([b"\x08\x01", b"\x0a\x02\x01\x02"], "repeated int64 field_1 = 1 [packed = true];"),
        ([b"\x0d" + struct.pack("<f", 0.5)], "optional float field_1"),
        ([b"\x09" + struct.pack("<Q", 7)], "optional fixed64 field_1"),
        ([delimited(1, struct.pack("<3f", 1.1, 2.2, 3.3))], "repeated float field_1"),
        ([delimited(1, b"hi"), delimited(1, b"")], "optional string field_1"),
        ([delimited(1, b"hi"), delimited(1, b"\xff")], "optional bytes field_1"),
        ([delimited(1, delimited(1, b"pear"))], "optional Message1 field_1"),
        ([b"\x0b\x08\x01\x0c"], "optional group Field_1 = 1 {"),
    ],
)
def test_the_likeliest_reading_is_chosen(samples, declaration):
    assert declaration in draft_of(*samples).describe("Root", format="proto")


def test_the_command_reads_streams_and_says_that_it_guesses(folder, zoo):
    rng = random.Random(0)
    pens = [random_message(rng, zoo_class("zoo3.Pen")).SerializeToString() for _ in range(20)]
    dynmsg.write_records("pens.tfrecord.gz", map(zoo["zoo3.Pen"].parseFrom, pens))
    assert "guess" in run("schema", "--infer", "pens.tfrecord.gz", "-o", "draft.proto").stderr
    assert "is a guess, made by dynmsg from 20 samples" in Path("draft.proto").read_text()
    assert dynmsg.check("pens.tfrecord.gz", type="Root", schema=dynmsg.load("draft.proto")) == []
    piped = run("schema", "--infer", "-", "-o", "-", input=Path("pens.tfrecord.gz").read_bytes())
    assert piped.stdout == Path("draft.proto").read_text()


@pytest.mark.parametrize(
    ("data", "output", "reason"),
    [
        (b"\x0d\0\0\0\0", "draft.proto", "b.proto: no one message type fits the samples: field 1 comes as a varint"),
        (tag(19_000, 0) + b"\x01", "draft.proto", "cannot declare the field number 19000"),
        (b"\x0a\x05ab", "draft.proto", "b.proto"),
        (b"\x08\x02", "draft.binpb", "suffix .proto"),
        (b"\x08\x02", "b.proto", "also a sample"),
    ],
)
def test_bad_input_writes_nothing(folder, data, output, reason):
    Path("a.binpb").write_bytes(b"\x08\x01")
    Path("b.proto").write_bytes(data)
    before = snapshot()
    result = run("schema", "--infer", "a.binpb", "b.proto", "--from", "binary", "-o", output, status=2)
    assert reason in result.stderr
    assert snapshot() == before


def test_there_must_be_a_message():
    with pytest.raises(dynmsg.SchemaError, match="no messages"):
        dynmsg.infer_schema()
