"""Truth and predictions side by side, and the measures that the STD metric lacks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from trainer.scoring import std
from trainer.scoring.spans import Span, SpanIndex, Spans
from trainer.scoring.std import TOLERANCES, Counts, Scores
from transitions.errors import UsageError
from transitions.labels import Segment, VideoLabels

IOU_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
LENGTH_CLASSES = ("cut", "normal", "long")
BENCHMARK_FPS = 25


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


class Sides(NamedTuple):
    """Many videos at once."""

    true: Spans
    predicted: Spans
    durations: np.ndarray

    @classmethod
    def of(cls, videos: Sequence[Compared]) -> Self:
        true, predicted = spans_of(video.true for video in videos), spans_of(video.predicted for video in videos)
        return cls(true, predicted, np.array([video.duration for video in videos], float))

    def counted(self) -> np.ndarray:
        """Of shape (videos, tolerances, counts)."""
        return np.stack([std.count(*self, tolerance) for tolerance in TOLERANCES], 1)


def spans_of(videos: Iterable[Iterable[Segment]]) -> Spans:
    return Spans.of([(segment.start_time, segment.end_time) for segment in segments] for segments in videos)


def rows_of(totals: np.ndarray, fps: float | None = None) -> list[Scores]:
    return [std.scores(Counts(*counts), fps) for counts in totals.tolist()]


def length_classes(spans: Spans) -> np.ndarray:
    """Each one's place in `LENGTH_CLASSES`."""
    seconds = spans.ends - spans.starts
    return np.asarray((seconds >= 0.1).astype(int) + (seconds > 1))


def by_group(
    sides: Sides, names: Sequence[str], true_groups: np.ndarray, stray_groups: np.ndarray | None = None
) -> dict[str, Scores]:
    """The metric for each group of true transitions, with the predictions that belong to them.

    Groups are given as places in `names`. A prediction belongs to the truth that it touches, or else to one that it
    would touch at the widest tolerance. Any other counts against its own among `stray_groups`, if those are given.
    """
    true, predicted, durations = sides
    groups = np.full(len(predicted.videos), -1) if stray_groups is None else stray_groups.copy()
    for slack_seconds in (2 * TOLERANCES[-1], 0):
        owners = true.first_touching(predicted, slack_seconds)
        groups[owners >= 0] = true_groups[owners[owners >= 0]]
    predicted, groups = predicted.take(groups >= 0), groups[groups >= 0]
    # Each group's part of each video is scored as a video of its own.
    keys = np.r_[true.videos, predicted.videos] * len(names) + np.r_[true_groups, groups]
    parts, numbers = np.unique(keys, return_inverse=True)
    true_parts, predicted_parts = np.split(numbers, [len(true_groups)])
    counts = Sides(
        true._replace(videos=true_parts), predicted._replace(videos=predicted_parts), durations[parts // len(names)]
    ).counted()
    scores = {}
    for group in np.unique(parts % len(names)).tolist():
        totals = counts[parts % len(names) == group].sum(0)
        scores[names[group]] = std.mean_row(rows_of(totals)) | {"transitions": int((true_groups == group).sum())}
    return scores


def iou_f1(sides: Sides) -> Scores:
    """One-to-one matches, best overlap first, on the spans as prepared for tolerance 0."""
    true, predicted = (std.prepared(side, sides.durations, 0.0) for side in (sides.true, sides.predicted))
    guess_numbers, truth_numbers = true.pairs_with(predicted)
    guesses, truths = predicted.take(guess_numbers), true.take(truth_numbers)
    unions = np.maximum(guesses.ends, truths.ends) - np.minimum(guesses.starts, truths.starts)
    ious = np.divide(guesses.shared_seconds(truths), unions, out=np.ones(len(unions)), where=unions > 0)
    overlaps, used_guesses, used_truths = [], set(), set()
    for iou, guess, truth in sorted(zip(ious.tolist(), guess_numbers.tolist(), truth_numbers.tolist()), reverse=True):
        if guess not in used_guesses and truth not in used_truths:
            used_guesses.add(guess)
            used_truths.add(truth)
            overlaps.append(iou)
    total = len(true.videos) + len(predicted.videos)
    f1s = {f"{least:.1f}": std.ratio(2 * sum(iou >= least for iou in overlaps), total) for least in IOU_THRESHOLDS}
    return f1s | {"mean": std.ratio(sum(f1 or 0 for f1 in f1s.values()), len(f1s)) if total else None}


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
