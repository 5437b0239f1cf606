"""Between segments and the network's view of them.

The network classifies steps: step t leads from frame t - 1 to frame t, so the segment (a, b) is steps a + 1 to b.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainer.detect.windows import runs
from transitions.effects.base import FAMILIES

CLASSES = ("none", *FAMILIES)
CUTS, GRADUALS = slice(1, 3), slice(3, len(CLASSES))
EDGE_PROBABILITY = 0.45
"""A span reaches as far as its steps are this likely."""
_MAX_GAP_STEPS = 6
_SURE_CUT = 0.7


class Found(NamedTuple):
    start_frame: int
    end_frame: int
    family: str
    score: float


def _needed_score(threshold: float, family: str, has_both_ends: bool) -> float:
    """Motion is what passes for a wipe, slide or zoom, above all where the shot before or after it is out of sight."""
    if family == "fade":  # these often do open a video or end in a cut
        return threshold
    whole, cut_off = (1, 0.5) if family == "dissolve" else (0.75, 0.15)
    return 1 - (1 - threshold) * (whole if has_both_ends else cut_off)


def decode(probabilities: np.ndarray, cut_threshold: float, gradual_threshold: float) -> Iterator[Found]:
    """Spans from class probabilities of shape (frames, classes)."""
    cut, gradual = probabilities[:, CUTS].sum(1), probabilities[:, GRADUALS].sum(1)
    change = cut + gradual
    change[0] = 0  # nothing leads to the first frame
    edge = min(EDGE_PROBABILITY, gradual_threshold)
    spans: list[tuple[int, int]] = []
    for start, stop in runs(change >= edge):
        if gradual[start:stop].sum() <= cut[start:stop].sum():
            continue
        if spans and start - spans[-1][1] <= _MAX_GAP_STEPS and change[spans[-1][1] : start].min() > edge / 2:
            start = spans.pop()[0]
        spans.append((start, stop))
    found, free = [], np.ones(len(change), bool)
    for start, stop in spans:
        # The surer half of a span speaks for it: its faint ends are always in doubt.
        score = float(np.sort(change[start:stop])[(stop - start) // 2 :].mean())
        family = CLASSES[GRADUALS][probabilities[start:stop, GRADUALS].sum(0).argmax()]
        has_both_ends = start > 2 and stop < len(change) - 1 and cut[start - 1 : stop + 1].max() < _SURE_CUT
        if stop - start > 1 and score >= _needed_score(gradual_threshold, family, has_both_ends):
            found.append(Found(start - 1, stop - 1, family, min(score, 1.0)))
            free[start:stop] = False
    for step in np.flatnonzero(free & (change >= cut_threshold) & (cut >= cut_threshold / 2)).tolist():
        family = CLASSES[CUTS][probabilities[step, CUTS].argmax()]
        found.append(Found(step - 1, step, family, min(float(change[step]), 1.0)))
    return iter(sorted(found))
