"""Cuts clips without encoding: from a key frame up to another."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from heapq import merge
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from transitions.errors import InputError
from transitions.video.clips import KEPT_SOUND_TAGS
from transitions.video.container import open_container
from transitions.video.reader import NEAR_SECONDS, VideoReader
from transitions.video.sound import placed_packets, sound_streams, sound_tracks
from transitions.video.timeline import packets_of

# What players take in an MP4. Matroska holds any other.
_MP4_CODECS = {"h264", "hevc", "av1", "vp9", "mpeg4", "aac", "mp3", "ac3", "eac3", "opus", "flac", "alac"}


class Run(NamedTuple):
    """Whole GOPs that follow each other."""

    frames: range
    rows: np.ndarray
    """Of their packets on the timeline."""


@dataclass(frozen=True)
class _Gop:
    rows: range
    first_frame: int
    """Its key frame."""
    stop_frame: int
    leading_frames: int
    """Shown before its key frame. They lean on the GOP before, so a clip cannot begin with them."""


class Copier:
    """Copies from the `video` whose frames, as they were decoded, have these `times`."""

    def __init__(self, video: Path | bytes, reader: VideoReader, times: np.ndarray) -> None:
        self._video, self._reader, self._times = video, reader, times
        timeline, seconds = reader.timeline, reader.packet_seconds()
        numbers = np.searchsorted(times[:-1], seconds - NEAR_SECONDS).clip(max=len(times) - 2)
        self._frames = np.where(timeline.is_shown & (np.abs(times[numbers] - seconds) < NEAR_SECONDS), numbers, -1)
        """By row, the frame that the packet shows, or -1."""
        keys = [*np.flatnonzero(timeline.is_key).tolist(), len(numbers)]
        self._gops = [gop for rows in pairwise(keys) if (gop := self._gop(range(*rows)))]
        with open_container(video) as container:
            codecs = [sound.codec_context.codec for sound in sound_streams(container)]
        self._codecs = {codec.canonical_name for codec in (*codecs, reader.stream.codec_context.codec)}
        self.suffix = ".mp4" if self._codecs <= _MP4_CODECS else ".mkv"
        self.is_untimed = timeline.in_decoding_order and bool(reader.stream.codec_context.has_b_frames)
        """Its frames are reordered and its packets do not say how, as in AVI, so a copy would play out of order."""

    def _gop(self, rows: range) -> _Gop | None:
        """None if its packets are not a plain stretch of the frames that were examined."""
        frames = self._frames[rows.start : rows.stop]
        lowest, highest = int(frames.min()), int(frames.max())
        if lowest < 0 or not np.array_equal(np.sort(frames), range(lowest, highest + 1)):
            return None
        return _Gop(rows, int(frames[0]), highest + 1, int(frames[0]) - lowest)

    def runs(self, shots: Sequence[range], max_seconds: float) -> Iterator[Run]:
        """The whole GOPs in each of the `shots`, in runs that stop before they would pass `max_seconds`."""
        starts = np.array([gop.first_frame for gop in self._gops])
        for shot in shots:
            starting_inside = self._gops[slice(*starts.searchsorted([shot.start, shot.stop]))]
            groups: list[list[_Gop]] = []
            for gop in (gop for gop in starting_inside if gop.stop_frame <= shot.stop):
                if not (groups and self._goes_on(groups[-1], gop, max_seconds)):
                    groups.append([])
                groups[-1].append(gop)
            for first, last in ((group[0], group[-1]) for group in groups):
                rows = np.arange(first.rows.start, last.rows.stop)
                yield Run(range(first.first_frame, last.stop_frame), rows[self._frames[rows] >= first.first_frame])

    def _goes_on(self, group: Sequence[_Gop], gop: _Gop, max_seconds: float) -> bool:
        last, seconds = group[-1], self._times[gop.stop_frame] - self._times[group[0].first_frame]
        follows = last.rows.stop == gop.rows.start and last.stop_frame == gop.first_frame - gop.leading_frames
        return bool(follows and seconds <= max_seconds + 1e-3)

    def write(self, runs: Sequence[Run], targets: Sequence[Path], comment: str) -> None:
        """Writes the `runs`, which are in order, as `targets`, with every sound track and the `comment`."""
        recordings = self._reader.recordings(0)
        with ExitStack() as stack:
            sounds = []
            for track in sound_tracks(self._video):
                container = stack.enter_context(open_container(self._video))
                stream = container.streams[track]
                sounds.append(_Sound(stream, placed_packets(packets_of(container, stream), recordings)))
            packets = enumerate(self._reader.packets_from(0))
            for run, target in zip(runs, targets):
                with self._open(target, comment) as output:
                    picture_stream = output.add_stream_from_template(self._reader.stream, opaque=True)
                    start_seconds, end_seconds = self._times[[run.frames.start, run.frames.stop]]
                    tracks = [sound.between(start_seconds, end_seconds, output) for sound in sounds]
                    for packet in merge(self._pictures(packets, run, picture_stream), *tracks, key=_decoding_seconds):
                        output.mux(packet)

    def _open(self, target: Path, comment: str) -> av.container.OutputContainer:
        layout = "mp4" if self.suffix == ".mp4" else "matroska"
        output = av.open(str(target.absolute()), "w", format=layout, options={"fflags": "+bitexact"})
        if unfit := self._codecs - _MP4_CODECS - output.supported_codecs:
            raise InputError(self._reader.name, f"its {min(unfit)} cannot be copied; split it without --copy")
        output.metadata["comment"] = comment
        return output

    def _pictures(
        self, packets: Iterator[tuple[int, av.Packet]], run: Run, stream: av.stream.Stream
    ) -> Iterator[av.Packet]:
        """Stamped from the timeline, since the file's own stamps may jump or be missing."""
        time_base, places = self._reader.time_base, self._frames[run.rows] - run.frames.start
        seconds = self._times[run.frames.start : run.frames.stop + 1] - self._times[run.frames.start]
        ticks = np.round(seconds / float(time_base)).astype(int)
        shown, durations = ticks[places], np.diff(ticks)[places]
        decoded = ticks[:-1] - (ticks[:-1] - shown).max()  # early enough that no frame is shown before it is decoded
        for wanted, *stamps in np.stack([run.rows, shown, decoded, durations], 1).tolist():
            packet = next(packet for row, packet in packets if row == wanted)
            packet.pts, packet.dts, packet.duration = stamps
            packet.stream, packet.time_base = stream, time_base
            yield packet


