import json
import subprocess
import sys
import time
from collections import Counter
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import engine
from tests.media import BATCHER, SMALL_NETWORK, command, edit, run_in_two_processes, without_exporting, write_video
from trainer.detect.windows import Frame
from trainer.models.compact.batches import targets
from trainer.models.compact.detector import CompactDetector
from trainer.models.compact.inputs import network_inputs
from trainer.models.compact.learner import CompactLearner
from trainer.models.compact.network import Network
from trainer.models.compact.settings import WEIGHTS_FILE, Architecture, CompactModel, read_card
from trainer.models.examples import Example
from trainer.models.folders import BUNDLED
from trainer.training.labelled import VideoFacts
from trainer.training.mix import RecentPieces, StoredSource
from transitions.errors import UsageError
from transitions.labels import Segment, VideoLabels
from transitions.picture import Size, resize


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    engine.synth(10, out=folder / "d", size="64x36", val_fraction=0.3, shard_size=3)
    settings = {
        "model": {"row_frames": 32, "architecture": SMALL_NETWORK},
        "data": {"sources": {"stored": {"dataset": str(folder / "d")}, "live": {"synth": {}}}, "reuse": 2},
        "training": {"steps": 40, "batch_size": 2, "checkpoint_steps": 5, "optimiser": "muon"},
    }
    (folder / "recipe.yaml").write_text(json.dumps(settings))
    return folder / "recipe.yaml"


def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path):
    with without_exporting():
        engine.train(recipe, [f"out={tmp_path / 'whole'}"])
    process = subprocess.Popen(command("train", recipe, f"out={tmp_path / 'broken'}"))
    while not (tmp_path / "broken" / "checkpoint.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert not (tmp_path / "broken" / "model").exists()
    with without_exporting():
        engine.train(recipe, [f"out={tmp_path / 'broken'}"])
    whole, resumed = (load_file(tmp_path / name / "model" / WEIGHTS_FILE) for name in ("whole", "broken"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert list((tmp_path / "whole" / "tensorboard").glob("events.*"))
    with pytest.raises(UsageError, match=r"training\.steps was 40, and is now 41"):
        engine.train(recipe, [f"out={tmp_path / 'whole'}", "training.steps=41"])


def test_two_processes_train_without_flow_and_evaluate_each_video_once(recipe, tmp_path):
    held_out = f"evaluation.sets.held={{dataset: {recipe.parent / 'd'}, split: val}}"
    overrides = [f"out={tmp_path}", "training.steps=4", "training.accumulation=2", "model.flow=false", held_out]
    run_in_two_processes("train", recipe, *overrides, "evaluation.calibrate_on=[held]")
    assert read_card(tmp_path / "model").calibration != read_card(tmp_path / "start").calibration
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["processes"] == 2
    assert json.loads((tmp_path / "evaluation" / "held" / "after" / "summary.json").read_text())["videos"] == 3
    assert engine.detect(write_video(tmp_path / "v.mp4", edit(300)[0]), model=tmp_path).videos["v"].frames == 300


def test_a_first_release_model_grows_without_changing(pytestconfig):
    old = pytestconfig.rootpath / "tests" / "released" / "model"
    pictures, logits = np.stack([resize(picture, Size(64, 36)) for picture in edit(30, 30)[0]]), []
    for card in (read_card(old), CompactModel(init=str(old), architecture=Architecture(shift_features=False)).card()):
        inputs = {name: torch.tensor(value[None]) for name, value in network_inputs(pictures, 25, card).items()}
        logits.append(CompactLearner(card, old).network.eval()(**inputs).detach().numpy())
    assert card.architecture != read_card(old).architecture
    assert logits[1] == pytest.approx(logits[0], abs=1e-4)


@without_exporting()
def test_the_mixed_recipe_runs_on_the_default_folders(tmp_path, run, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    call = ("train", pytestconfig.rootpath / "recipes" / "mixed.yaml", "training.steps=3", "training.batch_size=2")
    assert "engine synth" in run(*call, status=2).stderr
    run("synth", "--n", 4, "--size", "64x36")
    assert "engine relabel" in run(*call, status=2).stderr
    for split in ("train", "test"):
        write_video(tmp_path / "public" / split / "v.mp4", edit(40, 40, seed=split)[0])
        (tmp_path / "public" / split / "v.scenes.txt").write_text("0 39\n40 79\n")
    run("relabel", "public")
    output = run(*call).stdout
    assert all(text in output for text in ("real: before", "real: after", "runs/mixed/model"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.stepz=1", "did you mean 'steps'"),
        ("training.steps=0", "training.steps"),
        ("steps", "key=value"),
        ("data.sources.stored.split=test", "never trained on"),
    ],
)
def test_a_wrong_override_names_itself(recipe, run, override, message):
    assert message in run("train", recipe, override, status=2).stderr


def test_a_missing_extra_gives_its_install_command(recipe, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "accelerate", None)
    assert 'pip install ".[train]"' in run("train", recipe, status=2).stderr


def test_the_bundled_onnx_file_is_the_torch_network():
    card = read_card(BUNDLED)
    network = Network(card).eval()
    network.load_state_dict(load_file(BUNDLED / WEIGHTS_FILE))
    pictures = np.stack([resize(picture, card.architecture.size) for picture in edit(30, (50, 12))[0]])
    with torch.no_grad():
        expected = network(
            **{name: torch.tensor(value[None]) for name, value in network_inputs(pictures, 25, card).items()}
        )
    found = CompactDetector(BUNDLED).probabilities([Frame(n, n / 25, picture) for n, picture in enumerate(pictures)])
    assert found == pytest.approx(expected.softmax(-1)[0].numpy(), abs=2e-3)


def test_gaps_in_incomplete_labels_are_not_taught_as_negatives():
    pictures, spans = np.zeros((20, 54, 64), np.uint8), [Segment.at_rate(4, 8, 25)]
    assert np.flatnonzero(targets(Example(pictures, 25, spans, complete=False))[1]).tolist() == [5, 6, 7, 8]
    assert np.flatnonzero(targets(Example(pictures, 25, [], ignore=spans))[1] == 0).tolist() == [0, 5, 6, 7, 8]


def test_tiers_are_drawn_by_weight_and_labels_follow_the_pixels(tmp_path):
    paths = [write_video(tmp_path / f"{tier}.mp4", edit(10, 20 + tier)[0]) for tier in range(3)]
    labels = VideoLabels(segments=[Segment.at_rate(9, 10, 25)])
    videos = SimpleNamespace(
        tiers=np.array([1, 3, 4]),
        seconds=np.ones(3),
        video=paths.__getitem__,
        describe=lambda n: VideoFacts("v", labels),
    )
    source, rng = StoredSource("s", videos, {1: 1, 3: 0.25, 4: 0}, RecentPieces(10**7)), Random(0)
    examples = [source.draw(BATCHER, 100, pick / 100, rng) for pick in range(100)]
    assert Counter(len(example.pictures) for example in examples) == {30: 80, 31: 20}
    for example in examples:
        assert (
            np.abs(np.diff(example.pictures.astype(int), axis=0)).mean((1, 2)).argmax()
            == example.segments[0].start_frame
        )
