"""ONNX's `TensorProto` to and from NumPy arrays."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from dynmsg import Schema
from dynmsg._errors import ArgumentTypeError
from dynmsg._files.file_paths import path_text
from dynmsg._messages.interface import Message, checked_message, type_of
from dynmsg._packs.onnx import PACK
from dynmsg._packs.onnx.tensors.data_types import DATA_TYPES, TENSOR, packed
from dynmsg._packs.onnx.tensors.external_data import DataFinder
from dynmsg._packs.onnx.tensors.onnx_storage import stored_in
from dynmsg._tensors.numpy_arrays import array_of, as_array, check_size, dtype_number, encoded_strings, parts_in

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array
    from dynmsg.onnx import TensorProto


def to_numpy(tensor: Message, *, folder: str | os.PathLike[str] | None = None) -> Array:
    """Return a `TensorProto`'s values as a new array. Strings are `bytes` objects.

    External data is read from `folder`, by default that of the file which the tensor was read from.

    Raises:
        ArgumentValueError: The values disagree with the data type or the dims, or lie outside the folder.
        FileError: The file of external data cannot be read.
    """
    tensor = checked_message(tensor)
    if (given := type_of(tensor).name) != TENSOR:
        raise ArgumentTypeError(f"expected ONNX's TensorProto, got {given}")
    finder = DataFinder(folder=None if folder is None else path_text(folder))
    return array_of(stored_in(tensor, finder), "dims")


def from_numpy(array: ArrayLike, name: str | None = None, *, schema: Schema | None = None) -> TensorProto:
    """Return a `TensorProto` with a copy of an array's values. Text is encoded as UTF-8.

    `schema` is the one whose `TensorProto` is wanted, by default the bundled one.

    Raises:
        ArgumentTypeError: ONNX has no such data type, or objects are neither all numbers nor all strings.
        ArgumentValueError: The array is ragged, has masked elements, or is larger than 2 GiB.
    """
    cls = PACK.class_named("TensorProto", schema)
    values = as_array(array)
    number = dtype_number(values, DATA_TYPES, "ONNX")
    dtype = DATA_TYPES[number]
    check_size(values, dtype)
    if dtype.code:
        content = packed(dtype, parts_in(values, dtype).tobytes())
        return cls(name=name, data_type=number, dims=values.shape, raw_data=content)
    return cls(name=name, data_type=number, dims=values.shape, string_data=encoded_strings(values))
