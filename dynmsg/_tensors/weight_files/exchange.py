"""Writing a model's weights to a file, and taking new ones from a file or from a caller's arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._errors import (
    ArgumentTypeError,
    ArgumentValueError,
    EncodeError,
    Error,
    ParseError,
    brief,
    described,
    listed,
    located,
    warn,
)
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage.ranges import whole_file
from dynmsg._tables.exporting import ExportTarget
from dynmsg._tensors.elements import Dtype
from dynmsg._tensors.tensor_data import TensorData
from dynmsg._tensors.weight_files import safetensors_files
from dynmsg._tensors.weight_files.saved_arrays import SavedArray, data_in, fitted, fitted_array, plain_name, saved_form

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array

FilePath = str | os.PathLike[str]
WeightSource = FilePath | Mapping[str, "ArrayLike"]
WEIGHT_FORMATS = "safetensors", "npz", "npy"


class NewWeights:
    """The weights in a `.safetensors` or `.npz` file, or in a mapping from names to arrays. None is read yet."""

    def __init__(self, source: WeightSource) -> None:
        self.file: str | None = None
        self._arrays: Mapping[str, SavedArray | ArrayLike]
        if isinstance(source, Mapping):
            self._arrays = source
        elif isinstance(source, (str, os.PathLike)):
            self.file = path_text(source)
            try:
                self._arrays = _saved_in(self.file)
            except Error as error:
                raise located(error, file=self.file) from None
        else:
            raise ArgumentTypeError(f"expected a file, or a mapping from names to arrays, got {described(source)}")
        self.names = list(self._arrays)
        if not self.names:
            raise ArgumentValueError("there are no weights to set", file=self.file)

    def fitted(self, name: str, dtype: Dtype, shape: list[int]) -> TensorData:
        """Return one as the values of a weight of numbers, or refuse it if it has another shape or dtype."""
        given = self._arrays[name]
        try:
            if not dtype.code:
                raise ArgumentValueError(f"{brief(name, 200)} holds strings, and only numbers are set this way")
            if isinstance(given, SavedArray):
                return fitted(given, name, dtype, shape)
            return data_in(fitted_array(given, name, dtype, shape).copy(), dtype)
        except Error as error:
            raise located(error, file=self.file) from None


def _saved_in(path: str) -> dict[str, SavedArray]:
    """The content tells the format, whatever the name says."""
    file = whole_file(path)
    start = file.read(0, min(len(file), 32))
    if start[8:9] == b"{":
        return safetensors_files.read_safetensors(file)
    if start.startswith(b"PK"):
        from dynmsg._tensors.weight_files.numpy_files import read_npz

        return read_npz(file)
    if start.startswith(b"\x93NUMPY"):
        raise ParseError("this .npy file has one array without a name: save it with numpy.savez")
    if start.startswith(b"version https://git-lfs"):
        raise ParseError("this is a Git LFS pointer, and not the file itself: run git lfs pull")
    raise ParseError("expected a .safetensors or .npz file" if start else "the file is empty")


def read_npy(path: os.PathLike[str]) -> Array:
    from dynmsg._documents.opening.file_values import FileValue

    array: Array = FileValue(path).array()
    return array


def export_tensors(
    tensors: Mapping[str, TensorData],
    target: FilePath | BinaryIO,
    format: str | None,
    inputs: Sequence[str],
    *,
    is_one: bool = False,
) -> None:
    """Write tensors to a stream, or atomically to a file, which replaces none of the `inputs` that they came from.

    Args:
        format: One of `WEIGHT_FORMATS`. By default what the file's name says.
        is_one: Whether one was asked for by its name. Only then can it be `npy`, and is so by default.
    """
    name = None if hasattr(target, "writelines") else path_text(target)
    format = _format_for(name, format, is_one)
    if not tensors:
        raise ArgumentValueError("there are no weights of numbers to write", file=inputs[0] if inputs else None)
    for key in tensors:
        if not isinstance(key, str) or key.encode(errors="replace").decode() != key:
            raise EncodeError(f"the name {brief(key, 200)} is not UTF-8, so no such file can hold it", file=name)
    if format == "safetensors":
        arrays = {key: saved_form(tensor, safetensors_files.DTYPES) for key, tensor in tensors.items()}
    else:
        arrays = {key: saved_form(tensor) for key, tensor in tensors.items()}
    _warn_of_wider(tensors, arrays, format)
    with ExportTarget.made_from(inputs, target, "npy" if format == "npy" else "binary").opened() as stream:
        if format == "safetensors":
            safetensors_files.write_safetensors(arrays, stream)
            return
        from dynmsg._tensors.weight_files import numpy_files

        if format == "npz":
            numpy_files.write_npz(arrays, stream)
        else:
            numpy_files.write_npy(next(iter(arrays.values())), stream)


def export_strings(name: str, array: Array, target: FilePath | BinaryIO, inputs: Sequence[str]) -> None:
    """Do the same for one array of strings, which only `.npy` holds."""
    from dynmsg._tables import npy

    with ExportTarget.made_from(inputs, target, "npy").opened() as stream:
        npy.write(name, [array], True, stream)


def _format_for(name: str | None, format: str | None, is_one: bool) -> str:
    suffix = os.path.splitext(name or "")[1].lower().removeprefix(".")
    if format is not None and format not in WEIGHT_FORMATS:
        raise ArgumentValueError(f"expected one of {', '.join(WEIGHT_FORMATS)}, got {brief(format)}")
    if format is not None and suffix not in ("", "bin", format) and format != "npy":
        raise ArgumentValueError(f"the name says {suffix}, but the content would be {format}", file=name)
    chosen = format or (suffix if suffix in WEIGHT_FORMATS else "npy")
    if chosen == "npy" and not is_one:
        reason = "all weights go to a .safetensors or .npz file; for .npy, give the name of one"
        raise ArgumentValueError(reason, file=name)
    return chosen


def _warn_of_wider(tensors: Mapping[str, TensorData], arrays: Mapping[str, SavedArray], format: str) -> None:
    names_by_change: dict[tuple[str, str], list[str]] = {}
    for name, tensor in tensors.items():
        if arrays[name].dtype != plain_name(tensor.dtype):
            names_by_change.setdefault((tensor.dtype.numpy, arrays[name].dtype), []).append(name)
    for (own, wider), names in names_by_change.items():
        warn(listed(names, 3), f"a .{format} file cannot hold {own}, so it has the same values as {wider}")
