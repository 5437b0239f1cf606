"""Disturbances in which the whole picture changes, slowly or quickly, within one shot.

They are the nearest things to wipes, slides and dissolves that a camera films.
"""

import math
from random import Random

import cv2
import numpy as np

from transitions import paint
from transitions.camera import View, film, room
from transitions.effects.toolkit import defocus, mix
from transitions.picture import BLACK, Picture, Size, from_planes, planes, rgb, solid
from transitions.synthesis.curves import there_or_back
from transitions.synthesis.track import Track

_OUTLINE = Size(128, 128)
_COVER_SCALE = 1.5
"""Of the frame's size. The outline wanders in the margins that this leaves."""


def _rough_outline(rng: Random) -> np.ndarray:
    """The alpha of a rock, a tree or a shoulder that fills all but the margins."""
    across, down = np.meshgrid(*(np.abs(np.linspace(-1, 1, side, dtype=np.float32)) for side in _OUTLINE))
    bumps = cv2.resize(paint.clouds(rng, 0.5), _OUTLINE).astype(np.float32) / 255
    depth = 1 - np.maximum(across, down) - rng.uniform(0.25, 0.5) * bumps
    return np.asarray(255 * (depth / rng.uniform(0.01, 0.1)).clip(0, 1), np.uint8)


def _sky(size: Size, rng: Random) -> Picture:
    level = rng.randint(120, 230)
    clear = rgb(level - rng.randint(0, 100), level - rng.randint(0, 40), level + 20)
    return paint.coloured(paint.clouds(rng), [clear, clear, rgb(*[rng.randint(level, 250)] * 3)], size)


def reveal(track: Track, span: range, amount: float, rng: Random) -> None:
    """The camera moves out from behind something near, or down from the sky; or the reverse."""
    size, outline = track.size.scaled(_COVER_SCALE), _rough_outline(rng)
    is_sky = rng.random() < 0.25
    x, y = (0, -1) if is_sky else rng.choice(((1, 0), (-1, 0), (1, 0), (-1, 0), (0, 1)))
    progress, covered = there_or_back(track, span, rng), 0.4 + 0.6 * amount
    offset = (1 + _COVER_SCALE) / 2 * (1 - covered * (1 - progress))
    # What lies behind moves the same way, more slowly.
    zoom = rng.uniform(1.1, 1.9)
    track.zoom *= zoom
    behind = room(zoom) * (1 - 2 * progress) * zoom / track.zoom
    track.x += x * behind
    track.y += y * behind
    patch = View(rng.uniform(1.2, 4), rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3), rng.uniform(1.5, 4.8))
    shadow, softness = rng.uniform(0, 0.75), rng.choice((0, rng.uniform(0, 0.02)))
    sprites = [paint.Sprite(_sky(size, rng), outline)] if is_sky else []

    def painter(picture: Picture, frame: int) -> None:
        if not sprites:  # it takes its colours from the scene, as a thing in the same light would
            near = mix(film(picture, patch, size), solid(size, BLACK), shadow)
            blurred = [defocus(plane, softness * plane.shape[1]) for plane in planes(near)]
            sprites.append(paint.Sprite(from_planes(blurred, size), outline))
        shown = offset[track.camera_frame[frame]]
        sprites[0].paint(picture, 0.5 + x * shown, 0.5 + y * shown)

    track.painters.append(painter)


def mist(track: Track, span: range, amount: float, rng: Random) -> None:
    """Cloud, smoke or spray drifts past the lens, and thickens or clears."""
    billows = paint.clouds(rng, 0.5)
    level = rng.randint(110, 235)
    colours = [rgb(*[level - rng.randint(20, 80)] * 3), rgb(level, level, level + rng.randint(-10, 15))]
    veil = paint.coloured(billows, colours, track.size)
    thickness = there_or_back(track, span, rng) * (0.6 + 0.8 * amount)
    angle, drift = rng.uniform(0, math.tau), rng.uniform(0.5, 2) / len(span)

    def painter(picture: Picture, frame: int) -> None:
        if thickness[frame]:
            passed = drift * track.camera_frame[frame]
            cloud = film(veil, View(1.3, passed * math.cos(angle), passed * math.sin(angle)), track.size)
            density = cv2.normalize(planes(cloud)[0], None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
            alpha = (density + thickness[frame] * 1.3 - 1).clip(0, 0.95)
            paint.Sprite(cloud, (255 * alpha).astype(np.uint8)).paint(picture, 0.5, 0.5)

    track.painters.append(painter)
