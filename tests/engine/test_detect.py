"""The bundled detector through detect, split and shots."""

import csv
import subprocess
import sys
from fractions import Fraction

import cv2
import numpy as np
import pytest

import engine
from tests.media import SIZE, edit, read_pictures, read_sound, scene_pictures, tone, write_video
from trainer.models.folders import BUNDLED
from transitions.labels import read_label_file
from transitions.picture import BLACK, solid
from transitions.sources.shot_list import read_shot_list
from transitions.video.encoder import Encoding, VideoWriter

FILM_RATE = Fraction(24000, 1001)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Cuts, a one-frame shot, and a dissolve across the first window's edge. A beep starts with the second shot."""
    pictures, pairs = edit(60, 1, 70, 120, (130, 40), 50)
    sound = np.concatenate([np.zeros((2, 61 * 2002), "f4"), tone(500, 20)], 1)
    return write_video(tmp_path_factory.mktemp("film") / "film.mp4", pictures, FILM_RATE, sound=sound), pictures, pairs


def assert_found(segments, pairs):
    assert len(segments) == len(pairs)
    for segment, (start, end) in zip(segments, pairs):
        assert segment.frames == pytest.approx((start, end), abs=0 if end - start == 1 else 5)


def test_cuts_and_a_dissolve_across_windows(film):
    segments = engine.detect(film[0]).videos["film"].segments
    assert_found(segments, film[2])
    assert all(s.start_time == pytest.approx(s.start_frame / FILM_RATE) and 0 < s.score <= 1 for s in segments)


def test_segments_name_their_family(tmp_path):
    segments = engine.detect(write_video(tmp_path / "v.mp4", edit(40, 60, (60, 15))[0])).videos["v"].segments
    assert [segment.transition_type for segment in segments] == ["cut", "dissolve"]


def test_fades_at_the_ends_are_one_span_each_and_a_flash_is_none(tmp_path):
    gains = np.minimum(1, np.minimum(np.arange(150), np.arange(150)[::-1]) / 20)
    pictures = [
        cv2.addWeighted(p, gain, solid(SIZE, BLACK), 1 - gain, 0) for p, gain in zip(scene_pictures("f", 150), gains)
    ]
    pictures[70][:72] = cv2.add(pictures[70][:72], 90)
    assert_found(engine.detect(write_video(tmp_path / "v.mp4", pictures)).videos["v"].segments, [(0, 20), (129, 149)])


def test_times_are_the_sources_own_at_a_variable_rate(tmp_path):
    times = [n / 10 for n in range(40)] + [4 + n / 60 for n in range(120)]
    with VideoWriter(tmp_path / "v.mp4", SIZE, Fraction(60), Encoding()) as writer:
        for picture, seconds in zip(edit(20, 80, 60)[0], times):
            writer.write(picture, seconds)
    found = [
        time for s in engine.detect(tmp_path / "v.mp4").videos["v"].segments for time in (s.start_time, s.end_time)
    ]
    assert found == pytest.approx([times[n] for n in (19, 20, 99, 100)])


def test_a_folder_skips_bad_files_and_resumes(tmp_path, run, monkeypatch):
    write_video(tmp_path / "in" / "sub" / "a.b.mp4", edit(30, 30)[0])
    write_video(tmp_path / "in" / "one.mp4", scene_pictures("one", 1))
    (tmp_path / "in" / "bad.mp4").write_text("no")
    call = ("detect", tmp_path / "in", "--out", tmp_path / "out.json")
    assert "bad.mp4: not a readable video" in run(*call, status=1).stderr
    labels = read_label_file(tmp_path / "out.json")
    assert {name: [s.frames for s in entry.segments] for name, entry in labels.items()} == {
        "one": [],
        "sub/a.b": [(29, 30)],
    }
    (tmp_path / "in" / "bad.mp4").unlink()
    monkeypatch.setattr("engine.jobs.local.ProcessWorker.call", lambda *_: pytest.fail("ran again"))
    run(*call)
    assert read_label_file(tmp_path / "out.json") == labels


def test_opentimelineio_reads_our_timeline(tmp_path, run):
    otio = pytest.importorskip("opentimelineio")
    run("detect", write_video(tmp_path / "v.mp4", edit(30, 45)[0]), "--out", tmp_path / "out.otio")
    ranges = [clip.source_range for clip in otio.adapters.read_from_file(str(tmp_path / "out.otio")).find_clips()]
    assert [(each.start_time.value, each.duration.value) for each in ranges] == [(0, 30), (30, 45)]


