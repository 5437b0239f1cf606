"""Disturbances of the light."""

from random import Random

import cv2
import numpy as np

from transitions import paint
from transitions.picture import WHITE, Picture, planes, rgb
from transitions.synthesis.curves import rise, step, swell, wander
from transitions.synthesis.track import Track

_WHITE_OUT_SHARE = 0.3
"""Of flashes: those that leave nothing of the picture."""


def _light(track: Track, curve: np.ndarray, rng: Random) -> None:
    if rng.random() < 0.35:  # a lamp that reaches only part of the scene
        lamp = paint.glow(track.size.scaled(1.6), rng.choice((WHITE, paint.random_colour(rng))))
        track.show(lamp, rng.random(), rng.random(), curve)
        curve = curve * 0.3
    track.gain *= 1 + curve * rng.uniform(0.3, 2)
    track.lift += curve * rng.uniform(10, 130)


def _burst(track: Track, span: range, rng: Random) -> np.ndarray:
    """Per frame: 1 at the span's start, dying away by its end."""
    curve = np.zeros(track.frames)
    curve[span] = np.linspace(1, 0, len(span), endpoint=False) ** rng.uniform(0.5, 2)
    return curve


def flash(track: Track, span: range, amount: float, rng: Random) -> None:
    burst = _burst(track, span, rng)
    _light(track, amount * burst, rng)
    if rng.random() < _WHITE_OUT_SHARE:
        track.lift += 240 * rng.choice((burst**2, burst > 0))


def strobe(track: Track, span: range, amount: float, rng: Random) -> None:
    period, regular = rng.randint(2, 7), rng.random() < 0.5
    curve = np.zeros(track.frames)
    lit_frames = rng.choice((1, rng.randint(1, period - 1)))
    curve[span] = [k % period < lit_frames if regular else rng.random() * (rng.random() < 2 / period) for k in span]
    if rng.random() < 0.5:
        _light(track, amount * curve, rng)
    else:  # it is the main light, so the room is dark between its beats
        track.gain[span] *= 1 - 0.9 * amount + curve[span] * amount * rng.uniform(0.9, 2)


def exposure_ramp(track: Track, span: range, amount: float, rng: Random) -> None:
    # Half are as abrupt as a camera that changes its exposure by a stop.
    change = step(track, span if rng.random() < 0.5 else span[: rng.randint(1, 3)], rng)
    track.gain *= 2 ** (change * amount * rng.choice((-1.5, 1.2)))
    track.tint_u += change * amount * rng.gauss(0, 6)
    track.tint_v += change * amount * rng.gauss(0, 6)


def light_switch(track: Track, span: range, amount: float, rng: Random) -> None:
    """A lamp goes on or off. What other light reaches stays lit, so the picture changes unevenly."""
    darkness = step(track, span[: rng.randint(1, 4)], rng)
    other_light = np.array([[rng.random() ** 3 for _ in range(5)] for _ in range(3)], np.float32)
    loss = cv2.resize(amount * 0.88 * (1 - 0.8 * other_light), track.size)
    track.saturation *= 1 - 0.6 * amount * darkness
    track.tint_u += darkness * amount * rng.gauss(2, 4)

    def painter(picture: Picture, frame: int) -> None:
        if darkness[frame]:
            luma = planes(picture)[0]
            luma[:] = 16.5 + (luma - np.float32(16)) * (1 - loss * np.float32(darkness[frame]))

    track.painters.append(painter)


def coloured_lights(track: Track, span: range, amount: float, rng: Random) -> None:
    held = np.arange(track.frames) // rng.choice((1, rng.randint(4, 15)))
    for control, scale in ((track.tint_u, 18), (track.tint_v, 18), (track.gain, 0.2)):
        control += amount * scale * wander(track, 2.5, rng)[np.searchsorted(held, held)].clip(-2, 2)


def flare(track: Track, span: range, amount: float, rng: Random) -> None:
    extent, strength = rng.uniform(0.7, 1.8), amount * swell(track, span)
    sprite = paint.glow(track.size.scaled(extent), rgb(255, rng.randint(190, 255), rng.randint(130, 255)))
    track.show(sprite, rng.random() + rng.uniform(-0.6, 0.6) * rise(track, span), rng.uniform(0, 0.7), strength)
    track.lift += strength * rng.uniform(0, 45)


def explosion(track: Track, span: range, amount: float, rng: Random) -> None:
    """A fireball swells, lights the scene, and thins to smoke."""
    heat, x, y = _burst(track, span, rng), rng.uniform(0.2, 0.8), rng.uniform(0.35, 0.8)
    track.gain *= 1 + heat**3 * amount * rng.uniform(0.2, 1.2)
    track.tint_u -= heat * amount * 10
    track.tint_v += heat * amount * 8
    billows = paint.clouds(rng, 0.68).astype(np.float32) / 255
    across, down = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in billows.shape[::-1]))
    body = ((1 - np.hypot(across, down)) * (0.1 + 3 * billows**2)).clip(0, 1)
    colours = [rgb(40, 34, 30), rgb(150, 50, 15), rgb(250, 140, 30), rgb(255, 225, 130), rgb(255, 255, 240)]

    def painter(picture: Picture, frame: int) -> None:
        if frame in span:
            age = (frame - span.start + 1) / len(span)
            extent = (0.4 + 0.9 * amount) * age**0.35
            fire = paint.coloured(
                (255 * body * heat[frame] ** 0.6).astype(np.uint8), colours, track.size.scaled(extent)
            )
            ball = paint.Sprite(fire, (255 * (3 * body).clip(0, 1)).astype(np.uint8))
            ball.paint(picture, x, y - 0.15 * age, min(1, 2.5 * (1 - age)))

    track.painters.append(painter)
