"""`TensorProto` to and from NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described
from dynmsg._messages.interface import Message
from dynmsg._messages.streams.binary_io import BUFFERS
from dynmsg._packs.tensorflow.arguments import array_module, checked_as, class_named, converted
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES, Dtype
from dynmsg._packs.tensorflow.tensors.tensor_storage import Stored, bad_tensor, check_limits, stored_in
from dynmsg._schema.schema import Schema
from dynmsg._wire.wire import MAX_SIZE

if TYPE_CHECKING:
    import numpy
    from numpy.typing import ArrayLike, NDArray

    from dynmsg.tf import TensorProto

    Array = NDArray[Any]
    NumpyDtype = numpy.dtype[Any]

_LARGE = 1 << 20  # Past this many bytes, a tensor of one repeated value becomes a view and is not expanded.
_MAX_RANK = 64  # NumPy's limit.
_NUMBERS_AND_STRINGS = frozenset({bool, int, float, str, bytes})
_NUMBERS = {dtype.numpy: number for number, dtype in DTYPES.items()}


def to_numpy(tensor: Message) -> Array:
    """Return a `TensorProto`'s values as a new array, with the dtype that `tf.make_ndarray` gives.

    If too few values are listed the last one repeats, and none means zeros. One value that would fill more than
    1 MiB gives a read-only view that takes no memory; `.copy()` expands it. Strings are `bytes` objects.

    Raises:
        ArgumentValueError: The dtype has no array form, the values disagree with the dtype or the shape, or the last
            of several values would repeat past 2 GiB.
    """
    np = array_module()
    stored = stored_in(checked_as(tensor, "TensorProto"))
    values = _elements(stored)
    size = stored.elements * values.itemsize
    if len(values) < stored.elements:
        if len(values) <= 1 and size > _LARGE:
            return _shaped(np.broadcast_to, _padded(values, 1), stored.shape)
        if size > MAX_SIZE:
            reason = f"repeating the last of {len(values)} values would take {size} bytes, past the limit of 2 GiB"
            raise bad_tensor(stored.dtype.field, reason)
        values = _padded(values, stored.elements)
    return _shaped(np.reshape, values, stored.shape)


def _elements(stored: Stored) -> Any:
    """Return the elements that are written out, as a new flat array."""
    np, dtype = array_module(), stored.dtype
    if not dtype.code:
        return np.fromiter(stored.values, object, len(stored.values))
    if isinstance(stored.values, bytes):
        parts = np.frombuffer(stored.values, "B" if dtype.code == "?" else f"<{dtype.code}").astype(dtype.code)
    else:
        parts = np.asarray(stored.values)
        if dtype.limits and parts.size:
            check_limits(dtype, int(parts.min()), int(parts.max()))
        parts = parts.astype(dtype.code, copy=False)
    if dtype.bits:
        parts &= (1 << dtype.bits) - 1
    return parts.view(_numpy_dtype(dtype))


def _padded(values: Array, count: int) -> Any:
    padded = array_module().zeros(count, values.dtype)
    if len(values):
        padded[: len(values)] = values
        padded[len(values) :] = values[-1:]
    elif values.dtype == object:
        padded.fill(b"")
    return padded


def _shaped(shaper: Callable[[Array, list[int]], Array], values: Array, shape: list[int]) -> Array:
    try:
        return shaper(values, shape)
    except ValueError:
        raise bad_tensor("tensor_shape", f"the shape {brief(shape, 80)} is past NumPy's limits") from None


@cache
def _numpy_dtype(dtype: Dtype) -> Any:
    np = array_module()
    if dtype.numpy.startswith("q"):
        return np.dtype([(dtype.numpy, dtype.code)])
    if dtype.bits or dtype.field == "float8_val" or dtype.numpy == "bfloat16":
        return np.dtype(getattr(array_module("ml_dtypes"), dtype.numpy))
    return np.dtype(dtype.numpy)


def from_numpy(array: ArrayLike, *, schema: Schema | None = None) -> TensorProto:
    """Return a `TensorProto` with a copy of an array's values. Text is encoded as UTF-8.

    A single value that is broadcast to a shape is stored once. `schema` is the one whose `TensorProto` is wanted,
    by default the bundled one.

    Raises:
        ArgumentTypeError: TensorFlow has no such dtype, or objects are neither all numbers nor all strings.
        ArgumentValueError: The array is ragged, has masked elements, or is larger than 2 GiB.
    """
    cls, values = class_named("TensorProto", schema), as_array(array)
    number = _dtype_number(values.dtype)
    dtype, shape = DTYPES[number], {"dim": [{"size": size} for size in values.shape]}
    steps = [stride for stride, size in zip(values.strides, values.shape, strict=True) if size > 1]
    is_broadcast = values.size > 1 and not any(steps)
    if is_broadcast:
        values = values[(slice(1),) * values.ndim]
    elif (values.nbytes if dtype.code else 2 * values.size) > MAX_SIZE:
        raise ArgumentValueError(f"an array of shape {values.shape} is past a message's limit of 2 GiB")
    content: dict[str, object]
    if not dtype.code:
        content = {dtype.field: encoded_strings(values)}
    else:
        parts = values.astype(_numpy_dtype(dtype), order="C", copy=False).reshape(-1).view(dtype.code)
        if not is_broadcast:
            content = {"tensor_content": parts.astype(f"<{dtype.code}", copy=False).tobytes()}
        elif dtype.field == "float8_val":
            content = {dtype.field: parts.tobytes()}
        else:
            content = {dtype.field: values.astype("int8").reshape(-1) if dtype.bits else parts}
    made = class_named("TensorProto")(dtype=number, tensor_shape=shape, **content)
    tensor: TensorProto = converted(made, cls)
    return tensor


def _dtype_number(dtype: NumpyDtype) -> int:
    if dtype.kind in "OSUT":
        return _NUMBERS["object"]
    number = _NUMBERS.get(dtype.names[0] if dtype.names else dtype.name)
    if number is None or not array_module().can_cast(dtype, _numpy_dtype(DTYPES[number]), "equiv"):
        raise ArgumentTypeError(f"TensorFlow has no dtype for {brief(dtype)}")
    return number


def as_array(array: Any) -> Any:
    """Convert as `numpy.asarray` does, but never cut strings or round integers."""
    np = array_module()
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
    if values.dtype.kind in "fO" and kinds and all(issubclass(kind, (int, np.integer)) for kind in kinds):
        try:  # NumPy found no integer dtype, and would round them.
            return np.array(list(map(int, objects.reshape(-1))), "int64").reshape(objects.shape)
        except OverflowError:
            raise ArgumentValueError(f"{brief(max(objects.flat, key=abs))} is out of range for int64") from None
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
    return [_with_bytes(each, depth + 1) for each in value]


def encoded_strings(values: Array) -> list[bytes]:
    strings, check = values.reshape(-1).tolist(), string_check("")
    for string in strings:
        if not isinstance(string, (str, *BUFFERS)):
            raise ArgumentTypeError(f"expected only numbers, or only str and bytes, got {described(string)}")
    return [check(string).encode() if isinstance(string, str) else bytes(string) for string in strings]
