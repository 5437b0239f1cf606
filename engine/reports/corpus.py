"""What the page of `engine inspect` shows of a corpus: `detect`'s rows, or a folder of clips."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import Any

from engine.reports.filmstrip import Strip
from engine.reports.page import counts
from transitions.corpus.entries import Entry
from transitions.labels import Segment

_NEAR = (0.25, 0.75)
_GROUPS = ("near the threshold", "flagged", "passed", "failed")
_MOST_FAILED = 10


def corpus_page(entries: Iterable[Entry], samples: int) -> tuple[dict[str, Any], list[Strip], list[dict[str, Any]]]:
    """Counts over all the `entries`, whose columns are a result's; up to `samples` filmstrips; and some failures."""
    rng, chosen = Random(0), {group: list[Entry]() for group in _GROUPS}
    sizes, statuses, types, tenths = Counter[str](), Counter[str](), Counter[str](), Counter[int]()
    for entry in entries:
        group = _group_of(entry.columns)
        sizes[group] += 1
        statuses[entry.columns.get("status") or "ok"] += 1
        types.update(segment.get("transition_type") or "untyped" for segment in entry.columns.get("segments") or ())
        if group != "failed":
            tenths[min(9, int(10 * _score(entry.columns)))] += 1
        if len(chosen[group]) < samples:  # a reservoir: every row is as likely to be shown
            chosen[group].append(entry)
        elif (place := rng.randrange(sizes[group])) < samples:
            chosen[group][place] = entry
    failed = [
        {"name": e.path, "type": "failed", "status": "failed", "error": e.columns.get("error")}
        for e in chosen.pop("failed")[:_MOST_FAILED]
    ]
    turns = sorted(
        (turn, _GROUPS.index(group), group, e)
        for group, own in chosen.items()
        for turn, e in enumerate(rng.sample(own, len(own)))
    )
    strips = [_strip(entry, group) for _, _, group, entry in sorted(turns[:samples], key=lambda turn: turn[1])]
    bars = [[f"{tenth / 10:g} to {(tenth + 1) / 10:g}", tenths[tenth]] for tenth in range(10)]
    charts = [
        counts("Videos", sizes),
        counts("Status", statuses),
        {"title": "Score", "bars": bars},
        counts("Transitions by type", types),
    ]
    summary = (
        f"{sizes.total():,} videos, {types.total():,} transitions. The filmstrips are a random sample of each group."
    )
    return {"summary": summary, "charts": charts}, strips, failed


def _score(row: dict[str, Any]) -> float:
    return float(row.get("score") or 0)


def _group_of(row: dict[str, Any]) -> str:
    if row.get("status") == "failed":
        return "failed"
    if _NEAR[0] <= _score(row) <= _NEAR[1]:
        return "near the threshold"
    return "flagged" if row.get("segments") else "passed"


def _strip(entry: Entry, group: str) -> Strip:
    """A video's surest transition, or if it has none, frames from all through it."""
    row = entry.columns
    segments = [Segment(**segment) for segment in row.get("segments") or ()]
    facts = {"name": entry.path, "status": group, "note": f"score {_score(row):.2f}"}
    if segments:
        surest = max(segments, key=lambda segment: segment.score or 0)
        note = f"{facts['note']}, {len(segments)} found"
        return Strip(
            entry.place, {"detected": surest}, facts | {"type": surest.transition_type or "untyped", "note": note}
        )
    seconds = float(row["duration"]) if "status" in row else float(row["source_end"]) - float(row["source_start"])
    whole = Segment(start_time=0, end_time=seconds)
    return Strip(
        entry.place,
        {"whole video": whole},
        facts | {"type": "none"},
        context_frames=0,
        inside_frames=1,
        spread_frames=8,
    )
