"""Makes the videos that a dataset still lacks, after a trial that says what they will cost."""

import shutil
import time
from array import array
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from engine.jobs.progress import log_skipped
from engine.jobs.run import Job, Task, results
from engine.reports.forecast import Forecast, PlanStatistics, decoding_seconds
from engine.wiring.footage import Footage
from transitions.dataset.part import Part
from transitions.dataset.record import Sample
from transitions.dataset.writer import DatasetWriter, shard_name
from transitions.errors import EngineError, InputError, UsageError, log
from transitions.io.storage import is_remote, nearest_existing, remove
from transitions.sources.cache import DiskCache
from transitions.sources.library import Reading
from transitions.synthesis.planner import Planner
from transitions.synthesis.synthesiser import Made, Synthesiser
from transitions.video.encoder import Encoding

_LEAST_TRIAL_VIDEOS, _MOST_TRIAL_VIDEOS, _TRIAL_SHARE = 8, 48, 0.25
_TRIAL_CACHE_SHARE = 0.02
_PLANS_FOR_FORECAST = 300
_PLANS_PER_TASK = 5000
_TAR_BYTES_PER_SAMPLE = 1600
_DISK_MARGIN = 1.1
_SKIPS_TO_SHOW = 10
_MOST_FAILED_PLANS = 3


@dataclass(frozen=True)
class SynthResult:
    folder: Path
    videos: int
    """In finished shards: fewer than were asked for only while other parts are at work."""
    forecast: Forecast | None
    """None if there was nothing left to make."""
    skipped: dict[str, str]
    """The reason, by file."""
    statistics: str = ""
    """The effect and length tables of a dry run."""


class _Request(NamedTuple):
    """Asks a worker for one video."""

    number: int
    shard: str = ""
    cache_bytes: int = 0
    failures: tuple[InputError, ...] = ()
    """Of the earlier plans for this video."""


class _Timed(NamedTuple):
    made: Made[Sample]
    seconds: float
    reading: Reading


@dataclass(frozen=True)
class Maker:
    """What runs in each worker."""

    synthesiser: Synthesiser
    encoding: Encoding
    audio: bool

    def __call__(self, request: _Request) -> _Timed:
        started, library = time.perf_counter(), self.synthesiser.library
        library.cache.limit_bytes, library.reading = request.cache_bytes, Reading()
        made = self.synthesiser.sample(request.number, self.encoding, self.audio, len(request.failures))
        made.skipped.extend(request.failures)
        return _Timed(made, time.perf_counter() - started, library.reading)


def _trial_videos(videos: int) -> int:
    """Shots differ severalfold in their cost, so a long job is worth a longer trial."""
    return min(videos, _MOST_TRIAL_VIDEOS, max(_LEAST_TRIAL_VIDEOS, round(_TRIAL_SHARE * videos)))


def _count_plans(planner: Planner, numbers: range) -> PlanStatistics:
    return PlanStatistics.of(map(planner.plan, numbers))


