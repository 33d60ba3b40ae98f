"""Where a graph names the keys of its checkpoint: in the constants that its save and restore ops read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._errors import Error
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.meta_graphs import M, meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, data_inputs, node_of, value_of
from dynmsg._packs.tensorflow.tensors.tensor_storage import stored_in

if TYPE_CHECKING:
    from dynmsg import tf

RESTORES = "RestoreV2", "RestoreSlice", "Restore"
_SAVES = "SaveV2", "SaveSlices", "Save"


def restored_keys(graph: Graph) -> Iterator[tuple[str, int | None]]:
    """Yield each key that a meta graph's own saver restores, with the dtype that it expects."""
    if not graph.meta_graph.hasSaverDef():
        return
    needed = graph.top.needed_for([node_of(graph.meta_graph.saver_def.restore_op_name)])
    nodes = [node for node in graph.top.nodes if node.name in needed]
    members = {graph.top: nodes} | {scope: scope.nodes for scope in graph.reached_from(nodes)}
    for scope, own in members.items():
        for node in own:
            if node.op not in RESTORES:
                continue
            dtypes = [dtype for _, dtype in graph.outputs_of(node) or ()]
            for index, key in enumerate(strings_in(_keys_constant(scope, node))):
                yield key.decode(errors="surrogateescape"), dtypes[index] if index < len(dtypes) else None


def object_graph_constants(graph: Graph) -> list[tf.NodeDef]:
    """Return the constant from which a TensorFlow 2 model's saver writes the checkpoint's object graph, if any."""
    call = graph.top.by_name.get(node_of(graph.meta_graph.saver_def.save_tensor_name))
    inputs = data_inputs(call) if call is not None and graph.meta_graph.hasObjectGraphDef() else []
    nodes = (graph.top.by_name.get(node_of(reference)) for reference in inputs[1:])
    return [node for node in nodes if len(strings_in(node)) == 1]


def with_new_keys(objects: tf.TrackableObjectGraph, keys: Mapping[str, str]) -> tf.TrackableObjectGraph:
    """Return a `TrackableObjectGraph` with some keys renamed."""
    return edit(objects, ("nodes[*].attributes[*].checkpoint_key", lambda key: keys.get(key, key)), allow_empty=True)


def with_keys_renamed(model: M, keys: Mapping[str, str]) -> M:
    """Return a model that saves and restores some variables under other keys."""
    return with_meta_graphs(model, [_renamed(Graph(meta_graph), keys) for meta_graph in meta_graphs(model)])


def _renamed(graph: Graph, keys: Mapping[str, str]) -> tf.MetaGraphDef:
    encoded = {old.encode(errors="surrogateescape"): new.encode() for old, new in keys.items()}
    values: dict[tuple[TfScope, str], list[bytes]] = {}
    for scope in graph.scopes:
        for constant in (_keys_constant(scope, node) for node in scope.nodes if node.op in (*RESTORES, *_SAVES)):
            if constant is not None and not encoded.keys().isdisjoint(own := strings_in(constant)):
                values[scope, constant.name] = [encoded.get(key, key) for key in own]
    for constant in object_graph_constants(graph):
        with suppress(Error):  # It is some other string.
            objects = class_named("TrackableObjectGraph").parseFrom(strings_in(constant)[0])
            if (changed := with_new_keys(objects, keys)) != objects:
                values[graph.top, constant.name] = [changed.toByteArray()]
    meta_graph = graph.meta_graph
    for (scope, name), strings in values.items():
        path = f'graph_def.{scope.path}[name == $name].attr["value"].tensor.values'
        meta_graph = edit(meta_graph, (path, strings), variables={"name": name})
    return meta_graph


def _keys_constant(scope: TfScope, node: tf.NodeDef) -> tf.NodeDef | None:
    inputs = data_inputs(node)
    return scope.by_name.get(node_of(inputs[1])) if len(inputs) > 1 else None


def strings_in(node: tf.NodeDef | None) -> list[bytes]:
    tensor = value_of(node)
    with suppress(Error):
        if tensor is not None and not (stored := stored_in(tensor)).dtype.code:
            return list(map(bytes, stored.values))
    return []
