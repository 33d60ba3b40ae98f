"""What is known of a value before the model runs, and arithmetic on sizes that are only partly known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


class BatchSize(NamedTuple):
    """The size of an axis along which the examples lie, each with all of its rows together.

    Attributes:
        rows: How many rows an example has, or a name that stands for that number.
    """

    rows: int | str = 1

    def __str__(self) -> str:
        return "the batch size" if self.rows == 1 else "a multiple of the batch size"


Extent = int | str | BatchSize | None  # A name stands for one number wherever it occurs, and None for any.
Shape = tuple[Extent, ...]


class Traits(NamedTuple):
    """A tensor's shape, and its elements if it is a short list such as a shape. Each is None if it is not known."""

    shape: Shape | None = None
    values: tuple[Extent | float, ...] | None = None

    @property
    def axis(self) -> int | None:
        """Where the examples lie, if it has any."""
        return batch_axis(self.shape or ())

    @property
    def counts_examples(self) -> bool:
        """Whether the batch size is among its elements."""
        return batch_axis(self.values or ()) is not None

    @property
    def has_batch(self) -> bool:
        return self.axis is not None or self.counts_examples


class Doubt(Exception):
    """A node's result is not known, or may be wrong with another batch size. The text goes on from the node's name."""


def batch_axis(sizes: Iterable[object]) -> int | None:
    return next((axis for axis, size in enumerate(sizes) if isinstance(size, BatchSize)), None)


def quotient(dividend: Iterable[Extent], divisor: Iterable[Extent] = ()) -> int | str | None:
    """Divide the products of two lists of sizes. Return None unless that gives one whole number or one name."""
    numbers = [1, 1]
    names: Counter[str] = Counter()
    for side, sizes in enumerate((dividend, divisor)):
        for size in sizes:
            if isinstance(size, int):
                numbers[side] *= size
            elif isinstance(size, str):
                names[size] += -1 if side else 1
            else:
                return None
    if not numbers[1] or numbers[0] % numbers[1] or -names:
        return None
    number, left = numbers[0] // numbers[1], list(names.elements())
    if not left:
        return number
    return left[0] if len(left) == 1 and number == 1 else None


def broadcast(shapes: Iterable[Shape]) -> Shape:
    """Return the shape that some take together. Against the batch, only the batch itself or a size of 1 will do."""
    given = list(shapes)
    rank = max(map(len, given))
    return tuple(map(_common, zip(*((1,) * (rank - len(shape)) + shape for shape in given), strict=True)))


def _common(sizes: Shape) -> Extent:
    others = list(dict.fromkeys(size for size in sizes if size != 1))
    if len(others) <= 1:
        return others[0] if others else 1
    if batch_axis(others) is not None:
        fixed = next((size for size in others if isinstance(size, int)), None)
        raise Doubt(f"meets a tensor that has {fixed or 'another number of'} rows along the batch")
    return next((size for size in others if isinstance(size, int)), None)


def either(one: Traits, other: Traits) -> Traits:
    """Return what is known of a value that may be either of two."""
    if one == other:
        return one
    if one.shape is None or other.shape is None or len(one.shape) != len(other.shape):
        shape = None
    else:
        shape = tuple(ours if ours == theirs else None for ours, theirs in zip(one.shape, other.shape, strict=True))
    both = Traits(shape)
    if one.counts_examples or other.counts_examples or (both.axis is None and (one.has_batch or other.has_batch)):
        raise Doubt("has the batch in one of its passes or branches, and not alike in another")
    return both
