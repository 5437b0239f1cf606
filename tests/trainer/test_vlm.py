import json
import shutil
import tempfile
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import engine
from tests.media import edit, run_in_two_processes, write_video
from trainer.models.devices import half_precision, own_device, usual_precision
from trainer.models.examples import Example
from trainer.models.flow import colour_wheel
from trainer.models.vlm.backbones import Qwen3VL
from trainer.models.vlm.detector import VlmDetector
from trainer.models.vlm.inputs import NO_LOSS, VlmBatcher, colour_and_flow, lesson
from trainer.models.vlm.learner import VlmLearner
from trainer.models.vlm.loading import load_encoder, load_model, normalised, widen
from trainer.models.vlm.prompt import format_answer, parse_answer
from trainer.models.vlm.settings import TINY, VlmCard, VlmModel
from trainer.training.recipe import load_recipe
from transitions.errors import EngineError
from transitions.labels import Segment
from transitions.picture import Size, resize

SIZE = Size(64, 32)
PICTURES = np.stack([resize(picture, SIZE) for picture in edit(6, 7)[0]])
EXAMPLE = Example(PICTURES, 25, [Segment.at_rate(5, 6, 25)])


def batch_for(**feeding):
    encoder = load_encoder(TINY, VlmCard(size=str(SIZE), **feeding))
    return encoder, {
        name: torch.as_tensor(v) for name, v in VlmBatcher(encoder, 1, SIZE)(lambda n: EXAMPLE, Random(0)).items()
    }


def test_widening_keeps_the_logits_and_the_token_count():
    model, outputs = load_model(TINY, torch.float32).eval(), []
    for flow in (False, True):
        inputs = batch_for(flow=flow)[1]
        del inputs["answers"]
        if flow:
            assert widen(model, Qwen3VL(), 6).weight.shape[1] == model.config.vision_config.in_channels == 6
        outputs.append(model(**normalised(inputs, torch.float32)).logits)
    torch.testing.assert_close(*outputs)
    assert batch_for(flow_as="stream")[1]["mm_token_type_ids"].sum() == 2 * inputs["mm_token_type_ids"].sum()


@pytest.mark.parametrize("lora", [{"rank": 2}, None])
def test_the_flow_weights_start_at_zero_and_learn(lora):
    learner = VlmLearner(VlmModel(kind="vlm", base=TINY, lora=lora))
    (weight,) = (value for name, value in learner.named_parameters() if name.endswith("patch_embed.proj.weight"))
    learner(**batch_for()[1]).backward()
    assert not weight[:, 3:].any()
    assert weight.grad[:, 3:].abs().sum() > 0


def test_the_loss_is_on_the_answer_and_its_times_are_the_prompts():
    encoder, inputs = batch_for()
    answers = inputs.pop("answers")
    text = encoder.tokenizer.decode(inputs["input_ids"][0].tolist(), skip_special_tokens=False)
    assert text.startswith(
        "<|im_start|>user\n<0.02 seconds><|vision_start|><|video_pad|><|video_pad|><|vision_end|><0.10 seconds>"
    )
    assert text.endswith('assistant\n[{"start_time": 0.20, "end_time": 0.24}]<|im_end|>')
    learner = VlmLearner(VlmModel(kind="vlm", base=TINY, lora=None))
    labels = torch.nn.functional.pad(answers, (inputs["input_ids"].shape[1] - answers.shape[1], 0), value=NO_LOSS)
    torch.testing.assert_close(
        learner(answers, **inputs), learner.vlm(**normalised(inputs, torch.float32), labels=labels).loss
    )
    shown, spans = lesson(EXAMPLE, 6.25)
    assert (shown, spans) == ([0, 4, 8, 12], [(0.16, 0.32)])
    assert lesson(replace(EXAMPLE, segments=[Segment.at_rate(11, 12, 25)]), 5) == ([0, 5, 10, 12], [(0.4, 0.48)])


def test_patches_are_in_qwens_order():
    video = np.random.default_rng(0).integers(0, 256, (4, 6, 64, 96), np.uint8)
    expected = video.reshape(2, 2, 6, 2, 2, 16, 3, 2, 16).transpose(0, 3, 6, 4, 7, 2, 1, 5, 8).reshape(48, 3072)
    assert np.array_equal(Qwen3VL().show(video, [0, 1, 2, 3], 2)[1]["pixel_values_videos"], expected)


