"""Python's protocols, equality, and conversion to and from google.protobuf."""

import copy
import math
import struct
from collections.abc import Mapping, MutableSequence, Sequence

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, duration_pb2, message_factory, text_format
from google.protobuf.message import Message as PlainMessage
from small_schemas import ITEM, field, file, load, message, run_python

import dynmsg
from dynmsg.tf import AttrValue, DataType, NodeDef

NODE = NodeDef(name="x", input=["a", "b", "c"], attr={"T": {"type": "DT_FLOAT"}}, device=None)


def test_keywords_and_attributes_mirror_the_accessors():
    built = NodeDef.newBuilder().setName("x").addAllInput("abc"[n] for n in range(3))
    assert built.putAttr("T", AttrValue.newBuilder().setType(DataType.DT_FLOAT)).build() == NODE
    assert NODE.attr["T"].type is built.attr["T"].type is DataType.DT_FLOAT
    assert {"name", "getName", "toBuilder", "NAME_FIELD_NUMBER", "ExperimentalDebugInfo"} <= set(dir(NODE))
    assert not {"get_name", "to_builder", "setName"} & set(dir(NODE))
    assert NodeDef()


def test_lists_index_from_the_end_and_slice():
    inputs = NODE.input
    assert (inputs[-1], inputs[1:], inputs[::-2], list(reversed(inputs))) == ("c", ["b", "c"], ("c", "a"), list("cba"))
    assert (inputs.index("b"), inputs.count("a"), "c" in inputs, repr(inputs)) == (1, 1, True, "['a', 'b', 'c']")
    assert isinstance(inputs, Sequence)
    assert not isinstance(inputs, MutableSequence)
    for call in (lambda: inputs[3], lambda: inputs[-4], lambda: NODE.getInput(-1)):
        with pytest.raises(IndexError):
            call()


def test_maps_are_mappings():
    assert isinstance(NODE.attr, Mapping)
    assert dict(NODE.attr) == {"T": AttrValue(type=1)} == NODE.attr
    assert (NODE.attr.get("U"), 3 in NODE.attr, [] in NODE.attr) == (None, False, False)


def test_match_takes_messages_apart():
    match NODE:
        case NodeDef("x", input=[first, *_], attr={"T": AttrValue(type=DataType.DT_FLOAT)}):
            assert first == "a"
        case _:
            pytest.fail("no match")


def test_repr_is_the_constructor_call_and_stays_short():
    assert eval(repr(NODE)) == NODE
    assert repr(NodeDef(name="x").toBuilder()) == "NodeDef.Builder(name='x')"
    assert repr(NodeDef.parseFrom(b"\x90\x03\x01")) == "NodeDef(<unknown fields [50]>)"
    assert len(repr(NodeDef(name="x" * 10**6, input=["a"] * 10**4))) < 1000


def test_str_is_the_text_format():
    assert str(NODE) == NODE.toString() == text_format.MessageToString(dynmsg.to_protobuf(NODE))


def test_a_damaged_any_still_prints(zoo):
    known = zoo["zoo3.Known"](any={"type_url": "type.googleapis.com/zoo3.Pen", "value": b"\xff"})
    assert r'value: "\377"' in str(known)


def test_a_message_is_its_own_copy_and_a_builder_is_cloned():
    builder = NODE.toBuilder()
    for duplicate in (copy.copy, copy.deepcopy):
        assert duplicate(NODE) is NODE
        assert duplicate(builder).addInput("d").getInputCount() == builder.getInputCount() + 1


NAN = struct.pack("<d", math.nan)


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (b"\x09" + NAN, b"\x09\x01" + NAN[1:7] + b"\xff", True),
        (b"\xaa\x01\x08" + NAN, b"\xa9\x01\x01" + NAN[1:], True),
        (b"\xa9\x01" + bytes(8), b"\xa9\x01" + bytes(7) + b"\x80", False),
        (b"\x18\x00", b"", True),
        (b"\xa0\x06\x01\xa8\x06\x01", b"\xa8\x06\x01\xa0\x06\x81\x00", True),
        (b"\xa0\x06\x01\xa0\x06\x02", b"\xa0\x06\x02\xa0\x06\x01", False),
        (b"\xa0\x06\x01", b"", False),
        (b"\xca\x02\x02\x08\x01\xca\x02\x02\x08\x02", b"\xca\x02\x02\x08\x02\xca\x02\x02\x08\x01", True),
        (b"\xca\x02\x02\x08\x01", b"\xca\x02\x02\x08\x02", False),
    ],
)
def test_equality_is_by_meaning_and_equal_messages_hash_alike(zoo, left, right, equal):
    one, other = zoo["zoo3.Scalars"].parseFrom(left), zoo["zoo3.Scalars"].parseFrom(right)
    edited = one.toBuilder().setABool(True).clearABool().build()
    assert (one == other, other == edited, other.equals(one), one != other) == (equal, equal, equal, not equal)
    assert len({one, other, edited}) == (1 if equal else 2)
    assert -(2**31) <= one.hashCode() == edited.hashCode() < 2**31


