"""Opens the data that a recipe names."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.jobs.run import Job, results
from engine.wiring.detection import file_tasks
from engine.wiring.footage import gather_footage
from engine.wiring.inputs import contents_of, list_videos
from trainer.training.labelled import DatasetSplit, LabelledFiles, LabelledVideos, MissingSplit
from trainer.training.mix import Batcher, ExampleSource, Mix, StoredSource, SynthesisSource
from trainer.training.recipe import Recipe, Synthesis, Videos
from transitions.dataset.leaks import require_apart
from transitions.dataset.reader import is_dataset
from transitions.errors import InputError, UsageError, log
from transitions.io.files import digest
from transitions.io.storage import locate
from transitions.labels import read_label_file
from transitions.picture import Size
from transitions.sources.cache import MemoryCache
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size
from transitions.video.reader import duration_seconds


class OpenSource(NamedTuple):
    examples: ExampleSource
    fingerprints: set[str]
    """Of its footage, and of what that was cut from."""
    identity: str
    """Changes when anything that it reads does."""


@dataclass(frozen=True)
class TrainingData:
    mix: Mix
    sources: dict[str, OpenSource]
    evaluation_sets: dict[str, LabelledVideos]


def locate_dataset(place: Path, name: str) -> Path:
    """The folder of the dataset at `place`, which a recipe calls `name`."""
    folder = locate(place)
    if not is_dataset(folder):
        synthetic = "synth" in f"{name} {folder.name}"
        command = "engine synth --effects all --n 2000 --shots FOOTAGE" if synthetic else "engine relabel DATASET"
        raise UsageError(f"there is no dataset in {folder}; make it with: {command} --out {folder}")
    return folder


def open_videos(name: str, settings: Videos) -> LabelledVideos:
    """A dataset's split, or the videos that a label file names; others in their folder are left alone."""
    if settings.dataset:
        return DatasetSplit(locate_dataset(settings.dataset, name), settings.split)
    assert settings.videos and settings.labels
    labels, paths = read_label_file(settings.labels), list_videos(settings.videos)
    if not labels:
        raise InputError(settings.labels, "names no videos")
    if missing := sorted(labels.keys() - paths.keys()):
        where = f"are not in {settings.videos}, such as '{missing[0]}'"
        raise InputError(settings.labels, f"{len(missing)} of its videos {where}")
    if unlabelled := sorted(paths.keys() - labels.keys()):
        log.info("%s leaves out %d videos, such as '%s'.", settings.labels, len(unlabelled), unlabelled[0])
    untimed = {video: paths[video] for video, entry in labels.items() if not entry.duration}
    for task, seconds in results(Job(duration_seconds, file_tasks(untimed)), None):
        labels[task.key].duration = seconds
    return LabelledFiles(labels, paths, contents_of(paths[video] for video in labels))


def _open_synthesis(settings: Synthesis, model_size: Size, seed: int, cache_bytes: int) -> OpenSource:
    preset, fps = load_settings(settings.preset, settings.config), parse_fps(settings.fps)
    footage = gather_footage(settings.shots, preset, fps, None, screened=settings.screen)
    if footage.skipped:
        log.warning("%d shots are left out, such as %s", len(footage.skipped), footage.skipped[0])
    size = parse_size(settings.size) if settings.size else model_size
    synthesiser = Synthesiser(
        preset, footage.shots, size, fps, effects=settings.effects, seed=seed, cache=MemoryCache(cache_bytes)
    )
    fingerprints = {each for shot in footage.shots for each in (shot.fingerprint, shot.source)}
    return OpenSource(SynthesisSource(synthesiser), fingerprints, digest([footage.identity, preset.model_dump()]))


def open_data(recipe: Recipe, batcher: Batcher) -> TrainingData:
    """The `recipe`'s sources, mixed into batches by `batcher`, and its evaluation sets."""
    used = recipe.data.used_sources
    weights = [source.weight for source in used.values()]
    sources = {}
    for name, settings in used.items():
        cache_bytes = int(recipe.data.cache_gb * 1e9 * settings.weight / sum(weights))
        if settings.synth:
            sources[name] = _open_synthesis(settings.synth, batcher.size, recipe.seed, cache_bytes)
        else:
            videos = open_videos(name, settings)
            stored = StoredSource(name, videos, recipe.data.weight_of_tier, cache_bytes)
            sources[name] = OpenSource(stored, videos.fingerprints, videos.identity)
    sets: dict[str, LabelledVideos] = {}
    for name, held_out in recipe.evaluation.sets.items():
        try:
            if held_out:
                sets[name] = open_videos(name, held_out)
        except MissingSplit as error:
            log.warning("The evaluation set '%s' is left out: %s", name, error)
    require_apart(
        {f"the source '{name}'": source.fingerprints for name, source in sources.items()},
        {f"the evaluation set '{name}'": videos.fingerprints for name, videos in sets.items()},
    )
    mix = Mix([source.examples for source in sources.values()], weights, batcher, recipe.seed, recipe.data.reuse)
    return TrainingData(mix, sources, sets)
