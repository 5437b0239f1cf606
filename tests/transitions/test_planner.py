from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transitions.effects import BUILT_IN
from transitions.errors import UsageError
from transitions.picture import Size
from transitions.sources.shot import Shot
from transitions.synthesis.disturbances import DISTURBANCES
from transitions.synthesis.layers import LAYERS
from transitions.synthesis.planner import shortest_shot_frames
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser

PRESETS = {name: load_settings(name) for name in ("paper", "realistic")}


def planner(preset, seconds=(2, 3, 5, 8, 30), fps=25, **options):
    shots = [Shot("video", str(n), str(n), 0, length) for n, length in enumerate(seconds)]
    return Synthesiser(PRESETS[preset], shots, Size(64, 36), Fraction(fps), **options).planner


@given(
    st.sampled_from(list(PRESETS)),
    st.lists(st.integers(0, 300), min_size=2, max_size=5),
    st.sampled_from([1, 5, 25, 60]),
    st.integers(0, 99),
)
@settings(max_examples=150)
def test_no_plan_asks_for_more_than_its_footage_has(preset, extra_frames, fps, seed):
    seconds = [(shortest_shot_frames(PRESETS[preset], Fraction(fps)) + extra) / fps for extra in extra_frames]
    for plan in map(planner(preset, seconds, fps, seed=seed).plan, range(20)):
        overlaps = [0, *(join.frames for join in plan.joins), 0]
        for clip, before, after in zip(plan.clips, overlaps[:-1], overlaps[1:], strict=True):
            assert 0 <= clip.first_frame <= clip.shot.frames_at(fps) - clip.source_frames
            assert clip.frames - before - after >= (clip.shot.kind == "video")


@pytest.mark.parametrize("min_source_seconds", [0.5, 4, 9])
def test_a_built_in_scene_keeps_to_the_longest_clip(min_source_seconds):
    limits = load_settings("realistic", {"shots": {"max_seconds": 4, "min_source_seconds": min_source_seconds}})
    plans = map(Synthesiser(limits, [], Size(64, 36), Fraction(25)).planner.plan, range(100))
    assert 75 < max(clip.frames for plan in plans for clip in plan.clips if clip.shot.kind == "scene") <= 100


def test_the_paper_preset_keeps_its_rules():
    plans = list(map(planner("paper").plan, range(1180)))
    assert len({join.effect for plan in plans[:60] for join in plan.joins}) == 59
    counts = Counter(join.effect for plan in plans for join in plan.joins)
    assert max(counts.values()) < 2 * min(counts.values())
    assert {len(plan.clips) for plan in plans} == {2, 3, 4, 5}
    for plan in plans:
        assert all(c.frames >= 50 and c.speed == 1 and not c.looks and not c.disturbances for c in plan.clips)
        assert all(a.shot != b.shot for a, b in pairwise(plan.clips))
        assert all(join.frames >= 3 or join.effect == "cut" for join in plan.joins)
        for clip, (before, after) in zip(plan.clips[1:], pairwise(plan.joins)):
            assert (clip.frames - before.frames - after.frames - 1) / 25 >= 0.5


def test_the_realistic_preset_has_the_shares_of_real_edits():
    plans = list(map(planner("realistic", [8] * 20).plan, range(6000)))
    joins = [join for plan in plans for join in plan.joins]
    families = Counter(BUILT_IN[join.effect].family for join in joins)
    assert families["cut"] / len(joins) == pytest.approx(0.65, abs=0.04)
    assert families["jump_cut"] / len(joins) == pytest.approx(0.2, abs=0.04)
    assert {join.effect for join in joins} == set(BUILT_IN)
    assert min(join.frames for join in joins if join.frames) == 2
    assert max(join.frames for join in joins) > 75
    assert any(clip.frames == 1 for plan in plans for clip in plan.clips)
    assert any(not plan.joins for plan in plans)


def test_no_file_is_in_two_splits():
    plans = list(map(planner("realistic", [4] * 12, val_fraction=0.25).plan, range(400)))
    used = {"train": set(), "val": set()}
    for plan in plans:
        used[plan.split] |= {clip.shot.name for clip in (*plan.clips, plan.inset) if clip and clip.shot.kind == "video"}
    assert (len(used["train"]), len(used["val"]), len(used["train"] | used["val"])) == (9, 3, 12)
    assert sum(plan.split == "val" for plan in plans) == 100


@pytest.mark.parametrize("size", [Size(64, 36), Size(36, 64), Size(16, 16), Size(50, 50)])
def test_everything_at_once_renders_at_any_shape(size):
    realistic = PRESETS["realistic"]
    often = {
        part: {name: {"share": 0.6} for name in getattr(realistic, part)}
        for part in ("looks", "disturbances", "layers")
    }
    synthesiser = Synthesiser(
        load_settings("realistic", often | {"transitions": {"shares": {"editor": 200}}}), [], size, Fraction(12)
    )
    for made in map(synthesiser.pictures, range(12)):
        assert np.shape(made.video) == (made.record.frames, size.height * 3 // 2, size.width)
        assert all(a.end_frame <= b.start_frame for a, b in pairwise(made.record.segments))


@pytest.mark.parametrize(
    ("part", "name"), [*(("disturbances", n) for n in DISTURBANCES), *(("layers", n) for n in LAYERS)]
)
def test_a_disturbance_or_layer_shows_and_is_recorded_but_not_labelled(part, name):
    chance = getattr(PRESETS["realistic"], part)[name].model_dump() | {"share": 1, "amount": (1, 1)}
    config = {"shots": {"single_shot_share": 1}, part: {name: chance}}
    plain, treated = (
        Synthesiser(load_settings("paper", changes), [], Size(64, 36), Fraction(25)).pictures(0)
        for changes in ({"shots": config["shots"]}, config)
    )
    assert not treated.record.segments
    assert [event.name for event in treated.record.events if event.kind != "look"] == [name]
    assert max(np.abs(a.astype(int) - b).max() for a, b in zip(plain.video, treated.video)) > 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shots: {per_vidoe: [1, 2]}", r"shots: unknown key 'per_vidoe' \(did you mean 'per_video'"),
        ("looks: {flip: {share: 2}}", r"looks\.flip\.share.*got 2"),
        ("disturbances: {flsh: {share: 1}}", "did you mean 'flash'"),
        ("looks: {speed: {amount: [0, 1]}}", r"looks\.speed\.amount"),
        ("shots: {seconds: [[0, 2], [1, 1]]}", r"shots\.seconds: quantiles"),
        ("shots: {}\nshots: {}", "given twice"),
        ("shots: [", "not valid YAML"),
    ],
)
def test_a_wrong_setting_names_itself(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UsageError, match=rf"mine\.yaml: .*{message}"):
        load_settings("realistic", tmp_path / "mine.yaml")
