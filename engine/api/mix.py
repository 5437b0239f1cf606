"""`engine mix`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from engine.jobs.progress import progress_bar
from engine.wiring.chat import chat_files, export_chat
from engine.wiring.training_data import locate_dataset
from trainer.training.recipe import load_recipe
from transitions.dataset.card import Credits, licence_of
from transitions.dataset.mix import Mixture
from transitions.dataset.reader import Dataset, Manifest
from transitions.dataset.writer import DatasetWriter
from transitions.errors import UsageError, log
from transitions.io.files import digest
from transitions.io.storage import locate


@dataclass(frozen=True)
class MixResult:
    folder: Path
    samples: dict[str, int]
    """By split."""
    windows: Counter[str] = field(default_factory=Counter)
    """With `chat`, by split."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Of the chat files, by reason."""


def mix(
    recipe: str | Path,
    overrides: Iterable[str] = (),
    *,
    out: str | Path,
    chat: bool = False,
    shard_size: int = 250,
    license: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> MixResult:
    """Packs every split of a recipe's datasets into one, shuffled and without re-encoding.

    Args:
        recipe: The YAML file that names the datasets.
        overrides: Changes to it, each "dotted.key=value".
        out: The mixed dataset's folder or address.
        chat: Also write 10 s windows as videos and JSON Lines, with settings for three other VLM trainers.
        shard_size: Videos in a shard.
        license: For the dataset's card, such as "cc-by-4.0".
        workers: How many videos to cut into windows at once; by default one for each core.
        overwrite: Use a folder that holds other files, and replace those that are in the way.
    """
    settings, folder = load_recipe(Path(recipe), overrides), locate(out)
    if shard_size < 1:
        raise UsageError("a shard holds at least one sample")
    datasets: dict[str, Dataset] = {}
    for name, source in settings.data.used_sources.items():
        if source.dataset is None:
            log.warning("The source '%s' is not a stored dataset, so it is left out.", name)
            continue
        place = locate_dataset(source.dataset, name)
        if all(place.resolve() != other.folder.resolve() for other in datasets.values()):
            datasets[name] = Dataset(place)
    if not datasets:
        raise UsageError(f"{recipe} names no dataset under data.sources")
    mixture = Mixture(datasets)
    sources = {
        name: {"samples": digest(dataset.index["json_sha256"].to_pylist()), "settings": dataset.manifest.settings}
        for name, dataset in datasets.items()
    }
    identity = {"seed": settings.seed, "shard_size": shard_size, "sources": sources}
    samples = {split: len(members) for split, members in mixture.members.items()}
    manifest, reports = Manifest(command="mix", layout="shards", settings=identity), chat_files(samples)
    listed = [
        f"{dataset.folder.resolve().name}: {len(dataset.index):,} videos, made by engine {dataset.manifest.command}"
        + (f", under {licence}" if (licence := licence_of(dataset.folder)) else "")
        for dataset in datasets.values()
    ]
    with (
        DatasetWriter(
            folder, manifest, overwrite=overwrite, reports=reports, credits=Credits(listed, license)
        ) as writer,
        progress_bar(sum(samples.values()), "Mixing", sum(writer.finished.values())) as bar,
    ):
        for _ in mixture.pack(writer, settings.seed, shard_size):
            bar.update()
    if not chat:
        return MixResult(folder, samples)
    return MixResult(
        folder, samples, *export_chat(Dataset(folder), settings.data.weight_of_tier, writer.outputs, workers)
    )
