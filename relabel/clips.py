"""Cuts an examined video into training clips, each with its labels and its tier."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import numpy as np

from relabel.cases import Case
from relabel.examination import Examination
from relabel.public import Pair, PublicVideo
from transitions.dataset.record import Event, Record, ShotUse
from transitions.errors import InputError
from transitions.labels import Segment
from transitions.picture import Size
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import VideoReader

_CLEARANCE_SECONDS = 1.0


@dataclass(frozen=True)
class Footage:
    """A clip's video, and the times in the source that it runs between."""

    mp4: bytes
    size: Size
    start_seconds: float
    end_seconds: float


def divide(examination: Examination, clip_seconds: float) -> list[range]:
    """Ranges of about that length that cover every frame, and part as far from any transition as they can."""
    frames, fps = examination.frames, examination.fps[0] / examination.fps[1]
    wanted, reach = max(4, round(clip_seconds * fps)), max(1, round(_CLEARANCE_SECONDS * fps))
    clearance = np.full(frames, reach)
    for start, end in (span for case in examination.cases for span in (case.span, case.given) if span):
        steps = np.arange(max(0, start + 1 - reach), min(frames, end + reach))
        clearance[steps] = np.minimum(clearance[steps], np.maximum(start + 1 - steps, steps - end).clip(0))
    clips, first = [], 0
    while frames - first > 1.5 * wanted:
        steps = np.arange(first + wanted // 2, min(first + wanted * 3 // 2, frames - wanted // 2))
        if not clearance[steps].any():  # one long transition: go on to its end
            steps = steps[-1] + np.flatnonzero(clearance[steps[-1] : frames - 1])[:reach]
            if not len(steps):
                break
        parting = int(steps[np.argmax(clearance[steps] - np.abs(steps - first - wanted) / frames)])
        clips.append(range(first, parting))
        first = parting
    return [*clips, range(first, frames)]


def cases_in(examination: Examination, clip: range) -> list[Case]:
    return [case for case in examination.cases if case.span[0] in clip]


def tier_of(examination: Examination, clip: range) -> int:
    cases = cases_in(examination, clip)
    worst = max((case.tier for case in cases), default=1)
    if any(case.is_reviewed for case in cases) and worst <= 2:
        return 1
    return max(worst, examination.best_tier)


def record_of(
    video: PublicVideo, examination: Examination, clip: range, footage: Footage, source: str, fingerprint: str
) -> Record:
    fps, cases = Fraction(*examination.fps), cases_in(examination, clip)

    def event(span: Pair, kind: str, name: str, detail: str = "") -> Event:
        return Event.over(
            range(max(span[0], clip.start) - clip.start, min(span[1] + 1, clip.stop) - clip.start), kind, name, detail
        )

    def touches(span: Pair) -> bool:
        return span[0] < clip.stop and span[1] >= clip.start

    events = [event(case.span, "case", case.action, case.reason) for case in cases]
    events += [
        event(c.given, "given", c.action, f"now {c.span[0] - clip.start}-{c.span[1] - clip.start}")
        for c in examination.cases
        if c.given and touches(c.given)
    ]
    events += [event(span, "ignore", "unknown") for span in examination.unknown if touches(span)]
    use = ShotUse(
        file=video.name + (video.path.suffix if video.path else ""),
        fingerprint=fingerprint,
        start_time=footage.start_seconds,
        end_time=footage.end_seconds,
        start_frame=0,
        frames=len(clip),
    )
    return Record(
        fps=float(fps),
        frames=len(clip),
        duration=float(len(clip) / fps),
        width=footage.size.width,
        height=footage.size.height,
        source=source,
        split=video.split,
        tier=tier_of(examination, clip),
        labels_from="detector" if video.spans is None else "dataset",
        complete=video.complete,
        segments=[
            Segment.at_rate(c.span[0] - clip.start, c.span[1] - clip.start, fps, c.family) for c in cases if c.is_label
        ],
        shots=[use],
        events=events,
    )


def encode_clips(path: Path, clips: Sequence[range], max_side: int, encoding: Encoding) -> Iterator[Footage]:
    """Every source frame is kept and shown at the nominal rate, so frame numbers carry over exactly."""
    with VideoReader(path) as reader:
        frames = reader.frames()
        first = next(frames)
        shown = display_size(first.raw, reader.pixel_aspect)
        size = shown.scaled(min(1, max_side / max(shown)))
        normalise, frames = Normaliser(size, reader.pixel_aspect, stretch=True), chain([first], frames)
        for clip in clips:
            file, times = io.BytesIO(), []
            with VideoWriter(file, size, reader.fps, encoding) as writer:
                for frame in islice(frames, len(clip)):
                    writer.write(normalise(frame.raw))
                    times.append((frame.seconds, frame.end_seconds))
                if len(times) < len(clip):
                    raise InputError(path, "changed while it was being read")
            yield Footage(file.getvalue(), size, times[0][0], times[-1][1])
