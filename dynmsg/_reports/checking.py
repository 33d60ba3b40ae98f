"""`check`: reading files to their ends, and gathering all that is wrong with them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dynmsg._documents.opening.inputs import FilePath, class_of, open_input
from dynmsg._documents.opening.project_file import FILE_NAME, files_under, project_at, project_of, read_project
from dynmsg._documents.opening.schema_input import load
from dynmsg._documents.opening.sources import Sources, gathered, listings_of
from dynmsg._documents.pack import inspector_of, model_folder_of
from dynmsg._documents.running import tasks
from dynmsg._errors import (
    ArgumentValueError,
    DataWarning,
    Error,
    SchemaError,
    brief,
    collected_warnings,
    listed,
    located,
)
from dynmsg._files import storage
from dynmsg._files.dropped_fields import places
from dynmsg._files.file_paths import PortablePath, relative
from dynmsg._files.listing import Listing, is_stored
from dynmsg._files.read_options import ReadOptions
from dynmsg._files.source import Stream
from dynmsg._files.storage.url_forms import is_on_the_web, usual_form
from dynmsg._messages.interface import Message, skim, type_of
from dynmsg._paths.diff.options import fitting_keys
from dynmsg._reports.any_faults import AnyChecker
from dynmsg._reports.passed_over import SkippedNames

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

    from dynmsg._files.read_options import RecordOptions

Problem = DataWarning | Error


class Finding(NamedTuple):
    """Something wrong with a file: a `DataWarning` if it reads all the same, and else an `Error`."""

    file: str
    problem: DataWarning | Error

    @property
    def is_error(self) -> bool:
        return isinstance(self.problem, Error)

    def to_json(self) -> dict[str, object]:
        """Return what `dynmsg check --to json` has for it: `file`, `level`, `message`, and the place if known."""
        place = {name: getattr(self.problem, name, None) for name in ("record", "line", "column", "offset", "path")}
        facts = {"file": self.file, "level": "error" if self.is_error else "warning", "message": str(self.problem)}
        return facts | {name: value for name, value in place.items() if value is not None}


def check(
    *files: Sources,
    type: type[Message] | str | None = None,
    executor: Executor | None = None,
    **options: Unpack[RecordOptions],
) -> list[Finding]:
    """Read each file whole, and return every warning and error. The arguments are those of `open`.

    Unlike other reading, this looks for unknown fields in all of a file, and not only in a sample, and runs the
    packs' checks. The files may be of different types.
    `executor` gets one task for each file.

    In a project, a folder stands for the files below it that `types` match. No files at all, the `dynmsg.yaml` or a
    `.proto` file stand for the whole project.
    """
    return [
        finding for _, findings in check_each(*files, type=type, executor=executor, **options) for finding in findings
    ]


def check_each(
    *files: Sources,
    type: type[Message] | str | None = None,
    executor: Executor | None = None,
    **options: Unpack[RecordOptions],
) -> Iterator[tuple[str, list[Finding]]]:
    """Do as `check` does, but yield each file's name and its findings as soon as it has been read."""
    listings: list[Listing | Stream] = []
    files = files or (_working_project(),)
    for source in files:
        problems = _problems_of(partial(_add_files, listings, source))
        if problems:
            yield _name_of(source), [Finding(_name_of(source), problem) for problem in problems]
    with collected_warnings() as gaps:
        found = gathered(listings).sources
    if gaps:
        yield _name_of(files[0]), [Finding(_name_of(files[0]), gap) for gap in gaps]
    paths = [file for file in found if isinstance(file, str) and is_stored(file)]
    is_shared = len(paths) == len(found) and tasks.can_reach(executor, paths)
    checks = (
        partial(_problems_in, PortablePath(file) if isinstance(file, str) else file, type, options) for file in found
    )
    for file, problems in zip(found, tasks.in_order(checks, executor if is_shared else None), strict=True):
        yield _name_of(file), [Finding(_name_of(file), problem) for problem in problems]


def _name_of(file: object) -> str:
    return os.fsdecode(file) if isinstance(file, (str, os.PathLike)) else str(getattr(file, "name", "<stream>"))


