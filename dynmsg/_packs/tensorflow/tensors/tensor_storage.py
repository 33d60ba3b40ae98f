"""Finding a `TensorProto`'s values and checking them against its shape, without NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from google.protobuf.message import Message as EngineMessage

from dynmsg._errors import ArgumentValueError, ParseError
from dynmsg._messages.interface import lazy_bytes_of, length_of
from dynmsg._packs.tensorflow.arguments import as_bundled
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, dtype_name
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._tensors.tensor_data import Joined, TensorData, is_worth_leaving_packed
from dynmsg._wire.wire import read_varint

if TYPE_CHECKING:
    from dynmsg import tf

_LISTS = sorted({dtype.field for dtype in DTYPES.values()})


def bad_tensor(field: str, reason: str) -> ArgumentValueError:
    return ArgumentValueError(reason, path=f"tensorflow.TensorProto.{field}")


def stored_in(tensor: tf.TensorProto) -> StoredTensor:
    """Return what a tensor holds. Raises ArgumentValueError if that makes no array."""
    if tensor.dtype not in DTYPES:
        raise bad_tensor("dtype", f"a tensor of dtype {dtype_name(tensor.dtype)} has no array form")
    dtype = DTYPES[tensor.dtype]
    if not hasattr(tensor, dtype.field):  # Its schema is older than its dtype, so the values are unknown fields.
        tensor = as_bundled(tensor)
    shape = _shape_of(tensor, dtype)
    elements = math.prod(shape)
    content = tensor.tensor_content
    if not content:
        return StoredTensor(dtype, shape, elements, _listed(tensor, dtype, shape))
    if not dtype.code:
        return StoredTensor(dtype, shape, elements, _strings(content, shape))
    _check_length(len(content), dtype, shape)
    return StoredTensor(dtype, shape, elements, content)


def large_content_of(tensor: tf.TensorProto) -> TensorData | None:
    """Return a tensor's numbers unread, if they are in `tensor_content` and too many to unpack without need."""
    dtype = DTYPES.get(tensor.dtype)
    content = lazy_bytes_of(tensor, "tensor_content")
    if dtype is None or not is_worth_leaving_packed(dtype, len(content) // max(dtype.size, 1)):
        return None
    shape = _shape_of(tensor, dtype)
    _check_length(len(content), dtype, shape)
    return TensorData(dtype, shape, Joined([content]))


def fault_of(tensor: tf.TensorProto) -> str | None:
    """Say why a tensor's content does not fit its dtype and shape, or is not used. Large content is not read."""
    dtype = DTYPES.get(tensor.dtype)
    length = length_of(tensor, "tensor_content")
    if dtype is None:
        return None if tensor.dtype else "the tensor has no dtype"
    try:
        if length and dtype.code:
            _check_length(length, dtype, _shape_of(tensor, dtype))
        elif (values := stored_in(tensor).values) and dtype.limits:
            dtype.check_limits(min(values), max(values))
    except ArgumentValueError as error:
        return f"{str(error.path).rpartition('.')[2]}: {error.reason}"
    counting = "tensor_content" if length else dtype.field
    for name in _LISTS:
        if name != counting and len(getattr(tensor, name, ())):
            return f"{name} has no effect, since the values are in {counting}; .values writes to the one that counts"
    return None


def is_plainly_sound(tensor: EngineMessage, length_of_bytes: Callable[[bytes], int]) -> bool:
    """Say quickly whether an engine's tensor has just the bytes or the values that it needs. If not, ask `fault_of`."""
    fields = tensor.ListFields()  # In the order of their numbers.
    if len(fields) != 3 or fields[1][0].name != "tensor_shape":
        return False
    (_, number), (_, shape), (store, values) = fields
    dtype = DTYPES.get(number)
    sizes = [dim.size for dim in shape.dim[:9]]
    if dtype is None or dtype.limits or shape.unknown_rank or len(sizes) > 8 or min(sizes, default=1) < 1:
        return False
    if store.name == "tensor_content":
        return length_of_bytes(values) == math.prod(sizes) * dtype.size
    return bool(store.name == dtype.field and len(values) == math.prod(sizes) * dtype.parts)


def sizes_of(shape: tf.TensorShapeProto) -> list[int] | None:
    """Return a `TensorShapeProto` as a list, with -1 for an unknown size, or None for an unknown rank."""
    return None if shape.unknown_rank else [dim.size for dim in shape.dim]


def _check_length(length: int, dtype: Dtype, shape: list[int]) -> None:
    if length != (expected := math.prod(shape) * dtype.size):
        raise bad_tensor("tensor_content", f"expected {expected} bytes for {dtype.name} of shape {shape}, got {length}")


def _shape_of(tensor: tf.TensorProto, dtype: Dtype) -> list[int]:
    sizes = sizes_of(tensor.tensor_shape)
    if sizes is None:
        raise bad_tensor("tensor_shape", "expected a fully known shape, got an unknown rank")
    return dtype.check_shape("tensor_shape", sizes)


def _listed(tensor: tf.TensorProto, dtype: Dtype, shape: list[int]) -> Sequence[object]:
    values: Sequence[object] = getattr(tensor, dtype.field)
    count, most = len(values), math.prod(shape) * dtype.parts
    if count == dtype.parts and not most:  # One value to fill no elements with, as tf.zeros([0], tf.string) has.
        return []
    if count > most:
        raise bad_tensor(dtype.field, f"expected at most {most} values for shape {shape}, got {count}")
    if count % dtype.parts:
        raise bad_tensor(dtype.field, f"expected pairs of a real and an imaginary part, got {count} values")
    if not count:  # That means zeros, which would hide values in the wrong field.
        for field in tensor.getAllFields():
            if field.name.endswith("_val"):
                raise bad_tensor(field.name, f"expected the values of {dtype.name} in {dtype.field}, not here")
    return values


def lengths_in(data: bytes, count: int) -> tuple[list[int], int]:
    """Return the lengths that a string tensor starts with, and where they end."""
    lengths = []
    position = 0
    for _ in range(count):
        length, position = read_varint(data, position)
        lengths.append(length)
    return lengths, position


def _strings(content: bytes, shape: list[int]) -> list[bytes]:
    """Split what TensorFlow's runtime writes for strings: all their lengths as varints, then all their bytes."""
    fault = bad_tensor("tensor_content", f"the {len(content)} bytes are not the lengths and strings of shape {shape}")
    if math.prod(shape) > len(content):
        raise fault
    try:
        lengths, position = lengths_in(content, math.prod(shape))
    except ParseError:
        raise fault from None
    if position + sum(lengths) != len(content):
        raise fault
    strings = []
    for length in lengths:
        strings.append(content[position : position + length])
        position += length
    return strings
