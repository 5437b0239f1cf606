"""What the page of `engine inspect` shows of a dataset, or of videos with their labels."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.reports.filmstrip import Strip
from engine.reports.page import counts, histogram
from trainer.scoring import std
from trainer.scoring.comparison import Compared, compare, ends, toucher
from trainer.scoring.mistakes import SLACK_SECONDS
from trainer.scoring.spans import Span, Spans
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset
from transitions.dataset.record import TIER_NAMES
from transitions.effects import family_of
from transitions.errors import InputError
from transitions.labels import Segment, VideoLabels

_STATUSES = ("miss", "false alarm", "found")
_MOST_ERRORS = 1000
Page = tuple[dict[str, Any], list[Strip]]


def spread(groups: Sequence[Hashable] | np.ndarray, count: int) -> list[int]:
    """A fixed random choice of positions that takes from every group in turn, so that rare ones show."""
    order = np.random.default_rng(0).permutation(len(groups))
    _, codes, sizes = np.unique(np.asarray(groups)[order], return_inverse=True, return_counts=True)
    turns = np.empty(len(order), int)
    turns[np.argsort(codes, kind="stable")] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return [int(position) for position in order[np.argsort(turns, kind="stable")[:count]]]


def _tally(column: pa.ChunkedArray | pa.Array) -> dict[Any, int]:
    return {entry["values"]: entry["counts"] for entry in column.value_counts().to_pylist()}


def dataset_page(dataset: Dataset, samples: int) -> Page:
    """Counts over the whole of `dataset`, and up to `samples` filmstrips."""
    index = dataset.index
    segments = pc.list_flatten(index["segments"]).combine_chunks()
    owners = pc.list_parent_indices(index["segments"]).to_numpy()
    starts, stops = (segments.field(name).to_numpy() for name in ("start_time", "end_time"))
    types = segments.field("transition_type")
    strips = []
    for position in spread(
        types.dictionary_encode().indices.to_numpy() * 8 + index["tier"].to_numpy()[owners], samples
    ):
        row, segment = dataset.row(owners[position]), Segment(**segments[position].as_py())
        facts = {"name": _name(dataset, row), "type": segment.transition_type or "untyped", "tier": row["tier"]}
        strips.append(
            Strip(row, {"label": segment}, facts | {"family": _family(segment.transition_type, row["source"])})
        )
    strips.sort(key=lambda strip: (strip.facts["type"], strip.facts["name"]))
    durations = index["duration"].to_numpy()
    families: Counter[str] = Counter()
    kinds = pa.table({"type": types, "source": index["source"].take(owners)})
    for kind in kinds.group_by(["type", "source"], use_threads=False).aggregate([([], "count_all")]).to_pylist():
        families[_family(kind["type"], kind["source"])] += kind["count_all"]
    charts = [
        counts("Transitions by family", families),
        counts("Transitions by effect", _tally(types)),
        counts(
            "Videos by tier", {f"{tier} {TIER_NAMES[tier]}": count for tier, count in _tally(index["tier"]).items()}
        ),
        counts("Videos by split", _tally(index["split"])),
        counts("Videos by source", _tally(index["source"])),
        counts("Disturbances (not labelled)", _tally(pc.list_flatten(index["disturbances"]))),
        histogram("Transition length", stops - starts),
        histogram("Time between transitions", (starts[1:] - stops[:-1])[owners[1:] == owners[:-1]]),
        histogram("Video length", durations),
    ]
    summary = f"{_summary(len(index), len(segments), durations.sum())} {_sample(len(strips), len(segments))}"
    return {"summary": summary, "charts": charts}, strips


def _family(effect: str | None, source: str) -> str:
    """Only synthetic labels name an effect."""
    return (family_of(effect) if source == "synth" else None) or effect or "untyped"


def _name(dataset: Dataset, row: Row) -> str:
    """A relabelled clip's key says nothing of where it came from."""
    if row["source"] != "synth":
        with suppress(InputError):
            use = dataset.record(row).shots[0]
            return f"{use.file} from {use.start_time:.1f} s ({row['key']})"
    return str(row["key"])


