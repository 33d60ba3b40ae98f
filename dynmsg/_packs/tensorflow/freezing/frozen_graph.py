"""`freeze`: from a model and its checkpoint to one `GraphDef`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, EditError, Error, NotFoundError, Remedy, brief, listed, located, nearest
from dynmsg._graphs import rewiring
from dynmsg._graphs.reachability import in_running_order
from dynmsg._graphs.recipes import ModelSource, free_name, names_in
from dynmsg._graphs.scopes import no_rewirings
from dynmsg._losses import refuse_unless_allowed
from dynmsg._packs.tensorflow.arguments import FilePath, class_named
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.freezing.handles import Frozen, Unhandling, constant
from dynmsg._packs.tensorflow.freezing.inlining import FlatGraph
from dynmsg._packs.tensorflow.freezing.stored_values import ASSIGNING, StoredValues, identity_of, source_of
from dynmsg._packs.tensorflow.graphs.node_names import require_node_name
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import node_of, scopes_of
from dynmsg._packs.tensorflow.graphs.signature_defs import RESERVED
from dynmsg._packs.tensorflow.graphs.stripping import clear_devices
from dynmsg._packs.tensorflow.model_folders import VARIABLE_OPS
from dynmsg._packs.tensorflow.models.assets import assets_of
from dynmsg._packs.tensorflow.models.model_source import Model, opened_model
from dynmsg._packs.tensorflow.surgery.extracting import extract, placeholder_for
from dynmsg._paths.recipes import quiet_edit
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import tf

_PLACEHOLDERS = "Placeholder", "PlaceholderWithDefault"
_INIT_COLLECTIONS = "saved_model_main_op", "legacy_init_op"
_TABLE = re.compile("HashTable|LookupTable")
_MADE_IN_EACH_RUN = re.compile("TensorArray|Stack")  # The resources that need no loader to fill them.
_RESOURCE = 20


class _Ends(NamedTuple):
    """By the name that each gets, the tensors to feed and to fetch."""

    inputs: dict[str, str]
    outputs: dict[str, str]


def freeze(
    model: ModelSource,
    target: FilePath | None = None,
    *,
    signature: str | None = None,
    outputs: str | Iterable[str] = (),
) -> tf.GraphDef:
    """Return a signature as one graph with constants for variables, whose inputs and outputs are named as its keys.

    The model is the path or the document of a SavedModel or a `.meta` file. Calls are inlined, and devices cleared. The
    checkpoint is read only when the graph is written, and must not change until then.

    Args:
        target: Also write the graph to this file, in the format that its name says. It is none of the model's own.
        signature: By default `serving_default`, or the only one.
        outputs: For a model without signatures, the nodes whose values are wanted. All nodes then keep their names.

    Raises:
        NotFoundError: There is no such signature or node.
        EditError: The signature assigns a variable, or needs a table or an asset, which a graph alone cannot hold.
    """
    opened = opened_model(model)
    try:
        frozen = _frozen(opened, signature, names_in(outputs, "outputs"))
    except Error as error:
        raise located(error, file=opened.name) from None
    if target is not None:
        from dynmsg._api.model_transaction import write_made_from

        inputs = [file for file in (opened.model_file, opened.name) if file]
        write_made_from([*inputs, *(prefixes.files_at(opened.prefix) if opened.prefix else ())], target, frozen)
    return frozen


def _frozen(model: Model, signature: str | None, outputs: list[str]) -> tf.GraphDef:
    if not model.meta_graphs:
        raise ArgumentValueError("a checkpoint alone has no graph: name its .meta file, or a SavedModel")
    if model.passed_over:
        refuse_unless_allowed("unknown", f"the frozen graph may lack a part, since {model.passed_over}")
    graph = Graph(min(model.meta_graphs, key=lambda meta_graph: "serve" not in meta_graph.meta_info_def.tags))
    ends = _named_ends(outputs) if outputs and signature is None else _signature_ends(graph, signature, outputs)
    flat = FlatGraph(graph, _needed_nodes(graph, ends))
    _refuse_loaded_state(graph, flat)
    nodes, functions = _with_constants(graph, flat, StoredValues(graph, model.bundle()))
    library = graph.meta_graph.graph_def.library.toBuilder().addAllFunction(functions)
    whole = class_named("GraphDef")(node=nodes, library=library, versions=graph.meta_graph.graph_def.versions)
    whole = quiet_edit(clear_devices(whole), 'del ..(tensorflow.NodeDef).attr[@key == "_class"]')
    fetched = {key: flat.tensor(tensor) for key, tensor in ends.outputs.items()}
    dtypes = {key: graph.dtype_of(graph.top, tensor) for key, tensor in ends.outputs.items()}
    named = _with_names(whole, ends._replace(outputs=fetched), dtypes)
    if not flat.has_frames:
        leftovers = {name for name, node in flat.nodes.items() if graph.top.by_name.get(name, node).op != node.op}
        named = _tidied(named, (flat.nodes.keys() - graph.top.by_name.keys()) | leftovers, ends)
    return extract(named, [*ends.outputs, *ends.inputs])


def _signature_ends(graph: Graph, key: str | None, outputs: list[str]) -> _Ends:
    signatures = {name: own for name, own in graph.meta_graph.signature_def.items() if name not in RESERVED}
    if outputs:
        raise ArgumentValueError("expected a signature or outputs, not both")
    if not signatures:
        raise NotFoundError(
            "the model has no signatures", remedy=Remedy("name the nodes that are wanted with {outputs}")
        )
    if key is None and "serving_default" not in signatures and len(signatures) > 1:
        reason = f"there are several signatures, {listed(sorted(signatures))}"
        raise ArgumentValueError(reason, remedy=Remedy("choose one with {signature}"))
    if key is None:
        key = "serving_default" if "serving_default" in signatures else next(iter(signatures))
    if string_check("signature")(key) not in signatures:
        reason = f"there is no signature {brief(key, 200)}: there are {listed(sorted(signatures))}"
        raise NotFoundError(reason, suggestion=nearest(key, signatures))
    signature = signatures[key]
    for side, infos in (("input", signature.inputs), ("output", signature.outputs)):
        for name, info in infos.items():
            if not info.name:
                raise EditError(f"the {side} {brief(name, 200)} is sparse or ragged, and so is no one node")
            try:
                require_node_name(name)
            except ArgumentValueError as error:
                raise ArgumentValueError(f"{error.reason}; change the key with rename-{side} first") from None
    ends = _Ends(
        *({name: infos[name].name for name in sorted(infos)} for infos in (signature.inputs, signature.outputs))
    )
    if shared := ends.inputs.keys() & ends.outputs.keys():
        reason = f"{brief(min(shared), 200)} is the key of an input and of an output, and nodes need their own names"
        raise ArgumentValueError(f"{reason}: change one with rename-output first")
    if len(set(map(node_of, ends.inputs.values()))) < len(ends.inputs):
        raise EditError("two of the signature's inputs are one node")
    return ends


def _named_ends(outputs: list[str]) -> _Ends:
    return _Ends({}, {name.removesuffix(":0").replace(":", "_"): name for name in outputs})


def _needed_nodes(graph: Graph, ends: _Ends) -> list[tf.NodeDef]:
    """Return what the outputs need of the top graph, with a placeholder for each input that is none."""
    top = graph.top
    for tensor in (*ends.inputs.values(), *ends.outputs.values()):
        if (name := node_of(tensor)) not in top.by_name:
            raise NotFoundError(f"the graph has no node {brief(name, 200)}", suggestion=nearest(name, top.by_name))
        if not re.fullmatch(r"[^:^]+(:[0-9]{1,9})?", tensor):
            raise NotFoundError(f"the node {brief(name, 200)} has no output {brief(tensor, 200)}")
    fed = {}
    for name in map(node_of, ends.inputs.values()):
        if top.by_name[name].op not in _PLACEHOLDERS:
            if len(graph.outputs_of(top.by_name[name]) or ()) != 1:
                raise EditError(f"an input is just one of the outputs of {brief(name, 200)}, which cannot be fed alone")
            fed[name] = placeholder_for(graph, (name, 0))
    needed = top.needed_for(map(node_of, (*ends.outputs.values(), *ends.inputs.values())), fed)
    return [fed.get(node.name, node) for node in top.nodes if node.name in needed]


def _refuse_loaded_state(graph: Graph, flat: FlatGraph) -> None:
    """Refuse what a loader sets up besides restoring variables: tables, the paths of assets, and its init op's work."""
    assets = {node_of(asset.tensor_info.name) for asset in assets_of(graph.meta_graph)}
    inner = (node for scope in graph.reached_from(flat.nodes.values()) for node in scope.nodes)
    for node in (*flat.nodes.values(), *inner):
        title = f"the node {brief(node.name, 200)} ({one_line(node.op)})"
        if _TABLE.search(node.op):
            raise EditError(f"{title} is or needs a table, which only a loader of the whole model fills")
        makes_resource = not node.input and any(dtype == _RESOURCE for _, dtype in graph.outputs_of(node) or ())
        if makes_resource and node.op not in VARIABLE_OPS and not _MADE_IN_EACH_RUN.match(node.op):
            raise EditError(f"{title} is a resource, which only a loader of the whole model sets up")
        if node.op in VARIABLE_OPS and flat.nodes.get(node.name) is not node:
            raise EditError(f"{title} makes a variable inside a loop or a branch")
    if needed := assets & flat.nodes.keys():
        raise EditError(f"the node {brief(min(needed), 200)} is the path of an asset, which only a loader knows")
    variables = {identity_of(node) for node in flat.nodes.values() if node.op in VARIABLE_OPS}
    setup = _init_graph(graph)
    for node in setup.nodes.values():
        target = source_of(setup, node.input[0])[0] if node.op.startswith(ASSIGNING) and node.input else None
        if target is not None and target.op in VARIABLE_OPS and identity_of(target) in variables:
            raise EditError(f"the model's init op assigns the variable {brief(target.name, 200)} when it is loaded")


