"""Following the batch through a `Reshape`, and changing a shape that has the old batch size as a number."""

from __future__ import annotations

from dynmsg._packs.onnx.surgery.shapes.shape_steps import ShapeStep
from dynmsg._packs.onnx.surgery.shapes.sizes import BatchSize, Doubt, Extent, Shape, Traits, batch_axis, quotient


def reshape(step: ShapeStep) -> Traits:
    """The examples stay together if as many elements come before the batch's axis as did in the input."""
    source, written = step.input(0), step.values(1)
    copies = not step.attribute("allowzero")  # Then a 0 stands for the input's size along the same axis.
    wanted = [step.shape()[axis] if size == 0 and copies else size for axis, size in enumerate(written)]
    if source.axis is None:
        if batch_axis(wanted) is not None or (source.counts_examples and len(wanted) > 1):
            raise Doubt("computes with the batch size")
        sizes = _with_rest(source.shape or (None,), wanted)
        return Traits(tuple(sizes), source.values if len(sizes) <= 1 else None)

    shape = step.shape()
    old_sizes = _with_rest(_as_before(step, shape), _as_before(step, wanted))
    axis = _new_axis(step, shape[: source.axis], shape[source.axis + 1 :], wanted, old_sizes)
    batch = wanted[axis]
    if not isinstance(batch, BatchSize):
        batch = BatchSize(quotient([old_sizes[axis]], [step.old]) or _rows_of_the_rest(step, wanted, axis))
        if wanted[axis] != -1:
            can_copy = copies and axis == source.axis and batch == shape[axis]
            step.follow(1, _following(step, list(written), old_sizes, axis, batch, can_copy))
    sizes = _with_rest(_per_example(shape), _per_example([*wanted[:axis], batch, *wanted[axis + 1 :]]))
    return Traits((*sizes[:axis], batch, *sizes[axis + 1 :]))


def _as_before(step: ShapeStep, sizes: Shape | list[Extent]) -> list[Extent]:
    return [quotient([size.rows, step.old]) if isinstance(size, BatchSize) else size for size in sizes]


def _per_example(sizes: Shape | list[Extent]) -> list[Extent]:
    if sum(isinstance(size, BatchSize) for size in sizes) > 1:
        raise Doubt("has the batch along two axes")
    return [size.rows if isinstance(size, BatchSize) else size for size in sizes]


def _with_rest(shape: Shape | list[Extent], wanted: list[Extent]) -> list[Extent]:
    """Work out the size that a -1 stands for."""
    rest = quotient(shape, [size for size in wanted if size != -1])
    return [rest if size == -1 else size for size in wanted]


def _rows_of_the_rest(step: ShapeStep, wanted: list[Extent], axis: int) -> int | str:
    return quotient(_per_example(step.shape()), [*wanted[:axis], *wanted[axis + 1 :]]) or step.name


def _new_axis(step: ShapeStep, before: Shape, after: Shape, wanted: list[Extent], old_sizes: list[Extent]) -> int:
    axis = batch_axis(wanted)
    if axis is not None:
        rows = _per_example(step.shape())[len(before)], _per_example(wanted)[axis]
        has_same_rest = -1 not in wanted[axis:] and quotient([rows[0], *after], [rows[1], *wanted[axis + 1 :]]) == 1
        if has_same_rest or quotient(before, old_sizes[:axis]) == 1:
            return axis
        raise Doubt("may interleave the examples")
    for axis, size in enumerate(old_sizes):
        is_multiple = size % step.old == 0 if isinstance(size, int) else wanted[axis] == -1
        if is_multiple and quotient(before, old_sizes[:axis]) == 1 and isinstance(wanted[axis], int):
            return axis
    raise Doubt("has a shape in which the examples are not known to stay together")


def _following(
    step: ShapeStep, written: list[Extent], old_sizes: list[Extent], axis: int, batch: BatchSize, can_copy: bool
) -> list[Extent]:
    """Return the shape to write. It can have only one -1."""
    if step.new is not None and isinstance(batch.rows, int):
        written[axis] = step.new * batch.rows
    elif -1 in written and can_copy:
        written[axis] = 0
    else:
        written = [old_sizes[index] if size == -1 else size for index, size in enumerate(written)]
        written[axis] = -1
    return written
