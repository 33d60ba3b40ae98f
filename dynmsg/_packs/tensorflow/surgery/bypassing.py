"""Removing nodes, and joining their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import TYPE_CHECKING

from dynmsg import edit
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import EditError, NoMatchError, brief, listed, warn
from dynmsg._losses import refuse_unless_allowed
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.meta_graphs import M, meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.node_names import named_outside_graph, refuse_mentions
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import COLOCATION, Scope, colocations, data_inputs, is_control, node_of
from dynmsg._packs.tensorflow.surgery.op_kinds import PER_EXAMPLE, SHAPE_KEEPING
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._paths.recipes import condition_on
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import tf

_SWITCHES, _MERGES = ("Switch", "RefSwitch"), ("Merge", "RefMerge")
_LOOP_STEPS = "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond"
_CONTROL_FLOW = *_SWITCHES, *_MERGES, *_LOOP_STEPS
_KEEPING_ITS_ONE_INPUT = SHAPE_KEEPING | {"AddN", "IdentityN"}


def bypass(model: M, condition: str, *, variables: Mapping[str, object] | None = None) -> M:
    """Return a model without the nodes for which a condition holds, in the top graph and in functions.

    What took a node's value takes its input, and inherits its control inputs.

    Raises:
        NoMatchError: The condition holds for no node.
        EditError: A node cannot be joined over: it has no one input to stand for its value, that input has another
            dtype or shape, it steers a loop or a branch, or a signature, a saver or a collection names it.
        LossError: It is a `guess`: the node may change the shape, or a collection of unknown form may name it.
    """
    holds_for = condition_on(class_named("NodeDef"), string_check("condition")(condition), variables)
    edited = []
    is_found = False
    for meta_graph in meta_graphs(model):
        graph = Graph(meta_graph)
        for scope in graph.scopes:
            if chosen := {node.name: node for node in scope.nodes if holds_for(node)}:
                is_found = True
                meta_graph = edit(meta_graph, *_Bypass(graph, scope, chosen).statements())
        edited.append(meta_graph)
    if not is_found:
        raise NoMatchError(f"no node matches the condition {condition}")
    return with_meta_graphs(model, edited)


class _Bypass:
    """The removal of some nodes from one scope."""

    def __init__(self, graph: Graph, scope: Scope, chosen: dict[str, tf.NodeDef]) -> None:
        self.graph, self.scope, self.chosen = graph, scope, chosen
        self.results: dict[str, str] = {} if scope.function is None else dict(scope.function.ret)
        self.inputs: dict[str, list[str]] = {}  # Of each chosen node, with the other chosen ones bypassed.
        self.reshaping: list[str] = []  # The chosen nodes that are not known to keep their input's shape.

    def statements(self) -> list[tuple[str, object]]:
        self._check_all()
        sources = {name: self.chosen.keys() & map(node_of, node.input) for name, node in self.chosen.items()}
        try:
            for name in TopologicalSorter(sources).static_order():
                self.inputs[name] = self._joined(self.chosen[name])
        except CycleError as error:
            raise self._refusal(error.args[1][0], "it lies on a cycle") from None
        nodes = [self._rewired(node) for node in self.scope.nodes if node.name not in self.chosen]
        statements: list[tuple[str, object]] = [(f"graph_def.{self.scope.path}", nodes)]
        if self.results:
            results = {key: self._result(reference) for key, reference in self.results.items()}
            statements.append((f"graph_def.{self.scope.path.removesuffix('.node_def')}.ret", results))
        return statements

    def _refusal(self, name: str, reason: str) -> EditError:
        return EditError(f"cannot bypass {self.scope.title(name)}: {reason}")

    def _check_all(self) -> None:
        scope = self.scope
        uses = defaultdict(list)
        for reference in chain(*map(data_inputs, scope.nodes), self.results.values()):
            uses[node_of(reference)].append(reference)
        is_top = scope.function is None
        if scope.function is None:
            named = named_outside_graph(self.graph.meta_graph)
        else:
            named = set(scope.function.control_ret.values())
        outputs: list[str] = []
        for name, node in self.chosen.items():
            if name in named:
                who = "a signature, a saver or a collection names it" if is_top else "the function must run it"
                raise self._refusal(name, who)
            if node.op in _CONTROL_FLOW:
                raise self._refusal(name, f"a {node.op} steers a loop or a branch")
            is_output = name not in scope.consumers and bool(node.input) and self.graph.outputs_of(node) != []
            if uses[name] or is_output:
                self._check_value(node, uses[name])
            if is_output and is_top:
                outputs.append(name)
        if self.reshaping:
            reason = f"what follows may not take the shape of the input of {listed(self.reshaping, 3)}"
            refuse_unless_allowed("guess", f"{reason}, which may change the shape")
        if is_top:
            refuse_mentions(self.graph.meta_graph, self.chosen)
        if outputs:
            warn(None, f"nothing takes the value of {listed(outputs)}, so whoever fetches that must now name its input")

    def _check_value(self, node: tf.NodeDef, uses: list[str]) -> None:
        """Refuse a node whose input cannot stand for its value."""
        graph, scope = self.graph, self.scope
        inputs = data_inputs(node)
        if len(inputs) != 1:
            raise self._refusal(node.name, f"it has {len(inputs)} data inputs, and just one could take its place")
        for reference in uses:
            if graph.port_of(node, reference):
                raise self._refusal(node.name, f"its further output {brief(reference, 200)} is used")
        own, given = graph.dtype_of(scope, node.name), graph.dtype_of(scope, inputs[0])
        if uses and own and given and own != given:
            raise self._refusal(node.name, f"it gives {dtype_name(own)}, but its input is {dtype_name(given)}")
        if uses:
            self._check_shape(node, inputs[0])

    def _check_shape(self, node: tf.NodeDef, source: str) -> None:
        shapes = (self.graph.shape_of(self.scope, reference) for reference in (node.name, source))
        new, old = (None if shape is None else sizes_of(shape) for shape in shapes)
        if new is not None and old is not None:
            if len(new) != len(old) or any(a != b and min(a, b) >= 0 for a, b in zip(new, old, strict=True)):
                raise self._refusal(node.name, f"it gives the shape {new}, but its input has {old}")
            # An unknown batch size is the same on both sides of an op that works on each example.
            if new == old and -1 not in (new[1:] if node.op in PER_EXAMPLE else new):
                return
        if node.op not in _KEEPING_ITS_ONE_INPUT:
            self.reshaping.append(f"{self.scope.title(node.name)} ({one_line(node.op)})")

    def _joined(self, node: tf.NodeDef) -> list[str]:
        """Return a node's inputs, with those of the chosen nodes in their place."""
        data: list[str] = []
        controls: list[str] = []
        for reference in node.input:
            name = node_of(reference)
            if name not in self.chosen:
                (controls if is_control(reference) else data).append(reference)
                continue
            values = [own for own in self.inputs[name] if not is_control(own)]
            inherited = [own for own in self.inputs[name] if is_control(own)]
            if is_control(reference):
                sources = (self.scope.by_name.get(node_of(value)) for value in values)
                if any(source is not None and source.op in _SWITCHES for source in sources):
                    raise self._refusal(name, f"it decides whether {brief(node.name, 200)} runs in its branch")
                inherited += (f"^{node_of(value)}" for value in values)
            elif inherited and node.op in _MERGES:
                raise self._refusal(name, f"the merge {brief(node.name, 200)} cannot inherit its control inputs")
            else:
                data.append(values[0])
            controls += inherited
        return [*data, *dict.fromkeys(controls)]

    def _rewired(self, node: tf.NodeDef) -> tf.NodeDef:
        located = colocations(node)
        if self.chosen.keys().isdisjoint([*map(node_of, node.input), *located]):
            return node
        builder = node.toBuilder().setField("input", self._joined(node))
        if located:
            kept = [COLOCATION + name.encode() for name in located if name not in self.chosen]
            if kept:
                builder.putAttr("_class", {"list": {"s": kept}})
            else:
                builder.removeAttr("_class")
        return builder.build()

    def _result(self, reference: str) -> str:
        name = node_of(reference)
        inputs = self.inputs.get(name, [reference])
        if any(map(is_control, inputs)):
            raise self._refusal(name, "it is the function's result, which cannot inherit its control inputs")
        return inputs[0]
