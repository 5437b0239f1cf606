"""`engine eval`."""

import gc
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from engine.jobs.run import Task
from engine.jobs.state import State
from engine.reports.comparison import comparison_page, error_strips
from engine.reports.filmstrip import draw_strips
from engine.reports.page import format_page
from engine.wiring.detection import detect_all
from engine.wiring.earlier import kept_detections
from engine.wiring.inputs import Paths, as_paths, list_videos
from engine.wiring.label_sets import LabelSet, aligned, read_labels, with_files
from engine.wiring.labelled import Labelled, with_durations
from trainer.detect.clean import unclean_spans
from trainer.detect.detection import Detection
from trainer.models.choice import ModelChoice
from trainer.scoring import comparison
from trainer.scoring.report import SUMMARY_FILE, Report, score, table_names
from trainer.scoring.std import TOLERANCES
from transitions.errors import EngineError, UsageError
from transitions.io.outputs import Outputs, sidecar
from transitions.io.storage import local_path
from transitions.labels import VideoLabels, format_label_file

_PREDICTIONS_FILE, _PAGE_FILE = "predictions.json", "report.html"


class _Method(NamedTuple):
    """Mappings go by the truth's ids."""

    name: str
    predicted: Mapping[str, VideoLabels]
    detections: Mapping[str, Detection]
    run_seconds: float | None = None


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Labels are many small objects with no cycles. Python would look through them all, over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compare(
    truth: str | Path,
    *,
    split: str | None = None,
    predictions: Paths = (),
    videos: str | Path | None = None,
    models: Paths = (),
    out: str | Path | None = None,
    ignore_types: Collection[str] = (),
    prompt_file: str | Path | None = None,
    windows_per_batch: int | None = None,
    window_seconds: float | None = None,
    stride_seconds: float | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> list[Report]:
    """Scores one or more methods with the STD metric: first the `predictions`, then the `models`.

    Args:
        truth: A label file, a table that `detect` wrote, one of our datasets, or anything that `relabel` reads.
        split: Of a truth that has several; by default test, or else val.
        predictions: Files or folders in any of those formats, or a vision-language model's raw answers.
        videos: Their folder, if the truth does not hold them.
        models: Each a trained model's folder, "bundled", "scenedetect" or "transnetv2". With no `predictions`, by
            default the bundled one.
        out: A folder for report.html and the scores. With several methods, each has its summary.json in a subfolder.
        ignore_types: True transitions of these types count as ignore spans.
        prompt_file: The prompt for a vision-language checkpoint that has none of its own.
        windows_per_batch: For a vision-language model; by default its own, or fewer if memory runs out.
        window_seconds: How much a model sees at once; by default 10, or a vision-language model's own.
        stride_seconds: From one window to the next; by default 90% of one.
        workers: How many videos to examine at once; by default one for each core.
        overwrite: Replace files in `out` that this function did not write, or that have been edited since.
    """
    label_files, named_models = as_paths(predictions), [models] if isinstance(models, str | Path) else list(models)
    choices = [
        ModelChoice(model, prompt_file, windows_per_batch)
        for model in named_models or ([] if label_files else ["bundled"])
    ]
    true = _read_truth(truth, videos, split, needs_videos=bool(choices))
    types = {segment.transition_type for labels in true.labels.values() for segment in labels.segments}
    if unknown := set(ignore_types) - types:
        raise UsageError(f"{truth} has no transition of the type '{min(unknown)}'")
    names = _names_of(label_files, choices)
    places = {name: f"{name}/" if names[1:] else "" for name in names}
    model_names = names[len(label_files) :]
    outputs = Outputs(local_path(out), "eval", overwrite) if out else None
    if outputs:
        outputs.check(_PAGE_FILE, *(places[name] + _PREDICTIONS_FILE for name in model_names))
        for name in names:
            outputs.check(places[name] + SUMMARY_FILE, *table_names(name, true.name))

    methods = [_read_method(name, path, true) for name, path in zip(names, label_files)]
    for name, choice in zip(model_names, choices):
        kept, windowing = places[name] + _PREDICTIONS_FILE, choice.windowing(window_seconds, stride_seconds)
        with State(sidecar(outputs.folder / kept, ".progress") if outputs else None) as state:
            result = detect_all(_tasks(true), len(true.labels), choice, windowing, workers, state)
        if result.skipped:
            raise EngineError(f"{len(result.skipped)} of the videos could not be read, so there is no fair score")
        predicted = {video: detection.labels for video, detection in result.videos.items()}
        methods.append(_Method(name, predicted, result.videos, result.run_seconds))
        if outputs:
            outputs.write(kept, format_label_file(predicted))
    _fill_in_durations(true, methods)
    reports = [_score(true, method, ignore_types) for method in methods]
    if outputs:
        for report in reports:
            for file, text in report.files(true.name, places[report.method_name] + SUMMARY_FILE).items():
                outputs.write(file, text)
        strips = []
        for method in methods if true.videos else ():
            compared = comparison.compare(true.labels, method.predicted, ignore_types)
            strips += error_strips(method.name, compared, true.videos)
        page = comparison_page(true.name, reports, bool(true.videos))
        outputs.write(_PAGE_FILE, format_page(page | {"strips": draw_strips(strips, true.dataset, workers)}))
    return reports


@_without_cycle_collection()
def _read_truth(truth: str | Path, videos: str | Path | None, split: str | None, *, needs_videos: bool) -> LabelSet:
    true = read_labels(truth, local_path(videos) if videos else None, split)
    if videos and not true.videos:
        files = list_videos(videos)
        if needs_videos and not true.split:
            comparison.require_same_ids(true.labels, files)
        true = with_files(true, files)
    if needs_videos and (missing := sorted(true.labels.keys() - true.videos.keys())):
        advice = "give their folder with --videos, or score --predictions"
        raise UsageError(f"{len(missing)} videos of {truth} are not at hand, such as '{missing[0]}'; {advice}")
    return true


def _names_of(label_files: Sequence[Path], choices: Sequence[ModelChoice]) -> list[str]:
    folders = [Path(str(choice.model)).resolve() for choice in choices]
    if len(label_files) + len(folders) > 1:  # every run calls its own model the same
        folders = [folder.parent if folder.name == "model" else folder for folder in folders]
    files = (path.stem if path.is_file() else path.resolve().name for path in label_files)
    return _distinct([*files, *(folder.name for folder in folders)])


@_without_cycle_collection()
def _read_method(name: str, path: Path, truth: LabelSet) -> _Method:
    found = read_labels(path, truth.folder, truth.split, truth=truth)
    own_ids = aligned(found, truth)
    with kept_detections(path) as detection_of:
        detections = {video: detection_of(own, found.labels[own]) for video, own in own_ids.items()}
    return _Method(name, {video: found.labels[own] for video, own in own_ids.items()}, detections)


def _tasks(truth: LabelSet) -> Iterator[Task[Path | bytes]]:
    for name, video in truth.videos.items():
        if isinstance(video, Path):
            yield Task(name, video, video, str(video.absolute()))
        elif truth.dataset:
            stamp = partial(tuple, [video["mp4_bytes"]])
            yield Task(name, truth.dataset.sample(video).mp4, None, video["json_sha256"], stamp)


def _fill_in_durations(truth: LabelSet, methods: Collection[_Method]) -> None:
    """Every method must be scored on the same ones. Where nothing gives one, a video lasts until its last span."""
    for name, labels in (each for each in truth.labels.items() if each[1].duration is None):
        others = [method.predicted[name] for method in methods if name in method.predicted]
        labels.duration = next((other.duration for other in others if other.duration is not None), None)
    files = {name: path for name, path in truth.videos.items() if isinstance(path, Path)}
    with_durations(Labelled({name: truth.labels[name] for name in files}, files))
    for name, labels in (each for each in truth.labels.items() if each[1].duration is None):
        sides = [labels, *(method.predicted[name] for method in methods if name in method.predicted)]
        last_seconds = max((comparison.ends(span)[1] for side in sides for span in side.segments), default=0)
        labels.duration = last_seconds + TOLERANCES[-1]


@_without_cycle_collection()
def _score(truth: LabelSet, method: _Method, ignore_types: Collection[str]) -> Report:
    found, candidates = method.detections, None
    left_out = {name: VideoLabels(duration=each.duration, segments=unclean_spans(each)) for name, each in found.items()}
    if any(each.doubts for each in found.values()):
        candidates = {name: VideoLabels(segments=each.candidates) for name, each in found.items()}
    return score(truth.labels, method.predicted, method.name, method.run_seconds, ignore_types, left_out, candidates)


def _distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number."""
    distinct: list[str] = []
    for name in names:
        candidates = (f"{name}-{number}" if number > 1 else name for number in count(1))
        distinct.append(next(candidate for candidate in candidates if candidate not in distinct))
    return distinct
