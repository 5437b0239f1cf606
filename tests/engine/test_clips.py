"""What `split` writes: clean clips, encoded no more than they must be."""

import json
import shutil
import tarfile
from pathlib import Path

import av
import numpy as np
import pytest
import webdataset

import engine
from tests.media import edit, ffmpeg, read_pictures, read_rows, read_sound, read_times, tone, write_video
from trainer.detect.detection import Detection
from trainer.detect.shots import Survey
from trainer.detect.split import Limits, clean_shots, described
from trainer.scoring.clips import clip_scores
from transitions.labels import Segment, VideoLabels, write_label_file


def scored(start, end, score, kind="cut"):
    return Segment.at_rate(start, end, 25, kind).model_copy(update={"score": score})


def spans_of(clips):
    return [(clip.first_frame, clip.last_frame) for clip in clips]


@pytest.fixture
def film(here):
    return write_video(Path("film.mp4"), edit(45, 75, 30)[0], sound=tone(440, 6))


def test_doubt_is_cut_at_and_a_gradual_transition_is_trimmed_as_far_as_it_could_reach():
    found = [scored(49, 50, 0.2), scored(100, 110, 0.9, "dissolve"), scored(130, 180, 0.1, "wipe")]
    detection = Detection(segments=found, reaches={100: (3.6, 4.6)}, is_scored=True, duration=8, frames=200, fps=25).at(
        0.5
    )
    seen = Survey(detection, np.arange(201) / 25, np.zeros(200, bool), np.zeros(200, bool), [])
    first, second, third = described(shots := clean_shots(seen, Limits()), shots, seen, Limits())
    assert (first.frames, second.frames.start, third.frames.stop) == (range(50), 50, 200)
    assert (second.frames[-1], third.frames[0]) == (90, 115)
    assert [clip[1:3] for clip in (first, second, third)] == [("", "cut"), ("cut", "dissolve"), ("dissolve", "")]
    assert third.score > first.score > 0


@pytest.mark.parametrize(
    ("left_out", "clips", "dirty", "kept_frames"),
    [
        ([(49, 50), (99, 120)], 3, 0, 180),
        ([(99, 120)], 2, 1, 180),
        ([(49, 50), (102, 117)], 3, 0, 180),
        ([(49, 50), (103, 120)], 3, 1, 180),
        ([(9, 10), (49, 50), (89, 130)], 3, 0, 150),
    ],
)
def test_dirty_clips_and_kept_footage_are_counted(left_out, clips, dirty, kept_frames):
    def labels(pairs):
        return {"v": VideoLabels(duration=8, segments=[Segment.at_rate(*pair, 25) for pair in pairs])}

    expected = {"clips": clips, "dirty": dirty / clips, "kept": kept_frames / 180}
    assert clip_scores(labels([(49, 50), (99, 120)]), labels(left_out)) == pytest.approx(expected)


def test_the_list_describes_each_clip_and_the_run_says_how_many_may_be_dirty(film, run):
    assert "expected to be dirty" in run("split", film, "--out", "out").stdout
    rows = read_rows(Path("out/clips.csv"))
    assert [(row["transition_before"], row["transition_after"]) for row in rows] == [
        ("", "cut"),
        ("cut", "cut"),
        ("cut", ""),
    ]
    assert {(row["source_path"], row["fps"], row["width"], row["height"]) for row in rows} == {
        (str(film.absolute()), "25.0", "128", "72")
    }
    assert all(0 < float(row["score"]) < 0.1 for row in rows)


@pytest.mark.parametrize("suffix", ["json", "csv", "jsonl", "parquet"])
def test_earlier_detections_give_the_same_clips(film, suffix):
    engine.detect(film, out=f"found.{suffix}")
    shutil.copy(f"found.{suffix}", f"copy.{suffix}")
    fresh, again, copied = (
        engine.split(film, out=f"out{number}", detections=given).clips["film"]
        for number, given in enumerate([None, f"found.{suffix}", f"copy.{suffix}"])
    )
    assert [clip[1:] for clip in again] == [clip[1:] for clip in fresh]
    assert spans_of(copied) == spans_of(fresh) == [(0, 44), (45, 119), (120, 149)]


