"""After each recipe, real TensorFlow loads models that it built itself, and computes the same. Needs tensorflow-cpu."""

import shutil

import pytest
import tensorflow as tf
from loaders import INPUTS, assert_runs, run_graph, run_v1, v1
from tensorflow.core.protobuf import meta_graph_pb2
from tensorflow.python.framework import meta_graph as meta_graph_tools

import dynmsg
from dynmsg.tf import (
    GraphDef,
    MetaGraphDef,
    clear_devices,
    rename_node,
    rename_signature,
    signatures,
    strip_default_attrs,
)

GPU = "/device:GPU:0"


def rewrite(folder, recipe, *arguments):
    dynmsg.write(folder / "saved_model.pb", recipe(dynmsg.read(folder), *arguments))


def test_clear_devices_lets_a_gpu_model_run_on_the_cpu(folder):
    rewrite(folder, dynmsg.edit, ("..(tensorflow.NodeDef).device", GPU))
    with pytest.raises(tf.errors.InvalidArgumentError, match="GPU"):
        run_v1(folder, "serving_default", INPUTS)
    rewrite(folder, clear_devices)
    assert b"/device:" not in (folder / "saved_model.pb").read_bytes()
    assert_runs(folder)


def test_every_node_can_be_renamed(folder):
    """So any place that is not followed names a node that is gone, which the loaders refuse."""
    model = dynmsg.read(folder)
    for number, node in enumerate(model.meta_graphs[0].graph_def.node):
        model = rename_node(model, node.name, f"renamed/{number}")
    dynmsg.write(folder / "saved_model.pb", model)
    assert_runs(folder)


def test_renaming_every_node_equals_tensorflows_own_import_under_a_scope(tf1_model):
    original = dynmsg.read(tf1_model).meta_graphs[0]
    renamed = original
    for node in original.graph_def.node:
        renamed = rename_node(renamed, node.name, f"scope/{node.name}")

    def imported(meta_graph, scope):
        with tf.Graph().as_default():
            proto = dynmsg.to_protobuf(meta_graph, meta_graph_pb2.MetaGraphDef)
            meta_graph_tools.import_scoped_meta_graph(proto, import_scope=scope)
            exported = dynmsg.from_protobuf(meta_graph_tools.export_scoped_meta_graph()[0])
        inputs = {node.name: (node.input, node.attr.get("_class")) for node in exported.graph_def.node}
        return inputs, {key: exported.collection_def[key] for key in ("variables", "savers", "queue_runners")}

    assert imported(renamed, None) == imported(original, "scope")


def test_a_function_keeps_its_colocation_with_a_renamed_node():
    with tf.Graph().as_default() as made:
        x = v1.placeholder(tf.float32, [], "x")
        with v1.colocate_with(x):
            tf.identity(tf.cond(x > 0, lambda: x * 2, lambda: x * 3), "y")
    graph = GraphDef.parseFrom(made.as_graph_def().SerializeToString())
    assert b"loc:@x" in graph.library.toByteArray()
    renamed = rename_node(graph, "x", "input")
    assert b"loc:@x" not in renamed.toByteArray()
    assert run_graph(renamed, {"input:0": 2}, ["y:0"]) == {"y:0": 4}


def test_both_loaders_agree_on_a_renamed_signature(folder):
    rewrite(folder, rename_signature, "serving_default", "predict")
    assert_runs(folder, "predict")
    assert set(tf.saved_model.load(str(folder)).signatures) == {"predict", "other"}
    with v1.Session(graph=tf.Graph()) as session:
        assert "serving_default" not in v1.saved_model.load(session, ["serve"], str(folder)).signature_def


def test_a_model_inside_keeps_its_signature(tf2_model, tmp_path):
    folder = shutil.copytree(tf2_model, tmp_path / "model")
    rewrite(folder, rename_signature, "serving_default", "predict")
    assert list(tf.saved_model.load(str(folder)).inner.signatures) == ["serving_default"]


def test_strip_default_attrs_strips_what_tensorflow_does(folder):
    with tf.Graph().as_default():  # Importing fills in the defaults, which TensorFlow 2 does not save.
        tf.import_graph_def(
            dynmsg.to_protobuf(dynmsg.read(folder).meta_graphs[0], meta_graph_pb2.MetaGraphDef).graph_def, name=""
        )
        exported = v1.train.export_meta_graph()
    full = MetaGraphDef.parseFrom(exported.SerializeToString())
    meta_graph_tools.strip_graph_default_valued_attrs(exported)
    assert strip_default_attrs(full) == dynmsg.from_protobuf(exported) != full
    rewrite(folder, dynmsg.edit, ("meta_graphs[0].graph_def", full.graph_def))
    rewrite(folder, strip_default_attrs)
    assert_runs(folder)


def test_signatures_say_what_tensorflow_does(folder):
    (described,) = signatures(dynmsg.read(folder))
    inputs = described["signatures"]["serving_default"]["inputs"]
    specs = tf.saved_model.load(str(folder)).signatures["serving_default"].structured_input_signature[1]
    assert described["tags"] == ["serve"]
    assert {name: (each["dtype"], each["shape"]) for name, each in inputs.items()} == {
        name: (dynmsg.tf.DataType(spec.dtype.as_datatype_enum).name, [size or -1 for size in spec.shape])
        for name, spec in specs.items()
    }


def test_signatures_describe_sparse_and_ragged_tensors(tf1_model):
    outputs = signatures(dynmsg.read(tf1_model))[0]["signatures"]["other"]["outputs"]
    facts = {name: (each["dtype"], each["shape"], len(each["components"])) for name, each in outputs.items()}
    assert facts == {"ragged": ("DT_STRING", [1, -1], 2), "sparse": ("DT_FLOAT", [-1, 2], 3)}
