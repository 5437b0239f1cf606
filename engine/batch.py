"""Jobs that do one thing to each of many files: in parallel, resumably, and past bad files."""

import json
import multiprocessing
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.progress import note, progress_bar
from transitions.errors import EngineError, InputError
from transitions.files import digest, require_file

_RESULTS_AHEAD_PER_WORKER = 256
# Far slower than any real file decodes: a task that takes this long is stuck.
_PATIENCE_SECONDS, _PATIENCE_SECONDS_PER_MB = 900, 30

FileTask = Callable[[str, Path], Any]
"""Takes a file's name and path, and returns something that JSON can hold."""


class Journal:
    """Finished results, tied to the settings and to the file as it was."""

    def __init__(self, path: Path | None, settings: object) -> None:
        self._path, self._settings = path, digest(settings)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._named_errors():
            self._database = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT)")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise EngineError(f"{self._path}: progress cannot be saved ({error})") from None

    def key(self, name: str, path: Path) -> str:
        return digest([self._settings, name, str(path.resolve()), require_file(path), path.stat().st_mtime_ns])

    def get(self, key: str) -> Any:
        with self._named_errors():
            row = self._database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: Any) -> None:
        with self._named_errors():
            self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, json.dumps(value)))

    def close(self) -> None:
        self._database.close()


@dataclass
class Outcome:
    results: dict[str, Any] = field(default_factory=dict)
    """In the order of the files."""
    skipped: list[InputError] = field(default_factory=list)


@dataclass(frozen=True)
class _Guarded:
    task: FileTask

    def __call__(self, item: tuple[str, Path]) -> Any:
        try:
            return self.task(*item)
        except InputError as error:
            return error.with_traceback(None)


def patience_seconds(path: Path) -> float:
    return _PATIENCE_SECONDS + _PATIENCE_SECONDS_PER_MB * (path.stat().st_size if path.exists() else 0) / 1e6


def _results(task: FileTask, items: list[tuple[str, Path]], workers: int | None, patient: bool) -> Iterator[Any]:
    # A worker takes longer to start than a short clip to examine, and a DataLoader's worker may start none.
    if len(items) <= 1 or multiprocessing.current_process().daemon:
        yield from map(_Guarded(task), items)
        return
    from engine.jobs import Crash, Workers, worker_count

    timeout = None if patient else lambda item: patience_seconds(item[1])
    with Workers(_Guarded(task), min(worker_count(workers), len(items)), timeout) as pool:
        for (_, path), result in pool.map(items, ahead=_RESULTS_AHEAD_PER_WORKER):
            yield InputError(path, result.reason) if isinstance(result, Crash) else result


def run_batch(
    task: FileTask,
    files: Mapping[str, Path],
    journal: Journal,
    workers: int | None,
    description: str,
    *,
    patient: bool = False,
) -> Outcome:
    """Runs `task` on the files that the journal lacks, then closes the journal. A `patient` task never times out."""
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
        with progress_bar(len(files), "files", len(files) - len(items), description) as bar:
            for result, (name, _) in zip(_results(task, items, workers, patient), items):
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
