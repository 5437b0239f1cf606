"""What the realistic preset copies from real video stays exactly labelled."""

from fractions import Fraction
from itertools import pairwise
from random import Random

import pytest

from transitions import camera, paint
from transitions.lettering import lettering, random_font, random_words
from transitions.picture import WHITE, Size, mean_difference, solid
from transitions.sources.shot import Shot
from transitions.synthesis.finishes import FINISHES
from transitions.synthesis.layers import SURROUNDS
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import Synthesiser
from transitions.synthesis.visibility import is_faint

SIZE = Size(64, 36)
SHORT = {"shots": {"max_seconds": 3}}


def made(config, index, preset="paper", **options):
    return Synthesiser(load_settings(preset, SHORT | config), [], SIZE, Fraction(25), **options).pictures(index)


@pytest.fixture(scope="module")
def plans():
    shots = [Shot("video", str(n), str(n), 0, 40 if n < 4 else 6) for n in range(30)]
    return list(map(Synthesiser(load_settings(), shots, SIZE, Fraction(25)).planner.plan, range(3000)))


@pytest.mark.parametrize("name", FINISHES)
def test_a_finish_shows_and_leaves_cuts_where_they_are(name):
    plain, treated = (made(config, 1, effects="cut") for config in ({}, {"finishes": {name: {"share": 1}}}))
    assert treated.record.segments == plain.record.segments
    assert len(treated.video) == len(plain.video)
    assert max(map(mean_difference, plain.video, treated.video)) > 0.5
    for start, end in (segment.frames for segment in plain.record.segments):
        for frame, other in ((start, end), (end, start)):
            own, foreign = (mean_difference(treated.video[frame], plain.video[n]) for n in (frame, other))
            assert own < foreign


@pytest.mark.parametrize("index", range(8))
def test_labels_follow_repeated_frames(index):
    repeats = {"finishes": {"repeated_frames": {"share": 1, "amount": [0, 1]}}}
    plain, held = (made(config, index, effects="wipeleft") for config in ({}, repeats))
    numbers = {picture.tobytes(): number for number, picture in enumerate(plain.video)}
    shown = [numbers[picture.tobytes()] for picture in held.video]
    for before, after in zip(plain.record.segments, held.record.segments, strict=True):
        inside = [frame for frame, number in enumerate(shown) if before.start_frame < number < before.end_frame]
        assert inside == list(range(after.start_frame + 1, after.end_frame))


def test_a_blended_cut_has_one_mixed_frame():
    assert {
        s.end_frame - s.start_frame for n in range(5) for s in made({}, n, effects="blended_cut").record.segments
    } == {2}


def test_a_blank_shot_lies_between_hard_cuts(plans):
    joins = [
        join.effect
        for plan in plans
        for number, clip in enumerate(plan.clips)
        if clip.shot.name.startswith("blank")
        for join in plan.joins[max(0, number - 1) : number + 1]
    ]
    assert len(joins) > 100
    assert set(joins) == {"cut"}


def test_real_habits_of_editing_occur(plans):
    def count(holds):
        return sum(map(holds, plans))

    assert count(lambda p: any(a.shot == c.shot != b.shot for a, b, c in zip(p.clips, p.clips[1:], p.clips[2:]))) > 400
    assert count(lambda p: sum(clip.frames <= 8 for clip in p.clips) >= 4) > 80
    assert (
        count(
            lambda p: any(a.shot.name[:14] == b.shot.name[:14] and "slide" in a.shot.name for a, b in pairwise(p.clips))
        )
        > 20
    )
    assert 8 * 25 < max(join.frames for plan in plans for join in plan.joins) <= 12 * 25
    assert count(lambda p: sum(layer.name in SURROUNDS for layer in p.layers) > 1) == 0
    assert count(lambda p: any(look.name == "flip" for clip in p.clips for look in clip.looks)) == 0


@pytest.mark.parametrize("seed", range(20))
def test_writing_fits_its_room(seed):
    rng = Random(seed)
    words = lettering([random_words(rng, 6)] * 3, random_font(rng), 80, Size(200, 100), WHITE)
    assert words.size.width <= 200 and words.size.height <= 100


@pytest.mark.parametrize("distraction", ["shake", "caption"])
@pytest.mark.parametrize("vanishes", [True, False])
def test_motion_before_a_jump_does_not_hide_what_vanishes(distraction, vanishes):
    size = Size(320, 180)
    scene, thing = paint.texture(size, Random(3)), paint.block(solid(Size(70, 60), WHITE))

    def frame(number, has_thing):
        picture = scene.copy()
        if has_thing:
            thing.paint(picture, 0.7, 0.3)
        if distraction == "caption":
            paint.block(solid(Size(300, 50), WHITE)).paint(picture, -0.2 + 0.06 * number, 0.85)
            return picture
        return camera.film(picture, camera.View(1.2, 0.025 * (-1) ** number, 0), size)

    before = [frame(number, True) for number in range(4)]
    assert is_faint(before[-1], frame(4, not vanishes), before) != vanishes
