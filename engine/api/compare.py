"""`engine eval`."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

from engine.jobs.state import State
from engine.wiring.detection import detect_all, file_tasks
from engine.wiring.earlier import kept_detections
from engine.wiring.inputs import Paths, as_paths, list_videos
from trainer.detect.clean import unclean_spans
from trainer.detect.detection import Detection
from trainer.models.choice import ModelChoice
from trainer.scoring.comparison import require_same_ids
from trainer.scoring.report import SUMMARY_FILE, Report, score, table_names
from transitions.errors import EngineError, UsageError
from transitions.io.outputs import Outputs, sidecar
from transitions.io.storage import local_path
from transitions.labels import VideoLabels, format_label_file, read_label_file

_PREDICTIONS_FILE = "predictions.json"


def compare(
    truth: str | Path,
    *,
    predictions: Paths = (),
    videos: str | Path | None = None,
    models: Paths = (),
    out: str | Path | None = None,
    ignore_types: Collection[str] = (),
    prompt_file: str | Path | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> list[Report]:
    """Scores one or more methods with the STD metric: first the `predictions`, then the `models`.

    Args:
        truth: The label file to score against.
        predictions: Label files with the same ids.
        videos: The folder to run the models on.
        models: Each a trained model's folder, "bundled" or "scenedetect". With `videos`, by default the bundled one.
        out: A folder for the scores. With several methods, each has its summary.json in its own subfolder.
        ignore_types: True transitions of these types count as ignore spans.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        window_seconds: How much a model sees at once; by default 10, or a vision-language model's own.
        stride_seconds: From one window to the next; by default 90% of one.
        workers: How many videos to examine at once; by default one for each core.
        overwrite: Replace files in `out` that this function did not write, or that have been edited since.
    """
    label_files, named_models = as_paths(predictions), [models] if isinstance(models, str | Path) else list(models)
    if not videos and (named_models or not label_files):
        raise UsageError("give --predictions, or --videos with an optional --model")
    choices = [ModelChoice(model, prompt_file) for model in named_models or ["bundled"]] if videos else []
    truth_file, true = Path(truth).resolve(), read_label_file(Path(truth))
    types = {segment.transition_type for labels in true.values() for segment in labels.segments}
    if unknown := set(ignore_types) - types:
        raise UsageError(f"{truth} has no transition of the type '{min(unknown)}'")
    # The STD package calls every subset's file ground_truth.json, and names the folder.
    dataset_name = truth_file.parent.name if truth_file.stem == "ground_truth" else truth_file.stem
    names = _distinct([*(path.stem for path in label_files), *(Path(str(c.model)).resolve().name for c in choices)])
    places = {name: f"{name}/" if names[1:] else "" for name in names}
    model_names = names[len(label_files) :]
    outputs = Outputs(local_path(out), "eval", overwrite) if out else None
    if outputs:
        outputs.check(*(places[name] + _PREDICTIONS_FILE for name in model_names))
        for name in names:
            outputs.check(places[name] + SUMMARY_FILE, *table_names(name, dataset_name))

    reports = []
    for name, path in zip(names, label_files):
        predicted = read_label_file(path)
        with kept_detections(path) as detection_of:
            found = {video: detection_of(video, labels) for video, labels in predicted.items()}
        reports.append(score(true, predicted, name, None, ignore_types, _left_out(found)))
    files = list_videos(videos) if videos else {}
    for name, choice in zip(model_names, choices):
        require_same_ids(true, files)
        kept, windowing = places[name] + _PREDICTIONS_FILE, choice.windowing(window_seconds, stride_seconds)
        with State(sidecar(outputs.folder / kept, ".progress") if outputs else None) as state:
            result = detect_all(file_tasks(files), len(files), choice, windowing, workers, state)
        if result.skipped:
            raise EngineError(f"{len(result.skipped)} of the videos could not be read, so there is no fair score")
        predicted = {video: detection.labels for video, detection in result.videos.items()}
        if outputs:
            outputs.write(kept, format_label_file(predicted))
        reports.append(score(true, predicted, name, result.run_seconds, ignore_types, _left_out(result.videos)))
    if outputs:
        for report in reports:
            for file, text in report.files(dataset_name, places[report.method_name] + SUMMARY_FILE).items():
                outputs.write(file, text)
    return reports


def _left_out(videos: Mapping[str, Detection]) -> dict[str, VideoLabels]:
    """What `split` would cut away."""
    return {name: VideoLabels(duration=found.duration, segments=unclean_spans(found)) for name, found in videos.items()}


def _distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number."""
    distinct: list[str] = []
    for name in names:
        candidates = (f"{name}-{number}" if number > 1 else name for number in count(1))
        distinct.append(next(candidate for candidate in candidates if candidate not in distinct))
    return distinct
