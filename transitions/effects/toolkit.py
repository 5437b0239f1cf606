"""Building blocks for effects. Each returns a new image."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from transitions.picture import Colour, Image


def ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end`, straight between."""
    return min(1.0, max(0.0, (value - start) / (end - start)))


def smooth[Number: (float, np.ndarray)](progress: Number) -> Number:
    return progress * progress * (3 - 2 * progress)


def peak(progress: float) -> float:
    """0 at both ends and 1 in the middle."""
    return 1 - abs(2 * progress - 1)


def mix(a: Image, b: Image, amount: float) -> Image:
    return cv2.addWeighted(a, 1 - amount, b, amount, 0)


def mask_mix(a: Image, b: Image, amounts: np.ndarray) -> Image:
    """`amounts` holds a weight for `b` per pixel; it is clipped to 0-1."""
    weights = np.clip(amounts, 0, 1, dtype=np.float32)
    return cv2.blendLinear(a, b, 1 - weights, weights)


def sweep(a: Image, b: Image, order: np.ndarray, progress: float, softness: float) -> Image:
    """Switches pixels to `b` from the lowest value of `order` to the highest."""
    order = (order - order.min()) / max(float(np.ptp(order)), 1e-6)
    return mask_mix(a, b, (progress * (1 + softness) - order) / softness)


def filled(like: Image, colour: Colour) -> Image:
    return cv2.merge([np.full(like.shape[:2], value, np.uint8) for value in colour])


@lru_cache(maxsize=4)
def grid(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y from the centre, in frame widths."""
    y, x = np.mgrid[:height, :width].astype(np.float32)
    return (x - (width - 1) / 2) / width, (y - (height - 1) / 2) / width


def along(like: Image, radians: float) -> np.ndarray:
    """Each pixel's distance from the centre in a direction."""
    x, y = grid(*like.shape[:2])
    return x * math.cos(radians) + y * math.sin(radians)


def blur(image: np.ndarray, across_pixels: float, down_pixels: float) -> np.ndarray:
    return cv2.blur(image, (round(across_pixels) | 1, round(down_pixels) | 1))


def defocus(image: np.ndarray, pixels: float) -> np.ndarray:
    """A round-looking blur that grows smoothly with `pixels`, which a box's whole sizes would not."""
    if pixels < 6:
        return cv2.GaussianBlur(image, (0, 0), max(0.1, pixels * 0.41))
    return blur(blur(image, pixels, pixels), pixels, pixels)


def turn(image: Image, degrees: float, zoom: float) -> Image:
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def streak(image: Image, degrees: float, zoom: float) -> Image:
    """Motion blur along a turn and a zoom, by eight samples in three doublings."""
    for part in (1 / 2, 1 / 4, 1 / 8):
        image = mix(image, turn(image, degrees * part, zoom**part), 0.5)
    return image


def project(image: Image, corners: Sequence[tuple[float, float]], onto: Image) -> Image:
    """Lays `image` over `onto`. Corners run clockwise from the top left, in fractions of the frame."""
    height, width = image.shape[:2]
    scale = np.array([width - 1, height - 1], np.float32)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * scale
    quad = np.array(corners, np.float32) * scale
    if cv2.contourArea(quad) < 2 * max(width, height):  # edge on: nothing to see, and no stable matrix
        return onto.copy()
    matrix = cv2.getPerspectiveTransform(square, quad)
    return cv2.warpPerspective(image, matrix, (width, height), onto.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def add_light(image: Image, light: Image, amount: float) -> Image:
    """Adds `light` as light adds: black changes nothing."""
    return cv2.add(image, cv2.subtract(light, (16, 128, 128, 0), dtype=cv2.CV_32F) * amount, dtype=cv2.CV_8U)  # type: ignore[call-overload]
