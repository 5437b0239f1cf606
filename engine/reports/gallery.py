"""A contact sheet of effects, drawn by the renderer on the built-in scenes."""

from collections.abc import Sequence
from fractions import Fraction

import cv2
import numpy as np

from transitions.effects import Effect
from transitions.picture import Size, to_rgb
from transitions.sources.cache import MemoryCache
from transitions.sources.library import Library
from transitions.sources.shot import Shot, scene
from transitions.synthesis.plan import Clip, Join, Plan, Treatment
from transitions.synthesis.renderer import Rendering

_TILE = Size(96, 54)
_COLUMNS = 4
_OVERLAP_FRAMES = 20
_SHOWN_FRAMES = (5, 9, 12, 15, 18)
_SCENES = (scene("gallery-5"), scene("gallery-30"))


def example_plan(effect: Effect, first: Shot, second: Shot) -> Plan:
    """The effect, over 20 frames from frame 2, or as a cut at frame 12."""
    overlap = _OVERLAP_FRAMES if effect.begin else 0
    frames = 2 + (_OVERLAP_FRAMES + overlap) // 2
    black = Shot("black", "black", "black")
    outgoing, incoming = Clip(black if effect.edge == "start" else first, 0, frames), Clip(second, 0, frames)
    if effect.edge == "end":
        incoming = Clip(black, 0, frames)
    elif effect.name == "punch_in":
        incoming = Clip(first, frames, frames, looks=(Treatment("crop", 1.6, 0),))
    elif effect.family == "jump_cut":
        incoming = Clip(first, frames + 40, frames)
    return Plan(0, "train", (outgoing, incoming), (Join(effect.name, overlap, seed=1),))


def draw_gallery(effects: Sequence[Effect], suffix: str, shots: tuple[Shot, Shot] = _SCENES) -> bytes:
    """The sheet of `effects` between two `shots`, as an image file with that `suffix`."""
    library = Library(_TILE.scaled(2), Fraction(25), MemoryCache(2**27))
    cells = []
    for effect in effects:
        pictures = list(Rendering(example_plan(effect, *shots), library, {effect.name: effect}))
        tiles = [cv2.resize(to_rgb(pictures[frame]), _TILE, interpolation=cv2.INTER_AREA) for frame in _SHOWN_FRAMES]
        strip = np.hstack([np.pad(tile, ((0, 0), (0, 2), (0, 0)), constant_values=255) for tile in tiles])
        cell = np.pad(strip, ((22, 2), (6, 6), (0, 0)), constant_values=255)
        caption = f"{effect.name} ({effect.family})"
        cv2.putText(cell, caption, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
        cells.append(cell)
    cells += [np.full_like(cells[0], 255)] * (-len(cells) % _COLUMNS)
    sheet = np.vstack([np.hstack(cells[start : start + _COLUMNS]) for start in range(0, len(cells), _COLUMNS)])
    quality = (cv2.IMWRITE_JPEG_QUALITY, 80) if "j" in suffix.lower() else ()
    return cv2.imencode(suffix, sheet[..., ::-1], quality)[1].tobytes()
