"""Encodes stretches of a video as clips."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transitions.errors import InputError, UsageError
from transitions.picture import Size
from transitions.threads import Threads
from transitions.video.encoder import Encoding, Tuning, VideoWriter, hdr_metadata
from transitions.video.normalise import Normaliser, display_size, is_deep, own_colours
from transitions.video.reader import TimedFrame, VideoReader, at_constant_rate
from transitions.video.sound import SAMPLE_RATE, SoundReader, sound_tracks

KEPT_SOUND_TAGS = ("language", "title", "handler_name")
_LEAST_BATCH_FRAMES, _MOST_BATCHES = 100, 400
"""Each batch opens the file anew."""
_MOST_DECODED_TWICE = 0.25


class ClipShape(NamedTuple):
    fps: float
    width: int
    height: int


class ClipOrder(NamedTuple):
    frames: range
    start_seconds: float
    target: Path


@dataclass(frozen=True)
class ClipFormat:
    """By default a clip keeps its source's size, timing, colours and depth.

    Attributes:
        encoding: The quality.
        max_size: The longest that the shorter side may be, or a box to fit in. Nothing is enlarged.
        fps: A constant rate, reached by dropping or repeating frames.
        sdr: Make it 8-bit, and tone-map HDR.
    """

    encoding: Encoding = field(default_factory=Encoding)
    max_size: int | Size | None = None
    fps: Fraction | None = None
    sdr: bool = False

    def size_for(self, shown: Size) -> Size:
        box = self.max_size
        scale = (
            1 if box is None else box / min(shown) if isinstance(box, int) else min(a / b for a, b in zip(box, shown))
        )
        return shown.scaled(scale) if scale < 1 else shown

    def changes(self, first: TimedFrame, fps: Fraction) -> bool:
        """Whether it asks for anything but what a video with that `first` frame and rate already is."""
        shown = display_size(first)
        return self.size_for(shown) != shown or self.fps not in (None, fps) or (self.sdr and is_deep(first.raw))


def parse_max_size(text: str | int | None) -> int | Size | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5})(?:p|[x×](\d{1,5}))?", str(text).strip().lower())
    if not match or min(int(side) for side in match.groups() if side) < 16:
        raise UsageError(f"a size limit is the shorter side, such as 720, or a box, such as 1280x720; not '{text}'")
    width, height = (int(side or 0) // 2 * 2 for side in match.groups())
    return Size(width, height) if height else width


def clip_frames(
    reader: VideoReader, clips: Iterable[range], first_frame: int = 0, start_seconds: float = 0
) -> Iterator[tuple[TimedFrame, Iterator[TimedFrame]]]:
    """For each of `clips`, which are in order: its first frame, and all its frames, to be used up before the next.

    Reading begins at `first_frame`, which is shown at `start_seconds`.
    """
    frames, position = reader.frames_from(start_seconds), first_frame

    def take(count: int) -> Iterator[TimedFrame]:
        taken = 0
        for frame in islice(frames, count):
            taken += 1
            yield frame
        if taken < count:
            raise InputError(reader.name, "changed while it was being read")

    for clip in clips:
        own = islice(take(clip.stop - position), clip.start - position, None)
        first, position = next(own), clip.stop
        yield first, chain([first], own)


def _at_rate(first: TimedFrame, frames: Iterator[TimedFrame], fps: Fraction) -> Iterator[TimedFrame]:
    """A clip that is shorter than half a frame at that rate still gets one."""
    shown = at_constant_rate(frames, fps, first.seconds)
    for number, frame in enumerate(chain([next(shown, first)], shown)):
        yield replace(frame, seconds=first.seconds + number / fps, end_seconds=first.seconds + (number + 1) / fps)


def encode_clips(
    video: Path | bytes, orders: Sequence[ClipOrder], form: ClipFormat, comment: str, cores: int, *, may_seek: bool
) -> list[ClipShape]:
    """Writes clips of the `video` in that `form`, with every sound track and the `comment`.

    The bytes are the same on any number of `cores`. Unless it `may_seek`, one reads the video from its start.
    """
    if not orders:
        return []
    with VideoReader(video) as reader, Threads(cores) as threads:
        may_seek = may_seek and reader.can_seek()
        open_sounds = [partial(SoundReader, video, track, reader.recordings(0)) for track in sound_tracks(video)]
        batches = _batches(orders, reader) if may_seek else [orders]
        encode = partial(_encode_batch, reader, open_sounds, form, comment, may_seek)
        shapes = [threads.submit(encode, batch) for batch in batches]
        return [shape for batch in shapes for shape in batch.result()]


def _batches(orders: Sequence[ClipOrder], reader: VideoReader) -> list[list[ClipOrder]]:
    """Clips to be read in one go. The next batch begins where a seek skips frames, or decodes few of them twice."""
    keys = np.union1d(0, reader.frame_seconds().searchsorted(reader.frame_seconds(only_key_frames=True)))
    batches, least_frames = [[orders[0]]], max(_LEAST_BATCH_FRAMES, orders[-1].frames.stop // _MOST_BATCHES)
    for order in orders[1:]:
        first_frame, stop_frame = batches[-1][0].frames.start, batches[-1][-1].frames.stop
        frames_twice = stop_frame - keys[keys.searchsorted(order.frames.start, "right") - 1]
        frames = stop_frame - first_frame
        if frames - frames_twice >= least_frames and frames_twice <= _MOST_DECODED_TWICE * frames:
            batches.append([])
        batches[-1].append(order)
    return batches


def _tuning(size: Size, deep: bool) -> Tuning:
    """As faithful as x264's `veryfast` at CRF 17, in under half its time."""
    quantiser = round(np.interp(min(size), (360, 720), (20, 18)))
    # With 10 bits, x264's scale of quantisers starts 12 steps finer.
    return Tuning("superfast", "subme=2:b-adapt=0:weightp=0", quantiser + 12 * deep)


