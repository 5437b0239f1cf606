"""One video from its given labels to its final cases."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from relabel import corrections
from relabel.audit import frame_pairs, nearest_frames
from relabel.cases import Case, plain_family
from relabel.evidence import gather_evidence
from relabel.public import Finding, Pair, PublicVideo
from relabel.reconcile import reconcile
from trainer.models.compact.detector import CompactDetector
from transitions.labels import Segment, VideoLabels

_HARMLESS_FRAME_COUNT_ERROR = 2


class Labelling(NamedTuple):
    segments: Sequence[tuple[Pair, str | None]]
    """Each with its family."""
    unknown: Sequence[Pair]
    """Spans to ignore, besides the dataset's own."""


class Examination(BaseModel):
    cases: list[Case]
    ignore: list[Pair]
    """The dataset's own ignore spans."""
    frames: int
    duration: float
    fps: tuple[int, int]
    best_tier: int
    """The best that its clips can reach without a review."""
    findings: list[Finding]
    damage: list[str] = []
    is_finished: bool = False
    """A person has been through it from end to end."""
    seconds_of: dict[int, float]
    """The times of the frames that its spans end on."""

    def segment(self, span: Pair, family: str | None = None) -> Segment:
        start_time, end_time = (self.seconds_of[frame] for frame in span)
        return Segment(
            start_time=start_time, end_time=end_time, start_frame=span[0], end_frame=span[1], transition_type=family
        )

    def entry(self, labelling: Labelling) -> VideoLabels:
        """As an entry of a label file, with the dataset's own ignore spans."""
        ignore = [self.segment(span) for span in sorted([*self.ignore, *labelling.unknown])]
        segments = [self.segment(span, family) for span, family in labelling.segments]
        return VideoLabels(duration=self.duration, segments=segments, ignore=ignore, damage=self.damage)

    @property
    def repaired(self) -> Labelling:
        """The labels as the detector would have them."""
        unknown = [case.span for case in self.cases if case.is_unknown]
        return Labelling([(case.span, case.family) for case in self.cases if case.is_label], unknown)

    def published(self, video: PublicVideo) -> Labelling:
        """The labels that the dataset gets. A held-out split is what detectors are judged by, so ours has no say."""
        if not video.is_held_out:
            return self.repaired
        answers = [(case.answer, case) for case in self.cases if case.answer]
        segments = [(span, case.family if span == case.span else plain_family(span)) for span, case in answers]
        return Labelling(
            sorted(segments), [(0, self.frames - 1)] if video.spans is None and not self.is_finished else []
        )

    @property
    def given(self) -> Labelling:
        return Labelling([(span, None) for span in sorted(case.given for case in self.cases if case.given)], [])


def examine(video: PublicVideo, decisions: Sequence[corrections.Decision], detector: CompactDetector) -> Examination:
    """Weighs the labels of `video` against what `detector` sees in it, and applies a person's `decisions`."""
    assert video.path
    evidence = gather_evidence(video.path, detector)
    times, frames = evidence.times, len(evidence.times) - 1
    findings = [Finding(video.name, "damaged video", "; ".join(evidence.damage[:3]))] if evidence.damage else []
    labels = frame_pairs(video, times, float(evidence.fps) if evidence.damage else None, findings)
    ends = (nearest_frames(span, times) if video.unit == "seconds" else span for span in video.ignore)
    ignore = [(min(int(min(span)), frames - 1), min(int(max(span)), frames - 1)) for span in ends]
    is_complete = video.complete and video.spans is not None
    cases = corrections.apply(decisions, reconcile(labels, evidence, ignore, is_complete=is_complete), frames)
    other_version = abs((video.frame_count or frames) - frames) > _HARMLESS_FRAME_COUNT_ERROR
    doubtful = not is_complete or bool(evidence.damage) or other_version
    spans = [(0, frames - 1), *ignore, *(span for case in cases for span in (case.span, case.given) if span)]
    return Examination(
        cases=cases,
        ignore=ignore,
        frames=frames,
        duration=times[-1],
        fps=evidence.fps.as_integer_ratio(),
        best_tier=3 if doubtful else 1,
        findings=findings,
        damage=evidence.damage,
        seconds_of={frame: times[frame] for span in spans for frame in span},
    )
