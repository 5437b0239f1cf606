import json
import shutil
from fractions import Fraction

import numpy as np
import pytest

import engine
from engine.wiring.training_data import open_videos
from tests.media import edit, write_video
from trainer.models.vlm.prompt import format_answer, parse_answer
from trainer.scoring.tables import Table
from trainer.training.recipe import Source
from transitions.dataset.reader import Dataset, iterate
from transitions.errors import InputError, UsageError
from transitions.video.reader import VideoReader

FPS = Fraction(30)


@pytest.fixture(scope="module")
def clipshots(tmp_path_factory):
    """Each split has a video of the same name, with its cut elsewhere."""
    folder = tmp_path_factory.mktemp("public") / "clipshots"
    (folder / "annotations").mkdir(parents=True)
    for split, frames in (("train", 20), ("test", 45)):
        write_video(folder / "videos" / split / "v.mp4", edit(frames, 30, seed=split)[0], FPS, crf=18)
        labels = {"v.mp4": {"transitions": [[frames - 1, frames]]}}
        (folder / "annotations" / f"{split}.json").write_text(json.dumps(labels))
    return folder


def is_perfect(report):
    return report.ttmean["cl_f1"] == 1 and report.ttmean["abe_mabe"] == pytest.approx(0, abs=1e-3)


def test_a_public_dataset_is_truth_and_its_test_split_the_default(clipshots, here):
    assert is_perfect(engine.evaluate(clipshots))
    # Ids depend on the folder that `detect` was given, and it may have seen other splits.
    for name, videos in (("all.json", clipshots), ("own.csv", clipshots / "videos" / "test"), ("r.parquet", clipshots)):
        engine.detect(videos, out=name)
        assert is_perfect(engine.evaluate(clipshots, predictions=name))
    assert is_perfect(engine.evaluate(clipshots, split="train", predictions="all.json"))
    assert is_perfect(engine.evaluate(clipshots / "annotations" / "test.json", predictions="own.csv"))
    assert is_perfect(engine.evaluate("own.csv", predictions="own.csv"))
    with pytest.raises(UsageError, match=r"has no 'val' split\. It has: test, train"):
        engine.evaluate(clipshots, split="val")
    shutil.copytree(clipshots / "annotations", here / "bare" / "annotations")
    with pytest.raises(UsageError, match=r"counts in frames.*--videos"):
        engine.evaluate("bare", predictions="own.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.scenes.txt", "0 44\n45 74\n"),
        ("v-Scenes.csv", "Scene Number,Start Frame,End Frame\n1,1,45\n2,46,75\n"),
        ("mine.csv", "My cuts\n\nVideo;Start Frame;End Frame\nv.mp4;44;45\n"),
        ("labels.txt", json.dumps({"v": {"segments": [{"start_time": 44 / 30, "end_time": 1.5}]}})),
        ("theirs.json", '{"v.mp4": {"transitions": [[44, 45]]}}'),
        ("answers.json", json.dumps({"v": '```json\n[{"start_time": "1.467", "end_time": 1.5}]\n```'})),
        (
            "answers.jsonl",
            json.dumps({"video": "v.mp4", "window_start": 1, "Response": "[{'start': 0.467, 'end': 0.5}]"}),
        ),
    ],
)
def test_predictions_may_be_in_any_format(clipshots, here, name, text):
    (here / name).write_text(text)
    (here / "truth.json").write_text(json.dumps({"v": {"segments": [{"start_time": 44 / 30, "end_time": 1.5}]}}))
    assert is_perfect(engine.evaluate("truth.json", predictions=name, videos=clipshots / "videos" / "test"))


def test_a_table_beside_the_footage_keeps_its_ids(clipshots, here):
    shutil.copytree(clipshots / "videos" / "test", here / "footage")
    (here / "truth.json").write_text(json.dumps({"v": {"segments": [{"start_time": 44 / 30, "end_time": 1.5}]}}))
    for table in ("video,start_time,end_time\nv,1.4667,1.5\n", "video,start_frame,end_frame\nv,44,45\n"):
        (here / "mine.csv").write_text(table)
        assert is_perfect(engine.evaluate("truth.json", predictions="mine.csv"))
    (here / "mine.csv").write_text("name,when\nv,1\n")
    with pytest.raises(InputError, match=r"mine\.csv: it lacks the columns"):
        engine.evaluate("truth.json", predictions="mine.csv")


def test_training_takes_a_public_datasets_train_split(clipshots):
    videos = open_videos("s", Source(videos=clipshots, labels=clipshots))
    assert [segment.frames for segment in videos.answers(0).segments] == [(19, 20)]
    with pytest.raises(UsageError, match="never trained on"):
        open_videos("s", Source(videos=clipshots, labels=clipshots / "annotations" / "test.json"))


