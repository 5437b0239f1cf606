"""What may be called clean. A curator would rather lose a second than keep a dissolve, so doubt counts against."""

import math
from collections.abc import Iterable

from trainer.detect.detection import Detection
from transitions.labels import Segment

CAUTION = 0.1
"""A candidate this likely is kept out of clips."""
_TRIM_SECONDS, _TRIM_SHARE, _MOST_TRIM_SECONDS = 0.04, 0.1, 0.4
_UNSEEN_PER_CLIP = 0.01
"""How often a clip holds a transition for which the bundled detector has no candidate."""


def unclean_spans(detection: Detection, threshold: float = CAUTION) -> list[Segment]:
    """The candidates of at least `threshold`, with the times of each gradual one widened as far as it could reach.

    A label with no score is a person's, and is taken as it is.
    """
    spans = []
    for segment in detection.at(threshold).segments:
        if segment.score is not None and not is_cut(segment):
            start, end = detection.reaches.get(segment.start_frame or 0, (segment.start_time, segment.end_time))
            trim_seconds = min(
                _TRIM_SECONDS + _TRIM_SHARE * (segment.end_time - segment.start_time), _MOST_TRIM_SECONDS
            )
            segment = segment.model_copy(update={"start_time": start - trim_seconds, "end_time": end + trim_seconds})
        spans.append(segment)
    return spans


def is_cut(segment: Segment) -> bool:
    if segment.start_frame is None or segment.end_frame is None:
        return abs(segment.end_time - segment.start_time) < 0.1
    return segment.end_frame - segment.start_frame <= 1


def chance_of_dirt(doubts: Iterable[Segment]) -> float:
    """The probability that a clip still holds a transition, given the `doubts` that were left in it."""
    return round(1 - (1 - _UNSEEN_PER_CLIP) * math.prod(1 - (doubt.score or 0) for doubt in doubts), 4)
