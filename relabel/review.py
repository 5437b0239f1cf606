"""Which cases a person should look at first."""

from collections.abc import Sequence
from typing import NamedTuple

from relabel.cases import Case
from relabel.clips import Examined, cases_in, tier_of


class Queued(NamedTuple):
    examined: Examined
    case: Case


def open_cases(examined: Sequence[Examined]) -> list[Queued]:
    """Doubts clip by clip, worst first, since a clip rises only when all of its doubts are settled. Then repairs."""
    clips = [(each, clip) for each in examined for clip in each.clips]
    clips.sort(key=lambda entry: -tier_of(entry[0].examination, entry[1]))
    queue = [Queued(each, case) for each, clip in clips for case in cases_in(each.examination, clip)]
    doubts = [queued for queued in queue if queued.case.tier > 2]
    repairs = [queued for queued in queue if queued.case.tier == 2 and queued.case.is_label]
    return doubts + repairs