def test_conversion_copies_in_both_directions():
    plain = dynmsg.to_protobuf(NODE)
    back = dynmsg.from_protobuf(plain)
    plain.input.append("d")
    parsed = NodeDef.parseFrom(NODE.toByteArray())
    dynmsg.to_protobuf(parsed).Clear()
    assert back == parsed == NODE


def test_generated_classes_convert_with_or_without_a_schema(zoo):
    plain = duration_pb2.Duration(seconds=3)
    assert dynmsg.from_protobuf(plain, zoo) == zoo["google.protobuf.Duration"](seconds=3)
    assert dynmsg.from_protobuf(plain) == dynmsg.from_protobuf(plain)
    assert dynmsg.to_protobuf(dynmsg.from_protobuf(plain), duration_pb2.Duration) == plain


def test_a_type_from_a_foreign_pool_comes_with_its_extensions():
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file("a", message("A", extension_range=[{"start": 5, "end": 6}]), message("B")))
    pool.Add(file("more", extension=[field("more", 5, extendee=".shop.A")], dependency=["a"]))
    first, second = (message_factory.GetMessageClass(pool.FindMessageTypeByName(f"shop.{name}")) for name in "BA")
    assert dynmsg.from_protobuf(first()).toByteArray() == b""
    assert dynmsg.from_protobuf(second.FromString(b"\x28\x01")).getExtension("shop.more") == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: dynmsg.from_protobuf(NODE), "expected a google.protobuf message"),
        (lambda: dynmsg.from_protobuf(duration_pb2.Duration(), "tensorflow"), "expected a Schema"),
        (lambda: dynmsg.from_protobuf(duration_pb2.Duration(), load(ITEM)), "has no type"),
        (lambda: dynmsg.to_protobuf(NODE.toBuilder()), r"call build\(\) first"),
        (lambda: dynmsg.to_protobuf(NODE, NodeDef), "message class"),
        (lambda: dynmsg.to_protobuf(NODE, PlainMessage), "message class"),
        (lambda: dynmsg.to_protobuf(NODE, descriptor_pb2.FileOptions), "a class of tensorflow.NodeDef"),
    ],
)
def test_a_wrong_conversion_is_refused(call, words):
    with pytest.raises(dynmsg.Error, match=words):
        call()


def test_the_pure_python_engine_works():
    code = """
import pickle, dynmsg
from google.protobuf.internal import api_implementation
from small_schemas import *
from dynmsg.tf import AttrValue, NodeDef

assert api_implementation.Type() == "python"
node = NodeDef(name="x", attr={"T": {"list": {"f": [0.0]}}})
assert pickle.loads(pickle.dumps(node)).toBuilder().clearName().build() == NodeDef(attr=node.attr)
assert AttrValue.parseFrom(b"\\x25\\0\\0\\0\\0") != AttrValue.parseFrom(b"\\x25\\0\\0\\0\\x80")
optional = field("self", 1, oneof_index=0, proto3_optional=True)
inner = message("B", optional, oneof_decl=[{"name": "_self"}])
cls = load(file("a", message("A", nested_type=[inner]), syntax="proto3"))["shop.A.B"]
assert cls(self=0).toByteArray() == b"\\x08\\0" and not hasattr(cls, "getSelfCase")
assert load(file("a", message("A", field("x", 1, "float", default_value="0.1"))))["shop.A"]().x == AttrValue(f=0.1).f
try:
    NodeDef.parseFrom(b"\\x0a\\x01\\xff")
except dynmsg.InvalidProtocolBufferException as error:
    print(error)
"""
    assert b"not UTF-8" in run_python(code, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION="python")