class SynthJob:
    """The first `n` videos that `maker` makes from `footage`, or one `part` of them, for the dataset in `folder`."""

    def __init__(
        self, maker: Maker, footage: Footage, n: int, folder: Path, workers: int, cache_bytes: int, part: Part | None
    ) -> None:
        self._maker, self._footage, self._n, self._folder = maker, footage, n, folder
        self._planner, self._library = maker.synthesiser.planner, maker.synthesiser.library
        self._workers, self._cache_limit_bytes = workers, cache_bytes
        self._cache_bytes_per_worker = 0
        self._part = part or Part(0, 1)

    def dry_run(self) -> SynthResult:
        log_skipped(self._footage.skipped, _SKIPS_TO_SHOW)
        trial = [timed for _, timed in self._make(map(_Request, range(_trial_videos(self._n))), None)]
        starts = range(0, self._n, _PLANS_PER_TASK)
        tasks = (Task(f"plan {start} and on", range(self._n)[start:][:_PLANS_PER_TASK]) for start in starts)
        statistics = PlanStatistics()
        for _, part in results(
            Job(partial(_count_plans, self._planner), tasks, in_order=True, is_heavy=True), self._workers
        ):
            statistics.add(part)
        forecast = self._forecast(
            trial, self._n, statistics, Path(gettempdir()) if is_remote(self._folder) else self._folder
        )
        skipped = {error.file: error.reason for error in self._footage.skipped}
        return SynthResult(self._folder, 0, forecast, skipped, statistics.report(self._planner.fps))

    def run(self, writer: DatasetWriter, shard_size: int) -> Forecast | None:
        """Adds what `writer` lacks. Returns the forecast, unless there was nothing to make."""
        shards = self._shards(shard_size)
        if any(count > len(shards.get(name, ())) for name, count in writer.finished.items()):
            held = sum(writer.finished.values())
            raise UsageError(f"{self._folder} already holds {held:,} videos; --n cannot be lower")
        log_skipped(writer.skip(self._footage.skipped), _SKIPS_TO_SHOW)
        # What failed while an earlier video was being made has shaped that video, so it stays on the list.
        names = {shot.path.name for shot in self._footage.shots if shot.path}
        writer.stays_skipped = lambda file: file.startswith("video ") or Path(file).name in names
        writer.expected = {name: len(numbers) for name, numbers in shards.items()}
        missing = self._missing(writer, dict(islice(shards.items(), self._part.number, None, self._part.count)))
        remaining, cache_folder = sum(map(len, missing.values())), writer.scratch / "frame-cache"
        remove(cache_folder)
        self._library.cache = DiskCache(cache_folder, 0)
        self._allow_cache(self._free_bytes(writer.scratch) * _TRIAL_CACHE_SHARE, remaining)
        requests = (
            _Request(number, name, self._cache_bytes_per_worker)
            for name, numbers in missing.items()
            for number in numbers
        )
        try:
            with closing(self._make(requests, remaining)) as videos:
                # The first videos double as the trial from which the rest is forecast.
                trial = list(islice(videos, _trial_videos(remaining)))
                forecast = self._admit([timed for _, timed in trial], remaining, writer.scratch) if trial else None
                for request, (made, _, _) in chain(trial, videos):
                    log_skipped(writer.skip(made.skipped, save=True), _SKIPS_TO_SHOW)
                    writer.open(request.shard).add(made.video)
                    if request.number == missing[request.shard][-1]:
                        writer.finish(request.shard)
        finally:
            remove(cache_folder)
        return forecast

    def _make(self, requests: Iterable[_Request], total: int | None) -> Generator[tuple[_Request, _Timed]]:
        size = self._library.size
        job = Job(
            self._maker,
            (Task(f"video {request.number}", request) for request in requests),
            slowness=max(1, size.width * size.height / (640 * 360)),
            title="Making videos" if total else None,
            total=total,
            in_order=True,
            substitute=self._plan_anew,
            shared_paths=[shot.path for shot in self._footage.shots if shot.path],
            is_heavy=True,
        )
        with closing(results(job, self._workers)) as outcomes:
            yield from ((task.argument, timed) for task, timed in outcomes)

    def _plan_anew(self, task: Task[_Request], error: InputError) -> Task[_Request]:
        """Other shots may succeed where these took the worker down."""
        request = task.argument
        clips = self._planner.plan(request.number, len(request.failures)).clips
        files = ", ".join(sorted({str(clip.shot.path or clip.shot.name) for clip in clips}))
        failure = InputError(f"{task.key}, from {files}", error.reason)
        if len(request.failures) == _MOST_FAILED_PLANS:
            raise EngineError(f"{failure}; is memory short?")
        return Task(task.key, request._replace(failures=(*request.failures, failure)))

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

    def _forecast(self, trial: Sequence[_Timed], videos: int, statistics: PlanStatistics, scratch: Path) -> Forecast:
        """It also gives the cache half of the room that the videos will leave in `scratch`."""
        scale = videos * statistics.mean_frames / sum(timed.made.record.frames for timed in trial)
        size_bytes = scale * sum(len(t.made.video.mp4) + len(t.made.video.json) + _TAR_BYTES_PER_SAMPLE for t in trial)
        self._allow_cache(max(0, self._spare_bytes(scratch, size_bytes)) / 2, videos)
        footage_bytes = 1 + self._footage_frames * self._library.size.width * self._library.size.height * 1.5
        cached_share = min(1, self._cache_bytes_per_worker * self._workers / footage_bytes)
        seconds = scale * sum(timed.seconds - timed.reading.decoding_seconds for timed in trial)
        seconds += decoding_seconds([timed.reading for timed in trial], scale, self._footage_frames, cached_share)
        free_bytes = None if is_remote(self._folder) else self._free_bytes(self._folder)
        return Forecast(videos, seconds / min(self._workers, videos), round(size_bytes), free_bytes)

    def _spare_bytes(self, scratch: Path, videos_bytes: float) -> float:
        return self._free_bytes(scratch) - (0 if is_remote(self._folder) else videos_bytes * _DISK_MARGIN)

    def _free_bytes(self, folder: Path) -> int:
        """This part's share of them."""
        return shutil.disk_usage(nearest_existing(folder)).free // self._part.count

    @cached_property
    def _sampled_statistics(self) -> PlanStatistics:
        return _count_plans(self._planner, range(min(self._n, _PLANS_FOR_FORECAST)))

    @cached_property
    def _footage_frames(self) -> int:
        return sum(shot.frames_at(self._planner.fps) if shot.kind == "video" else 1 for shot in self._footage.shots)

    def _admit(self, trial: Sequence[_Timed], videos: int, scratch: Path) -> Forecast:
        """Refuses a job that cannot fit."""
        forecast = self._forecast(trial, videos, self._sampled_statistics, scratch)
        log.info("%s", forecast)
        if self._spare_bytes(scratch, forecast.disk_bytes) < 0:
            raise EngineError(f"the job does not fit in {self._folder}; lower --n or --size, or choose another --out")
        return forecast

    def _allow_cache(self, room_bytes: float, videos: int) -> None:
        """Storing frames pays only if they will be used again."""
        if videos * self._sampled_statistics.mean_frames > self._footage_frames:
            self._cache_bytes_per_worker = int(min(self._cache_limit_bytes, room_bytes) / self._workers)
