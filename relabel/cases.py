"""A case: one label or one finding, what was done with it, and why."""

from typing import Literal, Self

from pydantic import BaseModel

from relabel.public import Pair

Action = Literal[
    "kept", "moved", "resized", "merged", "unconfirmed", "added", "suspected", "disputed", "accepted", "rejected"
]

_TIERS: dict[Action, int] = {
    "kept": 1,
    **dict.fromkeys(("moved", "resized", "merged"), 2),
    **dict.fromkeys(("unconfirmed", "added", "suspected"), 3),
    "disputed": 4,
}
OVERRULED = "inside a span accepted in review"


class Case(BaseModel):
    given: Pair | None
    span: Pair
    action: Action
    reason: str
    family: str
    proposed: Pair | None = None
    """After a review: the span that was reviewed."""
    evidence_tier: int | None = None
    """After a review: its tier before. Settling one case says nothing of the footage around it."""

    @classmethod
    def reviewed(cls, old: Case | None, span: Pair, action: Action, family: str, proposed: Pair | None = None) -> Self:
        """A person's decision on the `old` case, or with None on a place that had none."""
        given, tier = (old.given, old.tier) if old else (None, _TIERS["added"])
        return cls(
            given=given, span=span, action=action, reason="review", family=family, proposed=proposed, evidence_tier=tier
        )

    @property
    def tier(self) -> int:
        return self.evidence_tier or _TIERS[self.action]

    @property
    def is_label(self) -> bool:
        return self.action not in ("merged", "rejected") and not self.is_unknown

    @property
    def is_unknown(self) -> bool:
        """Taught neither as a transition nor as none."""
        return self.action in ("suspected", "disputed")

    @property
    def answer(self) -> Pair | None:
        """The transition according to a person, or else to the dataset. The detector has no say in it."""
        if self.is_reviewed:
            return self.span if self.action == "accepted" else None
        return None if self.reason == OVERRULED else self.given

    @property
    def is_reviewed(self) -> bool:
        return self.action in ("accepted", "rejected")


def plain_family(span: Pair) -> str:
    return "cut" if span[1] - span[0] == 1 else "gradual"
