"""Where a detector is wrong, to look at or to train on."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from trainer.scoring.comparison import Compared, ends, toucher
from trainer.scoring.std import Span, prepare
from transitions.labels import Segment

SLACK_SECONDS = 0.1
"""A prediction this near a true transition has found it."""


class Mistakes(NamedTuple):
    misses: list[Segment]
    false_alarms: list[Segment]


def mistakes_in(video: Compared) -> Mistakes:
    """The true transitions of `video` that no prediction is near, and the predictions that no true one is near."""
    found, real = toucher(video.predicted, SLACK_SECONDS), toucher(video.true, SLACK_SECONDS)
    return Mistakes([s for s in video.true if not found(s)], [s for s in video.predicted if not real(s)])


def surroundings(segments: Iterable[Segment], context_seconds: float) -> list[Span]:
    """The stretches within `context_seconds` of any of `segments`, in order."""
    return prepare(map(ends, segments), math.inf, context_seconds)
