"""What a person's edits make of an examined video, and which videos they should look at first."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from pydantic import BaseModel

from relabel.cases import Case, plain_family
from relabel.clips import Examined
from relabel.edits import Mark, Review
from relabel.examination import Examination
from relabel.public import Pair
from transitions.labels import Segment, VideoLabels

EDITS_FOLDER, QUEUE_FILE = "edits", ".review.jsonl"


class Note(NamedTuple):
    span: Segment
    action: str
    reason: str


class Queued(BaseModel):
    """All that the editor needs of one video of a relabelled dataset, as it was before any edit."""

    key: str
    path: str
    """Percent-encoded, since a file's name need not be UTF-8."""
    fingerprint: str
    labels: VideoLabels
    given: list[Segment]
    notes: list[Note]
    """On its cases that are open."""


def queued(examined: Examined) -> Queued:
    video, seen = examined.video, examined.examination
    assert video.path
    labelling = seen.published(video)
    if video.spans is None and video.is_held_out:  # its one ignore span would leave no room for a label
        labelling = labelling._replace(unknown=[])
    return Queued(
        key=video.key,
        path=quote(bytes(video.path.resolve())),
        fingerprint=examined.content.fingerprint,
        labels=seen.entry(labelling),
        given=seen.entry(seen.given).segments,
        notes=[Note(seen.segment(c.span), c.action, c.reason) for c in seen.cases if c.tier > 1 and not c.is_reviewed],
    )


def _share_a_step(first: Pair, second: Pair | None) -> bool:
    return second is not None and max(first[0], second[0]) < min(first[1], second[1])


def with_review(examination: Examination, review: Review) -> Examination:
    """The `examination` with a person's decisions, which hold whatever cases another model raises."""
    if not review.is_edited:
        return examination

    def frames(mark: Mark) -> Pair:
        start, end = mark.span.frames
        return min(start, examination.frames - 2), min(end, examination.frames - 1)

    decided = [mark for mark in review.marks if mark.is_checked or review.is_finished]
    labels = [mark for mark in decided if not mark.is_ignored]
    dropped = [frames(mark) for mark in review.deleted]
    settled = [*dropped, *map(frames, decided)]

    def is_overruled(case: Case) -> bool:
        return review.is_finished or any(_share_a_step(span, case.span) or span == case.given for span in settled)

    overruled = [case for case in examination.cases if is_overruled(case)]
    cases = [case for case in examination.cases if not is_overruled(case)]
    for mark in labels:
        span = frames(mark)
        old = next((case for case in overruled if _share_a_step(span, case.span) or span == case.given), None)
        overruled = [case for case in overruled if case is not old]
        cases.append(Case.reviewed(old, span, "accepted", mark.span.transition_type or plain_family(span)))
    cases += [Case.reviewed(case, case.span, "rejected", case.family) for case in overruled]
    kept_ignore: Sequence[Pair] = [] if review.is_finished else [s for s in examination.ignore if s not in settled]
    times = {frame: time for m in decided for frame, time in zip(frames(m), (m.span.start_time, m.span.end_time))}
    changes = {
        "cases": sorted(cases, key=lambda case: case.span),
        "ignore": sorted([*kept_ignore, *(frames(mark) for mark in decided if mark.is_ignored)]),
        "is_finished": review.is_finished,
        "seconds_of": times | examination.seconds_of,
    }
    return examination.model_copy(update=changes)
