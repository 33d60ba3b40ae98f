"""Small graphs and models for the tests, which need no TensorFlow."""

import os

import numpy as np

import dynmsg
from dynmsg import tf

FLOAT = {"type": "DT_FLOAT"}


def shape(*sizes):
    return {"dim": [{"size": size} for size in sizes]}


def node(name, op, *inputs, **attr):
    return tf.NodeDef(name=name, op=op, input=inputs, attr=attr)


def floats(name, op, *inputs, **attr):
    return node(name, op, *inputs, T=FLOAT, **attr)


def constant(name, array):
    tensor = tf.from_numpy(array)
    return node(name, "Const", dtype={"type": tensor.dtype}, value={"tensor": tensor})


def placeholder(name, *sizes):
    return node(name, "Placeholder", dtype=FLOAT, shape={"shape": shape(*sizes)})


def call(name, function, *inputs):
    types = {"Tin": {"list": {"type": ["DT_FLOAT"] * len(inputs)}}, "Tout": {"list": {"type": ["DT_FLOAT"]}}}
    return node(name, "PartitionedCall", *inputs, f={"func": {"name": function}}, **types)


def function(name, argument, *nodes, output="output"):
    ends = {"input_arg": [{"name": argument, **FLOAT}], "output_arg": [{"name": "out", **FLOAT}]}
    return tf.FunctionDef(signature={"name": name, **ends}, node_def=nodes, ret={"out": f"{nodes[-1].name}:{output}:0"})


def saved_model(number=1):
    """y is relu(x) w. `number` is what TensorFlow's counter happened to be at."""
    inner, argument = f"__inference_inner_{number}", f"x_{number}"
    nodes = [
        placeholder("x", 1, 2),
        node("w", "VariableV2", dtype=FLOAT, shape={"shape": shape(2)}),
        call("call", f"__inference_outer_{number + 1}", "x"),
        floats("y", "Mul", "call", "w", _output_shapes={"list": {"shape": [shape(1, 2)]}}),
        *(constant(name, value) for name, value in {"file": "model", "keys": ["w"], "slices": [""]}.items()),
        node("read", "RestoreV2", "file", "keys", "slices", dtypes={"list": {"type": ["DT_FLOAT"]}}),
        floats("restore", "Assign", "w", "read"),
    ]
    functions = [
        function(f"__inference_outer_{number + 1}", argument, call("call", inner, argument)),
        function(inner, argument, floats(f"dense_{number}/Relu", "Relu", argument), output="activations"),
    ]
    x, y = ({name: {"name": f"{name}:0", "dtype": "DT_FLOAT", "tensor_shape": shape(1, 2)}} for name in "xy")
    meta_graph = {
        "meta_info_def": {"tags": ["serve"]},
        "graph_def": {"node": nodes, "library": {"function": functions[:: 1 if number % 2 else -1]}},
        "saver_def": {"restore_op_name": "restore"},
        "signature_def": {"serving_default": {"inputs": x, "outputs": y}},
    }
    return tf.SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph])


def write_model(folder, number=1, weights=(1, 2)):
    os.makedirs(f"{folder}/variables")
    dynmsg.write(f"{folder}/saved_model.pb", saved_model(number))
    tf.write_checkpoint(f"{folder}/variables/variables", {"w": np.float32(weights)})
