"""From per-frame scores to segments: a pure function, so that another threshold costs no decoding.

Candidates do not depend on the threshold. So a lower one only ever adds segments, and moves none.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trainer.detect.calibration import Traits, log_odds
from trainer.detect.scores import CLASSES, CUTS, GRADUALS, Scores
from trainer.detect.windows import runs
from transitions.labels import Segment

THRESHOLD = 0.5
_FAINTEST = 0.03
"""Steps less likely than this make no candidate."""
_EDGE_SHARE = 0.45
"""A span reaches as far as its steps have this share of its peak."""
_MAX_GAP_SECONDS, _MAX_HOLD_SECONDS, _EDGE_SECONDS = 0.25, 2.05, 0.1
_FAINT_FADE_SECONDS, _FLASH_SECONDS = 0.4, 0.2
"""The last frames of a fade look blank already, and a blank that is very short is a flash."""
_SURE_GRADUAL = 0.8
_TRACE, _MOST_REACH_SECONDS = 0.08, 2.0
_NO_CANDIDATE = 0.003
_STRAY_FRAME_LOG_ODDS, _TAIL_LOG_ODDS = 3.0, 1.0
"""Added for a cut, or a gradual transition, at a video's very end. Chosen on clips cut from the validation videos."""
_TRACE_LOG_ODDS = -1.0
"""About what calibration takes from a faint candidate."""
_STUTTER_SECONDS, _JUMP_CUT = 2.0, CLASSES.index("jump_cut")
_MOVING = [CLASSES.index(name) for name in ("jump_cut", "wipe", "slide", "zoom", "distort")]


class Candidate(NamedTuple):
    start_frame: int
    end_frame: int
    family: str
    traits: Traits

    @property
    def is_cut(self) -> bool:
        return self.end_frame - self.start_frame == 1


def segments_of(scores: Scores, threshold: float = THRESHOLD) -> list[Segment]:
    """The transitions in `scores` that are true with a probability of at least `threshold`. They never overlap."""
    segments, cut = [], scores.probabilities[:, CUTS].sum(1)
    for found in candidates(scores):
        start, end = found.start_frame, found.end_frame
        score = (scores.calibration.cut if found.is_cut else scores.calibration.gradual)(found.traits)
        if not found.is_cut:  # a sure cut is not lost to a doubtful span around it
            score = max(score, scores.calibration.cut(Traits(log_odds(cut[start + 1 : end + 1].max()))))
        if round(score, 4) >= threshold:
            segments.append(
                Segment(
                    start_time=float(scores.times[start]),
                    end_time=float(scores.times[end]),
                    start_frame=start,
                    end_frame=end,
                    transition_type=found.family,
                    score=round(score, 4),
                )
            )
    return segments


def video_score(found: Sequence[Segment], scores: Scores) -> float:
    """The probability that a video with these candidates holds any transition."""
    return round(scores.calibration.video(video_traits(found, scores)), 4)


def video_traits(found: Sequence[Segment], scores: Scores, frames: slice = slice(None)) -> Traits:
    """The surest candidate speaks for these `frames`, since the others in a restless shot are no further evidence.

    One at an end counts for more: the model sees only one side of it, and that is where clips are badly cut.
    """
    strongest, times = _strongest_trace(scores.probabilities[frames][1:]), scores.times
    for segment in found:
        start, end = segment.frames
        if end - start == 1:
            bonus = _STRAY_FRAME_LOG_ODDS if start == 0 or end == len(times) - 1 else 0
        else:
            bonus = _TAIL_LOG_ODDS if _margin_seconds(times, start, end) < _EDGE_SECONDS else 0
        strongest = max(strongest, log_odds(segment.score or 0) + bonus)
    return Traits(strongest)


def _strongest_trace(steps: np.ndarray) -> float:
    """The log odds of what is too faint to be a candidate, so that videos with none are still ranked."""
    if not len(steps):
        return log_odds(_NO_CANDIDATE)
    change, cut = (steps[:, kinds].sum(1).clip(max=_FAINTEST) for kinds in (slice(1, None), CUTS))
    traces = ((change, 0), (change[[0, -1]], _TAIL_LOG_ODDS), (cut[[0, -1]], _STRAY_FRAME_LOG_ODDS))
    strongest = max(log_odds(float(trace.max())) + bonus for trace, bonus in traces)
    return max(log_odds(_NO_CANDIDATE), strongest + _TRACE_LOG_ODDS)


def _margin_seconds(times: np.ndarray, start_frame: int, end_frame: int) -> float:
    """From a span to the nearer end of its video."""
    return float(min(times[start_frame] - times[0], times[-1] - times[end_frame]))


def reaches_of(found: Sequence[Segment], scores: Scores) -> dict[int, tuple[float, float]]:
    """By its start frame, how far each gradual candidate could reach: until the scores show no trace of it."""
    is_clear = scores.probabilities[:, GRADUALS].sum(1) < _TRACE
    clear = np.r_[0, np.flatnonzero(is_clear), len(is_clear)]
    reaches = {}
    for start, end in (segment.frames for segment in found):
        if end - start > 1:
            first, last = clear[clear.searchsorted(start, "right") - 1], clear[clear.searchsorted(end, "right")] - 1
            earliest, latest = scores.times[start] - _MOST_REACH_SECONDS, scores.times[end] + _MOST_REACH_SECONDS
            reaches[start] = float(max(earliest, scores.times[first])), float(min(latest, scores.times[last]))
    return reaches


def candidates(scores: Scores) -> list[Candidate]:
    """Everything that may be a transition, in order. Each step that is likelier than not lies in one."""
    return _Finder(scores).candidates()


