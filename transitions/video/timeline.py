"""The one clock: when each of a video's packets is shown, worked out from all of them without decoding any.

Time stamps cannot be taken as they are. They restart where recordings were joined, jump, jitter, repeat, follow the
decoding order, or are missing. Picture, sound, seeking, duration and frame rate all go by this table instead.
Ticks are units of the stream's time base.
"""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from transitions.video.container import may_jump, stated
from transitions.video.losses import is_hole, shortfall

JUMP_SECONDS = 10
"""In a broadcast format, a longer gap is a jump of the clock. This is FFmpeg's `dts_delta_threshold`."""
_USUAL_RATES = [
    *map(Fraction, (5, 6, 8, 10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240)),
    *(Fraction(1000 * rate, 1001) for rate in (24, 30, 60)),
]
_PROGRESSIVE = 1
"""FFmpeg's AVFieldOrder."""


class Recording(NamedTuple):
    """A stretch of a file over which its clock runs on. A time stamp plus `offset_seconds` is on the timeline."""

    first_byte: int
    start_seconds: float
    end_seconds: float
    offset_seconds: float


class _Packets(NamedTuple):
    """A column for each fact of the video's packets, in the file's order. NaN is a missing stamp."""

    pts: np.ndarray
    dts: np.ndarray
    duration: np.ndarray
    position: np.ndarray
    size: np.ndarray
    skipped_bytes: np.ndarray
    """The longest stretch since the row before that is in no packet of any stream."""
    is_key: np.ndarray
    is_discarded: np.ndarray


@dataclass
class Timeline:
    """Arrays have a row for each video packet, in the file's order."""

    time_base: Fraction
    stated_fps: Fraction
    interlaced_fps: Fraction | None
    """The codec's own rate, for interlaced H.264, whose two fields may be a packet each."""
    ticks: np.ndarray
    """When the packet's frame is shown."""
    shifts: np.ndarray
    """What was added to the packet's stamp to join its recording to the one before."""
    is_shown: np.ndarray
    is_key: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    in_decoding_order: bool
    """The stamps follow the packets, so the decoder's nth frame takes the nth of `ticks`, whichever packet held it."""
    end_ticks: int
    after_holes: set[int]
    """The rows before which packets are lost."""
    missing: str
    """What shows that the end of the file is lost, if anything does."""
    origin_ticks: int | None = None
    """Of the first frame that decodes, which is time 0. Only a decoder can tell, so the reader sets it."""

    def fps(self, frames: slice = slice(None)) -> Fraction:
        """The rate that the frames really have: the stated one if they keep to it, and otherwise their mean."""
        ticks = np.sort(self.ticks[self.is_shown])[frames]
        if len(ticks) < 2:
            return self.stated_fps
        steps = np.diff(ticks)
        frame_count = int((steps > np.median(steps) / 10).sum())  # VP8 stores hidden frames a tick after shown ones
        mean = frame_count / (int(steps.sum()) * self.time_base)
        if self.interlaced_fps and 1 <= mean / self.interlaced_fps < 2.02:
            return self.interlaced_fps
        stated_step = float(1 / (self.stated_fps * self.time_base))
        share_on_time = np.mean(np.abs(steps - stated_step) < 1)
        # A few dropped frames do not change a video's rate.
        if abs(mean / self.stated_fps - 1) < (0.05 if share_on_time > 0.9 else 0.002):
            return self.stated_fps
        usual = min(_USUAL_RATES, key=lambda rate: abs(mean / rate - 1))
        # Jitter at the two ends can put the mean out by up to a frame in all.
        if abs(mean / usual - 1) < min(0.02, max(0.002, 1 / len(steps))):
            return usual
        return mean.limit_denominator(100) if mean > 1 else 1 / (1 / mean).limit_denominator(100)

    def recordings(self, origin_ticks: int) -> list[Recording]:
        """The file's recordings in order, with times counted from `origin_ticks`."""

        def seconds(ticks: np.integer) -> float:
            return float(int(ticks) * self.time_base)

        firsts = [0, *(np.flatnonzero(np.diff(self.shifts)) + 1)]
        starts = [seconds(ticks - origin_ticks) for ticks in np.minimum.reduceat(self.ticks, firsts)]
        known_positions = np.maximum.accumulate(self.positions)
        return [
            Recording(int(known_positions[first]), start, end, seconds(self.shifts[first] - origin_ticks))
            for first, start, end in zip(firsts, starts, [*starts[1:], math.inf])
        ]


