"""Words and logos, as sprites."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from transitions.paint import Sprite, blob, random_colour
from transitions.picture import Colour, Size, even, solid

_LINE_PIXELS = 40
_FACES = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX)
_NOUNS = """morning city river family market story season garden engine journey kitchen winter harbour school team
record bridge forest recipe weather island road festival museum coast village summer night music station match price
plan budget report method result history future energy water health travel science design lesson episode question"""
_ADJECTIVES = """new last first great quiet early hidden local simple final open long bright wild small daily second
perfect old best real next golden northern modern"""
_VERBS = "finds meets needs changes follows opens reaches shows makes brings leaves builds explains starts saves"
_PHRASES = {
    1: ["N"],
    2: ["A N", "the N", "N N", "N #"],
    3: ["the A N", "N and N", "N of N", "our A N", "# A ideas"],
    4: ["N in the N", "the N V us", "how N V N", "back to the N"],
    5: ["the N V a N", "this is the A N", "why A N V N", "a N for the N"],
    6: ["the A N V the N", "we saw the N last N", "what the N V in N"],
}


def random_words(rng: Random, count: int) -> str:
    """An English phrase of `count` words, from 1 to 6."""
    choices = {"N": _NOUNS, "A": _ADJECTIVES, "V": _VERBS, "#": "2 3 5 7 10 24"}
    slots = rng.choice(_PHRASES[count]).split()
    return " ".join(rng.choice(choices.get(slot, slot).split()) for slot in slots).capitalize()


class Font(NamedTuple):
    face: int = cv2.FONT_HERSHEY_SIMPLEX
    weight: int = 2
    stretch: float = 1.0
    capitals: bool = False


def random_font(rng: Random) -> Font:
    face = rng.choice(_FACES) | (cv2.FONT_ITALIC if rng.random() < 0.15 else 0)
    return Font(face, rng.choice((1, 2, 2, 3)), rng.uniform(0.75, 1.2), rng.random() < 0.3)


def lettering(
    lines: Sequence[str],
    font: Font,
    height_pixels: float,
    within: Size,
    ink: Colour,
    ground: Colour | None = None,
    *,
    boxed: bool = False,
) -> Sprite:
    """Centred text, `height_pixels` to a line or as much less as fits `within` that size.

    It has an outline of the `ground` colour, or if `boxed` stands on it.
    """
    lines, scale = [line.upper() if font.capitals else line for line in lines], 1.1
    widths = [cv2.getTextSize(line, font.face, scale, font.weight)[0][0] for line in lines]
    letters = np.zeros((_LINE_PIXELS * len(lines), max(widths) + 20), np.uint8)
    for row, (line, width) in enumerate(zip(lines, widths)):
        origin = ((letters.shape[1] - width) // 2, _LINE_PIXELS * row + 30)
        cv2.putText(letters, line, origin, font.face, scale, 255, font.weight, cv2.LINE_AA)
    drawn = Size(round(letters.shape[1] * font.stretch), letters.shape[0])
    size = drawn.scaled(min(height_pixels / _LINE_PIXELS, within.width / drawn.width, within.height / drawn.height))
    words = Sprite(solid(size, ink), letters)
    if ground is None:
        return words
    picture = solid(size, ground)
    words.paint(picture, 0.5, 0.5)
    return Sprite(picture, np.full_like(letters, 235) if boxed else cv2.dilate(letters, np.ones((5, 5), np.uint8)))


def emblem(frame: Size, height_share: float, rng: Random) -> Sprite:
    """A logo: initials on a coloured shape."""
    side = max(2, even(min(frame) * height_share))
    ground, size = random_colour(rng), Size(side, side)
    picture = solid(size, ground)
    initials = "".join(word[0] for word in random_words(rng, 2).upper().split())
    lettering([initials], random_font(rng), side * 0.6, size.scaled(0.7), legible_on(ground)).paint(picture, 0.5, 0.5)
    return Sprite(picture, blob(rng))


def legible_on(ground: Colour) -> Colour:
    return (235 if ground[0] < 150 else 24, 128, 128)
