"""Frames that show nothing: one colour, a recorder's blue screen, or static."""

import cv2
import numpy as np

from transitions.picture import Picture, Size, planes, resize

_THUMBNAIL = Size(64, 36)
_MIDDLE = np.s_[9:27, 16:48]
"""Clear of bars at the sides, and of a recorder's PLAY sign."""
_FLAT_SPREAD_LEVELS, _FLAT_RANGE_LEVELS = 2.0, 40
_BLUE_ABOVE_U, _BLUE_BELOW_V, _BLUE_SHARE = 200, 140, 0.85
_STATIC_REACH_FRAMES, _STATIC_LEAST_FRAMES = 8, 3


class BlankFinder:
    """Sees each frame of a video in turn."""

    def __init__(self) -> None:
        self._looks: list[tuple[bool, bool, bool]] = []
        self._previous: np.ndarray | None = None
        self._has_colour: list[bool] = []

    def push(self, picture: Picture) -> None:
        luma, blue, red = planes(resize(picture, _THUMBNAIL))
        is_flat = all(map(_is_flat, (luma, blue, red)))
        middle = luma[_MIDDLE].astype(np.float32)
        middle -= middle.mean()
        spread = float(middle.std())
        # Static has no shapes, so it averages away, and each frame of it is as unlike the last as chance makes it.
        is_grainy = cv2.resize(middle, (4, 3), interpolation=cv2.INTER_AREA).std() < 0.45 * spread
        is_new = self._previous is not None and (middle - self._previous).std() > spread
        is_blue = _is_blue_screen(blue, red)
        self._looks.append((is_flat or is_blue, bool(is_grainy), bool(is_grainy and is_new)))
        self._has_colour.append(is_flat and not is_blue and max(abs(blue.mean() - 128), abs(red.mean() - 128)) > 10)
        self._previous = middle

    def blanks(self) -> np.ndarray:
        """Whether each frame is blank. In a video of nothing but colours, those are what it shows."""
        is_plain, is_grainy, is_noise = np.array(self._looks, bool).T
        # Counted over some frames, since static may repeat a frame, and a cut to a fine texture is new only once.
        padded = np.pad(is_noise.astype(int), _STATIC_REACH_FRAMES)
        noise_nearby = np.convolve(padded, np.ones(2 * _STATIC_REACH_FRAMES + 1, int), "valid")
        is_blank = is_plain | (is_grainy & (noise_nearby >= _STATIC_LEAST_FRAMES))
        return np.asarray(is_blank & ~np.array(self._has_colour) if is_blank.all() else is_blank)


def _is_flat(plane: np.ndarray) -> bool:
    return bool(cv2.meanStdDev(plane)[1].item() <= _FLAT_SPREAD_LEVELS and np.ptp(plane) <= _FLAT_RANGE_LEVELS)


def _is_blue_screen(blue: np.ndarray, red: np.ndarray) -> bool:
    """Takes the U and V planes. It may have words on it, and bars beside it."""
    blue, red = blue[:, 5:-5], red[:, 5:-5]
    if blue.mean() < _BLUE_ABOVE_U - 20:
        return False
    usual = np.median(blue)
    is_even = np.mean(np.abs(blue - usual) <= 3) >= _BLUE_SHARE
    return bool(is_even and usual > _BLUE_ABOVE_U and np.median(red) < _BLUE_BELOW_V)
