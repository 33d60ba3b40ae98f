"""Running one task for each file: here, or on a `concurrent.futures.Executor`."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from dynmsg._documents.content import Content
from dynmsg._documents.origin import Origin
from dynmsg._documents.reports.report import summed
from dynmsg._errors import (
    ArgumentTypeError,
    DataWarning,
    Error,
    collected_warnings,
    described,
    located,
    warn,
    writing_report,
)
from dynmsg._files import urls
from dynmsg._losses import allow_only, allowed_kinds, pass_on

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_T = TypeVar("_T")
Task = Callable[[], _T]


def can_reach(executor: Executor | None, paths: Iterable[str]) -> bool:
    """Say whether there is an executor, and its tasks would find these files."""
    if executor is None:
        return False
    if not hasattr(executor, "submit"):
        raise ArgumentTypeError(f"expected a concurrent.futures.Executor, got {described(executor)}")
    from concurrent.futures import ThreadPoolExecutor

    return isinstance(executor, ThreadPoolExecutor) or not any(map(urls.is_in_this_process, paths))


def can_share(content: Content, executor: Executor | None, target: str | None = None) -> bool:
    """Say whether tasks can do the work on a document. If not, it is done in this thread."""
    origin = content.origin
    is_divisible = content.is_divisible or not origin.is_several
    return can_reach(executor, [*origin.files, target or ""]) and origin.can_reopen and is_divisible


def _outcome(task: Task[_T], allowed: Iterable[str]) -> tuple[_T | None, Error | None, list[DataWarning]]:
    """Run a task. Warnings in another process would not reach the caller, so they are returned."""
    with allow_only(allowed), collected_warnings() as warnings:
        try:
            return task(), None, warnings
        except Error as error:
            return None, error, warnings


def _result(future: Future[Any]) -> Any:
    result, error, warnings = future.result()
    for warning in warnings:
        pass_on(warning)
    if error:
        raise error
    return result


def run(task: Task[_T], executor: Executor | None) -> _T:
    (result,) = in_order([task], executor)
    return result


def in_order(tasks: Iterable[Task[_T]], executor: Executor | None) -> Iterator[_T]:
    """Yield the tasks' results. Only a few run ahead, since each result may be as large as its file."""
    if executor is None:
        yield from (task() for task in tasks)
        return
    pending: deque[Future[Any]] = deque()
    ahead = 2 * getattr(executor, "_max_workers", os.cpu_count() or 1)
    try:
        for task in tasks:
            pending.append(executor.submit(_outcome, task, allowed_kinds()))
            if len(pending) > ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def gathered(content: Content, work: Callable[[Content], Iterable[_T]], executor: Executor | None) -> Iterator[_T]:
    """Yield all that some work yields for each file, in the files' order. An error comes after what precedes it."""
    origin = content.origin
    parts = list(origin.parts())
    if origin.is_several:
        content.require_matches()
    origin.start_pass()
    matches = []
    results = in_order((partial(_listed, work, content.on(part)) for part in parts), executor)
    for part, (items, error, skipped, of_steps) in zip(parts, results, strict=True):
        origin.turn_to(part)
        yield from items
        if error:
            raise error
        origin.count_as_read(part, skipped)
        matches.append(of_steps)
    for step, of_files in zip(content.steps, zip(*matches, strict=True), strict=True):
        step.matches = summed(of_files)


def _listed(work: Callable[[Content], Iterable[_T]], part: Content) -> tuple[list[_T], Error | None, int, list[Any]]:
    items: list[_T] = []
    try:
        items.extend(work(part))
        return items, None, part.origin.skipped, [step.matches for step in part.steps]
    except Error as error:
        return items, error, 0, []
    finally:
        part.origin.release()


def write_each(
    content: Content,
    jobs: Mapping[str, tuple[Origin, Callable[[Content], _T]]],
    executor: Executor | None,
    is_written: Callable[[_T], bool],
) -> list[_T]:
    """Do each output's work on its file, also after one has failed, and then raise the first error with a report."""
    futures: dict[str, Future[Any]] = {}
    results: dict[str, _T] = {}
    errors: list[BaseException] = []
    content.origin.start_pass()
    try:
        for name, (part, work) in jobs.items() if executor else ():
            assert executor is not None
            futures[name] = executor.submit(_outcome, partial(_written, work, content.on(part)), allowed_kinds())
        for name, (part, work) in jobs.items():
            content.origin.turn_to(part)
            try:
                results[name], skipped = _result(futures[name]) if executor else _written(work, content.on(part))
                content.origin.count_as_read(part, skipped)
            except Exception as error:
                errors.append(error)
    except BaseException as error:  # Ctrl-C. Tasks that have started may still finish, and so are waited for.
        errors.insert(0, error)
        started = {name: each for name, each in futures.items() if name not in results and not each.cancel()}
        for name, each in started.items():
            if each.exception() is None and each.result()[1] is None:
                results[name] = _result(each)[0]
    if errors:
        written = [name for name in jobs if name in results and is_written(results[name])]
        report_failure(errors, written, [name for name in jobs if name not in results])
    return list(results.values())


def _written(work: Callable[[Content], _T], part: Content) -> tuple[_T, int]:
    try:
        return work(part), part.origin.skipped
    finally:
        part.origin.release()


def report_failure(errors: list[BaseException], written: list[str], not_written: list[str]) -> None:
    """Raise the first error. It says which files were written, or if it is not dynmsg's own, a warning does."""
    first = errors[0]
    for other in dict.fromkeys(str(each) for each in errors[1:] if str(each) != str(first)):
        warn(None, other)
    if isinstance(first, Error):
        raise located(first, written=tuple(written), not_written=tuple(not_written))
    warn(None, "the work has stopped" + writing_report(written, not_written))
    raise first
