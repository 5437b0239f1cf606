"""The weighted mix of sources. A batch depends on nothing but its number, so restarts and ranks cannot change it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, takewhile
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from trainer.detect.detection import FrameFeed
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


class _Piece(NamedTuple):
    video: int
    start_seconds: float
    end_seconds: float


class StoredSource:
    """Draws by tier weight and length, and keeps the most recently used `cache_bytes` of decoded video.

    A long video is read a piece at a time.
    """

    def __init__(self, name: str, videos: LabelledVideos, tier_weights: Mapping[int, float], cache_bytes: int) -> None:
        self._videos, self._free_bytes = videos, cache_bytes
        weights = [tier_weights[tier] for tier in videos.tiers.tolist()] * videos.seconds
        self._edges = np.concatenate([[0], np.cumsum(weights)])
        if not self._edges[-1]:
            raise UsageError(f"every video of the source '{name}' is in a tier with weight 0")
        self._decoded: dict[_Piece, Example] = {}

    def draw(self, size: Size, max_frames: int, pick: float, rng: Random) -> Example:
        piece = self._piece_at(pick * self._edges[-1], max(_PIECE_SECONDS, max_frames / 60))
        if (example := self._decoded.pop(piece, None)) is None:
            example = self._decode(piece, size)
            self._free_bytes -= example.pictures.nbytes
        self._decoded[piece] = example
        while self._free_bytes < 0:
            self._free_bytes += self._decoded.pop(next(iter(self._decoded))).pictures.nbytes
        return example.cropped(max_frames, rng).varied(rng)

    def _piece_at(self, position: float, least_seconds: float) -> _Piece:
        number = int(np.searchsorted(self._edges, position, side="right")) - 1
        (low, high), seconds = self._edges[number : number + 2], float(self._videos.seconds[number])
        count = max(1, int(seconds // least_seconds))
        place = min(int((position - low) / (high - low) * count), count - 1)
        return _Piece(number, place * seconds / count, (place + 1) * seconds / count if count > 1 else math.inf)

    def _decode(self, piece: _Piece, size: Size) -> Example:
        video = self._videos.describe(piece.video)
        with VideoReader(self._videos.video(piece.video), name=video.name, draft=True) as reader:
            feed = FrameFeed(reader, lambda shown: size)
            timed = takewhile(lambda frame: frame.seconds < piece.end_seconds, reader.frames(piece.start_seconds))
            frames = [feed.convert(0, frame) for frame in timed if frame.end_seconds > piece.start_seconds]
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
            return source.draw(self.batcher.size, max_frames, picks.random(), rng)

        return self.batcher(draw, rng)
