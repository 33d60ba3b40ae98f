"""Working from a descriptor alone, as with Java's `DynamicMessage`."""

import gc
import io
import weakref

import pytest
from google.protobuf import duration_pb2, struct_pb2
from small_schemas import ITEM, ORDER, enum, field, file, load, message, plain_pool

import dynmsg
from dynmsg import Message, tf

BASE = file(
    "base.proto",
    message("Base", extension_range=[{"start": 100, "end": 200}]),
    message("Outer", field("base", 1, ".shop.Base")),
)
PLUG = file("plug.proto", dependency=["base.proto"], extension=[field("colour", 100, "string", extendee=".shop.Base")])
RED = b"\xa2\x06\x03red"


@pytest.mark.parametrize("descriptor", [duration_pb2.Duration.DESCRIPTOR, tf.VersionDef.getDescriptor()])
def test_parsing_and_the_default_instance(descriptor):
    cls, registry = dynmsg.type_of(descriptor), dynmsg.ExtensionRegistry()
    assert Message.getDefaultInstance(descriptor) is cls.getDefaultInstance()
    for parsed in (
        Message.parseFrom(descriptor, b"\x08\x03"),
        Message.parseFrom(descriptor, io.BytesIO(b"\x08\x03"), registry),
        Message.parseFrom(descriptor, b"\x08\x03", registry=registry),
    ):
        assert type(parsed) is cls
        assert parsed.getField(descriptor.fields[0]) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda: Message.parseFrom(b""),
        lambda: Message.parseFrom(tf.NodeDef.getDescriptor()),
        lambda: Message.parseFrom(tf.NodeDef.getDescriptor(), b"", 0, 0),
        lambda: Message.parseFrom(tf.NodeDef.getDescriptor(), b"", length=0),
        lambda: Message.getDefaultInstance(),
        lambda: tf.NodeDef.getDefaultInstance(tf.GraphDef.getDescriptor()),
        lambda: dynmsg.schema_of("shop.Item"),
        lambda: dynmsg.schema_of(Message),
        lambda: dynmsg.from_protobuf(duration_pb2.Duration(), tf.NodeDef),
        lambda: dynmsg.from_protobuf(duration_pb2.Duration(), duration_pb2.Duration),
    ],
)
def test_other_arguments_are_refused(call):
    with pytest.raises(dynmsg.ArgumentTypeError):
        call()


def descriptors_in(item):
    size = item.file.enum_types_by_name["Size"]
    return [item, item.fields[0], item.file, size, size.values[0]]


def test_everything_leads_to_its_schema():
    schema = load(ITEM)
    Item, Size = schema["shop.Item"], schema["shop.Size"]
    for thing in (
        Item,
        Item(),
        Item.Builder,
        Item.newBuilder(),
        Size,
        Size.LARGE,
        *descriptors_in(Item.getDescriptor()),
    ):
        assert dynmsg.schema_of(thing) is schema
    plain = plain_pool(ITEM)("shop.Item")
    mirror = dynmsg.schema_of(plain.DESCRIPTOR.file)
    assert mirror is not schema
    assert mirror["shop.Item"] is dynmsg.type_of(plain.DESCRIPTOR)
    for thing in (plain, plain(), *descriptors_in(plain.DESCRIPTOR)):
        assert dynmsg.schema_of(thing) is mirror


def test_from_protobuf_gives_the_class_that_is_asked_for():
    Item, plain = load(ITEM)["shop.Item"], plain_pool(ITEM)("shop.Item")(name="a")
    for converted in (dynmsg.from_protobuf(plain, Item), dynmsg.from_protobuf(plain, cls=Item)):
        assert type(converted) is Item
        assert converted.name == "a"


def older_tensorflow(*more):
    """Return the classes of a part of TensorFlow's schema, with more fields in `TensorProto`."""
    handle = message("ResourceHandleProto", field("device", 1, "string"))
    handles = field("resource_handle_val", 14, ".tensorflow.ResourceHandleProto", label="LABEL_REPEATED")
    tensor = message("TensorProto", field("dtype", 1, ".tensorflow.DataType"), handles, *more)
    types = enum("DataType", "DT_INVALID", "DT_FLOAT")
    return plain_pool(file("t.proto", handle, tensor, package="tensorflow", syntax="proto3", enum_type=[types]))


