"""The one window-and-merge routine: overlapping windows over a stream of frames, merged by temporal NMS."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transitions.errors import UsageError
from transitions.labels import Segment
from transitions.picture import Picture

# Time alone would give a slide show windows of one frame, and a high-speed camera thousands.
_MIN_FRAMES, _MIN_SHARED_FRAMES, _MAX_FRAMES_PER_SECOND = 16, 4, 120


class Frame(NamedTuple):
    number: int
    seconds: float
    picture: Picture


@dataclass(frozen=True)
class Windowing:
    length_seconds: float = 10.0
    stride_seconds: float = 9.0

    def __post_init__(self) -> None:
        if not 0 < self.stride_seconds <= self.length_seconds <= 600:
            raise UsageError("a window lasts up to 600 s, and its stride must be above 0 and no longer than it")


class Window(NamedTuple):
    frames: Sequence[Frame]
    own_start_seconds: float
    own_end_seconds: float
    """Between these it sees more context than its neighbours do."""
    next_start_seconds: float


def span(first: Frame, last: Frame, family: str | None = None, score: float | None = None) -> Segment:
    return Segment(
        start_time=first.seconds,
        end_time=last.seconds,
        start_frame=first.number,
        end_frame=last.number,
        transition_type=family,
        score=None if score is None else round(score, 4),
    )


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The half-open ranges in which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))


class Windower:
    """Gathers frames into windows, of at most `most_frames` if that is given."""

    def __init__(self, windowing: Windowing, most_frames: int | None = None) -> None:
        self._windowing = windowing
        self._most_frames = most_frames or max(_MIN_FRAMES, windowing.length_seconds * _MAX_FRAMES_PER_SECOND)
        self._held: list[Frame] = []
        self._own_start_seconds = -math.inf

    def push(self, frame: Frame) -> Window | None:
        held, window = self._held, None
        length_seconds = frame.seconds - held[0].seconds if len(held) >= _MIN_FRAMES else 0
        if length_seconds >= self._windowing.length_seconds - 1e-6 or len(held) >= self._most_frames:
            stride_seconds = length_seconds * self._windowing.stride_seconds / self._windowing.length_seconds
            passed = sum(earlier.seconds < held[0].seconds + stride_seconds - 1e-6 for earlier in held)
            self._held = held[min(max(1, passed), len(held) - _MIN_SHARED_FRAMES) :]
            window = Window(
                held, self._own_start_seconds, self._held[len(self._held) // 2].seconds, self._held[0].seconds
            )
            self._own_start_seconds = window.own_end_seconds
        self._held.append(frame)
        return window

    def finish(self) -> Window | None:
        held, self._held = self._held, []
        return Window(held, self._own_start_seconds, math.inf, math.inf) if held else None


class Merger:
    """Joins what neighbouring windows found.

    A segment that lies wholly where the neighbour sees better is suppressed. Segments that overlap become one, with
    the score and family of the more confident. Those that only share an end frame stay apart: that is a one-frame shot.
    """

    def __init__(self) -> None:
        self.pending: list[Segment] = []

    def push(self, window: Window, segments: Sequence[Segment]) -> list[Segment]:
        """Returns the segments that no later window can change."""
        own = [s for s in segments if s.end_time > window.own_start_seconds and s.start_time < window.own_end_seconds]
        merged: list[Segment] = []
        for segment in sorted([*self.pending, *own], key=lambda segment: segment.start_time):
            if merged and segment.start_time < merged[-1].end_time:
                merged[-1] = _union(merged[-1], segment)
            else:
                merged.append(segment)
        self.pending = [segment for segment in merged if segment.end_time >= window.next_start_seconds]
        return merged[: len(merged) - len(self.pending)]


def _union(earlier: Segment, later: Segment) -> Segment:
    last = max(earlier, later, key=lambda segment: segment.end_time)
    # A cut is only part of the evidence for a longer span, so it does not name it.
    best = max(earlier, later, key=lambda segment: (segment.frames[1] - segment.frames[0] > 1, segment.score or 0))
    ends = {"start_time": earlier.start_time, "start_frame": earlier.start_frame}
    return best.model_copy(update=ends | {"end_time": last.end_time, "end_frame": last.end_frame})


def windows(frames: Iterable[Frame], windowing: Windowing) -> Iterator[Window]:
    windower = Windower(windowing)
    yield from filter(None, map(windower.push, frames))
    yield from filter(None, [windower.finish()])
