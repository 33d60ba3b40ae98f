"""The data files that a save makes beside a model.

Until then, a tensor that is to go into one has its values in `raw_data`, as lazy bytes (see `with_raw_data`). So the
model is whole at every moment, also if it is serialized and never saved.
"""

from __future__ import annotations

import os
from collections import defaultdict
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from dynmsg._documents.pack import WithSidecars
from dynmsg._errors import Error
from dynmsg._files import storage
from dynmsg._files.file_paths import same_file
from dynmsg._files.storage.ranges import FileRange, whole_file
from dynmsg._messages.interface import Message, is_for_sidecar, origin_of
from dynmsg._packs.onnx.tensors.external_data import DataFinder, is_external, location_of, tensors_in
from dynmsg._packs.onnx.tensors.onnx_storage import form_of, raw_data_of, without_values
from dynmsg._paths.recipes import quiet_edit
from dynmsg._tensors.tensor_data import Joined, LazyBytes, Piece

if TYPE_CHECKING:
    from dynmsg import onnx

_LARGE = 1 << 20  # A runtime maps such a tensor into memory, for which it must start at a page.
_PAGE = 4096


class _Moving(NamedTuple):
    path: str
    tensor: onnx.TensorProto
    data: LazyBytes


def new_data_files(message: Message, output: str, is_edited: bool) -> WithSidecars:
    """Do as `Pack.new_sidecars` says."""
    tensors = tensors_in(message)
    by_location: dict[str, list[_Moving]] = defaultdict(list)
    for path, tensor in tensors:
        if is_for_sidecar(tensor) and not is_external(tensor):
            by_location[location_of(tensor)].append(_Moving(path, tensor, raw_data_of(tensor)))
    if is_edited and (leftovers := _of_mostly_unused_files(tensors, output)):
        by_location[""] += leftovers
    files = {}
    statements = []
    for wanted, moving in by_location.items():
        offsets, content = _laid_out(moving)
        location = wanted or _free_location(output, content, {location_of(tensor) for _, tensor in tensors})
        files[location] = content
        for (path, tensor, data), offset in zip(moving, offsets, strict=True):
            statements.append((path, _external(tensor, location, offset, len(data))))
    return quiet_edit(message, *statements) if statements else message, files


def _of_mostly_unused_files(tensors: list[tuple[str, onnx.TensorProto]], output: str) -> list[_Moving]:
    """Return the tensors of each large file that would be copied to the output's folder for less than half of it."""
    finder = DataFinder()
    by_location: dict[tuple[str, str], list[tuple[str, onnx.TensorProto]]] = defaultdict(list)
    for path, tensor in tensors:
        if is_external(tensor) and (origin := origin_of(tensor)):
            by_location[origin, location_of(tensor)].append((path, tensor))
    leftovers = []
    for (origin, _), group in by_location.items():
        if same_file(os.path.dirname(origin), os.path.dirname(output)):
            continue
        try:
            moving = [_Moving(path, tensor, raw_data_of(tensor, finder)) for path, tensor in group]
        except Error:  # Copying the file will say what is wrong.
            continue
        first = moving[0].data
        assert isinstance(first, FileRange)
        if first.stamp.size > max(_LARGE, 2 * sum(len(data) for _, _, data in moving)):
            leftovers += moving
    return leftovers


def _laid_out(moving: list[_Moving]) -> tuple[list[int], LazyBytes]:
    """Return each tensor's offset in a data file, and the file's content."""
    offsets = []
    pieces: list[Piece] = []
    size = 0
    for _, tensor, data in moving:
        padding = -size % (_PAGE if len(data) >= _LARGE else form_of(tensor)[0].size)
        offsets.append(size + padding)
        pieces += bytes(padding), data
        size += padding + len(data)
    return offsets, Joined(pieces)


def _free_location(output: str, content: LazyBytes, taken: set[str]) -> str:
    """Return `net.onnx.data`, or `net.1.onnx.data` and so on: the first name that has no other content."""
    folder, name = os.path.split(output)
    stem, suffix = os.path.splitext(name)
    for number in count():
        location = f"{stem}.{number}{suffix}.data" if number else f"{name}.data"
        path = os.path.join(folder, location)
        is_usable = not storage.exists(path) or (storage.is_file(path) and whole_file(path) == content)
        if is_usable and location not in taken:
            break
    return location


def _external(tensor: onnx.TensorProto, location: str, offset: int, length: int) -> onnx.TensorProto:
    entries = {"location": location, "offset": str(offset), "length": str(length)}
    builder = without_values(tensor).setField("data_location", "EXTERNAL")
    return builder.setField("external_data", [{"key": key, "value": value} for key, value in entries.items()]).build()
