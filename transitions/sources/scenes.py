"""Pictures that move without being footage: a still under a drifting camera, and procedural scenes."""

import math
from random import Random

import cv2
import numpy as np

from transitions.camera import View, film, room
from transitions.paint import Sprite, blob, texture
from transitions.picture import Picture, Size
from transitions.sources.graphics import title_card

BACKDROP_SCALE = 1.5
_TITLE_CARD_SHARE = 0.15


class _Sway:
    """A smooth wander between -1 and 1 that never runs out."""

    def __init__(self, rng: Random, radians_per_second: float) -> None:
        self._waves = [(radians_per_second * rng.uniform(0.6, 1.4) * k, rng.uniform(0, math.tau)) for k in (1, 2.3)]

    def __call__(self, seconds: float) -> float:
        (rate, phase), (quick_rate, quick_phase) = self._waves
        return 0.8 * math.sin(rate * seconds + phase) + 0.2 * math.sin(quick_rate * seconds + quick_phase)


class MovingStill:
    """A camera that pans and zooms within a backdrop."""

    def __init__(self, backdrop: Picture, size: Size, rng: Random) -> None:
        self._backdrop, self._size = backdrop, size
        pace = rng.uniform(0.15, 0.7)
        self._zoom, self._x, self._y = (_Sway(rng, pace) for _ in range(3))

    def view(self, seconds: float) -> View:
        zoom = 1.35 + 0.2 * self._zoom(seconds)
        return View(zoom, room(zoom) * self._x(seconds), room(zoom) * self._y(seconds))

    def __call__(self, seconds: float) -> Picture:
        return film(self._backdrop, self.view(seconds), self._size)


class Scene(MovingStill):
    """A textured landscape with objects that move across it, the nearer ones faster as the camera moves."""

    def __init__(self, size: Size, rng: Random) -> None:
        super().__init__(_landscape(size.scaled(BACKDROP_SCALE), rng), size, rng)
        self._objects = []
        for nearness in sorted(rng.uniform(1, 2.5) for _ in range(rng.randint(1, 4))):
            extent = rng.uniform(0.08, 0.22) * nearness
            shape = size.scaled(extent * size.height / size.width * rng.uniform(0.7, 1.6), extent)
            sprite = Sprite(texture(shape, rng), blob(rng))
            pace = rng.uniform(0.2, 1.3)
            self._objects.append((sprite, nearness, _Sway(rng, pace), _Sway(rng, pace)))

    def __call__(self, seconds: float) -> Picture:
        picture, view = super().__call__(seconds), self.view(seconds)
        for sprite, nearness, x, y in self._objects:
            sprite.paint(
                picture, 0.5 + 0.45 * x(seconds) - view.x * nearness, 0.55 + 0.3 * y(seconds) - view.y * nearness
            )
        return picture


class TitleCard(MovingStill):
    """Words on a plain ground, all but still."""

    def __init__(self, size: Size, rng: Random) -> None:
        super().__init__(title_card(size.scaled(BACKDROP_SCALE), rng, rng), size, rng)
        self._drift = rng.choice((0, 0.1))

    def view(self, seconds: float) -> View:
        return View(1.1 + self._drift * self._zoom(seconds))


def built_in_scene(name: str, size: Size) -> MovingStill:
    rng = Random(name)
    return (TitleCard if rng.random() < _TITLE_CARD_SHARE else Scene)(size, rng)


def _landscape(size: Size, rng: Random) -> Picture:
    picture = texture(size, rng)
    for _ in range(rng.randint(1, 3)):
        band = size.scaled(1, rng.uniform(0.25, 0.8))
        heights = np.array([[rng.uniform(0, 40) for _ in range(rng.randint(3, 14))]], np.float32)
        skyline = cv2.resize(heights, (256, 1), interpolation=rng.choice((cv2.INTER_NEAREST, cv2.INTER_CUBIC)))
        alpha = (np.clip(np.arange(96)[:, None] - skyline, 0, 1) * 255).astype(np.uint8)
        Sprite(texture(band, rng), alpha).paint(picture, 0.5, 1 - band.height / size.height / 2)
    return picture
