"""Jobs that do one thing to each of many files: in parallel, resumably, and past bad files."""

import multiprocessing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

from engine.jobs import Workers, is_on_ray, require_on_nodes, worker_count
from engine.journal import Journal
from engine.lanes import Crash
from engine.progress import note, progress_bar
from transitions.errors import InputError

_RESULTS_AHEAD_PER_WORKER = 256
# Far slower than any real file decodes: a task that takes this long is stuck.
_PATIENCE_SECONDS, _PATIENCE_SECONDS_PER_MB = 900, 30

Item = TypeVar("Item")
FileTask = Callable[[str, Path], Any]
"""Takes a file's name and path, and returns something that JSON can hold."""


@dataclass
class Outcome:
    results: dict[str, Any] = field(default_factory=dict)
    """In the order of the files."""
    skipped: list[InputError] = field(default_factory=list)


@dataclass(frozen=True)
class _Guarded(Generic[Item]):
    task: Callable[[Item], Any]

    def __call__(self, item: Item) -> Any:
        try:
            return self.task(item)
        except InputError as error:
            return error.with_traceback(None)


def map_files(
    task: Callable[[Item], Any],
    items: Sequence[Item],
    file_of: Callable[[Item], Path],
    workers: int | None,
    patience: float | None = 1,
) -> Iterator[Any]:
    """Each item's result, or the `InputError` that names its file if it failed, crashed or hung.

    `patience` multiplies the time that reading the file may take; None waits for ever.
    """

    def timeout_seconds(item: Item) -> float:
        size_mb = file_of(item).stat().st_size / 1e6 if file_of(item).exists() else 0
        return (patience or 0) * (_PATIENCE_SECONDS + _PATIENCE_SECONDS_PER_MB * size_mb)

    count = max(1, min(worker_count(workers), len(items)))
    with Workers(_Guarded(task), count, timeout_seconds if patience else None) as pool:
        for item, result in pool.map(items, ahead=_RESULTS_AHEAD_PER_WORKER):
            yield InputError(file_of(item), result.reason) if isinstance(result, Crash) else result


def run_batch(
    task: FileTask,
    files: Mapping[str, Path],
    journal: Journal,
    workers: int | None,
    description: str,
    *,
    patience: float | None = 1,
) -> Outcome:
    """Runs `task` on the files that the journal lacks, then closes the journal."""
    results: dict[str, Any] = {}
    keys = {}
    with closing(journal):
        for name, path in files.items():
            try:
                keys[name] = journal.key(name, path)
                results[name] = journal.get(keys[name])
            except InputError as error:
                results[name] = error
        items = [(name, files[name]) for name, result in results.items() if result is None]

        require_on_nodes(files[name] for name in keys)

        def call(item: tuple[str, Path]) -> Any:
            return task(*item)

        # A worker takes longer to start than a short clip to examine, and a DataLoader's worker may start none.
        here = (len(files) == 1 and not is_on_ray()) or multiprocessing.current_process().daemon
        made = map(_Guarded(call), items) if here else map_files(call, items, itemgetter(1), workers, patience)
        with progress_bar(len(files), "files", len(files) - len(items), description) as bar:
            for result, (name, _) in zip(made, items):
                results[name] = result
                if not isinstance(result, InputError):
                    journal.put(keys[name], result)
                bar.update()
    return Outcome(
        {name: result for name, result in results.items() if not isinstance(result, InputError)},
        [result for result in results.values() if isinstance(result, InputError)],
    )


def note_skipped(skipped: list[InputError], most: int | None = None) -> None:
    for error in skipped[:most]:
        note(f"Skipped {error}")
    if most is not None and len(skipped) > most:
        note(f"... and {len(skipped) - most:,} more")
