"""Finding what would stop a model from loading."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Callable, Container, Iterator
from typing import TYPE_CHECKING, Any

from dynmsg import read
from dynmsg._displayed import DisplayedList
from dynmsg._documents.pack import NOT_CHECKED, Flaw
from dynmsg._errors import ArgumentValueError, Error, FileError, LossError, MissingExtraError, brief
from dynmsg._messages.interface import Message, skim
from dynmsg._packs.tensorflow.arguments import as_bundled, checked_as
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle, shape_of
from dynmsg._packs.tensorflow.checkpoints.state_file import state_flaws
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import restored_keys
from dynmsg._packs.tensorflow.graphs.scopes import CONSTANTS, Scope, colocations, is_control, node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import tensor_names
from dynmsg._packs.tensorflow.models.assets import asset_flaws
from dynmsg._packs.tensorflow.models.model_source import Model, ModelSource, opened_model
from dynmsg._packs.tensorflow.models.older_runtime import lacking_in
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import fault_of, is_plainly_sound, sizes_of

if TYPE_CHECKING:
    from dynmsg import tf

_FUNCTION_NAME = re.compile(r"__.*|[a-z].*_[0-9]+")  # As TensorFlow makes them. No op is named so.


# What no check reads. An edit that changes nothing else needs no checking.
UNCHECKED_FIELDS = frozenset(
    f"tensorflow.{holder}.{name}"
    for holder, names in {
        "SavedModel": "saved_model_schema_version",
        "MetaGraphDef.MetaInfoDef": "tags meta_graph_version tensorflow_version tensorflow_git_version",
        "GraphDef": "versions version debug_info",
        "NodeDef": "device experimental_debug_info experimental_type",
        "AttrValue": "s f b shape",
        "AttrValue.ListValue": "i f b shape",
        "SignatureDef": "method_name",
        "TensorInfo": "dtype tensor_shape",
        "SavedVariable": "device",
        "SavedResource": "device",
    }.items()
    for name in names.split()
)


def check(model: ModelSource, *, ops: Message | None = None) -> list[dict[str, Any]]:
    """Return what would stop a model from loading: for each finding, its `kind` and a `message`.

    The model is a message, a document or a path. The last two have their checkpoint read and checked too. A part that
    could not be read is a finding of the kind `not checked`.

    Args:
        ops: The `OpList` of another TensorFlow. Each op and attribute that it lacks is then a finding, with
            `is_cured_by_stripping` to say whether `strip_default_attrs` would do away with it.
    """
    op_list = None if ops is None else as_bundled(checked_as(ops, "OpList"))
    if op_list is not None and not op_list.op:
        raise ArgumentValueError("the op list is empty")
    opened = opened_model(model)
    flaws = findings_in(opened, is_thorough=True)
    found: list[dict[str, object]] = [{"kind": flaw.kind, "message": flaw.message} for flaw in flaws]
    if op_list is not None:
        for meta_graph in opened.meta_graphs:
            found += lacking_in(Graph(meta_graph), op_list)
    return DisplayedList(found)


def findings_in(model: Model, is_thorough: bool) -> Iterator[Flaw]:
    """Unless `is_thorough`, only the index of the checkpoint is read."""
    graphs = list(map(Graph, model.meta_graphs))
    for index, graph in enumerate(graphs):
        for flaw in _of_graph(graph):
            yield flaw._replace(message=f"meta graph {index}: {flaw.message}") if len(graphs) > 1 else flaw
    if model.model_file:
        yield from asset_flaws(model.meta_graphs, model.model_file)
    if model.prefix:
        yield from _of_checkpoint(model, graphs, is_thorough)
    if not is_thorough:
        return
    if model.state_file:
        yield from state_flaws(read(model.state_file, "tensorflow.CheckpointState"), model.state_file)
    if model.lacks_folder and model.names_sidecars():
        reason = "the variables and assets are not checked: they are read only in a model's folder"
        yield Flaw(NOT_CHECKED, reason)
    if model.passed_over:
        yield Flaw(NOT_CHECKED, f"not all is checked, since {model.passed_over}")


def _of_checkpoint(model: Model, graphs: list[Graph], is_thorough: bool) -> Iterator[Flaw]:
    try:
        bundle = model.bundle()
    except MissingExtraError:
        if is_thorough:
            raise
        return
    except Error as error:
        yield _unreadable(error)
        return
    if bundle or model.model_file:  # A .meta file is often kept without its checkpoint.
        yield from dict.fromkeys(flaw for graph in graphs for flaw in _of_variables(graph, bundle))
    if bundle and is_thorough:
        yield from _of_data(bundle, graphs)


def _unreadable(error: Error) -> Flaw:
    """A refusal to follow a link is a finding too: it says how to have the file checked."""
    return Flaw(NOT_CHECKED if isinstance(error, LossError) else "damaged checkpoint", str(error))


def _of_graph(graph: Graph) -> Iterator[Flaw]:
    functions = Counter(scope.name for scope in graph.scopes[1:])
    for name, count in functions.items():
        if count > 1:
            yield Flaw("repeated name", f"{count} functions are named {brief(name, 200)}", count - 1)
    raw, length = skim(graph.meta_graph.graph_def)
    node_lists = [raw.node, *(function.node_def for function in raw.library.function[:])]
    for scope, nodes in zip(graph.scopes, node_lists, strict=True):
        yield from _of_scope(graph, scope, nodes[:], length)
    meta_graph = graph.meta_graph
    for key, signature in meta_graph.signature_def.items():
        for side, infos in (("input", signature.inputs), ("output", signature.outputs)):
            for name, info in infos.items():
                for tensor in (tensor for tensor in tensor_names(info) if not _exists(graph, graph.top, tensor)):
                    where = f"signature {brief(key, 200)}: its {side} {brief(name, 200)}"
                    yield Flaw("dangling signature", f"{where} is {brief(tensor, 200)}, which names nothing")
    if (restore := meta_graph.saver_def.restore_op_name) and node_of(restore) not in graph.top.by_name:
        yield Flaw("dangling input", f"the saver's restore op {brief(restore, 200)} names nothing")
    for name in meta_graph.object_graph_def.concrete_functions:
        if name not in graph.functions:
            yield Flaw("missing function", f"the object graph's function {brief(name, 200)} is not in the library")


def _of_scope(graph: Graph, scope: Scope, nodes: list[Any], length: Callable[[bytes], int]) -> Iterator[Flaw]:
    """Every edit runs this, so it goes through the engine's nodes, and makes messages only of the doubtful ones."""
    counts = Counter([*scope.arguments, *(node.name for node in nodes)])
    if len(counts) < len(nodes) + len(scope.arguments):
        for name, count in counts.items():
            if count > 1:
                yield Flaw("repeated name", f"{scope.title(name)}: {count} nodes have this name", count - 1)
    references = {reference for node in nodes for reference in node.input[:]} - counts.keys()
    dangling = {reference for reference in references if not _is_there(graph, scope, counts, reference)}
    callers = {op for op in {node.op for node in nodes} if graph.takes_functions(op)}
    for index, node in enumerate(nodes):
        if dangling:
            for reference in filter(dangling.__contains__, node.input[:]):
                reason = f"its input {brief(reference, 200)} names nothing"
                yield Flaw("dangling input", f"{scope.title(node.name)}: {reason}")
        op, attrs = node.op, node.attr
        if (
            op in callers
            or ("_class" in attrs and scope.function is None)
            or (op in CONSTANTS and "value" in attrs and not is_plainly_sound(attrs["value"].tensor, length))
        ):
            for flaw in _of_node(graph, scope, scope.listed[index], counts):
                yield Flaw(flaw.kind, f"{scope.title(node.name)}: {flaw.message}")
    if scope.function is not None:
        for reference in (*scope.function.ret.values(), *scope.function.control_ret.values()):
            if not _is_there(graph, scope, counts, reference):
                reason = f"its result {brief(reference, 200)} names nothing"
                yield Flaw("dangling input", f"function {brief(scope.name, 200)}: {reason}")


