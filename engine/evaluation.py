"""`engine eval`."""

from collections.abc import Collection
from pathlib import Path

from engine.detection import detect_files, progress_file
from trainer.models import ModelChoice
from trainer.scoring.comparison import require_same_ids
from trainer.scoring.report import Report, score
from transitions.errors import EngineError, UsageError
from transitions.labels import read_label_file, write_label_file
from transitions.sources.listing import videos_by_id
from transitions.storage import local_path


def evaluate(
    truth: str | Path,
    *,
    predictions: str | Path | None = None,
    videos: str | Path | None = None,
    model: str | Path | None = None,
    out: str | Path | None = None,
    ignore_types: Collection[str] = (),
    prompt_file: str | Path | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
) -> Report:
    """Scores a label file of predictions, or a model run on a folder of videos, against the label file `truth`."""
    if (predictions is None) == (videos is None) or (predictions and model):
        raise UsageError("give either --predictions, or --videos with an optional --model")
    out = out and local_path(out)
    true = read_label_file(Path(truth))
    types = {segment.transition_type for labels in true.values() for segment in labels.segments}
    if unknown := set(ignore_types) - types:
        raise UsageError(f"{truth} has no transition of the type '{min(unknown)}'")
    if predictions:
        report = score(true, read_label_file(Path(predictions)), Path(predictions).stem, None, ignore_types)
    else:
        files, kept = videos_by_id([Path(str(videos))]), Path(out, "predictions.json") if out else None
        require_same_ids(true, files)
        choice = ModelChoice(model, prompt_file)
        result = detect_files(
            files, choice, choice.windowing(window_seconds, stride_seconds), workers, kept and progress_file(kept)
        )
        if result.skipped:
            raise EngineError(f"{len(result.skipped)} of the videos could not be read, so there is no fair score")
        predicted = {name: detection.labels for name, detection in result.videos.items()}
        if kept:
            write_label_file(kept, predicted)
            progress_file(kept).unlink()
        report = score(true, predicted, Path(model or "bundled").resolve().name, result.run_seconds, ignore_types)
    if out:
        # The STD package calls every subset's file ground_truth.json, and names the folder.
        path = Path(truth).resolve()
        report.save(Path(out), path.parent.name if path.stem == "ground_truth" else path.stem)
    return report
