"""Finding what would stop a graph from loading. Every edit runs this, so it goes through the engine's nodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from dynmsg._documents.pack import Flaw
from dynmsg._errors import brief, listed
from dynmsg._graphs.scopes import Node
from dynmsg._graphs.wiring_flaws import repeats, wiring_flaws
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import CONSTANTS, TfScope, colocations, node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import signature_functions, tensor_names
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import fault_of, is_plainly_sound

if TYPE_CHECKING:
    from dynmsg import tf

_FUNCTION_NAME = re.compile(r"__.*|[a-z].*_[0-9]+")  # As TensorFlow makes them. No op is named so.


def graph_flaws(graph: Graph) -> Iterator[Flaw]:
    yield from repeats((scope.name for scope in graph.scopes[1:]), "functions")
    for scope in graph.scopes:
        for flaw in (*wiring_flaws(scope.wiring, "nodes"), *_of_later_outputs(graph, scope)):
            yield flaw._replace(kind="dangling input") if flaw.kind == "dangling output" else flaw
        yield from _of_nodes(graph, scope)
    meta_graph = graph.meta_graph
    yield from _of_signatures(graph)
    if (restore := meta_graph.saver_def.restore_op_name) and node_of(restore) not in graph.top.wiring.names:
        yield Flaw("dangling input", f"the saver's restore op {brief(restore, 200)} names nothing")
    for name in meta_graph.object_graph_def.concrete_functions:
        if name not in graph.functions:
            yield Flaw("missing function", f"the object graph's function {brief(name, 200)} is not in the library")


def _of_later_outputs(graph: Graph, scope: TfScope) -> Iterator[Flaw]:
    """Find inputs and results that name a node that is there, but an output that its op does not have."""
    wiring = scope.wiring
    used = {*(value for node in wiring.unsettled for value in node.inputs), *wiring.results} - wiring.names
    missing = {value for value in used if wiring.is_defined(value) and not _exists(graph, scope, value)}
    if missing:
        for node in wiring.unsettled:
            for value in filter(missing.__contains__, node.inputs):
                yield Flaw("dangling input", f"{wiring.title_of(node)}: its input {brief(value, 200)} names nothing")
    must_run = () if scope.function is None else scope.function.control_ret.values()
    for value in (*wiring.results, *must_run):
        if value in missing or (value in must_run and value not in wiring.names):
            yield Flaw("dangling output", f"{wiring.within(f'the output {brief(value, 200)}')} names nothing")


def _exists(graph: Graph, scope: TfScope, reference: str) -> bool:
    """Say whether there is such a node, and as far as its op is known, such an output of it."""
    name = node_of(reference)
    if name not in scope.wiring.producers:
        return name in scope.arguments
    if reference.startswith("^") or ":" not in reference or reference.endswith(":0"):
        return True
    node = scope.by_name[name]
    outputs, port = graph.outputs_of(node), graph.port_of(node, reference)
    is_whole_list = scope.function is not None and reference.count(":") == 1
    return outputs is None or is_whole_list or (port is not None and port < len(outputs))


def _of_nodes(graph: Graph, scope: TfScope) -> Iterator[Flaw]:
    """Only the doubtful nodes are made into messages."""
    wiring, length = scope.wiring, scope.skimmed()[1]
    ops = {node.op for node in wiring.nodes}
    callers = set(filter(graph.takes_functions, ops))
    changers = {op for op in ops if (known := graph.definition(op)) and any(arg.is_ref for arg in known.input_arg)}
    for node, proto in zip(wiring.nodes, wiring.protos, strict=True):
        op, attrs = node.op, proto.attr
        if (
            op in callers
            or ("_class" in attrs and scope.function is None)
            or (op in CONSTANTS and "value" in attrs and not _is_plain_constant(attrs, length))
        ):
            for flaw in _of_node(graph, scope, scope.listed[node.position]):
                yield Flaw(flaw.kind, f"{wiring.title_of(node)}: {flaw.message}")
        if op in changers and scope.function is None:
            yield from _of_references(graph, scope, node)


def _is_plain_constant(attrs: Any, length: Callable[[bytes], int]) -> bool:
    tensor = attrs["value"].tensor
    return ("dtype" not in attrs or attrs["dtype"].type == tensor.dtype) and is_plainly_sound(tensor, length)


def _of_node(graph: Graph, scope: TfScope, node: tf.NodeDef) -> Iterator[Flaw]:
    functions = graph.called_by(node)
    if _FUNCTION_NAME.fullmatch(node.op):
        functions.append(node.op)
    for name in functions:
        if graph.definition(name) is None:
            yield Flaw("missing function", f"its function {brief(name, 200)} is not in the library")
    if (tensor := value_of(node)) is not None:
        declared = node.attr["dtype"].type if "dtype" in node.attr else 0
        if fault := fault_of(tensor):
            yield Flaw("bad tensor", fault)
        elif declared and declared != tensor.dtype:
            yield Flaw(
                "wrong dtype", f"its dtype is {dtype_name(declared)}, but its tensor's is {dtype_name(tensor.dtype)}"
            )
    if scope.function is None:  # A function's colocation may name a node of its caller.
        for name in colocations(node):
            if name not in scope.wiring.names:
                yield Flaw("dangling input", f"it must be on the device of {brief(name, 200)}, which names nothing")


def _of_references(graph: Graph, scope: TfScope, node: Node) -> Iterator[Flaw]:
    """An op such as `Assign` needs a variable. Careless freezing leaves it with a constant."""
    definition = graph.definition(node.op)
    assert definition is not None
    takes_only_references = all(arg.is_ref for arg in definition.input_arg)
    for position, value in enumerate(node.inputs):
        args = definition.input_arg[: position + 1]
        is_told_by_position = len(args) > position and not any(arg.number_attr or arg.type_list_attr for arg in args)
        source = scope.by_name.get(node_of(value))
        if source is None or not (takes_only_references or (is_told_by_position and args[position].is_ref)):
            continue
        outputs, port = graph.outputs_of(source), graph.port_of(source, value)
        if outputs and port is not None and port < len(outputs) and not outputs[port][0].is_ref:
            what = "a constant" if source.op in CONSTANTS else f"a {brief(source.op)}"
            reason = f"its input {brief(value, 200)} is {what}, and {node.op} needs a reference to a variable"
            yield Flaw("no reference", f"{scope.wiring.title_of(node)}: {reason}")


def _of_signatures(graph: Graph) -> Iterator[Flaw]:
    functions = signature_functions(graph.meta_graph)
    for key, signature in graph.meta_graph.signature_def.items():
        for side, infos in (("input", signature.inputs), ("output", signature.outputs)):
            for name, info in infos.items():
                for tensor in (tensor for tensor in tensor_names(info) if not _exists(graph, graph.top, tensor)):
                    where = f"signature {brief(key, 200)}: its {side} {brief(name, 200)}"
                    yield Flaw("dangling signature", f"{where} is {brief(tensor, 200)}, which names nothing")
            others = functions[key].keys_of(side) if key in functions else None
            if others is not None and set(others) != set(infos):
                ours, theirs = (
                    listed([brief(name, 200) for name in sorted(names)]) or "none" for names in (infos, others)
                )
                reason = f"its {side}s are {ours} for Serving, but {theirs} for tf.saved_model.load"
                yield Flaw("split signature", f"signature {brief(key, 200)}: {reason}; rename-{side} changes both")