def _of_node(graph: Graph, scope: Scope, node: tf.NodeDef, names: Container[str]) -> Iterator[Flaw]:
    functions = graph.called_by(node)
    if _FUNCTION_NAME.fullmatch(node.op):
        functions.append(node.op)
    for name in functions:
        if graph.definition(name) is None:
            yield Flaw("missing function", f"its function {brief(name, 200)} is not in the library")
    if (tensor := value_of(node)) is not None and (fault := fault_of(tensor)):
        yield Flaw("bad tensor", fault)
    if scope.function is None:  # A function's colocation may name a node of its caller.
        for name in colocations(node):
            if name not in names:
                yield Flaw("dangling input", f"it must be on the device of {brief(name, 200)}, which names nothing")


def _is_there(graph: Graph, scope: Scope, names: Container[str], reference: str) -> bool:
    """Do as `_exists` does. Given the scope's names, that mostly needs no messages."""
    return node_of(reference) in names and (_is_first_output(reference) or _exists(graph, scope, reference))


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


def _of_variables(graph: Graph, bundle: Bundle | None) -> Iterator[Flaw]:
    keys = dict(restored_keys(graph))
    if bundle is None:
        if keys.keys() - {OBJECT_GRAPH}:
            yield Flaw("missing variable", "the model restores variables, but has no variables/variables.index")
        return
    for key, dtype in keys.items():
        if key not in bundle.entries:
            yield Flaw("missing variable", f"the variable {brief(key, 200)} is not in the checkpoint")
        elif dtype is not None and (found := bundle.entries[key].dtype) != dtype:
            reason = f"is {dtype_name(dtype)} in the graph, but {dtype_name(found)} in the checkpoint"
            yield Flaw("wrong variable", f"the variable {brief(key, 200)} {reason}")


def _of_data(bundle: Bundle, graphs: list[Graph]) -> Iterator[Flaw]:
    """Read every variable, for its checksum. Then hold those of TensorFlow 2 against the shapes of their objects."""
    faults = {}
    for name in bundle.entries:
        try:
            for _, entry in bundle.parts_of(name):
                deque(bundle.bytes_of(name, entry), 0)
        except Error as error:
            faults[error.file if isinstance(error, (FileError, LossError)) else name] = _unreadable(error)
    if faults:
        yield from faults.values()
        return
    for graph in graphs:
        for saved, stored in zip(graph.meta_graph.object_graph_def.nodes, bundle.object_graph.nodes, strict=False):
            if saved.hasVariable():
                yield from _of_shape(saved, stored, bundle)


def _of_shape(saved: tf.SavedObject, stored: tf.TrackableObjectGraph.TrackableObject, bundle: Bundle) -> Iterator[Flaw]:
    wanted = sizes_of(saved.variable.shape)
    for key in (value.checkpoint_key for value in stored.attributes if value.checkpoint_key in bundle.entries):
        found = shape_of(bundle.entries[key])
        if wanted is not None and -1 not in wanted and wanted != found:
            reason = f"has the shape {wanted} in the model, but {found} in the checkpoint"
            yield Flaw("wrong variable", f"the variable {brief(key, 200)} {reason}")
