"""An edit that leaves a model with more findings than it had is refused, and no other."""

import os
from pathlib import Path

import numpy as np
import pytest
from running import run, snapshot
from small_models import constant, floats, node, placeholder, saved_model, write_model

import dynmsg
from dynmsg import onnx, tf
from dynmsg._packs.onnx.models.onnx_inspector import OnnxInspector
from dynmsg._packs.tensorflow.models.tf_inspector import ModelInspector

pytestmark = pytest.mark.usefixtures("folder")

GRAPH = tf.GraphDef(node=[placeholder("x", 2), floats("y", "Abs", "x")])
NET = onnx.ModelProto(
    ir_version=8,
    graph={
        "input": [{"name": "x"}],
        "initializer": [onnx.from_numpy(np.float32([1]), "w")],
        "node": [{"op_type": "Add", "input": ["x", "w"], "output": ["y"]}],
        "output": [{"name": "y"}],
    },
    functions=[{"name": "F", "input": ["i"], "output": ["o"], "node": [{"input": ["i"], "output": ["o"]}]}],
)


def opened(message, name="g.pb"):
    dynmsg.write(name, message)
    return dynmsg.open(name, type(message))


@pytest.mark.parametrize("way", ["save", "convert"])
def test_the_library_refuses_until_it_is_allowed(way):
    write = getattr(opened(GRAPH).edit("del node[0]"), way)
    with pytest.raises(dynmsg.LossError, match="its input 'x' names nothing") as caught:
        write("out.pb")
    assert (caught.value.kind, os.listdir()) == ("broken", ["g.pb"])
    with dynmsg.allow("broken"), pytest.warns(dynmsg.DataWarning, match="names nothing"):
        write("out.pb")
    assert dynmsg.read("out.pb", tf.GraphDef).node == GRAPH.node[1:]


def test_a_function_and_a_replacement_are_judged_too():
    broken = dynmsg.edit(GRAPH, "del node[0]")
    for document in (opened(GRAPH).apply(lambda _: broken), opened(GRAPH, "h.pb").replace(broken)):
        with pytest.raises(dynmsg.LossError):
            document.save()


def test_nothing_reaches_standard_output_but_a_dry_run_shows_the_change():
    dynmsg.write("g.pb", GRAPH)
    assert run("edit", "g.pb", "del node[0]", "--to", "text", status=2).stdout == ""
    result = run("edit", "g.pb", "del node[0]", "--dry-run", status=2)
    assert "- node[0]" in result.stdout
    assert "--allow broken" in result.stderr


def test_a_late_record_of_a_stream_is_named():
    dynmsg.write_records("g.tfrecord", [tf.GraphDef(node=GRAPH.node[:1]), GRAPH])
    before = snapshot()
    assert "record 1" in run("edit", "g.tfrecord", "-t", "GraphDef", "del node[0]", "-i", status=2).stderr
    assert snapshot() == before


def test_old_faults_may_be_renamed_and_moved_but_not_multiplied():
    faulty = opened(tf.GraphDef(node=[floats("y", "Abs", "gone"), node("a", "NoOp"), node("a", "NoOp")]))
    faulty.edit("node[0].name = z", "node[0].input[0] = lost", "move node[0] to node[2]").save("out.pb")
    for statement in ("node[1].input += ^gone", "node += {name: a, op: NoOp}"):
        with pytest.raises(dynmsg.LossError):
            faulty.edit(statement).save("out.pb")


@pytest.mark.parametrize("count", [3, 2000])
def test_one_harmful_change_among_harmless_ones_is_found(count):
    graph = opened(tf.GraphDef(node=[placeholder("x"), *(floats(f"n{i}", "Abs", "x") for i in range(count))]))
    graph.edit("node[*].device = cpu").save("out.pb")
    for harmless in ("node[*].device = cpu", "node[1].device = cpu", "move node[0] to node[1]"):
        with pytest.raises(dynmsg.LossError, match="'gone'"):
            graph.edit(harmless, "node[-1].input[0] = gone").save("out.pb")


