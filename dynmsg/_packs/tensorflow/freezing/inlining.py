"""Putting the bodies of functions in the place of their calls, so that a graph is flat but for loops and branches."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from dynmsg._errors import EditError, brief
from dynmsg._graphs.recipes import free_name
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, data_inputs, is_control, node_of
from dynmsg._packs.tensorflow.surgery.op_kinds import CALLS

if TYPE_CHECKING:
    from dynmsg import tf

_MOST_NODES = 5_000_000  # Calls within calls can stand for any number of them.
_DEEPEST = 100
_OLD_CONTROL_FLOW = "Enter", "RefEnter", "Switch", "RefSwitch"


class FlatGraph:
    """Some nodes of a top graph, with their calls inlined. A body's nodes are named `call/node`.

    Attributes:
        nodes: By name, with their inputs as the top graph spells them.
        has_frames: Whether it has a loop or a branch of TensorFlow 1. Then nothing is inlined, since a body's constants
            would lie outside the frame.
    """

    def __init__(self, graph: Graph, nodes: Iterable[tf.NodeDef]) -> None:
        self.nodes: dict[str, tf.NodeDef] = {}
        self._graph = graph
        self._taken = set(graph.top.by_name)
        self._results: dict[str, list[str]] = {}  # By an inlined call's name, the tensors that are its outputs.
        given = list(nodes)
        self.has_frames = any(node.op in _OLD_CONTROL_FLOW for node in given)
        for node in given:
            self._add(node, 0)
        for name, node in self.nodes.items():
            if (inputs := list(map(self.tensor, node.input))) != list(node.input):
                self.nodes[name] = node.toBuilder().setField("input", inputs).build()

    def tensor(self, reference: str) -> str:
        """Return what has taken the place of a tensor. An inlined call's own name is a `NoOp` that waits for it."""
        while not is_control(reference) and (name := node_of(reference)) in self._results:
            port = int(reference.partition(":")[2] or 0)
            if port >= len(self._results[name]):
                raise EditError(f"the call {brief(name, 200)} has no output {port}")
            reference = self._results[name][port]
        return reference.removesuffix(":0")

    def _callee(self, node: tf.NodeDef) -> TfScope | None:
        """Return the function to inline for a node, if any. One that must be compiled may have ops of XLA alone."""
        name = node.attr["f"].func.name if node.op in CALLS and "f" in node.attr else node.op
        scope = self._graph.functions.get(name)
        if scope is None or scope.function is None or self.has_frames or scope.function.signature.attr:
            return None
        flags = (attrs["_XlaMustCompile"].b for attrs in (node.attr, scope.function.attr) if "_XlaMustCompile" in attrs)
        return None if any(flags) else scope

    def _add(self, node: tf.NodeDef, depth: int) -> None:
        scope = self._callee(node)
        if scope is None or scope.function is None:
            self.nodes[node.name] = node
            return
        if depth > _DEEPEST or len(self.nodes) > _MOST_NODES:
            raise EditError(f"the function {brief(scope.name, 200)} calls itself, or is called too often to inline")
        controls = list(filter(is_control, node.input))
        names = {inner.name: self._new_name(f"{node.name}/{inner.name}") for inner in scope.nodes}
        outside = self._spelling(scope, names, data_inputs(node))
        for inner in scope.nodes:
            inputs = list(dict.fromkeys([*map(outside, filter(is_control, inner.input)), *controls]))
            builder = inner.toBuilder().setName(names[inner.name]).clearExperimentalDebugInfo()
            self._add(builder.setField("input", [*map(outside, data_inputs(inner)), *inputs]).build(), depth + 1)
        function = scope.function
        must_run = [f"^{names[name]}" for name in sorted(function.control_ret.values())]
        self.nodes[node.name] = class_named("NodeDef")(name=node.name, op="NoOp", input=[*must_run, *controls])
        self._results[node.name] = []
        for arg in function.signature.output_arg:  # Whoever takes a result has the whole call run.
            name = self._new_name(f"{node.name}/{arg.name}")
            inputs = [outside(function.ret[arg.name]), f"^{node.name}"]
            self.nodes[name] = class_named("NodeDef")(
                name=name, op="Identity", input=inputs, attr={"T": {"type": arg.type}}
            )
            self._results[node.name].append(name)

    def _new_name(self, wanted: str) -> str:
        name = free_name(wanted, self._taken)
        self._taken.add(name)
        return name

    def _spelling(self, scope: TfScope, names: dict[str, str], given: list[str]) -> Callable[[str], str]:
        """Return the function from a reference in a body to the top graph's for it."""
        if len(given) != len(scope.arguments):
            raise EditError(
                f"a call gives {len(given)} inputs to {brief(scope.name, 200)}, which has {len(scope.arguments)}"
            )
        arguments = dict(zip(scope.arguments, given, strict=True))

        def outside(reference: str) -> str:
            name = node_of(reference)
            if name in arguments:
                return f"^{node_of(arguments[name])}" if is_control(reference) else arguments[name]
            port = self._graph.port_of(scope.by_name[name], reference) if name in names else None
            if port is None:
                raise EditError(f"{brief(reference, 200)} in the function {brief(scope.name, 200)} is no known tensor")
            return f"^{names[name]}" if is_control(reference) else f"{names[name]}:{port}"

        return outside
