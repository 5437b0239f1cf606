"""Runs a detector over one video."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from trainer.windows import Frame, Merger, Window, Windowing, windows
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import TimedFrame, VideoReader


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
    damage: list[str] = []
    problems: list[str] = []

    @property
    def labels(self) -> VideoLabels:
        return VideoLabels(duration=self.duration, segments=self.segments, damage=self.damage + self.problems)


Observer = Callable[[int, TimedFrame], None]
"""Sees each decoded frame and its number, so that other measurements can share the one decode."""


class FrameFeed:
    """A reader's frames, numbered and at a detector's size."""

    def __init__(
        self, reader: VideoReader, size_for: Callable[[Size], Size], observers: Sequence[Observer] = ()
    ) -> None:
        self._reader, self._size_for, self._observers = reader, size_for, observers
        self._normalise: Normaliser | None = None
        self.frames, self.duration_seconds = 0, 0.0

    def convert(self, number: int, frame: TimedFrame) -> Frame:
        if self._normalise is None:
            size = self._size_for(display_size(frame.raw, self._reader.pixel_aspect))
            self._normalise = Normaliser(size, self._reader.pixel_aspect, stretch=True, draft=True)
        return Frame(number, frame.seconds, self._normalise(frame.raw))

    def __iter__(self) -> Iterator[Frame]:
        for number, frame in enumerate(self._reader.frames()):
            self.frames, self.duration_seconds = number + 1, frame.end_seconds
            for observe in self._observers:
                observe(number, frame)
            yield self.convert(number, frame)


def detect_in(
    reader: VideoReader,
    detector: Detector,
    windowing: Windowing,
    observers: Sequence[Observer] = (),
    on_settled: Callable[[list[Segment], float], None] | None = None,
) -> Detection:
    """After each window, `on_settled` gets the newly final segments and the time before which no more will start."""
    feed = FrameFeed(reader, detector.input_size, observers)
    problems: list[str] = []
    merger, segments = Merger(), []
    for window, found in detector.examine(windows(feed, windowing), problems):
        settled = merger.push(window, found)
        segments += settled
        if on_settled:
            on_settled(settled, merger.settled_seconds)
    return Detection(
        segments=segments,
        duration=feed.duration_seconds,
        frames=feed.frames,
        fps=float(reader.fps),
        damage=reader.damage,
        problems=problems,
    )


def timed_detection(video: Path | bytes, detector: Detector, windowing: Windowing) -> tuple[Detection, float]:
    """Also returns the seconds that it took."""
    started = time.perf_counter()
    with VideoReader(video, draft=True) as reader:
        return detect_in(reader, detector, windowing), time.perf_counter() - started
