"""The shapes that come of the ops which only arrange elements, among them those that work on shapes themselves."""

from __future__ import annotations

import math
from typing import Any

from dynmsg._packs.onnx.surgery.shapes.reshape_rule import reshape
from dynmsg._packs.onnx.surgery.shapes.shape_steps import ShapeRule, ShapeStep
from dynmsg._packs.onnx.surgery.shapes.sizes import BatchSize, Doubt, Extent, Traits, batch_axis, broadcast, quotient

_TO_THE_END = 10**9  # Exporters write this or more for a slice that has no end.


def _shape(step: ShapeStep) -> Traits:
    sizes = step.shape()[step.attribute("start", 0) : step.attribute("end")]
    return Traits((len(sizes),), sizes)


def _constant_of_shape(step: ShapeStep) -> Traits:
    shape = step.values(0)
    match shape, step.filling():
        case (int(length),), int(number) if length <= 64:
            return Traits(shape, (number,) * length)
    return Traits(shape)


def _expand(step: ShapeStep) -> Traits:
    if step.input(0).counts_examples:
        raise Doubt("computes with the batch size")
    shape, wanted = step.shape(), list(step.values(1))
    axis = step.input(0).axis
    position = None if axis is None else axis + len(wanted) - len(shape)
    if axis is not None and position is not None and position >= 0:
        batch = shape[axis]
        assert isinstance(batch, BatchSize)
        if wanted[position] != 1 and isinstance(batch.rows, int) and wanted[position] == step.old * batch.rows:
            wanted[position] = 1
            step.follow(1, wanted)
    return Traits(broadcast([shape, tuple(wanted)]))


def _flatten(step: ShapeStep) -> Traits:
    shape = step.shape()
    axis = step.attribute("axis", 1)
    return Traits((_merged(step, shape[:axis]), _merged(step, shape[axis:])))


def _merged(step: ShapeStep, sizes: tuple[Extent, ...]) -> Extent:
    axis = batch_axis(sizes)
    if axis is None:
        return quotient(sizes)
    batch = sizes[axis]
    assert isinstance(batch, BatchSize)
    if quotient(sizes[:axis]) != 1:
        raise Doubt("interleaves the examples")
    return BatchSize(quotient([batch.rows, *sizes[axis + 1 :]]) or step.name)


def _transpose(step: ShapeStep) -> Traits:
    shape = step.shape()
    return Traits(tuple(shape[axis] for axis in step.attribute("perm") or reversed(range(len(shape)))))


def _squeeze(step: ShapeStep) -> Traits:
    shape, given = step.shape(), step.numbers(1, "axes")
    if not given and not all(isinstance(size, int) for size in shape):
        raise Doubt("removes each axis of size 1, which the batch's may be")
    axes = list(map(step.axis, given)) if given else [axis for axis, size in enumerate(shape) if size == 1]
    step.avoid_batch(*axes)
    return Traits(tuple(size for axis, size in enumerate(shape) if axis not in axes), step.input(0).values)


def _unsqueeze(step: ShapeStep) -> Traits:
    sizes, given = list(step.shape()), step.numbers(1, "axes") or []
    for axis in sorted(step.axis(axis, len(sizes) + len(given)) for axis in given):
        sizes.insert(axis, 1)
    return _listing(tuple(sizes), step.input(0).values)


def _listing(shape: tuple[Extent, ...], values: tuple[Any, ...] | None) -> Traits:
    """Only a scalar's or a vector's elements are followed."""
    if len(shape) > 1 and batch_axis(values or ()) is not None:
        raise Doubt("computes with the batch size")
    return Traits(shape, values if len(shape) <= 1 else None)


def _concat(step: ShapeStep) -> Traits:
    positions = range(len(step.inputs))
    shapes = list(map(step.shape, positions))
    axis = step.axis(step.attribute("axis", 1))
    sizes: list[Extent] = []
    for index, column in enumerate(zip(*shapes, strict=True)):
        if batch_axis(column) is not None and len(shapes) > 1:
            if index == axis:
                raise Doubt("works along the batch")
            if len(set(column)) > 1:
                raise Doubt("joins the batch with a tensor that was made for the old size")
        numbers = [size for size in column if isinstance(size, int)]
        if index == axis and len(shapes) > 1:
            sizes.append(sum(numbers) if len(numbers) == len(column) else None)
        else:
            sizes.append(numbers[0] if numbers else column[0])
    if len(sizes) == 1 and any(step.input(position).values for position in positions):
        return Traits(tuple(sizes), tuple(value for position in positions for value in step.values(position)))
    return Traits(tuple(sizes))


def _split(step: ShapeStep) -> list[Traits]:
    step.require_weights()
    axis = step.axis(step.attribute("axis", 0))
    step.avoid_batch(axis)
    given = step.values(1) if step.has(1) else step.attribute("split")
    sizes = given or [quotient([step.shape()[axis]], [step.outputs])] * step.outputs
    return [step.with_sizes({axis: size}) for size in sizes]


