"""Things that look like a transition and are not.

Each function changes a track over a span of frames, by an amount from 0 to 1.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from transitions import paint
from transitions.camera import View, film, room
from transitions.effects.toolkit import mix
from transitions.lettering import emblem, legible_on, lettering, random_font, random_words
from transitions.picture import BLACK, WHITE, Picture, solid
from transitions.synthesis import lights, scenery
from transitions.synthesis.curves import step, swell, there_or_back, wander
from transitions.synthesis.track import Track

MOST_DROPPED_SHARE = 0.5


def _appear(track: Track, span: range, sprite: paint.Sprite, rng: Random) -> None:
    """Pops, fades or slides in at the span's start, and out at its end."""
    x, y = (0.5 + rng.uniform(-0.45, 0.45) * (1 - own / whole) for own, whole in zip(sprite.size, track.size))
    manner = rng.choice(("pop", "fade", "fade", "slide"))
    edge_frames = 1 if manner == "pop" else max(2, min(len(span) / 2, track.fps * rng.uniform(0.2, 1)))
    frames = np.arange(track.frames)
    shown = np.clip(np.minimum(frames - span.start + 1, span.stop - frames) / edge_frames, 0, 1)
    if manner == "slide":
        track.show(sprite, x + rng.choice((-1, 1)) * (1 - shown) ** 2, y, np.ceil(shown))
    else:
        track.show(sprite, x, y, shown)


def shake(track: Track, span: range, amount: float, rng: Random) -> None:
    pace = rng.uniform(2, 12)
    track.zoom *= 1 + 0.25 * amount
    for control, scale in ((track.x, 0.04), (track.y, 0.05), (track.roll_radians, 0.03)):
        control += amount * scale * wander(track, pace, rng) / track.zoom


def fast_pan(track: Track, span: range, amount: float, rng: Random) -> None:
    track.zoom *= 1.3 + 2 * amount
    track.shutter = rng.choice((0, 0.5))  # cartoons and games have no motion blur
    angle = rng.choice((0, 0, math.pi / 2, rng.uniform(0, math.pi)))
    position = (2 * there_or_back(track, span, rng) - 1) * room(track.zoom[0]) * rng.uniform(0.8, 1.1)
    track.x = position * math.cos(angle)
    track.y = position * math.sin(angle)
    track.roll_radians += position * rng.choice((0, rng.gauss(0, 0.3)))


def fast_zoom(track: Track, span: range, amount: float, rng: Random) -> None:
    track.shutter = rng.choice((0, 0.5))
    most, progress = 1.2 + 2 * amount, there_or_back(track, span, rng)
    zoom = rng.choice((most**progress, 1 + (most - 1) * progress))
    for control in (track.x, track.y):
        control += (1 - 1 / zoom) / 2 * rng.uniform(-1, 1) / track.zoom
    track.zoom *= zoom


def passing_object(track: Track, span: range, amount: float, rng: Random) -> None:
    size, shape = track.size.scaled(0.3 + 0.9 * amount, rng.uniform(1.3, 1.7)), paint.silhouette(rng)
    patch = View(rng.uniform(3, 7), rng.uniform(-0.3, 0.3), rng.uniform(-0.3, 0.3), rng.uniform(0, math.tau))
    shadow, direction, y = rng.uniform(0.1, 0.85), rng.choice((-1, 1)), rng.uniform(0.5, 0.62)
    sprites: list[paint.Sprite] = []

    def painter(picture: Picture, frame: int) -> None:
        if frame not in span:
            return
        if not sprites:  # it takes its colours from the scene, as a thing in the same light would
            sprites.append(paint.Sprite(mix(film(picture, patch, size), solid(size, BLACK), shadow), shape))
        position = direction * (2 * (frame - span.start + 1) / (len(span) + 1) - 1)
        sprites[0].paint(picture, 0.5 + position * (1 + size.width / track.size.width) / 2, y)

    track.painters.append(painter)


def focus_pull(track: Track, span: range, amount: float, rng: Random) -> None:
    track.defocus += 0.035 * amount * (swell(track, span) if rng.random() < 0.6 else step(track, span, rng))


def time_lapse(track: Track, span: range, amount: float, rng: Random) -> None:
    """The planner speeds the clip up; this adds the flicker of separate exposures."""
    track.gain *= 1 + rng.uniform(0, 0.05) * wander(track, track.fps, rng) + 0.08 * wander(track, 1.5, rng)


def dropped_frames(track: Track, span: range, amount: float, rng: Random) -> None:
    """A recording that loses a few frames at every beat. The planner allows for them in the clip's speed."""
    frames = np.arange(track.frames)
    since_beat = np.minimum(frames, (frames + rng.randrange(8)) % rng.randint(3, 10))
    behind = since_beat * (1 - 1 / (1 + amount * MOST_DROPPED_SHARE))
    track.source_frame = np.interp(frames - behind, frames, track.source_frame).round().astype(int)


def low_frame_rate(track: Track, span: range, amount: float, rng: Random) -> None:
    hold, steady = 2 + amount * track.fps * 0.4, rng.random() < 0.5
    frame = 0
    while frame < track.frames:
        frames = round(hold if steady else rng.uniform(1, 1.5 * hold))
        track.camera_frame[frame : frame + frames] = frame
        frame += frames
    track.source_frame = track.source_frame[track.camera_frame]


def caption(track: Track, span: range, amount: float, rng: Random) -> None:
    lines = [random_words(rng, rng.randint(1, 3)) for _ in range(rng.randint(1, 3))]
    colour = paint.random_colour(rng)
    ink, ground = rng.choice(((WHITE, BLACK), (BLACK, WHITE), (colour, legible_on(colour))))
    height_pixels, room = min(track.size) * (0.07 + 0.16 * amount), track.size.scaled(0.9, 0.6)
    sprite = lettering(lines, random_font(rng), height_pixels, room, ink, ground, boxed=rng.random() < 0.3)
    _appear(track, span, sprite, rng)


def logo(track: Track, span: range, amount: float, rng: Random) -> None:
    _appear(track, span, emblem(track.size, 0.2 + 0.5 * amount, rng), rng)


def panel(track: Track, span: range, amount: float, rng: Random) -> None:
    """A menu, window or lower third."""
    size = track.size.scaled(rng.uniform(0.2, 0.25 + 0.35 * amount), rng.uniform(0.15, 0.25 + 0.35 * amount))
    ground = rng.choice((WHITE, paint.random_colour(rng)))
    picture, lines = solid(size, ground), [random_words(rng, 2) for _ in range(3)]
    lettering(lines, random_font(rng), size.height / 5, size.scaled(0.9), legible_on(ground)).paint(picture, 0.5, 0.5)
    _appear(track, span, paint.block(picture), rng)


# In the order applied: a pan places the camera before a zoom or a shake adds to it.
DISTURBANCES: dict[str, Callable[[Track, range, float, Random], None]] = {
    disturbance.__name__: disturbance
    for disturbance in (
        *(fast_pan, fast_zoom, shake, focus_pull, time_lapse, dropped_frames, low_frame_rate),
        *(lights.flash, lights.strobe, lights.exposure_ramp, lights.light_switch, lights.coloured_lights),
        *(lights.flare, lights.explosion, scenery.reveal, scenery.mist, passing_object, caption, logo, panel),
    )
}
