"""Following the batch through a graph and its functions, to tell whether they take another batch size.

A node is vouched for only if its op has a rule, and that finds that it treats the examples alike wherever they lie.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from dynmsg._errors import brief
from dynmsg._packs.tensorflow.graphs.op_registry import Graph
from dynmsg._packs.tensorflow.graphs.scopes import TfScope, data_inputs, node_of, value_of
from dynmsg._packs.tensorflow.graphs.signature_defs import tensor_names
from dynmsg._packs.tensorflow.surgery import op_kinds
from dynmsg._packs.tensorflow.surgery.batches import arranging_rules, computing_rules
from dynmsg._packs.tensorflow.surgery.batches.constants import known_constant
from dynmsg._packs.tensorflow.surgery.batches.known_values import (
    BATCH,
    BatchRows,
    DoubtError,
    Folded,
    Known,
    Shape,
    axes_with_rows,
    derived,
    either,
    shape_from,
    size_at,
)
from dynmsg._packs.tensorflow.surgery.batches.reshape_rule import reshape
from dynmsg._packs.tensorflow.surgery.batches.steps import CONSTANT_SHAPE, UNCLEAR, NewShape, NodeStep, Rule
from dynmsg._packs.tensorflow.tensors.tensor_storage import sizes_of

if TYPE_CHECKING:
    from dynmsg import tf

_RULES: dict[str, Rule] = {**computing_rules.RULES, **arranging_rules.RULES, "Reshape": reshape}
_STALE = "takes a value that was made for the old size"
_MOST_DEPTH = 50  # Of calls within calls.

_Outputs = Known | list[Known]
_Values = dict[str, _Outputs]  # By the name of a node or an argument.


class BatchChange:
    """What another batch size means for a graph.

    Args:
        inputs: The placeholders that get it.
        changed: By dimension, their old sizes that no longer hold. The first is among them.
        new: Their new shape.

    Attributes:
        shapes: By scope and the name of a node, what its constant shape must become.
        doubts: For each node that is not known to take the new size, a few words on why.
        stays_first: Whether no result has the batch along a later axis.
    """

    def __init__(self, graph: Graph, inputs: list[str], changed: dict[int, int], new: list[int]) -> None:
        self.shapes: dict[TfScope, dict[str, NewShape]] = defaultdict(dict)
        self._graph = graph
        self._old = changed[0]
        self._new = None if new[0] < 0 else new[0]
        self._notes_hold = len(changed) == 1
        self._doubts: dict[str, str] = {}
        self._calls: dict[tuple[str, str], list[Known]] = {}
        self._callers: list[TfScope] = []
        self._shapes_seen: dict[tuple[TfScope, str], set[Shape]] = defaultdict(set)

        top = graph.top
        results = _results(graph, inputs)
        needed = top.needed_for([*top.fed_by(inputs), *map(node_of, results)], cut=inputs)
        values = self._run(top, needed, {name: self._fed(name, changed) for name in inputs})
        for reference in results:
            self._check_result(reference, self._known(top, values, reference))
        self._check_shared_shapes()
        self.doubts = [f"{title} {doubt}" for title, doubt in self._doubts.items()]
        ends = {*map(node_of, results), *(needed - top.consumers.keys())}
        outputs = [known for name in ends for known in _listed(values.get(name, []))]
        self.stays_first = all(known.batch_axes in ([], [0]) for known in outputs)

    def _fed(self, name: str, changed: dict[int, int]) -> Known:
        sizes = self._noted(self._graph.top, name) or (None,)
        return Known((BATCH, *(None if axis in changed else size for axis, size in enumerate(sizes) if axis)))

    def _doubt(self, scope: TfScope, name: str, doubt: str) -> None:
        self._doubts.setdefault(scope.title(name), doubt)

    def _check_result(self, reference: str, known: Known) -> None:
        """A result that has the old size as a constant, as from `tf.zeros_like`, would keep it."""
        if known.varies or known.fed_sizes:
            return
        shape = known.shape or ()
        if known.is_stale or self._old in (shape if self._old > 1 else shape[:1]):
            self._doubt(self._graph.top, node_of(reference), "gives a result that keeps the old size")

    def _check_shared_shapes(self) -> None:
        """A function's constant cannot follow if its callers get different shapes from it."""
        for scope, shapes in self.shapes.items():
            for name in shapes:
                if len(self._shapes_seen[scope, name]) > 1:
                    self._doubt(scope, name, CONSTANT_SHAPE)

    def _run(self, scope: TfScope, names: Iterable[str], given: _Values) -> _Values:
        """Return what is known of some nodes' outputs, from what is `given` of the arguments or inputs."""
        values = dict(given)
        nodes = self._in_order(scope, set(names) - given.keys())
        for node in nodes:
            inputs = [self._known(scope, values, reference) for reference in _forward_inputs(scope, node)]
            values[node.name] = self._outputs(scope, NodeStep(node, inputs, self._old, self._new))
        for node in nodes:
            if node.op == "Merge":  # What comes round a loop of TensorFlow 1 is known only now.
                self._check_merge(scope, node, values)
        return values

    def _check_merge(self, scope: TfScope, node: tf.NodeDef, values: _Values) -> None:
        assumed = self._known(scope, values, node.name)
        for reference in data_inputs(node):
            known = self._known(scope, values, reference)
            if not (known.varies or assumed.varies):
                continue
            with suppress(DoubtError):
                if either([assumed, known]).shape == assumed.shape:
                    continue
            self._doubt(scope, node.name, "has a state that changes its shape from round to round")

    def _in_order(self, scope: TfScope, names: set[str]) -> list[tf.NodeDef]:
        nodes = {node.name: node for node in scope.nodes if node.name in names}
        sources = {name: list(map(node_of, _forward_inputs(scope, node))) for name, node in nodes.items()}
        try:
            return [nodes[name] for name in TopologicalSorter(sources).static_order() if name in nodes]
        except CycleError as error:
            self._doubt(scope, error.args[1][0], "lies on a cycle")
            return []

    def _known(self, scope: TfScope, values: _Values, reference: str) -> Known:
        name = node_of(reference)
        outputs = values.get(name, Known())
        if isinstance(outputs, Known):
            return outputs
        port = 0 if len(outputs) == 1 else self._graph.port_of(scope.by_name[name], reference)
        if port is not None and port < len(outputs):
            return outputs[port]
        if any(known.varies for known in outputs):
            self._doubt(scope, name, f"has no output {brief(reference, 200)}")
        return Known()

    def _noted(self, scope: TfScope, reference: str) -> Shape | None:
        shape = self._graph.shape_of(scope, reference)
        sizes = None if shape is None else sizes_of(shape)
        return None if sizes is None else shape_from(sizes)

    def _outputs(self, scope: TfScope, step: NodeStep) -> _Outputs:
        node = step.node
        try:
            if (outputs := self._through_functions(step)) is not None:
                return outputs
            if node.op == "IdentityN":
                return step.inputs
            return self._by_rule(scope, step)
        except DoubtError as doubt:
            if any(known.varies or (known.is_sum and node.op in op_kinds.SCALING) for known in step.inputs):
                self._doubt(scope, node.name, str(doubt))
            count = max(1, len(self._graph.outputs_of(node) or ()))
            return [self._assumed(scope, step, port) for port in range(count)]

    def _assumed(self, scope: TfScope, step: NodeStep, port: int) -> Known:
        """Return what to go on with where no rule tells. Later constants still follow if the guess is allowed."""
        shape = self._noted(scope, f"{step.node.name}:{port}")
        if batched := [known.shape or () for known in step.inputs if known.batch_axes]:
            if shape is None or not self._notes_hold:
                shape = (self._old, *[None] * (len(shape or batched[0]) - 1))
            if shape[:1] == (self._old,):
                shape = (BATCH, *shape[1:])
        return derived(step.inputs, shape)

    def _by_rule(self, scope: TfScope, step: NodeStep) -> _Outputs:
        node = step.node
        if (source := self._source(scope, step)) is not None:
            return source
        if node.op == "Merge":
            return [_merged(step), Known(())]
        if node.op == "Assert":
            return []
        if node.op not in _RULES:
            raise DoubtError(f"is a {brief(node.op)}, which is not known to treat all examples alike")
        outputs = _RULES[node.op](step)
        if step.new_shape is not None:
            self.shapes[scope][node.name] = step.new_shape
        if isinstance(outputs, list):
            return [self._completed(scope, step, known, port) for port, known in enumerate(outputs)]
        known = self._completed(scope, step, outputs, 0)
        if scope.function is not None and known.shape is not None:
            self._shapes_seen[scope, node.name].add(tuple(size_at(size, self._old) for size in known.shape[1:]))
        return known

    def _source(self, scope: TfScope, step: NodeStep) -> Known | None:
        """Return what is known of a constant, a variable or another input."""
        node = step.node
        if (tensor := value_of(node)) is not None:
            return known_constant(node.name, tensor, self._old)
        if node.op in op_kinds.VARIABLES and "shape" in node.attr:
            sizes = sizes_of(node.attr["shape"].shape)
            return Known(None if sizes is None else shape_from(sizes))
        if node.op == "Placeholder":
            shape = self._noted(scope, node.name)
            return Known(shape, fed_sizes=frozenset((shape or ())[:1]))
        return None

    def _completed(self, scope: TfScope, step: NodeStep, known: Known, port: int) -> Known:
        """Check what a rule gave, and add what the graph has noted and what the inputs hand on."""
        if len(known.batch_axes) > 1:
            raise DoubtError("pairs the examples with each other")
        takes_size = any(axes_with_rows(given.elements or ()) for given in step.inputs)
        if takes_size and known.elements is None and not known.varies and step.node.op not in op_kinds.PASSING:
            raise DoubtError("computes with the batch size")
        is_stale = _is_stale(step, known)
        if is_stale and known.batch_axes:
            raise DoubtError(_STALE)
        shape = known.shape
        if (shape is None or None in shape) and (self._notes_hold or not known.varies):
            noted = self._noted(scope, f"{step.node.name}:{port}")
            if shape is None:
                shape = noted
            elif noted is not None and len(noted) == len(shape):
                shape = tuple(note if size is None else size for size, note in zip(shape, noted, strict=True))
        return replace(derived([known, *step.inputs], shape, known.elements), is_stale=is_stale)

    def _through_functions(self, step: NodeStep) -> list[Known] | None:
        """Return the outputs of a call, a loop or a choice of branches, or None if the node is none of these."""
        node = step.node
        if node.op in op_kinds.LOOPS:
            return self._loop(step)
        names = self._graph.called_by(node)
        if names and (node.op in op_kinds.CALLS or node.op in self._graph.functions):
            return self._call(names[0], step.inputs)
        if node.op not in op_kinds.BRANCHES:
            return None
        if step.input(0).is_stale:
            raise DoubtError(_STALE)
        branches = [self._call(name, step.inputs[1:]) for name in names]
        return [either(outputs) for outputs in zip(*branches, strict=False)]

    def _loop(self, step: NodeStep) -> list[Known]:
        """Return what holds for a loop's states in every round. Each pass that finds a change knows less."""
        attrs = step.node.attr
        if "body" not in attrs or "cond" not in attrs:
            raise DoubtError(UNCLEAR)
        states, before = step.inputs, None
        while states != before:
            results = self._call(attrs["body"].func.name, states)
            before, states = states, [either(pair) for pair in zip(states, results, strict=False)]
        if any(known.is_stale for known in self._call(attrs["cond"].func.name, states)):
            raise DoubtError(_STALE)
        return states

    def _call(self, name: str, arguments: list[Known]) -> list[Known]:
        scope = self._graph.functions.get(name)
        if scope is None or scope.function is None or len(arguments) != len(scope.arguments):
            raise DoubtError(f"calls {brief(name, 200)}, which is not there or takes other arguments")
        if scope in self._callers or len(self._callers) > _MOST_DEPTH:
            raise DoubtError("is part of a recursion")
        key = name, repr(arguments)
        if key not in self._calls:
            self._callers.append(scope)
            values = self._run(scope, scope.by_name, dict(zip(scope.arguments, arguments, strict=True)))
            self._callers.pop()
            references = (scope.function.ret.get(output.name, "") for output in scope.function.signature.output_arg)
            self._calls[key] = [self._known(scope, values, reference) for reference in references]
        return self._calls[key]


