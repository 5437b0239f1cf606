"""Labelled frames straight from the renderer, with no encoding and no disk."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from engine.jobs.progress import log_skipped
from engine.wiring.footage import gather_footage
from engine.wiring.inputs import Paths
from transitions.dataset.record import Record
from transitions.effects import Effect
from transitions.labels import Segment
from transitions.picture import to_rgb
from transitions.sources.cache import MemoryCache
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser, parse_fps, parse_size


@dataclass(frozen=True)
class LabelledVideo:
    frames: np.ndarray
    """RGB, uint8, of shape (frames, height, width, 3)."""
    record: Record

    @property
    def segments(self) -> list[Segment]:
        return self.record.segments


def stream(
    indices: Iterable[int] | None = None,
    *,
    shots: Paths = (),
    labels: str | Path | None = None,
    screen: bool = True,
    effects: str | Iterable[str] = "all",
    preset: str = "realistic",
    config: str | Path | Mapping[str, Any] | None = None,
    custom_effects: Sequence[Effect] = (),
    seed: int = 0,
    size: str | tuple[int, int] = "64x36",
    fps: str | float | Fraction = 25,
    cache_gb: float = 1.0,
) -> Iterator[LabelledVideo]:
    """Yields the videos that `synth` would write, with no encoding and no disk.

    `shots`, `labels`, `screen`, `effects`, `preset`, `config`, `custom_effects`, `seed`, `size` and `fps` are as for
    `synth`.

    Args:
        indices: Which videos; by default 0, 1, 2 and on without end. Give each loader its own.
        cache_gb: The most memory for decoded shots. It saves decoding them again.
    """
    settings, frame_size, rate = load_settings(preset, config), parse_size(size), parse_fps(fps)
    footage = gather_footage(shots, settings, rate, None, screened=screen, labels=labels)
    synthesiser = Synthesiser(
        settings,
        footage.shots,
        frame_size,
        rate,
        effects=effects,
        custom_effects=custom_effects,
        seed=seed,
        cache=MemoryCache(int(cache_gb * 1e9)),
    )
    log_skipped(footage.skipped)
    reported: set[str] = set()
    for index in count() if indices is None else indices:
        made = synthesiser.pictures(index)
        log_skipped([error for error in made.skipped if error.file not in reported])
        reported.update(error.file for error in made.skipped)
        yield LabelledVideo(np.stack([to_rgb(picture) for picture in made.video]), made.record)
