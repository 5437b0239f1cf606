"""The review page of a relabelled dataset."""

from collections.abc import Sequence
from pathlib import Path

from engine.pages.filmstrip import Strip, draw_strips
from engine.pages.page import counts, write_page
from engine.relabelled_clips import Examined
from relabel.cases import Case
from relabel.clips import cases_in, tier_of
from transitions.dataset.record import TIER_NAMES

_CONTEXT_FRAMES = 4


def _strip(examined: Examined, case: Case) -> Strip:
    video, examination = examined.video, examined.examination
    assert video.path
    spans = {role: examination.segment(span) for role, span in (("new", case.span), ("given", case.given)) if span}
    facts = {"name": video.name, "split": video.split, "proposed": case.span, "type": case.family}
    facts |= {"tier": case.tier, "status": case.action, "note": case.reason}  # type: ignore[dict-item]
    return Strip(video.path, spans, facts, _CONTEXT_FRAMES, _CONTEXT_FRAMES)


def write_review_page(
    path: Path,
    title: str,
    dataset: str,
    examined: Sequence[Examined],
    most_cases: int,
    workers: int | None,
) -> None:
    clips = [(tier_of(each.examination, clip), each, clip) for each in examined for clip in each.clips]
    # Clip by clip, worst first, since a clip rises only when all of its doubts are settled. Repairs come last.
    queue = [
        (each, case)
        for _, each, clip in sorted(clips, key=lambda clip: -clip[0])
        for case in cases_in(each.examination, clip)
    ]
    doubts = [entry for entry in queue if entry[1].tier > 2]
    repairs = [entry for entry in queue if entry[1].tier == 2 and entry[1].is_label]
    chosen = sorted([*doubts, *repairs][:most_cases], key=lambda entry: -entry[1].tier)
    summary = (
        f"{len(chosen):,} of {len(doubts) + len(repairs):,} open cases, the disputed ones first. "
        "Save your decisions, then run `engine relabel --corrections FILE` with this folder as --out. "
        "The page then shows the next cases."
    )
    charts = [
        counts("Labels by action", (case.action for _, case in queue)),
        counts("Clips by tier", (f"{tier} {TIER_NAMES[tier]}" for tier, _, _ in clips)),
    ]
    strips = draw_strips([_strip(*entry) for entry in chosen], None, workers)
    write_page(
        path,
        {"title": f"Review of {title}", "summary": summary, "charts": charts, "strips": strips, "dataset": dataset},
        ["review.js"],
    )
