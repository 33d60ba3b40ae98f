"""dynmsg in one process with real TensorFlow, and TensorFlow loading what the example writes. Needs tensorflow-cpu."""

import runpy
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import kernels

import dynmsg
from dynmsg.tf import GraphDef, KernelList, NodeDef

EXAMPLES = Path(__file__).parents[2] / "examples"
clear_devices = runpy.run_path(str(EXAMPLES / "clear_devices.py"))


def devices(folder):
    graph = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    return {
        node.device for nodes in (graph.node, *(each.node_def for each in graph.library.function)) for node in nodes
    }


def test_a_model_runs_after_its_devices_are_cleared(tmp_path):
    class Scale(tf.Module):
        def __init__(self):
            self.factor = tf.Variable(3.0)

        @tf.function(input_signature=[tf.TensorSpec([None], tf.float32)])
        def __call__(self, x):
            with tf.device("/CPU:0"):
                return x * self.factor

    tf.saved_model.save(Scale(), str(tmp_path / "in"))
    assert clear_devices["clear_devices"](tmp_path / "in", tmp_path / "out") > 0
    assert devices(tmp_path / "in") != devices(tmp_path / "out") == {""}
    assert tf.saved_model.load(str(tmp_path / "out"))([1.0, 2.0]).numpy().tolist() == [3.0, 6.0]


def test_the_model_of_the_demo_is_a_real_one(tmp_path):
    (tmp_path / "in").mkdir()
    dynmsg.write(tmp_path / "in" / "saved_model.pb", clear_devices["demo_model"]())
    clear_devices["clear_devices"](tmp_path / "in", tmp_path / "out")
    model = tf.saved_model.load(str(tmp_path / "out"))
    assert model.signatures["serving_default"](x=tf.constant([1.5]))["y"].numpy().tolist() == [3.0]


def test_a_graph_goes_from_tensorflow_to_dynmsg_and_back():
    with tf.Graph().as_default() as made:
        tf.constant(21.0, name="half")
    graph = dynmsg.from_protobuf(made.as_graph_def())
    assert type(graph) is GraphDef
    node = NodeDef(name="whole", op="AddV2", input=["half", "half"], attr={"T": {"type": "DT_FLOAT"}})
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(dynmsg.to_protobuf(graph.toBuilder().addNode(node).build(), graph_pb2.GraphDef), name="")
        assert session.run("whole:0") == 42


def test_tensorflows_own_messages_are_taken():
    node = graph_pb2.GraphDef(node=[{"name": "a"}]).node[0]
    assert NodeDef.newBuilder().mergeFrom(node).getName() == "a"
    assert GraphDef.newBuilder().addNode(node).build() == GraphDef(node=[{"name": "a"}])


def test_the_installed_package_is_a_schema_with_the_bundled_types():
    installed = dynmsg.load(Path(tf.__file__).parent)
    assert set(dynmsg.bundled("tensorflow")) <= set(installed)
    assert installed["tensorflow.NodeDef"] is not NodeDef


def test_the_kernel_report_reads_the_real_registry(capsys):
    registered = KernelList.parseFrom(kernels.get_all_registered_kernels().SerializeToString())
    runpy.run_path(str(EXAMPLES / "kernel_report.py"))["report"](registered)
    lines = capsys.readouterr().out.splitlines()
    assert any(line.split()[:2] == ["MatMul", "CPU"] and "DT_FLOAT" in line for line in lines)
