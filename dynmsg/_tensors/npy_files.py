"""One array from and to a `.npy` file, for the functions that give and set a model's weights."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._documents.opening.file_values import FileValue
from dynmsg._tables import npy
from dynmsg._tables.exporting import ExportTarget

if TYPE_CHECKING:
    from dynmsg._tensors.numpy_arrays import Array


def read_npy(path: os.PathLike[str]) -> Array:
    array: Array = FileValue(path).array()
    return array


def write_npy(name: str, array: Array, target: str | os.PathLike[str] | BinaryIO, inputs: Sequence[str]) -> None:
    """Write an array, which warnings call `name`. The target replaces none of the `inputs`, which it came from."""
    with ExportTarget.made_from(inputs, target, "npy").opened() as stream:
        npy.write(name, [array], True, stream)
