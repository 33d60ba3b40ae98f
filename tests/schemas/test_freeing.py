"""Nothing that dynmsg remembers keeps a schema alive, whatever the schema was used for."""

import copy
import gc
import inspect
import pickle
import weakref
from datetime import timedelta
from pathlib import Path

import pytest
from google.protobuf import duration_pb2
from small_schemas import enum, field, file, load, message, set_of

import dynmsg

pytestmark = pytest.mark.usefixtures("folder")

LABELS = message("LabelsEntry", field("key", 1, "string"), field("value", 2, "string"), options={"map_entry": True})
SHOP = file(
    "shop.proto",
    message("Item", field("name", 1, "string"), field("size", 2, ".shop.Size")),
    message(
        "Order",
        field("id", 1, "string", label="LABEL_REQUIRED"),
        field("items", 2, ".shop.Item", label="LABEL_REPEATED"),
        field("labels", 3, ".shop.Order.LabelsEntry", label="LABEL_REPEATED"),
        field("wait", 4, ".google.protobuf.Duration"),
        field("extra", 5, ".google.protobuf.Any"),
        field("meta", 6, ".google.protobuf.Struct"),
        field("gift", 7, ".shop.Item", oneof_index=0),
        nested_type=[LABELS],
        oneof_decl=[{"name": "bonus"}],
        extension_range=[{"start": 100, "end": 200}],
        reserved_name=["old"],
    ),
    enum_type=[enum("Size", "SMALL", "LARGE")],
    extension=[field("note", 100, "string", extendee=".shop.Order")],
    dependency=[f"google/protobuf/{name}.proto" for name in ("any", "duration", "struct")],
)
PATHS = [
    "items[*].name",
    "..name",
    "..*",
    "..(shop.Item).size",
    "extra.(shop.Item).name",
    'labels["k"]',
    "meta.a",
    "items[size == LARGE]",
    'items[name in ["a", "b"]]',
    '[wait > "1s"].id',
    '.*[@field.name == "id"]',
]


def an_order(schema):
    item = schema["shop.Item"](name="a", size="LARGE")
    order = schema["shop.Order"](
        id="1", items=[item, {}], labels={"k": "v"}, wait=timedelta(seconds=2), extra=item, meta={"a": 1}, gift=item
    )
    return order.toBuilder().setExtension("shop.note", "n").build()


def in_python(schema, order):
    parsed = order.parseFrom(order.toByteArray())
    assert {parsed} == {order} == {dynmsg.from_dict(type(order), dynmsg.to_dict(order))}
    assert parsed.getRepeatedField("labels", 0).key == "k"
    assert order.toBuilder().mergeFrom(parsed).getItemsBuilderList()[3].setName("b").getName() == "b"
    assert all("LARGE" in text for text in (str(order), repr(order), order._repr_html_()))
    assert order.getBonusCase().name == "GIFT"
    assert dynmsg.unpack(order.extra) == order.gift
    assert "id" in inspect.signature(type(order)).parameters


def formats(schema, order):
    for format in ("binary", "text", "json", "yaml"):
        assert dynmsg.decode(dynmsg.encode(order, format=format), type(order), format=format) == order


def paths(schema, order):
    for path in PATHS:
        assert dynmsg.select(order, path), path
    edited = dynmsg.edit(order, "items += {name: c}", "..size = SMALL", "wait = 5s", "del gift", "meta.b = 2")
    assert dynmsg.get(edited, "items[2].name") == "c"


def diffs(schema, order):
    other = order.toBuilder().addItems({"name": "z"}).setId("2").build()
    patch = dynmsg.diff(order, other)
    assert "z" in str(patch)
    assert dynmsg.Patch.from_yaml(patch.to_yaml()).apply(order) == other


def documents(schema, order):
    for name in ("order.binpb", "order.txtpb", "order.json", "order.yaml"):
        dynmsg.write(name, order)
        document = dynmsg.open(name, schema=schema, type="Order")
        document.edit("id = 2").save(f"new_{name}")
        assert dynmsg.read(f"new_{name}", type(order)).id == "2"
        assert dynmsg.check(name, schema=schema, type="Order") == []
    assert dynmsg.open("order.json", schema=schema).message.id == "1"  # The type is detected.
    dynmsg.write_records("orders.jsonl", [order] * 3)
    assert list(dynmsg.read_records("orders.jsonl", type(order))) == [order] * 3


def pickles(schema, order):
    things = order, type(order), order.items[0].size, schema
    assert pickle.loads(pickle.dumps(things)) == copy.deepcopy(things) == things


def other_runtimes(schema, order):
    assert dynmsg.from_protobuf(dynmsg.to_protobuf(order)) == order
    assert order.toBuilder().mergeFrom(dynmsg.to_protobuf(order)).getItemsCount() == 4
    assert dynmsg.to_protobuf(order.wait, duration_pb2.Duration).seconds == 2
    assert an_order(load(SHOP)).toBuilder().mergeFrom(order).getItemsCount() == 4


def descriptions(schema, order):
    assert "gift" in schema.describe("Order")
    assert dynmsg.write_stubs("stubs", schema, "orders", "shop")


def errors(schema, order):
    for fail in (lambda: order.parseFrom(b"\x12\x00\xff"), type(order), lambda: dynmsg.get(order, "..nmae")):
        with pytest.raises(dynmsg.Error):
            fail()


def is_freed(watched):
    for _ in range(3):
        gc.collect()
    return watched() is None


@pytest.mark.parametrize(
    "use", [in_python, formats, paths, diffs, documents, pickles, other_runtimes, descriptions, errors]
)
def test_a_schema_is_freed_after_it_was_used(use):
    schema = load(SHOP)
    use(schema, an_order(schema))
    watched = weakref.ref(schema)
    del schema
    assert is_freed(watched)


def test_the_schema_of_a_project_is_shared_while_it_is_used_and_then_freed():
    Path("shop.binpb").write_bytes(set_of(SHOP).SerializeToString())
    Path("dynmsg.yaml").write_text("schema: shop.binpb\n")
    Path("item.txtpb").write_text('# proto-message: shop.Item\nname: "a"\n')
    for _ in range(2):
        item = dynmsg.open("item.txtpb").message
        assert item.name == "a"
        assert type(dynmsg.open("item.txtpb").message) is type(item)
        watched = weakref.ref(type(item))
        del item
        assert is_freed(watched)
