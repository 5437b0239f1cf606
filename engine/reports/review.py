"""The review page of a relabelled dataset."""

from collections.abc import Sequence

from engine.reports.filmstrip import Strip, draw_strips
from engine.reports.page import counts, format_page
from relabel.clips import Examined, tier_of
from relabel.review import Queued, open_cases
from transitions.dataset.record import TIER_NAMES

_CONTEXT_FRAMES = 4


def _strip(queued: Queued) -> Strip:
    (video, content, examination, _), case = queued
    assert video.path
    spans = {role: examination.segment(span) for role, span in (("new", case.span), ("given", case.given)) if span}
    facts = {
        "name": video.name,
        "split": video.split,
        "fingerprint": content.fingerprint,
        "proposed": case.span,
        "type": case.family,
        "tier": case.tier,
        "status": case.action,
        "note": case.reason,
    }
    return Strip(video.path, spans, facts, _CONTEXT_FRAMES, _CONTEXT_FRAMES)


def review_page(
    source: str, snapshot_id: str, examined: Sequence[Examined], most_cases: int, workers: int | None
) -> str:
    """The first `most_cases` open cases of the `examined` videos. Saved corrections will name `snapshot_id`."""
    queue = open_cases(examined)
    chosen = sorted(queue[:most_cases], key=lambda queued: -queued.case.tier)
    summary = (
        f"{len(chosen):,} of {len(queue):,} open cases, the disputed ones first. "
        "Save your decisions, then run `engine relabel --corrections FILE` with this folder as --out. "
        "The page then shows the next cases."
    )
    tiers = (tier_of(each.examination, clip) for each in examined for clip in each.clips)
    charts = [
        counts("Labels by action", (case.action for each in examined for case in each.examination.cases)),
        counts("Clips by tier", (f"{tier} {TIER_NAMES[tier]}" for tier in tiers)),
    ]
    strips = draw_strips(list(map(_strip, chosen)), None, workers)
    data = {"title": f"Review of {source}", "summary": summary, "charts": charts, "strips": strips}
    return format_page(data | {"dataset": snapshot_id}, ["review.js"])
