"""Reads a video's sound by position on the video's timeline."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer

from transitions.video.container import is_indexed, open_container
from transitions.video.reader import VideoReader
from transitions.video.timeline import JUMP_SECONDS, Recording, packets_of

SAMPLE_RATE = 48_000
_WARM_UP_SECONDS = 0.5
_MAX_JITTER_SAMPLES = SAMPLE_RATE // 50
_MAX_LEAD_SECONDS = 5
"""How far apart a recording's sound and picture may begin."""


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    """Those that can be decoded."""
    return [stream for stream in container.streams.audio if stream.codec_context is not None]


def sound_tracks(path: Path | bytes) -> list[int]:
    """The stream numbers of the file's `sound_streams`."""
    with open_container(path) as container:
        return [stream.index for stream in sound_streams(container)]


class SoundReader:
    """Reads one of `sound_tracks`. Gaps and damaged packets are silence, so that whatever follows stays in sync.

    A caller that has the video's `recordings` spares it finding them again.
    """

    def __init__(self, path: Path | bytes, track: int, recordings: list[Recording] | None = None) -> None:
        self._path, self._container, self._recordings = path, open_container(path), recordings
        self.stream = next(stream for stream in self._container.streams.audio if stream.index == track)
        self._blocks: Iterator[tuple[int, np.ndarray]] | None = None
        self._unfinished: tuple[int, np.ndarray] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def read(self, first_sample: int, samples: int) -> np.ndarray:
        """Stereo float32 of shape (2, samples). A read must not start before the last one ended."""
        self._blocks = self._blocks or self._decode(first_sample / SAMPLE_RATE)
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

    def _decode(self, start_seconds: float) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of sound, each with the number of its first sample."""
        next_sample, kind = 0, None
        for frame, recording in self._frames(start_seconds):
            frame_kind = (frame.format.name, frame.layout.name, frame.sample_rate, recording)
            is_fresh = frame_kind != kind
            if is_fresh:
                kind, resampler = frame_kind, av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
            for block in resampler.resample(frame):
                if block.time is not None:
                    stamped = round((block.time + recording.offset_seconds) * SAMPLE_RATE)
                    if is_fresh or abs(stamped - next_sample) > _MAX_JITTER_SAMPLES:
                        next_sample = stamped
                # Sound that outlasts its recording's picture must not spill into the next recording.
                room = min(block.samples, recording.end_seconds * SAMPLE_RATE - next_sample)
                if room > 0:
                    yield next_sample, block.to_ndarray()[:, : round(room)]
                next_sample += block.samples

    def _frames(self, start_seconds: float) -> Iterator[tuple[av.AudioFrame, Recording]]:
        if not (recordings := self._recordings):
            with VideoReader(self._path) as video:
                recordings = video.recordings(start_seconds)
        from_seconds = start_seconds - _WARM_UP_SECONDS
        with suppress(av.FFmpegError):  # the file ends early, which the picture's reader reports
            if from_seconds > 0 and len(recordings) == 1 and is_indexed(self._container):
                self._container.seek(int((from_seconds - recordings[0].offset_seconds) * av.time_base))
            for packet, recording, seconds in placed_packets(packets_of(self._container, self.stream), recordings):
                if seconds >= from_seconds - _MAX_LEAD_SECONDS:
                    with suppress(av.FFmpegError):
                        yield from ((frame, recording) for frame in self.stream.decode(packet))


def placed_packets(
    packets: Iterator[av.Packet], recordings: list[Recording]
) -> Iterator[tuple[av.Packet, Recording, float]]:
    """Each packet with its recording and its time on the timeline.

    Sound is stored a little before or after its picture, so it changes recording where its own clock breaks.
    """
    first_bytes = [recording.first_byte for recording in recordings]
    current, position, stamp_seconds = -1, 0, 0.0
    for packet in packets:
        previous_seconds, position = stamp_seconds, packet.pos or position
        if packet.pts is not None and packet.time_base:
            stamp_seconds = float(packet.pts * packet.time_base)
        around = max(0, bisect_right(first_bytes, position) - 1)
        if current < 0 or not 0 <= stamp_seconds - previous_seconds <= JUMP_SECONDS:
            near = range(max(around, current + 1), min(around + 2, len(recordings)))
            starting = (number for number in near if _begins_at(recordings[number], stamp_seconds))
            current = next(starting, max(current, around))
        elif around > current and abs(recordings[around].offset_seconds - recordings[current].offset_seconds) < 1:
            current = around  # only the picture's stamps had a glitch
        yield packet, recordings[current], stamp_seconds + recordings[current].offset_seconds


def _begins_at(recording: Recording, stamp_seconds: float) -> bool:
    return abs(stamp_seconds + recording.offset_seconds - recording.start_seconds) < _MAX_LEAD_SECONDS
