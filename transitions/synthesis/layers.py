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
from transitions.camera import View, film
from transitions.effects.toolkit import blur, mix
from transitions.lettering import emblem, legible_on, lettering, random_font, random_words
from transitions.picture import BLACK, WHITE, Picture, Size, even, planes, resize, solid
from transitions.synthesis.track import Painter


@dataclass(frozen=True)
class Stage:
    size: Size
    fps: float
    inset: Iterator[Picture]


def graphics_frame(stage: Stage, amount: float, rng: Random) -> Painter:
    """The video plays in a window or a band of a design that stays, as in news, streams and reposted shorts."""
    colour = paint.random_colour(rng)
    design = mix(solid(stage.size, colour), paint.texture(stage.size, rng), rng.choice((0, 0.3)))
    share = 0.8 - 0.35 * amount
    window = stage.size.scaled(rng.choice((share, share, 1)), share * rng.uniform(0.8, 1))
    x = 0.5 + rng.choice((0, rng.uniform(-0.45, 0.45))) * (1 - window.width / stage.size.width)
    margin = (1 - window.height / stage.size.height) / 2
    font, room = random_font(rng), stage.size.scaled(0.9, margin * 0.8)
    for y in (margin / 2, 1 - margin / 2):
        words = [random_words(rng, rng.randint(2, 5))]
        lettering(words, font, stage.size.height * 0.12, room, legible_on(colour), colour).paint(design, 0.5, y)
    left, top = even(x * stage.size.width - window.width / 2), even(margin * stage.size.height)

    def painter(picture: Picture, frame: int) -> None:
        video = film(picture, View(), window)
        picture[:] = design
        _paste(video, picture, left, top)

    return painter


def _paste(small: Picture, picture: Picture, left: int, top: int) -> None:
    for plane, part, by in zip(planes(picture), planes(small), (1, 2, 2)):
        target = plane[top // by :, left // by :][: part.shape[0], : part.shape[1]]
        target[:] = part[: target.shape[0], : target.shape[1]]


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

    return lambda picture, frame: _paste(inset(frame), picture, left, top)


def watermark(stage: Stage, amount: float, rng: Random) -> Painter:
    sprite = emblem(stage.size, 0.1 + 0.12 * amount, rng)
    x, y, opacity = rng.choice((0.09, 0.91)), rng.choice((0.13, 0.13, 0.87)), rng.uniform(0.5, 1)
    return lambda picture, frame: sprite.paint(picture, x, y, opacity)


def subtitles(stage: Stage, amount: float, rng: Random) -> Painter:
    line_frames = max(1, round(stage.fps * rng.uniform(1, 3)))
    phase, seed, boxed, y = rng.randrange(line_frames), rng.random(), rng.random() < 0.3, rng.uniform(0.78, 0.9)

    font, height_pixels = random_font(rng), min(stage.size) * (0.055 + 0.05 * amount)

    @lru_cache(maxsize=1)
    def line(number: int) -> paint.Sprite:
        words = Random(seed + number)
        lines = [random_words(words, words.randint(2, 5)) for _ in range(words.randint(1, 2))]
        return lettering(lines, font, height_pixels, stage.size.scaled(0.92, 0.2), WHITE, BLACK, boxed=boxed)

    return lambda picture, frame: line((frame + phase) // line_frames).paint(picture, 0.5, y)


# From the bottom up.
LAYERS: dict[str, Callable[[Stage, float, Random], Painter]] = {
    layer.__name__: layer
    for layer in (graphics_frame, blurred_backdrop, bars, picture_in_picture, watermark, subtitles)
}
SURROUNDS = ("graphics_frame", "blurred_backdrop", "bars")
"""A video has at most one of these, and none if it has writing of its own, which they would cut off."""
