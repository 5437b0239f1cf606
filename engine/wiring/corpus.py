"""Runs a job over a corpus, and hands back its outcomes in the corpus's order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from engine.jobs.ray import current_cluster
from engine.jobs.run import Job, Task, run, worker_count
from engine.jobs.state import State
from engine.wiring.detection import for_model, log_faults
from engine.wiring.inputs import Paths, probe
from trainer.models.choice import ModelChoice
from transitions.corpus.entries import Corpus, Entries, Entry, as_names
from transitions.dataset.part import Part
from transitions.errors import InputError, log

_MOST_LOGGED, _MOST_KEPT = 100, 10_000


def open_corpus(inputs: Paths, column: str | None = None, part: str | None = None) -> Corpus:
    return Corpus(as_names(inputs), probe, column, Part.parse(part) if part else None)


@dataclass
class Tally:
    """How a job's videos fared. Beyond the first few, faults are only counted, so that memory stays flat."""

    counts: Counter[str] = field(default_factory=Counter)
    """By status: ok, damaged or failed."""
    skipped: list[InputError] = field(default_factory=list)

    def note(self, entry: Entry, faults: InputError | list[str]) -> str:
        """Counts and logs one video, and returns its status."""
        status = "failed" if isinstance(faults, InputError) else "damaged" if faults else "ok"
        self.counts[status] += 1
        if isinstance(faults, InputError) and len(self.skipped) < _MOST_KEPT:
            self.skipped.append(faults)
        if status != "ok" and self.counts[status] == _MOST_LOGGED + 1:
            log.warning("Further %s videos are only counted.", status)
        elif self.counts[status] <= _MOST_LOGGED:
            if isinstance(faults, InputError):
                log.warning("Skipped %s", faults)
            else:
                log_faults(entry.place.name, faults)
        return status


def task_of(entry: Entry, argument: Any, key: str | None = None, identity: object = None) -> Task[Any]:
    """A task that reads the `entry`'s video. Its key is by default the entry's id."""
    place = entry.place

    def stamp() -> tuple[int, ...]:
        if entry.fault:
            raise InputError(place.name, entry.fault)
        return place.stamp()

    return Task(key or entry.id, argument, None if entry.fault else place.path, identity, stamp)


def run_over(
    corpus: Entries,
    task_for: Callable[[Entry], Task[Any] | None],
    job: Job[Any, Any],
    choice: ModelChoice | None,
    workers: int | None,
    state: State | None,
) -> Iterator[tuple[Entry, Any]]:
    """Each entry that has a task, with its result or its `InputError`. A slow video holds up no worker."""
    running: dict[int, tuple[int, Entry]] = {}
    finished: dict[int, tuple[Entry, Any]] = {}
    numbers, next_number = count(), 0

    def tasks() -> Iterator[Task[Any]]:
        for entry in corpus:
            if task := task_for(entry):
                running[id(task)] = next(numbers), replace(entry, place=replace(entry.place, data=None))
                yield task

    job = replace(job, tasks=tasks(), total=_total(corpus))
    job, workers = for_model(choice, job, workers) if choice else (job, workers)
    for task, outcome in run(job, workers, state):
        number, entry = running.pop(id(task))
        finished[number] = entry, outcome
        while next_number in finished:
            yield finished.pop(next_number)
            next_number += 1


def cores_per_video(corpus: Entries, workers: int | None) -> int:
    """Where there are fewer videos than `workers`, each gets several cores. A task on Ray has one."""
    total = _total(corpus)
    return max(1, worker_count(workers) // total) if total and not current_cluster() else 1


def _total(corpus: Entries) -> int | None:
    return len(corpus) if isinstance(corpus, list) else corpus.total


def command_name(command: str, part: str | None) -> str:
    """What owns an output file. Two parts that are given the same one must not replace each other's."""
    return f"{command} --part {part.strip()}" if part else command


def files_of(corpus: Corpus) -> dict[str, Path]:
    """The videos that are local files, by id."""
    return {entry.id: entry.place.path for entry in corpus if entry.place.path and not entry.fault}
