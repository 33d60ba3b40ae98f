"""The view of a `TensorProto`: an array as a whole, with the members `shape` and `values`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dynmsg._errors import Error
from dynmsg._messages.interface import Message, length_of, with_lazy_bytes
from dynmsg._messages.views.view import Computed, Listed
from dynmsg._packs.tensorflow.arguments import as_bundled
from dynmsg._packs.tensorflow.tensors import tensor_arrays
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._packs.tensorflow.tensors.tensor_storage import bad_tensor, large_content_of, stored_in
from dynmsg._tensors.array_view import SHOWN, VALUE_KINDS, ArrayView, first_values, listed_values, packed_values
from dynmsg._tensors.plain_numbers import content_of, kind_of, parts_of
from dynmsg._tensors.tensor_data import with_elements

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg import tf
    from dynmsg._tensors.numpy_arrays import Array


class _TensorValues(Computed):
    kinds = VALUE_KINDS
    fields = "tensor_content", *sorted({dtype.field for dtype in DTYPES.values()})

    def kind(self, message: tf.TensorProto) -> str | None:
        return kind_of(DTYPES[message.dtype]) if message.dtype in DTYPES else None

    def read(self, message: tf.TensorProto) -> Listed:
        large = large_content_of(message)
        return packed_values(large) if large else listed_values(stored_in(message))

    def replace(self, builder: tf.TensorProto.Builder, changes: Mapping[int, object]) -> None:
        tensor = builder.buildPartial()
        large = large_content_of(tensor)
        assert large is not None
        new = with_lazy_bytes(tensor, "tensor_content", with_elements(large, changes).data)
        builder.clear().mergeFrom(new)

    def write(self, builder: tf.TensorProto.Builder, values: Sequence[object]) -> None:
        """The values go where the old ones were. A list in which the last value stood for the rest stays short."""
        was_content = bool(length_of(builder, "tensor_content"))
        new = as_bundled(builder.buildPartial()).toBuilder()
        old_count = len(getattr(new, DTYPES[new.dtype].field)) if new.dtype in DTYPES else 0
        for name in self.fields:
            new.clearField(name)
        dtype, shape, size, _ = stored_in(new)
        if len(values) != size:
            reason = f"the shape {shape} has {size:,} values, got {len(values):,}; to resize, set the whole tensor"
            raise bad_tensor("values", reason)
        parts = parts_of(dtype, values)
        if was_content and dtype.code:
            new.setField("tensor_content", content_of(dtype, parts))
        else:
            if 0 < old_count < size and dtype.parts == 1:
                while len(parts) > 1 and repr(parts[-1]) == repr(parts[-2]):  # `==` would take -0.0 for 0.0.
                    parts.pop()
            new.setField(dtype.field, bytes(parts) if dtype.field == "float8_val" else parts)
        builder.clear().mergeFrom(new)


class _TensorShape(Computed):
    kinds = ("int64",)
    fields = ("tensor_shape",)

    def kind(self, message: tf.TensorProto) -> str | None:
        return None if message.tensor_shape.unknown_rank else "int64"

    def read(self, message: tf.TensorProto) -> Listed:
        sizes = [dim.size for dim in message.tensor_shape.dim]
        return Listed(sizes, len(sizes))

    def write(self, builder: tf.TensorProto.Builder, values: Sequence[int]) -> None:
        """The number of elements must stay, unless one value, or none, fills the whole tensor."""
        new = builder.clone().setField("tensor_shape", {"dim": [{"size": size} for size in values]})
        if builder.dtype in DTYPES:
            old = stored_in(builder)
            size = math.prod(values)
            if size != old.elements and (builder.tensor_content or len(old.values) > old.dtype.parts):
                reason = f"the shape {list(values)} has {size:,} values, but the tensor has {old.elements:,}"
                raise bad_tensor("shape", f"{reason}; to resize, set the whole tensor")
            stored_in(new)
        builder.setField("tensor_shape", new.tensor_shape)


class TensorView(ArrayView):
    needs = "dtype", "tensor_shape", "tensor_content"
    array_fields = "dtype", "tensor_shape", "resource_handle_val", "variant_val", *_TensorValues.fields
    members = {"shape": _TensorShape(), "values": _TensorValues()}  # noqa: RUF012

    def to_numpy(self, tensor: Message) -> Array:
        return tensor_arrays.to_numpy(tensor)

    def from_numpy(self, array: ArrayLike) -> tf.TensorProto:
        return tensor_arrays.from_numpy(array)

    def has_shape(self, builder: tf.TensorProto.Builder) -> bool:
        return bool(builder.hasField("tensor_shape"))

    def summary(self, message: tf.TensorProto) -> dict[str, object] | None:
        """Return dtype, shape and the first values, or None if the tensor makes no array."""
        try:
            large = large_content_of(message)
            stored = large.start(SHOWN) if large else stored_in(message)
            return {"dtype": stored.dtype.name, "shape": stored.shape, "values": first_values(stored)}
        except Error:
            return None
