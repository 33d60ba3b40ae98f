"""What `set_shape`, `extract` and `bypass` change, and what they refuse. tests/interop runs their results."""

import numpy as np
import pytest
from running import run
from small_models import FLOAT, call, constant, floats, function, node, placeholder, saved_model, shape

import dynmsg
from dynmsg import tf

GRAPH = tf.GraphDef(
    node=[
        placeholder("x", 1, 2),
        constant("w", np.ones([2, 2], "float32")),
        constant("k", np.int32(1)),
        floats("a", "Identity", "x", "^w"),
        floats("b", "Identity", "a", _output_shapes={"list": {"shape": [shape(1, 2)]}}),
        floats("product", "MatMul", "b", "w", _class={"list": {"s": [b"loc:@a"]}}),
        floats("top", "TopKV2", "product", "k"),
        node("cast", "Cast", "top:1", "^b", SrcT={"type": "DT_INT32"}, DstT=FLOAT),
        call("y", "f", "cast"),
        floats("flat", "Squeeze", "b", _output_shapes={"list": {"shape": [shape(2)]}}),
        floats("z", "Neg", "flat"),
    ],
    library={"function": [function(name, "v", floats("i", "Identity", "v")) for name in ("f", "unused")]},
)


def inputs_of(graph):
    return {each.name: list(each.input) for each in graph.node}


@pytest.mark.usefixtures("folder")
def test_set_shape_changes_the_input_and_frees_what_depends_on_it():
    dynmsg.write("saved_model.pb", saved_model())
    run("tf", "set-shape", "saved_model.pb", "x", "-1,2", "-i")
    model = dynmsg.read("saved_model.pb")
    sizes = [[dim.size for dim in match.value.dim] for match in dynmsg.select(model, "..(TensorShapeProto)[dim[1]]")]
    assert sizes == [[-1, 2]] * 4


def reshaping(sizes, *more):
    return tf.GraphDef(
        node=[placeholder("x", 1, 2, 3), constant("to", np.int32(sizes)), floats("y", "Reshape", "x", "to"), *more]
    )


def shape_given_to(graph, name):
    by_name = {member.name: member for member in graph.node}
    return tf.to_numpy(by_name[by_name[name].input[1]].attr["value"].tensor).tolist()


@pytest.mark.parametrize(("old", "new"), [([1, 6], [-1, 6]), ([1, -1, 2], [-1, 3, 2]), ([-1, 3], [-1, 3])])
def test_a_reshapes_constant_follows_the_batch_size(old, new):
    for sizes in ("8,2,3", "?,2,3"):
        graph = tf.set_shape(reshaping(old), "x", sizes)
        assert (len(graph.node), shape_given_to(graph, "y")) == (3, new)


def test_a_constant_that_serves_something_else_too_stays_for_that():
    shared = reshaping([1, 6], constant("w", np.ones(6, "f")), floats("row", "Reshape", "w", "to"))
    graph = tf.set_shape(shared, "x", "8,2,3")
    assert (shape_given_to(graph, "y"), shape_given_to(graph, "row"), tf.check(graph)) == ([-1, 6], [1, 6], [])


def taking_x(*nodes):
    return tf.GraphDef(node=[placeholder("x", 1, 2, 3), constant("one", np.int32(1)), *nodes])


@pytest.mark.parametrize(
    ("graph", "sizes", "words"),
    [
        (taking_x(floats("y", "Abs", "x")), "1,?,3", "dimension 1 is not the batch"),
        (taking_x(floats("y", "Abs", "x")), "1,4,3", "dimension 1 is not the batch"),
        (reshaping([2, 1, 3]), "8,2,3", "'y' has a constant shape"),
        (taking_x(floats("y", "Squeeze", "x")), "8,2,3", "'y' takes the batch apart"),
        (taking_x(floats("y", "Unpack", "x", num={"i": 1})), "?,2,3", "'y' takes the batch apart"),
        (
            taking_x(constant("c", np.ones([1, 1, 3], "f")), floats("y", "ConcatV2", "x", "c", "one")),
            "8,2,3",
            "'y' takes another tensor of the old size",
        ),
        (
            taking_x(constant("s", np.int32([1, 2, 3])), node("r", "RandomUniform", "s"), floats("y", "Mul", "x", "r")),
            "8,2,3",
            "'y' takes a value that was made for the old size",
        ),
    ],
)
def test_a_shape_that_may_not_fit_is_a_guess(graph, sizes, words):
    with pytest.raises(dynmsg.LossError, match=words) as caught:
        tf.set_shape(graph, "x", sizes)
    assert caught.value.kind == "guess"
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning, match=words):
        assert tf.set_shape(graph, "x", sizes).node[1:] == graph.node[1:]


def test_fixing_free_sizes_is_no_guess():
    graph = tf.GraphDef(node=[placeholder("x", -1, -1), floats("y", "Squeeze", "x")])
    assert tf.set_shape(graph, "x", "1,5").node[0] == placeholder("x", 1, 5)


@pytest.mark.parametrize("op", ["Squeeze", "MaxPool", "L2Loss", "MyOwn"])
def test_bypassing_what_may_change_the_shape_is_a_guess(op):
    noted = {"_output_shapes": {"list": {"shape": [shape(-1, -1)]}}}
    for attrs in ({}, noted):
        graph = tf.GraphDef(node=[placeholder("x", -1, -1), floats("s", op, "x", **attrs), floats("y", "Abs", "s")])
        with pytest.raises(dynmsg.LossError, match="may change the shape"):
            tf.bypass(graph, "name == s")
    assert tf.bypass(dynmsg.edit(graph, "..size = 2"), "name == s").node[1].input == ["x"]


