"""The packs `onnx` and `serving`. tests/interop has the onnx package and onnxruntime judge the first."""

import os
from pathlib import Path

import numpy as np
import pytest
from running import run, snapshot

import dynmsg
from dynmsg import onnx
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES
from dynmsg._tensors.numpy_arrays import numpy_dtype

pytestmark = pytest.mark.usefixtures("samples")
VALUES = "graph.initializer[0].values"


@pytest.mark.parametrize("number", [number for number, dtype in DATA_TYPES.items() if dtype.code])
def test_the_view_and_the_arrays_agree_for_each_data_type(number):
    dtype = DATA_TYPES[number]
    array = np.array([[1, 2, 1, 1, 2]] if dtype.is_float else [[1, 0, 1, 1, 0]]).astype(numpy_dtype(dtype))
    values = array.ravel().tolist()
    for tensor in (onnx.from_numpy(array), onnx.TensorProto(data_type=number, shape=[1, 5], values=values)):
        assert (onnx.to_numpy(tensor).dtype, onnx.to_numpy(tensor).tolist()) == (array.dtype, array.tolist())
        assert [type(values[0])(each) for each in dynmsg.get(tensor, "values")] == values
        edited = dynmsg.edit(tensor, "copy values[0] to values[4]")
        assert onnx.to_numpy(edited).tolist() == [[*values[:4], values[0]]]
        assert bool(edited.raw_data) == bool(tensor.raw_data)


def test_narrow_values_are_packed_from_the_lowest_bit():
    assert onnx.TensorProto(data_type=22, values=[1, -1, 2]).int32_data == [0xF1, 0x02]
    assert onnx.from_numpy(np.array([1, 2, 3, 0, 1]).astype(numpy_dtype(DATA_TYPES[25]))).raw_data == b"\x39\x01"
    sixes = np.array([1, 2, 3, 63], "uint8").view(numpy_dtype(DATA_TYPES[27]))
    assert onnx.from_numpy(sixes).raw_data == (1 | 2 << 6 | 3 << 12 | 63 << 18).to_bytes(3, "little")
    assert onnx.to_numpy(onnx.from_numpy(["é"], "words")).tolist() == ["é".encode()]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("del graph.initializer[0].float_data[0]", "expected 4 values"),
        ("graph.initializer[0].raw_data = 0123456789abcdef", "float_data has no effect"),
        ("graph.initializer[0].name = v", "its input 'w' names nothing"),
        ("graph.node[0].output += w", "2 values are named 'w'"),
    ],
)
def test_an_edit_that_breaks_a_model_is_refused(statement, words):
    run("check", "net.onnx")
    assert words in run("edit", "net.onnx", statement, "-i", status=2).stderr
    assert words in run("edit", "net.onnx", statement, "-i", "--allow", "broken").stderr
    assert words in run("check", "net.onnx", status=1).stderr


def write_external(folder, location="data/w.bin", values=(1, 2, 3, 4)):
    Path(folder, "data").mkdir(parents=True)
    Path(folder, "data/w.bin").write_bytes(b"head" + np.float32(values).tobytes())
    entries = [{"key": "location", "value": location}, {"key": "offset", "value": "4"}]
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[2, 2], data_location="EXTERNAL", external_data=entries)
    Path(folder, "m.onnx").write_bytes(
        dynmsg.edit(dynmsg.read("net.onnx"), ("graph.initializer[0]", tensor)).toByteArray()
    )


def test_external_data_is_read_on_demand_and_goes_along(monkeypatch):
    write_external("a")
    os.mkdir("b"), os.mkdir("c")
    run("edit", "a/m.onnx", "graph.name = g", "-o", "b/other.onnx")
    dynmsg.write("c/m.onnx", model := dynmsg.edit(dynmsg.read("a/m.onnx"), "..name = w"))
    for path in ("b/other.onnx", "c/m.onnx"):
        assert run("get", path, VALUES).stdout.split() == ["1.0", "2.0", "3.0", "4.0"]
    assert "values: [1.0, 2.0, 3.0, 4.0]" in run("show", "a/m.onnx").stdout
    os.mkdir("d")
    run("convert", "a/m.onnx", "d/m.json")
    assert Path("d/data/w.bin").read_bytes() == Path("a/data/w.bin").read_bytes()
    monkeypatch.chdir("b")
    tensor = model.graph.initializer[0]
    assert onnx.to_numpy(tensor).tolist() == onnx.to_numpy(dynmsg.compact(tensor), folder=".").tolist()
    with pytest.raises(dynmsg.Error, match="folder is not known"):
        onnx.to_numpy(dynmsg.compact(tensor))


def test_other_data_of_that_name_is_not_replaced_and_is_a_difference():
    write_external("a")
    write_external("b", values=(1, 2, 3, 4.5))
    before = snapshot()
    assert "exists and differs" in run("edit", "a/m.onnx", "graph.name = g", "-o", "b/new.onnx", status=2).stderr
    assert snapshot() == before
    assert "1 of 4 values differs, by 0.5" in run("diff", "a/m.onnx", "b/m.onnx", status=1).stdout
    run("diff", "a/m.onnx", "b/m.onnx", "--tolerance", "0.5")


@pytest.mark.parametrize("location", ["../b/data/w.bin", "data/../../b/data/w.bin", "link/w.bin", "ABSOLUTE"])
def test_a_location_outside_the_folder_is_neither_read_nor_copied(location):
    write_external("b")
    write_external("a", location.replace("ABSOLUTE", os.path.abspath("b/data/w.bin")))
    os.symlink("../b/data", "a/link")
    before = snapshot()
    assert "outside" in run("get", "a/m.onnx", VALUES, status=2).stderr
    assert "outside" in run("edit", "a/m.onnx", "graph.name = g", "-o", "new.onnx", status=2).stderr
    assert "1.0" not in run("show", "a/m.onnx").stdout
    assert snapshot() == before


def test_missing_or_short_data_is_named():
    write_external("a", values=(1, 2))
    assert "has only 12 in all" in run("get", "a/m.onnx", VALUES, status=2).stderr
    os.unlink("a/data/w.bin")
    assert "missing" in run("check", "a/m.onnx", status=1).stderr
    assert "none to copy" in run("edit", "a/m.onnx", "graph.name = g", "-o", "new.onnx").stderr


def test_their_files_open_with_no_flags():
    serving = dynmsg.bundled("serving")
    request = {"model_spec": {"name": "net"}, "inputs": {"x": np.float32([[1, 2]])}}
    dynmsg.write_records(
        "tf_serving_warmup_requests", [serving.find("PredictionLog")(predict_log={"request": request})]
    )
    Path("models.config").write_text('model_config_list { config { name: "net" base_path: "/models/net" } }')
    Path("nameless").write_bytes(onnx.from_numpy(np.eye(3, dtype="float32")).toByteArray())
    names = {"models.config": "ModelServerConfig", "net.onnx": "ModelProto", "nameless": "TensorProto"}
    assert {file: type(dynmsg.read(file)).__name__ for file in names} == names
    assert run("get", "tf_serving_warmup_requests", '..inputs["x"].values').stdout == "1.0\n2.0\n"
