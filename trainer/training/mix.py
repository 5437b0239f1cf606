"""The weighted mix of sources. A batch depends on nothing but its number, so restarts and ranks cannot change it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, takewhile
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from trainer.detect.feed import small_frames
from trainer.models.examples import Example
from trainer.training.labelled import LabelledVideos
from transitions.errors import InputError, UsageError
from transitions.labels import Segment
from transitions.picture import Size, resize
from transitions.synthesis.synthesiser import Synthesiser
from transitions.video.reader import VideoReader

Batch = dict[str, np.ndarray]
_REUSE_DISTANCE = 16
_PIECE_SECONDS = 30


class Batcher(Protocol):
    """A model's way of making a batch. `draw(n)` gives an example of at most n frames."""

    @property
    def size(self) -> Size: ...
    @property
    def rates(self) -> Sequence[float]:
        """A stored video is thinned to no more than one of these, and a synthetic one to the highest."""

    def __call__(self, draw: Callable[[int], Example], rng: Random) -> Batch: ...


class ExampleSource(Protocol):
    def draw(self, batcher: Batcher, max_frames: int, pick: float, rng: Random) -> Example: ...


@dataclass(frozen=True)
class SynthesisSource:
    synthesiser: Synthesiser

    def draw(self, batcher: Batcher, max_frames: int, pick: float, rng: Random) -> Example:
        made = self.synthesiser.pictures(rng.getrandbits(40))
        pictures, labels = np.stack([resize(picture, batcher.size) for picture in made.video]), made.record.labels
        example = Example(pictures, made.record.fps, labels.segments, labels.ignore)
        return example.thinned(max(batcher.rates), rng).cropped(max_frames, rng).varied(rng)


class Piece(NamedTuple):
    video: int
    start_seconds: float
    end_seconds: float


class RecentPieces:
    """Keeps the most recently used `limit_bytes` of decoded video."""

    def __init__(self, limit_bytes: int) -> None:
        self._free_bytes = limit_bytes
        self._examples: dict[Hashable, Example] = {}

    def get(self, key: Hashable, decode: Callable[[], Example]) -> Example:
        if (example := self._examples.pop(key, None)) is None:
            example = decode()
            self._free_bytes -= example.pictures.nbytes
        self._examples[key] = example
        while self._free_bytes < 0:
            self._free_bytes += self._examples.pop(next(iter(self._examples))).pictures.nbytes
        return example


class StoredSource:
    """Draws by tier weight and length.

    A long video is read a piece at a time. If `pieces` are given, only those are drawn, and equally often.
    """

    def __init__(
        self,
        name: str,
        videos: LabelledVideos,
        tier_weights: Mapping[int, float],
        cache: RecentPieces,
        pieces: Sequence[Piece] = (),
    ) -> None:
        self._name, self._videos, self._cache, self._pieces = name, videos, cache, pieces
        weights = [tier_weights[tier] for tier in videos.tiers.tolist()] * videos.seconds
        self._edges = np.concatenate([[0], np.cumsum(weights)])
        if not self._edges[-1]:
            raise UsageError(f"every video of the source '{name}' is in a tier with weight 0")

    def draw(self, batcher: Batcher, max_frames: int, pick: float, rng: Random) -> Example:
        if self._pieces:
            piece = self._pieces[int(pick * len(self._pieces))]
        else:
            piece = self._piece_at(pick * self._edges[-1], max(_PIECE_SECONDS, max_frames / 60))
        example = self._cache.get((self._name, piece), lambda: self._decode(piece, batcher.size))
        return example.thinned(rng.choice(batcher.rates), rng).cropped(max_frames, rng).varied(rng)

    def _piece_at(self, position: float, least_seconds: float) -> Piece:
        number = int(np.searchsorted(self._edges, position, side="right")) - 1
        (low, high), seconds = self._edges[number : number + 2], float(self._videos.seconds[number])
        count = max(1, int(seconds // least_seconds))
        place = min(int((position - low) / (high - low) * count), count - 1)
        return Piece(number, place * seconds / count, (place + 1) * seconds / count if count > 1 else math.inf)

    def _decode(self, piece: Piece, size: Size) -> Example:
        video = self._videos.describe(piece.video)
        with VideoReader(self._videos.video(piece.video), name=video.name, draft=True) as reader:
            timed = takewhile(lambda frame: frame.seconds < piece.end_seconds, reader.frames(piece.start_seconds))
            frames = list(small_frames((frame for frame in timed if frame.end_seconds > piece.start_seconds), size))
        if not frames:
            raise InputError(video.name, f"has no frame at {piece.start_seconds:.0f} s, which its labels say it has")
        times = [frame.seconds for frame in frames]
        segments, ignore = (
            _in_frames(spans, times, reader.fps) for spans in (video.labels.segments, video.labels.ignore)
        )
        pictures = np.stack([frame.picture for frame in frames])
        return Example(pictures, float(reader.fps), segments, ignore, video.complete, video.synthetic)


def _in_frames(spans: Sequence[Segment], times: Sequence[float], fps: Fraction) -> list[Segment]:
    """Times are the one thing that every label file has. A span may reach beyond `times`."""
    middles = [(earlier + later) / 2 for earlier, later in pairwise(times)]

    def frame_at(seconds: float) -> int:
        inside = min(max(seconds, times[0]), times[-1])
        return bisect_left(middles, inside) + round((seconds - inside) * fps)

    located = []
    for span in spans:
        start, end = map(frame_at, sorted((span.start_time, span.end_time)))
        if end > 0 and start < len(times):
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
            return source.draw(self.batcher, max_frames, picks.random(), rng)

        return self.batcher(draw, rng)
