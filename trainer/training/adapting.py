"""Adapting a detector to a few labelled videos: what to hold back, and how much of the training to keep."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from trainer.detect.feed import glimpses
from trainer.detect.segments import segments_of
from trainer.detect.windows import Windowing
from trainer.models.compact.detector import CompactDetector
from trainer.scoring.report import Report
from transitions.labels import Segment, VideoLabels
from transitions.video.reader import VideoReader

SHARES = (0.0, 0.4, 0.7, 1.0)
"""How far each candidate model lies from the starting weights towards the trained ones."""
_HOLD_BACK_ONE_IN = 4
_ENOUGH_OF_BEST_GAIN = 0.75

Labels = dict[str, VideoLabels]


class Parts(NamedTuple):
    fitted: Labels
    held_back: Labels


def hold_back(labels: Mapping[str, VideoLabels], source_of: Mapping[str, str]) -> Parts:
    """A quarter of the sources, from quiet to busy ones; of fewer than four, the last quarter of each video.

    `labels` must have durations. Those that are not complete cannot judge a model, so they are only fitted.
    """
    by_source: dict[str, list[str]] = defaultdict(list)
    for name in sorted(labels):
        by_source[source_of[name]].append(name)
    finished = [names for names in by_source.values() if all(labels[name].complete for name in names)]
    if len(finished) < _HOLD_BACK_ONE_IN:
        parts = {name: _divided(entry) for name, entry in labels.items() if entry.complete}
        early, late = ({name: both[side] for name, both in parts.items()} for side in (0, 1))
        return Parts({**labels, **early}, late)
    finished.sort(key=lambda names: sum(len(labels[name].segments) for name in names))
    held = {name for names in finished[2::_HOLD_BACK_ONE_IN] for name in names}
    return Parts(*({name: labels[name] for name in labels if (name in held) == side} for side in (False, True)))


def _divided(labels: VideoLabels) -> tuple[VideoLabels, VideoLabels]:
    """The same video twice, each time with the other's part ignored."""
    duration = labels.duration or 0
    border_seconds = duration * (1 - 1 / _HOLD_BACK_ONE_IN)
    for segment in sorted(labels.segments, key=lambda segment: segment.start_time):
        if segment.start_time <= border_seconds <= segment.end_time:
            border_seconds = segment.end_time + 0.01

    def without(start_seconds: float, end_seconds: float) -> VideoLabels:
        ignored = Segment(start_time=start_seconds, end_time=end_seconds)
        kept = [segment for segment in labels.segments if not segment.touches(ignored)]
        return VideoLabels(duration=duration, segments=kept, ignore=[*labels.ignore, ignored])

    return without(border_seconds, max(duration, border_seconds)), without(0, border_seconds)


def segments_by_model(models: Sequence[Path], video: Path) -> list[list[Segment]]:
    """What each of some `models` of one architecture finds in the `video`, which is decoded once."""
    detectors = [CompactDetector(model) for model in models]
    scorings = [detector.scoring(Windowing()) for detector in detectors]
    with VideoReader(video, draft=True) as reader:
        for glimpse in glimpses(reader, detectors[0].input_size)[1]:
            for scoring in scorings:
                scoring.push(glimpse.frame)
    return [segments_of(scoring.finish()) for scoring in scorings]


def choose(reports: Sequence[Report]) -> int:
    """Among reports for `SHARES`, the one to keep. It is the first, unless another is better and in no way worse.

    The nearer a model stays to its start, the less it forgets of other video. So the first to gain most of what
    the best does is taken.
    """
    start = reports[0]

    def gain(report: Report) -> float:
        changes = [(report.ttmean[f1] or 0) - (start.ttmean[f1] or 0) for f1 in ("cl_f1", "tl_f1")]
        changes.append((start.errors - report.errors) / max(start.errors, 1))
        return sum(changes) if min(changes) >= 0 else 0

    gains = [gain(report) for report in reports]
    return next(number for number, each in enumerate(gains) if each >= _ENOUGH_OF_BEST_GAIN * max(gains))
