"""Statements, selections and diffs, against the same job written by hand."""

from functools import partial

from contenders import Row, on_bytes, on_message, ours
from inputs import plain, read, type_of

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


def statement(name, given, loop):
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
    return Row(f"{title}, {name}", 2.0, ours)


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


ROWS = [
    *(statement(name, *each) for each in STATEMENTS for name in NODES),
    *(
        selection(name, *each)
        for each in (('node[op == "AddV2"].name', names_of_additions), ('node[attr["T"].type == 1].op', ops_of_floats))
        for name in ("wide", "model")
    ),
    *(Row(f"`diff` of one changed node, {name}", 2.0, diff_of_one_node(name)) for name in NODES),
    Row("`diff` of one changed float among 10 million", 2.0, long_diff()),
]
