"""Manifests, tars and addresses in; a row for every input out."""

import functools
import http.server
import io
import json
import shutil
import subprocess
import tarfile
import threading
import time
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import engine
from tests.media import command, edit, read_rows, write_video
from trainer.detect.scores import Scores
from trainer.detect.segments import segments_of
from transitions.errors import EngineError
from transitions.sources.shot_list import read_shot_list

OWN = ["id", "path", "status", "error", "duration", "fps", "frames", "width", "height", "score", "segments"]
PATHS = ["a/v.mp4", "b/v.mp4", "gone.mp4"]


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_video(folder / "a" / "v.mp4", edit(30, 35)[0], crf=20)
    write_video(folder / "b" / "v.mp4", edit(40, seed="b")[0], crf=20)
    return folder


@pytest.fixture
def data(footage, here):
    shutil.copytree(footage, here / "data")
    (here / "data" / "m.csv").write_text("path,caption\n" + "".join(f"{path},about {path}\n" for path in PATHS))
    return Path("data")


def rows_in(path):
    if str(path).endswith(".parquet"):
        return pq.read_table(path).to_pylist()
    return list(map(json.loads, Path(path).read_text().splitlines()))


def cuts_in(rows):
    return [row["segments"] and [segment["end_frame"] for segment in row["segments"]] for row in rows]


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode) as tar:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return path


def samples(data):
    cut, plain = ((data / path).read_bytes() for path in PATHS[:2])
    return {"0.mp4": cut, "0.txt": b"two shots", "1.json": b"{}", "1.mp4": plain}


def never_again(monkeypatch):
    monkeypatch.setattr("engine.jobs.local.ProcessWorker.call", lambda *_: pytest.fail("decoded again"))


@pytest.mark.parametrize("out", ["r.parquet", "r.jsonl"])
def test_every_input_has_a_row_with_its_own_columns(data, run, out):
    run("detect", data / "m.csv", "--out", out, status=1)
    rows = rows_in(out)
    assert list(rows[0]) == ["caption", *OWN]
    assert [(row["id"], row["path"], row["caption"]) for row in rows] == [(p[:-4], p, f"about {p}") for p in PATHS]
    assert [(row["status"], row["error"]) for row in rows] == [("ok", None), ("ok", None), ("failed", "no such file")]
    assert cuts_in(rows) == [[30], [], None]
    assert rows[0]["score"] > 0.9 > 0.1 > rows[1]["score"]
    assert rows[2]["score"] is None
    assert [rows[0][name] for name in OWN[4:9]] == [2.6, 25, 65, 128, 72]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.tsv", "n\tpath\n1\ta/v.mp4\n2\tb/v.mp4\n"),
        ("m.CSV", "\ufeffMy clips\r\n\r\nn;Video Path\r\n1;a\\v.mp4\r\n;\r\n2; b/v.mp4\r\n"),
        ("m.txt", "# mine\na/v.mp4\n\nb/v.mp4"),
        ("m.jsonl", '{"path": "a/v.mp4"}\n\n{"n": [1], "path": "b/v.mp4"}\n'),
    ],
)
def test_manifests_as_people_save_them(data, name, text):
    (data / name).write_text(text, newline="")
    assert {name: len(video.segments) for name, video in engine.detect(data / name).videos.items()} == {
        "a/v": 1,
        "b/v": 0,
    }


def test_parquet_types_are_kept_and_names_that_clash_are_prefixed(data):
    columns = {"clip": PATHS[:2], "id": pa.array([7, None], pa.int16()), "score": [0.5, 1.0], "tags": [["x"], []]}
    pq.write_table(pa.table(columns), data / "m.parquet")
    with pytest.raises(EngineError, match=r"m\.parquet.*--column.*clip, id"):
        engine.detect(data / "m.parquet")
    engine.detect(data / "m.parquet", column="clip", out="r.parquet")
    table = pq.read_table("r.parquet")
    assert table.select([0, 1, 2]) == pa.table(columns).select([1, 2, 3]).rename_columns(
        ["input_id", "input_score", "tags"]
    )


