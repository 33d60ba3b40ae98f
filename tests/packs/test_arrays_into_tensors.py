"""An array that is written to a tensor keeps the order of its values, and the tensor keeps its other facts."""

from pathlib import Path

import numpy as np
import pytest
from running import run

import dynmsg
from dynmsg import onnx, tf

pytestmark = pytest.mark.usefixtures("folder")
WEIGHTS = np.arange(6, dtype="float32").reshape(2, 3)
FACTS = {"name": "w", "doc_string": "trained", "metadata_props": [{"key": "layer", "value": "1"}]}


def onnx_graph(**storage):
    storage = storage or {"raw_data": WEIGHTS.tobytes()}
    return onnx.GraphProto(name="g", initializer=[onnx.TensorProto(data_type=1, dims=[2, 3], **FACTS, **storage)])


def tf_graph():
    return tf.GraphDef(node=[{"name": "w", "op": "Const", "attr": {"value": {"tensor": WEIGHTS}}}])


def from_file(array):
    np.save("array.npy", array)
    return Path("array.npy")


def edited(message, statement, array):
    dynmsg.write("message.binpb", message)
    return dynmsg.open("message.binpb", type(message)).edit(statement, variables={"a": array}).message


@pytest.mark.parametrize("given", [np.asarray, from_file])
@pytest.mark.parametrize(
    ("graph", "path", "pack"),
    [
        (onnx_graph(), "initializer[0]", onnx),
        (onnx_graph(float_data=range(6)), "initializer[*]", onnx),
        (tf_graph(), "..tensor", tf),
    ],
)
def test_values_take_an_array_that_is_flat_or_has_their_shape(graph, path, pack, given):
    for array in (WEIGHTS + 1, np.asfortranarray(WEIGHTS + 1), (WEIGHTS + 1).ravel()):
        tensor = dynmsg.get(edited(graph, f"{path}.values = $a", given(array)), path)
        assert pack.to_numpy(tensor).tolist() == [[1, 2, 3], [4, 5, 6]]
    for array in (WEIGHTS.T, WEIGHTS.reshape(1, 6), WEIGHTS.reshape(2, 3, 1)):
        with pytest.raises(dynmsg.EditError, match=r"has the shape \[2, 3\], and the array has"):
            edited(graph, f"{path}.values = $a", given(array))


def test_the_shape_is_checked_for_a_real_field_for_a_function_and_after_a_new_shape():
    with pytest.raises(dynmsg.EditError, match="shape"):
        edited(onnx_graph(float_data=range(6)), "initializer[0].float_data = $a", from_file(WEIGHTS.T))
    with pytest.raises(dynmsg.EditError, match="shape"):
        dynmsg.edit(onnx_graph(), ("initializer[0].values", lambda values: np.reshape(values, (2, 3)).T))
    reshaped = dynmsg.edit(onnx_graph(), "initializer[0].shape = [3, 2]", ("initializer[0].values", WEIGHTS.T))
    assert onnx.to_numpy(reshaped.initializer[0]).tolist() == WEIGHTS.T.tolist()


def test_a_file_of_strings_gives_a_tensor_its_strings():
    tensor = edited(tf.from_numpy([b"old"]), "values = $a", from_file(np.array([b"new"])))
    assert tensor.string_val == [b"new"]


def test_a_feature_takes_an_array_of_any_shape_and_a_bytes_field_the_file_itself():
    example = tf.example_from_dict({"pixels": [0.5], "file": b""})
    example = edited(example, 'features.feature["pixels"].values = $a', from_file(WEIGHTS))
    example = edited(example, 'features.feature["file"].values = $a', Path("array.npy"))
    arrays = tf.example_to_dict(example)
    assert arrays["pixels"].tolist() == [0, 1, 2, 3, 4, 5]
    assert arrays["file"].tolist() == [Path("array.npy").read_bytes()]


def through_dict(graph, array):
    plain = dynmsg.to_dict(graph)
    plain["initializer"][0][:] = array
    return dynmsg.from_dict(onnx.GraphProto, plain)


@pytest.mark.parametrize(
    "replace",
    [
        lambda graph, array: dynmsg.edit(graph, ("initializer[0]", array)),
        lambda graph, array: dynmsg.edit(graph, ("..initializer[*]", array)),
        lambda graph, array: dynmsg.edit(graph, ("initializer[0]", "*=", array)),
        lambda graph, array: dynmsg.edit(graph, ("initializer[*]", lambda old: array)),
        lambda graph, array: edited(graph, 'initializer[name == "w"] = $a', from_file(array)),
        lambda graph, array: edited(graph, "initializer[0] *= $a", from_file(array)),
        lambda graph, array: graph.toBuilder().setInitializer(0, array).build(),
        through_dict,
    ],
)
def test_an_array_replaces_only_what_an_array_says(replace):
    tensor = replace(onnx_graph(float_data=range(6)), WEIGHTS * 2).initializer[0]
    assert tensor == onnx.TensorProto(data_type=1, dims=[2, 3], raw_data=(WEIGHTS * 2).tobytes(), **FACTS)


def test_an_array_brings_its_own_dtype_shape_and_storage():
    external = onnx_graph(data_location="EXTERNAL", external_data=[{"key": "location", "value": "w.bin"}])
    tensor = dynmsg.edit(external, ("initializer[0]", np.int8([7]))).initializer[0]
    assert tensor == onnx.TensorProto(data_type=3, dims=[1], raw_data=b"\7", **FACTS)
    merged = dynmsg.edit(tf_graph(), ('node[0].attr["value"]', "*=", {"tensor": np.int8([7])}))
    assert dynmsg.get(merged, "..tensor") == tf.from_numpy(np.int8([7]))
    sparse = onnx.SparseTensorProto(values=onnx.from_numpy([1.5], "s"))
    assert sparse.toBuilder().setValues(np.float32([2])).build().values == onnx.from_numpy(np.float32([2]), "s")


def test_a_whole_tensor_replaces_all():
    nameless = onnx.from_numpy(WEIGHTS)
    assert dynmsg.edit(onnx_graph(), ("initializer[0]", nameless)).initializer[0] == nameless


def test_the_command_writes_nothing_for_a_transposed_array():
    dynmsg.write("m.onnx", onnx.ModelProto(ir_version=8, graph=onnx_graph()))
    arguments = "graph.initializer[0].values = $a", "--arg-file", f"a={from_file(WEIGHTS.T)}", "-o", "new.onnx"
    assert "[3, 2]" in run("edit", "m.onnx", *arguments, status=2).stderr
    assert not Path("new.onnx").exists()
