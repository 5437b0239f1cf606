from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relabel.clips import cases_in, divide
from relabel.evidence import Evidence
from relabel.examination import Examination
from relabel.reconcile import reconcile
from trainer.detect.detection import Detection
from trainer.detect.scores import CLASSES, Scores
from trainer.detect.segments import segments_of

FRAMES = 900


def evidence(seen=(), spikes=()):
    """`seen` holds (start, end, probability)."""
    probabilities, differences = np.zeros((FRAMES, len(CLASSES))), np.ones(FRAMES)
    for start, end, probability in seen:
        probabilities[start + 1 : end + 1] = 0
        probabilities[start + 1 : end + 1, CLASSES.index("cut" if end - start == 1 else "dissolve")] = probability
        differences[end] = 30 if end - start == 1 else 1
    differences[list(spikes)] = 30
    probabilities[:, 0] = 1 - probabilities.sum(1)
    scores = Scores(np.arange(FRAMES) / 25, probabilities, np.zeros(FRAMES, bool))
    found = Detection(segments=segments_of(scores, 0), duration=FRAMES / 25, frames=FRAMES, fps=25).at(0.5)
    times = np.arange(FRAMES + 1) / 25
    return Evidence(times, Fraction(25), found.segments, found.doubts, scores.change, set(), differences, [])


@pytest.mark.parametrize(
    ("labels", "facts", "expected"),
    [
        ([(49, 50)], evidence([(49, 50, 0.99)]), [("kept", (49, 50))]),
        ([(44, 45)], evidence([(49, 50, 0.99)]), [("moved", (49, 50))]),
        ([(59, 60)], evidence([(50, 70, 0.99)]), [("resized", (50, 70))]),
        ([(49, 71)], evidence([(50, 70, 0.99)]), [("kept", (49, 71))]),
        ([(20, 100)], evidence([(50, 70, 0.99)]), [("unconfirmed", (20, 100))]),
        ([(50, 58), (62, 70)], evidence([(50, 70, 0.99)]), [("resized", (50, 70)), ("merged", (62, 70))]),
        ([(47, 48)], evidence([(49, 50, 0.2)]), [("unconfirmed", (49, 50))]),
        ([(49, 50)], evidence(spikes=[50]), [("unconfirmed", (49, 50))]),
        ([(49, 50)], evidence(), [("disputed", (49, 50))]),
        ([(50, 62)], evidence([(50, 51, 0.99), (55, 56, 0.6), (61, 62, 0.99)]), [("kept", (50, 62))]),
        ([(49, 51)], evidence([(49, 50, 0.99)]), [("kept", (49, 51))]),
        ([], evidence([(49, 50, 0.99), (80, 81, 0.4)]), [("added", (49, 50)), ("suspected", (80, 81))]),
        ([(50, 51)], evidence([(49, 50, 0.99), (50, 51, 0.9)]), [("added", (49, 50)), ("kept", (50, 51))]),
    ],
)
def test_each_action(labels, facts, expected):
    assert [(case.action, case.span) for case in reconcile(labels, facts)] == expected


def test_it_takes_more_to_doubt_careful_labels_and_nothing_is_added_where_they_say_to_ignore():
    cuts = [(frame, frame + 1) for frame in range(50, 550, 50)]
    seen = evidence([*((*cut, 0.99) for cut in cuts), (600, 601, 0.999), (650, 651, 0.9), (700, 701, 0.4)])

    def unlabelled(labels, *ignore, **options):
        return [case.action for case in reconcile(labels, seen, ignore, **options) if not case.given]

    assert unlabelled(cuts) == ["added", "added"]
    assert unlabelled(cuts, (590, 610)) == ["suspected"]
    assert unlabelled([(start + 2, end + 2) for start, end in cuts]) == ["added", "added", "suspected"]
    assert unlabelled(cuts, is_complete=False) == ["added", "added", "suspected"]


PAIRS = st.builds(
    lambda start, length: (start, start + length), st.integers(0, 590), st.sampled_from([1, 1, 1, 3, 20, 300])
)


@given(st.sets(PAIRS, max_size=25), st.lists(st.tuples(PAIRS, st.sampled_from([0.3, 0.99])), max_size=25))
def test_no_label_is_lost_none_overlap_and_no_clip_halves_one(labels, seen):
    cases = reconcile(sorted(labels), evidence([(*pair, probability) for pair, probability in seen]))
    assert sorted(case.given for case in cases if case.given) == sorted(labels)
    kept = [case.span for case in cases if case.is_label]
    assert all(a[1] <= b[0] for a, b in pairwise(kept))
    for case in cases:
        assert case.action != "merged" or any(max(a, case.span[0]) <= min(b, case.span[1]) for a, b in kept)
    examination = Examination(
        cases=cases, ignore=[], frames=FRAMES, duration=36, fps=(25, 1), best_tier=1, findings=[], seconds_of={}
    )
    clips = divide(examination, 4)
    assert [frame for clip in clips for frame in clip] == list(range(FRAMES))
    assert all(case.span[1] in clip for clip in clips for case in cases_in(examination, clip))
