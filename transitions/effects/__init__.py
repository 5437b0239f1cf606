"""The effects that join two shots, and what is needed to write another."""

from transitions.effects.base import FAMILIES, Effect, effect
from transitions.effects.catalogue import BUILT_IN, family_of, load_plugin, select

__all__ = ["BUILT_IN", "FAMILIES", "Effect", "effect", "family_of", "load_plugin", "select"]
