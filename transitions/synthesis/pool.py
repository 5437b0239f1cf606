"""The shots that each split may draw from."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from transitions.errors import UsageError
from transitions.io.files import digest
from transitions.sources.fingerprint import short
from transitions.sources.shot import Shot, scene

_DRAWS_FOR_LENGTH = 30


class Pool:
    """With no shots it is an endless supply of built-in scenes."""

    def __init__(self, shots: Sequence[Shot], split: str) -> None:
        self._shots, self._split = shots, split
        self._by_file: dict[str, list[Shot]] = defaultdict(list)
        for shot in shots:
            self._by_file[shot.fingerprint].append(shot)

    def draw(self, rng: Random, unlike: Shot | None = None) -> Shot:
        if not self._shots:
            return scene(f"scene-{self._split}-{rng.getrandbits(48):012x}")
        for _ in range(20):
            if not do_overlap(shot := rng.choice(self._shots), unlike):
                return shot
        others = [shot for shot in self._shots if not do_overlap(shot, unlike)]
        if not others:
            raise UsageError(f"the {self._split} split needs at least two usable shots that do not overlap")
        return rng.choice(others)

    def draw_lasting(self, seconds: float, rng: Random, unlike: Shot | None) -> Shot:
        """The first of a few shots to last that long, or else the longest of them."""
        shots = [self.draw(rng, unlike) for _ in range(_DRAWS_FOR_LENGTH)]
        return max(shots, key=lambda shot: min(seconds, shot.end_seconds - shot.start_seconds))

    def sibling(self, shot: Shot, rng: Random) -> Shot | None:
        """Perhaps another shot from the same file."""
        other = rng.choice(self._by_file.get(shot.fingerprint) or [shot])
        return None if do_overlap(other, shot) else other


def do_overlap(shot: Shot, other: Shot | None) -> bool:
    if other is None or shot.fingerprint != other.fingerprint:
        return False
    return max(shot.start_seconds, other.start_seconds) < min(shot.end_seconds, other.end_seconds)


def split_pools(shots: Sequence[Shot], val_fraction: float, seed: int) -> dict[str, Pool]:
    """Whole source videos go to one split, by content, so that their copies and their clips go with them."""
    if not shots or not val_fraction:
        return {split: Pool(shots, split) for split in ("train", "val")}
    sources = sorted({shot.source for shot in shots}, key=lambda source: (digest([seed, short(source)]), source))
    if len(sources) < 2:
        raise UsageError("a validation split needs footage from more than one source video")
    fewest = 2 if len(sources) >= 4 else 1
    held_out = set(sources[: min(max(round(len(sources) * val_fraction), fewest), len(sources) - fewest)])
    return {
        "train": Pool([shot for shot in shots if shot.source not in held_out], "train"),
        "val": Pool([shot for shot in shots if shot.source in held_out], "val"),
    }
