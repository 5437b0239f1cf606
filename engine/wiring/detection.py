"""Jobs that run a detector over videos."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from engine.jobs.progress import log_skipped
from engine.jobs.run import Gathered, Job, Task, gather
from engine.jobs.state import State
from engine.wiring.inputs import fingerprints_of
from trainer.detect.detection import Detection, timed_detection
from trainer.detect.windows import Windowing
from trainer.models.choice import ModelChoice
from transitions.errors import InputError, UsageError, log

_FAULTS_TO_SHOW = 3


@dataclass(frozen=True)
class DetectResult:
    videos: dict[str, Detection]
    """By id. A file that could not be read is in `skipped` instead, never here with no segments."""
    skipped: list[InputError]
    """The first 10,000."""
    run_seconds: float
    counts: Counter[str] = field(default_factory=Counter)
    """Of the videos that are ok, damaged, failed and flagged, and of their transitions."""

    @property
    def complete(self) -> bool:
        """False if a file was skipped or damaged, or a window got no readable answer."""
        return not (self.skipped or self.counts["damaged"] or any(video.faults for video in self.videos.values()))


def check_threshold(threshold: float) -> float:
    if not 0 < threshold <= 1:
        raise UsageError(f"a threshold is a probability above 0, such as 0.5, not {threshold}")
    return threshold


def for_model(choice: ModelChoice, job: Job[Any, Any], workers: int | None) -> tuple[Job[Any, Any], int | None]:
    """A `job` whose work uses the model `choice`, which becomes part of its identity, and its number of `workers`."""
    job = replace(job, identity=[job.identity, fingerprints_of(choice.files)])
    if choice.vlm_card:
        # One copy of a large model is all that memory holds. It uses every core itself, and may take any time.
        return replace(job, slowness=None, is_heavy=True), workers or 1
    return replace(job, slowness=job.slowness and job.slowness * choice.slowness), workers


def gather_with_model(
    choice: ModelChoice, job: Job[Any, Any], workers: int | None, state: State | None
) -> Gathered[Any]:
    return gather(*for_model(choice, job, workers), state)


def file_tasks(files: Mapping[str, Path]) -> Iterable[Task[Path]]:
    """A task for each of `files`, which go by key."""
    return (Task(key, path, path, str(path.absolute())) for key, path in files.items())


def log_faults(video: str | Path, faults: Sequence[str]) -> None:
    """Warns of what kept a `video` from being examined in full."""
    if faults:
        more = f"; and {len(faults) - _FAULTS_TO_SHOW} more" if faults[_FAULTS_TO_SHOW:] else ""
        log.warning("Warning: %s: %s%s", video, "; ".join(faults[:_FAULTS_TO_SHOW]), more)


def _detect(choice: ModelChoice, windowing: Windowing, video: Path | bytes) -> tuple[Detection, float]:
    detection, seconds = timed_detection(video, choice.detector, windowing)
    return detection.without_scores(), seconds


def detect_all(
    tasks: Iterable[Task[Any]],
    total: int,
    choice: ModelChoice,
    windowing: Windowing,
    workers: int | None,
    state: State | None,
) -> DetectResult:
    """Runs the model `choice` on `total` `tasks`, each of which holds a video's path or bytes."""
    work = partial(_detect, choice, windowing)
    job = Job(work, tasks, windowing, tuple[Detection, float], title="Detecting", total=total)
    outcome = gather_with_model(choice, job, workers, state)
    videos = {name: detection for name, (detection, _) in outcome.results.items()}
    for name, detection in videos.items():
        log_faults(name, detection.faults)
    skipped = list(outcome.failures.values())
    log_skipped(skipped)
    return DetectResult(videos, skipped, sum(seconds for _, seconds in outcome.results.values()))
