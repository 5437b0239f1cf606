"""The one job runner. Every command that works through files or samples states a `Job`, and `run` does the rest.

For each task, in `_Run.finish`:

1. If its result is stored under the same identity, and its outputs are intact, that result is used.
2. Otherwise a worker runs it. An error, a crash or a hang is the failure of that task, and of no other.
3. Its outputs are put in place and its result is stored, at once, whatever other tasks are still at work.

Only what would fail every task stops the job: a full disk, a wrong call, an unusable model or a lost cluster.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import cloudpickle
import loky
from pydantic import TypeAdapter

from engine.jobs.local import STOPPED, Crash, ProcessWorker, ThreadWorker, Worker
from engine.jobs.progress import progress_bar
from engine.jobs.ray import current_cluster
from engine.jobs.state import State
from transitions.errors import InputError, UsageError, blamed_on
from transitions.io.files import digest, file_stamp
from transitions.version import code_version

# Far slower than any real file decodes: a task that takes this long is stuck.
TIMEOUT_SECONDS, TIMEOUT_SECONDS_PER_MB = 900, 30
_TASKS_AHEAD_PER_WORKER = 4


@dataclass(frozen=True)
class Task[Argument]:
    """One piece of a job.

    Attributes:
        key: Names it in the job's state, and in its failure if it has no file.
        argument: What the job's `work` is called with.
        file: The file that it reads. That is part of its identity, adds to its time limit, and names its failure.
        identity: Anything else that its result alone depends on, as JSON can hold it.
        stamp: For an input that is no local file: gives its size in bytes, and numbers that change when it does.
    """

    key: str
    argument: Argument
    file: Path | None = None
    identity: object = None
    stamp: Callable[[], tuple[int, ...]] | None = None


class WithFiles(NamedTuple):
    """What a task returns if it makes files. The runner moves each from its scratch file to its name."""

    result: Any
    files: Mapping[str, Path]
    """By their paths below the state's folder."""


@dataclass(frozen=True)
class Job[Argument, Result]:
    """What a command wants done.

    Attributes:
        work: Turns a task's argument into its result. Each worker gets its own copy once, so it can keep state.
        tasks: A stream, which is read only a few tasks ahead of the workers.
        identity: All that every result depends on, as JSON can hold it. The version of the code is added.
        result_type: For storing results as JSON.
        slowness: How many times as long as decoding its file a task may take; None for no limit.
        title: Of the progress bar, which shows only if there is one.
        total: The number of tasks, if it is known.
        in_order: Outcomes come in the order of the tasks, and not as they finish.
        substitute: Gives another task to try in place of one that failed.
        shared_paths: Besides its tasks' files, what every node of a cluster must see.
        is_heavy: Its workers hold much memory or a user's code, so they are not kept for the next job.
        in_threads: The work only reads bytes, so it needs no processes.
        stored_from_bytes: The result for a smaller file is quicker to make again than to store.
        is_kept: Whether a stored result still holds, where that depends on more than its own files.
    """

    work: Callable[[Argument], Result | WithFiles]
    tasks: Iterable[Task[Argument]]
    identity: object = None
    result_type: Any = Any
    slowness: float | None = 1
    title: str | None = None
    total: int | None = None
    in_order: bool = False
    substitute: Callable[[Task[Argument], InputError], Task[Argument]] | None = None
    shared_paths: Sequence[Path] = ()
    is_heavy: bool = False
    in_threads: bool = False
    stored_from_bytes: int = 0
    is_kept: Callable[[Result], bool] | None = None


@dataclass
class Gathered[Result]:
    """A whole job's outcomes, by key, in the order of its tasks."""

    results: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, InputError] = field(default_factory=dict)


class Stopper:
    """Lets another thread stop a job at once. Its unfinished tasks then fail, or it raises a `RuntimeError`."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._workers: Sequence[Worker] = ()

    def stop(self) -> None:
        self.is_stopped = True
        for worker in self._workers:
            worker.close(keep=False)

    def watch(self, workers: Sequence[Worker]) -> None:
        self._workers = workers
        if self.is_stopped:
            self.stop()


def worker_count(requested: int | None) -> int:
    """By default the cluster's cores, or those that this process may use, minding affinity and container limits."""
    if requested is not None and requested < 1:
        raise UsageError(f"workers must be at least 1, not {requested}")
    cluster = current_cluster()
    return requested or (cluster.cores if cluster else int(loky.cpu_count()))


def run[Argument, Result](
    job: Job[Argument, Result], workers: int | None, state: State | None = None, stopper: Stopper | None = None
) -> Generator[tuple[Task[Argument], Result | InputError]]:
    """Yields each task with its result or its failure.

    Args:
        job: What to do.
        workers: How many tasks to run at once.
        state: Where results are kept. With None, nothing is reused.
        stopper: For a job that runs in the background.
    """
    count = worker_count(workers)
    running, threads = _Run(job, count, state), ThreadPoolExecutor(count)
    has_finished = False
    if stopper:
        stopper.watch(running.workers)
    try:
        with progress_bar(job.total, job.title) as bar:
            for outcome in _outcomes(threads, running.finish, job.tasks, count, job.in_order):
                bar.update()
                yield outcome
        has_finished = True
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in running.workers:
            worker.close(keep=has_finished and not job.is_heavy)
        threads.shutdown()


