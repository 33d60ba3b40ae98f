"""Finding what would stop a model from loading."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dynmsg._descriptors.engine import Raw
from dynmsg._displayed import DisplayedList
from dynmsg._errors import ArgumentValueError, Error, FileError, MissingExtraError, brief
from dynmsg._messages.interface import Message, skim
from dynmsg._packs.tensorflow.arguments import TfMessage, as_bundled, checked_as
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle, shape_of
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import restored_keys
from dynmsg._packs.tensorflow.graphs.scopes import CONSTANTS, Scope, colocations, is_control, node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import tensor_names
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.models.older_runtime import lacking_in
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import fault_of, is_plainly_sound, sizes_of

_FUNCTION_NAME = re.compile(r"__.*|[a-z].*_[0-9]+")  # As TensorFlow makes them. No op is named so.


class Finding(NamedTuple):
    kind: str
    message: str


def check(model: ModelSource, *, ops: Message | None = None) -> list[dict[str, Any]]:
    """Return what would stop a model from loading: for each finding, its `kind` and a `message`.

    The model is a message, a document or a path. The last two have their checkpoint read and checked too.

    Args:
        ops: The `OpList` of another TensorFlow. Each op and attribute that it lacks is then a finding, with
            `is_cured_by_stripping` to say whether `strip_default_attrs` would do away with it.
    """
    op_list = None if ops is None else as_bundled(checked_as(ops, "OpList"))
    if op_list is not None and not op_list.op:
        raise ArgumentValueError("the op list is empty")
    opened = opened_model(model)
    found: list[dict[str, Any]] = [each._asdict() for each in findings_in(opened, is_thorough=True)]
    for meta_graph in opened.meta_graphs if op_list is not None else ():
        found += lacking_in(Graph(meta_graph), op_list)
    return DisplayedList(found)


def findings_in(model: Model, is_thorough: bool) -> Iterator[Finding]:
    """Unless `is_thorough`, only the index of the checkpoint is read."""
    graphs = list(map(Graph, model.meta_graphs))
    for index, graph in enumerate(graphs):
        where = f"meta graph {index}: " * (len(graphs) > 1)
        yield from (Finding(kind, where + message) for kind, message in _of_graph(graph))
    if model.prefix is None:
        return
    try:
        bundle = model.bundle()
    except MissingExtraError:
        if is_thorough:
            raise
        return
    except Error as error:
        yield Finding("damaged checkpoint", str(error))
        return
    # A .meta file is often kept without its checkpoint.
    if bundle or model.prefix.endswith("variables"):
        yield from dict.fromkeys(each for graph in graphs for each in _of_variables(graph, bundle))
    if bundle and is_thorough:
        yield from _of_data(bundle, graphs)


def _of_graph(graph: Graph) -> Iterator[Finding]:
    functions = Counter(scope.name for scope in graph.scopes[1:])
    for name in (name for name, count in functions.items() if count > 1):
        yield Finding("repeated name", f"{functions[name]} functions are named {brief(name, 200)}")
    raw, length = skim(graph.meta_graph.graph_def)
    for scope, nodes in zip(
        graph.scopes, (raw.node, *(each.node_def for each in raw.library.function[:])), strict=True
    ):
        yield from _of_scope(graph, scope, nodes[:], length)
    meta_graph = graph.meta_graph
    for key, signature in meta_graph.signature_def.items():
        for side, infos in (("input", signature.inputs), ("output", signature.outputs)):
            for name, info in infos.items():
                for tensor in (each for each in tensor_names(info) if not _exists(graph, graph.top, each)):
                    where = f"signature {brief(key, 200)}: its {side} {brief(name, 200)}"
                    yield Finding("dangling signature", f"{where} is {brief(tensor, 200)}, which names nothing")
    if (restore := meta_graph.saver_def.restore_op_name) and node_of(restore) not in graph.top.by_name:
        yield Finding("dangling input", f"the saver's restore op {brief(restore, 200)} names nothing")
    for name in meta_graph.object_graph_def.concrete_functions:
        if name not in graph.functions:
            yield Finding("missing function", f"the object graph's function {brief(name, 200)} is not in the library")


def _of_scope(graph: Graph, scope: Scope, nodes: list[Raw], length: Callable[[bytes], int]) -> Iterator[Finding]:
    """Every edit runs this, so it goes through the engine's nodes, and makes messages only of the doubtful ones."""
    counts = Counter([*scope.arguments, *(node.name for node in nodes)])
    if len(counts) < len(nodes) + len(scope.arguments):
        for name in (name for name, count in counts.items() if count > 1):
            yield Finding("repeated name", f"{scope.title(name)}: {counts[name]} nodes have this name")
    references = {each for node in nodes for each in node.input[:]} - counts.keys()
    unsure = (each for each in references if not (node_of(each) in counts and _is_first_output(each)))
    dangling = {each for each in unsure if not _exists(graph, scope, each)}
    ops = {node.op for node in nodes}
    callers = {op for op in ops if graph.takes_functions(op)}
    for index, node in enumerate(nodes):
        op, attrs = node.op, node.attr
        if (
            op in callers
            or (dangling and not dangling.isdisjoint(node.input[:]))
            or ("_class" in attrs and scope.function is None)
            or (op in CONSTANTS and "value" in attrs and not is_plainly_sound(attrs["value"].tensor, length))
        ):
            found = _of_node(graph, scope, scope.listed[index], counts, dangling)
            yield from (Finding(kind, f"{scope.title(node.name)}: {reason}") for kind, reason in found)
    results = () if scope.function is None else (*scope.function.ret.values(), *scope.function.control_ret.values())
    for reference in (each for each in results if not _exists(graph, scope, each)):
        reason = f"its result {brief(reference, 200)} names nothing"
        yield Finding("dangling input", f"function {brief(scope.name, 200)}: {reason}")


