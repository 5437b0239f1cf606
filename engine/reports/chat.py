"""A dataset as chat-format JSON Lines and loose videos, for other VLM trainers."""

import json
from collections.abc import Mapping
from pathlib import Path

from trainer.models.vlm.prompt import PROMPT, format_answer
from transitions.dataset.reader import Dataset, iterate
from transitions.dataset.record import TRAINING_SPLITS
from transitions.io.files import replacing
from transitions.io.outputs import Outputs


def chat_file(split: str) -> str:
    return f"chat/{split}.jsonl"


def export_chat(dataset: Dataset, tier_weights: Mapping[int, float], outputs: Outputs) -> None:
    """Writes the samples of `dataset` through `outputs`.

    An answer claims to list every transition, so videos with gaps in their labels are left out. So are training
    videos whose tier has no weight. A held-out video is kept whatever our detector made of its labels.
    """
    lines: dict[str, list[str]] = {split: [] for split in dataset.index["split"].unique().to_pylist()}
    for row in iterate(dataset.index):
        is_training = row["split"] in TRAINING_SPLITS
        if not row["complete"] or (is_training and not tier_weights[row["tier"]]):
            continue
        sample = dataset.sample(row)
        labels = sample.record.labels if is_training else sample.record.answers
        if labels is None or labels.ignore:
            continue
        video = f"videos/{Path(row['key']).name}.mp4"
        with replacing(dataset.folder / "chat" / video) as copy:
            copy.write_bytes(sample.mp4)
        answer = format_answer((segment.start_time, segment.end_time) for segment in labels.segments)
        messages = [{"role": "user", "content": f"<video>{PROMPT}"}, {"role": "assistant", "content": answer}]
        line = {"id": row["key"], "videos": [video], "messages": messages, "tier": row["tier"]}
        lines[row["split"]].append(json.dumps(line) + "\n")
    for split, own in lines.items():
        outputs.write(chat_file(split), "".join(own))