def _init_graph(graph: Graph) -> FlatGraph:
    meta_graph = graph.meta_graph
    names = [
        name
        for key, own in meta_graph.collection_def.items()
        if key in _INIT_COLLECTIONS
        for name in own.node_list.value
    ]
    if RESERVED[0] in meta_graph.signature_def:
        names += (info.name for info in meta_graph.signature_def[RESERVED[0]].outputs.values())
    needed = graph.top.needed_for(map(node_of, names))
    return FlatGraph(graph, (node for node in graph.top.nodes if node.name in needed))


def _with_constants(
    graph: Graph, flat: FlatGraph, values: StoredValues
) -> tuple[list[tf.NodeDef], list[tf.FunctionDef]]:
    """Return the nodes without variables, and the new functions that they need."""
    variables = [node for node in flat.nodes.values() if node.op in VARIABLE_OPS]
    handles = {}
    for node in variables:
        dtype = node.attr["dtype"].type if "dtype" in node.attr else 0
        handles[node.name, 0] = Frozen(node.name, dtype, is_handle=node.op == "VarHandleOp")
    unhandling = Unhandling(graph)
    nodes = unhandling.of_nodes(list(flat.nodes.values()), handles)
    constants = {node.name: constant(node.name, values.tensor_for(node), node.input) for node in variables}
    return [constants.get(node.name, node) for node in nodes], unhandling.functions


