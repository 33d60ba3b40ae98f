"""The baselines for ONNX, as a user of each tool would write them: onnx_scripts.py TOOL JOB. None syncs its output."""

import collections
import math
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

FOLDER = Path(__file__).resolve().parents[1] / "build" / "benchmarks"
MODEL, OUT = str(FOLDER / "layered.onnx"), str(FOLDER / "out.onnx")


def new_weights():
    import safetensors.numpy

    return safetensors.numpy.load_file(FOLDER / "tuned.safetensors")


def onnx_summary():
    graph = onnx.load(MODEL).graph
    print(graph.input, graph.output, collections.Counter(node.op_type for node in graph.node))
    print(sum(math.prod(tensor.dims) for tensor in graph.initializer))


def onnx_check():
    onnx.checker.check_model(MODEL)


def onnx_diff():
    old, new = onnx.load(MODEL).graph, onnx.load(FOLDER / "tuned.onnx").graph
    print([one.name for one, other in zip(old.node, new.node, strict=True) if one != other])
    for one, other in zip(old.initializer, new.initializer, strict=True):
        if one != other:
            print(one.name, np.abs(numpy_helper.to_array(one) - numpy_helper.to_array(other)).max())


def onnx_rename():
    model = onnx.load(MODEL)
    model.graph.input[0].name = "tokens"
    for node in model.graph.node:
        node.input[:] = ["tokens" if name == "x" else name for name in node.input]
    onnx.save(model, OUT)


def onnx_set_shape():
    model = onnx.load(MODEL)
    for end in (*model.graph.input, *model.graph.output):
        end.type.tensor_type.shape.dim[0].dim_value = 8
    for tensor in model.graph.initializer:
        if tensor.name.endswith(".shape"):
            tensor.raw_data = np.int64([8, *numpy_helper.to_array(tensor)[1:]]).tobytes()
    onnx.save(model, OUT)


def onnx_extract():
    onnx.utils.extract_model(MODEL, OUT, ["x"], ["8/down"], check_model=False)


def onnx_bypass():
    model = onnx.load(MODEL)
    removed = [node for node in model.graph.node if node.op_type == "Identity"]
    sources = {node.output[0]: node.input[0] for node in removed}
    for node in removed:
        model.graph.node.remove(node)
    for node in model.graph.node:
        node.input[:] = [sources.get(name, name) for name in node.input]
    onnx.save(model, OUT)


def onnx_weights():
    import safetensors.numpy

    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(MODEL).graph.initializer}
    safetensors.numpy.save_file(arrays, FOLDER / "out.safetensors")


def onnx_set_weights():
    model, arrays = onnx.load(MODEL), new_weights()
    for tensor in model.graph.initializer:
        tensor.raw_data = arrays[tensor.name].tobytes()
    onnx.save(model, OUT)


def onnx_move_weights():
    onnx.save(onnx.load(MODEL), OUT, save_as_external_data=True, location="out.bin")


def onnx_set_value():
    model = onnx.load(MODEL)
    array = numpy_helper.to_array(model.graph.initializer[3]).copy()
    array.flat[0] = 1
    model.graph.initializer[3].raw_data = array.tobytes()
    onnx.save(model, OUT)


def with_graphsurgeon(job):
    import onnx_graphsurgeon as surgeon

    graph = surgeon.import_onnx(onnx.load(MODEL))
    tensors = graph.tensors()
    if job == "rename":
        tensors["x"].name = "tokens"
    elif job == "set_shape":
        graph.inputs[0].shape[0] = graph.outputs[0].shape[0] = 8
        for node in graph.nodes:
            if node.op == "Reshape":
                node.inputs[1].values = np.int64([8, *node.inputs[1].values[1:]])
    elif job == "extract":
        graph.outputs = [tensors["8/down"].to_variable(np.float32, [1, 128, 768])]
        graph.cleanup()
    elif job == "bypass":
        for node in graph.nodes:
            if node.op == "Identity":
                node.i().outputs = list(node.outputs)
                node.outputs.clear()
        graph.cleanup()
    elif job == "set_weights":
        for name, array in new_weights().items():
            tensors[name].values = array
    else:
        array = tensors["0/up.weight"].values.copy()
        array.flat[0] = 1
        tensors["0/up.weight"].values = array
    onnx.save(surgeon.export_onnx(graph), OUT)


def with_onnxslim(job):
    import onnxslim

    if job == "summary":
        onnxslim.slim(MODEL, inspect=True)
    else:
        onnxslim.slim(MODEL, OUT, no_shape_infer=job == "bypass", outputs=["8/down"] if job == "extract" else None)


if __name__ == "__main__":
    tool, job = sys.argv[1:]
    if tool == "onnx":
        globals()[f"onnx_{job}"]()
    else:
        globals()[f"with_{tool}"](job)
