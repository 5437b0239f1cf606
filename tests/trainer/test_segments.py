"""Scores, the segments that follow from them, and their calibration."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer.detect.calibration import Calibration, Curve, Traits, log_odds
from trainer.detect.scores import CLASSES, Scores
from trainer.detect.segments import segments_of, video_score
from trainer.detect.windows import Frame, Windowing
from trainer.models.compact.passes import Scoring
from trainer.models.compact.settings import ModelCard
from transitions.errors import InputError
from transitions.picture import Size, solid

CUT, DISSOLVE = CLASSES.index("cut"), CLASSES.index("dissolve")


def scores_with(*spans, frames=200, blank=range(0)):
    """Each span is (start frame, end frame, {family: probability})."""
    probabilities = np.zeros((frames, len(CLASSES)), np.float32)
    for start, end, families in spans:
        probabilities[start + 1 : end + 1] = [families.get(name, 0) for name in CLASSES]
    probabilities[:, 0] = 1 - probabilities.sum(1)
    return Scores(np.arange(frames) / 25, probabilities, np.isin(np.arange(frames), blank[1:]))


@pytest.mark.parametrize(
    ("spans", "blank", "expected"),
    [
        ([(9, 10, {"cut": 0.3, "fade": 0.65})], (), [(9, 10)]),
        ([(9, 10, {"cut": 0.9}), (10, 11, {"cut": 0.9})], (), [(9, 10), (10, 11)]),
        ([(5, 30, {"wipe": 0.2}), (19, 20, {"cut": 0.9})], (), [(19, 20)]),
        ([(5, 40, {"dissolve": 0.9}), (20, 23, {"dissolve": 0.3})], (), [(5, 40)]),
        ([(5, 40, {"dissolve": 0.1}), (15, 30, {"dissolve": 0.9})], (), [(15, 30)]),
        ([(5, 20, {"fade": 0.9}), (65, 80, {"fade": 0.9})], range(20, 66), [(5, 80)]),
        ([(5, 20, {"fade": 0.9}), (65, 66, {"cut": 0.9})], range(20, 66), [(5, 66)]),
        ([(5, 20, {"fade": 0.9}), (80, 95, {"fade": 0.9})], range(20, 81), [(5, 20), (80, 95)]),
        ([(19, 20, {"cut": 0.9}), (30, 31, {"cut": 0.9})], range(20, 31), [(19, 20), (30, 31)]),
        ([(19, 50, {"fade": 0.9})], range(20, 50), [(19, 20), (49, 50)]),
        ([(5, 120, {"fade": 0.9})], range(20, 110), [(5, 20), (109, 120)]),
        ([(5, 20, {"fade": 0.9}), (40, 55, {"fade": 0.9})], (), [(5, 20), (40, 55)]),
    ],
)
def test_segments_follow_the_label_convention(spans, blank, expected):
    assert [segment.frames for segment in segments_of(scores_with(*spans, blank=blank))] == expected


LEVELS = st.sampled_from([0, 0, 0.1, 0.4, 0.6, 0.95, 1])


@given(st.lists(st.tuples(LEVELS, LEVELS), max_size=30))
def test_no_sure_change_is_lost_and_a_threshold_only_selects(steps):
    spans = [(n, n + 1, {"cut": p * share, "wipe": p * (1 - share)}) for n, (p, share) in enumerate(steps)]
    scores = scores_with(*spans, frames=len(steps) + 1)
    everything, found = segments_of(scores, 0), segments_of(scores, 0.5)
    assert found == [segment for segment in everything if segment.score >= 0.5]
    assert all(earlier.end_frame <= later.start_frame for earlier, later in pairwise(everything))
    for step in np.flatnonzero(scores.change > 0.9):
        assert any(segment.start_frame < step <= segment.end_frame for segment in found)


def test_saved_scores_give_the_same_segments(tmp_path):
    scores = scores_with((9, 10, {"cut": 0.6}), (50, 70, {"dissolve": 0.8}))
    scores = Scores(scores.times, scores.probabilities, scores.is_held, Calibration().with_thresholds(0.7, 0.6))
    scores.save(tmp_path / "a.npz")
    assert segments_of(Scores.load(tmp_path / "a.npz"), 0) == segments_of(scores, 0)
    assert [segment.frames for segment in segments_of(Scores.load(tmp_path / "a.npz"))] == [(50, 70)]
    np.savez(tmp_path / "b.npz", format_version=np.array({}, object))
    with pytest.raises(InputError, match=r"b\.npz.*not a file of scores"):
        Scores.load(tmp_path / "b.npz")


def test_a_fitted_score_is_the_share_that_is_true():
    rng = np.random.default_rng(0)
    true_chances = rng.uniform(0.02, 0.98, 4000)
    overconfident = [Traits(2 * log_odds(chance) + 1) for chance in true_chances]
    curve = Curve().fitted(overconfident, rng.random(4000) < true_chances)
    assert [curve(traits) for traits in overconfident] == pytest.approx(true_chances, abs=0.04)
    assert Curve(bias=1).fitted([], []) == Curve(bias=1)


def reads_levels(frames):
    """A stand-in for the network: a large step in brightness is a cut, and a small one part of a dissolve."""
    steps = np.abs(np.diff([int(frame.picture[0, 0]) for frame in frames], prepend=frames[0].picture[0, 0]))
    probabilities = np.zeros((len(frames), len(CLASSES)), np.float32)
    probabilities[:, CUT], probabilities[:, DISSOLVE] = steps > 60, (steps > 1) & (steps <= 60)
    return probabilities


def found_in(levels, times):
    scoring = Scoring(reads_levels, ModelCard(), Windowing())
    for seconds, level in zip(times, levels, strict=True):
        picture = solid(Size(64, 36), (round(level), 128, 128))
        picture[30:36] = 255  # so that it is no blank
        scoring.push(Frame(0, seconds, picture))
    return segments_of(scoring.finish())


@given(st.sampled_from([5, 24, 50, 60, 120, 240]), st.sets(st.integers(1, 59), max_size=4), st.booleans())
def test_cuts_are_exact_at_any_rate(fps, places, is_variable):
    cuts = [11 * place for place in sorted(places)]
    levels = 30 + 150 * (np.searchsorted(cuts, np.arange(650), "right") % 2)
    times = np.cumsum(np.random.default_rng(0).uniform(0.3, 1.7, 650) if is_variable else np.ones(650)) / fps
    assert [segment.frames for segment in found_in(levels, times)] == [(cut - 1, cut) for cut in cuts]


@pytest.mark.parametrize("frame", [0, 50, 51, 52, 53, 99])
def test_a_shot_of_one_frame_is_seen_at_120_fps(frame):
    found = found_in(np.where(np.arange(100) == frame, 200, 30), np.arange(100) / 120)
    assert [s.frames for s in found] == [(a, a + 1) for a in (frame - 1, frame) if 0 <= a < 99]


def test_the_slow_pass_finds_what_is_too_slow_for_the_main_one():
    times = np.arange(500) / 25
    (found,) = found_in(np.interp(times, [4, 16], [30, 200]), times)
    assert (found.start_time, found.end_time) == pytest.approx((4, 16), abs=0.3)


@pytest.mark.parametrize(("at_an_end", "family"), [((0, 1), "cut"), ((198, 199), "cut"), ((0, 6), "dissolve")])
def test_a_doubt_at_a_clips_end_counts_for_more(at_an_end, family):
    def score_of(span):
        scores = scores_with((*span, {family: 0.2}))
        return video_score(segments_of(scores, 0), scores)

    assert score_of((100, 100 + at_an_end[1] - at_an_end[0])) == pytest.approx(0.2)
    assert score_of(at_an_end) > 0.4


def test_videos_with_no_candidate_are_still_ranked():
    spans = [(100, 101, {}), (100, 101, {"cut": 0.02}), (0, 1, {"cut": 0.02})]
    plain, inside, at_an_end = (video_score([], scores_with(span)) for span in spans)
    assert plain < inside < at_an_end < 0.2
