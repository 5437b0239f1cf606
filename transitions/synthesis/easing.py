"""Curves from time to progress."""

from collections.abc import Callable

from transitions.effects.toolkit import smooth

EASINGS: dict[str, Callable[[float], float]] = {
    "linear": lambda time: time,
    "ease_in_out": smooth,
    "ease_in": lambda time: time**1.8,
    "ease_out": lambda time: 1 - (1 - time) ** 1.8,
}
