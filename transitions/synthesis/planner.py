"""The pure planner: (settings, seed, index) in, a plan out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from random import Random
from statistics import NormalDist
from typing import Literal

from transitions.effects import Effect
from transitions.effects.catalogue import PUNCH_IN
from transitions.sources.shot import Shot
from transitions.synthesis.disturbances import DISTURBANCES
from transitions.synthesis.easing import EASINGS
from transitions.synthesis.layers import LAYERS
from transitions.synthesis.looks import LOOKS, TONES
from transitions.synthesis.plan import Clip, Join, Plan, Treatment
from transitions.synthesis.pool import Pool, split_pools
from transitions.synthesis.sampler import EffectSampler
from transitions.synthesis.settings import WHOLE_SHOT_DISTURBANCES, Chance, Settings, quantile

_NORMAL = NormalDist()
_EASED = [name for name in EASINGS if name != "linear"]
_TIME_LAPSE_SPEEDS = (3, 10)
_UNLIMITED_FRAMES = 10**9


def shortest_shot_frames(settings: Settings, fps: Fraction) -> int:
    return max(math.ceil(settings.shots.min_source_seconds * fps), _Limits(settings, fps).clip_frames)


class _Limits:
    """The settings' lower bounds, in frames."""

    def __init__(self, settings: Settings, fps: Fraction) -> None:
        # Labels share their end frames with the shots, so a gap of n frames takes n + 1 clean ones.
        self.clean_frames = math.ceil(settings.shots.min_gap_seconds * fps) + 1
        self.overlap_frames = math.ceil(settings.transitions.min_frames / settings.transitions.max_overlap_share)
        self.clip_frames = self.clean_frames + 2 * self.overlap_frames


class Planner:
    def __init__(
        self,
        settings: Settings,
        sampler: EffectSampler,
        shots: Sequence[Shot],
        fps: Fraction,
        seed: int,
        val_fraction: float,
    ) -> None:
        self.settings, self.sampler, self.fps, self.seed = settings, sampler, float(fps), seed
        self.limits = _Limits(settings, fps)
        self._val_fraction = val_fraction
        self._pools = split_pools(shots, val_fraction, seed)

    def split_of(self, index: int) -> str:
        """Spread evenly, so that a larger job only adds to each split."""
        is_val = int((index + 1) * self._val_fraction + 0.5) > int(index * self._val_fraction + 0.5)
        return "val" if is_val else "train"

    def plan(self, index: int, attempt: int = 0) -> Plan:
        """A later `attempt` draws other shots, for when one turned out to be unreadable."""
        split = self.split_of(index)
        return _Draft(self, self._pools[split], Random(f"{self.seed}/{index}/{attempt}")).finish(index, split)


@dataclass
class _Slot:
    """A clip while it is being planned."""

    effect_before: Effect | None
    overlap_before: int
    clean_frames: int
    """This and the overlap start as wishes, and are then cut down to what the footage allows."""
    available_frames: int = _UNLIMITED_FRAMES
    skip_before: int = 0
    frames: int = 0
    framing: tuple[Treatment, ...] = ()


@dataclass
class _Take:
    """Clips from one shot, in order, with jump cuts between them."""

    slots: list[_Slot]
    clip: Clip = field(init=False)
    """What they share."""
    usable_frames: int = field(init=False)


