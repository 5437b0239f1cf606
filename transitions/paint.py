"""Draws shapes and textures over pictures."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from transitions.picture import Colour, Picture, Size, from_image, planes, rgb, size_of, solid


class Sprite:
    """A picture with an opacity per pixel (uint8, any size)."""

    def __init__(self, picture: Picture, alpha: np.ndarray) -> None:
        self.size = size_of(picture)
        self._planes = planes(picture)
        method = cv2.INTER_AREA if alpha.shape[1] > self.size.width else cv2.INTER_LINEAR
        luma, chroma = (
            cv2.resize(alpha, plane.shape[::-1], interpolation=method).astype(np.float32) / 255
            for plane in self._planes[:2]
        )
        self._alphas = (luma, chroma)

    def paint(self, picture: Picture, centre_x: float, centre_y: float, opacity: float = 1.0) -> None:
        """Draws in place. The centre is in fractions of the frame, and may lie outside it."""
        width, height = size_of(picture)
        left, top = round(centre_x * width - self.size.width / 2), round(centre_y * height - self.size.height / 2)
        for number, (target, source) in enumerate(zip(planes(picture), self._planes)):
            if number < 2:  # V reuses what was worked out for U
                x, y = left >> number, top >> number
                x0, x1 = max(x, 0), min(x + source.shape[1], target.shape[1])
                y0, y1 = max(y, 0), min(y + source.shape[0], target.shape[0])
                if x0 >= x1 or y0 >= y1:
                    return
                part = np.s_[y0 - y : y1 - y, x0 - x : x1 - x]
                weights = self._alphas[number][part] * np.float32(opacity)
                rest = 1 - weights
            under = target[y0:y1, x0:x1]
            cv2.blendLinear(under, source[part], rest, weights, dst=under)


def random_colour(rng: Random) -> Colour:
    grey, vividness = rng.uniform(0, 255), rng.random()
    red, green, blue = (round(grey + vividness * (rng.uniform(0, 255) - grey)) for _ in range(3))
    return rgb(red, green, blue)


def block(picture: Picture) -> Sprite:
    return Sprite(picture, np.full((1, 1), 255, np.uint8))


def clouds(rng: Random, least_roughness: float = 0.35) -> np.ndarray:
    """Noise in octaves, from 0 to 255."""
    noise = np.random.default_rng(rng.getrandbits(32))
    cells_across, cells_down, roughness = rng.randint(2, 6), rng.randint(2, 6), rng.uniform(least_roughness, 0.75)
    field: np.ndarray = noise.random((cells_down, cells_across), np.float32)
    for octave in range(1, 6):
        shape = (cells_across << octave, cells_down << octave)
        field = cv2.resize(field, shape, interpolation=cv2.INTER_CUBIC)
        field = field + noise.random(shape[::-1], np.float32) * roughness**octave
    return cv2.normalize(field, field, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def coloured(levels: np.ndarray, gradient: Sequence[Colour], size: Size) -> Picture:
    """A picture in which `levels` from 0 to 255 run through the colours of the `gradient`."""
    table = cv2.resize(np.array([gradient], np.uint8), (256, 1))
    return from_image(cv2.LUT(cv2.merge([cv2.resize(levels, size)] * 3), table))


def texture(size: Size, rng: Random) -> Picture:
    return coloured(clouds(rng), [random_colour(rng) for _ in range(rng.randint(2, 4))], size)


def blob(rng: Random, softness: float = 0.0) -> np.ndarray:
    """The alpha of a random rounded or angular shape."""
    corners = rng.choice((3, 4, 5, 7, 24))
    angles = np.arange(corners) * math.tau / corners + rng.uniform(0, math.tau)
    radii = (47 - 40 * softness) * (1 - 0.15 * (1 + np.sin(angles * rng.randint(1, 4))))
    points = np.stack([48 + radii * np.cos(angles), 48 + radii * np.sin(angles)], 1).astype(np.int32)
    alpha = cv2.fillPoly(np.zeros((96, 96), np.uint8), [points], 255, cv2.LINE_AA)
    return cv2.GaussianBlur(alpha, (0, 0), 16 * softness) if softness else alpha


def silhouette(rng: Random) -> np.ndarray:
    """The alpha of something close to the lens, out of focus: a passer-by, a post or a vehicle."""
    alpha, kind = np.zeros((96, 96), np.uint8), rng.choice(("person", "person", "post", "vehicle"))
    if kind == "person":
        cv2.ellipse(alpha, (48, 24), (17, 13), 0, 0, 360, 255, -1)
        cv2.ellipse(alpha, (48, 80), (39, 46), 0, 0, 360, 255, -1)
    elif kind == "post":
        alpha[:, rng.randint(10, 35) : rng.randint(60, 85)] = 255
    else:
        cv2.fillPoly(alpha, [np.array([(7, 95), (7, 50), (22, 46), (32, 26), (86, 26), (89, 95)])], 255)
    return cv2.GaussianBlur(alpha, (0, 0), rng.uniform(0.7, 3))


def glow(size: Size, colour: Colour) -> Sprite:
    bell = cv2.getGaussianKernel(64, 11)
    return Sprite(solid(size, colour), (255 * (bell @ bell.T) / bell.max() ** 2).astype(np.uint8))
