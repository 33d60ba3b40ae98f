"""`check`: reading files to their ends, and gathering all that is wrong with them."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from dynmsg._documents.project_file import FILE_NAME, read_project
from dynmsg._documents.read_write import FilePath, class_of, open_input
from dynmsg._documents.schema_input import load
from dynmsg._errors import DataWarning, Error, listed, located
from dynmsg._files.dropped_fields import places
from dynmsg._files.reading import Stream
from dynmsg._messages.interface import Message, to_raw, type_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from dynmsg._documents.read_write import RecordOptions


class Finding(NamedTuple):
    """Something wrong with a file: a `DataWarning` if it reads all the same, and else an `Error`."""

    file: str
    problem: DataWarning | Error

    @property
    def is_error(self) -> bool:
        return isinstance(self.problem, Error)


def check(
    *files: FilePath | Stream, type: type[Message] | str | None = None, **options: Unpack[RecordOptions]
) -> list[Finding]:
    """Read each file whole, and return every warning and error. The options are those of `read_records`.

    Unlike other reading, this looks for unknown fields in all of a file, and not only in a sample.
    A `dynmsg.yaml` is checked as a project file.
    """
    findings = []
    for file in files:
        name = os.fsdecode(file) if isinstance(file, (str, os.PathLike)) else str(getattr(file, "name", "<stream>"))
        problems: list[DataWarning | Error] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            try:
                is_project = os.path.basename(name) == FILE_NAME
                problems += _of_project(name) if is_project else _unknown_fields(file, type, options)
            except Error as error:
                problems.append(error)
        warned = [each.message for each in caught if isinstance(each.message, DataWarning)]
        findings += [Finding(name, problem) for problem in (*warned, *problems)]
    return findings


def _of_project(path: str) -> list[Error]:
    """Load a project's schema, and return an error for each type that the project file names and the schemas lack."""
    schema, errors = load(path), []
    for name in read_project(path).types.values():
        try:
            class_of(name, None, schema)
        except Error as error:
            errors.append(located(error, file=path))
    return errors


def _unknown_fields(file: FilePath | Stream, type: type[Message] | str | None, options: Any) -> list[DataWarning]:
    found: list[DataWarning] = []
    with open_input(file, type, **options) as opened:
        is_binary = not opened.detection.format.is_text
        for number, message in enumerate(opened):
            model = type_of(message)
            is_known = found or opened.misfits or model.is_schemaless  # Reading has warned of what its sample has.
            if is_binary and not is_known and (paths := places(to_raw(message), deep=False)):
                where = f"record {number}: " if opened.is_stream else ""
                found.append(DataWarning(f"{opened.name}: {where}unknown fields for {model.name}: {listed(paths)}"))
    return found
