"""Writes a video's clean shots as clips while it is being examined, from one decode."""

import math
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from trainer.detection import Detection, Detector, detect_in
from trainer.windows import Windowing
from transitions.files import replacing
from transitions.labels import Segment
from transitions.picture import Picture, Size
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import BT601, BT709, Normaliser, display_size
from transitions.video.reader import TimedFrame, VideoReader
from transitions.video.sound import SAMPLE_RATE, SoundReader

_FRAMES_PER_SPOOL = 32
_SPOOL_MEMORY_BYTES = 12 * 2**20
_SLACK_SECONDS = 1e-4


@dataclass(frozen=True)
class Limits:
    margin_seconds: float = 0.0
    """Left out on each side of a transition."""
    min_seconds: float = 0.0
    max_seconds: float = math.inf
    """A longer shot becomes several clips."""


class WrittenClip(NamedTuple):
    """Both end frames are included; `end_seconds` is where the last one stops showing."""

    path: str
    first_frame: int
    last_frame: int
    start_seconds: float
    end_seconds: float


class _Held(NamedTuple):
    number: int
    seconds: float
    end_seconds: float


class _Backlog:
    """Frames that wait for the detector's verdict: ten seconds of them, so large ones wait on disk."""

    def __init__(self) -> None:
        self.frames: deque[_Held] = deque()
        self._spools: deque[IO[bytes]] = deque()
        self._shape: tuple[int, ...] = ()

    def push(self, frame: _Held, picture: Picture) -> None:
        if frame.number % _FRAMES_PER_SPOOL == 0:
            self._spools.append(tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES))  # noqa: SIM115
        self._shape = picture.shape
        self._spools[-1].seek(0, 2)
        self._spools[-1].write(picture.data)
        self.frames.append(frame)

    def pop(self) -> tuple[_Held, Picture]:
        frame, size_bytes = self.frames.popleft(), math.prod(self._shape)
        place = frame.number % _FRAMES_PER_SPOOL
        self._spools[0].seek(place * size_bytes)
        picture = np.frombuffer(self._spools[0].read(size_bytes), np.uint8).reshape(self._shape)
        if place == _FRAMES_PER_SPOOL - 1:
            self._spools.popleft().close()
        return frame, picture

    def close(self) -> None:
        for spool in self._spools:
            spool.close()


class _TooShort(Exception):
    """Abandons the clip being written."""


class _Splitter:
    def __init__(
        self, reader: VideoReader, sound: SoundReader, name: Callable[[int], Path], limits: Limits, encoding: Encoding
    ) -> None:
        self._reader, self._sound, self._name, self._limits, self._encoding = reader, sound, name, limits, encoding
        self.clips: list[WrittenClip] = []
        self.backlog, self.open_files = _Backlog(), ExitStack()
        self._transitions: deque[Segment] = deque()
        self._normalise: Normaliser | None = None
        self._size, self._matrix = Size(0, 0), BT601
        self._writer: VideoWriter | None = None
        self._first = self._last = _Held(0, 0, 0)
        self._next_sample = 0

    def hold(self, number: int, frame: TimedFrame) -> None:
        if self._normalise is None:
            self._size = display_size(frame.raw, self._reader.pixel_aspect)
            self._matrix = BT709 if frame.raw.colorspace == BT709 else BT601
            self._normalise = Normaliser(self._size, self._reader.pixel_aspect, stretch=True, matrix=self._matrix)
        if self.backlog.frames:  # a frame shows until the next one, whatever its stated duration
            self.backlog.frames[-1] = self.backlog.frames[-1]._replace(end_seconds=frame.seconds)
        self.backlog.push(_Held(number, frame.seconds, frame.end_seconds), self._normalise(frame.raw))

    def release(self, segments: list[Segment], settled_seconds: float) -> None:
        self._transitions += segments
        margin = self._limits.margin_seconds - _SLACK_SECONDS
        while self.backlog.frames and self.backlog.frames[0].seconds + margin + 2 * _SLACK_SECONDS < settled_seconds:
            frame, picture = self.backlog.pop()
            while self._transitions and frame.seconds >= self._transitions[0].end_time + margin:
                self._transitions.popleft()
                self.end_clip()
            if self._transitions and frame.seconds > self._transitions[0].start_time - margin:
                continue
            if frame.end_seconds - self._first.seconds > self._limits.max_seconds + _SLACK_SECONDS:
                self.end_clip()
            self._write(frame, picture)

    def _write(self, frame: _Held, picture: Picture) -> None:
        if self._writer is None:
            scratch = self.open_files.enter_context(replacing(self._name(len(self.clips) + 1)))
            reader, with_sound = self._reader, self._sound.has_sound
            writer = VideoWriter(
                scratch,
                self._size,
                reader.fps,
                self._encoding,
                with_sound=with_sound,
                time_base=reader.time_base,
                matrix=self._matrix,
            )
            self._writer, self._first = self.open_files.enter_context(writer), frame
            self._next_sample = self._sample_at(frame.seconds)
        self._writer.write(picture, frame.seconds - self._first.seconds)
        self._last = frame
        # A second at a time, since a slide may show for an hour.
        end_sample = self._sample_at(frame.end_seconds) if self._sound.has_sound else self._next_sample
        while (samples := min(end_sample - self._next_sample, SAMPLE_RATE)) > 0:
            self._writer.write_sound(self._sound.read(self._next_sample, samples))
            self._next_sample += samples

    def _sample_at(self, seconds: float) -> int:
        return round((self._reader.first_frame_seconds + seconds) * SAMPLE_RATE)

    def end_clip(self) -> None:
        if self._writer is None:
            return
        first, last, self._writer = self._first, self._last, None
        try:
            with self.open_files:
                if last.end_seconds - first.seconds < self._limits.min_seconds - _SLACK_SECONDS:
                    raise _TooShort
        except _TooShort:
            return
        self.clips.append(
            WrittenClip(
                str(self._name(len(self.clips) + 1)), first.number, last.number, first.seconds, last.end_seconds
            )
        )


def split_video(
    path: Path,
    detector: Detector,
    windowing: Windowing,
    name: Callable[[int], Path],
    limits: Limits,
    encoding: Encoding,
) -> tuple[list[WrittenClip], Detection]:
    """`name` gives the path of clip 1, 2 and so on."""
    with VideoReader(path) as reader, closing(SoundReader(path)) as sound:
        splitter = _Splitter(reader, sound, name, limits, encoding)
        with closing(splitter.backlog), splitter.open_files:
            detection = detect_in(reader, detector, windowing, [splitter.hold], splitter.release)
            splitter.end_clip()
    return splitter.clips, detection
