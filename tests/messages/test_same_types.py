"""A type with one name and one definition is the same in every schema, and in google.protobuf."""

import gc
import io
import itertools
import random
import weakref

import pytest
from conftest import PROTOS
from google.protobuf import any_pb2, struct_pb2, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import EDITION_2023, FeatureSet, FieldDescriptorProto, FileDescriptorProto
from random_messages import ZOO_TYPES, random_message
from small_schemas import enum, field, file, load, message, plain_pool

import dynmsg
from dynmsg._descriptors import sameness
from dynmsg._descriptors.engine import PURE_PYTHON

REPEATED = {"label": "LABEL_REPEATED"}
ENTRY = message("ByKeyEntry", field("key", 1, "string"), field("value", 2, ".shop.Item"), options={"map_entry": True})
ITEM = message(
    "Item",
    field("name", 1, "string"),
    field("count", 2),
    field("size", 3, ".shop.Size"),
    field("order", 4, ".shop.Order"),
    field("left", 5, oneof_index=0),
    field("codes", 6, **REPEATED),
    oneof_decl=[{"name": "side"}],
    extension_range=[{"start": 100, "end": 200}],
)
ORDER = message(
    "Order",
    field("item", 1, ".shop.Item"),
    field("items", 2, ".shop.Item", **REPEATED),
    field("by_key", 3, ".shop.Order.ByKeyEntry", **REPEATED),
    field("extra", 4, ".google.protobuf.Any"),
    nested_type=[ENTRY],
)
SHOP = file("shop.proto", ITEM, ORDER, enum_type=[enum("Size", "S", "L")], dependency=["google/protobuf/any.proto"])


def changed(change):
    proto = FileDescriptorProto.FromString(SHOP.SerializeToString())
    change(proto, proto.message_type[0])
    return proto


def plug(name="colour", type="string", number=100):
    return file("plug.proto", dependency=["shop.proto"], extension=[field(name, number, type, extendee=".shop.Item")])


@pytest.fixture(params=["message", "builder", "protobuf"])
def twin(request):
    """Makes messages of the types of `SHOP` that are not of the tested schema."""

    def make(name, /, **fields):
        if request.param == "protobuf":
            return plain_pool(SHOP)(name)(**fields)
        made = load(SHOP)[name](**fields)
        return made.toBuilder() if request.param == "builder" else made

    return make


def test_every_setter_takes_the_same_type(twin):
    schema, given = load(SHOP), twin("shop.Item", name="tea")
    Order, own = schema["shop.Order"], schema["shop.Item"](name="tea")
    order = Order(item=given, items=[given], by_key={"k": given})
    builder = Order.newBuilder().mergeItem(given).addItems(given).setItems(0, given).putByKey("k", given)
    for result in (
        order,
        builder.build(),
        dynmsg.from_dict(Order, {"item": given, "items": [given], "by_key": {"k": given}}),
    ):
        assert {type(result.item), type(result.items[0]), type(result.by_key["k"])} == {type(own)}
        assert result == Order(item=own, items=[own], by_key={"k": own})
    assert type(own).newBuilder(given).build() == own
    assert dynmsg.unpack(Order(extra=given).extra) == own
    edited = dynmsg.edit(
        Order(), "item = $it", "item *= $it", "items += $it", 'by_key["k"] = $it', variables={"it": given}
    )
    assert edited == order


@pytest.mark.parametrize("convert", [lambda message: message, dynmsg.to_protobuf])
def test_whole_messages_meet_in_diffs_masks_and_documents(convert, tmp_path):
    Item, other = load(SHOP)["shop.Item"], convert(load(SHOP)["shop.Item"](name="b", count=2))
    own, expected = Item(name="a"), Item(name="b", count=2)
    assert dynmsg.diff(own, other).apply(own) == expected
    assert dynmsg.diff(other, own).apply(other) == own
    assert dynmsg.merge_masked(own, other, ["count"]) == Item(name="a", count=2)
    dynmsg.write(tmp_path / "a.binpb", own)
    document = dynmsg.open(tmp_path / "a.binpb", Item)
    for result in (document.replace(other), document.apply(lambda _: other)):
        assert [(type(record), record) for record in result] == [(Item, expected)]


