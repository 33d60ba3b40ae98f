import gc
import os
import pickle
import sys
from pathlib import Path

import pytest
from google.protobuf import duration_pb2
from small_schemas import BILL, ITEM, ORDER, field, file, load, message, run_python

import dynmsg
from dynmsg import UnknownFieldSet
from dynmsg.tf import DataType, NodeDef

STORED = Path(__file__).parents[1] / "pickles"
ECHO = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)))"


def things(zoo):
    pen, ticket, diet = zoo["zoo3.Pen"], zoo["zoo2.Ticket"], zoo["zoo3.Diet"]
    classes = [pen, pen.Builder, pen.OrBuilder, pen.GuardCase, ticket.Stamp, diet, NodeDef, DataType, dynmsg.Message]
    members = [diet.GRASS, diet.UNRECOGNIZED, pen.GuardCase.ROBOT, DataType.DT_HALF]
    messages = [
        pen.parseFrom(b"\x0a\x01a\x90\x03\x01"),
        pen(stock={"a": 1}).getRepeatedField("stock", 0),
        ticket.newBuilder().addExtension(101, "tea").setBadge(zoo["zoo2.Badge"].getDefaultInstance()).buildPartial(),
        NodeDef(name="x"),
        dynmsg.from_protobuf(duration_pb2.Duration(seconds=1)),
    ]
    others = [zoo, dynmsg.bundled("tensorflow"), pen.parser(), UnknownFieldSet.parseFrom(b"\x08\x01")]
    return [*classes, *members, *messages, *others]


def assert_same(returned, sent):
    assert returned == sent
    assert list(map(type, returned)) == list(map(type, sent))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_everything_pickles_within_a_process(zoo, protocol):
    assert_same(pickle.loads(pickle.dumps(things(zoo), protocol)), things(zoo))


def test_builders_and_views_pickle_by_content():
    builder = NodeDef(input=["a"], attr={"k": {}}).toBuilder()
    copy, inputs, attrs = pickle.loads(pickle.dumps([builder, builder.input, builder.attr]))
    assert (type(copy), copy.build(), inputs, attrs) == (NodeDef.Builder, builder.build(), ["a"], builder.attr)


def test_everything_comes_back_from_a_process_that_never_loaded_the_schema(zoo):
    assert_same(pickle.loads(run_python(ECHO, pickle.dumps(things(zoo)))), things(zoo))


def test_cloudpickle_carries_classes_inside_functions(zoo, monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    replaced, current, in_main = (load(ITEM) for _ in range(3))
    monkeypatch.setitem(sys.modules, "market", type(sys)("market"))
    monkeypatch.setitem(sys.modules, "__main__", type(sys)("__main__"))
    for schema, module in ((replaced, "market"), (current, "market"), (in_main, "__main__")):
        schema.install(module, package="shop")
    classes, sent = [schema["shop.Item"] for schema in (replaced, current, in_main)], things(zoo)
    code = "import cloudpickle, sys; sys.stdout.buffer.write(cloudpickle.dumps(cloudpickle.load(sys.stdin.buffer)()))"
    returned = pickle.loads(run_python(code, cloudpickle.dumps(lambda: [*sent, *(cls(name="a") for cls in classes)])))
    assert_same(returned, [*sent, *(cls(name="a") for cls in classes)])


def test_separate_pickles_of_one_schema_meet_in_one_schema():
    first, second = load(ITEM, ORDER, BILL), load(ITEM, ORDER, BILL)
    parts = [first["shop.Item"](name="a"), first["shop.Order"], first, second["shop.Item"]()]
    code = """
import pickle, sys
item, Order, schema, other = map(pickle.loads, pickle.load(sys.stdin.buffer))
assert schema["shop.Order"] is Order and "shop.billing.Bill" in schema
sys.stdout.buffer.write(pickle.dumps([Order(item=item), other]))
"""
    returned = pickle.loads(run_python(code, pickle.dumps([pickle.dumps(part) for part in parts])))
    assert_same(returned, [first["shop.Order"](item=parts[0]), parts[3]])


def test_a_process_that_loaded_the_same_files_uses_its_own_classes():
    item = load(ITEM, ORDER)["shop.Item"](name="a")
    gc.collect()
    code = """
import pickle, sys
from small_schemas import *
Order = load(ORDER, ITEM)["shop.Order"]
sys.stdout.buffer.write(pickle.dumps(Order(item=pickle.load(sys.stdin.buffer)).item))
"""
    assert pickle.loads(run_python(code, pickle.dumps(item))) == item


def test_a_pickle_has_each_needed_file_once_and_no_other():
    schema = load(ITEM, ORDER, BILL)
    data = pickle.dumps(
        [[schema["shop.Order"](count=n), schema["shop.Item"](), schema["shop.Size"](1)] for n in range(50)]
    )
    assert [data.count(proto.SerializeToString()) for proto in (ITEM, ORDER, BILL)] == [1, 1, 0]
    assert ORDER.SerializeToString() not in pickle.dumps(schema["shop.Item"]())
    assert pickle.dumps([schema, schema["shop.Item"]]).count(ITEM.SerializeToString()) == 1


def test_a_file_that_only_extends_a_type_is_needed():
    more = file("more.proto", extension=[field("more", 5, extendee=".shop.A")], dependency=["a.proto"])
    cls = load(file("a.proto", message("A", extension_range=[{"start": 5, "end": 6}])), more)["shop.A"]
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).getExtension('shop.more'))"
    assert run_python(code, pickle.dumps(cls(**{"shop.more": 7}))).strip() == b"7"


