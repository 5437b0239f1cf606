"""Output is never stale, and nothing of the user's is replaced or deleted."""

import json
import os
import shutil
from pathlib import Path

import pytest

import engine
from tests.media import command_in, edit, read_records, read_rows, snapshot, without_exporting, write_video
from transitions.dataset.reader import Dataset
from transitions.effects import effect
from transitions.errors import UsageError
from transitions.labels import read_label_file
from transitions.version import code_version

SYNTH = ("synth", "--size", "64x36", "--workers", 1)


@pytest.fixture(autouse=True)
def _footage(here):
    write_video(here / "f" / "a.mp4", edit(40, 40, seed="a")[0], crf=18)
    (here / "truth.json").write_text('{"a": {"duration": 3.2, "segments": [{"start_time": 1.56, "end_time": 1.6}]}}')


@pytest.mark.parametrize(
    ("call", "file"),
    [
        (("detect", "f", "--out", "o/mine.json"), "mine.json"),
        (("shots", "f", "--out", "o/mine.csv"), "mine.csv"),
        (("inspect", "f", "--labels", "truth.json", "--out", "o/mine.html"), "mine.html"),
        (("eval", "truth.json", "--videos", "f", "--out", "o"), "predictions.json"),
        (("eval", "truth.json", "--predictions", "truth.json", "--out", "o"), "summary.json"),
        (("split", "f", "--out", "o"), "clips.csv"),
        ((*SYNTH, "--n", 1, "--format", "files", "--out", "o"), "labels.json"),
        ((*SYNTH, "--n", 1, "--out", "o"), "README.md"),
        (("relabel", "f", "--out", "o"), "relabelled/train.json"),
    ],
)
def test_a_file_that_the_command_did_not_write_is_replaced_only_with_overwrite(here, run, call, file):
    (path := here / "o" / file).parent.mkdir(parents=True)
    path.write_text("mine")
    run(*call, status=2)
    assert path.read_text() == "mine"
    run(*call, "--overwrite")
    run(*call)
    path.write_text(edited := path.read_text() + "\n")
    assert f"{file} is not as `engine {call[0]}` wrote it" in run(*call, status=2).stderr
    assert path.read_text() == edited
    run(*call, "--overwrite")
    assert path.read_text() == edited[:-1]


def test_one_commands_output_is_not_anothers_to_replace(run):
    run("shots", "f", "--out", "x.csv")
    run("detect", "f", "--out", "x.csv", status=2)


@pytest.mark.parametrize("call", [(*SYNTH, "--n", 1), ("relabel", "f"), ("split", "f")])
def test_hidden_files_of_the_users_stay(here, run, call):
    names = [".work/notes.txt", ".work/cache/x", ".work/a.csv", ".notes.partial", ".lock", ".git/HEAD"]
    for name in names:
        (here / "o" / name).parent.mkdir(parents=True, exist_ok=True)
        (here / "o" / name).write_text("mine")
    run(*call, "--out", "o")
    run(*call, "--out", "o")
    assert [(here / "o" / name).read_text() for name in names] == ["mine"] * len(names)
    assert call[0] == "split" or not engine.verify("o").damage


def test_a_lost_clip_is_made_again_and_a_users_file_in_its_way_stays(here, run):
    run("split", "f", "--out", "c")
    before = snapshot(here / "c")
    for lose in (os.unlink, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 900)):
        lose("c/a-0002.mp4")
        run("split", "f", "--out", "c")
        assert snapshot(here / "c") == before
    shutil.copy("f/a.mp4", "c/a-0003.mp4")
    write_video(here / "f" / "a.mp4", edit(40)[0])
    run("split", "f", "--out", "c")
    assert sorted(path.name for path in here.glob("c/*.mp4")) == ["a-0001.mp4", "a-0003.mp4"]
    write_video(here / "f" / "a.mp4", edit(30, 30, 30)[0])
    mine = (here / "c" / "a-0003.mp4").read_bytes()
    assert "a-0003.mp4: is not a file that this command wrote" in run("split", "f", "--out", "c", status=1).stderr
    assert ((here / "c" / "a-0003.mp4").read_bytes(), read_rows(here / "c" / "clips.csv")) == (mine, [])
    run("split", "f", "--out", "c", "--overwrite")
    assert len(read_rows(here / "c" / "clips.csv")) == 3


