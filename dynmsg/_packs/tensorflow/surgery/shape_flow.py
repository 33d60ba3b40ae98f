"""Following an input through a graph and its functions, to find every tensor whose shape depends on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dynmsg._first_use import lazy
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import Scope, data_inputs, node_of
from dynmsg._packs.tensorflow.surgery import op_kinds
from dynmsg._packs.tensorflow.surgery.known_values import integer_attr, integers_at

if TYPE_CHECKING:
    from dynmsg import tf

_PASSING = "Identity", "StopGradient", "CheckNumerics", "Cast"

Names = dict[Scope, set[str]]


class Flow:
    """Which nodes and arguments of each scope depend on some inputs of the top graph.

    Attributes:
        dependent: By scope, the names of all that do.
        same: By scope, those among them that have the inputs' very shape.
    """

    def __init__(self, graph: Graph, inputs: Iterable[str]) -> None:
        self.dependent: Names = defaultdict(set)
        self.same: Names = defaultdict(set)
        self._graph = graph
        self._callers: dict[Scope, set[tuple[Scope, str]]] = defaultdict(set)
        pending = [(graph.top, name, True) for name in inputs]
        while pending:
            scope, name, is_same = pending.pop()
            if name in (self.same if is_same else self.dependent)[scope]:
                continue
            self.dependent[scope].add(name)
            if is_same:
                self.same[scope].add(name)
            for node, positions in _takers(scope, name):
                pending.append((scope, node.name, is_same and node.op in _PASSING))
                for callee, argument in self._arguments(node, positions):
                    self._callers[callee].add((scope, node.name))
                    pending.append((callee, argument, is_same and self._is_call(node)))

    @lazy
    def rearranged(self) -> Names:
        """By scope, the dependent tensors whose first dimension may not run over the batch."""
        pending = [
            (scope, node.name)
            for scope, names in self.dependent.items()
            for node in scope.nodes
            if node.name in names and not (self._is_call(node) or _keeps_batch_first(scope, node, names))
        ]
        found: Names = defaultdict(set)
        while pending:
            scope, name = pending.pop()
            if name in found[scope]:
                continue
            found[scope].add(name)
            for node, positions in _takers(scope, name):
                pending.append((scope, node.name))
                pending += self._arguments(node, positions)
            if scope.function is not None and name in map(node_of, scope.function.ret.values()):
                pending += self._callers[scope]
        return found

    def _is_call(self, node: tf.NodeDef) -> bool:
        return node.op in op_kinds.CALLS or node.op in self._graph.functions

    def _arguments(self, node: tf.NodeDef, positions: list[int]) -> list[tuple[Scope, str]]:
        """A call passes its inputs on in order. Of a loop's or a branch's arguments, any may depend on them."""
        callees = filter(None, map(self._graph.functions.get, self._graph.called_by(node)))
        return [
            (callee, argument)
            for callee in callees
            for index, argument in enumerate(callee.arguments)
            if index in positions or not self._is_call(node)
        ]


def _takers(scope: Scope, name: str) -> Iterable[tuple[tf.NodeDef, list[int]]]:
    """Yield each node that takes a value of this name, with the positions at which it does."""
    for node in scope.consumers.get(name, ()):
        if positions := [index for index, reference in enumerate(data_inputs(node)) if node_of(reference) == name]:
            yield node, positions


def _keeps_batch_first(scope: Scope, node: tf.NodeDef, dependent: set[str]) -> bool:
    """Say whether a node's result has the batch first, if its dependent inputs have."""
    op = node.op
    positions = [index for index, reference in enumerate(data_inputs(node)) if node_of(reference) in dependent]
    if not positions or op in op_kinds.BROADCASTING or op in ("AddN", "IdentityN"):
        return True
    if op == "ConcatV2":
        return _are_later_axes(integers_at(scope, node, -1))
    if op in ("Split", "SplitV"):
        return _are_later_axes(integers_at(scope, node, 0 if op == "Split" else 2))
    if op in ("Pack", "Unpack"):
        return _are_later_axes([integer_attr(node, "axis")])
    if op in ("GatherV2", "ResourceGather") and positions == [1]:  # The look-up of embeddings.
        return op == "ResourceGather" or integers_at(scope, node, 2) == [0]
    if op in ("Conv2DBackpropInput", "Conv3DBackpropInputV2"):
        return positions == [2]
    if positions != [0]:
        return False
    if op in op_kinds.REDUCING or op == "ExpandDims":
        return _are_later_axes(integers_at(scope, node, 1))
    if op == "MatMul":
        return not ("transpose_a" in node.attr and node.attr["transpose_a"].b)
    if op == "Transpose":
        return (integers_at(scope, node, 1) or [])[:1] == [0]
    if op == "Squeeze":
        return _are_later_axes(squeezed_axes(node))
    if op == "StridedSlice":
        return takes_whole_batch(scope, node)
    return op in op_kinds.PER_EXAMPLE or op in ("Reshape", "Slice")  # Their constants are judged on their own.


def _are_later_axes(axes: list[int] | None) -> bool:
    """An axis that is counted from the end is taken for a later one: that is what models count so."""
    return axes is not None and len(axes) > 0 and 0 not in axes


def squeezed_axes(node: tf.NodeDef) -> list[int]:
    return list(node.attr["squeeze_dims"].list.i) if "squeeze_dims" in node.attr else []


def takes_whole_batch(scope: Scope, node: tf.NodeDef) -> bool:
    """Say whether a `StridedSlice` leaves the first dimension as it is."""

    def is_set(mask: str) -> bool:
        return bool(integer_attr(node, f"{mask}_mask") & 1)

    if is_set("ellipsis"):
        return True
    starts_at_zero = is_set("begin") or (integers_at(scope, node, 1) or [])[:1] == [0]
    return starts_at_zero and is_set("end") and not (is_set("shrink_axis") or is_set("new_axis"))
