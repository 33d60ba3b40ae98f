"""Finding which size of a `Reshape`'s result holds the batch, and making that size follow."""

from __future__ import annotations

import math

from dynmsg._packs.tensorflow.surgery.batches.known_values import (
    BATCH,
    VARYING,
    BatchRows,
    DoubtError,
    Known,
    Shape,
    axes_with_rows,
    product,
    replaced,
    shape_from,
    size_at,
)
from dynmsg._packs.tensorflow.surgery.batches.steps import CONSTANT_SHAPE, NewShape, NodeStep


def reshape(step: NodeStep) -> Known:
    data, target = step.input(0), step.elements(1)
    whole = None if data.shape is None else product(data.shape)
    sizes = _resolved(target, size_at(whole, step.old), step.old)
    if not isinstance(whole, BatchRows):
        if axes_with_rows(target):
            raise DoubtError("gives the batch size to a tensor that does not have it")
        return Known(shape_from(target) if sizes is None else tuple(sizes), data.elements)
    if sizes is None or whole.inner is None:
        return Known(_with_unknown_sizes(step, target))
    axis, rows = _place_of_batch(step, target, _places(sizes, whole.outer, whole.inner))
    if target[axis] != -1 and not isinstance(target[axis], BatchRows):
        step.numbers(1)  # Only a constant can be replaced.
        step.new_shape = NewShape(1, (*sizes[:axis], -1, *sizes[axis + 1 :]))
    return Known(replaced(tuple(sizes), axis, rows))


def _resolved(target: Shape, count: int | None, old: int) -> list[int] | None:
    """Return the sizes that `count` elements got with the old batch size, if all are known."""
    sizes = [number for size in target if (number := size_at(size, old)) is not None]
    given = math.prod(size for size in sizes if size != -1)
    if len(sizes) < len(target) or count is None or given <= 0:
        return None
    sizes = [count // given if size == -1 else size for size in sizes]
    return sizes if math.prod(sizes) == count and count else None


def _places(sizes: list[int], outer: int, inner: int) -> dict[int, BatchRows]:
    """Return the axes that hold the whole batch. With a batch of one there may be several."""
    places = {}
    for axis in range(len(sizes)):
        before, after = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 :])
        if outer % before == 0 and inner % after == 0:
            places[axis] = BatchRows(outer // before, inner // after)
    return places


def _place_of_batch(step: NodeStep, target: Shape, places: dict[int, BatchRows]) -> tuple[int, BatchRows]:
    plain = [axis for axis, rows in places.items() if rows == BATCH]
    if computed := axes_with_rows(target):
        axes = computed
    elif plain:
        axes = [0] if 0 in plain else plain
    elif step.old > 1:
        axes = list(places)
    elif 1 in target:  # It may stand for the batch as well as a size that the batch is merged into.
        axes = []
    else:
        axes = [target.index(-1) if -1 in target else 0]
    if len(axes) != 1 or axes[0] not in places:
        raise DoubtError(CONSTANT_SHAPE)
    return axes[0], places[axes[0]]


def _with_unknown_sizes(step: NodeStep, target: Shape) -> Shape:
    """Where other sizes are free, the batch can be followed only from the first axis to the first."""
    own = step.shape()[0]
    if not (target and isinstance(own, BatchRows) and own.outer == 1) or axes_with_rows(target[1:]):
        raise DoubtError(CONSTANT_SHAPE)
    first, rest = target[0], shape_from(target[1:])
    if isinstance(first, BatchRows):
        return first, *rest
    if first == -1 and (step.old == 1 or step.old not in rest[:-1]):
        return VARYING, *rest
    if first != step.old:
        raise DoubtError(CONSTANT_SHAPE)
    if -1 in target:
        step.follow_first_size(1, data=0)
    else:
        step.new_shape = NewShape(1, (-1, *step.numbers(1)[1:]))
    return BATCH, *rest