def test_a_pickle_of_a_bundled_type_is_small():
    assert len(pickle.dumps(NodeDef(name="x"))) < 200


def test_stored_pickles_still_open():
    """Version 0.1.0 wrote these files, and every later one must read them. Never write them again."""
    node, dtype, builder, schema, unknown = pickle.loads((STORED / "bundled.pickle").read_bytes())
    assert node == builder.build() == NodeDef(name="x", input=["a"], attr={"T": {"type": "DT_FLOAT"}})
    assert (dtype, schema, unknown.toByteArray()) == (DataType.DT_HALF, dynmsg.bundled("tensorflow"), b"\x08\x01")
    order, size, note, schema = pickle.loads((STORED / "own_schema.pickle").read_bytes())
    assert order == schema["shop.Order"](item={"name": "tea"}, count=2)
    assert (size, note) == (schema["shop.Size"].LARGE, schema["shop.Order.Note"])


ANY = ".google.protobuf.Any"
BOX = file("box.proto", message("Box", field("content", 1, ANY)), dependency=["google/protobuf/any.proto"])


@pytest.mark.parametrize("form", ["message", "builder", "class"])
def test_a_pickle_carries_the_types_that_an_any_can_hold(form):
    cls = load(BOX, ITEM)["shop.Box"]
    box = dynmsg.edit(cls(), "content.(shop.Box).content.(shop.Item).name = tea")
    sent = {"message": (box, b""), "builder": (box.toBuilder(), b""), "class": (cls, box.toByteArray())}[form]
    code = """
import dynmsg, pickle, sys
box, data = pickle.load(sys.stdin.buffer)
print(dynmsg.get(box.parseFrom(data) if data else getattr(box, "build", lambda: box)(), "..name"))
"""
    assert run_python(code, pickle.dumps(sent)).strip() == b"tea"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_schema_that_grew_after_a_fork_arrives_whole():
    code = """
import os, pickle, dynmsg
from google.protobuf import any_pb2, duration_pb2
box, (source, sink) = any_pb2.Any(), os.pipe()
dynmsg.from_protobuf(box)
if not os.fork():
    box.Pack(duration_pb2.Duration(seconds=7))
    os._exit(not os.write(sink, pickle.dumps(dynmsg.from_protobuf(box))))
os.close(sink)
print(dynmsg.get(pickle.load(open(source, "rb")), "..seconds"))
"""
    assert run_python(code).strip() == b"7"
