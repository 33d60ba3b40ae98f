"""The executors that --jobs and --scheduler stand for."""

from __future__ import annotations

import _thread
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

from dynmsg import Error, MissingExtraError

_T = TypeVar("_T")

_PATIENCE = 2  # Seconds that a worker has to remove what it has staged.
_is_interrupted = False  # In a worker process.


def _note_interrupt(*_: object) -> None:
    global _is_interrupted
    _is_interrupted = True


def _wait_quietly() -> None:
    signal.signal(signal.SIGINT, _note_interrupt)


def _start_worker() -> None:
    _wait_quietly()
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    """If the command is killed outright, roll back the task as after Ctrl-C, and end this worker."""
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()
    _thread.interrupt_main()
    deadline = time.monotonic() + _PATIENCE
    while not _is_interrupted and time.monotonic() < deadline:
        time.sleep(0.01)
    os._exit(1)


def _interruptible(function: Callable[..., _T], *arguments: object) -> _T:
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
    def submit(self, function: Callable[..., _T], /, *arguments: object) -> Future[_T]:  # type: ignore[override]
        return super().submit(_interruptible, function, *arguments)


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    pool = _Processes(count, initializer=_start_worker)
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