def test_rows_that_are_wrong_or_repeated_spoil_nothing(data):
    shutil.copy(data / "b/v.mp4", data / "a/v.mov")
    lines = [{"path": "a/v.mp4", "n": 1}, {"path": "a/v.mov", "n": "one"}, {"path": "a/v.mp4"}, {"n": {}}]
    (data / "m.jsonl").write_text("\n".join([*map(json.dumps, lines), "{broken"]))
    engine.detect(data / "m.jsonl", out="r.parquet")
    rows = rows_in("r.parquet")
    assert cuts_in(rows) == [[30], [], [30], None, None]
    assert rows[0]["id"] == rows[2]["id"] != rows[1]["id"]
    assert [row["n"] for row in rows[:2]] == ["1", "one"]
    assert ["line 4" in rows[3]["error"], "line 5" in rows[4]["error"]] == [True, True]


def test_a_stray_quote_does_not_swallow_rows_in_silence(data):
    (data / "m.tsv").write_text('path\tcaption\na/v.mp4\t"Wow\nb/v.mp4\tplain\n')
    assert "quote that is never closed" in engine.detect(data / "m.tsv").skipped[0].reason


def test_a_path_cannot_lead_clips_out_of_their_folder(data, here):
    (here / "deep" / "er").mkdir(parents=True)
    (here / "deep" / "er" / "m.txt").write_text(f"../../data/a/v.mp4\n{here / 'data/b/v.mp4'}\n")
    clips = engine.split("deep/er/m.txt", out="out").clips
    paths = [Path(clip.path).resolve() for own in clips.values() for clip in own]
    assert [path.is_relative_to(here / "out") for path in paths] == [True] * 3


@pytest.mark.parametrize(("name", "mode"), [("s.tar", "w"), ("s.tar.gz", "w:gz")])
def test_a_tar_is_read_in_order(data, name, mode):
    write_tar(name, samples(data), mode)
    engine.detect(name, out="r.jsonl")
    rows = rows_in("r.jsonl")
    assert [(row["id"], row["txt"], row["json"]) for row in rows] == [("s/0", "two shots", None), ("s/1", None, "{}")]
    assert cuts_in(rows) == [[30], []]
    assert {name: len(clips) for name, clips in engine.split(name, out="out").clips.items()} == {"s/0": 2, "s/1": 1}


@pytest.mark.parametrize("kept_bytes", [0, 100, 2000, None])
def test_a_tar_that_is_cut_short_is_a_failure(data, kept_bytes):
    with tarfile.open(write_tar("s.tar", samples(data))) as tar:
        between_members = tar.getmember("1.json").offset
    Path("s.tar").write_bytes(Path("s.tar").read_bytes()[: between_members if kept_bytes is None else kept_bytes])
    assert not engine.detect("s.tar", out="r.jsonl").complete
    assert (rows_in("r.jsonl")[-1]["path"], rows_in("r.jsonl")[-1]["status"]) == ("s.tar", "failed")


def test_results_serve_as_a_manifest(data):
    write_tar("s-0.tar", samples(data))
    write_tar("s-1.tar", samples(data))
    for given, clips in (("s-{0..1}.tar", 6), (data / "m.csv", 3)):
        engine.detect(given, out=f"results/{clips}.parquet")
        assert engine.split(f"results/{clips}.parquet", out=str(clips)).counts["clips"] == clips


def test_our_own_dataset_is_an_input(here):
    engine.synth(3, size="64x36", out="d", shard_size=2)
    frames = {row["key"]: row["frames"] for row in pq.read_table("d/index.parquet").to_pylist()}
    assert {name: video.frames for name, video in engine.detect("d").videos.items()} == frames


@pytest.fixture
def server(data):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=data.absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_addresses_of_videos_manifests_and_tars(data, server):
    write_tar(data / "s.tar", samples(data))
    engine.detect([f"{server}/m.csv", f"{server}/s.tar", f"{server}/a/v.mp4?signed=1"], out="r.jsonl")
    rows = rows_in("r.jsonl")
    assert cuts_in(rows) == [[30], [], None, [30], [], [30]]
    assert rows[2]["error"] == "no such file"
    assert engine.split(f"{server}/a/v.mp4", out="out").counts["clips"] == 2


