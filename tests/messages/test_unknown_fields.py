import io

import pytest

from dynmsg import UnknownFieldSet

# Field 50 as a varint, fixed64, bytes, group and fixed32; then field 51.
DATA = b"\x90\x03\x07\x91\x03\x01\0\0\0\0\0\0\0\x92\x03\x01a\x93\x03\x08\x01\x94\x03\x95\x03\x02\0\0\0\x98\x03\x00"
LATER = UnknownFieldSet.newBuilder().mergeVarintField(60, -1).build()


def test_a_set_presents_its_values_by_number_and_wire_type():
    fields = UnknownFieldSet.parseFrom(DATA)
    field = fields.getField(50)
    assert (list(fields.asMap()), fields.hasField(51), fields.hasField(52)) == ([50, 51], True, False)
    assert (field.getVarintList(), field.getFixed64List(), field.getFixed32List()) == ((7,), (1,), (2,))
    assert field.getLengthDelimitedList() == (b"a",)
    assert field.getGroupList() == (UnknownFieldSet.parseFrom(b"\x08\x01"),)
    assert fields.getField(52).equals(UnknownFieldSet.Field.getDefaultInstance())
    assert (fields.toByteArray(), fields.getSerializedSize(), field.toByteString(50)) == (DATA, len(DATA), DATA[:-3])
    assert fields.toString().startswith("50: 7\n")


def test_a_builder_makes_the_same_set():
    field = UnknownFieldSet.Field.newBuilder().addFixed32(2).addVarint(7).addFixed64(1).addLengthDelimited(b"a")
    field.addGroup(UnknownFieldSet.newBuilder().mergeVarintField(1, 1).build())
    builder = UnknownFieldSet.newBuilder().mergeVarintField(51, 0).mergeLengthDelimitedField(50, b"replaced")
    built, parsed = builder.addField(50, field.build()).build(), UnknownFieldSet.parseFrom(DATA)
    assert (built, built.hashCode()) == (parsed, parsed.hashCode())
    assert list(builder.clone().clearField(50).asMap()) == [51]
    assert builder.clear().build() == UnknownFieldSet.getDefaultInstance() != built
    assert LATER.getField(60).getVarintList() == (2**64 - 1,)


def test_a_set_goes_through_streams():
    stream, builder = io.BytesIO(), UnknownFieldSet.newBuilder()
    LATER.writeDelimitedTo(stream)
    stream.seek(0)
    assert (builder.mergeDelimitedFrom(stream), builder.mergeDelimitedFrom(stream)) == (True, False)
    assert builder.build() == LATER


def test_unknown_fields_survive_edits_at_any_depth(zoo):
    pen = zoo["zoo3.Pen"]
    builder = pen.parseFrom(b"\x1a" + bytes([len(DATA)]) + DATA + DATA).toBuilder().setArea(1)
    builder.getAnnexBuilder().addNotes("a")
    parsed = pen.parseFrom(builder.build().toByteArray())
    assert parsed.getUnknownFields().toByteArray() == parsed.annex.getUnknownFields().toByteArray() == DATA


def test_setting_replaces_and_merging_adds_while_children_stay_attached(zoo):
    builder = zoo["zoo3.Pen"].parseFrom(b"\x10\x01" + DATA).toBuilder()
    annex = builder.getAnnexBuilder()
    assert builder.clone().mergeUnknownFields(LATER).build().toByteArray().endswith(DATA + LATER.toByteArray())
    builder.setUnknownFields(LATER)
    annex.setArea(2)
    assert builder.build().toByteArray() == b"\x10\x01\x1a\x02\x10\x02" + LATER.toByteArray()


def test_a_known_number_with_another_wire_type_is_unknown(zoo):
    pen = zoo["zoo3.Pen"].parseFrom(b"\x08\x05")
    assert (
        pen.toBuilder().setUnknownFields(pen.getUnknownFields()).setLabel("a").build().toByteArray() == b"\n\1a\x08\5"
    )


@pytest.mark.parametrize("data", [b"\x10\x05", b"\x10\x00", b"\x0a\x00", b"\x1a\x00", b"\x1a\x01\xff"])
def test_unknown_fields_cannot_overwrite_a_declared_one(zoo, data):
    with pytest.raises(ValueError, match="unknown fields"):
        zoo["zoo3.Pen"](area=1).toBuilder().setUnknownFields(UnknownFieldSet.parseFrom(data))


@pytest.mark.parametrize(
    "call",
    [
        lambda builder: builder.mergeVarintField(0, 1),
        lambda builder: builder.mergeVarintField(1, 2**64),
        lambda builder: builder.mergeLengthDelimitedField(1, "text"),
        lambda builder: builder.addField(60, None),
        lambda builder: builder.mergeFrom(b"\x08\x01\x0a\x05"),
    ],
)
def test_a_refused_call_leaves_the_builder_as_it_was(call):
    builder = LATER.toBuilder()
    with pytest.raises((TypeError, ValueError)):
        call(builder)
    assert builder.build() == LATER
