"""Makes the videos that a dataset still lacks, after a trial that says what they will cost."""

import shutil
import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from engine.batch import note_skipped
from engine.footage import Footage
from engine.forecast import Forecast, PlanStatistics
from engine.jobs import Workers
from engine.lanes import Crash
from engine.paths import nearest_existing
from engine.progress import note, progress_bar
from transitions.dataset.part import Part
from transitions.dataset.record import Sample
from transitions.dataset.writer import DatasetWriter, shard_name
from transitions.errors import EngineError, InputError, UsageError
from transitions.sources.cache import DiskCache
from transitions.storage import is_remote, remove_folder
from transitions.synthesis.synthesiser import Made, Synthesiser
from transitions.video.encoder import Encoding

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
    """In finished shards: fewer than were asked for only while other parts are at work."""
    forecast: Forecast | None
    """None if there was nothing left to make."""
    skipped: dict[str, str]
    statistics: str = ""
    """The effect and length tables of a dry run."""


class _Order(NamedTuple):
    number: int
    shard: str = ""
    cache_bytes: int = 0
    first_attempt: int = 0


class _Delivery(NamedTuple):
    made: Made[Sample]
    seconds: float


@dataclass(frozen=True)
class Maker:
    """What runs in each worker."""

    synthesiser: Synthesiser
    encoding: Encoding
    audio: bool

    def __call__(self, order: _Order) -> _Delivery:
        started = time.perf_counter()
        self.synthesiser.library.cache.limit_bytes = order.cache_bytes
        made = self.synthesiser.sample(order.number, self.encoding, self.audio, order.first_attempt)
        return _Delivery(made, time.perf_counter() - started)


class SynthJob:
    def __init__(
        self, maker: Maker, footage: Footage, n: int, folder: Path, workers: int, cache_bytes: int, part: Part | None
    ) -> None:
        self._maker, self._footage, self._n, self._folder = maker, footage, n, folder
        self._planner, self._library = maker.synthesiser.planner, maker.synthesiser.library
        self._workers, self._cache_limit_bytes = workers, cache_bytes
        self._cache_bytes_per_worker = 0
        self._part = part or Part(0, 1)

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

    def run(self, writer: DatasetWriter, shard_size: int) -> Forecast | None:
        shards = self._shards(shard_size)
        if any(count > len(shards.get(name, ())) for name, count in writer.finished.items()):
            raise UsageError(
                f"{self._folder} already holds {sum(writer.finished.values()):,} videos; --n cannot be lower"
            )
        note_skipped(writer.skip(self._footage.skipped), _SKIPS_TO_SHOW)
        writer.expected = {name: len(numbers) for name, numbers in shards.items()}
        own = dict(islice(shards.items(), self._part.number, None, self._part.count))
        missing, total = self._missing(writer, own), sum(map(len, own.values()))
        remaining, forecast = sum(map(len, missing.values())), None
        cache_folder = writer.scratch / "cache"
        remove_folder(cache_folder)
        self._library.cache = DiskCache(cache_folder, 0)
        self._allow_cache(self._free_bytes(writer.scratch) * _TRIAL_CACHE_SHARE, remaining)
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
                    forecast = self._admit([delivery for _, delivery in trial], remaining, writer.scratch)
                with progress_bar(total, "videos", total - remaining) as bar:
                    for order, delivery in chain(trial, deliveries):
                        note_skipped(writer.skip(delivery.made.skipped), _SKIPS_TO_SHOW)
                        writer.open(order.shard).add(delivery.made.video)
                        if order.number == missing[order.shard][-1]:
                            writer.finish(order.shard)
                        bar.update()
        finally:
            remove_folder(cache_folder)
        return forecast

    def _pool(self) -> Workers[_Order, _Delivery]:
        size = self._library.size
        patience_seconds = _SECONDS_BEFORE_GIVING_UP * max(1, size.width * size.height / (640 * 360))
        return Workers(self._maker, self._workers, lambda order: patience_seconds)

    def _shards(self, shard_size: int) -> dict[str, Sequence[int]]:
        """The videos of each shard."""
        by_split: dict[str, array[int]] = defaultdict(lambda: array("i"))
        for number in range(self._n):
            by_split[self._planner.split_of(number)].append(number)
        return {
            shard_name(split, start // shard_size): numbers[start : start + shard_size]
            for split, numbers in by_split.items()
            for start in range(0, len(numbers), shard_size)
        }

    @staticmethod
    def _missing(writer: DatasetWriter, shards: dict[str, Sequence[int]]) -> dict[str, Sequence[int]]:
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
        free_bytes = None if is_remote(self._folder) else self._free_bytes(self._folder)
        return Forecast(videos, seconds * scale, round(size_bytes * scale), free_bytes)

    def _free_bytes(self, folder: Path) -> int:
        """This part's share of them."""
        return shutil.disk_usage(nearest_existing(folder)).free // self._part.count

    @cached_property
    def _sampled_statistics(self) -> PlanStatistics:
        return PlanStatistics.of(map(self._planner.plan, range(min(self._n, _PLANS_FOR_FORECAST))))

    def _admit(self, trial: Sequence[_Delivery], videos: int, scratch: Path) -> Forecast:
        """Refuses a job that cannot fit, and gives the cache half of the room that is left."""
        forecast = self._forecast(trial, videos, self._sampled_statistics)
        note(str(forecast))
        spare_bytes = self._free_bytes(scratch) - (0 if is_remote(self._folder) else forecast.disk_bytes * _DISK_MARGIN)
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
