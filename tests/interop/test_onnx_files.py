"""The onnx package and onnxruntime judge what dynmsg reads and writes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import dynmsg
from dynmsg.onnx import TensorProto, from_numpy, to_numpy

TYPES = [name for name in onnx.TensorProto.DataType.keys() if name not in ("UNDEFINED", "STRING")]  # noqa: SIM118


@pytest.mark.parametrize("name", TYPES)
def test_every_data_type_goes_both_ways_in_both_forms(name):
    number = getattr(onnx.TensorProto, name)
    given = [1, -1, 0, 1, 1, -2, 1] if "INT" in name and name[0] != "U" else [1, 2, 1, 0.5, 2, 1, 1]
    array = np.array(given).astype(helper.tensor_dtype_to_np_dtype(number)).reshape(7, 1)
    assert from_numpy(array).toByteArray() == numpy_helper.from_array(array).SerializeToString()
    for theirs in (numpy_helper.from_array(array), helper.make_tensor("t", number, [7, 1], array)):
        tensor = TensorProto.parseFrom(theirs.SerializeToString())
        found = to_numpy(tensor)
        assert (found.dtype, found.tolist()) == (array.dtype, array.tolist())
        edited = dynmsg.edit(tensor, "copy values[1] to values[6]")
        back = numpy_helper.to_array(onnx.TensorProto.FromString(edited.toByteArray()))
        assert back.tolist() == [*array[:6].tolist(), array[1].tolist()]


def run(path):
    onnx.checker.check_model(str(path))
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    return session.run(None, {"x": np.float32([[1, 2]])})[0].tolist()


@pytest.mark.parametrize("is_external", [False, True])
def test_onnxruntime_runs_an_edited_model(tmp_path, is_external):
    weights = [numpy_helper.from_array(np.float32(v), n) for n, v in {"w": [[1, 0], [0, 1]], "b": [10, 20]}.items()]
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 2])] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Gemm", ["x", "w", "b"], ["y"])], "g", *ends, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    source, target = tmp_path / "m.onnx", tmp_path / "out" / "edited.onnx"
    onnx.save(model, source, save_as_external_data=is_external, location="weights.bin", size_threshold=0)
    target.parent.mkdir()
    assert to_numpy(dynmsg.read(source).graph.initializer[1]).tolist() == [10, 20]
    dynmsg.open(source).edit('graph.initializer[name == "w"].values[0] = 5').save(target)
    assert (run(source), run(target)) == ([[11, 22]], [[15, 22]])
    assert dynmsg.check(target) == []
