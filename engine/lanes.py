"""A worker process that takes one task at a time, so that a crash or a hang can be laid at that task's door."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import loky
from loky.process_executor import TerminatedWorkerError

# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# loky would take a growing cache for a leak, and replace its worker over and over.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_pickled_function: bytes


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of a task that twice took its worker down, or ran out of time."""

    reason: str


STOPPED = Crash("the job was stopped")


class Lane(Protocol):
    def call(self, task: Any, timeout_seconds: float | None) -> Any: ...
    def close(self, *, kill: bool) -> None: ...


def _start_worker(pickled_function: bytes, parent_pid: int) -> None:
    global _pickled_function
    _pickled_function = pickled_function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means

    def leave_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


@cache
def _function() -> Any:
    """Loaded by the first task, so that a failure to load comes back as an error and not as a crash."""
    return pickle.loads(_pickled_function)


def _run(task: Any) -> Any:
    return _function()(task)


class ProcessLane:
    def __init__(self, pickled_function: bytes, environment: Mapping[str, str] | None = None) -> None:
        self._function, self._environment = pickled_function, {**_ENVIRONMENT, **(environment or {})}
        self._executor: Any = None
        self._lock = threading.Lock()
        self._closed = False

    def call(self, task: Any, timeout_seconds: float | None) -> Any:
        for _ in range(2):  # the first death may not be the task's fault
            try:
                with self._lock:
                    if self._closed:
                        return STOPPED
                    self._executor = self._executor or loky.ProcessPoolExecutor(
                        1, initializer=_start_worker, initargs=(self._function, os.getpid()), env=self._environment
                    )
                    future = self._executor.submit(_run, task)  # raises if the worker died while idle
                if wait([future], timeout_seconds).done:
                    return future.result()
                self._stop(kill=True)
                return Crash(f"no result after {timeout_seconds:.0f} s")
            except TerminatedWorkerError:
                self._stop(kill=True)
        return Crash("the worker process died twice on it")

    def close(self, *, kill: bool) -> None:
        self._closed = True
        self._stop(kill=kill)

    def _stop(self, *, kill: bool) -> None:
        with self._lock:
            if self._executor:
                self._executor.shutdown(kill_workers=kill)
                self._executor = None
