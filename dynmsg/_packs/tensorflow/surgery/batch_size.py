"""Finding where a graph has its batch size written into constants and attributes, and which of them can follow."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import Scope, data_inputs, node_of, value_of
from dynmsg._packs.tensorflow.surgery import op_kinds
from dynmsg._packs.tensorflow.surgery.known_values import integer_attr, integers_at, integers_of
from dynmsg._packs.tensorflow.surgery.shape_flow import Flow, squeezed_axes, takes_whole_batch
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of

if TYPE_CHECKING:
    from dynmsg import tf

# Where a shape is known, `tf.shape` and `tf.size` make a constant, which keeps the name that the op would have had.
_FOLDED = re.compile(r"(?:.*/)?(Shape|Size)(?:_[0-9]+)?")
_PASSING = op_kinds.SHAPE_KEEPING | {"Enter", "ReadVariableOp"}


class BatchChange:
    """What another batch size means for one scope.

    Args:
        old, new: The inputs' shapes. Their first sizes differ, and only the new one may be unknown.
        is_shared: Whether the scope may have other callers, and so must still take the old size.

    Attributes:
        shapes: By the name of a node, the value that its input for a shape must get.
        doubts: For each node that may rely on the old size and cannot follow, a few words on how.
    """

    def __init__(self, graph: Graph, flow: Flow, scope: Scope, old: list[int], new: int, is_shared: bool) -> None:
        self.shapes: dict[str, list[int]] = {}
        self.doubts: list[str] = []
        self._graph = graph
        self._flow = flow
        self._scope = scope
        self._old_shape = old
        self._old = old[0]
        self._new = -1 if is_shared else new
        self._is_free = new < 0
        self._dependent = flow.dependent[scope]
        self._made_for_old = self._values_made_for_old_size()
        for node in scope.nodes:
            if node.name in self._dependent and (doubt := self._doubt_about(node)):
                self.doubts.append(f"{scope.title(node.name)} {doubt}")

    def _doubt_about(self, node: tf.NodeDef) -> str | None:
        inputs = data_inputs(node)
        fixed = {index: name for index, name in enumerate(inputs) if node_of(name) not in self._dependent}
        position = op_kinds.SHAPE_INPUTS.get(node.op)
        if position in fixed and not self._can_follow(node, fixed.pop(position)):
            return "has a constant shape"
        if any(node_of(name) in self._made_for_old for name in fixed.values()):
            return "takes a value that was made for the old size"
        if any(self._must_agree(node, name) for name in fixed.values()):
            return "takes another tensor of the old size"
        return "takes the batch apart, or relies on its size" if self._cuts_batch(node) else None

    def _has_batch_first(self, node: tf.NodeDef, position: int) -> bool:
        names = [node_of(name) for name in data_inputs(node)[position : position + 1]]
        return any(name in self._dependent and name not in self._flow.rearranged[self._scope] for name in names)

    def _can_follow(self, node: tf.NodeDef, reference: str) -> bool:
        """Say whether a node's constant shape fits the new size, after noting in `shapes` what it must become."""
        sizes = integers_of(self._scope, reference)
        if sizes is None:
            return False
        if node.op == "Reshape" and self._has_batch_first(node, 0):
            if sizes[:1] == [-1]:
                return True
            wanted = self._reshaped(node, sizes) if sizes[:1] == [self._old] else None
        elif node.op == "Reshape":
            return -1 in sizes and self._old not in sizes
        elif node.op.startswith("Conv") and sizes[:1] == [self._old]:
            wanted = [self._new, *sizes[1:]] if self._new >= 0 and self._has_batch_first(node, 2) else None
        else:
            return self._old not in sizes
        if wanted is not None:
            self.shapes[node.name] = wanted
        return wanted is not None

    def _reshaped(self, node: tf.NodeDef, sizes: list[int]) -> list[int] | None:
        """Return a shape that starts with the old size for the new one. It can leave only one size open."""
        rest = sizes[1:]
        if -1 not in rest:
            return [-1, *rest]
        source = data_inputs(node)[0]
        is_input = node_of(source) in self._flow.same[self._scope]
        wholes = self._noted(node.name), self._old_shape if is_input else self._noted(source)
        others = self._old * math.prod(size for size in rest if size != -1)
        for whole in wholes:
            if whole and min(whole) > 0 and others > 0:
                return [-1, *(math.prod(whole) // others if size == -1 else size for size in rest)]
        return [self._new, *rest] if self._new >= 0 else None

    def _cuts_batch(self, node: tf.NodeDef) -> bool:
        op, scope = node.op, self._scope
        if op == "Squeeze":  # With no axes it drops every size of 1, so the rank hangs on the batch size.
            axes = squeezed_axes(node)
            if not axes:
                return 1 in (self._old, self._new) or self._is_free
            return self._old == 1 and (0 in axes or not self._has_batch_first(node, 0))
        if op == "Unpack":
            if self._has_batch_first(node, 0):
                return integer_attr(node, "axis") == 0
            return integer_attr(node, "num") == self._old and not self._is_a_shape(data_inputs(node)[:1])
        if op in ("Split", "SplitV"):
            data, axis = (1, 0) if op == "Split" else (0, 2)
            return self._has_batch_first(node, data) and integers_at(scope, node, axis) == [0]
        if op == "Slice":
            sizes = integers_at(scope, node, 2)
            return self._has_batch_first(node, 0) and sizes is not None and sizes[:1] != [-1]
        return op == "StridedSlice" and self._has_batch_first(node, 0) and not takes_whole_batch(scope, node)

    def _is_a_shape(self, references: list[str]) -> bool:
        nodes = (self._scope.by_name.get(node_of(reference)) for reference in references)
        return any(node is not None and node.op == "Shape" for node in nodes)

    def _must_agree(self, node: tf.NodeDef, reference: str) -> bool:
        """Say whether a node needs an input that stays as it is to have the new size, while that has the old one."""
        is_broadcast = node.op in op_kinds.BROADCASTING
        if not (node.op in op_kinds.JOINING or (is_broadcast and self._old > 1)):
            return False
        if node.op == "ConcatV2" and integers_at(self._scope, node, -1) == [0]:
            return False
        source = self._source_of(reference)
        if source is not None and source.op == "Placeholder" and self._is_free:
            return False  # The old size still runs, and the other input can be freed next.
        sizes = self._noted(reference) or self._sizes_from(source)
        result = self._noted(node.name)
        if not sizes or sizes[0] != self._old:
            return False
        if is_broadcast and result is not None:
            return len(sizes) == len(result)
        return len(sizes) > 1 or node.op in ("AddN", "Pack", "Select", "SparseSoftmaxCrossEntropyWithLogits")

    def _noted(self, reference: str) -> list[int] | None:
        shape = self._graph.shape_of(self._scope, reference)
        return None if shape is None else sizes_of(shape)

    def _source_of(self, reference: str) -> tf.NodeDef | None:
        """Return the node that gives a tensor its shape."""
        node = self._scope.by_name.get(node_of(reference))
        seen = set()
        while node is not None and node.op in _PASSING and node.name not in seen and (inputs := data_inputs(node)):
            seen.add(node.name)
            node = self._scope.by_name.get(node_of(inputs[0]))
        return node

    def _sizes_from(self, node: tf.NodeDef | None) -> list[int] | None:
        if node is None:
            return None
        if (tensor := value_of(node)) is not None:
            return sizes_of(tensor.tensor_shape)
        if node.op == "Fill":
            return integers_at(self._scope, node, 0)
        return sizes_of(node.attr["shape"].shape) if "shape" in node.attr else None

    def _values_made_for_old_size(self) -> set[str]:
        """Return the nodes that do not depend on the input, but on its folded shape, and noise of its old size."""
        scope = self._scope
        found = set()
        pending = [node for node in scope.nodes if node.name not in self._dependent and self._starts_from_size(node)]
        while pending:
            node = pending.pop()
            if node.name in found or node.name in self._dependent:
                continue
            value = integers_of(scope, node.name)
            if value is None or self._old in value or _FOLDED.fullmatch(node.name):  # Else it picks other sizes.
                found.add(node.name)
                takers = scope.consumers.get(node.name, ())
                pending += (taker for taker in takers if node.name in map(node_of, data_inputs(taker)))
        return found

    def _starts_from_size(self, node: tf.NodeDef) -> bool:
        if node.op in op_kinds.RANDOM:
            return (integers_at(self._scope, node, 0) or [])[:1] == [self._old]
        folded = _FOLDED.fullmatch(node.name) if node.op == "Const" else None
        value = integers_of(self._scope, node.name) if folded else None
        if not (folded and value):
            return False
        return value[0] == self._old if folded[1] == "Shape" else value[0] == math.prod(self._old_shape)


def with_shapes(graph: Graph, scope: Scope, nodes: list[tf.NodeDef], shapes: dict[str, list[int]]) -> list[tf.NodeDef]:
    """Return a scope's nodes with other values for some inputs that are shapes.

    A constant changes where it is if it serves nothing else. Otherwise the node gets a new one.
    """
    results = set() if scope.function is None else set(map(node_of, scope.function.ret.values()))
    taken = {*scope.by_name, *scope.arguments}
    changed: dict[str, tf.NodeDef] = {}
    added: dict[str, tf.NodeDef] = {}
    for node in nodes:
        if (sizes := shapes.get(node.name)) is None:
            continue
        position = op_kinds.SHAPE_INPUTS[node.op]
        source = scope.by_name[node_of(node.input[position])]
        is_unanimous = all(shapes.get(taker.name) == sizes for taker in scope.consumers[source.name])
        if source.op == "Const" and source.name not in results and is_unanimous:
            changed[source.name] = edit(source, ('attr["value"].tensor.values', sizes))
            continue
        name = _free_name(f"{node.name}/shape", taken)
        taken.add(name)
        dtype = graph.dtype_of(scope, node.input[position]) or "DT_INT32"
        blank = {"dtype": dtype, "tensor_shape": {"dim": [{"size": len(sizes)}]}}
        # The control input puts it into the loop or the branch that the old one is in.
        constant = type(node)(
            name=name,
            op="Const",
            input=[f"^{source.name}"],
            attr={"dtype": {"type": dtype}, "value": {"tensor": blank}},
        )
        added[node.name] = edit(constant, ('attr["value"].tensor.values', sizes))
        changed[node.name] = node.toBuilder().setInput(position, f"{name}:output:0" if scope.name else name).build()
    result = []
    for node in nodes:
        if node.name in added:
            result.append(added[node.name])
        result.append(changed.get(node.name, node))
    return result


def _free_name(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 0
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name
