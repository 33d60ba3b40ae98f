"""A tensor's stored values to and from NumPy arrays."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described, import_extra
from dynmsg._messages.streams.binary_io import BUFFERS
from dynmsg._tensors.elements import Dtype, StoredTensor
from dynmsg._wire.wire import MAX_SIZE

if TYPE_CHECKING:
    import numpy

    Array = numpy.ndarray[tuple[int, ...], numpy.dtype[Any]]

_LARGE = 1 << 20  # Past this many bytes, a tensor of one repeated value becomes a view and is not expanded.
_MAX_RANK = 64  # NumPy's limit.
_NUMBERS_AND_STRINGS = frozenset({bool, int, float, str, bytes})


def array_module(name: str = "numpy") -> ModuleType:
    """Import a module of the extra `numpy`. Not done on import, so that `from dynmsg.tf import *` needs no extra."""
    return sys.modules.get(name) or import_extra(name, "working with arrays", "numpy")


def array_of(stored: StoredTensor, shape_field: str) -> Array:
    """Return stored values as a new array. `shape_field` is what an error calls the shape."""
    np = array_module()
    values = _elements(stored)
    size = stored.elements * values.itemsize
    is_broadcast = len(values) < stored.elements and len(values) <= 1 and size > _LARGE
    if is_broadcast:
        values = _padded(values, 1)
    elif len(values) < stored.elements:
        if size > MAX_SIZE:
            reason = f"repeating the last of {len(values)} values would take {size} bytes, past the limit of 2 GiB"
            raise stored.dtype.fault(stored.dtype.field, reason)
        values = _padded(values, stored.elements)
    try:
        return np.broadcast_to(values, stored.shape) if is_broadcast else values.reshape(stored.shape)
    except ValueError:
        raise stored.dtype.fault(shape_field, f"the shape {brief(stored.shape, 80)} is past NumPy's limits") from None


def _elements(stored: StoredTensor) -> Array:
    """Return the elements that are written out, as a new flat array."""
    import numpy as np

    dtype = stored.dtype
    if not dtype.code:
        return np.fromiter(stored.values, object, len(stored.values))
    if isinstance(stored.values, bytes):
        parts = np.frombuffer(stored.values, "B" if dtype.code == "?" else f"<{dtype.code}").astype(dtype.code)
    else:
        parts = np.asarray(stored.values)
        if dtype.limits and parts.size:
            dtype.check_limits(int(parts.min()), int(parts.max()))
        parts = parts.astype(dtype.code, copy=False)
    if dtype.bits:
        parts &= (1 << dtype.bits) - 1
    elements: Array = parts.view(numpy_dtype(dtype))
    return elements


def _padded(values: Array, count: int) -> Array:
    padded: Array = array_module().zeros(count, values.dtype)
    if len(values):
        padded[: len(values)] = values
        padded[len(values) :] = values[-1:]
    elif values.dtype == object:
        padded.fill(b"")
    return padded


@cache
def numpy_dtype(dtype: Dtype) -> Any:
    np = array_module()
    if dtype.numpy.startswith("q"):
        return np.dtype([(dtype.numpy, dtype.code)])
    if dtype.bits or "_e" in dtype.numpy or dtype.numpy == "bfloat16":  # Such as int4 and float8_e5m2.
        return np.dtype(getattr(array_module("ml_dtypes"), dtype.numpy))
    return np.dtype(dtype.numpy)


def dtype_number(array: Array, dtypes: Mapping[int, Dtype], framework: str) -> int:
    """Return the key of a framework's dtype for an array."""
    own = array.dtype
    if own.kind in "OSUT":
        name = "object"
    elif own.names:  # A quantized type is told by its one field.
        name = own.names[0]
    else:
        name = own.name
    for number, dtype in dtypes.items():
        if dtype.numpy == name and (name == "object" or array_module().can_cast(own, numpy_dtype(dtype), "equiv")):
            return number
    raise ArgumentTypeError(f"{framework} has no dtype for {brief(own)}")


def parts_in(array: Array, dtype: Dtype) -> Array:
    """Return an array's numbers as a flat little-endian array of `dtype.code`. It is a view if it can be."""
    parts = array.astype(numpy_dtype(dtype), order="C", copy=False).reshape(-1).view(dtype.code)
    return parts.astype(f"<{dtype.code}", copy=False)


