"""A tensor's element type and its stored values, in terms that do not depend on the framework."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dynmsg._errors import ArgumentValueError

_MAX_RANK = 254  # TensorFlow's limits.
_MAX_ELEMENTS = 2**63 - 1
_LARGEST = 5


class Dtype(NamedTuple):
    """An element type that has an array form.

    Attributes:
        name: Its name in the framework.
        numpy: NumPy's or ml_dtypes' name for it; for a quantized type, the one field of its structured dtype.
        field: The tensor's field that lists such values.
        code: The `struct` code of one value as bytes. Empty for strings.
        bits: The width of a value that takes less than a byte.
        owner: The full name of the tensor's type, for errors.
    """

    name: str
    numpy: str
    field: str
    code: str
    bits: int = 0
    owner: str = ""

    @property
    def parts(self) -> int:
        """How many listed values make one element."""
        return 2 if self.numpy.startswith("complex") else 1

    @property
    def size(self) -> int:
        """The bytes of one element."""
        return struct.calcsize(f"<{self.code}") * self.parts

    @property
    def is_float(self) -> bool:
        return "float" in self.numpy

    @property
    def is_for_parameters(self) -> bool:
        """Whether it is a float or what floats are quantized to. Wider integers are shapes, indexes and counters."""
        return self.is_float or self.numpy.startswith("q") or self.code in ("b", "B", "h", "H")

    @property
    def limits(self) -> range | None:
        """The numbers that may be listed, where a field of 32 bits is wider than the dtype."""
        if self.code not in ("b", "B", "h", "H"):
            return None
        if self.is_float and self.code == "H":
            return range(-(2**15), 2**16)  # Bit patterns, which some writers take for signed.
        span = 1 << (self.bits or 8 * self.size)
        return range(span) if self.code.isupper() else range(-span // 2, span // 2)

    def fault(self, field: str, reason: str) -> ArgumentValueError:
        return ArgumentValueError(reason, path=f"{self.owner}.{field}")

    def check_limits(self, *numbers: int) -> None:
        """Refuse listed numbers that it cannot hold."""
        limits = self.limits
        for number in numbers:
            if limits and number not in limits:
                raise self.fault(self.field, f"expected {self.name} from {limits[0]} to {limits[-1]}, got {number}")

    def check_shape(self, field: str, sizes: list[int]) -> list[int]:
        """Return the sizes, if a tensor can have them."""
        if len(sizes) > _MAX_RANK:
            raise self.fault(field, f"expected at most {_MAX_RANK} dimensions, got {len(sizes)}")
        if min(sizes, default=0) < 0:
            raise self.fault(field, f"expected a fully known shape, got {sizes}")
        if math.prod(sizes) > _MAX_ELEMENTS:
            raise self.fault(field, f"the shape {sizes} has more than {_MAX_ELEMENTS} elements")
        return sizes


class StoredTensor(NamedTuple):
    """A tensor's values as they are stored.

    Attributes:
        elements: The product of the shape.
        values: Little-endian bytes, with a byte or more for each element, or the listed values. If they are too few
            the last element repeats.
    """

    dtype: Dtype
    shape: list[int]
    elements: int
    values: bytes | Sequence[Any]


class Weight(NamedTuple):
    """A variable or a constant of a model, without its values."""

    name: str
    dtype: str
    shape: list[int]
    is_parameter: bool

    @property
    def elements(self) -> int:
        return math.prod(max(size, 0) for size in self.shape[:_MAX_RANK])

    def described(self) -> dict[str, object]:
        return {"name": self.name, "dtype": self.dtype, "shape": self.shape}


def totals_of(weights: Iterable[Weight]) -> dict[str, object]:
    """Return `parameters`, which are the elements of those that count as such, and the `largest` tensors."""
    by_size = sorted(weights, key=lambda weight: -weight.elements)
    return {
        "parameters": sum(weight.elements for weight in by_size if weight.is_parameter),
        "largest": [weight.described() | {"elements": weight.elements} for weight in by_size[:_LARGEST]],
    }