def test_chat_windows_hold_their_frames_and_their_answers_score_perfectly(here, run):
    config = {"shots": {"per_video": [5, 5], "seconds": [[0, 2], [1, 4]], "single_shot_share": 0}}
    engine.synth(3, size="64x36", val_fraction=0.4, config=config, workers=1, license="CC-BY-4.0")
    (here / "r.yaml").write_text('{"data": {"sources": {"s": {"dataset": "data/synth"}}}, "training": {"steps": 1}}')
    assert "windows in" in run("mix", "r.yaml", "--out", "m", "--chat", "--licence", "Ours *only*").stdout
    card = (here / "m" / "README.md").read_text()
    assert "license: other" in card
    assert "3 videos, made by engine synth, under cc-by-4.0" in card
    assert "Built-in procedural scenes" in (here / "data" / "synth" / "README.md").read_text()

    lines = [json.loads(line) for line in (here / "m" / "chat" / "val.jsonl").read_text().splitlines()]
    dataset = Dataset(here / "m")
    (row,) = (row for row in iterate(dataset.index) if row["split"] == "val")
    assert [line["id"] for line in lines] == [f"{row['key']}@0.000", f"{row['key']}@9.000"]

    def pictures(video):
        with VideoReader(video) as reader:
            return np.stack([frame.raw.to_ndarray() for frame in reader.frames()]).astype(int)

    whole, (first, second) = (
        pictures(dataset.sample(row).mp4),
        (pictures(here / "m/chat" / n["videos"][0]) for n in lines),
    )
    assert np.abs(first - whole[:250]).mean((1, 2)).max() < 3
    assert np.abs(second - whole[225:]).mean((1, 2)).max() < 3
    qwen = json.loads((here / "m/chat/qwen-vl-finetune/val.jsonl").read_text().splitlines()[1])
    assert (qwen["video"], qwen["conversations"][1]["value"]) == (
        *lines[1]["videos"],
        lines[1]["messages"][1]["content"],
    )

    answers = [line["messages"][1]["content"] for line in lines]
    assert all(format_answer(parse_answer(text).spans) == text for text in answers)
    by_order = [{"predict": text} for text in answers]
    by_file = [{"videos": line["videos"], "response": text} for line, text in zip(lines, answers)]
    for rows in (by_order, by_file):
        (here / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
        assert is_perfect(engine.evaluate("m", predictions="p.jsonl"))
    (here / "p.jsonl").write_text("\n".join(map(json.dumps, [by_order[0], {"predict": "A cat."}])))
    assert engine.evaluate("m", predictions="p.jsonl").faults == 1
    (here / "p.jsonl").write_text(json.dumps(by_order[0]))
    with pytest.raises(InputError, match="no id"):
        engine.evaluate("m", predictions="p.jsonl")
    assert engine.evaluate("m", split="train").videos == 2


def test_the_report_compares_methods_and_draws_their_errors(clipshots, here, run, page):
    name = "a_<b>|$x$"
    wrong = {"v": {"segments": [{"start_time": 0.2, "end_time": 0.6, "score": 0.8}]}}
    (here / f"{name}.json").write_text(json.dumps(wrong))
    methods = ("--predictions", f"{name}.json", "--model", "bundled", "--model", "transnetv2")
    assert f"Minus {name}" in run("eval", clipshots, *methods, "--out", "s", "--workers", 1).stdout
    summaries = [json.loads((here / "s" / each / "summary.json").read_text()) for each in ("bundled", "transnetv2")]
    assert [(each["ttmean"]["cl_f1"], each["ttmean"]["abe_mabe"]) for each in summaries] == [(1, 0), (1, 0)]
    page.goto((here / "s" / "report.html").as_uri())
    assert page.locator("table").first.locator("td:first-child").all_inner_texts() == [name, "bundled", "transnetv2"]
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    assert [text.split()[:3] for text in page.locator("article header").all_inner_texts()] == [
        [name, "untyped", "miss"],
        [name, "untyped", "false"],
    ]
    page.get_by_text("Copy as LaTeX").first.click()
    assert r"a\_\textless{}b\textgreater{}\textbar{}\$x\$ &" in page.locator("textarea").first.input_value()


def test_a_table_keeps_names_as_text():
    assert (
        Table(["Method", "F1"], [["a|*b*", "0.5"]]).markdown()
        == "| Method | F1 |\n|-|-:|\n| a&#124;&#42;b&#42; | 0.5 |"
    )
