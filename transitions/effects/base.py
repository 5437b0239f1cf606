"""What an effect is."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

from transitions.errors import UsageError
from transitions.files import digest
from transitions.picture import Image, Picture, Size, from_image, to_image

FAMILIES = ("cut", "jump_cut", "dissolve", "fade", "wipe", "slide", "zoom", "distort")

Blend = Callable[[Picture, Picture, float], Picture]
"""The frame between an outgoing and an incoming one, at a progress that rises from 0 to just under 1."""

Draw = Callable[[Image, Image, float, Random], Image]
Edge = Literal["start", "end"]


@dataclass(frozen=True)
class Effect:
    name: str
    family: str
    group: str
    """Where it comes from: xfade, editor or custom."""
    description: str
    begin: Callable[[Size, int], Blend] | None = None
    """Sets up one transition from the frame size and a seed. A cut has none."""
    edge: Edge | None = None
    """For an effect that opens or closes a video instead of joining two shots."""
    source_digest: str = ""
    """Changes when a user's function does, so that a dataset never mixes two versions."""


def effect(family: str, *, group: str = "custom", edge: Edge | None = None) -> Callable[[Draw], Effect]:
    """Makes an effect of `draw(a, b, progress, rng)`, which returns an image like `a` and leaves its inputs alone.

    `rng` restarts at every frame, so the same draws give the same values throughout one transition.
    """
    if family not in FAMILIES[2:]:
        raise UsageError(f"an effect's family is one of {', '.join(FAMILIES[2:])}, not '{family}'")

    def make(draw: Draw) -> Effect:
        def begin(size: Size, seed: int) -> Blend:
            def blend(outgoing: Picture, incoming: Picture, progress: float) -> Picture:
                if progress == 0:
                    return outgoing
                a = to_image(outgoing)
                image = draw(a, to_image(incoming), progress, Random(seed))
                if getattr(image, "shape", None) != a.shape or image.dtype != a.dtype:
                    raise UsageError(f"the effect '{draw.__name__}' must return a uint8 array of shape {a.shape}")
                return from_image(image)

            return blend

        description = (draw.__doc__ or "").strip().split("\n")[0]
        return Effect(
            draw.__name__, family, group, description, begin, edge, _source_digest(draw) if group == "custom" else ""
        )

    return make


def _source_digest(draw: Draw) -> str:
    try:
        return digest(inspect.getsource(draw))
    except OSError:  # typed at a prompt
        return digest(draw.__code__.co_code.hex())
