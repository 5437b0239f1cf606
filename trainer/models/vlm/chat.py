"""The paper's windows of a sample, as chat messages, and settings under which other trainers read them rightly."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import yaml

from trainer.models.vlm.prompt import PROMPT, format_answer
from transitions.labels import Segment, VideoLabels

WINDOW_SECONDS, STRIDE_SECONDS = 10, 9
_FPS, _FRAME_PIXELS, _TOKEN_PIXELS = 25, 416 * 224, 32 * 32
_MOST_FRAMES, _MOST_TOKENS = WINDOW_SECONDS * _FPS, 16384
_MODEL = "Qwen/Qwen3-VL-4B-Instruct"


class ChatWindow(NamedTuple):
    frames: range
    start_seconds: float
    spans: list[tuple[float, float]]
    """Counted from the window's start, and cut off at its ends."""
    is_known: bool
    """False if an `ignore` span touches it."""


def chat_windows(labels: VideoLabels, frames: int, fps: float) -> Iterator[ChatWindow]:
    """Of a sample with that many `frames`. The last window is short."""
    for start_seconds in range(0, max(1, math.ceil(frames / fps - 1e-6) - 1), STRIDE_SECONDS):
        first, stop = (math.ceil(seconds * fps - 1e-6) for seconds in (start_seconds, start_seconds + WINDOW_SECONDS))
        own = range(first, min(stop, frames))
        yield ChatWindow(own, first / fps, _within(labels.segments, own, fps), not _within(labels.ignore, own, fps))


def _within(segments: Iterable[Segment], window: range, fps: float) -> list[tuple[float, float]]:
    clipped = ((max(start, window.start), min(end, window.stop - 1)) for start, end in (s.frames for s in segments))
    return [((start - window.start) / fps, (end - window.start) / fps) for start, end in clipped if start < end]


def messages_line(video: str, window: ChatWindow) -> dict[str, Any]:
    """As LLaMA-Factory and ms-swift read it."""
    turns = (("user", f"<video>{PROMPT}"), ("assistant", format_answer(window.spans)))
    return {"videos": [video], "messages": [{"role": role, "content": text} for role, text in turns]}


def conversations_line(video: str, window: ChatWindow) -> dict[str, Any]:
    """As qwen-vl-finetune reads it."""
    turns = (("human", f"<video>\n{PROMPT}"), ("gpt", format_answer(window.spans)))
    return {"video": video, "conversations": [{"from": role, "value": text} for role, text in turns]}


def trainer_files(splits: Sequence[str]) -> dict[str, str]:
    """By name. Left to themselves, the trainers would take 2 frames a second, and see no cut where it is."""
    columns = {"messages": "messages", "videos": "videos"}
    tags = {"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"}
    datasets = {
        split: {"file_name": f"{split}.jsonl", "formatting": "sharegpt", "columns": columns, "tags": tags}
        for split in splits
    }
    llama_factory = {
        "model_name_or_path": _MODEL,
        "template": "qwen3_vl_nothink",
        "stage": "sft",
        "do_train": True,
        "finetuning_type": "lora",
        "dataset_dir": ".",
        "dataset": "train",
        "video_fps": _FPS,
        "video_maxlen": _MOST_FRAMES,
        "video_max_pixels": _FRAME_PIXELS,
        "cutoff_len": _MOST_TOKENS,
        "per_device_train_batch_size": 1,
        "bf16": True,
        "output_dir": "llama-factory-run",
    }
    return {
        "dataset_info.json": json.dumps(datasets, indent=1) + "\n",
        "llama-factory.yaml": "# In this folder: llamafactory-cli train llama-factory.yaml\n"
        + yaml.safe_dump(llama_factory, sort_keys=False),
        "ms-swift.sh": _MS_SWIFT,
        "qwen-vl-finetune/train.sh": _QWEN_VL_FINETUNE,
    }


_MS_SWIFT = f"""#!/bin/sh
# Further arguments go to `swift sft`.
cd "$(dirname "$0")" || exit
export FPS={_FPS} FPS_MAX_FRAMES={_MOST_FRAMES} ROOT_IMAGE_DIR="$PWD"
export VIDEO_MIN_TOKEN_NUM=4 VIDEO_MAX_TOKEN_NUM={_FRAME_PIXELS // _TOKEN_PIXELS}
exec swift sft --model {_MODEL} --dataset train.jsonl --max_length {_MOST_TOKENS} "$@"
"""
_QWEN_VL_FINETUNE = f"""#!/bin/sh
# Add this to `data_dict` in qwenvl/data/__init__.py, with CHAT for the folder above this one:
#     "transitions": {{"annotation_path": "CHAT/qwen-vl-finetune/train.jsonl", "data_path": "CHAT"}}
# Then run this script from qwen-vl-finetune's own folder. Further arguments go to its trainer.
exec torchrun --nproc_per_node gpu qwenvl/train/train_qwen.py --model_name_or_path {_MODEL} \\
    --dataset_use transitions --video_fps {_FPS} --video_max_frames {_MOST_FRAMES} \\
    --video_max_pixels {_MOST_FRAMES * _FRAME_PIXELS} --model_max_length {_MOST_TOKENS} \\
    --tune_mm_llm True --tune_mm_mlp True --per_device_train_batch_size 1 --bf16 --output_dir transitions-run "$@"
"""
