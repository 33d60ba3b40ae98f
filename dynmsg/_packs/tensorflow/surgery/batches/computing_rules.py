"""The ops that compute on each example alike: element by element, along an axis, with weights, or on images."""

from __future__ import annotations

from collections import defaultdict

from dynmsg._packs.tensorflow.surgery import op_kinds
from dynmsg._packs.tensorflow.surgery.batches.known_values import (
    BATCH,
    VARYING,
    BatchRows,
    DoubtError,
    Folded,
    Known,
    Shape,
    Size,
    axes_with_rows,
    product,
    replaced,
    shape_from,
)
from dynmsg._packs.tensorflow.surgery.batches.steps import CUTS_BATCH, UNCLEAR, NodeStep, Rule, axis_in, other_axis


def _same(step: NodeStep) -> Known:
    return step.input(0)


def _computed(step: NodeStep, shape: Shape) -> Known:
    """Return the result of arithmetic. If that is on the batch size, the result changes with it in some way."""
    counts = [len(known.elements) for known in step.inputs if known.elements and axes_with_rows(known.elements)]
    return Known(shape, (VARYING,) * max(counts) if counts and len(shape) < 2 else None)


def _elementwise(step: NodeStep) -> Known:
    if any(known.batch_axes for known in step.inputs[1:]):
        raise DoubtError(CUTS_BATCH)
    return _computed(step, step.shape())


def _broadcast(step: NodeStep) -> Known:
    shape = step.common_shape(step.shaped_inputs(), broadcasts=True)
    is_scaling = step.node.op in op_kinds.SCALING and any(known.is_sum for known in step.inputs)
    if is_scaling and not all(known.is_sum or known.varies for known in step.inputs):
        raise DoubtError("scales a sum over the batch by what may be the old size")
    if (
        not shape
        and len(step.inputs) == 2
        and (size := _arithmetic(step.node.op, step.scalar(0), step.scalar(1))) is not None
    ):
        return Known((), (size,))
    return _computed(step, shape)


def _arithmetic(op: str, left: Size, right: Size) -> Size:
    """Work out a size or an axis that a graph computes from others."""
    if op == "Mul":
        return product([left, right])
    if not (isinstance(left, int) and isinstance(right, int) and op in ("Add", "AddV2", "Sub")):
        return None
    result = left - right if op == "Sub" else left + right
    return Folded(result) if isinstance(left, Folded) or isinstance(right, Folded) else result


def _alike(step: NodeStep) -> Known:
    return _computed(step, step.common_shape(step.shaped_inputs()))


def _select(step: NodeStep) -> Known:
    """Its condition is for all, for each row, or for each element."""
    condition, shape = step.shape(0), step.common_shape(step.shaped_inputs()[1:])
    filled = (*condition, *shape[len(condition) :])
    return _computed(step, step.common_shape([(filled, step.input(0)), (shape, step.input(1))]))


def _along_last(step: NodeStep) -> Known:
    other_axis(step.shape(), -1)
    return Known(step.shape())


def _along_given(step: NodeStep) -> Known:
    for axis in step.numbers(-1):
        other_axis(step.shape(), axis)
    return _elementwise(step)


def _on_matrices(step: NodeStep) -> Known:
    other_axis(step.shape(), -2)
    return _along_last(step)


def _bias_add(step: NodeStep) -> Known:
    other_axis(step.shape(), 1 if _has_channels_first(step) else -1)
    return _elementwise(step)


def _top_k(step: NodeStep) -> Known:
    count = step.scalar(1)
    return Known(replaced(step.shape(), other_axis(step.shape(), -1), count))


def _cross_entropy(step: NodeStep) -> list[Known]:
    logits, labels = step.shape(0, rank=2), step.shape(1)
    other_axis(logits, 1)
    rows = step.common_shape([(logits[:1], step.input(0)), (labels[:1], step.input(1))])
    return [Known(rows), Known((*rows, logits[1]))]


