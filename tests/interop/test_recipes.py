"""After each recipe, real TensorFlow loads models that it built itself, and computes the same. Needs tensorflow-cpu."""

import shutil

import pytest
import tensorflow as tf
from loaders import run_graph, run_v1, run_v2, v1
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
INPUTS = {"x": [[1.0, 2.0]], "word": ["b"]}
OUTPUTS = {"y": [[24.0, 64.0]], "index": [1]}


def vocabulary(file):
    whole, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(file), tf.string, whole, tf.int64, number), -1)


def doubled_thrice(value):
    return tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * 2), (0, value), maximum_iterations=9)[1]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    file = tmp_path_factory.mktemp("assets") / "words.txt"
    file.write_text("a\nb\n")
    return file


@pytest.fixture(scope="module")
def tf2_model(tmp_path_factory, words):
    """It has variables, an asset, a captured constant, and a loaded model inside."""
    folder = tmp_path_factory.mktemp("tf2")
    inner = tf.Module()
    inner.same = tf.function(lambda x: {"same": x}, input_signature=[tf.TensorSpec([], tf.float32)])
    tf.saved_model.save(inner, str(folder / "inner"), inner.same)

    model = tf.Module()
    model.inner = tf.saved_model.load(str(folder / "inner"))
    model.weights, model.table, constant = tf.Variable([2.0, 3.0]), vocabulary(words), tf.constant([1.0, 2.0])

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32), tf.TensorSpec([None], tf.string)])
    def serve(x, word):
        with tf.device("/device:CPU:0"):
            return {"y": doubled_thrice(x * model.weights + constant), "index": model.table.lookup(word)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def other(x):
        return {"sum": tf.reduce_sum(x)}

    options = tf.saved_model.SaveOptions(experimental_variable_policy="save_variable_devices")
    tf.saved_model.save(model, str(folder / "model"), {"serving_default": serve, "other": other}, options)
    return folder / "model"


@pytest.fixture(scope="module")
def tf1_model(tmp_path_factory, words):
    """It has both kinds of variable, old control flow, a queue, an asset, and sparse and ragged tensors."""
    folder = tmp_path_factory.mktemp("tf1") / "model"
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        x, word = v1.placeholder(tf.float32, [None, 2], "x"), v1.placeholder(tf.string, [None], "word")
        weights, bias = tf.Variable([2.0, 3.0], name="w"), v1.Variable([1.0, 2.0], name="w_1", use_resource=False)
        y = tf.cond(tf.size(x) > 0, lambda: doubled_thrice(x * weights + bias), lambda: x)
        index = vocabulary(words).lookup(word)
        queue = tf.queue.FIFOQueue(1, tf.float32)
        v1.train.add_queue_runner(v1.train.QueueRunner(queue, [queue.enqueue(1.0)]))
        v1.train.get_or_create_global_step()
        saver = v1.train.Saver()
        v1.add_to_collection(v1.GraphKeys.SAVERS, saver)
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def
        ragged = tf.RaggedTensor.from_row_lengths(word, [1])
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {
                "serving_default": signature({"x": x, "word": word}, {"y": y, "index": index}),
                "other": signature({"x": x, "word": word}, {"sparse": tf.sparse.from_dense(x), "ragged": ragged}),
            },
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
            saver=saver,
        )
        builder.save()
    v1.enable_control_flow_v2()
    return folder


@pytest.fixture(params=["tf1_model", "tf2_model"])
def folder(request, tmp_path):
    return shutil.copytree(request.getfixturevalue(request.param), tmp_path / "model")


def rewrite(folder, recipe, *arguments):
    dynmsg.write(folder / "saved_model.pb", recipe(dynmsg.read(folder), *arguments))


def assert_runs(folder, key="serving_default"):
    assert run_v1(folder, key, INPUTS) == OUTPUTS
    assert run_v2(folder, key, INPUTS) == OUTPUTS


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