@pytest.mark.parametrize(("frames", "size"), [(250, (416, 224)), (125, (608, 320)), (50, (960, 512))])
def test_the_authors_frame_size_depends_on_the_windows_length(frames, size):
    card = VlmCard(size=None)
    assert card.window_size(card.frame_size(Size(1920, 1080)), frames) == size


def test_the_colour_wheel_has_one_scale_for_all_frames():
    flow = np.array([[[[0, 0], [-8, 0]]], [[[0, 8], [-4, 0]]]], np.float32)
    expected = [[[[255, 255, 255], [0, 209, 255]]], [[[255, 229, 0], [127, 232, 255]]]]
    assert np.array(list(colour_wheel(flow))) == pytest.approx(np.array(expected), abs=1)
    left = colour_and_flow([PICTURES[0], np.roll(PICTURES[0], -2, axis=1)], True)
    assert left[0, 3:].min() == 255
    assert np.median(left[1, 3]) < np.median(left[1, 5])  # leftward is blue


@pytest.mark.parametrize(
    ("text", "spans", "readable"),
    [
        ("```json\n[ ]\n```", [], True),
        ("<think>{}</think>Here: [{'end': '1', 'start_time': 2.5, 'type': 'cut'}]", [(1, 2.5)], True),
        ('[{"start_time": 1, "end_time": 2}, {"start_time": 3, "en', [(1, 2)], False),
        ('[{"start_time": "0:01", "end_time": "0:02"}]', [], False),
        ("The video shows a cat [].", [], False),
        ("", [], False),
    ],
)
def test_an_unreadable_answer_is_never_no_transitions(text, spans, readable):
    assert parse_answer(text) == (spans, readable)


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 99))))
def test_answers_round_trip(pairs):
    spans = [(start / 100, (start + length) / 100) for start, length in pairs]
    assert parse_answer(format_answer(spans)) == (spans, True)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vlm")
    engine.synth(7, out=folder / "d", size="64x36", shard_size=3, workers=1)
    model = {
        "kind": "vlm",
        "base": TINY,
        "size": "32x32",
        "fps": 5,
        "window_seconds": 2,
        "lora": None,
        "max_new_tokens": 40,
    }
    settings = {
        "model": model,
        "data": {"sources": {"d": {"dataset": str(folder / "d")}}},
        "training": {"steps": 60, "batch_size": 4},
    }
    (folder / "recipe.yaml").write_text(json.dumps(settings))
    return folder / "recipe.yaml"


def test_train_save_reload_detect_and_evaluate(recipe, tmp_path, run):
    model = engine.train(recipe, [f"out={tmp_path / 'run'}"]).model
    assert transformers.AutoModelForImageTextToText.from_pretrained(model).config.vision_config.in_channels == 6
    write_video(tmp_path / "v" / "v.mp4", edit(80, 80)[0], Fraction(30))
    (tmp_path / "t.json").write_text('{"v": {"segments": [{"start_time": 2.63, "end_time": 2.67}]}}')
    run("eval", tmp_path / "t.json", "--videos", tmp_path / "v", "--model", model, "--out", tmp_path / "scores")
    assert json.loads((tmp_path / "scores" / "summary.json").read_text())["faults"] == 0
    # Without our settings file it is a checkpoint in the authors' layout.
    (model / "model.json").unlink()
    assert "--prompt-file" in run("detect", tmp_path / "v", "--model", model, status=2).stderr
    assert (
        "only a compact model"
        in run("relabel", tmp_path / "v", "--model", model, "--out", tmp_path / "r", status=2).stderr
    )
    (tmp_path / "prompt.txt").write_text("Find them.\n")
    short = write_video(tmp_path / "short.mp4", edit(2, 2)[0])
    assert engine.detect(short, model=model, prompt_file=tmp_path / "prompt.txt").videos["short"].frames == 4


def test_two_processes_train_lora_on_uneven_shards_and_nonsense_is_reported(recipe, tmp_path, run):
    run_in_two_processes("train", recipe, f"out={tmp_path}", "training.steps=2", "model.lora={rank: 2}")
    result = run("detect", write_video(tmp_path / "v.mp4", edit(50, 50)[0]), "--model", tmp_path, status=1)
    assert "unreadable answer for the window at 1.80 s" in result.stderr
    assert (
        "no readable answer"
        in run("split", tmp_path / "v.mp4", "--model", tmp_path, "--out", tmp_path / "c", status=1).stderr
    )
    assert not any("lm_head" in name for name in load_file(tmp_path / "checkpoint.safetensors"))
    assert len({file.stat().st_mode for file in (tmp_path / "model").iterdir()}) == 1


