"""Taking in google.protobuf's own messages."""

import threading

import pytest
from google.protobuf import any_pb2, descriptor_pool, message_factory, struct_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet
from small_schemas import BILL, ITEM, field, file, message, plain_pool, run_python

import dynmsg

ANY = ".google.protobuf.Any"
REPEATED = {"label": "LABEL_REPEATED"}


def plain_classes(package="shop"):
    entry = message("ByKeyEntry", field("key", 1, "string"), field("value", 2, ANY), options={"map_entry": True})
    fields = [field("one", 1, ANY), field("by_key", 2, f".{package}.SaverDef.ByKeyEntry", **REPEATED)]
    box = message("SaverDef", *fields, nested_type=[entry], extension_range=[{"start": 9, "end": 10}])
    extension = field("more", 9, ANY, extendee=f".{package}.SaverDef")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
    for proto in (
        ITEM,
        BILL,
        file("b", box, package=package, extension=[extension], dependency=[any_pb2.DESCRIPTOR.name]),
    ):
        pool.AddSerializedFile(proto.SerializeToString())
    names = (f"{package}.SaverDef", "shop.Item", "shop.billing.Bill")
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


@pytest.mark.parametrize("place", ["one", "map", "extension"])
def test_the_types_in_anys_come_along_at_any_depth(place):
    box, item, _ = plain_classes()
    inner, outer = box(), box()
    inner.one.Pack(item(name="tea"))
    more = box.DESCRIPTOR.file.extensions_by_name["more"]
    {"one": lambda: outer.one, "map": lambda: outer.by_key["k"], "extension": lambda: outer.Extensions[more]}[
        place
    ]().Pack(inner)
    assert dynmsg.get(dynmsg.from_protobuf(outer), "..name") == "tea"


def test_a_later_conversion_adds_its_types_to_the_same_schema():
    box, item, bill = plain_classes()
    for content, expected in ((item(name="tea"), "tea"), (bill(total=3), 3)):
        plain = box()
        plain.one.Pack(content)
        converted = dynmsg.from_protobuf(plain)
        assert dynmsg.get(converted, f"..{content.DESCRIPTOR.fields[0].name}") == expected
        assert converted.getDescriptor().file.pool.FindMessageTypeByName(content.DESCRIPTOR.full_name)


def test_an_any_of_no_known_type_is_kept_as_it_is():
    plain = any_pb2.Any(type_url="x/no.Such\0é", value=b"\xff")
    assert dynmsg.from_protobuf(plain).toByteArray() == plain.SerializeToString()


def test_a_type_that_the_bundled_schema_cannot_gain_gets_a_warning():
    extra = field("any_info", 3, ANY)
    meta = message("MetaGraphDef", nested_type=[message("MetaInfoDef", extra)])
    graph = file("m", meta, package="tensorflow", syntax="proto3", dependency=[any_pb2.DESCRIPTOR.name])
    classes = plain_pool(ITEM, graph)
    plain = classes("tensorflow.MetaGraphDef.MetaInfoDef")()
    plain.any_info.Pack(classes("shop.Item")())
    with pytest.warns(dynmsg.DataWarning, match="an Any holds shop.Item"):
        dynmsg.from_protobuf(plain)


def refuse_deep_messages():
    files, struct = FileDescriptorSet(), struct_pb2.Struct()
    listed = top = files.file.add(name="a").message_type.add()
    mapped = struct
    for _ in range(100_000):
        listed, mapped = listed.nested_type.add(), mapped.fields["k"].struct_value
    for plain in (top, struct):
        for call in (dynmsg.from_protobuf, dynmsg.from_protobuf(type(plain)()).toBuilder().mergeFrom):
            with pytest.raises(dynmsg.InvalidProtocolBufferException, match="100 levels"):
                call(plain)
    with pytest.raises(dynmsg.SchemaError, match="100 levels"):
        dynmsg.load(files)
    wide = DescriptorProto(nested_type=[{"name": "a"}] * 500)
    assert dynmsg.from_protobuf(wide).toByteArray() == wide.SerializeToString()
    print("refused", threading.stack_size(), flush=True)


@pytest.mark.parametrize("before", ["", "threading.Thread.start = lambda self: threading.Lock().release()"])
def test_a_very_deep_message_is_refused_with_or_without_threads(before):
    code = f"from test_plain_messages import *\n{before}\nrefuse_deep_messages()"
    assert run_python(code).strip() == b"refused 0"