def _of_node(graph: Graph, scope: Scope, node: TfMessage, names: Counter[str], dangling: set[str]) -> Iterator[Finding]:
    for reference in filter(dangling.__contains__, node.input):
        yield Finding("dangling input", f"its input {brief(reference, 200)} names nothing")
    for name in (*graph.called_by(node), *filter(_FUNCTION_NAME.fullmatch, [node.op])):
        if graph.definition(name) is None:
            yield Finding("missing function", f"its function {brief(name, 200)} is not in the library")
    if (tensor := value_of(node)) is not None and (fault := fault_of(tensor)):
        yield Finding("bad tensor", fault)
    for name in colocations(node) if scope.function is None else ():  # A function's may name a node of its caller.
        if name not in names:
            yield Finding("dangling input", f"it must be on the device of {brief(name, 200)}, which names nothing")


def _is_first_output(reference: str) -> bool:
    return is_control(reference) or ":" not in reference or reference.endswith(":0")


def _exists(graph: Graph, scope: Scope, reference: str) -> bool:
    """Say whether there is such a node, and as far as its op is known, such an output of it."""
    name = node_of(reference)
    node = scope.by_name.get(name)
    if node is None:
        return name in scope.arguments
    if _is_first_output(reference):
        return True
    outputs, port = graph.outputs_of(node), graph.port_of(node, reference)
    is_whole_list = scope.function is not None and reference.count(":") == 1
    return outputs is None or is_whole_list or (port is not None and port < len(outputs))


def _of_variables(graph: Graph, bundle: Bundle | None) -> Iterator[Finding]:
    keys = dict(restored_keys(graph))
    if bundle is None:
        if keys.keys() - {OBJECT_GRAPH}:
            yield Finding("missing variable", "the model restores variables, but has no variables/variables.index")
        return
    for key, dtype in keys.items():
        if key not in bundle.entries:
            yield Finding("missing variable", f"the variable {brief(key, 200)} is not in the checkpoint")
        elif dtype is not None and (found := bundle.entries[key].dtype) != dtype:
            reason = f"is {dtype_name(dtype)} in the graph, but {dtype_name(found)} in the checkpoint"
            yield Finding("wrong variable", f"the variable {brief(key, 200)} {reason}")


def _of_data(bundle: Bundle, graphs: list[Graph]) -> Iterator[Finding]:
    """Read every variable, for its checksum. Then hold those of TensorFlow 2 against the shapes of their objects."""
    faults = {}
    for name in bundle.entries:
        try:
            for _, entry in bundle.parts_of(name):
                deque(bundle.bytes_of(name, entry), 0)
        except Error as error:
            faults[error.file if isinstance(error, FileError) else name] = Finding("damaged checkpoint", str(error))
    yield from faults.values()
    for graph in graphs if not faults else ():
        for saved, stored in zip(graph.meta_graph.object_graph_def.nodes, bundle.object_graph.nodes, strict=False):
            yield from _of_shape(saved, stored, bundle) if saved.hasVariable() else ()


def _of_shape(saved: TfMessage, stored: TfMessage, bundle: Bundle) -> Iterator[Finding]:
    wanted = sizes_of(saved.variable.shape)
    for key in (each.checkpoint_key for each in stored.attributes if each.checkpoint_key in bundle.entries):
        found = shape_of(bundle.entries[key])
        if wanted is not None and -1 not in wanted and wanted != found:
            reason = f"has the shape {wanted} in the model, but {found} in the checkpoint"
            yield Finding("wrong variable", f"the variable {brief(key, 200)} {reason}")
