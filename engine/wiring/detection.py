"""Jobs that run a detector over videos."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from engine.jobs.progress import log_skipped
from engine.jobs.run import Gathered, Job, Task, gather
from engine.jobs.state import State
from engine.wiring.inputs import fingerprints_of
from trainer.detect.detection import Detection, timed_detection
from trainer.detect.shots import Mined, mine
from trainer.detect.windows import Windowing
from trainer.models.choice import ModelChoice
from transitions.errors import InputError, log

_FAULTS_TO_SHOW = 3


@dataclass(frozen=True)
class DetectResult:
    videos: dict[str, Detection]
    """By id. A file that could not be read is in `skipped` instead, never here with no segments."""
    skipped: list[InputError]
    run_seconds: float

    @property
    def complete(self) -> bool:
        """False if a file was skipped or damaged, or a window got no readable answer."""
        return not self.skipped and not any(detection.faults for detection in self.videos.values())


def gather_with_model(
    choice: ModelChoice, job: Job[Any, Any], workers: int | None, state: State | None
) -> Gathered[Any]:
    """`gather`, for a `job` whose work uses the model `choice`, which becomes part of its identity."""
    job = replace(job, identity=[job.identity, fingerprints_of(choice.files)])
    if choice.vlm_card:
        # One copy of a large model is all that memory holds. It uses every core itself, and may take any time.
        job, workers = replace(job, slowness=None, is_heavy=True), workers or 1
    return gather(job, workers, state)


def file_tasks(files: Mapping[str, Path]) -> Iterable[Task[Path]]:
    """A task for each of `files`, which go by key."""
    return (Task(key, path, path, str(path.absolute())) for key, path in files.items())


def log_faults(video: str | Path, faults: Sequence[str]) -> None:
    """Warns of what kept a `video` from being examined in full."""
    if faults:
        more = f"; and {len(faults) - _FAULTS_TO_SHOW} more" if faults[_FAULTS_TO_SHOW:] else ""
        log.warning("Warning: %s: %s%s", video, "; ".join(faults[:_FAULTS_TO_SHOW]), more)


def _using(function: Callable[..., Any], choice: ModelChoice, windowing: Windowing, video: Path | bytes) -> Any:
    return function(video, choice.detector, windowing)


def detect_all(
    tasks: Iterable[Task[Any]],
    total: int,
    choice: ModelChoice,
    windowing: Windowing,
    workers: int | None,
    state: State | None,
) -> DetectResult:
    """Runs the model `choice` on `total` `tasks`, each of which holds a video's path or bytes."""
    work = partial(_using, timed_detection, choice, windowing)
    job = Job(work, tasks, windowing, tuple[Detection, float], title="Detecting", total=total)
    outcome = gather_with_model(choice, job, workers, state)
    videos = {name: detection for name, (detection, _) in outcome.results.items()}
    for name, detection in videos.items():
        log_faults(name, detection.faults)
    skipped = list(outcome.failures.values())
    log_skipped(skipped)
    return DetectResult(videos, skipped, sum(seconds for _, seconds in outcome.results.values()))


def screen(
    paths: Iterable[Path], choice: ModelChoice, workers: int | None, skipped: list[InputError]
) -> dict[Path, Mined]:
    """The clean stretches of each file; failures are added to `skipped`.

    Results stay in the user's cache folder, so a file is examined once.
    """
    files = {str(path.absolute()): path for path in paths}
    work = partial(_using, mine, choice, choice.windowing())
    job = Job(work, file_tasks(files), result_type=Mined, title="Screening", total=len(files))
    with State.cached("screening") as state:
        outcome = gather_with_model(choice, job, workers, state)
    skipped += outcome.failures.values()
    return {files[key]: mined for key, mined in outcome.results.items()}
