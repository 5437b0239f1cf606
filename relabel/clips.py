"""Cuts an examined video into training clips, each with its labels and its tier."""

import io
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from relabel.cases import Case
from relabel.examination import Examination
from relabel.public import Pair, PublicVideo
from transitions.dataset.record import Event, Record, ShotUse
from transitions.io.files import printable
from transitions.labels import Segment
from transitions.picture import Size
from transitions.sources.fingerprint import Content
from transitions.version import code_version
from transitions.video.clips import clip_frames
from transitions.video.encoder import Encoding, VideoWriter
from transitions.video.normalise import Normaliser, display_size
from transitions.video.reader import VideoReader

_CLEARANCE_SECONDS = 1.0


class Examined(NamedTuple):
    video: PublicVideo
    content: Content
    examination: Examination
    clips: list[range]


class EncodedClip(NamedTuple):
    """A clip's video, and the times in the source that it runs between."""

    mp4: bytes
    size: Size
    fps: Fraction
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
    if examination.is_finished and not examination.damage:
        return 1
    return max([examination.best_tier, *(case.tier for case in cases_in(examination, clip))])


def record_of(examined: Examined, clip: range, encoded: EncodedClip, source: str) -> Record:
    """The JSON for one `clip` of a video, once that is `encoded`. `source` names the dataset."""
    video, examination, content = examined.video, examined.examination, examined.content
    labelling = examination.published(video)

    def events(kind: str, named_spans: Iterable[tuple[Pair | None, str, str]]) -> Iterator[Event]:
        for span, name, detail in named_spans:
            if span and span[0] < clip.stop and span[1] >= clip.start:
                frames = range(max(span[0], clip.start) - clip.start, min(span[1] + 1, clip.stop) - clip.start)
                yield Event.over(frames, kind, name, detail)

    def now(case: Case) -> str:
        return f"now {case.span[0] - clip.start}-{case.span[1] - clip.start}"

    use = ShotUse(
        file=printable(video.name + (video.path.suffix if video.path else "")),
        fingerprint=content.fingerprint,
        start_time=encoded.start_seconds,
        end_time=encoded.end_seconds,
        start_frame=0,
        frames=len(clip),
        cut_from=content.cut_from,
    )
    return Record(
        fps=float(encoded.fps),
        frames=len(clip),
        duration=float(len(clip) / encoded.fps),
        width=encoded.size.width,
        height=encoded.size.height,
        source=source,
        split=video.split,
        tier=tier_of(examination, clip),
        labels_from="review" if examination.is_finished else "detector" if video.spans is None else "dataset",
        complete=examination.is_finished or (video.complete and not (video.is_held_out and video.spans is None)),
        segments=[
            Segment.at_rate(start - clip.start, end - clip.start, encoded.fps, family)
            for (start, end), family in labelling.segments
            if start in clip
        ],
        shots=[use],
        events=[
            *events("case", ((case.span, case.action, case.reason) for case in cases_in(examination, clip))),
            *events("given", ((case.given, case.action, now(case)) for case in examination.cases)),
            *events("ignore", ((span, "unknown", "") for span in sorted([*examination.ignore, *labelling.unknown]))),
        ],
        made_by=code_version(),
    )


def encode_clips(
    path: Path, clips: Sequence[range], max_side: int, encoding: Encoding, comment: str = ""
) -> Iterator[EncodedClip]:
    """The `clips` of the video at `path`, at most `max_side` pixels large, and tagged with `comment`.

    Every source frame is kept, so frame numbers carry over exactly, and shown at the clip's mean rate.
    """
    with VideoReader(path) as reader:
        for clip, (first, frames) in zip(clips, clip_frames(reader, clips)):
            shown, fps = display_size(first), reader.timeline.fps(slice(clip.start, clip.stop + 1))
            size = shown.scaled(min(1, max_side / max(shown)))
            file, normalise = io.BytesIO(), Normaliser(size, fit="pad")
            with VideoWriter(file, size, fps, encoding, comment=comment) as writer:
                for frame in frames:
                    writer.write(normalise(frame))
            yield EncodedClip(file.getvalue(), size, fps, first.seconds, frame.end_seconds)
