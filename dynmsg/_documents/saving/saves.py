"""`save` and `convert`. Each plans its outputs and stages them all; leaving the transaction's block publishes them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from dynmsg._documents.opening.inputs import FilePath
from dynmsg._documents.pack import inspector_of
from dynmsg._documents.running import tasks
from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Record, Tally
from dynmsg._documents.saving import folders, refusals
from dynmsg._documents.saving.destination import Destination, Form, destination_for, is_stream
from dynmsg._documents.saving.new_flaws import refuse_new_flaws
from dynmsg._documents.saving.report import Count, Report
from dynmsg._documents.saving.staging import stage
from dynmsg._errors import ArgumentValueError, Error, Remedy, located
from dynmsg._files.file_paths import path_text
from dynmsg._files.storage.transaction import FOLDER_MODE, Transaction, mode_of_copy

if TYPE_CHECKING:
    from concurrent.futures import Executor

Target = FilePath | BinaryIO
_Job = tuple[Dataset, Destination]  # One input file, and where it goes.


def save(dataset: Dataset, target: Target | None, form: Form, executor: Executor | None) -> tuple[Report, bool]:
    """Write each file as an edit of itself. Also say whether the inputs were replaced by files of their own format."""
    name = None if target is None or is_stream(target) else path_text(target)
    folder = folders.folder_for(dataset, name, needs_one=True) if name else None
    if target is None and not dataset.files.paths:
        raise ArgumentValueError("a pipe or an open stream cannot be replaced: give a target", file=dataset.name)
    if dataset.is_several and target is not None and folder is None:
        reason = "several files are edited in place, or into a folder, whose name ends in '/'; convert joins them"
        raise ArgumentValueError(reason, file=name)

    with _saying_that_none_is_written(dataset), refusals.transaction_for(dataset) as transaction:
        if dataset.is_several or folder:
            jobs = _plan_each_file(dataset, folder, form, transaction)
        else:
            destination = destination_for(dataset, dataset.files.paths[0] if target is None else target, form)
            if destination.name and not destination.stamp:
                transaction.refuse_if_protected(destination.name)
            jobs = [(dataset.parts()[0], destination)]
        report = _stage_each_file(dataset, jobs, transaction, executor)
    return report, report.is_written and all(output.is_input and output.is_alike for _, output in jobs)


def convert(
    dataset: Dataset,
    target: Target,
    form: Form,
    force: bool,
    shards: int | None,
    rest: FilePath | None,
    executor: Executor | None,
) -> Report:
    """Write the messages afresh: into shards, into a file for each input, or into one output."""
    name = None if is_stream(target) else path_text(target)
    folder = folders.folder_for(dataset, name, needs_one=False) if name else None
    if shards is not None and (name is None or folder):
        raise ArgumentValueError("shards need a file's name, to which their numbers are added", file=name)
    if rest is not None and (name is None or folder):
        raise ArgumentValueError("a sample and its rest each need a file's name", file=name)

    with refusals.transaction_for(dataset) as transaction:
        if name and (shards is not None or rest is not None):
            from dynmsg._documents.saving.splitting import stage_split

            targets = [name] if rest is None else [name, path_text(rest)]
            return stage_split(dataset, targets, shards, form, force, transaction, executor)
        if folder:
            with _saying_that_none_is_written(dataset):
                jobs = _plan_each_file(dataset, folder, form, transaction)
                return _stage_each_file(dataset, jobs, transaction, executor)
        if name and dataset.is_several:
            transaction.refuse_if_protected(name)
            refusals.refuse_sibling(dataset.files.paths, name)
        destination = destination_for(dataset, target, form)
        if not (force or dataset.is_several):
            refusals.refuse_second_input(dataset, destination)
        refusals.refuse_conversion_in_place(dataset, destination)
        return stage(dataset, destination, transaction, executor)


def preview(dataset: Dataset, look: Callable[[Record], object]) -> Report:
    """Show each changed record and write nothing. A record that a save would refuse is refused after it is shown."""
    inspector, count = inspector_of(dataset.type), Count()
    with closing(dataset.start(is_writing=True)) as pass_:
        for record in pass_.records():
            count.note(record)
            if record.changes:
                look(record)
                pass_.input.refuse_if_altered(record.after)
                if inspector:
                    refuse_new_flaws(inspector, record)
    return count.report(dataset, pass_, is_written=False)


def _plan_each_file(dataset: Dataset, folder: str | None, form: Form, transaction: Transaction) -> list[_Job]:
    """Give each file an output: itself, or one in a folder. All that can be refused before the work is refused."""
    if dataset.is_several and not dataset.is_divisible:
        reason = "a limit counts over all files, which are written one by one here"
        raise ArgumentValueError(reason, file=dataset.name, remedy=Remedy("choose the records with {where}"))
    parts = dataset.parts()
    names = folders.outputs_for([part.files.first for part in parts], folder, form.format, form.compression)
    jobs = []
    for part, name in zip(parts, names, strict=True):
        if folder:
            transaction.refuse_if_protected(name)
            own = form._replace(format=form.format or part.format, compression=form.compression or part.compression)
            jobs.append((part, destination_for(part, name, own, is_named_after_input=True)))
        else:
            jobs.append((part, destination_for(part, name, form)))
    if dataset.is_several:
        dataset.require_matches(is_writing=True)
        transaction.is_dataset = True
    if folder:
        refusals.refuse_other_splits(names)
        mode = mode_of_copy([dataset.name], FOLDER_MODE) if os.path.isdir(dataset.name) else FOLDER_MODE
        make = transaction.stage_folder if dataset.is_several else transaction.make_folder
        make(folder, mode)
    return jobs


def _stage_each_file(dataset: Dataset, jobs: list[_Job], transaction: Transaction, executor: Executor | None) -> Report:
    """Run a task for each job, here or on the executor, and take what they stage into the transaction."""
    first_name = jobs[0][1].name
    if first_name is None or not tasks.can_share(dataset, executor, first_name):
        executor = None
    work = [partial(_stage_part, part, destination, transaction.part(destination.name)) for part, destination in jobs]
    whole, count, is_written = dataset.start(is_writing=True), Count(), False
    with tasks.all_or_none(work, executor, undo=lambda result: result[0].discard()) as results:
        for part, _ in jobs:
            whole.delegate(part.files.first, part.log)
            staged, report, tally = next(results)
            transaction.include(staged)
            whole.add(tally)
            count.add(report)
            is_written = is_written or report.is_written
    return count.report(dataset, whole, is_written)


def _stage_part(part: Dataset, destination: Destination, transaction: Transaction) -> tuple[Transaction, Report, Tally]:
    """A task. It stages into a part of the transaction, and returns that."""
    try:
        return transaction, stage(part, destination, transaction), part.log.tally
    except BaseException:
        transaction.discard()
        raise


@contextmanager
def _saying_that_none_is_written(dataset: Dataset) -> Iterator[None]:
    """An error about one of several files could make the user think that the others are done."""
    try:
        yield
    except Error as error:
        if dataset.is_several:
            located(error, written=(), not_written=tuple(dataset.files.paths))
        raise
