"""Draws shapes and words over pictures."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from transitions.picture import Colour, Picture, Size, even, from_image, planes, rgb, size_of, solid

_TEXT_HEIGHT_PIXELS = 40


class Sprite:
    """A picture with an opacity per pixel (uint8, any size)."""

    def __init__(self, picture: Picture, alpha: np.ndarray) -> None:
        self.size = size_of(picture)
        self._planes = planes(picture)
        luma, chroma = (
            cv2.resize(alpha, plane.shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255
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


def texture(size: Size, rng: Random) -> Picture:
    """Noise in octaves, coloured along a random gradient."""
    noise = np.random.default_rng(rng.getrandbits(32))
    cells_across, cells_down, roughness = rng.randint(2, 6), rng.randint(2, 6), rng.uniform(0.35, 0.75)
    field: np.ndarray = noise.random((cells_down, cells_across), np.float32)
    for octave in range(1, 6):
        shape = (cells_across << octave, cells_down << octave)
        field = cv2.resize(field, shape, interpolation=cv2.INTER_CUBIC)
        field = field + noise.random(shape[::-1], np.float32) * roughness**octave
    levels = cv2.resize(cv2.normalize(field, field, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), size)
    stops = np.array([[random_colour(rng) for _ in range(rng.randint(2, 4))]], np.uint8)
    return from_image(cv2.LUT(cv2.merge([levels] * 3), cv2.resize(stops, (256, 1))))


def blob(rng: Random, softness: float = 0.0) -> np.ndarray:
    """The alpha of a random rounded or angular shape."""
    corners = rng.choice((3, 4, 5, 7, 24))
    angles = np.arange(corners) * math.tau / corners + rng.uniform(0, math.tau)
    radii = (47 - 40 * softness) * (1 - 0.15 * (1 + np.sin(angles * rng.randint(1, 4))))
    points = np.stack([48 + radii * np.cos(angles), 48 + radii * np.sin(angles)], 1).astype(np.int32)
    alpha = cv2.fillPoly(np.zeros((96, 96), np.uint8), [points], 255, cv2.LINE_AA)
    return cv2.GaussianBlur(alpha, (0, 0), 16 * softness) if softness else alpha


def glow(size: Size, colour: Colour) -> Sprite:
    bell = cv2.getGaussianKernel(64, 11)
    return Sprite(solid(size, colour), (255 * (bell @ bell.T) / bell.max() ** 2).astype(np.uint8))


def random_words(rng: Random, count: int) -> str:
    words = " ".join("".join(rng.choices("eeaaooiittnnssrrhldcumfpgwyb", k=rng.randint(2, 8))) for _ in range(count))
    return rng.choice((str.upper, str.title, str.capitalize))(words)


def lettering(lines: Sequence[str], height_pixels: float, ink: Colour, ground: Colour, *, boxed: bool) -> Sprite:
    """Text, `height_pixels` to a line, on a box or with an outline of the `ground` colour."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 1.1
    widths = [cv2.getTextSize(line, font, scale, 2)[0][0] for line in lines]
    letters = np.zeros((_TEXT_HEIGHT_PIXELS * len(lines), max(widths) + 20), np.uint8)
    for row, (line, width) in enumerate(zip(lines, widths)):
        origin = ((letters.shape[1] - width) // 2, _TEXT_HEIGHT_PIXELS * row + 30)
        cv2.putText(letters, line, origin, font, scale, 255, 2, cv2.LINE_AA)
    height, width = (max(2, even(side * height_pixels / _TEXT_HEIGHT_PIXELS)) for side in letters.shape)
    picture = solid(Size(width, height), ground)
    Sprite(solid(Size(width, height), ink), letters).paint(picture, 0.5, 0.5)
    return Sprite(picture, np.full_like(letters, 235) if boxed else cv2.dilate(letters, np.ones((5, 5), np.uint8)))


def emblem(frame: Size, height_share: float, rng: Random) -> Sprite:
    """A logo: a letter or two on a coloured shape."""
    side = max(2, even(min(frame) * height_share))
    picture = solid(Size(side, side), random_colour(rng))
    ink = random_colour(rng)
    lettering([random_words(rng, 1)[:2]], side * 0.6, ink, ink, boxed=False).paint(picture, 0.5, 0.5)
    return Sprite(picture, blob(rng))
