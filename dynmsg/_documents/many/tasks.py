"""Running one task for each file: here, or on a `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, wait
from typing import Any, TypeVar

from dynmsg._errors import DataWarning, Error, collected_warnings, located, warn, writing_report

_T = TypeVar("_T")
Task = Callable[[], _T]


def _outcome(task: Task[_T]) -> tuple[_T | None, Exception | None, list[DataWarning]]:
    """Run a task. Warnings in another process would not reach the caller, so they are returned."""
    with collected_warnings() as warnings:
        try:
            return task(), None, warnings
        except Error as error:
            return None, error, warnings


def _result(future: Future[Any]) -> Any:
    result, error, warnings = future.result()
    for each in warnings:
        warn(None, each.reason, each.remedy)
    if error:
        raise error
    return result


def in_order(tasks: Iterable[Task[_T]], executor: Executor) -> Iterator[_T]:
    """Yield the tasks' results. Only a few run ahead, since each result may be as large as its file."""
    pending: deque[Future[Any]] = deque()
    ahead = 2 * getattr(executor, "_max_workers", os.cpu_count() or 1)
    try:
        for task in tasks:
            pending.append(executor.submit(_outcome, task))
            if len(pending) > ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def write_each(tasks: dict[str, Task[_T]], executor: Executor | None, done: Callable[[str, _T], bool]) -> None:
    """Run the task of each output, also after one has failed, and then raise the first error with a report.

    `done` hears each result, and says whether the file was written.
    """
    futures = {name: executor.submit(_outcome, task) for name, task in tasks.items()} if executor else {}
    written: dict[str, bool] = {}
    errors: list[BaseException] = []
    for name, task in tasks.items():
        try:
            written[name] = done(name, _result(futures[name]) if executor else task())
        except Exception as error:
            errors.append(error)
        except BaseException as error:  # Ctrl-C. Tasks that are running may still finish.
            errors.insert(0, error)
            running = {other: each for other, each in futures.items() if other not in written and not each.cancel()}
            wait(running.values())
            for other, each in running.items():
                try:
                    written[other] = done(other, _result(each))
                except (Exception, CancelledError, KeyboardInterrupt):
                    continue
            break
    if errors:
        report_failure(errors, [name for name in tasks if written.get(name)], [n for n in tasks if n not in written])


def report_failure(errors: list[BaseException], written: list[str], not_written: list[str]) -> None:
    """Raise the first error. It says which files were written, or if it is not dynmsg's own, a warning does."""
    first = errors[0]
    for other in {str(each): each for each in errors[1:] if str(each) != str(first)}:
        warn(None, other)
    if isinstance(first, Error):
        raise located(first, written=tuple(written), not_written=tuple(not_written))
    warn(None, "the work has stopped" + writing_report(written, not_written))
    raise first