def _add_files(listings: list[Listing | Stream], source: Sources) -> list[Problem]:
    of_project = _project_files(usual_form(os.fspath(source))) if isinstance(source, (str, os.PathLike)) else None
    try:
        listings += listings_of(source if of_project is None else of_project)
    except IsADirectoryError as error:
        if isinstance(error, Error) and error.file and project_at(error.file):
            error.reason += f", nor a file that the types in {FILE_NAME} match"
        raise
    return []


def _working_project() -> str:
    project = project_at(os.curdir)
    if project is None:
        raise ArgumentValueError(f"there is no {FILE_NAME} here or in a folder above, so name the files to check")
    return relative(project.path)


def _project_files(path: str) -> list[str] | None:
    """Return the files of a project that a path stands for, or None if it is not of that kind."""
    if is_on_the_web(path):
        return None
    if storage.is_folder(path):
        found = list(files_under("" if path == os.curdir else path, project_at(path)))
        if not found:
            return None
        is_model = any(map(model_folder_of, storage.paths_in(path)))
        return None if is_model else found
    if not storage.is_file(path):
        return None
    if path.endswith(".proto"):
        project = project_of(path)
        return _project_files(relative(project.path)) if project else []
    return list(files_under(os.path.dirname(path), None)) if os.path.basename(path) == FILE_NAME else None


def _problems_of(work: Callable[[], Sequence[Problem]]) -> list[Problem]:
    """Return the warnings that some work gives, and then its own result or its error."""
    with collected_warnings() as warned:
        try:
            problems = work()
        except Error as error:
            problems = [error]
    return [*warned, *problems]


def _problems_in(file: str | Stream, type: type[Message] | str | None, options: Any) -> list[Problem]:
    if os.path.basename(_name_of(file)) == FILE_NAME:
        return _problems_of(partial(_of_project, _name_of(file)))
    return _problems_of(partial(_of_messages, file, type, options))


def _of_project(path: str) -> list[Error]:
    """Load a project's schema, and return an error for each of its types and keys that fits nothing."""
    schema, project, errors = load(path), read_project(path), []
    types = []
    for name in dict.fromkeys(project.types.values()):
        try:
            types.append(type_of(class_of(name, None, schema)))
        except Error as error:
            errors.append(located(error, file=path))
    for name, key in project.keys.items():
        if types and not any(fitting_keys(message_type, {name: key}) for message_type in types):
            reason = f"none of the types has a list {brief(name)} whose elements have a scalar field {brief(key)}"
            errors.append(SchemaError(reason, file=path))
    return errors


def _of_messages(file: FilePath | Stream, type: type[Message] | str | None, options: Any) -> list[DataWarning]:
    """Return the first unknown fields or skipped names, what is wrong in Anys, and all that a pack finds wrong."""
    found: list[DataWarning] = []
    has_unknown = has_altered = False
    with open_input(file, type, ReadOptions(may_keep_file=True, **options)) as opened:
        is_binary = not opened.detection.format.is_text
        path = opened.path if opened.path and storage.is_stored_file(opened.path) else None
        inspector = inspector_of(opened.detection.type)
        skipped_names = SkippedNames(opened) if options.get("ignore_unknown") else None
        anys = AnyChecker()
        for number, message in enumerate(opened):
            model = type_of(message)
            if inspector:  # It knows which of its Anys matter.
                reasons = [flaw.message for flaw in inspector.findings(message, path, True)]
            else:
                reasons = list(anys.faults_in(message))
            is_known = has_unknown or opened.misfits or model.is_schemaless  # Reading warns of its sample.
            if is_binary and not is_known and (paths := places(skim(message)[0], deep=False)):
                has_unknown = True
                reasons.append(f"unknown fields for {model.name}: {listed(paths)}")
            if not has_altered and (altered := opened.alteration()):
                has_altered = True
                reasons.append(f"{altered.path}: {altered.reason}")
            where = f"record {number}: " if reasons and opened.is_stream else ""
            found += (DataWarning(f"{opened.name}: {where}{reason}") for reason in reasons)
        if skipped_names and skipped_names.first:
            found.append(DataWarning(f"{opened.name}: what was skipped is not checked: {skipped_names.first}"))
    return found
