"""Work that must grow about tenfold for ten times the input. Each function prepares a size, and returns the work."""

from functools import partial

import inputs

import dynmsg
from dynmsg.tf import AttrValue, GraphDef, NodeDef


def _graph(nodes):
    return GraphDef.parseFrom(inputs.wide(nodes).SerializeToString())


def _chain(message, count, edit):
    for number in range(count):
        builder = message.toBuilder()
        edit(builder, number)
        message = builder.build()


def _rename(builder, index):
    builder.getNodeBuilder(index).setName("renamed")


def put_attr(count):
    value = AttrValue(i=1)
    return partial(_chain, NodeDef(), count, lambda builder, number: builder.putAttr(str(number), value))


def one_builder(count):
    def work(graph):
        builder = graph.toBuilder()
        for index in range(count):
            _rename(builder, index)
            builder.build()

    return partial(work, _graph(count))


def after_a_removal(count):
    return partial(_chain, _graph(count + 1).toBuilder().removeNode(0).build(), count, _rename)


def required_fields(count):
    from google.protobuf.descriptor_pb2 import UninterpretedOption

    option = dynmsg.from_protobuf(UninterpretedOption())
    return partial(_chain, option, count, lambda builder, _: builder.addName({"name_part": "a", "is_extension": False}))


def refusal(count):
    def work(graph):
        try:
            graph.toByteArray()
        except dynmsg.EncodeError:
            return
        raise AssertionError("a message past 2 GiB was written")

    return partial(work, GraphDef(node=[NodeDef(name="x" * 10**6)] * count))


ROWS = [
    ("n versions, with `putAttr` in each", put_attr, 1000),
    ("`getNodeBuilder(i)` and `build()`, n times on one builder", one_builder, 1000),
    ("n versions after `removeNode(0)`", after_a_removal, 1000),
    ("n versions with required fields", required_fields, 1000),
    ("Refuse to write a message of n MB", refusal, 3000),
]