def _sample(shown: int, total: int) -> str:
    if shown == total:
        return ""
    return f"The filmstrips are a sample of {shown:,} from {total:,}, in which rare types are as common as the rest."


def _summary(videos: int, transitions: int, seconds: float) -> str:
    return f"{videos:,} videos, {transitions:,} transitions, {seconds / 3600:,.2f} hours."


def _outcomes(video: Compared) -> Iterator[tuple[str, dict[str, Segment]]]:
    """As `engine eval` counts at a tolerance of 0.1 s: spans are widened, merged, and paired where they touch."""
    sides = (video.true, video.predicted)
    true, predicted = (std.prepare(map(ends, side), video.duration, SLACK_SECONDS) for side in sides)
    true_at, predicted_at = map(toucher, sides)

    def within(finder: Callable[[Segment], Segment | None], span: Span, side: list[Segment]) -> Segment:
        return finder(Segment(start_time=span[0], end_time=span[1])) or side[-1]  # one that lies past the video's end

    partners: dict[int, int] = {}
    used: set[int] = set()
    for guess, truth in np.column_stack(Spans.of([true]).pairs_with(Spans.of([predicted]))).tolist():
        if truth not in partners and guess not in used:
            partners[truth] = guess
            used.add(guess)
    for number, span in enumerate(true):
        spans = {"truth": within(true_at, span, video.true)}
        if number in partners:
            spans["predicted"] = within(predicted_at, predicted[partners[number]], video.predicted)
        yield "found" if number in partners else "miss", spans
    for number in (number for number in range(len(predicted)) if number not in used):
        yield "false alarm", {"predicted": within(predicted_at, predicted[number], video.predicted)}


def labels_page(
    truth: Mapping[str, VideoLabels],
    predicted: Mapping[str, VideoLabels] | None,
    videos: Mapping[str, Path | Row],
    samples: int,
) -> Page:
    """Counts of the `truth`, and up to `samples` filmstrips from `videos`. With `predicted`, errors come first."""
    if predicted is None:
        entries = [(name, "", {"label": segment}) for name, labels in truth.items() for segment in labels.segments]
    else:
        entries = [
            (name, *outcome) for name, video in compare(truth, predicted).items() for outcome in _outcomes(video)
        ]
    strips = []
    for name, status, spans in entries:
        main, video = next(iter(spans.values())), videos[name]
        facts = {"name": name, "status": status, "type": main.transition_type or "untyped"}
        facts |= {"note": "" if main.score is None else f"score {main.score:.2f}"}
        strips.append(Strip(video, spans, facts | ({} if isinstance(video, Path) else {"tier": video["tier"]})))
    errors = [strip for strip in strips if strip.facts["status"] in _STATUSES[:2]]
    others = [strip for strip in strips if strip.facts["status"] not in _STATUSES[:2]]
    chosen: list[Strip] = []
    for group, most in ((errors, max(samples, _MOST_ERRORS) if samples else 0), (others, samples - len(errors))):
        picks = spread([strip.facts["status"] + strip.facts["type"] for strip in group], max(0, most))
        chosen += (group[position] for position in sorted(picks))
    shown_errors = sum(strip.facts["status"] in _STATUSES[:2] for strip in chosen)
    sample = _sample(len(chosen) - shown_errors, len(others))
    if predicted is not None:
        sample = f"{shown_errors:,} of the {len(errors):,} errors are drawn. {sample}"
    segments = [segment for labels in truth.values() for segment in labels.segments]
    durations = [labels.duration or 0 for labels in truth.values()]
    charts = [
        counts("Outcomes, at a tolerance of 0.1 s", Counter(status for _, status, _ in entries if status)),
        counts("Transitions by type", (segment.transition_type or "untyped" for segment in segments)),
        histogram("Transition length", [abs(segment.end_time - segment.start_time) for segment in segments]),
        histogram("Video length", durations),
    ]
    return {"summary": f"{_summary(len(truth), len(segments), sum(durations))} {sample}", "charts": charts}, chosen
