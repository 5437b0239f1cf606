"""What the detector, PySceneDetect and the pixels say about one video, from one decode."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from trainer.detect.detection import examine_video
from trainer.detect.second_opinion import Adaptive
from trainer.detect.windows import Frame, Windowing
from trainer.models.compact.detector import CompactDetector
from transitions.labels import Segment
from transitions.picture import Size, mean_difference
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


class _PixelMeter:
    """Reads a frame's difference from the one before, and PySceneDetect's cuts."""

    def __init__(self, _: Size) -> None:
        self._adaptive = Adaptive(min_shot_frames=1)
        self._previous: Frame | None = None

    def __call__(self, _: TimedFrame, frame: Frame) -> tuple[float, list[Segment]]:
        difference = mean_difference(frame.picture, (self._previous or frame).picture)
        self._previous = frame
        return difference, self._adaptive.push(frame)


def gather_evidence(path: Path, detector: CompactDetector) -> Evidence:
    with VideoReader(path, draft=True) as reader:
        detection, times, _, (readings,) = examine_video(reader, detector, Windowing(), [_PixelMeter])
    assert detection.scores
    return Evidence(
        times,
        reader.fps,
        detection.segments,
        detection.doubts,
        detection.scores.change,
        {cut.frames[1] for _, cuts in readings for cut in cuts},
        np.array([difference for difference, _ in readings]),
        detection.damage,
    )
