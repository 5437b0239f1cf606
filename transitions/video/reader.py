"""The one video reader: streams decoded frames with their times on the video's timeline."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import Self

import av
import numpy as np

from transitions.errors import InputError
from transitions.io.files import file_stamp
from transitions.video.container import MAX_PIXELS, is_indexed, name_of, open_container, stated, video_stream
from transitions.video.decoding import Decoding, TimedFrame
from transitions.video.timeline import Recording, Timeline, packets_of, scan

NEAR_SECONDS = 1e-6
"""Times closer than this are one frame's."""
_ALWAYS_SCANNED_BYTES = 32 * 2**20
_KEPT_TIMELINES = 64
_timelines: OrderedDict[object, Timeline] = OrderedDict()
"""Of the files read last, since synthesis, training and filmstrips come back to them."""


class VideoReader:
    """Reads the real video stream of a file.

    Args:
        source: A path, or a file's bytes.
        name: What errors call it; by default the path.
        strict: Damaged data is an error. Otherwise it is passed over and listed in `damage`.
        draft: Skip the codec's deblocking, which is faster and does not show in a thumbnail.
        threads: Decode on every core. Damage is then marked less exactly.
    """

    def __init__(
        self, source: Path | bytes, *, name: str = "", strict: bool = False, draft: bool = False, threads: bool = False
    ) -> None:
        self._threads = threads
        self.name = name or name_of(source)
        self.damage: list[str] = []
        self._source, self._strict, self._draft = source, strict, draft
        self._open()
        self.time_base = stated(self._stream.time_base) or Fraction(1, 25)

    @property
    def stream(self) -> av.VideoStream:
        return self._stream

    def _open(self) -> None:
        self.container, self._is_at_start = open_container(self._source, self.name), True
        stream = video_stream(self.container)
        if stream is None:
            self.close()
            raise InputError(self.name, "has no video stream that can be decoded")
        self._stream, self._decoder = stream, stream.codec_context
        width, height = self._decoder.width, self._decoder.height
        if width * height > MAX_PIXELS:
            self.close()
            raise InputError(self.name, f"its {width}x{height} frames are above the 8K limit (8192x4320)")
        # A container may overrule the codec's pixel aspect. If it does not, the aspect can change as the video goes.
        is_overruled = stream.sample_aspect_ratio != self._decoder.sample_aspect_ratio
        self._pixel_aspect = stated(stream.sample_aspect_ratio) if is_overruled else None
        self._decoder.thread_count = 0 if self._threads else 1
        if self._threads:
            self._decoder.thread_type = "AUTO"
        self._decoder.options = {"max_pixels": str(MAX_PIXELS + 2**20)}
        if self._draft:
            self._decoder.options["skip_loop_filter"] = "all"

    def _rewind(self) -> None:
        if not self._is_at_start:
            self.close()
            self._open()
        self._is_at_start = False

    def close(self) -> None:
        self.container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def timeline(self) -> Timeline:
        key = (self._source.absolute(), file_stamp(self._source)) if isinstance(self._source, Path) else None
        timeline = _timelines.pop(key, None)
        if timeline is None:
            self._rewind()
            timeline = scan(self._source, self.container, self._stream)
        if timeline is None:
            raise InputError(self.name, "no frame could be decoded")
        if key:
            _timelines[key] = timeline
        if len(_timelines) > _KEPT_TIMELINES:
            _timelines.popitem(last=False)
        return timeline

    @cached_property
    def fps(self) -> Fraction:
        return self.timeline.fps()

    @property
    def duration_seconds(self) -> float:
        return self._seconds(self.timeline.end_ticks - self._origin_ticks)

    def packet_seconds(self) -> np.ndarray:
        """For each row of the timeline, when its frame is shown."""
        return np.asarray((self.timeline.ticks - self._origin_ticks) * float(self.timeline.time_base))

    def frame_seconds(self, *, only_key_frames: bool = False) -> np.ndarray:
        """When each frame is shown, without decoding them. Frames that damage has lost are among them."""
        seconds, timeline = self.packet_seconds(), self.timeline
        return np.sort(seconds[timeline.is_shown & (seconds >= 0) & (timeline.is_key | (not only_key_frames))])

    def recordings(self, start_seconds: float) -> list[Recording]:
        """What it takes to put the sound on the timeline, for reading from `start_seconds` on."""
        if (origin_ticks := self._origin_by_index(start_seconds)) is not None:
            return [Recording(0, 0, math.inf, -self._seconds(origin_ticks))]
        return self.timeline.recordings(self._origin_ticks)

    def frames(self, start_seconds: float = 0.0) -> Iterator[TimedFrame]:
        """Frames in order, from one shown at or before `start_seconds` to the last that decodes."""
        for frames in self._seeks(start_seconds):
            with suppress(av.FFmpegError, InputError):
                # In an open GOP, the frames shown just before the key frame lean on earlier ones.
                first = next(dropwhile(lambda f: not f.raw.key_frame and f.seconds <= start_seconds, frames), None)
                if first and first.seconds <= start_seconds:
                    break
        else:
            frames = self._decode_from(0)
            first = next(frames, None)
        if first is None:
            raise InputError(self.name, "no frame could be decoded")
        yield first
        yield from frames

    def frames_from(self, frame_seconds: float) -> Iterator[TimedFrame]:
        """From the very frame that is shown at that time."""
        frames = self.frames(frame_seconds and frame_seconds + NEAR_SECONDS)
        return dropwhile(lambda frame: frame.seconds < frame_seconds - NEAR_SECONDS, frames)

    def twin(self) -> VideoReader:
        """Another reader of this video, for another thread. It shares the timeline."""
        twin = VideoReader(self._source, name=self.name, strict=self._strict, draft=self._draft)
        twin.timeline = self.timeline
        return twin

    def can_seek(self) -> bool:
        """Whether a late key frame is reached without reading all that comes before it."""
        with self.twin() as twin:
            return twin._sought(int(np.flatnonzero(self.timeline.is_key).max(initial=0))) is not None

    def _seconds(self, ticks: int) -> float:
        return ticks * self.time_base.numerator / self.time_base.denominator

    @property
    def _origin_ticks(self) -> int:
        if self.timeline.origin_ticks is None:
            next(self.frames())
        return self.timeline.origin_ticks or 0

    def _seeks(self, start_seconds: float) -> Iterator[Iterator[TimedFrame]]:
        """Ways to begin near that time, best first. Not every frame that is marked as a key frame decodes alone."""
        if start_seconds <= 0:
            return
        if (origin_ticks := self._origin_by_index(start_seconds)) is not None:
            yield self._decode_by_index(origin_ticks, start_seconds)
        timeline = self.timeline
        wanted_ticks = self._origin_ticks + start_seconds / self.time_base
        keys = np.flatnonzero(timeline.is_key & timeline.is_shown & (timeline.ticks <= float(wanted_ticks)))
        for row in keys[keys > 0][:-3:-1].tolist():
            yield self._decode_from(row)

    @property
    def _indexed_seconds(self) -> float:
        """How far the header vouches for the video. Another recording may be joined to its end."""
        stream_seconds = self._seconds(self._stream.duration or 0)
        return (stream_seconds or (self.container.duration or 0) / av.time_base) - 2

    def _origin_by_index(self, start_seconds: float) -> int | None:
        """The first frame's stamp, if a large file's own index shows a sound clock up to that time.

        Such a file can be entered without the scan, which would read a whole film for a few seconds of it.
        """
        if not is_indexed(self.container) or (self.container.size or 0) < _ALWAYS_SCANNED_BYTES:
            return None
        if "timeline" in vars(self) or not 0 < start_seconds < self._indexed_seconds:
            return None
        self._rewind()
        packets = list(islice(packets_of(self.container, self._stream), 32))
        stamps = [packet.pts for packet in packets if packet.pts is not None]
        if len(stamps) < 32 or (self._decoder.has_b_frames and stamps == sorted(stamps)):
            return None
        with suppress(av.FFmpegError):
            first = next(chain.from_iterable(map(self._decoder.decode, packets)), None)
            self.container.seek(stamps[0], stream=self._stream)  # Matroska loads its index at the first seek
            index = self._stream.index_entries
            positions = [index[row].pos for row in range(0, len(index), 1 + len(index) // 500)]
            if first and all(earlier <= later for earlier, later in pairwise(positions)):
                return first.pts
        return None

    def _decode_by_index(self, origin_ticks: int, start_seconds: float) -> Iterator[TimedFrame]:
        self.container.seek(origin_ticks + int(start_seconds / self.time_base), stream=self._stream)
        decoding = Decoding(self._stream, None, lambda ticks: self._report_damage(ticks - origin_ticks))
        decoded = decoding.frames(packets_of(self.container, self._stream), 0, self._pixel_aspect)
        for frame in decoding.timed(decoded, origin_ticks, self.time_base):
            if frame.seconds >= self._indexed_seconds:  # only the scan can tell what follows
                yield from (later for later in self.frames(frame.seconds) if later.seconds >= frame.seconds)
                return
            yield frame

    def _decode_from(self, row: int) -> Iterator[TimedFrame]:
        timeline = self.timeline
        packets = islice(self.packets_from(row), len(timeline.ticks) - row)  # first, since it may open the file anew
        decoding = Decoding(
            self._stream, timeline, lambda ticks: self._report_damage(ticks - (timeline.origin_ticks or 0))
        )
        decoded = decoding.frames(packets, row, self._pixel_aspect)
        first = next(decoded, None)
        if first is None:
            return
        if row == 0:
            timeline.origin_ticks = first.ticks
        yield from decoding.timed(chain([first], decoded), self._origin_ticks, self.time_base)
        if timeline.missing and timeline.missing not in self.damage:
            self.damage.append(timeline.missing)

    def packets_from(self, row: int) -> Iterator[av.Packet]:
        """The packets from that row of the timeline on."""
        if (packets := self._sought(row)) is not None:
            return packets
        self._rewind()
        return islice(packets_of(self.container, self._stream), row, None)

    def _sought(self, row: int) -> Iterator[av.Packet] | None:
        """None unless a seek leads to that very packet."""
        timeline = self.timeline
        position, size = timeline.positions[row], timeline.sizes[row]
        by_byte = self.container.format.name == "mpegts"
        # After a seek, MPEG-PS is parsed otherwise, and other formats lose their way between joined recordings.
        can_seek = by_byte or not (self.container.format.name == "mpeg" or timeline.shifts.any())
        if can_seek and position and (row or not self._is_at_start) and (timeline.positions == position).sum() == 1:
            self._is_at_start = False
            with suppress(av.FFmpegError):
                if by_byte:
                    self.container.seek(int(position), unsupported_byte_offset=True)
                else:
                    self.container.seek(int(timeline.ticks[row]), stream=self._stream)
                packets = packets_of(self.container, self._stream)
                found = next((packet for packet in packets if (packet.pos or 0) >= position), None)
                if found is not None and (found.pos, found.size) == (position, size):
                    return chain([found], packets)
        return None

    def _report_damage(self, ticks: int) -> None:
        note = f"damaged data near {max(0, self._seconds(ticks)):.2f} s"
        if self._strict:
            raise InputError(self.name, note)
        if note not in self.damage[-1:]:
            self.damage.append(note)


def duration_seconds(path: Path) -> float:
    """From the packets rather than the header, without decoding them all."""
    with VideoReader(path) as reader:
        return reader.duration_seconds


def frame_rate(path: Path | bytes) -> float:
    with VideoReader(path) as reader:
        return float(reader.fps)


def at_constant_rate(frames: Iterable[TimedFrame], fps: Fraction, start_seconds: float = 0.0) -> Iterator[TimedFrame]:
    """For each frame of a constant-rate video that begins at `start_seconds`, the source frame on screen midway."""
    step_seconds, count = float(1 / fps), 0
    shown = None
    for frame in frames:
        # The margin settles exact ties, as from 50 to 25 fps, the same way wherever reading began.
        while shown and start_seconds + (count + 0.5) * step_seconds < frame.seconds + 1e-6:
            yield shown
            count += 1
        shown = frame
    while shown and start_seconds + (count + 0.5) * step_seconds < shown.end_seconds + 1e-6:
        yield shown
        count += 1