def test_another_video_of_the_same_name_cannot_take_a_clips_place(here, run):
    run("split", "f", "--out", "c")
    write_video(here / "g" / "a.mp4", edit(40)[0])
    assert "has clips named 'a'" in run("split", "g", "--out", "c", status=2).stderr
    (here / "f").rename("moved")
    run("split", "moved", "--out", "c")


@without_exporting()
def test_a_runs_identity_covers_its_labels_settings_and_initial_weights(here):
    shutil.copytree(Path(__file__).parents[1] / "released" / "model", "init")  # smaller than the bundled one
    (here / "config.yaml").write_text("looks: {flip: {share: 0}}")
    sources = {"f": {"videos": "f", "labels": "truth.json"}, "live": {"synth": {"config": "config.yaml"}}}
    model = {"init": "init", "row_frames": 16}
    recipe = {"model": model, "data": {"sources": sources}, "training": {"steps": 1, "batch_size": 2}}
    (here / "r.yaml").write_text(json.dumps(recipe))
    trained = snapshot(engine.train("r.yaml").model)
    weights = bytearray((here / "init" / "model.safetensors").read_bytes())
    weights[len(weights) // 3] ^= 1
    for file, content, named in (
        ("truth.json", b'{"a": {"segments": []}}', "videos and labels.f"),
        ("config.yaml", b"looks: {flip: {share: 1}}", "videos and labels.live"),
        ("init/model.safetensors", weights, "initial weights"),
    ):
        before = (here / file).read_bytes()
        (here / file).write_bytes(content)
        with pytest.raises(UsageError, match=named):
            engine.train("r.yaml")
        (here / file).write_bytes(before)
    (here / "runs" / "r" / "model" / "model.safetensors").unlink()
    assert snapshot(engine.train("r.yaml").model) == trained


PLUGIN = """
from transitions.effects import effect, toolkit
import helpers

SOFTNESS = [0.1]

class Curve:
    def __call__(self, progress):
        return progress**2

def eased(progress):
    return Curve()(progress) * helpers.scale() + 0 * SOFTNESS[0]

@effect("dissolve")
def mine(a, b, progress, rng):
    return toolkit.mix(a, b, eased(progress))
"""


def test_a_change_to_anything_that_a_plugin_uses_is_refused(here):
    files = {"mine.py": PLUGIN, "helpers.py": "def scale():\n    return 1.00\n"}

    def extend(count, **changed):
        for name, text in files.items():
            (here / name).write_text(changed.get(name[:-3], text))
        call = (*SYNTH, "--n", count, "--plugin", "mine.py", "--effects", "mine")
        return command_in(here, *call, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})

    assert extend(1).returncode == 0
    changes = [{"mine": PLUGIN.replace(*pair)} for pair in (("**2", "**3"), ("+ 0 *", "+ 1 *"), ("[0.1]", "[0.2]"))]
    for change in [*changes, {"helpers": files["helpers.py"].replace("1.00", "0.50")}]:
        assert "custom_code.mine was" in extend(2, **change).stderr
    assert extend(2).returncode == 0


def test_an_error_in_a_users_effect_is_named_and_not_planned_around():
    @effect("wipe")
    def broken(a, b, progress, rng):
        return 1 / 0

    with pytest.raises(UsageError, match="'broken' raised ZeroDivisionError"):
        engine.synth(3, size="64x36", effects="broken", custom_effects=[broken])


def test_each_sample_records_the_code_that_made_it(here, pytestconfig):
    engine.synth(2, size="64x36")
    for package in ("engine", "relabel", "trainer", "transitions"):
        shutil.copytree(pytestconfig.rootpath / package, here / "upgrade" / package)
    editor = here / "upgrade" / "transitions" / "effects" / "editor.py"
    editor.write_text(editor.read_text().replace("0.02, 0.08", "0.02, 0.09"))
    assert command_in(here, *SYNTH, "--n", 3, env=os.environ | {"PYTHONPATH": "upgrade"}).returncode == 0
    first, second, third = Dataset(here / "data" / "synth").index["made_by"].to_pylist()
    assert first == second == code_version() != third
    assert f"{third} (1)" in (here / "data" / "synth" / "README.md").read_text()


