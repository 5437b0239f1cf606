"""Writes this folder's files with release 0.1.0. They stand for what its users stored, so never write them anew.

git worktree add /tmp/first 2850626 && cd tests/released && PYTHONPATH=/tmp/first python write.py
"""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import engine
from tests.media import edit, scene_pictures, write_video
from trainer.compact.folder import BUNDLED
from trainer.training import checkpoint
from transitions.dataset.shard import OpenShard

SYNTH = {"shots": "shots.csv", "size": "32x18", "fps": 10, "val_fraction": 0.34, "shard_size": 2, "crf": 35}
LABELS = "video,split,start_frame,end_frame\na,train,9,10\na,train,29,30\nb,test,,\nlate,train,29,30\n"
RECIPE = """model: {init: model, row_frames: 32}
data: {sources: {synthetic: {dataset: synth}}}
training: {steps: 3, batch_size: 2, checkpoint_steps: 2, learning_rate: 0.0001}
"""


def interrupted(owner, name, calls, job):
    """Runs the job until a function has been called so many times."""
    function, results = getattr(owner, name), []

    def counted(*arguments):
        results.append(function(*arguments))
        if len(results) == calls:
            raise KeyboardInterrupt

    try:
        with patch.object(owner, name, counted):
            job()
    except KeyboardInterrupt:
        return


def main():
    for number in range(4):
        write_video(Path(f"footage/{number}.mp4"), scene_pictures(f"released{number}", 60), crf=32)
    engine.shots("footage", out="shots.csv")
    engine.synth(3, out="synth", **SYNTH)
    interrupted(OpenShard, "add", 4, lambda: engine.synth(6, out="unfinished", **SYNTH))

    for name in "ab":
        write_video(Path(f"public/{name}.mp4"), edit(30, 30, seed=name)[0], crf=30)
    Path("public/cuts.csv").write_text(LABELS)
    engine.relabel("public", out="relabelled", review_cases=0)
    digest = json.loads(Path("relabelled/dataset.json").read_text())["settings"]["inputs"].split()[-1]
    for file, split, video, span, verdict in (
        ("applied.json", "train", "a", [9, 10], "reject"),
        ("corrections.json", "test", "b", [29, 30], "accept"),
    ):
        decision = {"split": split, "video": video, "proposed": span, "verdict": verdict, "span": span}
        Path(file).write_text(json.dumps({"format_version": 1, "dataset": digest, "decisions": [decision]}))
    engine.relabel(corrections="applied.json", out="relabelled", review_cases=0)
    engine.split("public/a.mp4", out="clips", crf=35)

    shutil.copytree(BUNDLED, "model")
    Path("recipe.yaml").write_text(RECIPE)
    interrupted(checkpoint, "save", 1, lambda: engine.train("recipe.yaml", ["out=run"]))

    # These hold paths of the machine that wrote them.
    shutil.rmtree("run/tensorboard")
    for name in ("applied.json", "relabelled/.call.json", "clips/.progress"):
        Path(name).unlink()


if __name__ == "__main__":
    main()
