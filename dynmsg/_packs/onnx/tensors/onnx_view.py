"""The view of ONNX's `TensorProto`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dynmsg._errors import Error
from dynmsg._messages.interface import Message
from dynmsg._messages.views.view import Computed, Listed
from dynmsg._packs.onnx.tensors import onnx_arrays
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, is_listed_packed, packed, packed_lazily
from dynmsg._packs.onnx.tensors.external_data import is_external
from dynmsg._packs.onnx.tensors.onnx_storage import (
    LISTS,
    VALUE_FIELDS,
    data_in,
    form_of,
    is_raw,
    stored_in,
    with_new_data,
    without_values,
)
from dynmsg._tensors.array_view import SHOWN, VALUE_KINDS, ArrayView, first_values, listed_values, packed_values
from dynmsg._tensors.plain_numbers import content_of, kind_of, parts_of
from dynmsg._tensors.tensor_data import Joined, is_worth_leaving_packed, with_elements

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg import onnx
    from dynmsg._tensors.numpy_arrays import Array


class _OnnxValues(Computed):
    kinds = VALUE_KINDS
    fields = VALUE_FIELDS

    def kind(self, message: onnx.TensorProto) -> str | None:
        return kind_of(DATA_TYPES[message.data_type]) if message.data_type in DATA_TYPES else None

    def read(self, message: onnx.TensorProto) -> Listed:
        dtype, shape = form_of(message)
        if is_raw(message) and is_worth_leaving_packed(dtype, math.prod(shape)):
            return packed_values(data_in(message))
        return listed_values(stored_in(message))

    def is_elsewhere(self, message: onnx.TensorProto) -> bool:
        return is_external(message)

    def replace(self, builder: onnx.TensorProto.Builder, changes: Mapping[int, object]) -> None:
        tensor = builder.buildPartial()
        new = with_elements(data_in(tensor), changes)
        builder.clear().mergeFrom(with_new_data(tensor, packed_lazily(new.dtype, new.data)))

    def write(self, builder: onnx.TensorProto.Builder, values: Sequence[object]) -> None:
        """The values stay raw or listed, as the old ones were."""
        dtype, shape = form_of(builder)
        if len(values) != math.prod(shape):
            reason = f"the shape {shape} has {math.prod(shape):,} values, got {len(values):,}"
            raise dtype.fault("values", f"{reason}; to resize, set the whole tensor")
        parts: Sequence[Any] = parts_of(dtype, values)
        tensor = builder.buildPartial()
        if dtype.code and is_raw(tensor):
            new = with_new_data(tensor, Joined([packed(dtype, content_of(dtype, parts))]))
        else:
            if is_listed_packed(dtype):
                parts = packed(dtype, content_of(dtype, parts))
            listed = list(map(int, parts)) if dtype.code == "?" else list(parts)
            new = without_values(tensor).setField(dtype.field, listed).buildPartial()
        builder.clear().mergeFrom(new)


class _OnnxShape(Computed):
    kinds = ("int64",)
    fields = ("dims",)

    def kind(self, message: onnx.TensorProto) -> str | None:
        return "int64"

    def read(self, message: onnx.TensorProto) -> Listed:
        return Listed(list(message.dims), len(message.dims))

    def write(self, builder: onnx.TensorProto.Builder, values: Sequence[int]) -> None:
        """The number of elements must stay, unless there are no values yet."""
        new = builder.clone().setField("dims", values)
        if builder.data_type in DATA_TYPES:
            dtype, shape = form_of(new)
            has_values = is_raw(builder) or len(getattr(builder, dtype.field))
            if has_values and math.prod(shape) != (old := math.prod(builder.dims)):
                reason = f"the shape {shape} has {math.prod(shape):,} values, but the tensor has {old:,}"
                raise dtype.fault("shape", f"{reason}; to resize, set the whole tensor")
        builder.setField("dims", values)


class OnnxTensorView(ArrayView):
    needs = "dims", "data_type", "segment", "name", "raw_data", *LISTS
    array_fields = "dims", "data_type", "segment", *_OnnxValues.fields
    members = {"shape": _OnnxShape(), "values": _OnnxValues()}  # noqa: RUF012

    def to_numpy(self, tensor: Message) -> Array:
        return onnx_arrays.to_numpy(tensor)

    def from_numpy(self, array: ArrayLike) -> onnx.TensorProto:
        return onnx_arrays.from_numpy(array)

    def has_shape(self, builder: onnx.TensorProto.Builder) -> bool:
        return bool(builder.dims)

    def is_telling(self, message: onnx.TensorProto) -> bool:
        """Its dims and its data type say exactly how many values there must be."""
        try:
            return stored_in(message, most=0).elements > 1
        except Error:
            return False

    def summary(self, message: onnx.TensorProto) -> dict[str, object] | None:
        """Return name, data type, shape and the first values, or None if the tensor makes no array or has notes."""
        if getattr(message, "doc_string", "") or getattr(message, "metadata_props", ()):
            return None
        try:
            stored = stored_in(message, most=SHOWN)
            values = first_values(stored)
        except Error:
            return None
        summary: dict[str, object] = {"name": message.name} if message.name else {}
        summary |= {"data_type": stored.dtype.name, "shape": stored.shape, "values": values}
        if is_external(message):
            summary["external_data"] = [{"key": entry.key, "value": entry.value} for entry in message.external_data]
        return summary
