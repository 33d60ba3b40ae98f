"""`dynmsg tf` runs the recipes on files, and writes as `edit` does."""

import json

import pytest
from click.testing import CliRunner

import dynmsg
from dynmsg import tf
from dynmsg._cli import commands

OPS = tf.OpList(op=[{"name": "Abs", "attr": [{"name": "fast", "default_value": {"b": False}}]}])
GRAPH = tf.GraphDef(
    node=[
        {"name": "x", "op": "Placeholder", "device": "/device:GPU:0"},
        {"name": "y", "op": "Abs", "input": ["x"], "attr": {"fast": {"b": False}}},
    ]
)
SIGNATURE = {
    "inputs": {"image": {"name": "x:0", "dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": -1}, {"size": 4}]}}},
    "outputs": {"y\x1b": {"name": "y:0", "dtype": "DT_HALF", "tensor_shape": {"unknown_rank": True}}},
    "method_name": "predict",
}
INFO = {"tags": ["serve", "gpu"], "stripped_op_list": OPS}
MODEL = tf.SavedModel(meta_graphs=[{"meta_info_def": INFO, "graph_def": GRAPH, "signature_def": {"s": SIGNATURE}}, {}])


def run(*arguments):
    return CliRunner().invoke(commands, ["tf", *arguments])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model/variables").mkdir(parents=True)
    (tmp_path / "model/variables/variables.index").write_text("weights")
    for name, message in {"model/saved_model.pb": MODEL, "graph.pb": GRAPH, "ops.pbtxt": OPS}.items():
        dynmsg.write(name, message)


def test_signatures_are_a_table_or_json():
    assert run("signatures", "model").stdout == (
        "tags: serve, gpu\n\n"
        "s  (predict)\n"
        "  input   image    DT_FLOAT  [-1, 4]    x:0\n"
        "  output  'y\\x1b'  DT_HALF   any shape  y:0\n\n"
        "tags: none\n"
        "no signatures\n"
    )
    assert json.loads(run("signatures", "model", "--to", "json").stdout) == tf.signatures(MODEL)
    assert run("signatures", "graph.pb").exit_code == 1


@pytest.mark.parametrize(
    ("command", "arguments", "count"),
    [
        ("clear-devices", [], "removed 1 device\n"),
        ("rename-node", ["x", "in"], ""),
        ("rename-signature", ["s", "t"], ""),
        ("strip-default-attrs", [], "removed 1 attribute\n"),
    ],
)
def test_a_command_writes_what_its_function_returns(command, arguments, count, tmp_path):
    expected = getattr(tf, command.replace("-", "_"))(MODEL, *arguments)
    assert run(command, "model", *arguments, "-o", "copy").stderr == count
    assert (dynmsg.read("copy"), (tmp_path / "copy/variables/variables.index").read_text()) == (expected, "weights")
    assert "meta_graphs[0]" in run(command, "model", *arguments, "--dry-run").stdout
    assert dynmsg.read("model") == MODEL
    assert run(command, "model", *arguments, "-i").exit_code == 0
    assert dynmsg.read("model") == expected


def test_a_graph_takes_its_defaults_from_an_op_list():
    result = run("strip-default-attrs", "graph.pb", "--ops", "ops.pbtxt")
    assert not tf.GraphDef.parseFrom(result.stdout_bytes).node[1].attr


def test_a_text_file_keeps_its_layout(tmp_path):
    text = "# My graph.\nnode { name: 'x' op: 'Placeholder' }  # The input.\nnode { name: 'y' input: ['^x'] }\n"
    (tmp_path / "graph.pbtxt").write_text(text)
    assert run("rename-node", "graph.pbtxt", "x", "in").stdout == text.replace("x'", "in'")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rename-node", "graph.pb", "z", "w"], "graph.pb: the graph has no node 'z'"),
        (["rename-node", "graph.pb", "x", "y"], "there is a node 'y' already"),
        (["rename-signature", "model", "t", "u"], "there is no signature 't': there are 's'"),
        (["strip-default-attrs", "graph.pb", "--ops", "absent.pb"], "absent.pb: no such file"),
        (["clear-devices", "ops.pbtxt"], "got tensorflow.OpList"),
    ],
)
def test_a_refusal_changes_nothing(arguments, words):
    result = run(*arguments, "-i")
    assert result.exit_code == 2
    assert words in result.stderr
    assert (dynmsg.read("graph.pb"), dynmsg.read("model")) == (GRAPH, MODEL)