def test_functions_take_a_message_of_protobuf(tmp_path):
    plain, own = plain_pool(SHOP)("shop.Item")(name="a", count=2), load(SHOP)["shop.Item"](name="a", count=2)
    assert dynmsg.to_dict(plain) == {"name": "a", "count": 2}
    assert dynmsg.get(plain, "name") == dynmsg.select(plain, "name")[0].value == "a"
    assert dynmsg.edit(plain, "count = 3").count == 3
    assert plain.count == 2
    assert dynmsg.encode(plain, format="json") == dynmsg.encode(own, format="json")
    assert dynmsg.mask(plain, ["name"]) == type(own)(name="a")
    assert dynmsg.compact(plain) == dynmsg.Message.newBuilder(plain).build() == own
    holder = any_pb2.Any()
    holder.Pack(plain)
    assert dynmsg.unpack(holder, type(own)) == dynmsg.unpack(dynmsg.pack(plain), type(own)) == own
    dynmsg.write(tmp_path / "a.binpb", plain)
    assert (tmp_path / "a.binpb").read_bytes() == plain.SerializeToString()
    dynmsg.CodedOutputStream.newInstance(output := io.BytesIO()).writeMessageNoTag(plain)
    assert type(own).parseDelimitedFrom(io.BytesIO(output.getvalue())) == own


def test_the_packs_take_a_message_of_protobuf():
    from dynmsg import tf

    example = tf.Example(features={"feature": {"n": [1, 2]}})
    assert list(tf.example_to_dict(dynmsg.to_protobuf(example))["n"]) == [1, 2]
    graph = tf.GraphDef(node=[{"name": "a", "op": "NoOp", "device": "/cpu:0"}])
    assert tf.summary(dynmsg.to_protobuf(graph)) == tf.summary(graph)
    assert tf.extract(dynmsg.to_protobuf(graph), outputs=["a"]) == tf.extract(graph, outputs=["a"])


def test_well_known_types_of_protobuf_are_taken_as_they_are():
    types = {"time": "Timestamp", "data": "Struct", "number": "Int32Value", "extra": "Any"}
    fields = [field(name, number, f".google.protobuf.{types[name]}") for number, name in enumerate(types, 1)]
    imports = [f"google/protobuf/{name}.proto" for name in ("timestamp", "struct", "wrappers", "any")]
    Known = load(file("k.proto", message("Known", *fields), dependency=imports))["shop.Known"]
    data = struct_pb2.Struct()
    data.update({"fields": [1, None]})
    given = {"time": timestamp_pb2.Timestamp(seconds=1), "data": data, "number": wrappers_pb2.Int32Value(value=3)}
    given["extra"] = any_pb2.Any(type_url="x/no.Such", value=b"\xff")
    known = Known(**given)
    for name, plain in given.items():
        assert getattr(known, name).toByteArray() == plain.SerializeToString()
        assert getattr(known, name) == plain
        assert plain == getattr(known, name)


@pytest.mark.parametrize("name", ZOO_TYPES)
def test_random_messages_of_two_schemas_are_equal_just_where_those_of_one_are(zoo, name):
    rng, other_class = random.Random(name), dynmsg.load(PROTOS)[name]
    plain_class = type(dynmsg.to_protobuf(zoo[name].getDefaultInstance()))
    samples = [random_message(rng, plain_class, unknown_fields=True).SerializeToString() for _ in range(25)]
    for data, different in itertools.pairwise(samples):
        own, same, other = zoo[name].parseFrom(data), other_class.parseFrom(data), other_class.parseFrom(different)
        assert own == same
        assert same == own
        assert hash(own) == hash(same)
        assert (own == other) == (other == own) == (own == zoo[name].parseFrom(different))
        assert own != same.toBuilder()


def of_field(index, name, value):
    return lambda proto, item: setattr(item.field[index], name, value)


def edition(**features):
    """Write the file in edition 2023, with the features of proto2 but for some."""

    def change(proto, item):
        proto.syntax, proto.edition = "editions", EDITION_2023
        chosen = {"enum_type": "CLOSED", "utf8_validation": "NONE", **features}
        proto.options.features.MergeFrom(FeatureSet(**chosen))

    return change


def without_presence(proto, item):
    edition()(proto, item)
    item.field[1].options.features.field_presence = FeatureSet.IMPLICIT


