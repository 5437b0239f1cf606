"""Spans of time, and which of them touch: one at a time, or those of many videos at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

Span = tuple[float, float]


class SpanIndex:
    """Finds the spans, given in order of start, that touch another."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._starts, self._reach = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))

    def touching(self, start: float, end: float) -> Iterator[int]:
        candidates = range(bisect_left(self._reach, start), bisect_right(self._starts, end))
        return (number for number in candidates if self._spans[number][1] >= start)


class Spans(NamedTuple):
    """Arrays have a row for each span."""

    videos: np.ndarray
    """The number of the video that it lies in."""
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, videos: Iterable[Iterable[Span]]) -> Spans:
        """From each video's spans. A reversed one is turned round."""
        lists = [list(spans) for spans in videos]
        seconds = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), float).reshape(-1, 2)
        return cls(np.repeat(np.arange(len(lists)), [len(spans) for spans in lists]), seconds.min(1), seconds.max(1))

    def as_pairs(self) -> list[Span]:
        return list(zip(self.starts.tolist(), self.ends.tolist()))

    def take(self, rows: np.ndarray) -> Spans:
        return Spans(self.videos[rows], self.starts[rows], self.ends[rows])

    def shared_seconds(self, others: Spans) -> np.ndarray:
        """Row by row."""
        return np.asarray(np.minimum(self.ends, others.ends) - np.maximum(self.starts, others.starts))

    def _placed(self, seconds: np.ndarray) -> np.ndarray:
        """NumPy orders complex numbers by one part and then the other, so these go by video and then time, exactly."""
        return np.asarray(self.videos + 1j * seconds)

    def in_order(self) -> Spans:
        """By video, and then by start alone."""
        return self.take(np.argsort(self._placed(self.starts), kind="stable"))

    def crowds(self, gap_seconds: float) -> np.ndarray:
        """For spans that are in order, a number that those share which no longer gap divides."""
        reach = np.maximum.accumulate(self._placed(self.ends))
        is_first = np.ones(len(reach), bool)
        is_first[1:] = self._placed(self.starts - gap_seconds)[1:] > reach[:-1]
        return np.cumsum(is_first) - 1

    def merged(self) -> Spans:
        """For spans that are in order: those that touch become one."""
        firsts = np.flatnonzero(np.diff(self.crowds(0), prepend=-1))
        return Spans(self.videos[firsts], self.starts[firsts], np.maximum.reduceat(self.ends, firsts))

    def complement(self, durations: np.ndarray) -> Spans:
        """What the spans leave of each video, in order. A span of no length divides it too."""
        videos, limits = np.arange(len(durations)), durations[self.videos]
        own = Spans(self.videos, self.starts.clip(0, limits), self.ends.clip(0, limits))
        edges = (Spans(videos, seconds, seconds) for seconds in (np.zeros_like(durations), durations))
        covered = Spans(*map(np.concatenate, zip(own, *edges))).in_order().merged()
        between = Spans(covered.videos[1:], covered.ends[:-1], covered.starts[1:])
        return between.take(covered.videos[1:] == covered.videos[:-1])

    def _near(self, others: Spans, slack_seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """For spans that are in order, the range of rows that may touch each of the `others`. Its first row does."""
        reach = np.maximum.accumulate(self._placed(self.ends))
        firsts = reach.searchsorted(others._placed(others.starts - slack_seconds))
        return firsts, self._placed(self.starts).searchsorted(others._placed(others.ends + slack_seconds), "right")

    def first_touching(self, others: Spans, slack_seconds: float = 0.0) -> np.ndarray:
        """For each of the `others`, the row of the earliest span that touches it, or -1."""
        order = np.lexsort((self.ends, self.starts, self.videos))
        firsts, stops = self.take(order)._near(others, slack_seconds)
        return np.where(firsts < stops, np.r_[order, -1][firsts], -1)

    def pairs_with(self, others: Spans) -> tuple[np.ndarray, np.ndarray]:
        """For spans that are in order, every pair that touches: the rows among the `others`, and those here."""
        firsts, stops = self._near(others, 0)
        counts = (stops - firsts).clip(0)
        other_rows = np.repeat(np.arange(len(counts)), counts)
        rows = np.arange(counts.sum()) + (firsts - (np.cumsum(counts) - counts))[other_rows]
        touches = self.ends[rows] >= others.starts[other_rows]
        return other_rows[touches], rows[touches]
