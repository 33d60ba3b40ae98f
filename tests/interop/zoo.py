"""Small models of a batch of 3 by 4, by what `set_shape` must make of another batch size."""

import numpy as np
import tensorflow as tf


def weights(*shape):
    return tf.constant(np.random.default_rng(0).normal(size=shape), tf.float32)


def size(x):
    """The batch size as a model's author gets it: a plain number where it is fixed."""
    return tf.shape(x)[0] if x.shape[0] is None else x.shape[0]


def ids(x):
    return tf.cast(tf.abs(x[:, :, 0]) * 9, tf.int32) % 3


def image(x):
    return x[..., None]


def time_first(x):
    return tf.transpose(x, [1, 0, 2])


def twice(step, start):
    return tf.while_loop(lambda i, _: i < 2, lambda i, state: (i + 1, step(state)), (0, start))[1]


def attention(x):
    heads = tf.transpose(tf.reshape(x @ weights(4, 4), [size(x), 3, 2, 2]), [0, 2, 1, 3])
    mixed = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True)) @ heads
    return tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [size(x), 3, 4])


def written_by_row(x):
    rows = tf.TensorArray(tf.float32, size(x))
    return tf.while_loop(lambda i, _: i < size(x), lambda i, a: (i + 1, a.write(i, x[i])), (0, rows))[1].stack()


def parsed(x):
    nothing = tf.strings.regex_replace(tf.strings.as_string(x[:, 0, 0]), ".", "")
    return tf.io.parse_example(nothing, {"f": tf.io.FixedLenFeature([4], tf.float32, [1, 2, 3, 4])})["f"] + x[:, 0]


def shared_with_weights(x):
    flat = tf.function(lambda v: tf.reshape(v, [size(v), -1]))
    return flat(x) + tf.reduce_sum(flat(weights(2, 3, 4)), 0)


