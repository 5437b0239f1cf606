"""`engine mix`: packs a recipe's datasets into one, without re-encoding."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.progress import note, progress_bar
from engine.training_data import locate_dataset, require_apart
from trainer.training.recipe import load_recipe
from trainer.vlm.prompt import PROMPT, format_answer
from transitions.dataset.reader import Dataset, Manifest, iterate
from transitions.dataset.record import TRAINING_SPLITS
from transitions.dataset.writer import DatasetWriter, shard_name
from transitions.errors import UsageError
from transitions.files import digest, replacing
from transitions.storage import locate


@dataclass(frozen=True)
class MixResult:
    folder: Path
    samples: dict[str, int]
    """By split."""


def mix(
    recipe: str | Path, overrides: Iterable[str] = (), *, out: str | Path, chat: bool = False, shard_size: int = 250
) -> MixResult:
    """Packs every split of the recipe's datasets into `out`, shuffled. `chat` adds JSON Lines for VLM trainers."""
    settings, folder = load_recipe(Path(recipe), overrides), locate(out)
    if shard_size < 1:
        raise UsageError("a shard holds at least one sample")
    datasets: dict[str, Dataset] = {}
    for name, source in settings.data.used_sources.items():
        if source.dataset is None:
            note(f"The source '{name}' is not a stored dataset, so it is left out.")
            continue
        place = locate_dataset(source.dataset, name)
        if all(place.resolve() != other.folder.resolve() for other in datasets.values()):
            datasets[name] = Dataset(place)
    if not datasets:
        raise UsageError(f"{recipe} names no dataset under data.sources")
    members = _members(datasets)
    identity = {
        "seed": settings.seed,
        "shard_size": shard_size,
        "sources": {
            name: {"samples": digest(dataset.index["json_sha256"].to_pylist()), "settings": dataset.manifest.settings}
            for name, dataset in datasets.items()
        },
    }
    with DatasetWriter(folder, Manifest(command="mix", layout="shards", settings=identity)) as writer:
        _pack(writer, datasets, members, settings.seed, shard_size)
    if chat:
        _export_chat(Dataset(folder), settings.data.weight_of_tier)
    return MixResult(folder, {split: len(rows) for split, rows in members.items()})


def _members(datasets: dict[str, Dataset]) -> dict[str, list[tuple[str, int]]]:
    """Each split's samples, as (source, row). Refuses footage that is on both sides."""
    members: dict[str, list[tuple[str, int]]] = defaultdict(list)
    footage: dict[bool, dict[str, set[str]]] = {True: defaultdict(set), False: defaultdict(set)}
    for name, dataset in datasets.items():
        for number, row in enumerate(iterate(dataset.index.select(["split", "fingerprints"]))):
            members[row["split"]].append((name, number))
            footage[row["split"] in TRAINING_SPLITS][f"the {row['split']} split of {dataset.folder}"].update(
                row["fingerprints"]
            )
    require_apart(footage[True], footage[False])
    return members


def _pack(
    writer: DatasetWriter,
    datasets: dict[str, Dataset],
    members: dict[str, list[tuple[str, int]]],
    seed: int,
    shard_size: int,
) -> None:
    # Two datasets may use the same keys, and a key may hold no dot.
    prefixes = {name: f"{number}{re.sub('[^a-zA-Z0-9]', '', name)[:16]}" for number, name in enumerate(datasets)}
    finished = writer.finished
    with progress_bar(sum(map(len, members.values())), "samples", sum(finished.values())) as bar:
        for split, rows in members.items():
            order = np.random.default_rng(seed).permutation(len(rows))
            for start in range(0, len(rows), shard_size):
                if (name := shard_name(split, start // shard_size)) in finished:
                    continue
                shard = writer.open(name)
                for source, number in (
                    rows[position] for position in order[start + len(shard.rows) : start + shard_size]
                ):
                    sample = datasets[source].sample_at(number)
                    shard.add(replace(sample, key=f"{prefixes[source]}-{sample.key}"))
                    bar.update()
                writer.finish(name)


def _export_chat(dataset: Dataset, tier_weights: dict[int, float]) -> None:
    """An answer claims to list every transition, so videos with gaps or doubts in their labels are left out."""
    folder = dataset.folder / "chat"
    for split in dataset.index["split"].unique().to_pylist():
        with replacing(folder / f"{split}.jsonl") as scratch, scratch.open("w", encoding="utf-8") as lines:
            for row in iterate(dataset.index):
                if row["split"] == split and row["complete"] and tier_weights[row["tier"]] and not row["ignore"]:
                    sample, video = dataset.sample(row), f"videos/{Path(row['key']).name}.mp4"
                    with replacing(folder / video) as copy:
                        copy.write_bytes(sample.mp4)
                    messages = [
                        {"role": "user", "content": f"<video>{PROMPT}"},
                        {
                            "role": "assistant",
                            "content": format_answer((s.start_time, s.end_time) for s in sample.record.segments),
                        },
                    ]
                    lines.write(
                        json.dumps({"id": row["key"], "videos": [video], "messages": messages, "tier": row["tier"]})
                        + "\n"
                    )
