"""Synthesis from labelled videos, a model's mistakes as hard examples, and settings fitted to labels."""

import json
from collections import Counter
from fractions import Fraction
from random import Random

import numpy as np
import pytest

import engine
from engine.wiring.training_data import open_data
from tests.media import BATCHER, edit, read_records, write_video
from trainer.training.learners import make_batcher
from trainer.training.recipe import load_recipe
from transitions.effects import BUILT_IN
from transitions.errors import UsageError
from transitions.labels import Segment, VideoLabels, write_label_file
from transitions.picture import Size
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser


@pytest.fixture
def _labelled(here):
    """Cuts at 2, 12 and 22 s. The labels lack the second, and have one at 17 s that the detector cannot see."""
    write_video(here / "f" / "v.mp4", edit(50, 250, 250, 50)[0], crf=20)
    segments, ignore = [Segment.at_rate(n - 1, n, 25) for n in (50, 425, 550)], [Segment.at_rate(100, 125, 25)]
    write_label_file(here / "t.json", {"v": VideoLabels(duration=24, segments=segments, ignore=ignore)})


@pytest.mark.usefixtures("_labelled")
def test_shots_lie_between_the_labels_whatever_the_detector_says(here, run):
    expected = [(0, 1.96), (2.04, 3.84), (5.2, 16.96), (17.04, 21.96), (22.04, 24)]
    assert [shot[1:] for shot in engine.shots("f", labels="t.json").shots] == expected
    run("synth", "--n", 12, "--size", "64x36", "--shots", "f", "--labels", "t.json", "--out", "d")
    uses = [use for record in read_records(here / "d") for use in record.shots]
    assert all(any(a - 1e-6 <= use.start_time < use.end_time <= b + 1e-6 for a, b in expected) for use in uses)
    (here / "other.json").write_text('{"v": {"duration": 60, "segments": []}}')
    assert "labels are for 60.0 s" in run("shots", "f", "--labels", "other.json", "--out", "s.csv", status=1).stderr


@pytest.mark.usefixtures("_labelled")
def test_mistakes_become_hard_examples(here):
    (hard,) = engine.shots("f", labels="t.json", false_alarms=True).shots
    assert hard[1:] == pytest.approx((9.96, 14))
    source = {"videos": "f", "labels": "t.json", "mistakes_of": "bundled"}
    (here / "r.yaml").write_text(json.dumps({"data": {"sources": {"hard": source}}, "training": {"steps": 1}}))
    recipe = load_recipe(here / "r.yaml")
    examples = open_data(recipe, make_batcher(recipe)).sources["hard"].examples
    alarm, miss = (examples.draw(BATCHER, 500, pick, Random(0)) for pick in (0.2, 0.7))
    assert [len(example.pictures) for example in (alarm, miss)] == pytest.approx([101, 101], abs=1)
    assert (len(alarm.segments), len(miss.segments)) == (0, 1)
    assert np.abs(np.diff(alarm.pictures.astype(int), axis=0)).mean((1, 2)).argmax() == pytest.approx(50, abs=1)


def made_up_labels(types, rng):
    """200 videos of 20 transitions. Shots last 0.4 to 1.2 s, wipes 0.2 to 0.4 s, and dissolves 2 to 3 s."""
    videos = {}
    for number in range(200):
        segments, frame = [], 0
        for name in rng.choices(("cut", "wipe", "dissolve"), (5, 3, 2), k=20):
            frame += rng.randint(10, 30)
            length = {"cut": 1, "wipe": rng.randint(5, 10), "dissolve": rng.randint(50, 75)}[name]
            segments.append(Segment.at_rate(frame, frame + length, 25, name.title() if types else None))
            frame += length
        videos[str(number)] = VideoLabels(duration=frame / 25 + 1, segments=segments)
    return videos


@pytest.mark.parametrize("types", [True, False])
@pytest.mark.parametrize("preset", ["realistic", "paper"])
def test_fitted_settings_give_the_labels_shares_and_lengths(here, run, types, preset):
    write_label_file(here / "t.json", made_up_labels(types, Random(0)))
    run("fit", "t.json", "--out", "mine.yaml", "--preset", preset)
    planner = Synthesiser(load_settings(preset, "mine.yaml"), [], Size(64, 36), Fraction(25)).planner
    plans = list(map(planner.plan, range(1000)))
    joins = [join for plan in plans for join in plan.joins]
    assert np.mean([not join.frames for join in joins]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([join.frames > 25 for join in joins]) == pytest.approx(0.2, abs=0.05)
    shots = [c.frames - a.frames - b.frames for p in plans for c, a, b in zip(p.clips[1:], p.joins, p.joins[1:])]
    assert np.median(shots) == pytest.approx(20, abs=2)
    if types:
        families = Counter(BUILT_IN[join.effect].family for join in joins)
        shares = {family: count / len(joins) for family, count in families.items()}
        assert shares == pytest.approx({"cut": 0.5, "wipe": 0.3, "dissolve": 0.2}, abs=0.04)
        assert max(join.frames for join in joins if BUILT_IN[join.effect].family == "wipe") <= 10


def test_our_own_labels_name_effects_and_too_few_are_refused(here):
    segments = [Segment.at_rate(10 * n + 5, 10 * n + 9, 25, name) for n, name in enumerate(["fade", "radial"] * 6)]
    write_label_file(here / "t.json", {"v": VideoLabels(segments=segments)})
    shares = engine.fit("t.json")["transitions"]["shares"]
    assert {BUILT_IN[name].family for name, share in shares.items() if share} == {"dissolve", "wipe"}
    write_label_file(here / "t.json", {"v": VideoLabels(segments=segments[:3])})
    with pytest.raises(UsageError, match="there are 3"):
        engine.fit("t.json")
