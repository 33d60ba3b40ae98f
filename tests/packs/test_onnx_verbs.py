"""The commands and functions for ONNX models. tests/interop has onnxruntime run what they give."""

import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from running import run, snapshot
from small_onnx import branching, graph, model, node, value

import dynmsg
from dynmsg import onnx

NET, ROW = branching(), np.arange(300, dtype="float32")


@pytest.fixture(autouse=True)
def net(folder):
    dynmsg.write("m.onnx", NET)


def values_at(message, path):
    return [match.value for match in dynmsg.select(message, path)]


def ops_of(message):
    return values_at(message, "..(onnx.NodeProto).op_type")


def test_the_summary_counts_weights_in_every_scope_but_no_shapes():
    summary = json.loads(run("onnx", "summary", "m.onnx", "--to", "json").stdout)
    assert summary == onnx.summary(NET) == onnx.summary(dynmsg.open("m.onnx"))
    assert summary["inputs"][0] == {"name": "x", "dtype": "FLOAT", "shape": [1, 300]}
    assert (summary["parameters"], summary["ops"]["Mul"], summary["opsets"]["local"]) == (900, 2, 1)


@pytest.mark.parametrize(
    ("statement", "kind", "is_refused"),
    [
        ("graph.node[0].input[0] = d", "cycle", True),
        ("graph.node[0].op_type = Mull", "unknown op", True),
        ("del graph.node[0].input[1]", "wrong inputs or outputs", True),
        ("del graph.node[1].attribute[0]", "bad attribute", True),
        ("graph.node[1].attribute[0].g.node[0].input[0] = nothing", "dangling input", True),
        ("graph.node[:2].name = twin", "repeated name", True),
        ("del opset_import[1]", "missing opset", True),
        ("move graph.node[0] to graph.node[4]", "nodes out of order", False),
        ("del graph.output[0].type", "missing type", False),
    ],
)
def test_a_finding_stops_an_edit_unless_the_model_still_runs(statement, kind, is_refused):
    assert onnx.check(NET) == []
    assert kind in [finding["kind"] for finding in onnx.check(dynmsg.edit(NET, statement))]
    run("edit", "m.onnx", statement, "-i", status=2 if is_refused else 0)
    run("onnx", "check", "m.onnx", status=0 if is_refused else 1)


def test_a_rename_reaches_into_branches():
    renamed = onnx.rename(NET, "x", "image")
    assert values_at(renamed, "..(onnx.NodeProto)[op_type in [Neg, Mul]].input[0]") == ["image", "image", "p"]
    assert (renamed.graph.input[0].name, onnx.check(renamed)) == ("image", [])


def test_a_recipe_takes_a_path_or_a_document_and_writes_nothing_until_it_is_saved():
    before = snapshot()
    document = onnx.rename(onnx.bypass("m.onnx", "op_type == Identity"), "x", "image")
    assert snapshot() == before
    document.save("new.onnx")
    assert dynmsg.read("new.onnx") == onnx.rename(onnx.bypass(NET, "op_type == Identity"), "x", "image")


@pytest.mark.parametrize(("size", "first"), [("8", 8), ("N", "N")])
def test_a_batch_size_goes_through_branches_and_functions_to_a_reshape(size, first):
    changed = onnx.set_shape(NET, "x", f"{size},300")
    assert onnx.summary(changed)["outputs"][0]["shape"] == [first, 2, 150]
    assert onnx.weights(changed, "to").tolist() in ([first, 2, 150], [-1, 2, 150], [0, 2, 150])
    assert onnx.summary(onnx.set_shape(onnx.set_shape(NET, "x", "N,300"), dims={"N": 4}))["outputs"][0]["shape"][0] == 4


def test_extract_drops_the_weights_functions_and_inputs_that_are_not_needed():
    head = onnx.extract(NET, "a:float[1,300]")
    assert (ops_of(head), values_at(head, "graph.initializer[*].name")) == (["Mul"], ["w"])
    assert values_at(head, "graph.input[*].name") == ["x"]
    tail = onnx.extract(NET, inputs="b:float[1,300]")
    assert ops_of(tail) == ["Scale", "Reshape", "Identity", "Constant", "Mul"]
    assert onnx.check(head) == onnx.check(tail) == []


