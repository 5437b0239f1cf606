"""Joins that television leaves behind."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from transitions.effects import toolkit as kit
from transitions.effects.base import effect
from transitions.lettering import emblem
from transitions.paint import random_colour
from transitions.picture import Image, from_image, size_of, to_image


@effect("dissolve", group="broadcast")
def blended_cut(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """A cut with one mixed frame, as a change of frame rate leaves"""
    return kit.mix(a, b, rng.uniform(0.2, 0.8))


blended_cut = replace(blended_cut, frames=2)


@effect("wipe", group="broadcast")
def logo_stinger(a: Image, b: Image, progress: float, rng: Random) -> Image:
    """Coloured bands and a logo sweep over the cut"""
    radians, is_round = rng.choice((0, math.pi)) + rng.uniform(-0.7, 0.7), rng.random() < 0.3
    order = np.hypot(*kit.grid(*a.shape[:2])) if is_round else kit.along(a, radians)
    order = (order - order.min()) / np.ptp(order)
    bands, depth = rng.randint(1, 4), rng.uniform(0.5, 1.8)
    past_front = progress * (1 + depth) - order
    image = a
    for band in range(bands):
        image = kit.mask_mix(image, kit.filled(a, random_colour(rng)), (past_front - 0.12 * depth * band) * 200)
    picture = from_image(kit.mask_mix(image, b, (past_front - depth) * 200))
    logo = emblem(size_of(picture), rng.uniform(0.5, 1) * kit.peak(progress) ** 0.5, rng)
    travel = 0 if is_round else (2 * progress - 1) ** 3 * math.cos(radians)
    logo.paint(picture, 0.5 + travel, 0.5, min(1, 4 * kit.peak(progress)))
    return to_image(picture)
