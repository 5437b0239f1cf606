"""Settings under which synthesis imitates the editing that a label file describes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from transitions.effects import BUILT_IN, FAMILIES, family_of
from transitions.errors import UsageError
from transitions.labels import Segment, VideoLabels
from transitions.synthesis.sampler import EffectSampler
from transitions.synthesis.settings import Settings

_CUTS, _GRADUALS = FAMILIES[:2], FAMILIES[2:]
_OTHER_NAMES = {
    "jump": ("jump_cut",),
    "hard": ("cut",),
    "hard_cut": ("cut",),
    "crossfade": ("dissolve",),
    "cross_dissolve": ("dissolve",),
    "fade_in": ("fade",),
    "fade_out": ("fade",),
    "push": ("slide",),
    "effect": ("zoom", "distort"),
}
_QUANTILES = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 1)
_FEWEST_TRANSITIONS, _FEWEST_LENGTHS = 10, 8
_EDGE_SECONDS, _LONGEST_SECONDS = 0.1, 30


def fit_config(videos: Collection[VideoLabels], preset: Settings) -> dict[str, Any]:
    """The keys to lay over `preset` for the shares and lengths of these `videos`.

    What the labels cannot tell stays as in the preset: the shares within a family, and lengths with few examples.
    """
    videos = [video for video in videos if video.complete]
    types = {segment.transition_type for video in videos for segment in video.segments}
    # Among our own effects, "fade" is the cross-dissolve. Elsewhere it is the family.
    names_effects = bool(types & BUILT_IN.keys() - {*FAMILIES, *_OTHER_NAMES})
    counts: Counter[tuple[str, ...]] = Counter()
    edges: Counter[str] = Counter()
    lengths: dict[str, list[float]] = defaultdict(list)
    for video in videos:
        for segment in video.segments:
            families = _families(segment, names_effects)
            if edge := _edge(segment, families, video.duration):
                edges[edge] += 1
            else:
                counts[families] += 1
            for name in ("default", *families) if families[0] in _GRADUALS else ():
                if name == "default" or families != _GRADUALS:
                    lengths[name].append(abs(segment.end_time - segment.start_time))
    if counts.total() < _FEWEST_TRANSITIONS:
        raise UsageError(f"it takes {_FEWEST_TRANSITIONS} transitions to fit to, and there are {counts.total()}")
    if "default" in lengths and counts[_GRADUALS]:  # labels without types tell the lengths of all families
        lengths = dict.fromkeys(_GRADUALS, lengths["default"]) | {
            name: own for name, own in lengths.items() if len(own) >= _FEWEST_LENGTHS
        }

    transitions = {
        "shares": _shares(counts, preset),
        "dealt": False,
        "edge_shares": {name: round(min(1, edges[name] / len(videos)), 3) for name in ("fade_in", "fade_out")},
    }
    seconds = {name: _quantiles(own) for name, own in lengths.items() if len(own) >= _FEWEST_LENGTHS}
    if "default" in seconds:
        transitions["seconds"] = seconds
    shots: dict[str, Any] = {"single_shot_share": round(sum(not video.segments for video in videos) / len(videos), 3)}
    if len(shot_seconds := _shot_seconds(videos)) >= _FEWEST_LENGTHS:
        shots["seconds"] = _quantiles(shot_seconds)
        longest_overlap = max((points[-1][1] for points in seconds.values()), default=0)
        shots["max_seconds"] = max(preset.shots.max_seconds, round(shots["seconds"][-1][1] + 2 * longest_overlap, 2))
    # A montage would add cuts and short shots to those that the labels have.
    return {"shots": shots, "transitions": transitions, "patterns": {"montage": {"share": 0}}}


def _families(segment: Segment, names_effects: bool) -> tuple[str, ...]:
    """The families that the transition may be of. With no type that we know, its length decides."""
    name = "_".join((segment.transition_type or "").lower().replace("-", " ").split())
    if family := (family_of(name) if names_effects else None) or (name if name in FAMILIES else None):
        return (family,)
    if name in _OTHER_NAMES:
        return _OTHER_NAMES[name]
    return _CUTS if segment.is_cut else _GRADUALS


def _edge(segment: Segment, families: Sequence[str], duration: float | None) -> str | None:
    """The name of the effect, if the transition is a fade that opens or closes its video."""
    if "fade" not in families:
        return None
    if segment.start_time <= _EDGE_SECONDS:
        return "fade_in"
    return "fade_out" if duration and segment.end_time >= duration - _EDGE_SECONDS else None


def _shares(counts: Counter[tuple[str, ...]], preset: Settings) -> dict[str, float]:
    """Each count is divided among the effects of its families, as the preset weighs those. In per cent."""
    usual = EffectSampler(preset.transitions, "all", (), 0).shares
    shares = dict.fromkeys((name for name, effect in BUILT_IN.items() if not effect.edge), 0.0)
    for families, count in counts.items():
        members = [name for name in shares if BUILT_IN[name].family in families]
        weights = np.array([usual.get(name, 0) for name in members])
        weights = weights if weights.any() else np.ones(len(members))
        for name, weight in zip(members, weights / weights.sum()):
            shares[name] += 100 * weight * count / counts.total()
    return {name: float(f"{share:.3g}") for name, share in shares.items()}


def _shot_seconds(videos: Collection[VideoLabels]) -> list[float]:
    """Of the shots between two transitions. A video's first and last may have been cut short."""
    seconds = []
    for video in videos:
        for earlier, later in pairwise(sorted(video.segments, key=lambda segment: segment.start_time)):
            shot = Segment(start_time=earlier.end_time, end_time=later.start_time)
            if shot.end_time >= shot.start_time and not any(map(shot.overlaps, video.ignore)):
                seconds.append(shot.end_time - shot.start_time)
    return seconds


def _quantiles(seconds: Sequence[float]) -> list[list[float]]:
    points = np.quantile(seconds, _QUANTILES).clip(max=_LONGEST_SECONDS)
    return [[share, round(float(point), 3)] for share, point in zip(_QUANTILES, points)]
