"""What the detector, PySceneDetect and the pixels say about one video, from one decode."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from trainer.detect.detection import detect_in
from trainer.detect.second_opinion import Adaptive
from trainer.detect.windows import Frame, Windowing
from trainer.models.compact.detector import CompactDetector
from transitions.labels import Segment
from transitions.picture import mean_difference
from transitions.video.reader import TimedFrame, VideoReader


@dataclass(frozen=True)
class Evidence:
    """Arrays have a row for the step into each frame."""

    times: np.ndarray
    """Each frame's, and then the video's duration."""
    fps: Fraction
    detected: list[Segment]
    doubts: list[Segment]
    change: np.ndarray
    """The detector's probability that the step is part of a transition."""
    scenedetect_cuts: set[int]
    differences: np.ndarray
    """Mean change of a thumbnail, in 8-bit levels."""
    damage: list[str]


class _Pixels:
    """What PySceneDetect and plain differences say of each frame."""

    def __init__(self) -> None:
        self._adaptive = Adaptive(min_shot_frames=1)
        self._previous: Frame | None = None
        self.differences: list[float] = []
        self.cuts: set[int] = set()

    def __call__(self, timed: TimedFrame, frame: Frame) -> None:
        self.differences.append(mean_difference(frame.picture, (self._previous or frame).picture))
        self.cuts.update(cut.frames[1] for cut in self._adaptive.push(frame))
        self._previous = frame


def gather_evidence(path: Path, detector: CompactDetector) -> Evidence:
    pixels = _Pixels()
    with VideoReader(path, draft=True) as reader:
        detection = detect_in(reader, detector, Windowing(), [pixels])
    assert detection.scores
    return Evidence(
        np.append(detection.scores.times, detection.duration),
        reader.fps,
        detection.segments,
        detection.doubts,
        detection.scores.change,
        pixels.cuts,
        np.array(pixels.differences),
        detection.damage,
    )
