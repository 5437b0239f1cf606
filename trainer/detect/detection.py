"""Runs a detector over one video."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from trainer.detect.windows import Frame, Merger, Window, Windowing, windows
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size
from transitions.video.container import start_timecode
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import TimedFrame, VideoReader

_SHAPE_TOLERANCE = 0.03


class Detector(Protocol):
    def input_size(self, shown: Size) -> Size:
        """The size at which it wants a video that a player shows at `shown`."""

    def examine(self, windows: Iterable[Window], problems: list[str]) -> Iterator[tuple[Window, list[Segment]]]:
        """What it finds in each window of one video. Anything that leaves a stretch unexamined goes into `problems`."""


class Detection(BaseModel):
    segments: list[Segment]
    duration: float
    frames: int
    fps: float
    timecode: str | None = None
    """Of the first frame, if the file has one."""
    damage: list[str] = []
    """What is wrong with the file."""
    problems: list[str] = []
    """Windows for which the model gave no readable answer."""
    damaged_seconds: list[tuple[float, float]] = []
    """The stretches whose pictures cannot be trusted."""
    shape_changes: list[int] = []
    """The frames at which the picture takes another shape, as from landscape to portrait."""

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
        self._shape = 0.0

    def __call__(self, timed: TimedFrame, frame: Frame) -> None:
        self.frames, self.duration_seconds = frame.number + 1, timed.end_seconds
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
    tally, merger = _Tally(), Merger()
    feed = FrameFeed(reader, detector.input_size, [tally, *observers])
    problems: list[str] = []
    segments: list[Segment] = []
    for window, found in detector.examine(windows(feed, windowing), problems):
        segments += merger.push(window, found)
    return Detection(
        segments=segments,
        duration=tally.duration_seconds,
        frames=tally.frames,
        fps=float(reader.fps),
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
