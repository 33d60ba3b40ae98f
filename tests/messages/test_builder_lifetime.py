"""Child builders, and messages that never change."""

import contextlib

import pytest


@pytest.fixture(params=["built", "parsed"])
def builder(zoo, request):
    pen = zoo["zoo3.Pen"](annex={"label": "a"}, stalls=[{"label": "b"}, {"label": "c"}], wings={"w": {}}, tower={})
    return (pen if request.param == "built" else pen.parseFrom(pen.toByteArray())).toBuilder()


CHILDREN = {
    "field": lambda b: b.getAnnexBuilder(),
    "element": lambda b: b.getStallsBuilder(1),
    "added": lambda b: b.addStallsBuilder(),
    "listed": lambda b: b.getStallsBuilderList()[1],
    "map value": lambda b: b.putWingsBuilderIfAbsent("w"),
    "member": lambda b: b.getFieldBuilder("tower"),
    "grandchild": lambda b: b.getRepeatedFieldBuilder("stalls", 1).getAnnexBuilder(),
}
HARMLESS = {
    "build": lambda b: b.build().toByteArray(),
    "clone": lambda b: b.clone().clear(),
    "insert": lambda b: b.addStalls(0, {}),
    "remove another": lambda b: b.removeStalls(0),
    "merge": lambda b: b.mergeFrom(b"\x1a\x02\x10\x01\x52\x00\x22\x00"),
    "clear another member": lambda b: b.clearKeeper(),
    "view": lambda b: (b.getStallsList(), b.getWingsMap()),
}


def sees(parent, child):
    child.setLabel("mark")
    return b"mark" in parent.build().toByteArray()


@pytest.mark.parametrize("child", CHILDREN)
def test_a_child_stays_attached_and_earlier_messages_stay_as_they_were(builder, child):
    attached = CHILDREN[child](builder)
    kept = [call(builder) for call in HARMLESS.values()]
    earlier, clone = builder.build(), builder.clone()
    data = earlier.toByteArray()
    assert sees(builder, attached)
    assert b"mark" not in kept[0]
    assert earlier.toByteArray() == clone.build().toByteArray() == data


@pytest.mark.parametrize(
    ("child", "call"),
    [
        ("field", lambda b, child: b.setAnnex(child)),
        ("field", lambda b, child: b.clearAnnex()),
        ("field", lambda b, child: b.clear()),
        ("element", lambda b, child: b.setStalls(1, child)),
        ("element", lambda b, child: b.removeStalls(1)),
        ("element", lambda b, child: b.setField("stalls", b.getStallsList())),
        ("grandchild", lambda b, child: b.getStallsBuilder(1).clear()),
        ("map value", lambda b, child: b.putWings("w", child)),
        ("map value", lambda b, child: b.removeWings("w")),
        ("member", lambda b, child: b.setRobot(1).getTowerBuilder()),
        ("member", lambda b, child: b.mergeFrom(b"\x48\x01\x52\x00")),
        ("member", lambda b, child: b.clearOneof("guard")),
    ],
)
def test_a_replaced_child_comes_loose_and_keeps_its_content(builder, child, call):
    loose = CHILDREN[child](builder).setArea(4)
    call(builder, loose)
    assert not sees(builder, loose)
    assert loose.build().area == 4


def test_an_attached_child_sees_a_merge_and_is_what_getters_read(builder):
    annex = builder.getAnnexBuilder()
    builder.mergeAnnex({"area": 3})
    assert (annex.getLabel(), annex.getArea()) == ("a", 3)
    assert builder.getAnnexOrBuilder() is builder.getAnnexBuilder() is annex
    snapshot = builder.getAnnex()
    annex.clear()
    assert (snapshot.area, builder.hasAnnex(), builder.getAnnex().area) == (3, True, 0)


def test_a_builder_given_to_itself_or_its_child_is_copied(builder):
    before = builder.build()
    builder.getAnnexBuilder().setAnnex(builder)
    assert builder.build().annex.annex == before
    builder.addAllStalls(builder.getStallsBuilderList()).addStalls(builder).mergeFrom(builder)
    assert type(before).parseFrom(builder.build().toByteArray()).getStallsCount() == 10


def test_a_list_read_from_a_builder_keeps_its_elements(builder):
    builder.addNotes("a").putStock("a", 1)
    notes, stock = builder.getNotesList(), builder.getStockMap()
    for note in builder.notes:
        builder.addNotes(note).putStock("b", 2)
    assert (notes, stock, builder.notes) == (["a"], {"a": 1}, ["a", "a"])


def test_a_message_does_not_follow_its_sources(zoo):
    cls, photo, notes, stock = zoo["zoo3.Pen"], bytearray(b"ab"), ["a"], {"a": 1}
    pen = cls(photo=photo, notes=notes, stock=stock)
    data = bytearray(pen.toByteArray())
    parsed = cls.parseFrom(data)
    photo[0], notes[0], stock["a"], data[:] = 0, "b", 2, bytes(len(data))
    assert pen == parsed == cls(photo=b"ab", notes=["a"], stock={"a": 1})


def test_builders_of_one_message_are_independent(builder):
    pen = builder.addNotes("a").putStock("a", 1).build()
    data = pen.toByteArray()
    for other in (pen.toBuilder(), pen.newBuilder(pen), pen.newBuilder().mergeFrom(pen), builder):
        other.addNotes("b").setNotes(0, "c").removeStock("a").removeStalls(0).getAnnexBuilder().setArea(1)
        assert other.notes == ["c", "b"]
    assert pen.toByteArray() == data


@pytest.mark.parametrize(
    "statement",
    [
        "pen.label = 'x'",
        "del pen.label",
        "pen.other = 1",
        "pen.annex.area += 1",
        "pen.stalls[0] = pen",
        "pen.stalls.append(pen)",
        "pen.wings['x'] = pen",
        "pen.getWingsMap().clear()",
        "pen.getAllFields()[1] = 1",
        "pen.setLabel('x')",
    ],
)
def test_nothing_that_a_message_gives_can_be_assigned(builder, statement):
    with pytest.raises((AttributeError, TypeError)):
        exec(statement, {"pen": builder.build()})


def test_the_default_instance_stays_empty(zoo):
    cls = zoo["zoo3.Pen"]
    with contextlib.suppress(KeyError):
        cls().wings["a"]
    cls().annex.toBuilder().addNotes("a").putWingsBuilderIfAbsent("a").addStallsBuilder().setArea(1)
    assert cls.getDefaultInstance().toByteArray() == b""
    assert cls().annex is cls().getDefaultInstanceForType() is cls.getDefaultInstance()


@pytest.mark.plain
def test_a_builder_list_attaches_only_what_is_new(zoo, monkeypatch):
    builder = zoo["zoo3.Pen"](stalls=[{}] * 5).toBuilder()
    edits = [
        lambda: builder.setStalls(1, {}),
        lambda: builder.addStalls(2, {}),
        lambda: builder.removeStalls(0).addStalls({}),
        lambda: builder.build(),
    ]
    for area, edit in enumerate(edits, 1):
        edit()
        for stall in builder.getStallsBuilderList():
            stall.setArea(area)
        assert {stall.area for stall in builder.build().stalls} == {area}
    monkeypatch.delattr("dynmsg._messages.storage.fields.ListField.child")
    assert builder.getStallsBuilderList()[0].area == 4
