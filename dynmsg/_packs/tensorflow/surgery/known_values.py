"""The small integer tensors that a graph fixes, such as shapes and axes, and the attributes of nodes."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from dynmsg._errors import Error
from dynmsg._packs.tensorflow.graphs.scopes import Scope, data_inputs, node_of, value_of
from dynmsg._packs.tensorflow.tensors.tensor_storage import stored_in
from dynmsg._tensors.plain_numbers import elements_of

if TYPE_CHECKING:
    from dynmsg import tf

_MOST_ELEMENTS = 64
_MOST_STEPS = 4  # TensorFlow builds a shape as Pack(StridedSlice(Const)), and freezing adds an Identity.
_SLICE_MASKS = "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask"


def integer_attr(node: tf.NodeDef, name: str) -> int:
    """Return an attribute whose default is 0."""
    return int(node.attr[name].i) if name in node.attr else 0


def integers_at(scope: Scope, node: tf.NodeDef, position: int) -> list[int] | None:
    """Return the elements of a node's data input, or None if they cannot be told."""
    inputs = data_inputs(node)
    return integers_of(scope, inputs[position]) if -len(inputs) <= position < len(inputs) else None


def integers_of(scope: Scope, reference: str, steps: int = _MOST_STEPS) -> list[int] | None:
    """Return the elements of a scalar or a vector of integers, or None if they cannot be told."""
    node = scope.by_name.get(node_of(reference))
    if node is None or not steps:
        return None
    if (tensor := value_of(node)) is not None:
        return _integers_in(tensor)
    inputs = data_inputs(node)
    if node.op not in ("Identity", "Pack", "StridedSlice") or not 0 < len(inputs) <= 8:
        return None
    values = [value for name in inputs if (value := integers_of(scope, name, steps - 1)) is not None]
    if len(values) < len(inputs):
        return None
    if node.op == "Identity":
        return values[0]
    if node.op == "Pack":
        return [value[0] for value in values] if all(len(value) == 1 for value in values) else None
    picks_one = integer_attr(node, "shrink_axis_mask") == 1 and not any(
        integer_attr(node, mask) for mask in _SLICE_MASKS
    )
    if picks_one and len(values) == 4 and len(values[1]) == 1 and -len(values[0]) <= values[1][0] < len(values[0]):
        return [values[0][values[1][0]]]
    return None


def _integers_in(tensor: tf.TensorProto) -> list[int] | None:
    if tensor.dtype not in (3, 9) or len(tensor.tensor_shape.dim) > 1:  # DT_INT32 and DT_INT64.
        return None
    with suppress(Error):
        if (stored := stored_in(tensor)).elements <= _MOST_ELEMENTS:
            written = list(elements_of(stored))[: stored.elements]
            return written + written[-1:] * (stored.elements - len(written))  # The last stands for the rest.
    return None
