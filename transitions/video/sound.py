"""Reads a video's sound by position on the container's clock."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from transitions.video.reader import open_container

SAMPLE_RATE = 48_000
_WARM_UP_SECONDS = 0.5
_MAX_JITTER_SAMPLES = SAMPLE_RATE // 50
_EXACTLY_SEEKABLE = ("mov", "matroska")


class SoundReader:
    """Gaps, damaged packets and a missing track are silence, so that whatever follows stays in sync."""

    def __init__(self, path: Path) -> None:
        self._container = open_container(path, str(path))
        stream = self._container.streams.best("audio")
        self._stream = stream if isinstance(stream, av.AudioStream) and stream.codec_context is not None else None
        self.has_sound = self._stream is not None
        self._blocks: Iterator[tuple[int, np.ndarray]] | None = None
        self._unfinished: tuple[int, np.ndarray] | None = None

    def close(self) -> None:
        self._container.close()

    def read(self, first_sample: int, samples: int) -> np.ndarray:
        """Stereo float32 of shape (2, samples). A read must not start before the last one ended."""
        self._blocks = self._blocks or self._decode(first_sample / SAMPLE_RATE - _WARM_UP_SECONDS)
        sound = np.zeros((2, samples), np.float32)
        while placed := self._unfinished or next(self._blocks, None):
            offset, block = placed[0] - first_sample, placed[1]
            start, stop = max(offset, 0), min(offset + block.shape[1], samples)
            if start < stop:
                sound[:, start:stop] = block[:, start - offset : stop - offset]
            self._unfinished = placed if offset + block.shape[1] > samples else None
            if self._unfinished:
                break
        return sound

    def _decode(self, from_seconds: float) -> Iterator[tuple[int, np.ndarray]]:
        if self._stream is None:
            return
        position, layout = None, None
        for frame in self._frames(self._stream, from_seconds):
            if layout != (layout := (frame.format.name, frame.layout.name, frame.sample_rate)):
                resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
            for block in resampler.resample(frame):
                stamped = (position or 0) if block.time is None else round(block.time * SAMPLE_RATE)
                if position is None or abs(stamped - position) > _MAX_JITTER_SAMPLES:
                    position = stamped
                yield position, block.to_ndarray()
                position += block.samples

    def _frames(self, stream: av.AudioStream, from_seconds: float) -> Iterator[av.AudioFrame]:
        try:
            if from_seconds > 0 and self._container.format.name.startswith(_EXACTLY_SEEKABLE):
                self._container.seek(int(from_seconds * av.time_base))
            for packet in self._container.demux(stream):
                try:
                    yield from stream.decode(packet)
                except av.FFmpegError:
                    continue
        except av.FFmpegError:  # the file ends early, which the picture's reader reports
            return
