"""Scalars, presence, required fields, oneofs, lists, maps and groups."""

import math
from fractions import Fraction

import numpy as np
import pytest

import dynmsg

INTEGERS = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), (-(2**31), 2**31 - 1)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), (-(2**63), 2**63 - 1)),
    **dict.fromkeys(("uint32", "fixed32"), (0, 2**32 - 1)),
    **dict.fromkeys(("uint64", "fixed64"), (0, 2**64 - 1)),
}


def reparsed(node):
    built = node.buildPartial() if isinstance(node, dynmsg.Builder) else node
    return built.parser().parsePartialFrom(built.toByteArray())


@pytest.mark.parametrize("name", INTEGERS)
def test_integers_take_their_whole_range_and_no_more(zoo, name):
    builder = zoo["zoo3.Scalars"].newBuilder()
    setter, (low, high) = getattr(builder, f"setA{name.capitalize()}"), INTEGERS[name]
    for value in (low, high):
        assert reparsed(setter(value)).getField(f"a_{name}") == value
    for value in (low - 1, high + 1, 10**5000):
        with pytest.raises(ValueError, match=f"expected {name} from {low} to {high}"):
            setter(value)


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("a_float", 0.1, 0.10000000149011612),
        ("a_float", -math.inf, -math.inf),
        ("a_float", 3.4028235e38, 3.4028234663852886e38),
        ("a_double", 3, 3.0),
        ("a_double", Fraction(1, 2), 0.5),
        ("a_double", np.float32(0.5), 0.5),
        ("a_int32", np.uint8(7), 7),
        ("a_bool", np.True_, True),
        ("a_string", np.str_("é"), "é"),
        ("a_bytes", bytearray(b"ab"), b"ab"),
        ("a_bytes", memoryview(b"abc")[::2], b"ac"),
    ],
)
def test_a_value_reads_the_same_before_and_after_serializing(zoo, name, given, stored):
    builder = zoo["zoo3.Scalars"].newBuilder().setField(name, given)
    for value in (builder.getField(name), reparsed(builder).getField(name)):
        assert (type(value), value) == (type(stored), stored)


def test_a_field_without_presence_is_absent_at_its_default(zoo):
    cls = zoo["zoo3.Scalars"]
    assert cls(a_int32=0, a_string="", a_double=0.0) == cls()
    assert not cls(a_int32=0).hasField("a_int32")
    assert not hasattr(cls, "hasAInt32")
    assert cls(a_double=-0.0).hasField("a_double")
    assert math.copysign(1, reparsed(cls(a_double=-0.0)).a_double) == -1


@pytest.mark.parametrize(
    ("type_name", "name", "default"),
    [
        ("zoo3.Pen", "depth", 0.0),
        ("zoo3.Pen", "robot", 0),
        ("zoo2.Ticket", "title", "day pass"),
        ("zoo2.Ticket", "grade", 2),
        ("zoo2023.Visit", "explicit", 0),
    ],
)
def test_a_field_with_presence_is_present_at_its_default(zoo, type_name, name, default):
    builder = zoo[type_name].newBuilder()
    assert (builder.hasField(name), builder.getField(name)) == (False, default)
    parsed = reparsed(builder.setField(name, default))
    assert parsed.hasField(name)
    cleared = parsed.toBuilder().clearField(name).build()
    assert (cleared.hasField(name), cleared.getField(name), cleared.toByteArray()) == (False, default, b"")


def test_reading_creates_nothing(zoo):
    builder = reparsed(zoo["zoo3.Pen"](area=1)).toBuilder()
    assert builder.getAnnex().getAnnex().getStallsCount() == builder.getAnnexOrBuilder().getArea() == 0
    assert builder.getWingsOrDefault("a", None) is builder.stock.get("a") is None
    assert ("a", 0) not in builder.stock.items()
    assert builder.build().toByteArray() == b"\x10\x01"


def test_an_empty_child_is_present(zoo):
    pen = zoo["zoo3.Pen"]
    assert pen(annex={}).toByteArray() == pen(annex=pen.parseFrom(b"")).toByteArray() == b"\x1a\x00"


