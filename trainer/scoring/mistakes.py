"""Where a detector is wrong, to look at or to train on."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from trainer.scoring.comparison import Compared, Sides, ends, toucher
from trainer.scoring.spans import Span, Spans
from trainer.scoring.std import prepare
from transitions.labels import Segment

SLACK_SECONDS = 0.1
"""A prediction this near a true transition has found it."""
Located = tuple[str, Segment]
"""With its video's id."""


class Mistakes(NamedTuple):
    misses: list[Segment]
    false_alarms: list[Segment]


def mistakes_in(video: Compared) -> Mistakes:
    """The true transitions of `video` that no prediction is near, and the predictions that no true one is near."""
    found, real = toucher(video.predicted, SLACK_SECONDS), toucher(video.true, SLACK_SECONDS)
    return Mistakes([s for s in video.true if not found(s)], [s for s in video.predicted if not real(s)])


def worst_mistakes(videos: Mapping[str, Compared], count: int) -> tuple[list[Located], list[Located]]:
    """The `count` longest misses and surest false alarms. Each video's worst comes before any video's second."""
    sides = Sides.of(list(videos.values()))
    true = [(name, segment) for name, video in videos.items() for segment in video.true]
    predicted = [(name, segment) for name, video in videos.items() for segment in video.predicted]

    def worst(located: list[Located], own: Spans, others: Spans) -> list[Located]:
        wrong = [located[row] for row in np.flatnonzero(others.first_touching(own, SLACK_SECONDS) < 0)]
        wrong.sort(key=lambda each: (each[1].score or 0, abs(each[1].end_time - each[1].start_time)), reverse=True)
        turns: dict[str, Iterator[int]] = defaultdict(itertools.count)
        return sorted(wrong, key=lambda each: next(turns[each[0]]))[:count]

    return worst(true, sides.true, sides.predicted), worst(predicted, sides.predicted, sides.true)


def surroundings(segments: Iterable[Segment], context_seconds: float) -> list[Span]:
    """The stretches within `context_seconds` of any of `segments`, in order."""
    return prepare(map(ends, segments), math.inf, context_seconds)
