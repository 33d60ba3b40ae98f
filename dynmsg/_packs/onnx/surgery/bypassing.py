"""Removing nodes, and joining their neighbours."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import CycleError

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import EditError, NoMatchError, brief, listed, warn
from dynmsg._first_use import lazy
from dynmsg._graphs import rewiring
from dynmsg._graphs.reachability import fed_by
from dynmsg._graphs.recipes import recipe
from dynmsg._graphs.rewiring import StandIn, cannot_bypass
from dynmsg._graphs.scopes import Node
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor, model_to_change
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, class_named
from dynmsg._packs.onnx.graphs.value_types import data_types_of, shape_text, type_rule
from dynmsg._packs.onnx.surgery.shapes.op_kinds import BROADCASTING, SHAPE_KEEPING, WITH_SETTINGS
from dynmsg._packs.onnx.surgery.shapes.shape_flow import ShapeFlow
from dynmsg._packs.onnx.tensors.data_types import type_name
from dynmsg._paths.recipes import condition_on
from dynmsg.display import one_line


@recipe
def bypass(model: Message, condition: str, *, variables: Mapping[str, object] | None = None) -> Message:
    """Return a model without the nodes for which a condition holds, also inside nodes and functions.

    What took a node's value takes its input, and the model's outputs keep their names. Where an output would be an
    input or another output, an `Identity` must stay. Constants that only the removed nodes used go too.

    Raises:
        NoMatchError: The condition holds for no node.
        EditError: A node has no one input to stand for its value, or that input has another data type or shape.
        LossError: It is a `guess`: the node may change the data type or the shape.
    """
    holds_for = condition_on(class_named("NodeProto"), string_check("condition")(condition), variables)
    opened = model_to_change(model)
    removal = _Removal(opened)
    chosen = {
        scope: [node for node, own in zip(scope.nodes, opened.part_at(scope.route).node, strict=True) if holds_for(own)]
        for scope in opened.scopes
    }
    if not any(chosen.values()):
        raise NoMatchError(f"no node matches the condition {condition}")
    for scope in reversed(opened.scopes):  # The inner ones first, so that they follow when an outer value goes.
        if chosen[scope]:
            removal.remove(scope, chosen[scope])
    return removal.result()


class _Removal:
    """One bypass, over all scopes.

    Attributes:
        doubts: The nodes that are not known to keep their input's data type and shape.
        kept: The outputs that keep an `Identity`.
        settings: The other inputs of the removed nodes, each after the scope that defines it.
    """

    def __init__(self, model: OnnxModel) -> None:
        self.model = model
        self.editor = ModelEditor(model)
        self.doubts: list[str] = []
        self.kept: list[str] = []
        self.settings: set[tuple[OnnxScope, str]] = set()

    @lazy
    def _data_types(self) -> dict[OnnxScope, Mapping[str, int]]:
        try:
            return data_types_of(self.model)
        except CycleError:
            raise EditError("the model's nodes form a cycle, so nothing is known of their values") from None

    @lazy
    def _flow(self) -> ShapeFlow:
        return ShapeFlow(self.model, {})

    def remove(self, scope: OnnxScope, nodes: list[Node]) -> None:
        changes = self.editor.rewirings[scope]
        used = {*scope.takers, *scope.results}
        through = {}
        for node in nodes:
            if further := used.intersection(node.outputs[1:]):
                raise cannot_bypass(scope, node, f"its further output {brief(min(further), 200)} is used")
            if node.outputs and node.outputs[0] in used:
                through[node.outputs[0]] = node._replace(inputs=[self._source_of(scope, node)])
            else:
                changes.removed.add(node.position)
            self.settings |= {(owner, name) for name in node.inputs if (owner := scope.owner_of(name))}
        found, names = self._keeping_results(scope, through)
        rewiring.bypass(self.editor.rewirings, scope, found)
        rewiring.rename(self.editor.rewirings, scope, names)
        changes.results = None
        gone = {name for position in changes.removed for name in scope.nodes[position].outputs}
        for inner in scope.scopes():
            self.editor.forget(inner, (gone | names.keys()) - (set() if inner is scope else inner.names))

    def _keeping_results(self, scope: OnnxScope, through: dict[str, Node]) -> tuple[dict[str, StandIn], dict[str, str]]:
        """Return the stand-ins, and by name the result's name that one of them must take."""
        found = rewiring.stand_ins(scope, through)
        inner_names = {name for inner in scope.scopes()[1:] for name in inner.names}
        names: dict[str, str] = {}
        for result in dict.fromkeys(name for name in scope.results if name in through):
            source = found[result].values[0]
            is_free = source in scope.producers and source not in scope.results and source not in names
            if is_free and result not in inner_names:
                names[source] = result
            else:
                self._make_identity(scope, through[result], source)
                del found[result]
        return found, names

    def _make_identity(self, scope: OnnxScope, node: Node, source: str) -> None:
        if scope.standard_op(node) == "Identity":
            self.kept.append(scope.within(brief(node.outputs[0], 200)))
        else:
            builder = self.editor.builder_at((*scope.route, ("node", node.position)))
            builder.clearAttribute().clearDomain().clearOverload().setOpType("Identity")
        self.editor.rewirings[scope].nodes[node.position] = node._replace(inputs=[source], outputs=node.outputs[:1])

    def _source_of(self, scope: OnnxScope, node: Node) -> str:
        """Return the input that is to stand for a node's value, or refuse the node."""
        if node.inner:
            raise cannot_bypass(scope, node, f"a {one_line(node.op)} steers a loop or a branch")
        inputs = [name for name in node.inputs if name]
        if scope.standard_op(node) in WITH_SETTINGS or len(inputs) == 1:
            data = inputs[:1]
        else:
            data = [name for name in inputs if not self._is_constant(scope, name)]
        if len(data) != 1:
            raise cannot_bypass(scope, node, f"it has {len(data)} data inputs, and just one could take its place")
        is_same_type, is_same_shape = self._keeps_type(scope, node, data[0]), self._keeps_shape(scope, node, data[0])
        if not (is_same_type and is_same_shape):
            self.doubts.append(f"{scope.title_of(node)} ({one_line(node.op)})")
        return data[0]

    @lazy
    def _computed(self) -> dict[OnnxScope, set[str]]:
        """By scope, the values that depend on an input or come from outside. All others are constant."""
        return {
            scope: fed_by(scope, {*scope.inputs, *scope.captured} - set(scope.constants)) for scope in self.model.scopes
        }

    def _is_constant(self, scope: OnnxScope, name: str) -> bool:
        owner = scope.owner_of(name)
        return owner is not None and name not in self._computed[owner]

    def _keeps_type(self, scope: OnnxScope, node: Node, source: str) -> bool:
        """Say whether a node is known to give its input's data type. Refuse one that is known not to."""
        if source in type_rule(scope, node, 0)[1]:
            return True
        own, given = (self._data_types[scope].get(name, 0) for name in (node.outputs[0], source))
        if own and given and own != given:
            raise cannot_bypass(scope, node, f"it gives {type_name(own)}, but its input is {type_name(given)}")
        return bool(own and given)

    def _keeps_shape(self, scope: OnnxScope, node: Node, source: str) -> bool:
        """Do the same for the shape."""
        others = (self._flow.of(scope, name).shape for name in node.inputs if name != source)
        op = scope.standard_op(node)
        if op in SHAPE_KEEPING or (op in BROADCASTING and all(shape == () for shape in others)):
            return True
        new, old = (self._flow.of(scope, name).shape for name in (node.outputs[0], source))
        if new is None or old is None:
            return False
        fixed = [pair for pair in zip(new, old, strict=False) if all(isinstance(size, int) for size in pair)]
        if len(new) != len(old) or any(ours != theirs for ours, theirs in fixed):
            raise cannot_bypass(
                scope, node, f"it gives the shape {shape_text(new)}, but its input has {shape_text(old)}"
            )
        return new == old and None not in new

    def result(self) -> Message:
        if self.doubts:
            reason = f"what follows may not take the input of {listed(self.doubts, 3)}"
            refuse_unless_allowed("guess", f"{reason}, which may change the data type or the shape")
        if self.kept:
            warn(None, f"the Identity for the output {listed(self.kept, 3)} stays, since its input needs its own name")
        self._remove_unused_constants()
        bypassed: Message = self.editor.result()
        return bypassed

    def _remove_unused_constants(self) -> None:
        rewirings = self.editor.rewirings
        for owner in {owner for owner, _ in self.settings}:
            unused = {name for scope, name in self.settings if scope is owner}.difference(owner.results)
            if (
                self.model.proto.ir_version > 3 or owner.parent
            ):  # An input is part of the interface, even with a default.
                unused -= set(owner.inputs)
            for scope in owner.scopes():
                nodes = (node for node in scope.nodes if node.position not in rewirings[scope].removed)
                unused.difference_update(*(rewirings[scope].latest(node).inputs for node in nodes))
            constants = [node for name in unused if (node := owner.producers.get(name)) and node.op == "Constant"]
            constants = [node for node in constants if node.position not in rewirings[owner].nodes]
            rewirings[owner].removed.update(node.position for node in constants)
            weights = unused.intersection(owner.constants)
            self.editor.remove_weights(owner, weights)
            self.editor.forget(owner, weights.union(*(node.outputs for node in constants)))
