"""Finds the clean stretches of footage. Results stay in the user's cache folder, so a file is examined once."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from engine.jobs.run import Job, Task
from engine.jobs.state import State
from engine.wiring.corpus import cores_per_video, run_over, task_of
from trainer.detect.clean import CAUTION
from trainer.detect.shots import Mined, mine
from trainer.models.choice import ModelChoice
from transitions.corpus.entries import Entries, Entry
from transitions.errors import InputError
from transitions.sources.places import Place


def _mine(choice: ModelChoice, threshold: float, cores: int, place: Place) -> Mined:
    with place.opened() as video:
        return mine(video, choice.detector, choice.windowing(), threshold, cores)


def _task_for(entry: Entry) -> Task[Place] | None:
    return None if entry.is_repeat and not entry.fault else task_of(entry, entry.place, entry.place.full_name)


def screen_corpus(
    corpus: Entries, choice: ModelChoice, threshold: float, workers: int | None
) -> Iterator[tuple[Entry, Mined | InputError]]:
    work = partial(_mine, choice, threshold, cores_per_video(corpus, workers))
    job = Job(work, (), threshold, Mined, title="Screening")
    with State.cached("screening") as state:
        yield from run_over(corpus, _task_for, job, choice, workers, state)


def screen(paths: Iterable[Path], workers: int | None, skipped: list[InputError]) -> dict[Path, Mined]:
    """The clean stretches of each file, by the bundled detector; failures are added to `skipped`."""
    entries = [Entry(str(path), Place(str(path)), str(path)) for path in paths]
    outcomes = list(screen_corpus(entries, ModelChoice(), CAUTION, workers))
    skipped += (outcome for _, outcome in outcomes if isinstance(outcome, InputError))
    return {Path(entry.path): outcome for entry, outcome in outcomes if isinstance(outcome, Mined)}
