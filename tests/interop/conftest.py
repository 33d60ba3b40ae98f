"""Models that real TensorFlow builds, for it to judge after dynmsg has changed them."""

import shutil

import pytest
import tensorflow as tf
from loaders import v1


def vocabulary(file):
    whole, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(str(file), tf.string, whole, tf.int64, number), -1)


def doubled_thrice(value):
    return tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * 2), (0, value), maximum_iterations=9)[1]


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    file = tmp_path_factory.mktemp("assets") / "words.txt"
    file.write_text("a\nb\n")
    return file


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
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
