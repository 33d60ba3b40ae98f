"""Running models with real TensorFlow, for the recipes' tests and for tests/checks/models.py."""

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import graph_pb2

import dynmsg

v1 = tf.compat.v1

# Of the models in conftest.py.
INPUTS = {"x": [[1.0, 2.0]], "word": ["b"]}
OUTPUTS = {"y": [[24.0, 64.0]], "index": [1]}


def plain(outputs):
    return {name: np.asarray(value).tolist() for name, value in outputs.items()}


def strict_session():
    """Return a session that refuses a device that is not there, where by default it would take another."""
    return v1.Session(graph=tf.Graph(), config=v1.ConfigProto(allow_soft_placement=False))


def run_v1(folder, key, inputs):
    """Run a SavedModel's signature as TensorFlow Serving does: through `signature_def`, in a session."""
    with strict_session() as session:
        signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def[key]
        feeds = {info.name: inputs[name] for name, info in signature.inputs.items()}
        return plain(session.run({name: info.name for name, info in signature.outputs.items()}, feeds))


def run_v2(folder, key, inputs):
    """Run a SavedModel's signature through `tf.saved_model.load`."""
    model = tf.saved_model.load(str(folder))
    function = model.signatures[key]
    specs = function.structured_input_signature[1]
    return plain(function(**{name: tf.constant(inputs[name], spec.dtype) for name, spec in specs.items()}))


def run_graph(graph, feeds, fetches):
    """Run a GraphDef of dynmsg's."""
    with strict_session() as session:
        tf.import_graph_def(dynmsg.to_protobuf(graph, graph_pb2.GraphDef), name="")
        return plain(session.run({name: name for name in fetches}, feeds))


def assert_runs(folder, key="serving_default"):
    assert run_v1(folder, key, INPUTS) == OUTPUTS
    assert run_v2(folder, key, INPUTS) == OUTPUTS
