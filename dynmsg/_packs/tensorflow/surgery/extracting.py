"""Cutting out the part of a graph that some outputs need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dynmsg._errors import ArgumentValueError, NotFoundError, brief, listed, nearest, warn
from dynmsg._graphs.recipes import names_in, recipe
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import class_named, type_name
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import COLOCATION, TfScope, data_inputs, node_of

if TYPE_CHECKING:
    from dynmsg import tf

_Tensor = tuple[str, int]  # A node's name, and which of its outputs.


@recipe
def extract(graph: Message, outputs: str | Iterable[str], inputs: str | Iterable[str] = ()) -> Message:
    """Return a `GraphDef` with only what some outputs need: nodes, control inputs, loops, colocations and functions.

    A table keeps the nodes that fill it. Each input, `name` or `name:1`, becomes a placeholder. That of a node's
    first output has the node's name, and that of a later one `name_1`.

    Raises:
        NotFoundError: There is no such node.
        ArgumentValueError: It is no bare graph; a name lies inside a loop; an input is not needed, or its dtype is not
            known; or another output of an input's node is needed too.
    """
    meta_graph = meta_graphs(graph)[0]
    if type_name(graph) != "GraphDef":
        inner = "meta_graphs[0].graph_def" if type_name(graph) == "SavedModel" else "graph_def"
        reason = f"a part of a {type_name(graph)} would not load, since its signatures and its saver need the rest"
        raise ArgumentValueError(f"{reason}: extract from the graph alone, which is its {inner}")
    whole = Graph(meta_graph)
    results, fed = _tensors(whole, outputs, "outputs"), _tensors(whole, inputs, "inputs")
    if not results:
        raise ArgumentValueError("expected at least one output")
    cut = {name for name, _ in fed}
    needed = whole.top.needed_for((name for name, _ in results), cut, colocated=True)
    needed |= whole.top.needed_for(_table_initializers(whole.top, needed - cut), cut, colocated=True)
    kept = [node for node in whole.top.nodes if node.name in needed and node.name not in cut]
    placeholders = {tensor: placeholder_for(whole, tensor) for tensor in fed}
    _check_cut(whole, kept, results, fed)
    if fed:
        others = whole.top.needed_for((name for name, _ in results), cut) - cut
        if more := [node.name for node in kept if node.op == "Placeholder" and node.name in others]:
            warn(None, f"besides the given inputs, the outputs also need {listed(more)}")
    nodes = [*placeholders.values(), *_rewired(kept, placeholders)]
    part = meta_graph.graph_def.toBuilder().setField("node", nodes)
    if part.hasLibrary():
        part.setLibrary(_library_for(whole, kept))
    return with_meta_graphs(graph, [meta_graph.toBuilder().setGraphDef(part).build()])


def _table_initializers(scope: TfScope, names: set[str]) -> set[str]:
    """Return the nodes that fill the tables among some nodes, and those that only run these, as `init_all_tables` does.

    No output depends on them, but a table is empty until they have run.
    """
    tables = (name for name in names if scope.by_name[name].op in ("HashTable", "HashTableV2"))
    takers = (node for name in tables for node in scope.consumers.get(name, ()))
    filling = {node.name for node in takers if node.op.startswith(("InitializeTable", "LookupTableImport"))}
    groups = (node for name in filling for node in scope.consumers.get(name, ()) if node.op == "NoOp")
    return filling | {node.name for node in groups if filling.issuperset(map(node_of, node.input))}


def _tensors(graph: Graph, names: str | Iterable[str], what: str) -> list[_Tensor]:
    tensors = []
    in_loops = _in_loops(graph.top)
    for reference in names_in(names, what):
        name = node_of(reference)
        if (node := graph.top.by_name.get(name)) is None:
            raise NotFoundError(
                f"the graph has no node {brief(name, 200)}", suggestion=nearest(name, graph.top.by_name)
            )
        port, outputs = graph.port_of(node, reference), graph.outputs_of(node)
        if port is None or (port and outputs is not None and port >= len(outputs)):
            raise NotFoundError(f"the node {brief(name, 200)} has no output {brief(reference, 200)}")
        if name in in_loops:
            reason = f"{brief(name, 200)} lies inside a loop, where a value can be neither fed nor fetched"
            raise ArgumentValueError(f"{reason}: choose a node before its Enter or after its Exit")
        tensors.append((name, port))
    return list(dict.fromkeys(tensors))


def _in_loops(scope: TfScope) -> set[str]:
    """Return the nodes between an `Enter` and its `Exit`."""
    steps = {"Enter": 1, "RefEnter": 1, "Exit": -1, "RefExit": -1}
    if not any(node.op in steps for node in scope.nodes):
        return set()
    depths = {node.name: 0 for node in scope.nodes if not node.input}
    pending = list(depths)
    for name in pending:
        for node in scope.consumers.get(name, ()):
            if node.name not in depths:
                depths[node.name] = depths[name] + steps.get(node.op, 0)
                pending.append(node.name)
    return {name for name, depth in depths.items() if depth > 0}


def placeholder_for(graph: Graph, tensor: _Tensor) -> tf.NodeDef:
    name, port = tensor
    node = graph.top.by_name[name]
    outputs, shape = graph.outputs_of(node), graph.shape_of(graph.top, f"{name}:{port}")
    if outputs is None:
        raise ArgumentValueError(f"the dtype of {brief(name, 200)} is not known: its op {brief(node.op)} does not tell")
    what = None
    if not outputs:
        what = "no value"
    elif outputs[port][0].is_ref:
        what = "a variable"
    elif node.op in ("Switch", "RefSwitch"):
        what = "the choice of a branch"
    if what:
        raise ArgumentValueError(f"{brief(name, 200)} gives {what}, which a placeholder cannot stand for")
    if port and f"{name}_{port}" in graph.top.by_name:
        raise ArgumentValueError(f"the placeholder would be named {brief(f'{name}_{port}', 200)}, which is taken")
    attrs = {
        "dtype": {"type": outputs[port][1]},
        "shape": {"shape": {"unknown_rank": True} if shape is None else shape},
    }
    return class_named("NodeDef")(name=f"{name}_{port}" if port else name, op="Placeholder", attr=attrs)


def _check_cut(graph: Graph, kept: list[tf.NodeDef], results: list[_Tensor], fed: list[_Tensor]) -> None:
    """Refuse inputs that are not just those tensors of their nodes which the outputs need."""
    cut = {name for name, _ in fed}
    used = {tensor for tensor in results if tensor[0] in cut}
    for node in kept:
        for reference in data_inputs(node):
            if (name := node_of(reference)) in cut:
                used.add((name, graph.port_of(graph.top.by_name[name], reference) or 0))
    if lacking := used - set(fed):
        name, port = min(lacking)
        raise ArgumentValueError(f"the outputs also need {brief(f'{name}:{port}', 200)}: give that as an input too")
    if unused := set(fed) - used:
        name, port = min(unused)
        raise ArgumentValueError(f"the outputs do not depend on the input {brief(f'{name}:{port}', 200)}")


def _rewired(nodes: list[tf.NodeDef], placeholders: dict[_Tensor, tf.NodeDef]) -> list[tf.NodeDef]:
    """Return nodes that take the placeholders. Only those of later outputs have new names."""
    renamed = {f"{name}:{port}": node.name for (name, port), node in placeholders.items() if port}
    if not renamed:
        return nodes
    gone = {name: node.name for (name, _), node in placeholders.items() if (name, 0) not in placeholders}
    renamed |= {f"^{name}": f"^{other}" for name, other in gone.items()}
    moved = {COLOCATION + name.encode(): COLOCATION + other.encode() for name, other in gone.items()}
    rewired = []
    for node in nodes:
        builder = node.toBuilder().setField("input", [renamed.get(reference, reference) for reference in node.input])
        if "_class" in node.attr:
            builder.putAttr("_class", {"list": {"s": [moved.get(note, note) for note in node.attr["_class"].list.s]}})
        rewired.append(builder.build())
    return rewired


def _library_for(graph: Graph, nodes: list[tf.NodeDef]) -> tf.FunctionDefLibrary:
    """Return the library with the functions that some nodes use, and with those functions' gradients."""
    library = graph.meta_graph.graph_def.library
    used: set[str] = set()
    notes = _gradient_notes(nodes)
    while True:
        gradients = [entry for entry in library.gradient if entry.function_name in used]
        registered = [entry for entry in library.registered_gradients if entry.registered_op_type.encode() in notes]
        scopes = list(graph.reached_from(nodes, [entry.gradient_func for entry in (*gradients, *registered)]))
        if len(scopes) == len(used):
            break
        used = {scope.name for scope in scopes}
        for scope in scopes:
            notes |= _gradient_notes(scope.nodes)
    functions = [function for function in library.function if function.signature.name in used]
    kept = library.toBuilder().setField("function", functions).setField("gradient", gradients)
    return kept.setField("registered_gradients", registered).build()


def _gradient_notes(nodes: list[tf.NodeDef]) -> set[bytes]:
    return {node.attr["_gradient_op_type"].s for node in nodes if "_gradient_op_type" in node.attr}
