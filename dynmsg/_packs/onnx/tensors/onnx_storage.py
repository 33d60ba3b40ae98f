"""Finding an ONNX tensor's values and checking them against its dims, without NumPy."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dynmsg._errors import ArgumentValueError
from dynmsg._messages.interface import is_for_sidecar, lazy_bytes_of, length_of, with_lazy_bytes
from dynmsg._packs.onnx.tensors.data_types import (
    DATA_TYPES,
    TENSOR,
    is_listed_packed,
    packed_lazily,
    raw_length,
    unpacked,
    unpacked_lazily,
)
from dynmsg._packs.onnx.tensors.external_data import DataFinder, is_external, location_of
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._tensors.tensor_data import Joined, LazyBytes, TensorData, data_of

if TYPE_CHECKING:
    from dynmsg import onnx

LISTS = sorted({dtype.field for dtype in DATA_TYPES.values()})
VALUE_FIELDS = "raw_data", *LISTS, "external_data", "data_location"
LEAST_EXTERNAL = 1024  # Smaller tensors stay in the model, where runtimes need them to infer shapes.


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
    if not is_raw(tensor):
        return StoredTensor(dtype, shape, elements, _listed(tensor, dtype, shape))
    wanted = elements if most is None else min(most, elements)
    data = raw_data_of(tensor, finder)
    return StoredTensor(
        dtype, shape, elements, unpacked(dtype, data.read(0, raw_length(dtype, wanted)), wanted) if wanted else b""
    )


def is_raw(tensor: onnx.TensorProto) -> bool:
    """Say whether a tensor's values are bytes, in the model or outside it, and not a list."""
    return is_external(tensor) or bool(length_of(tensor, "raw_data"))


def raw_data_of(tensor: onnx.TensorProto, finder: DataFinder | None = None) -> LazyBytes:
    """Return a tensor's numbers as `raw_data` would have them, wherever they are. Nothing large is read."""
    dtype, shape = form_of(tensor)
    if not is_raw(tensor):
        return packed_lazily(dtype, data_of(stored_in(tensor)).data)
    length = raw_length(dtype, math.prod(shape))
    if not dtype.code:
        raise dtype.fault("raw_data", "strings can be stored only in string_data")
    if is_external(tensor):
        return (finder or DataFinder()).find(tensor, length)
    data = lazy_bytes_of(tensor, "raw_data")
    if len(data) != length:
        raise dtype.fault("raw_data", f"expected {length} bytes for {dtype.name} of shape {shape}, got {len(data)}")
    return Joined([data]) if isinstance(data, bytes) else data


def data_in(tensor: onnx.TensorProto, finder: DataFinder | None = None) -> TensorData:
    """Return a tensor of numbers, whose values are read when they are needed."""
    dtype, shape = form_of(tensor)
    return TensorData(dtype, shape, unpacked_lazily(dtype, raw_data_of(tensor, finder), math.prod(shape)))


def without_values(tensor: onnx.TensorProto) -> onnx.TensorProto.Builder:
    builder = tensor.toBuilder()
    for name in VALUE_FIELDS:
        if name in tensor.getDescriptorForType().fields_by_name:  # The oldest schemas have no external data.
            builder.clearField(name)
    return builder


def with_raw_data(tensor: onnx.TensorProto, data: LazyBytes, *, file: str | None) -> onnx.TensorProto:
    """Return a tensor that has these bytes in `raw_data`. Unless they are few, they are read only when they are needed.

    Args:
        file: Where a save puts them, unless they are few: the location of a new data file, "" for one that is named
            after the output, or None for the model itself. See `data_files.py`.
    """
    builder = without_values(tensor)
    if len(data) < LEAST_EXTERNAL:
        return builder.setField("raw_data", bytes(data)).buildPartial()
    if file:
        builder.setField("external_data", [{"key": "location", "value": file}])
    return with_lazy_bytes(builder.buildPartial(), "raw_data", data, is_for_sidecar=file is not None)


def with_new_data(tensor: onnx.TensorProto, data: LazyBytes) -> onnx.TensorProto:
    """Do the same for changed values. External ones go to a new file, since other models may share the old one."""
    if is_for_sidecar(tensor):
        return with_raw_data(tensor, data, file=location_of(tensor))
    return with_raw_data(tensor, data, file="" if is_external(tensor) else None)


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
