"""How well the whole picture matches an earlier one when it is shifted: phase correlation.

It follows pans that are too fast for optical flow, and hardly depends on the light.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

LAGS = (1, 4)
"""In frames. The longer one reaches across a flash."""
_SHRINK = 2
_NOISE_LEVELS = 1.0
_TAPERED_SHARE = 0.12


class Shifts(NamedTuple):
    """Arrays have a row for each frame. A match runs from about 0 for unrelated pictures to 1."""

    match_in_place: np.ndarray
    match_shifted: np.ndarray
    """At the best shift of more than two pixels."""
    pixels: np.ndarray
    """That shift: the (x, y) step to where the picture was."""


@cache
def _taper(height: int, width: int) -> np.ndarray:
    """Fades the picture's edges, which would match in place whatever it shows."""
    down, across = (((np.arange(side) + 0.5) / side / _TAPERED_SHARE).clip(max=1) for side in (height, width))
    return np.outer(down * down[::-1], across * across[::-1]).astype(np.float32)


def shifts_of(lumas: np.ndarray) -> list[Shifts]:
    """One for each of `LAGS`."""
    count, height, width = len(lumas), lumas.shape[1] // _SHRINK, lumas.shape[2] // _SHRINK
    tall = cv2.resize(lumas.reshape(-1, lumas.shape[2]), (width, count * height), interpolation=cv2.INTER_AREA)
    levels = tall.reshape(count, height, width).astype(np.float32)
    levels -= levels.mean((1, 2), keepdims=True)
    spectra = np.fft.rfft2(levels * _taper(height, width), norm="ortho")
    sizes = np.abs(spectra)
    whitening = 1 / (sizes + _NOISE_LEVELS)
    spectra *= whitening / np.sqrt(np.square(sizes * whitening).mean((1, 2), keepdims=True) + 0.01)
    conjugates, found, frames = spectra.conj(), [], np.arange(count)
    for lag in LAGS:
        matches = np.fft.irfft2(spectra[(frames - lag).clip(0)] * conjugates, (height, width), norm="ortho")
        matches = matches.reshape(count, -1) / (height * width) ** 0.5
        near = [down % height * width + across % width for down in (-1, 0, 1) for across in (-1, 0, 1)]
        in_place = matches[:, near].max(1)
        matches[:, near] = 0
        best, sides = matches.argmax(1), np.array([width, height])
        pixels = (np.stack([best % width, best // width], 1) + sides // 2) % sides - sides // 2
        found.append(Shifts(in_place, matches[frames, best], _SHRINK * pixels.astype(np.float32)))
    return found
