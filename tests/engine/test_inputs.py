"""Nothing is left out in silence, no two videos are confused, and a clip remembers its source."""

import json
import os
import shutil

import cv2
import numpy as np
import pytest

import engine
from tests.media import edit, ffmpeg, read_records, read_rows, scene_pictures, tone, write_video
from transitions.dataset.reader import Dataset
from transitions.errors import UsageError
from transitions.labels import read_label_file
from transitions.sources.fingerprint import identify

SMALL = {"size": "64x36", "workers": 1}
SAVED_AS = {
    "a.ogg": "-c:v libtheora -q:v 9",
    "b.m2t": "-f mpegts",
    "c.MOD": "-f vob -q:v 2",
    "d.qt": "-f mov",
    "e.divx": "-f avi -q:v 2",
    "f.h264": "",
    "g.ivf": "-c:v libvpx -b:v 500k",
    "h": "-f mp4",
    "i.txt": "-f matroska",
    "j.jpg": "-f mp4 -c:v libx264",
    "k.dat": "-f yuv4mpegpipe",
    "l.mjpeg": "-q:v 2",
    "take.001": "-f mpegts",
    "take.002": "-f mpegts",
}


def test_every_video_is_read_whatever_its_name_and_the_rest_are_named(here, run):
    source = write_video(here / "source.mp4", edit(30, 30)[0], sound=tone(400, 2.4))
    (here / "in").mkdir()
    for name, options in SAVED_AS.items():
        ffmpeg("-i", source, "-an", *options.split(), f"in/{name}")
    ffmpeg("-i", source, "-vn", "in/song.ogg")
    ffmpeg("-i", source, "-frames:v", 1, "in/poster.png")
    shutil.copy(source, "in/.hidden.mp4")
    (here / "in" / "notes.md").write_text("Notes")
    os.mkfifo("in/pipe")
    messages = run("detect", "in", "--out", "found.json").stderr
    found = {name: [s.frames for s in entry.segments] for name, entry in read_label_file(here / "found.json").items()}
    assert found == {name: [(29, 30)] for name in [*"abcdefghijkl", "take.001", "take.002"]}
    assert all(name in messages for name in ("song.ogg", "poster.png", ".hidden.mp4", "notes.md", "pipe"))
    (here / "in" / "cuts.csv").write_text("video,start_frame,end_frame\na.ogg,29,30\nh,29,30\n")
    result = engine.relabel("in", out="r")
    assert (result.videos, result.skipped, result.actions["kept"]) == (len(SAVED_AS), [], 2)


def test_files_that_differ_in_few_places_are_different(here):
    (here / "in").mkdir()
    for number in range(6):
        slide = np.full((720, 1280, 3), 255, np.uint8)
        cv2.putText(slide, f"Slide {number}", (100, 200), cv2.FONT_HERSHEY_SIMPLEX, 4, (0, 0, 0), 8)
        cv2.imwrite(f"in/{number}.bmp", slide)
    shutil.copy("in/5.bmp", "in/4 and a half.bmp")
    result = engine.synth(20, shots="in", out="d", val_fraction=0.3, **SMALL)
    assert {shot.file for record in read_records(here / "d") for shot in record.shots} == {f"{n}.bmp" for n in range(6)}
    assert result.skipped == {"in/4 and a half.bmp": "a copy of 5.bmp"}
    slide[300, 600] = 0
    cv2.imwrite("in/0.bmp", slide)
    with pytest.raises(UsageError, match="footage"):
        engine.synth(21, shots="in", out="d", val_fraction=0.3, **SMALL)


def test_our_own_lists_and_detections_are_not_taken_for_labels(here, run):
    write_video(here / "raw" / "v.mp4", edit(60, 60)[0])
    run("shots", "raw", "--out", "raw/shots.csv")
    for suffix in ("csv", "json"):
        run("detect", "raw", "--out", f"raw/found.{suffix}")
    output = run("relabel", "raw", "--out", "r").output
    assert all(f"{name}: written by" in output for name in ("shots.csv", "found.csv", "found.json"))
    assert [(record.labels_from, record.tier) for record in read_records(here / "r")] == [("detector", 3)]


def test_our_own_folders_are_not_inputs_unless_named(here, run):
    write_video(here / "f" / "v.mp4", edit(60, 60)[0])
    run("split", "f", "--out", "f/clips")
    engine.synth(2, shots="f", out="f/d", format="files", **SMALL)
    assert "our own output" in run("split", "f", "--out", "f/clips2").stderr
    assert [row["path"] for row in read_rows(here / "f" / "clips2" / "clips.csv")] == ["v-0001.mp4", "v-0002.mp4"]
    assert list(engine.detect("f/clips").videos) == ["v-0001", "v-0002"]


