"""The examples of the runtime, run as a user runs them."""

import runpy
import sys
from pathlib import Path

import pytest

import dynmsg
from dynmsg.tf import KernelList, RunMetadata, SavedModel

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("clear_devices", ["double/sum AddV2 /device:GPU:0 after clearing 3", "double/sum AddV2 (any device)"]),
        ("kernel_report", ["5 kernels for 3 ops", "MatMul GPU DT_FLOAT DT_HALF", "no GPU kernel: Unique"]),
        ("cost_summary", ["GPU:0: 480 us, 32768 bytes", "images:0 DT_FLOAT [32, 784] 100352 bytes"]),
        ("resource_handle", ['device: "/device:CPU:0"', "still on /device:GPU:0", "is the server"]),
        ("tensor_description", ["[3, 5] wastes 196 bytes", "[0, 8] has no allocation"]),
        ("resource_dtype_and_shape", ["Dim(size=-1)", "agrees: True", "UNRECOGNIZED 99"]),
        ("two_versions", ["knowing them: [7]", "another definition", "name='total'", "TFT_PRODUCT"]),
    ],
)
def test_an_example_works_without_arguments(run, name, words):
    output = run(name)
    assert [each for each in words if each not in output] == []


def test_the_reports_read_files(run, tmp_path):
    dynmsg.write(tmp_path / "kernels.pbtxt", KernelList(kernel=[{"op": "Abs", "device_type": "CPU"}]))
    dynmsg.write(tmp_path / "run.pb", RunMetadata(cost_graph={"node": [{"device": "TPU", "compute_cost": 7}]}))
    assert "Abs CPU any" in run("kernel_report", tmp_path / "kernels.pbtxt")
    assert "TPU: 7 us" in run("cost_summary", tmp_path / "run.pb")


@pytest.mark.parametrize("name", ["saved_model.pb", "saved_model.pbtxt"])
def test_clear_devices_changes_the_devices_of_nodes_and_nothing_else(run, tmp_path, name):
    def model(device):
        node = {"name": "a", "device": device, "attr": {"device": {"s": b"gpu"}}}
        graph = {"node": [node, {}], "library": {"function": [{"node_def": [node]}]}}
        objects = {"nodes": [{"variable": {"device": "gpu"}}]}
        return SavedModel(meta_graphs=[{"graph_def": graph, "object_graph_def": objects}] * 2)

    source, out = tmp_path / "in", tmp_path / "out"
    (source / "variables").mkdir(parents=True)
    (source / "variables" / "variables.index").write_bytes(b"weights")
    dynmsg.write(source / name, model("gpu"))
    assert run("clear_devices", source, out) == "cleared 4 devices"
    assert (dynmsg.read(out / name, SavedModel), dynmsg.read(source / name, SavedModel)) == (model(""), model("gpu"))
    assert (out / "variables" / "variables.index").read_bytes() == b"weights"


def test_clear_devices_reports_a_missing_model(run, tmp_path):
    with pytest.raises(SystemExit, match=r"saved_model\.pb: no such file"):
        run("clear_devices", tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
