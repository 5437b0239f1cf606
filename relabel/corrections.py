"""A corrections file: the decisions made on the review page of release 0.1.0."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator

from relabel.cases import OVERRULED, Case, plain_family
from relabel.public import Pair, PublicVideo
from transitions.dataset.leaks import shared_footage
from transitions.errors import InputError
from transitions.io.config import describe
from transitions.io.files import digest, read_json
from transitions.sources.fingerprint import short

Snapshot = Mapping[str, str]
"""A dataset's videos at one time: the fingerprint for each "<split>/<id>"."""


class Decision(BaseModel):
    split: str
    video: str
    fingerprint: str = ""
    """Of the video. A decision holds for that content alone."""
    proposed: Pair
    """The span that the page showed, which names the case."""
    verdict: Literal["accept", "reject"]
    span: tuple[NonNegativeInt, NonNegativeInt]

    @property
    def key(self) -> str:
        return f"{self.split}/{self.video}"

    @model_validator(mode="after")
    def _is_forward(self) -> Self:
        if self.span[0] >= self.span[1]:
            raise ValueError("a span's end must come after its start")
        return self


class Corrections(BaseModel):
    format_version: Literal[1, 2] = 2
    dataset: str
    """Names the `Snapshot` that was reviewed."""
    decisions: list[Decision] = []


def snapshot_id(videos: Iterable[tuple[PublicVideo, str]]) -> str:
    """A name for some videos, given with their fingerprints, and their labels."""
    return digest([(v.split, v.name, v.spans, v.unit, v.frame_count, short(fingerprint)) for v, fingerprint in videos])


def read_decisions(path: Path, snapshots: Mapping[str, Snapshot], known_keys: Container[str]) -> list[Decision]:
    """The decisions of a corrections file, each with the fingerprint of its video.

    Args:
        path: The file.
        snapshots: By id, the videos that the dataset has now and has had. Version 1 gives no fingerprints itself.
        known_keys: Of the videos that the dataset names, missing ones too.
    """
    try:
        corrections = Corrections.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError(path, f"not a corrections file: {describe(error)}") from None
    reviewed = snapshots.get(corrections.dataset, {})
    seen = {fingerprint for snapshot in snapshots.values() for fingerprint in snapshot.values()}
    if not reviewed and not shared_footage(seen, [decision.fingerprint for decision in corrections.decisions]):
        raise InputError(path, "these corrections were made for other labels or videos")
    for decision in corrections.decisions:
        decision.fingerprint = decision.fingerprint or reviewed.get(decision.key, "")
        is_known = decision.key in known_keys or any(decision.key in snapshot for snapshot in snapshots.values())
        if not (decision.fingerprint and is_known):
            raise InputError(path, f"the {decision.split} split has no video '{decision.video}'")
    return corrections.decisions


def latest(decisions: Iterable[Decision]) -> list[Decision]:
    """Of several `decisions` on one case, the last counts."""
    by_case = {(each.split, each.video, short(each.fingerprint), each.proposed): each for each in decisions}
    return [by_case[case] for case in sorted(by_case)]


def by_video(decisions: Iterable[Decision], videos: Snapshot) -> dict[str, list[Decision]]:
    """The `decisions` on each of `videos`, by key. One on a video that is missing or has been replaced is left out."""
    grouped = defaultdict(list)
    for decision in decisions:
        if videos.get(decision.key, "").startswith(decision.fingerprint):
            grouped[decision.key].append(decision)
    return dict(grouped)


def apply(decisions: Sequence[Decision], cases: Sequence[Case], frames: int) -> list[Case]:
    """A decision holds even if another model no longer raises its case."""
    result = list(cases)
    for decision in decisions:
        span = (min(decision.span[0], frames - 2), min(decision.span[1], frames - 1))
        old = next((case for case in result if case.span == decision.proposed and not case.is_reviewed), None)
        accepted = decision.verdict == "accept"
        family = old.family if old and plain_family(old.span) == plain_family(span) else plain_family(span)
        result = [case for case in result if case is not old]
        for case in result:
            if accepted and not case.is_reviewed and max(case.span[0], span[0]) < min(case.span[1], span[1]):
                case.evidence_tier = case.tier
                case.action, case.reason = "merged", OVERRULED
        result.append(Case.reviewed(old, span, "accepted" if accepted else "rejected", family, decision.proposed))
    return sorted(result, key=lambda case: case.span)
