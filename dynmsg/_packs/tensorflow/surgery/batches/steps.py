"""A node with what is known of its inputs, as the rule for its op sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from dynmsg._packs.tensorflow.surgery.batches.known_values import (
    BATCH,
    OLD_SIZE,
    BatchRows,
    DoubtError,
    Known,
    Shape,
    Size,
    size_at,
)

if TYPE_CHECKING:
    from dynmsg import tf

CUTS_BATCH = "takes the batch apart, or works across it"
CONSTANT_SHAPE = "has a constant shape"
UNCLEAR = "takes an input whose shape or value is not known"


@dataclass(frozen=True)
class NewShape:
    """What a node's constant shape must become.

    Attributes:
        position: Which of the node's inputs it is.
        first_from: The input whose first size goes before `sizes` as the model runs, if no constant will do.
    """

    position: int
    sizes: tuple[int, ...]
    first_from: int | None = None


@dataclass
class NodeStep:
    """Each method raises `DoubtError` if what it is asked for is not known.

    Attributes:
        old: The old batch size.
        new: The new one, or None if it is free.
        new_shape: A rule sets it if the node works only after this change.
    """

    node: tf.NodeDef
    inputs: list[Known]
    old: int
    new: int | None
    new_shape: NewShape | None = None

    def input(self, position: int) -> Known:
        if not -len(self.inputs) <= position < len(self.inputs):
            raise DoubtError("lacks an input")
        return self.inputs[position]

    def shape(self, position: int = 0, rank: int | None = None) -> Shape:
        shape = self.input(position).shape
        if shape is None or rank not in (None, len(shape)):
            raise DoubtError(UNCLEAR)
        return shape

    def elements(self, position: int, count: int | None = None) -> Shape:
        elements = self.input(position).elements
        if elements is None or count not in (None, len(elements)):
            raise DoubtError(UNCLEAR)
        return elements

    def numbers(self, position: int, count: int | None = None) -> list[int]:
        elements = self.elements(position, count)
        numbers = [element for element in elements if isinstance(element, int)]
        if len(numbers) < len(elements):
            raise DoubtError(UNCLEAR)
        return numbers

    def number(self, position: int) -> int:
        return self.numbers(position, 1)[0]

    def scalar(self, position: int) -> Size:
        """Return an input's one element, or None if that is not known."""
        elements = self.input(position).elements
        return elements[0] if elements else None

    def integer_attr(self, name: str, default: int = 0) -> int:
        return int(self.node.attr[name].i) if name in self.node.attr else default

    def list_attr(self, name: str) -> list[int]:
        return list(self.node.attr[name].list.i) if name in self.node.attr else []

    def text_attr(self, name: str) -> str:
        return self.node.attr[name].s.decode(errors="replace") if name in self.node.attr else ""

    def is_set(self, name: str) -> bool:
        return name in self.node.attr and bool(self.node.attr[name].b)

    def common_size(self, sizes: Sequence[tuple[Size, Known]], *, broadcasts: bool = False) -> Size:
        """Return the one size that some tensors must have along an axis. Each comes with its own."""
        if broadcasts:
            sizes = [(size, known) for size, known in sizes if size != 1] or sizes
        rows = next((size for size, _ in sizes if isinstance(size, BatchRows)), None)
        if rows is None:
            return next((size for size, _ in sizes if size is not None), None)
        for size, known in sizes:
            if size != rows and not self._is_left_to_caller(size, known, rows):
                raise DoubtError(UNCLEAR if size is None else OLD_SIZE)
        return rows

    def _is_left_to_caller(self, size: Size, known: Known, rows: BatchRows) -> bool:
        """Say whether a size comes from another input that is free, or can be freed next while the old size runs."""
        if size is None:
            return None in known.fed_sizes
        return self.new is None and self.old in known.fed_sizes and size == size_at(rows, self.old)

    def common_shape(self, shapes: Sequence[tuple[Shape, Known]], *, broadcasts: bool = False) -> Shape:
        """Return the one shape that some tensors must have, or that they are broadcast to."""
        rank = max((len(shape) for shape, _ in shapes), default=0)
        if not broadcasts and any(len(shape) != rank for shape, _ in shapes):
            raise DoubtError(UNCLEAR)
        return tuple(
            self.common_size(
                [(shape[axis], known) for shape, known in shapes if -axis <= len(shape)], broadcasts=broadcasts
            )
            for axis in range(-rank, 0)
        )

    def shaped_inputs(self) -> list[tuple[Shape, Known]]:
        return [(self.shape(position), known) for position, known in enumerate(self.inputs)]

    def follow_first_size(self, position: int, data: int) -> Shape:
        """Return an input that is the result's shape, after making its first size that of the input `data`."""
        sizes, own = self.elements(position), self.shape(data)
        if not (sizes and own) or sizes[0] == own[0] or not isinstance(own[0], BatchRows):
            return sizes
        if own[0] != BATCH or sizes[0] != self.old:
            raise DoubtError(CONSTANT_SHAPE)
        self.new_shape = NewShape(position, tuple(self.numbers(position)[1:]), first_from=data)
        return BATCH, *sizes[1:]


# It gives one `Known` if that holds for all of the node's outputs.
Rule: TypeAlias = Callable[[NodeStep], Known | list[Known]]


def axis_in(rank: int, axis: int) -> int:
    """Return an axis as counted from the start."""
    if not -rank <= axis < rank:
        raise DoubtError(f"has no axis {axis}")
    return axis % rank


def other_axis(shape: Shape, axis: int) -> int:
    """Return an axis as counted from the start, after checking that the batch does not lie along it."""
    axis = axis_in(len(shape), axis)
    if isinstance(shape[axis], BatchRows):
        raise DoubtError(CUTS_BATCH)
    return axis
