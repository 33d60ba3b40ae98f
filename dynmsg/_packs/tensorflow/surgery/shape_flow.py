"""Following an input through a graph and its functions, to find every tensor whose shape depends on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from dynmsg._packs.tensorflow.arguments import TfMessage
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import Scope, data_inputs, node_of

_CALLS = "PartitionedCall", "StatefulPartitionedCall"
_PASSING = "Identity", "StopGradient", "CheckNumerics", "Cast"


class Flow:
    """Which nodes and arguments of each scope depend on some inputs of the top graph.

    Attributes:
        dependent: By scope, the names of all that do.
        same: By scope, those among them that have the inputs' very shape.
    """

    def __init__(self, graph: Graph, inputs: Iterable[str]) -> None:
        self.dependent: dict[Scope, set[str]] = defaultdict(set)
        self.same: dict[Scope, set[str]] = defaultdict(set)
        self._graph = graph
        self._pending = [(graph.top, name, True) for name in inputs]
        while self._pending:
            self._visit(*self._pending.pop())

    def _visit(self, scope: Scope, name: str, is_same: bool) -> None:
        if name in (self.same if is_same else self.dependent)[scope]:
            return
        self.dependent[scope].add(name)
        if is_same:
            self.same[scope].add(name)
        for node in scope.consumers.get(name, ()):
            if positions := [index for index, each in enumerate(data_inputs(node)) if node_of(each) == name]:
                self._pending.append((scope, node.name, is_same and node.op in _PASSING))
                self._enter_functions(node, positions, is_same)

    def _enter_functions(self, node: TfMessage, positions: list[int], is_same: bool) -> None:
        """A call passes its inputs on in order. Of a loop's or a branch's arguments, any may depend on them."""
        for callee in filter(None, map(self._graph.functions.get, self._graph.called_by(node))):
            is_call = node.op in _CALLS or node.op == callee.name
            for index, argument in enumerate(callee.arguments):
                if index in positions or not is_call:
                    self._pending.append((callee, argument, is_same and is_call))
