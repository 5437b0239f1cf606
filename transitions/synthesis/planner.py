"""The pure planner: (settings, seed, index) in, a plan out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import Literal

from transitions.effects.catalogue import PUNCH_IN
from transitions.sources.shot import Shot
from transitions.synthesis.disturbances import DISTURBANCES, MOST_DROPPED_SHARE
from transitions.synthesis.easing import EASINGS
from transitions.synthesis.finishes import FINISHES
from transitions.synthesis.layers import LAYERS, SURROUNDS
from transitions.synthesis.looks import LOOKS, TONES
from transitions.synthesis.outline import UNLIMITED_FRAMES, Limits, Outline, Slot, Take
from transitions.synthesis.plan import Clip, Join, Plan, Treatment
from transitions.synthesis.pool import Pool, do_overlap, split_pools
from transitions.synthesis.sampler import EffectSampler
from transitions.synthesis.settings import WHOLE_SHOT_DISTURBANCES, Chance, Settings

_EASED = [name for name in EASINGS if name != "linear"]
_TIME_LAPSE_SPEEDS = (3, 10)
_SLOW_OVERLAP_SECONDS = 2.5
"""A take with more overlap than this looks for a long shot."""


def shortest_shot_frames(settings: Settings, fps: Fraction) -> int:
    return max(math.ceil(settings.shots.min_source_seconds * fps), Limits(settings, fps).clip_frames)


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
        self.limits = Limits(settings, fps)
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

    def finish(self, index: int, split: str) -> Plan:
        takes = Outline(self._settings, self._sampler, self._limits, self._fps, self._rng).takes(index)
        for number, take in enumerate(takes):
            following = takes[number + 1].slots[0].overlap_before if number + 1 < len(takes) else 0
            if not hasattr(take, "clip"):
                self._cast(take, takes[:number], following)
            self._share_footage(take, following)
        slots = [slot for take in takes for slot in take.slots]
        joins = self._fit(slots)
        plan = Plan(index, split, tuple(clip for take in takes for clip in self._clips(take)), joins)
        plan = self._with_layers(plan) if self._settings.layers else plan
        return replace(plan, finishes=tuple(self._draw_treatments(self._settings.finishes, FINISHES)))

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._fps)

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

    def _is_slow(self, overlap_frames: int) -> bool:
        return _SLOW_OVERLAP_SECONDS * self._fps < overlap_frames < UNLIMITED_FRAMES

    def _zoom(self, zooms: tuple[float, float]) -> Treatment:
        return Treatment("crop", self._rng.uniform(*zooms), self._rng.getrandbits(32))

    def _cast(self, take: Take, earlier: Sequence[Take], overlap_after: int) -> None:
        """Chooses a take's shot and how it looks."""
        rng, settings = self._rng, self._settings
        previous, before_that = (earlier[-back].clip if len(earlier) >= back else None for back in (1, 2))
        unlike, overlap_frames = previous.shot if previous else None, take.slots[0].overlap_before + overlap_after
        is_slow = self._is_slow(overlap_frames)
        shot = (
            self._pool.draw_lasting(overlap_frames / self._fps + 2, rng, unlike)
            if is_slow
            else self._pool.draw(rng, unlike)
        )
        looks = self._draw_treatments(settings.looks, LOOKS)
        grade: Literal["own", "match", "keep"] = "own"
        may_return = (
            before_that and _is_filmed(before_that) and not do_overlap(before_that.shot, unlike) and not is_slow
        )
        if before_that and may_return and (take.returns or settings.happens("returning_shot", rng)):
            shot, looks = before_that.shot, list(before_that.looks)
        elif (
            previous
            and _is_filmed(previous)
            and _may_hide_jump(take)
            and not is_slow
            and settings.happens("soft_jump", rng)
        ):
            shot, looks, grade = previous.shot, list(previous.looks), "keep"
        elif previous and _is_filmed(previous) and rng.random() < settings.transitions.similar_share:
            if rng.random() < 0.6 or is_slow:
                looks, grade = [look for look in looks if look.name not in TONES], "match"
            elif sibling := self._pool.sibling(previous.shot, rng):
                shot, looks = sibling, list(previous.looks)
            else:
                shot, looks = previous.shot, [look for look in previous.looks if look.name != "crop"]
                looks.append(self._zoom(settings.transitions.reframe_zoom))
        # Jerks as large as a jump cut would make its label a guess.
        steady = ("shake", "coloured_lights") if len(take.slots) > 1 else WHOLE_SHOT_DISTURBANCES
        disturbances = self._draw_treatments(settings.disturbances, steady)
        speed = math.prod(look.amount for look in self._draw_treatments(settings.looks, ["speed"]))
        for lapse in (each for each in disturbances if each.name == "time_lapse"):
            speed = _TIME_LAPSE_SPEEDS[0] + lapse.amount * (_TIME_LAPSE_SPEEDS[1] - _TIME_LAPSE_SPEEDS[0])
        for stutter in (each for each in disturbances if each.name == "dropped_frames"):
            speed *= 1 + stutter.amount * MOST_DROPPED_SHARE
        speed = min(speed, 1 if is_slow else math.inf, shot.frames_at(self._fps) / self._limits.clip_frames)
        take.clip = Clip(shot, 0, 0, rng.getrandbits(32), speed, tuple(looks), tuple(disturbances), grade)

    def _share_footage(self, take: Take, overlap_after: int) -> None:
        """Divides the shot among the take's clips and skips, leaving out the clips that it is too short for."""
        rng, slots, transitions = self._rng, take.slots, self._settings.transitions
        least, longest = self._limits.clip_frames, max(self._frames(self._settings.shots.max_seconds), 1)
        usable = take.usable_frames = int((take.clip.shot.frames_at(self._fps) - 1) / take.clip.speed) + 1
        if take.clip.shot.kind in ("black", "white"):
            return
        is_slow = self._is_slow(slots[0].overlap_before + overlap_after)
        if take.clip.shot.kind != "video" and not is_slow:  # endless, so give it a length as footage has
            shortest = max(longest / 3, self._settings.shots.min_source_seconds * self._fps)
            longest = min(longest, round(rng.uniform(shortest, longest)))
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

    def _fit(self, slots: list[Slot]) -> tuple[Join, ...]:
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
                    wish = following.overlap_before
                    if wish == UNLIMITED_FRAMES:
                        wish = rng.randint(transitions.min_frames, longest)
                    overlap = following.effect_before.frames or min(max(wish, transitions.min_frames), longest)
                    following.overlap_before = overlap
                    easing = rng.choice(_EASED) if rng.random() < transitions.eased_share else easing
                joins.append(Join(following.effect_before.name, overlap, easing, rng.getrandbits(32)))
            slot.frames = min(slot.available_frames, slot.overlap_before + slot.clean_frames + overlap)
        return tuple(joins)

    def _clips(self, take: Take) -> list[Clip]:
        shared = take.clip
        clips: list[Clip] = []
        position = self._rng.randint(0, take.usable_frames - sum(slot.frames + slot.skip_before for slot in take.slots))
        passing = () if not _is_filmed(shared) else _PASSING_DISTURBANCES
        for slot in take.slots:
            position += slot.skip_before
            disturbances = self._draw_treatments(self._settings.disturbances, passing, slot.frames)
            disturbances = [self._beside_join(each, slot) for each in disturbances]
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

    def _beside_join(self, disturbance: Treatment, slot: Slot) -> Treatment:
        """Moves some flashes to within a few frames of the clip's start or end."""
        is_flash = disturbance.name in ("flash", "strobe", "explosion")
        if not (is_flash and disturbance.frames and self._settings.happens("flash_beside_join", self._rng)):
            return disturbance
        latest = slot.frames - 1 - disturbance.frames
        gap = self._rng.randint(0, min(2, latest - 1))
        return replace(disturbance, start_frame=self._rng.choice((1 + gap, latest - gap)))

    def _with_layers(self, plan: Plan) -> Plan:
        layers, inset = self._draw_treatments(self._settings.layers, LAYERS, plan.frames), None
        surplus = [layer for layer in layers if layer.name in SURROUNDS][
            0 if any(map(_has_writing, plan.clips)) else 1 :
        ]
        layers = [layer for layer in layers if layer not in surplus]
        for number, layer in enumerate(layers):
            if layer.name == "picture_in_picture":
                shot = self._pool.draw(self._rng)
                inset = Clip(shot, 0, min(len(layer.span(plan.frames)), shot.frames_at(self._fps)), layer.seed)
                layers[number] = replace(layer, frames=inset.frames)
        return replace(plan, layers=tuple(layers), inset=inset)


def _may_hide_jump(take: Take) -> bool:
    """Whether its effect still reads as a transition between two parts of one shot. A flash would not."""
    effect = take.slots[0].effect_before
    return bool(effect and effect.begin and effect.family != "fade" and not effect.frames)


def _has_writing(clip: Clip) -> bool:
    is_card = clip.shot.kind == "graphic" and not clip.shot.name.startswith("blank")
    return is_card or any(each.name in ("caption", "panel") for each in clip.disturbances)


def _is_filmed(clip: Clip) -> bool:
    return clip.shot.kind not in ("black", "white", "graphic")


_PASSING_DISTURBANCES = [name for name in DISTURBANCES if name not in WHOLE_SHOT_DISTURBANCES]
