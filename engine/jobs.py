"""The one job runner: maps a function over tasks in worker processes, in order, with few tasks in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import cloudpickle
import loky

from engine.lanes import Crash, Lane, ProcessLane
from engine.paths import nearest_existing
from trainer.extras import require_extra
from transitions.errors import UsageError
from transitions.storage import is_remote

if TYPE_CHECKING:
    from engine.cluster import Cluster

Task = TypeVar("Task")
Result = TypeVar("Result")

_TASKS_AHEAD_PER_WORKER = 4
_FOLDERS_TO_CHECK = 500
_cluster: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)


@contextmanager
def on_ray(address: str | None, paths: Iterable[str | Path | None]) -> Iterator[None]:
    """With an address, all `Workers` made inside run on that cluster. Its nodes must see `paths`."""
    if address is None:
        yield
        return
    require_extra("ray")
    from engine.cluster import connected

    shared = {nearest_existing(Path(path)) for path in paths if path and not is_remote(path)}
    with connected(address, sorted(shared), worker_count(None)) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def require_on_nodes(files: Iterable[Path]) -> None:
    """A file from each folder stands for the others, since it is whole disks that a node lacks."""
    if cluster := _cluster.get():
        by_folder = list({file.parent: file for file in files}.values())
        cluster.require(file.absolute() for file in by_folder[:: 1 + len(by_folder) // _FOLDERS_TO_CHECK])


def is_on_ray() -> bool:
    return _cluster.get() is not None


def worker_count(requested: int | None) -> int:
    """By default the cluster's cores, or those that this process may use, minding affinity and container limits."""
    if requested is not None and requested < 1:
        raise UsageError(f"workers must be at least 1, not {requested}")
    cluster = _cluster.get()
    return requested or (cluster.cores if cluster else int(loky.cpu_count()))


class Workers(Generic[Task, Result]):
    """Each worker gets its own copy of `function` once, so a callable object can keep state between tasks."""

    def __init__(
        self, function: Callable[[Task], Result], count: int, timeout_seconds: Callable[[Task], float] | None = None
    ) -> None:
        self.count = count
        self._timeout_seconds = timeout_seconds
        cluster, pickled = _cluster.get(), cloudpickle.dumps(function)
        self._lanes: list[Lane] = (
            cluster.lanes(pickled, count) if cluster else [ProcessLane(pickled) for _ in range(count)]
        )
        self._idle: SimpleQueue[Lane] = SimpleQueue()
        for lane in self._lanes:
            self._idle.put(lane)
        self._threads = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for lane in self._lanes:
            lane.close(kill=error_type is not None)
        self._threads.shutdown()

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
