"""Real TensorFlow judges `set_shape`: what it accepts computes what an export at the new size does."""

import numpy as np
import pytest
import tensorflow as tf
from loaders import run_graph, run_v1, run_v2
from zoo import DOUBTED, FOLLOWED

import dynmsg
from dynmsg import tf as ours

FIVE = np.random.default_rng(0).normal(size=[5, 3, 4]).astype("float32")


def graph_of(function, batch, add_shapes=True):
    with tf.Graph().as_default() as graph:
        tf.identity(function(tf.compat.v1.placeholder(tf.float32, [batch, 3, 4], "x")), "y")
    return ours.GraphDef.parseFrom(graph.as_graph_def(add_shapes=add_shapes).SerializeToString())


def answer(graph):
    return np.array(run_graph(graph, {"x:0": FIVE}, ["y:0"])["y:0"])


def is_right(graph, expected):
    try:
        found = answer(graph)
    except (ValueError, tf.errors.OpError):
        return False
    return found.shape == expected.shape and np.allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("name", FOLLOWED)
def test_what_is_accepted_is_right(name):
    expected = answer(graph_of(FOLLOWED[name], 5))
    for batch, add_shapes, shape in [(1, False, "?,3,4"), (1, True, "5,3,4"), (2, False, "5,3,4"), (2, True, "?,3,4")]:
        graph = ours.set_shape(graph_of(FOLLOWED[name], batch, add_shapes), "x", shape)
        assert ours.check(graph) == []
        assert is_right(graph, expected)


@pytest.mark.parametrize("name", DOUBTED)
def test_what_is_refused_would_be_wrong(name):
    for batch, add_shapes in [(1, False), (1, True), (2, False), (2, True)]:
        graph = graph_of(DOUBTED[name], batch, add_shapes)
        with pytest.raises(dynmsg.LossError):
            ours.set_shape(graph, "x", "5,3,4")
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning):
        assert not is_right(ours.set_shape(graph, "x", "5,3,4"), answer(graph_of(DOUBTED[name], 5)))


@pytest.mark.parametrize("name", ["attention", "batch last", "branches", "reshape in a loop", "transposed convolution"])
def test_both_loaders_run_a_saved_function(name, tmp_path):
    model = tf.Module()
    model.run = tf.function(FOLLOWED[name], input_signature=[tf.TensorSpec([2, 3, 4], name="x")], autograph=False)
    tf.saved_model.save(model, str(tmp_path), model.run)
    dynmsg.open(tmp_path).apply(lambda saved: ours.set_shape(saved, "x", "?,3,4")).save()
    expected = answer(graph_of(FOLLOWED[name], 5))
    for run in (run_v1, run_v2):
        np.testing.assert_allclose(run(tmp_path, "serving_default", {"x": FIVE})["output_0"], expected, atol=1e-4)
    declared = ours.summary(tmp_path)["outputs"][0]["shape"]
    assert all(size in (-1, real) for size, real in zip(declared, expected.shape, strict=True))


def test_both_loaders_run_a_keras_model_that_reshapes(tmp_path):
    layers = tf.keras.layers
    stack = [layers.Conv1D(2, 2), layers.Reshape([2, 2, 1]), layers.MaxPool2D(1), layers.Flatten(), layers.Dense(3)]
    model = tf.keras.Sequential([tf.keras.Input([3, 4]), *stack])
    model.export(str(tmp_path / "m"), verbose=False, input_signature=[tf.TensorSpec([1, 3, 4], name="x")])
    dynmsg.open(tmp_path / "m").apply(lambda saved: ours.set_shape(saved, "x", "?,3,4")).save()
    x = np.random.default_rng(0).random([5, 3, 4], "float32")
    for run in (run_v1, run_v2):
        np.testing.assert_allclose(run(tmp_path / "m", "serving_default", {"x": x})["output_0"], model(x), atol=1e-5)
