"""The reader of wire bytes finds each field's span, and tells truncation from damage by the class of its fault."""

import random

import pytest
from random_messages import ZOO_TYPES, random_message, zoo_class

import dynmsg
from dynmsg._wire import wire
from dynmsg._wire.faults import Truncated, WireFault
from dynmsg._wire.reader import payloads, spans
from dynmsg._wire.wire import END_GROUP, FIXED32, FIXED64, LENGTH, START_GROUP, VARINT
from dynmsg.tf import NodeDef

GROUP = b"\x2b\x08\x01\x33\x34\x2c"  # Group 5, which holds a number and the empty group 6.
SOUND = b"\x08\x96\x01" + b"\x12\x02hi" + b"\x1d1234" + b"\x2112345678" + GROUP


@pytest.mark.parametrize("kind", [bytes, memoryview])
def test_each_wire_type_has_its_span(kind):
    assert list(spans(kind(SOUND))) == [
        (1, VARINT, 0, 1, 3, 3),
        (2, LENGTH, 3, 5, 7, 7),
        (3, FIXED32, 7, 8, 12, 12),
        (4, FIXED64, 12, 13, 21, 21),
        (5, START_GROUP, 21, 22, 26, 27),
    ]
    assert [span[0] for span in spans(kind(SOUND), 7)] == [3, 4, 5]
    assert list(spans(kind(b""))) == []


def test_groups_can_be_entered():
    found = [span[:2] for span in spans(GROUP, enter_groups=True)]
    assert found == [(5, START_GROUP), (1, VARINT), (6, START_GROUP), (6, END_GROUP), (5, END_GROUP)]


def test_payloads_are_those_of_one_number_outside_groups():
    assert payloads(b"\x12\x01a\x10\x07\x13\x12\x01x\x14\x1a\x01y\x12\x00", 2) == [b"a", b""]


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_spans_cover_a_message_and_agree_with_the_engine(name):
    rng = random.Random(name)
    for _ in range(20):
        raw = random_message(rng, zoo_class(name))
        data = type(raw).SerializeToString(raw)
        found = list(spans(data))
        assert b"".join(data[offset:end] for _, _, offset, _, _, end in found) == data
        for (number, wire_type, _, start, stop, _), field in zip(found, wire.split(data), strict=True):
            assert (number, wire_type) == (field.field_number, field.wire_type)
            assert wire_type != LENGTH or data[start:stop] == field.data


@pytest.mark.parametrize("enter_groups", [False, True])
@pytest.mark.parametrize("size", sorted(set(range(len(SOUND))) - {0, 3, 7, 12, 21}))
def test_a_cut_inside_a_field_is_truncation(size, enter_groups):
    with pytest.raises(Truncated):
        list(spans(SOUND[:size], enter_groups=enter_groups))


@pytest.mark.parametrize(
    ("damage", "kind", "offset", "field"),
    [
        (b"\x80", Truncated, 2, None),
        (b"\x12\x05ab", Truncated, 2, (2, LENGTH, 2, 4, 9, 9)),
        (b"\x2b\x08\x01", Truncated, 5, (5, START_GROUP, 2, 3, 5, 5)),
        (b"\x0e", WireFault, 2, None),  # Wire type 6.
        (b"\x00\x00", WireFault, 2, None),  # Field number 0.
        (wire.tag(2**29, VARINT) + b"\0", WireFault, 2, None),
        (b"\x88\x80\x80\x80\x80\x00\x01", WireFault, 2, None),  # A tag padded to six bytes.
        (b"\x08" + b"\xff" * 10, WireFault, 3, None),
        (b"\x2c", WireFault, 2, None),
        (b"\x2b\x34", WireFault, 3, (5, START_GROUP, 2, 3, 4, 4)),
    ],
)
def test_a_fault_comes_after_the_sound_fields_and_says_where_it_is(damage, kind, offset, field):
    reader = spans(b"\x08\x01" + damage)
    assert next(reader) == (1, VARINT, 0, 1, 2, 2)
    with pytest.raises(WireFault) as caught:
        next(reader)
    assert (type(caught.value), caught.value.offset, caught.value.field) == (kind, offset, field)


def test_a_parser_keeps_the_whole_fields_before_a_fault_in_a_group():
    with pytest.raises(dynmsg.InvalidProtocolBufferException) as caught:
        NodeDef.parseFrom(b"\x0a\x01a" + b"\x7b\x08\x01\x0e")
    assert (caught.value.offset, caught.value.path) == (6, "15")
    assert caught.value.getUnfinishedMessage() == NodeDef(name="a")
