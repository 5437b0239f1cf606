"""Things that look like a transition and are not.

Each function changes a track over a span of frames, by an amount from 0 to 1.
"""

import math
from collections.abc import Callable
from random import Random

import cv2
import numpy as np

from transitions import paint
from transitions.camera import room
from transitions.effects.toolkit import mix, smooth
from transitions.picture import BLACK, WHITE, Picture, rgb, solid
from transitions.synthesis.track import Track


def _rise(track: Track, span: range) -> np.ndarray:
    """Per frame: 0 before the span, easing to 1 at its end and after."""
    return smooth(np.clip((np.arange(track.frames) - span.start + 1) / len(span), 0, 1))


def _swell(track: Track, span: range) -> np.ndarray:
    """Per frame: 1 in the middle of the span, easing to 0 outside it."""
    curve = np.zeros(track.frames)
    curve[span] = np.sin(np.linspace(0, math.pi, len(span) + 2)[1:-1]) ** 2
    return curve


def _step(track: Track, span: range, rng: Random) -> np.ndarray:
    """A change that arrives and stays, or one that was there and leaves."""
    return _rise(track, span) if rng.random() < 0.5 else 1 - _rise(track, span)


def _wander(track: Track, changes_per_second: float, rng: Random) -> np.ndarray:
    knots = np.array([[rng.gauss(0, 1) for _ in range(2 + int(track.frames / track.fps * changes_per_second))]])
    return cv2.resize(knots, (track.frames, 1), interpolation=cv2.INTER_CUBIC)[0]


def _show(
    track: Track, sprite: paint.Sprite, x: np.ndarray | float, y: np.ndarray | float, opacity: np.ndarray
) -> None:
    states = np.stack(np.broadcast_arrays(x, y, opacity), 1).tolist()

    def painter(picture: Picture, frame: int) -> None:
        if states[frame][2] > 0.004:
            sprite.paint(picture, *states[frame])

    track.painters.append(painter)


def _light(track: Track, curve: np.ndarray, rng: Random) -> None:
    if rng.random() < 0.35:  # a lamp that reaches only part of the scene
        lamp = paint.glow(track.size.scaled(1.6), rng.choice((WHITE, paint.random_colour(rng))))
        _show(track, lamp, rng.random(), rng.random(), curve)
        curve = curve * 0.3
    track.gain *= 1 + curve * rng.uniform(0.3, 2)
    track.lift += curve * rng.uniform(10, 130)


def _appear(track: Track, span: range, sprite: paint.Sprite, x: float, y: float, rng: Random) -> None:
    """Pops, fades or slides in at the span's start, and out at its end."""
    manner = rng.choice(("pop", "fade", "fade", "slide"))
    edge_frames = 1 if manner == "pop" else max(2, min(len(span) / 2, track.fps * rng.uniform(0.2, 1)))
    frames = np.arange(track.frames)
    shown = np.clip(np.minimum(frames - span.start + 1, span.stop - frames) / edge_frames, 0, 1)
    if manner == "slide":
        _show(track, sprite, x + rng.choice((-1, 1)) * (1 - shown) ** 2, y, np.ceil(shown))
    else:
        _show(track, sprite, x, y, shown)


def flash(track: Track, span: range, amount: float, rng: Random) -> None:
    curve = np.zeros(track.frames)
    curve[span] = amount * np.linspace(1, 0, len(span), endpoint=False) ** rng.uniform(0.5, 2)
    _light(track, curve, rng)


def strobe(track: Track, span: range, amount: float, rng: Random) -> None:
    period, regular = rng.randint(2, 7), rng.random() < 0.5
    curve = np.zeros(track.frames)
    curve[span] = [amount * (k % period == 0 if regular else rng.random() * (rng.random() < 2 / period)) for k in span]
    _light(track, curve, rng)


def exposure_ramp(track: Track, span: range, amount: float, rng: Random) -> None:
    # Half are as abrupt as a lamp switched on, or a camera that changes its exposure by a stop.
    change = _step(track, span if rng.random() < 0.5 else span[: rng.randint(1, 3)], rng)
    track.gain *= 2 ** (change * amount * rng.choice((-1.5, 1.2)))
    track.tint_u += change * amount * rng.gauss(0, 6)
    track.tint_v += change * amount * rng.gauss(0, 6)


def coloured_lights(track: Track, span: range, amount: float, rng: Random) -> None:
    held = np.arange(track.frames) // rng.choice((1, rng.randint(4, 15)))
    for control, scale in ((track.tint_u, 18), (track.tint_v, 18), (track.gain, 0.2)):
        control += amount * scale * _wander(track, 2.5, rng)[np.searchsorted(held, held)].clip(-2, 2)


def flare(track: Track, span: range, amount: float, rng: Random) -> None:
    extent, swell = rng.uniform(0.7, 1.8), amount * _swell(track, span)
    sprite = paint.glow(track.size.scaled(extent), rgb(255, rng.randint(190, 255), rng.randint(130, 255)))
    _show(track, sprite, rng.random() + rng.uniform(-0.6, 0.6) * _rise(track, span), rng.uniform(0, 0.7), swell)
    track.lift += swell * rng.uniform(0, 45)


