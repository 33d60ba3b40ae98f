"""`TensorProto` to and from NumPy arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dynmsg import Schema
from dynmsg._messages.interface import Message
from dynmsg._packs.tensorflow.arguments import checked_as, class_named
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES
from dynmsg._packs.tensorflow.tensors.tensor_storage import stored_in
from dynmsg._tensors.numpy_arrays import array_of, as_array, check_size, dtype_number, encoded_strings, parts_in
from dynmsg._tensors.versions import converted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array
    from dynmsg.tf import TensorProto


def to_numpy(tensor: Message) -> Array:
    """Return a `TensorProto`'s values as a new array, with the dtype that `tf.make_ndarray` gives.

    If too few values are listed the last one repeats, and none means zeros. One value that would fill more than
    1 MiB gives a read-only view that takes no memory; `.copy()` expands it. Strings are `bytes` objects.

    Raises:
        ArgumentValueError: The dtype has no array form, the values disagree with the dtype or the shape, or the last
            of several values would repeat past 2 GiB.
    """
    return array_of(stored_in(checked_as(tensor, "TensorProto")), "tensor_shape")


def from_numpy(array: ArrayLike, *, schema: Schema | None = None) -> TensorProto:
    """Return a `TensorProto` with a copy of an array's values. Text is encoded as UTF-8.

    A single value that is broadcast to a shape is stored once. `schema` is the one whose `TensorProto` is wanted,
    by default the bundled one.

    Raises:
        ArgumentTypeError: TensorFlow has no such dtype, or objects are neither all numbers nor all strings.
        ArgumentValueError: The array is ragged, has masked elements, or is larger than 2 GiB.
    """
    cls = class_named("TensorProto", schema)
    values = as_array(array)
    number = dtype_number(values, DTYPES, "TensorFlow")
    dtype = DTYPES[number]
    shape = {"dim": [{"size": size} for size in values.shape]}
    steps = [stride for stride, size in zip(values.strides, values.shape, strict=True) if size > 1]
    is_broadcast = values.size > 1 and not any(steps)
    if is_broadcast:
        values = values[(slice(1),) * values.ndim]
    else:
        check_size(values, dtype)
    content: dict[str, object]
    if not dtype.code:
        content = {dtype.field: encoded_strings(values)}
    else:
        parts = parts_in(values, dtype)
        if not is_broadcast:
            content = {"tensor_content": parts.tobytes()}
        elif dtype.field == "float8_val":
            content = {dtype.field: parts.tobytes()}
        else:
            content = {dtype.field: values.astype("int8").reshape(-1) if dtype.bits else parts}
    made = class_named("TensorProto")(dtype=number, tensor_shape=shape, **content)
    tensor: TensorProto = converted(made, cls)
    return tensor
