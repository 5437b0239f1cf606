"""What the page of `engine inspect` shows of a dataset, or of videos with their labels."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.reports.filmstrip import Strip
from engine.reports.page import counts, histogram
from trainer.scoring.comparison import Compared, compare, toucher
from trainer.scoring.mistakes import SLACK_SECONDS, mistakes_in
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset
from transitions.dataset.record import TIER_NAMES
from transitions.labels import Segment, VideoLabels

_STATUSES = ("miss", "false alarm", "found")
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
    starts, ends = (segments.field(name).to_numpy() for name in ("start_time", "end_time"))
    types = segments.field("transition_type")
    strips = []
    for position in spread(
        types.dictionary_encode().indices.to_numpy() * 8 + index["tier"].to_numpy()[owners], samples
    ):
        row, segment = dataset.row(owners[position]), Segment(**segments[position].as_py())
        strips.append(
            Strip(row, {"label": segment}, {"name": row["key"], "type": segment.transition_type, "tier": row["tier"]})
        )
    strips.sort(key=lambda strip: (strip.facts["type"], strip.facts["name"]))
    durations = index["duration"].to_numpy()
    charts = [
        counts("Transitions by effect", _tally(types)),
        counts(
            "Videos by tier", {f"{tier} {TIER_NAMES[tier]}": count for tier, count in _tally(index["tier"]).items()}
        ),
        counts("Videos by split", _tally(index["split"])),
        counts("Videos by source", _tally(index["source"])),
        counts("Disturbances (not labelled)", _tally(pc.list_flatten(index["disturbances"]))),
        histogram("Transition length", ends - starts),
        histogram("Time between transitions", (starts[1:] - ends[:-1])[owners[1:] == owners[:-1]]),
        histogram("Video length", durations),
    ]
    return {"summary": _summary(len(index), len(segments), durations.sum()), "charts": charts}, strips


def _summary(videos: int, transitions: int, seconds: float) -> str:
    return f"{videos:,} videos, {transitions:,} transitions, {seconds / 3600:,.2f} hours."


def _outcomes(video: Compared) -> Iterator[tuple[str, dict[str, Segment]]]:
    found = toucher(video.predicted, SLACK_SECONDS)
    for segment in video.true:
        match = found(segment)
        yield ("found", {"truth": segment, "predicted": match}) if match else ("miss", {"truth": segment})
    yield from (("false alarm", {"predicted": segment}) for segment in mistakes_in(video).false_alarms)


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
    chosen: list[Strip] = []
    for wanted in ((*_STATUSES[:2], ""), _STATUSES[2:]):
        group = [strip for strip in strips if strip.facts["status"] in wanted]
        picks = spread([strip.facts["status"] + strip.facts["type"] for strip in group], samples - len(chosen))
        chosen += (group[position] for position in sorted(picks))
    segments = [segment for labels in truth.values() for segment in labels.segments]
    durations = [labels.duration or 0 for labels in truth.values()]
    charts = [
        counts("Outcomes, within 0.1 s", Counter(status for _, status, _ in entries if status)),
        counts("Transitions by type", (segment.transition_type or "untyped" for segment in segments)),
        histogram("Transition length", [abs(segment.end_time - segment.start_time) for segment in segments]),
        histogram("Video length", durations),
    ]
    return {"summary": _summary(len(truth), len(segments), sum(durations)), "charts": charts}, chosen
