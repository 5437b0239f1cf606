"""Videos with a label file: their clean shots, and a model's mistakes on them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from engine.jobs.run import Job, Task, gather, results
from engine.jobs.state import State
from engine.wiring.detection import detect_all, file_tasks
from engine.wiring.inputs import Paths, as_paths, list_videos
from engine.wiring.label_sets import HELD_OUT_SPLITS, read_labels
from trainer.detect.shots import Mined, labelled_shots
from trainer.models.choice import ModelChoice
from trainer.scoring.comparison import compare
from trainer.scoring.mistakes import Mistakes, mistakes_in
from transitions.dataset.record import TRAINING_SPLITS
from transitions.errors import InputError, UsageError, log
from transitions.labels import VideoLabels
from transitions.video.reader import duration_seconds


class Labelled(NamedTuple):
    """Both go by id."""

    labels: dict[str, VideoLabels]
    paths: dict[str, Path]


def read_labelled(videos: Paths, label_file: Path, split: str | None = None, *, is_held_out: bool = False) -> Labelled:
    """The `videos` that `label_file` names. It must name no others; those that it leaves out are logged.

    It may be in any format that `read_labels` takes. Of one that has splits, by default the one to train on is
    taken, or if `is_held_out` the one to test on.
    """
    places = as_paths(videos)
    preferred = HELD_OUT_SPLITS if is_held_out else TRAINING_SPLITS
    found = read_labels(label_file, places[0] if len(places) == 1 else None, split, preferred=preferred)
    if found.dataset:
        raise UsageError(
            f"{label_file} is a dataset, which has its own videos; name it as `dataset`, or without labels"
        )
    if found.split == "test" and not is_held_out:
        raise UsageError(f"{label_file} has only a test split, which is never trained on")
    labels = found.labels
    paths = {name: path for name, path in found.videos.items() if isinstance(path, Path)} or list_videos(places)
    if not labels:
        raise InputError(label_file, "names no videos")
    if missing := sorted(labels.keys() - paths.keys()):
        raise InputError(label_file, f"{len(missing)} of its videos are not among those given, such as '{missing[0]}'")
    if unlabelled := sorted(paths.keys() - labels.keys()):
        log.info("%s leaves out %d videos, such as '%s'.", label_file, len(unlabelled), unlabelled[0])
    return Labelled(labels, {name: path for name, path in paths.items() if name in labels})


def with_durations(videos: Labelled) -> Labelled:
    """Measures those of the `videos` whose labels give no duration."""
    untimed = {name: videos.paths[name] for name, labels in videos.labels.items() if not labels.duration}
    for task, seconds in results(Job(duration_seconds, file_tasks(untimed)), None):
        videos.labels[task.key].duration = seconds
    return videos


def _clean_shots(path_and_labels: tuple[Path, VideoLabels]) -> Mined:
    return labelled_shots(*path_and_labels)


def clean_shots(videos: Labelled, workers: int | None, skipped: list[InputError]) -> dict[Path, Mined]:
    """The stretches that the labels of `videos` leave clean; failures are added to `skipped`."""
    paths = {str(path.absolute()): path for path in videos.paths.values()}
    tasks = (
        Task(str(path.absolute()), (path, videos.labels[name]), path, videos.labels[name].model_dump())
        for name, path in videos.paths.items()
    )
    with State.cached("labelled") as state:
        outcome = gather(Job(_clean_shots, tasks, None, Mined, title="Reading shots", total=len(paths)), workers, state)
    skipped += outcome.failures.values()
    return {paths[key]: mined for key, mined in outcome.results.items()}


def find_mistakes(videos: Labelled, choice: ModelChoice, workers: int | None) -> Mapping[Path, Mistakes]:
    """Where the model `choice` is wrong in each of `videos` that can be read."""
    keys = {name: str(path.absolute()) for name, path in videos.paths.items()}
    files = {key: videos.paths[name] for name, key in keys.items()}
    with State.cached("mistakes") as state:
        found = detect_all(file_tasks(files), len(files), choice, choice.windowing(), workers, state).videos
    predicted = {name: found[key].labels for name, key in keys.items() if key in found}
    compared = compare({name: videos.labels[name] for name in predicted}, predicted)
    return {videos.paths[name]: mistakes_in(video) for name, video in compared.items()}
