"""Removing nodes, and joining their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import EditError, NoMatchError, brief, listed, warn
from dynmsg._graphs import rewiring
from dynmsg._graphs.recipes import recipe
from dynmsg._graphs.rewiring import StandIn
from dynmsg._graphs.scopes import no_rewirings
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.graphs.meta_graphs import meta_graphs, with_meta_graphs
from dynmsg._packs.tensorflow.graphs.node_names import named_outside_graph, refuse_mentions
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import COLOCATION, TfScope, colocations, data_inputs, node_of
from dynmsg._packs.tensorflow.surgery.op_kinds import PER_EXAMPLE, SHAPE_KEEPING
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of
from dynmsg._paths.recipes import condition_on, quiet_edit
from dynmsg.display import one_line

if TYPE_CHECKING:
    from dynmsg import tf

_SWITCHES, _MERGES = ("Switch", "RefSwitch"), ("Merge", "RefMerge")
_LOOP_STEPS = "Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration", "LoopCond"
_CONTROL_FLOW = *_SWITCHES, *_MERGES, *_LOOP_STEPS
_KEEPING_ITS_ONE_INPUT = SHAPE_KEEPING | {"AddN", "IdentityN"}


@recipe
def bypass(model: Message, condition: str, *, variables: Mapping[str, object] | None = None) -> Message:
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
                new = quiet_edit(meta_graph.graph_def, *_Bypass(graph, scope, chosen).statements())
                meta_graph = meta_graph.toBuilder().setGraphDef(new).build()
        edited.append(meta_graph)
    if not is_found:
        raise NoMatchError(f"no node matches the condition {condition}")
    return with_meta_graphs(model, edited)


class _Bypass:
    """The removal of some nodes from one scope."""

    def __init__(self, graph: Graph, scope: TfScope, chosen: dict[str, tf.NodeDef]) -> None:
        self.graph, self.scope, self.chosen = graph, scope, chosen
        self.results: dict[str, str] = {} if scope.function is None else dict(scope.function.ret)
        self.reshaping: list[str] = []  # The chosen nodes that are not known to keep their input's shape.

    def statements(self) -> list[tuple[str, object]]:
        self._check_all()
        wiring, rewirings = self.scope.wiring, no_rewirings()
        found = rewiring.stand_ins(wiring, {name: wiring.producers[name] for name in self.chosen})
        self._check_takers(found)
        rewiring.bypass(rewirings, wiring, found)
        statements = self.scope.rewired(rewirings[wiring])
        if not self.chosen.keys().isdisjoint(name for node in self.scope.nodes for name in colocations(node)):
            statements.append((f"{self.scope.path}[*]", self._without_colocations))
        return statements

    def _refusal(self, name: str, reason: str) -> EditError:
        return rewiring.cannot_bypass(self.scope.wiring, self.scope.wiring.producers[name], reason)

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

    def _check_takers(self, found: Mapping[str, StandIn]) -> None:
        """Refuse where the control inputs that would take a node's place do not have the same effect."""
        wiring = self.scope.wiring
        for name, (values, controls) in found.items():
            is_after_switch = any(
                source is not None and source.op in _SWITCHES
                for source in map(wiring.producers.get, map(node_of, values))
            )
            for taker in wiring.takers.get(name, ()):
                if name in taker.controls and is_after_switch:
                    raise self._refusal(name, f"it decides whether {brief(taker.name, 200)} runs in its branch")
                if controls and taker.op in _MERGES and name in map(node_of, taker.inputs):
                    raise self._refusal(name, f"the merge {brief(taker.name, 200)} cannot inherit its control inputs")
            if controls and name in map(node_of, wiring.results):
                raise self._refusal(name, "it is the function's result, which cannot inherit its control inputs")

    def _without_colocations(self, node: tf.NodeDef) -> tf.NodeDef:
        """Return a node that no longer has to be on the device of a removed one."""
        located = colocations(node)
        if self.chosen.keys().isdisjoint(located):
            return node
        kept = [COLOCATION + name.encode() for name in located if name not in self.chosen]
        builder = node.toBuilder()
        return (builder.putAttr("_class", {"list": {"s": kept}}) if kept else builder.removeAttr("_class")).build()
