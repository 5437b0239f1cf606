"""What a preset decides: every share and range of the synthesis."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from transitions.effects import FAMILIES
from transitions.errors import UsageError
from transitions.io.config import Section, merge, read_yaml, suggestion, validate
from transitions.synthesis.disturbances import DISTURBANCES
from transitions.synthesis.finishes import FINISHES
from transitions.synthesis.layers import LAYERS

PRESET_FOLDER = Path(__file__).with_name("presets")
_AMOUNT_LIMITS = {"crop": (1, 4), "speed": (0.1, 16), "darkness": (0.05, 1), "noise": (0, 50), "compression": (1, 100)}
_LOOK_NAMES = (*_AMOUNT_LIMITS, "flip", "colour")
_TREATMENTS: dict[str, Iterable[str]] = {
    "looks": _LOOK_NAMES,
    "disturbances": DISTURBANCES,
    "layers": LAYERS,
    "patterns": ("blank", "title_card", "slide", "montage", "returning_shot", "soft_jump", "flash_beside_join"),
    "finishes": FINISHES,
}


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("a range is [low, high]")
    return pair


def _rising(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    rising = all(a[0] < b[0] and a[1] <= b[1] for a, b in pairwise(points))
    if not (points and points[0][0] == 0 and points[-1][0] == 1 and rising):
        raise ValueError("quantiles are rising [share, seconds] pairs from share 0 to share 1")
    return points


Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Seconds = Annotated[float, Field(ge=0, le=120, strict=True)]
SecondsRange = Annotated[tuple[Seconds, Seconds], AfterValidator(_ordered)]
Quantiles = Annotated[list[tuple[Share, Seconds]], AfterValidator(_rising)]
_ShotCount = Annotated[int, Field(ge=1, le=200, strict=True)]
_Quantiser = Annotated[int, Field(ge=1, le=51, strict=True)]
_Zoom = Annotated[float, Field(gt=1, le=4)]


def quantile(points: Quantiles, share: float) -> float:
    above = min(bisect(points, share, key=lambda point: point[0]), len(points) - 1)
    (low_share, low), (high_share, high) = points[above - 1], points[above]
    return low + (high - low) * (share - low_share) / (high_share - low_share)


class Chance(Section):
    """How often a treatment is used, how strongly, and for how long (None: throughout)."""

    share: Share = 0.0
    amount: Annotated[tuple[float, float], AfterValidator(_ordered)] = (1.0, 1.0)
    seconds: SecondsRange | None = None


class Shots(Section):
    per_video: Annotated[tuple[_ShotCount, _ShotCount], AfterValidator(_ordered)]
    single_shot_share: Share
    min_source_seconds: Seconds
    max_seconds: Annotated[float, Field(gt=0, le=120)]
    min_gap_seconds: Seconds
    seconds: Quantiles | None
    pace_correlation: Share


class Transitions(Section):
    shares: dict[str, Annotated[float, Field(ge=0, strict=True)]]
    dealt: bool
    edge_shares: dict[str, Share]
    edge_hold_seconds: SecondsRange
    seconds: dict[str, Quantiles] | None
    min_frames: Annotated[int, Field(ge=2, le=1000)]
    max_overlap_share: Annotated[float, Field(ge=0.1, le=1)]
    eased_share: Share
    similar_share: Share
    skip_seconds: SecondsRange
    punch_in_zoom: Annotated[tuple[_Zoom, _Zoom], AfterValidator(_ordered)]
    reframe_zoom: Annotated[tuple[_Zoom, _Zoom], AfterValidator(_ordered)]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        require_known("edge_shares", self.edge_shares, ("fade_in", "fade_out"))
        if self.seconds is not None:
            require_known("seconds", self.seconds, ("default", *FAMILIES[2:]))
            if "default" not in self.seconds:
                raise ValueError("seconds needs a 'default' entry")
        return self


class Settings(Section):
    shots: Shots
    transitions: Transitions
    looks: dict[str, Chance]
    disturbances: dict[str, Chance]
    layers: dict[str, Chance]
    patterns: dict[str, Chance] = {}
    finishes: dict[str, Chance] = {}
    quantiser: Annotated[tuple[_Quantiser, _Quantiser], AfterValidator(_ordered)] | None = None

    def happens(self, pattern: str, rng: Random) -> bool:
        return pattern in self.patterns and rng.random() < self.patterns[pattern].share

    @model_validator(mode="after")
    def _check_treatments(self) -> Self:
        for section, known in _TREATMENTS.items():
            chances = getattr(self, section)
            require_known(section, chances, known)
            for name, chance in chances.items():
                low, high = _AMOUNT_LIMITS.get(name, (0, 1))
                if not low <= chance.amount[0] <= chance.amount[1] <= high:
                    raise ValueError(f"{section}.{name}.amount must lie between {low} and {high}")
                if chance.seconds and (section in ("looks", "finishes") or name in WHOLE_SHOT_DISTURBANCES):
                    raise ValueError(f"{section}.{name} lasts throughout, so it takes no seconds")
        return self


WHOLE_SHOT_DISTURBANCES = ("shake", "time_lapse", "low_frame_rate", "dropped_frames", "coloured_lights")


def require_known(section: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise ValueError(f"{section}: unknown key '{name}'{suggestion(name, known)}")


def load_settings(
    preset: str | Mapping[str, Any] = "realistic", config: str | Path | Mapping[str, Any] | None = None
) -> Settings:
    """A preset, by name or as its values, with the keys of `config` (a YAML file or a mapping) laid over it."""
    if isinstance(preset, str):
        presets = {path.stem: path for path in sorted(PRESET_FOLDER.glob("*.yaml"))}
        if preset not in presets:
            raise UsageError(f"no preset is called '{preset}'; choose {' or '.join(presets)}")
        preset = read_yaml(presets[preset])
    if isinstance(config, str | Path):
        return validate(Settings, merge(preset, read_yaml(Path(config))), config)
    return validate(Settings, merge(preset, config or {}), "config")