def _results(graph: Graph, inputs: list[str]) -> list[str]:
    """Return the outputs of the signatures that take some inputs, or else the ends of the graph that look like such."""
    results: list[str] = []
    for signature in graph.meta_graph.signature_def.values():
        if any(node_of(info.name) in inputs for info in signature.inputs.values()):
            results += (name for info in signature.outputs.values() for name in tensor_names(info))
    if results:
        return results
    top = graph.top
    weights = top.fed_by([node.name for node in top.nodes if node.op in op_kinds.VARIABLES]) - top.fed_by(inputs)
    ends = (node.name for node in top.nodes if node.op == "Identity" and node.name not in top.consumers)
    return [name for name in ends if name not in weights]


def _forward_inputs(scope: TfScope, node: tf.NodeDef) -> list[str]:
    """Return a node's data inputs, but not what comes back round a loop."""
    inputs = data_inputs(node)
    if node.op != "Merge":
        return inputs
    sources = ((reference, scope.by_name.get(node_of(reference))) for reference in inputs)
    return [reference for reference, source in sources if source is None or source.op != "NextIteration"]


def _listed(outputs: _Outputs) -> list[Known]:
    return [outputs] if isinstance(outputs, Known) else outputs


def _is_stale(step: NodeStep, known: Known) -> bool:
    """Say whether a rule's result was made for the old size."""
    if step.node.op in ("Shape", "ShapeN", "Size", "Rank"):
        return False
    is_picked = step.node.op in ("StridedSlice", "Slice", "GatherV2", "Unpack")
    if is_picked and known.elements is not None and None not in known.elements:
        return any(isinstance(element, Folded) for element in known.elements)  # It may pick other sizes.
    if step.node.op == "Transpose" or step.node.op in op_kinds.REDUCING:  # Their other input holds axes.
        return step.input(0).is_stale
    followed = None if step.new_shape is None else step.new_shape.position
    return known.is_stale or any(given.is_stale for index, given in enumerate(step.inputs) if index != followed)


def _merged(step: NodeStep) -> Known:
    """Return what a `Merge` gives. In a loop, its elements may change from round to round."""
    known = either(step.inputs)
    if known.elements is None or len(step.inputs) == len(data_inputs(step.node)):
        return known
    return replace(known, elements=tuple(size if isinstance(size, BatchRows) else None for size in known.elements))
