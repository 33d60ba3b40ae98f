"""Finding an ONNX tensor's values and checking them against its dims, without NumPy."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dynmsg._errors import ArgumentValueError
from dynmsg._messages.interface import length_of
from dynmsg._packs.onnx.data_types import DATA_TYPES, TENSOR, is_listed_packed, raw_length, unpacked
from dynmsg._packs.onnx.external_data import DataFinder, is_external
from dynmsg._tensors.elements import Dtype, StoredTensor

if TYPE_CHECKING:
    from dynmsg import onnx

LISTS = sorted({dtype.field for dtype in DATA_TYPES.values()})


def form_of(tensor: onnx.TensorProto) -> tuple[Dtype, list[int]]:
    """Return a tensor's dtype and shape. Raises ArgumentValueError if those make no array."""
    dtype = DATA_TYPES.get(tensor.data_type)
    if dtype is None:
        raise ArgumentValueError(f"the data type {tensor.data_type} has no array form", path=f"{TENSOR}.data_type")
    if tensor.hasField("segment"):
        raise dtype.fault("segment", "this is only a segment of a tensor")
    return dtype, dtype.check_shape("dims", list(tensor.dims))


def stored_in(tensor: onnx.TensorProto, finder: DataFinder | None = None, most: int | None = None) -> StoredTensor:
    """Return what a tensor holds. With `most`, that may be only so many of its first elements, or even none."""
    dtype, shape = form_of(tensor)
    elements = math.prod(shape)
    wanted = elements if most is None else min(most, elements)
    length = raw_length(dtype, elements)
    if not (is_external(tensor) or length_of(tensor, "raw_data")):
        return StoredTensor(dtype, shape, elements, _listed(tensor, dtype, shape))
    if not dtype.code:
        raise dtype.fault("raw_data", "strings can be stored only in string_data")
    if is_external(tensor):
        data = (finder or DataFinder()).find(tensor, length).read(most=raw_length(dtype, wanted))
    elif (found := length_of(tensor, "raw_data")) != length:
        raise dtype.fault("raw_data", f"expected {length} bytes for {dtype.name} of shape {shape}, got {found}")
    else:
        data = tensor.raw_data[: raw_length(dtype, wanted)] if wanted else b""
    return StoredTensor(dtype, shape, elements, unpacked(dtype, data, wanted))


def _listed(tensor: onnx.TensorProto, dtype: Dtype, shape: list[int]) -> Sequence[object]:
    """Unlike TensorFlow, ONNX lists every value."""
    values: Sequence[Any] = getattr(tensor, dtype.field)
    elements = math.prod(shape)
    expected = raw_length(dtype, elements) if is_listed_packed(dtype) else elements * dtype.parts
    if len(values) != expected:
        raise dtype.fault(
            dtype.field, f"expected {expected} values for {dtype.name} of shape {shape}, got {len(values)}"
        )
    if is_listed_packed(dtype):
        for value in values:
            if not -128 <= value <= 255:
                raise dtype.fault(dtype.field, f"expected a byte of packed {dtype.name} values, got {value}")
        return unpacked(dtype, bytes(value % 256 for value in values), elements)
    if dtype.code in ("?", "I"):  # Their fields have another type than their elements.
        try:
            return struct.pack(f"<{expected}{dtype.code}", *values)
        except struct.error:
            raise dtype.fault(dtype.field, f"{dtype.name} cannot hold {max(values)}") from None
    return values
