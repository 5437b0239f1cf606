"""Per-frame controls over one clip. Looks and disturbances set them; one pass then applies them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from transitions import camera
from transitions.camera import View
from transitions.effects.toolkit import blur, defocus, mix
from transitions.paint import Sprite
from transitions.picture import Picture, Size, blank, planes

Painter = Callable[[Picture, int], None]
"""Draws in place on the clip's frame of that number."""

_NOISE_SIGMA = 32
_MOST_TINT_LEVELS, _MOST_LIFT_LEVELS = 9, 50
"""Beyond these a grade looks like none that a colourist would make."""


class Track:
    def __init__(self, size: Size, fps: float, frames: int, speed: float) -> None:
        self.size, self.fps, self.frames = size, fps, frames
        self.source_frame = (np.arange(frames) * speed).astype(int)
        self.camera_frame = np.arange(frames)
        """The frame whose camera position each frame shows, so that a low frame rate holds the camera too."""
        self.zoom, self.gain, self.saturation = np.ones((3, frames))
        self.x, self.y, self.roll_radians, self.lift, self.tint_u, self.tint_v, self.defocus = np.zeros((7, frames))
        self.mirrored = False
        self.noise_levels = 0.0
        self.jpeg_quality = 0
        self.shutter = 0.5
        """The share of a frame's time that it is open."""
        self.painters: list[Painter] = []

    def show(self, sprite: Sprite, x: np.ndarray | float, y: np.ndarray | float, opacity: np.ndarray) -> None:
        """Paints the sprite, with a centre and an opacity for each frame."""
        states = np.stack(np.broadcast_arrays(x, y, opacity), 1).tolist()

        def painter(picture: Picture, frame: int) -> None:
            if states[frame][2] > 0.004:
                sprite.paint(picture, *states[frame])

        self.painters.append(painter)

    def apply(self, sources: Iterable[Picture], rng: Random) -> Iterator[Picture]:
        views = np.stack([self.zoom, self.x, self.y, self.roll_radians], 1)[self.camera_frame]
        moving = bool(np.ptp(views, axis=0).any())
        # A camera that is held between steps leaves no smear.
        moves = np.gradient(views, axis=0) if moving and np.diff(self.camera_frame).all() else np.zeros_like(views)
        tones = np.stack([self.gain, self.lift, self.saturation, self.tint_u, self.tint_v], 1).tolist()
        blur_pixels = (self.defocus * self.size.width).tolist()
        for frame, (source, view, move, tone) in enumerate(zip(sources, views.tolist(), moves.tolist(), tones)):
            picture = source
            if moving:
                picture = self._film(picture, View(*view), *move[:3])
            elif view[0] != 1:
                picture = camera.crop(picture, View(*view))
            if self.mirrored:
                picture = _each_plane(picture, lambda plane, _: cv2.flip(plane, 1))
            if pixels := blur_pixels[frame]:
                picture = _each_plane(picture, lambda plane, scale: defocus(plane, pixels * scale))
            if self.noise_levels or tone != [1, 0, 1, 0, 0]:
                picture = self._tone(picture, rng, *tone)
            if self.painters:
                picture = picture.copy() if picture is source else picture
                for painter in self.painters:
                    painter(picture, frame)
            yield _each_plane(picture, self._compress) if self.jpeg_quality else picture

    def _film(self, source: Picture, view: View, zoom_step: float, x_step: float, y_step: float) -> Picture:
        picture = camera.film(source, view, self.size)
        if abs(zoom_step) * self.shutter > 0.01 * view.zoom:
            for sample, part in enumerate((-0.5, 0.5), 2):
                nearby = view._replace(zoom=view.zoom + part * self.shutter * zoom_step)
                picture = mix(picture, camera.film(source, nearby, self.size), 1 / sample)
        across, down = (abs(step) * view.zoom * side * self.shutter for step, side in zip((x_step, y_step), self.size))
        if max(across, down) < max(2, self.size.width / 150):
            return picture
        return _each_plane(picture, lambda plane, scale: blur(plane, across * scale, down * scale))

    def _tone(
        self, source: Picture, rng: Random, gain: float, lift: float, saturation: float, *tints: float
    ) -> Picture:
        picture = blank(self.size)
        (luma, *chromas), (new_luma, *new_chromas) = planes(source), planes(picture)
        noise, weight = luma, self.noise_levels / _NOISE_SIGMA
        if weight:
            bank = _noise_bank(luma.size)
            noise = bank[rng.randrange(luma.size) :][: luma.size].reshape(luma.shape)
        cv2.addWeighted(luma, gain, noise, weight, 16 * (1 - gain) + lift - 128 * weight, new_luma)
        # Colour drains from a picture as it nears black or white.
        saturation *= min(gain, 1.2) * max(0.0, 1 - max(lift, 0) / 219)
        for chroma, new_chroma, tint in zip(chromas, new_chromas, tints):
            cv2.addWeighted(chroma, saturation, chroma, 0, 128 * (1 - saturation) + tint, new_chroma)
        return picture

    def _compress(self, plane: np.ndarray, _: float) -> np.ndarray:
        encoded = cv2.imencode(".jpg", plane, (cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality))[1]
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


@dataclass(frozen=True)
class Grade:
    """Moves one shot's brightness, contrast and cast to another's."""

    gain: float
    lift: float
    tint_u: float
    tint_v: float

    @classmethod
    def between(cls, source: Picture, reference: Picture) -> Grade:
        (mean, spread), (wanted_mean, wanted_spread) = (
            [value.item() for value in cv2.meanStdDev(planes(picture)[0])] for picture in (source, reference)
        )
        gain = min(1.5, max(0.25, wanted_spread / max(spread, 1)))
        tints = (
            cv2.mean(wanted)[0] - 128 - (cv2.mean(plane)[0] - 128) * min(gain, 1.2)
            for plane, wanted in zip(planes(source)[1:], planes(reference)[1:])
        )
        tint_u, tint_v = (min(_MOST_TINT_LEVELS, max(-_MOST_TINT_LEVELS, tint)) for tint in tints)
        return cls(gain, min(_MOST_LIFT_LEVELS, wanted_mean - 16 - (mean - 16) * gain), tint_u, tint_v)

    def set_on(self, track: Track) -> None:
        track.gain *= self.gain
        track.lift += self.lift
        track.tint_u += self.tint_u
        track.tint_v += self.tint_v


def _each_plane(source: Picture, change: Callable[[np.ndarray, float], np.ndarray]) -> Picture:
    """`change` also gets the plane's scale against the picture."""
    picture = np.empty_like(source)
    for plane, target, scale in zip(planes(source), planes(picture), (1, 0.5, 0.5)):
        target[:] = change(plane, scale)
    return picture


@lru_cache(maxsize=2)
def _noise_bank(samples: int) -> np.ndarray:
    return np.random.default_rng(0).normal(128, _NOISE_SIGMA, 2 * samples).clip(0, 255).astype(np.uint8)