def test_bypassing_a_node_that_an_unknown_collection_may_name_is_a_guess():
    model = tf.MetaGraphDef(graph_def=GRAPH, collection_def={"mine": {"bytes_list": {"value": [b"a:0"]}}})
    with pytest.raises(dynmsg.LossError, match="'mine' may name the node 'a'"):
        tf.bypass(model, "name == a")


def test_an_inputs_default_value_must_fit_its_new_shape():
    given = node("x", "PlaceholderWithDefault", "zero", dtype=FLOAT, shape={"shape": shape(1)})
    graph = tf.GraphDef(node=[constant("zero", np.float32([0])), given])
    assert tf.set_shape(graph, "x", "?").node[1].attr["shape"].shape.dim[0].size == -1
    with pytest.raises(dynmsg.Error, match="default value"):
        tf.set_shape(graph, "x", "2")


@pytest.mark.parametrize(
    ("name", "sizes", "words"),
    [
        ("x", "?", "has 2 dimensions"),
        ("x", "1,3", "weights of node 'product' are for a last size of 2"),
        ("x", "1,-2", "expected a shape"),
        ("x", [1.5, 2], "expected a shape"),
        ("a", "1,2", "follows from its inputs"),
        ("xx", "1,2", "there are x"),
    ],
)
def test_set_shape_refuses(name, sizes, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.set_shape(GRAPH, name, sizes)


def test_extract_keeps_control_inputs_and_just_the_used_functions():
    with pytest.warns(dynmsg.DataWarning, match="also need x"):
        part = tf.extract(GRAPH, "y", "top:1")
    assert inputs_of(part).items() >= {"top_1": [], "cast": ["top_1", "^b"], "b": ["a"]}.items()
    assert dynmsg.get(part, 'node[name == top_1].attr["dtype"].type') == tf.DataType.DT_INT32
    assert [each.signature.name for each in part.library.function] == ["f"]
    assert tf.check(part) == []


def test_extract_keeps_a_colocation_and_a_known_shape():
    part = tf.extract(GRAPH, ["product"], ["b"])
    assert list(inputs_of(part)) == ["b", "x", "w", "a", "product"]
    assert part.node[0] == placeholder("b", 1, 2)


def test_extract_keeps_what_fills_a_table():
    def table(name):
        return [node(name, "HashTableV2"), node(f"fill_{name}", "LookupTableImportV2", name, "keys", "keys")]

    found, both = node("y", "LookupTableFindV2", "a", "x"), node("init_both", "NoOp", "^fill_a", "^fill_b")
    nodes = [placeholder("x"), constant("keys", [1]), *table("a"), *table("b"), node("init", "NoOp", "^fill_a")]
    part = tf.extract(tf.GraphDef(node=[*nodes, found, both]), "y")
    assert list(inputs_of(part)) == ["x", "keys", "a", "fill_a", "init", "y"]


LOOP = tf.GraphDef(
    node=[placeholder("x"), floats("in", "Enter", "x"), floats("n", "Neg", "in"), floats("y", "Exit", "n")]
)


@pytest.mark.parametrize(
    ("graph", "outputs", "inputs", "words"),
    [
        (GRAPH, "prodct", (), "did you mean product"),
        (GRAPH, "top:2", (), "no output"),
        (GRAPH, [], (), "at least one"),
        (GRAPH, "y", "top", "also need 'top:1'"),
        (GRAPH, "b", "k", "do not depend"),
        (LOOP, "y", "n", "inside a loop"),
        (LOOP, "n", (), "inside a loop"),
        (saved_model(), "y", (), "would not load"),
    ],
)
def test_extract_refuses(graph, outputs, inputs, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.extract(graph, outputs, inputs)


def test_bypass_joins_chains_control_inputs_and_results_of_functions():
    lean = tf.bypass(GRAPH, "op == Identity")
    assert inputs_of(lean).items() >= {"product": ["x", "w", "^w"], "cast": ["top:1", "^w", "^x"]}.items()
    assert lean.library.function[0].ret == {"out": "v"}
    assert tf.check(lean) == []
    with pytest.warns(dynmsg.DataWarning, match="nothing takes the value of z"):
        assert "z" not in inputs_of(tf.bypass(GRAPH, "op == Neg"))


@pytest.mark.parametrize(
    ("graph", "condition", "words"),
    [
        (GRAPH, "op == MatMul", "2 data inputs"),
        (GRAPH, "name == w", "0 data inputs"),
        (GRAPH, "op == Cast", "gives DT_FLOAT, but its input is DT_INT32"),
        (GRAPH, "op == Squeeze", r"gives the shape \[2\]"),
        (GRAPH, "op == Nothing", "no node matches"),
        (LOOP, "op == Enter", "steers a loop"),
        (saved_model(), "name == y", "a signature"),
        (tf.GraphDef(node=[floats("a", "Neg", "b"), floats("b", "Neg", "a")]), "op == Neg", "cycle"),
    ],
)
def test_bypass_refuses(graph, condition, words):
    with pytest.raises(dynmsg.Error, match=words):
        tf.bypass(graph, condition)
