"""One video on several cores gives what it gives on one."""

from unittest import mock

import numpy as np
import pytest

import engine
from tests.media import edit, ffmpeg, read_pictures, read_sound, snapshot, tone, write_video
from trainer.detect import feed
from trainer.detect.shots import survey
from trainer.detect.windows import Windowing
from trainer.models.choice import ModelChoice
from transitions.picture import Size, mean_difference
from transitions.threads import Threads
from transitions.video.normalise import Normaliser
from transitions.video.reader import VideoReader

SHOT_FRAMES = (130, 45, 85, 50, 40)
DETECTOR = ModelChoice().detector


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    pictures = edit(*SHOT_FRAMES)[0]
    return write_video(tmp_path_factory.mktemp("cores") / "master.mp4", pictures, sound=tone(440, len(pictures) / 25))


def assert_same_on_three_cores(path, monkeypatch):
    """Returns the frames at which decoding began."""
    monkeypatch.setattr(feed, "_LEAST_PART_FRAMES", 40)
    alone = survey(path, DETECTOR, Windowing(), second_opinion=True)
    with mock.patch.object(feed._Viewer, "__call__", autospec=True, side_effect=feed._Viewer.__call__) as view:
        shared = survey(path, DETECTOR, Windowing(), 3, second_opinion=True)
    assert shared.detection.model_dump() == alone.detection.model_dump() and shared.second_cuts == alone.second_cuts
    assert np.array_equal(shared.detection.scores.probabilities, alone.detection.scores.probabilities)
    assert all(np.array_equal(getattr(shared, n), getattr(alone, n)) for n in ("times", "is_blank", "is_damaged"))
    assert len(alone.second_cuts) >= 3
    return [call.args[2] if call.args[2:] else 0 for call in view.call_args_list]


@pytest.mark.parametrize(
    ("name", "options", "is_divided"),
    [
        ("closed.mp4", "-g 43 -sc_threshold 0", True),  # key frames just before a cut, and just after
        ("open.mkv", "-x264-params open-gop=1:keyint=30:scenecut=0", True),
        ("uneven.mp4", r"-g 25 -vf select=mod(n\,7) -fps_mode vfr", True),
        ("broadcast.ts", "-c:v mpeg2video -g 15 -bf 2", True),
        ("web.webm", "-c:v libvpx -g 50 -deadline realtime", True),
        ("refreshed.mp4", "-x264-params intra-refresh=1:keyint=40", None),
        ("reordered.avi", "-c:v libx264 -g 40", None),
        ("one_key.mp4", "-g 999 -sc_threshold 0", False),
        ("unseekable.mpg", "-g 15", False),
    ],
)
def test_any_number_of_cores_sees_the_same_frames(master, here, monkeypatch, name, options, is_divided):
    ffmpeg("-i", master, "-an", *options.split(), name)
    first_frames = assert_same_on_three_cores(here / name, monkeypatch)
    if is_divided is not None:
        assert len(first_frames) == len(set(first_frames)) and (len(first_frames) > 5) == is_divided


@pytest.mark.parametrize("place", [0.02, 0.5, 0.9])
def test_from_damage_on_one_core_reads_the_rest(master, here, monkeypatch, place):
    ffmpeg("-i", master, "-an", "-g", 40, "v.ts")
    data = bytearray((here / "v.ts").read_bytes())
    first = int(place * len(data))
    data[first : first + 3000] = bytes(3000)
    (here / "v.ts").write_bytes(data)
    assert_same_on_three_cores(here / "v.ts", monkeypatch)
    assert engine.Detector()("v.ts").damage


def test_clips_have_the_same_bytes_on_any_number_of_cores(master, here):
    ffmpeg("-i", master, "-g", 20, "-crf", 0, "-c:a", "copy", "film.mp4")
    (clips,) = engine.split("film.mp4", out="three", workers=3, crf=0).clips.values()
    engine.split("film.mp4", out="one", workers=1, crf=0)
    one, three = (
        {name: data for name, data in snapshot(here / n).items() if ".mp4" in str(name)} for n in ("one", "three")
    )
    assert one == three and len(one) == len(SHOT_FRAMES)
    pictures = read_pictures(here / "film.mp4")
    for clip in clips:
        assert np.array_equal(read_pictures(here / clip.path), pictures[clip.first_frame : clip.last_frame + 1])
        first_sample = round(48_000 * clip.start_seconds)
        source = read_sound(here / "film.mp4", first_sample + 48_000)[first_sample:]
        assert np.abs(read_sound(here / clip.path, 48_000) - source)[2000:].max() < 0.05


def test_threads_keep_the_order_and_stay_near_their_reader():
    asked = []
    with Threads(3) as threads:
        squares = threads.map(lambda number: number**2, (asked.append(number) or number for number in range(100)))
        assert [next(squares) for _ in range(5)] == [0, 1, 4, 9, 16] and len(asked) <= 5 + 3


@pytest.mark.parametrize(("name", "size"), [("v.mp4", "1920x1080"), ("v.gif", "541x961"), ("v.png", "1279x1023")])
def test_a_large_frame_shrinks_from_some_of_its_rows_to_the_same_picture(master, here, name, size):
    ffmpeg("-i", master, "-frames:v", 1, "-an", "-s", size, name)
    with VideoReader(here / name) as reader:
        frame = next(reader.frames())
    draft, exact = (Normaliser(Size(64, 36), fit="stretch", draft=draft)(frame)[:36] for draft in (True, False))
    assert mean_difference(draft, exact) < 4