def _reduce(step: NodeStep) -> Known:
    shape, elements = step.shape(), step.input(0).elements
    axes = {axis_in(len(shape), axis) for axis in step.numbers(1)}
    reduced = [shape[axis] for axis in axes_with_rows(shape) if axis in axes]
    if reduced not in ([], [BATCH]):  # It may have been meant for the other axis that the batch was merged with.
        raise DoubtError(CUTS_BATCH)
    if step.is_set("keep_dims"):
        result = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    else:
        result = tuple(size for axis, size in enumerate(shape) if axis not in axes)
    if step.node.op == "Sum" and reduced:
        return Known(result, is_sum=True)
    if step.node.op == "Prod" and elements is not None and len(axes) == len(shape):
        return Known(result, (product(elements),))
    return _computed(step, result)


def _contracted(step: NodeStep, operands: list[str], result: str) -> Known:
    """Return the result of an `einsum`, in whose terms a dot stands for the dimensions that are broadcast."""
    if len(operands) != len(step.inputs):
        raise DoubtError(UNCLEAR)
    labelled: dict[str, list[tuple[Size, Known]]] = defaultdict(list)
    broadcast = []
    for labels, (shape, known) in zip(operands, step.shaped_inputs(), strict=True):
        before, dot, after = labels.partition(".")
        end = len(shape) - len(after)
        if end < len(before) or (end > len(before) and not dot):
            raise DoubtError(UNCLEAR)
        broadcast.append((shape[len(before) : end], known))
        for label, size in zip(before + after, shape[: len(before)] + shape[end:], strict=True):
            labelled[label].append((size, known))
    sizes: dict[str, Shape] = {label: (step.common_size(found),) for label, found in labelled.items()}
    sizes["."] = step.common_shape(broadcast, broadcasts=True)
    if any(axes_with_rows(shape) for label, shape in sizes.items() if label not in result):
        raise DoubtError(CUTS_BATCH)
    return Known(tuple(size for label in result for size in sizes.get(label, [None])))


def _einsum(step: NodeStep) -> Known:
    operands, _, result = step.text_attr("equation").replace("...", ".").partition("->")
    return _contracted(step, operands.split(","), result)


def _matmul(step: NodeStep) -> Known:
    left = ".ji" if step.is_set("transpose_a") or step.is_set("adj_x") else ".ij"
    right = ".kj" if step.is_set("transpose_b") or step.is_set("adj_y") else ".jk"
    return _contracted(step, [left, right], ".ik")


def _has_channels_first(step: NodeStep) -> bool:
    return step.text_attr("data_format").startswith("NC")


def _images(step: NodeStep, position: int = 0) -> Shape:
    """Return the shape of an input of images, after checking that the batch lies nowhere but along its first axis."""
    shape = step.shape(position)
    if len(shape) < 3:
        raise DoubtError(UNCLEAR)
    others = (known for index, known in enumerate(step.inputs) if index != position)
    if axes_with_rows(shape[1:]) or any(known.batch_axes for known in others):
        raise DoubtError(CUTS_BATCH)
    return shape


def _slid(step: NodeStep, window: Shape, channels: Size) -> Known:
    """Return the result of moving a window, which has a size for each axis, over images."""
    shape = _images(step)
    ones = [1] * len(shape)
    strides, dilations = step.list_attr("strides"), step.list_attr("dilations") or step.list_attr("rates") or ones
    sizes: Shape = (None,) * len(shape)
    if len(window) == len(strides) == len(dilations) == len(shape):
        if (window[0], strides[0]) != (1, 1):
            raise DoubtError(CUTS_BATCH)
        padding = step.text_attr("padding")
        sizes = tuple(_positions(*axis, padding) for axis in zip(shape, window, strides, dilations, strict=True))
    return Known(replaced((shape[0], *sizes[1:]), 1 if _has_channels_first(step) else len(shape) - 1, channels))


def _positions(size: Size, window: Size, stride: int, dilation: int, padding: str) -> Size:
    if not isinstance(size, int) or stride < 1:
        return None
    if padding == "SAME":
        return (size - 1) // stride + 1
    if padding == "VALID" and isinstance(window, int):
        return (size - (window - 1) * dilation - 1) // stride + 1
    return None