class _Draft:
    """One video's random draws."""

    def __init__(self, planner: Planner, pool: Pool, rng: Random) -> None:
        self._settings, self._sampler, self._fps, self._limits = (
            planner.settings,
            planner.sampler,
            planner.fps,
            planner.limits,
        )
        self._pool, self._rng = pool, rng
        self._pace = rng.gauss(0, 1)

    def finish(self, index: int, split: str) -> Plan:
        takes = self._takes(index)
        for number, take in enumerate(takes):
            if not hasattr(take, "clip"):
                self._cast(take, takes[number - 1].clip if number else None)
            following = takes[number + 1].slots[0].overlap_before if number + 1 < len(takes) else 0
            self._share_footage(take, following)
        slots = [slot for take in takes for slot in take.slots]
        joins = self._fit(slots)
        plan = Plan(index, split, tuple(clip for take in takes for clip in self._clips(take)), joins)
        return self._with_layers(plan) if self._settings.layers else plan

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._fps)

    def _takes(self, index: int) -> list[_Take]:
        rng, shots = self._rng, self._settings.shots
        edges = {name for name, share in self._sampler.edge_shares.items() if rng.random() < share}
        alone = not self._sampler.shares or rng.random() < shots.single_shot_share
        takes = [self._blank(None)] if "fade_in" in edges else []
        takes.append(_Take([self._slot(self._sampler.known["fade_in"] if takes else None, alone)]))
        for number in range(0 if alone else rng.randint(*shots.per_video) - 1):
            effect = self._sampler.draw(index, number, rng)
            if effect.family == "jump_cut":
                takes[-1].slots.append(self._slot(effect))
            else:
                takes.append(_Take([self._slot(effect)]))
        return [*takes, self._blank(self._sampler.known["fade_out"])] if "fade_out" in edges else takes

    def _slot(self, effect: Effect | None, whole_shot: bool = False) -> _Slot:
        rng, shots, lengths = self._rng, self._settings.shots, self._settings.transitions.seconds
        overlap = clean = _UNLIMITED_FRAMES
        if effect is None or effect.begin is None:
            overlap = 0
        elif lengths:
            overlap = self._frames(quantile(lengths.get(effect.family, lengths["default"]), rng.random()))
        if shots.seconds and not whole_shot:
            own = math.sqrt(1 - shots.pace_correlation**2) * rng.gauss(0, 1)
            clean = self._frames(quantile(shots.seconds, _NORMAL.cdf(shots.pace_correlation * self._pace + own)))
        return _Slot(effect, overlap, max(clean, self._limits.clean_frames))

    def _blank(self, effect_before: Effect | None) -> _Take:
        """The black or white at the far end of an opening or closing fade."""
        rng, slot = self._rng, self._slot(effect_before)
        hold_seconds = rng.choice((0, rng.uniform(*self._settings.transitions.edge_hold_seconds)))
        slot.clean_frames = self._frames(hold_seconds) + (effect_before is not None)
        colour: Literal["black", "white"] = "black" if rng.random() < 0.88 else "white"
        take = _Take([slot])
        take.clip = Clip(Shot(colour, colour, colour), 0, 0)
        return take

    def _draw_treatments(self, chances: Mapping[str, Chance], names: Iterable[str], frames: int = 0) -> list[Treatment]:
        rng, drawn = self._rng, []
        for name in names if chances else ():
            if (chance := chances.get(name)) and rng.random() < chance.share:
                treatment = Treatment(name, rng.uniform(*chance.amount), rng.getrandbits(32))
                if chance.seconds:
                    if frames < 3 + self._frames(chance.seconds[0]):
                        continue
                    # Never on the first or last frame, where it would pass for part of a join.
                    length = min(max(1, self._frames(rng.uniform(*chance.seconds))), frames - 2)
                    treatment = replace(treatment, start_frame=rng.randint(1, frames - 1 - length), frames=length)
                drawn.append(treatment)
        return drawn

    def _zoom(self, zooms: tuple[float, float]) -> Treatment:
        return Treatment("crop", self._rng.uniform(*zooms), self._rng.getrandbits(32))

    def _cast(self, take: _Take, previous: Clip | None) -> None:
        """Chooses a take's shot and how it looks."""
        rng, settings = self._rng, self._settings
        shot = self._pool.draw(rng, previous.shot if previous else None)
        looks = self._draw_treatments(settings.looks, LOOKS)
        grade: Literal["own", "match"] = "own"
        if (
            previous
            and previous.shot.kind not in ("black", "white")
            and rng.random() < settings.transitions.similar_share
        ):
            if rng.random() < 0.6:
                looks, grade = [look for look in looks if look.name not in TONES], "match"
            elif sibling := self._pool.sibling(previous.shot, rng):
                shot, looks = sibling, list(previous.looks)
            else:
                shot, looks = previous.shot, [look for look in previous.looks if look.name != "crop"]
                looks += [self._zoom(settings.transitions.reframe_zoom), Treatment("flip", 1, 0)]
        # Jerks as large as a jump cut would make its label a guess.
        steady = ("shake", "coloured_lights") if len(take.slots) > 1 else WHOLE_SHOT_DISTURBANCES
        disturbances = self._draw_treatments(settings.disturbances, steady)
        speed = math.prod(look.amount for look in self._draw_treatments(settings.looks, ["speed"]))
        for lapse in (each for each in disturbances if each.name == "time_lapse"):
            speed = _TIME_LAPSE_SPEEDS[0] + lapse.amount * (_TIME_LAPSE_SPEEDS[1] - _TIME_LAPSE_SPEEDS[0])
        speed = min(speed, shot.frames_at(self._fps) / self._limits.clip_frames)
        take.clip = Clip(shot, 0, 0, rng.getrandbits(32), speed, tuple(looks), tuple(disturbances), grade)

    def _share_footage(self, take: _Take, overlap_after: int) -> None:
        """Divides the shot among the take's clips and skips, leaving out the clips that it is too short for."""
        rng, slots, transitions = self._rng, take.slots, self._settings.transitions
        least, longest = self._limits.clip_frames, max(self._frames(self._settings.shots.max_seconds), 1)
        usable = take.usable_frames = int((take.clip.shot.frames_at(self._fps) - 1) / take.clip.speed) + 1
        if take.clip.shot.kind in ("black", "white"):
            return
        if take.clip.shot.kind != "video":  # endless, so give it a length as footage has
            longest = round(rng.uniform(max(longest / 3, self._settings.shots.min_source_seconds * self._fps), longest))
        least_skip = max(1, self._frames(transitions.skip_seconds[0]))
        del slots[max(1, (usable + least_skip) // (least + least_skip)) :]
        spare = usable - len(slots) * least - (len(slots) - 1) * least_skip
        for number, slot in enumerate(slots[1:], 1):
            if slot.effect_before == PUNCH_IN:
                if slots[number - 1].framing:
                    continue
                # Half go out to a wider framing instead of in.
                closer = slots[0] if number == 1 and rng.random() < 0.5 else slot
                closer.framing = (self._zoom(transitions.punch_in_zoom),)
            else:
                extra = min(max(0, self._frames(rng.uniform(*transitions.skip_seconds)) - least_skip), spare // 2)
                slot.skip_before, slot.framing, spare = least_skip + extra, slots[number - 1].framing, spare - extra
        wishes = [slot.overlap_before + slot.clean_frames for slot in slots]
        wishes[-1] += overlap_after
        for slot, wish in zip(slots, wishes):
            slot.available_frames = max(least, min(longest, least + spare * wish // sum(wishes)))

    def _fit(self, slots: list[_Slot]) -> tuple[Join, ...]:
        """Settles each overlap, and with it each clip's length."""
        rng, transitions, limits = self._rng, self._settings.transitions, self._limits
        joins = []
        for slot, following in zip(slots, [*slots[1:], None]):
            overlap = 0
            if following and following.effect_before:
                easing = "linear"
                if following.effect_before.begin:
                    possible = min(
                        slot.available_frames - slot.overlap_before - limits.clean_frames,
                        following.available_frames
                        - limits.clean_frames
                        - limits.overlap_frames * (following is not slots[-1]),
                    )
                    longest = max(transitions.min_frames, int(possible * transitions.max_overlap_share))
                    wish = (
                        following.overlap_before
                        if transitions.seconds
                        else rng.randint(transitions.min_frames, longest)
                    )
                    overlap = following.overlap_before = min(max(wish, transitions.min_frames), longest)
                    easing = rng.choice(_EASED) if rng.random() < transitions.eased_share else easing
                joins.append(Join(following.effect_before.name, overlap, easing, rng.getrandbits(32)))
            slot.frames = min(slot.available_frames, slot.overlap_before + slot.clean_frames + overlap)
        return tuple(joins)

    def _clips(self, take: _Take) -> list[Clip]:
        shared = take.clip
        clips: list[Clip] = []
        position = self._rng.randint(0, take.usable_frames - sum(slot.frames + slot.skip_before for slot in take.slots))
        passing = () if shared.shot.kind in ("black", "white") else _PASSING_DISTURBANCES
        for slot in take.slots:
            position += slot.skip_before
            disturbances = self._draw_treatments(self._settings.disturbances, passing, slot.frames)
            clips.append(
                Clip(
                    shared.shot,
                    int(position * shared.speed),
                    slot.frames,
                    shared.seed,
                    shared.speed,
                    shared.looks + slot.framing,
                    (*shared.disturbances, *disturbances),
                    "keep" if clips else shared.grade,
                )
            )
            position += slot.frames
        return clips

    def _with_layers(self, plan: Plan) -> Plan:
        layers, inset = self._draw_treatments(self._settings.layers, LAYERS, plan.frames), None
        for number, layer in enumerate(layers):
            if layer.name == "picture_in_picture":
                shot = self._pool.draw(self._rng)
                inset = Clip(shot, 0, min(len(layer.span(plan.frames)), shot.frames_at(self._fps)), layer.seed)
                layers[number] = replace(layer, frames=inset.frames)
        return replace(plan, layers=tuple(layers), inset=inset)


_PASSING_DISTURBANCES = [name for name in DISTURBANCES if name not in WHOLE_SHOT_DISTURBANCES]