@pytest.mark.parametrize("more", [[], [field("lost", 99)], [field("version_number", 3, "int64")]])
def test_a_packs_class_stands_in_only_with_each_field_alike_and_then_takes_its_parts(more):
    classes = older_tensorflow(*more)
    descriptor, plain_handle = classes("tensorflow.TensorProto").DESCRIPTOR, classes("tensorflow.ResourceHandleProto")
    dtype, handles = descriptor.fields_by_name["dtype"], descriptor.fields_by_name["resource_handle_val"]
    assert (dynmsg.type_of(descriptor) is tf.TensorProto) == (not more)
    assert dynmsg.type_of(handles.message_type) is tf.ResourceHandleProto
    assert dynmsg.schema_of(dtype.enum_type) is dynmsg.bundled("tensorflow")
    handle = Message.newBuilder(handles.message_type).setField(handles.message_type.fields[0], "a")
    builder = Message.newBuilder(descriptor).setField(dtype, dtype.enum_type.values[1])
    builder.addRepeatedField(handles, handle).addRepeatedField(handles, plain_handle(device="b"))
    plain = dynmsg.to_protobuf(builder.build(), classes("tensorflow.TensorProto"))
    assert (plain.dtype, [handle.device for handle in plain.resource_handle_val]) == (1, ["a", "b"])


@pytest.mark.parametrize(
    "way", ["from_protobuf", "parseFrom", "class", "mergeFrom", "setter", "descriptor", "name", "dict", "text"]
)
def test_an_extension_that_is_imported_late_is_seen(way):
    classes = plain_pool(BASE)
    plain, pool = classes("shop.Outer"), classes("shop.Outer").DESCRIPTOR.file.pool
    Outer = type(dynmsg.from_protobuf(plain()))
    builder = Outer.newBuilder()
    data = b"\x0a\x06" + RED
    assert "100:" in Outer.parseFrom(data).toString()
    pool.AddSerializedFile(PLUG.SerializeToString())
    late = {
        "from_protobuf": lambda: dynmsg.from_protobuf(plain.FromString(data)),
        "parseFrom": lambda: Message.parseFrom(plain.DESCRIPTOR, data),
        "class": lambda: Outer.parseFrom(data),
        "mergeFrom": lambda: builder.mergeFrom(plain.FromString(data)).build(),
        "setter": lambda: builder.setBase(plain.FromString(data).base).build(),
        "descriptor": lambda: Outer(
            base=builder.getBaseBuilder().setField(pool.FindExtensionByName("shop.colour"), "red")
        ),
        "name": lambda: Outer(base=builder.getBaseBuilder().setExtension("shop.colour", "red")),
        "dict": lambda: Outer(base={"[shop.colour]": "red"}),
        "text": lambda: dynmsg.decode(b"base { [shop.colour]: 'red' }", Outer, format="text"),
    }[way]()
    assert '[shop.colour]: "red"' in late.toString()
    assert type(late) is Outer
    assert dynmsg.to_dict(late) == {"base": {"[shop.colour]": "red"}}


def collect():
    for _ in range(4):
        gc.collect()


def test_a_schema_from_a_pool_lasts_while_either_is_in_use_and_no_longer():
    classes = plain_pool(ITEM, ORDER, BASE)
    plain, Order = classes("shop.Order"), load(ITEM, ORDER)["shop.Order"]
    made = weakref.ref(type(dynmsg.from_protobuf(plain(item={"name": "a"}))))
    assert Order(item=plain().item).hasItem()
    assert dynmsg.from_protobuf(classes("shop.Outer")()) is not None
    collect()
    kept = dynmsg.from_protobuf(plain())
    assert type(kept) is made()
    plain = weakref.ref(plain)
    collect()
    assert dynmsg.type_of(classes("shop.Order").DESCRIPTOR) is made()
    del classes, kept
    collect()
    assert (made(), plain()) == (None, None)


def test_a_type_that_cannot_be_deep_needs_no_thread(monkeypatch):
    monkeypatch.setattr("threading.Thread", None)
    holder = message("Many", field("items", 1, ".shop.Item", label="LABEL_REPEATED"))
    plain = plain_pool(ITEM, file("m.proto", holder, dependency=["item.proto"]))("shop.Many")
    assert len(dynmsg.from_protobuf(plain(items=[{}] * 500)).items) == 500
    assert dynmsg.to_dict(dynmsg.from_protobuf(struct_pb2.Value(bool_value=True))) is True