def packets_of(container: InputContainer, stream: av.stream.Stream | None = None) -> Iterator[av.Packet]:
    """The packets of one stream, or of all, without the empty one that PyAV adds at the end."""
    packets = container.demux(stream) if stream else container.demux()
    return (packet for packet in packets if packet.size or packet.pts is not None)


def scan(source: Path | bytes, container: InputContainer, stream: av.VideoStream) -> Timeline | None:
    """Reads the newly opened `container` of `source` to its end. Returns None if `stream` shows no frame."""
    stated_fps = stated(stream.guessed_rate) or stated(stream.average_rate) or Fraction(25)
    time_base = stated(stream.time_base) or 1 / stated_fps
    packets, missing = _read(container, stream)
    is_shown, is_key = packets.is_discarded == 0, packets.is_key == 1
    if not is_shown.any():
        return None
    is_fragmented = container.format.name.startswith("mov") and not stream.frames
    if is_fragmented and not is_shown[is_shown.argmax() :].all():
        missing = "its fragments overlap in time, as when MP4s are joined, and the overlaps cannot be read"
    jump_ticks = float(JUMP_SECONDS / time_base) if may_jump(container) else math.inf
    stated_step = max(1.0, float(1 / (stated_fps * time_base)))
    decoded = _filled(packets.dts, np.where(packets.duration > 0, packets.duration, stated_step))
    # FFmpeg only guesses when an AVI's frames are shown, and across a jump it can guess wildly.
    lacks_pts = container.format.name == "avi" or not (np.abs(packets.pts - decoded) < jump_ticks).all()
    stamps = (decoded if lacks_pts else packets.pts).astype(np.int64)

    shown = np.flatnonzero(is_shown)
    breaks = _clock_breaks(stamps[shown], decoded[shown], is_key[shown], jump_ticks)
    ticks, shifts = stamps.copy(), np.zeros_like(stamps)
    end_ticks, is_reordered = int(stamps[shown].min()), False
    for rows in np.split(shown, breaks):
        shifts[rows[0] :] = end_ticks - stamps[rows].min() if rows[0] != shown[0] else 0
        is_reordered |= bool((np.diff(stamps[rows]) < 0).any())
        rows = rows[np.argsort(stamps[rows], kind="stable")]
        ticks[rows] = _strictly_rising(stamps[rows] + shifts[rows])
        end_ticks = int(ticks[rows[-1]] + _last_step(ticks[rows], packets.duration[rows[-1]], stated_step))
    # Raw H.264 copied into MP4 has B-frames, and stamps that ignore them.
    codec = stream.codec_context
    in_decoding_order = lacks_pts or (codec.has_b_frames and not is_reordered)
    positions = packets.position.astype(np.int64)
    after_holes = {
        row
        for row in _after_pauses(decoded + shifts)
        if is_hole(source, container, int(positions[row - 1]), int(positions[row]), packets.skipped_bytes[row])
    }
    is_interlaced = codec.name == "h264" and codec.field_order > _PROGRESSIVE
    return Timeline(
        time_base=time_base,
        stated_fps=stated_fps,
        interlaced_fps=stated(codec.framerate) if is_interlaced else None,
        ticks=ticks,
        shifts=shifts,
        is_shown=is_shown,
        is_key=is_key,
        positions=positions,
        sizes=packets.size.astype(np.int32),
        in_decoding_order=in_decoding_order,
        end_ticks=end_ticks,
        after_holes=after_holes - set(shown[breaks]),
        missing=missing,
    )