def _with_names(graph: tf.GraphDef, ends: _Ends, dtypes: Mapping[str, int | None]) -> tf.GraphDef:
    """Give each input's placeholder its key as a name, and each output an `Identity` of that name."""
    top = scopes_of(graph)[0]
    names = {node_of(tensor): key for key, tensor in ends.inputs.items()}
    adding = {key: tensor for key, tensor in ends.outputs.items() if tensor != key or key in names}
    taken = {*top.wiring.names, *ends.inputs, *ends.outputs}
    for key in (*ends.inputs, *adding):
        if key in top.wiring.names and key not in names:
            taken.add(names.setdefault(key, free_name(key, taken)))
    rewirings = no_rewirings()
    rewiring.rename(rewirings, top.wiring, names)
    builder = quiet_edit(graph, *top.rewired(rewirings[top.wiring])).toBuilder()
    for key, tensor in adding.items():
        if not dtypes[key]:
            raise EditError(f"the dtype of the output {brief(key, 200)} is not known")
        source = names.get(node_of(tensor), node_of(tensor)) + tensor.removeprefix(node_of(tensor))
        builder.addNode({"name": key, "op": "Identity", "input": [source], "attr": {"T": {"type": dtypes[key]}}})
    return builder.build()


def _tidied(graph: tf.GraphDef, added: set[str], ends: _Ends) -> tf.GraphDef:
    """Remove the nodes that inlining has added only to pass things on, and sort the others into running order."""
    top = scopes_of(graph)[0]
    wiring, rewirings = top.wiring, no_rewirings()
    passing = {node.name: node for node in wiring.nodes if node.op in ("Identity", "NoOp") and node.name in added}
    for key in (*ends.inputs, *ends.outputs):
        passing.pop(key, None)
    rewiring.bypass(rewirings, wiring, rewiring.stand_ins(wiring, passing))
    constants = {node.name for node in wiring.nodes if node.op == "Const" and not node.controls}
    for node in map(rewirings[wiring].latest, wiring.nodes):
        if not constants.isdisjoint(node.controls):  # These kept the reads of variables in order.
            controls = [name for name in node.controls if name not in constants]
            rewirings[wiring].nodes[node.position] = node._replace(controls=controls)
    tidy = quiet_edit(graph, *top.rewired(rewirings[wiring]))
    with suppress(CycleError):
        order = in_running_order(scopes_of(tidy)[0].wiring)
        return tidy.toBuilder().setField("node", [tidy.node[node.position] for node in order]).build()
    return tidy
