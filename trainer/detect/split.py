"""Cuts a video into clips: first which frames, from a survey, and then their encoding."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from trainer.detect.shots import Survey
from trainer.detect.windows import runs
from transitions.errors import InputError
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import Normaliser, display_size, own_colours
from transitions.video.reader import TimedFrame, VideoReader
from transitions.video.sound import SAMPLE_RATE, SoundReader, sound_tracks

_SLACK_SECONDS = 1e-4
_FLASH_SECONDS = 0.2
"""Inside a shot, a blank that is no longer than this belongs to it."""
_KEPT_SOUND_TAGS = ("language", "title", "handler_name")


@dataclass(frozen=True)
class Limits:
    margin_seconds: float = 0.0
    """Left out on each side of a transition."""
    min_seconds: float = 0.0
    max_seconds: float = math.inf
    """A longer shot becomes several clips."""


def plan_clips(seen: Survey, limits: Limits) -> list[range]:
    """The frames of each clip: what lies between transitions and changes of shape, less blanks and damage."""
    times, usable = seen.times, ~seen.is_damaged
    borders = {0, len(usable), *seen.detection.shape_changes}
    for segment in seen.detection.segments:
        margin_seconds = limits.margin_seconds - _SLACK_SECONDS
        left_out = np.searchsorted(times, [segment.start_time - margin_seconds, segment.end_time + margin_seconds])
        usable[slice(*left_out)] = False
        borders.add(segment.frames[1])
    clips: list[range] = []
    for first, stop in pairwise(sorted(borders)):
        is_kept = usable[first:stop].copy()
        for start, end in runs(seen.is_blank[first:stop]):
            is_inside = start > 0 and end < len(is_kept) and is_kept[start - 1] and is_kept[end]
            if not is_inside or times[first + end] - times[first + start] > _FLASH_SECONDS + _SLACK_SECONDS:
                is_kept[start:end] = False
        for start, end in runs(is_kept):
            clips += _pieces(range(first + start, first + end), times, limits.max_seconds)
    return [clip for clip in clips if times[clip.stop] - times[clip.start] >= limits.min_seconds - _SLACK_SECONDS]


def _pieces(shot: range, times: np.ndarray, max_seconds: float) -> Iterator[range]:
    first = shot.start
    while first < shot.stop:
        fitting = int(np.searchsorted(times, times[first] + max_seconds + _SLACK_SECONDS, "right")) - 1
        stop = min(max(fitting, first + 1), shot.stop)
        yield range(first, stop)
        first = stop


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


def write_clips(path: Path, clips: Sequence[range], targets: Sequence[Path], encoding: Encoding, comment: str) -> None:
    """Encodes the `clips` of the video at `path` as `targets`, each tagged with `comment`.

    A clip keeps its own size, timing and colours, and every sound track.
    """
    with ExitStack() as stack:
        reader = stack.enter_context(VideoReader(path))
        sounds = [stack.enter_context(SoundReader(path, track)) for track in sound_tracks(path)]
        tags = [{k: v for k, v in sound.stream.metadata.items() if k in _KEPT_SOUND_TAGS} for sound in sounds]
        for target, (first, frames) in zip(targets, clip_frames(reader, clips)):
            size, colours = display_size(first), own_colours(first.raw)
            normalise = Normaliser(size, fit="pad", matrix=colours.matrix)
            next_sample = round(first.seconds * SAMPLE_RATE)
            with VideoWriter(
                target,
                size,
                reader.fps,
                encoding,
                sound_tracks=tags,
                time_base=reader.time_base,
                colours=colours,
                comment=comment,
            ) as writer:
                for frame in frames:
                    writer.write(normalise(frame), frame.seconds - first.seconds, frame.end_seconds - first.seconds)
                    end_sample = round(frame.end_seconds * SAMPLE_RATE)
                    while sounds and next_sample < end_sample:
                        samples = min(end_sample - next_sample, SAMPLE_RATE)  # a slide may show for an hour
                        writer.write_sound([sound.read(next_sample, samples) for sound in sounds])
                        next_sample += samples