def check_size(array: Array, dtype: Dtype) -> None:
    if (array.nbytes if dtype.code else 2 * array.size) > MAX_SIZE:
        raise ArgumentValueError(f"an array of shape {array.shape} is past a message's limit of 2 GiB")


def as_array(array: object) -> Array:
    """Convert as `numpy.asarray` does, but never cut strings or round integers."""
    array_module()  # If NumPy is missing, this names the extra.
    import numpy as np

    if type(array) is not np.ndarray and isinstance(array, np.ndarray) and np.ma.is_masked(array):
        raise ArgumentValueError("the array has masked elements: fill them first")
    try:
        array = _with_bytes(array)
        # Objects come first, since NumPy's own strings drop trailing zero bytes and are all as wide as the widest.
        objects = np.array(array, object) if isinstance(array, (str, bytes, list, tuple)) else np.asarray(array)
        if objects.dtype != object:
            return objects
        if 0 in objects.strides and objects.size > 1:  # A broadcast array may have too many elements to look at.
            distinct = objects[tuple(slice(None if stride else 1) for stride in objects.strides)]
            return np.broadcast_to(as_array(distinct.copy()), objects.shape)
        kinds = set(map(type, objects.reshape(-1)))
        if any(issubclass(kind, (str, *BUFFERS)) for kind in kinds):
            return objects
        if isinstance(array, (list, tuple)):
            values = np.asarray(array)
        else:  # Such as a pandas column. With no elements, objects stand for strings.
            values = np.array(objects.tolist()) if objects.size else objects
    except ValueError:
        raise ArgumentValueError("expected an array, got sequences of different lengths") from None
    return _without_rounding(values, objects, kinds)


def _without_rounding(values: Array, objects: Array, kinds: set[type]) -> Array:
    """Return the numbers that NumPy has made of some objects, of the classes `kinds`, if it has kept each integer."""
    np = array_module()
    if values.dtype.kind in "fO" and kinds and all(issubclass(kind, (int, np.integer)) for kind in kinds):
        try:  # NumPy found no integer dtype, and would round them.
            integers: Array = np.array(list(map(int, objects.reshape(-1))), "int64")
            return integers.reshape(objects.shape)
        except OverflowError:
            raise ArgumentValueError(f"{brief(max(objects.flat, key=abs))} is out of range for int64") from None
    if values.dtype.kind in "fc" and any(issubclass(kind, (int, np.integer)) for kind in kinds):
        for given, held in zip(objects.flat, values.reshape(-1).tolist(), strict=True):
            if isinstance(given, (int, np.integer)) and int(given) != held:
                raise ArgumentValueError(f"{values.dtype}, which the other numbers need, would round {int(given)}")
    if values.dtype == object:
        for index, value in enumerate(objects.flat):
            if not isinstance(value, (int, float, np.number, np.bool_)):
                raise ArgumentTypeError(f"expected a number or a string, got {described(value)} at index {index}")
            if isinstance(value, int) and value.bit_length() > 64:
                raise ArgumentValueError(f"{brief(value)} is out of range for int64")
    return values


def _with_bytes(value: object, depth: int = 0) -> object:
    """Turn the buffers of bytes in nested lists into `bytes`. NumPy would take them for lists of numbers."""
    if isinstance(value, bytearray) or (isinstance(value, memoryview) and value.format in "Bc" and value.ndim == 1):
        return bytes(value)
    if not isinstance(value, (list, tuple)) or _NUMBERS_AND_STRINGS.issuperset(map(type, value)):
        return value
    if depth > _MAX_RANK:
        raise ValueError("too deep")
    return [_with_bytes(element, depth + 1) for element in value]


def encoded_strings(values: Array) -> list[bytes]:
    strings = values.reshape(-1).tolist()
    check = string_check("")
    for string in strings:
        if not isinstance(string, (str, *BUFFERS)):
            raise ArgumentTypeError(f"expected only numbers, or only str and bytes, got {described(string)}")
    return [check(string).encode() if isinstance(string, str) else bytes(string) for string in strings]