def _convolution(step: NodeStep) -> Known:
    rank = len(_images(step))
    kernel = step.input(1).shape or ()
    if len(kernel) != rank:
        kernel = (None,) * rank
    window = (1, 1, *kernel[:-2]) if _has_channels_first(step) else (1, *kernel[:-2], 1)
    return _slid(step, window, product(kernel[-2:]) if step.node.op.startswith("Depthwise") else kernel[-1])


def _pool(step: NodeStep) -> Known:
    window = tuple(step.list_attr("ksize"))
    axis = 1 if _has_channels_first(step) else -1
    is_spatial = len(window) > 2 and window[axis] == 1
    return _slid(step, window, _images(step)[axis] if is_spatial else None)


def _patches(step: NodeStep) -> Known:
    window = tuple(step.list_attr("ksizes"))
    return _slid(step, window, product([*window, _images(step)[-1]]))


def _transposed_convolution(step: NodeStep) -> Known:
    rank = len(_images(step, 2))
    step.elements(0, rank)
    return Known(shape_from(step.follow_first_size(0, data=2)))


def _batch_norm(step: NodeStep) -> list[Known]:
    return [Known(_images(step)), *[Known()] * 5]


def _resize(step: NodeStep) -> Known:
    shape = _images(step)
    return Known((shape[0], *(step.input(1).elements or (None, None)), shape[-1]))


def _rearranged_pixels(step: NodeStep) -> Known:
    first, *rest = _images(step)
    return Known((first, *[None] * len(rest)))


def _space_and_batch(step: NodeStep) -> Known:
    """A dilated convolution runs on the blocks of its images as on further examples, and then puts them back."""
    shape, block = _images(step), step.numbers(1)
    rows, count = shape[0], product(block)
    if step.node.op == "SpaceToBatchND":
        rows = product([count, rows])
    elif not isinstance(rows, BatchRows):
        rows = None
    elif isinstance(count, int) and count > 0 and rows.outer % count == 0:
        rows = BatchRows(rows.outer // count, rows.inner)
    else:
        raise DoubtError(CUTS_BATCH)
    return Known((rows, *[None] * len(block), *shape[len(block) + 1 :]))


RULES: dict[str, Rule] = {
    **dict.fromkeys(op_kinds.SHAPE_KEEPING | op_kinds.ELEMENTWISE, _elementwise),
    **dict.fromkeys(op_kinds.PASSING, _same),
    **dict.fromkeys(op_kinds.BROADCASTING, _broadcast),
    **dict.fromkeys(op_kinds.REDUCING, _reduce),
    **dict.fromkeys(["Softmax", "LogSoftmax", "LRN", "FakeQuantWithMinMaxVarsPerChannel"], _along_last),
    **dict.fromkeys(["Cumsum", "Cumprod", "ReverseV2", "Roll"], _along_given),
    **dict.fromkeys(["MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"], _matmul),
    **dict.fromkeys(["Conv2D", "Conv3D", "DepthwiseConv2dNative"], _convolution),
    **dict.fromkeys(["Conv2DBackpropInput", "Conv3DBackpropInputV2"], _transposed_convolution),
    **dict.fromkeys(["AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"], _pool),
    **dict.fromkeys(["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"], _batch_norm),
    **dict.fromkeys(["ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor"], _resize),
    **dict.fromkeys(["DepthToSpace", "SpaceToDepth"], _rearranged_pixels),
    **dict.fromkeys(["SpaceToBatchND", "BatchToSpaceND"], _space_and_batch),
    **dict.fromkeys(["SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"], _cross_entropy),
    "AddN": _alike,
    "BiasAdd": _bias_add,
    "Einsum": _einsum,
    "ExtractImagePatches": _patches,
    "MatrixBandPart": _on_matrices,
    "Select": _select,
    "TopKV2": _top_k,
}
