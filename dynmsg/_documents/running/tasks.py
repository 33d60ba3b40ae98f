"""Running one task for each file: here, or on a `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from dynmsg._documents.running.dataset import Dataset
from dynmsg._documents.running.passes import Pass, Tally
from dynmsg._errors import (
    ArgumentTypeError,
    DataWarning,
    Error,
    collected_warnings,
    described,
)
from dynmsg._files.storage.url_forms import is_in_this_process
from dynmsg._losses import allow_only, allowed_kinds, pass_on

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_T = TypeVar("_T")
Task = Callable[[], _T]
_Outcome = tuple[_T | None, Error | None, list[DataWarning]]  # The result or the error, and the warnings.


def can_reach(executor: Executor | None, paths: Iterable[str]) -> bool:
    """Say whether there is an executor, and its tasks would find these files."""
    if executor is None:
        return False
    if not hasattr(executor, "submit"):
        raise ArgumentTypeError(f"expected a concurrent.futures.Executor, got {described(executor)}")
    from concurrent.futures import ThreadPoolExecutor

    return isinstance(executor, ThreadPoolExecutor) or not any(map(is_in_this_process, paths))


def can_share(dataset: Dataset, executor: Executor | None, target: str | None = None) -> bool:
    """Say whether tasks can do the work on a dataset. If not, it is done in this thread."""
    if executor is None or (dataset.is_several and not dataset.is_divisible):
        return False
    return can_reach(executor, [*dataset.files.paths, target or ""]) and dataset.files.can_reopen


def _submit(executor: Executor, task: Task[_T]) -> Future[_Outcome[_T]]:
    """Start a task with what the caller allows, whatever was allowed when its worker was forked."""
    return executor.submit(_outcome, task, allowed_kinds())


def _outcome(task: Task[_T], allowed: Iterable[str]) -> _Outcome[_T]:
    """Run a task. Warnings in another process would not reach the caller, so they are returned."""
    with allow_only(allowed), collected_warnings() as warnings:
        try:
            return task(), None, warnings
        except Error as error:
            return None, error, warnings


def _result(future: Future[_Outcome[_T]]) -> _T:
    result, error, warnings = future.result()
    for warning in warnings:
        pass_on(warning)
    if error:
        raise error
    return cast(_T, result)


def in_order(tasks: Iterable[Task[_T]], executor: Executor | None) -> Iterator[_T]:
    """Yield the tasks' results. Only a few run ahead, since each result may be as large as its file."""
    if executor is None:
        yield from (task() for task in tasks)
        return
    pending: deque[Future[_Outcome[_T]]] = deque()
    ahead = 2 * getattr(executor, "_max_workers", os.cpu_count() or 1)
    try:
        for task in tasks:
            pending.append(_submit(executor, task))
            if len(pending) > ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def gathered(
    dataset: Dataset, work: Callable[[Dataset], Iterable[_T]], executor: Executor | None, whole: Pass | None = None
) -> Iterator[_T]:
    """Yield all that some work yields for each file, in the files' order. An error comes after what precedes it.

    `whole` is the pass that stands for all of the work, and gets its counts.
    """
    whole = whole or dataset.start()
    parts = dataset.parts()
    dataset.require_matches(whole.is_writing)
    results = in_order((partial(_listed, work, part) for part in parts), executor)
    for part in parts:
        whole.delegate(part.files.first, part.log)
        items, error, tally = next(results)
        yield from items
        if error:
            raise error
        whole.add(tally)


def _listed(work: Callable[[Dataset], Iterable[_T]], part: Dataset) -> tuple[list[_T], Error | None, Tally]:
    items: list[_T] = []
    try:
        items.extend(work(part))
        return items, None, part.log.tally
    except Error as error:
        return items, error, part.log.tally
    finally:
        part.close()


@contextmanager
def all_or_none(
    tasks: Iterable[Task[_T]], executor: Executor | None, undo: Callable[[_T], object]
) -> Iterator[Iterator[_T]]:
    """Yield the tasks' results in order. If the block fails, no task is left running, and all results are undone."""
    if executor is None:
        yield (task() for task in tasks)
        return
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    futures: list[Future[_Outcome[_T]]] = []
    try:
        futures.extend(_submit(executor, task) for task in tasks)
        yield map(_result, futures)
    except BaseException as error:
        # Dask's executor calls a task cancelled that goes on running, so it is told to only after Ctrl-C.
        if isinstance(executor, (ProcessPoolExecutor, ThreadPoolExecutor)) or not isinstance(error, Exception):
            futures = [future for future in futures if not future.cancel()]
        for future in futures:
            if not future.cancelled() and future.exception() is None:
                result, _, _ = future.result()
                if result is not None:
                    undo(result)
        raise
