"""The view of a `TensorProto`: an array as a whole, with the members `shape` and `values`."""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from dynmsg._descriptors.value_checks import wrong_type
from dynmsg._errors import ArgumentValueError, Error
from dynmsg._messages.interface import MessageType, State
from dynmsg._messages.views.view import Computed, Listed, View
from dynmsg._packs.tensorflow.arguments import TfMessage, as_bundled, converted
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, Dtype
from dynmsg._packs.tensorflow.tensors.tensor_numbers import content_of, elements_of, kind_of, parts_of
from dynmsg._packs.tensorflow.tensors.tensor_storage import bad_tensor, stored_in
from dynmsg._wire.scalar_types import shortest_float32

_SHOWN = 8

# By the identity of each array that `to_dict` gave out: its tensor. One value has several stored forms, and an array
# that comes back to `from_dict` as it went out gets the form that it had.
_ORIGINALS: dict[int, TfMessage] = {}


class _Values(Computed):
    kinds = "float", "double", "int32", "int64", "uint32", "uint64", "bool", "bytes", "complex"
    fields = "tensor_content", *sorted({dtype.field for dtype in DTYPES.values()})

    def kind(self, message: TfMessage) -> str | None:
        return kind_of(DTYPES[message.dtype]) if message.dtype in DTYPES else None

    def read(self, message: TfMessage) -> Listed:
        stored = stored_in(message)
        return Listed(elements_of(stored) if stored.elements else (), stored.elements)

    def write(self, builder: TfMessage, values: Sequence[Any]) -> None:
        """The values go where the old ones were. A list in which the last value stood for the rest stays short."""
        was_content = bool(builder.tensor_content)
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
            while 0 < old_count < size and len(parts) > dtype.parts == 1 and repr(parts[-1]) == repr(parts[-2]):
                parts.pop()
            new.setField(dtype.field, bytes(parts) if dtype.field == "float8_val" else parts)
        builder.clear().mergeFrom(new)


class _Shape(Computed):
    kinds, fields = ("int64",), ("tensor_shape",)

    def kind(self, message: TfMessage) -> str | None:
        return None if message.tensor_shape.unknown_rank else "int64"

    def read(self, message: TfMessage) -> Listed:
        sizes = [dim.size for dim in message.tensor_shape.dim]
        return Listed(sizes, len(sizes))

    def write(self, builder: TfMessage, values: Sequence[int]) -> None:
        """The number of elements must stay, unless one value, or none, fills the whole tensor."""
        new = builder.clone().setField("tensor_shape", {"dim": [{"size": size} for size in values]})
        if builder.dtype in DTYPES:
            old, size = stored_in(builder), math.prod(values)
            if size != old.elements and (builder.tensor_content or len(old.values) > old.dtype.parts):
                reason = f"the shape {list(values)} has {size:,} values, but the tensor has {old.elements:,}"
                raise bad_tensor("shape", f"{reason}; to resize, set the whole tensor")
            stored_in(new)
        builder.setField("tensor_shape", new.tensor_shape)


class TensorView(View):
    needs = "dtype", "tensor_shape", "tensor_content"
    expected, annotation = "an array", "SupportsFloat"
    members = {"shape": _Shape(), "values": _Values()}  # noqa: RUF012
    is_one_value = True

    def takes(self, message_type: MessageType, value: object) -> bool:
        return hasattr(value, "__array__") and not isinstance(value, State)

    def message(self, message_type: MessageType, value: Any, path: str, depth: int) -> TfMessage:
        from dynmsg._packs.tensorflow.tensors.tensor_arrays import from_numpy, to_numpy

        try:
            tensor = from_numpy(value)
        except Error as error:
            error.path = path
            raise
        original = _ORIGINALS.get(id(value))
        if original is not None and from_numpy(to_numpy(original)) == tensor:
            tensor = original
        return converted(tensor, message_type.message_class)

    def plain(self, message: TfMessage) -> object:
        from dynmsg._packs.tensorflow.tensors.tensor_arrays import to_numpy

        try:
            array = to_numpy(tensor := message._frozen())
        except ArgumentValueError:
            return NotImplemented
        _ORIGINALS[id(array)] = tensor
        weakref.finalize(array, _ORIGINALS.pop, id(array))
        return array

    def fill(self, builder: TfMessage, members: Mapping[str, Any]) -> None:
        """Without a shape, the values are a vector."""
        for name, value in members.items():
            if isinstance(value, (str, bytes, Mapping)) or not hasattr(value, "__iter__"):
                raise wrong_type(f"tensorflow.TensorProto.{name}", "a list", value)
        lists = {name: list(value) for name, value in members.items()}
        if "values" in lists and not builder.hasField("tensor_shape"):
            lists.setdefault("shape", [len(lists["values"])])
        super().fill(builder, lists)

    def summary(self, message: TfMessage) -> dict[str, object] | None:
        """Return dtype, shape and the first values in row-major order, or None if the tensor makes no array."""
        try:
            stored = stored_in(message)
            first = list(elements_of(stored, _SHOWN))
        except Error:
            return None
        count = min(stored.elements, _SHOWN)
        values = [_shown(stored.dtype, value) for value in (first + first[-1:] * count)[:count]]
        return {"dtype": stored.dtype.name, "shape": stored.shape, "values": values + [...] * (stored.elements > count)}


def _shown(dtype: Dtype, value: Any) -> object:
    if dtype.parts == 2:
        parts = (shortest_float32(part) if dtype.code == "f" else part for part in (value.real, value.imag))
        return repr(complex(*parts)).strip("()")
    return shortest_float32(value) if kind_of(dtype) == "float" else value
