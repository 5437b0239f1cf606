"""A worker takes one task at a time, so that a crash or a hang can be laid at that task's door."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import loky
from loky.process_executor import TerminatedWorkerError

# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# loky would take a growing cache for a leak, and replace its worker over and over.
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# glibc would hand each frame's memory back to the system, and take it again page by page.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_ENVIRONMENT = _ONE_THREAD | _NO_LEAK_CHECK | _KEPT_MEMORY
_SPARE_SECONDS = 5

_function: Callable[[Any], Any]
"""In a worker process: what it runs."""
_spares: dict[Any, object] = {}
"""Idle processes, each with what it inherited. Starting one takes longer than examining a short clip."""
_starting, _retiring = threading.Lock(), threading.RLock()


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of a task that twice took its worker down, or ran out of time."""

    reason: str


STOPPED = Crash("the job was stopped")


class Worker(Protocol):
    def call(self, argument: Any, timeout_seconds: float | None, file: Path | None = None) -> Any:
        """Returns the result or a `Crash`, or raises what the function raised. It must be able to see `file`."""

    def close(self, *, keep: bool) -> None:
        """Stops whatever is running. With `keep`, nothing is, and the process may serve the next job."""


def _start_process(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means

    def leave_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run(pickled_function: bytes | None, argument: Any) -> Any:
    global _function
    if pickled_function:
        _function = pickle.loads(pickled_function)
    return _function(argument)


def _inheritance() -> object:
    return os.getpid(), os.path.abspath("."), list(sys.path), dict(os.environ)  # noqa: PTH100


def _retire(executor: Any) -> None:
    with _retiring:
        if _spares.pop(executor, None):
            executor.shutdown()


def _before_fork() -> None:
    """A child, such as a DataLoader's worker, would wait for ever on a lock that `_retire` held at the fork."""
    _retiring.acquire()
    for executor in list(_spares):
        _retire(executor)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_retiring.release, after_in_child=_retiring.release)


class ProcessWorker:
    """Runs a function in a process of its own, which gets it once, so a callable object can keep state."""

    def __init__(self, pickled_function: bytes, environment: Mapping[str, str] | None = None) -> None:
        self._function, self._environment = pickled_function, {**_ENVIRONMENT, **(environment or {})}
        self._executor: Any = None
        self._has_function = self._is_closed = False
        self._lock = threading.Lock()

    def call(self, argument: Any, timeout_seconds: float | None, file: Path | None = None) -> Any:
        for _ in range(2):  # the first death may not be the task's fault
            try:
                with self._lock:
                    if self._is_closed:
                        return STOPPED
                    future = self._submit(argument)
                if wait([future], timeout_seconds).done:
                    result = future.result()
                    self._has_function = True
                    return result
                self._kill()
                return Crash(f"no result after {timeout_seconds:.0f} s")
            except TerminatedWorkerError:
                self._kill()
        return Crash("the worker process died twice on it")

    def _submit(self, argument: Any) -> Any:
        """Raises `TerminatedWorkerError` if the process died while it was idle."""
        if self._executor:
            return self._executor.submit(_run, None if self._has_function else self._function, argument)
        self._has_function, inheritance = False, _inheritance()
        fitting = (spare for spare, inherited in list(_spares.items()) if inherited == inheritance)
        self._executor = next((spare for spare in fitting if _spares.pop(spare, None)), None)
        self._executor = self._executor or loky.ProcessPoolExecutor(
            1, initializer=_start_process, initargs=(os.getpid(),), env=self._environment
        )
        # A daemon, such as a DataLoader's worker, may have no children lest they be orphaned. Ours leave with it.
        with _starting:
            this = multiprocessing.current_process()
            was_daemon, this.daemon = this.daemon, False
            try:
                return self._executor.submit(_run, self._function, argument)
            finally:
                this.daemon = was_daemon

    def close(self, *, keep: bool) -> None:
        self._is_closed = True
        # A process that `multiprocessing` started waits for all its children before it can end.
        if not (keep and multiprocessing.parent_process() is None):
            self._kill()
        with self._lock:
            spare, self._executor = self._executor, None
        if spare:
            _spares[spare] = _inheritance()
            timer = threading.Timer(_SPARE_SECONDS, _retire, [spare])
            timer.daemon = True
            timer.start()

    def _kill(self) -> None:
        with self._lock:
            if self._executor:
                self._executor.shutdown(kill_workers=True)
                self._executor = None


class ThreadWorker:
    """Runs a function in the calling thread, for work that can neither crash nor hang."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def call(self, argument: Any, timeout_seconds: float | None, file: Path | None = None) -> Any:
        return self._function(argument)

    def close(self, *, keep: bool) -> None:
        pass
