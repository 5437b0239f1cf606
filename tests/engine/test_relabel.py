"""relabel, review and mix, on a small dataset in ClipShots' layout."""

import json
import shutil

import pytest

import engine
from tests.editor_client import EditorClient
from tests.media import edit, snapshot, write_video
from transitions.dataset.reader import Dataset, iterate
from transitions.errors import UsageError
from transitions.labels import read_label_file

# Every video has cuts at 39 and 139, and a dissolve from 79 to 100.
LABELS = {
    "train": {
        "exact": [[39, 40], [79, 100], [139, 140]],
        "shifted": [[42, 43], [89, 90], [139, 140]],
        "lacking": [[39, 40], [79, 100]],
        "invented": [[15, 16], [39, 40], [79, 100], [139, 140]],
    },
    "test": {"held": [[37, 38], [79, 100], [139, 140]]},
    "only_gradual": {"partial": [[79, 100]]},
}


@pytest.fixture(scope="module")
def clipshots(tmp_path_factory):
    root = tmp_path_factory.mktemp("clipshots")
    (root / "annotations").mkdir()
    for split, videos in LABELS.items():
        entries = {f"{name}.mp4": {"transitions": pairs, "frame_num": 180.0} for name, pairs in videos.items()}
        (root / "annotations" / f"{split}.json").write_text(json.dumps(entries))
        for name in videos:
            write_video(root / "videos" / split / f"{name}.mp4", edit(40, 60, (60, 20), 40, seed=name)[0], crf=18)
    return root


@pytest.fixture(scope="module")
def relabelled(clipshots, tmp_path_factory):
    before, out = snapshot(clipshots), tmp_path_factory.mktemp("relabelled")
    engine.relabel(clipshots, out=out)
    assert snapshot(clipshots) == before
    return out


def records(folder):
    dataset = Dataset(folder)
    return {record.shots[0].file.removesuffix(".mp4"): record for record in map(dataset.record, iterate(dataset.index))}


def test_labels_are_repaired_and_tiered(relabelled):
    clips = records(relabelled)
    assert {name: clip.tier for name, clip in clips.items()} == {
        "exact": 1,
        "shifted": 2,
        "lacking": 3,
        "invented": 4,
        "held": 2,
        "partial": 3,
    }
    assert [name for name, clip in clips.items() if not clip.complete] == ["partial"]
    for split, videos in LABELS.items():
        labels = read_label_file(relabelled / ("proposed" if split == "test" else "relabelled") / f"{split}.json")
        assert labels.keys() == videos.keys()
        for name, entry in labels.items():
            first, dissolve, last = (segment.frames for segment in entry.segments)
            assert (first, dissolve, last) == ((39, 40), pytest.approx((79, 100), abs=3), (139, 140))
            assert clips[name].split == split
            assert (clips[name].segments == entry.segments) == (split != "test")
            assert [list(span.frames) for span in clips[name].spans("given")] == videos[name]
    assert "train,shifted,moved,42,43,39,40," in (relabelled / "changes.csv").read_text()


def test_a_second_run_changes_nothing_and_remakes_a_lost_shard(clipshots, relabelled, tmp_path):
    shutil.copytree(relabelled, tmp_path / "out")
    (tmp_path / "out" / "test" / "test-000000.tar").unlink()
    engine.relabel(clipshots, out=tmp_path / "out", workers=1)
    assert snapshot(tmp_path / "out") == snapshot(relabelled)


def test_edits_raise_only_finished_videos_and_cost_no_decoding(relabelled, tmp_path, monkeypatch):
    shutil.copytree(relabelled, out := tmp_path / "out")
    with engine.label(out) as editor:
        page = EditorClient(editor.url)
        assert (page.listed()[0], "train/exact" in page.listed()[3:]) == ("train/invented", True)
        (disputed,) = (mark for mark in page.marks("train/invented") if mark["is_ignored"])
        page.edit("train/invented", remove=[disputed])
        page.edit("train/lacking", remove=page.marks("train/lacking")[-1:], add=[(138, 142)], finished=True)
        page.edit("test/held", remove=page.marks("test/held")[:1], add=[(39, 40)])
        page.edit("only_gradual/partial", remove=page.marks("only_gradual/partial")[:1])
        page.edit("only_gradual/partial", finished=True)
        monkeypatch.setattr("engine.wiring.relabelling._examine", never_called)
    clips, old = records(out), records(relabelled)
    assert (clips["invented"].tier, clips["invented"].labels.ignore, len(clips["invented"].segments)) == (4, [], 3)
    assert (clips["lacking"].tier, clips["lacking"].segments[-1].frames) == (1, (138, 142))
    assert (clips["partial"].tier, clips["partial"].complete, len(clips["partial"].segments)) == (1, True, 2)
    assert (clips["held"].tier, clips["held"].answers.segments[0].frames, len(clips["held"].answers.segments)) == (
        2,
        (39, 40),
        3,
    )
    assert clips["exact"] == old["exact"]
    assert all(clips[name].mp4_sha256 == old[name].mp4_sha256 for name in old)
    assert not engine.verify(out, workers=1).damage


