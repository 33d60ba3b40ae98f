"""What a model is, in a few facts."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from dynmsg._displayed import DisplayedDict
from dynmsg._graphs.reachability import op_counts, reached
from dynmsg._graphs.recipes import ModelSource
from dynmsg._packs.onnx.graphs import op_table
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto, opened_model
from dynmsg._packs.onnx.graphs.onnx_weights import OnnxWeight, weights_of
from dynmsg._packs.onnx.graphs.value_types import described_value
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES
from dynmsg._tensors.elements import totals_of

# Inputs, by op and position, that say more about a weight than its data type does.
_QUANTIZED = {("DequantizeLinear", 0), ("QLinearConv", 8)}  # A bias is quantized to INT32.
_SETTINGS = {("Resize", 1), ("Resize", 2), ("Upsample", 1)}  # Floats that stand for a shape.


def summary(model: ModelSource) -> dict[str, Any]:
    """Say what a model is. It is a message, a document or a path.

    The result has:
        inputs, outputs: Each with its `name`, `dtype` and `shape`. A size is a number, a name, or -1 if it is unknown,
            and an unknown rank is None. An input that has an initializer is a weight, and is not listed.
        ops: How often each op occurs, also inside nodes, with a function's ops counted for each call.
        custom_ops: Those that ONNX itself does not have. They have their domain before their name.
        opsets: By domain, the version that the model imports.
        variables: How many initializers there are.
        parameters: The elements of all floating-point and quantized weights, those of `Constant` nodes included.
        largest: The largest weights, each with its `name`, `dtype`, `shape` and `elements`.
        signature, signatures: None and an empty list, since only TensorFlow has those.
    """
    opened = opened_model(model)
    opened.require_graph()
    graph, has_default = opened.top.proto, set(opened.top.constants)
    ops, custom_ops = ops_of(opened)
    return DisplayedDict(
        signature=None,
        signatures=[],
        inputs=[described_value(info) for info in graph.input if info.name not in has_default],
        outputs=list(map(described_value, graph.output)),
        ops=ops,
        custom_ops=[op for op in ops if op in custom_ops],
        opsets={str(domain or "ai.onnx"): version for domain, version in opened.opsets.items()},
        **size_of(opened),
    )


def ops_of(model: OnnxModel) -> tuple[dict[str, int], set[str]]:
    """Return how often each op occurs, and those that are not standard."""
    calls = {root: model.callees_in(root) for root in reached([model.top], model.callees_in)}
    ops: dict[OnnxScope, list[str]] = {root: [] for root in calls}
    custom = set()
    for root in calls:
        for scope in root.scopes():
            for node in scope.protos:
                if model.callee_of(node) is None:
                    ops[root].append(_op_name(node))
                    if not op_table.is_standard(op_table.plain_domain(node.domain), node.op_type):
                        custom.add(ops[root][-1])
    return op_counts(model.top, ops, calls), custom


def _op_name(node: Proto) -> str:
    domain = op_table.plain_domain(node.domain)
    return str(node.op_type) if domain in op_table.STANDARD_DOMAINS else f"{domain}.{node.op_type}"


def size_of(model: OnnxModel) -> dict[str, object]:
    """Return `variables`, `parameters` and `largest`."""
    uses = defaultdict(set)
    for scope in model.scopes:
        for node in scope.nodes:
            for position, name in enumerate(node.inputs):
                uses[name].add((node.op, position))
    weights = weights_of(model)
    counted = []
    for key, weight in weights.items():
        is_parameter = _is_parameter(weight, uses[weight.name])
        if is_parameter or weight.is_initializer:
            counted.append(weight.described(str(key), is_parameter))
    return {"variables": sum(weight.is_initializer for weight in weights.values()), **totals_of(counted)}


def _is_parameter(weight: OnnxWeight, uses: set[tuple[str, int]]) -> bool:
    dtype = DATA_TYPES.get(weight.tensor.data_type)
    if dtype is None or (uses and uses <= _SETTINGS):
        return False
    return dtype.is_for_parameters or not uses.isdisjoint(_QUANTIZED)
