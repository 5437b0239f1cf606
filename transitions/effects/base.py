"""What an effect is."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

from transitions.errors import UsageError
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
    """Where it comes from: xfade, editor, broadcast or custom."""
    description: str
    begin: Callable[[Size, int], Blend] | None = None
    """Sets up one transition from the frame size and a seed. A cut has none."""
    edge: Edge | None = None
    """For an effect that opens or closes a video instead of joining two shots."""
    draw: Draw | None = None
    """The function that it was made of, if any."""
    frames: int | None = None
    """The overlap that it always has, if its length is not drawn."""


def effect(family: str, *, group: str = "custom", edge: Edge | None = None) -> Callable[[Draw], Effect]:
    """Makes an effect of `draw(a, b, progress, rng)`, which returns an image like `a` and leaves its inputs alone.

    `rng` restarts at every frame, so the same draws give the same values throughout one transition.

    Args:
        family: One of `FAMILIES`, other than the two kinds of cut.
        group: Where it comes from, by which a preset can give it a share.
        edge: "start" or "end", for an effect that opens or closes a video instead of joining two shots.
    """
    if family not in FAMILIES[2:]:
        raise UsageError(f"an effect's family is one of {', '.join(FAMILIES[2:])}, not '{family}'")

    def make(draw: Draw) -> Effect:
        def begin(size: Size, seed: int) -> Blend:
            def blend(outgoing: Picture, incoming: Picture, progress: float) -> Picture:
                if progress == 0:
                    return outgoing
                a = to_image(outgoing)
                try:
                    image = draw(a, to_image(incoming), progress, Random(seed))
                except Exception as error:  # a user's code may raise anything, and other shots would not mend it
                    raise UsageError(f"the effect '{draw.__name__}' raised {type(error).__name__}: {error}") from error
                if getattr(image, "shape", None) != a.shape or image.dtype != a.dtype:
                    raise UsageError(f"the effect '{draw.__name__}' must return a uint8 array of shape {a.shape}")
                return from_image(image)

            return blend

        description = (draw.__doc__ or "").strip().split("\n")[0]
        return Effect(draw.__name__, family, group, description, begin, edge, draw)

    return make
