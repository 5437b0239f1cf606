"""When a difference between pictures counts as something a viewer could see."""

from collections.abc import Sequence
from itertools import pairwise

import cv2

from transitions.picture import Picture, Size, mean_difference, planes, resize, size_of

# One level is what xfade's truncation alone can leave; a small patch shows if it differs clearly.
_SHOWS_MEAN_LEVELS = 1.0
_SHOWS_PATCH_LEVELS = 6
_SHOWS_PATCH_SHARE = 0.001
_FAINT_LEVELS = 2.0
_JUMP_OVER_MOTION = 1.7
_THUMBNAIL = Size(32, 18)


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


def is_faint(first: Picture, second: Picture, motion: Sequence[Picture] = ()) -> bool:
    """Whether a change is too small to see, or hardly larger than the steps between the `motion` frames."""
    usual = max((contrast(*pair) for pair in pairwise(motion)), default=0)
    return contrast(first, second) < max(_FAINT_LEVELS, _JUMP_OVER_MOTION * usual)