def _encode_batch(
    whole: VideoReader,
    open_sounds: Sequence[Callable[[], SoundReader]],
    form: ClipFormat,
    comment: str,
    seeks: bool,
    orders: Sequence[ClipOrder],
) -> list[ClipShape]:
    shapes, start = [], (orders[0].frames.start, orders[0].start_seconds) if seeks else (0, 0.0)
    with ExitStack() as stack:
        reader = stack.enter_context(whole.twin())
        sounds = [stack.enter_context(open_sound()) for open_sound in open_sounds]
        tags = [{k: v for k, v in sound.stream.metadata.items() if k in KEPT_SOUND_TAGS} for sound in sounds]
        for order, (first, frames) in zip(orders, clip_frames(reader, (order.frames for order in orders), *start)):
            deep, fps = is_deep(first.raw) and not form.sdr, form.fps or whole.fps
            size, colours = form.size_for(display_size(first)), own_colours(first.raw, deep)
            normalise = Normaliser(size, fit="pad", matrix=colours.matrix, deep=deep)
            next_sample = round(first.seconds * SAMPLE_RATE)
            with VideoWriter(
                order.target,
                size,
                fps,
                form.encoding,
                tuning=_tuning(size, deep),
                sound_tracks=tags,
                time_base=None if form.fps else reader.time_base,
                colours=colours,
                comment=comment,
                deep=hdr_metadata(first.raw) if deep else None,
            ) as writer:
                for frame in _at_rate(first, frames, fps) if form.fps else frames:
                    writer.write(normalise(frame), frame.seconds - first.seconds, frame.end_seconds - first.seconds)
                    end_sample = round(frame.end_seconds * SAMPLE_RATE)
                    while sounds and next_sample < end_sample:
                        samples = min(end_sample - next_sample, SAMPLE_RATE)  # a slide may show for an hour
                        writer.write_sound([sound.read(next_sample, samples) for sound in sounds])
                        next_sample += samples
            shapes.append(ClipShape(float(fps), *size))
    return shapes
