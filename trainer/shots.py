"""The clean shots between transitions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from trainer.compact.steps import runs
from trainer.detection import Detection, Detector, FrameFeed, detect_in
from trainer.windows import Windowing
from transitions.errors import InputError
from transitions.labels import Segment
from transitions.picture import planes
from transitions.video.reader import TimedFrame, VideoReader

# A detector's ends of a slow transition can be a few frames short, and a source must be clean.
_CUT_MARGIN_SECONDS, _GRADUAL_MARGIN_SECONDS = 0.04, 0.2
_BLANK_SPREAD_LEVELS, _BLACK_BELOW, _WHITE_ABOVE = 2.0, 28, 228


class Stretch(NamedTuple):
    """From `start_seconds` up to, not including, `end_seconds`."""

    start_seconds: float
    end_seconds: float


def shots_between(detection: Detection) -> Iterator[Stretch]:
    """Each runs from one transition's end frame through the next one's start frame."""
    start_seconds = 0.0
    for segment in detection.segments:
        first, last = segment.frames
        yield Stretch(start_seconds, segment.start_time + (segment.end_time - segment.start_time) / (last - first))
        start_seconds = segment.end_time
    yield Stretch(start_seconds, detection.duration)


def clean_stretches(times: np.ndarray, usable: np.ndarray, transitions: Iterable[Segment]) -> list[Stretch]:
    """Runs of usable frames that keep clear of every transition. `times` ends with the video's duration."""
    usable = usable.copy()
    for segment in transitions:
        first, last = segment.frames
        margin_seconds = _CUT_MARGIN_SECONDS if last - first == 1 else _GRADUAL_MARGIN_SECONDS
        start = np.searchsorted(times, segment.start_time - margin_seconds + 1e-3)
        usable[start : np.searchsorted(times, segment.end_time + margin_seconds - 1e-3)] = False
    return [Stretch(float(times[start]), float(times[stop])) for start, stop in runs(usable)]


def mine(path: Path, detector: Detector, windowing: Windowing) -> list[Stretch]:
    """What the detector and PySceneDetect both find clean, less black and white blanks. One decode serves both."""
    from trainer.pyscenedetect import Adaptive, Baseline  # slow to import, and detection does without it

    times, filled, cuts = [], [], []
    with VideoReader(path, draft=True) as reader:
        feed, adaptive = FrameFeed(reader, Baseline.input_size), Adaptive(min_shot_frames=1)

        def observe(number: int, timed: TimedFrame) -> None:
            frame = feed.convert(number, timed)
            mean, spread = (value.item() for value in cv2.meanStdDev(planes(frame.picture)[0]))
            times.append(frame.seconds)
            filled.append(spread > _BLANK_SPREAD_LEVELS or _BLACK_BELOW <= mean <= _WHITE_ABOVE)
            cuts.extend(adaptive.push(frame))

        detection = detect_in(reader, detector, windowing, [observe])
    if detection.problems:
        raise InputError(path, detection.problems[0])
    return clean_stretches(np.array([*times, detection.duration]), np.array(filled), [*detection.segments, *cuts])
