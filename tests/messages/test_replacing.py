"""`copy.replace`, which calls `__replace__`, and the refusal of subclasses."""

import pytest
from small_schemas import field, file, load, message

import dynmsg
from dynmsg import tf


def test_fields_are_replaced_whole_and_none_clears():
    node = tf.NodeDef.parseFrom(tf.NodeDef(name="a", op="Add", input=["x"], device="d").toByteArray() + b"\xa0\x06\x01")
    replaced = node.__replace__(name="b", input=["y"], device=None)
    assert (replaced.name, replaced.op, replaced.input, replaced.device) == ("b", "Add", ["y"], "")
    assert replaced.getUnknownFields() == node.getUnknownFields()
    assert node.name == "a"
    assert node.__replace__() == node


def test_a_oneof_moves_and_a_views_member_goes_by_the_other_fields():
    assert (
        tf.AttrValue(i=1).__replace__(b=True) == tf.AttrValue(i=1).__replace__(b=True, i=None) == tf.AttrValue(b=True)
    )
    fields = {"dtype": "DT_INT32", "tensor_shape": {"dim": [{"size": 2}]}}
    assert tf.TensorProto(**fields, values=[1, 2]).__replace__(values=[3, 4]) == tf.TensorProto(**fields, values=[3, 4])


def test_it_refuses_what_a_constructor_does():
    Pair = load(file("a.proto", message("Pair", field("from", 1, label="LABEL_REQUIRED"), field("self", 2))))[
        "shop.Pair"
    ]
    pair = Pair(from_=1)
    assert pair.__replace__(from_=2, self=3) == Pair(from_=2, self=3)
    with pytest.raises(dynmsg.UninitializedMessageException):
        pair.__replace__(from_=None)
    with pytest.raises(dynmsg.ArgumentTypeError, match="no field 'form'"):
        pair.__replace__(form=None)
    with pytest.raises(dynmsg.ArgumentValueError, match="holds only one"):
        tf.AttrValue().__replace__(i=1, b=True)


@pytest.mark.parametrize("base", [tf.NodeDef, tf.NodeDef.Builder])
def test_a_types_class_cannot_be_subclassed(base):
    with pytest.raises(TypeError, match=r"NodeDef.* cannot be subclassed"):
        type("Mine", (base,), {})
