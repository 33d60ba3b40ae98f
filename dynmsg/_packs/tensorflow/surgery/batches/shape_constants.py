"""Putting other shapes into the nodes that take one as a constant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, node_of
from dynmsg._packs.tensorflow.surgery.batches.steps import NewShape

if TYPE_CHECKING:
    from dynmsg import tf

_VALUES = 'attr["value"].tensor.values'
_INT32 = 3


def with_shapes(graph: Graph, scope: TfScope, nodes: list[tf.NodeDef], shapes: dict[str, NewShape]) -> list[tf.NodeDef]:
    """Return a scope's nodes, of which those named in `shapes` take these.

    A constant changes where it is if it serves nothing else. Otherwise the node gets a new input.
    """
    results = set() if scope.function is None else set(map(node_of, scope.function.ret.values()))
    taken = {*scope.by_name, *scope.arguments}
    changed: dict[str, tf.NodeDef] = {}
    added: dict[str, list[tf.NodeDef]] = {}
    for node in nodes:
        if (shape := shapes.get(node.name)) is None:
            continue
        name = node_of(node.input[shape.position])
        source = scope.by_name.get(name)
        is_own = name not in results and all(shapes.get(taker.name) == shape for taker in scope.consumers[name])
        if source is not None and source.op == "Const" and is_own and shape.first_from is None:
            changed[name] = edit(source, (_VALUES, list(shape.sizes)))
        else:
            maker = _ShapeMaker(graph, scope, node, shape, taken)
            changed[node.name] = node.toBuilder().setInput(shape.position, maker.make()).build()
            added[node.name] = maker.nodes
    result = []
    for node in nodes:
        result += added.get(node.name, [])
        result.append(changed.get(node.name, node))
    return result


class _ShapeMaker:
    """The new nodes that give one node its shape. Their names are added to `taken`."""

    def __init__(self, graph: Graph, scope: TfScope, node: tf.NodeDef, shape: NewShape, taken: set[str]) -> None:
        self.nodes: list[tf.NodeDef] = []
        self._graph, self._scope, self._node, self._shape, self._taken = graph, scope, node, shape, taken
        self._old = node.input[shape.position]

    def make(self) -> str:
        """Fill `nodes`, and return the reference to their result."""
        dtype = self._graph.dtype_of(self._scope, self._old) or _INT32
        sizes = self._constant("shape", dtype, self._shape.sizes)
        if self._shape.first_from is None:
            return sizes
        data = self._node.input[self._shape.first_from]
        own, int32 = {"type": dtype}, {"type": _INT32}
        whole = self._add("input_shape", "Shape", [data], T=self._node.attr.get("T"), out_type=own)
        bounds = self._constant("start", _INT32, [0]), self._constant("count", _INT32, [1])
        first = self._add("batch_size", "Slice", [whole, *bounds], T=own, Index=int32)
        axis = self._constant("axis", _INT32, 0)
        return self._add("batch_shape", "ConcatV2", [first, sizes, axis], T=own, N={"i": 2}, Tidx=int32)

    def _constant(self, role: str, dtype: int, values: Sequence[int] | int) -> str:
        dims = [] if isinstance(values, int) else [{"size": len(values)}]
        field = "int_val" if dtype == _INT32 else "int64_val"
        tensor = {"dtype": dtype, "tensor_shape": {"dim": dims}, field: [values] if isinstance(values, int) else values}
        # The control input puts it into the loop or the branch that the old shape is in.
        return self._add(role, "Const", [f"^{node_of(self._old)}"], dtype={"type": dtype}, value={"tensor": tensor})

    def _add(self, role: str, op: str, inputs: list[str], **attrs: object) -> str:
        name = wanted = f"{self._node.name}/{role}"
        number = 0
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        given = {key: value for key, value in attrs.items() if value is not None}
        self.nodes.append(class_named("NodeDef")(name=name, op=op, input=inputs, attr=given))
        return f"{name}:output:0" if self._scope.name else name
