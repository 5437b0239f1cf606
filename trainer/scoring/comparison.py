"""Truth and predictions side by side, and the measures that the STD metric lacks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from trainer.scoring import std
from trainer.scoring.std import TOLERANCES, Counts, Scores, Span, SpanIndex
from transitions.errors import UsageError
from transitions.labels import Segment, VideoLabels

IOU_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
LENGTH_CLASSES = ("cut", "normal", "long")
BENCHMARK_FPS = 25
_BOOTSTRAP_DRAWS = 1000


def ends(segment: Segment) -> Span:
    return min(segment.start_time, segment.end_time), max(segment.start_time, segment.end_time)


def toucher(segments: Iterable[Segment], slack_seconds: float = 0.0) -> Callable[[Segment], Segment | None]:
    """A function that gives the first of these segments to touch the one passed to it."""
    ordered = sorted(segments, key=ends)
    index = SpanIndex([ends(segment) for segment in ordered])

    def first(segment: Segment) -> Segment | None:
        start, end = ends(segment)
        return next((ordered[number] for number in index.touching(start - slack_seconds, end + slack_seconds)), None)

    return first


@dataclass(frozen=True)
class Compared:
    """One video."""

    true: list[Segment]
    predicted: list[Segment]
    duration: float


def compare(
    truth: Mapping[str, VideoLabels], predictions: Mapping[str, VideoLabels], ignored_types: Collection[str] = ()
) -> dict[str, Compared]:
    """Pairs the videos by id, and drops predictions that touch an ignored span and no true transition."""
    require_same_ids(truth, predictions)
    compared = {}
    for name in sorted(truth):
        labels, predicted = truth[name], predictions[name].segments
        true = [segment for segment in labels.segments if segment.transition_type not in ignored_types]
        if ignore := [*labels.ignore, *(s for s in labels.segments if s.transition_type in ignored_types)]:
            ignored, real = toucher(ignore), toucher(true)
            predicted = [segment for segment in predicted if real(segment) or not ignored(segment)]
        if not labels.complete:  # nobody knows whether the others are false
            predicted = list(filter(toucher(true), predicted))
        duration = predictions[name].duration if labels.duration is None else labels.duration
        if duration is None:
            raise UsageError(f"the video '{name}' has no duration in either label file")
        compared[name] = Compared(true, predicted, duration)
    return compared


def require_same_ids(truth: Collection[str], predictions: Collection[str]) -> None:
    faults = [
        f"{len(names)} only in the {side} ({', '.join(map(repr, names[:5]))}{', ...' if names[5:] else ''})"
        for side, own, other in (("truth", truth, predictions), ("predictions", predictions, truth))
        if (names := sorted(set(own) - set(other)))
    ]
    if faults:
        raise UsageError(f"the video ids do not match: {'; '.join(faults)}")


def count_all(videos: Iterable[Compared]) -> np.ndarray:
    """Of shape (videos, tolerances, counts)."""
    sides = ((list(map(ends, video.true)), list(map(ends, video.predicted)), video.duration) for video in videos)
    counts = (std.count(*each, tolerance) for each in sides for tolerance in TOLERANCES)
    return np.fromiter(chain.from_iterable(counts), float).reshape(-1, len(TOLERANCES), len(Counts._fields))


def rows_of(totals: np.ndarray, fps: float | None = None) -> list[Scores]:
    return [std.scores(Counts(*counts), fps) for counts in totals.tolist()]


def bootstrap(counts: np.ndarray) -> dict[str, list[float] | None]:
    """95% intervals, from drawing videos with replacement."""
    rng, videos = np.random.default_rng(0), len(counts)
    draws = (np.bincount(rng.integers(videos, size=videos), minlength=videos) for _ in range(_BOOTSTRAP_DRAWS))
    means = [std.mean_row(rows_of(np.tensordot(draw, counts, 1))) for draw in draws]
    columns = {
        name: [value for row in means if (value := row[name]) is not None] for name in ("cl_f1", "tl_f1", "abe_mabe")
    }
    return {name: np.percentile(values, (2.5, 97.5)).tolist() if values else None for name, values in columns.items()}


def length_class(segment: Segment) -> str:
    seconds = abs(segment.end_time - segment.start_time)
    return LENGTH_CLASSES[(seconds >= 0.1) + (seconds > 1)]


def by_group(videos: Iterable[Compared], group_of: Callable[[Segment], str], *, strays: bool) -> dict[str, Scores]:
    """The metric for each group of true transitions, with the predictions that belong to them.

    A prediction belongs to the truth that it touches, or else to one that it would touch at the widest tolerance.
    With `strays` any other counts against its own group.
    """
    groups: dict[str, list[Compared]] = defaultdict(list)
    for video in videos:
        parts: dict[str, Compared] = defaultdict(lambda: Compared([], [], video.duration))  # noqa: B023
        for segment in video.true:
            parts[group_of(segment)].true.append(segment)
        touched, near = toucher(video.true), toucher(video.true, 2 * TOLERANCES[-1])
        for segment in video.predicted:
            if owner := touched(segment) or near(segment) or (segment if strays else None):
                parts[group_of(owner)].predicted.append(segment)
        for name, part in parts.items():
            groups[name].append(part)
    return {
        name: std.mean_row(rows_of(count_all(parts).sum(0))) | {"transitions": sum(len(part.true) for part in parts)}
        for name, parts in sorted(groups.items())
    }


def iou_f1(videos: Iterable[Compared]) -> Scores:
    """One-to-one matches, best overlap first, on the spans as prepared for tolerance 0."""
    overlaps, total = [], 0
    for video in videos:
        true, predicted = (std.prepare(map(ends, side), video.duration, 0.0) for side in (video.true, video.predicted))
        total += len(true) + len(predicted)
        used_predictions, used_truths = set(), set()
        for iou, p, t in sorted(
            ((_iou(predicted[p], true[t]), p, t) for p, t in std.pairs(predicted, true)), reverse=True
        ):
            if p not in used_predictions and t not in used_truths:
                used_predictions.add(p)
                used_truths.add(t)
                overlaps.append(iou)
    f1s = {f"{least:.1f}": std.ratio(2 * sum(iou >= least for iou in overlaps), total) for least in IOU_THRESHOLDS}
    return f1s | {"mean": std.ratio(sum(f1 or 0 for f1 in f1s.values()), len(f1s)) if total else None}


def _iou(first: Span, second: Span) -> float:
    union = max(first[1], second[1]) - min(first[0], second[0])
    return (min(first[1], second[1]) - max(first[0], second[0])) / union if union else 1.0


def classic(videos: Iterable[Compared]) -> Scores:
    """Frame-tolerance F1 of the TransNetV2 kind: spans grow half a frame each way, and match one to one, in order."""
    hits = predictions = truths = 0
    for video in videos:
        numbered = all(s.start_frame is not None and s.end_frame is not None for s in (*video.true, *video.predicted))
        true, predicted = (_in_frames(side, numbered) for side in (video.true, video.predicted))
        truths, predictions = truths + len(true), predictions + len(predicted)
        while true and predicted:
            if predicted[-1][1] + 1 < true[-1][0]:
                predicted.pop()
            elif true[-1][1] + 1 < predicted[-1][0]:
                true.pop()
            else:
                del true[-1], predicted[-1]
                hits += 1
    return std.precision_recall_f1(hits, predictions - hits, truths - hits)


def _in_frames(segments: Sequence[Segment], numbered: bool) -> list[list[int]]:
    """Latest first. Without frame numbers on both sides, at the benchmark's rate."""
    spans = (s.frames if numbered else [round(seconds * BENCHMARK_FPS) for seconds in ends(s)] for s in segments)
    return sorted(map(sorted, spans), reverse=True)
