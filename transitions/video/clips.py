"""Encodes stretches of a video as clips."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from transitions.errors import InputError, UsageError
from transitions.picture import Size
from transitions.video.encoder import Encoding, VideoWriter, hdr_metadata
from transitions.video.normalise import Normaliser, display_size, is_deep, own_colours
from transitions.video.reader import TimedFrame, VideoReader, at_constant_rate
from transitions.video.sound import SAMPLE_RATE, SoundReader, sound_tracks

KEPT_SOUND_TAGS = ("language", "title", "handler_name")


class ClipShape(NamedTuple):
    fps: float
    width: int
    height: int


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


def clip_frames(reader: VideoReader, clips: Iterable[range]) -> Iterator[tuple[TimedFrame, Iterator[TimedFrame]]]:
    """For each of `clips`, which are in order: its first frame, and all its frames, to be used up before the next."""
    frames, position = reader.frames(), 0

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
    video: Path | bytes, clips: Sequence[range], targets: Sequence[Path], form: ClipFormat, comment: str
) -> list[ClipShape]:
    """Writes the `clips` of the `video` as `targets`, in that `form`, with every sound track and the `comment`."""
    shapes = []
    with ExitStack() as stack:
        reader = stack.enter_context(VideoReader(video))
        sounds = [stack.enter_context(SoundReader(video, track)) for track in sound_tracks(video)]
        tags = [{k: v for k, v in sound.stream.metadata.items() if k in KEPT_SOUND_TAGS} for sound in sounds]
        for target, (first, frames) in zip(targets, clip_frames(reader, clips)):
            deep, fps = is_deep(first.raw) and not form.sdr, form.fps or reader.fps
            size, colours = form.size_for(display_size(first)), own_colours(first.raw, deep)
            normalise = Normaliser(size, fit="pad", matrix=colours.matrix, deep=deep)
            next_sample = round(first.seconds * SAMPLE_RATE)
            with VideoWriter(
                target,
                size,
                fps,
                form.encoding,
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
