"""Filmstrips: the frames around some spans of a video, as one small picture."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from engine.jobs.run import Job, Task, run
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset
from transitions.errors import InputError
from transitions.labels import Segment
from transitions.picture import Picture, to_rgb
from transitions.sources.places import Place
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import VideoReader

_TILE_PIXELS = 128
_MOST_HELD_FRAMES = 500


@dataclass(frozen=True)
class Strip:
    video: Path | Place | Row
    """A file, a place in a corpus, or a row of the dataset's index."""
    spans: dict[str, Segment]
    """By role, the main one first."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Passed to the page: name, type, tier, status and note."""
    context_frames: int = 2
    """Every frame this near outside an end is shown."""
    inside_frames: int = 0
    spread_frames: int = 4
    """So many are shown between the ends, evenly spaced."""


def _draw(dataset: Dataset | None, strip: Strip) -> dict[str, Any]:
    if isinstance(strip.video, dict):
        assert dataset
        return _draw_from(dataset.sample(strip.video).mp4, strip)
    with (strip.video if isinstance(strip.video, Place) else Place(str(strip.video))).opened() as video:
        return _draw_from(video, strip)


def _draw_from(video: Path | bytes, strip: Strip) -> dict[str, Any]:
    ends = [seconds for span in strip.spans.values() for seconds in (span.start_time, span.end_time)]
    pictures, times = dict[int, Picture](), list[float]()
    with VideoReader(video) as reader:
        fps = float(reader.fps)
        first_seconds, last_seconds = (
            edge + side * (strip.context_frames + 1.5) / fps for edge, side in ((min(ends), -1), (max(ends), 1))
        )
        normalise = None
        # A label may span hours, so away from its ends only some frames are held.
        stride = 1 + int((last_seconds - first_seconds) * fps / _MOST_HELD_FRAMES)
        near_seconds = (max(strip.context_frames, strip.inside_frames) + 2) / fps
        for frame in takewhile(lambda frame: frame.seconds <= last_seconds, reader.frames(max(0, first_seconds))):
            if frame.seconds >= first_seconds:
                if normalise is None:
                    shown = display_size(frame)
                    normalise = Normaliser(shown.scaled(_TILE_PIXELS / max(shown)), fit="pad", draft=True)
                if len(times) % stride == 0 or any(abs(frame.seconds - end) <= near_seconds for end in ends):
                    pictures[len(times)] = normalise(frame)
                times.append(frame.seconds)
    if not times:
        raise InputError(reader.name, f"has no frame at {min(ends):.2f} s")

    def place(seconds: float) -> int:
        return int(np.abs(np.array(times) - seconds).argmin())

    spans = {role: sorted((place(span.start_time), place(span.end_time))) for role, span in strip.spans.items()}
    shown_places: set[int] = set()
    for start, end in spans.values():
        shown_places.update(range(start - strip.context_frames, min(end, start + strip.inside_frames) + 1))
        shown_places.update(range(max(start, end - strip.inside_frames), end + strip.context_frames + 1))
        shown_places.update(np.linspace(start, end, strip.spread_frames + 2).round().astype(int).tolist())
    places = sorted({n if n in pictures else n - n % stride for n in shown_places if 0 <= n < len(times)})
    # Reading began at a key frame, so frames are numbered from a label's own number where it has one.
    main = next(iter(strip.spans.values()))
    offset = (round(main.start_time * fps) if main.start_frame is None else main.start_frame) - place(main.start_time)
    sheet = np.hstack([to_rgb(pictures[number]) for number in places])[..., ::-1]
    return {
        "image": "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", sheet, (cv2.IMWRITE_JPEG_QUALITY, 72))[1].data).decode(),
        "tile": [sheet.shape[1] // len(places), sheet.shape[0]],
        "frames": [number + offset for number in places],
        "spans": {role: [number + offset for number in span] for role, span in spans.items()},
        "seconds": [main.start_time, main.end_time],
    }


def draw_strips(strips: Sequence[Strip], dataset: Dataset | None, workers: int | None) -> list[dict[str, Any]]:
    """The page's data for each of `strips`, which may be rows of `dataset`. One that fails carries the reason."""
    tasks = (
        Task(str(strip.facts["name"]), strip, strip.video if isinstance(strip.video, Path) else None)
        for strip in strips
    )
    work = partial(_draw, dataset and Dataset(dataset.folder, dataset.manifest))  # without its index
    job = Job(work, tasks, title="Drawing", total=len(strips), in_order=True)
    return [
        task.argument.facts | ({"error": str(drawn)} if isinstance(drawn, InputError) else drawn)
        for task, drawn in run(job, workers)
    ]
