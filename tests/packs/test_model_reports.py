"""Summaries, diffs and checks of whole models, and the reports on Examples and events."""

import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from running import run
from small_models import constant, floats, node, placeholder, saved_model, write_model

import dynmsg
from dynmsg import tf
from dynmsg._cli.tf import datasets
from dynmsg._packs.tensorflow.graphs.op_registry import bundled_op, bundled_ops

pytestmark = pytest.mark.usefixtures("folder")


def test_a_summary_counts_only_what_inference_needs():
    write_model("m")
    summary = json.loads(run("tf", "summary", "m", "--to", "json").stdout)
    assert summary["inputs"] == [{"name": "x", "dtype": "DT_FLOAT", "shape": [1, 2]}]
    assert summary["ops"] == {"PartitionedCall": 2, "Mul": 1, "Placeholder": 1, "Relu": 1, "VariableV2": 1}
    assert (summary["parameters"], summary["largest"][0]["name"]) == (2, "w")
    assert dynmsg.open("m").info().items() >= {"variables": 1, "parameters": 2, "largest": summary["largest"]}.items()


def test_without_a_signature_the_outputs_are_a_guess_that_leaves_training_out():
    nodes = [placeholder("x", 2), constant("w", np.ones(2, "f")), constant("axis", 0), floats("y", "Mul", "x", "w")]
    dynmsg.write("graph.pb", tf.GraphDef(node=[*nodes, floats("gradients/y", "Neg", "y"), node("own", "MyOp", "y")]))
    summary = tf.summary("graph.pb")
    assert summary["outputs"] == [{"name": "own", "dtype": None, "shape": None}]
    assert (summary["parameters"], summary["custom_ops"]) == (2, ["MyOp"])
    assert "a guess" in run("tf", "summary", "graph.pb").stdout


def test_numbers_and_order_do_not_count():
    write_model("a", 1)
    write_model("b", 48)
    assert run("tf", "diff", "a", "b").stdout == ""
    run("diff", "a", "b", status=1)


def test_the_ids_of_objects_do_not_count_but_their_names_do():
    def with_objects(first, second):
        variables = {first: {"variable": {"dtype": "DT_FLOAT"}}, second: {"variable": {"dtype": "DT_HALF"}}}
        root = {"children": [{"local_name": "a", "node_id": first}, {"local_name": "b", "node_id": second}]}
        return dynmsg.edit(saved_model(), ("meta_graphs[0].object_graph_def.nodes", [root, variables[1], variables[2]]))

    assert tf.diff(with_objects(1, 2), with_objects(2, 1)) == []
    swapped = dynmsg.edit(with_objects(1, 2), ("..children[*].node_id", lambda number: 3 - number))
    assert [change["place"] for change in tf.diff(with_objects(1, 2), swapped)] == ["object root/a", "object root/b"]


@pytest.mark.parametrize(
    ("statement", "part", "place"),
    [
        ("..node_def[op == Relu].op = Elu", "structure", "function __inference_inner_1, node dense_1/Relu"),
        ('..node[name == "y"].input = [w, call]', "structure", "node y"),
        ('..outputs["y"].dtype = DT_HALF', "signatures", "signature serving_default"),
        ("..tags += gpu", "signatures", "tags"),
    ],
)
def test_one_change_in_another_export_is_one_difference(statement, part, place):
    (change,) = tf.diff(saved_model(1), dynmsg.edit(saved_model(48), statement))
    assert (change["part"], change["place"]) == (part, place)


def test_weights_compare_by_value_in_both_diffs():
    write_model("a")
    write_model("b", weights=(1, 2.25))
    (change,) = tf.diff("a", "b")
    assert (change["part"], change["differing"], change["largest"]) == ("weights", 1, 0.25)
    for command in (["diff"], ["tf", "diff"]):
        assert "~ variable w: 1 of 2 values differs, by 0.25" in run(*command, "a", "b", status=1).stdout
        run(*command, "a", "b", "--tolerance", "0.3")
    assert "a patch cannot hold" in run("diff", "a", "b", "--patch", status=2).stderr
    run("tf", "diff", "a/variables", "b/variables/variables", status=1)
    os.unlink("b/variables/variables.data-00000-of-00001")
    assert "no such file" in run("diff", "a", "b", status=2).stderr


