"""Small ONNX models for the tests, which need no onnx package."""

import numpy as np

from dynmsg import onnx


def value(name, *sizes, dtype="FLOAT"):
    dims = [{"dim_param" if isinstance(size, str) else "dim_value": size} for size in sizes]
    return {
        "name": name,
        "type": {"tensor_type": {"elem_type": onnx.TensorProto.DataType[dtype], "shape": {"dim": dims}}},
    }


def node(op, inputs, outputs, domain="", **graphs):
    attributes = [{"name": name, "type": "GRAPH", "g": body} for name, body in graphs.items()]
    return onnx.NodeProto(op_type=op, input=inputs.split(), output=outputs.split(), domain=domain, attribute=attributes)


def constant(name, array):
    attribute = {"name": "value", "type": "TENSOR", "t": onnx.from_numpy(array)}
    return onnx.NodeProto(op_type="Constant", output=[name], attribute=[attribute])


def graph(nodes, inputs, outputs, **weights):
    tensors = [onnx.from_numpy(array, name) for name, array in weights.items()]
    return onnx.GraphProto(name="g", node=nodes, input=inputs, output=outputs, initializer=tensors)


def model(top, *functions):
    opsets = [{"version": 21}, *([{"domain": "local", "version": 1}] if functions else [])]
    return onnx.ModelProto(ir_version=10, opset_import=opsets, graph=top, functions=functions)


def branching(width=300):
    """It has weights as an initializer, in a branch and in a function's Constant, and a batch size of 1."""
    row = np.arange(width, dtype="float32")
    yes = graph([node("Identity", "a", "s"), node("Add", "s bias", "t")], [], [value("t", 1, width)], bias=row + 1)
    no = graph([node("Neg", "x", "e")], [], [value("e", 1, width)])
    nodes = [
        node("Mul", "x w", "a"),
        node("If", "c", "b", then_branch=yes, else_branch=no),
        node("Scale", "b", "d", "local"),
        node("Reshape", "d to", "r"),
        node("Identity", "r", "y"),
    ]
    inputs, outputs = [value("x", 1, width), value("c", dtype="BOOL")], [value("y", 1, 2, width // 2)]
    body = [constant("factor", row + 2), node("Mul", "p factor", "o")]
    scale = {"name": "Scale", "domain": "local", "input": ["p"], "output": ["o"], "opset_import": [{"version": 21}]}
    return model(graph(nodes, inputs, outputs, w=row, to=np.int64([1, 2, width // 2])), {**scale, "node": body})
