"""Weighs a video's labels against the evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relabel.audit import LONGEST_PLAUSIBLE_FRAMES
from relabel.cases import Action, Case, plain_family
from relabel.evidence import Evidence
from relabel.public import Pair
from trainer.detect.segments import THRESHOLD
from trainer.scoring.spans import SpanIndex

# How far from its transition a public label may lie.
_SLACK_FRAMES, _SLACK_SECONDS = 6, 0.25
_WEAK_SCORE, _EXACT_SCORE, _SUSPECT_SCORE, _ADD_SCORE = 0.03, 0.1, 0.2, 0.7
"""Enough to support a label, to confirm one that is on its very frames, and at the least to suspect and to add one."""
_SUSPECT_CHANCE, _ADD_CHANCE = 0.07, 0.4
"""That the labellers missed a transition."""
_USUAL_MISS_SHARE, _PRIOR_LABELS = 0.1, 3
_SURE_SCORE, _CARELESS_SHARE = 0.98, 0.3
_PAUSE_SECONDS = 0.5
"""Within a labelled gradual transition, candidates that are no further apart are parts of it."""
_SPIKE_RATIO, _SPIKE_LEVELS, _SPIKE_REACH_FRAMES = 2.5, 2.0, 4
_BRIEF_FRAMES = 4


class _Candidate(NamedTuple):
    span: Pair
    family: str
    score: float
    sure: bool


def reconcile(
    labels: Sequence[Pair], evidence: Evidence, ignore: Sequence[Pair] = (), *, is_complete: bool = True
) -> list[Case]:
    """Nothing is added where the dataset says to `ignore`. If it `is_complete`, a missing label is evidence too."""
    return _Reconciler(evidence).cases(labels, ignore, is_complete)


def _chance_of_miss(score: float, miss_share: float) -> float:
    """That an unlabelled candidate is true, if the labellers miss that share of the transitions."""
    return score * miss_share / (score * miss_share + 1 - score)


def _distance(first: Pair, second: Pair) -> int:
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]))


def _gap(first: Pair, second: Pair) -> int:
    """In steps. Negative where they share one; two cuts on neighbouring frames are 0 apart."""
    return max(first[0], second[0]) - min(first[1], second[1])


class _Reconciler:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._slack = max(_SLACK_FRAMES, round(_SLACK_SECONDS * evidence.fps))
        self._change = evidence.change

    def cases(self, labels: Sequence[Pair], ignore: Sequence[Pair], is_complete: bool) -> list[Case]:
        candidates = self._joined_within(labels, self._candidates())
        matches = self._match(labels, candidates)
        # A cut is either on its frame or not, so the cuts show how carefully the video was labelled.
        cuts = [label for label in labels if label[1] - label[0] == 1]
        misplaced = sum(cut not in matches or candidates[matches[cut]].span != cut for cut in cuts)
        is_careful = misplaced <= _CARELESS_SHARE * len(labels)
        cases = [self._judge(label, candidates[number], is_careful) for label, number in matches.items()]
        settled = SpanIndex(sorted(case.span for case in cases if case.is_label))
        cases += [self._unmatched(label, _inside(label, settled)) for label in labels if label not in matches]
        settled, ignored = SpanIndex(sorted(case.span for case in cases if case.is_label)), SpanIndex(sorted(ignore))
        used = set(matches.values())
        unlabelled = [
            candidate
            for number, candidate in enumerate(candidates)
            if number not in used and not _inside(candidate.span, settled) and not _touches(candidate.span, ignored)
        ]
        missed = sum(candidate.score >= _SURE_SCORE for candidate in unlabelled)
        for span, family, score, sure in unlabelled:
            slips = _USUAL_MISS_SHARE * _PRIOR_LABELS + misplaced * (not is_careful) + missed - (score >= _SURE_SCORE)
            chance = _chance_of_miss(score, slips / (_PRIOR_LABELS + len(labels) + missed) if is_complete else 1)
            is_added = sure and score >= _ADD_SCORE and chance >= _ADD_CHANCE
            # A doubt right beside a label is that transition's faint end.
            if is_added or (
                chance >= _SUSPECT_CHANCE and score >= _SUSPECT_SCORE and (sure or not _touches(span, settled))
            ):
                action: Action = "added" if is_added else "suspected"
                reason = f"no label; {self._describe(span)}"
                cases.append(Case(given=None, span=span, action=action, reason=reason, family=family))
        return _without_overlaps(cases)

    def _joined_within(self, labels: Sequence[Pair], candidates: Sequence[_Candidate]) -> list[_Candidate]:
        """A flashy effect looks like several cuts, and a slow dissolve may be seen only in pieces."""
        graduals = [label for label in sorted(labels) if label[1] - label[0] > 1]
        index, exact, most_gap = SpanIndex(graduals), set(labels), _PAUSE_SECONDS * self._evidence.fps
        joined: list[_Candidate] = []
        last_owner = None
        for candidate in candidates:
            start, end = candidate.span
            owner = None if candidate.span in exact else next(index.touching(start + 0.5, end - 0.5), None)
            if owner is not None and owner == last_owner and _gap(joined[-1].span, candidate.span) <= most_gap:
                earlier = joined.pop()
                surer = max(earlier, candidate, key=lambda each: each.score)
                family = "gradual" if surer.span[1] - surer.span[0] == 1 else surer.family
                candidate = surer._replace(span=(earlier.span[0], end), family=family)
            joined.append(candidate)
            last_owner = owner
        return joined

    def _candidates(self) -> list[_Candidate]:
        """The detector's segments, then its doubts and PySceneDetect's cuts where it has none."""
        found = [_Candidate(s.frames, str(s.transition_type), s.score or 0, True) for s in self._evidence.detected]
        doubts = [
            _Candidate(s.frames, str(s.transition_type), s.score, False)
            for s in self._evidence.doubts
            if s.score and s.score >= _WEAK_SCORE
        ]
        others = [
            _Candidate((n - 1, n), "cut", float(self._change[n]), False)
            for n in self._evidence.scenedetect_cuts
            if self._is_spike(n)
        ]
        for weaker in (doubts, others):
            taken = SpanIndex(sorted(candidate.span for candidate in found))
            found += [candidate for candidate in weaker if not _inside(candidate.span, taken)]
        return sorted(found)

    def _match(self, labels: Sequence[Pair], candidates: Sequence[_Candidate]) -> dict[Pair, int]:
        """One to one. Exact matches go first, then sure candidates, then the nearest."""
        index, options = SpanIndex([candidate.span for candidate in candidates]), []
        for label in labels:
            for number in index.touching(label[0] - self._slack + 1, label[1] + self._slack - 1):
                span, _, _, sure = candidates[number]
                distance = abs(sum(span) - sum(label))
                options.append((span != label, not sure, max(_gap(label, span), -1), distance, label, number))
        matches: dict[Pair, int] = {}
        used = set()
        for *_, label, number in sorted(options):
            if (
                label not in matches
                and number not in used
                and (candidates[number].span == label or not self._stands_alone(label, candidates[number]))
            ):
                matches[label] = number
                used.add(number)
        return matches

    def _stands_alone(self, label: Pair, candidate: _Candidate) -> bool:
        """Whether a labelled cut is so plain in the pixels that the candidate must be something else, or too wide."""
        start, end = candidate.span
        if label[1] - label[0] > 1 or not self._is_spike(label[1]):
            return False
        differences = self._evidence.differences
        rivals = [differences[step] for step in range(start + 1, end + 1) if step != label[1]]
        return (end - start <= _BRIEF_FRAMES or _gap(label, candidate.span) >= 0) and differences[label[1]] > 2 * max(
            rivals
        )

    def _is_spike(self, step: int) -> bool:
        differences = self._evidence.differences
        around = np.delete(
            differences[max(1, step - _SPIKE_REACH_FRAMES) : step + _SPIKE_REACH_FRAMES + 1],
            min(step - 1, _SPIKE_REACH_FRAMES),
        )
        # The second largest, so that one other cut nearby does not hide this one.
        usual = np.sort(around)[-2] if len(around) > 1 else 0
        return bool(differences[step] > max(_SPIKE_LEVELS, _SPIKE_RATIO * usual))

    def _describe(self, span: Pair) -> str:
        steps = range(span[0] + 1, span[1] + 1)
        agrees = "a cut" if self._evidence.scenedetect_cuts.intersection(steps) else "no cut"
        score, largest = self._change[steps].mean(), self._evidence.differences[steps].max()
        return f"detector {score:.2f}, PySceneDetect sees {agrees}, pixels change by {largest:.1f} levels"

    def _judge(self, label: Pair, candidate: _Candidate, is_careful: bool) -> Case:
        found, family, score, sure = candidate
        length = label[1] - label[0]
        # The ends of a gradual transition are a matter of a few frames, and a careful person's are as good as ours.
        if min(length, found[1] - found[0]) == 1:
            allowance = int(is_careful and found[1] - found[0] != length)
        else:
            allowance = max(4, round(0.25 * length)) if is_careful else max(2, round(0.1 * length))
        # A detector often sees only the steep part of a slow transition, so a label never shrinks by much.
        span = (
            found[0] if found[0] <= label[0] + self._slack else label[0],
            found[1] if found[1] >= label[1] - self._slack else label[1],
        )
        action: Action
        if _distance(found, label) <= allowance:
            is_confirmed = score >= _EXACT_SCORE or length > 1 or self._is_spike(label[1])
            span, action = label, "kept" if is_confirmed else "unconfirmed"
        elif length > LONGEST_PLAUSIBLE_FRAMES and 2 * (found[1] - found[0]) < length:
            span, action = label, "disputed"
        elif span != found or not sure:
            action = "unconfirmed"
        else:
            action = "moved" if span[1] - span[0] == length else "resized"
        if plain_family(span) != plain_family(found):
            family = plain_family(span)
        return Case(given=label, span=span, action=action, reason=self._describe(span), family=family)

    def _unmatched(self, label: Pair, inside_another: bool) -> Case:
        action: Action = "disputed"
        is_spike = label[1] - label[0] == 1 and self._is_spike(label[1])
        is_seen = self._change[label[0] + 1 : label[1] + 1].mean() >= THRESHOLD
        if inside_another:
            action = "merged"
        elif is_spike or is_seen:
            action = "kept" if is_spike and is_seen else "unconfirmed"
        return Case(given=label, span=label, action=action, reason=self._describe(label), family=plain_family(label))


def _touches(span: tuple[float, float], index: SpanIndex) -> bool:
    return next(index.touching(*span), None) is not None


def _inside(span: Pair, index: SpanIndex) -> bool:
    """Whether it shares a step, and not just an end frame, with any span of the index."""
    return _touches((span[0] + 0.5, span[1] - 0.5), index)


def _without_overlaps(cases: list[Case]) -> list[Case]:
    """Labels that have come to overlap are one transition."""
    cases.sort(key=lambda case: case.span)
    last: Case | None = None
    for case in (case for case in cases if case.is_label):
        if last and _gap(last.span, case.span) < 0:
            if case.span[1] > last.span[1]:
                last.family = case.family if plain_family(last.span) == "cut" else last.family
                last.span, last.action = (last.span[0], case.span[1]), "unconfirmed"
            case.action = "merged"
        else:
            last = case
    return cases
