"""Precision against recall, as the threshold moves."""

from collections.abc import Sequence

import numpy as np

from trainer.scoring import std
from trainer.scoring.comparison import Compared, Sides
from trainer.scoring.mistakes import SLACK_SECONDS

_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


def curve(videos: Sequence[Compared], sides: Sides | None = None) -> list[std.Scores]:
    """A point for each threshold that keeps other predictions than the next. One with no score is always kept.

    `sides` are those of the `videos`, if they are at hand.
    """
    scores = np.array([segment.score for video in videos for segment in video.predicted], float)
    known = scores[~np.isnan(scores)]
    if len(set(known.tolist())) < 2:
        return []
    (true, predicted, durations), points = sides or Sides.of(videos), list[std.Scores]()
    is_probability = known.min() >= 0 and known.max() <= 1
    thresholds = _THRESHOLDS if is_probability else np.quantile(known, np.arange(0, 1, 0.1)).tolist()
    for threshold, following in zip(thresholds, [*thresholds[1:], np.inf]):
        if ((threshold <= scores) & (scores < following)).any():
            counts = std.count(true, predicted.take(~(scores < threshold)), durations, SLACK_SECONDS).sum(0)
            row = std.precision_recall_f1(*counts[:3].tolist())
            points.append({"threshold": threshold, "precision": row["precision"], "recall": row["recall"]})
    return points
