"""The clean shots between transitions."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trainer.detect.blanks import THUMBNAIL, BlankMeter, blanks
from trainer.detect.clean import CAUTION, unclean_spans
from trainer.detect.detection import Detection, Detector, Findings, examine_video
from trainer.detect.feed import MeterMaker
from trainer.detect.windows import Frame, Windowing, runs
from transitions.errors import InputError
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size
from transitions.threads import ONE_THREAD, Threads
from transitions.video.container import name_of
from transitions.video.reader import VideoReader

# A detector's ends of a slow transition can be a few frames short, and a source must be clean.
_CUT_MARGIN_SECONDS, _GRADUAL_MARGIN_SECONDS = 0.04, 0.2
_SLACK_SECONDS = 1e-3
_DECODER_LEAD_FRAMES = 6
"""How far past a shot's end reading it may have to decode."""


class Stretch(NamedTuple):
    """From `start_seconds` up to, not including, `end_seconds`."""

    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Survey:
    """What one pass over a video shows. Arrays have a row for each frame."""

    detection: Detection
    times: np.ndarray
    """It has a further row, the video's duration."""
    is_blank: np.ndarray
    is_damaged: np.ndarray
    second_cuts: list[Segment]
    """PySceneDetect's, if it was asked."""


def survey(
    video: Path | bytes, detector: Detector, windowing: Windowing, cores: int = 1, *, second_opinion: bool = False
) -> Survey:
    """Decodes the `video` once, for `detector` and all other measurements."""
    meters: list[MeterMaker] = [lambda _: BlankMeter()]
    if second_opinion:
        from trainer.detect.second_opinion import cut_meter  # slow to import

        meters.append(cut_meter)
    with VideoReader(video, draft=True) as reader, Threads(cores) as threads:
        seen = examine_video(reader, detector, windowing, meters, threads)
    cuts = list(chain.from_iterable(seen.readings[1])) if second_opinion else []
    return Survey(seen.detection, seen.times, blanks(seen.readings[0]), seen.is_damaged, cuts)


def shots_between(detection: Detection) -> Iterator[Stretch]:
    """Each runs from one transition's end frame through the next one's start frame, and stops short of damage."""
    gaps = list(detection.damaged_seconds)
    for segment in detection.segments:
        first, last = segment.frames
        frame_seconds = (segment.end_time - segment.start_time) / (last - first)
        gaps.append((segment.start_time + frame_seconds, segment.end_time))
    start_seconds = 0.0
    for gap_start, gap_end in [*sorted(gaps), (detection.duration, detection.duration)]:
        if gap_start > start_seconds + 1e-6:
            yield Stretch(start_seconds, gap_start)
        start_seconds = max(start_seconds, gap_end)


def clean_stretches(times: np.ndarray, usable: np.ndarray, transitions: Iterable[Segment]) -> list[Stretch]:
    """Runs of `usable` frames that keep clear of all `transitions`. `times` ends with the video's duration."""
    usable = usable.copy()
    for segment in transitions:
        start_seconds, end_seconds = sorted((segment.start_time, segment.end_time))
        first_inside, end = np.searchsorted(times, [start_seconds + _SLACK_SECONDS, end_seconds - _SLACK_SECONDS])
        margin_seconds = (_GRADUAL_MARGIN_SECONDS if first_inside < end else _CUT_MARGIN_SECONDS) - _SLACK_SECONDS
        start, stop = np.searchsorted(times, [start_seconds - margin_seconds, end_seconds + margin_seconds])
        usable[start : max(stop, start + 1)] = False  # a label may lie between two frames
    return [Stretch(float(times[start]), float(times[stop])) for start, stop in runs(usable)]


class Mined(NamedTuple):
    stretches: Sequence[Stretch]
    damage: Sequence[str]


def mine(
    video: Path | bytes, detector: Detector, windowing: Windowing, threshold: float = CAUTION, cores: int = 1
) -> Mined:
    """What `detector` and PySceneDetect both find clean in the `video`, less blanks and damage."""
    seen = survey(video, detector, windowing, cores, second_opinion=True)
    if seen.detection.problems:
        raise InputError(name_of(video), seen.detection.problems[0])
    return _between(seen, [*unclean_spans(seen.detection, threshold), *seen.second_cuts])


def survey_with(video: Path | bytes, known: Detection, cores: int = 1) -> Survey:
    """A survey of the `video` in which the transitions are the `known` ones. No detector has a say."""
    seen = survey(video, _NoDetector(), Windowing(), cores)
    seconds = seen.detection.duration
    if known.duration and abs(known.duration - seconds) > max(1, 0.05 * known.duration):
        raise InputError(name_of(video), f"lasts {seconds:.1f} s, and its labels are for {known.duration:.1f} s")
    taken = {name: getattr(known, name) for name in ("segments", "doubts", "reaches", "is_scored")}
    return replace(seen, detection=seen.detection.model_copy(update=taken))


def labelled_shots(path: Path, labels: VideoLabels) -> Mined:
    """What its `labels` leave clean in the video at `path`, less blanks and damage."""
    if not labels.complete:
        raise InputError(path, "its labels are not complete, so no stretch is known to be clean")
    seen = survey_with(path, Detection.labelled(labels))
    return _between(seen, seen.detection.segments)


def _between(seen: Survey, transitions: Iterable[Segment]) -> Mined:
    usable = ~seen.is_blank
    for start, stop in runs(seen.is_damaged):
        usable[max(0, start - _DECODER_LEAD_FRAMES) : stop] = False
    usable[seen.detection.shape_changes] = False
    return Mined(clean_stretches(seen.times, usable, transitions), seen.detection.damage)


class _NoDetector:
    def input_size(self, shown: Size) -> Size:
        return THUMBNAIL

    def examine(
        self, frames: Iterable[Frame], windowing: Windowing, problems: list[str], threads: Threads = ONE_THREAD
    ) -> Findings:
        deque(frames, maxlen=0)  # so that the meters see them
        return Findings([])
