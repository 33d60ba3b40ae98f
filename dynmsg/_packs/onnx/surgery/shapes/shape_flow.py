"""Running the rules over a whole model: through its graph, its branches and loops, and each call of a function."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from contextlib import suppress
from functools import partial
from graphlib import CycleError

from dynmsg._errors import Error
from dynmsg._graphs.reachability import in_running_order
from dynmsg._graphs.scopes import Node
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto
from dynmsg._packs.onnx.graphs.onnx_weights import OnnxWeight, weights_in
from dynmsg._packs.onnx.graphs.value_types import sizes_of
from dynmsg._packs.onnx.surgery.shapes import op_kinds
from dynmsg._packs.onnx.surgery.shapes.control_flow import CONTROL_RULES
from dynmsg._packs.onnx.surgery.shapes.layer_rules import LAYER_RULES
from dynmsg._packs.onnx.surgery.shapes.layout_rules import LAYOUT_RULES, TAKING_SHAPES
from dynmsg._packs.onnx.surgery.shapes.shape_steps import ShapeStep
from dynmsg._packs.onnx.surgery.shapes.sizes import BatchSize, Doubt, Traits
from dynmsg._packs.onnx.tensors.onnx_storage import stored_in
from dynmsg._tensors.plain_numbers import elements_of
from dynmsg.display import one_line

_RULES = LAYER_RULES | LAYOUT_RULES
_TAKING_SHAPES = TAKING_SHAPES | op_kinds.BROADCASTING | op_kinds.ELEMENTWISE
_LONGEST_LIST = 64  # Of the constants whose values are followed.
_DEEPEST = 100  # Calls and graphs inside each other.
_Values = MutableMapping[str, Traits]
_Attributes = Mapping[str, Proto]
Place = tuple[OnnxScope, int]  # A node's scope and position.


class ShapeFlow:
    """What is known of each value, given the shapes of some inputs. The others have those that the model declares.

    Args:
        sizes: If the shapes have a `BatchSize`: the old size, and the new one, which is None if it is free.
        watched: The names in the top graph whose batch size changes. Only their nodes are doubted or changed.

    Attributes:
        doubts: The nodes that may fail or answer wrongly with another batch size, each with the reason.
        new_constants: For a node whose input must change, the position of that input and its new values.
    """

    def __init__(
        self,
        model: OnnxModel,
        inputs: Mapping[str, Traits],
        sizes: tuple[int, int | None] = (1, None),
        watched: frozenset[str] = frozenset(),
    ) -> None:
        self.doubts: dict[str, None] = {}  # A set that keeps its order.
        self._model, self._sizes, self._watched = model, sizes, watched
        self._is_watching = False
        self._changes: dict[Place, tuple[int, list[int]] | None] = {}
        self._values: dict[OnnxScope, _Values] = {}
        self._constants: dict[OnnxScope, dict[str, Traits]] = {}
        self._depth = 0
        # Calls within calls can stand for any number of nodes.
        self._steps_left = 100_000 + 200 * sum(len(scope.nodes) for scope in model.scopes)
        try:
            self._run(model.top, {name: _declared(model.top, name) for name in model.top.inputs} | dict(inputs), {}, {})
        except Doubt as doubt:
            self.doubts[f"the graph {doubt}"] = None
        self.new_constants = {place: change for place, change in self._changes.items() if change}

    def of(self, scope: OnnxScope, name: str) -> Traits:
        """Return what is known of a value. In a function that is nothing, since each call may have another."""
        is_in_function = list(scope.outward())[-1].is_function
        values = self._constants if is_in_function else self._values
        return values.get(scope, {}).get(name, Traits())

    def _run(
        self, scope: OnnxScope, given: Mapping[str, Traits], outer: _Values, attributes: _Attributes
    ) -> list[Traits]:
        """Go through a scope, and return its results. `attributes` are those of the call that it is in."""
        if scope not in self._constants:
            weights = weights_in(self._model, scope)
            self._constants[scope] = {weight.name: self._of_weight(weight) for weight in weights}
        own = dict(given) | self._constants[scope] if scope is self._model.top else self._constants[scope] | dict(given)
        values = self._values[scope] = ChainMap(own, outer) if outer else own
        try:
            nodes = in_running_order(scope)
        except CycleError:
            raise Doubt("has a cycle") from None
        for node in nodes:
            if scope is self._model.top:
                self._is_watching = not self._watched.isdisjoint(node.outputs)
            if not (node.outputs and node.outputs[0] in self._constants[scope]):
                own.update(zip(node.outputs, self._results(scope, node, values, attributes), strict=False))
        return [values.get(name, Traits()) for name in scope.results]

    def _of_weight(self, weight: OnnxWeight) -> Traits:
        shape = tuple(weight.tensor.dims if weight.sparse is None else weight.sparse.dims)
        is_list = len(shape) <= 1 and math.prod(shape) <= _LONGEST_LIST and weight.sparse is None
        if is_list and weight.tensor.data_type in (1, 6, 7):  # FLOAT, INT32 and INT64.
            with suppress(Error):
                stored = stored_in(weight.tensor, self._model.finder)
                return Traits(shape, tuple(elements_of(stored)[: stored.elements]))
        return Traits(shape)

    def _results(self, scope: OnnxScope, node: Node, values: _Values, attributes: _Attributes) -> list[Traits]:
        self._steps_left -= 1
        has_batch = any(values.get(name, Traits()).has_batch for name in scope.needs(node))
        try:
            if self._steps_left < 0 or self._depth > _DEEPEST:
                raise Doubt("lies in too many calls to follow")
            results = self._by_rule(scope, node, values, attributes)
        except Doubt as doubt:
            if has_batch and self._is_watching:
                self.doubts[f"{scope.title_of(node)} ({one_line(str(node.op))}) {doubt}"] = None
            results = []
        results += [Traits()] * (len(node.outputs) - len(results))
        if has_batch or self._is_watching:  # What the model declares is then about the old size.
            return results
        pairs = zip(node.outputs, results, strict=False)
        return [_declared(scope, name) if known.shape is None else known for name, known in pairs]

    def _by_rule(self, scope: OnnxScope, node: Node, values: _Values, outer_attributes: _Attributes) -> list[Traits]:
        proto = scope.protos[node.position]
        attributes = {}
        for attribute in proto.attribute[:]:
            given = outer_attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
            if given is not None:
                attributes[attribute.name] = given
        inputs = [values.get(name, Traits()) if name else None for name in node.inputs]
        op, name = scope.standard_op(node), f"{scope.label}#{node.position}"
        outputs = max((index + 1 for index, output in enumerate(node.outputs) if output), default=0)
        step = ShapeStep(node.op, scope.opsets.get("", 0), inputs, attributes, outputs, name, self._sizes)
        self._depth += 1
        try:
            if callee := self._model.callee_of(proto):
                defaults = {default.name: default for default in callee.proto.attribute_proto}
                arguments = {name: known or Traits() for name, known in zip(callee.inputs, inputs, strict=False)}
                return self._run(callee, arguments, {}, defaults | attributes)
            if op in CONTROL_RULES:
                return CONTROL_RULES[op](step, partial(self._run_body, scope.inner_of(node), values, outer_attributes))
            return self._by_op(step, op, (scope, node.position))
        except (IndexError, TypeError, ValueError, ZeroDivisionError):
            raise Doubt("does not fit its op") from None
        finally:
            self._depth -= 1

    def _run_body(
        self,
        bodies: Mapping[str, OnnxScope],
        outer: _Values,
        attributes: _Attributes,
        name: str,
        given: Sequence[Traits],
    ) -> list[Traits]:
        if name not in bodies:
            raise Doubt(f"has no {name} of its own")
        return self._run(bodies[name], dict(zip(bodies[name].inputs, given, strict=True)), outer, attributes)

    def _by_op(self, step: ShapeStep, op: str | None, place: Place) -> list[Traits]:
        if op not in _RULES:
            raise Doubt("is not known to treat the examples alike")
        if op not in _TAKING_SHAPES and any(known and known.counts_examples for known in step.inputs):
            raise Doubt("computes with the batch size")
        found = _RULES[op](step)
        results = [found] * step.outputs if isinstance(found, Traits) else found
        for known in results:
            if sum(isinstance(size, BatchSize) for size in known.shape or ()) > 1:
                raise Doubt("pairs each example with each other")
        has_examples = any(known and known.axis is not None for known in step.inputs[: 1 if op == "CastLike" else None])
        if has_examples and op != "Shape" and any(known.axis is None for known in results[:1]):
            raise Doubt("is not known to treat the examples alike")
        change = step.new_constant if self._is_watching else None
        if self._changes.setdefault(place, change) != change:
            self.doubts[f"{place[0].title} is called both with the batch and without"] = None
        return results


def _declared(scope: OnnxScope, name: str) -> Traits:
    sizes = sizes_of(scope.declared[name].type) if name in scope.declared else None
    return Traits(None if sizes is None else tuple(sizes))
