from pathlib import Path
from types import SimpleNamespace

import torch
from safetensors.torch import load_file

import engine
from tests.media import edit, without_exporting, write_video
from trainer.models.compact.learner import save_blend
from trainer.models.compact.settings import WEIGHTS_FILE
from trainer.models.folders import BUNDLED
from trainer.training.adapting import choose, hold_back
from trainer.training.recipe import load_recipe
from transitions.labels import Segment, VideoLabels, read_label_file, write_label_file


def labels(*frames, **facts):
    return VideoLabels(duration=4, segments=[Segment.at_rate(*pair, 25) for pair in frames], **facts)


def test_clips_of_one_source_and_unfinished_videos_are_never_held_back_alone():
    videos = {f"{source}{clip}": labels((9, 10)) for source in "abcdefgh" for clip in "12"}
    videos["z1"] = labels(complete=False)
    fitted, held_back = hold_back(videos, {name: name[0] for name in videos})
    assert (len(held_back), len({name[0] for name in held_back})) == (4, 2)
    assert fitted.keys() == videos.keys() - held_back.keys() >= {"z1"}


def test_one_video_is_divided_in_time_and_no_transition_is_on_both_sides():
    fitted, held_back = hold_back({"v": labels((9, 10), (70, 80), (89, 90))}, {"v": "v"})
    assert [[span.frames for span in part["v"].segments] for part in (fitted, held_back)] == [
        [(9, 10), (70, 80)],
        [(89, 90)],
    ]
    assert fitted["v"].ignore[0].start_time == held_back["v"].ignore[0].end_time > 80 / 25


def test_the_nearest_model_that_gains_nearly_the_most_is_kept_and_never_a_worse_one():
    def reports(*rows):
        return [SimpleNamespace(ttmean={"cl_f1": f1, "tl_f1": frames}, errors=100 - 100 * f1) for f1, frames in rows]

    assert choose(reports((0.8, 0.8), (0.82, 0.82), (0.9, 0.9), (0.91, 0.9))) == 2
    assert choose(reports((0.8, 0.8), (0.8, 0.8), (0.9, 0.79), (0.7, 0.9))) == 0


def test_training_that_does_harm_returns_the_model_that_it_began_with(here, run, monkeypatch):
    monkeypatch.setattr("engine.api.adapt.SHARES", (0.0, 1.0))  # each model between costs an export
    truth = {}
    for name in "abcd":
        pictures, pairs = edit(50, 50, seed=name)
        write_video(here / "f" / f"{name}.mp4", pictures, crf=18)
        truth[name] = labels(*pairs)
    write_label_file(here / "labels.json", truth)
    harmful = ["training.steps=3", "training.batch_size=2", "training.learning_rate=0.05", "model.row_frames=32"]
    assert "the model is unchanged" in run("adapt", "f", *harmful).stdout
    folder = here / "runs" / "adapted"
    assert (folder / "model" / WEIGHTS_FILE).read_bytes() == (BUNDLED / WEIGHTS_FILE).read_bytes()
    assert read_label_file(folder / "fitted.json").keys() ^ read_label_file(folder / "held_back.json").keys() == {
        *"abcd"
    }
    start, trained = (load_file(place / WEIGHTS_FILE) for place in (BUNDLED, folder / "training" / "model"))
    assert {name.rpartition(".")[2] for name in start if not torch.equal(start[name], trained[name])} == {
        "weight",
        "bias",
    }
    with without_exporting():
        save_blend(BUNDLED, folder / "training" / "model", 0.25, here / "blend")
    between = load_file(here / "blend" / WEIGHTS_FILE)["classify.weight"]
    torch.testing.assert_close(between, 0.75 * start["classify.weight"] + 0.25 * trained["classify.weight"])
    card = (folder / "model" / "README.md").read_text()
    assert "| held back/after | 1.000 |" in card
    assert str(here) not in card + (folder / "training" / "model" / "README.md").read_text()
    assert engine.detect("f/a.mp4", model=folder).videos["a"].segments


def test_the_packages_recipes_work_anywhere_and_fine_tuning_is_gentle(here):
    (here / "mine.yaml").write_text("extends: mixed.yaml\n")
    assert load_recipe(here / "mine.yaml").data == load_recipe(Path("recipes/mixed.yaml")).data
    (here / "plain.yaml").write_text("{data: {sources: {s: {synth: {}}}}, training: {steps: 20}}")
    rates = [
        load_recipe(here / "plain.yaml", [f"model.init={init}"]).training.learning_rate for init in ("null", "bundled")
    ]
    assert rates == [3e-3, 2e-4]
