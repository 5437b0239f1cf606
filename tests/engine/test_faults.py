"""Crashes, hangs, unwritable folders, and inputs that break or change."""

import json
import os
import resource
import shutil
import subprocess

import pytest

import engine
from tests.media import SMALL_NETWORK, command, edit, snapshot, without_exporting, write_video


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The current folder, with two videos in `in`, a dataset `d` and a recipe."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_video(tmp_path / "in" / f"{name}.mp4", edit(40, 40, seed=name)[0], crf=18)
    recipe = {
        "model": {"row_frames": 32, "architecture": SMALL_NETWORK},
        "data": {"sources": {"d": {"dataset": "d"}}},
        "training": {"steps": 2},
    }
    (tmp_path / "r.yaml").write_text(json.dumps(recipe))
    (tmp_path / "t.json").write_text('{"a": {"segments": [{"start_time": 1, "end_time": 2}]}, "b": {"segments": []}}')
    shutil.copytree(_dataset(tmp_path.parent / "faults-dataset"), tmp_path / "d")
    return tmp_path


def _dataset(folder):
    return folder if folder.exists() else engine.synth(3, out=folder, size="64x36", workers=1).folder


WRITERS = {
    "synth": ("--n", 2, "--size", "64x36", "--workers", 1, "--out", "out/d"),
    "shots": ("in/a.mp4", "--out", "out/shots.csv"),
    "detect": ("in/a.mp4", "--out", "out/found.json"),
    "split": ("in", "--workers", 1, "--out", "out/clips"),
    "relabel": ("in", "--workers", 1, "--out", "out/d"),
    "mix": ("r.yaml", "--out", "out/d"),
    "eval": ("t.json", "--videos", "in", "--workers", 1, "--out", "out/scores"),
    "inspect": ("d", "--samples", 1, "--out", "out/page.html"),
    "effects": ("--gallery", "out/effects.jpg"),
    "train": ("r.yaml", "out=out/run"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_that_cannot_be_written_is_named(work, run, name):
    (work / "out").symlink_to("/proc")  # unlike a folder's mode, this also stops root
    assert "out/" in run(name, *WRITERS[name], status=1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "room_bytes"), [("split", 13_000), ("relabel", 30_000), ("mix", 50_000), ("train", 100_000)]
)
def test_a_write_that_fails_gives_one_message_and_resumes(work, run, name, room_bytes):
    ran = subprocess.run(
        command(name, *WRITERS[name]),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False), ran.stderr
    assert any("too large" in line and ("out/" in line or "in/" in line) for line in ran.stderr.splitlines())
    with without_exporting():
        run(name, *WRITERS[name])
    assert not list((work / "out").rglob("*.partial"))
    if name != "train":
        (work / "out").rename(work / "resumed")
        run(name, *WRITERS[name])
        assert snapshot(work / "resumed") == snapshot(work / "out")


def test_a_truncated_shard_is_named_by_all_that_read_it(work, run):
    os.truncate(work / "d" / "train" / "train-000000.tar", 3000)
    for name in ("mix", "train"):
        assert "train-000000.tar: " in run(name, *WRITERS[name], status=1).stderr.splitlines()[-1]
    assert "is damaged" in engine.inspect("d", workers=1).read_text()


def test_a_source_that_changes_is_examined_again(work):
    def counts():
        found, clips = (
            engine.detect("in", out="p.json").videos["a"].segments,
            engine.split("in", out="clips").clips["a"],
        )
        return len(found), len(clips), len(list(work.glob("clips/a-*"))), len(engine.shots("in/a.mp4").shots)

    assert counts() == (1, 2, 2, 2)
    engine.relabel("in", out="r")
    write_video(work / "in" / "a.mp4", edit(60, seed="other")[0], crf=18)
    assert counts() == (0, 1, 1, 1)
    assert engine.relabel("in", out="r").actions == engine.relabel("in", out="fresh").actions == {"added": 1}
    assert snapshot(work / "r") == snapshot(work / "fresh")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("detect", "huge.y4m"), "8K limit"),
        (("synth", "--n", 1, "--size", "8200x4400"), "up to 8K"),
        (("synth", "--n", 1, "--fps", 241), "between 1 and 240"),
        (("synth", "--n", 20_000_001), "20,000,000"),
        (("synth", "--n", 1, "--shots", "huge.csv"), "512 MiB"),
        (("eval", "huge.json", "--predictions", "huge.json"), "512 MiB"),
        (("train", "huge.yaml"), "1 MiB"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path, call, message):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W8200 H4400 F25:1 C420\nFRAME\n")
    for suffix in ("csv", "json", "yaml"):
        with (tmp_path / f"huge.{suffix}").open("wb") as file:
            file.truncate(513 * 2**20)
    ran = subprocess.run(
        command(*call),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2),
        capture_output=True,
        text=True,
    )
    assert (message in ran.stderr, "Traceback" in ran.stderr) == (True, False), ran.stderr
