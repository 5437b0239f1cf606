"""The STD benchmark's metric (TransVLM, arXiv 2604.27975), number for number.

Both sides are widened by a tolerance and merged. Any prediction and truth that overlap or touch are a pair. There is no
rounding and no slack in any comparison, so the order of the arithmetic here matters.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from trainer.scoring.spans import Span, Spans

Scores = dict[str, float | None]

TOLERANCES = (0.00, 0.05, 0.10, 0.15, 0.20, 0.25, 0.30, 0.35, 0.40, 0.45, 0.50)
_FRAME_SECONDS, _HALF_FRAME_SECONDS = 0.04, 0.02


class Counts(NamedTuple):
    """`cl_` counts segments and `tl_` seconds."""

    cl_tp: float
    cl_fp: float
    cl_fn: float
    tl_tp: float
    tl_fp: float
    tl_fn: float
    abe_sum: float
    abe_count: float


def _widened(spans: Spans, durations: np.ndarray, tolerance: float) -> Spans:
    starts, ends, limits = spans.starts, spans.ends, durations[spans.videos]
    if tolerance == 0:
        is_point = starts == ends
        places = [~is_point, starts < _HALF_FRAME_SECONDS, starts > limits - _HALF_FRAME_SECONDS]
        starts = np.select(places, [starts, 0.0, limits - _FRAME_SECONDS], starts - _HALF_FRAME_SECONDS)
        ends = np.select(places, [ends, _FRAME_SECONDS, limits], ends + _HALF_FRAME_SECONDS)
    return Spans(spans.videos, (starts - tolerance).clip(0, limits), (ends + tolerance).clip(0, limits))


def _stand_in(start: float, end: float) -> Span:
    if end - start >= _FRAME_SECONDS:
        return start, end
    middle = (start + end) / 2
    return middle - _HALF_FRAME_SECONDS, middle + _HALF_FRAME_SECONDS


def _merged_with_stand_ins(spans: Sequence[Span]) -> list[Span]:
    """Under this rule a span shorter than a frame counts as one frame long, so the order of merging matters."""
    waiting = list(reversed(spans))
    merged = []
    while waiting:
        start, end = waiting.pop()
        passed_over = []
        # A stand-in reaches back less than a frame, so nothing further on can touch the seed.
        while waiting and waiting[-1][0] - _FRAME_SECONDS <= _stand_in(start, end)[1]:
            other = waiting.pop()
            (low, high), (other_low, other_high) = _stand_in(start, end), _stand_in(*other)
            if max(low, other_low) <= min(high, other_high):
                end = max(end, other[1])
            else:
                passed_over.append(other)
        waiting += reversed(passed_over)
        merged.append((start, end))
    return merged


def prepared(spans: Spans, durations: np.ndarray, tolerance: float) -> Spans:
    """Widened, merged, and in order. `durations` has one for each video."""
    spans = _widened(spans, durations, tolerance).in_order()
    # Only the few crowds that hold a short span need the slow rule.
    crowds = spans.crowds(2 * _FRAME_SECONDS)
    has_short = np.bincount(crowds, spans.ends - spans.starts < _FRAME_SECONDS) > 0
    is_tricky = (has_short & (np.bincount(crowds) > 1))[crowds]
    if not is_tricky.any():
        return spans.merged()
    tricky = spans.take(is_tricky)
    rows = zip(crowds[is_tricky].tolist(), tricky.videos.tolist(), tricky.as_pairs())
    merged = [
        (video, *span)
        for (_, video), crowd in groupby(rows, itemgetter(0, 1))
        for span in _merged_with_stand_ins([span for *_, span in crowd])
    ]
    return Spans(*map(np.concatenate, zip(spans.take(~is_tricky).merged(), zip(*merged)))).in_order()


def prepare(spans: Iterable[Span], duration: float, tolerance: float) -> list[Span]:
    """`prepared`, for one video."""
    return prepared(Spans.of([spans]), np.array([duration]), tolerance).as_pairs()


def count(true: Spans, predicted: Spans, durations: np.ndarray, tolerance: float) -> np.ndarray:
    """A row of `Counts` for each video."""
    true, predicted = prepared(true, durations, tolerance), prepared(predicted, durations, tolerance)
    guess_numbers, truth_numbers = true.pairs_with(predicted)
    guesses, truths = predicted.take(guess_numbers), true.take(truth_numbers)

    def by_video(spans: Spans, amounts: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(spans.videos, amounts, len(durations))

    def is_paired(spans: Spans, numbers: np.ndarray) -> np.ndarray:
        return np.bincount(numbers, minlength=len(spans.videos)) > 0

    hits = np.minimum(
        by_video(predicted, is_paired(predicted, guess_numbers)), by_video(true, is_paired(true, truth_numbers))
    )
    shared = by_video(truths, guesses.shared_seconds(truths))
    error = by_video(truths, (np.abs(guesses.starts - truths.starts) + np.abs(guesses.ends - truths.ends)) / 2)
    predicted_seconds, true_seconds = (by_video(spans, spans.ends - spans.starts) for spans in (predicted, true))
    segments = [hits, by_video(predicted) - hits, by_video(true) - hits]
    seconds = [shared, predicted_seconds - shared, true_seconds - shared]
    return np.stack([*segments, *seconds, error, by_video(truths)], 1)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def precision_recall_f1(hits: float, false_alarms: float, misses: float) -> Scores:
    precision, recall = ratio(hits, hits + false_alarms), ratio(hits, hits + misses)
    f1 = None if precision is None or recall is None else ratio(2 * precision * recall, precision + recall)
    return {"tp": hits, "fp": false_alarms, "fn": misses, "precision": precision, "recall": recall, "f1": f1}


def scores(counts: Counts, fps: float | None = None) -> Scores:
    """One row of the benchmark's table, from counts summed over videos."""
    row = {f"cl_{name}": value for name, value in precision_recall_f1(*map(int, counts[:3])).items()}
    row |= {f"tl_{name}": value for name, value in precision_recall_f1(*counts[3:6]).items()}
    mean_error = ratio(counts.abe_sum, counts.abe_count)
    return row | {"abe_sum": counts.abe_sum, "abe_count": int(counts.abe_count), "abe_mabe": mean_error, "fps": fps}


def mean_row(rows: Sequence[Scores]) -> Scores:
    """Each column's mean over the rows that have it."""
    columns = {name: [value for row in rows if (value := row[name]) is not None] for name in rows[0]}
    return {name: ratio(sum(values), len(values)) for name, values in columns.items()}