def test_a_clip_belongs_to_its_source(here):
    for name in "abcd":
        write_video(here / "g" / f"{name}.mp4", edit(30, 30, 30, seed=name)[0], crf=20)
    engine.split("g", out="c")
    engine.synth(40, shots="c/clips.csv", out="d", val_fraction=0.3, **SMALL)
    sources = {"train": set(), "val": set()}
    for record in read_records(here / "d"):
        sources[record.split] |= {shot.file[0] for shot in record.shots}
    assert sorted([*sources["train"], *sources["val"]]) == list("abcd")

    ffmpeg("-i", "c/a-0002.mp4", "-s", "64x36", "smaller.mkv")
    (again,) = engine.split("smaller.mkv", out="again").clips["smaller"]
    assert identify(here / again.path).source == identify(here / "g" / "a.mp4").fingerprint

    (here / "g.json").write_text(json.dumps({name: {"segments": []} for name in "abcd"}))
    (here / "c.json").write_text('{"a-0001": {"segments": []}}')
    for source in ({"videos": "c", "labels": "c.json"}, {"synth": {"shots": "c/clips.csv"}}, {"dataset": "d"}):
        held_out = {"sets": {"g": {"videos": "g", "labels": "g.json"}}}
        recipe = {"data": {"sources": {"c": source}}, "training": {"steps": 1}, "evaluation": held_out}
        (here / "r.yaml").write_text(json.dumps(recipe))
        with pytest.raises(UsageError, match="keep test footage out of training"):
            engine.train("r.yaml")


def test_held_out_answers_are_the_datasets_or_a_persons(here):
    """Each video has cuts at 39 and 79. Its labels lack the second, and invent one at 15."""
    for name in ("test/v", "test/ignoring", "val/unlabelled"):
        write_video(here / "in" / f"{name}.mp4", edit(40, 40, 40, seed=name)[0], crf=18)
    segments = [{"start_time": 0.6, "end_time": 0.64}, {"start_time": 1.56, "end_time": 1.6}]
    ignoring = {"segments": segments, "ignore": [{"start_time": 3.0, "end_time": 3.4}]}
    (here / "in" / "truth.json").write_text(json.dumps({"v": {"segments": segments}, "ignoring": ignoring}))
    (here / "r.yaml").write_text('{"data": {"sources": {"r": {"dataset": "r"}}}, "training": {"steps": 1}}')

    def answers(out):
        engine.mix("r.yaml", out=out, chat=True)
        assert (here / out / "chat" / "val.jsonl").read_text() == ""
        lines = list(map(json.loads, (here / out / "chat" / "test.jsonl").read_text().splitlines()))
        key = Dataset(here / "r").index["key"][0].as_py()
        lines.sort(key=lambda line: key in line["id"])
        assert len(lines) == 2
        chat = json.loads(lines[-1]["messages"][1]["content"])
        ignored, record, unlabelled = read_records(here / "r")[1], *read_records(here / "r")[::2]
        assert [span.frames for span in ignored.answers.ignore] == [span.frames for span in ignored.labels.ignore]
        assert [span.frames for span in ignored.labels.ignore] == [(75, 85)]
        assert (unlabelled.segments, unlabelled.complete, unlabelled.answers) == ([], False, None)
        frames = [s.frames for s in read_label_file(here / "r" / "relabelled" / "test.json")["test/v"].segments]
        assert frames == [s.frames for s in record.segments] == [s.frames for s in record.answers.segments]
        assert frames == [(round(span["start_time"] * 25), round(span["end_time"] * 25)) for span in chat]
        return frames

    engine.relabel("in", out="r")
    assert answers("before") == [(15, 16), (39, 40)]
    common = {"split": "test", "video": "test/v", "fingerprint": identify(here / "in/test/v.mp4").fingerprint}
    verdicts = (("reject", [15, 16]), ("accept", [79, 80]))
    decisions = [common | {"verdict": verdict, "proposed": span, "span": span} for verdict, span in verdicts]
    (here / "c.json").write_text(json.dumps({"dataset": "", "decisions": decisions}))
    engine.relabel(corrections="c.json", out="r")
    assert answers("after") == [(39, 40), (79, 80)]


def test_an_std_label_files_ignore_spans_are_kept(here):
    write_video(here / "in" / "v.mp4", edit(40, 40)[0])
    (here / "in" / "subset").mkdir()
    entry = {"segments": [], "ignore": [{"start_time": 1.4, "end_time": 1.8}]}
    (here / "in" / "subset" / "ground_truth.json").write_text(json.dumps({"v": entry}))
    engine.relabel("in", out="r")
    for kind in ("given", "relabelled"):
        assert [span.frames for span in read_label_file(here / "r" / kind / "test.json")["v"].ignore] == [(35, 45)]


def test_long_names_and_names_that_are_not_utf8_go_through(here):
    names = ["x" * 248 + "a", "x" * 248 + "b", "動" * 83, "caf\udce9"]
    for name in names:
        write_video(here / "in" / f"{name}.mp4", scene_pictures(ascii(name), 40))
    result = engine.split("in", out="clips")
    assert (result.complete, len(list(here.glob("clips/*.mp4")))) == (True, 4)
    engine.shots("in", out=f"{'y' * 250}.csv")
    for number, listed in enumerate((f"{'y' * 250}.csv", "clips/clips.csv")):
        assert not engine.synth(12, shots=listed, out=f"d{number}", **SMALL).skipped
        assert len({shot.file for record in read_records(here / f"d{number}") for shot in record.shots}) == 4
    assert engine.relabel("in", out="r").videos == 4


def test_a_folders_name_stays_text_in_the_card(here):
    name = "a|b <img src=x> [c](d) *e* `f`\n# g"
    write_video(here / name / "v.mp4", edit(20)[0])
    engine.relabel(name, out="r")
    (row,) = (line for line in (here / "r" / "README.md").read_text().splitlines() if line.startswith("| train"))
    assert row.count("|") == 7
    assert not set(row) & set("<>[]*`")