class _Finder:
    def __init__(self, scores: Scores) -> None:
        self._scores, self._times = scores, scores.times
        self._cut, self._gradual = (scores.probabilities[:, kind].sum(1, dtype=np.float32) for kind in (CUTS, GRADUALS))
        self._free_blank_shots()
        self._change = self._cut + self._gradual
        self._is_taken = np.zeros(len(self._times) + 1, bool)
        """By step, with one past the end."""
        self._is_taken[[0, -1]] = True

    def _free_blank_shots(self) -> None:
        """A blank is a shot, and no part of a fade, if it is long or lies between hard cuts."""
        count, gradual = len(self._times), self._gradual
        for start, stop in runs(self._scores.is_held):
            ends = [(end, outside) for end, outside in ((start - 1, start - 2), (stop, stop + 1)) if 0 < end < count]
            hard_ends = [
                end
                for end, outside in ends
                if not 0 < outside < count or gradual[outside] < 0.5 or self._scores.is_held[outside]
            ]
            seconds = self._times[stop - 1] - self._times[max(start - 1, 0)]
            if seconds > _MAX_HOLD_SECONDS + _FAINT_FADE_SECONDS or (
                seconds >= _FLASH_SECONDS and len(hard_ends) == len(ends)
            ):
                gradual[start:stop] = 0
                self._cut[hard_ends] += gradual[hard_ends]
                gradual[hard_ends] = 0

    def candidates(self) -> list[Candidate]:
        spans = list(self._gradual_spans())
        is_cut = (self._change >= _FAINTEST) & (~self._is_taken[:-1] | (self._cut > self._gradual))
        is_cut[:1] = False
        for steps in spans:
            is_cut[steps.start : steps.stop] = False
        spans += [range(step, step + 1) for step in np.flatnonzero(is_cut).tolist()]
        return self._across_blanks([self._candidate(steps) for steps in sorted(spans, key=lambda steps: steps.start)])

    def _gradual_spans(self) -> Iterator[range]:
        """Grown from their peaks, the highest first."""
        peaks = np.flatnonzero(self._gradual >= _FAINTEST)
        for peak in peaks[np.argsort(-self._gradual[peaks], kind="stable")].tolist():
            if self._is_taken[peak]:
                continue
            is_beside_span = any(self._is_taken[step] for step in (peak - 1, peak + 1) if 0 < step < len(self._times))
            if is_beside_span and self._change[peak] < 0.5:
                self._is_taken[peak] = True  # the faint end of that span, and nothing of its own
                continue
            steps = range(self._reach(peak, -1), self._reach(peak, 1) + 1)
            own = slice(steps.start, steps.stop)
            if len(steps) > 1 and self._gradual[own].sum() > self._cut[own].sum():
                self._is_taken[own] = True
                yield steps

    def _reach(self, peak: int, direction: int) -> int:
        """The last step, in that direction, of the span around `peak`. It bridges short and shallow dips."""
        edge, last, step = _EDGE_SHARE * self._change[peak], peak, peak + direction
        stops_at_cuts = self._gradual[peak] < _SURE_GRADUAL
        while not self._is_taken[step] and self._change[step] >= edge / 2:
            is_cut = self._cut[step] > self._gradual[step]
            if is_cut and (abs(step - last) > 1 or (stops_at_cuts and self._cut[step] > self._gradual[peak])):
                break
            if self._change[step] >= edge:
                last = step
            elif abs(self._times[step] - self._times[last]) > _MAX_GAP_SECONDS:
                break
            step += direction
        return last

    def _candidate(self, steps: range) -> Candidate:
        start, end, own = steps.start - 1, steps.stop - 1, slice(steps.start, steps.stop)
        kind = CUTS if len(steps) == 1 else GRADUALS
        totals = self._scores.probabilities[own].sum(0, dtype=np.float32)
        # The surer half of a span speaks for it: its faint ends are always in doubt.
        raw_score = float(np.sort(self._change[own])[len(steps) // 2 :].mean())
        moves = float(totals[_MOVING].sum() / totals[1:].sum())
        traits = Traits(log_odds(raw_score), moves)
        if len(steps) > 1:
            margin_seconds = _margin_seconds(self._times, start, end)
            seconds = max(float(self._times[end] - self._times[start]), 0.01)
            traits = traits._replace(
                log_seconds=math.log(seconds), cut_off=moves * bool(margin_seconds < _EDGE_SECONDS)
            )
        else:
            first, stop = self._times.searchsorted(self._times[end] + np.array([-_STUTTER_SECONDS, _STUTTER_SECONDS]))
            jumps = self._scores.probabilities[first:stop, _JUMP_CUT].sum(dtype=np.float32) - totals[_JUMP_CUT]
            traits = traits._replace(stutter=moves * math.log1p(max(0, jumps)))
        return Candidate(start, end, CLASSES[kind][totals[kind].argmax()], traits)

    def _across_blanks(self, found: list[Candidate]) -> list[Candidate]:
        """A fade, a short blank, and a fade or a cut are one transition."""
        joined: list[Candidate] = []
        earlier, place = None, 0
        for later in found:
            if later.traits.log_odds >= 0:
                if earlier and not (earlier.is_cut and later.is_cut) and self._is_held(earlier, later):
                    traits = max(each.traits for each in (earlier, later) if not each.is_cut)
                    later = Candidate(earlier.start_frame, later.end_frame, "fade", traits)
                    del joined[place:]
                earlier, place = later, len(joined)
            joined.append(later)
        return joined

    def _is_held(self, earlier: Candidate, later: Candidate) -> bool:
        hold_seconds = self._times[later.start_frame] - self._times[earlier.end_frame]
        is_held = self._scores.is_held[earlier.end_frame + 1 : later.start_frame + 1]
        return bool(len(is_held) and hold_seconds <= _MAX_HOLD_SECONDS and is_held.mean() >= 0.8)