def test_a_persons_labels_are_followed_and_a_video_without_any_is_not_called_clean(film):
    shutil.copy(film, "other.mp4")
    for end_seconds, expected in ((1, [(0, 10), (25, 149)]), (2, [(0, 10), (50, 149)])):
        write_label_file(
            Path("l.json"), {"film": VideoLabels(segments=[Segment(start_time=0.4, end_time=end_seconds)])}
        )
        result = engine.split([film, "other.mp4"], out="out", detections="l.json")
        assert spans_of(result.clips["film"]) == expected
        assert [error.reason for error in result.skipped] == ["the detections lack it, or are not complete"]


def test_one_clean_shot_is_passed_through(here):
    video = write_video(Path("v.mp4"), edit(40)[0], crf=30)
    ffmpeg("-i", video, "-c", "copy", "w.mkv")
    engine.split([video, "w.mkv"], out="out")
    assert Path("out/v-0001.mp4").read_bytes() == video.read_bytes()
    assert np.array_equal(read_pictures(Path("out/w-0001.mp4")), read_pictures(video))


def test_reordered_frames_without_times_are_encoded_and_never_copied(here):
    ffmpeg("-i", write_video(Path("v.mp4"), edit(40)[0]), "-c:v", "libx264", "-bf", 2, "-crf", 15, "w.avi")
    with av.open(engine.split("w.avi", out="out").clips["w"][0].path) as container:
        stamps = [frame.pts for frame in container.decode(video=0)]
    assert (len(stamps), stamps) == (40, sorted(stamps))
    assert "without --copy" in engine.split("w.avi", out="copy", copy=True).skipped[0].reason


def test_size_and_rate_can_be_limited(film):
    for clip in engine.split(film, out="out", max_size=36, fps=10).clips["film"]:
        times, _ = read_times(Path(clip.path))
        assert read_pictures(Path(clip.path))[0].shape == (54, 64)
        assert times == pytest.approx(np.arange(round(10 * (clip.end_seconds - clip.start_seconds))) / 10)
    assert {(clip.width, clip.height) for clip in engine.split(film, out="big", max_size="640x480").clips["film"]} == {
        (128, 72)
    }


@pytest.mark.parametrize("sdr", [False, True])
def test_ten_bits_and_hdr_stay_unless_asked(film, sdr):
    display = "mastering-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):cll=1000,400"
    tags = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
    ffmpeg(
        "-i",
        film,
        "-vf",
        f"format=yuv420p10le,{'setparams=color_trc=bt709' if sdr else tags}",
        "-c:v",
        "libx264",
        "-x264-params",
        display,
        "hdr.mp4",
    )
    clip = engine.split("hdr.mp4", out="out", sdr=sdr, crf=1).clips["hdr"][0]
    with av.open("hdr.mp4") as source, av.open(clip.path) as made:
        before, after = (next(container.decode(video=0)) for container in (source, made))
        assert (after.format.name, after.color_trc) == (("yuv420p", 1) if sdr else ("yuv420p10le", 16))
        if not sdr:
            assert np.abs(before.to_ndarray().astype(int) - after.to_ndarray()).mean() < 4
            for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
                assert bytes(after.side_data.get(kind)) == bytes(before.side_data.get(kind))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.mp4", "-c:v libx264 -x264-params keyint=20:scenecut=0"),
        ("v.mp4", "-c:v libx264 -x264-params keyint=20:scenecut=0:open-gop=1:b-adapt=0"),
        ("v.ts", "-c:v libx264 -x264-params keyint=20:scenecut=0"),
        ("v.mkv", "-c:v libx265 -x265-params keyint=20:scenecut=0:log-level=0"),
        ("v.webm", "-c:v libvpx -g 20 -keyint_min 20 -c:a libvorbis"),
        ("v.avi", "-c:v mpeg4 -g 20 -q 3 -sc_threshold 1000000000"),
    ],
)
def test_copying_keeps_whole_gops_and_no_foreign_frame(film, run, name, options):
    ffmpeg("-i", film, *options.split(), name)
    write_label_file(Path("l.json"), {"v": VideoLabels(segments=[Segment.at_rate(n - 1, n, 25) for n in (45, 120)])})
    assert "Copying whole GOPs cost" in run("split", name, "--out", "out", "--copy", "--detections", "l.json").stdout
    source, rows = read_pictures(Path(name)), read_rows(Path("out/clips.csv"))
    assert [int(row["source_first_frame"]) for row in rows] == [0, 60, 120]
    for row, shot in zip(rows, (range(45), range(45, 120), range(120, 150))):
        path, first, last = Path("out", row["path"]), int(row["source_first_frame"]), int(row["source_last_frame"])
        assert last in shot and last - first >= 29
        assert np.array_equal(read_pictures(path), source[first : last + 1])
        times = np.array(read_times(Path(name))[0][first : last + 1])
        assert read_times(path) == (pytest.approx(times - times[0], abs=1e-3), [])
        assert np.abs(read_sound(path, 24000)[12000:]).max() > 0.2


