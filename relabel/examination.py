"""One video from its given labels to its final cases."""

from collections.abc import Sequence

from pydantic import BaseModel

from relabel import corrections
from relabel.audit import frame_pairs, nearest_frames
from relabel.cases import Case
from relabel.evidence import gather_evidence
from relabel.public import Finding, Pair, PublicVideo
from relabel.reconcile import reconcile
from trainer.compact.detector import CompactDetector
from transitions.labels import Segment, VideoLabels

_HARMLESS_FRAME_COUNT_ERROR = 2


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
    seconds_of: dict[int, float]
    """The times of the frames that its spans end on."""

    def segment(self, span: Pair, family: str | None = None) -> Segment:
        start_time, end_time = (self.seconds_of[frame] for frame in span)
        return Segment(
            start_time=start_time, end_time=end_time, start_frame=span[0], end_frame=span[1], transition_type=family
        )

    @property
    def unknown(self) -> list[Pair]:
        return sorted([*self.ignore, *(case.span for case in self.cases if case.is_unknown)])

    @property
    def labels(self) -> VideoLabels:
        segments = [self.segment(case.span, case.family) for case in self.cases if case.is_label]
        return VideoLabels(duration=self.duration, segments=segments, ignore=list(map(self.segment, self.unknown)))

    @property
    def given_labels(self) -> VideoLabels:
        segments = list(map(self.segment, sorted(case.given for case in self.cases if case.given)))
        return VideoLabels(duration=self.duration, segments=segments, ignore=list(map(self.segment, self.ignore)))


def examine(video: PublicVideo, decisions: Sequence[corrections.Decision], detector: CompactDetector) -> Examination:
    assert video.path
    evidence = gather_evidence(video.path, detector)
    times, frames = evidence.times, len(evidence.times) - 1
    findings = [Finding(video.name, "damaged video", "; ".join(evidence.damage[:3]))] if evidence.damage else []
    labels = frame_pairs(video, times, float(evidence.fps) if evidence.damage else None, findings)
    cases = corrections.apply(decisions, reconcile(labels, evidence), frames)
    ends = (sorted(min(frame, frames - 1) for frame in nearest_frames(span, times)) for span in video.ignore_seconds)
    ignore = [(start, end) for start, end in ends]
    other_version = abs((video.frame_count or frames) - frames) > _HARMLESS_FRAME_COUNT_ERROR
    doubtful = video.spans is None or not video.complete or bool(evidence.damage) or other_version
    spans = [*ignore, *(span for case in cases for span in (case.span, case.given) if span)]
    return Examination(
        cases=cases,
        ignore=ignore,
        frames=frames,
        duration=times[-1],
        fps=evidence.fps.as_integer_ratio(),
        best_tier=3 if doubtful else 1,
        findings=findings,
        seconds_of={frame: times[frame] for span in spans for frame in span},
    )
