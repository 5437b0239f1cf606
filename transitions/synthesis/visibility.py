"""When a difference between pictures counts as something a viewer could see."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np

from transitions.picture import Picture, Size, mean_difference, planes, resize, size_of

# One level is what xfade's truncation alone can leave; a small patch shows if it differs clearly.
_SHOWS_MEAN_LEVELS = 1.0
_SHOWS_PATCH_LEVELS = 6
_SHOWS_PATCH_SHARE = 0.001
_FAINT_LEVELS, _FAINT_PATCH_LEVELS = 2.0, 8.0
_JUMP_OVER_MOTION = 1.7
_THUMBNAIL, _PREVIEW, _CELLS = Size(32, 18), Size(64, 36), Size(16, 9)
_PATCH_CELLS = 7
"""A twentieth of the picture."""


def shows(picture: Picture, pure: Picture) -> bool:
    """Whether an effect has visibly touched the pure shot."""
    if mean_difference(picture, pure) > _SHOWS_MEAN_LEVELS:
        return True
    changed = cv2.threshold(cv2.absdiff(picture, pure), _SHOWS_PATCH_LEVELS, 1, cv2.THRESH_BINARY)[1]
    return cv2.countNonZero(changed) > _SHOWS_PATCH_SHARE * picture.size


def contrast(first: Picture, second: Picture) -> float:
    """The mean difference, in levels, of the plane that differs most, at a size where noise does not count."""
    size = min(_THUMBNAIL, size_of(first))
    return max(map(mean_difference, planes(resize(first, size)), planes(resize(second, size))))


def is_faint(first: Picture, second: Picture, motion: Sequence[Picture] = (), masking: float = 0.0) -> bool:
    """Whether a change is too small to see, or nowhere much larger than the steps between the `motion` frames.

    `masking`, from 0 to 1, is how much wear will be laid over the pictures.
    """
    floor = 1 + masking
    usual = max((contrast(*pair) for pair in pairwise(motion)), default=0)
    if contrast(first, second) >= max(floor * _FAINT_LEVELS, _JUMP_OVER_MOTION * usual):
        return False
    # A sliding caption or a shaking camera must not hide an object that vanishes elsewhere.
    *moving, before, after = (resize(picture, _PREVIEW)[: _PREVIEW.height] for picture in (*motion, first, second))
    measures = (_change, _unexplained_change) if len(moving) > 1 else (_change,)
    return all(_excess(measure, before, after, moving) < floor * _FAINT_PATCH_LEVELS for measure in measures)


def _excess(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    before: np.ndarray,
    after: np.ndarray,
    moving: Sequence[np.ndarray],
) -> float:
    """By how many levels the patch that changes most does so beyond what is usual there and nearby."""
    change = measure(before, after)
    usual = np.max([np.zeros_like(change), *(measure(*pair) for pair in pairwise(moving))], axis=0)
    excess = change - _JUMP_OVER_MOTION * cv2.dilate(usual, np.ones((3, 3), np.uint8))
    return float(np.sort(excess, axis=None)[-_PATCH_CELLS:].mean())


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.absdiff(before, after).astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)


def _unexplained_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """What is left once the camera's own shift is taken out."""
    (across, down), _ = cv2.phaseCorrelate(before.astype(np.float32), after.astype(np.float32))
    shift = np.array([(1, 0, across), (0, 1, down)])
    return _change(cv2.warpAffine(before, shift, _PREVIEW, after.copy(), borderMode=cv2.BORDER_TRANSPARENT), after)
