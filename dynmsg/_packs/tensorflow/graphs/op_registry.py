"""What the ops of a graph take and give, from TensorFlow's own list, the model's, and the graph's functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._documents.pack import bundled_file
from dynmsg._graphs.reachability import reached
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, functions_in, scopes_of
from dynmsg._wire import wire

if TYPE_CHECKING:
    from dynmsg import tf

_MOST_OUTPUTS = 1 << 20
_OPS_FILE = "tensorflow_ops.binpb"


def bundled_ops() -> tf.OpList:
    """Return the `OpList` of the TensorFlow that the bundled schema is from."""
    return class_named("OpList").parseFrom(bundled_file(_OPS_FILE))


def bundled_op(name: str) -> tf.OpDef | None:
    """Return one `OpDef` of that list. A graph uses few of its 1,900, so the others are not parsed."""
    return _parsed_op(name) if name in _serialized_ops() else None


@cache
def _parsed_op(name: str) -> tf.OpDef:
    return class_named("OpDef").parseFrom(_serialized_ops()[name])


@cache
def _serialized_ops() -> dict[str, bytes]:
    """Each op starts with its name: a tag, a length of one byte, and the text."""
    ops = (field.data for field in wire.split(bundled_file(_OPS_FILE)))
    return {op[2 : 2 + op[1]].decode(): op for op in ops}


def defaults_of(op: tf.OpDef | None) -> dict[str, tf.AttrValue]:
    if op is None:
        return {}
    return {attr.name: attr.default_value for attr in op.attr if attr.hasDefaultValue()}


def without_defaults(node: tf.NodeDef, defaults: dict[str, tf.AttrValue]) -> tf.NodeDef.Builder:
    """Return a builder of a node, without the attributes that equal what `defaults_of` gave for its op."""
    builder = node.toBuilder()
    attrs = node.attr
    for name, default in defaults.items():
        if attrs.get(name) == default:
            builder.removeAttr(name)
    return builder


class _KnownNode(NamedTuple):
    node: tf.NodeDef  # It is kept, so that no other gets its id.
    outputs: list[tuple[tf.OpDef.ArgDef, int]] | None
    ports: dict[str, list[int]]  # By the name of an output.


class Graph:
    """A meta graph's scopes, with the definitions of their ops.

    Attributes:
        top: The scope of the top graph.
        functions: By name, that of each function.
    """

    def __init__(self, meta_graph: tf.MetaGraphDef) -> None:
        self.meta_graph = meta_graph
        self.scopes = scopes_of(meta_graph.graph_def)
        self.top = self.scopes[0]
        self.functions = {scope.name: scope for scope in self.scopes[1:]}
        self._own = {op.name: op for op in meta_graph.meta_info_def.stripped_op_list.op}
        self._takes_functions: dict[str, bool] = {}
        self._known: dict[int, _KnownNode] = {}

    def definition(self, op: str) -> tf.OpDef | None:
        """Return an op's `OpDef`, or None if it is not known."""
        scope = self.functions.get(op)
        if scope is not None and scope.function is not None:
            return scope.function.signature
        return self._own[op] if op in self._own else bundled_op(op)

    def takes_functions(self, op: str) -> bool:
        """Say whether a node of this op may name a function. Most cannot, and then their attributes need no look."""
        if op not in self._takes_functions:
            known = None if op in self.functions else self.definition(op)
            self._takes_functions[op] = known is None or any("func" in attr.type for attr in known.attr)
        return self._takes_functions[op]

    def called_by(self, node: tf.NodeDef) -> list[str]:
        """Return the functions that a node names, whether or not the graph has them."""
        op = node.op
        if not self.takes_functions(op):
            return []
        in_attrs = list(functions_in(node.attr))
        return [op, *in_attrs] if op in self.functions else in_attrs

    def reached_from(self, nodes: Iterable[tf.NodeDef], names: Iterable[str] = ()) -> Iterator[TfScope]:
        """Yield each function that some nodes need, or that is named, once, in the order in which they are met."""

        def callees(name: str) -> list[str]:
            scope = self.functions.get(name)
            if scope is None or scope.function is None:
                return []
            return [
                *(callee for node in scope.nodes for callee in self.called_by(node)),
                *functions_in(scope.function.attr),
            ]

        first = [*(name for node in nodes for name in self.called_by(node)), *names]
        return (self.functions[name] for name in reached(first, callees) if name in self.functions)

    def outputs_of(self, node: tf.NodeDef) -> list[tuple[tf.OpDef.ArgDef, int]] | None:
        """Return the `ArgDef` and the dtype of each of a node's outputs, or None if they cannot be told."""
        return self._known_of(node).outputs

    def _known_of(self, node: tf.NodeDef) -> _KnownNode:
        """Work out a node's outputs once: it may have thousands, each of them used."""
        if id(node) not in self._known:
            outputs = self._outputs(node)
            ports = defaultdict(list)
            for port, (arg, _) in enumerate(outputs or ()):
                ports[arg.name].append(port)
            self._known[id(node)] = _KnownNode(node, outputs, ports)
        return self._known[id(node)]

    def _outputs(self, node: tf.NodeDef) -> list[tuple[tf.OpDef.ArgDef, int]] | None:
        if (op := self.definition(node.op)) is None:
            return None
        attrs = defaults_of(op) | dict(node.attr)
        outputs = []
        for arg in op.output_arg:
            if any(name and name not in attrs for name in (arg.type_attr, arg.number_attr, arg.type_list_attr)):
                return None
            count = attrs[arg.number_attr].i if arg.number_attr else 1
            if count > _MOST_OUTPUTS:
                return None
            if arg.type_list_attr:
                outputs += [(arg, dtype) for dtype in attrs[arg.type_list_attr].list.type]
            else:
                dtype = attrs[arg.type_attr].type if arg.type_attr else arg.type
                outputs += [(arg, dtype)] * count
        return outputs

    def port_of(self, node: tf.NodeDef, reference: str) -> int | None:
        """Return which of a node's outputs a reference means, or None if that cannot be told or there is no such."""
        _, *rest = reference.split(":")
        if not rest:
            return 0
        if not (rest[-1].isascii() and rest[-1].isdigit() and len(rest[-1]) < 10):
            return None
        if len(rest) == 1:
            return int(rest[0])
        ports = self._known_of(node).ports.get(rest[0], [])
        return ports[int(rest[-1])] if int(rest[-1]) < len(ports) else None

    def dtype_of(self, scope: TfScope, reference: str) -> int | None:
        """Return the dtype of a tensor, or None if it cannot be told."""
        name = reference.partition(":")[0]
        if scope.function is not None and name in scope.arguments:
            return scope.function.signature.input_arg[scope.arguments.index(name)].type or None
        node = scope.by_name.get(name)
        if node is None:
            return None
        outputs = self.outputs_of(node)
        port = self.port_of(node, reference)
        return outputs[port][1] if outputs and port is not None and port < len(outputs) else None

    def shape_of(self, scope: TfScope, reference: str) -> tf.TensorShapeProto | None:
        """Return the `TensorShapeProto` that the graph has noted for a tensor, if any."""
        node = scope.by_name.get(reference.partition(":")[0])
        if node is None or (port := self.port_of(node, reference)) is None:
            return None
        if node.op in ("Placeholder", "PlaceholderWithDefault") and "shape" in node.attr:
            shape = node.attr["shape"].shape
            is_legacy = (
                node.op == "Placeholder" and not shape.dim and 0 < self.meta_graph.graph_def.versions.producer <= 21
            )
            return None if is_legacy else shape  # Those versions wrote a scalar's shape for an unknown one.
        noted = node.attr["_output_shapes"].list.shape if "_output_shapes" in node.attr else ()
        return noted[port] if port < len(noted) else None
