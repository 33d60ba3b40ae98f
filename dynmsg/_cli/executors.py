"""The executors that --jobs and --scheduler stand for."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from dynmsg import Error, MissingExtraError

_is_interrupted = False  # In a worker process.


def _note_interrupt(*_: object) -> None:
    global _is_interrupted
    _is_interrupted = True


def _wait_quietly() -> None:
    signal.signal(signal.SIGINT, _note_interrupt)


def _interruptible(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task that Ctrl-C rolls back. After one, the tasks that this worker has already been given are dropped."""
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if _is_interrupted:
            raise KeyboardInterrupt
        return function(*arguments)
    except KeyboardInterrupt:
        _note_interrupt()
        raise
    finally:
        _wait_quietly()


class _Processes(ProcessPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return super().submit(_interruptible, function, *arguments)


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    pool = _Processes(count, initializer=_wait_quietly)
    try:
        pool.submit(int)  # This starts the workers now. A fork is not safe once the progress bar has its thread.
        yield pool
    except BrokenExecutor:
        raise Error("a worker process was killed, perhaps for lack of memory: try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        reason = "--scheduler needs the extra 'dask': in dynmsg's folder, run pip install '.[dask]'"
        raise MissingExtraError(reason) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach the scheduler at {address}: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker as error:
            raise Error(f"a worker was killed: {error}") from None