def test_constants_compare_by_value_and_a_bare_graphs_names_count():
    old = tf.GraphDef(node=[constant("w_1", np.float32([1, 2]))])
    listed = dynmsg.edit(old, "del ..tensor_content", "..tensor.float_val = [1, 2]")
    assert tf.diff(old, listed) == []
    assert [change["part"] for change in tf.diff(old, dynmsg.edit(listed, "..tensor.values[0] = 3"))] == ["weights"]
    assert len(tf.diff(old, dynmsg.edit(old, "node[0].name = w_2"))) == 2


@pytest.mark.parametrize(
    ("statement", "kind", "words"),
    [
        ('del ..node[name == "call"]', "dangling input", "node 'y': its input 'call' names nothing"),
        ('..node[name == "y"].input[0] = call:1', "dangling input", "'call:1'"),
        ('..node[name == "y"].input += ^gone', "dangling input", "'^gone'"),
        ('..node[name == "y"].attr["_class"] = {list: {s: ["loc:@gone"]}}', "dangling input", "device of 'gone'"),
        ("..node_def[op == Relu].input[0] = z", "dangling input", "of the function '__inference_inner_1'"),
        ("..node_def[op == Relu].name = z", "dangling input", "the output 'dense_1/Relu:activations:0'"),
        ("meta_graphs[0].graph_def.node += {name: y, op: NoOp}", "repeated name", "2 nodes"),
        ("del ..function[1]", "missing function", "'__inference_inner_1'"),
        ('..outputs["y"].name = z:0', "dangling signature", "its output 'y' is 'z:0'"),
        ('..node[name == "keys"]..tensor.values[0] = v', "missing variable", "'v' is not in the checkpoint"),
        ('..attr["dtypes"].list.type[0] = DT_HALF', "wrong variable", "DT_HALF in the graph"),
        ('..node[name == "keys"]..tensor.shape = []', None, None),
        ('..node[name == "file"]..tensor.string_val += b', "bad tensor", "at most 1 values"),
        ('..node[name == "file"]..tensor.tensor_content = "\\x01a"', "bad tensor", "string_val has no effect"),
    ],
)
def test_an_edit_is_refused_for_what_check_would_find(statement, kind, words):
    write_model("m")
    if kind:
        assert words in run("edit", "m", statement, "-i", status=2).stderr
        assert dynmsg.read("m") == saved_model()
    warned = run("edit", "m", statement, "-i", "--allow", "broken").stderr
    assert [each["kind"] for each in tf.check("m")] == [kind] * bool(kind)
    assert ("warning" in warned) == bool(kind)
    if kind:
        assert words in warned
        assert words in run("check", "m", status=1).stderr
        assert words in run("tf", "check", "m", status=1).stdout
        assert "warning" not in run("edit", "m", "..tags += again", "-i").stderr


def test_check_reads_the_checkpoint():
    write_model("m")
    Path("m/variables/variables.data-00000-of-00001").write_bytes(bytes(8))
    assert [each["kind"] for each in tf.check("m")] == ["damaged checkpoint"]
    os.unlink("m/variables/variables.index")
    assert [each["kind"] for each in tf.check("m")] == ["missing variable"]


def test_each_bundled_op_is_found_by_its_name():
    assert all(bundled_op(op.name) == op for op in bundled_ops().op)


def test_an_older_runtimes_lacks_say_whether_stripping_cures_them():
    flags = {"transpose_a": {"b": True}, "transpose_b": {"b": False}}
    graph = tf.GraphDef(node=[placeholder("x"), floats("y", "MatMul", "x", "x", **flags), floats("z", "Relu", "y")])
    old = dynmsg.edit(bundled_ops(), "del op[name == Relu]", 'del op[name == MatMul].attr[name =~ "transpose"]')
    found = [(each["message"].split("'")[1], each["is_cured_by_stripping"]) for each in tf.check(graph, ops=old)]
    assert found == [("transpose_a", False), ("transpose_b", True), ("Relu", False)]
    assert [each["is_cured_by_stripping"] for each in tf.check(tf.strip_default_attrs(graph), ops=old)] == [False] * 2


