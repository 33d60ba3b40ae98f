"""Finding a model's weights: its initializers and the tensors of its `Constant` nodes, in every scope."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._graphs.recipes import free_name
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope, Proto, Route, class_named
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, type_name
from dynmsg._tensors.elements import Weight

if TYPE_CHECKING:
    from dynmsg import onnx

# A `Constant` may have plain numbers in the place of a tensor. By the attribute's name: its field, and the data type.
_PLAIN_CONSTANTS = {
    "value_float": ("f", 1),
    "value_floats": ("floats", 1),
    "value_int": ("i", 7),
    "value_ints": ("ints", 7),
    "value_string": ("s", 8),
    "value_strings": ("strings", 8),
}


class OnnxWeight(NamedTuple):
    """One weight. Of a sparse one, `tensor` has the values that are stored.

    Attributes:
        name: The name of its value in its scope.
        route: Where the tensor is, or with `is_plain` the attribute that has its numbers.
    """

    scope: OnnxScope
    name: str
    route: Route
    tensor: onnx.TensorProto
    is_initializer: bool
    is_plain: bool = False
    sparse: onnx.SparseTensorProto | None = None

    def described(self, key: str, is_parameter: bool = False) -> Weight:
        return Weight(key, type_name(self.tensor.data_type), list(self.tensor.dims), is_parameter)

    @property
    def has_numbers(self) -> bool:
        return self.tensor.data_type in DATA_TYPES and bool(DATA_TYPES[self.tensor.data_type].code)


def weights_of(model: OnnxModel) -> dict[str, OnnxWeight]:
    """Return all weights by their keys. That is the name, after the scope's label if another scope has it too."""
    found = [weight for scope in model.scopes for weight in weights_in(model, scope)]
    counts = Counter(weight.name for weight in found)
    by_key: dict[str, OnnxWeight] = {}
    for weight in found:
        key = weight.name if counts[weight.name] == 1 else weight.scope.qualified(weight.name)
        by_key[free_name(key if weight.sparse is None else f"{key}/sparse_values", by_key)] = weight
    return by_key


def weights_in(model: OnnxModel, scope: OnnxScope) -> Iterator[OnnxWeight]:
    body = model.part_at(scope.route)
    if not scope.is_function:
        for index, tensor in enumerate(body.initializer):
            yield OnnxWeight(scope, tensor.name, (*scope.route, ("initializer", index)), tensor, True)
        for index, sparse in enumerate(body.sparse_initializer):
            route = (*scope.route, ("sparse_initializer", index), "values")
            yield OnnxWeight(scope, sparse.values.name, route, sparse.values, True, sparse=sparse)
    for node in scope.nodes:
        if node.op == "Constant" and is_constant(scope.protos[node.position]):
            route = (*scope.route, ("node", node.position), ("attribute", 0))
            yield _of_constant(scope, node.outputs[0], route, body.node[node.position].attribute[0])


def is_constant(node: Proto) -> bool:
    """Say whether a node is a `Constant` with a value of its own. In a function it may take one from the caller."""
    if node.op_type != "Constant" or node.domain not in ("", "ai.onnx"):
        return False
    if len(node.attribute) != 1 or len(node.output) != 1 or node.attribute[0].ref_attr_name:
        return False
    return node.attribute[0].name in ("value", "sparse_value", *_PLAIN_CONSTANTS)


def _of_constant(scope: OnnxScope, name: str, route: Route, attribute: onnx.AttributeProto) -> OnnxWeight:
    if attribute.name == "value":
        return OnnxWeight(scope, name, (*route, "t"), attribute.t, False)
    if attribute.name == "sparse_value":
        sparse = attribute.sparse_tensor
        return OnnxWeight(scope, name, (*route, "sparse_tensor", "values"), sparse.values, False, sparse=sparse)
    field, data_type = _PLAIN_CONSTANTS[attribute.name]
    is_list = attribute.name.endswith("s")
    values = list(getattr(attribute, field)) if is_list else [getattr(attribute, field)]
    content = {"data_type": data_type, "dims": [len(values)] if is_list else [], DATA_TYPES[data_type].field: values}
    return OnnxWeight(scope, name, route, class_named("TensorProto")(**content), False, is_plain=True)
