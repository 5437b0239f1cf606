"""What the detector, PySceneDetect and the pixels say about one video, from one decode."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from trainer.detect.detection import detect_in
from trainer.detect.second_opinion import Adaptive
from trainer.detect.windows import Frame, Window, Windowing
from trainer.models.compact.detector import CompactDetector
from transitions.labels import Segment
from transitions.picture import Size, mean_difference
from transitions.video.reader import VideoReader


@dataclass(frozen=True)
class Evidence:
    """Arrays have a row for the step into each frame."""

    times: np.ndarray
    """Each frame's, and then the video's duration."""
    fps: Fraction
    detected: list[Segment]
    probabilities: np.ndarray
    scenedetect_cuts: set[int]
    differences: np.ndarray
    """Mean change of a thumbnail, in 8-bit levels."""
    damage: list[str]


class _RecordingDetector:
    """A detector that also keeps its per-frame scores and the other evidence."""

    def __init__(self, detector: CompactDetector) -> None:
        self._detector, self._adaptive = detector, Adaptive(min_shot_frames=1)
        self._previous: Frame | None = None
        self.times: list[float] = []
        self.differences: list[float] = []
        self.probabilities: list[np.ndarray] = []
        self.cuts: set[int] = set()

    def input_size(self, shown: Size) -> Size:
        return self._detector.input_size(shown)

    def examine(self, windows: Iterable[Window], problems: list[str]) -> Iterator[tuple[Window, list[Segment]]]:
        for window in windows:
            probabilities = self._detector.probabilities(window.frames)
            own = [window.own_start_seconds < frame.seconds <= window.own_end_seconds for frame in window.frames]
            self.probabilities.append(probabilities[own])
            for frame in window.frames[len(self.times) - window.frames[0].number :]:
                self.times.append(frame.seconds)
                self.differences.append(mean_difference(frame.picture, (self._previous or frame).picture))
                self.cuts.update(cut.frames[1] for cut in self._adaptive.push(frame))
                self._previous = frame
            yield window, self._detector.segments(window.frames, probabilities)


def gather_evidence(path: Path, detector: CompactDetector) -> Evidence:
    recorder = _RecordingDetector(detector)
    with VideoReader(path, draft=True) as reader:
        detection = detect_in(reader, recorder, Windowing())
    return Evidence(
        np.array([*recorder.times, detection.duration]),
        reader.fps,
        detection.segments,
        np.concatenate(recorder.probabilities),
        recorder.cuts,
        np.array(recorder.differences),
        detection.damage,
    )
