"""Many changes at once: printing them as a diff, and carrying them into a text."""

import io
from functools import partial

import inputs
from contenders import Row, ours
from google.protobuf import text_format

COUNT = 10_000


def stream_of(messages):
    inputs.write_records("changed.tfrecord", messages)
    return inputs.read("changed.tfrecord")


def printed(cls, format, old, new):
    import dynmsg

    before, after = (dynmsg.open(io.BytesIO(data), cls, format=format) for data in (old, new))
    return [str(difference) for difference in before.diff(after)]


def changed(make, change):
    olds, news = make(), make()
    for index, message in enumerate(getattr(news, "node", news)):
        change(message, index)
    return olds, news


def diff_of_records(name, make, change):
    def sides():
        return changed(lambda: list(map(make, range(COUNT))), change)

    def baseline():
        parse, data = inputs.plain(name).FromString, [each.SerializeToString() for side in sides() for each in side]
        return lambda: list(map(parse, data))

    return {"dynmsg": lambda: partial(printed, ours(name), "tfrecord", *map(stream_of, sides())), "baseline": baseline}


def diff_of_nodes(change):
    def sides():
        return [graph.SerializeToString() for graph in changed(partial(inputs.wide, COUNT), change)]

    return {
        "dynmsg": lambda: partial(printed, ours(), "binary", *sides()),
        "baseline": lambda: partial(
            lambda parse, data: list(map(parse, data)), inputs.plain("GraphDef").FromString, sides()
        ),
    }


def relabel(example, index):
    example.features.feature["label"].int64_list.value[0] = index + 10


def drop_name(example, index):
    del example.features.feature["name"]


def new_loss(event, index):
    event.summary.value[0].simple_value = index + 1.5


def rename(node, index):
    node.name = f"layer/node_{index}"


def new_count(node, index):
    node.attr["N"].i = index + 3


def add_input(node, index):
    node.input.append("^start")


def rewrite(statement, name="GraphDef"):
    """All of an edit counts: reading the text, the statement, the checks of the result, and the new text."""

    def text():
        values = [value for index in range(COUNT // 3) for value in inputs.event(index).summary.value]
        message = inputs.wide(COUNT) if name == "GraphDef" else inputs.plain(name)(value=values)
        return text_format.MessageToString(message).encode()

    def edit(cls, data):
        import dynmsg

        dynmsg.open(io.BytesIO(data), cls, format="text").edit(statement).save(io.BytesIO())

    def parse(cls, data):
        import dynmsg

        return dynmsg.decode(data, cls, format="text")

    return {"dynmsg": lambda: partial(edit, ours(name), text()), "baseline": lambda: partial(parse, ours(name), text())}


_STATEMENTS = [
    "node[*].device = /device:CPU:0",
    'node[*].attr["N"].i |= @ + 1',
    "del node[*].device",
    'node[*].attr["shared_name"] = {s: a}',
    "node[*].input += ^block/node_0",
]

ROWS = [
    Row("Printed diff of 10,000 Examples, a value", 25, diff_of_records("Example", inputs.example, relabel)),
    Row("Printed diff of 10,000 Examples, a deleted key", 25, diff_of_records("Example", inputs.example, drop_name)),
    Row("Printed diff of 10,000 Events, a float", 25, diff_of_records("Event", inputs.event, new_loss)),
    Row("Printed diff of 10,000 nodes, a name", 25, diff_of_nodes(rename)),
    Row("Printed diff of 10,000 nodes, a map's value", 25, diff_of_nodes(new_count)),
    Row("Printed diff of 10,000 nodes, an append", 25, diff_of_nodes(add_input)),
    *(
        Row(f"Rewrite of 10,000 nodes, `{statement}`".replace("|", r"\|"), 8, rewrite(statement))
        for statement in _STATEMENTS
    ),
    Row("Rewrite of a Summary, `value[*].simple_value = 1`", 8, rewrite("value[*].simple_value = 1", "Summary")),
]
