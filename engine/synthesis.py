"""`engine synth`: wires footage, the synthesiser, workers and the dataset writer together."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from engine.batch import note_skipped
from engine.footage import Footage, gather
from engine.forecast import Forecast, PlanStatistics
from engine.jobs import Crash, Workers, worker_count
from engine.paths import Paths
from engine.progress import note, progress_bar
from transitions.config import validate
from transitions.dataset.reader import Layout, Manifest
from transitions.dataset.record import Sample
from transitions.dataset.writer import SKIPPED_FILE, DatasetWriter, shard_name
from transitions.effects import Effect
from transitions.errors import EngineError, InputError, UsageError
from transitions.files import digest
from transitions.sources.cache import DiskCache
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Made, Synthesiser, parse_fps, parse_size
from transitions.video.encoder import Encoding

MAX_VIDEOS = 20_000_000
_TRIAL_VIDEOS = 8
_TRIAL_CACHE_SHARE = 0.02
_PLANS_FOR_FORECAST = 300
_PLANS_PER_TASK = 5000
_TAR_BYTES_PER_SAMPLE = 1600
_DISK_MARGIN = 1.1
_SKIPS_TO_SHOW = 10
_SECONDS_BEFORE_GIVING_UP = 600


@dataclass(frozen=True)
class SynthResult:
    folder: Path
    videos: int
    forecast: Forecast | None
    """None if there was nothing left to make."""
    skipped: dict[str, str]
    statistics: str = ""
    """The effect and length tables of a dry run."""


def synth(
    n: int,
    *,
    shots: Paths = (),
    screen: bool = True,
    out: str | Path = "data/synth",
    effects: str | Iterable[str] = "all",
    preset: str = "realistic",
    config: str | Path | Mapping[str, Any] | None = None,
    custom_effects: Sequence[Effect] = (),
    seed: int = 0,
    size: str | tuple[int, int] = "640x360",
    fps: str | float | Fraction = 25,
    crf: int | None = None,
    x264_preset: str | None = None,
    audio: bool = False,
    val_fraction: float = 0.0,
    format: Layout = "shards",
    shard_size: int = 250,
    workers: int | None = None,
    cache_gb: float = 32.0,
    dry_run: bool = False,
) -> SynthResult:
    """Writes a dataset of `n` labelled videos to `out`, or resumes or extends the one that is there."""
    for name, value, low, high in (
        ("n", n, 1, MAX_VIDEOS),
        ("seed", seed, 0, 2**63),
        ("val_fraction", val_fraction, 0, 0.9),
        ("shard_size", shard_size, 1, 100_000),
        ("cache_gb", cache_gb, 0, 10**6),
    ):
        if not low <= value <= high:
            raise UsageError(f"{name} must lie between {low} and {high:,}, not {value}")
    folder, frame_size, rate, count = Path(out), parse_size(size), parse_fps(fps), worker_count(workers)
    settings = load_settings(preset, config)
    encoding = validate(Encoding, {"crf": crf, "x264_preset": x264_preset}, "encoding")
    effects = effects if isinstance(effects, str) else ",".join(effects)
    options: dict[str, Any] = {"effects": effects, "custom_effects": custom_effects, "seed": seed}
    deck = Synthesiser(settings, [], frame_size, rate, **options).planner.deck  # fails early on a wrong effect
    if effects.strip().lower() != "all":
        note(f"Effects: {', '.join([*deck.shares, *deck.edge_shares])}")
    footage = gather(shots, settings, rate, count, screen=screen, without=folder)
    if not footage.shots:
        note("Using built-in procedural scenes. For real footage, pass --shots with a folder, files or a shot list.")
    synthesiser = Synthesiser(settings, footage.shots, frame_size, rate, val_fraction=val_fraction, **options)
    job = _Job(_Maker(synthesiser, encoding, audio), footage, n, folder, count, int(cache_gb * 1e9))
    if dry_run:
        return job.rehearse()
    identity = {
        "seed": seed,
        "size": str(frame_size),
        "fps": str(rate),
        "encoding": encoding.model_dump(),
        "audio": audio,
        "val_fraction": val_fraction,
        "shard_size": shard_size,
        "footage": _describe(footage),
        "preset": preset,
        "effects": deck.shares,
        "edge_effects": deck.edge_shares,
        "custom_effects": {effect.name: effect.source_digest for effect in custom_effects},
        "synthesis": settings.model_dump(),
    }
    manifest = validate(Manifest, {"command": "synth", "layout": format, "settings": identity}, "format")
    with DatasetWriter(folder, manifest) as writer:
        return job.run(writer, shard_size)


def _describe(footage: Footage) -> str:
    shots = [(shot.name, shot.fingerprint, shot.start_seconds, shot.end_seconds) for shot in footage.shots]
    return f"{len(shots)} shots, digest {digest(shots)}" if shots else "built-in scenes"


class _Order(NamedTuple):
    number: int
    shard: str = ""
    cache_bytes: int = 0
    first_attempt: int = 0


class _Delivery(NamedTuple):
    made: Made[Sample]
    seconds: float


@dataclass(frozen=True)
class _Maker:
    """What runs in each worker."""

    synthesiser: Synthesiser
    encoding: Encoding
    audio: bool

    def __call__(self, order: _Order) -> _Delivery:
        started = time.perf_counter()
        self.synthesiser.library.cache.limit_bytes = order.cache_bytes
        made = self.synthesiser.sample(order.number, self.encoding, self.audio, order.first_attempt)
        return _Delivery(made, time.perf_counter() - started)


class _Job:
    def __init__(self, maker: _Maker, footage: Footage, n: int, folder: Path, workers: int, cache_bytes: int) -> None:
        self._maker, self._footage, self._n, self._folder = maker, footage, n, folder
        self._planner, self._library = maker.synthesiser.planner, maker.synthesiser.library
        self._workers, self._cache_limit_bytes = workers, cache_bytes
        self._cache_bytes_per_worker = 0

    def rehearse(self) -> SynthResult:
        note_skipped(self._footage.skipped, _SKIPS_TO_SHOW)
        with self._pool() as pool:
            trial = [
                delivery for _, delivery in self._deliveries(pool, map(_Order, range(min(self._n, _TRIAL_VIDEOS))))
            ]
        planner, statistics = self._planner, PlanStatistics()

        def count(numbers: range) -> PlanStatistics:
            return PlanStatistics.of(map(planner.plan, numbers))

        with Workers(count, self._workers) as counters:
            for _, part in counters.map(
                range(self._n)[start:][:_PLANS_PER_TASK] for start in range(0, self._n, _PLANS_PER_TASK)
            ):
                if isinstance(part, Crash):
                    raise EngineError(f"the plans could not be counted: {part.reason}")
                statistics.add(part)
        forecast = self._forecast(trial, self._n, statistics)
        skipped = {error.file: error.reason for error in self._footage.skipped}
        return SynthResult(self._folder, 0, forecast, skipped, statistics.report(self._planner.fps))

    def run(self, writer: DatasetWriter, shard_size: int) -> SynthResult:
        shards = self._shards(shard_size)
        if any(count > len(shards.get(name, ())) for name, count in writer.finished.items()):
            raise UsageError(
                f"{self._folder} already holds {sum(writer.finished.values()):,} videos; --n cannot be lower"
            )
        note_skipped(writer.skip(self._footage.skipped), _SKIPS_TO_SHOW)
        missing = self._missing(writer, shards)
        remaining, forecast = sum(map(len, missing.values())), None
        cache_folder = writer.scratch / "cache"
        shutil.rmtree(cache_folder, ignore_errors=True)
        self._library.cache = DiskCache(cache_folder, 0)
        self._allow_cache(shutil.disk_usage(self._folder).free * _TRIAL_CACHE_SHARE, remaining)
        orders = (
            _Order(number, name, self._cache_bytes_per_worker)
            for name, numbers in missing.items()
            for number in numbers
        )
        try:
            with self._pool() as pool:
                deliveries = self._deliveries(pool, orders)
                # The first videos double as the trial from which the rest is forecast.
                trial = list(islice(deliveries, _TRIAL_VIDEOS))
                if trial:
                    forecast = self._admit([delivery for _, delivery in trial], remaining)
                with progress_bar(self._n, "videos", self._n - remaining) as bar:
                    for order, delivery in chain(trial, deliveries):
                        note_skipped(writer.skip(delivery.made.skipped), _SKIPS_TO_SHOW)
                        writer.open(order.shard).add(delivery.made.video)
                        if order.number == missing[order.shard][-1]:
                            writer.finish(order.shard)
                        bar.update()
        finally:
            shutil.rmtree(cache_folder, ignore_errors=True)
        if writer.skipped:
            note(f"{len(writer.skipped):,} files or shots were skipped; see {self._folder / SKIPPED_FILE}")
        return SynthResult(self._folder, self._n, forecast, writer.skipped)

    def _pool(self) -> Workers[_Order, _Delivery]:
        size = self._library.size
        patience_seconds = _SECONDS_BEFORE_GIVING_UP * max(1, size.width * size.height / (640 * 360))
        return Workers(self._maker, self._workers, lambda order: patience_seconds)

    def _shards(self, shard_size: int) -> dict[str, list[int]]:
        """The videos of each shard."""
        by_split: dict[str, list[int]] = {}
        for number in range(self._n):
            by_split.setdefault(self._planner.split_of(number), []).append(number)
        return {
            shard_name(split, start // shard_size): numbers[start : start + shard_size]
            for split, numbers in by_split.items()
            for start in range(0, len(numbers), shard_size)
        }

    @staticmethod
    def _missing(writer: DatasetWriter, shards: dict[str, list[int]]) -> dict[str, list[int]]:
        missing, finished = {}, writer.finished
        for name, numbers in shards.items():
            if finished.get(name) != len(numbers):
                shard = writer.open(name)
                shard.keep(len(numbers))
                if len(shard.rows) == len(numbers):
                    writer.finish(name)
                else:
                    missing[name] = numbers[len(shard.rows) :]
        return missing

    def _deliveries(
        self, pool: Workers[_Order, _Delivery], orders: Iterable[_Order]
    ) -> Iterator[tuple[_Order, _Delivery]]:
        for order, result in pool.map(orders):
            crashes: list[InputError] = []
            while isinstance(result, Crash):
                clips = self._planner.plan(order.number, len(crashes)).clips
                files = ", ".join(sorted({str(clip.shot.path or clip.shot.name) for clip in clips}))
                crashes.append(InputError(f"video {order.number}, from {files}", result.reason))
                if len(crashes) > 3:
                    raise EngineError(f"{crashes[-1]}; is memory short?")
                result = pool.call(order._replace(first_attempt=len(crashes)))
            result.made.skipped.extend(crashes)
            yield order, result

    def _forecast(self, trial: Sequence[_Delivery], videos: int, statistics: PlanStatistics) -> Forecast:
        scale = videos * statistics.mean_frames / sum(delivery.made.record.frames for delivery in trial)
        size_bytes = sum(len(d.made.video.mp4) + len(d.made.video.json) + _TAR_BYTES_PER_SAMPLE for d in trial)
        seconds = sum(delivery.seconds for delivery in trial) / min(self._workers, videos)
        existing = next(path for path in (self._folder.absolute(), *self._folder.absolute().parents) if path.exists())
        return Forecast(videos, seconds * scale, round(size_bytes * scale), shutil.disk_usage(existing).free)

    @cached_property
    def _sampled_statistics(self) -> PlanStatistics:
        return PlanStatistics.of(map(self._planner.plan, range(min(self._n, _PLANS_FOR_FORECAST))))

    def _admit(self, trial: Sequence[_Delivery], videos: int) -> Forecast:
        """Refuses a job that cannot fit, and gives the cache half of the room that is left."""
        forecast = self._forecast(trial, videos, self._sampled_statistics)
        note(str(forecast))
        spare_bytes = forecast.free_bytes - forecast.disk_bytes * _DISK_MARGIN
        if spare_bytes < 0:
            raise EngineError(f"the job does not fit in {self._folder}; lower --n or --size, or choose another --out")
        self._allow_cache(spare_bytes / 2, videos)
        return forecast

    def _allow_cache(self, room_bytes: float, videos: int) -> None:
        """Storing frames pays only if they will be used again."""
        footage_frames = sum(
            shot.frames_at(self._planner.fps) if shot.kind == "video" else 1 for shot in self._footage.shots
        )
        if videos * self._sampled_statistics.mean_frames > footage_frames:
            self._cache_bytes_per_worker = int(min(self._cache_limit_bytes, room_bytes) / self._workers)
