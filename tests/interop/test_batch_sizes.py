"""Real TensorFlow judges `set_shape`: what it accepts computes the same, and what it refuses would not have."""

import numpy as np
import pytest
import tensorflow as tf
from loaders import run_graph, run_v1, run_v2

import dynmsg
from dynmsg import tf as ours

WEIGHTS = np.arange(8, dtype="float32").reshape(4, 2)


def size(x):
    return -1 if x.shape[0] is None else x.shape[0]


def recurrent(x):
    state = tf.zeros([x.shape[0], 4])
    return tf.while_loop(lambda i, _: i < 2, lambda i, s: (i + 1, tf.concat([s, x[:, 0]], 1)[:, 2:6]), (0, state))[1]


def transposed_convolution(x):
    return tf.nn.conv2d_transpose(x[:, :, :, None], tf.ones([1, 1, 1, 1]), [x.shape[0], 3, 4, 1], 1)


# Each takes a batch of 3 by 4, and works on every example alone.
FOLLOWED = {
    "flatten": lambda x: tf.reshape(tf.nn.relu(x), [size(x), 12]),
    "flatten with an open size": lambda x: tf.reshape(x * 2, [x.shape[0], -1]),
    "folded shape": lambda x: tf.reshape(x, [tf.shape(x)[0], 2, 6]),
    "merged and parted": lambda x: tf.reshape(tf.reshape(x, [-1, 4]) @ WEIGHTS, [size(x), 3, 2]),
    "later axes": lambda x: tf.reshape(tf.concat(tf.unstack(x, axis=1), 1)[:, 2:8], [size(x), 2, 3]),
    "after a call": lambda x: tf.reshape(tf.function(lambda v: tf.reduce_sum(v, 1))(x), [size(x), 2, 2]),
    "in a call": lambda x: tf.function(lambda v: tf.reshape(v, [v.shape[0], -1]))(x),
}
DOUBTED = {
    "time first": lambda x: tf.transpose(tf.reshape(tf.transpose(x, [1, 0, 2]), [3, x.shape[0], 4]), [1, 0, 2]),
    "unstacked": lambda x: tf.stack([row * 2 for row in tf.unstack(x)]),
    "sliced": lambda x: tf.slice(x, [0, 0, 0], [x.shape[0], 2, 2]),
    "strided": lambda x: x[: x.shape[0], 1],
    "joined with a constant": lambda x: tf.concat([x, tf.ones([x.shape[0], 1, 4])], 1),
    "scaled by a folded size": lambda x: x * tf.cast(tf.shape(x)[0], tf.float32),
    "zero state": recurrent,
    "transposed convolution": transposed_convolution,
}


def graph_of(function, batch, add_shapes=True):
    with tf.Graph().as_default() as graph:
        tf.identity(function(tf.compat.v1.placeholder(tf.float32, [batch, 3, 4], "x")), "y")
    return ours.GraphDef.parseFrom(graph.as_graph_def(add_shapes=add_shapes).SerializeToString())


def is_right(graph, function):
    x = np.arange(60, dtype="float32").reshape(5, 3, 4) - 9
    try:
        return run_graph(graph, {"x:0": x}, ["y:0"]) == {"y:0": function(tf.constant(x)).numpy().tolist()}
    except (ValueError, tf.errors.OpError):
        return False


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", FOLLOWED)
def test_a_constant_follows(name, batch):
    for shape in ("5,3,4", "?,3,4"):
        graph = ours.set_shape(graph_of(FOLLOWED[name], batch), "x", shape)
        assert ours.check(graph) == []
        assert is_right(graph, FOLLOWED[name])


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", DOUBTED)
def test_what_is_refused_would_be_wrong(name, batch):
    for add_shapes in (True, False):
        graph = graph_of(DOUBTED[name], batch, add_shapes)
        with pytest.raises(dynmsg.LossError):
            ours.set_shape(graph, "x", "?,3,4")
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning):
        assert not is_right(ours.set_shape(graph, "x", "?,3,4"), DOUBTED[name])


def test_a_transposed_convolution_follows_a_fixed_size():
    assert is_right(ours.set_shape(graph_of(transposed_convolution, 2), "x", "5,3,4"), transposed_convolution)


def test_both_loaders_run_a_keras_model_that_reshapes(tmp_path):
    layers = tf.keras.layers
    stack = [layers.Conv1D(2, 2), layers.Reshape([2, 2, 1]), layers.MaxPool2D(1), layers.Flatten(), layers.Dense(3)]
    model = tf.keras.Sequential([tf.keras.Input([3, 4]), *stack])
    model.export(str(tmp_path / "m"), verbose=False, input_signature=[tf.TensorSpec([1, 3, 4], name="x")])
    dynmsg.open(tmp_path / "m").apply(lambda saved: ours.set_shape(saved, "x", "?,3,4")).save()
    x = np.random.default_rng(0).random([5, 3, 4], "float32")
    for run in (run_v1, run_v2):
        np.testing.assert_allclose(run(tmp_path / "m", "serving_default", {"x": x})["output_0"], model(x), atol=1e-5)
