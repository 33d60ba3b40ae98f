"""Making a new version of a model, which shares with the old one all that stays, its weights above all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from dynmsg._graphs.scopes import Node, Rewiring, no_rewirings
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Route
from dynmsg._packs.onnx.graphs.onnx_weights import OnnxWeight
from dynmsg._tensors.versions import converted

if TYPE_CHECKING:
    from dynmsg import onnx


class ModelEditor:
    """Collects changes. Nodes and functions keep their positions until `result`, so routes stay valid.

    Attributes:
        rewirings: For the algorithms of `_graphs` to fill.
    """

    def __init__(self, model: OnnxModel) -> None:
        self.model = model
        self.rewirings = no_rewirings()
        self.removed_functions: set[OnnxScope] = set()
        self._root = model.message.toBuilder()
        self._inserted: dict[OnnxScope, dict[int, list[object]]] = defaultdict(lambda: defaultdict(list))

    def builder_at(self, route: Route) -> Any:
        builder: Any = self._root
        for step in route:
            builder = builder.getFieldBuilder(step) if isinstance(step, str) else builder.getRepeatedFieldBuilder(*step)
        return builder

    def insert(self, scope: OnnxScope, before: Node, node: object) -> None:
        self._inserted[scope][before.position].append(node)

    def set_tensor(self, weight: OnnxWeight, tensor: onnx.TensorProto) -> None:
        builder = self.builder_at(weight.route).clear()
        if weight.is_plain:
            builder.setName("value").setType("TENSOR").setT(tensor)
        else:
            builder.mergeFrom(tensor)

    def keep_only(self, scope: OnnxScope, field: str, test: Callable[[Any], bool]) -> None:
        """Remove the elements of a scope's list that fail a test. It is not for the nodes."""
        if len(getattr(scope.proto, field, ())):
            builder = self.builder_at(scope.route)
            old = getattr(builder.buildPartial(), field)
            if len(kept := list(filter(test, old))) < len(old):
                builder.setField(field, kept)

    def remove_weights(self, scope: OnnxScope, names: Container[str]) -> None:
        """Remove some initializers, and the inputs of the model that they are the defaults of."""
        self.keep_only(scope, "initializer", lambda tensor: tensor.name not in names)
        self.keep_only(scope, "sparse_initializer", lambda sparse: sparse.values.name not in names)
        if scope is self.model.top:  # Inside a node, inputs go by position.
            self.keep_only(scope, "input", lambda info: info.name not in names)

    def forget(self, scope: OnnxScope, names: Container[str]) -> None:
        """Remove what a scope notes about some values."""
        self.keep_only(scope, "value_info", lambda info: info.name not in names)
        self.keep_only(scope, "quantization_annotation", lambda note: note.tensor_name not in names)

    def rename_notes(self, scope: OnnxScope, names: Mapping[str, str]) -> None:
        """Follow new names in all that is not a node's input or output or a result, also in the scopes inside."""
        for route, field, name in _named_places(scope):
            if name in names:
                self.builder_at((*scope.route, *route)).setField(field, names[name])
        if scope.is_function and not names.keys().isdisjoint(scope.inputs):
            self.builder_at(scope.route).setField("input", [names.get(name, name) for name in scope.inputs])
        for inner in scope.scopes():
            if inner.parent is scope and (outer := {old: new for old, new in names.items() if old not in inner.names}):
                self.rename_notes(inner, outer)

    def result(self) -> Any:
        """Return the new model, in the class of the one that was given."""
        for scope in reversed(self.model.scopes):  # The inner ones first, since removing a node moves those after it.
            if scope in self.rewirings or scope in self._inserted:
                self._rewire(scope, self.rewirings[scope])
        if self.removed_functions:
            functions = zip(self.model.function_scopes, self._root.buildPartial().functions, strict=True)
            self._root.setField("functions", [new for scope, new in functions if scope not in self.removed_functions])
        return converted(self._root.buildPartial(), self.model.own_class)

    def _rewire(self, scope: OnnxScope, rewiring: Rewiring) -> None:
        for position, node in rewiring.nodes.items():
            builder = self.builder_at((*scope.route, ("node", position)))
            builder.setField("input", node.inputs).setField("output", node.outputs)
        if rewiring.results is not None and scope.is_function:
            self.builder_at(scope.route).setField("output", rewiring.results)
        elif rewiring.results is not None:
            for index, name in enumerate(rewiring.results):
                self.builder_at((*scope.route, ("output", index))).setName(name)
        inserted = self._inserted.get(scope, {})
        if rewiring.removed or inserted:
            builder = self.builder_at(scope.route)
            nodes: list[object] = []
            for position, own in enumerate(builder.buildPartial().node):
                nodes += inserted.get(position, ())
                if position not in rewiring.removed:
                    nodes.append(own)
            builder.setField("node", nodes)


def _named_places(scope: OnnxScope) -> Iterator[tuple[Route, str, str]]:
    """Yield the route from a scope to each message that names a value, with the field for that and the name."""
    proto = scope.proto
    for field in ("value_info",) if scope.is_function else ("value_info", "input", "initializer"):
        for index, element in enumerate(getattr(proto, field)):
            yield ((field, index),), "name", element.name
    for position, node in enumerate(scope.protos):
        for number, configuration in enumerate(node.device_configurations[:]):
            for index, spec in enumerate(configuration.sharding_spec):
                route = ("node", position), ("device_configurations", number), ("sharding_spec", index)
                yield route, "tensor_name", spec.tensor_name
    if scope.is_function:
        return
    for index, sparse in enumerate(proto.sparse_initializer):
        yield (("sparse_initializer", index), "values"), "name", sparse.values.name
    for index, note in enumerate(proto.quantization_annotation):
        yield (("quantization_annotation", index),), "tensor_name", note.tensor_name
        for number, entry in enumerate(note.quant_parameter_tensor_names):
            yield (("quantization_annotation", index), ("quant_parameter_tensor_names", number)), "value", entry.value


def model_to_change(message: Message) -> OnnxModel:
    """Return the model for a recipe that changes its graph."""
    model = OnnxModel(message)
    model.require_graph()
    if model.proto.training_info:
        refuse_unless_allowed("guess", "the model's training_info may use any value of its graph, and does not follow")
    return model