DIFFERENCES = {
    "field 1 of shop.Item is name here and title there": of_field(0, "name", "title"),
    "field 2 of shop.Item is count here and missing there": of_field(1, "number", 20),
    "field 7 of shop.Item is missing here and more there": lambda proto, item: item.field.add(**field("more", 7)),
    "type of shop.Item.count is int32 here and int64 there": of_field(1, "type", FieldDescriptorProto.TYPE_INT64),
    "label of shop.Item.count is optional here and repeated": of_field(1, "label", FieldDescriptorProto.LABEL_REPEATED),
    "label of shop.Item.count is optional here and required": of_field(1, "label", FieldDescriptorProto.LABEL_REQUIRED),
    "presence of shop.Item.count is explicit here and implicit": without_presence,
    "default of shop.Item.count is 0 here and 3 there": of_field(1, "default_value", "3"),
    "JSON name of shop.Item.count is count here and n there": of_field(1, "json_name", "n"),
    "debug_redact of shop.Item.name is false here": lambda proto, item: setattr(
        item.field[0].options, "debug_redact", True
    ),
    "shop.Item.left is in the oneof side here and in the oneof hand": lambda proto, item: setattr(
        item.oneof_decl[0], "name", "hand"
    ),
    "shop.Size.XL is missing here and 2 there": lambda proto, item: proto.enum_type[0].value.add(name="XL", number=2),
    "default of shop.Item.size is 0 here and 1": lambda proto, item: proto.enum_type[0].value.reverse(),
    "shop.Size is closed here and open there": edition(enum_type="OPEN"),
    "UTF-8 of shop.Item.name is not checked here and checked there": edition(utf8_validation="VERIFY"),
    "kind of shop.Item.order is message here and group there": edition(message_encoding="DELIMITED"),
    "type of shop.Order.by_key is map<string, shop.Item> here": lambda proto, item: (
        proto.message_type[1].nested_type[0].ClearField("options")
    ),
}


@pytest.mark.parametrize("words", DIFFERENCES)
def test_a_namesake_is_refused_with_the_first_difference(words):
    if PURE_PYTHON and "UTF-8" in words:
        pytest.skip("this engine checks every string")
    ours, theirs = load(SHOP), load(changed(DIFFERENCES[words]))
    other = theirs["shop.Item"].getDefaultInstance()
    assert ours["shop.Item"]() != other
    assert ours["shop.Order"]() != theirs["shop.Order"]()
    for value in (other, dynmsg.to_protobuf(other)):
        with pytest.raises(dynmsg.ArgumentTypeError, match=words):
            ours["shop.Order"](items=[value])
    with pytest.raises(dynmsg.ArgumentTypeError, match=words):
        dynmsg.diff(ours["shop.Item"](), other)
    with pytest.raises(dynmsg.ArgumentValueError, match=words):
        ours["shop.Item"]().getField(other.getDescriptor().fields_by_name["codes"])


@pytest.mark.parametrize(
    "change",
    [
        lambda proto, item: setattr(proto, "name", "elsewhere.proto"),
        lambda proto, item: setattr(proto.options, "java_package", "com.shop"),
        lambda proto, item: proto.source_code_info.location.add(path=[4, 0], span=[0, 0, 0], leading_comments="Hi"),
        lambda proto, item: item.field.reverse(),
        lambda proto, item: item.reserved_name.append("old"),
        lambda proto, item: item.ClearField("extension_range"),
        lambda proto, item: setattr(item.field[5].options, "packed", True),
        lambda proto, item: setattr(item.field[0].options, "deprecated", True),
        of_field(1, "default_value", "0"),
        of_field(1, "json_name", "count"),
        edition(),
    ],
)
def test_what_no_value_depends_on_does_not_count(change):
    ours, theirs = load(SHOP), load(changed(change))
    own, other = (schema["shop.Item"](name="a", codes=[1, 2], order={"item": {}}) for schema in (ours, theirs))
    assert own == other
    assert other == own
    assert hash(own) == hash(other)
    assert ours["shop.Order"](item=other).item == own


def test_descriptors_and_enum_members_of_the_same_type_name_ours():
    Item, other = load(SHOP)["shop.Item"], load(SHOP)
    for descriptor in (other["shop.Item"].getDescriptor(), plain_pool(SHOP)("shop.Item").DESCRIPTOR):
        size = descriptor.fields_by_name["size"]
        builder = Item(left=1).toBuilder().setField(size, size.enum_type.values_by_name["L"])
        assert builder.clearOneof(descriptor.oneofs[0]).build() == Item(size="L")
    assert Item(size=other["shop.Size"].L) == Item(size="L")
    larger = load(changed(DIFFERENCES["shop.Size.XL is missing here and 2 there"]))["shop.Size"]
    with pytest.raises(dynmsg.ArgumentTypeError, match=r"shop.Size.XL is missing here"):
        Item(size=larger.L)


def coloured(schema):
    return schema["shop.Item"].newBuilder().setExtension(100, "red").build()


