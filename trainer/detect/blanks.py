"""Frames that show nothing: one colour, a recorder's blue screen, or static."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trainer.detect.windows import Frame, runs
from transitions.picture import Size, planes, resize
from transitions.video.reader import TimedFrame

THUMBNAIL = Size(64, 36)
_MIDDLE = np.s_[6:30, 10:54]
"""Clear of any bars."""
_FLAT_SPREAD_LEVELS, _FLAT_RANGE_LEVELS, _COLOURED_LEVELS = 2.0, 40, 10
_BLUE_ABOVE_U, _BLUE_BELOW_V, _BLUE_SHARE = 200, 140, 0.85
# Rushing water comes close to static for a few frames at a time, so a stretch must do so throughout.
_CHANCE_LIKENESS, _USUAL_CHANCE_LIKENESS, _STATIC_LEAST_FRAMES = 0.25, 0.12, 8
_MOST_REPEATS = 5


class Look(NamedTuple):
    is_plain: bool
    is_coloured: bool
    """Plain, and neither grey nor a recorder's blue."""
    likeness_within: float
    """How well a pixel foretells those near it."""
    likeness_to_previous: float


class BlankMeter:
    """Sees each frame of a video in turn."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    def __call__(self, _: TimedFrame, frame: Frame) -> Look:
        luma, blue, red = planes(resize(frame.picture, THUMBNAIL))
        is_flat, is_blue = all(map(_is_flat, (luma, blue, red))), _is_blue_screen(blue, red)
        is_coloured = is_flat and not is_blue and max(abs(blue.mean() - 128), abs(red.mean() - 128)) > _COLOURED_LEVELS
        middle = luma[_MIDDLE].astype(np.float32)
        middle -= cv2.mean(middle)[0]
        within = max(_likeness(middle[:, 2:], middle[:, :-2]), _likeness(middle[2:], middle[:-2]))
        to_previous = 0 if self._previous is None else _likeness(middle, self._previous)
        self._previous = middle
        return Look(is_flat or is_blue, is_coloured, within, to_previous)


def blanks(looks: Sequence[Look]) -> np.ndarray:
    """Whether each frame is blank. In a video of nothing but colours, those are what it shows."""
    is_plain, is_coloured, within, to_previous = np.array(looks).T
    is_blank = is_plain == 1
    # Static may repeat each frame. A fine texture that stands still is new only once, at the cut to it.
    is_new = to_previous < _CHANCE_LIKENESS
    is_restless = np.convolve(is_new, np.ones(_MOST_REPEATS))[: len(is_new)] > 0
    for start, stop in runs((within < _CHANCE_LIKENESS) & is_restless):
        if stop - start >= _STATIC_LEAST_FRAMES and np.median(within[start:stop]) < _USUAL_CHANCE_LIKENESS:
            is_blank[start:stop] = True
    return np.asarray(is_blank & (is_coloured == 0) if is_blank.all() else is_blank)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two planes whose means are 0."""
    return float(np.vdot(first, second) / max(np.vdot(first, first), np.vdot(second, second), 1))


def _is_flat(plane: np.ndarray) -> bool:
    return bool(cv2.meanStdDev(plane)[1].item() <= _FLAT_SPREAD_LEVELS and np.ptp(plane) <= _FLAT_RANGE_LEVELS)


def _is_blue_screen(blue: np.ndarray, red: np.ndarray) -> bool:
    """Takes the U and V planes. It may have words on it, and bars beside it."""
    blue, red = blue[:, 5:-5], red[:, 5:-5]
    if cv2.mean(blue)[0] < _BLUE_ABOVE_U - 20:
        return False
    usual = np.median(blue)
    is_even = np.mean(np.abs(blue - usual) <= 3) >= _BLUE_SHARE
    return bool(is_even and usual > _BLUE_ABOVE_U and np.median(red) < _BLUE_BELOW_V)