def never_called(*_):
    raise AssertionError("examined again")


def test_corrections_for_other_videos_are_refused(relabelled, tmp_path, run):
    shutil.copytree(relabelled, out := tmp_path / "out")
    (tmp_path / "other.json").write_text('{"dataset": "another", "decisions": []}')
    assert "other labels" in run("relabel", "--corrections", tmp_path / "other.json", "--out", out, status=1).stderr


def test_missing_and_empty_videos_are_reported(clipshots, tmp_path, run):
    shutil.copytree(clipshots / "annotations", tmp_path / "in" / "annotations")
    call = ("relabel", tmp_path / "in", "--out", tmp_path / "out", "--format", "files")
    result = run(*call, status=1)
    assert "ClipShots" in result.stdout
    assert "videos/<split>/<name>.mp4" in result.stderr
    assert not (tmp_path / "out").exists()
    shutil.copytree(clipshots / "videos" / "test", tmp_path / "in" / "videos")
    shutil.copy(tmp_path / "in" / "videos" / "held.mp4", tmp_path / "in" / "videos" / "shifted.mp4")
    (tmp_path / "in" / "videos" / "exact.mp4").touch()
    assert "also a test video" in run(*call, status=1).stdout
    assert list(records(tmp_path / "out")) == ["held"]
    assert all(
        text in (tmp_path / "out" / "skipped.csv").read_text()
        for text in ("train/lacking", "exact.mp4,the file is empty")
    )


def test_unlabelled_videos_are_tier_three(clipshots, tmp_path):
    result = engine.relabel(clipshots / "videos" / "test", out=tmp_path, clip_seconds=2)
    assert (set(result.tiers), result.actions) == ({3}, {"added": 3})
    assert sum(Dataset(tmp_path).index["frames"].to_pylist()) == 180


def test_mix_packs_without_re_encoding_and_refuses_leaks(clipshots, relabelled, tmp_path, pytestconfig):
    def mix(synthetic, out, **options):
        places = [
            f"data.sources.synthetic.dataset={tmp_path / synthetic}",
            f"data.sources.relabelled.dataset={relabelled}",
        ]
        return engine.mix(pytestconfig.rootpath / "recipes" / "mixed.yaml", places, out=tmp_path / out, **options)

    with pytest.raises(UsageError, match="make it with: engine synth"):
        mix("synth", "mixed")
    engine.synth(10, out=tmp_path / "synth", size="64x36", workers=1)
    assert mix("synth", "mixed", chat=True, shard_size=4).samples == {"train": 14, "test": 1, "only_gradual": 1}
    mixed, *parts = (Dataset(folder).index for folder in (tmp_path / "mixed", tmp_path / "synth", relabelled))
    assert sorted(mixed["json_sha256"].to_pylist()) == sorted(
        sha for part in parts for sha in part["json_sha256"].to_pylist()
    )
    assert mixed["key"].to_pylist()[2:] != sorted(mixed["key"].to_pylist()[2:])
    assert not engine.verify(tmp_path / "mixed", workers=1).damage
    (line,) = map(json.loads, (tmp_path / "mixed" / "chat" / "test.jsonl").read_text().splitlines())
    assert json.loads(line["messages"][1]["content"])[0] == {"start_time": 1.48, "end_time": 1.52}
    assert (tmp_path / "mixed" / "chat" / line["videos"][0]).is_file()
    engine.synth(
        6,
        shots=[clipshots / "videos" / split for split in ("test", "only_gradual")],
        screen=False,
        out=tmp_path / "leaky",
        size="64x36",
        workers=1,
    )
    with pytest.raises(UsageError, match=r"in both the train split of .*leaky and the test split"):
        mix("leaky", "refused")
