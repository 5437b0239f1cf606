"""Variety that lasts for a whole shot. Each function sets a track's controls from an amount."""

from collections.abc import Callable
from random import Random

from transitions.camera import room
from transitions.synthesis.track import Track


def crop(track: Track, zoom: float, rng: Random) -> None:
    x, y = (room(zoom) * rng.uniform(-1, 1) for _ in range(2))
    track.x += x / track.zoom
    track.y += y / track.zoom
    track.zoom *= zoom


def flip(track: Track, _: float, rng: Random) -> None:
    track.mirrored = not track.mirrored


def colour(track: Track, strength: float, rng: Random) -> None:
    contrast = 1 + strength * rng.uniform(-0.35, 0.3)
    track.gain *= contrast
    track.lift += (1 - contrast) * rng.uniform(0, 150)
    track.saturation *= 0 if rng.random() < 0.15 else 1 + strength * rng.uniform(-0.6, 0.35)
    warmth = strength * rng.uniform(-8, 8)
    track.tint_u += strength * rng.uniform(-2, 2) - warmth
    track.tint_v += strength * rng.uniform(-2, 2) + 0.7 * warmth


def darkness(track: Track, gain: float, rng: Random) -> None:
    for control in (track.gain, track.lift, track.tint_u, track.tint_v):
        control *= gain


def noise(track: Track, levels: float, rng: Random) -> None:
    track.noise_levels = levels


def compression(track: Track, jpeg_quality: float, rng: Random) -> None:
    track.jpeg_quality = round(jpeg_quality)


LOOKS: dict[str, Callable[[Track, float, Random], None]] = {
    look.__name__: look for look in (crop, flip, colour, darkness, noise, compression)
}
TONES = ("colour", "darkness")
