"""What may be called clean. A curator would rather lose a second than keep a dissolve, so doubt counts against."""

import math
from collections.abc import Iterable

from trainer.detect.detection import Detection
from trainer.detect.segments import THRESHOLD
from transitions.labels import Segment

CAUTION = 0.05
"""A candidate this likely is kept out of clips."""
_BRIEF_SECONDS = 0.5
"""A longer candidate costs more footage, so it must be that many times as likely."""
_USUAL_REACH_SECONDS = 0.12
"""Of a detected gradual transition whose per-frame scores are not known."""
_UNSEEN_PER_CLIP = 0.01
"""How often a clip holds a transition for which the bundled detector has no candidate."""


def unclean_spans(detection: Detection, threshold: float = CAUTION) -> list[Segment]:
    """The candidates to keep out of clips. The times of a likely gradual one are widened as far as it could reach."""
    spans = []
    for span in detection.candidates:
        if is_left_out(span, threshold):
            reach = detection.reaches.get(span.start_frame or 0) if (span.score or 0) >= THRESHOLD else None
            if span.score is not None and not (detection.is_scored or span.is_cut):
                reach = span.start_time - _USUAL_REACH_SECONDS, span.end_time + _USUAL_REACH_SECONDS
            spans.append(span.model_copy(update={"start_time": reach[0], "end_time": reach[1]}) if reach else span)
    return spans


def is_left_out(candidate: Segment, threshold: float) -> bool:
    """A label with no score is a person's, and always is."""
    costliness = max(1, (candidate.end_time - candidate.start_time) / _BRIEF_SECONDS)
    return candidate.score is None or candidate.score >= min(threshold * costliness, max(threshold, THRESHOLD))


def chance_of_dirt(doubts: Iterable[Segment]) -> float:
    """The probability that a clip still holds a transition, given the `doubts` that were left in it."""
    return round(1 - (1 - _UNSEEN_PER_CLIP) * math.prod(1 - (doubt.score or 0) for doubt in doubts), 4)
