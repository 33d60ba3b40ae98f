"""The values of a tensor that lie in another file, beside the model."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from dynmsg._errors import ArgumentValueError, brief, file_error, naming_file
from dynmsg._files.storage.containment import refuse_outside
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.data_types import TENSOR
from dynmsg._paths.query.selection import select
from dynmsg._paths.walking.misses import quietly

_EXTERNAL = 1


class ExternalData(NamedTuple):
    """Some bytes of a file that is known to have them."""

    path: str
    offset: int
    length: int

    def read(self, start: int = 0, most: int | None = None) -> bytes:
        count = self.length - start if most is None else min(most, self.length - start)
        with naming_file(self.path), open(self.path, "rb") as file:
            file.seek(self.offset + start)
            data = file.read(count)
        if len(data) < count:
            raise file_error(OSError("the file became shorter while it was read"), self.path)
        return data


def is_external(tensor: Any) -> bool:
    return bool(getattr(tensor, "data_location", 0) == _EXTERNAL)  # The oldest schemas have no such field.


def location_of(tensor: Any, folder: str) -> str:
    """Return the relative path of a tensor's file. One that leads out of the folder is refused, also through a link.

    Otherwise a model from a stranger could have any of the user's files read as its weights, or copied along with it.
    """
    location = _entries(tensor).get("location", "")
    if not location or "\0" in location:
        raise _fault(f"expected the name of a file under the key 'location', got {brief(location)}")
    model = _file_of(tensor)
    refuse_outside(location, folder, model if model and os.path.dirname(model) == os.path.abspath(folder) else None)
    return os.path.normpath(location)


def linked_files(message: Message) -> Iterator[tuple[str, str | None]]:
    """Yield the location of each external tensor's file, with the model's file that the tensor was read from."""
    with quietly():
        matches = select(message, f"..({TENSOR})")
    for match in matches:
        location = _entries(match.value).get("location", "") if is_external(match.value) else ""
        if location and "\0" not in location:
            yield location, _file_of(match.value)


def _file_of(tensor: Message) -> str | None:
    file = tensor._facts.file
    return None if file is None else os.path.join(file.folder, os.path.basename(file.name))


def external_data(tensor: Any, folder: str | None, length: int) -> ExternalData:
    """Return where a tensor's bytes are, after checking that there are as many as its dtype and shape need."""
    entries = _entries(tensor)
    if folder is None:
        reason = "this tensor was not read from a local file, so its folder is not known"
        raise _fault(f"its values are in {brief(entries.get('location', ''), 200)}, but {reason}")
    path = os.path.join(folder, location_of(tensor, folder))
    if not os.path.isfile(path):
        raise file_error(FileNotFoundError(2, "This file of external data is missing"), path)
    with naming_file(path):
        size = os.path.getsize(path)
    offset = _number(entries, "offset", 0)
    claimed = _number(entries, "length", 0) or length  # Without one, runtimes take as many as they need.
    if claimed != length:
        raise _fault(f"expected a length of {length} for this data type and these dims, got {claimed}")
    if offset + length > size:
        raise _fault(f"expected {length} bytes from offset {offset}, but {path} has only {size} in all")
    return ExternalData(path, offset, length)


def _entries(tensor: Any) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _number(entries: dict[str, str], key: str, default: int) -> int:
    if key in entries and not re.fullmatch("[0-9]{1,19}", entries[key]):
        raise _fault(f"expected a number of bytes under the key '{key}', got {brief(entries[key])}")
    return int(entries.get(key, default))


def _fault(reason: str) -> ArgumentValueError:
    return ArgumentValueError(reason, path=f"{TENSOR}.external_data")
