"""Finding a `TensorProto`'s values and checking them against its shape, without NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dynmsg._errors import ArgumentValueError, ParseError
from dynmsg._packs.tensorflow.arguments import TfMessage, as_bundled
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, Dtype, dtype_name
from dynmsg._wire.wire import read_varint

_MAX_RANK = 254  # TensorFlow's own limits.
_MAX_ELEMENTS = 2**63 - 1


class Stored(NamedTuple):
    """A tensor's values as they are stored.

    Attributes:
        elements: The product of the shape.
        values: Little-endian bytes, or the listed values. If they are too few the last element repeats.
    """

    dtype: Dtype
    shape: list[int]
    elements: int
    values: bytes | Sequence[Any]


def bad_tensor(field: str, reason: str) -> ArgumentValueError:
    return ArgumentValueError(reason, path=f"tensorflow.TensorProto.{field}")


def stored_in(tensor: TfMessage) -> Stored:
    """Return what a tensor holds. Raises ArgumentValueError if that makes no array."""
    if tensor.dtype not in DTYPES:
        raise bad_tensor("dtype", f"a tensor of dtype {dtype_name(tensor.dtype)} has no array form")
    dtype = DTYPES[tensor.dtype]
    if not hasattr(tensor, dtype.field):  # Its schema is older than its dtype, so the values are unknown fields.
        tensor = as_bundled(tensor)
    shape = _shape_of(tensor.tensor_shape)
    elements = math.prod(shape)
    content = tensor.tensor_content
    if not content:
        return Stored(dtype, shape, elements, _listed(tensor, dtype, shape))
    if not dtype.code:
        return Stored(dtype, shape, elements, _strings(content, shape))
    if len(content) != elements * dtype.size:
        reason = f"expected {elements * dtype.size} bytes for {dtype.name} of shape {shape}, got {len(content)}"
        raise bad_tensor("tensor_content", reason)
    return Stored(dtype, shape, elements, content)


def check_limits(dtype: Dtype, *numbers: int) -> None:
    """Refuse listed numbers that the dtype cannot hold."""
    limits = dtype.limits
    for number in numbers:
        if limits and number not in limits:
            raise bad_tensor(dtype.field, f"expected {dtype.name} from {limits[0]} to {limits[-1]}, got {number}")


def _shape_of(shape: TfMessage) -> list[int]:
    if shape.unknown_rank:
        raise bad_tensor("tensor_shape", "expected a fully known shape, got an unknown rank")
    dims = shape.dim
    if len(dims) > _MAX_RANK:
        raise bad_tensor("tensor_shape", f"expected at most {_MAX_RANK} dimensions, got {len(dims)}")
    sizes = [dim.size for dim in dims]
    if min(sizes, default=0) < 0:
        raise bad_tensor("tensor_shape", f"expected a fully known shape, got {sizes}")
    if math.prod(sizes) > _MAX_ELEMENTS:
        raise bad_tensor("tensor_shape", f"the shape {sizes} has more than {_MAX_ELEMENTS} elements")
    return sizes


def _listed(tensor: TfMessage, dtype: Dtype, shape: list[int]) -> Sequence[Any]:
    values: Sequence[Any] = getattr(tensor, dtype.field)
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


def _strings(content: bytes, shape: list[int]) -> list[bytes]:
    """Split what TensorFlow's runtime writes for strings: all their lengths as varints, then all their bytes."""
    fault = bad_tensor("tensor_content", f"the {len(content)} bytes are not the lengths and strings of shape {shape}")
    if math.prod(shape) > len(content):
        raise fault
    lengths, position = [], 0
    try:
        for _ in range(math.prod(shape)):
            length, position = read_varint(content, position)
            lengths.append(length)
    except ParseError:
        raise fault from None
    if position + sum(lengths) != len(content):
        raise fault
    strings = []
    for length in lengths:
        strings.append(content[position : position + length])
        position += length
    return strings
