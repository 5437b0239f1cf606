"""Finds effects by name, by family, and in users' files."""

import runpy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from transitions.effects import broadcast, editor
from transitions.effects.base import Effect
from transitions.effects.xfade import XFADE
from transitions.errors import UsageError
from transitions.io.config import suggestion

CUT = Effect("cut", "cut", "cut", "Hard cut")
JUMP_CUT = Effect("jump_cut", "jump_cut", "editor", "The same shot skips ahead in time")
PUNCH_IN = Effect("punch_in", "jump_cut", "editor", "The same shot jumps to a closer or wider framing")


def _effects_in(namespace: Mapping[str, Any]) -> list[Effect]:
    return [value for value in namespace.values() if isinstance(value, Effect)]


BUILT_IN = {
    effect.name: effect for effect in (CUT, JUMP_CUT, PUNCH_IN, *XFADE, *_effects_in(vars(editor) | vars(broadcast)))
}


def family_of(effect_name: str | None) -> str | None:
    """For synthetic labels only: elsewhere "dissolve" and "fade" are already families, and mean other effects."""
    return BUILT_IN[effect_name].family if effect_name in BUILT_IN else None


def load_plugin(path: Path) -> list[Effect]:
    """Runs a user's Python file and returns the effects that it defines."""
    try:
        found = [effect for effect in _effects_in(runpy.run_path(str(path))) if effect.group == "custom"]
    except Exception as error:  # their code may raise anything
        raise UsageError(f"{path}: {type(error).__name__}: {error}") from error
    if not found:
        raise UsageError(f"{path}: defines no function marked with @effect")
    return found


def select(words: str | Iterable[str], known: Mapping[str, Effect]) -> list[Effect]:
    """The effects that the words name.

    A word that is both an effect and a family (`fade`, `dissolve`) means both.
    `effect:fade` or `family:fade` means one.
    """
    chosen: set[str] = set()
    for word in (words if isinstance(words, str) else ",".join(words)).replace(",", " ").lower().split():
        kind, _, name = word.rpartition(":")
        found = {e.name for e in known.values() if kind in ("", "effect") and e.name.lower() == name}
        found |= {e.name for e in known.values() if kind in ("", "family") and e.family == name}
        if not found:
            hint = suggestion(name, [*known, *(effect.family for effect in known.values())])
            raise UsageError(f"no effect or family is called '{word}'{hint}; `engine effects` lists them")
        chosen |= found
    if not chosen:
        raise UsageError("name at least one effect, or 'all'")
    return [effect for effect in known.values() if effect.name in chosen]
