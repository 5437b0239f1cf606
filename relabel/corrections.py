"""A corrections file: the decisions made on the review page."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator

from relabel.cases import Case, plain_family
from relabel.public import Pair
from transitions.config import describe
from transitions.errors import InputError
from transitions.files import read_json, write_json


class Decision(BaseModel):
    split: str
    video: str
    proposed: Pair
    """The span that the page showed, which names the case."""
    verdict: Literal["accept", "reject"]
    span: tuple[NonNegativeInt, NonNegativeInt]

    @model_validator(mode="after")
    def _is_forward(self) -> Self:
        if self.span[0] >= self.span[1]:
            raise ValueError("a span's end must come after its start")
        return self


class Corrections(BaseModel):
    format_version: Literal[1] = 1
    dataset: str
    """Identifies the labels and videos that were reviewed."""
    decisions: list[Decision] = []

    @classmethod
    def read(cls, path: Path, dataset: str) -> Self:
        try:
            corrections = cls.model_validate(read_json(path))
        except ValidationError as error:
            raise InputError(path, f"not a corrections file: {describe(error)}") from None
        if corrections.dataset != dataset:
            raise InputError(path, "these corrections were made for other labels or videos")
        return corrections

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump())

    def updated(self, newer: Iterable[Decision]) -> Self:
        latest = {(each.split, each.video, each.proposed): each for each in (*self.decisions, *newer)}
        return self.model_copy(update={"decisions": [latest[key] for key in sorted(latest)]})

    def by_video(self) -> Mapping[tuple[str, str], list[Decision]]:
        grouped = defaultdict(list)
        for decision in self.decisions:
            grouped[decision.split, decision.video].append(decision)
        return grouped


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
                case.action, case.reason = "merged", "inside a span accepted in review"
        given, proposed = old.given if old else None, decision.proposed
        result.append(
            Case(
                given=given,
                span=span,
                action="accepted" if accepted else "rejected",
                reason="review",
                family=family,
                proposed=proposed,
            )
        )
    return sorted(result, key=lambda case: case.span)