def shake(track: Track, span: range, amount: float, rng: Random) -> None:
    pace = rng.uniform(2, 12)
    track.zoom *= 1 + 0.25 * amount
    for control, scale in ((track.x, 0.04), (track.y, 0.05), (track.roll_radians, 0.03)):
        control += amount * scale * _wander(track, pace, rng) / track.zoom


def fast_pan(track: Track, span: range, amount: float, rng: Random) -> None:
    track.zoom *= 1.3 + amount
    angle = rng.choice((0, math.pi, 0, math.pi, rng.uniform(0, math.tau)))
    position = (2 * _rise(track, span) - 1) * room(track.zoom[0]) * rng.uniform(0.9, 1.4)
    track.x = position * math.cos(angle)
    track.y = position * math.sin(angle)
    track.roll_radians += position * rng.choice((0, rng.gauss(0, 0.6)))


def fast_zoom(track: Track, span: range, amount: float, rng: Random) -> None:
    zoom = (1.2 + 1.5 * amount) ** _step(track, span, rng)
    for control in (track.x, track.y):
        control += (1 - 1 / zoom) / 2 * rng.uniform(-1, 1) / track.zoom
    track.zoom *= zoom


def passing_object(track: Track, span: range, amount: float, rng: Random) -> None:
    size = track.size.scaled(0.25 + 0.75 * amount, rng.uniform(1, 2))
    body = mix(paint.texture(size, rng), solid(size, BLACK), rng.uniform(0, 0.9))  # near things are often in shadow
    sprite = paint.Sprite(body, paint.blob(rng, rng.uniform(0.02, 0.4)))
    visible, position = np.zeros((2, track.frames))
    visible[span] = 1
    position[span] = np.linspace(-1, 1, len(span) + 2)[1:-1] * rng.choice((-1, 1))
    x = 0.5 + position * (1 + size.width / track.size.width) / 2
    _show(track, sprite, x, rng.uniform(0.4, 0.8) + position * rng.uniform(-0.3, 0.3), visible)


def focus_pull(track: Track, span: range, amount: float, rng: Random) -> None:
    track.defocus += 0.035 * amount * (_swell(track, span) if rng.random() < 0.6 else _step(track, span, rng))


def time_lapse(track: Track, span: range, amount: float, rng: Random) -> None:
    """The planner speeds the clip up; this adds the flicker of separate exposures."""
    track.gain *= 1 + rng.uniform(0, 0.05) * _wander(track, track.fps, rng) + 0.08 * _wander(track, 1.5, rng)


def low_frame_rate(track: Track, span: range, amount: float, rng: Random) -> None:
    hold, steady = 2 + amount * track.fps * 0.4, rng.random() < 0.5
    frame = 0
    while frame < track.frames:
        frames = round(hold if steady else rng.uniform(1, 1.5 * hold))
        track.camera_frame[frame : frame + frames] = frame
        frame += frames
    track.source_frame = track.source_frame[track.camera_frame]


def caption(track: Track, span: range, amount: float, rng: Random) -> None:
    lines = [paint.random_words(rng, rng.randint(1, 3)) for _ in range(rng.randint(1, 3))]
    ink, ground = rng.choice(((WHITE, BLACK), (BLACK, WHITE), (paint.random_colour(rng), BLACK)))
    height_pixels = min(track.size) * (0.07 + 0.16 * amount)
    sprite = paint.lettering(lines, height_pixels, ink, ground, boxed=rng.random() < 0.3)
    _appear(track, span, sprite, rng.uniform(0.35, 0.65), rng.uniform(0.2, 0.85), rng)


def logo(track: Track, span: range, amount: float, rng: Random) -> None:
    _appear(
        track,
        span,
        paint.emblem(track.size, 0.2 + 0.5 * amount, rng),
        rng.uniform(0.2, 0.8),
        rng.uniform(0.2, 0.8),
        rng,
    )


def panel(track: Track, span: range, amount: float, rng: Random) -> None:
    """A menu, window or lower third."""
    size = track.size.scaled(rng.uniform(0.2, 0.25 + 0.35 * amount), rng.uniform(0.15, 0.25 + 0.35 * amount))
    picture = solid(size, rng.choice((WHITE, paint.random_colour(rng))))
    lines = [paint.random_words(rng, 2) for _ in range(3)]
    paint.lettering(lines, size.height / 5, BLACK, WHITE, boxed=False).paint(picture, 0.5, 0.5)
    sprite = paint.Sprite(picture, np.full((1, 1), 255, np.uint8))
    _appear(track, span, sprite, rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.85), rng)


# In the order applied: a pan places the camera before a zoom or a shake adds to it.
DISTURBANCES: dict[str, Callable[[Track, range, float, Random], None]] = {
    disturbance.__name__: disturbance
    for disturbance in (
        *(fast_pan, fast_zoom, shake, focus_pull, time_lapse, low_frame_rate),
        *(flash, strobe, exposure_ramp, coloured_lights, flare, passing_object, caption, logo, panel),
    )
}
