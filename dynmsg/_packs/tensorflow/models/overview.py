"""What a model is, in a few facts."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dynmsg._displayed import DisplayedDict
from dynmsg._errors import Error
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH
from dynmsg._packs.tensorflow.graphs.op_registry import Graph, bundled_op
from dynmsg._packs.tensorflow.graphs.scopes import node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import RESERVED, described_tensor, tensor_names
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name, is_float
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._tensors.elements import Weight, totals_of

_VARIABLES = "VarHandleOp", "VariableV2", "Variable"
_TRAINING_NAME = re.compile(r"(?:^|/)gradients(?:_[0-9]+)?/")
_TRAINING_OP = re.compile(r"Assign|(?:Resource)?(?:Sparse)?Apply|Save|Restore|.*Summary|.*IsInitialized|IsVariableInit")


def summary(model: ModelSource) -> dict[str, Any]:
    """Say what a model is. It is a message, a document, or the path of a model or a checkpoint.

    The result has:
        signature, signatures: The key of the one that the next three are about, which is `serving_default` or else
            the first, and all keys. Without any, the outputs are a guess: the
            nodes that only training uses, or nothing.
        inputs, outputs: Each with its `name`, `dtype` and `shape`, as in `signatures`. An unknown dtype is None.
        ops: How often each op is needed for those outputs, with a function's ops counted for each node that calls it.
        custom_ops: Those that TensorFlow itself does not have.
        variables: How many there are.
        parameters: The elements of floating-point variables, or if there are no variables, of such constants.
        largest: The largest of these, each with its `name`, `dtype`, `shape` and `elements`.
    """
    opened = opened_model(model)
    meta_graphs = sorted(opened.meta_graphs, key=lambda each: "serve" not in each.meta_info_def.tags)
    graph = Graph(meta_graphs[0] if meta_graphs else class_named("MetaGraphDef")())
    keys = [key for key in graph.meta_graph.signature_def if key not in RESERVED]
    key = "serving_default" if "serving_default" in keys else next(iter(keys), None)
    if key is None:
        results, fed = _likely_results(graph), []
        outputs = [_described_node(graph, name) for name in results]
    else:
        signature = graph.meta_graph.signature_def[key]
        inputs, outputs = (
            [described_tensor(info) | {"name": name} for name, info in side.items()]
            for side in (signature.inputs, signature.outputs)
        )
        fed, results = (
            [node_of(name) for info in side.values() for name in tensor_names(info)]
            for side in (signature.inputs, signature.outputs)
        )
    needed = graph.top.needed_for(results, set(fed))
    nodes = [node for node in graph.top.nodes if node.name in needed]
    if key is None:
        inputs = [_described_node(graph, node.name) for node in graph.top.nodes if node.op == "Placeholder"]
    ops = dict(sorted(_op_counts(graph, nodes).items(), key=lambda pair: (-pair[1], pair[0])))
    return DisplayedDict(
        signature=key,
        signatures=keys,
        inputs=inputs,
        outputs=outputs,
        ops=ops,
        custom_ops=[op for op in ops if bundled_op(op) is None],
        **size_of(opened, graph),
    )


def size_of(model: Model, graph: Graph) -> dict[str, Any]:
    """Return `variables`, `parameters` and `largest`."""
    nodes = (
        node for node in graph.top.nodes if node.op in _VARIABLES and "shape" in node.attr and "dtype" in node.attr
    )
    weights = [_weight(node.name, node.attr["dtype"].type, node.attr["shape"].shape) for node in nodes]
    if bundle := model.bundle():
        names = {}
        with suppress(Error):  # The keys will do.
            names = bundle.own_names()
        weights = [w._replace(name=names.get(w.name, w.name)) for w in bundle.weights() if w.name != OBJECT_GRAPH]
    if weights:
        return {"variables": len(weights), **totals_of(weights)}
    tensors = ((node.name, value_of(node)) for scope in graph.scopes for node in scope.nodes)
    constants = (_weight(name, each.dtype, each.tensor_shape) for name, each in tensors if each is not None)
    return {"variables": 0, **totals_of(each for each in constants if each.is_float)}


def _weight(name: str, dtype: int, shape: TfMessage) -> Weight:
    return Weight(name, dtype_name(dtype), sizes_of(shape) or [], is_float(dtype))


def _likely_results(graph: Graph) -> list[str]:
    """Return the nodes that depend on a placeholder, give a tensor, and are used by nothing but training and saving."""
    top = graph.top
    fed = top.fed_by([node.name for node in top.nodes if node.op == "Placeholder"]) or set(top.by_name)
    training = [node.name for node in top.nodes if _TRAINING_NAME.search(node.name) or _TRAINING_OP.match(node.op)]
    live = fed - top.fed_by(training)
    last = [
        node
        for node in top.nodes
        if node.name in live and not any(each.name in live for each in top.consumers.get(node.name, ()))
        if node.op not in ("Const", "Placeholder", *_VARIABLES) and graph.outputs_of(node) != []
    ]
    return [node.name for node in [each for each in last if not _is_loose_end(graph, each)] or last]


def _is_loose_end(graph: Graph, node: TfMessage) -> bool:
    """Say whether a node is one that TensorFlow 1 makes for each loop variable and each branch, needed or not."""
    sources = (graph.top.by_name.get(node_of(each)) for each in node.input)
    return node.op == "Exit" or (node.op == "Identity" and any(each and each.op == "Switch" for each in sources))


def _described_node(graph: Graph, name: str) -> dict[str, object]:
    dtype, shape = graph.dtype_of(graph.top, name), graph.shape_of(graph.top, name)
    return {"name": name, "dtype": dtype and dtype_name(dtype), "shape": None if shape is None else sizes_of(shape)}


def _op_counts(graph: Graph, nodes: list[TfMessage]) -> Counter[str]:
    members = {"": nodes} | {scope.name: scope.nodes for scope in graph.reached_from(nodes)}
    calls = {name: [f for n in own for f in graph.called_by(n) if f in members] for name, own in members.items()}
    try:
        order = list(TopologicalSorter(calls).static_order())
    except CycleError:  # A function that calls itself is then counted as far as it is known.
        order = list(reversed(members))
    counts: dict[str, Counter[str]] = {}
    for name in order:
        counts[name] = Counter(node.op for node in members[name] if node.op not in graph.functions)
        for callee in calls[name]:
            counts[name] = counts[name] + counts.get(callee, Counter())
    return counts[""]
