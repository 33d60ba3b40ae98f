"""Real TensorFlow and buf read what dynmsg writes, and the reverse. Needs tensorflow-cpu and buf-bin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2, text_format

import dynmsg
from dynmsg.tf import Example, GraphDef

COMPRESSIONS = {"none": "", "gzip": "GZIP", "zlib": "ZLIB", "snappy": "SNAPPY"}
BUF = shutil.which("buf", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))


def example(number):
    feature = {
        "id": {"int64_list": {"value": [number, -(2**63), 2**63 - 1]}},
        "score": {"float_list": {"value": [number / 4]}},
        "image/raw": {"bytes_list": {"value": [bytes(range(256)) * number, "é".encode()]}},
    }
    return Example(features={"feature": feature})


@pytest.fixture(scope="module")
def graph():
    """A graph that TensorFlow made, as its own message and as ours. It computes y = x @ w + 0.1."""
    with tf.Graph().as_default() as made:
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], name="x")
        tf.add(x @ tf.constant([[1.5, -2.0], [0.25, 8.0]]), 0.1, name="y")
        tf.constant([b"\xff\0\"'\\\n", "日本".encode()], name="words")
    theirs = made.as_graph_def()
    return theirs, GraphDef.parseFrom(theirs.SerializeToString())


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_tensorflow_reads_our_records(tmp_path, compression):
    examples = [*map(example, range(50)), Example()]
    path = tmp_path / "ours.tfrecord"
    dynmsg.write_records(path, examples, compression=compression)
    records = tf.data.TFRecordDataset(str(path), compression_type=COMPRESSIONS[compression])
    read = [tf.train.Example.FromString(record.numpy()) for record in records]
    assert read == [tf.train.Example.FromString(message.toByteArray()) for message in examples]
    assert read[7].features.feature["score"].float_list.value == [1.75]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_we_detect_and_read_tensorflows_records(tmp_path, compression):
    examples = list(map(example, [*range(50), 3000]))
    records = tf.data.Dataset.from_tensor_slices([message.toByteArray() for message in examples])
    tf.data.experimental.TFRecordWriter(str(tmp_path / "theirs"), COMPRESSIONS[compression]).write(records)
    assert list(dynmsg.read_records(tmp_path / "theirs")) == examples


def test_tensorflow_runs_our_text_graph(tmp_path, graph):
    theirs, ours = graph
    dynmsg.write(tmp_path / "graph.pbtxt", ours)
    parsed = text_format.Parse((tmp_path / "graph.pbtxt").read_text("utf-8"), tf.compat.v1.GraphDef())
    assert parsed == theirs
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(parsed, name="")
        assert session.run("y:0", {"x:0": [[2, 4]]})[0] == pytest.approx([4.1, 28.1])


def test_we_detect_and_read_tensorflows_text_graph(tmp_path, graph):
    theirs, ours = graph
    assert dynmsg.read(tf.io.write_graph(theirs, str(tmp_path), "graph")) == ours


def buf_convert(folder, source, target):
    files = {}

    def add(file):
        for dependency in file.dependencies:
            add(dependency)
        files.setdefault(file.name, descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb))

    add(tf.compat.v1.GraphDef.DESCRIPTOR.file)
    (folder / "schema.binpb").write_bytes(descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString())
    command = [BUF, "convert", "schema.binpb", "--type", "tensorflow.GraphDef", "--from", source, "--to", target]
    subprocess.run(command, cwd=folder, check=True)


@pytest.mark.parametrize("name", ["graph.json", "graph.txtpb"])
def test_buf_reads_our_output(tmp_path, graph, name):
    theirs, ours = graph
    dynmsg.write(tmp_path / name, ours)
    buf_convert(tmp_path, name, "out.binpb")
    assert tf.compat.v1.GraphDef.FromString((tmp_path / "out.binpb").read_bytes()) == theirs


@pytest.mark.parametrize("name", ["graph.json", "graph.txtpb", "graph.yaml"])
def test_we_detect_and_read_bufs_output(tmp_path, graph, name):
    _, ours = graph
    dynmsg.write(tmp_path / "in.binpb", ours)
    buf_convert(tmp_path, "in.binpb", name)
    assert dynmsg.read((tmp_path / name).rename(tmp_path / "nameless")) == ours


def test_buf_reads_our_yaml_rightly_unless_bytes_are_text(tmp_path):
    ours = GraphDef(node=[{"name": "x", "attr": {"padding": {"s": b"SAME"}}}])
    for style, is_right in (({}, True), ({"bytes": "text"}, False)):
        dynmsg.write(tmp_path / "graph.yaml", ours, **style)
        buf_convert(tmp_path, "graph.yaml", "out.binpb")
        assert (GraphDef.parseFrom((tmp_path / "out.binpb").read_bytes()) == ours) == is_right


@pytest.mark.parametrize("name", ["image.binpb.zst", "image.json.gz", "image.txtpb", "image.yaml"])
def test_a_buf_image_is_a_schema(tmp_path, name):
    (tmp_path / "a.proto").write_text(
        'syntax = "proto3"; import "google/protobuf/descriptor.proto";'
        "extend google.protobuf.FieldOptions { bool secret = 50001; } message A { string s = 1 [(secret) = true]; }"
    )
    subprocess.run([BUF, "build", "a.proto", "-o", name], cwd=tmp_path, check=True)
    assert "string s = 1 [(secret) = true];" in dynmsg.load(tmp_path / name).describe("A")


@pytest.mark.filterwarnings("ignore::dynmsg.DataWarning")
def test_real_programs_and_packages_are_schemas():
    (library,) = Path(tf.__file__).parent.glob("libtensorflow_framework.*")
    for source in (library, "py:tensorflow.core"):
        assert dynmsg.load(source).find("GraphDef")(node=[{"op": "Const"}]).node[0].op == "Const"
    assert "buf.alpha.image.v1.Image" in dynmsg.load(BUF)
