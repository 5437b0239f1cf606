"""Runs a detector over one video."""

import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from trainer.detect.feed import MeterMaker, glimpses
from trainer.detect.scores import Scores
from trainer.detect.segments import THRESHOLD, reaches_of, video_score
from trainer.detect.windows import Frame, Windowing, runs
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size
from transitions.threads import ONE_THREAD, Threads
from transitions.video.container import start_timecode
from transitions.video.reader import VideoReader

_SHAPE_TOLERANCE = 0.03


class Findings(NamedTuple):
    candidates: list[Segment]
    """All that may be a transition, however unlikely. One with no score is taken as sure."""
    scores: Scores | None = None
    """If the model scores each frame."""


class Detector(Protocol):
    def input_size(self, shown: Size) -> Size:
        """The size at which it wants a video that a player shows at `shown`."""

    def examine(
        self, frames: Iterable[Frame], windowing: Windowing, problems: list[str], threads: Threads = ONE_THREAD
    ) -> Findings:
        """What it finds in one video's `frames`. Anything that leaves a stretch unexamined goes into `problems`.

        It may hand work to the `threads`.
        """


class Detection(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    segments: list[Segment]
    doubts: list[Segment] = Field(default_factory=list)
    """The candidates whose score is below the threshold."""
    scores: Scores | None = Field(default=None, exclude=True, repr=False)
    """For each frame. Jobs do not keep them."""
    duration: float
    frames: int
    fps: float
    width: int = 0
    height: int = 0
    score: float = 0
    """The probability that the video holds any transition."""
    is_scored: bool = False
    """Whether a model has given each frame a score, so that `doubts` is all that there is to doubt."""
    reaches: dict[int, tuple[float, float]] = Field(default_factory=dict)
    """By start frame, the times between which a gradual candidate leaves any trace in the scores."""
    timecode: str | None = None
    """Of the first frame, if the file has one."""
    damage: list[str] = Field(default_factory=list)
    """What is wrong with the file."""
    problems: list[str] = Field(default_factory=list)
    """Windows for which the model gave no readable answer."""
    damaged_seconds: list[tuple[float, float]] = Field(default_factory=list)
    """The stretches whose pictures cannot be trusted."""
    shape_changes: list[int] = Field(default_factory=list)
    """The frames at which the picture takes another shape, as from landscape to portrait."""

    @classmethod
    def of(cls, found: Findings, **facts: Any) -> Self:
        if found.scores:
            facts |= {
                "score": video_score(found.candidates, found.scores),
                "reaches": reaches_of(found.candidates, found.scores),
            }
        surest = max((1.0 if each.score is None else each.score for each in found.candidates), default=0.0)
        facts = {"score": surest, "is_scored": bool(found.scores)} | facts
        return cls(segments=found.candidates, scores=found.scores, **facts).at(THRESHOLD)

    @classmethod
    def labelled(cls, labels: VideoLabels) -> Self:
        """What a label file says, and no more. An `ignore` span is not known to be clean, so it counts as a segment."""
        spans = [*labels.segments, *labels.ignore]
        forward = [
            s if s.start_time <= s.end_time else Segment(start_time=s.end_time, end_time=s.start_time) for s in spans
        ]
        return cls(segments=forward, duration=labels.duration or 0, frames=0, fps=0)

    @property
    def candidates(self) -> list[Segment]:
        """Segments and doubts alike, in order."""
        return sorted([*self.segments, *self.doubts], key=lambda segment: segment.start_time)

    def without_scores(self) -> Self:
        return self.model_copy(update={"scores": None})

    def at(self, threshold: float) -> Self:
        """The same findings, divided into segments and doubts at another `threshold`."""
        found = self.candidates
        segments = [segment for segment in found if segment.score is None or segment.score >= threshold]
        doubts = [segment for segment in found if segment.score is not None and segment.score < threshold]
        return self.model_copy(update={"segments": segments, "doubts": doubts})

    @property
    def faults(self) -> list[str]:
        """Why transitions may be missing."""
        return self.damage + self.problems

    @property
    def labels(self) -> VideoLabels:
        return VideoLabels(duration=self.duration, segments=self.segments, damage=self.faults)


class Examination(NamedTuple):
    """Arrays and lists have a row for each frame."""

    detection: Detection
    times: np.ndarray
    """It has a further row, the video's duration."""
    is_damaged: np.ndarray
    readings: list[list[Any]]
    """Of each meter."""


def examine_video(
    reader: VideoReader,
    detector: Detector,
    windowing: Windowing,
    meters: Sequence[MeterMaker] = (),
    threads: Threads = ONE_THREAD,
) -> Examination:
    """Runs `detector` over the whole of `reader`'s video, in windows. The `meters` share the one decode."""
    shown, seen = glimpses(reader, detector.input_size, meters, threads)
    edges, shapes, damaged, readings = array("d", [0]), array("d"), array("b"), [list[Any]() for _ in meters]

    def frames() -> Iterator[Frame]:
        for glimpse in seen:
            edges.append(glimpse.end_seconds)
            shapes.append(glimpse.shape)
            damaged.append(glimpse.is_damaged)
            for own, reading in zip(readings, glimpse.readings):
                own.append(reading)
            yield glimpse.frame

    problems: list[str] = []
    found = detector.examine(frames(), windowing, problems, threads)
    is_damaged, shape_ratios = np.array(damaged, bool), np.divide(shapes[1:], shapes[:-1])
    detection = Detection.of(
        found,
        duration=edges[-1],
        frames=len(shapes),
        fps=float(reader.fps),
        width=shown.width,
        height=shown.height,
        timecode=start_timecode(reader.container),
        damage=reader.damage,
        problems=problems,
        damaged_seconds=[(edges[start], edges[stop]) for start, stop in runs(is_damaged)],
        shape_changes=(1 + np.flatnonzero(np.abs(shape_ratios - 1) > _SHAPE_TOLERANCE)).tolist(),
    )
    return Examination(detection, np.array(edges), is_damaged, readings)


def timed_detection(
    video: Path | bytes, detector: Detector, windowing: Windowing, cores: int = 1
) -> tuple[Detection, float]:
    """Also returns the seconds that it took. The result is the same on any number of `cores`."""
    started = time.perf_counter()
    with VideoReader(video, draft=True) as reader, Threads(cores) as threads:
        return examine_video(reader, detector, windowing, (), threads).detection, time.perf_counter() - started
