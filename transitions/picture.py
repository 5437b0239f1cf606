"""The pixel formats used throughout.

A `Picture` is planar YUV 4:2:0 (I420) in one uint8 array of shape (height * 3 / 2, width), BT.601, limited range:
what the encoder takes, so a frame that nothing touches is never converted. An `Image` is the same colours at full
chroma resolution, (height, width, 3). Picture to image and back is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

type Picture = np.ndarray
type Image = np.ndarray
type Colour = tuple[int, int, int]
"""Y, U and V."""

BLACK: Colour = (16, 128, 128)
WHITE: Colour = (235, 128, 128)


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def scaled(self, across: float, down: float | None = None) -> Size:
        """Sides stay even, as 4:2:0 needs."""
        return Size(max(2, even(self.width * across)), max(2, even(self.height * (across if down is None else down))))


def even(pixels: float) -> int:
    return 2 * round(pixels / 2)


def size_of(picture: Picture) -> Size:
    return Size(picture.shape[1], picture.shape[0] * 2 // 3)


def blank(size: Size) -> Picture:
    return np.empty((size.height * 3 // 2, size.width), np.uint8)


def planes(picture: Picture) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of Y, U and V."""
    height = picture.shape[0] * 2 // 3
    chroma = picture[height:].reshape(2, height // 2, -1)
    return picture[:height], chroma[0], chroma[1]


def solid(size: Size, colour: Colour) -> Picture:
    picture = blank(size)
    for plane, value in zip(planes(picture), colour):
        plane[:] = value
    return picture


def full_planes(picture: Picture) -> list[np.ndarray]:
    """Y, U and V at one size, with chroma repeated (by merging, which is far faster than resizing)."""
    y, *chroma = planes(picture)
    return [y, *(cv2.merge((plane, plane)).reshape(len(plane), -1).repeat(2, axis=0) for plane in chroma)]


def from_planes(sources: Sequence[np.ndarray], size: Size, interpolation: int = cv2.INTER_AREA) -> Picture:
    """A picture from Y, U and V planes of any size."""
    picture = blank(size)
    for source, plane in zip(sources, planes(picture)):
        cv2.resize(source, plane.shape[::-1], dst=plane, interpolation=interpolation)
    return picture


def resize(picture: Picture, size: Size) -> Picture:
    return picture if size_of(picture) == size else from_planes(planes(picture), size)


def to_image(picture: Picture) -> Image:
    return cv2.merge(full_planes(picture))


def from_image(image: Image) -> Picture:
    return from_planes(cv2.split(image), Size(image.shape[1], image.shape[0]))


def to_rgb(picture: Picture) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_YUV2RGB_I420)


def from_rgb(pixels: np.ndarray) -> Picture:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)


def rgb(red: int, green: int, blue: int) -> Colour:
    """The colour with these 0-255 components."""
    y, u, v = (int(plane[0, 0]) for plane in planes(from_rgb(np.full((2, 2, 3), (red, green, blue), np.uint8))))
    return y, u, v


def mean_difference(first: np.ndarray, second: np.ndarray) -> float:
    """In 8-bit levels per sample."""
    return cv2.norm(first, second, cv2.NORM_L1) / first.size
