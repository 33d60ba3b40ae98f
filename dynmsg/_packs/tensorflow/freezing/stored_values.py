"""Finding each variable's values in the checkpoint, by following what the model's own saver would restore."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg._errors import EditError, brief
from dynmsg._messages.interface import with_lazy_bytes
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.checkpoints import entry_forms
from dynmsg._packs.tensorflow.checkpoints.bundle import Bundle, shape_of
from dynmsg._packs.tensorflow.freezing.inlining import FlatGraph
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.savers import RESTORES, strings_in
from dynmsg._packs.tensorflow.graphs.scopes import data_inputs, node_of
from dynmsg._packs.tensorflow.model_folders import VARIABLE_OPS
from dynmsg._packs.tensorflow.tensors.tensor_arrays import from_numpy
from dynmsg._tensors.tensor_data import LazyBytes

if TYPE_CHECKING:
    from dynmsg import tf

ASSIGNING = "Assign", "AssignVariableOp"
_SMALL = 1 << 12  # The bytes of a smaller tensor are read at once.


def identity_of(variable: tf.NodeDef) -> str:
    """Return what tells a variable from others. Several nodes may be handles to one."""
    shared = variable.attr["shared_name"].s if "shared_name" in variable.attr else b""
    is_anonymous = shared == b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # TensorFlow's own word for "make a new one".
    return variable.name if is_anonymous or not shared else shared.decode(errors="replace")


def source_of(flat: FlatGraph, reference: str) -> tuple[tf.NodeDef | None, int]:
    """Return the node and the port that a tensor comes from, through any `Identity`."""
    for _ in flat.nodes:
        node = flat.nodes.get(node_of(reference))
        if node is None or node.op != "Identity" or not node.input:
            return node, int(reference.partition(":")[2] or 0)
        reference = node.input[0]
    return None, 0


class StoredValues:
    """The values that a model's variables have once it is loaded."""

    def __init__(self, graph: Graph, bundle: Bundle | None) -> None:
        self._bundle = bundle
        self._has_saver = graph.meta_graph.hasSaverDef()
        self._restored: dict[str, tuple[str, str]] = {}  # By a variable's identity, its key and which slice of that.
        needed = graph.top.needed_for([node_of(graph.meta_graph.saver_def.restore_op_name)])
        flat = FlatGraph(graph, (node for node in graph.top.nodes if node.name in needed))
        for node in flat.nodes.values():
            if node.op in ASSIGNING and len(inputs := data_inputs(node)) == 2:
                (variable, _), (restore, port) = (source_of(flat, reference) for reference in inputs)
                if variable and variable.op in VARIABLE_OPS and restore and restore.op in RESTORES:
                    keys, slices = (strings_in(source_of(flat, name)[0]) for name in [*data_inputs(restore), ""][1:3])
                    if port < len(keys):
                        part = slices[port].decode() if port < len(slices) else ""
                        self._restored[identity_of(variable)] = keys[port].decode(errors="surrogateescape"), part

    def tensor_for(self, variable: tf.NodeDef) -> tf.TensorProto:
        """Return a variable's values. Unless they are few, they are read only when they are written."""
        title = f"the variable {brief(variable.name, 200)}"
        if self._has_saver and identity_of(variable) not in self._restored:
            raise EditError(f"{title} is not restored from the checkpoint, so its values are not known")
        if self._bundle is None:
            raise EditError(f"{title} has no checkpoint to take its values from: give the model's folder or file")
        key, part = self._restored.get(identity_of(variable), (variable.name, ""))
        if key not in self._bundle.entries:
            raise self._bundle.missing(key)
        entry = self._bundle.entries[key]
        if "dtype" not in variable.attr or entry.dtype != variable.attr["dtype"].type:
            raise EditError(f"{title} has another dtype in the checkpoint than in the graph")
        if not (self._bundle.has_numbers(key) or part):
            return from_numpy(self._bundle.array(key))
        shape, data = _slice_of(self._bundle, key, part) if part else self._bundle.data(key)[1:]
        tensor: tf.TensorProto = class_named("TensorProto")(
            dtype=entry.dtype, tensor_shape={"dim": [{"size": size} for size in shape]}
        )
        if len(data) < _SMALL:
            return tensor.toBuilder().setTensorContent(bytes(data)).build()
        return with_lazy_bytes(tensor, "tensor_content", data)


def _slice_of(bundle: Bundle, key: str, part: str) -> tuple[list[int], LazyBytes]:
    """Return one part of a partitioned variable. A saver writes `10 3 0,5:-` for the first 5 rows of 10 by 3."""
    whole = shape_of(bundle.entries[key])
    for place, entry in bundle.parts_of(key):
        if place is not None and bundle.has_numbers(key):
            spans = zip(entry_forms.region_of(place, whole), whole, part.split()[-1].split(":"), strict=False)
            if all(
                text == f"{span.start},{span.stop - span.start}" or (text == "-" and span == slice(0, size))
                for span, size, text in spans
            ):
                return shape_of(entry), bundle.part_data(key, entry, shape_of(entry))
    raise EditError(f"the checkpoint does not have {brief(key, 200)} as numbers in the parts that the graph has")