def test_edition_features_are_followed(zoo):
    visit = zoo["zoo2023.Visit"](implicit=0, inline={"explicit": 1}, expanded=[1, 2])
    assert visit.toByteArray() == b"\x1b\x08\x01\x1c\x28\x01\x28\x02"
    assert not zoo["zoo2023.Pass"].newBuilder().isInitialized()
    assert reparsed(visit.toBuilder().setUncheckedBytes(b"\xff")).getUncheckedBytes() == b"\xff"


def test_invalid_utf8_is_kept_only_where_the_schema_allows_it(zoo):
    ticket = zoo["zoo2.Ticket"].parseFrom(b"\x0a\x01\xff\x62\x01\xfe\x72\x06\x0a\x01k\x12\x01\xfd")
    moved = reparsed(zoo["zoo2.Ticket"](price=1).toBuilder().mergeFrom(ticket).addRemarks("a"))
    assert (moved.title, moved.getTitleBytes(), moved.getRemarksBytes(0)) == ("\ufffd", b"\xff", b"\xfe")
    assert moved.toByteArray().endswith(b"\x12\x01\xfd")
    with pytest.raises(ValueError, match="expected UTF-8"):
        zoo["zoo3.Pen"].newBuilder().setLabelBytes(b"\xff")
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match="UTF-8"):
        zoo["zoo3.Pen"].parseFrom(b"\x0a\x01\xff")


def test_a_map_key_that_is_not_utf8_is_listed_as_bytes(zoo):
    cls, odd = zoo["zoo2.Ticket"], b"\x72\x05\x0a\x01\xff\x12\x00"
    data = cls(next={"title": "x" * 100_000}).toByteArray() + odd
    ticket = cls.parseFrom(data)
    assert ticket.toByteArray() == data
    assert ticket.toBuilder().setPrice(1).build().toByteArray().endswith(odd)
    assert {ticket} == {cls.parseFrom(data)}
    assert dict(ticket.tags) == {b"\xff": ""}
    both = ticket.toBuilder().putTags("a", "b").build()
    assert list(both.tags) == ["a", b"\xff"]
    assert both == cls.parseFrom(both.toByteArray()) == cls(next=ticket.next, tags=both.tags) != ticket
    assert dict(reparsed(both.toBuilder().putTags(b"\xff", "c")).tags) == {"a": "b", b"\xff": "c"}
    assert dict(reparsed(both.toBuilder().removeTags(b"\xff")).tags) == {"a": "b"}
    assert dict(cls(title="t").toBuilder().mergeFrom(ticket).tags) == {b"\xff": ""}
    gate = cls.parseFrom(b"\x32\x08\x0a\x01\xff\x12\x03\x0a\x01o").toBuilder()
    gate.putByGateBuilderIfAbsent(b"\xff").setLevel(1)
    assert reparsed(gate).by_gate[b"\xff"] == zoo["zoo2.Badge"](owner="o", level=1)
    with pytest.raises(TypeError, match="expected a str"):
        both.toBuilder().putTags(b"plain", "c")
    with pytest.raises(ValueError, match="expected UTF-8"):
        zoo["zoo3.Pen"](stock={b"\xff": 1})


def test_missing_required_fields_are_listed_by_path(zoo):
    cls, blank = zoo["zoo2.Ticket"], zoo["zoo2.Badge"].getDefaultInstance()
    builder = cls.newBuilder().setBadge(blank).addBadges({"owner": "a"}).addBadges(blank).putByGate("n", blank)
    builder.setExtension("zoo2.sponsor", blank)
    paths = ("badge.owner", "badges[1].owner", 'by_gate["n"].owner', "(zoo2.sponsor).owner")
    assert builder.findInitializationErrors() == reparsed(builder).findInitializationErrors() == paths
    with pytest.raises(dynmsg.UninitializedMessageException) as caught:
        builder.build()
    assert caught.value.getMissingFields() == paths
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match=r"missing: badge\.owner"):
        cls.parseFrom(builder.buildPartial().toByteArray())
    mended = reparsed(builder).toBuilder().clearBadge().removeBadges(1).removeByGate("n").clearField(102)
    assert mended.build() == cls(badges=[{"owner": "a"}])


