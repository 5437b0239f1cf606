"""A dataset as short videos and chat-format JSON Lines, for other VLM trainers."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from engine.jobs.run import Job, Task, results
from engine.reports.answers import chat_file, window_id
from trainer.models.vlm.chat import ChatWindow, chat_windows, conversations_line, messages_line, trainer_files
from transitions.dataset.index import Row
from transitions.dataset.reader import Dataset, iterate
from transitions.dataset.record import TRAINING_SPLITS, Sample
from transitions.io.files import replacing
from transitions.io.outputs import Outputs
from transitions.picture import Size
from transitions.video.encoder import Encoding, encode
from transitions.video.normalise import Normaliser
from transitions.video.reader import VideoReader


class _Cut(NamedTuple):
    """What came of one sample."""

    windows: Mapping[str, ChatWindow]
    """By id."""
    left_out: Counter[str]


def _qwen_file(split: str) -> str:
    return f"chat/qwen-vl-finetune/{split}.jsonl"


def chat_files(splits: Iterable[str]) -> list[str]:
    """All that `export_chat` writes, but for the videos."""
    names = [name for split in splits for name in (chat_file(split), _qwen_file(split))]
    return [*names, *(f"chat/{name}" for name in trainer_files([]))]


def export_chat(
    dataset: Dataset, tier_weights: Mapping[int, float], outputs: Outputs, workers: int | None
) -> tuple[Counter[str], Counter[str]]:
    """Writes the `dataset` through `outputs`. Returns the windows by split, and what was left out, by reason."""
    splits = dataset.index["split"].unique().to_pylist()
    tasks = (Task(row["key"], row) for row in iterate(dataset.index))
    work = partial(_cut, Dataset(dataset.folder, dataset.manifest), tier_weights)  # without its index
    job = Job(work, tasks, title="Cutting windows", total=len(dataset.index), in_order=True)
    written, left_out = Counter[str](), Counter[str]()
    with ExitStack() as stack:
        files = {}
        for name in (name for split in splits for name in (chat_file(split), _qwen_file(split))):
            files[name] = stack.enter_context(stack.enter_context(outputs.replacing(name)).open("w", encoding="utf-8"))
        for task, cut in results(job, workers):
            split, tier = task.argument["split"], task.argument["tier"]
            left_out += cut.left_out
            written[split] += len(cut.windows)
            for name, window in cut.windows.items():
                for file, line in ((chat_file(split), messages_line), (_qwen_file(split), conversations_line)):
                    print(json.dumps({"id": name, **line(_video_file(name), window), "tier": tier}), file=files[file])
    for name, text in trainer_files(splits).items():
        outputs.write(f"chat/{name}", text)
    return written, left_out


def _video_file(window: str) -> str:
    return f"videos/{window}.mp4"


def _cut(dataset: Dataset, tier_weights: Mapping[int, float], row: Row) -> _Cut:
    """An answer claims to list every transition, so what is not known is not trained on.

    A held-out video keeps all its windows, whatever our detector made of its labels, so that it can be scored whole.
    """
    is_training = row["split"] in TRAINING_SPLITS
    if not row["complete"]:
        return _Cut({}, Counter(["videos whose labels are incomplete"]))
    if is_training and not tier_weights[row["tier"]]:
        return _Cut({}, Counter(["training videos in a tier of weight 0"]))
    sample = dataset.sample(row)
    labels = sample.record.labels if is_training else sample.record.answers
    if labels is None:
        return _Cut({}, Counter(["held-out videos that nobody has labelled"]))
    windows = list(chat_windows(labels, row["frames"], row["fps"]))
    kept = {window_id(Path(row["key"]).name, w.start_seconds): w for w in windows if w.is_known or not is_training}
    for name, window in kept.items():
        path = dataset.folder / "chat" / _video_file(name)
        if not (path.is_file() and path.stat().st_size):  # else an earlier run made it
            with replacing(path) as scratch:
                scratch.write_bytes(_window_video(sample, window))
    return _Cut(kept, +Counter({"training windows with an ignore span": len(windows) - len(kept)}))


def _window_video(sample: Sample, window: ChatWindow) -> bytes:
    record = sample.record
    if len(window.frames) == record.frames:
        return sample.mp4
    size = Size(record.width, record.height)
    with VideoReader(sample.mp4, name=sample.key, strict=True) as reader:
        first_seconds = window.start_seconds - 0.5 / record.fps
        frames = (frame for frame in reader.frames(window.start_seconds) if frame.seconds > first_seconds)
        pictures = map(Normaliser(size, fit="stretch"), islice(frames, len(window.frames)))
        return encode(pictures, size, reader.fps, Encoding())
