"""The first half of planning: which takes a video has, what joins them, and how long each would like to be."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random
from statistics import NormalDist
from typing import Literal

from transitions.effects import Effect
from transitions.effects.catalogue import CUT
from transitions.sources.graphics import graphic
from transitions.sources.shot import Shot
from transitions.synthesis.plan import Clip, Treatment
from transitions.synthesis.sampler import EffectSampler
from transitions.synthesis.settings import Settings, quantile

UNLIMITED_FRAMES = 10**9
_NORMAL = NormalDist()
_MONTAGE_SHOTS = (4, 12)
_SERIES_GOES_ON = {"blank": 0.2, "title_card": 0.5, "slide": 0.8}
"""How often the next shot is another of the same."""


class Limits:
    """The settings' lower bounds, in frames."""

    def __init__(self, settings: Settings, fps: Fraction) -> None:
        # Labels share their end frames with the shots, so a gap of n frames takes n + 1 clean ones.
        self.clean_frames = math.ceil(settings.shots.min_gap_seconds * fps) + 1
        self.overlap_frames = math.ceil(settings.transitions.min_frames / settings.transitions.max_overlap_share)
        self.clip_frames = self.clean_frames + 2 * self.overlap_frames


@dataclass
class Slot:
    """A clip while it is being planned."""

    effect_before: Effect | None
    overlap_before: int
    clean_frames: int
    """This and the overlap start as wishes, and are then cut down to what the footage allows."""
    available_frames: int = UNLIMITED_FRAMES
    skip_before: int = 0
    frames: int = 0
    framing: tuple[Treatment, ...] = ()


@dataclass
class Take:
    """Clips from one shot, in order, with jump cuts between them."""

    slots: list[Slot]
    returns: bool = False
    """To the shot before last."""
    clip: Clip = field(init=False)
    """What they share."""
    usable_frames: int = field(init=False)


class Outline:
    """One video's takes. Blanks and graphics have their shot already; footage is cast later."""

    def __init__(self, settings: Settings, sampler: EffectSampler, limits: Limits, fps: float, rng: Random) -> None:
        self._settings, self._sampler, self._limits, self._fps, self._rng = settings, sampler, limits, fps, rng
        self._pace = rng.gauss(0, 1)

    def takes(self, index: int) -> list[Take]:
        rng, shots = self._rng, self._settings.shots
        edges = {name for name, share in self._sampler.edge_shares.items() if rng.random() < share}
        alone = not self._sampler.shares or rng.random() < shots.single_shot_share
        takes = [Take([self._slot(self._sampler.known["fade_in"] if "fade_in" in edges else None, alone)])]
        for number in range(0 if alone else rng.randint(*shots.per_video) - 1):
            effect = self._sampler.draw(index, number, rng)
            if effect.family == "jump_cut":
                takes[-1].slots.append(self._slot(effect))
            else:
                takes.append(Take([self._slot(effect)]))
        if not alone:
            self._add_graphics(takes, closes_with_fade="fade_out" in edges)
            self._add_montage(takes)
        opening = [self._edge_blank(None)] if "fade_in" in edges else []
        closing = [self._edge_blank(self._sampler.known["fade_out"])] if "fade_out" in edges else []
        return [*opening, *takes, *closing]

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._fps)

    def _slot(self, effect: Effect | None, whole_shot: bool = False) -> Slot:
        rng, shots, lengths = self._rng, self._settings.shots, self._settings.transitions.seconds
        overlap = clean = UNLIMITED_FRAMES
        if effect is None or effect.begin is None:
            overlap = 0
        elif effect.frames:
            overlap = effect.frames
        elif lengths:
            overlap = self._frames(quantile(lengths.get(effect.family, lengths["default"]), rng.random()))
        if shots.seconds and not whole_shot:
            own = math.sqrt(1 - shots.pace_correlation**2) * rng.gauss(0, 1)
            clean = self._frames(quantile(shots.seconds, _NORMAL.cdf(shots.pace_correlation * self._pace + own)))
        return Slot(effect, overlap, max(clean, self._limits.clean_frames))

    def _edge_blank(self, effect_before: Effect | None) -> Take:
        """The black or white at the far end of an opening or closing fade."""
        rng, slot = self._rng, self._slot(effect_before)
        hold_seconds = rng.choice((0, rng.uniform(*self._settings.transitions.edge_hold_seconds)))
        slot.clean_frames = self._frames(hold_seconds) + (effect_before is not None)
        colour: Literal["black", "white"] = "black" if rng.random() < 0.88 else "white"
        take = Take([slot])
        take.clip = Clip(Shot(colour, colour, colour), 0, 0)
        return take

    def _clean_frames(self, pattern: str, otherwise: int) -> int:
        seconds = self._settings.patterns[pattern].seconds
        return max(self._limits.clean_frames, self._frames(self._rng.uniform(*seconds))) if seconds else otherwise

    def _add_graphics(self, takes: list[Take], closes_with_fade: bool) -> None:
        rng, style, series = self._rng, None, 0
        for number, take in enumerate(takes):
            if not (style and rng.random() < _SERIES_GOES_ON[style]):
                style = next((name for name in _SERIES_GOES_ON if self._settings.happens(name, rng)), None)
                series = rng.getrandbits(32) if style else 0
            slot, is_last = take.slots[0], take is takes[-1]
            # With a fade on either side, a blank would be part of that transition and not a shot.
            is_cut_to = slot.effect_before in (None, CUT)
            is_cut_from = not closes_with_fade if is_last else takes[number + 1].slots[0].effect_before == CUT
            if len(take.slots) > 1 or (style == "blank" and not (is_cut_to and is_cut_from)):
                style = None
            if style:
                take.clip = Clip(graphic(style, series, number), 0, 0)
                slot.clean_frames = self._clean_frames(style, slot.clean_frames)

    def _add_montage(self, takes: list[Take]) -> None:
        """A run of very short shots, in place of one of the hard cuts."""
        cut_to = [number for number, take in enumerate(takes) if take.slots[0].effect_before == CUT]
        if cut_to and self._settings.happens("montage", self._rng):
            place, usual = self._rng.choice(cut_to), self._clean_frames("montage", self._limits.clean_frames)
            is_even, alternates = self._rng.random() < 0.5, self._rng.random() < 0.35
            for _ in range(self._rng.randint(*_MONTAGE_SHOTS)):
                frames = usual if is_even else self._clean_frames("montage", usual)
                takes.insert(place, Take([Slot(CUT, 0, frames)], returns=alternates))
