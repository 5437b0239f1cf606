"""From packets to frames with their times, and with any damage marked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import av

from transitions.video.container import stated
from transitions.video.timeline import Timeline

_SQUARE = Fraction(1)


@dataclass(slots=True)
class TimedFrame:
    """A decoded frame, shown from `seconds` after the file's first frame until the next one."""

    seconds: float
    end_seconds: float
    raw: av.VideoFrame
    pixel_aspect: Fraction = _SQUARE
    is_damaged: bool = False
    """It may show garbage, or frames may be missing after it."""


class Decoded(NamedTuple):
    ticks: int
    raw: av.VideoFrame
    pixel_aspect: Fraction
    is_damaged: bool
    follows_damage: bool


class Decoding:
    """One pass of a decoder, which begins at a key frame or at the file's start.

    Args:
        stream: The video stream.
        timeline: Gives the times; with None, the packets' own stamps do.
        on_damage: Gets the ticks at which each damaged stretch begins.
    """

    def __init__(self, stream: av.VideoStream, timeline: Timeline | None, on_damage: Callable[[int], None]) -> None:
        self._decoder, self._timeline, self._on_damage = stream.codec_context, timeline, on_damage
        self._first_key_ticks: int | None = None
        self._damaged_ticks: int | None = None
        self._has_new_damage = False
        self._shown_row = -1
        # HEVC's decoder rarely notices damage. But its data never holds three zeros, except as a broadcast's padding.
        self._lacks_zero_runs = self._decoder.name == "hevc" and stream.container.format.name.startswith(
            ("mov", "matr")
        )

    def frames(self, packets: Iterable[av.Packet], first_row: int, pixel_aspect: Fraction | None) -> Iterator[Decoded]:
        """`first_row` is the first packet's on the timeline. With no `pixel_aspect`, the codec's own is followed."""
        raw, aspect, ticks = None, pixel_aspect, 0
        for row, packet in enumerate(chain(packets, [None]), first_row):
            if packet is not None:
                ticks = packet.pts = int(self._timeline.ticks[row]) if self._timeline else packet.pts or 0
            # Theora repeats a frame with an empty packet; to a decoder that would mean "end of stream".
            is_repeat = packet is not None and not packet.size
            frames = filter(None, [raw]) if is_repeat else self._decode(packet, row, ticks)
            for raw in frames:
                shown_ticks = ticks if is_repeat else self._ticks_of(raw, row, ticks)
                if pixel_aspect is None and (raw.key_frame or aspect is None):
                    aspect = stated(self._decoder.sample_aspect_ratio) or _SQUARE
                if self._damaged_ticks is not None and raw.key_frame and shown_ticks > self._damaged_ticks:
                    self._damaged_ticks = None
                is_damaged = self._damaged_ticks is not None
                yield Decoded(shown_ticks, raw, aspect or _SQUARE, is_damaged, self._has_new_damage)
                self._has_new_damage = False

    def _ticks_of(self, raw: av.VideoFrame, row: int, packet_ticks: int) -> int:
        if not (self._timeline and self._timeline.in_decoding_order):
            return packet_ticks if raw.pts is None else raw.pts
        # The decoder lags by a fixed number of packets, so a frame that it loses does not shift the later ones.
        self._shown_row = max(self._shown_row + 1, row - self._decoder.reorder_depth)
        return int(self._timeline.ticks[min(self._shown_row, len(self._timeline.ticks) - 1)])

    def _decode(self, packet: av.Packet | None, row: int, ticks: int) -> list[av.VideoFrame]:
        if packet is not None and packet.is_keyframe and self._first_key_ticks is None:
            self._first_key_ticks = ticks
        if self._timeline and row in self._timeline.after_holes:
            self._note_damage(ticks - 1)  # just before it, so that a key frame is whole
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._note_damage(ticks)
            return []
        # A decoder also papers over damage, and only flags the frame.
        if any(frame.is_corrupt for frame in frames) or (packet is not None and self._is_corrupt(packet, row)):
            self._note_damage(ticks)
        return frames

    def _is_corrupt(self, packet: av.Packet, row: int) -> bool:
        if not self._decoder.codec.intra_only and not any(memoryview(packet)):  # some decoders take zeros for padding
            return True
        if self._lacks_zero_runs and bytes(32) in bytes(packet):
            return True
        # MPEG-TS counts its packets, and so flags a whole one just before the place where two files were joined.
        return packet.is_corrupt and not (self._timeline and self._timeline.is_key[row + 1 : row + 4].any())

    def _note_damage(self, ticks: int) -> None:
        """Damage spreads to the next key frame. What comes before the first cannot be decoded, and is no damage."""
        if self._first_key_ticks is None or ticks < self._first_key_ticks:
            return
        if self._damaged_ticks is None:
            self._on_damage(ticks)
        self._damaged_ticks, self._has_new_damage = max(ticks, self._damaged_ticks or ticks), True

    def timed(self, decoded: Iterable[Decoded], origin_ticks: int, time_base: Fraction) -> Iterator[TimedFrame]:
        """Counts the times of the `decoded` frames from `origin_ticks`. Each lasts until the next."""

        def seconds(ticks: int) -> float:
            return (ticks - origin_ticks) * time_base.numerator / time_base.denominator

        held, held_ticks = None, 0
        for frame in decoded:
            ticks = max(frame.ticks, held_ticks + 1) if held else frame.ticks
            if held:
                held.end_seconds = seconds(ticks)
                held.is_damaged |= frame.follows_damage
                yield held
            held, held_ticks = TimedFrame(seconds(ticks), 0, frame.raw, frame.pixel_aspect, frame.is_damaged), ticks
        if held:
            end_ticks = self._timeline.end_ticks if self._timeline else held_ticks
            held.end_seconds = seconds(end_ticks if end_ticks > held_ticks else held_ticks + max(1, held.raw.duration))
            held.is_damaged |= self._has_new_damage or bool(self._timeline and self._timeline.missing)
            yield held
