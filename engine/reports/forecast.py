"""What a synthesis job will make, and what it will cost."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from transitions.sources.library import Reading
from transitions.synthesis.plan import Plan


@dataclass
class PlanStatistics:
    """Lengths are in frames, as planned."""

    effects: Counter[str] = field(default_factory=Counter)
    video_frames: Counter[int] = field(default_factory=Counter)
    clip_frames: Counter[int] = field(default_factory=Counter)
    gradual_frames: Counter[int] = field(default_factory=Counter)

    @classmethod
    def of(cls, plans: Iterable[Plan]) -> PlanStatistics:
        statistics = cls()
        for plan in plans:
            statistics.video_frames[plan.frames] += 1
            statistics.clip_frames.update(clip.frames for clip in plan.clips)
            statistics.effects.update(join.effect for join in plan.joins)
            statistics.gradual_frames.update(join.frames for join in plan.joins if join.frames)
        return statistics

    def add(self, other: PlanStatistics) -> None:
        for name, counter in vars(self).items():
            counter.update(getattr(other, name))

    @property
    def mean_frames(self) -> float:
        return sum(frames * count for frames, count in self.video_frames.items()) / self.video_frames.total()

    def report(self, fps: float) -> str:
        videos, joins = self.video_frames.total(), self.effects.total()
        lines = [f"{videos:,} videos, {joins:,} transitions, {videos * self.mean_frames / fps / 3600:,.2f} hours", ""]
        lines.append(f"{'Seconds':<20}" + "".join(f"{name:>8}" for name in ("min", "10%", "median", "90%", "max")))
        for name, lengths in (
            ("video", self.video_frames),
            ("shot", self.clip_frames),
            ("gradual effect", self.gradual_frames),
        ):
            if lengths:
                points = np.percentile(np.repeat(list(lengths), list(lengths.values())), (0, 10, 50, 90, 100)) / fps
                lines.append(f"{name:<20}" + "".join(f"{point:8.2f}" for point in points))
        lines += ["", f"{'Effect':<20}{'count':>10}{'share':>9}"]
        lines += [f"{name:<20}{count:>10,}{count / joins:>9.2%}" for name, count in self.effects.most_common()]
        return "\n".join(lines)


def decoding_seconds(trial: Sequence[Reading], scale: float, footage_frames: int, cached_share: float) -> float:
    """For `scale` times as many videos as the `trial`. A frame that the cache keeps is decoded only once."""
    decoded_frames = sum(each.decoded_frames for each in trial)
    if not decoded_frames:
        return 0
    wanted_frames = scale * sum(each.frames for each in trial)
    distinct_frames = footage_frames * -math.expm1(-wanted_frames / footage_frames)  # shots are drawn at random
    missed_frames = wanted_frames - cached_share * (wanted_frames - distinct_frames)
    return missed_frames * sum(each.decoding_seconds for each in trial) / decoded_frames


@dataclass(frozen=True)
class Forecast:
    videos: int
    seconds: float
    disk_bytes: int
    free_bytes: int | None
    """None for an object store."""

    def __str__(self) -> str:
        room = "" if self.free_bytes is None else f" of disk ({_readable_bytes(self.free_bytes)} free)"
        cost = f"{_readable_seconds(self.seconds)} and {_readable_bytes(self.disk_bytes)}"
        return f"{self.videos:,} videos to make: about {cost}{room}"


def _readable_bytes(size_bytes: float) -> str:
    return str(tqdm.format_sizeof(size_bytes, "B"))


def _readable_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
