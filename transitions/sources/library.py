"""Serves any shot's frames at one size and rate."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from random import Random

import numpy as np

from transitions.errors import InputError, blamed_on
from transitions.picture import BLACK, WHITE, Picture, Size, solid
from transitions.sources.cache import MemoryCache
from transitions.sources.graphics import draw_graphic
from transitions.sources.scenes import BACKDROP_SCALE, MovingStill, built_in_scene
from transitions.sources.shot import Shot
from transitions.video.normalise import Normaliser
from transitions.video.reader import VideoReader, at_constant_rate

_CHUNK_BYTES = 6 * 2**20
_MAX_CHUNK_FRAMES = 128


@dataclass
class Reading:
    """What footage has cost."""

    frames: int = 0
    decoded_frames: int = 0
    """Those of `frames` that the cache did not have."""
    decoding_seconds: float = 0.0


class Library:
    """Pictures may be shared with the cache: copy one before drawing on it."""

    def __init__(self, size: Size, fps: Fraction, cache: MemoryCache) -> None:
        self.size, self.fps, self.cache = size, fps, cache
        self.reading = Reading()
        self._chunk_frames = min(max(1, _CHUNK_BYTES // (size.width * size.height * 3 // 2)), _MAX_CHUNK_FRAMES)

    def pictures(self, shot: Shot, frames: Iterable[int], seed: int) -> Iterator[Picture]:
        """The shot's frames of these numbers, which must not decrease. `seed` steers the camera over a still."""
        if shot.kind == "video":
            return self._footage(shot, frames)
        if shot.kind in ("black", "white"):
            picture = solid(self.size, BLACK if shot.kind == "black" else WHITE)
            return (picture for _ in frames)
        if shot.kind == "graphic":
            picture = draw_graphic(shot.name, self.size)
            return (picture for _ in frames)
        if shot.kind == "scene":
            draw = built_in_scene(shot.name, self.size)
        else:
            draw = MovingStill(self._still(shot), self.size, Random(seed))
        fps = float(self.fps)
        return (draw(frame / fps) for frame in frames)

    def _still(self, shot: Shot) -> Picture:
        size = self.size.scaled(BACKDROP_SCALE)
        if (cached := self.cache.get(f"{shot.fingerprint}-{size}")) is not None:
            return cached.reshape(-1, size.width)
        assert shot.path
        with blamed_on(shot.path), VideoReader(shot.path, strict=True) as reader:
            picture = Normaliser(size)(next(reader.frames()))
        self.cache.put(f"{shot.fingerprint}-{size}", [picture])
        return picture

    def _footage(self, shot: Shot, frames: Iterable[int]) -> Iterator[Picture]:
        with closing(self._chunks(shot)) as chunks:
            next(chunks)
            held, pictures = -1, []
            for frame in frames:
                number, offset = divmod(frame, self._chunk_frames)
                if number != held:
                    held, pictures = number, chunks.send(number)
                yield pictures[offset]

    def _chunks(self, shot: Shot) -> Generator[list[Picture], int]:
        """Answers chunk numbers with pictures, keeping the decoder open from one chunk to the next.

        Chunks are read whole even when they will not be kept, so that damage stops the same videos whatever is cached.
        """
        decoder, decoder_chunk = None, -1
        pictures: list[Picture] = []
        while True:
            number = yield pictures
            first = number * self._chunk_frames
            count = min(self._chunk_frames, shot.frames_at(self.fps) - first)
            self.reading.frames += count
            key = f"{shot.fingerprint}-{self.size}-{float(self.fps)}-{shot.start_seconds}-{first}-{count}"
            if (cached := self.cache.get(key)) is not None:
                pictures = list(np.reshape(cached, (count, -1, self.size.width)))
                continue
            started = time.perf_counter()
            if decoder is None or decoder_chunk != number:
                decoder = self._decode(shot, first)
            pictures, decoder_chunk = list(islice(decoder, count)), number + 1
            if len(pictures) < count:
                raise InputError(str(shot.path), f"ends before {shot.end_seconds:g} s, where its shot should end")
            self.cache.put(key, pictures)
            self.reading.decoded_frames += count
            self.reading.decoding_seconds += time.perf_counter() - started

    def _decode(self, shot: Shot, first_frame: int) -> Iterator[Picture]:
        assert shot.path
        start_seconds = shot.start_seconds + float(first_frame / self.fps)
        with blamed_on(shot.path), VideoReader(shot.path, strict=True) as reader:
            normalise = Normaliser(self.size)
            for frame in at_constant_rate(reader.frames(start_seconds), self.fps, start_seconds):
                yield normalise(frame)