def shard_sources():
    samples = webdataset.WebDataset(sorted(map(str, Path("out").glob("*.tar"))), shardshuffle=False)
    return sorted((json.loads(sample["json"])["source"], len(read_pictures(sample["mp4"]))) for sample in samples)


def test_shards_hold_each_clip_once_through_changes(here, monkeypatch):
    for name in ("a.b", "c", "d"):
        write_video(Path("in", f"{name}.mp4"), edit(20, 30, seed=name)[0], crf=30)
    expected = [(name, frames) for name in ("a.b", "c", "d") for frames in (20, 30)]
    engine.split("in", out="out", format="shards")
    assert shard_sources() == expected
    write_video(Path("in/c.mp4"), edit(25, seed="new")[0], crf=30)
    expected[2:4] = [("c", 25)]
    engine.split("in", out="out", format="shards")
    assert shard_sources() == expected
    first = Path("out/clips-000000.tar")
    first.write_bytes(first.read_bytes()[:2000])
    engine.split("in", out="out", format="shards", shard_mb=0.001)
    assert shard_sources() == expected
    assert sorted(path.suffix for path in Path("out").rglob("[!.]*")) == [".csv", ".json", ".tar", ".tar", ".tar"]
    for row in read_rows(Path("out/clips.csv")):
        with tarfile.open(Path("out", row["path"]).parent) as tar:
            assert Path(row["path"]).name in tar.getnames()
    monkeypatch.setattr("engine.jobs.local.ProcessWorker.call", lambda *_: pytest.fail("split again"))
    assert engine.split("in", out="out", format="shards").counts["clips"] == 5


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_default_clips_are_about_as_faithful_and_as_large_as_crf_17(film, pixels):
    ffmpeg("-i", film, "-an", "-pix_fmt", pixels, "-crf", 1, "v.mp4")

    def error_and_bytes(**options):
        clip = engine.split("v.mp4", out=f"out{len(options)}", **options).clips["v"][0]
        with av.open("v.mp4") as source, av.open(clip.path) as made:
            pairs = zip(source.decode(video=0), made.decode(video=0))
            errors = [np.abs(a.to_ndarray().astype(int) - b.to_ndarray()).mean() for a, b in pairs]
            return np.mean(errors), made.size

    (error, size_bytes), (crf_error, crf_bytes) = error_and_bytes(), error_and_bytes(crf=17)
    assert error < 1.25 * crf_error and size_bytes < 1.5 * crf_bytes


def test_a_folder_of_clips_keeps_the_encoding_that_it_began_with(film, here):
    (first, *_) = engine.split(film, out="out", crf=17).clips[film.stem]
    written = (here / first.path).read_bytes()
    (here / first.path).unlink()
    engine.split(film, out="out")
    assert (here / first.path).read_bytes() == written and b"crf=17" in written
