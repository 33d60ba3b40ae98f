"""Whole commands and whole files. A command's time includes its start-up."""

import collections
import sys

from contenders import DYNMSG, Row, buf, ours, process, script
from inputs import path


def examples():
    import dynmsg

    def baseline():
        import tensorflow as tf

        dataset = tf.data.TFRecordDataset(path("examples.tfrecord"))
        return lambda: collections.deque((tf.train.Example.FromString(record.numpy()) for record in dataset), 0)

    def read_all():
        collections.deque(dynmsg.read_records(path("examples.tfrecord"), ours("Example")), 0)

    return {"dynmsg": lambda: read_all, "baseline": baseline}


def command(baseline, *arguments):
    return {"dynmsg": process(*DYNMSG, *arguments), "baseline": baseline}


def text_edit(file, statement):
    out = path("out.pbtxt")
    return command(buf(file, "txtpb", "txtpb", out), "edit", path(file), statement, "-o", out)


_SMALL, _LARGE, _OUT = path("saved_model.pb"), path("large.pb"), path("out.pb")
_MODEL, _SAVED_MODEL_CLI = path("mobilenet"), (sys.executable, "-m", "tensorflow.python.tools.saved_model_cli")
_SIGNATURE = "--tag_set", "serve", "--signature_def", "serving_default"
_LIST = "import sys, tensorflow as tf; print(tf.train.list_variables(sys.argv[1]))"
_START = "import sys, dynmsg.tf; dynmsg.tf.SavedModel.parseFrom(open(sys.argv[1], 'rb').read())"

ROWS = [
    Row("Read 50,000 Examples", 1 / 8, examples()),
    Row("`dynmsg edit` of one value in text, wide", 1.0, text_edit("wide.pbtxt", "node[25000].op = Changed")),
    Row(
        "`dynmsg edit` of one value in text, by a condition",
        1.0,
        text_edit("wide.pbtxt", 'node[name == "block/node_7"].attr["N"].i = 3'),
    ),
    Row("`dynmsg get`, large", 1 / 4, command(script("get_name", _LARGE), "get", _LARGE, "node[100].name")),
    Row(
        "`dynmsg edit` of one node, large",
        1 / 2,
        command(script("rename", _LARGE, _OUT), "edit", _LARGE, "node[100].name = renamed", "-o", _OUT),
    ),
    Row(
        "`dynmsg edit` of all nodes, large",
        1 / 2,
        command(script("place", _LARGE, _OUT), "edit", _LARGE, "..(tensorflow.NodeDef).device = cpu", "-o", _OUT),
    ),
    Row(
        "`dynmsg tf summary`, model",
        1 / 5,
        command(process(*_SAVED_MODEL_CLI, "show", "--dir", _MODEL, *_SIGNATURE), "tf", "summary", _MODEL),
    ),
    Row(
        "`dynmsg tf variables`, model",
        1 / 5,
        command(process(sys.executable, "-c", _LIST, f"{_MODEL}/variables/variables"), "tf", "variables", _MODEL),
    ),
    Row(
        "Start, import, parse a SavedModel",
        1.4,
        {"dynmsg": process(sys.executable, "-c", _START, _SMALL), "baseline": script("parse_model", _SMALL)},
    ),
    Row(
        "`dynmsg get` on a SavedModel",
        2.5,
        command(script("parse_model", _SMALL), "get", _SMALL, "meta_graphs[0].meta_info_def.tags"),
    ),
]
