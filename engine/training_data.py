"""Opens the data that a recipe names."""

from dataclasses import dataclass
from pathlib import Path

from engine.footage import gather
from engine.progress import note
from trainer.training.labelled import DatasetSplit, LabelledFolder, LabelledVideos, MissingSplit
from trainer.training.mix import Batcher, ExampleSource, Mix, StoredSource, SynthesisSource
from trainer.training.recipe import Recipe, Synthesis, Videos
from transitions.dataset.reader import is_dataset
from transitions.errors import UsageError
from transitions.picture import Size
from transitions.sources.cache import MemoryCache
from transitions.storage import locate
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size


@dataclass(frozen=True)
class TrainingData:
    mix: Mix
    evaluation_sets: dict[str, LabelledVideos]
    footage: dict[str, list[str]]
    """What each source shows, to notice a change between runs."""


def locate_dataset(place: Path, name: str) -> Path:
    if not is_dataset(folder := locate(place)):
        synthetic = "synth" in f"{name} {folder.name}"
        command = "engine synth --effects all --n 2000 --shots FOOTAGE" if synthetic else "engine relabel DATASET"
        raise UsageError(f"there is no dataset in {folder}; make it with: {command} --out {folder}")
    return folder


def require_apart(training: dict[str, set[str]], held_out: dict[str, set[str]]) -> None:
    """Each maps a part's name to the fingerprints of its footage."""
    for name, trained in training.items():
        for other, tested in held_out.items():
            if shared := trained & tested:
                raise UsageError(
                    f"{len(shared)} source files are in both {name} and {other}; keep test footage out of training"
                )


def open_videos(name: str, settings: Videos) -> LabelledVideos:
    if settings.dataset:
        return DatasetSplit(locate_dataset(settings.dataset, name), settings.split)
    assert settings.videos and settings.labels
    return LabelledFolder(settings.videos, settings.labels)


def _synthesis(settings: Synthesis, model_size: Size, seed: int, cache_bytes: int) -> tuple[SynthesisSource, set[str]]:
    preset, fps = load_settings(settings.preset, settings.config), parse_fps(settings.fps)
    footage = gather(settings.shots, preset, fps, None, screen=settings.screen)
    if footage.skipped:
        note(f"{len(footage.skipped):,} shots are left out, such as {footage.skipped[0]}")
    size = parse_size(settings.size) if settings.size else model_size
    synthesiser = Synthesiser(
        preset, footage.shots, size, fps, effects=settings.effects, seed=seed, cache=MemoryCache(cache_bytes)
    )
    return SynthesisSource(synthesiser), {shot.fingerprint for shot in footage.shots}


def open_data(recipe: Recipe, batcher: Batcher) -> TrainingData:
    used = recipe.data.used_sources
    weights = [source.weight for source in used.values()]
    sources: list[ExampleSource] = []
    footage = {}
    for name, settings in used.items():
        cache_bytes = int(recipe.data.cache_gb * 1e9 * settings.weight / sum(weights))
        source: ExampleSource
        if settings.synth:
            source, footage[name] = _synthesis(settings.synth, batcher.size, recipe.seed, cache_bytes)
        else:
            videos = open_videos(name, settings)
            source, footage[name] = (
                StoredSource(name, videos, recipe.data.weight_of_tier, cache_bytes),
                videos.fingerprints(),
            )
        sources.append(source)
    sets: dict[str, LabelledVideos] = {}
    for name, held_out in recipe.evaluation.sets.items():
        try:
            sets |= {name: open_videos(name, held_out)} if held_out else {}
        except MissingSplit as error:
            note(f"The evaluation set '{name}' is left out: {error}")
    require_apart(
        {f"the source '{name}'": files for name, files in footage.items()},
        {f"the evaluation set '{name}'": videos.fingerprints() for name, videos in sets.items()},
    )
    return TrainingData(
        Mix(sources, weights, batcher, recipe.seed, recipe.data.reuse),
        sets,
        {name: sorted(files) for name, files in footage.items()},
    )