@pytest.mark.parametrize("format", ["shards", "files"])
def test_relabelling_goes_on_when_videos_come_and_go_and_decisions_stay_with_theirs(here, run, format):
    (here / "f" / "cuts.csv").write_text("video,split,start_frame,end_frame\na,,9,10\na,,39,40\nlate,val,39,40\n")
    call = ("relabel", "f", "--out", "r", "--format", format)
    run(*call, status=1)
    reviewed = next(iter(json.loads((here / "r" / ".engine-snapshots.json").read_text())))
    decision = {"split": "train", "video": "a", "proposed": [9, 10], "verdict": "reject", "span": [9, 10]}
    (here / "c.json").write_text(json.dumps({"format_version": 1, "dataset": reviewed, "decisions": [decision]}))

    def doubts():
        assert not engine.verify("r").damage
        assert format == "shards" or len(list(here.glob("r/*.mp4"))) == len(read_records(here / "r"))
        return {record.shots[0].file: len(record.labels.ignore) for record in read_records(here / "r")}

    write_video(here / "f" / "late.mp4", edit(40, 40, seed="late")[0], crf=18)
    run(*call, "--corrections", "c.json")
    assert doubts() == {"a.mp4": 0, "late.mp4": 0}
    assert not (here / "r" / "skipped.csv").exists()
    (here / "f" / "a.mp4").rename("a.mp4")
    assert "1 decisions" in run(*call, status=1).stderr
    assert (doubts(), (here / "r" / "relabelled" / "train.json").exists()) == ({"late.mp4": 0}, False)
    write_video(here / "f" / "a.mp4", edit(40, 40, seed="another")[0], crf=18)
    run(*call)
    assert doubts() == {"a.mp4": 1, "late.mp4": 0}
    (here / "a.mp4").replace("f/a.mp4")
    run(*call)
    assert doubts() == {"a.mp4": 0, "late.mp4": 0}
    write_video(here / "other" / "f" / "z.mp4", edit(20)[0])
    assert "made from other videos" in run("relabel", "other/f", *call[2:], status=2).stderr


def test_a_file_that_is_no_longer_skipped_leaves_the_list(here):
    (here / "f" / "empty.mp4").touch()
    assert list(engine.synth(1, shots="f", size="64x36").skipped) == ["f/empty.mp4"]
    (here / "f" / "empty.mp4").unlink()
    assert not engine.synth(2, shots="f", size="64x36").skipped
    assert not (here / "data" / "synth" / "skipped.csv").exists()


def test_every_method_is_scored_and_no_repeated_option_is_dropped(here, run):
    (here / "b.json").write_text('{"a": {"duration": 3.2, "segments": []}}')
    engine.detect("f", out="a.json")
    methods = ("--predictions", "a.json", "--predictions", "b.json", "--model", "bundled", "--model", "scenedetect")
    output = run("eval", "truth.json", *methods, "--predictions", "a.json", "--videos", "f", "--out", "s").stdout
    names = ["a", "b", "a-2", "bundled", "scenedetect"]
    assert [line.split()[0] for line in output.splitlines()[2:7]] == names
    summaries = [json.loads((here / "s" / name / "summary.json").read_text()) for name in names]
    assert [summary["ttmean"]["cl_recall"] for summary in summaries] == [1, 0, 1, 1, 1]
    assert read_label_file(here / "s" / "bundled" / "predictions.json") == read_label_file(here / "a.json")
    assert "--out is given 2 times" in run("detect", "f", "--out", "x.json", "--out=y.json", status=2).stderr
    assert "radial, " in run(*SYNTH, "--n", 1, "--effects", "radial", "--effects", "hblur").stderr


@pytest.mark.parametrize("call", [(*SYNTH, "--n", 2), ("relabel", "f")])
def test_an_emptied_loose_video_is_made_again(here, run, call):
    run(*call, "--format", "files", "--out", "d")
    before = snapshot(here / "d")
    os.truncate(next(here.glob("d/*.mp4")), 0)
    run(*call, "--format", "files", "--out", "d")
    assert snapshot(here / "d") == before


def test_the_labels_of_a_loose_dataset_can_be_relabelled(here):
    engine.synth(2, out="d", size="64x36", format="files")
    engine.relabel("d", out="r")
    assert {record.labels_from for record in read_records(here / "r")} == {"dataset"}
