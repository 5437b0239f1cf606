"""Values for each frame of a track."""

import math
from collections.abc import Callable
from random import Random

import cv2
import numpy as np

from transitions.effects.toolkit import smooth
from transitions.synthesis.track import Track


def ramp(track: Track, span: range) -> np.ndarray:
    """0 before the span, climbing evenly to 1 at its end and after."""
    return np.clip((np.arange(track.frames) - span.start + 1) / len(span), 0, 1)


def rise(track: Track, span: range) -> np.ndarray:
    """A `ramp` that starts and stops gently."""
    return smooth(ramp(track, span))


def swell(track: Track, span: range) -> np.ndarray:
    """1 in the middle of the span, easing to 0 outside it."""
    curve = np.zeros(track.frames)
    curve[span] = np.sin(np.linspace(0, math.pi, len(span) + 2)[1:-1]) ** 2
    return curve


def step(track: Track, span: range, rng: Random, shape: Callable[[Track, range], np.ndarray] = rise) -> np.ndarray:
    """A change that arrives and stays, or one that was there and leaves."""
    return shape(track, span) if rng.random() < 0.5 else 1 - shape(track, span)


def there_or_back(track: Track, span: range, rng: Random) -> np.ndarray:
    """A `step` for a camera, which may also start and stop dead."""
    return step(track, span, rng, rng.choice((rise, ramp)))


def wander(track: Track, changes_per_second: float, rng: Random) -> np.ndarray:
    knots = np.array([[rng.gauss(0, 1) for _ in range(2 + int(track.frames / track.fps * changes_per_second))]])
    return cv2.resize(knots, (track.frames, 1), interpolation=cv2.INTER_CUBIC)[0]