def test_shot_lists_for_editors(tmp_path, run):
    video = write_video(tmp_path / "=v.mp4", edit(30, 45)[0])
    for suffix in ("edl", "csv"):
        run("detect", video, "--out", tmp_path / f"out.{suffix}")
    assert (
        "002  AX       V     C        00:00:01:05 00:00:03:00 00:00:01:05 00:00:03:00"
        in (tmp_path / "out.edl").read_text()
    )
    assert "\n'=v,1.16,1.2,29,30," in (tmp_path / "out.csv").read_text()


def test_split_is_frame_exact_and_keeps_sound(film, tmp_path, run):
    path, pictures, _ = film
    run("split", path, "--out", tmp_path, "--crf", 0)
    rows = list(csv.DictReader((tmp_path / "clips.csv").read_text().splitlines()))
    edges = [0, *(frame for s in engine.detect(path).videos["film"].segments for frame in s.frames), len(pictures) - 1]
    for row, first, last in zip(rows, edges[::2], edges[1::2], strict=True):
        own_first, own_last = int(row["source_first_frame"]), int(row["source_last_frame"])
        assert first <= own_first <= first + 20 * (row["transition_before"] not in ("", "cut"))
        assert last >= own_last >= last - 20 * (row["transition_after"] not in ("", "cut"))
        assert np.array_equal(read_pictures(tmp_path / row["path"]), pictures[own_first : own_last + 1])
    before, after = (read_sound(tmp_path / rows[n]["path"], 60 * 2002) for n in (0, 2))
    assert np.abs(before).max() < 0.01 < 0.2 < np.abs(after[200:600]).max()
    assert "other settings" in run("split", path, "--out", tmp_path, "--crf", 17, status=2).stderr


def test_split_keeps_margins_and_limits(tmp_path):
    video = write_video(tmp_path / "v.mp4", edit(40, 15, 120)[0])
    clips = engine.split(video, out=tmp_path / "out", margin_seconds=0.2, min_seconds=0.5, max_seconds=2).clips["v"]
    assert [(clip.first_frame, clip.last_frame) for clip in clips] == [(0, 34), (60, 109), (110, 159), (160, 174)]
    assert len(list((tmp_path / "out").glob("*.mp4"))) == 4


def test_mined_shots_hold_no_transition_and_no_blank(tmp_path, run):
    pictures, _ = edit(60, (100, 20))
    write_video(tmp_path / "in" / "v.mp4", pictures + [solid(SIZE, BLACK)] * 60 + scene_pictures("last", 50))
    run("shots", tmp_path / "in", "--out", tmp_path / "shots.csv")
    found = [(shot.start_seconds * 25, shot.end_seconds * 25) for shot in read_shot_list(tmp_path / "shots.csv")]
    for (start, end), (first, stop) in zip(found, [(0, 40), (60, 140), (200, 250)], strict=True):
        assert first <= start < first + 10
        assert stop - 10 < end <= stop


def test_pyscenedetect_as_baseline_and_as_host(film):
    import scenedetect

    from trainer.pyscenedetect import TransitionDetector

    theirs = [start.frame_num for start, _ in scenedetect.detect(str(film[0]), scenedetect.AdaptiveDetector())[1:]]
    assert [s.end_frame for s in engine.detect(film[0], model="scenedetect").videos["film"].segments] == theirs
    scenes = scenedetect.detect(str(film[0]), detector := TransitionDetector())
    assert_found(detector.segments, film[2])
    assert [start.frame_num for start, _ in scenes[1:4]] == [60, 61, 131]


def test_pyscenedetects_callback_fires_for_each_transition(film, tmp_path):
    import scenedetect

    from trainer.pyscenedetect import TransitionDetector

    for path, count in ((film[0], len(film[2])), (write_video(tmp_path / "short.mp4", edit(30, 30, 30)[0]), 2)):
        manager, called = scenedetect.SceneManager(), []
        manager.add_detector(TransitionDetector())
        manager.detect_scenes(scenedetect.open_video(str(path)), callback=lambda _, at, seen=called: seen.append(at))
        assert sorted(called) == [start for start, _ in manager.get_scene_list()[1:]]
        assert len(called) == count


def test_the_bundled_model_is_small_and_needs_no_torch(film):
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 10e6
    assert b".py" not in (BUNDLED / "model.onnx").read_bytes()[:200_000]
    code = f"import sys, engine; engine.detect({str(film[0])!r}); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