def test_a_oneof_holds_its_latest_member(zoo):
    pen = zoo["zoo3.Pen"]
    builder = reparsed(pen(tower={"area": 1})).toBuilder()
    assert builder.getGuardCase() is pen.GuardCase.TOWER
    assert reparsed(builder.setRobot(0)) == pen(robot=0)
    assert builder.clearKeeper().getOneofFieldDescriptor("guard").name == "robot"
    assert builder.getTowerBuilder().getArea() == 0
    assert builder.clearGuard().getGuardCase() is pen.GuardCase.GUARD_NOT_SET
    assert not builder.hasOneof(pen.getDescriptor().oneofs_by_name["guard"])
    assert builder.build().toByteArray() == b""
    assert not hasattr(pen, "getDepthCase")
    with pytest.raises(ValueError, match="keeper and robot are both given"):
        pen(keeper="a", robot=1)


@pytest.mark.parametrize("start", [lambda pen: pen, reparsed], ids=["built", "parsed"])
def test_lists_are_edited_by_index(zoo, start):
    builder = start(zoo["zoo3.Pen"](stalls=[{"area": n} for n in range(4)], notes=["a", "b"])).toBuilder()
    builder.setStalls(1, {"area": 10}).addStalls({"area": 4}).addStalls(0, {"area": -1}).removeStalls(3)
    builder.setNotes(0, "c").addAllNotes(builder.getNotesList()).addAllNotes(str(n) for n in range(1))
    assert [stall.area for stall in reparsed(builder).stalls] == [-1, 0, 10, 3, 4]
    assert reparsed(builder).notes == ["c", "b", "c", "b", "0"]


def test_maps_are_edited_by_key_and_listed_in_order(zoo):
    builder = reparsed(zoo["zoo3.Scalars"](by_number={5: "e", -1: "a", 3: "c"})).toBuilder()
    builder.putByNumber(0, "").removeByNumber(3).removeByNumber(9).putAllByNumber({5: "f"})
    for node in (builder, reparsed(builder)):
        assert list(node.getByNumberMap().items()) == [(-1, "a"), (0, ""), (5, "f")]
        assert (node.getByNumberCount(), node.containsByNumber(0), node.containsByNumber(3)) == (3, True, False)
        with pytest.raises(KeyError, match="there is no key 3"):
            node.getByNumberOrThrow(3)


def test_reflection_sees_a_map_as_a_list_of_entries(zoo):
    builder = zoo["zoo3.Pen"](stock={"b": 2}).toBuilder()
    builder.addRepeatedField("stock", builder.newBuilderForField("stock").setKey("a").setValue(1).build())
    assert [(each.getKey(), each.getValue()) for each in builder.getField("stock")] == [("a", 1), ("b", 2)]
    builder.setRepeatedField("stock", 1, {"key": "c", "value": 3})
    assert reparsed(builder).getRepeatedField("stock", 1).value == 3
    assert builder.setField("stock", builder.getField("stock")[1:]).stock == {"c": 3}


def test_groups_are_named_after_their_type(zoo):
    cls = zoo["zoo2.Ticket"]
    builder = cls.newBuilder().setStamp(cls.Stamp(hour=9))
    builder.addRideLogBuilder().setRide("a")
    assert builder.build().toByteArray() == b"\x3b\x40\x09\x3c\x4b\x52\x01a\x4c"
    assert reparsed(builder).ridelog[0].ride == "a"


def test_merging_replaces_scalars_extends_lists_and_merges_children(zoo):
    pen = zoo["zoo3.Pen"]
    left = pen(label="a", area=1, notes=["x"], annex={"area": 2}, wings={"w": {"area": 3}}, keeper="k")
    right = pen(label="b", notes=["y"], annex={"label": "c"}, wings={"w": {"label": "d"}}, robot=1)
    both = pen(label="b", area=1, notes=["x", "y"], annex={"area": 2, "label": "c"}, wings=right.wings, robot=1)
    for source in (right, right.toBuilder(), right.toByteArray(), dynmsg.to_protobuf(right)):
        assert left.toBuilder().mergeFrom(source).build() == both
    assert left.toBuilder().mergeFrom(b"\x10\x00").getArea() == 0


def test_a_new_message_of_scalars_serializes_as_any_other(zoo):
    Scalars = zoo["zoo3.Scalars"]
    built = Scalars.newBuilder().setAFloat(-0.0).setAString("é").setADiet("MEAT").setABool(True).clearAInt32().build()
    assert built.toByteArray() == dynmsg.Message.toByteArray(built) == dynmsg.encode(built)
    assert Scalars.parseFrom(built.toByteArray()) == built
