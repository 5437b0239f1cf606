"""A video's frames as a detector wants them: small, numbered and in order, however many threads decode them.

A long video is divided at key frames into parts, each of which runs on a few frames into the next. Where the two
disagree about those frames, or a part meets damage, one thread reads the rest. So the frames are always the same.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import av
import numpy as np

from trainer.detect.windows import Frame
from transitions.errors import InputError
from transitions.picture import Size
from transitions.threads import ONE_THREAD, Threads
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import TimedFrame, VideoReader

_SHARED_FRAMES = 8
_LEAST_PART_FRAMES, _MOST_PARTS = 500, 400
"""Each part opens the file anew, and decodes some frames twice."""
_MOST_WAIT_FOR_KEY_FRAMES, _MOST_PIXELS = 3500, 256 * 256
"""Each thread holds a whole part's pictures."""

Meter = Callable[[TimedFrame, Frame], Any]
"""Measures each frame, as decoded and at the detector's size. A reading may depend on `_SHARED_FRAMES` earlier ones."""
MeterMaker = Callable[[Size], Meter]
"""Gets the size at which a player shows the video."""


class Glimpse(NamedTuple):
    """What is kept of a decoded frame."""

    frame: Frame
    end_seconds: float
    is_damaged: bool
    shape: float
    """Its width over its height."""
    readings: list[Any]


class _Part(NamedTuple):
    start_seconds: float
    first_frame: int
    frames: int | None
    """Those shared with the next part included; None runs to the video's end."""


@dataclass(frozen=True)
class _Viewer:
    size: Size
    shown: Size
    meters: Sequence[MeterMaker]

    def __call__(self, frames: Iterable[TimedFrame], first_frame: int = 0) -> Iterator[Glimpse]:
        normalise = Normaliser(self.size, fit="stretch", draft=True)
        meters = [make(self.shown) for make in self.meters]
        for number, timed in enumerate(frames, first_frame):
            frame = Frame(number, timed.seconds, normalise(timed))
            shape = timed.raw.width * float(timed.pixel_aspect) / timed.raw.height
            yield Glimpse(frame, timed.end_seconds, timed.is_damaged, shape, [meter(timed, frame) for meter in meters])


def small_frames(frames: Iterable[TimedFrame], size: Size) -> Iterator[Frame]:
    return (glimpse.frame for glimpse in _Viewer(size, size, ())(frames))


def glimpses(
    reader: VideoReader,
    size_for: Callable[[Size], Size],
    meters: Sequence[MeterMaker] = (),
    threads: Threads = ONE_THREAD,
) -> tuple[Size, Iterator[Glimpse]]:
    """The size at which the video is shown, and all its frames at the size that `size_for` makes of that."""
    frames = reader.frames()
    first = next(frames)
    shown = display_size(first)
    view = _Viewer(size_for(shown), shown, meters)
    parts = _parts(reader) if threads.count > 1 and view.size.width * view.size.height <= _MOST_PIXELS else []
    return shown, _joined(reader, view, parts, threads) if parts else view(chain([first], frames))


def _parts(reader: VideoReader) -> list[_Part]:
    """Empty unless dividing the video pays."""
    times, firsts = reader.frame_seconds(), [0]
    least_frames = max(_LEAST_PART_FRAMES, len(times) // _MOST_PARTS)
    for key in times.searchsorted(reader.frame_seconds(only_key_frames=True)).tolist():
        if key - firsts[-1] >= least_frames and len(times) - key > 2 * _SHARED_FRAMES:
            firsts.append(key)
    longest_frames = np.diff([*firsts, len(times)]).max()
    if len(firsts) == 1 or longest_frames > least_frames + _MOST_WAIT_FOR_KEY_FRAMES or not reader.can_seek():
        return []
    lengths = [*(np.diff(firsts) + _SHARED_FRAMES).tolist(), None]
    return [_Part(float(times[first]), first, frames) for first, frames in zip(firsts, lengths)]


def _joined(reader: VideoReader, view: _Viewer, parts: Sequence[_Part], threads: Threads) -> Iterator[Glimpse]:
    shared: list[Glimpse] = []
    trusted, given = parts[0], 0
    with closing(threads.map(partial(_read_part, reader, view), parts)) as decoded:
        for part, own in zip(parts, decoded):
            if not own or len(own) < len(shared) or not all(map(_is_same, shared, own)):
                break
            yield from own[len(shared) :]
            shared, trusted, given = own[-_SHARED_FRAMES:], part, part.first_frame + len(own)
        else:
            return
    reader.damage.clear()
    rest = view(reader.frames_from(trusted.start_seconds), trusted.first_frame)
    yield from islice(rest, given - trusted.first_frame, None)


def _read_part(whole: VideoReader, view: _Viewer, part: _Part) -> list[Glimpse] | None:
    """None if anything is amiss."""
    with suppress(InputError, av.FFmpegError), whole.twin() as reader:
        own = list(islice(view(reader.frames_from(part.start_seconds), part.first_frame), part.frames))
        return None if reader.damage or len(own) < (part.frames or 0) else own
    return None


def _is_same(first: Glimpse, second: Glimpse) -> bool:
    is_in_step = first.frame[:2] == second.frame[:2]
    return is_in_step and np.array_equal(first.frame.picture, second.frame.picture)
