"""Which frames of a video make its clips."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trainer.detect.clean import CAUTION, chance_of_dirt, is_left_out, unclean_spans
from trainer.detect.shots import Survey
from trainer.detect.windows import runs
from trainer.scoring.spans import SpanIndex
from transitions.labels import Segment

_SLACK_SECONDS = 1e-3
_FLASH_SECONDS = 0.2
"""Inside a shot, a blank that is no longer than this belongs to it."""
_BESIDE_SECONDS = 0.25


@dataclass(frozen=True)
class Limits:
    margin_seconds: float = 0.0
    """Left out on each side of a transition."""
    min_seconds: float = 0.0
    max_seconds: float = math.inf
    """A longer shot becomes several clips."""
    threshold: float = CAUTION


class PlannedClip(NamedTuple):
    frames: range
    transition_before: str
    transition_after: str
    """Empty where the clip ends for another reason, such as the video's own end."""
    score: float | None
    """The probability that it holds a transition, if a model has scored the video."""


def clean_shots(seen: Survey, limits: Limits) -> list[range]:
    """The frames that lie between transitions and changes of shape, less blanks and damage."""
    times, usable = seen.times, ~seen.is_damaged
    borders = {0, len(usable), *seen.detection.shape_changes}
    margin_seconds = limits.margin_seconds - _SLACK_SECONDS
    trimmed: set[int] = set()
    for span in unclean_spans(seen.detection, limits.threshold):
        first, stop = np.searchsorted(
            times, [span.start_time - margin_seconds, span.end_time + margin_seconds]
        ).tolist()
        usable[first:stop] = False
        borders.add(min(stop, len(usable)))
        trimmed |= {first, stop} if span.score is not None and not span.is_cut else set()
    shots = []
    for first, stop in pairwise(sorted(borders)):
        is_kept = usable[first:stop].copy()
        for start, end in runs(seen.is_blank[first:stop]):
            is_inside = start > 0 and end < len(is_kept) and is_kept[start - 1] and is_kept[end]
            if not is_inside or times[first + end] - times[first + start] > _FLASH_SECONDS + _SLACK_SECONDS:
                is_kept[start:end] = False
        shots += [range(first + start, first + end) for start, end in runs(is_kept)]
    # A few frames beside a detected gradual transition are more likely its end than a shot.
    return [
        s for s in shots if times[s.stop] - times[s.start] > _FLASH_SECONDS or trimmed.isdisjoint((s.start, s.stop))
    ]


def pieces(shot: range, times: np.ndarray, limits: Limits) -> Iterator[range]:
    """The `shot`, in as many clips as its length calls for. One that is too short is dropped."""
    first = shot.start
    while first < shot.stop:
        fitting = int(np.searchsorted(times, times[first] + limits.max_seconds + _SLACK_SECONDS, "right")) - 1
        stop = min(max(fitting, first + 1), shot.stop)
        if is_allowed(range(first, stop), times, limits) or (stop == first + 1 and not limits.min_seconds):
            yield range(first, stop)
        first = stop


def is_allowed(clip: range, times: np.ndarray, limits: Limits) -> bool:
    seconds = times[clip.stop] - times[clip.start]
    return bool(limits.min_seconds - _SLACK_SECONDS <= seconds <= limits.max_seconds + _SLACK_SECONDS)


def described(clips: Sequence[range], shots: Sequence[range], seen: Survey, limits: Limits) -> Iterator[PlannedClip]:
    """Each of the `clips`, which were taken from the `shots`, with what lies beside it and in it."""
    spans = sorted(unclean_spans(seen.detection, limits.threshold), key=lambda span: span.start_time)
    doubts = [each for each in seen.detection.candidates if not is_left_out(each, limits.threshold)]
    span_index, doubt_index = (SpanIndex([(s.start_time, s.end_time) for s in each]) for each in (spans, doubts))
    shot_starts, reach_seconds = [shot.start for shot in shots], limits.margin_seconds + _BESIDE_SECONDS

    def surest_type(start_seconds: float, end_seconds: float) -> str:
        near: list[Segment] = [spans[number] for number in span_index.touching(start_seconds, end_seconds)]
        return max(near, key=lambda span: span.score or 1).transition_type or "unknown" if near else ""

    previous = None
    for clip, following in zip(clips, [*clips[1:], None]):
        shot = shots[bisect_right(shot_starts, clip.start) - 1]
        start, end = seen.times[shot.start], seen.times[shot.stop - 1]
        before = "" if previous and previous.start in shot else surest_type(start - reach_seconds, start)
        after = "" if following and following.start in shot else surest_type(end, end + reach_seconds)
        inside = doubt_index.touching(seen.times[clip[0]] + _SLACK_SECONDS, seen.times[clip[-1]] - _SLACK_SECONDS)
        score = chance_of_dirt(doubts[number] for number in inside) if seen.detection.is_scored else None
        yield PlannedClip(clip, before, after, score)
        previous = clip
