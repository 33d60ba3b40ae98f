"""Whatever is serialized can be read back, and no depth crashes the interpreter."""

import pytest
from small_schemas import run_python

import dynmsg
from dynmsg import UnknownFieldSet

# How to put a message below a new one, and the levels that this adds.
WRAPS = {
    "field": ("zoo3.Pen", lambda cls, inner: cls(annex=inner), 1),
    "list": ("zoo3.Pen", lambda cls, inner: cls(stalls=[inner]), 1),
    "map": ("zoo3.Pen", lambda cls, inner: cls(wings={"a": inner}), 2),
    "group": ("zoo2023.Visit", lambda cls, inner: cls(inline=inner), 1),
    "extension": ("zoo2.Ticket", lambda cls, inner: cls(**{"zoo2.bundled": [inner]}), 1),
}


def nested(inner, levels, wrap=WRAPS["field"][1]):
    for _ in range(levels):
        inner = wrap(type(inner), inner)
    return inner


def assert_too_deep(message):
    for call in (message.toByteArray, message.getSerializedSize, message.toString):
        with pytest.raises(dynmsg.EncodeError, match="100 levels"):
            call()


@pytest.mark.parametrize("kind", WRAPS)
def test_the_limit_is_100_levels_for_built_and_for_parsed_content(zoo, kind):
    name, wrap, levels = WRAPS[kind]
    deepest = nested(zoo[name](), 100 // levels, wrap)
    parsed = zoo[name].parseFrom(deepest.toByteArray())
    assert (parsed, hash(parsed), str(parsed)) == (deepest, hash(deepest), str(deepest))
    assert parsed.toBuilder().mergeFrom(deepest).build().toByteArray().endswith(deepest.toByteArray())
    for inner in (deepest, parsed):
        assert_too_deep(nested(inner, 1, wrap))


def test_a_part_of_a_parsed_message_may_move_down_as_far_as_it_fits(zoo):
    pen = zoo["zoo3.Pen"]
    part = pen.parseFrom(pen(annex=nested(pen(photo=bytes(50_000)), 10)).toByteArray()).annex
    assert pen.parseFrom(nested(part, 90).toByteArray()) == nested(part, 90)
    assert_too_deep(nested(part, 91))
    assert_too_deep(nested(pen.newBuilder().setArea(1).mergeFrom(part).build(), 91))


def test_the_entries_of_a_scalar_map_are_a_level(zoo):
    pen = zoo["zoo3.Pen"]
    assert pen.parseFrom(nested(pen(stock={"a": 1}), 99).toByteArray()).hasAnnex()
    assert_too_deep(nested(pen(stock={"a": 1}), 100))


def test_unknown_groups_and_extensions_count_too(zoo):
    groups = UnknownFieldSet.parseFrom(b"\x93\x03" * 60 + b"\x94\x03" * 60)
    pen = zoo["zoo3.Pen"].newBuilder().setUnknownFields(groups).build()
    assert pen.parseFrom(nested(pen, 40).toByteArray()) == nested(pen, 40)
    assert_too_deep(nested(pen, 41))
    name, wrap, _ = WRAPS["extension"]
    hidden = UnknownFieldSet.parseFrom(nested(zoo[name](), 100, wrap).toByteArray())
    assert_too_deep(zoo[name](next=zoo[name].newBuilder().setUnknownFields(hidden)))


def test_input_past_the_limit_is_refused(zoo):
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match="100 levels"):
        zoo["zoo2023.Visit"].parseFrom(b"\x1b" * 101 + b"\x1c" * 101)


def test_a_dict_that_contains_itself_is_refused(zoo):
    fields = {}
    fields["annex"] = fields
    with pytest.raises(dynmsg.Error, match="100 levels"):
        zoo["zoo3.Pen"](**fields)


def test_no_depth_crashes_the_interpreter():
    code = """
import copy, pickle, dynmsg
from dynmsg.tf import FullTypeDef

first, second, root = FullTypeDef(), FullTypeDef(), FullTypeDef.newBuilder()
child = root
for _ in range(20_000):
    first, second, child = FullTypeDef(args=[first]), FullTypeDef(args=[second]), child.addArgsBuilder()
for deep in (first, root):
    assert len(repr(deep)) < 1000 and deep.isInitialized()
for call in (
    first.toByteArray, first.toString, first.hashCode, lambda: first == second, lambda: pickle.dumps(first),
    lambda: dynmsg.to_protobuf(first), root.build, root.clone, root.toString, lambda: copy.deepcopy(root),
):
    try:
        call()
    except dynmsg.EncodeError:
        print("refused")
del first, second, root, child, deep
"""
    assert run_python(code).split() == [b"refused"] * 10
