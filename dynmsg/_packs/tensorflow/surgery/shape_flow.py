"""Following an input through a graph and its functions, to find every tensor whose shape depends on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, data_inputs, node_of
from dynmsg._packs.tensorflow.surgery import op_kinds

if TYPE_CHECKING:
    from dynmsg import tf

_PASSING = "Identity", "StopGradient", "CheckNumerics", "Cast"

Names = dict[TfScope, set[str]]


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
                    pending.append((callee, argument, is_same and self._is_call(node)))

    def _is_call(self, node: tf.NodeDef) -> bool:
        return node.op in op_kinds.CALLS or node.op in self._graph.functions

    def _arguments(self, node: tf.NodeDef, positions: list[int]) -> list[tuple[TfScope, str]]:
        """A call passes its inputs on in order. Of a loop's or a branch's arguments, any may depend on them."""
        callees = filter(None, map(self._graph.functions.get, self._graph.called_by(node)))
        return [
            (callee, argument)
            for callee in callees
            for index, argument in enumerate(callee.arguments)
            if index in positions or not self._is_call(node)
        ]


def _takers(scope: TfScope, name: str) -> Iterable[tuple[tf.NodeDef, list[int]]]:
    """Yield each node that takes a value of this name, with the positions at which it does."""
    for node in scope.consumers.get(name, ()):
        if positions := [index for index, reference in enumerate(data_inputs(node)) if node_of(reference) == name]:
            yield node, positions
