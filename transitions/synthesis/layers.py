"""Layers that stay in place across joins.

Each function returns a painter, which must depend on nothing but the picture and the frame number: during a transition
it also runs on the two pure shots, to measure what the layer leaves visible.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2

from transitions import paint
from transitions.effects.toolkit import blur
from transitions.picture import BLACK, WHITE, Picture, Size, even, planes, resize
from transitions.synthesis.track import Painter


@dataclass(frozen=True)
class Stage:
    size: Size
    fps: float
    inset: Iterator[Picture]


def blurred_backdrop(stage: Stage, amount: float, rng: Random) -> Painter:
    """A video of the other shape in the middle, with an enlarged, blurred copy behind it."""
    landscape = stage.size.width >= stage.size.height
    margin = max(2, even(max(stage.size) * (0.2 + 0.15 * amount)))

    def painter(picture: Picture, frame: int) -> None:
        for plane, edge in zip(planes(picture), (margin, margin // 2, margin // 2)):
            turned = plane if landscape else plane.T
            kept = turned[:, edge:-edge]
            rows = max(1, turned.shape[0] * kept.shape[1] // turned.shape[1])
            middle = kept[(turned.shape[0] - rows) // 2 :][:rows]
            small = blur(cv2.resize(middle, (32, 18), interpolation=cv2.INTER_LINEAR), 3, 3)
            backdrop = cv2.resize(small, turned.shape[::-1])
            turned[:, :edge], turned[:, -edge:] = backdrop[:, :edge], backdrop[:, -edge:]

    return painter


def bars(stage: Stage, amount: float, rng: Random) -> Painter:
    at_sides = rng.random() < 0.45
    margin = max(
        2, even(stage.size.width * (0.1 + 0.25 * amount) if at_sides else stage.size.height * (0.06 + 0.14 * amount))
    )

    def painter(picture: Picture, frame: int) -> None:
        for plane, value, edge in zip(planes(picture), BLACK, (margin, margin // 2, margin // 2)):
            turned = plane.T if at_sides else plane
            turned[:edge] = turned[-edge:] = value

    return painter


def picture_in_picture(stage: Stage, amount: float, rng: Random) -> Painter:
    size = stage.size.scaled(0.2 + 0.15 * amount)
    left, top = (rng.choice((even(gap * 0.04), even(gap * 0.96))) for gap in (a - b for a, b in zip(stage.size, size)))

    @lru_cache(maxsize=1)
    def inset(frame: int) -> Picture:
        return resize(next(stage.inset), size)

    def painter(picture: Picture, frame: int) -> None:
        for plane, small, by in zip(planes(picture), planes(inset(frame)), (1, 2, 2)):
            plane[top // by :, left // by :][: small.shape[0], : small.shape[1]] = small

    return painter


def watermark(stage: Stage, amount: float, rng: Random) -> Painter:
    sprite = paint.emblem(stage.size, 0.1 + 0.12 * amount, rng)
    x, y, opacity = rng.choice((0.09, 0.91)), rng.choice((0.13, 0.13, 0.87)), rng.uniform(0.5, 1)
    return lambda picture, frame: sprite.paint(picture, x, y, opacity)


def subtitles(stage: Stage, amount: float, rng: Random) -> Painter:
    line_frames = max(1, round(stage.fps * rng.uniform(1, 3)))
    phase, seed, boxed, y = rng.randrange(line_frames), rng.random(), rng.random() < 0.3, rng.uniform(0.78, 0.9)

    @lru_cache(maxsize=1)
    def line(number: int) -> paint.Sprite:
        words = Random(seed + number)
        lines = [paint.random_words(words, words.randint(2, 5)) for _ in range(words.randint(1, 2))]
        return paint.lettering(lines, min(stage.size) * (0.055 + 0.05 * amount), WHITE, BLACK, boxed=boxed)

    return lambda picture, frame: line((frame + phase) // line_frames).paint(picture, 0.5, y)


# From the bottom up.
LAYERS: dict[str, Callable[[Stage, float, Random], Painter]] = {
    layer.__name__: layer for layer in (blurred_backdrop, bars, picture_in_picture, watermark, subtitles)
}
