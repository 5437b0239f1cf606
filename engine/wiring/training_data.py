"""Opens the data that a recipe names."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from engine.wiring.footage import gather_footage
from engine.wiring.inputs import contents_of
from engine.wiring.labelled import Labelled, find_mistakes, read_labelled, with_durations
from trainer.models.choice import ModelChoice
from trainer.training.hard_examples import around_mistakes
from trainer.training.labelled import DatasetSplit, LabelledFiles, LabelledVideos, MissingSplit
from trainer.training.mix import Batcher, ExampleSource, Mix, Piece, RecentPieces, StoredSource, SynthesisSource
from trainer.training.recipe import Recipe, Source, Synthesis, Videos
from transitions.dataset.leaks import require_apart
from transitions.dataset.reader import is_dataset
from transitions.errors import UsageError, log
from transitions.io.files import digest
from transitions.io.storage import locate
from transitions.picture import Size
from transitions.sources.cache import MemoryCache
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size


class OpenSource(NamedTuple):
    examples: ExampleSource
    fingerprints: set[str]
    """Of its footage, and of what that was cut from."""
    identity: str
    """Changes when anything that it reads does."""
    amount: str
    """How much footage it has, in words."""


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
        advice = f"set that to null, or make it with: {command} --out {folder}"
        raise UsageError(f"there is no dataset in {folder}, which the recipe calls '{name}'; {advice}")
    return folder


def open_videos(name: str, settings: Videos) -> LabelledVideos:
    """A dataset's split, or the videos that a label file names; others in their folder are left alone."""
    if settings.dataset:
        return DatasetSplit(locate_dataset(settings.dataset, name), settings.split)
    assert settings.videos and settings.labels
    labels, paths = with_durations(
        read_labelled(
            settings.videos, settings.labels, settings.given_split, is_held_out=not isinstance(settings, Source)
        )
    )
    return LabelledFiles(labels, paths, contents_of(paths[video] for video in labels))


def _open_stored(name: str, settings: Source, tier_weights: Mapping[int, float], cache: RecentPieces) -> OpenSource:
    videos, pieces = open_videos(name, settings), []
    if settings.mistakes_of:
        assert isinstance(videos, LabelledFiles)
        numbers = range(len(videos.tiers))
        labelled = Labelled({str(n): videos.answers(n) for n in numbers}, {str(n): videos.video(n) for n in numbers})
        mistakes = find_mistakes(labelled, ModelChoice(settings.mistakes_of), None)
        for number in (number for number in numbers if videos.video(number) in mistakes):
            pieces += [Piece(number, *span) for span in around_mistakes(mistakes[videos.video(number)])]
        if not pieces:
            raise UsageError(f"{settings.mistakes_of} makes no mistake in the source '{name}'; remove that source")
        log.info("The source '%s' has %d stretches with mistakes.", name, len(pieces))
    stored = StoredSource(name, videos, tier_weights, cache, pieces)
    amount = f"{len(videos.tiers):,} labelled videos, {videos.seconds.sum() / 60:,.1f} minutes"
    amount = f"{len(pieces):,} stretches with mistakes, of {amount}" if pieces else amount
    return OpenSource(stored, videos.fingerprints, digest([videos.identity, pieces]), amount)


def _open_synthesis(settings: Synthesis, model_size: Size, seed: int, cache: MemoryCache) -> OpenSource:
    preset, fps = load_settings(settings.preset, settings.config), parse_fps(settings.fps)
    footage = gather_footage(settings.shots, preset, fps, None, screened=settings.screen, labels=settings.labels)
    if footage.skipped:
        log.warning("%d shots are left out, such as %s", len(footage.skipped), footage.skipped[0])
    size = parse_size(settings.size) if settings.size else model_size
    synthesiser = Synthesiser(preset, footage.shots, size, fps, effects=settings.effects, seed=seed, cache=cache)
    fingerprints = {each for shot in footage.shots for each in (shot.fingerprint, shot.source)}
    identity = digest([footage.identity, preset.model_dump(exclude={"quantiser"})])  # nothing is encoded
    amount = f"Synthesis from {len(footage.shots):,} shots" if footage.shots else "Synthesis from built-in scenes"
    return OpenSource(SynthesisSource(synthesiser), fingerprints, identity, amount)


def open_data(recipe: Recipe, batcher: Batcher) -> TrainingData:
    """The `recipe`'s sources, mixed into batches by `batcher`, and its evaluation sets."""
    used = recipe.data.used_sources
    weights = [source.weight for source in used.values()]
    synthetic_share = sum(source.weight for source in used.values() if source.synth) / sum(weights)
    shot_cache = MemoryCache(int(recipe.data.cache_gb * 1e9 * synthetic_share))
    video_cache = RecentPieces(int(recipe.data.cache_gb * 1e9 * (1 - synthetic_share)))
    sources = {}
    for name, settings in used.items():
        if settings.synth:
            sources[name] = _open_synthesis(settings.synth, batcher.size, recipe.seed, shot_cache)
        else:
            sources[name] = _open_stored(name, settings, recipe.data.weight_of_tier, video_cache)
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