def test_features_have_the_figures_that_numpy_gives():
    rng = random.Random(0)
    rows = [[rng.gauss(0, number) for _ in range(number % 4 + 1)] for number in range(4000)]
    examples = [tf.example_from_dict({"x": row, "n": len(row)}) for row in rows]
    n, s, x = tf.features([*examples, tf.example_from_dict({"x": [math.nan], "s": ["a", "b"]})])
    values = np.concatenate(rows).astype("float32")
    assert (x["records"], x["lengths"], x["not_finite"]) == (4001, [1, 4], 1)
    assert [x["min"], x["max"], x["mean"]] == pytest.approx([values.min(), values.max(), values.mean(dtype=float)])
    start, width, counts = x["histogram"].values()
    assert counts == np.histogram(values, start + width * np.arange(len(counts) + 1))[0].tolist()
    assert n["histogram"] == {"start": 1, "width": 1, "counts": [1000] * 4}
    assert (s["kind"], s["lengths"], s["mean"]) == ("bytes", [2, 2], None)
    with pytest.warns(dynmsg.DataWarning, match="2 kinds"):
        assert len(tf.features([tf.example_from_dict({"x": 1}), tf.example_from_dict({"x": 0.5})])) == 2


@pytest.mark.usefixtures("samples")
def test_scalars_come_from_both_kinds_of_summary_in_every_run():
    def event(step, tag, **more):
        return tf.Event(step=step, summary={"value": [{"tag": tag, "tensor": np.float32(0.1), **more}]})

    marked = {"metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    dynmsg.write_records("logs/events.out.tfevents.1", [event(1, "rate", **marked), event(2, "rate"), event(2, "text")])
    rows = [(row["run"], row["tag"], row["step"], row["value"]) for row in tf.scalars("logs")]
    assert rows == [(".", "rate", 1, 0.1), (".", "rate", 2, 0.1), *(("train", "loss", n, 0.5**n) for n in range(3))]
    assert tf.scalars("logs").table().to_pylist() == list(tf.scalars("logs"))
    assert "logs/train,loss,0," in run("tf", "scalars", "logs/train", "logs/events.out.tfevents.1", "--to=csv").stdout
    assert len(list(tf.scalars(["logs", "logs/train"]))) == len(rows)
    assert "no event files" in run("tf", "scalars", "model", status=2).stderr


def test_a_step_that_is_not_one_number_does_not_end_the_curve():
    marked, described = {"plugin_data": {"plugin_name": "scalars"}}, {"summary_description": "the loss"}
    values = [([1], marked), ([1, 2], None), ([3], described), ([], None), ([5], None)]
    summaries = ({"value": [{"tag": "loss", "tensor": np.float32(v), "metadata": notes}]} for v, notes in values)
    dynmsg.write_records("a.tfevents.1", [tf.Event(step=n, summary=summary) for n, summary in enumerate(summaries)])
    with pytest.warns(dynmsg.DataWarning, match="at step 1") as warned:
        assert [(row["step"], row["value"]) for row in tf.scalars("a.tfevents.1")] == [(0, 1), (2, 3), (4, 5)]
    assert len(warned) == 1


def test_a_sparkline_stays_short_and_marks_what_is_not_finite():
    curve = datasets._Curve()
    for step in range(1000):
        curve.add(step, step if step < 999 else math.nan)
    steps, line, *figures = curve.cells()
    assert (steps, figures) == ("0-999", ["nan", "0", "998"])
    assert (len(line), line[0], line[-2:]) == (32, "▁", "█!")


@pytest.mark.usefixtures("samples")
def test_a_tensorflow_file_loads_no_other_packs_schema_and_a_star_import_hides_nothing():
    code = """from dynmsg import *
from dynmsg.tf import *
read("graph.pb"), list(read_records("train.tfrecord"))
print(diff.__module__.split(".")[1], [name for name, pack in packs().items() if pack._schema])"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"_paths ['tensorflow']"


@pytest.mark.parametrize("name", ["tensorflow.GraphDef", "onnx.ModelProto"])
def test_a_namesake_in_a_users_schema_is_not_taken_for_a_model(name):
    package, short = name.split(".")
    Path("own.proto").write_text(f'syntax = "proto3"; package {package}; message {short} {{ string title = 1; }}')
    Path("own.txtpb").write_text('title: "a"')
    assert "warning" not in run("edit", "own.txtpb", "-s", "own.proto", "title = bcd", "-i").stderr