@pytest.mark.parametrize(
    ("model", "inspector", "statements"),
    [
        (saved_model(), ModelInspector, ["..(tensorflow.NodeDef).device = cpu", "..tags += gpu"]),
        (NET, OnnxInspector, ["doc_string = a", "graph.node[0].doc_string = b"]),
    ],
)
def test_an_edit_of_what_no_check_reads_runs_none(model, inspector, statements, monkeypatch):
    monkeypatch.setattr(inspector, "findings", lambda *_: pytest.fail("it was checked"))
    assert opened(model).edit(*statements).save("out.pb").changed == 1


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("graph.input[0].name = z", "its input 'x' names nothing"),
        ("graph.output[0].name = z", "the output 'z' names nothing"),
        ("graph.node += {op_type: Abs, input: [y], output: [x]}", "2 values are named 'x'"),
        ("functions[0].input[0] = z", "function 'F'"),
        ("graph.initializer[0].int64_data = [1]", "int64_data has no effect, since raw_data is set"),
    ],
)
def test_an_onnx_model_is_judged(statement, words):
    with pytest.raises(dynmsg.LossError, match=words):
        opened(NET, "m.onnx").edit(statement).save()


def test_an_initializer_may_be_an_inputs_default():
    assert opened(NET, "m.onnx").edit("graph.input += {name: w}").save().is_written


def test_values_without_effect_are_refused_wherever_the_tensor_is():
    tensor = tf.TensorProto(dtype="DT_FLOAT", tensor_content=np.float32(1).tobytes())
    request = dynmsg.bundled("serving")["tensorflow.serving.PredictRequest"]
    holders = {
        "float_val": tensor,
        'attr["value"].tensor.float_val': node("c", "Const", value={"tensor": tensor}),
        'inputs["x"].float_val': request.parseFrom(b"\x12\x0d\x0a\x01x\x12\x08" + tensor.toByteArray()),
    }
    for path, holder in holders.items():
        with pytest.raises(dynmsg.LossError, match="no effect"):
            opened(holder).edit(f"{path} = [2]").save()


def test_a_location_outside_the_folder_is_a_finding_and_stops_no_other_edit():
    entries = [{"key": "location", "value": "../w.bin"}]
    tensor = {"name": "w", "data_type": 1, "dims": [1], "data_location": "EXTERNAL", "external_data": entries}
    Path("m.onnx").write_bytes(dynmsg.edit(NET, ("graph.initializer[0]", tensor)).toByteArray())
    assert "outside" in run("check", "m.onnx", status=1).stderr
    run("edit", "m.onnx", "graph.input[0].name = z", "graph.node[0].input[0] = z", "-i")


def test_an_asset_must_be_there():
    write_model("m")
    statement = "meta_graphs[0].asset_file_def += {filename: words.txt}"
    assert "'words.txt' is not in" in run("edit", "m", statement, "-i", status=2).stderr
    os.mkdir("m/assets")
    Path("m/assets/words.txt").write_text("a")
    run("edit", "m", statement, "-i")


def test_a_signature_that_serving_warms_up_is_not_renamed_unasked():
    write_model("m")
    os.mkdir("m/assets.extra")
    log = dynmsg.bundled("serving")["tensorflow.serving.PredictionLog"]
    dynmsg.write_records("m/assets.extra/tf_serving_warmup_requests", [log(predict_log={"request": {}})])
    assert "warmup" in run("tf", "rename-signature", "m", "serving_default", "p", "-i", status=2).stderr
    run("tf", "rename-node", "m", "x", "image", "-i")


def test_an_attribute_stays_if_a_loader_would_fill_in_another_default():
    graph = tf.GraphDef(node=[constant("w", 1.0), node("y", "MatMul", "w", "w", transpose_a={"b": True})])
    ops = tf.OpList(op=[{"name": "MatMul", "attr": [{"name": "transpose_a", "default_value": {"b": True}}]}])
    assert tf.strip_default_attrs(graph, ops=ops) == graph


def test_an_output_does_not_replace_the_list_of_ops():
    dynmsg.write("g.pb", GRAPH)
    dynmsg.write("ops.pb", tf.OpList(op=[{"name": "Abs"}]))
    before = snapshot()
    run("tf", "strip-default-attrs", "g.pb", "--ops", "ops.pb", "-o", "./ops.pb", status=2)
    assert snapshot() == before
