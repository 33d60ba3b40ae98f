"""Parsing, building, reading and changing messages through their classes."""

from functools import partial

import costs_schemas
import schema_shapes
from contenders import Row, on_bytes, on_message, ours, peer
from inputs import plain, read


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

    return on_message(file, renamed, copied, lambda graph: renamed_in_place(copy.deepcopy(graph)))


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


def walk_by_getters(graph):
    for node in graph.getNodeList():
        _ = node.getName(), node.getOp(), node.getDevice()


def walk_by_attributes(graph):
    for node in graph.node:
        _ = node.name, node.op, node.device


def nodes_by_builders(graph_class, node_class, attr_class):
    graph = graph_class.newBuilder()
    for index in range(20_000):
        node = node_class.newBuilder().setName(f"node_{index}").setOp("AddV2").addAllInput(["a", "b"])
        graph.addNode(node.putAttr("T", attr_class.newBuilder().setType(1).build()).build())
    return graph.build().toByteArray()


def nodes_by_child_builders(graph_class, node_class, attr_class):
    graph = graph_class.newBuilder()
    for index in range(20_000):
        node = graph.addNodeBuilder().setName(f"node_{index}").setOp("AddV2").addAllInput(["a", "b"])
        node.putAttrBuilderIfAbsent("T").setType(1)
    return graph.build().toByteArray()


def nodes_by_constructors(graph_class, node_class, attr_class):
    nodes = [
        node_class(name=f"node_{index}", op="AddV2", input=["a", "b"], attr={"T": attr_class(type=1)})
        for index in range(20_000)
    ]
    return graph_class(node=nodes).toByteArray()


def nodes_by_dicts(graph_class, node_class, attr_class):
    nodes = [
        {"name": f"node_{index}", "op": "AddV2", "input": ["a", "b"], "attr": {"T": {"type": 1}}}
        for index in range(20_000)
    ]
    return graph_class(node=nodes).toByteArray()


def build_nodes(build):
    def by_hand(cls):
        graph = cls()
        for index in range(20_000):
            graph.node.add(name=f"node_{index}", op="AddV2", input=["a", "b"]).attr["T"].type = 1
        return graph.SerializeToString()

    return {
        "dynmsg": lambda: partial(build, *map(ours, ("GraphDef", "NodeDef", "AttrValue"))),
        "baseline": lambda: partial(by_hand, plain("GraphDef")),
    }


def by_set_node(graph):
    builder = graph.toBuilder()
    for index in range(graph.getNodeCount()):
        builder.setNode(index, builder.getNode(index).toBuilder().clearDevice().build())
    return builder.build()


def by_node_builders(graph):
    builder = graph.toBuilder()
    for index in range(graph.getNodeCount()):
        builder.getNodeBuilder(index).clearDevice()
    return builder.build()


def clear_devices(file, loop):
    def by_hand(cls, data):
        graph = cls.FromString(data)
        for node in graph.node:
            node.ClearField("device")
        return graph.SerializeToString()

    return on_bytes(file, lambda cls, data: loop(cls.parseFrom(data)).toByteArray(), by_hand)


def set_node_growth():
    return {
        "dynmsg": lambda: partial(by_set_node, ours().parseFrom(read("wide.pb"))),
        "baseline": lambda: partial(by_set_node, ours().parseFrom(read("narrow.pb"))),
    }


def first_use_growth():
    prepare = partial(costs_schemas.first_use, schema_shapes.cycle)
    return {"dynmsg": partial(prepare, 2000), "baseline": partial(prepare, 200)}


def to_numpy():
    def data():
        shape = {"dim": [{"size": 1_000_000}]}
        return plain("TensorProto")(dtype=1, tensor_shape=shape, float_val=range(1_000_000)).SerializeToString()

    def baseline():
        import tensorflow as tf
        from tensorflow.core.framework.tensor_pb2 import TensorProto

        return partial(tf.make_ndarray, TensorProto.FromString(data()))

    return {"dynmsg": lambda: partial(ours("to_numpy"), ours("TensorProto").parseFrom(data())), "baseline": baseline}


ROWS = [
    Row("Parse and serialize, wide", 1.1, round_trip("wide.pb")),
    Row("Parse and serialize, heavy", 1.1, round_trip("heavy.pb")),
    Row("Parse, rename a node, serialize, wide", 1.8, rename("wide.pb")),
    Row("Parse, rename a node, serialize, heavy", 1.0, rename("heavy.pb")),
    Row("New version with a node renamed, wide", 1 / 30, new_version("wide.pb")),
    Row("New version with a node renamed, heavy", 1 / 1000, new_version("heavy.pb")),
    Row("Four setters, build, serialize (1,000 times)", 1.6, setters()),
    *(
        Row(f"Walk by {name}, {file}", 2.0, on_message(f"{file}.pb", walk, walk_by_attributes, walk_by_attributes))
        for name, walk in (("getters", walk_by_getters), ("attributes", walk_by_attributes))
        for file in ("wide", "frozen")
    ),
    Row("Build 20,000 nodes by builders, serialize", 4.0, build_nodes(nodes_by_builders)),
    Row("Build them by child builders", 4.0, build_nodes(nodes_by_child_builders)),
    Row("Build them by constructors", 4.0, build_nodes(nodes_by_constructors)),
    Row("Build them from dicts", 4.0, build_nodes(nodes_by_dicts)),
    Row("Parse, `setNode` loop, serialize, wide", 3.0, clear_devices("wide.pb", by_set_node)),
    Row("Parse, `setNode` loop, serialize, frozen", 3.0, clear_devices("frozen.pb", by_set_node)),
    Row("Parse, `getNodeBuilder` loop, serialize, wide", 3.0, clear_devices("wide.pb", by_node_builders)),
    Row("`setNode` loop, ten times the nodes", 14, set_node_growth()),
    Row("First use of 2,000 types, against 200", 15, first_use_growth()),
    Row("`to_numpy` of a million `float_val`s", 2.0, to_numpy()),
]
