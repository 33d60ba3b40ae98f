"""The shapes that come of the ops which compute, and whether those treat all examples alike."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from dynmsg._packs.onnx.surgery.shapes import op_kinds
from dynmsg._packs.onnx.surgery.shapes.shape_steps import ShapeRule, ShapeStep
from dynmsg._packs.onnx.surgery.shapes.sizes import BatchSize, Doubt, Extent, Traits, batch_axis, broadcast

_INTEGERS = 6, 7, 12, 13  # The data types that can hold a size.
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Max": max,
    "Min": min,
    "Equal": lambda one, other: int(one == other),
}


def _elementwise(step: ShapeStep) -> Traits:
    if step.op != "CastLike":
        step.require_weights()
    known = step.input(0)
    if step.op == "Identity" or (step.op == "Cast" and step.attribute("to") in _INTEGERS):
        is_exact = step.op == "Identity" or not any(isinstance(value, float) for value in known.values or ())
        return known if is_exact else Traits(known.shape)
    _refuse_as_number(known)
    return Traits(known.shape)


def _refuse_as_number(*inputs: Traits | None) -> None:
    if any(known and known.counts_examples for known in inputs):
        raise Doubt("computes with the batch size")


def _broadcasting(step: ShapeStep) -> Traits:
    if step.attribute("broadcast"):
        raise Doubt("broadcasts as opsets before 7 did")
    shape = broadcast(map(step.shape, range(len(step.inputs))))
    lists = [step.input(position).values or () for position in range(len(step.inputs))]
    if not all(lists) or any(len(values) not in (1, max(map(len, lists))) for values in lists):
        _refuse_as_number(*step.inputs)
        return Traits(shape)
    length = max(map(len, lists))
    columns = zip(*(values * (length // len(values)) for values in lists), strict=True)
    return Traits(shape, tuple(_computed(step.op, column) for column in columns))


def _computed(op: str, operands: tuple[Any, ...]) -> Extent:
    """Work out one element of a shape. Exporters write `expand` as `Where(Equal(shape, -1), 1, shape)`."""
    match op, operands:
        case "Where", (int(condition), if_true, if_false) if not isinstance(if_true, float):
            chosen: Extent = if_true if condition else if_false
            return chosen
        case "Equal", (BatchSize() | str(), int(number)) if number < 0:
            return 0
        case "Mul", (BatchSize(int(rows)), int(number)) | (int(number), BatchSize(int(rows))) if number > 0:
            return BatchSize(rows * number)
        case "Div", (BatchSize(int(rows)), int(number)) if number > 0 and rows % number == 0:
            return BatchSize(rows // number)
        case "Div", (int(one), int(other)) if one >= 0 and other > 0:
            return one // other
        case _, (int(one), int(other)) if op in _ARITHMETIC:
            return _ARITHMETIC[op](one, other)
    if batch_axis(operands) is not None:
        raise Doubt("computes with the batch size")
    return None


def _quantizing(step: ShapeStep) -> Traits:
    step.require_weights()
    if step.input(0).axis is not None and step.shape(1) not in ((), (1,)):
        step.avoid_batch(
            *range(len(step.shape())) if len(step.shape(1)) > 1 else [step.axis(step.attribute("axis", 1))]
        )
    return Traits(step.input(0).shape)


def _quantizing_by_range(step: ShapeStep) -> list[Traits]:
    if step.input(0).has_batch:
        raise Doubt("takes its scale from the whole batch")
    return [Traits(step.input(0).shape), Traits(()), Traits(())]


def _along_axis(step: ShapeStep) -> list[Traits]:
    step.require_weights()
    is_old_softmax = step.op.endswith("max") and step.opset < 13  # It took all from its axis on as one.
    given = step.numbers(1) if step.op == "CumSum" else None
    axis = step.axis(given[0] if given else step.attribute("axis", 1 if is_old_softmax else -1))
    takes_the_rest = is_old_softmax or step.op in ("LayerNormalization", "RMSNormalization")
    axes = range(axis, len(step.shape()) if takes_the_rest else axis + 1)
    step.avoid_batch(*axes)
    if step.op in ("LayerNormalization", "RMSNormalization"):
        broadcast([step.shape(), *(step.shape(position) for position in (1, 2) if step.has(position))])
    return [Traits(step.shape()), *[step.with_sizes(dict.fromkeys(axes, 1))] * 2]


def _per_example(step: ShapeStep) -> None:
    """Require the layout of images: examples, channels, and then the sizes."""
    step.require_weights()
    if len(step.shape()) < 2:
        raise Doubt("has no channels")
    step.avoid_batch(*range(1, len(step.shape())))


def _normalizing(step: ShapeStep) -> Traits:
    _per_example(step)
    if step.outputs > 1 or step.attribute("training_mode"):
        raise Doubt("takes its statistics over the batch")
    return Traits(step.shape())


def _reducing(step: ShapeStep) -> Traits:
    step.require_weights()
    rank = len(step.shape())
    given = [step.attribute("axis", 0)] if step.op.startswith("Arg") else step.numbers(1, "axes")
    if not given and step.attribute("noop_with_empty_axes"):
        return Traits(step.shape())
    axes = list(map(step.axis, given)) if given else range(rank)
    step.avoid_batch(*axes)
    if step.attribute("keepdims", 1):
        return step.with_sizes(dict.fromkeys(axes, 1))
    return Traits(tuple(size for axis, size in enumerate(step.shape()) if axis not in axes))


def _top_k(step: ShapeStep) -> Traits:
    step.require_weights()
    axis = step.axis(step.attribute("axis", -1))
    step.avoid_batch(axis)
    return step.with_sizes({axis: step.values(1)[0] if step.has(1) else step.attribute("k")})


def _sliding(step: ShapeStep) -> Traits:
    """A convolution or a pooling."""
    _per_example(step)
    examples, channels, *sizes = step.shape()
    if step.op == "MaxPool" and step.outputs > 1:
        raise Doubt("gives indexes that count over the batch")
    kernel = step.attribute("kernel_shape")
    if step.op in op_kinds.CONVOLVING:
        weights = step.input(3 if step.op == "QLinearConv" else 1).shape or (None,) * (len(sizes) + 2)
        kernel, channels = kernel or weights[2:], weights[0]
        if step.op == "ConvTranspose":
            channels = weights[1] * step.attribute("group", 1) if isinstance(weights[1], int) else None
    new_sizes = (_slid(step, axis, len(sizes), size, kernel[axis]) for axis, size in enumerate(sizes))
    return Traits((examples, channels, *new_sizes))


def _slid(step: ShapeStep, axis: int, rank: int, size: Extent, window: Extent) -> Extent:
    stride, dilation = (step.attribute(name, [1] * rank)[axis] for name in ("strides", "dilations"))
    padding = sum(step.attribute("pads", [0] * 2 * rank)[axis::rank])
    is_same = step.attribute("auto_pad", b"").startswith(b"SAME")
    if not (isinstance(size, int) and isinstance(window, int)) or step.attribute("output_shape"):
        return None
    span = dilation * (window - 1) + 1
    if step.op == "ConvTranspose":
        extra = step.attribute("output_padding", [0] * rank)[axis]
        return int(size * stride if is_same else (size - 1) * stride + span + extra - padding)
    if is_same:
        return math.ceil(size / int(stride))
    steps, left_over = divmod(size + padding - span, stride)
    return None if left_over and step.attribute("ceil_mode") else int(steps + 1)


def _global_pooling(step: ShapeStep) -> Traits:
    _per_example(step)
    return step.with_sizes(dict.fromkeys(range(2, len(step.shape())), 1))


def _between_space_and_depth(step: ShapeStep) -> Traits:
    _per_example(step)
    block = step.attribute("blocksize", 1)
    factors = (block**-2, block, block) if step.op == "DepthToSpace" else (block**2, 1 / block, 1 / block)
    pairs = zip(step.shape()[1:], factors, strict=True)
    return Traits((step.shape()[0], *(round(size * by) if isinstance(size, int) else None for size, by in pairs)))


def _matrix_product(step: ShapeStep) -> Traits:
    second = 3 if step.op == "QLinearMatMul" else 1
    step.require_weights(second + 1)
    left, right = step.shape(0), step.shape(second)
    inner = left[-1], right[-2 if len(right) > 1 else 0]
    if batch_axis(inner) is not None:
        raise Doubt("sums along the batch")
    columns = right[-1:] if len(right) > 1 else ()
    return Traits((*broadcast([left[:-2], right[:-2]]), *left[-2:-1], *columns))


def _gemm(step: ShapeStep) -> Traits:
    rows, inner = step.shape(0)[:: -1 if step.attribute("transA") else 1]
    other_inner, columns = step.shape(1)[:: -1 if step.attribute("transB") else 1]
    if batch_axis((inner, other_inner)) is not None:
        raise Doubt("sums along the batch")
    return Traits(broadcast([(rows, columns), step.shape(2) if step.has(2) else ()]))


def _recurrent(step: ShapeStep) -> list[Traits]:
    is_batch_first = bool(step.attribute("layout"))
    axis = 0 if is_batch_first else 1
    step.avoid_batch(1 - axis, 2)
    examples, length = step.shape()[axis], step.shape()[1 - axis]
    for position, known in enumerate(step.inputs[1:], 1):
        own_axis = {4: 0, 5: axis, 6: axis}.get(position)  # The lengths and the first states have the examples too.
        if known is None:
            continue
        if own_axis is None and known.has_batch:
            raise Doubt("takes the batch as a weight")
        must_fit = own_axis is not None and (isinstance(examples, BatchSize) or known.has_batch)
        if must_fit and (known.axis is None or known.axis != own_axis or step.shape(position)[known.axis] != examples):
            raise Doubt("has a first state or lengths that were made for the old batch size")
    directions, hidden = 2 if step.attribute("direction") == b"bidirectional" else 1, step.attribute("hidden_size")
    if is_batch_first:
        return [Traits((examples, length, directions, hidden)), *[Traits((examples, directions, hidden))] * 2]
    return [Traits((length, directions, examples, hidden)), *[Traits((directions, examples, hidden))] * 2]


def _triangle(step: ShapeStep) -> Traits:
    step.require_weights()
    step.avoid_batch(step.axis(-2), step.axis(-1))
    return Traits(step.shape())


def _one_hot(step: ShapeStep) -> Traits:
    step.require_weights()
    shape, depth = step.shape(), (step.input(1).values or [None])[0]
    axis = step.axis(step.attribute("axis", -1), len(shape) + 1)
    return Traits((*shape[:axis], depth if isinstance(depth, int) else None, *shape[axis:]))


LAYER_RULES: dict[str, ShapeRule] = {
    **dict.fromkeys(op_kinds.ELEMENTWISE, _elementwise),
    **dict.fromkeys(op_kinds.BROADCASTING, _broadcasting),
    **dict.fromkeys(op_kinds.QUANTIZING, _quantizing),
    **dict.fromkeys(op_kinds.ALONG_AXIS, _along_axis),
    **dict.fromkeys(op_kinds.NORMALIZING, _normalizing),
    **dict.fromkeys(op_kinds.REDUCING, _reducing),
    **dict.fromkeys(op_kinds.CONVOLVING | op_kinds.POOLING, _sliding),
    **dict.fromkeys(op_kinds.GLOBAL_POOLING, _global_pooling),
    **dict.fromkeys(op_kinds.RECURRENT, _recurrent),
    **dict.fromkeys(["MatMul", "MatMulInteger", "QLinearMatMul"], _matrix_product),
    **dict.fromkeys(["DepthToSpace", "SpaceToDepth"], _between_space_and_depth),
    "DynamicQuantizeLinear": _quantizing_by_range,
    "Gemm": _gemm,
    "OneHot": _one_hot,
    "TopK": _top_k,
    "Trilu": _triangle,
}
