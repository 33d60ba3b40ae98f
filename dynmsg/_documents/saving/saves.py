"""`save` and `convert`. Each plans its outputs and stages them all; leaving the transaction's block publishes them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._documents.content import Content
from dynmsg._documents.many import tasks
from dynmsg._documents.origin import Origin
from dynmsg._documents.read_write import FilePath
from dynmsg._documents.reports.report import Report, total_of
from dynmsg._documents.saving import folders, refusals
from dynmsg._documents.saving.destination import Destination, Form, destination_for, is_stream
from dynmsg._documents.saving.staging import stage
from dynmsg._documents.steps import writing
from dynmsg._errors import ArgumentValueError, Error, Remedy, located
from dynmsg._files.file_names import path_text
from dynmsg._files.transaction import FOLDER_MODE, Transaction, mode_of_copy

if TYPE_CHECKING:
    from concurrent.futures import Executor

Target = FilePath | BinaryIO
_Job = tuple[Origin, Destination]  # One input file, and where it goes.


def save(
    content: Content, target: Target | None, form: Form, executor: Executor | None, also_read: Sequence[str]
) -> tuple[Report, bool]:
    """Write each file as an edit of itself. Also say whether the inputs were replaced by files of their own format."""
    origin = content.origin
    name = None if target is None or is_stream(target) else path_text(target)
    folder = folders.folder_for(origin, name, needs_one=True) if name else None
    if target is None and not origin.files:
        raise ArgumentValueError("a pipe or an open stream cannot be replaced: give a target", file=origin.name)
    if origin.is_several and target is not None and folder is None:
        reason = "several files are edited in place, or into a folder, whose name ends in '/'; convert joins them"
        raise ArgumentValueError(reason, file=name)

    with refusals.transaction_for(origin, also_read) as transaction, _saying_that_none_is_written(origin):
        if origin.is_several or folder:
            jobs = _plan_each_file(content, folder, form, transaction)
            report = _stage_each_file(content, jobs, transaction, executor)
        else:
            jobs = [(origin, destination_for(origin, origin.name if target is None else target, form))]
            report = _stage_one_file(content, jobs[0][1], transaction, executor)
    return report, report.is_written and all(output.is_input and output.is_alike for _, output in jobs)


def convert(
    content: Content,
    target: Target,
    form: Form,
    force: bool,
    shards: int | None,
    executor: Executor | None,
    also_read: Sequence[str],
) -> Report:
    """Write the messages afresh: into shards, into a file for each input, or into one output."""
    origin, name = content.origin, None if is_stream(target) else path_text(target)
    folder = folders.folder_for(origin, name, needs_one=False) if name else None
    if shards is not None and (name is None or folder):
        raise ArgumentValueError("shards need a file's name, to which their numbers are added", file=name)

    with refusals.transaction_for(origin, also_read) as transaction:
        if name and shards is not None:
            from dynmsg._documents.saving.splitting import stage_shards

            return stage_shards(content, name, shards, form, transaction, executor)
        if folder:
            with _saying_that_none_is_written(origin):
                jobs = _plan_each_file(content, folder, form, transaction)
                return _stage_each_file(content, jobs, transaction, executor)
        if name and origin.is_several:
            transaction.refuse_if_protected(name)
            refusals.refuse_sibling(origin.files, name)
        destination = destination_for(origin, target, form)
        if not (force or origin.is_several):
            refusals.refuse_second_input(origin, destination)
        refusals.refuse_conversion_in_place(content, destination)
        return stage(content, destination, transaction, executor)


def _plan_each_file(content: Content, folder: str | None, form: Form, transaction: Transaction) -> list[_Job]:
    """Give each file an output: itself, or one in a folder. All that can be refused before the work is refused."""
    origin = content.origin
    if origin.is_several and not content.is_divisible:
        reason = "a limit counts over all files, which are written one by one here"
        raise ArgumentValueError(reason, file=origin.name, remedy=Remedy("choose the records with {where}"))
    parts = list(origin.parts())
    names = folders.outputs_for(parts, folder, form.format, form.compression)
    jobs = []
    for part, name in zip(parts, names, strict=True):
        if folder:
            transaction.refuse_if_protected(name)
            own = form._replace(format=form.format or part.format, compression=form.compression or part.compression)
            jobs.append((part, destination_for(part, name, own, is_named_after_input=True)))
        else:
            jobs.append((part, destination_for(part, name, form)))
    if folder:
        refusals.refuse_other_splits(names)
    if origin.is_several:
        with writing():
            content.require_matches()
    transaction.is_dataset = origin.is_several
    if folder:
        mode = mode_of_copy([origin.name], FOLDER_MODE) if os.path.isdir(origin.name) else FOLDER_MODE
        make = transaction.stage_folder if origin.is_several else transaction.make_folder
        make(folder, mode)
    return jobs


def _stage_each_file(content: Content, jobs: list[_Job], transaction: Transaction, executor: Executor | None) -> Report:
    origin = content.origin
    if not tasks.can_share(content, executor, jobs[0][1].name):
        executor = None
    work = [
        partial(_stage_part, content.on(part), destination, transaction.part(str(destination.name)))
        for part, destination in jobs
    ]
    reports = []
    origin.start_pass()
    origin.turn_to(jobs[0][0])
    with tasks.all_or_none(work, executor, undo=lambda result: result[0].discard()) as results:
        for index, (staged, report, skipped) in enumerate(results):
            transaction.include(staged)
            reports.append(report)
            origin.count_as_read(jobs[index][0], skipped)
            if index + 1 < len(jobs):
                origin.turn_to(jobs[index + 1][0])
    return total_of(reports)


def _stage_one_file(
    content: Content, destination: Destination, transaction: Transaction, executor: Executor | None
) -> Report:
    if destination.name and tasks.can_share(content, executor, destination.name):
        return _stage_each_file(content, [(content.origin, destination)], transaction, executor)
    return stage(content, destination, transaction)


def _stage_part(content: Content, destination: Destination, part: Transaction) -> tuple[Transaction, Report, int]:
    """A worker's task. Return what it has staged, its report, and how many damaged records it has passed over."""
    try:
        return part, stage(content, destination, part), content.origin.skipped
    except BaseException:
        part.discard()
        raise
    finally:
        content.origin.release()


@contextmanager
def _saying_that_none_is_written(origin: Origin) -> Iterator[None]:
    """An error about one of several files could make the user think that the others are done."""
    try:
        yield
    except Error as error:
        if origin.is_several:
            located(error, written=(), not_written=tuple(origin.files))
        raise
