import io
import pickle

import pytest
from small_schemas import field, file, load, message

import dynmsg
from dynmsg import ExtensionRegistry


@pytest.fixture
def ticket(zoo):
    builder = zoo["zoo2.Ticket"].newBuilder().setExtension("zoo2.discount", 1).addExtension("zoo2.perks", "tea")
    inner = builder.build()
    return builder.setNext(inner).addExtension("zoo2.bundled", inner).build()


def extension(ticket, name):
    return ticket.getDescriptor().file.extensions_by_name[name]


def registry_of(ticket, *names):
    registry = ExtensionRegistry.newInstance()
    for name in names:
        registry.add(extension(ticket, name))
    return registry


def test_an_extension_is_named_by_descriptor_full_name_or_number(ticket):
    for name in (extension(ticket, "discount"), "zoo2.discount", "(zoo2.discount)", 100):
        assert ticket.getExtension(name) == ticket.getField(name) == 1
    assert ticket.toBuilder().clearExtension(100).getExtension(100) == 5
    with pytest.raises(ValueError, match="ordinary field"):
        ticket.getExtension("title")


def test_extensions_of_every_shape_are_edited(ticket):
    builder = type(ticket).parseFrom(ticket.toByteArray()).toBuilder()
    builder.setExtension(101, 0, "cake").addExtension(101, "map").getFieldBuilder(102).setOwner("a")
    builder.getRepeatedFieldBuilder(103, 0).setTitle("b")
    parsed = type(ticket).parseFrom(builder.build().toByteArray())
    assert (parsed.getExtension(101), parsed.getExtensionCount(101)) == (["cake", "map"], 2)
    assert (parsed.getExtension(102).owner, parsed.getExtension(103, 0).title) == ("a", "b")
    assert [each.number for each in parsed.getAllFields()] == [11, 100, 101, 102, 103]


def test_reading_an_absent_extension_adds_nothing(zoo):
    ticket = zoo["zoo2.Ticket"].parseFrom(b"")
    assert (ticket.getExtension(101), ticket.getExtension(102).level, ticket.hasExtension(102)) == ([], 7, False)
    assert (dict(ticket.getAllFields()), str(ticket)) == ({}, "")


def test_without_a_registry_all_extensions_are_known(ticket):
    parsed = type(ticket).parseFrom(ticket.toByteArray())
    assert parsed == ticket
    assert not parsed.getUnknownFields().asMap()


def test_with_a_registry_the_others_stay_unknown_at_every_depth(ticket):
    cls, data, registry = type(ticket), ticket.toByteArray(), registry_of(ticket, "perks", "bundled")
    for parsed in (
        cls.parseFrom(data, registry),
        cls.parseFrom(b"?" + data, 1, len(data), registry),
        cls.parser().parsePartialFrom(io.BytesIO(data), registry),
        cls.parseDelimitedFrom(io.BytesIO(bytes([len(data)]) + data), registry),
        cls.newBuilder().mergeFrom(data, registry=registry).build(),
    ):
        for part in (parsed, parsed.next, parsed.getExtension(103, 0)):
            assert (part.hasExtension(100), part.getExtension(101)) == (False, ["tea"])
            assert part.getUnknownFields().getField(100).getVarintList() == (1,)
        assert parsed != ticket
        assert cls.parseFrom(parsed.toByteArray()) == ticket


def test_an_extension_that_stays_unknown_needs_no_required_fields(zoo):
    cls, data = zoo["zoo2.Ticket"], b"\xb2\x06\x00"
    assert cls.parseFrom(data, ExtensionRegistry.getEmptyRegistry()).toByteArray() == data
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match="owner"):
        cls.parseFrom(data)


def test_clearing_an_extension_leaves_the_unknown_field_of_its_number(zoo):
    unknown = dynmsg.UnknownFieldSet.parseFrom(b"\xa0\x06\x01")
    builder = zoo["zoo2.Ticket"].newBuilder().setUnknownFields(unknown).clearExtension(100)
    assert builder.build().toByteArray() == b"\xa0\x06\x01"


def test_a_registry_finds_what_it_was_given(ticket):
    registry, perks = registry_of(ticket, "perks"), extension(ticket, "perks")
    assert registry.findExtensionByName("zoo2.perks") is perks
    assert registry.findExtensionByNumber(ticket.getDescriptor(), 101) is perks
    assert registry.findExtensionByNumber(ticket.getDescriptor(), 100) is None
    with pytest.raises(ValueError, match="unmodifiable"):
        registry.getUnmodifiable().add(perks)
    with pytest.raises(TypeError, match="descriptor of an extension"):
        registry.add(ticket.getDescriptor().fields[0])
    with pytest.raises(TypeError, match="an ExtensionRegistry"):
        ticket.parseFrom(b"", registry="all")


def test_a_registry_reaches_into_maps():
    entry = message("MEntry", field("key", 1), field("value", 2, ".shop.A"), options={"map_entry": True})
    by_key = field("m", 1, ".shop.A.MEntry", label="LABEL_REPEATED")
    extendable = message("A", by_key, nested_type=[entry], extension_range=[{"start": 5, "end": 6}])
    cls = load(file("a", extendable, extension=[field("more", 5, extendee=".shop.A")]))["shop.A"]
    parsed = cls.parseFrom(cls(m={1: {"shop.more": 2}}).toByteArray(), ExtensionRegistry.getEmptyRegistry())
    assert parsed.m[1].getUnknownFields().toByteArray() == b"\x28\x02"


def test_a_hidden_extension_stays_unknown_in_print_and_in_copies(zoo):
    cls = zoo["zoo2.Ticket"]
    data = cls(next={"zoo2.discount": 3, "zoo2.perks": ["tea"]}).toByteArray()
    parsed = cls.parseFrom(data, registry_of(cls.getDefaultInstance(), "perks"))
    assert str(parsed) == 'next {\n  [zoo2.perks]: "tea"\n  100: 3\n}\n'
    assert dynmsg.encode(parsed, format="text", unknown_fields=True).decode() == str(parsed)
    assert pickle.loads(pickle.dumps(parsed)) == dynmsg.compact(parsed) == parsed
