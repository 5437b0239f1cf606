"""Qwen3-VL-4B's shape on a GPU: the memory and time of a training step, and the real-time factor of detection.

python benchmarks/vlm_gpu.py WORK_FOLDER VIDEO

The weights are random, so nothing is downloaded, and every answer runs to the length of a typical one.
"""

import json
import logging
import sys
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import engine
from trainer.detect.detection import timed_detection
from trainer.models.choice import ModelChoice
from trainer.models.vlm import tiny
from trainer.models.vlm.settings import TINY
from transitions.labels import write_label_file

ANSWER_TOKENS = 80
"""Three or four transitions, as in 10 s of a trailer."""
STEPS = 6
TEXT = {
    "vocab_size": 151_936,
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 5e6,
        "mrope_section": [24, 20, 20],
        "mrope_interleaved": True,
    },
}
VISION = {
    "depth": 24,
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_heads": 16,
    "out_hidden_size": 2560,
    "num_position_embeddings": 2304,
    "deepstack_visual_indexes": [5, 11, 17],
}


def save_random_model(folder: Path) -> None:
    config = tiny.config(TINY)
    config.text_config.update(TEXT)
    config.vision_config.update(VISION)
    with torch.device("cuda"):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    print(f"{torch.cuda.get_device_name()}, {model.num_parameters() / 1e9:.2f} billion weights")


def peak_gb() -> float:
    """Since the last call."""
    peak_bytes = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return peak_bytes / 1e9


def train(work: Path, video: Path) -> Path:
    """The shipped recipe, with one window to a step, on the `video` as the bundled detector labels it."""
    write_label_file(work / "labels.json", {video.stem: engine.Detector()(video).labels})
    source = {"videos": str(video.parent), "labels": str(work / "labels.json")}
    changes = {
        "out": str(work / "run"),
        "model.base": str(work / "base"),
        "model.max_new_tokens": ANSWER_TOKENS,
        "data.sources": {"synthetic": None, "relabelled": None, "video": source},
        "training": {"steps": STEPS, "accumulation": 1},
        "evaluation": {"before": False, "sets": {"real": None, "synthetic": None}},
    }
    model = engine.train("recipes/mixed-qwen3vl.yaml", [f"{key}={json.dumps(v)}" for key, v in changes.items()]).model
    losses = EventAccumulator(str(work / "run" / "tensorboard")).Reload().Scalars("loss")
    seconds = np.median(np.diff([event.wall_time for event in losses]))
    print(
        f"Training: {seconds:.2f} s a window, {peak_gb():.1f} GB; loss {losses[0].value:.2f} to {losses[-1].value:.2f}"
    )
    return model


def detect(model: Path, video: Path, windows_per_batch: int) -> None:
    started, choice = time.perf_counter(), ModelChoice(model, windows_per_batch=windows_per_batch)
    detector = choice.detector
    loading_seconds = time.perf_counter() - started
    detection, seconds = timed_detection(video, detector, choice.windowing())
    print(
        f"Detection, {windows_per_batch} windows at a time: real-time factor {seconds / detection.duration:.3f}, "
        f"{peak_gb():.1f} GB; loading takes {loading_seconds:.0f} s"
    )


if __name__ == "__main__":
    logging.getLogger("engine").setLevel(logging.ERROR)
    work, video = map(Path, sys.argv[1:])
    save_random_model(work / "base")
    model = train(work, video)
    for windows_per_batch in (4, 8):
        detect(model, video, windows_per_batch)
