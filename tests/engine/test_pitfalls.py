"""One edit, saved in every awkward way, through every command that reads video."""

import json
import re
from fractions import Fraction
from itertools import islice
from random import Random

import av
import numpy as np
import pytest

import engine
from engine.wiring.training_data import open_videos
from tests.media import BATCHER, SIZE, edit, ffmpeg, read_pictures, read_times, tone, write_video
from trainer.training.mix import RecentPieces, StoredSource
from trainer.training.recipe import Videos
from transitions.dataset.reader import Dataset, iterate
from transitions.labels import read_label_file
from transitions.video.encoder import Encoding, VideoWriter

pytestmark = pytest.mark.xdist_group("pitfalls")
CUT_SECONDS = (1.6, 3.2)
SAVED_AS = {
    "film-rate.mp4": ["-vf", "fps=24000/1001"],
    "late-start.mp4": ["-output_ts_offset", 10],
    "no-duration.mkv": ["-live", 1],
    "stream.ts": [],
    "two-sound-tracks.mkv": ["-map", "0:a", "-map", "0:a", "-map", "0:v"],
    "narrow-pixels.mp4": ["-vf", "scale=64:72,setsar=2"],
    "ten-bit.mp4": ["-pix_fmt", "yuv420p10le"],
    "full-range.mp4": ["-vf", "scale=out_range=pc", "-color_range", "pc"],
    "interlaced.mp4": ["-vf", "setfield=tff", "-flags", "+ildct"],
    "odd-size.webm": ["-vf", "scale=129:73", "-c:v", "libvpx", "-b:v", "500k", "-an"],
    "theora.ogv": ["-c:v", "libtheora", "-q:v", 9, "-an"],
    '-we ird\'s "動画" %d.v1.MP4': ["-metadata", "title=\udcff\udcfe"],
}
DAMAGED = ("damaged", "concealed", "truncated")
NAMES = sorted([*(name.rpartition(".")[0] for name in SAVED_AS), *DAMAGED, "turned", "cover-art", "variable-rate"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, pictures = tmp_path_factory.mktemp("odd"), edit(40, 40, 40, seed="odd")[0]
    clean = write_video(tmp_path_factory.mktemp("clean") / "v.mp4", pictures, crf=10, sound=tone(400, 4.8))
    for name, options in SAVED_AS.items():
        ffmpeg("-i", clean, *options, folder / name)
    ffmpeg("-display_rotation", 90, "-i", clean, "-c", "copy", folder / "turned.mp4")
    ffmpeg("-i", clean, "-frames:v", 1, "-s", "320x320", art := clean.with_name("art.png"))
    art_first = ["-map", 0, "-map", 1, "-c", "copy", "-disposition:0", "attached_pic"]
    ffmpeg("-i", art, "-i", clean, *art_first, folder / "cover-art.mp4")
    with VideoWriter(folder / "variable-rate.mp4", SIZE, Fraction(25), Encoding()) as writer:
        for frame in (*range(0, 40, 2), *range(40, 120)):
            writer.write(pictures[frame], frame / 25)
    ffmpeg(
        "-i", clean, "-an", "-bf", 0, "-g", 10, "-crf", 10, "-movflags", "faststart", plain := clean.with_name("p.mp4")
    )
    with av.open(plain) as container:
        packets = [(packet.pos, packet.size) for packet in islice(container.demux(), 120)]
    (start, size), data = packets[19], plain.read_bytes()
    (folder / "damaged.mp4").write_bytes(data[:start] + b"\xff" * size + data[start + size :])
    (folder / "concealed.mp4").write_bytes(data[: start + size // 2] + bytes(size - size // 2) + data[start + size :])
    (folder / "truncated.mp4").write_bytes(data[: packets[110][0] + 20])
    (folder / "empty.mp4").touch()
    return folder


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    segments = [{"start_time": seconds - 0.04, "end_time": seconds} for seconds in CUT_SECONDS]
    (path := tmp_path_factory.mktemp("truth") / "truth.json").write_text(
        json.dumps({name: {"segments": segments} for name in NAMES})
    )
    return path


def assert_cuts(labels):
    assert sorted(labels) == NAMES
    for name, entry in labels.items():
        assert [s.end_time for s in entry.segments] == pytest.approx(CUT_SECONDS, abs=0.03), name


def test_detect_and_eval(folder, truth, tmp_path, run):
    assert "empty.mp4: the file is empty" in run("detect", folder, "--out", tmp_path / "p.json", status=1).stderr
    assert_cuts(labels := read_label_file(tmp_path / "p.json"))
    assert {name for name, entry in labels.items() if entry.damage} == set(DAMAGED)
    assert engine.evaluate(truth, predictions=tmp_path / "p.json").ttmean["cl_f1"] == 1


def test_split(folder, tmp_path):
    result = engine.split(folder, out=tmp_path)
    assert ([error.file for error in result.skipped], result.complete) == ([str(folder / "empty.mp4")], False)
    assert sorted(result.clips) == NAMES
    for name, clips in result.clips.items():
        if name in DAMAGED:
            continue
        assert [clip.start_seconds for clip in clips] == pytest.approx((0, *CUT_SECONDS), abs=0.03), name
        written = [read_pictures(tmp_path / clip.path) for clip in clips]
        (source,) = (path for path in folder.iterdir() if path.stem == name)
        assert sum(map(len, written)) == len(read_times(source)[0]), name
        assert written[0][0].shape == {"turned": (192, 72)}.get(name, (108, 128)), name


def test_shots_then_synth(folder, tmp_path):
    mined = engine.shots(folder, out=tmp_path / "shots.csv")
    whole = [shot for shot in mined.shots if shot.path.stem not in DAMAGED]
    assert (len(whole), len(mined.skipped)) == (3 * (len(NAMES) - len(DAMAGED)), 1)
    assert {path.stem for path in mined.damage} == set(DAMAGED)
    assert not any(
        shot.start_seconds < cut - 0.03 < shot.end_seconds - 0.01 for shot in mined.shots for cut in CUT_SECONDS
    )
    made = engine.synth(60, shots=tmp_path / "shots.csv", out=tmp_path / "d", size="64x36", audio=True)
    assert not made.skipped
    dataset = Dataset(made.folder)
    used = {shot.file.rpartition(".")[0] for row in iterate(dataset.index) for shot in dataset.record(row).shots}
    assert used >= set(NAMES) - set(DAMAGED)
    assert all(re.fullmatch(r"[a-z0-9-]+", key) for key in dataset.index["key"].to_pylist())


def test_relabel(folder, truth, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "labels.json").write_text(truth.read_text())
    assert len(engine.relabel(tmp_path / "in", videos=folder, out=tmp_path / "out").skipped) == 1
    assert_cuts(read_label_file(tmp_path / "out" / "relabelled" / "train.json"))
    dataset = Dataset(tmp_path / "out")
    for row in iterate(dataset.index):
        sample = dataset.sample(row)
        name, steps = sample.record.shots[0].file, np.diff(np.array(read_pictures(sample.mp4), int), axis=0)
        largest = sorted(np.abs(steps).mean((1, 2)).argsort()[-2:])
        assert largest == [segment.start_frame for segment in sample.record.segments], name
        assert (row["tier"] == 3) == (name.removesuffix(".mp4") in DAMAGED), name


def test_inspect(folder, truth, tmp_path):
    page = engine.inspect(folder, labels=truth, out=tmp_path / "p.html").read_text()
    assert page.count("data:image/jpeg") == 2 * len(NAMES)


def test_training_examples(folder, truth):
    videos = open_videos("v", Videos(videos=folder, labels=truth))
    source, edges = StoredSource("s", videos, {1: 1}, RecentPieces(0)), np.cumsum(videos.seconds)
    for name, edge in zip(NAMES, edges):
        example = source.draw(BATCHER, 500, (edge - 1) / edges[-1], Random(0))
        largest = np.abs(np.diff(example.pictures.astype(int), axis=0)).mean((1, 2)).argsort()[-2:]
        assert sorted(largest) == sorted(segment.end_frame - 1 for segment in example.segments), name


def test_a_long_video_is_trained_on_and_drawn_a_piece_at_a_time(tmp_path):
    first, second = (edit(1, seed=name)[0] for name in "ab")
    write_video(tmp_path / "in" / "v.mp4", (first * 70 + second * 70) * 10, fps=10)
    segments = [{"start_time": cut - 0.1, "end_time": cut} for cut in range(7, 140, 7)]
    (tmp_path / "t.json").write_text(json.dumps({"v": {"segments": segments}}))
    videos = open_videos("v", Videos(videos=tmp_path / "in", labels=tmp_path / "t.json"))
    source = StoredSource("s", videos, {1: 1}, RecentPieces(0))
    for pick in (0, 0.3, 0.99):
        example = source.draw(BATCHER, 1000, pick, Random(pick))
        changes = np.flatnonzero(np.diff(example.pictures, axis=0).any((1, 2))).tolist()
        assert len(example.pictures) == pytest.approx(350, abs=1)
        assert changes == sorted(segment.start_frame for segment in example.segments if segment.end_frame < 350)
    (tmp_path / "t.json").write_text('{"v": {"segments": [{"start_time": 1, "end_time": 130}]}}')
    page = engine.inspect(tmp_path / "in", labels=tmp_path / "t.json", out=tmp_path / "p.html").read_text()
    assert re.search(r'"frames": \[8, 9, 10, (\d+, ){4}1300, 1301, 1302\]', page)
