"""Effects that video editors offer and xfade lacks."""

import math
from functools import partial
from random import Random

import cv2
import numpy as np

from transitions.effects import toolkit as kit
from transitions.effects.base import effect
from transitions.picture import BLACK, WHITE, Colour, Image, rgb

editor = partial(effect, group="editor")


def _plain_colour(rng: Random) -> Colour:
    return BLACK if rng.random() < 0.8 else WHITE


def _dip(a: Image, b: Image, progress: float, rng: Random, colour: Colour) -> Image:
    hold = rng.choice((0, rng.uniform(0, 0.5)))
    down = (1 - hold) * rng.uniform(0.3, 0.7)
    if progress < down:
        return kit.mix(a, kit.filled(a, colour), progress / down)
    return kit.mix(kit.filled(a, colour), b, kit.ramp(progress, down + hold, 1))


@editor("dissolve")
def blur_dissolve(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Dissolve that loses focus midway"""
    return kit.defocus(kit.mix(a, b, kit.smooth(progress)), a.shape[1] * rng.uniform(0.02, 0.08) * kit.peak(progress))


@editor("dissolve")
def additive_dissolve(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Both shots' light adds up midway"""
    return kit.add_light(a if progress < 0.5 else b, b if progress < 0.5 else a, kit.peak(progress))


@editor("dissolve")
def film_dissolve(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Dissolve in linear light, where highlights lead"""
    mixed = kit.mix(a, b, progress)
    light_a, light_b = (np.square(image[..., 0].astype(np.float32) - 16) for image in (a, b))
    mixed[..., 0] = np.sqrt(light_a * (1 - progress) + light_b * progress) + 16.5
    return mixed


@editor("dissolve")
def zoom_dissolve(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Dissolve while both shots zoom"""
    zoom = rng.uniform(1.15, 1.8)
    return kit.mix(kit.turn(a, 0, zoom**progress), kit.turn(b, 0, zoom ** (1 - progress)), progress)


@editor("fade")
def dip_to_black(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Fade out, maybe hold black, fade in"""
    return _dip(a, b, progress, rng, BLACK)


@editor("fade")
def dip_to_colour(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Fade to white or a colour, maybe hold it, fade in"""
    return _dip(a, b, progress, rng, rng.choice((WHITE, rgb(*(rng.randrange(256) for _ in range(3))))))


@editor("fade")
def fade_then_cut(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Fade out, then cut to the new shot"""
    return kit.mix(a, kit.filled(a, _plain_colour(rng)), kit.ramp(progress, 0, rng.uniform(0.5, 1)))


@editor("fade")
def cut_then_fade(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Cut to black or white, then fade in"""
    return kit.mix(kit.filled(a, _plain_colour(rng)), b, kit.ramp(progress, rng.uniform(0, 0.5), 1))


@editor("fade", edge="start")
def fade_in(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The video opens from black or white"""
    return kit.mix(a, b, progress)


@editor("fade", edge="end")
def fade_out(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The video closes to black or white"""
    return kit.mix(a, b, progress)


@editor("fade")
def flash_cut(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A burst of overexposure hides the cut"""
    middle = rng.uniform(0.2, 0.6)
    shot, burst = (a, progress / middle) if progress < middle else (b, (1 - progress) / (1 - middle))
    return kit.mix(kit.add_light(shot, shot, 2 * burst), kit.filled(a, WHITE), burst * rng.uniform(0.5, 1))


@editor("fade")
def light_leak(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Warm light washes across the cut"""
    distance = kit.along(a, rng.uniform(0, math.tau)) - (progress - 0.5)
    glow = kit.filled(a, rgb(255, rng.randint(90, 220), rng.randint(20, 140)))
    light = kit.mask_mix(kit.filled(a, BLACK), glow, np.exp(-np.square(distance / rng.uniform(0.3, 0.6))))
    return kit.add_light(kit.mix(a, b, kit.ramp(progress, 0.35, 0.65)), light, 1.5 * kit.peak(progress))


@editor("wipe")
def luma_wipe(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The new shot appears in order of brightness"""
    luma = rng.choice((a, b))[..., 0].astype(np.float32)
    return kit.sweep(a, b, luma * rng.choice((-1, 1)), progress, rng.uniform(0.1, 0.4))


@editor("wipe")
def angled_wipe(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A straight edge at any angle"""
    return kit.sweep(a, b, kit.along(a, rng.uniform(0, math.tau)), progress, rng.choice((0.005, 0.05, 0.25)))


@editor("wipe")
def shape_wipe(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A circle, flower or star opens or closes"""
    x, y = kit.grid(*a.shape[:2])
    radius, angle = cv2.cartToPolar(x - rng.uniform(-0.2, 0.2), y - rng.uniform(-0.1, 0.1))
    order = radius * (1 + rng.choice((0, 0.1, 0.3)) * np.cos(angle * rng.randint(3, 7)))
    return kit.sweep(a, b, order * rng.choice((1, 1, -1)), progress, rng.choice((0.01, 0.1)))


@editor("wipe")
def blinds(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Slats turn to the new shot"""
    return kit.sweep(a, b, kit.along(a, rng.randrange(8) * math.tau / 8) * rng.randint(5, 14) % 1, progress, 0.05)


@editor("wipe")
def page_turn(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The old shot peels back like paper"""
    radians = rng.choice((0, math.pi)) + rng.uniform(-0.6, 0.6)
    depth = kit.along(a, radians)
    past_fold = depth - (depth.max() - progress * np.ptp(depth))
    height, width = a.shape[:2]
    x, y = kit.grid(height, width)
    # The flap is the lifted part mirrored in the fold.
    from_x = (x - 2 * past_fold * math.cos(radians)) * width + (width - 1) / 2
    from_y = (y - 2 * past_fold * math.sin(radians)) * width + (height - 1) / 2
    on_flap = (past_fold <= 0) & (from_x >= 0) & (from_x < width) & (from_y >= 0) & (from_y < height)
    back = cv2.remap(a, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    flap = kit.mask_mix(back, kit.filled(a, WHITE), 0.75 - 0.5 * np.exp(past_fold * 14).clip(0, 1))
    shaded = kit.mask_mix(b, kit.filled(a, BLACK), 0.6 * (1 - progress) * np.exp(-np.abs(past_fold) * 14))
    return kit.mask_mix(kit.mask_mix(a, flap, on_flap.astype(np.float32)), shaded, past_fold * width)


@editor("slide")
def whip_pan(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The camera whips from one shot to the next"""
    axis, forward = rng.choice((1, 1, 0)), rng.random() < 0.5
    length = a.shape[axis]
    strip = np.concatenate((a, b) if forward else (b, a), axis)
    smear = length * rng.uniform(0.15, 0.5) * kit.peak(progress)
    strip = kit.blur(strip, smear * axis, smear * (1 - axis))
    offset = round(length * kit.smooth(progress if forward else 1 - progress))
    return strip[:, offset : offset + length] if axis else strip[offset : offset + length]


@editor("slide")
def cube(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The shots are two faces of a turning cube"""
    if rng.random() < 0.5:
        a, b, progress = b, a, 1 - progress
    edge, inset = 1 - progress, rng.uniform(0.15, 0.3)
    left, right = inset * progress, inset * (1 - progress)
    image = kit.project(a, [(0, left), (edge, 0), (edge, 1), (0, 1 - left)], kit.filled(a, BLACK))
    return kit.project(b, [(edge, 0), (1, right), (1, 1 - right), (edge, 1)], image)


@editor("slide")
def flip_3d(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A card turns over, with a shot on each side"""
    radians = math.pi * (progress if progress < 0.5 else progress - 1) * rng.choice((-1, 1))
    half, tilt = math.cos(radians) / 2, 0.22 * math.sin(radians)
    corners = [(0.5 - half, tilt), (0.5 + half, -tilt), (0.5 + half, 1 + tilt), (0.5 - half, 1 - tilt)]
    return kit.project(a if progress < 0.5 else b, corners, kit.filled(a, BLACK))


@editor("zoom")
def zoom_blur(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A streaked rush into one shot and out in the next"""
    rush = kit.peak(progress) ** 1.5
    zoom = rng.uniform(1.6, 3) ** (rush * (1 if progress < 0.5 else rng.choice((-0.6, 1))))
    return kit.streak(kit.turn(a if progress < 0.5 else b, 0, zoom), 0, 1 + 0.6 * rush)


@editor("zoom")
def spin(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """The picture spins, and changes at full speed"""
    rush, degrees = kit.peak(progress) ** 2, rng.choice((-180, -90, 90, 180))
    shot, direction = (a, 1) if progress < 0.5 else (b, -1)
    return kit.streak(kit.turn(shot, degrees * rush * direction, 1 + 0.4 * rush), degrees * rush / 5, 1)


@editor("zoom")
def grow(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """One shot grows from a point, or shrinks to one"""
    if rng.random() < 0.5:
        a, b, progress = b, a, 1 - progress
    left, top = (rng.choice((0, 0.5, 0.5, 1)) * (1 - progress) for _ in range(2))
    right, bottom = left + progress, top + progress
    return kit.project(b, [(left, top), (right, top), (right, bottom), (left, bottom)], a)


@editor("distort")
def glitch(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Torn bands and split colours"""
    rng = Random(rng.random() + progress)  # new tears in every frame
    height, width = a.shape[:2]
    image = (a if progress < 0.5 else b).copy()
    strength = 0.3 + 0.7 * kit.peak(progress)
    for _ in range(round(12 * strength)):
        top = rng.randrange(height)
        rows = slice(top, top + max(1, round(height * rng.uniform(0.02, 0.16))))
        image[rows] = np.roll((b if rng.random() < progress else a)[rows], round(rng.gauss(0, width / 6 * strength)), 1)
    for channel, direction in ((1, 1), (2, -1)):
        image[..., channel] = np.roll(image[..., channel], round(direction * width * 0.04 * strength), 1)
    return image


@editor("distort")
def ripple(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Dissolve under rings of water"""
    height, width = a.shape[:2]
    x, y = kit.grid(height, width)
    wave = 1 + 0.12 * kit.peak(progress) * np.sin(np.hypot(x, y) * rng.uniform(30, 70) - progress * 15)
    from_x, from_y = x * wave * width + (width - 1) / 2, y * wave * width + (height - 1) / 2
    return cv2.remap(kit.mix(a, b, progress), from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
