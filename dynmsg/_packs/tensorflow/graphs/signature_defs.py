"""Listing and renaming a model's signatures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from dynmsg import select
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, NotFoundError, brief, listed, nearest
from dynmsg._graphs.recipes import recipe
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import type_name
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._paths.recipes import quiet_edit

if TYPE_CHECKING:
    from dynmsg import tf

RESERVED = ("__saved_model_init_op", "__saved_model_train_op")  # Loaders find these ops by their keys.


def signatures(model: Message) -> list[dict[str, Any]]:
    """Describe each meta graph of a model in plain values, ready for `json.dumps`. A `GraphDef` has none.

    Each is `{"tags": [...], "signatures": {key: {"method": ..., "inputs": {...}, "outputs": {...}}}}`. An input or
    output is `{"name": ..., "dtype": ..., "shape": [...]}`, with -1 for an unknown size and None for an unknown rank.
    A sparse or composite one has None as its name, and `"components"`: the names of its tensors.
    """
    found = meta_graphs(model)
    if type_name(model) == "GraphDef":
        return []
    return [
        {
            "tags": list(meta_graph.meta_info_def.tags),
            "signatures": {key: _described(signature) for key, signature in meta_graph.signature_def.items()},
        }
        for meta_graph in found
    ]


def _described(signature: tf.SignatureDef) -> dict[str, object]:
    return {
        "method": signature.method_name,
        "inputs": {key: described_tensor(info) for key, info in signature.inputs.items()},
        "outputs": {key: described_tensor(info) for key, info in signature.outputs.items()},
    }


def described_tensor(info: tf.TensorInfo) -> dict[str, object]:
    dtype, shape = info.dtype, info.tensor_shape
    if info.hasCompositeTensor():  # TensorFlow leaves the two unset here, and keeps them in the type's state.
        state = info.composite_tensor.type_spec
        dtypes, shapes = select(state, "..tensor_dtype_value"), select(state, "..tensor_shape_value")
        dtype = dtypes[0].value if dtypes else dtype
        shape = shapes[0].value if shapes else None
    sizes = None if shape is None else sizes_of(shape)
    described = {"name": info.name, "dtype": dtype_name(dtype), "shape": sizes}
    if info.hasCooSparse() or info.hasCompositeTensor():
        described.update(name=None, components=tensor_names(info))
    return described


def tensor_names(info: tf.TensorInfo) -> list[str]:
    if info.hasCooSparse():
        sparse = info.coo_sparse
        return [sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name]
    if info.hasCompositeTensor():
        return [name for component in info.composite_tensor.components for name in tensor_names(component)]
    return [info.name]


@recipe
def rename_signature(model: Message, old: str, new: str) -> Message:
    """Return a `MetaGraphDef` or `SavedModel` with a signature renamed, in each meta graph that has it.

    Both `signature_def`, which TensorFlow Serving and the TF1 loader read, and the object graph's signature map, which
    `tf.saved_model.load` reads, are changed.

    Raises:
        NotFoundError: There is no signature `old`.
        ArgumentValueError: `new` is taken or empty, or either is one of the keys that TensorFlow reserves.
    """
    old, new = string_check("old")(old), string_check("new")(new)
    for key in (old, new):
        if key in RESERVED:
            raise ArgumentValueError(f"the key {key} is reserved: loaders run the op that they find under it")
    if not new:
        raise ArgumentValueError("a signature's key cannot be empty")
    found = meta_graphs(model)
    keys = sorted({key for meta_graph in found for key in _keys(meta_graph)}.difference(RESERVED))
    if old not in keys:
        there = f"there are {listed([brief(key) for key in keys])}" if keys else f"this {type_name(model)} has none"
        raise NotFoundError(f"there is no signature {brief(old, 200)}: {there}", suggestion=nearest(old, keys))
    return with_meta_graphs(model, [_renamed(graph, old, new) if old in _keys(graph) else graph for graph in found])


def _signature_map(meta_graph: tf.MetaGraphDef) -> int | None:
    """Return the index of the root's signature map. Models that were loaded into this one have maps of their own."""
    objects = meta_graph.object_graph_def.nodes
    if not objects:
        return None
    for child in objects[0].children:
        is_map = 0 <= child.node_id < len(objects) and objects[child.node_id].user_object.identifier == "signature_map"
        if child.local_name == "signatures" and is_map:
            return int(child.node_id)
    return None


class SignatureFunction(NamedTuple):
    """A signature as `tf.saved_model.load` reads it: an object that names a function of the graph's library."""

    object_id: int
    bare: tf.SavedBareConcreteFunction
    concrete: tf.SavedConcreteFunction

    def keys_of(self, side: str) -> list[str] | None:
        """Return the keys of its `input`s or its `output`s, or None if they cannot be told."""
        if side == "input":
            return list(self.bare.argument_keywords)
        outputs = self.concrete.output_signature
        return sorted(outputs.dict_value.fields) if outputs.hasDictValue() else None


def signature_functions(meta_graph: tf.MetaGraphDef) -> dict[str, SignatureFunction]:
    """Return them by key. A model of TensorFlow 1 has none."""
    index, objects = _signature_map(meta_graph), meta_graph.object_graph_def
    found = {}
    for child in () if index is None else objects.nodes[index].children:
        if 0 <= child.node_id < len(objects.nodes):
            bare = objects.nodes[child.node_id].bare_concrete_function
            if bare.concrete_function_name in objects.concrete_functions:
                concrete = objects.concrete_functions[bare.concrete_function_name]
                found[child.local_name] = SignatureFunction(child.node_id, bare, concrete)
    return found


def _keys(meta_graph: tf.MetaGraphDef) -> set[str]:
    index = _signature_map(meta_graph)
    children = () if index is None else meta_graph.object_graph_def.nodes[index].children
    return {*meta_graph.signature_def, *(child.local_name for child in children)}


def _renamed(meta_graph: tf.MetaGraphDef, old: str, new: str) -> tf.MetaGraphDef:
    if new in _keys(meta_graph):
        raise ArgumentValueError(f"there is a signature {brief(new, 200)} already")
    statements: list[str | tuple[str, object]] = []
    if old in meta_graph.signature_def:
        statements += [("signature_def[$new]", meta_graph.signature_def[old]), "del signature_def[$old]"]
    index = _signature_map(meta_graph)
    if index is not None:
        statements += [(f"object_graph_def.nodes[{index}].children[local_name == $old].local_name", new)]
    return quiet_edit(meta_graph, *statements, variables={"old": old, "new": new})
