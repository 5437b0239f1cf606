"""The one job runner: maps a function over tasks in worker processes, in order, with few tasks in flight."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

import loky
from loky.process_executor import TerminatedWorkerError

from transitions.errors import UsageError

Task = TypeVar("Task")
Result = TypeVar("Result")

_TASKS_AHEAD_PER_WORKER = 4
# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# loky would take a growing cache for a leak, and replace its worker over and over.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_function: Callable[[Any], Any]


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of a task that twice took its worker down, or ran out of time."""

    reason: str


def worker_count(requested: int | None) -> int:
    """By default the cores this process may use, minding affinity and container limits."""
    if requested is not None and requested < 1:
        raise UsageError(f"workers must be at least 1, not {requested}")
    return requested or int(loky.cpu_count())


def _start_worker(function: Callable[[Any], Any], parent_pid: int) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means

    def leave_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run(task: Any) -> Any:
    return _function(task)


class _Lane:
    """One worker with one task at a time, so that a crash can be laid at that task's door."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._executor: Any = None
        self._lock = threading.Lock()
        self._closed = False

    def call(self, task: Any, timeout_seconds: float | None) -> Any:
        for _ in range(2):  # the first death may not be the task's fault
            with self._lock:
                if self._closed:
                    return Crash("the job was stopped")
                self._executor = self._executor or loky.ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=(self._function, os.getpid()), env=_ENVIRONMENT
                )
                future = self._executor.submit(_run, task)
            try:
                return future.result(timeout_seconds)
            except TerminatedWorkerError:
                self.stop()
            except TimeoutError:
                self.stop()
                return Crash(f"no result after {timeout_seconds:.0f} s")
        return Crash("the worker process died twice on it")

    def stop(self, *, for_good: bool = False, kill: bool = True) -> None:
        with self._lock:
            self._closed |= for_good
            if self._executor:
                self._executor.shutdown(kill_workers=kill)
                self._executor = None


class Workers(Generic[Task, Result]):
    """Each worker gets its own copy of `function` once, so a callable object can keep state between tasks."""

    def __init__(
        self, function: Callable[[Task], Result], count: int, timeout_seconds: Callable[[Task], float] | None = None
    ) -> None:
        self.count = count
        self._timeout_seconds = timeout_seconds
        self._lanes = [_Lane(function) for _ in range(count)]
        self._idle: SimpleQueue[_Lane] = SimpleQueue()
        for lane in self._lanes:
            self._idle.put(lane)
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for lane in self._lanes:
            lane.stop(for_good=True, kill=error_type is not None)

    def call(self, task: Task) -> Result | Crash:
        lane = self._idle.get()
        try:
            result: Result | Crash = lane.call(task, self._timeout_seconds(task) if self._timeout_seconds else None)
            return result
        finally:
            self._idle.put(lane)

    def map(
        self, tasks: Iterable[Task], *, ahead: int = _TASKS_AHEAD_PER_WORKER
    ) -> Iterator[tuple[Task, Result | Crash]]:
        """Raise `ahead`, the results held per worker, where they are small and tasks differ widely in length."""
        pending: deque[tuple[Task, Future[Result | Crash]]] = deque()
        for task in tasks:
            pending.append((task, self._threads.submit(self.call, task)))
            while pending and (len(pending) >= ahead * self.count or pending[0][1].done()):
                done, future = pending.popleft()
                yield done, future.result()
        while pending:
            done, future = pending.popleft()
            yield done, future.result()
