"""What the first release wrote, in tests/released, still opens, extends and resumes."""

import json
import shutil
from pathlib import Path

import datasets
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

import engine
from tests.media import edit, read_records, read_rows, write_video
from transitions.errors import UsageError
from transitions.labels import read_label_file

SYNTH = {"shots": "shots.csv", "size": "32x18", "fps": 10, "val_fraction": 0.34, "shard_size": 2, "crf": 35}


@pytest.fixture(autouse=True)
def _released(here):
    shutil.copytree(Path(__file__).with_name("released"), here, dirs_exist_ok=True)


def test_a_dataset_opens_and_extends_with_its_splits_kept(here):
    old = read_records(here / "synth")
    assert (len(old), engine.verify("synth").damage) == (3, [])
    with pytest.raises(UsageError, match="seed was 0"):
        engine.synth(12, out="synth", seed=1, **SYNTH)
    engine.synth(12, out="synth", **SYNTH)
    records = read_records(here / "synth")
    assert [record for record in records if record.made_by == "0.1.0"] == old
    files = {split: {s.file for r in records if r.split == split for s in r.shots} for split in ("train", "val")}
    assert not any(event.kind in ("finish", "graphic") for record in records for event in record.events)
    assert (len(records), files["train"] & files["val"], engine.verify("synth").damage) == (12, set(), [])
    loaded = datasets.load_dataset("synth", cache_dir="cache")
    assert [row["json"]["frames"] for split in loaded.values() for row in split] == [r.frames for r in records]
    assert engine.synth(13, out="synth", **SYNTH).videos == 13


def test_an_unfinished_dataset_resumes(here):
    engine.synth(6, out="unfinished", **SYNTH)
    assert [record.made_by for record in read_records(here / "unfinished")].count("0.1.0") == 4
    assert engine.verify("unfinished").samples == 6
    assert not (here / "unfinished" / ".work").exists()


def test_a_relabelled_dataset_takes_its_corrections_and_a_video_that_was_missing(here):
    assert [len(record.answers.segments) for record in read_records(here / "relabelled")] == [0, 1]
    write_video(here / "public" / "late.mp4", edit(30, 30, seed="late")[0], crf=30)
    assert not engine.relabel("public", out="relabelled", corrections="corrections.json").skipped
    labels = {}
    for split in ("train", "test"):
        labels |= read_label_file(here / "relabelled" / "relabelled" / f"{split}.json")
    assert {
        name: ([s.frames for s in entry.segments], entry.ignore) for name, entry in labels.items()
    } == dict.fromkeys(("a", "b", "late"), ([(29, 30)], []))
    assert sorted(record.tier for record in read_records(here / "relabelled"))[-1] > 1  # nobody finished it
    assert len(json.loads((here / "relabelled" / "corrections.json").read_text())["decisions"]) == 2


def test_corrections_apply_to_a_new_folder(here):
    engine.relabel("public", out="new", corrections="corrections.json")
    assert [s.frames for s in read_label_file(here / "new" / "relabelled" / "test.json")["b"].segments] == [(29, 30)]


def test_a_dataset_still_keeps_its_footage_out_of_a_test_set(here):
    (here / "t.json").write_text(json.dumps({str(number): {"segments": []} for number in range(4)}))
    with pytest.raises(UsageError, match="keep test footage out"):
        engine.train("recipe.yaml", ["evaluation.sets.t={videos: footage, labels: t.json}"])


def test_a_folder_of_clips_extends(here):
    engine.split("public/b.mp4", out="clips", crf=35)
    names = ["a-0001.mp4", "a-0002.mp4", "b-0001.mp4", "b-0002.mp4"]
    assert [row["path"] for row in read_rows(here / "clips" / "clips.csv")] == names
    assert engine.split("public", out="clips", crf=35).complete


def test_a_model_detects_and_a_checkpoint_resumes(here):
    assert [s.frames for s in engine.detect("public/a.mp4", model="model").videos["a"].segments] == [(29, 30)]
    before = load_file("run/checkpoint.safetensors")
    model = engine.train("recipe.yaml", ["out=run"]).model
    with safe_open("run/checkpoint.safetensors", "pt") as file:
        assert json.loads(file.metadata()["facts"])["step"] == 3
    after, name = load_file("run/checkpoint.safetensors"), "optimiser/network.classify.weight/exp_avg_sq"
    assert torch.all(after[name] >= 0.97 * before[name])  # one more step on the stored moments, and no fresh start
    assert [s.frames for s in engine.detect("public/a.mp4", model=model).videos["a"].segments] == [(29, 30)]
