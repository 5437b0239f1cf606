"""`engine detect`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.batch import note_skipped, run_batch
from engine.exports import WRITERS
from engine.jobs import on_ray
from engine.journal import Journal
from engine.paths import Paths, as_paths, output_file
from engine.progress import note
from trainer.detection import Detection, timed_detection
from trainer.models import ModelChoice
from trainer.windows import Windowing
from transitions.errors import InputError
from transitions.sources.listing import videos_by_id


@dataclass(frozen=True)
class DetectResult:
    videos: dict[str, Detection]
    """By id. A file that could not be read is in `skipped` instead, never here with no segments."""
    skipped: list[InputError]
    run_seconds: float

    @property
    def complete(self) -> bool:
        return not self.skipped and not any(detection.problems for detection in self.videos.values())


@dataclass(frozen=True)
class _Detect:
    choice: ModelChoice
    windowing: Windowing

    def __call__(self, name: str, path: Path) -> dict[str, Any]:
        detection, seconds = timed_detection(path, self.choice.detector, self.windowing)
        return {"detection": detection.model_dump(), "seconds": seconds}


def progress_file(out: Path) -> Path:
    return out.with_name(f".{out.name}.progress")


def note_damage(path: Path, detection: Detection) -> None:
    if faults := detection.damage + detection.problems:
        note(f"Warning: {path}: {'; '.join(faults[:3])}" + f"; and {len(faults) - 3} more" * (len(faults) > 3))


def detect_files(
    files: dict[str, Path],
    choice: ModelChoice,
    windowing: Windowing,
    workers: int | None,
    journal_path: Path | None = None,
) -> DetectResult:
    journal = Journal(journal_path, [choice.digest, windowing])
    outcome = run_batch(
        _Detect(choice, windowing), files, journal, choice.workers(workers), "Detecting", patience=choice.patience
    )
    videos = {name: Detection.model_validate(result["detection"]) for name, result in outcome.results.items()}
    for name, detection in videos.items():
        note_damage(files[name], detection)
    note_skipped(outcome.skipped)
    return DetectResult(videos, outcome.skipped, sum(result["seconds"] for result in outcome.results.values()))


def detect(
    videos: Paths,
    *,
    out: str | Path | None = None,
    model: str | Path | None = None,
    prompt_file: str | Path | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> DetectResult:
    """Finds the transitions in videos and folders. With `out` (.json, .csv, .otio or .edl), a stopped run resumes."""
    path = output_file(out, WRITERS) if out else None
    files, choice = videos_by_id(as_paths(videos)), ModelChoice(model, prompt_file)
    windowing = choice.windowing(window_seconds, stride_seconds)
    with on_ray(ray, [choice.folder]):
        result = detect_files(files, choice, windowing, workers, path and progress_file(path))
    if path:
        if result.videos:
            WRITERS[path.suffix.lower()](path, result.videos, files)
        if not result.skipped or not result.videos:
            progress_file(path).unlink()
    return result