def test_other_file_systems(data):
    fsspec.filesystem("memory").put(str(data), "/corpus", recursive=True)
    for address in ("memory://corpus", data.absolute().as_uri()):
        assert {name: len(video.segments) for name, video in engine.detect(address).videos.items()} == {
            "a/v": 1,
            "b/v": 0,
        }
    (data / "m.txt").write_text("ssh://127.0.0.1/v.mp4\nsimplecache::file://a/v.mp4\n")
    assert len(engine.detect(data / "m.txt").skipped) == 2


def test_a_longer_manifest_and_another_threshold_cost_only_the_new_files(data, monkeypatch):
    (data / "m.txt").write_text("a/v.mp4\n")
    first = engine.detect(data / "m.txt", out="r.parquet")
    (data / "m.txt").write_text("b/v.mp4\na/v.mp4\n")
    grown = engine.detect(data / "m.txt", out="r.parquet")
    assert grown.videos["a/v"] == first.videos["a/v"]
    never_again(monkeypatch)
    engine.detect(data / "m.txt", out="r.parquet", threshold=1)
    assert cuts_in(rows_in("r.parquet")) == [[], []]
    engine.detect(data / "m.txt", out="r.parquet", threshold=0.01)
    assert 30 in cuts_in(rows_in("r.parquet"))[1]


def test_per_frame_scores_are_saved(data):
    found = engine.detect(data / "m.csv", scores="scores").videos["a/v"]
    assert segments_of(Scores.load("scores/a/v.npz")) == found.segments
    assert len(Scores.load("scores/b/v.npz").times) == 40


def test_parts_share_out_the_videos_and_never_replace_each_other(data, run):
    for number in range(8):
        shutil.copy(data / "a/v.mp4", data / f"{number}.mp4")
    for part in (1, 2):
        run("detect", data, "--part", f"{part}/2", "--out", f"{part}.jsonl")
        run("shots", data, "--part", f"{part}/2", "--out", f"{part}.csv")
        run("split", data, "--part", f"{part}/2", "--out", "out")
    ids = [[row["id"] for row in rows_in(f"{part}.jsonl")] for part in (1, 2)]
    assert all(ids)
    assert sorted(ids[0] + ids[1]) == [*"01234567", "a/v", "b/v"]
    assert len(read_shot_list(Path("1.csv")) + read_shot_list(Path("2.csv"))) == 19
    assert len(read_rows(Path("out/clips.csv"))) == len(list(Path("out").rglob("*.mp4"))) == 19
    assert "left alone" in run("detect", data, "--part", "2/2", "--out", "1.jsonl", status=2).stderr


def test_a_shot_list_carries_columns_that_cannot_pass_for_its_times(data):
    (data / "m.txt").write_text("path,start,end,caption\na/v.mp4,100,200,=1+1\n")
    engine.shots(data / "m.txt", out="shots.csv")
    engine.split(data / "m.txt", out="out")
    for path in (Path("shots.csv"), Path("out/clips.csv")):
        assert [(row["input_start"], row["caption"]) for row in read_rows(path)] == [("100", "'=1+1")] * 2
        assert all(shot.start_seconds < 2 and shot.path.is_file() for shot in read_shot_list(path))


@pytest.mark.parametrize("out", ["r.parquet", "r.jsonl"])
def test_rows_appear_while_the_job_runs_and_a_kill_loses_none(data, out):
    names = [f"{number}.mp4" for number in range(60)]
    for name in names:
        (data / name).symlink_to((data / "a/v.mp4").absolute())
    (data / "m.txt").write_text("\n".join(names))
    process = subprocess.Popen(command("detect", data / "m.txt", "--out", out, "--workers", 1))
    while not Path(out).exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert 0 < len(rows_in(out)) < 60
    engine.detect(data / "m.txt", out=out, collect=False)
    assert [row["path"] for row in rows_in(out)] == names


def test_a_sample_of_the_results_opens_as_a_page(data, page):
    engine.detect(data / "m.csv", out="elsewhere/r.parquet")
    page.goto(engine.inspect("elsewhere/r.parquet").absolute().as_uri())
    assert page.locator("#status option").all_inner_texts() == ["all", "failed", "flagged", "passed"]
    assert page.locator("article .tiles").count() == 2
    engine.split(data / "m.csv", out="out", format="shards")
    page.goto(engine.inspect("out").absolute().as_uri())
    assert page.locator("article .tiles").count() == 3
