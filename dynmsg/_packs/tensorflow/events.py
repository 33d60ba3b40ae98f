"""The scalars in TensorBoard's event files, such as a loss at each step."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from glob import escape, glob
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from dynmsg._api.document import open
from dynmsg._documents.opening.inputs import FilePath
from dynmsg._documents.opening.sources import expanded
from dynmsg._errors import Error, NoMatchError, brief, file_error, warn
from dynmsg._files.listing import is_stored
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named
from dynmsg._packs.tensorflow.tensors.tensor_storage import stored_in
from dynmsg._tables import exporting
from dynmsg._tables.batches import Batch
from dynmsg._tables.tabulating import Rows
from dynmsg._tensors.plain_numbers import elements_of, kind_of
from dynmsg._wire.scalar_types import shortest_float32

if TYPE_CHECKING:
    from dynmsg._documents.opening.sources import Sources

_COLUMNS = {"run": "string", "tag": "string", "step": "int64", "wall_time": "double", "value": "double"}
_SCALAR_CLASS = 1
_BATCH = 4096


def scalars(source: Sources, *, skip_damaged: bool = False) -> Scalars:
    """Return the scalars of event files. The source is as for `open`, but a folder is searched at every depth.

    A file's `run` is its folder, relative to the one that was given, as in TensorBoard. With several sources it is the
    folder's path, so that runs of one name stay apart.
    """
    is_one = isinstance(source, (str, os.PathLike)) or hasattr(source, "read")
    sources: list[Any] = [source] if is_one else list(source)  # type: ignore[arg-type]
    files: dict[object, tuple[str, Any]] = {}  # A file that two sources have is read once.
    for given in sources:
        for run, file in _files_in(given, len(sources) == 1):
            files.setdefault(os.path.realpath(file) if isinstance(file, str) else id(file), (run, file))
    return Scalars(list(files.values()), skip_damaged)


def _files_in(source: Any, is_alone: bool) -> Iterator[tuple[str, Any]]:
    """Yield each file after its run."""
    is_folder = isinstance(source, (str, os.PathLike)) and os.path.isdir(source)
    found: list[Any] = [] if is_folder else expanded(source)
    if is_folder:
        pattern = os.path.join(escape(os.fspath(source)), "**", "*tfevents*")
        if not (found := sorted(filter(os.path.isfile, glob(pattern, recursive=True)))):
            raise file_error(FileNotFoundError(2, "There are no event files in this folder or below it"), source)
    for file in found:
        folder = os.path.dirname(file) if isinstance(file, str) else ""
        if is_alone and is_folder:
            yield os.path.relpath(folder, source), file
        elif is_alone and len(found) == 1:
            yield ".", file
        else:
            yield folder or ".", file


class Scalars(Iterable[dict[str, Any]]):
    """Rows of `run`, `tag`, `step`, `wall_time` and `value`. Each use reads the files again, in constant memory."""

    def __init__(self, files: list[tuple[str, Any]], skip_damaged: bool) -> None:
        self._files, self._skip_damaged = files, skip_damaged

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(_COLUMNS, row, strict=True)) for row in self._tuples())

    def table(self) -> Any:
        """Return the rows as a `pyarrow.Table`."""
        return self._rows(must_match=False).arrow().table()

    def export(self, target: BinaryIO | FilePath, *, format: str | None = None, exact: bool = False) -> None:
        """Write the rows as `Document.export` does. It is a `NoMatchError` if there are none."""
        inputs = [file for _, file in self._files if isinstance(file, str) and is_stored(file)]
        output = exporting.ExportTarget.made_from(inputs, target, format)
        exporting.write_table(self._rows(must_match=True), output, exact)

    def _rows(self, must_match: bool) -> Rows:
        def batches() -> Iterator[Batch]:
            tuples = self._tuples()
            while rows := list(islice(tuples, _BATCH)):
                yield Batch(
                    [[kind] * len(rows) for kind in _COLUMNS.values()], list(map(list, zip(*rows, strict=True)))
                )

        def refuse_empty() -> None:
            raise NoMatchError("there are no scalars in these events")

        return Rows("scalars", list(_COLUMNS), list(_COLUMNS.values()), batches, refuse_empty if must_match else None)

    def _tuples(self) -> Iterator[tuple[str, str, int, float, float]]:
        # TensorFlow 1 says what a tag's tensors are only in its first event.
        is_scalar: dict[tuple[str, str], bool] = {}
        odd: set[tuple[str, str]] = set()  # The tags that have had their warning.
        for run, file in self._files:
            with open(file, class_named("Event"), skip_damaged=self._skip_damaged) as events:
                for event in events:
                    for value in event.summary.value:
                        if value.hasMetadata():
                            plugin, data_class = value.metadata.plugin_data.plugin_name, value.metadata.data_class
                            if plugin or data_class:  # Metadata with only a description settles nothing.
                                is_scalar[run, value.tag] = plugin == "scalars" or data_class == _SCALAR_CLASS
                        if value.hasSimpleValue():
                            number = shortest_float32(value.simple_value)
                        elif not (value.hasTensor() and is_scalar.get((run, value.tag))):
                            continue
                        elif (number := _number_in(value.tensor)) is None:
                            if (run, value.tag) not in odd:
                                odd.add((run, value.tag))
                                reason = f"the scalar {brief(value.tag)} is not one number at step {event.step}"
                                warn(events.name, f"{reason}; such steps have no row")
                            continue
                        yield run, value.tag or value.node_name, event.step, event.wall_time, number


def _number_in(tensor: TfMessage) -> Any:
    try:
        stored = stored_in(tensor)
        kind = kind_of(stored.dtype)
        if stored.elements != 1 or kind in ("bytes", "complex"):
            return None
        number = elements_of(stored)[0]
    except Error:
        return None
    return shortest_float32(number) if kind == "float" else float(number)