def test_bypass_keeps_the_names_of_the_outputs():
    lean = onnx.bypass(NET, "op_type == Identity")
    assert "Identity" not in ops_of(lean)
    assert (lean.graph.node[-1].output, values_at(lean, "..(onnx.NodeProto)[op_type == Add].input[0]")) == (
        ["y"],
        ["a"],
    )


def test_a_diff_passes_over_order_and_storage():
    statements = "move graph.initializer[0] to graph.initializer[1]", "graph.value_info += {name: a}"
    onnx.move_weights(dynmsg.open("m.onnx").edit(*statements), external="w.bin").save("same.onnx")
    run("onnx", "diff", "m.onnx", "same.onnx")
    (change,) = onnx.diff(NET, dynmsg.edit(NET, "graph.initializer[0].values[7] = 7.5"))
    assert (change["part"], change["differing"], change["largest"]) == ("weights", 1, 0.5)
    assert onnx.diff(NET, dynmsg.edit(NET, "graph.initializer[0].values[7] = 7.5"), tolerance=0.5) == []


def test_a_long_diff_fits_a_screen():
    def chain(op):
        nodes = [node(op, f"v{index}", f"v{index + 1}") for index in range(200)]
        dynmsg.write(f"{op}.onnx", model(graph(nodes, [value("v0", 1)], [value("v200", 1)])))
        return f"{op}.onnx"

    assert len(run("onnx", "diff", chain("Relu"), chain("Tanh"), status=1).stdout.splitlines()) < 50
    assert len(run("onnx", "diff", "Relu.onnx", "Tanh.onnx", "--all", status=1).stdout.splitlines()) > 200


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rename", "x", "s"], "taken"),
        (["rename", "xx", "z"], "did you mean"),
        (["rename", "x", ""], "empty"),
        (["set-shape", "x", "1,2,150"], "2"),
        (["set-shape", "x", "1,200"], "--allow guess"),
        (["set-shape", "x", "1x3x300"], "expected a shape"),
        (["set-shape", "--dim", "N=4"], "'N'"),
        (["extract", "--outputs", "s"], "'s'"),
        (["extract", "--outputs", "y:int64"], "is FLOAT"),
        (["extract", "--outputs", "a:float16[1,300]"], "is FLOAT"),
        (["bypass", "op_type == Reshape"], "shape"),
        (["move-weights", "--external", "../w.bin"], "beside the model"),
        (["move-weights", "--external", "m.onnx"], "m.onnx"),
        (["move-weights"], "inline"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, words):
    before = snapshot()
    assert words in run("onnx", arguments[0], "m.onnx", *arguments[1:], "-i", status=2).stderr
    assert snapshot() == before


def test_weights_move_out_and_in():
    run("onnx", "move-weights", "m.onnx", "--external", "w.bin", "-o", "out.onnx")
    assert sorted(np.fromfile("w.bin", "float32").reshape(3, 300)[:, 0]) == [0, 1, 2]
    assert os.path.getsize("out.onnx") < 1000
    run("onnx", "move-weights", "out.onnx", "--inline", "-i")
    os.remove("w.bin")
    assert onnx.diff("m.onnx", "out.onnx") == []


def test_a_data_file_is_never_rewritten():
    Path("taken.bin").write_bytes(b"someone else's")
    run("onnx", "move-weights", "m.onnx", "--external", "taken.bin", "-i", status=2)
    run("onnx", "move-weights", "m.onnx", "--external", "m.onnx.data", "-i")
    before = snapshot()
    run("edit", "m.onnx", "graph.initializer[0].values[0] = 5", "-i")
    assert {path.name for path, content in snapshot().items() if before.get(path) != content} == {
        "m.onnx",
        "m.1.onnx.data",
    }
    assert onnx.weights("m.onnx", "w").tolist() == [5, *ROW[1:]]


def test_a_small_part_does_not_take_a_large_data_file_along():
    onnx.move_weights(dynmsg.open("m.onnx").replace(branching(200_000)), external="all.bin").save()
    os.mkdir("part")
    run("onnx", "extract", "m.onnx", "--outputs", "a:float[1,200000]", "-o", "part/a.onnx")
    assert os.path.getsize("part/a.onnx.data") == 800_000
    assert (sorted(os.listdir("part")), onnx.weights("part/a.onnx", "w")[-1]) == (["a.onnx", "a.onnx.data"], 199_999)


