"""The STD benchmark's metric (TransVLM, arXiv 2604.27975), number for number.

Both sides are widened by a tolerance and merged. Any prediction and truth that overlap or touch are a pair. There is no
rounding and no slack in any comparison, so the order of the arithmetic here matters.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

Span = tuple[float, float]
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


def _widened(span: Span, duration: float, tolerance: float) -> Span:
    start, end = span if span[0] <= span[1] else span[::-1]
    if tolerance == 0 and start == end:
        if start < _HALF_FRAME_SECONDS:
            start, end = 0.0, _FRAME_SECONDS
        elif start > duration - _HALF_FRAME_SECONDS:
            start, end = duration - _FRAME_SECONDS, duration
        else:
            start, end = start - _HALF_FRAME_SECONDS, end + _HALF_FRAME_SECONDS
    start, end = start - tolerance, end + tolerance
    if start >= 0 and end <= duration:  # the usual case, and a hot path
        return start, end
    return min(max(start, 0.0), duration), min(max(end, 0.0), duration)


def _stand_in(start: float, end: float) -> Span:
    if end - start >= _FRAME_SECONDS:
        return start, end
    middle = (start + end) / 2
    return middle - _HALF_FRAME_SECONDS, middle + _HALF_FRAME_SECONDS


def prepare(spans: Iterable[Span], duration: float, tolerance: float) -> list[Span]:
    """Widened, merged, and in order of start."""
    waiting = sorted([_widened(span, duration, tolerance) for span in spans], key=itemgetter(0))[::-1]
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


class SpanIndex:
    """Finds the spans, given in order of start, that touch another."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts, self._reach = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))

    def touching(self, start: float, end: float) -> Iterator[int]:
        candidates = range(bisect_left(self._reach, start), bisect_right(self._starts, end))
        return (number for number in candidates if self._spans[number][1] >= start)


def pairs(predicted: Sequence[Span], true: Sequence[Span]) -> list[tuple[int, int]]:
    index = SpanIndex(true)
    return [(number, other) for number, span in enumerate(predicted) for other in index.touching(*span)]


def count(true_spans: Iterable[Span], predicted_spans: Iterable[Span], duration: float, tolerance: float) -> Counts:
    true, predicted = prepare(true_spans, duration, tolerance), prepare(predicted_spans, duration, tolerance)
    paired = pairs(predicted, true)
    hits = min(len({p for p, _ in paired}), len({t for _, t in paired}))
    ends = [(*predicted[p], *true[t]) for p, t in paired]
    shared = sum(min(end, true_end) - max(start, true_start) for start, end, true_start, true_end in ends)
    error = sum((abs(start - true_start) + abs(end - true_end)) / 2 for start, end, true_start, true_end in ends)
    predicted_seconds, true_seconds = (sum(end - start for start, end in spans) for spans in (predicted, true))
    return Counts(
        hits,
        len(predicted) - hits,
        len(true) - hits,
        shared,
        predicted_seconds - shared,
        true_seconds - shared,
        error,
        len(paired),
    )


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
