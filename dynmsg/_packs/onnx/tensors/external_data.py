"""The values of a tensor that lie in another file, beside the model, on a disk or at a URL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dynmsg._errors import ArgumentValueError, brief, file_error
from dynmsg._files import storage
from dynmsg._files.file_paths import PortablePath, same_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._files.storage.ranges import FileRange, whole_file
from dynmsg._messages.interface import Message, is_for_sidecar, origin_of
from dynmsg._packs.onnx.tensors.data_types import TENSOR
from dynmsg._paths.recipes import quiet_select

if TYPE_CHECKING:
    from dynmsg import onnx

_EXTERNAL = 1


class DataFinder:
    """Finds each tensor's data beside the model that it was read from, even if it has since moved into another.

    Args:
        model_file: For a tensor that was read from no file, the model that it is now a part of.
        folder: Where to look instead, for all tensors.
    """

    def __init__(self, model_file: str | None = None, folder: str | None = None) -> None:
        self._model_file = PortablePath(model_file).absolute if model_file else None
        self._folder = folder
        # By location and model. Many tensors share one file, and at a URL each look at it takes long.
        self._files: dict[tuple[str, str | None], FileRange] = {}

    def can_find(self, tensor: onnx.TensorProto) -> bool:
        return bool(self._folder or self._model_file or origin_of(tensor))

    def find(self, tensor: onnx.TensorProto, length: int) -> FileRange:
        """Return where a tensor's bytes are, after checking that there are as many as its dtype and shape need."""
        entries = _entries(tensor)
        file = self._file_at(location_of(tensor), origin_of(tensor) or self._model_file)
        offset = _number(entries, "offset")
        claimed = _number(entries, "length") or length  # Without one, runtimes take as many as they need.
        if claimed != length:
            raise _fault(f"expected a length of {length} for this data type and these dims, got {claimed}")
        if offset + length > len(file):
            raise _fault(f"expected {length} bytes from offset {offset}, but {file.path} has only {len(file)} in all")
        return FileRange(file.path, file.stamp, offset, length)

    def _path_of(self, location: str, model_file: str | None) -> str:
        """Refuse a location that leads out of the folder, also through a link.

        Otherwise a stranger's model could have any of the user's files read as its weights, or copied along with it.
        """
        folder = self._folder or os.path.dirname(model_file or "")
        if not folder:
            reason = "this tensor was not read from a file, so its folder is not known"
            raise _fault(f"its values are in {brief(location, 200)}, but {reason}")
        if not _is_name(location):
            raise _fault(f"expected the name of a file under the key 'location', got {brief(location)}")
        if self._folder and model_file and not same_file(os.path.dirname(model_file), folder):
            model_file = None
        refuse_outside(location, folder, model_file)
        return os.path.join(folder, os.path.normpath(location))

    def _file_at(self, location: str, model_file: str | None) -> FileRange:
        if (location, model_file) not in self._files:
            path = self._path_of(location, model_file)
            if not storage.is_file(path):
                raise file_error(FileNotFoundError(2, "This file of external data is missing"), path)
            self._files[location, model_file] = whole_file(path)
        return self._files[location, model_file]


def is_external(tensor: onnx.TensorProto) -> bool:
    return bool(getattr(tensor, "data_location", 0) == _EXTERNAL)  # The oldest schemas have no such field.


def tensors_in(message: Message) -> list[tuple[str, onnx.TensorProto]]:
    """Return each tensor after its path."""
    return [(match.path, match.value) for match in quiet_select(message, f"..({TENSOR})")]


def linked_files(message: Message) -> Iterator[tuple[str, str | None]]:
    """Yield the location of each tensor's file, with the model's file that the tensor was read from.

    A tensor that is to go into a file of a given name counts too.
    """
    for match in quiet_select(message, f"..({TENSOR})"):
        tensor = match.value
        if (is_external(tensor) or is_for_sidecar(tensor)) and _is_name(location := location_of(tensor)):
            yield location, origin_of(tensor)


def location_of(tensor: onnx.TensorProto) -> str:
    return _entries(tensor).get("location", "")


def _is_name(location: str) -> bool:
    return isinstance(location, str) and bool(location) and "\0" not in location


def _entries(tensor: onnx.TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _number(entries: dict[str, str], key: str) -> int:
    if key in entries and not re.fullmatch("[0-9]{1,19}", str(entries[key])):
        raise _fault(f"expected a number of bytes under the key '{key}', got {brief(entries[key])}")
    return int(entries.get(key, 0))


def _fault(reason: str) -> ArgumentValueError:
    return ArgumentValueError(reason, path=f"{TENSOR}.external_data")
