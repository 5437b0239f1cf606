"""The weighted mix of sources. A batch depends on nothing but its number, so restarts and ranks cannot change it."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Protocol

import numpy as np

from trainer.detection import FrameFeed
from trainer.training.examples import Example
from trainer.training.labelled import LabelledVideos
from transitions.errors import UsageError
from transitions.labels import Segment
from transitions.picture import Size, resize
from transitions.synthesis.synthesiser import Synthesiser
from transitions.video.reader import VideoReader

Batch = dict[str, np.ndarray]
_REUSE_DISTANCE = 16


class Batcher(Protocol):
    """A model's way of making a batch. `draw(n)` gives an example of at most n frames."""

    @property
    def size(self) -> Size: ...
    def __call__(self, draw: Callable[[int], Example], rng: Random) -> Batch: ...


class ExampleSource(Protocol):
    def draw(self, size: Size, max_frames: int, pick: float, rng: Random) -> Example: ...


@dataclass(frozen=True)
class SynthesisSource:
    synthesiser: Synthesiser

    def draw(self, size: Size, max_frames: int, pick: float, rng: Random) -> Example:
        made = self.synthesiser.pictures(rng.getrandbits(40))
        pictures, labels = np.stack([resize(picture, size) for picture in made.video]), made.record.labels
        return Example(pictures, made.record.fps, labels.segments, labels.ignore).cropped(max_frames, rng).varied(rng)


class StoredSource:
    """Draws by tier weight and length, and keeps the most recently used `cache_bytes` of decoded videos."""

    def __init__(self, name: str, videos: LabelledVideos, tier_weights: Mapping[int, float], cache_bytes: int) -> None:
        self._videos, self._free_bytes = videos, cache_bytes
        self._cumulative = np.cumsum([tier_weights[tier] for tier in videos.tiers.tolist()] * videos.seconds)
        if not self._cumulative[-1]:
            raise UsageError(f"every video of the source '{name}' is in a tier with weight 0")
        self._decoded: dict[int, Example] = {}

    def draw(self, size: Size, max_frames: int, pick: float, rng: Random) -> Example:
        number = int(np.searchsorted(self._cumulative, pick * self._cumulative[-1], side="right"))
        if (example := self._decoded.pop(number, None)) is None:
            example = self._decode(number, size)
            self._free_bytes -= example.pictures.nbytes
        self._decoded[number] = example
        while self._free_bytes < 0:
            self._free_bytes += self._decoded.pop(next(iter(self._decoded))).pictures.nbytes
        return example.cropped(max_frames, rng).varied(rng)

    def _decode(self, number: int, size: Size) -> Example:
        video = self._videos.describe(number)
        with VideoReader(self._videos.video(number), name=video.name, draft=True) as reader:
            frames = list(FrameFeed(reader, lambda shown: size))
        times = [frame.seconds for frame in frames]
        segments, ignore = (
            _in_frames(spans, times, reader.fps) for spans in (video.labels.segments, video.labels.ignore)
        )
        pictures = np.stack([frame.picture for frame in frames])
        return Example(pictures, float(reader.fps), segments, ignore, video.complete, video.synthetic)


def _in_frames(spans: Sequence[Segment], times: Sequence[float], fps: Fraction) -> list[Segment]:
    """Times are the one thing that every label file has."""
    located = []
    for span in spans:
        start, end = (bisect_left(times, seconds - 0.5 / fps) for seconds in sorted((span.start_time, span.end_time)))
        located.append(Segment.at_rate(min(start, end - 1), end, fps, span.transition_type))
    return located


@dataclass(frozen=True)
class Mix:
    sources: Sequence[ExampleSource]
    weights: Sequence[float]
    batcher: Batcher
    seed: int
    reuse: int = 1

    def __call__(self, number: int) -> Batch:
        rng = Random(f"batch/{self.seed}/{number}")
        # Batches a fixed distance apart pick the same stored videos, which are then still in the cache.
        picks = Random(f"picks/{self.seed}/{number // (self.reuse * _REUSE_DISTANCE)}/{number % _REUSE_DISTANCE}")

        def draw(max_frames: int) -> Example:
            source = picks.choices(self.sources, self.weights)[0]
            return source.draw(self.batcher.size, max_frames, picks.random(), rng)

        return self.batcher(draw, rng)