def _gather(step: ShapeStep) -> Traits:
    shape, indexes = step.shape(), step.input(1)
    axis = step.axis(step.attribute("axis", 0))
    step.avoid_batch(axis)
    if indexes.counts_examples:
        raise Doubt("computes with the batch size")
    result = (*shape[:axis], *step.shape(1), *shape[axis + 1 :])
    values = step.input(0).values
    if values is not None and indexes.values is not None and None not in indexes.values:
        return _listing(result, tuple(values[index] for index in step.numbers(1) or ()))
    if step.input(0).counts_examples:
        raise Doubt("computes with the batch size")
    return Traits(result)


def _slice(step: ShapeStep) -> Traits:
    step.require_weights()
    starts = step.values(1) if step.has(1) else step.attribute("starts", [])
    ends = step.values(2) if step.has(2) else step.attribute("ends", [])
    axes = map(step.axis, step.numbers(3, "axes") or range(len(starts)))
    strides = step.numbers(4) or [1] * len(starts)
    sizes: dict[int, Extent] = {}
    values = step.input(0).values
    for axis, start, end, stride in zip(axes, starts, ends, strides, strict=True):
        is_known = isinstance(start, int) and isinstance(end, int)
        if is_known and start == 0 and end >= _TO_THE_END and stride == 1:
            continue
        step.avoid_batch(axis)
        size = step.shape()[axis]
        sizes[axis] = len(range(size)[start:end:stride]) if is_known and isinstance(size, int) else None
        if not is_known and step.input(0).counts_examples:
            raise Doubt("computes with the batch size")
        values = values[start:end:stride] if values and is_known else None
    return step.with_sizes(sizes)._replace(values=values)


def _pad(step: ShapeStep) -> Traits:
    step.require_weights()
    pads = step.values(1) if step.has(1) else step.attribute("pads", [])
    axes = list(map(step.axis, step.numbers(3) or range(len(step.shape()))))
    sizes: dict[int, Extent] = {}
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        if (before, after) != (0, 0):
            step.avoid_batch(axis)
            parts: list[Any] = [step.shape()[axis], before, after]
            sizes[axis] = sum(parts) if all(isinstance(part, int) for part in parts) else None
    return step.with_sizes(sizes)


def _tile(step: ShapeStep) -> Traits:
    if step.input(0).counts_examples:
        raise Doubt("computes with the batch size")
    sizes: dict[int, Extent] = {}
    for axis, (size, times) in enumerate(zip(step.shape(), step.values(1), strict=True)):
        if times != 1:
            step.avoid_batch(axis)
            if isinstance(times, BatchSize) and size != 1:
                raise Doubt("computes with the batch size")
            sizes[axis] = times if isinstance(times, BatchSize) else quotient([size, times])
    return step.with_sizes(sizes)


def _resize(step: ShapeStep) -> Traits:
    shape = step.shape()
    axes = list(map(step.axis, step.attribute("axes") or range(len(shape))))
    if step.attribute("keep_aspect_ratio_policy", b"stretch") != b"stretch" or b"crop" in step.attribute(
        "coordinate_transformation_mode", b""
    ):
        step.avoid_batch(*axes)
        return step.with_sizes(dict.fromkeys(axes))
    if step.has(3) and step.shape(3) != (0,):
        return _resize_to(step, axes)
    step.require_weights()
    position = 2 if step.op == "Resize" and step.opset > 10 else 1
    scales = step.values(position) if step.has(position) else step.attribute("scales", [])
    sizes: dict[int, Extent] = {}
    for axis, scale in zip(axes, scales, strict=True):
        if scale != 1:
            step.avoid_batch(axis)
            size = shape[axis]
            sizes[axis] = math.floor(size * scale) if isinstance(size, int) and scale is not None else None
    return step.with_sizes(sizes)


def _resize_to(step: ShapeStep, axes: list[int]) -> Traits:
    wanted = list(step.values(3))
    sizes = dict(zip(axes, wanted, strict=True))
    axis = step.input(0).axis
    if axis is not None and axis in axes and sizes[axis] != (batch := step.shape()[axis]):
        assert isinstance(batch, BatchSize)
        if step.new is None or not isinstance(batch.rows, int) or sizes[axis] != step.old * batch.rows:
            raise Doubt("resizes the batch to a fixed size")
        wanted[axes.index(axis)] = step.new * batch.rows
        step.follow(3, wanted)
        del sizes[axis]
    elif axis is None and batch_axis(wanted) is not None:
        raise Doubt("computes with the batch size")
    return step.with_sizes(sizes)


LAYOUT_RULES: dict[str, ShapeRule] = {
    "Concat": _concat,
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Flatten": _flatten,
    "Gather": _gather,
    "Pad": _pad,
    "Reshape": reshape,
    "Resize": _resize,
    "Shape": _shape,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
    "Upsample": _resize,
}
# These can take a list that has the batch size, and say what becomes of it. Any other op would compute with it.
TAKING_SHAPES = frozenset(LAYOUT_RULES) - {"Flatten", "Pad", "Split", "Transpose", "Upsample"}
