"""The commands on a real GPU, which conftest.py hides from every other test."""

import json
import os
import shutil
import subprocess
import time

import pytest

import engine
from tests.media import command, edit, write_video

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
TINY_VLM = {"kind": "vlm", "base": "tiny-qwen3vl", "size": "32x32", "fps": 5, "window_seconds": 2, "max_new_tokens": 40}


def start(*arguments):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "0"}
    return subprocess.Popen(command(*arguments), env=environment, stderr=subprocess.PIPE, text=True)


def finish(process):
    message = process.communicate()[1]
    assert process.returncode == 0, message
    return message


def write_recipe(folder, model, **training):
    data = {"sources": {"live": {"synth": {}}}}
    recipe = {"out": str(folder / "run"), "model": model, "data": data, "training": {"loaders": 2} | training}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    return folder / "recipe.yaml"


def test_a_compact_model_resumes_and_then_detects_without_a_gpu(tmp_path):
    model = {"init": "bundled", "anchor": 0.5, "row_frames": 48}
    recipe = write_recipe(tmp_path, model, steps=30, batch_size=2, checkpoint_steps=5)
    process = start("train", recipe)
    while not (tmp_path / "run" / "checkpoint.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.communicate()
    finish(start("train", recipe))
    found = engine.detect(write_video(tmp_path / "v.mp4", edit(40, 40)[0]), model=tmp_path / "run").videos["v"]
    assert [segment.frames for segment in found.segments] == [(39, 40)]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_a_vlm_learns_to_answer(tmp_path, precision):
    recipe = write_recipe(tmp_path, TINY_VLM | {"lora": None}, steps=80, batch_size=4, precision=precision)
    finish(start("train", recipe))
    video = write_video(tmp_path / "v.mp4", edit(80, 80)[0])
    assert "unreadable" not in finish(start("detect", video, "--model", tmp_path / "run"))