FOLLOWED = {
    "flatten": lambda x: tf.reshape(tf.nn.relu(x), [size(x), 12]),
    "flatten with an open size": lambda x: tf.reshape(x * 2, [size(x), -1]),
    "folded shape": lambda x: tf.reshape(x, [tf.shape(x)[0], 2, 6]),
    "folded later size": lambda x: x * tf.cast(tf.shape(x)[1], tf.float32),
    "merged and parted": lambda x: tf.reshape(tf.reshape(x, [-1, 4]) @ weights(4, 2), [size(x), 3, 2]),
    "merged by number": lambda x: tf.reshape(x, [size(x) * 3, 4]),
    "time first": lambda x: tf.reshape(time_first(x), [3, size(x), 2, 2]),
    "time first and open": lambda x: tf.reshape(time_first(x), [-1, size(x), 2, 2]),
    "batch last": lambda x: tf.transpose(x[:, :2]),
    "later axes": lambda x: tf.reshape(tf.concat(tf.unstack(x, axis=1), 1)[:, 2:8], [size(x), 2, 3]),
    "axes from the end": lambda x: tf.stack(tf.split(tf.concat(tf.unstack(x, axis=-2), -1), [6, -1], -1), -2),
    "stacked in front": lambda x: tf.unstack(tf.stack([x, -x]))[1],
    "new axis in front": lambda x: tf.squeeze(tf.expand_dims(x, -4), [0])[None, ..., 1],
    "after a call": lambda x: tf.reshape(tf.function(lambda v: tf.reduce_sum(v, 1))(x), [size(x), 2, 2]),
    "in a call": lambda x: tf.function(lambda v: tf.reshape(v, [size(v), -1]))(x),
    "shared with weights": shared_with_weights,
    "loop": lambda x: twice(lambda state: tf.tanh(state @ weights(4, 4)), x),
    "reshape in a loop": lambda x: twice(lambda v: tf.reshape(tf.reshape(v, [size(v), 12]) * 2, [size(v), 3, 4]), x),
    "branches": lambda x: tf.cond(
        tf.reduce_max(x) > 0, lambda: tf.reshape(x, [size(x), 12]), lambda: x[:, 0] @ weights(4, 12)
    ),
    "convolution": lambda x: tf.reshape(tf.nn.conv2d(image(x), weights(2, 2, 1, 3), 1, "VALID"), [size(x), -1]),
    "dilated": lambda x: tf.nn.atrous_conv2d(image(x), weights(2, 2, 1, 3), 2, "SAME"),
    "pooled": lambda x: tf.reshape(tf.nn.max_pool2d(image(x), 2, 2, "SAME"), [size(x), -1]),
    "resized": lambda x: tf.reshape(tf.image.resize(image(x), [6, 6]), [size(x), -1]),
    "transposed convolution": lambda x: tf.nn.conv2d_transpose(image(x), weights(1, 1, 1, 1), [size(x), 3, 4, 1], 1),
    "attention": attention,
    "einsum": lambda x: tf.einsum("...ij,jk->k...i", x, weights(4, 2)),
    "tensordot": lambda x: tf.tensordot(x, weights(4, 5), 1),
    "normalized": lambda x: (x - tf.reduce_mean(x, -1, keepdims=True)) / tf.math.reduce_std(x, [1, 2], keepdims=True),
    "centred on the batch": lambda x: x - tf.reduce_mean(x, 0),
    "softmax in the middle": lambda x: tf.nn.softmax(x, 1),
    "shares of the sum": lambda x: x / tf.reduce_sum(tf.abs(x), 0),
    "parsed": parsed,
    "tiled": lambda x: tf.tile(x, [1, 3, 1]),
    "repeated": lambda x: tf.repeat(x, 2, axis=1),
    "broadcast": lambda x: tf.broadcast_to(x[:, :1], [size(x), 5, 4]),
    "padded": lambda x: tf.pad(x, [[0, 0], [1, 2], [0, 1]]),
    "sliced later": lambda x: tf.slice(x, [0, 1, 0], [-1, 2, 2]),
    "embedded": lambda x: tf.gather(weights(3, 5), ids(x)) + tf.one_hot(ids(x), 5),
    "gathered by row": lambda x: tf.gather(x, ids(x), batch_dims=1) + tf.gather(x, [2, 0, 1], axis=-2),
    "positions": lambda x: tf.where(x > 0, x + tf.range(4.0), tf.cumsum(tf.reverse(x, [-1]), -2)),
    "best": lambda x: tf.math.top_k(x, 2).values + tf.cast(tf.argmax(x, -1), tf.float32)[..., None],
}
DOUBTED = {
    "map_fn": lambda x: tf.map_fn(lambda row: row * 2, x),
    "scan": lambda x: tf.scan(tf.add, x),
    "foldl": lambda x: tf.foldl(tf.add, x),
    "scan over time": lambda x: tf.scan(tf.add, time_first(x)),
    "written by row": written_by_row,
    "zero state": lambda x: twice(lambda state: tf.concat([state, x[:, 0]], 1)[:, 2:6], tf.zeros([size(x), 4])),
    "unstacked": lambda x: tf.stack([row * 2 for row in tf.unstack(x)]),
    "unstacked from the end": lambda x: tf.stack(tf.unstack(x, axis=-3)),
    "unstacked later": lambda x: tf.stack(tf.unstack(time_first(x), axis=1)),
    "split from the end": lambda x: tf.stack(tf.split(x, size(x), -3)),
    "sliced": lambda x: tf.slice(x, [0, 0, 0], [size(x), 2, 2]),
    "strided": lambda x: x[: size(x), 1],
    "strided after an ellipsis": lambda x: tf.transpose(x)[..., : size(x)],
    "joined with a constant": lambda x: tf.concat([x, tf.ones([size(x), 1, 4])], 1),
    "tiled token": lambda x: tf.concat([tf.tile(weights(1, 1, 4), [size(x), 1, 1]), x], -2),
    "broadcast token": lambda x: tf.concat([tf.broadcast_to(weights(4), [size(x), 1, 4]), x], 1),
    "tiled mean": lambda x: tf.tile(tf.reduce_mean(x, 0, keepdims=True), [size(x), 1, 1]),
    "tiled into pairs": lambda x: tf.tile(x[:, None], [1, size(x), 1, 1]),
    "numbered rows": lambda x: x + tf.cast(tf.range(size(x)), tf.float32)[:, None, None],
    "gathered by number": lambda x: tf.gather(x, tf.range(size(x))[::-1]),
    "gathered by pairs": lambda x: tf.gather_nd(x, tf.stack([tf.range(size(x)), ids(x)[:, 0]], 1)),
    "diagonal": lambda x: tf.matmul(x[:, 0], x[:, 1], transpose_b=True) * tf.eye(size(x)),
    "padded to eight": lambda x: tf.pad(x, [[0, 8 - size(x)], [0, 0], [0, 0]]),
    "summed and divided": lambda x: tf.reduce_sum(x, 0) / size(x),
    "scaled by a folded size": lambda x: x * tf.cast(tf.shape(x)[0], tf.float32),
    "scaled by a folded count": lambda x: x / tf.cast(tf.size(x[:, 0]), tf.float32),
    "folded bound": lambda x: tf.while_loop(lambda i, _: i < tf.shape(x)[0], lambda i, v: (i + 1, v * 2), (0, x))[1],
    "filled": lambda x: tf.fill([size(x), 2], 7.0),
    "zeros alike": tf.zeros_like,
    "its shape": tf.shape,
}
