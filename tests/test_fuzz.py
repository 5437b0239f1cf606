"""Every parser that we wrote, on good files with pieces changed: a result or one of our errors, never another."""

import json
from random import Random

import pytest

from relabel.audit import format_audit
from relabel.corrections import read_decisions
from relabel.formats import read_dataset
from relabel.public import Folder
from trainer.models.vlm.prompt import parse_answer
from trainer.scoring.report import score
from trainer.training.recipe import load_recipe
from transitions.dataset.part import Part
from transitions.errors import EngineError, InputError, UsageError
from transitions.io.config import read_yaml
from transitions.labels import read_label_file
from transitions.sources.shot_list import read_shot_list
from transitions.synthesis.settings import load_settings
from transitions.synthesis.synthesiser import parse_fps, parse_size

ROUNDS = 150
PIECES = [
    *"\0\n\r\t ,;:.-_/\\\"'[]{}#&*!|%?=x0\ufeff²٣",
    *(
        "",
        "null",
        "true",
        "NaN",
        "1e999",
        "1e308",
        "-1",
        "9" * 400,
        "9" * 5000,
        "[]",
        "{}",
        "2020-13-45",
        "\\ud800",
        "!!int ",
    ),
    *("!!bool ", "!!timestamp ", "&a ", "*a", "<<: ", "a" * 300, "../"),
]
LABELS = json.dumps(
    {"a": {"duration": 9, "segments": [{"start_time": 1, "end_time": 2, "start_frame": 3, "end_frame": 4}]}}
)
SNAPSHOTS = {"d": {"train/a": "f"}}
DECISION = {"split": "train", "video": "a", "proposed": [1, 2], "verdict": "accept", "span": [1, 3]}


def dataset(path):
    root = next(parent for parent in path.parents if parent.name == "root")
    public = read_dataset(Folder(root, root, []))
    return format_audit(public, public.findings)


def scored(path):
    labels = read_label_file(path)
    return str(score(labels, labels, "m"))


def text(parse):
    return lambda path: parse(path.read_text())


CASES = {
    "shots.csv": ("path,start,end\na.mp4,1.5,0:01:02\nb.mp4,,\n", read_shot_list),
    "shots.jsonl": ('{"path": "a.mp4", "start": 1.5, "end": "1:02"}\n', read_shot_list),
    "truth.json": (LABELS, scored),
    "corrections.json": (
        json.dumps({"dataset": "d", "decisions": [DECISION]}),
        lambda p: read_decisions(p, SNAPSHOTS, ()),
    ),
    "recipe.yaml": ("model: {flow: true}\ndata:\n  sources: {a: {dataset: d}}\ntraining: {steps: 5}\n", load_recipe),
    "child.yaml": ("extends: absent.yaml\nmodel: {kind: vlm, base: b}\n", load_recipe),
    "config.yaml": ("shots: {per_video: [2, 3]}\nlooks:\n  crop: {share: 0.5}\n", lambda p: load_settings(config=p)),
    "annotations/train.json": ('{"a.mp4": {"transitions": [[1, 2], [5, 9]], "frame_num": 20.0}}', dataset),
    "kuaishou_v2.txt": ("1.mp4 100\n1,2\n[5, 9]\n\n2.mp4\n622 623654 655\n", dataset),
    "labels/1_gt.txt": ("0 10\n11 20\n", dataset),
    "s/ground_truth.json": (LABELS, dataset),
    "labels.json": (LABELS, dataset),
    "plain.csv": ("video,split,start_time,end_time\na.mp4,test,1.5,0:02\n", dataset),
    "a-Scenes.csv": ("Scene,Start Frame,End Frame\n1,1,10\n2,11,20\n", dataset),
    "answer": ('```json\n[{"start_time": 1.5, "end_time": 2}]```', text(parse_answer)),
    "size": ("640x360", text(parse_size)),
    "rate": ("30000/1001", text(parse_fps)),
    "part": ("3/8", text(Part.parse)),
}


@pytest.mark.parametrize("name", CASES)
def test_no_change_to_a_file_gives_a_traceback(tmp_path, name):
    (path := tmp_path / "root" / name).parent.mkdir(parents=True)
    (good, read), rng, refused = CASES[name], Random(name), 0
    for _ in range(ROUNDS):
        changed = good
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(changed) + 1)
            changed = changed[:start] + rng.choice(PIECES) + changed[start + rng.choice((0, 1, 1, 4)) :]
        path.write_text(changed, newline="")
        try:
            read(path)
        except EngineError:
            refused += 1
    assert refused or name == "answer"


def test_aliases_cannot_fill_the_memory(tmp_path):
    levels = "".join(f"v{n}: &v{n} [{', '.join([f'*v{n - 1}'] * 9)}]\n" for n in range(1, 12))
    for document in (f"v0: &v0 1\n{levels}", "a: &a {a: *a}"):
        (tmp_path / "r.yaml").write_text(document)
        with pytest.raises(UsageError, match="aliases"):
            read_yaml(tmp_path / "r.yaml")
    (tmp_path / "r.yaml").write_text("a: &a {b: 1}\nc: {<<: *a, d: 2}")
    assert read_yaml(tmp_path / "r.yaml")["c"] == {"b": 1, "d": 2}


def test_a_video_that_is_listed_twice_loses_no_labels(tmp_path):
    (tmp_path / "t.json").write_text(LABELS[:-1] + ', "a": {"segments": []}}')
    with pytest.raises(InputError, match="'a' is given twice"):
        read_label_file(tmp_path / "t.json")
