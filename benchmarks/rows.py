"""The jobs that are timed. A row has contenders; calling one prepares its input, and returns the work to time."""

import collections
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import inputs
from inputs import path, plain, read


class Row(NamedTuple):
    title: str
    target: float  # Our time over the baseline's, at most.
    contenders: dict


def ours(name="GraphDef"):
    import dynmsg.tf

    return getattr(dynmsg.tf, name)


@cache
def peer(name="GraphDef"):
    from protobuf.wkt import FileDescriptorSet

    registry = FileDescriptorSet.from_binary(inputs.DESCRIPTORS.read_bytes()).to_registry()
    return registry.message(f"tensorflow.{name}").type


def process(*arguments):
    return lambda: partial(subprocess.run, arguments, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def buf(source, source_format, format):
    options = "--type=tensorflow.GraphDef", f"--from={path(source)}#format={source_format}", f"--to=-#format={format}"
    return process(Path(sys.executable).with_name("buf"), "convert", inputs.DESCRIPTORS, *options)


def on_bytes(file, dynmsg, baseline, protobuf_py):
    """Contenders that each take their GraphDef class and the file's bytes."""
    return {
        "dynmsg": lambda: partial(dynmsg, ours(), read(file)),
        "baseline": lambda: partial(baseline, plain("GraphDef"), read(file)),
        "protobuf-py": lambda: partial(protobuf_py, peer(), read(file)),
    }


def on_graph(file, dynmsg, baseline, protobuf_py):
    """Contenders that each take their parsed graph."""
    return {
        "dynmsg": lambda: partial(dynmsg, ours().parseFrom(read(file))),
        "baseline": lambda: partial(baseline, plain("GraphDef").FromString(read(file))),
        "protobuf-py": lambda: partial(protobuf_py, peer().from_binary(read(file))),
    }


def round_trip(file):
    return on_bytes(
        file,
        lambda cls, data: cls.parseFrom(data).toByteArray(),
        lambda cls, data: cls.FromString(data).SerializeToString(),
        lambda cls, data: cls.from_binary(data).to_binary(),
    )


def renamed(graph):
    builder = graph.toBuilder()
    builder.getNodeBuilder(100).setName("renamed")
    return builder.build()


def renamed_in_place(graph):
    graph.node[100].name = "renamed"
    return graph


def rename(file):
    return on_bytes(
        file,
        lambda cls, data: renamed(cls.parseFrom(data)).toByteArray(),
        lambda cls, data: renamed_in_place(cls.FromString(data)).SerializeToString(),
        lambda cls, data: renamed_in_place(cls.from_binary(data)).to_binary(),
    )


def new_version(file):
    import copy

    def copied(graph):
        version = type(graph)()
        version.CopyFrom(graph)
        return renamed_in_place(version)

    return on_graph(file, renamed, copied, lambda graph: renamed_in_place(copy.deepcopy(graph)))


def setters():
    def build(cls):
        for _ in range(1000):
            cls.newBuilder().setDevice("/cpu:0").setContainer("c").setName("v").setHashCode(7).build().toByteArray()

    def assign(cls):
        for _ in range(1000):
            handle = cls()
            handle.device = "/cpu:0"
            handle.container = "c"
            handle.name = "v"
            handle.hash_code = 7
            handle.SerializeToString()

    def construct(cls):
        for _ in range(1000):
            cls(device="/cpu:0", container="c", name="v", hash_code=7).to_binary()

    name = "ResourceHandleProto"
    return {
        "dynmsg": lambda: partial(build, ours(name)),
        "baseline": lambda: partial(assign, plain(name)),
        "protobuf-py": lambda: partial(construct, peer(name)),
    }


def walk():
    def by_getters(graph):
        for node in graph.getNodeList():
            _ = node.getName(), node.getOp(), node.getDevice()

    def by_attributes(graph):
        for node in graph.node:
            _ = node.name, node.op, node.device

    return on_graph("wide.pb", by_getters, by_attributes, by_attributes)  # No contender keeps wrappers between walks.


def set_node_loop():
    def loop(graph):
        builder = graph.toBuilder()
        for index in range(graph.getNodeCount()):
            builder.setNode(index, builder.getNode(index).toBuilder().clearDevice().build())
        return builder.build()

    return {
        "dynmsg": lambda: partial(loop, ours().parseFrom(read("wide.pb"))),
        "baseline": lambda: partial(loop, ours().parseFrom(read("narrow.pb"))),
    }


def clear_devices():
    import dynmsg

    def cleared(graph):
        for node in graph.node:
            node.device = ""
        return graph

    return on_bytes(
        "wide.pb",
        lambda cls, data: dynmsg.edit(cls.parseFrom(data), 'node[*].device = ""').toByteArray(),
        lambda cls, data: cleared(cls.FromString(data)).SerializeToString(),
        lambda cls, data: cleared(cls.from_binary(data)).to_binary(),
    )


def format_in(format):
    import dynmsg

    def baseline(cls, data):
        import yaml
        from google.protobuf import json_format, text_format

        if format == "yaml":
            return json_format.ParseDict(yaml.load(data, yaml.CSafeLoader), cls())
        return (text_format if format == "text" else json_format).Parse(data.decode(), cls())

    def protobuf_py(cls, data):
        from protobuf.txtpb import message_from_text

        return message_from_text(cls, data.decode()) if format == "text" else cls.from_json(data)

    file = "wide.pbtxt" if format == "text" else f"wide.{format}"
    contenders = on_bytes(file, lambda cls, data: dynmsg.decode(data, cls, format=format), baseline, protobuf_py)
    return _with_peers(contenders, format, buf(file, format.replace("text", "txtpb"), "binpb"))


def format_out(format):
    import dynmsg

    def baseline(graph):
        import yaml
        from google.protobuf import json_format, text_format

        if format == "yaml":
            return yaml.dump(json_format.MessageToDict(graph), Dumper=yaml.CSafeDumper)
        return text_format.MessageToString(graph) if format == "text" else json_format.MessageToJson(graph)

    def protobuf_py(graph):
        from protobuf.txtpb import message_to_text

        return message_to_text(graph) if format == "text" else graph.to_json()

    contenders = on_graph("wide.pb", lambda graph: dynmsg.encode(graph, format=format), baseline, protobuf_py)
    return _with_peers(contenders, format, buf("wide.pb", "binpb", format.replace("text", "txtpb")))


def _with_peers(contenders, format, buf_convert):
    if format == "yaml":
        del contenders["protobuf-py"]
    return contenders | {"buf": buf_convert}


def examples():
    import dynmsg

    def baseline():
        import tensorflow as tf

        dataset = tf.data.TFRecordDataset(path("examples.tfrecord"))
        return lambda: collections.deque((tf.train.Example.FromString(record.numpy()) for record in dataset), 0)

    def read_all():
        collections.deque(dynmsg.read_records(path("examples.tfrecord"), ours("Example")), 0)

    return {"dynmsg": lambda: read_all, "baseline": baseline}


def long_diff():
    import dynmsg

    def pair(parse):
        tensor = plain("TensorProto")(float_val=range(10_000_000))
        old = tensor.SerializeToString()
        tensor.float_val[5_000_000] = -1
        return parse(old), parse(tensor.SerializeToString())

    def list_both(old, new):
        return list(old.float_val), list(new.float_val)

    return {
        "dynmsg": lambda: partial(dynmsg.diff, *pair(ours("TensorProto").parseFrom)),
        "baseline": lambda: partial(list_both, *pair(plain("TensorProto").FromString)),
    }


def to_numpy():
    def data():
        shape = {"dim": [{"size": 1_000_000}]}
        return plain("TensorProto")(dtype=1, tensor_shape=shape, float_val=range(1_000_000)).SerializeToString()

    def baseline():
        import tensorflow as tf
        from tensorflow.core.framework.tensor_pb2 import TensorProto

        return partial(tf.make_ndarray, TensorProto.FromString(data()))

    return {"dynmsg": lambda: partial(ours("to_numpy"), ours("TensorProto").parseFrom(data())), "baseline": baseline}


BARE_SCRIPT = """
import sys
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
pool = descriptor_pool.DescriptorPool()
for file in descriptor_pb2.FileDescriptorSet.FromString(open(sys.argv[1], "rb").read()).file:
    pool.Add(file)
cls = message_factory.GetMessageClass(pool.FindMessageTypeByName("tensorflow." + sys.argv[2]))
message = cls.FromString(open(sys.argv[3], "rb").read())
"""
DYNMSG = sys.executable, "-m", "dynmsg"


def start_up(*arguments):
    bare = process(sys.executable, "-c", BARE_SCRIPT, inputs.DESCRIPTORS, "SavedModel", path("saved_model.pb"))
    return {"dynmsg": process(*arguments), "baseline": bare}


def all_rows():
    model = path("saved_model.pb")
    script = "import sys, dynmsg.tf; dynmsg.tf.SavedModel.parseFrom(open(sys.argv[1], 'rb').read())"
    return [
        Row("Parse and serialize, wide", 1.1, round_trip("wide.pb")),
        Row("Parse and serialize, heavy", 1.1, round_trip("heavy.pb")),
        Row("Parse, rename a node, serialize, wide", 1.8, rename("wide.pb")),
        Row("Parse, rename a node, serialize, heavy", 1.0, rename("heavy.pb")),
        Row("New version with a node renamed, wide", 1 / 30, new_version("wide.pb")),
        Row("New version with a node renamed, heavy", 1 / 1000, new_version("heavy.pb")),
        Row("Four setters, build, serialize (1,000 times)", 3.0, setters()),
        Row("Walk wide, three getters a node", 3.0, walk()),
        Row("`setNode` loop, ten times the nodes", 14, set_node_loop()),
        Row('Parse wide, `node[*].device = ""`, serialize', 3.0, clear_devices()),
        Row("Text in", 1 / 4, format_in("text")),
        Row("Text out", 1 / 1.5, format_out("text")),
        Row("JSON in", 1.0, format_in("json")),
        Row("JSON out", 1.0, format_out("json")),
        Row("YAML in", 1 / 2, format_in("yaml")),
        Row("YAML out", 1 / 2, format_out("yaml")),
        Row("Read 50,000 Examples", 1 / 8, examples()),
        Row("`to_numpy` of a million `float_val`s", 2.0, to_numpy()),
        Row("`diff` of one changed float among 10 million", 2.0, long_diff()),
        Row("Start, import, parse a SavedModel", 1.4, start_up(sys.executable, "-c", script, model)),
        Row("`dynmsg get` on a SavedModel", 2.5, start_up(*DYNMSG, "get", model, "meta_graphs[0].meta_info_def.tags")),
    ]