def _read(container: InputContainer, stream: av.VideoStream) -> tuple[_Packets, str]:
    """The video's packets, and what shows that the last ones are missing."""
    values, last_byte, skipped_bytes, end_seconds, failure = array("d"), 0, 0, 0.0, ""
    tick_seconds = [float(each.time_base or 0) for each in container.streams]
    try:
        for packet in packets_of(container):
            pts, dts, duration, position = packet.pts, packet.dts, packet.duration or 0, packet.pos or 0
            skipped_bytes = max(skipped_bytes, position - last_byte)
            last_byte = max(last_byte, position) + packet.size
            end_seconds = max(end_seconds, ((pts or dts or 0) + duration) * tick_seconds[packet.stream_index])
            if packet.stream_index == stream.index:
                values.extend((math.nan if pts is None else pts, math.nan if dts is None else dts, duration))
                values.extend((position, packet.size, skipped_bytes, packet.is_keyframe, packet.is_discard))
                skipped_bytes = 0
    except (av.FFmpegError, IndexError) as error:
        failure = f"cannot be read to its end ({getattr(error, 'strerror', error)})"
    rows = np.array(values).reshape(-1, len(_Packets._fields))
    if container.format.name == "mpegts":
        # Where joined recordings differ in their stream numbers, a frame from before the join comes out at the end.
        positions = _Packets(*rows.T).position
        is_late = (positions > 0) & (positions < np.maximum.accumulate(positions))
        rows = rows[: is_late.argmax()] if is_late[-3:].any() and not is_late[:-3].any() else rows
    return _Packets(*rows.T), shortfall(container, stream, len(rows), end_seconds, last_byte) or failure


def _filled(stamps: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """The stamps, with each missing one counted on from the nearest before it, or else back from the first."""
    counted, is_known = np.cumsum(durations) - durations, ~np.isnan(stamps)
    if not is_known.any():
        return counted
    anchors = np.maximum.accumulate(np.where(is_known, np.arange(len(stamps)), is_known.argmax()))
    return np.asarray(stamps[anchors] + counted - counted[anchors])


def _clock_breaks(stamps: np.ndarray, decoded: np.ndarray, is_key: np.ndarray, jump_ticks: float) -> list[int]:
    """The rows at which the clock restarts or jumps."""
    steps = np.diff(decoded, prepend=decoded[0])
    is_break = (steps < 0) | (steps > jump_ticks) if math.isfinite(jump_ticks) else np.zeros(len(steps), bool)
    # In any format, a key frame is shown after all that was stored before it.
    for earlier, key in pairwise([0, *np.flatnonzero(is_key[1:]) + 1]):
        since = earlier + max(np.flatnonzero(is_break[earlier:key]), default=0)
        is_break[key] |= stamps[key] < stamps[since:key].max()
    return np.flatnonzero(is_break).tolist()


def _after_pauses(ticks: np.ndarray) -> list[int]:
    steps = np.diff(ticks)
    return (np.flatnonzero(steps > 1.5 * np.median(steps)) + 1).tolist() if len(steps) else []


def _strictly_rising(ticks: np.ndarray) -> np.ndarray:
    """Sorted ticks, with each repeat moved on to the next that is free."""
    places = np.arange(len(ticks))
    return np.asarray(np.maximum.accumulate(ticks - places) + places)


def _last_step(ticks: np.ndarray, stated_ticks: float, stated_step: float) -> int:
    """How long a recording's last frame shows. Where stamps jitter, its stated duration is a guess, far too short."""
    usual_ticks = float(np.median(np.diff(ticks[-9:]))) if len(ticks) > 1 else stated_step
    return round(stated_ticks if stated_ticks > usual_ticks / 2 else usual_ticks)
