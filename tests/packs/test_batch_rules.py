"""Which nodes `set_shape` vouches for when the batch size changes. TensorFlow judges the rules in tests/interop."""

import random
import warnings

import numpy as np
import pytest
from small_models import call, constant, floats, function, node, placeholder

import dynmsg
from dynmsg import tf
from dynmsg._packs.tensorflow.surgery.batches import arranging_rules, computing_rules


def ints(*values):
    return {"list": {"i": values}}


def graph(*nodes, batch=2, functions=(), **constants):
    """x is a batch of 3 by 4."""
    given = [constant(name, np.int32(value)) for name, value in constants.items()]
    return tf.GraphDef(node=[placeholder("x", batch, 3, 4), *given, *nodes], library={"function": functions})


def freed(model):
    return tf.set_shape(model, "x", "?,3,4")


def value_in(model, name):
    return tf.to_numpy(dynmsg.get(model, f'node[name == "{name}"].attr["value"].tensor')).tolist()


def test_shapes_that_are_an_ops_settings_stay():
    four = {"list": {"shape": [{"dim": [{"size": 4}]}]}}
    noted = {"list": {"shape": [{"dim": [{"size": 2}, {"size": 4}]}]}}
    model = graph(node("y", "ParseExampleV2", "x", dense_shapes=four, _output_shapes=noted), node("z", "Identity", "y"))
    with dynmsg.allow("guess"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        attr = freed(model).node[1].attr
    assert attr["dense_shapes"] == tf.AttrValue(**four)
    assert [dim.size for dim in attr["_output_shapes"].list.shape[0].dim] == [-1, -1]


def along(op, axis):
    """Return the nodes that apply an op along an axis of t."""
    given = constant("axis", np.int32(axis))
    return {
        "Unpack": [floats("y", op, "t", axis={"i": axis}, num={"i": 2})],
        "Squeeze": [floats("y", op, "t", squeeze_dims=ints(axis))],
        "Split": [given, floats("y", op, "axis", "t", num_split={"i": 2})],
        "ConcatV2": [given, floats("y", op, "t", "t", "axis")],
        "GatherV2": [given, floats("y", op, "t", "axis", "axis")],
        "Cumsum": [given, floats("y", op, "t", "axis")],
    }[op]


@pytest.mark.parametrize("op", ["Unpack", "Squeeze", "Split", "ConcatV2", "GatherV2", "Cumsum"])
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 1, 0]])
def test_only_the_axis_of_the_batch_is_refused_however_it_is_counted(op, order):
    for axis in range(-3, 3):
        model = graph(floats("t", "Transpose", "x", "order"), *along(op, axis), order=order)
        if order[axis] == 0:
            with pytest.raises(dynmsg.LossError, match="'y' takes the batch apart"):
                freed(model)
        else:
            assert freed(model).node[1:] == model.node[1:]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (graph(floats("y", "MyOwn", "x")), "is a 'MyOwn', which is not known"),
        (graph(node("y", "TensorListFromTensor", "x", "s"), s=[3, 4]), "is a 'TensorListFromTensor'"),
        (graph(floats("y", "Tile", "x", "by"), by=[1, 2, 1]), "as often as the old size"),
        (graph(floats("y", "Pad", "x", "by"), by=[[0, 6], [0, 0], [0, 0]]), "takes the batch apart"),
        (
            graph(floats("t", "Tile", "w", "by"), floats("y", "Add", "x", "t"), w=[[[7]]], by=[2, 1, 1]),
            "another tensor of the old size",
        ),
        (graph(node("w", "MyOwn"), floats("y", "Add", "x", "w")), "shape or value is not known"),
        (graph(floats("s", "Sum", "x", "axis"), floats("y", "RealDiv", "s", "n"), axis=-3, n=2), "scales a sum"),
        (graph(floats("y", "Mul", "x", "Size"), Size=24), "made for the old size"),
        (graph(floats("y", "Identity", "zeros"), zeros=np.zeros([2, 3])), "result that keeps the old size"),
        (
            graph(node("r", "Range", "zero", "one", "one"), floats("y", "Add", "x", "r"), zero=0, one=1, batch=1),
            "made for the old size",
        ),
        (graph(call("y", "f", "x"), functions=[function("f", "v", floats("i", "MyOwn", "v"))]), "of the function 'f'"),
        (graph(call("y", "f", "x"), functions=[function("f", "v", call("again", "f", "v"))]), "recursion"),
    ],
)
def test_what_is_not_known_to_follow_is_a_guess(model, words):
    with pytest.raises(dynmsg.LossError, match=words):
        freed(model)


def test_an_unknown_op_is_no_matter_away_from_the_batch_or_when_a_free_size_is_fixed():
    assert freed(graph(node("w", "MyOwn"), floats("y", "Abs", "x"))).node[0] == placeholder("x", -1, 3, 4)
    fixed = tf.set_shape(graph(floats("y", "MyOwn", "x"), batch=-1), "x", "5,3,4")
    assert fixed.node[0] == placeholder("x", 5, 3, 4)


@pytest.mark.parametrize("batch", [1, 2, 3])
def test_a_reshape_follows_the_batch_along_a_later_axis(batch):
    nodes = floats("t", "Transpose", "x", "order"), floats("y", "Reshape", "t", "to")
    model = graph(*nodes, order=[1, 0, 2], to=[3, batch, 2, -1], batch=batch)
    assert value_in(freed(model), "to") == [3, -1, 2, 2]


def test_a_shape_that_can_leave_no_size_open_takes_the_batch_size_as_the_model_runs():
    model = freed(graph(floats("y", "BroadcastTo", "x", "to"), to=[2, 3, 4]))
    inputs = {member.name: list(member.input) for member in model.node}
    assert inputs["y"] == ["x", "y/batch_shape"]
    assert (inputs["y/input_shape"], value_in(model, "y/shape"), tf.check(model)) == (["x"], [3, 4], [])


def test_two_inputs_that_meet_are_freed_in_turn():
    model = graph(placeholder("z", 2, 3, 4), floats("y", "Add", "x", "z"))
    with pytest.raises(dynmsg.LossError, match="another tensor of the old size"):
        tf.set_shape(model, "x", "5,3,4")
    assert tf.set_shape(freed(model), "z", "?,3,4").node[:2] == [placeholder(name, -1, 3, 4) for name in "xz"]


def test_nodes_with_senseless_inputs_are_taken_or_refused():
    chance = random.Random(0)
    constants = {"a": 0, "b": -1, "c": [2, -1], "d": [0, 0, 0], "e": [], "f": [[1, 9]] * 3, "g": 2**31 - 1}
    outcomes = set()
    for op in sorted({*arranging_rules.RULES, *computing_rules.RULES, "Reshape", "Merge", "While", "If"}) * 3:
        inputs = ["x", *chance.choices([*constants, "x", "s", "gone"], k=chance.randrange(4))]
        if chance.random() < 0.4:
            chance.shuffle(inputs)
        try:
            freed(graph(node("s", "Shape", "x"), node("y", op, *inputs), **constants))
            outcomes.add("taken")
        except dynmsg.LossError:
            outcomes.add("refused")
    assert outcomes == {"taken", "refused"}
