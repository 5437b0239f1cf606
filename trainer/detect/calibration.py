"""From what a model says of a candidate to the probability that it is a true transition."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transitions.io.config import Section

_SUREST = 0.9999
_PRIOR_STRENGTH, _FITTING_STEPS = 2.0, 3000
_LEAST_SLOPE = 0.3


class Traits(NamedTuple):
    """What is known of a candidate."""

    log_odds: float
    """Of the model's raw score."""
    moves: float = 0.0
    """How far it is of the families that motion passes for: jump cuts, wipes, slides, zooms and distortions."""
    log_seconds: float = 0.0
    cut_off: float = 0.0
    """1 if it moves and runs into the video's start or end, so that one of its shots is never seen."""
    stutter: float = 0.0
    """How far it is a jump cut among many. A recording that drops frames has those, and an edit seldom does."""


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(probability / (1 - probability))


class Curve(Section):
    """A logistic regression on `Traits`. By default it leaves the raw score as it is."""

    bias: float = 0.0
    log_odds: float = 1.0
    moves: float = 0.0
    log_seconds: float = 0.0
    cut_off: float = 0.0
    stutter: float = 0.0

    def __call__(self, traits: Traits) -> float:
        total = self.bias + sum(getattr(self, name) * value for name, value in zip(traits._fields, traits))
        return (1 + math.tanh(total / 2)) / 2

    def fitted(self, candidates: Sequence[Traits], are_true: Sequence[bool]) -> Curve:
        """The likeliest curve for these outcomes. It stays near this one as far as they are few."""
        names = ("bias", *Traits._fields)
        prior = np.array([getattr(self, name) for name in names])
        rows, weights = np.array([(1, *traits) for traits in candidates]).reshape(-1, len(names)), prior.copy()
        # A bound on the curvature in place of the curvature: slower than Newton's steps, and it cannot overshoot.
        step = np.linalg.inv(rows.T @ rows / 4 + _PRIOR_STRENGTH * np.eye(len(names)))
        for _ in range(_FITTING_STEPS):
            errors = (1 + np.tanh(rows @ weights / 2)) / 2 - np.array(are_true)
            weights -= step @ (rows.T @ errors + _PRIOR_STRENGTH * (weights - prior))
        weights[1] = max(weights[1], _LEAST_SLOPE)  # a surer model must never mean a lower score
        return Curve(**dict(zip(names, weights.round(3).tolist())))


class Calibration(Section):
    cut: Curve = Curve()
    gradual: Curve = Curve()
    video: Curve = Curve()
    """From a video's highest score to the probability that it holds any transition."""

    def with_thresholds(self, cut: float | None, gradual: float | None) -> Calibration:
        """One in which a raw score of `cut`, or of `gradual`, becomes 0.5. None keeps that kind's curve."""
        return Calibration(
            cut=self.cut if cut is None else Curve(bias=-log_odds(cut)),
            gradual=self.gradual if gradual is None else Curve(bias=-log_odds(gradual)),
            video=self.video,
        )
