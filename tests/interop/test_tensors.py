"""Real TensorFlow reads what `from_numpy` and `example_from_dict` make, and the reverse. Needs tensorflow-cpu."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.framework import tensor_pb2, types_pb2

import dynmsg
from dynmsg.tf import Example, TensorProto, example_from_dict, example_to_dict, from_numpy, to_numpy

NO_ARRAY = {types_pb2.DT_INVALID, types_pb2.DT_RESOURCE, types_pb2.DT_VARIANT}
DTYPES = [tf.as_dtype(number) for number in types_pb2.DataType.values() if number < 100 and number not in NO_ARRAY]

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: dtype.name)


def samples(dtype):
    if dtype == tf.string:
        array = np.array([[b"", b"a\0", b"b" * 300], ["é".encode(), b"\xff", b"c"]], object)
    else:
        array = np.array([[1, -2, 0], [100, 3, -1]]).astype(dtype.as_numpy_dtype)
    return [array, array.T, array[:0], array[:1, :1].reshape(()), np.broadcast_to(array[:1, 1:2], (3, 2))]


def content(array):
    return array.shape, repr(array.tolist())


def by_runtime(tensor, dtype):
    """Decode with TensorFlow's C++ code, as running a graph does."""
    return np.asarray(tf.io.parse_tensor(tensor.toByteArray(), dtype).numpy(), dtype.as_numpy_dtype)


@every_dtype
def test_make_ndarray_reads_what_from_numpy_makes(dtype):
    for array in samples(dtype):
        read = tf.make_ndarray(dynmsg.to_protobuf(from_numpy(array), tensor_pb2.TensorProto))
        assert (read.dtype, content(read)) == (array.dtype, content(array))


@every_dtype
def test_the_runtime_reads_what_from_numpy_makes(dtype):
    for array in samples(dtype):
        assert content(by_runtime(from_numpy(array), dtype)) == content(array)


@every_dtype
def test_to_numpy_reads_what_make_tensor_proto_makes(dtype):
    for array in samples(dtype):
        made = tf.make_tensor_proto(array, dtype)
        read = to_numpy(dynmsg.from_protobuf(made))
        assert (read.dtype, content(read)) == (array.dtype, content(tf.make_ndarray(made)))


@pytest.mark.parametrize("dtype", [tf.string, tf.bool, tf.float16, tf.bfloat16, tf.complex128, tf.int64])
def test_to_numpy_reads_what_the_runtime_serializes(dtype):
    for array in samples(dtype):
        made = TensorProto.parseFrom(tf.io.serialize_tensor(tf.constant(array)).numpy())
        assert content(to_numpy(made)) == content(array)


def test_tensorflow_parses_an_example_made_from_a_dict():
    pixels = np.arange(6, dtype="uint8").reshape(2, 3).T
    example = example_from_dict({"pixels": pixels, "score": 0.5, "words": ["é", b"\0"], "ids": []})
    parsed = tf.io.parse_single_example(
        example.toByteArray(),
        {
            "pixels": tf.io.FixedLenFeature([3, 2], tf.int64),
            "score": tf.io.FixedLenFeature([], tf.float32),
            "words": tf.io.RaggedFeature(tf.string),
            "ids": tf.io.RaggedFeature(tf.int64),
        },
    )
    values = {name: tensor.numpy().tolist() for name, tensor in parsed.items()}
    assert values == {"pixels": pixels.tolist(), "score": 0.5, "words": ["é".encode(), b"\0"], "ids": []}


def test_an_example_that_tensorflow_made_gives_a_dict():
    made = tf.train.Example(features={"feature": {"ids": {"int64_list": {"value": [-(2**63), 7]}}}})
    assert example_to_dict(Example.parseFrom(made.SerializeToString()))["ids"].tolist() == [-(2**63), 7]
