"""Runs a detector over one video."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field

from trainer.detect.scores import Scores
from trainer.detect.segments import THRESHOLD, reaches_of, video_score
from trainer.detect.windows import Frame, Windowing
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size
from transitions.video.container import start_timecode
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import TimedFrame, VideoReader

_SHAPE_TOLERANCE = 0.03


class Findings(NamedTuple):
    candidates: list[Segment]
    """All that may be a transition, however unlikely. One with no score is taken as sure."""
    scores: Scores | None = None
    """If the model scores each frame."""


class Detector(Protocol):
    def input_size(self, shown: Size) -> Size:
        """The size at which it wants a video that a player shows at `shown`."""

    def examine(self, frames: Iterable[Frame], windowing: Windowing, problems: list[str]) -> Findings:
        """What it finds in one video's `frames`. Anything that leaves a stretch unexamined goes into `problems`."""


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


Observer = Callable[[TimedFrame, Frame], None]
"""Sees each frame as decoded and at the detector's size, so that other measurements can share the one decode."""


class FrameFeed:
    """A reader's frames, numbered, at the size that `size_for` gives for the first one's, and shown to `observers`."""

    def __init__(
        self, reader: VideoReader, size_for: Callable[[Size], Size], observers: Sequence[Observer] = ()
    ) -> None:
        self._reader, self._size_for, self._observers = reader, size_for, observers
        self._normalise: Normaliser | None = None

    def convert(self, number: int, frame: TimedFrame) -> Frame:
        if self._normalise is None:
            self._normalise = Normaliser(self._size_for(display_size(frame)), fit="stretch", draft=True)
        return Frame(number, frame.seconds, self._normalise(frame))

    def __iter__(self) -> Iterator[Frame]:
        for number, timed in enumerate(self._reader.frames()):
            frame = self.convert(number, timed)
            for observe in self._observers:
                observe(timed, frame)
            yield frame


class _Tally:
    """Notes a video's length, damaged stretches and changes of shape."""

    def __init__(self) -> None:
        self.frames, self.duration_seconds = 0, 0.0
        self.damaged_seconds: list[tuple[float, float]] = []
        self.shape_changes: list[int] = []
        self.size, self._shape = Size(0, 0), 0.0

    def __call__(self, timed: TimedFrame, frame: Frame) -> None:
        self.frames, self.duration_seconds = frame.number + 1, timed.end_seconds
        if not frame.number:
            self.size = display_size(timed)
        if timed.is_damaged:
            goes_on = self.damaged_seconds and self.damaged_seconds[-1][1] == timed.seconds
            start_seconds = self.damaged_seconds.pop()[0] if goes_on else timed.seconds
            self.damaged_seconds.append((start_seconds, timed.end_seconds))
        shape = timed.raw.width * float(timed.pixel_aspect) / timed.raw.height
        if frame.number and abs(shape / self._shape - 1) > _SHAPE_TOLERANCE:
            self.shape_changes.append(frame.number)
        self._shape = shape


def detect_in(
    reader: VideoReader, detector: Detector, windowing: Windowing, observers: Sequence[Observer] = ()
) -> Detection:
    """Runs `detector` over the whole of `reader`'s video, in windows. `observers` see every frame."""
    tally = _Tally()
    problems: list[str] = []
    found = detector.examine(FrameFeed(reader, detector.input_size, [tally, *observers]), windowing, problems)
    return Detection.of(
        found,
        duration=tally.duration_seconds,
        frames=tally.frames,
        fps=float(reader.fps),
        width=tally.size.width,
        height=tally.size.height,
        timecode=start_timecode(reader.container),
        damage=reader.damage,
        problems=problems,
        damaged_seconds=tally.damaged_seconds,
        shape_changes=tally.shape_changes,
    )


def timed_detection(video: Path | bytes, detector: Detector, windowing: Windowing) -> tuple[Detection, float]:
    """Also returns the seconds that it took."""
    started = time.perf_counter()
    with VideoReader(video, draft=True) as reader:
        return detect_in(reader, detector, windowing), time.perf_counter() - started