@pytest.mark.parametrize("lora", [{"rank": 2}, None])
def test_a_saved_model_gives_the_learners_loss(tmp_path, lora):
    """Training counts flow from white. Stock transformers does not."""
    settings, inputs = VlmModel(kind="vlm", base=TINY, lora=lora, flow_init="colour"), batch_for()[1]
    learner = VlmLearner(settings)
    learner.save(learner.state_dict(), tmp_path / "model")
    stock = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path / "model")
    plain = {name: value for name, value in inputs.items() if name != "answers"}
    labels = torch.nn.functional.pad(
        inputs["answers"], (plain["input_ids"].shape[1] - inputs["answers"].shape[1], 0), value=NO_LOSS
    )
    expected = stock(**normalised(plain, torch.float32), labels=labels).loss
    torch.testing.assert_close(learner(**inputs), expected)


def test_fsdp_trains_tied_weights_and_resumes_to_those_of_one_process(recipe, tmp_path):
    call = ("train", recipe, "training.steps=2", "training.accumulation=2")
    sharded = [Path(__file__).with_name("with_fsdp.py")]
    engine.train(recipe, ["training.steps=2", "training.accumulation=4", f"out={tmp_path / 'one'}"])
    run_in_two_processes(*call, f"out={tmp_path / 'fsdp'}", program=sharded)
    shutil.rmtree(tmp_path / "fsdp" / "model")  # so that it is saved again, from the checkpoint
    run_in_two_processes(*call, f"out={tmp_path / 'fsdp'}", program=sharded)
    plain, found = (load_file(tmp_path / name / "model" / "model.safetensors") for name in ("one", "fsdp"))
    torch.testing.assert_close(found, plain, atol=1e-4, rtol=0)


def test_one_process_trains_and_saves_in_one_precision_after_another(recipe, tmp_path):
    for precision, dtype in (("bf16", torch.bfloat16), ("fp32", torch.float32)):
        overrides = [f"out={tmp_path / precision}", f"training.precision={precision}"]
        model = engine.train(recipe, [*overrides, "training.steps=2", "model.lora={rank: 2}"]).model
        weights = load_file(model / "model.safetensors")
        assert {value.dtype for value in weights.values()} == {dtype}
        assert weights["model.visual.patch_embed.proj.weight"][:, 3:].any()


def test_the_full_size_recipe_checks_memory_before_it_downloads(run, pytestconfig):
    message = run(
        "train", pytestconfig.rootpath / "recipes" / "mixed-qwen3vl.yaml", "model.needs_memory_gb=99999", status=1
    ).stderr
    assert "Qwen/Qwen3-VL-4B-Instruct needs about 99999 GB" in message
    full = load_recipe(Path("recipes/mixed-qwen3vl.yaml"), ["model.lora=null"]).model
    assert (full.memory_gb(shards=1), full.memory_gb(shards=8)) == (71, 40)


def test_detection_takes_fewer_windows_at_a_time_when_memory_runs_out(tmp_path, monkeypatch):
    settings = VlmModel(kind="vlm", base=TINY, lora=None, size="32x32")
    learner = VlmLearner(settings)
    learner.save(learner.state_dict(), tmp_path)
    detector, room = VlmDetector(tmp_path, settings.card), [2]

    def answer(windows):
        if len(windows) > room[0]:
            raise torch.OutOfMemoryError
        return list(windows)

    monkeypatch.setattr(detector, "_answers_at_once", answer)
    assert detector.answers("abcde") == list("abcde")
    room[0] = 0
    with pytest.raises(EngineError, match="shorter --window"):
        detector.answers("ab")


def test_an_older_gpu_gets_fp16_and_workers_take_the_gpus_in_turn(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert (half_precision(), usual_precision(is_large=True), usual_precision(is_large=False)) == (
        "fp16",
        "fp16",
        "fp32",
    )
    assert [own_device.__wrapped__().index for _ in range(3)] == [0, 1, 0]


@pytest.mark.parametrize("has_bf16", [False, True])
def test_only_the_compact_model_takes_a_cpus_bf16(monkeypatch, has_bf16):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
    assert usual_precision(is_large=False) == ("bf16" if has_bf16 else "fp32")
    assert usual_precision(is_large=True) == "fp32"