@pytest.mark.parametrize("is_external", [False, True])
def test_no_command_reads_a_whole_tensor(is_external):
    """Each of the three has 16 MB, so the file is large enough to keep them."""
    dynmsg.write("m.onnx", branching(4_000_000))
    if is_external:
        run("onnx", "move-weights", "m.onnx", "--external", "w.bin", "-i")
    for arguments in (
        ["edit", "m.onnx", "graph.initializer[0].values[-1] = 1", "-o", "new.onnx"],
        ["onnx", "diff", "m.onnx", "new.onnx", "--tolerance", "1"],
        ["onnx", "weights", "new.onnx", "-o", "w.npz"],
        ["onnx", "set-weights", "m.onnx", "w.npz", "-i"],
        ["onnx", "set-shape", "m.onnx", "x", "N,4000000", "-i"],
    ):
        tracemalloc.start()
        run(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 15_000_000, arguments
    assert onnx.weights("m.onnx", "w")[-2:].tolist() == [3_999_998, 1]


def test_a_recipe_on_a_path_takes_its_arguments_at_the_call():
    array = ROW + 5
    changed = onnx.set_weights("m.onnx", {"w": array})
    array[:] = 0
    assert onnx.weights(changed, "w")[0] == 5
    with pytest.raises(dynmsg.NotFoundError):
        onnx.rename("m.onnx", "nothing", "z")


def test_another_inputs_free_size_is_not_taken_for_the_batch():
    inputs = [value("x", 1, 4), value("known", "M", 4)]
    with pytest.raises(dynmsg.LossError):
        onnx.set_shape(model(graph([node("Sub", "known x", "y")], inputs, [value("y", "M", 4)])), "x", "N,4")
    product = graph([node("MatMul", "x w", "y")], [value("x", 1, 4), value("w", 4, 3)], [value("y", 1, 3)])
    assert onnx.summary(onnx.set_shape(model(product), "x", "4,4"))["outputs"][0]["shape"] == [4, 3]


def test_a_name_that_stood_for_two_sizes_leaves_no_false_shape():
    doubled = dynmsg.edit(node("Concat", "x x", "y"), "attribute += {name: axis, type: INT, i: 0}")
    fixed = onnx.set_shape(model(graph([doubled], [value("x", "N")], [value("y", "N")])), dims={"N": 3})
    assert onnx.summary(fixed)["outputs"][0]["shape"] == [6]


def test_a_long_list_of_sizes_stays_inside():
    dynmsg.write("m.onnx", model(graph([], [], [], sizes=np.ones(500, "int64"), w=ROW)))
    run("onnx", "move-weights", "m.onnx", "--external", "w.bin", "-i")
    assert Path("w.bin").read_bytes() == ROW.tobytes()


def test_a_sparse_weights_values_do_not_pass_for_the_weight():
    stored = {"values": onnx.from_numpy(np.float32([5]), "s"), "indices": onnx.from_numpy(np.int64([2])), "dims": [4]}
    sparse = dynmsg.edit(NET, ("graph.sparse_initializer", "+=", [stored]))
    assert onnx.weights(sparse, "s/sparse_values").tolist() == [5]
    with pytest.raises(dynmsg.NotFoundError, match="s/sparse_values"):
        onnx.weights(sparse, "s")


def test_pruning_keeps_the_scale_that_an_annotation_names():
    note = "{tensor_name: a, quant_parameter_tensor_names: [{key: SCALE_TENSOR, value: scale}]}"
    scale = ("graph.initializer", "+=", onnx.from_numpy(np.float32(2), "scale"))
    assert onnx.weights(onnx.extract(dynmsg.edit(NET, scale, f"graph.quantization_annotation += {note}")), "scale") == 2


def test_a_field_that_is_set_to_nothing_is_no_difference():
    assert onnx.diff(NET, dynmsg.edit(NET, 'domain = ""', "model_version = 0", 'graph.input[0]..denotation = ""')) == []


def test_data_types_go_by_name_in_paths():
    assert values_at(NET, "..(onnx.TensorProto)[data_type == INT64].name") == ["to"]
    changed = dynmsg.edit(NET, "graph.input[0].type.tensor_type.elem_type = FLOAT16")
    assert changed.graph.input[0].type.tensor_type.elem_type == 10
    with pytest.raises(dynmsg.Error, match="FLOAT16"):
        dynmsg.edit(NET, "graph.initializer[0].data_type = FLOAT_16")
