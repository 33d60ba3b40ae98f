"""What a model is, in a few facts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dynmsg._displayed import DisplayedDict
from dynmsg._errors import Error
from dynmsg._graphs.reachability import op_counts
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle
from dynmsg._packs.tensorflow.graphs.op_registry import Graph, bundled_op
from dynmsg._packs.tensorflow.graphs.scopes import node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import RESERVED, described_tensor, tensor_names
from dynmsg._packs.tensorflow.model_folders import VARIABLE_OPS
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name, is_for_parameters
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._tensors.elements import Weight, totals_of

if TYPE_CHECKING:
    from dynmsg import tf


_TRAINING_NAME = re.compile(r"(?:^|/)gradients(?:_[0-9]+)?/")
_TRAINING_OP = re.compile(r"Assign|(?:Resource)?(?:Sparse)?Apply|Save|Restore|.*Summary|.*IsInitialized|IsVariableInit")


def summary(model: ModelSource) -> dict[str, Any]:
    """Say what a model is. It is a message, a document, or the path of a model or a checkpoint.

    The result has:
        signature, signatures: The key of the one that the next three are about, which is `serving_default` or else
            the first, and all keys. Without any, the outputs are a guess: the nodes whose values nothing but training
            and saving takes.
        inputs, outputs: Each with its `name`, `dtype` and `shape`, as in `signatures`. An unknown dtype is None.
        ops: How often each op is needed for those outputs, with a function's ops counted for each node that calls it.
        custom_ops: Those that TensorFlow itself does not have.
        opsets: Empty, since only ONNX has those.
        variables: How many there are.
        parameters: The elements of floating-point and quantized variables, or if there are none, of such constants.
        largest: The largest of these, each with its `name`, `dtype`, `shape` and `elements`.
    """
    opened = opened_model(model)
    meta_graphs = sorted(opened.meta_graphs, key=lambda meta_graph: "serve" not in meta_graph.meta_info_def.tags)
    graph = Graph(meta_graphs[0] if meta_graphs else class_named("MetaGraphDef")())
    keys = [key for key in graph.meta_graph.signature_def if key not in RESERVED]
    key = "serving_default" if "serving_default" in keys else next(iter(keys), None)
    if key is None:
        results = _likely_results(graph)
        fed = []
        inputs = [_described_node(graph, node.name) for node in graph.top.nodes if node.op == "Placeholder"]
        outputs = [_described_node(graph, name) for name in results]
    else:
        signature = graph.meta_graph.signature_def[key]
        inputs, outputs = _described_side(signature.inputs), _described_side(signature.outputs)
        fed, results = _nodes_of(signature.inputs), _nodes_of(signature.outputs)
    needed = graph.top.needed_for(results, set(fed))
    nodes = [node for node in graph.top.nodes if node.name in needed]
    ops = _op_counts(graph, nodes)
    return DisplayedDict(
        signature=key,
        signatures=keys,
        inputs=inputs,
        outputs=outputs,
        ops=ops,
        custom_ops=[op for op in ops if bundled_op(op) is None],
        opsets={},
        **size_of(opened, graph),
    )


def _described_side(infos: Mapping[str, tf.TensorInfo]) -> list[dict[str, object]]:
    return [described_tensor(info) | {"name": name} for name, info in infos.items()]


def _nodes_of(infos: Mapping[str, tf.TensorInfo]) -> list[str]:
    return [node_of(name) for info in infos.values() for name in tensor_names(info)]


def size_of(model: Model, graph: Graph) -> dict[str, object]:
    """Return `variables`, `parameters` and `largest`."""
    bundle = model.bundle()
    variables = _stored_variables(bundle) if bundle else _declared_variables(graph)
    return {"variables": len(variables), **totals_of(variables or _constant_weights(graph))}


def _stored_variables(bundle: Bundle) -> list[Weight]:
    names = {}
    with suppress(Error):  # The keys will do.
        names = bundle.own_names()
    weights = (weight for weight in bundle.weights() if weight.name != OBJECT_GRAPH)
    return [weight._replace(name=names.get(weight.name, weight.name)) for weight in weights]


def _declared_variables(graph: Graph) -> list[Weight]:
    return [
        _weight(node.name, node.attr["dtype"].type, node.attr["shape"].shape)
        for node in graph.top.nodes
        if node.op in VARIABLE_OPS and "shape" in node.attr and "dtype" in node.attr
    ]


def _constant_weights(graph: Graph) -> Iterator[Weight]:
    for scope in graph.scopes:
        for node in scope.nodes:
            tensor = value_of(node)
            if tensor is not None and is_for_parameters(tensor.dtype):
                yield _weight(node.name, tensor.dtype, tensor.tensor_shape)


def _weight(name: str, dtype: int, shape: tf.TensorShapeProto) -> Weight:
    return Weight(name, dtype_name(dtype), sizes_of(shape) or [], is_for_parameters(dtype))


def _likely_results(graph: Graph) -> list[str]:
    """Return the nodes that depend on a placeholder, give a tensor, and are used by nothing but training and saving."""
    top = graph.top
    fed = top.fed_by([node.name for node in top.nodes if node.op == "Placeholder"]) or set(top.by_name)
    training = [node.name for node in top.nodes if _TRAINING_NAME.search(node.name) or _TRAINING_OP.match(node.op)]
    live = fed - top.fed_by(training)
    last = [
        node
        for node in top.nodes
        if node.name in live and not any(taker.name in live for taker in top.consumers.get(node.name, ()))
        if node.op not in ("Const", "Placeholder", *VARIABLE_OPS) and graph.outputs_of(node) != []
    ]
    meant = [node for node in last if not _is_loose_end(graph, node)]
    return [node.name for node in meant or last]


def _is_loose_end(graph: Graph, node: tf.NodeDef) -> bool:
    """Say whether a node is one that TensorFlow 1 makes for each loop variable and each branch, needed or not."""
    if node.op != "Identity":
        return bool(node.op == "Exit")
    sources = (graph.top.by_name.get(node_of(reference)) for reference in node.input)
    return any(source is not None and source.op == "Switch" for source in sources)


def _described_node(graph: Graph, name: str) -> dict[str, object]:
    dtype, shape = graph.dtype_of(graph.top, name), graph.shape_of(graph.top, name)
    return {"name": name, "dtype": dtype and dtype_name(dtype), "shape": None if shape is None else sizes_of(shape)}


def _op_counts(graph: Graph, nodes: list[tf.NodeDef]) -> dict[str, int]:
    members = {"": nodes} | {scope.name: scope.nodes for scope in graph.reached_from(nodes)}
    ops, calls = {}, {}
    for name, own in members.items():
        ops[name] = [node.op for node in own if node.op not in graph.functions]
        calls[name] = [callee for node in own for callee in graph.called_by(node) if callee in members]
    return op_counts("", ops, calls)
