"""Kinds of video that detectors get wrong, through the bundled one."""

from fractions import Fraction
from itertools import chain

import cv2
import numpy as np
import pytest

import engine
from tests.media import SIZE, edit, scene_pictures
from transitions.picture import BLACK, WHITE, rgb, solid, to_rgb
from transitions.sources.graphics import draw_graphic
from transitions.synthesis.finishes import finished
from transitions.synthesis.plan import Clip, Plan, Treatment


def found(pictures, fps=25):
    return [segment.frames for segment in engine.Detector()(map(to_rgb, pictures), fps=fps).segments]


def blank(frames, colour=BLACK):
    return [solid(SIZE, colour)] * frames


CUT_TOGETHER = {
    "a black leader": [blank(25), scene_pictures("a", 50)],
    "a blue gap": [scene_pictures("a", 40), blank(80, rgb(0, 0, 255)), scene_pictures("b", 40)],
    "a short black gap": [scene_pictures("a", 40), blank(12), scene_pictures("b", 40)],
    "plain colours": [blank(30, rgb(*colour)) for colour in ((200, 30, 30), (30, 200, 30), (30, 30, 200))],
    "slides": [[draw_graphic(f"slide-deck-{number}", SIZE)] * 40 for number in range(3)],
    "a montage": [scene_pictures(str(number), frames) for number, frames in enumerate((30, 3, 3, 3, 3, 3, 30))],
}


@pytest.mark.parametrize("name", CUT_TOGETHER)
def test_every_cut_is_found_on_its_frame(name):
    starts = np.cumsum([len(part) for part in CUT_TOGETHER[name][:-1]]).tolist()
    assert found(chain(*CUT_TOGETHER[name])) == [(start - 1, start) for start in starts]


@pytest.mark.parametrize(("fps", "repeats"), [(25, 1), (50, 2), (60, 2.4), (120, 4.8), (5, 0.2)])
def test_a_cut_and_a_dissolve_at_any_rate(fps, repeats):
    pictures, (_, dissolve) = edit(50, 90, (90, 40))
    shown = (np.arange(round(len(pictures) * repeats)) / repeats + 1e-6).astype(int)
    cut, gradual = found([pictures[frame] for frame in shown], fps)
    assert cut == (np.searchsorted(shown, 50) - 1, np.searchsorted(shown, 50))
    assert shown[list(gradual)] == pytest.approx(dissolve, abs=8)


def test_a_dissolve_that_is_longer_than_a_window_is_one_segment():
    ((start, end),) = found(edit(350, (350, 290))[0])
    assert min(end, 350) - max(start, 59) > 0.8 * 291


def test_a_fade_with_a_hold_is_one_segment():
    out, back = (
        [
            cv2.addWeighted(p, min(1, n / 25), blank(1)[0], max(0, 1 - n / 25), 0)
            for n, p in enumerate(scene_pictures(name, 60))
        ]
        for name in "ab"
    )
    assert found(out[::-1] + blank(43) + back) == [pytest.approx((34, 128), abs=7)]  # a step of the slow pass


@pytest.mark.parametrize("finish", ["old_film", "codec_damage"])
def test_wear_is_no_transition(finish):
    pictures, pairs = edit(60, 60)
    plan = Plan(0, "train", (Clip(None, 0, 120),), (), finishes=(Treatment(finish, 0.7, 1),))
    assert found(finished(pictures, plan, SIZE, Fraction(25))) == pairs


@pytest.mark.parametrize(
    "change",
    [
        lambda picture, frame: solid(SIZE, WHITE) if frame == 30 else picture,
        lambda picture, frame: cv2.addWeighted(picture, 0.3, solid(SIZE, BLACK), 0.7, 0) if frame % 4 < 2 else picture,
    ],
    ids=["a white-out", "a strobe"],
)
def test_light_is_no_transition(change):
    pictures, pairs = edit(61, 60)
    assert found(change(picture, frame) for frame, picture in enumerate(pictures)) == pairs