def _decoding_seconds(packet: av.Packet) -> float:
    return float((packet.dts or 0) * packet.time_base)


class _Sound:
    """One track's packets, handed out clip by clip."""

    def __init__(self, stream: av.stream.Stream, placed: Iterator[tuple[av.Packet, object, float]]) -> None:
        self._stream, self._placed = stream, placed
        self._waiting: list[tuple[av.Packet, object, float]] = []

    def between(
        self, start_seconds: float, end_seconds: float, output: av.container.OutputContainer
    ) -> Iterator[av.Packet]:
        stream = output.add_stream_from_template(self._stream, opaque=True)
        stream.metadata.update({key: value for key, value in self._stream.metadata.items() if key in KEPT_SOUND_TAGS})
        return self._packets(start_seconds, end_seconds, stream)

    def _packets(self, start_seconds: float, end_seconds: float, stream: av.stream.Stream) -> Iterator[av.Packet]:
        last_ticks = -1
        with suppress(av.FFmpegError):  # the file ends early, which the picture's reader reports
            while waiting := self._waiting or list(islice(self._placed, 1)):
                packet, _, seconds = waiting[0]
                if seconds >= end_seconds:
                    self._waiting = waiting
                    return
                self._waiting = []
                ticks = round((seconds - start_seconds) / packet.time_base)
                if ticks > last_ticks:
                    packet.pts = packet.dts = last_ticks = ticks
                    packet.stream = stream
                    yield packet
