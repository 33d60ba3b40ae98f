"""`freeze`, new keys for signatures and variables, and checks of wiring. tests/interop has TensorFlow judge them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from running import run, snapshot
from small_models import constant, floats, placeholder, saved_model, write_model

import dynmsg
from dynmsg import tf


@pytest.fixture(autouse=True)
def model(folder):
    write_model("m")
    keys = "net/w", "net/w/Adam", "net/b", "beta1_power"
    tf.write_checkpoint("c", {key: np.float32([number]) for number, key in enumerate(keys)})


def content(path):
    return {key: array[0] for key, array in tf.Checkpoint(path).items()}


def test_a_frozen_graph_has_constants_for_variables_and_the_keys_as_names():
    tf.rename_output(tf.rename_input("m", "x", "image"), "y", "score").save()
    run("tf", "freeze", "m", "-o", "g.pb")
    graph = dynmsg.read("g.pb")
    assert (graph, tf.check(graph)) == (tf.freeze("m"), [])
    summary = tf.summary(graph)
    assert [[end["name"] for end in summary[side]] for side in ("inputs", "outputs")] == [["image"], ["score"]]
    assert [tf.to_numpy(node.attr["value"].tensor).tolist() for node in graph.node if node.op == "Const"] == [[1, 2]]
    assert not {"VariableV2", "PartitionedCall", "RestoreV2"} & {node.op for node in graph.node}


def test_a_signature_that_assigns_is_not_frozen():
    statements = "meta_graphs[0].graph_def.node[3].op = Assign", "meta_graphs[0].graph_def.node[3].input = [w, call]"
    run("edit", "m", *statements, "-i")
    assert "assigns the variable" in run("tf", "freeze", "m", "-o", "g.pb", status=2).stderr


def test_a_key_changes_and_the_tensor_stays():
    renamed = tf.rename_output(saved_model(), "y", "score").meta_graphs[0].signature_def["serving_default"]
    assert {key: info.name for key, info in renamed.outputs.items()} == {"score": "y:0"}


def test_a_scope_is_renamed_in_one_pass():
    assert tf.rename_variable("c", "^net/(.)", r"student/\1\1", regex=True) == {
        "net/b": "student/bb",
        "net/w": "student/ww",
        "net/w/Adam": "student/ww/Adam",
    }
    assert content("c") == {"student/ww": 0, "student/ww/Adam": 1, "student/bb": 2, "beta1_power": 3}


def test_a_tables_keys_are_not_renamed():
    tf.write_checkpoint("t", {"table/.ATTRIBUTES/table-keys": np.int64([1])})
    assert "leave it out" in run("tf", "rename-variable", "t", "--regex", "^", "new/", "-i", status=2).stderr


def test_keys_may_be_swapped():
    tf.write_checkpoint("pair", {"ab": np.float32([1]), "ba": np.float32([2])})
    tf.rename_variable("pair", "(.)(.)", r"\2\1", regex=True)
    assert content("pair") == {"ba": 1, "ab": 2}


def test_the_optimizers_variables_are_dropped():
    run("tf", "drop-variables", "c", "Adam|_power", "-o", "small")
    assert content("small") == {"net/w": 0, "net/b": 2}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rename-variable", "c", "--regex", "/[wb]$", "/v", "-i"], "'net/v'"),
        (["rename-variable", "c", "--regex", "(", "x", "-i"], "expression"),
        (["rename-variable", "c", "--regex", "net", r"\3", "-i"], "group"),
        (["drop-variables", "c", ".", "-i"], "every variable"),
        (["rename-input", "m", "y", "z", "-i"], "'y'"),
        (["rename-output", "m", "y", "z", "--signature", "predict", "-i"], "'predict'"),
        (["freeze", "m", "--signature", "predict", "-o", "g.pb"], "'predict'"),
        (["freeze", "m", "-o", "m/saved_model.pb"], "saved_model.pb"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, words):
    before = snapshot()
    assert words in run("tf", *arguments, status=2).stderr
    assert snapshot() == before


def test_a_pattern_that_matches_nothing_exits_with_1():
    assert "no variable" in run("tf", "drop-variables", "c", "Momentum", "-i", status=1).stderr
    assert "no variable" in run("tf", "rename-variable", "c", "--regex", "^teacher", "x", "-i", status=1).stderr


def kinds_in(*nodes):
    return [finding["kind"] for finding in tf.check(tf.GraphDef(node=nodes))]


def test_a_cycle_is_a_finding_unless_it_is_a_loop():
    start = placeholder("x", 1), floats("merge", "Merge", "x", "back", N={"i": 2})
    assert kinds_in(*start, floats("back", "Identity", "merge")) == ["cycle"]
    assert kinds_in(*start, floats("back", "NextIteration", "merge")) == []


def test_a_constant_must_have_its_dtype_and_is_no_reference():
    one = constant("one", np.float32(1))
    assert kinds_in(dynmsg.edit(one, 'attr["dtype"].type = DT_INT32')) == ["wrong dtype"]
    assert kinds_in(one, floats("set", "Assign", "one", "one")) == ["no reference"]


def test_a_checkpoint_file_that_names_a_place_that_is_gone_is_a_finding():
    Path("run").mkdir()
    for file in Path().glob("c.*"):
        shutil.copy(file, "run")
    Path("run/checkpoint").write_text('model_checkpoint_path: "later"\n')
    findings = json.loads(run("tf", "check", "run", "--to", "json", status=1).stdout)
    assert [finding["kind"] for finding in findings] == ["missing checkpoint"]
