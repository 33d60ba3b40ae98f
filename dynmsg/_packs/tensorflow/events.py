"""The scalars in TensorBoard's event files, such as a loss at each step."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from glob import escape, iglob
from typing import TYPE_CHECKING, NamedTuple

import dynmsg
from dynmsg._documents.opening.sources import expanded
from dynmsg._errors import Error, brief, file_error, warn
from dynmsg._files import storage
from dynmsg._files.file_paths import path_text
from dynmsg._packs.tensorflow.arguments import class_named
from dynmsg._packs.tensorflow.tensors.tensor_storage import stored_in
from dynmsg._tables.plain_rows import PlainRows
from dynmsg._tensors.plain_numbers import as_printed, elements_of, kind_of

if TYPE_CHECKING:
    from dynmsg import tf
    from dynmsg._documents.opening.sources import Sources

_COLUMNS = {"run": "string", "tag": "string", "step": "int64", "wall_time": "double", "value": "double"}
_SCALAR_CLASS = 1


def scalars(source: Sources, *, skip_damaged: bool = False) -> Scalars:
    """Return the scalars of event files. The source is as for `open`, but a folder is searched at every depth.

    A file's `run` is its folder, relative to the one that was given, as in TensorBoard. With several sources it is the
    folder's path, so that runs of one name stay apart.
    """
    sources: list[Sources]
    if isinstance(source, Iterable) and not (isinstance(source, str) or hasattr(source, "read")):
        sources = list(source)
    else:
        sources = [source]
    files: dict[object, _EventFile] = {}  # A file that two sources have is read once.
    for given in sources:
        for found in _files_in(given, is_alone=len(sources) == 1):
            identity = os.path.realpath(found.file) if isinstance(found.file, str) else id(found.file)
            files.setdefault(identity, found)
    return Scalars(list(files.values()), skip_damaged)


class _EventFile(NamedTuple):
    run: str
    file: Sources


def _files_in(source: Sources, is_alone: bool) -> list[_EventFile]:
    if isinstance(source, (str, os.PathLike)) and storage.is_folder(folder := path_text(source)):
        paths = sorted(_event_files_below(folder))
        if not paths:
            raise file_error(FileNotFoundError(2, "There are no event files in this folder or below it"), source)
        if is_alone:
            return [_EventFile(os.path.relpath(os.path.dirname(path), folder), path) for path in paths]
        return [_EventFile(_folder_of(path), path) for path in paths]
    files = expanded(source)
    if is_alone and len(files) == 1:
        return [_EventFile(".", files[0])]
    return [_EventFile(_folder_of(file), file) for file in files]


def _event_files_below(folder: str) -> Iterator[str]:
    if not os.path.isdir(folder):
        return (url for url in storage.files_below(folder) if "tfevents" in os.path.basename(url))
    return filter(os.path.isfile, iglob(os.path.join(escape(folder), "**", "*tfevents*"), recursive=True))


def _folder_of(file: object) -> str:
    folder = os.path.dirname(file) if isinstance(file, str) else ""
    return folder or "."


class Scalars(PlainRows):
    """Rows of `run`, `tag`, `step`, `wall_time` and `value`. Each use reads the files again, in constant memory."""

    def __init__(self, files: list[_EventFile], skip_damaged: bool) -> None:
        super().__init__("scalars", _COLUMNS, [file for _, file in files], "there are no scalars in these events")
        self._files = files
        self._skip_damaged = skip_damaged

    def _tuples(self) -> Iterator[tuple[str, str, int, float, float]]:
        # TensorFlow 1 says what a tag's tensors are only in its first event.
        is_scalar: dict[tuple[str, str], bool] = {}
        odd: set[tuple[str, str]] = set()  # The tags that have had their warning.
        for run, file in self._files:
            with dynmsg.open(file, class_named("Event"), skip_damaged=self._skip_damaged) as events:
                for event in events:
                    for value in event.summary.value:
                        if value.hasMetadata():
                            plugin, data_class = value.metadata.plugin_data.plugin_name, value.metadata.data_class
                            if plugin or data_class:  # Metadata with only a description settles nothing.
                                is_scalar[run, value.tag] = plugin == "scalars" or data_class == _SCALAR_CLASS
                        number: float | None
                        if value.hasSimpleValue():
                            number = as_printed(value.simple_value, "float")
                        elif not (value.hasTensor() and is_scalar.get((run, value.tag))):
                            continue
                        elif (number := _number_in(value.tensor)) is None:
                            if (run, value.tag) not in odd:
                                odd.add((run, value.tag))
                                reason = f"the scalar {brief(value.tag)} is not one number at step {event.step}"
                                warn(events.name, f"{reason}; such steps have no row")
                            continue
                        yield run, value.tag or value.node_name, event.step, event.wall_time, number


def _number_in(tensor: tf.TensorProto) -> float | None:
    try:
        stored = stored_in(tensor)
        kind = kind_of(stored.dtype)
        if stored.elements != 1 or kind in ("bytes", "complex"):
            return None
        number = elements_of(stored)[0]
    except Error:
        return None
    return float(as_printed(number, kind))
