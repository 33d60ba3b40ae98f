"""Statements, selections and diffs, against the same job written by hand."""

import io
import re
from functools import partial

from contenders import Row, on_bytes, on_message, ours
from google.protobuf import text_format
from inputs import plain, read, type_of, wide

import dynmsg

# By input: the path of its nodes. A SavedModel of TensorFlow 2 has nearly all of them in functions.
NODES = {"wide": "node", "frozen": "node", "model": "meta_graphs[0].graph_def.library.function[*].node_def"}


def lists_of_nodes(message, everywhere=False):
    """Return the lists that `NODES` names, or with `everywhere` all lists of nodes."""
    is_model = message.DESCRIPTOR.name == "SavedModel"
    graph = message.meta_graphs[0].graph_def if is_model else message
    in_functions = [function.node_def for function in graph.library.function]
    return [graph.node, *in_functions] if everywhere else in_functions if is_model else [graph.node]


def clear_device(nodes):
    for node in nodes:
        node.device = ""


def move_additions(nodes):
    for node in nodes:
        if node.op == "AddV2":
            node.device = "/device:CPU:0"


def set_type(nodes):
    for node in nodes:
        if "T" in node.attr:
            node.attr["T"].type = 19


def delete_type(nodes):
    for node in nodes:
        if "T" in node.attr:
            del node.attr["T"]


def add_input(nodes):
    for node in nodes:
        node.input.append("^start")


def number_nodes(nodes):
    for node in nodes:
        node.name = "copy/" + node.name


STATEMENTS = [
    ('..(tensorflow.NodeDef).device = ""', clear_device),
    ('node[*].device = ""', clear_device),
    ('node[:].device = ""', clear_device),
    ('node[op == "AddV2"].device = /device:CPU:0', move_additions),
    ('node[*].attr["T"].type = DT_HALF', set_type),
    ('del node[*].attr["T"]', delete_type),
    ("node[*].input += ^start", add_input),
    (("node[*].name", lambda name: "copy/" + name), number_nodes),
]


def name_by_op(nodes):
    for node in nodes:
        node.name = node.op + "/" + node.name


def double_sizes(nodes):
    for node in nodes:
        if "N" in node.attr:
            node.attr["N"].i = node.attr["N"].i * 2 + 1


def move_prefix(nodes):
    for node in nodes:
        node.name = re.sub("^block/", "layer/", node.name)


COMPUTED = [
    ('node[*].name |= "copy/" + @', number_nodes),
    ('node[*].name |= ^.op + "/" + @', name_by_op),
    ('node[*].attr["N"].i |= @ * 2 + 1', double_sizes),
    ('node[*].name |= sub(@, "^block/", "layer/")', move_prefix),
]


def statement(name, given, loop, target=2.0):
    text = given if isinstance(given, str) else given[0]
    path = text.replace("node[", NODES[name] + "[")
    given = path if isinstance(given, str) else (path, given[1])

    def by_hand(cls, data):
        message = cls.FromString(data)
        for nodes in lists_of_nodes(message, everywhere=text.startswith("..")):
            loop(nodes)
        return message.SerializeToString()

    title = f"`{text}`" if isinstance(given, str) else f"`{text}` by a function"
    ours = on_bytes(f"{name}.pb", lambda cls, data: dynmsg.edit(cls.parseFrom(data), given).toByteArray(), by_hand)
    return Row(f"{title}, {name}".replace("|", r"\|"), target, ours)


def names_of_additions(message):
    return [node.name for nodes in lists_of_nodes(message) for node in nodes if node.op == "AddV2"]


def ops_of_floats(message):
    lists = lists_of_nodes(message)
    return [node.op for nodes in lists for node in nodes if "T" in node.attr and node.attr["T"].type == 1]


def selection(name, text, by_hand):
    def select(message):
        return [match.value for match in dynmsg.select(message, text.replace("node[", NODES[name] + "["))]

    return Row(f"`select` of `{text}`, {name}", 3.0, on_message(f"{name}.pb", select, by_hand))


def diff_of_one_node(name):
    file, type_name = f"{name}.pb", type_of(f"{name}.pb")

    def pair():
        message = plain(type_name).FromString(read(file))
        nodes = max(lists_of_nodes(message), key=len)
        nodes[len(nodes) // 2].op = "Changed"
        return read(file), message.SerializeToString()

    return {
        "dynmsg": lambda: partial(dynmsg.diff, *map(ours(type_name).parseFrom, pair())),
        "baseline": lambda: partial(lambda cls, *both: list(map(cls.FromString, both)), plain(type_name), *pair()),
    }


def long_diff():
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


def merge_of_texts(changes, conflicts=0, are_lines_shared=False):
    """Each side changes so many of 10,000 nodes, adds one, and removes an input. The baseline parses all three."""

    def texts():
        graphs = [wide(10_000) for _ in range(3)]
        for number, graph in enumerate(graphs[1:]):
            for node in graph.node[5 :: 10_000 // changes]:
                setattr(node, ("op", "device")[number], "changed")
            for node in graph.node[7 : 7 + conflicts]:
                node.op = f"Side{number}"
            graph.node.add(name=f"new_{number}", op="NoOp")
            graph.node[100 + number].input.pop()
        one_line = {"as_one_line": True} if are_lines_shared else {}
        nodes = ([text_format.MessageToString(node, **one_line) for node in graph.node] for graph in graphs)
        joint = " " if are_lines_shared else "\n"
        return ["".join(f"node {{{joint}{node}}}\n" for node in side).encode() for side in nodes]

    def merge(texts):
        base, own, other = (dynmsg.open(io.BytesIO(text), ours(), format="text") for text in texts)
        merged, paths = own.merge(base, other)
        assert len(paths) == conflicts
        merged.save(io.BytesIO())

    def parse(texts):
        return [dynmsg.decode(text, ours(), format="text") for text in texts]

    return {"dynmsg": lambda: partial(merge, texts()), "baseline": lambda: partial(parse, texts())}


ROWS = [
    *(statement(name, *each) for each in STATEMENTS for name in NODES),
    *(statement("wide", *computed, target=3.0) for computed in COMPUTED),
    Row("Merge of three texts, 10 changes each", 10, merge_of_texts(10)),
    Row("Merge of three texts, 1,000 changes each", 10, merge_of_texts(1000)),
    Row("Merge of three texts, 10 changes each on the same lines", 10, merge_of_texts(10, are_lines_shared=True)),
    Row("Merge of three texts, 10 changes each and a conflict", 10, merge_of_texts(10, conflicts=1)),
    *(
        selection(name, *each)
        for each in (('node[op == "AddV2"].name', names_of_additions), ('node[attr["T"].type == 1].op', ops_of_floats))
        for name in ("wide", "model")
    ),
    *(Row(f"`diff` of one changed node, {name}", 2.0, diff_of_one_node(name)) for name in NODES),
    Row("`diff` of one changed float among 10 million", 2.0, long_diff()),
]