def results[Argument, Result](
    job: Job[Argument, Result], workers: int | None
) -> Generator[tuple[Task[Argument], Result]]:
    """`run`, for a job that is of no use unless every task succeeds: the first failure is raised."""
    with closing(run(job, workers)) as outcomes:
        for task, outcome in outcomes:
            if isinstance(outcome, InputError):
                raise outcome
            yield task, outcome


def gather[Result](job: Job[Any, Result], workers: int | None, state: State | None = None) -> Gathered[Result]:
    """`run`, for a caller that needs all the outcomes at once."""
    keys: list[str] = []

    def noted() -> Iterator[Task[Any]]:
        for task in job.tasks:
            keys.append(task.key)
            yield task

    outcomes = {task.key: outcome for task, outcome in run(replace(job, tasks=noted()), workers, state)}
    gathered: Gathered[Result] = Gathered()
    for key in keys:
        if isinstance(outcome := outcomes[key], InputError):
            gathered.failures[key] = outcome
        else:
            gathered.results[key] = outcome
    return gathered


def _outcomes(
    threads: ThreadPoolExecutor, finish: Callable[[Any], Any], tasks: Iterable[Any], workers: int, in_order: bool
) -> Iterator[Any]:
    """Maps `finish` over `tasks`, with few of them in flight."""
    ready: SimpleQueue[Future[Any]] = SimpleQueue()
    in_flight = 0
    for task in tasks:
        future = threads.submit(finish, task)
        if in_order:
            ready.put(future)
        else:
            future.add_done_callback(ready.put)
        in_flight += 1
        if in_flight == workers * _TASKS_AHEAD_PER_WORKER:
            in_flight -= 1
            yield ready.get().result()
    for _ in range(in_flight):
        yield ready.get().result()


@dataclass(frozen=True)
class _Guarded:
    """In the worker: turns an error into a failure, which unlike many an error can be sent back."""

    work: Callable[[Any], Any]

    def __call__(self, named: tuple[str, Any]) -> Any:
        name, argument = named
        try:
            with blamed_on(name):
                return self.work(argument)
        except InputError as error:
            return InputError(error.file, error.reason)


class _Run[Argument, Result]:
    """A job's workers and state."""

    def __init__(self, job: Job[Argument, Result], count: int, state: State | None) -> None:
        self._job, self._state, self._cluster = job, state, None if job.in_threads else current_cluster()
        self._identity = digest([job.identity, code_version()]) if state else ""
        self._json: TypeAdapter[Result] = TypeAdapter(job.result_type)
        work = _Guarded(job.work)
        self.workers: Sequence[Worker]
        if job.in_threads:
            self.workers = [ThreadWorker(work)] * count
        elif self._cluster:
            self.workers = self._cluster.workers(cloudpickle.dumps(work), count, job.shared_paths)
        else:
            pickled = cloudpickle.dumps(work)
            self.workers = [ProcessWorker(pickled) for _ in range(count)]
        self._idle = deque(self.workers)

    def finish(self, task: Task[Argument]) -> tuple[Task[Argument], Result | InputError]:
        """Runs in a thread of its own."""
        try:
            with blamed_on(task.file or task.key):
                return task, self._result(task)
        except InputError as error:
            if self._job.substitute is None or error.reason == STOPPED.reason:
                return task, error.with_traceback(None)
            return self.finish(self._job.substitute(task, error))

    def _result(self, task: Task[Argument]) -> Result:
        stamp = file_stamp(task.file) if task.file else task.stamp() if task.stamp else (0,)
        if self._state is None or stamp[0] < self._job.stored_from_bytes:
            return self._call(task, stamp[0])
        identity = digest([self._identity, task.identity, stamp])
        entry = self._state.get(task.key)
        if entry.identity == identity and self._state.is_intact(entry.outputs):
            stored = self._json.validate_python(entry.result)
            if self._job.is_kept is None or self._job.is_kept(stored):
                return stored
        if entry.identity:  # out of date, also if the task now fails
            self._state.put(task.key, entry._replace(identity=""))
        made = self._call(task, stamp[0])
        result, files = made if isinstance(made, WithFiles) else (made, {})
        self._state.record(task.key, identity, self._json.dump_python(result, mode="json"), files)
        return result

    def _call(self, task: Task[Argument], size_bytes: int) -> Any:
        name, slowness = str(task.file or task.key), self._job.slowness
        timeout_seconds = slowness and slowness * (TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MB * size_bytes / 1e6)
        worker = self._idle.pop()  # there are as many as threads; the one used last is warm
        try:
            outcome = worker.call((name, task.argument), timeout_seconds, task.file)
        finally:
            self._idle.append(worker)
        if isinstance(outcome, Crash):
            raise InputError(name, outcome.reason)
        if isinstance(outcome, InputError):
            raise outcome
        return outcome
