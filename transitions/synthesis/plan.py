"""A plan: everything about one video, in whole frames, before any pixel is read."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from transitions.sources.shot import Shot


@dataclass(frozen=True, slots=True)
class Treatment:
    """A look or disturbance over some frames of a clip, or a layer or finish over those of the video."""

    name: str
    amount: float
    seed: int
    start_frame: int = 0
    frames: int | None = None
    """None lasts throughout."""

    def span(self, total_frames: int) -> range:
        return range(self.start_frame, total_frames if self.frames is None else self.start_frame + self.frames)


@dataclass(frozen=True, slots=True)
class Clip:
    """The part of a shot that a video uses, including the frames that overlap its neighbours."""

    shot: Shot
    first_frame: int
    """Counted from the shot's start, at the video's rate."""
    frames: int
    seed: int = 0
    speed: float = 1.0
    looks: tuple[Treatment, ...] = ()
    disturbances: tuple[Treatment, ...] = ()
    grade: Literal["own", "match", "keep"] = "own"
    """`match` takes on the previous clip's colours; `keep` goes on with whatever that clip did."""

    @property
    def source_frames(self) -> int:
        return int((self.frames - 1) * self.speed) + 1


@dataclass(frozen=True, slots=True)
class Join:
    effect: str
    frames: int = 0
    """How far the two clips overlap. The label is measured from the pixels, and may be shorter."""
    easing: str = "linear"
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Plan:
    index: int
    split: str
    clips: tuple[Clip, ...]
    joins: tuple[Join, ...]
    layers: tuple[Treatment, ...] = ()
    inset: Clip | None = None
    """What the picture-in-picture layer shows."""
    finishes: tuple[Treatment, ...] = ()

    @property
    def frames(self) -> int:
        return sum(clip.frames for clip in self.clips) - sum(join.frames for join in self.joins)

    @property
    def clip_starts(self) -> list[int]:
        return list(accumulate((clip.frames - join.frames for clip, join in zip(self.clips, self.joins)), initial=0))
