"""Every effect: against the FFmpeg executable where it has one, and for labels that are exact to the pixels."""

import subprocess

import numpy as np
import pytest

from tests.media import FFMPEG, FPS, SIZE, read_pictures, scene_pictures
from transitions.effects import BUILT_IN, select
from transitions.effects.xfade import XFADE
from transitions.errors import UsageError
from transitions.picture import Size, from_planes, full_planes, mean_difference
from transitions.sources.cache import MemoryCache
from transitions.sources.library import Library
from transitions.sources.shot import Shot, scene
from transitions.synthesis.easing import EASINGS
from transitions.synthesis.plan import Clip, Join, Plan, Treatment
from transitions.synthesis.renderer import Rendering
from transitions.video.encoder import Encoding, encode

LIBRARY = Library(SIZE, FPS, MemoryCache(0))
GRADUAL = [name for name, effect in BUILT_IN.items() if effect.begin]
CLEAN = 3


def test_the_list_is_ffmpegs_own():
    text = subprocess.run([FFMPEG, "-h", "filter=xfade"], capture_output=True, text=True).stdout
    listed = {line.split()[0] for line in text.splitlines() if line.endswith("transition") and line.startswith("     ")}
    assert {effect.name for effect in XFADE} == listed - {"custom"}
    assert len(XFADE) == 58


@pytest.mark.parametrize("effect", XFADE, ids=lambda effect: effect.name)
def test_xfade_matches_the_executable(effect, tmp_path):
    shots, inputs = [scene_pictures(name, 12) for name in "ab"], []
    for name, pictures in zip("ab", shots):
        np.array([full_planes(picture) for picture in pictures]).tofile(tmp_path / name)
        inputs += ["-f", "rawvideo", "-pix_fmt", "yuv444p", "-s", str(SIZE), "-r", "25", "-i", tmp_path / name]
    graph = f"xfade={effect.name}:duration=0.4:offset=0"
    raw = subprocess.check_output([FFMPEG, "-v", "error", *inputs, "-filter_complex", graph, "-f", "rawvideo", "-"])
    expected = np.frombuffer(raw, np.uint8).reshape(-1, 3, SIZE.height, SIZE.width)
    blend = effect.begin(SIZE, 0)
    assert np.array_equal(blend(shots[0][0], shots[1][0], 0), shots[0][0])
    for frame in range(1, 10):
        ours = blend(shots[0][frame], shots[1][frame], frame / 10)
        assert mean_difference(ours, from_planes(expected[frame], SIZE)) < 0.05


@pytest.mark.parametrize("name", ["fadefast", "fadeslow"])
def test_a_large_picture_gets_the_same_levels_from_a_table(name):
    small = np.random.default_rng(0).integers(0, 256, (2, 54, 64), np.uint8)
    direct, looked_up = (BUILT_IN[name].begin(size, 0) for size in (Size(64, 36), Size(640, 360)))
    for progress in (0, 0.1, 0.5, 0.9):
        expected = np.tile(direct(*small, progress), (10, 10))
        assert np.array_equal(looked_up(*np.tile(small, (1, 10, 10)), progress), expected)


def render(plan):
    rendering = Rendering(plan, LIBRARY, BUILT_IN)
    return read_pictures(encode(rendering, SIZE, FPS, Encoding(crf=0))), rendering


def two_shots(effect, overlap, easing="linear", layers=()):
    """The plan, and what each frame would be if it were purely one shot or the other."""
    clips = [Clip(scene(f"effects-{name}"), 0, CLEAN + overlap) for name in "ab"]
    a, b = (list(LIBRARY.pictures(clip.shot, range(clip.frames), 0)) for clip in clips)
    return Plan(0, "train", tuple(clips), (Join(effect, overlap, easing, seed=overlap),), layers), a, [None] * CLEAN + b


def differs_plainly(picture, pure):
    difference = np.abs(picture.astype(int) - pure)
    return difference.mean() > 2 or (difference > 16).mean() > 0.005


@pytest.mark.parametrize("name", GRADUAL)
@pytest.mark.parametrize(
    ("overlap", "easing"), [(2, "linear"), (3, "linear"), (12, "linear"), (50, "linear"), (25, "ease_in_out")]
)
def test_labels_are_exact(name, overlap, easing):
    plan, a, b = two_shots(name, overlap, easing)
    pictures, rendering = render(plan)
    (segment,) = rendering.segments
    start, end = segment.frames
    assert len(pictures) == plan.frames
    assert (segment.start_time, segment.end_time, segment.transition_type) == (start / 25, end / 25, name)
    assert all(np.array_equal(pictures[frame], a[frame]) for frame in range(start + 1))
    assert all(np.array_equal(pictures[frame], b[frame]) for frame in range(end, plan.frames))
    if end - start > 1:
        assert not np.array_equal(pictures[start + 1], a[start + 1])
        assert not np.array_equal(pictures[end - 1], b[end - 1])
    # Making the ends pure must not have hidden anything that the effect plainly shows.
    blend = BUILT_IN[name].begin(SIZE, overlap)
    for frame in range(CLEAN, CLEAN + overlap):
        assert not differs_plainly(
            blend(a[frame], b[frame], EASINGS[easing]((frame - CLEAN) / overlap)), pictures[frame]
        )


def test_a_label_leaves_out_the_part_of_the_nominal_span_that_shows_nothing():
    start, end = render(two_shots("circleopen", 50)[0])[1].segments[0].frames
    assert start >= CLEAN + 9
    assert end <= CLEAN + 41


def test_a_label_starts_where_a_wipe_comes_out_from_behind_the_bars():
    labels = [
        render(two_shots("wipe" + way, 50, layers=layers)[0])[1].segments[0]
        for way in ("up", "left")
        for layers in ((), (Treatment("bars", 1, 0),))
    ]
    assert max(labels[n + 1].start_frame - labels[n].start_frame for n in (0, 2)) >= 9


def test_a_cut_is_two_neighbouring_frames():
    pictures, rendering = render((parts := two_shots("cut", 0))[0])
    assert [segment.frames for segment in rendering.segments] == [(CLEAN - 1, CLEAN)]
    assert np.array_equal(pictures, parts[1] + parts[2][CLEAN:])


@pytest.mark.parametrize("join", [Join("cut"), Join("jump_cut"), Join("fade", 5), Join("wipeleft", 5)])
def test_a_join_that_cannot_be_seen_is_not_labelled(join):
    clip = Clip(Shot("white", "white", "white"), 0, 10)
    rendering = render(Plan(0, "train", (clip, clip), (join,)))[1]
    assert (len(rendering.segments), len(rendering.faint)) == (0, 1)


def test_effects_are_chosen_by_name_or_family():
    def names(words):
        return {effect.name for effect in select(words, BUILT_IN)}

    assert names("WipeLeft, radial") == {"wipeleft", "radial"}
    assert {"fade", "fadeslow"} < names("dissolve")
    assert {"fade", "fadeblack"} < names("fade")
    assert names("effect:fade") == {"fade"}
    assert "fade" not in names("family:fade")
    with pytest.raises(UsageError, match="did you mean 'circleopen'"):
        names("circleopn")