def test_an_extension_that_one_side_lacks_is_an_unknown_field_there():
    knowing, lacking = load(SHOP, plug()), load(SHOP)
    fields = {"name": "a", "order": {"extra": {"type_url": "x"}}}
    data = knowing["shop.Item"](**fields).toByteArray()
    assert (
        knowing["shop.Item"].parseFrom(data) == lacking["shop.Item"].parseFrom(data) == knowing["shop.Item"](**fields)
    )
    there = lacking["shop.Order"](item=coloured(knowing)).item
    assert list(there.getUnknownFields().asMap()) == [100]
    assert there != coloured(knowing)
    assert coloured(knowing) != there
    assert knowing["shop.Order"](item=there).item == coloured(knowing) == coloured(load(SHOP, plug()))
    hidden = knowing["shop.Item"].parseFrom(there.toByteArray(), dynmsg.ExtensionRegistry.getEmptyRegistry())
    assert hidden == there
    assert hash(hidden) == hash(there)


def test_two_extensions_with_one_number_are_told_apart():
    colour, brand = load(SHOP, plug()), load(SHOP, plug("brand"))
    assert coloured(colour) != coloured(brand)
    assert coloured(colour) != dynmsg.to_protobuf(coloured(brand))
    with pytest.raises(dynmsg.LossError, match=r"that of \(shop.brand\)"):
        brand["shop.Order"](item=coloured(colour))
    with pytest.raises(dynmsg.LossError, match="100 in one version and 101"):
        load(SHOP, plug(number=101))["shop.Order"](item=coloured(colour))
    (extension,) = coloured(colour).getAllFields()
    with pytest.raises(dynmsg.ArgumentValueError, match=r"is shop.brand here and shop.colour there"):
        coloured(brand).getExtension(extension)
    with pytest.raises(dynmsg.ArgumentValueError, match=r"no extension shop.colour"):
        load(SHOP)["shop.Item"]().getExtension(extension)


def test_a_registry_may_list_the_same_extension_of_another_schema():
    ours, registry = load(SHOP, plug()), dynmsg.ExtensionRegistry()
    (extension,) = coloured(load(SHOP, plug())).getAllFields()
    registry.add(extension)
    assert ours["shop.Item"].parseFrom(coloured(ours).toByteArray(), registry).getExtension(extension) == "red"
    assert registry.findExtensionByNumber(ours["shop.Item"].getDescriptor(), 100) is extension
    assert registry.findExtensionByNumber(ours["shop.Order"].getDescriptor(), 100) is None
    with pytest.raises(dynmsg.ArgumentValueError, match="is bytes here and string there"):
        load(SHOP, plug(type="bytes"))["shop.Item"].parseFrom(coloured(ours).toByteArray(), registry)


def test_an_any_is_not_read_as_a_namesake_that_changes_its_values():
    def schema_with(note_field):
        return load(SHOP, file("note.proto", message("Note", field(note_field, 1, "string"))))

    ours, theirs = schema_with("text"), schema_with("author")
    note = theirs["shop.Note"](author="me")
    order = theirs["shop.Order"](extra=note)
    for call in (
        lambda: ours["shop.Order"](extra=note),
        lambda: ours["shop.Order"](extra=order.extra),
        lambda: ours["shop.Item"](order=order),
        lambda: dynmsg.pack(note, ours["google.protobuf.Any"]),
        lambda: dynmsg.unpack(order.extra, ours["shop.Note"]),
    ):
        with pytest.raises(dynmsg.LossError, match=r"author: .* that of text"):
            call()
    assert dynmsg.unpack(load(SHOP)["shop.Item"](order=order).order.extra, type(note)) == note


def test_each_pair_of_types_in_a_long_circle_is_compared_once(monkeypatch):
    count = 1500  # Deeper than Python's stack.
    ring = [message(f"T{n}", field("next", 1, f".shop.T{(n + 1) % count}")) for n in range(count)]
    ours, theirs = load(file("a.proto", *ring)), load(file("a.proto", *ring))
    calls, compared = [], sameness._compared
    monkeypatch.setattr(sameness, "_compared", lambda *pair, **rest: calls.append(1) or compared(*pair, **rest))
    for n in range(0, count, 300):
        assert ours[f"shop.T{n}"](next=theirs[f"shop.T{n + 1}"]()).hasNext()
        gc.collect()
    assert len(calls) == count


@pytest.mark.parametrize("dropped", [0, 1])
def test_schemas_that_have_met_do_not_keep_each_other_alive(dropped):
    schemas = [load(SHOP), load(SHOP)]
    for one, other in (schemas, schemas[::-1]):
        item = other["shop.Item"](size=one["shop.Size"].L)
        assert one["shop.Order"](item=item).item == item
        assert item.hasField(one["shop.Item"].getDescriptor().fields_by_name["size"])
    gone = [weakref.ref(schemas[dropped]), weakref.ref(type(dynmsg.to_protobuf(schemas[dropped]["shop.Item"]())))]
    del schemas[dropped], one, other, item
    for _ in range(3):
        gc.collect()
    assert [reference() for reference in gone] == [None, None]
