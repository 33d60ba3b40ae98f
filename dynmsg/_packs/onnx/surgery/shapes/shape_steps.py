"""One node as a rule sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dynmsg._packs.onnx.graphs.onnx_model import Proto
from dynmsg._packs.onnx.surgery.shapes.sizes import Doubt, Extent, Shape, Traits

_FIELDS = {1: "f", 2: "i", 3: "s", 6: "floats", 7: "ints"}  # By the number of an attribute's type.


class ShapeStep:
    """A node with what is known of its inputs. Its methods raise `Doubt` where a rule asks for more than is known.

    Attributes:
        inputs: None for one that is left out.
        name: A name that no other node has, for a size that is not known.
        old, new: The batch size so far, and the one to come, which is None if it is free.
        new_constant: Set by a rule: the position of an input that is a list of numbers, and what they must become.
    """

    def __init__(
        self,
        op: str,
        opset: int,
        inputs: Sequence[Traits | None],
        attributes: Mapping[str, Proto],
        outputs: int,
        name: str,
        sizes: tuple[int, int | None],
    ) -> None:
        self.op, self.opset, self.inputs, self.outputs, self.name = op, opset, inputs, outputs, name
        self.old, self.new = sizes
        self.new_constant: tuple[int, list[int]] | None = None
        self._attributes = attributes

    def attribute(self, name: str, default: Any = None) -> Any:
        attribute = self._attributes.get(name)
        if attribute is None or attribute.type not in _FIELDS:
            return default
        value = getattr(attribute, _FIELDS[attribute.type])
        return list(value) if attribute.type in (6, 7) else value

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def input(self, position: int) -> Traits:
        return (self.inputs[position] if position < len(self.inputs) else None) or Traits()

    def shape(self, position: int = 0) -> Shape:
        shape = self.input(position).shape
        if shape is None:
            raise Doubt(f"has an input {position} whose shape is not known")
        return shape

    def values(self, position: int) -> tuple[Any, ...]:
        """Return the elements of a vector. If only its length is known, each is None."""
        known = self.input(position)
        if known.values is not None:
            return known.values
        match known.shape:
            case (int(length),) if length <= 64:
                return (None,) * length
        raise Doubt(f"has an input {position} whose values are not known")

    def numbers(self, position: int, attribute: str = "") -> list[int] | None:
        """Return a setting that is an input, or an attribute in older opsets. Return None if it is left out."""
        values = self.values(position) if self.has(position) else self.attribute(attribute)
        if values is not None and not all(isinstance(value, int) for value in values):
            raise Doubt(f"has an input {position} whose values are not known")
        return None if values is None else list(values)

    def axis(self, axis: int, rank: int | None = None) -> int:
        """Return an axis of the first input, or of a tensor of some rank, counted from the start."""
        rank = len(self.shape()) if rank is None else rank
        if not -rank <= axis < rank:
            raise Doubt(f"has an axis {axis} that its tensor lacks")
        return axis % rank

    def avoid_batch(self, *axes: int) -> None:
        """Require that the first input's examples do not lie along one of these axes."""
        if self.input(0).axis in axes:
            raise Doubt("works along the batch")

    def require_weights(self, first: int = 1) -> None:
        """Require that the inputs from a position on are the same for all examples."""
        if any(known and known.has_batch for known in self.inputs[first:]):
            raise Doubt("takes the batch as a weight or a setting")

    def follow(self, position: int, values: Sequence[Extent]) -> None:
        """Have an input replaced by a constant."""
        numbers = [value for value in values if isinstance(value, int)]
        if len(numbers) < len(values):
            raise Doubt("has the old batch size in a shape that is computed")
        self.new_constant = position, numbers

    def filling(self) -> int | None:
        """Return the integer that a `ConstantOfShape` repeats, if it is one."""
        tensor = self._attributes["value"].t if "value" in self._attributes else None
        if tensor is None or tensor.data_type != 7:  # INT64
            return None
        return (
            int(tensor.int64_data[0]) if tensor.int64_data else int.from_bytes(tensor.raw_data, "little", signed=True)
        )

    def with_sizes(self, sizes: Mapping[int, Extent]) -> Traits:
        """Return the first input with other sizes along some axes."""
        return Traits(tuple(sizes.get(axis, size) for axis, size in enumerate(self.shape())))


ShapeRule = Callable[[ShapeStep], Traits | list[Traits]]  # One result stands for each of the outputs.
