"""What is known of a tensor while the batch size is open: its sizes, where the batch lies, and small integers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

MOST_ELEMENTS = 64  # Of a tensor whose elements are followed.
OLD_SIZE = "takes another tensor of the old size"


class DoubtError(Exception):
    """A node is not known to work with another batch size. The text goes after the node's name."""


@dataclass(frozen=True)
class BatchRows:
    """A size that grows with the batch. Along it, the examples come `outer` times, with `inner` elements each.

    Where `inner` is None, that number is not known.
    """

    outer: int = 1
    inner: int | None = 1


class Folded(int):
    """A number that TensorFlow worked out from the old batch size, when it made a constant of a `tf.shape`."""


BATCH = BatchRows()
VARYING = BatchRows(inner=None)

Size: TypeAlias = int | BatchRows | None
Shape: TypeAlias = tuple[Size, ...]


@dataclass(frozen=True)
class Known:
    """The facts about one tensor. A variable's handle has those of its value.

    Attributes:
        shape: None if the rank is not known, which is never so where the batch is in it.
        elements: Those of a small tensor of integers, such as a shape or some axes.
        is_stale: Whether its values were made for the old batch size.
        is_sum: Whether it comes from a sum over the batch.
        fed_sizes: The first sizes of the other inputs that it comes from, with None for a free one.
    """

    shape: Shape | None = None
    elements: Shape | None = None
    is_stale: bool = False
    is_sum: bool = False
    fed_sizes: frozenset[Size] = frozenset()

    @property
    def batch_axes(self) -> list[int]:
        return axes_with_rows(self.shape or ())

    @property
    def varies(self) -> bool:
        """Whether its shape, or the sizes that it holds, change with the batch size."""
        return bool(self.batch_axes or axes_with_rows(self.elements or ()))


def axes_with_rows(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if isinstance(size, BatchRows)]


def shape_from(sizes: Iterable[Size]) -> Shape:
    """Return sizes as TensorFlow writes them, with None in the place of -1."""
    return tuple(None if isinstance(size, int) and size < 0 else size for size in sizes)


def size_at(size: Size, batch: int) -> int | None:
    """Return what a size is for some batch size, if that is known."""
    if isinstance(size, BatchRows):
        return None if size.inner is None else size.outer * batch * size.inner
    return size


def product(sizes: Iterable[Size]) -> Size:
    """Return the size that some dimensions have when they are merged in their order."""
    shape = tuple(sizes)
    if len(axes_with_rows(shape)) > 1:
        return VARYING
    for axis, size in enumerate(shape):
        if isinstance(size, BatchRows):
            outer, inner = product([*shape[:axis], size.outer]), product([size.inner, *shape[axis + 1 :]])
            return BatchRows(outer, inner) if isinstance(outer, int) and isinstance(inner, int) else VARYING
    numbers = [size for size in shape if isinstance(size, int)]
    if len(numbers) < len(shape):
        return None
    result = math.prod(numbers)
    return Folded(result) if any(isinstance(number, Folded) for number in numbers) else result


def total(sizes: Iterable[Size]) -> int | None:
    """Return the sum of some sizes, if all are numbers."""
    shape = tuple(sizes)
    numbers = [size for size in shape if isinstance(size, int)]
    return sum(numbers) if len(numbers) == len(shape) else None


def replaced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """Return a shape with any number of sizes in the place of one."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def derived(sources: Sequence[Known], shape: Shape | None, elements: Shape | None = None) -> Known:
    """Return a tensor that inherits what is known of where some others come from."""
    return Known(
        shape,
        elements,
        is_stale=any(source.is_stale for source in sources),
        is_sum=any(source.is_sum for source in sources),
        fed_sizes=frozenset(size for source in sources for size in source.fed_sizes),
    )


def either(options: Sequence[Known]) -> Known:
    """Return what holds for a tensor that is one of several. They must have the batch in the same place."""
    shape, elements = _shared([known.shape for known in options]), _shared([known.elements for known in options])
    return derived(options, shape, elements)


def _shared(options: list[Shape | None]) -> Shape | None:
    shapes = [shape for shape in options if shape is not None]
    shared = None
    if len(shapes) == len(options) and len(set(map(len, shapes))) == 1:
        shared = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
    if any(axes_with_rows(shape) != axes_with_rows(shared or ()) for shape in shapes):
        raise DoubtError(OLD_SIZE)
    return shared
